"""The outline of a history: its calls, results and steps, each with its path.

A dialect is a subclass. It walks the messages once to fill the outline, and it spells what the
rules ask for: how a result is written, and where it belongs.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import ClassVar, Literal

from transcript_rules.edits import Edit, Move, Place, Remove, Set, after
from transcript_rules.faults import Fault, Fix
from transcript_rules.findings import ERROR, LOSSLESS, REMOVES, Severity
from transcript_rules.history import Context
from transcript_rules.parts import Call, IdForm, Result, Step
from transcript_rules.values import MARKER, Json, Object, Path, dig, text_of, to_text

NO_RESULT = f"{MARKER} No result was recorded for this call. Its outcome is unknown."
_BOOKKEEPING = ("role", "name", "type", "id", "status")
_CONTENT_KEYS = frozenset(
    ("content", "parts", "text", "value", "message", "tool_calls", "toolCalls")
)


class Outline:
    name: ClassVar[str]
    key: ClassVar[str] = "messages"
    """Where a request holds the history."""
    block_key: ClassVar[str] = ""
    """Where a message holds its blocks. A message that a repair leaves with none is removed."""
    telltales: ClassVar[tuple[str, ...]] = ()
    """If given, `claims` is asked only where some message has one of these keys."""
    request_telltales: ClassVar[tuple[str, ...]] = ()
    """Fields of a request by which it may claim messages that are spelt as a provider's."""
    targets: ClassVar[tuple[str, ...]] = ()

    call_id_key: ClassVar[Path] = ("id",)
    result_id_key: ClassVar[Path] = ("tool_call_id",)
    content_key: ClassVar[Path] = ("content",)

    by_position: ClassVar[bool] = False
    """Calls need no ids, so results go in the order of their calls."""
    names_bind: ClassVar[bool] = False
    """A result must carry the name of its call."""
    ids_span_steps: ClassVar[bool] = False
    """An id clashes with any call that is still open, not only with one of the same step."""
    reused_id: ClassVar[Severity | None] = None

    def __init__(self, request: Object, context: Context, target: str | None) -> None:
        self.request = request
        self.context = context
        self.links = context.links
        self.target = target if target in self.targets else None
        messages = request.get(self.key)
        self.messages: list[Json] = messages if isinstance(messages, list) else []
        self.steps: list[Step] = []
        self.calls: list[Call] = []
        self.results: list[Result] = []
        self.defects: list[Fault] = []
        """Messages and blocks that are spelt wrong, whatever stands around them."""
        self.unchecked: tuple[Path, str] | None = None
        """Where and why the pairing cannot be judged."""

        # Filled by `pairing.pair`. All are empty for a sound, finished history.
        self.unanswered: list[Call] = []
        self.orphans: list[Result] = []
        self.strays: list[Result] = []
        """Results that have a call, and do not stand directly in its step."""
        self.repeats: list[Result] = []
        self.twins: list[Call] = []
        self.unsure: list[Result] = []

        self.walk()

    # Recognition

    @classmethod
    def claims(cls, request: Object, messages: list[Json]) -> bool:
        """Whether the messages show something that only this dialect has."""
        return False

    @classmethod
    def suits(cls, request: Object, messages: list[Json]) -> bool:
        """Whether they hint at this dialect. Asked only when no dialect claims them."""
        return False

    # Reading

    def walk(self) -> None:
        """Fill the outline, in one pass over the messages."""
        raise NotImplementedError

    def settle(self) -> None:
        """Adjust what depends on how calls and results paired up."""

    def release(self) -> None:
        """Part the steps, calls and results, whose cycles would hold the record for the collector.

        The outline is of no more use, but its faults are.
        """
        for call in self.calls:
            call.results.clear()
        for step in self.steps:
            step.calls.clear()
            step.results.clear()

    @cached_property
    def model(self) -> str:
        return text_of(self.request.get("model") or self.context.model)

    def add_step(self, last: int) -> Step:
        step = Step(last)
        self.steps.append(step)
        return step

    def add_call(
        self,
        step: Step,
        path: Path,
        value: Object,
        id: Json,
        name: Json,
        arguments: Json = None,
        kind: str = "",
    ) -> Call:
        call = Call(
            path,
            value,
            step,
            len(self.calls) + len(self.results),
            kind,
            _link_id(id),
            id,
            name if name and type(name) is str else None,
            arguments,
            self.by_position,
        )
        step.calls.append(call)
        self.calls.append(call)
        return call

    def add_result(
        self,
        step: Step | None,
        path: Path,
        value: Object,
        id: Json,
        name: Json = None,
        kind: str = "",
    ) -> Result:
        result = Result(
            path,
            value,
            step,
            len(self.calls) + len(self.results),
            kind,
            _link_id(id),
            id,
            name if name and type(name) is str else None,
            self.by_position,
        )
        if step is not None:
            step.results.append(result)
        self.results.append(result)
        return result

    def misspelt(
        self, rule: str, path: Path, message: str, *fixes: Fix | None, severity: Severity = ERROR
    ) -> None:
        self.defects.append(Fault(rule, severity, path, message, fixes))

    def not_an_object(self, path: Path, what: str = "message") -> None:
        self.misspelt("malformed-item", path, f"This {what} is not an object.")

    def objects_in(self, path: Path, values: Json, what: str) -> Iterator[tuple[Path, Object]]:
        """The objects of a list that may be absent, with their paths. Anything else is a defect."""
        if not isinstance(values, list):
            if values:
                self.misspelt("malformed-item", path, f"`{path[-1]}` is not a list.")
            return
        for number, value in enumerate(values):
            if isinstance(value, dict):
                yield (*path, number), value
            else:
                self.not_an_object((*path, number), what)

    def report_empty(self, path: Path, message: Object, severity: Severity = ERROR) -> None:
        """A message with no content goes, unless its content may be under another key."""
        others = [key for key, value in message.items() if value and key not in _BOOKKEEPING]
        cure = Fix("remove", REMOVES if others else LOSSLESS, [Remove(path)])
        fixes = () if _CONTENT_KEYS.intersection(others) else (cure,)
        text = "This message has no content."
        self.misspelt("empty-content", path, text, *fixes, severity=severity)

    def texts(self) -> Iterable[tuple[Path, str, str]]:
        """The path, role and text of each piece of plain text."""
        for index, message in enumerate(self.messages):
            if isinstance(message, dict):
                role, content = text_of(message.get("role")), message.get("content")
                for part in content if isinstance(content, list) else (content,):
                    text = part.get("text") or part.get("value") if isinstance(part, dict) else part
                    if isinstance(text, str):
                        yield (self.key, index), role, text

    def at(self, path: Path) -> Json:
        return dig(self.request, *path)

    def is_empty(self, message: Json) -> bool:
        return isinstance(message, dict) and message.get(self.block_key) == []

    # What the target demands

    arguments_form: Literal["object", "text"] | None = None
    tool_names: re.Pattern[str] | None = None
    ids: IdForm | None = None

    def id_form(self, call: Call) -> IdForm | None:
        return self.ids

    def arguments_form_of(self, call: Call) -> Literal["object", "text"] | None:
        return self.arguments_form

    def misplacement(self, result: Result, call: Call) -> Severity | None:
        """How bad it is that this stray stands where it does."""
        return ERROR

    def declared_tools(self) -> Iterable[Path] | None:
        """The paths of the tool names that the request declares; None if they cannot be edited."""
        return ()

    # Spelling

    def call_id_path(self, call: Call) -> Path:
        return call.path + self.call_id_key

    def result_id_path(self, result: Result) -> Path:
        return result.path + self.result_id_key

    def arguments_path(self, call: Call) -> Path:
        raise NotImplementedError

    def name_path(self, call: Call) -> Path:
        return (*call.path, "name")

    def content_path(self, result: Result) -> Path:
        return result.path + self.content_key

    def placeholder(self, call: Call) -> Json:
        """A result that says that the outcome is unknown; None where none would be honest."""
        raise NotImplementedError

    def is_placeholder(self, result: Result) -> bool:
        # With its quotes, so that a real result which cites the sentence does not count.
        return to_text(NO_RESULT) in to_text(result.value)

    def slot(self, step: Step) -> Place:
        """Where a further result of this step goes, if the order of results does not matter."""
        if step.results:
            return Place((self.key, int(step.results[-1].path[1]) + 1))
        return Place((self.key, step.last + 1))

    def place(self, call: Call) -> Place:
        """Where the result of this call goes."""
        return self._places_in_order.get(call) or self.slot(call.step)

    @cached_property
    def _places_in_order(self) -> dict[Call, Place]:
        places = {}
        for step in self.steps if self.by_position else ():
            if path := next((result.path for result in step.results if not result.blocked), None):
                for call in step.calls:
                    first = call.results[0] if call.results else None
                    if first and first.step is step and not first.blocked:
                        path = after(first.path)
                    else:
                        places[call] = Place(path)
        return places

    def relocate(self, result: Result, call: Call) -> Sequence[Edit]:
        return [Move(result.path, self.place(call))]

    def rename(self, call: Call, id: str) -> list[Edit]:
        """Give a call and its results this id."""
        edits: list[Edit] = [Set(self.call_id_path(call), id)] if call.stored_id != id else []
        for result in call.results:
            if result.stored_id != id:
                edits.append(Set(self.result_id_path(result), id))
        return edits

    def removal(self, call: Call) -> list[Edit]:
        """Remove a call, and nothing else."""
        return [Remove(call.path)]

    def drop_call(self, call: Call) -> Fix | None:
        """Remove a call, with whatever cannot stand without it."""
        return Fix("drop", REMOVES, self.removal(call))

    def drop_result(self, result: Result) -> list[Edit] | None:
        return None if result.shared else [Remove(result.path)]

    def adopt(self, result: Result) -> Fix | None:
        """Respell an orphan that plainly answers a call of another kind."""
        return None

    def as_user_text(self, result: Result, text: str) -> list[Edit] | None:
        """Put a user's text in the place of a result."""
        return [Set(result.path, {"role": "user", "content": text})]

    def text_block(self, text: str) -> Json:
        return {"type": "text", "text": text}

    def joined(self, results: list[Result]) -> Json:
        """One content that holds the contents of all these results in order, or None."""
        return join_contents([self.at(self.content_path(r)) for r in results], self.text_block)

    def renumbered(self, request: Object) -> Object:
        """The request after a repair, with any counters that its messages carry put in order."""
        return request


def _link_id(stored: Json) -> str | None:
    """An id as pairing compares it, the same for a call and for its result."""
    return (stored or None) if type(stored) is str or stored is None else to_text(stored)


def join_contents(contents: list[Json], text_block: Callable[[str], Json]) -> Json:
    contents = [content for content in contents if content not in (None, "")]
    if not any(isinstance(content, list) for content in contents):
        return "\n\n".join(map(spelt_out, contents))
    blocks: list[Json] = []
    for content in contents:
        blocks += content if isinstance(content, list) else [text_block(spelt_out(content))]
    return blocks


def spelt_out(value: Json) -> str:
    """A string as it is, and any other value as JSON text."""
    return value if isinstance(value, str) else to_text(value)
