from __future__ import annotations

from collections.abc import Iterator

from transcript_rules.faults import Fault, Fix
from transcript_rules.findings import LOSSLESS
from transcript_rules.outline import Outline
from transcript_rules.rules.examples import ASK, calls, chat, tool, user
from transcript_rules.rules.rule import Rule

RULE = Rule(
    "misplaced-result",
    "A call's result exists, but not where the provider looks for it.",
    "Most providers want results directly after the reply that made the calls, and word the "
    "refusal as for `unanswered-call` or `orphan-result`. The Responses API only wants them "
    "after their calls. Gemini responses that are spread over neighbouring contents, and text "
    "before results for Claude on Bedrock, are warnings.",
    "A user's message or a notice arrived while the tool ran, or writers raced to store messages.",
    provider_errors=("blocks can only be in `user` messages", "No tool output found for tool call"),
    strategies={"move": "Move the result to its call. All else keeps its order."},
    example=chat(ASK, calls(), user("Be quick."), tool()),
)


@RULE.check(Outline, "strays")
def check(outline: Outline) -> Iterator[Fault]:
    for result in outline.strays:
        call = result.call
        if call and not call.doom and (severity := outline.misplacement(result, call)):
            where = "before" if result.order < call.order else "apart from"
            move = None if result.shared else Fix("move", LOSSLESS, outline.relocate(result, call))
            message = f"This result stands {where} its call."
            yield RULE.fault(result.path, message, move, severity=severity, call=call)
