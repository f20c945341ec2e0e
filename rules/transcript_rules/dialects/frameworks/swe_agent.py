"""SWE-agent and mini-swe-agent, which keep Chat messages with a few habits of their own."""

from __future__ import annotations

from transcript_rules.dialects.chat import OpenAIChat
from transcript_rules.dialects.flat import first_of
from transcript_rules.edits import Edit, Set
from transcript_rules.outline import NO_RESULT
from transcript_rules.parts import Call, Result, Step
from transcript_rules.values import Json, Object, dig, list_of, text_of


class SweAgent(OpenAIChat):
    """A result names its calls in a list, `tool_call_ids`."""

    name = "swe-agent"
    telltales = ("agent", "tool_call_ids")

    @classmethod
    def claims(cls, request: Object, messages: list[Json]) -> bool:
        result = next((message for message in messages if dig(message, "role") == "tool"), None)
        if result and (result.get("tool_call_id") or result.get("tool_call_ids")):
            return bool(result.get("tool_call_ids"))
        first = first_of(messages)
        return "agent" in first and ("message_type" in first or "trajectory" in request)

    @classmethod
    def suits(cls, request: Object, messages: list[Json]) -> bool:
        return False

    def link(self, message: Object) -> Json:
        return dig(message, "tool_call_ids", 0) or message.get("tool_call_id")

    def read(self, index: int, message: Object, step: Step | None) -> Step | None:
        if message.get("tool_calls") == []:  # The agent leaves an empty list out when it sends.
            message = message | {"tool_calls": None}
        step = super().read(index, message, step)
        if message.get("role") == "tool":
            for id in list_of(message.get("tool_call_ids"))[1:]:
                self.results[-1].shared = True
                self.add_result(step, (self.key, index), message, id).shared = True
        elif message.get("action") and step is None and self.unchecked is None:
            self.unchecked = ((self.key, index), "its actions are written as plain text")
        return step

    def settle(self) -> None:
        if self.calls:
            self.unchecked = None

    def rename(self, call: Call, id: str) -> list[Edit]:
        edits: list[Edit] = [Set(self.call_id_path(call), id)]
        for result in call.results:
            ids = list_of(result.value.get("tool_call_ids")) or [result.stored_id]
            renamed = [id if other == result.stored_id else other for other in ids]
            edits.append(Set((*result.path, "tool_call_ids"), renamed))
        return edits

    def adopt(self, result: Result) -> None:
        return None

    def placeholder(self, call: Call) -> Json:
        result = {"role": "tool", "content": NO_RESULT, "tool_call_ids": [call.id]}
        agent = self.messages[call.step.last].get("agent")
        return result | {"agent": agent, "message_type": "observation"} if agent else result


class MiniSweAgent(OpenAIChat):
    """A run ends on its submit call and a message with the role `exit`, which is no turn."""

    name = "mini-swe-agent"
    telltales = ()
    request_telltales = ("trajectory_format",)

    @classmethod
    def claims(cls, request: Object, messages: list[Json]) -> bool:
        named = text_of(request.get("trajectory_format")).startswith("mini-swe-agent")
        return named or dig(messages, -1, "role") == "exit"

    @classmethod
    def suits(cls, request: Object, messages: list[Json]) -> bool:
        return False

    def read(self, index: int, message: Object, step: Step | None) -> Step | None:
        if message.get("role") == "exit":
            if step:
                step.open_tail = True
            return step
        if "role" not in message and ("output" in message or "type" in message):
            self.unchecked = ((self.key, index), "its replies are stored as whole API responses")
            return None
        return super().read(index, message, step)
