from __future__ import annotations

from collections.abc import Iterator

from transcript_rules.dialects.anthropic import Anthropic
from transcript_rules.edits import Insert, Remove
from transcript_rules.faults import Fault, Fix
from transcript_rules.findings import INVENTS, LOSSLESS
from transcript_rules.outline import Outline
from transcript_rules.parts import Call
from transcript_rules.rules.examples import ASK, calls, chat, user
from transcript_rules.rules.rule import Rule

RULE = Rule(
    "unanswered-call",
    "A call has no result, and the history goes on.",
    "Every later request that holds this call is refused. A call at the very end is only "
    "`pending-call`, unless the request is about to be sent. An Anthropic server call counts "
    "once its reply has closed or finished. Its result is never invented, because the provider "
    "verifies real ones.",
    "A run was cancelled, timed out or crashed between the call and its result.",
    provider_errors=(
        "`tool_use` ids were found without `tool_result` blocks immediately after",
        "was found without a corresponding",
        "must be followed by tool messages responding to each 'tool_call_id'",
        "Not the same number of function calls and responses",
        "No tool output found for function call",
        "MCP approval requests do not have an approval",
        "number of function response parts is equal to the number of function call parts",
        "Expected toolResult blocks at",
    ),
    strategies={
        "drop-copy": "Remove a reply that was stored twice and answered once.",
        "placeholder": "Add a marked result which says that the outcome is unknown.",
        "drop": "Remove the call. This is the default only where no placeholder would be honest.",
    },
    example=chat(ASK, calls(), user("Never mind.")),
)


@RULE.check(Outline, "unanswered")
def client_calls(outline: Outline) -> Iterator[Fault]:
    copies: dict[int, Fix | None] = {}
    answered = {result.call.path[:2] for result in outline.results if result.call}
    for call in outline.unanswered:
        is_tail = call.step.open_tail and not outline.context.sending
        if call.owed is None or call.doom or is_tail or _repeats_a_sibling(call):
            continue
        if (index := int(call.path[1])) not in copies:
            copies[index] = _drop_copy(outline, index, answered)
        result = outline.placeholder(call)
        add = result and Fix("placeholder", INVENTS, [Insert(outline.place(call), result)])
        fixes = (copies[index], add, outline.drop_call(call))
        yield RULE.fault(
            call.path, "This call has no result.", *fixes, severity=call.owed, call=call
        )


def _repeats_a_sibling(call: Call) -> bool:
    twin = call.twin
    return bool(twin and twin.step is call.step and twin.value == call.value)


def _drop_copy(outline: Outline, index: int, answered: set[tuple[str | int, ...]]) -> Fix | None:
    key, messages = outline.key, outline.messages
    if (key, index) in answered:
        return None
    for other in (index + 1, index - 1):
        if (key, other) in answered and messages[other] == messages[index]:
            return Fix("drop-copy", LOSSLESS, [Remove((key, index))], restores=True)
    return None


@RULE.check(Anthropic, "server_calls")
def server_calls(outline: Anthropic) -> Iterator[Fault]:
    for reply in outline.replies:
        if not outline.is_open(reply):
            for call in outline.open_server_calls(reply):
                if not _repeats_a_sibling(call):
                    message = "The reply ended without a result for this server call."
                    yield RULE.fault(call.path, message, outline.drop_call(call), call=call)
