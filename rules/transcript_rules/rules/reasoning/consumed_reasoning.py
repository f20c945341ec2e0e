from __future__ import annotations

from collections.abc import Iterator

from transcript_rules.dialects.responses import MESSAGE, REASONING, Responses
from transcript_rules.dialects.responses_items import OUTPUT_TYPES
from transcript_rules.edits import Remove
from transcript_rules.faults import Fault, Fix
from transcript_rules.findings import ERROR, REMOVES, WARNING
from transcript_rules.rules import examples as ex
from transcript_rules.rules.rule import Rule

RULE = Rule(
    "consumed-reasoning",
    "Reasoning, a call and then a message stand in one run, and the message has no reasoning.",
    "Azure is reported to refuse the message, because the call took its reasoning, with the "
    "text of `missing-reasoning`. It is an error for the target `azure` and a warning elsewhere. "
    "The evidence is one reporter's, and the repair is inferred. With an output between the "
    "call and the message, this is the ordinary tool loop and no fault.",
    "The client reordered a reply that came as reasoning, message, call.",
    severity=WARNING,
    strategies={
        "detach": "Remove the ids of that run alone. For Azure its reasoning goes, and so does "
        "any call that cannot stand without an id, with its output.",
        "drop": "Remove the message.",
    },
    opt_in=("drop",),
    example=ex.responses(
        ex.ASK,
        ex.REASONING,
        ex.FUNCTION_CALL,
        ex.assistant("Looking it up.", id="msg_1"),
        ex.FUNCTION_OUTPUT,
        target="azure",
    ),
)


@RULE.check(Responses, "thoughts")
def check(outline: Responses) -> Iterator[Fault]:
    severity = ERROR if outline.target == "azure" else WARNING
    for run in () if outline.target == "deepseek" else outline.runs:
        reasoned = consumed = False
        for item in run:
            if item.type == REASONING:
                reasoned, consumed = item.id is not None, False
            elif item.type in OUTPUT_TYPES:
                reasoned = consumed = False
            elif item.call:
                consumed = reasoned
            elif consumed and item.type == MESSAGE and item.id is not None:
                drop = Fix("drop", REMOVES, [Remove(item.path)])
                message = "This message follows a call that took the reasoning before it."
                yield RULE.fault(item.path, message, outline.detach(run), drop, severity=severity)
