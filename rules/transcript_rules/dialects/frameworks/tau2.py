"""tau2-bench: flat calls, results linked by their `id`, and a user who can call tools too."""

from __future__ import annotations

from transcript_rules.dialects.flat import FlatOutline, first_of
from transcript_rules.outline import NO_RESULT, Call, Step
from transcript_rules.values import Json, Object, Path, dig, list_of, replaced


class Tau2(FlatOutline):
    name = "tau2"
    block_key = "tool_messages"
    result_id_key = ("id",)
    by_position = True

    @classmethod
    def claims(cls, request: Object, messages: list[Json]) -> bool:
        return "turn_idx" in first_of(messages) or (
            "termination_reason" in request and "reward_info" in request
        )

    def read(self, index: int, message: Object, step: Step | None) -> Step | None:
        path = (self.key, index)
        role, calls = message.get("role"), list_of(message.get("tool_calls"))
        if role == "tool":
            if (wrapped := message.get("tool_messages")) is None:
                self._read_result(step, path, message)
            for number, result in enumerate(list_of(wrapped)):
                self._read_result(step, (*path, "tool_messages", number), result)
            return step
        if role != "assistant" or not calls:
            return step if calls else None  # The user's own calls are not the agent's history.
        step = self.add_step(index)
        for number, call in enumerate(calls):
            at = (*path, "tool_calls", number)
            if isinstance(call, dict):
                self.add_call(step, at, call, call.get("id"), call.get("name"))
            else:
                self.not_an_object(at, "call")
        return step

    def _read_result(self, step: Step | None, path: Path, result: Json) -> None:
        if not isinstance(result, dict):
            self.not_an_object(path, "result")
        elif result.get("requestor") != "user":
            self.add_result(step, path, result, result.get("id"))

    def placeholder(self, call: Call) -> Json:
        reply = self.messages[call.step.last]
        result = {"id": call.stored_id or "", "role": "tool", "content": NO_RESULT}
        result |= {"requestor": "assistant", "error": True}
        # The harness sorts messages by their time.
        return result | {key: reply[key] for key in ("turn_idx", "timestamp") if key in reply}

    def renumbered(self) -> Object:
        messages = [
            message | {"turn_idx": index}
            if dig(message, "turn_idx") not in (None, index)
            else message
            for index, message in enumerate(self.messages)
        ]
        return dict(replaced(self.request, (self.key,), messages))
