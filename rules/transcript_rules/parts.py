"""What an outline is made of: steps, calls and results, and the form of their ids."""

from __future__ import annotations

import re

import msgspec

from transcript_rules.findings import ERROR, Severity
from transcript_rules.values import Json, Object, Path


class Step(msgspec.Struct, eq=False):
    """The calls of one reply, and the results that stand where that reply's results belong."""

    last: int
    """The index of the reply's last message."""
    calls: list[Call] = msgspec.field(default_factory=list)
    results: list[Result] = msgspec.field(default_factory=list)
    open_tail: bool = False
    """Nothing follows that would need these calls to be answered."""


class Call(msgspec.Struct, eq=False):
    path: Path
    value: Object
    step: Step
    order: int
    kind: str
    """A call pairs only with results of its own kind."""
    id: str | None
    stored_id: Json
    name: str | None
    arguments: Json
    by_position: bool
    """It needs no id."""
    owed: Severity | None = ERROR
    """How bad it is to have no result."""
    doom: str | None = None
    """The rule that reports this call, because it never ran."""
    results: list[Result] = msgspec.field(default_factory=list)
    unsure: bool = False
    """Some result may be its answer, but which one cannot be told."""
    twin: Call | None = None
    """An earlier call that has the same id."""

    @property
    def ended(self) -> bool:
        return bool(self.results) and self.results[-1].final

    def take(self, result: Result) -> None:
        self.results.append(result)
        result.call = self


class Result(msgspec.Struct, eq=False):
    path: Path
    value: Object
    step: Step | None
    """The step in whose place for results it stands."""
    order: int
    kind: str
    id: str | None
    stored_id: Json
    name: str | None
    by_position: bool
    needs_call: Severity | None = ERROR
    """How bad it is to have no call."""
    final: bool = True
    blocked: bool = False
    """Other content stands between it and its step."""
    shared: bool = False
    """Its value answers other calls too, so it cannot be moved or removed for one."""
    call: Call | None = None
    unsure: bool = False


class IdForm(msgspec.Struct, frozen=True):
    """What a target takes as a call id, and how a new one starts."""

    legal: re.Pattern[str]
    description: str
    prefix: str = "call_"
    length: int = 24
    safe: re.Pattern[str] | None = None
    """A legal id that does not match this too earns a warning."""
