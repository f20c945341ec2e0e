"""What dialects share in which each result is a message of its own, right after the calls."""

from __future__ import annotations

from transcript_rules.outline import Outline
from transcript_rules.parts import Step
from transcript_rules.values import Json, Object


class FlatOutline(Outline):
    def walk(self) -> None:
        step = None
        for index, message in enumerate(self.messages):
            if isinstance(message, dict):
                step = self.read(index, message, step)
            else:
                self.not_an_object((self.key, index))
        if step and not step.results:
            step.open_tail = True

    def read(self, index: int, message: Object, step: Step | None) -> Step | None:
        """Outline one message, and return the step that a result after it would stand in."""
        raise NotImplementedError


def first_of(messages: list[Json]) -> Object:
    """The first message, which is enough to tell most frameworks."""
    return messages[0] if messages and isinstance(messages[0], dict) else {}


def first_call(messages: list[Json]) -> Object:
    """The first entry of any message's `tool_calls`."""
    for message in messages:
        if isinstance(message, dict) and (calls := message.get("tool_calls")):
            return first_of(calls) if isinstance(calls, list) else {}
    return {}
