from __future__ import annotations

from collections.abc import Iterator

from transcript_rules.dialects.bedrock import Bedrock
from transcript_rules.dialects.blocks import BlockOutline
from transcript_rules.dialects.gemini import Gemini
from transcript_rules.edits import Insert
from transcript_rules.faults import Fault, Fix
from transcript_rules.findings import ERROR, INVENTS, Severity
from transcript_rules.rules import examples as ex
from transcript_rules.rules.rule import Rule
from transcript_rules.values import MARKER

RULE = Rule(
    "leading-assistant",
    "The history opens with the model's turn, which this model refuses.",
    "Gemini refuses an opening call. On Bedrock, Nova, Llama, Mistral, Cohere, AI21 and Writer "
    "refuse any opening reply.",
    "Trimming removed the first user message, or the assistant greets first.",
    provider_errors=(
        "function call turn comes immediately after a user turn",
        "A conversation must start with a user message",
    ),
    strategies={"placeholder": "Put a marked user text before it."},
    example=ex.gemini(ex.GEMINI_CALL, ex.gemini_response()),
)
_OPENING = f"{MARKER} What came before this point is unknown."


def _fault(outline: BlockOutline, severity: Severity) -> Fault:
    first = outline.turns[0].first
    edits = [Insert(outline.new_message(first), outline.text_block(_OPENING))]
    message = "The history opens with this turn of the model."
    add = Fix("placeholder", INVENTS, edits)
    return RULE.fault((outline.key, first), message, add, severity=severity)


@RULE.check(Gemini, "calls")
def gemini(outline: Gemini) -> Iterator[Fault]:
    if outline.turns[0].is_reply and outline.turns[0].step:
        yield _fault(outline, ERROR)


@RULE.check(Bedrock, "turns")
def bedrock(outline: Bedrock) -> Iterator[Fault]:
    severity = outline.for_families("nova", "llama", "mistral", "cohere", "ai21", "writer")
    if severity and outline.turns[0].is_reply:
        yield _fault(outline, severity)
