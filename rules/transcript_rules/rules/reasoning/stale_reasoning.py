from __future__ import annotations

import re
from collections.abc import Iterator

from transcript_rules.dialects.blocks import ClaudeOutline
from transcript_rules.edits import Remove, touched
from transcript_rules.faults import Fault, Fix
from transcript_rules.findings import WARNING
from transcript_rules.rules import examples as ex
from transcript_rules.rules.reasoning.thoughts import removal
from transcript_rules.rules.rule import Rule
from transcript_rules.values import dig

RULE = Rule(
    "stale-reasoning",
    "A repair changed content that later thinking is signed over.",
    "On Claude Fable and Mythos 5.1 and 5.2, and Opus, Sonnet and Haiku 5.5, a signature covers "
    "everything before its block. So a repair that changes content also removes the thinking "
    "after it. Repairs that only undo damage from logging do not. With `--lossless` or the "
    "strategy `flag`, such a record is flagged instead.",
    "This follows from another repair. A client meets it when it edits earlier messages.",
    severity=WARNING,
    provider_errors=("bound to a different conversation",),
    strategies={"remove": "Remove all thinking after the first edit."},
    example=ex.anthropic(
        ex.ASK,
        ex.assistant(ex.tool_use()),
        ex.user("Never mind."),
        ex.assistant(ex.THINKING, ex.text("As you wish.")),
        model="claude-opus-5-5",
    ),
)
_BINDING_MODELS = re.compile(
    r"claude-(?:(?:fable|mythos)-5[-.][12]|(?:opus|sonnet|haiku)-5[-.]5)(?!\d)"
)


@RULE.aftermath(ClaudeOutline)
def after_an_edit(outline: ClaudeOutline, fixes: list[Fix]) -> Iterator[Fault]:
    if not outline.thoughts or not _BINDING_MODELS.search(outline.model):
        return
    if (
        dig(outline.thinking_settings(), "block_binding", "prefix_mismatch_behavior")
        == "drop_block"
    ):
        return
    # The system prompt and the tools come before every message.
    changes = [
        [key for key in path if isinstance(key, int)] if path[0] == outline.key else []
        for fix in fixes
        if not fix.restores
        for edit in fix.edits
        for path in touched(edit)
    ]
    if not changes:
        return
    first = min(changes)
    removed = {edit.path for fix in fixes for edit in fix.edits if isinstance(edit, Remove)}
    for thought in outline.thoughts:
        if [*map(int, thought.path[1::2])] >= first and removed.isdisjoint(
            (thought.path, thought.path[:2])
        ):
            message = "A repair before this thinking breaks its signature."
            yield RULE.fault(thought.path, message, removal([thought]))
