"""ShareGPT: `{from, value}` turns, in which an `observation` answers a `function_call`."""

from __future__ import annotations

from collections.abc import Iterable

from transcript_rules.dialects.flat import FlatOutline, first_of
from transcript_rules.edits import Edit, Set
from transcript_rules.outline import NO_RESULT, Call, Result, Step
from transcript_rules.values import Json, Object, Path, dig, loads, text_of

_CALLS = ("function_call", "function-call", "tool_call")
_RESULTS = ("observation", "function_response", "function-response", "tool_response", "tool")
_REPLIES = ("gpt", "assistant", *_CALLS)


class ShareGPT(FlatOutline):
    """Its trainers drop a row whose sides do not take turns, so no repair may bring that about."""

    name = "sharegpt"
    key = "conversations"
    by_position = True

    @classmethod
    def claims(cls, request: Object, messages: list[Json]) -> bool:
        first = first_of(messages)
        if "from" in first and "value" in first:
            return True
        roles = [message.get("role") for message in messages[:8] if type(message) is dict]
        return "function_call" in roles or "observation" in roles

    def walk(self) -> None:
        in_roles = "from" not in first_of(self.messages)
        self._from, self._value = ("role", "content") if in_roles else ("from", "value")
        super().walk()

    def read(self, index: int, message: Object, step: Step | None) -> Step | None:
        path, speaker = (self.key, index), message.get(self._from)
        if speaker in _RESULTS:
            self.add_result(step, path, message, None)
            return step
        if speaker not in _CALLS:
            return None
        if step is None or step.results:
            step = self.add_step(index)
        step.last = index
        # A list of calls is one call here, because one observation answers them all.
        self.add_call(step, path, message, None, _tool_name(message.get(self._value)))
        return step

    def texts(self) -> Iterable[tuple[Path, str, str]]:
        for index, message in enumerate(self.messages):
            role = "assistant" if dig(message, self._from) in _REPLIES else "user"
            if dig(message, self._from) != "system":
                yield (self.key, index), role, text_of(dig(message, self._value))

    def content_path(self, result: Result) -> Path:
        return (*result.path, self._value)

    def _is_reply(self, index: int) -> bool:
        return index >= 0 and dig(self.messages, index, self._from) in _REPLIES

    def placeholder(self, call: Call) -> Json:
        following = call.step.last + 1
        if not call.step.results and not self._is_reply(following):
            return None
        speaker = self.results[0].value[self._from] if self.results else "observation"
        return {self._from: speaker, self._value: NO_RESULT}

    def drop_call(self, call: Call) -> None:
        return None

    def drop_result(self, result: Result) -> list[Edit] | None:
        index = int(result.path[1])
        if self._is_reply(index - 1) and self._is_reply(index + 1):
            return None
        return super().drop_result(result)

    def as_user_text(self, result: Result, text: str) -> list[Edit] | None:
        speaker = "human" if self._from == "from" else "user"
        return [Set(result.path, result.value | {self._from: speaker, self._value: text})]


def _tool_name(value: Json) -> Json:
    try:
        calls = loads(value) if isinstance(value, str) else value
    except ValueError:
        return None
    return dig(calls, "name") or dig(calls, 0, "name")
