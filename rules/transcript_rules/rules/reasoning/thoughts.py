"""What the rules for Claude's thinking blocks share."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from transcript_rules.dialects.blocks import THOUGHTS, Block, ClaudeOutline
from transcript_rules.edits import Remove
from transcript_rules.faults import Fix
from transcript_rules.findings import REMOVES


def clusters(outline: ClaudeOutline) -> Iterator[list[Block]]:
    """Runs of adjacent thinking blocks, which are removed all together or not at all."""
    for turn in outline.turns:
        for is_thought, blocks in groupby(turn.blocks, lambda block: block.kind in THOUGHTS):
            if is_thought and turn.is_reply:
                yield list(blocks)


def removal(thoughts: list[Block]) -> Fix:
    return Fix("remove", REMOVES, [Remove(thought.path) for thought in thoughts])
