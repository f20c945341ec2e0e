from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile

from transcript_rules.dialects.anthropic import Anthropic
from transcript_rules.dialects.blocks import THOUGHTS, ClaudeOutline
from transcript_rules.dialects.responses import REASONING, Responses
from transcript_rules.dialects.responses_runs import Item, detach_item
from transcript_rules.faults import Fault
from transcript_rules.findings import WARNING
from transcript_rules.rules import examples as ex
from transcript_rules.rules.reasoning.thoughts import removal
from transcript_rules.rules.rule import Rule

RULE = Rule(
    "orphan-reasoning",
    "Reasoning lacks the item that followed it.",
    "The Responses API remembers by id what came after each reasoning item, and wants the two "
    "together. An item without an id counts as new. `encrypted_content` excuses a follower "
    "without an id only under `store: false`. For Claude, an assistant turn cannot end on "
    "thinking, which is a warning on Bedrock.",
    "A limit or a cancel stopped the reply after its reasoning, or a filter dropped the follower.",
    provider_errors=(
        "of type 'reasoning' was provided without its required following item",
        "The final block in an assistant message cannot be `thinking`",
    ),
    strategies={
        "detach": "Remove the reasoning item's id, or the item if it is empty or for Azure.",
        "remove": "Remove the thinking that ends the turn.",
    },
    example=ex.responses(ex.ASK, ex.REASONING, ex.user("Are you there?")),
)


@RULE.check(Responses, "thoughts")
def without_follower(outline: Responses) -> Iterator[Fault]:
    for run in () if outline.target == "deepseek" else outline.runs:
        follower: Item | None = None
        for item in reversed(run):
            if item.type != REASONING:
                follower = item
            elif item.id is not None and (why := _what_is_wrong(outline, item, follower)):
                yield RULE.fault(item.path, why, detach_item(item, outline.target))


def _what_is_wrong(outline: Responses, reasoning: Item, follower: Item | None) -> str | None:
    if follower is None:
        return None if outline.hidden_state else "No item of the model follows this reasoning."
    stands_alone = not outline.stored and reasoning.value.get("encrypted_content")
    if follower.id is None and not stands_alone:
        return "This reasoning kept its id, and the item after it did not."
    return None


@RULE.check(ClaudeOutline, "thoughts")
def ending_a_turn(outline: ClaudeOutline) -> Iterator[Fault]:
    severity = RULE.severity if isinstance(outline, Anthropic) else WARNING
    for turn in outline.turns if outline.claude else ():
        if turn.is_reply and turn.blocks and turn.blocks[-1].kind in THOUGHTS:
            trailing = list(takewhile(lambda block: block.kind in THOUGHTS, reversed(turn.blocks)))
            message = "This assistant turn ends on thinking."
            yield RULE.fault(trailing[0].path, message, removal(trailing), severity=severity)
