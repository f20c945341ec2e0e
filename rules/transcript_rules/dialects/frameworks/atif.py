"""Harbor's trajectory format, ATIF, in which a step holds its calls and their results."""

from __future__ import annotations

from collections.abc import Iterable

from transcript_rules.dialects.flat import first_of
from transcript_rules.edits import Edit, Place, Remove
from transcript_rules.faults import Fix
from transcript_rules.findings import ERROR, LOSSLESS, Severity
from transcript_rules.outline import NO_RESULT, Outline
from transcript_rules.parts import Call, Result, Step
from transcript_rules.values import Json, Object, Path, dig, list_of, pointer, text_of

# Calls that end an agent's turn, and get no result.
_FINAL_CALLS = ("finish", "submit", "mark_task_complete")


class Atif(Outline):
    name = "atif"
    telltales = ("step_id",)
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
        observation = value.get("observation")
        if observation is not None and not isinstance(observation, dict):
            self.not_an_object((*path, "observation"), "observation")
        at = (*path, "observation", "results")
        results = list(self.objects_in(at, dig(observation, "results"), "result"))
        # A result that names no call is legal, and may be the outcome of all of them.
        unlinked = any(not result.get("source_call_id") for _, result in results)
        step = None
        for at, raw in self.objects_in((*path, "tool_calls"), value.get("tool_calls"), "call"):
            step = step or self.add_step(int(path[-1]))
            id, name = raw.get("tool_call_id"), raw.get("function_name")
            call = self.add_call(step, at, raw, id, name, None, kind)
            if unlinked or call.name in _FINAL_CALLS:
                call.owed = None
        for at, result in results:
            if id := result.get("source_call_id"):
                self.add_result(step, at, result, id, None, kind)
        if unlinked and step is None and value.get("source") == "agent" and not self.unchecked:
            self.unchecked = (path, "its actions are written as plain text")
        return step

    def texts(self) -> Iterable[tuple[Path, str, str]]:
        for index, value in enumerate(self.messages):
            if dig(value, "source") == "agent":
                yield (self.key, index), "assistant", text_of(value.get("message"))

    def _can_hold_results(self, step: Step) -> bool:
        observation = self.at((*step.calls[0].path[:-2], "observation"))
        results = dig(observation, "results") or []
        return isinstance(observation, dict | None) and isinstance(results, list)

    def misplacement(self, result: Result, call: Call) -> Severity | None:
        return ERROR if self._can_hold_results(call.step) else None

    def slot(self, step: Step) -> Place:
        results = (*step.calls[0].path[:-2], "observation", "results")
        return Place((*results, len(list_of(self.at(results)))))

    def placeholder(self, call: Call) -> Json:
        fits = call.id and self._can_hold_results(call.step)
        return {"source_call_id": call.id, "content": NO_RESULT} if fits else None

    def adopt(self, result: Result) -> Fix:
        """An observation needs no call, so it can stay once it names none."""
        return Fix("convert", LOSSLESS, [Remove(self.result_id_path(result))])

    def as_user_text(self, result: Result, text: str) -> list[Edit] | None:
        return None
