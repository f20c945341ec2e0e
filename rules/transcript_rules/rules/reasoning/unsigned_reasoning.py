from __future__ import annotations

from collections.abc import Iterator

from transcript_rules.dialects.anthropic import Anthropic
from transcript_rules.dialects.blocks import THINKING, ClaudeOutline
from transcript_rules.edits import Set
from transcript_rules.faults import Fault, Fix
from transcript_rules.findings import LOSSLESS
from transcript_rules.rules import examples as ex
from transcript_rules.rules.reasoning.thoughts import clusters, removal
from transcript_rules.rules.rule import Rule

RULE = Rule(
    "unsigned-reasoning",
    "A thinking block for Claude has no signature.",
    "A signature cannot be made up. The thinking blocks next to it go too, since Claude takes "
    "a run of them only whole. Their text stays in the undo patch.",
    "The stream was cut before the signature, or the thinking came from another provider.",
    provider_errors=(
        "thinking.signature: Field required",
        "Invalid `signature` in `thinking` block",
        "thinking.thinking: Field required",
    ),
    strategies={
        "remove": "Remove the block.",
        "respell": "Give a signed block that lacks its `thinking` key an empty one.",
    },
    example=ex.anthropic(ex.ASK, ex.assistant(ex.THINKING | {"signature": ""}, ex.text("06:10."))),
)


@RULE.check(ClaudeOutline, "thoughts")
def without_signature(outline: ClaudeOutline) -> Iterator[Fault]:
    if outline.claude and not all(map(outline.signature, outline.thoughts)):
        for cluster in clusters(outline):
            remove = removal(cluster)
            for thought in cluster:
                if not outline.signature(thought):
                    message = "This thinking block has no signature."
                    yield RULE.fault(thought.path, message, remove, severity=outline.claude)


@RULE.check(Anthropic, "thoughts")
def without_text(outline: Anthropic) -> Iterator[Fault]:
    for thought in outline.thoughts:
        lacks_key = thought.kind == THINKING and thought.value.get("thinking") is None
        if lacks_key and outline.signature(thought):
            add = Fix("respell", LOSSLESS, [Set((*thought.path, "thinking"), "")], restores=True)
            yield RULE.fault(thought.path, "This signed block lacks its `thinking` key.", add)
