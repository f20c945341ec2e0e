from __future__ import annotations

from collections.abc import Iterator

from transcript_rules.dialects.anthropic import Anthropic
from transcript_rules.dialects.blocks import THOUGHTS
from transcript_rules.edits import Remove
from transcript_rules.faults import Fault, Fix
from transcript_rules.findings import LOSSLESS, REMOVES
from transcript_rules.rules import examples as ex
from transcript_rules.rules.rule import Rule
from transcript_rules.values import text_of

RULE = Rule(
    "duplicate-reasoning",
    "One signature stands twice in an assistant turn.",
    "Anthropic sees the second block as a change to the reply.",
    "The client stored both the streamed block and the final one.",
    provider_errors=("blocks in the latest assistant message cannot be modified",),
    strategies={"drop-copy": "Keep the first block."},
    example=ex.anthropic(ex.ASK, ex.assistant(ex.THINKING, ex.THINKING, ex.text("06:10."))),
)


@RULE.check(Anthropic, "thoughts")
def check(outline: Anthropic) -> Iterator[Fault]:
    if len({text_of(outline.signature(t)) for t in outline.thoughts}) == len(outline.thoughts):
        return
    for turn in outline.turns:
        firsts = {}
        for block in turn.blocks if turn.is_reply else ():
            if block.kind in THOUGHTS and (signature := text_of(outline.signature(block))):
                if signature not in firsts:
                    firsts[signature] = block.value
                    continue
                exact = firsts[signature] == block.value
                drop = Fix("drop-copy", LOSSLESS if exact else REMOVES, [Remove(block.path)], exact)
                yield RULE.fault(block.path, "This block repeats an earlier signature.", drop)
