"""ShareGPT: `{from, value}` turns, in which an `observation` answers a `function_call`."""

from __future__ import annotations

from collections.abc import Iterable

from transcript_rules.dialects.flat import first_of
from transcript_rules.dialects.training.positional import PositionalOutline
from transcript_rules.edits import Edit, Set
from transcript_rules.outline import NO_RESULT
from transcript_rules.parts import Call, Result, Step
from transcript_rules.values import Json, Object, Path, dig, list_of, loads, text_of

_CALLS = ("function_call", "function-call", "tool_call")
_RESULTS = ("observation", "function_response", "function-response", "tool_response", "tool")
_REPLIES = ("gpt", "assistant", *_CALLS)
_LISTED = "answer to a listed call"
_OWN_ROLES = ("function_call", "observation", "tool_call", "tool_response")


class ShareGPT(PositionalOutline):
    """Its trainers drop a row whose sides do not take turns, so no repair may bring that about."""

    name = "sharegpt"
    key = "conversations"

    @classmethod
    def claims(cls, request: Object, messages: list[Json]) -> bool:
        first = first_of(messages)
        if "from" in first and "value" in first:
            return True
        for index, message in enumerate(messages):
            if type(message) is dict:
                if message.get("role") in _OWN_ROLES:
                    return True
                is_rich = index > 4 and type(message.get("content")) is not str
                if is_rich or message.get("tool_calls"):
                    break
        return False

    def walk(self) -> None:
        in_roles = "from" not in first_of(self.messages)
        self._from, self._value = ("role", "content") if in_roles else ("from", "value")
        super().walk()
        for step in self.steps:
            if len(step.results) > len(step.calls):  # Each call of a list may have its own result.
                listed = list_of(_parsed(step.calls[0].value.get(self._value)))
                for result in step.results[1 : len(listed)]:
                    result.kind, result.needs_call = _LISTED, None

    def read(self, index: int, message: Object, step: Step | None) -> Step | None:
        path, speaker = (self.key, index), message.get(self._from)
        if speaker in _RESULTS:
            self.add_result(step, path, message, None)
            return step
        if speaker not in _CALLS:
            return None
        # Parallel calls are a run of `tool_call` turns, but a list in one `function_call`.
        if step is None or step.results or speaker != "tool_call":
            step = self.add_step(index)
        step.last = index
        # A list of calls is one call here, because one observation answers them all.
        self.add_call(step, path, message, None, _tool_name(message.get(self._value)))
        return step

    def may_call_in_text(self, index: int, result: Result) -> bool:
        # Sets that write `observation` give their calls a turn of their own.
        return self._is_reply(index) and result.value[self._from] != "observation"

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
        usual = "tool_response" if call.value[self._from] == "tool_call" else "observation"
        speaker = self.results[0].value[self._from] if self.results else usual
        return {self._from: speaker, self._value: NO_RESULT}

    def drop_call(self, call: Call) -> None:
        return None

    def drop_result(self, result: Result) -> list[Edit] | None:
        index = int(result.path[1])
        if result.step:
            return None  # Which of a step's results is the spare one cannot be told.
        if self._is_reply(index - 1) and self._is_reply(index + 1):
            return None
        return super().drop_result(result)

    def as_user_text(self, result: Result, text: str) -> list[Edit] | None:
        speaker = "human" if self._from == "from" else "user"
        return [Set(result.path, result.value | {self._from: speaker, self._value: text})]


def _parsed(value: Json) -> Json:
    try:
        return loads(value) if isinstance(value, str) else value
    except ValueError:
        return None


def _tool_name(value: Json) -> Json:
    calls = _parsed(value)
    return dig(calls, "name") or dig(calls, 0, "name")
