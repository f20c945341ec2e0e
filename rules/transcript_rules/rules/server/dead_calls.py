"""The two rules for calls that never ran. They differ only in why."""

from __future__ import annotations

from collections.abc import Iterator

from transcript_rules.dialects.anthropic import Anthropic
from transcript_rules.faults import Fault
from transcript_rules.rules import examples as ex
from transcript_rules.rules.rule import Rule

REFUSED = Rule(
    "refused-call",
    "A reply that ended in a refusal holds a call with no result.",
    "Such a call is never run, so it is an error even at the end of the history, and no result "
    "is invented for it. The reply's text stays.",
    "The client stored a refused reply without looking at its `stop_reason`.",
    strategies={"drop": "Remove the call."},
    example=ex.anthropic(ex.ASK, ex.assistant(ex.text("I"), ex.tool_use(), stop_reason="refusal")),
)
TRUNCATED = Rule(
    "truncated-call",
    "A limit stopped the reply inside a call.",
    "The call never ran. Its input may look whole, because SDKs parse partial JSON, so it is "
    "neither completed nor answered. A stored stream that a limit stopped inside a call's "
    "arguments is reported in any dialect.",
    "`max_tokens` was too low for the call's arguments, or the context window was full.",
    strategies={"drop": "Remove the call."},
    example=ex.anthropic(
        ex.ASK, ex.assistant(ex.text("Looking."), ex.tool_use(), stop_reason="max_tokens")
    ),
)


def _dead(outline: Anthropic, rule: Rule, why: str) -> Iterator[Fault]:
    for call in outline.unanswered:
        if call.doom == rule.name:
            message = f"This call never ran, because {why}."
            yield rule.fault(call.path, message, outline.drop_call(call), call=call)


@REFUSED.check(Anthropic, "unanswered")
def refused(outline: Anthropic) -> Iterator[Fault]:
    return _dead(outline, REFUSED, "its reply was refused")


@TRUNCATED.check(Anthropic, "unanswered")
def truncated(outline: Anthropic) -> Iterator[Fault]:
    return _dead(outline, TRUNCATED, "a limit cut its reply off")
