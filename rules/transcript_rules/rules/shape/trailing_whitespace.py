from __future__ import annotations

from collections.abc import Iterator

from transcript_rules.dialects.anthropic import Anthropic
from transcript_rules.dialects.blocks import TEXT
from transcript_rules.edits import Remove, Set
from transcript_rules.faults import Fault, Fix
from transcript_rules.findings import LOSSLESS, NOTE
from transcript_rules.rules import examples as ex
from transcript_rules.rules.rule import Rule

RULE = Rule(
    "trailing-whitespace",
    "An Anthropic history ends on assistant text that ends in whitespace.",
    "A prefill cannot end so. It is only a note when a stored `stop_reason` shows a reply, "
    "since a replay puts a user turn after it.",
    "A prefill was written with a space or a newline at its end.",
    provider_errors=("final assistant content cannot end with trailing whitespace",),
    strategies={"trim": "Remove the whitespace."},
    example=ex.anthropic(ex.ASK, ex.assistant("High tide is at ")),
)


@RULE.check(Anthropic, "turns")
def check(outline: Anthropic) -> Iterator[Fault]:
    turn = outline.turns[-1]
    block = turn.blocks[-1] if turn.is_reply and turn.blocks else None
    if block and block.kind == TEXT and block.value[-1:].isspace():
        at = (*block.path, "text" if len(block.path) > 2 else "content")
        trimmed = block.value.rstrip()
        trim = Fix("trim", LOSSLESS, [Set(at, trimmed) if trimmed else Remove(block.path)])
        severity = NOTE if outline.messages[turn.last].get("stop_reason") else None
        yield RULE.fault(block.path, "The final text ends in whitespace.", trim, severity=severity)
