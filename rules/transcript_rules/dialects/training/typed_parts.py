"""LLaMA-Factory's typed parts: content is `{type, value}` parts, and a call is one of them."""

from __future__ import annotations

from transcript_rules.dialects.training.positional import PositionalOutline, share
from transcript_rules.edits import Edit, Set
from transcript_rules.findings import WARNING
from transcript_rules.outline import NO_RESULT
from transcript_rules.parts import Call, Result, Step
from transcript_rules.values import Json, Object, dig, parse_object, text_of


class TypedParts(PositionalOutline):
    name = "typed-parts"
    block_key = "content"

    @classmethod
    def claims(cls, request: Object, messages: list[Json]) -> bool:
        part = dig(messages, 0, "content", 0)
        return isinstance(part, dict) and "type" in part and part.get("value") is not None

    def read(self, index: int, message: Object, step: Step | None) -> Step | None:
        path = (self.key, index)
        if message.get("role") == "tool":
            result = self.add_result(step, path, message, None)
            if step:
                result.needs_call = WARNING
            return step
        step = None
        parts = None if isinstance(message.get("content"), str) else message.get("content")
        for at, part in self.objects_in((*path, "content"), parts, "part"):
            if part.get("type") == "tool_call":
                step = step or self.add_step(index)
                name = dig(parse_object(text_of(part.get("value"))), "name")
                self.add_call(step, at, part, None, name)
        return step

    def walk(self) -> None:
        super().walk()
        for step in self.steps:
            if step.results:
                share(step)

    def text_block(self, text: str) -> Json:
        return {"type": "text", "value": text}

    def placeholder(self, call: Call) -> Json:
        return {"role": "tool", "content": [self.text_block(NO_RESULT)]}

    def as_user_text(self, result: Result, text: str) -> list[Edit] | None:
        return [Set(result.path, {"role": "user", "content": [self.text_block(text)]})]
