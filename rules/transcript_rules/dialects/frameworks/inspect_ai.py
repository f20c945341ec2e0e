"""Inspect's chat messages, in which a call's `function` is its name."""

from __future__ import annotations

from transcript_rules.dialects.flat import FlatOutline, first_call
from transcript_rules.outline import NO_RESULT
from transcript_rules.parts import Call, Step
from transcript_rules.values import Json, Object, dig, list_of


class Inspect(FlatOutline):
    name = "inspect"
    telltales = ("source", "tool_calls")
    by_position = True

    @classmethod
    def claims(cls, request: Object, messages: list[Json]) -> bool:
        if function := first_call(messages).get("function"):
            return isinstance(function, str)
        # A solver's system message has no source, and comes first.
        return any(dig(message, "source") in ("input", "generate") for message in messages[:2])

    def read(self, index: int, message: Object, step: Step | None) -> Step | None:
        path, role = (self.key, index), message.get("role")
        if role == "tool":
            id = message.get("tool_call_id")
            self.add_result(step, path, message, id, message.get("function"))
            return step
        if role == "user" and message.get("tool_call_id"):
            return step  # It carries images for the results before it, and more may follow.
        step = None
        for number, call in enumerate(list_of(message.get("tool_calls"))):
            at = (*path, "tool_calls", number)
            if isinstance(call, dict):
                step = step or self.add_step(index)
                self.add_call(step, at, call, call.get("id"), call.get("function"))
            else:
                self.not_an_object(at, "call")
        return step

    def placeholder(self, call: Call) -> Json:
        return {
            "role": "tool",
            "content": NO_RESULT,
            "tool_call_id": call.id,
            "function": call.name,
            "error": {"type": "unknown", "message": NO_RESULT},
            "metadata": {"transcript_repair": "placeholder"},
        }
