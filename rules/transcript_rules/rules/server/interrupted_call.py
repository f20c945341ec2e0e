from __future__ import annotations

from collections.abc import Iterator

from transcript_rules.dialects.anthropic import SERVER, SERVER_RESULT, Anthropic, Reply
from transcript_rules.dialects.blocks import RESULT, Block, Turn
from transcript_rules.edits import Edit, Move, Place, Remove
from transcript_rules.faults import Fault, Fix
from transcript_rules.findings import LOSSLESS, REMOVES
from transcript_rules.parts import Call
from transcript_rules.rules import examples as ex
from transcript_rules.rules.rule import Rule

RULE = Rule(
    "interrupted-call",
    "Other content comes with tool results while the server's own work is open.",
    "A reply with an open server call, or with calls made from running code, goes on only if "
    "the user turn holds nothing but results. The refusal is worded as for an unanswered server "
    "call. If code made the calls and never finished, the record is flagged.",
    "The client appends a reminder, or the user's next words, to its tool results.",
    strategies={
        "move": "Move the other content to a user turn after the server's work is done.",
        "drop": "Where that work never finishes, remove the server call.",
    },
    example=ex.anthropic(
        ex.ASK,
        ex.assistant(ex.server_tool_use("web_search"), ex.tool_use()),
        ex.user(ex.tool_result(), ex.text("Be brief.")),
        ex.assistant(
            {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}
        ),
    ),
)


@RULE.check(Anthropic, "turn_of")
def check(outline: Anthropic) -> Iterator[Fault]:
    coded = {call.step for call in outline.programmatic if not call.doom}
    following = dict(zip(outline.turns, outline.turns[1:], strict=False))
    for reply in outline.replies:
        busy = _busy_turns(reply)
        waiting: list[Turn] = []
        for turn in reply.turns:
            if turn.is_reply:
                continue
            if turn in busy or turn.step in coded:
                waiting += [turn] if _extras(turn) else []
            else:
                yield from _moves(waiting, outline.new_message(turn.last + 1))
                waiting = []
        if not waiting:
            continue
        last = reply.turns[-1]
        if unfinished := outline.open_server_calls(reply):
            yield from _drops(outline, waiting, unfinished)
        elif last.is_reply and (last in following or not last.step):
            yield from _moves(waiting, outline.new_message(last.last + 1))
        else:
            yield from (_fault(turn, None) for turn in waiting)


def _busy_turns(reply: Reply) -> set[Turn]:
    """The user turns during which a server call waits for its result."""
    calls = reply.server_step.calls if reply.server_step else []
    live = [c for c in calls if not c.doom and (not c.results or c.results[0].step is c.step)]
    opens = {call.path for call in live}
    closes = {call.results[0].path for call in live if call.results}
    busy, count = set(), 0
    for turn in reply.turns if live else ():
        for block in turn.blocks:
            count += block.kind == SERVER and block.path in opens
            count -= block.kind == SERVER_RESULT and block.path in closes
        if count > 0:
            busy.add(turn)
    return busy


def _extras(turn: Turn) -> list[Block]:
    return [block for block in turn.blocks if block.kind not in (RESULT, SERVER_RESULT)]


def _fault(turn: Turn, cure: Fix | None) -> Fault:
    message = "This content comes with tool results while server work is open."
    return RULE.fault(_extras(turn)[0].path, message, cure)


def _moves(turns: list[Turn], place: Place) -> Iterator[Fault]:
    for turn in turns:
        # A message whose content is one string moves whole.
        edits: list[Edit] = [
            Move(block.path, place if len(block.path) > 2 else Place(place.path))
            for block in _extras(turn)
        ]
        yield _fault(turn, Fix("move", LOSSLESS, edits))


def _drops(outline: Anthropic, turns: list[Turn], calls: list[Call]) -> Iterator[Fault]:
    can_drop = all(outline.drop_call(call) for call in calls)
    drop = Fix("drop", REMOVES, [Remove(call.path) for call in calls]) if can_drop else None
    return (_fault(turn, drop) for turn in turns)
