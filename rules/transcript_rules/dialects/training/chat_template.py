"""Chat messages as Hugging Face chat templates take them: no ids, and arguments as objects."""

from __future__ import annotations

from transcript_rules.dialects.flat import first_call
from transcript_rules.dialects.training.positional import PositionalOutline, share
from transcript_rules.findings import WARNING
from transcript_rules.outline import NO_RESULT
from transcript_rules.parts import Call, Result, Step
from transcript_rules.values import Json, Object, dig, list_of, loads

RESULT_ROLES = ("tool", "ipython")


class ChatTemplate(PositionalOutline):
    name = "chat-template"

    @classmethod
    def claims(cls, request: Object, messages: list[Json]) -> bool:
        if "completion" in request and first_call(messages).get("name"):
            return True  # A rollout's flat `{id, name, arguments}` is no provider's spelling.
        uses_tools = False
        for message in messages:
            if not isinstance(message, dict):
                continue
            if message.get("role") in RESULT_ROLES:
                if message.get("tool_call_id") or _opens_with_a_result_block(message):
                    return False
                uses_tools = True
            elif calls := message.get("tool_calls"):
                for call in calls if isinstance(calls, list) else (calls,):
                    body = dig(call, "function") or call
                    if dig(call, "id") and not isinstance(dig(body, "arguments"), dict):
                        return False
                uses_tools = True
            elif message.get("function_call") or _opens_with_a_result_block(message):
                return False
        return uses_tools

    def read(self, index: int, message: Object, step: Step | None) -> Step | None:
        path = (self.key, index)
        if message.get("role") in RESULT_ROLES:
            self.add_result(step, path, message, message.get("tool_call_id"), message.get("name"))
            return step
        if not isinstance(message.get("role"), str):
            self.misspelt("invalid-role", path, "This message has no role.")
        step = None
        for at, call in self.objects_in((*path, "tool_calls"), message.get("tool_calls"), "call"):
            step = step or self.add_step(index)
            self.add_call(step, at, call, call.get("id"), dig(call.get("function") or call, "name"))
        return step

    def walk(self) -> None:
        super().walk()
        for step in self.steps:
            if len(step.results) == 1 < len(step.calls) and self.answers_all(step.results[0], step):
                share(step)
            # A template renders any number of results after a call.
            for surplus in step.results[len(step.calls) :]:
                surplus.needs_call = WARNING

    def answers_all(self, result: Result, step: Step) -> bool:
        """Whether a step's only result is a list with an entry for each call."""
        content = result.value.get("content")
        try:
            entries = loads(content) if isinstance(content, str) else content
        except ValueError:
            return False
        return len(list_of(entries)) == len(step.calls)

    def placeholder(self, call: Call) -> Json:
        like = self.results[0].value if self.results else {"role": "tool", "name": None}
        result: Object = {"role": like["role"]}
        if "name" in like and call.name:
            result["name"] = call.name
        if call.id and (like.get("tool_call_id") or "completion" in self.request):
            result["tool_call_id"] = call.id
        in_parts = isinstance(like.get("content"), list)
        return result | {"content": [self.text_block(NO_RESULT)] if in_parts else NO_RESULT}


def _opens_with_a_result_block(message: Object) -> bool:
    content = message.get("content")
    first = content[0] if type(content) is list and content else None
    return type(first) is dict and bool(first.get("tool_use_id") or first.get("toolResult"))
