"""Runs the rules over one state of a request."""

from __future__ import annotations

import msgspec

from transcript_rules import plain_text
from transcript_rules.faults import Fault
from transcript_rules.findings import ERROR, NOTE, WARNING
from transcript_rules.history import History
from transcript_rules.outline import Outline
from transcript_rules.pairing import pair
from transcript_rules.policy import Policy
from transcript_rules.rules import RULES
from transcript_rules.rules.rule import Check
from transcript_rules.values import Object

_MILDEST_FIRST = (NOTE, WARNING, ERROR)
_CHECKS: dict[type[Outline], list[tuple[str | None, Check[Outline]]]] = {}


def judge(history: History, request: Object, policy: Policy) -> tuple[Outline, list[Fault]]:
    """The outline in the likeliest dialect, and the faults on which all that fit agree."""
    outline, faults = _judge_as(history.dialects[0], history, request, policy)
    for dialect in history.dialects[1:]:
        if faults:
            faults = _agreed(faults, _judge_as(dialect, history, request, policy)[1])
    return outline, faults


def _judge_as(
    dialect: type[Outline], history: History, request: Object, policy: Policy
) -> tuple[Outline, list[Fault]]:
    context = history.context
    outline = dialect(request, context, policy.target or context.target)
    pair(outline)
    plain_text.notice(outline)
    faults = outline.defects.copy()
    for needs, check in _CHECKS.get(dialect) or _gather(dialect):
        if needs is None or getattr(outline, needs):
            faults += check(outline)
    if faults and (policy.ignore or context.moot):
        faults = [f for f in faults if f.rule not in policy.ignore and f.rule not in context.moot]
    return outline, faults


def _gather(dialect: type[Outline]) -> list[tuple[str | None, Check[Outline]]]:
    _CHECKS[dialect] = [
        (needs, check)
        for rule in RULES.values()
        for applies_to, needs, check in rule.checks
        if issubclass(dialect, applies_to)
    ]
    return _CHECKS[dialect]


def _agreed(faults: list[Fault], others: list[Fault]) -> list[Fault]:
    theirs = {
        (fault.rule, fault.path[:2]): fault.severity
        for fault in sorted(others, key=lambda fault: _MILDEST_FIRST.index(fault.severity))
    }
    return [
        msgspec.structs.replace(
            fault, severity=min(fault.severity, other, key=_MILDEST_FIRST.index)
        )
        for fault in faults
        if (other := theirs.get((fault.rule, fault.path[:2])))
    ]
