from __future__ import annotations

from collections.abc import Iterator

from transcript_rules.dialects.anthropic import SERVER
from transcript_rules.edits import Remove
from transcript_rules.faults import Fault, Fix
from transcript_rules.findings import LOSSLESS
from transcript_rules.ids import PLAIN_IDS, ids_in_use, new_id
from transcript_rules.outline import Outline
from transcript_rules.parts import Call
from transcript_rules.rules.examples import ASK, calls, chat, tool
from transcript_rules.rules.rule import Rule

RULE = Rule(
    "duplicate-call-id",
    "Two calls that are open at once have the same id.",
    "Their results cannot be told apart. Reusing the id of a call that has ended is a warning "
    "for Anthropic, Responses and Bedrock, and no finding elsewhere.",
    "A reply was stored twice, or a server gives every call the same id.",
    provider_errors=(
        "`tool_use` ids must be unique",
        "ids must be unique per assistant turn",
        "Duplicate tool call id",
        "The toolUse blocks at messages.N.content contain duplicate Ids",
    ),
    strategies={
        "drop-copy": "Remove an exact copy that has no result. For Anthropic, Responses and "
        "Bedrock, also one whose result is a copy too.",
        "rename": "Give the later call and its result a new id, pairing them in order.",
    },
    example=chat(ASK, calls('{"port": "Oban"}', '{"port": "Wick"}'), tool(), tool("07:45")),
)


@RULE.check(Outline, "twins")
def check(outline: Outline) -> Iterator[Fault]:
    taken: set[str | None] = set()
    for call in outline.twins:
        twin = call.twin
        if twin is None or twin.doom or call.doom:
            continue
        together = twin.step is call.step
        overlaps = outline.ids_span_steps and call.kind != SERVER and _is_open_at(twin, call)
        severity = RULE.severity if together or overlaps else outline.reused_id
        if severity is None:
            continue
        taken = taken or ids_in_use(outline)
        id = new_id(outline.id_form(call) or PLAIN_IDS, f"{call.id} {call.order}", taken)
        rename = Fix("rename", LOSSLESS, outline.rename(call, id))
        state = "is still open" if together or overlaps else "has ended"
        message = f"This call has the id of an earlier one that {state}."
        drop = _drop_copy(outline, call, twin) if together else None
        yield RULE.fault(call.path, message, drop, rename, severity=severity, call=call)


def _is_open_at(earlier: Call, call: Call) -> bool:
    return not earlier.ended or earlier.results[-1].order > call.order


def _drop_copy(outline: Outline, call: Call, twin: Call) -> Fix | None:
    if call.value != twin.value or any(result.shared for result in call.results):
        return None
    # Where servers may give every call one id, a call with a result of its own really ran.
    if call.results and not (outline.reused_id and _values(call) == _values(twin)):
        return None
    edits = [*outline.removal(call), *(Remove(result.path) for result in call.results)]
    return Fix("drop-copy", LOSSLESS, edits, restores=True)


def _values(call: Call) -> list[object]:
    return [result.value for result in call.results]
