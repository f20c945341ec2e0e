"""Harbor's trajectory format, ATIF, in which a step holds its calls and their results."""

from __future__ import annotations

from collections.abc import Iterable

from transcript_rules.dialects.flat import first_of
from transcript_rules.edits import Edit, Place, Remove
from transcript_rules.faults import Fix
from transcript_rules.findings import LOSSLESS
from transcript_rules.outline import NO_RESULT, Call, Outline, Result, Step
from transcript_rules.values import Json, Object, Path, dig, list_of, pointer, text_of

# Calls that end an agent's turn, and get no result.
_FINAL_CALLS = ("finish", "submit", "mark_task_complete")


class Atif(Outline):
    name = "atif"
    key = "steps"
    call_id_key = ("tool_call_id",)
    result_id_key = ("source_call_id",)

    @classmethod
    def claims(cls, request: Object, messages: list[Json]) -> bool:
        first = first_of(messages)
        return "step_id" in first and "source" in first

    def walk(self) -> None:
        self._read_trajectory((), self.request)
        if self.calls:
            self.unchecked = None

    def _read_trajectory(self, path: Path, trajectory: Json) -> None:
        step = None
        for index, value in enumerate(list_of(dig(trajectory, self.key))):
            if not isinstance(value, dict):
                self.not_an_object((*path, self.key, index), "step")
            elif value.get("source") != "system" or value.get("observation"):
                # Each trajectory is a kind of its own, so that ids do not pair across them.
                step = self._read_step((*path, self.key, index), value, pointer(path))
        if step:
            step.open_tail = True
        for number, child in enumerate(list_of(dig(trajectory, "subagent_trajectories"))):
            self._read_trajectory((*path, "subagent_trajectories", number), child)

    def _read_step(self, path: Path, value: Object, kind: str) -> Step | None:
        results = list_of(dig(value, "observation", "results"))
        # A result that names no call is legal, and may be the outcome of all of them.
        unlinked = any(not dig(result, "source_call_id") for result in results)
        step = None
        for number, raw in enumerate(list_of(value.get("tool_calls"))):
            at = (*path, "tool_calls", number)
            if not isinstance(raw, dict):
                self.not_an_object(at, "call")
                continue
            step = step or self.add_step(int(path[-1]))
            id, name = raw.get("tool_call_id"), raw.get("function_name")
            call = self.add_call(step, at, raw, id, name, None, kind)
            if unlinked or call.name in _FINAL_CALLS:
                call.owed = None
        for number, result in enumerate(results):
            if id := dig(result, "source_call_id"):
                self.add_result(
                    step, (*path, "observation", "results", number), result, id, None, kind
                )
        if unlinked and step is None and value.get("source") == "agent" and not self.unchecked:
            self.unchecked = (path, "its actions are written as plain text")
        return step

    def texts(self) -> Iterable[tuple[Path, str, str]]:
        for index, value in enumerate(self.messages):
            if dig(value, "source") == "agent":
                yield (self.key, index), "assistant", text_of(value.get("message"))

    def slot(self, step: Step) -> Place:
        results = (*step.calls[0].path[:-2], "observation", "results")
        return Place((*results, len(list_of(self.at(results)))))

    def placeholder(self, call: Call) -> Json:
        return {"source_call_id": call.id, "content": NO_RESULT} if call.id else None

    def adopt(self, result: Result) -> Fix:
        """An observation needs no call, so it can stay once it names none."""
        return Fix("convert", LOSSLESS, [Remove(self.result_id_path(result))])

    def as_user_text(self, result: Result, text: str) -> list[Edit] | None:
        return None
