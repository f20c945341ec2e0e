"""Pydantic AI's message history: requests and responses, made of tagged parts."""

from __future__ import annotations

from collections.abc import Iterable

from transcript_rules.dialects.blocks import BlockOutline
from transcript_rules.dialects.flat import first_of
from transcript_rules.outline import NO_RESULT
from transcript_rules.parts import Call, Result
from transcript_rules.values import Json, Object, Path, dig, list_of, text_of


class PydanticAI(BlockOutline):
    name = "pydantic-ai"
    telltales = ("kind",)
    block_key = "parts"
    role_key, user_role, reply_role = "kind", "request", "response"
    call_id_key = ("tool_call_id",)
    by_position = True

    @classmethod
    def claims(cls, request: Object, messages: list[Json]) -> bool:
        first = first_of(messages)
        return first.get("kind") in ("request", "response") and "parts" in first

    def read(self, index: int, message: Object) -> None:
        turn = self.turn_at(index, self.is_reply(index))
        for path, part in self.objects_in((self.key, index, "parts"), message.get("parts"), "part"):
            kind, id, name = part.get("part_kind"), part.get("tool_call_id"), part.get("tool_name")
            if kind == "tool-call" and turn.is_reply:
                self.add_call(self.step_of(turn), path, part, id, name)
            # A retry prompt with no tool name is feedback on the reply's text.
            elif kind == "tool-return" or (kind == "retry-prompt" and name):
                self.add_result(None if turn.is_reply else turn.step, path, part, id, name)
            elif kind == "user-prompt":
                turn.blocked = True

    def walk(self) -> None:
        super().walk()
        # A run that waits for deferred tools ends on the results of its other calls.
        if self.turns and (last := self.turns[-1]).step and not last.blocked:
            last.step.open_tail = True

    def texts(self) -> Iterable[tuple[Path, str, str]]:
        for index, message in enumerate(self.messages):
            role = "assistant" if self.is_reply(index) else "user"
            for part in list_of(dig(message, "parts")):
                if dig(part, "part_kind") in ("text", "user-prompt"):
                    yield (self.key, index), role, text_of(part.get("content"))

    def text_block(self, text: str) -> Json:
        return {"content": text, "part_kind": "user-prompt"}

    def joined(self, results: list[Result]) -> Json:
        if any(result.value["part_kind"] != "tool-return" for result in results):
            return None
        return [result.value.get("content") for result in results]

    def placeholder(self, call: Call) -> Json:
        fields = {"tool_name": call.name, "content": NO_RESULT, "tool_call_id": call.id or ""}
        return fields | {"part_kind": "tool-return"}
