"""The OpenAI Responses API, whose history is a flat list of items."""

from __future__ import annotations

import re
from bisect import bisect_left
from functools import cached_property
from typing import Literal

from transcript_rules.dialects.responses_items import (
    CALL_TYPES,
    CLIENT_BY_REQUEST,
    CLIENT_NOTICES,
    OUTPUT_TYPES,
    TEXT_OUTPUTS,
)
from transcript_rules.dialects.responses_runs import Item, Run, detach_item, detach_run, needs_id
from transcript_rules.edits import Place, Remove, Set
from transcript_rules.faults import Fix
from transcript_rules.findings import ERROR, LOSSLESS, REMOVES, WARNING, Severity
from transcript_rules.outline import Outline
from transcript_rules.parts import Call, IdForm, Result, Step
from transcript_rules.values import Json, Object, Path, dig, list_of, text_of

MESSAGE, REASONING, REFERENCE = "message", "reasoning", "item_reference"
FAKE_ID = "__fake_id__"
CALL_IDS = IdForm(re.compile(r"(?s).{1,64}"), "1 to 64 characters")
_OWN_PARTS = ("input_text", "output_text", "input_image", "input_file")


class Responses(Outline):
    name = "openai-responses"
    key = "input"
    targets = ("azure", "deepseek")
    content_key = ("output",)
    ids_span_steps = True
    reused_id = WARNING
    ids = CALL_IDS

    @classmethod
    def claims(cls, request: Object, messages: list[Json]) -> bool:
        return any(
            (item.get("role") is None and item.get("type") not in (None, MESSAGE))
            or dig(item, "content", 0, "type") in _OWN_PARTS
            for item in messages
            if isinstance(item, dict)
        )

    def walk(self) -> None:
        request = self.request
        self.hidden_state = bool(request.get("previous_response_id") or request.get("conversation"))
        self.stored = request.get("store") is not False
        self.runs: list[Run] = []
        self.with_ids: list[Item] = []
        self.id_clashes: list[tuple[Item, Item]] = []
        self.thoughts: list[Item] = []
        self.references: list[Item] = []
        self.run_of: dict[Call | Item, Run] = {}
        self._first_with_id: dict[str, Item] = {}
        self._hosted: set[str | None] = set()
        self._compacted = False
        self._run: Run | None = None
        self._step: Step | None = None
        for index, value in enumerate(self.messages):
            if isinstance(value, dict):
                self._read((self.key, index), value)
            else:
                self.not_an_object((self.key, index), "item")
        for call in self.calls:
            call.step.open_tail = self.run_of[call] is self._run

    def _read(self, path: Path, value: Object) -> None:
        kind, id = value.get("type"), value.get("id")
        if kind is None:
            is_bare = id is not None and value.get("role") is None and value.get("content") is None
            kind = REFERENCE if is_bare else MESSAGE
        elif type(kind) is not str:
            self.misspelt("malformed-item", path, "The `type` of this item is not a string.")
            return
        item = Item(path, kind, value, id)
        if id is not None and kind != "local_shell_call_output":  # There, `id` may be the link.
            if type(id) is str and id != FAKE_ID:
                first = self._first_with_id.setdefault(id, item)
                if first is not item:
                    self.id_clashes.append((first, item))
                    if first.value == value:
                        return  # A copy earns no other finding.
            self.with_ids.append(item)
        if kind == MESSAGE:
            self._read_message(item)
        elif kind in CLIENT_NOTICES:
            self._run = self._step = None
        elif value.get("execution") == "server":
            self._add_to_run(item)
        elif kind in CALL_TYPES:
            self._read_call(item)
        elif kind in OUTPUT_TYPES:
            self._read_output(item)
        else:
            self._add_to_run(item)
            if kind == REASONING:
                self._read_reasoning(item)
            elif kind == REFERENCE:
                self.references.append(item)
            self._compacted = self._compacted or kind == "compaction"

    def _add_to_run(self, item: Item) -> None:
        if self._run is None:
            self._run, self._step = [], None
            self.runs.append(self._run)
        self._run.append(item)
        self.run_of[item] = self._run
        if self.target == "deepseek" and item.type in (MESSAGE, REASONING):
            self._step = None
        elif self._step:
            self._step.last = int(item.path[1])

    def _read_message(self, item: Item) -> None:
        path, role, content = item.path, item.value.get("role"), item.value.get("content")
        if role == "assistant":
            self._add_to_run(item)
        else:
            self._run = None
            if not self._awaits_unlinked_output():  # Only its step can tell such an output's call.
                self._step = None
            if role not in ("user", "system", "developer"):
                self.misspelt("invalid-role", path, "This message has a role that the API lacks.")
        if type(content) is str:
            return
        at = (*path, "content")
        if content is None:
            self.report_empty(path, item.value)
        elif not isinstance(content, list):
            cure = Fix("respell", LOSSLESS, [Set(at, [content])]) if dig(content, "type") else None
            self.misspelt("malformed-item", at, "`content` is neither a string nor a list.", cure)
        for number, part in enumerate(list_of(content)):
            if not isinstance(part, dict):
                self.not_an_object((*at, number), "part")
            elif role == "assistant" and part.get("type") == "input_text":
                cure = Fix("respell", LOSSLESS, [Set((*at, number, "type"), "output_text")])
                message = "An assistant's part is typed `input_text`."
                self.misspelt("malformed-item", (*at, number), message, cure)

    def _read_reasoning(self, item: Item) -> None:
        self.thoughts.append(item)
        if item.value.get("summary") is None and self.target != "deepseek":
            cure = Fix("respell", LOSSLESS, [Set((*item.path, "summary"), [])])
            self.misspelt("malformed-item", item.path, "This reasoning has no `summary`.", cure)

    def _read_call(self, item: Item) -> None:
        self._add_to_run(item)
        value, spec = item.value, CALL_TYPES[item.type]
        step = self._step = self._step or self.add_step(int(item.path[1]))
        name = value.get("name") if "name" in value else item.type
        call = item.call = self.add_call(
            step, item.path, value, value.get(spec.link), name, value.get("arguments"), spec.kind
        )
        self.run_of[call] = self.run_of[item]
        if item.type == "program" or (item.type == "shell_call" and self._is_hosted(value)):
            self._hosted.add(call.id)
            call.owed = ERROR if item.type == "program" else None
        elif item.type == "clock_call":
            call.owed = WARNING
        elif value.get("async") is True:
            call.owed = None
        elif item.type in CLIENT_BY_REQUEST and value.get("execution") != "client":
            call.owed, call.by_position = None, True

    def _is_hosted(self, shell_call: Object) -> bool:
        tools = [
            tool for tool in list_of(self.request.get("tools")) if dig(tool, "type") == "shell"
        ]
        environment = shell_call.get("environment") or dig(tools, 0, "environment")
        return text_of(dig(environment, "type")).startswith("container")

    def _read_output(self, item: Item) -> None:
        value, spec = item.value, OUTPUT_TYPES[item.type]
        link = value.get(self._link_key(value))
        named = item.type == "function_call_output" and link is None and value.get("name")
        if named and self.target != "deepseek" and not self._awaits_unlinked_output():
            self._run = None  # A standalone result, which answers no call.
            return
        if self._hosted and text_of(link) in self._hosted:
            self._add_to_run(item)
        else:
            self._run = None
        result = self.add_result(self._step, item.path, value, link, value.get("name"), spec.kind)
        if named or (item.type == "tool_search_output" and link is None):
            result.by_position = self.target == "deepseek" or not named
        if self.hidden_state or (result.by_position and not named):
            result.needs_call = None
        elif self._compacted:
            result.needs_call = WARNING

    def _awaits_unlinked_output(self) -> bool:
        return bool(self._step and self._step.calls[-1].id is None)

    @staticmethod
    def _link_key(output: Object) -> str:
        if output["type"] == "local_shell_call_output" and output.get("call_id") is None:
            return "id"
        return OUTPUT_TYPES[output["type"]].output_link

    def settle(self) -> None:
        if self.twins:
            self._answer_oldest_first()
        if self.references:
            # A reference may stand for a call whose `call_id` we cannot see.
            hidden = [r for r in self.references if not text_of(r.id).startswith(("msg_", "rs_"))]
            hidden.reverse()
            for result in self.orphans:
                if hidden and hidden[-1].path < result.path:
                    hidden.pop()
                    result.needs_call = None
        if self.unanswered:
            callers = {text_of(dig(value, "caller", "caller_id")) for value in self.messages}
            for call in self.unanswered:
                if call.kind == "program" and call.id in callers:
                    call.owed = None

    def _answer_oldest_first(self) -> None:
        """Answered calls that share an id take their outputs in order, whatever splits them."""
        sharing: dict[tuple[str, str | None], list[Call]] = {}
        for call in self.calls:
            if call.id and call.results and call.order < call.results[0].order:
                sharing.setdefault((call.kind, call.id), []).append(call)
        for calls in sharing.values():
            answers = sorted((call.results for call in calls), key=lambda group: group[0].order)
            for call, results in zip(calls, answers, strict=True):
                call.results = results
                for result in results:
                    result.call = call

    def misplacement(self, result: Result, call: Call) -> Severity | None:
        if result.order < call.order:
            return ERROR
        if self.target != "deepseek":
            return None
        return (
            ERROR if self._breaks[int(call.path[1])] != self._breaks[int(result.path[1])] else None
        )

    @cached_property
    def _breaks(self) -> list[int]:
        """For each item, how many messages and reasoning items there are up to it."""
        counts, count = [], 0
        for value in self.messages:
            count += dig(value, "type") in (None, MESSAGE, REASONING)
            counts.append(count)
        return counts

    def arguments_form_of(self, call: Call) -> Literal["object", "text"] | None:
        if call.value["type"] == "function_call":
            return "text"
        is_search = call.value["type"] == "tool_search_call"
        return "object" if is_search and isinstance(call.arguments, str) else None

    def call_id_path(self, call: Call) -> Path:
        return (*call.path, CALL_TYPES[call.value["type"]].link)

    def result_id_path(self, result: Result) -> Path:
        return (*result.path, self._link_key(result.value))

    def arguments_path(self, call: Call) -> Path:
        return (*call.path, "arguments")

    def slot(self, step: Step) -> Place:
        last = max(step.last, int(step.results[-1].path[1]) if step.results else 0)
        return Place((self.key, last + 1))

    def placeholder(self, call: Call) -> Json:
        spec = CALL_TYPES[call.value["type"]]
        if spec.unknown is None:
            return None
        output = {"type": spec.output, spec.output_link: call.id, **spec.unknown()}
        if call.value.get("caller") is not None:
            output["caller"] = call.value["caller"]
        return output

    def text_block(self, text: str) -> Json:
        return {"type": "input_text", "text": text}

    def joined(self, results: list[Result]) -> Json:
        types = {result.value["type"] for result in results}
        joinable = {*TEXT_OUTPUTS, "local_shell_call_output", "shell_call_output"}
        return super().joined(results) if len(types) == 1 and types <= joinable else None

    @cached_property
    def _open_by_id(self) -> dict[str | None, Call]:
        return {call.id: call for call in self.unanswered}

    def adopt(self, result: Result) -> Fix | None:
        """A function's output for a custom call, or the reverse, only has the wrong type."""
        call = self._open_by_id.get(result.id)
        wanted = CALL_TYPES[call.value["type"]].output if call else None
        if wanted in TEXT_OUTPUTS and result.value["type"] in TEXT_OUTPUTS:
            return Fix("convert", LOSSLESS, [Set((*result.path, "type"), wanted)])
        return None

    def drop_call(self, call: Call) -> Fix | None:
        index = int(call.path[1])
        if dig(self.messages, max(index - 1, 0), "type") != REASONING:
            return super().drop_call(call)
        run = self.run_of[call]
        at = bisect_left(run, call.path, key=lambda item: item.path)
        if run[at].id is not None and needs_id(run[at]):
            return Fix("drop", REMOVES, self.detach(run).edits)
        # The run's other calls may stay, so only the reasoning that led to this one is detached.
        reasoning = run[at - 1] if at else None
        led = detach_item(reasoning, self.target).edits if reasoning and reasoning.id else ()
        return Fix("drop", REMOVES, [Remove(call.path), *led])

    @cached_property
    def _detached(self) -> dict[Item, Fix]:
        return {}

    def detach(self, run: Run) -> Fix:
        """One fix for each run, however many faults ask for it."""
        if run[0] not in self._detached:
            self._detached[run[0]] = detach_run(run, self.target)
        return self._detached[run[0]]
