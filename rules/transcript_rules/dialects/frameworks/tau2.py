"""tau2-bench: flat calls, results linked by their `id`, and a user who can call tools too."""

from __future__ import annotations

from transcript_rules.dialects.flat import FlatOutline, first_call, first_of
from transcript_rules.outline import NO_RESULT
from transcript_rules.parts import Call, Step
from transcript_rules.values import Json, Object, dig


class Tau2(FlatOutline):
    name = "tau2"
    request_telltales = ("termination_reason",)
    block_key = "tool_messages"
    result_id_key = ("id",)
    by_position = True

    @classmethod
    def claims(cls, request: Object, messages: list[Json]) -> bool:
        is_run = "termination_reason" in request and "reward_info" in request
        is_numbered = "turn_idx" in first_of(messages)
        return (is_run or is_numbered) and not first_call(messages).get("function")

    def read(self, index: int, message: Object, step: Step | None) -> Step | None:
        path = (self.key, index)
        role = message.get("role")
        if role == "tool":
            wrapped = self.objects_in(
                (*path, self.block_key), message.get(self.block_key), "result"
            )
            for at, result in [(path, message)] if message.get(self.block_key) is None else wrapped:
                if result.get("requestor") != "user":
                    self.add_result(step, at, result, result.get("id"))
            return step
        if role != "assistant" and message.get("tool_calls"):
            return step  # The user's own calls are not the agent's history.
        step = None
        for at, call in self.objects_in((*path, "tool_calls"), message.get("tool_calls"), "call"):
            step = step or self.add_step(index)
            self.add_call(step, at, call, call.get("id"), call.get("name"))
        return step

    def placeholder(self, call: Call) -> Json:
        reply = self.messages[call.step.last]
        result = {"id": call.stored_id or "", "role": "tool", "content": NO_RESULT}
        result |= {"requestor": "assistant", "error": True}
        # The harness sorts messages by their time.
        return result | {key: reply[key] for key in ("turn_idx", "timestamp") if key in reply}

    def renumbered(self, request: Object) -> Object:
        messages = [
            message | {"turn_idx": index}
            if dig(message, "turn_idx") not in (None, index)
            else message
            for index, message in enumerate(request[self.key])
        ]
        return request | {self.key: messages}
