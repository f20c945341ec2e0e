from __future__ import annotations

from collections.abc import Iterator

from transcript_rules.edits import Edit, Remove, Set
from transcript_rules.faults import Fault, Fix
from transcript_rules.findings import ERROR, LOSSLESS, WARNING
from transcript_rules.outline import Call, Outline, Result
from transcript_rules.rules.examples import ASK, calls, chat, tool
from transcript_rules.rules.rule import Rule

RULE = Rule(
    "duplicate-result",
    "A call that has ended gets another result.",
    "Each call takes one result. Results that differ and cannot be joined, such as two "
    "screenshots or two server results, flag the record.",
    "A tool was retried, or a resumed session stored its last messages again.",
    provider_errors=(
        "each tool_use must have a single result",
        "Duplicate value for 'tool_call_id'",
        "Duplicate function_call_output for call_id",
        "The toolResult blocks at messages.N.content contain duplicate Ids",
    ),
    strategies={
        "merge": "Drop exact copies and our own placeholder, and join what differs in order."
    },
    example=chat(ASK, calls(), tool("Timed out."), tool("06:10")),
)


@RULE.check(Outline, "repeats")
def check(outline: Outline) -> Iterator[Fault]:
    repeats: dict[Call, list[Result]] = {}
    for result in outline.repeats:
        if result.call and not result.call.doom:
            repeats.setdefault(result.call, []).append(result)
    for call, extra in repeats.items():
        first = next(result for result in call.results if result.final)
        merge = _merge(outline, [first, *extra])
        # A call that may stay open can report more than once.
        severity = WARNING if call.value.get("async") is True or call.owed is WARNING else ERROR
        for result in extra:
            message = "This is a further result for a call that has ended."
            yield RULE.fault(result.path, message, merge, severity=severity, call=call)


def _merge(outline: Outline, results: list[Result]) -> Fix | None:
    if any(result.shared for result in results):
        return None
    if all(result.value == results[0].value for result in results):
        return Fix("merge", LOSSLESS, [Remove(copy.path) for copy in results[1:]], restores=True)
    real = [result for result in results if not outline.is_placeholder(result)] or results[:1]
    distinct: dict[str, Result] = {}
    for result in real:
        distinct.setdefault(repr(outline.at(outline.content_path(result)) or result.value), result)
    kept = real[0]
    edits: list[Edit] = [Remove(result.path) for result in results if result is not kept]
    if len(distinct) == 1:
        return Fix("merge", LOSSLESS, edits, restores=kept is results[0])
    content = outline.joined(list(distinct.values()))
    if content is None:
        return None
    return Fix("merge", LOSSLESS, [*edits, Set(outline.content_path(kept), content)])
