from __future__ import annotations

from collections.abc import Iterator

from transcript_rules.faults import Fault
from transcript_rules.findings import NOTE
from transcript_rules.outline import Outline
from transcript_rules.rules.examples import ASK, assistant, chat
from transcript_rules.rules.rule import Rule

RULE = Rule(
    "not-checked",
    "The pairing of this history cannot be judged.",
    "The record has no error, but that says nothing about its calls and results. Such records "
    "are counted apart, as `not_checked`.",
    "The agent writes its tool use as plain text, or the record holds only a part of a history.",
    severity=NOTE,
    example=chat(ASK, assistant('<tool_call>{"name": "tides"}</tool_call>')),
)


@RULE.check(Outline, "unchecked")
def check(outline: Outline) -> Iterator[Fault]:
    if outline.unchecked:
        path, why = outline.unchecked
        yield RULE.fault(path, f"The pairing of this history was not checked, because {why}.")
