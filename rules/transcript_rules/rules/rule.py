"""A rule: what it is called, what it tells the user, and the checks that find its faults."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from transcript_rules.faults import Fault, Fix
from transcript_rules.findings import ERROR, Severity
from transcript_rules.outline import Outline
from transcript_rules.parts import Call
from transcript_rules.values import Object, Path

FLAG = "flag"

O = TypeVar("O", bound=Outline)  # noqa: E741
Check = Callable[[O], Iterable[Fault]]
Aftermath = Callable[[O, list[Fix]], Iterable[Fault]]


@dataclass(frozen=True)
class Example:
    """A small request that breaks a rule. The catalogue shows what `fix` makes of it."""

    dialect: str
    request: Object
    target: str | None = None


@dataclass(eq=False)
class Rule:
    name: str
    summary: str
    explanation: str
    cause: str
    """What a client most likely did wrong."""
    severity: Severity = ERROR
    provider_errors: tuple[str, ...] = ()
    """Parts of the texts with which providers refuse this fault."""
    strategies: dict[str, str] = field(default_factory=dict)
    opt_in: tuple[str, ...] = ()
    """The strategies that are used only when named."""
    clears_up: bool = False
    """A warning whose repair is applied when another repair brings it about."""
    example: Example | None = None
    checks: list[tuple[type[Outline], str | None, Check[Any]]] = field(default_factory=list)
    """Empty for a rule whose faults a dialect's walk or a reader reports."""
    aftermaths: list[tuple[type[Outline], Aftermath[Any]]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.strategies[FLAG] = "Change nothing. An error then flags the record."

    def check(self, dialect: type[O], needs: str | None = None) -> Callable[[Check[O]], Check[O]]:
        """Register a check for a family of dialects, run only if the outline has `needs`."""

        def register(check: Check[O]) -> Check[O]:
            self.checks.append((dialect, needs, check))
            return check

        return register

    def aftermath(self, dialect: type[O]) -> Callable[[Aftermath[O]], Aftermath[O]]:
        """Register a check on the fixes that other rules are about to apply."""

        def register(follow: Aftermath[O]) -> Aftermath[O]:
            self.aftermaths.append((dialect, follow))
            return follow

        return register

    def fault(
        self,
        path: Path,
        message: str,
        *fixes: Fix | None,
        severity: Severity | None = None,
        call: Call | None = None,
    ) -> Fault:
        tool = call.name if call else None
        return Fault(self.name, severity or self.severity, path, message, fixes, tool)
