from __future__ import annotations

from collections.abc import Iterator

from transcript_rules.dialects.anthropic import CODE_TOOLS, Anthropic
from transcript_rules.faults import Fault
from transcript_rules.findings import NOTE
from transcript_rules.outline import Outline
from transcript_rules.rules.examples import ASK, calls, chat
from transcript_rules.rules.rule import Rule

RULE = Rule(
    "pending-call",
    "The history ends on a call that has no result yet.",
    "This is a normal end for a log, so nothing is invented. The next request must bring a "
    "client call's result, and the container if code is still running.",
    "A training row ends on the call to be learnt, a run ends on its submit call, or the log "
    "was copied while a tool ran.",
    severity=NOTE,
    example=chat(ASK, calls()),
)


@RULE.check(Outline, "unanswered")
def client_calls(outline: Outline) -> Iterator[Fault]:
    for call in () if outline.context.sending else outline.unanswered:
        if call.step.open_tail and call.owed and not call.doom:
            yield RULE.fault(call.path, "The history ends before this call's result.", call=call)


@RULE.check(Anthropic, "server_calls")
def server_calls(outline: Anthropic) -> Iterator[Fault]:
    reply = outline.replies[-1]
    container = outline.newest_container(reply)
    for call in outline.open_server_calls(reply) if outline.is_open(reply) else ():
        needs = ""
        if call.name in CODE_TOOLS:
            name = f"the container {container['id']}" if container else "its container"
            needs = f", so the next request needs {name}"
        yield RULE.fault(call.path, f"This server call is still open{needs}.", call=call)
