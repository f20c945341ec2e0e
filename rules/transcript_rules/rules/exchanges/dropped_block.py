from __future__ import annotations

from collections.abc import Iterator, Sequence

from transcript_rules.dialects.anthropic import SERVER, Anthropic
from transcript_rules.dialects.blocks import BlockOutline
from transcript_rules.dialects.chat import LEGACY, OpenAIChat
from transcript_rules.dialects.gemini import SIGNATURE_KEYS, Gemini, key_in
from transcript_rules.dialects.responses import Responses
from transcript_rules.edits import Edit, Insert, Place, Set, after
from transcript_rules.exchanges.links import Replay, replays
from transcript_rules.exchanges.pieces import CALL, RESULT, THOUGHT, Piece, turns
from transcript_rules.faults import Fault, Fix
from transcript_rules.findings import ERROR, LOSSLESS, WARNING, Severity
from transcript_rules.outline import Outline
from transcript_rules.rules.reasoning import missing_reasoning, unsigned_reasoning
from transcript_rules.rules.rule import Rule
from transcript_rules.values import Path, dig

RULE = Rule(
    "dropped-block",
    "A request replays an earlier reply of the log, without a part that the provider needs.",
    "That is a call whose result is in the request, a server result whose call is, a server "
    "call that is still open, some of the last turn's thinking, reasoning whose follower kept "
    "its id, or a signature. A call deleted together with its result stays deleted, and so does "
    "text. If the provider answered the request, this is a warning.",
    "The client keeps only the kinds of block that it knows, or its stream accumulator is lossy.",
    provider_errors=("blocks in the latest assistant message cannot be modified",),
    strategies={"restore": "Put it back verbatim, where the reply had it."},
)


class _Loss:
    """Judges the pieces that one request lacks."""

    def __init__(self, outline: Outline, found: list[Replay]) -> None:
        self.outline = outline
        self.answered = {p.id for replay in found for p in replay.reply.pieces if p.kind == RESULT}
        self.item_ids = {str(dig(message, "id")) for message in outline.messages}
        self.open_calls = {call.id for call in outline.unanswered if not call.doom}
        self.keeps_thinking = any(
            piece.kind == THOUGHT for replay in found if replay.is_last for piece in replay.kept
        )
        linked = {turn[0].path for replay in found for turn in replay.turns}
        unlinked = (turn[0].path for turn in turns(outline) if turn[0].path not in linked)
        self.last_unlinked = max((int(path[1]) for path in unlinked), default=-1)
        self.loose: dict[tuple[str, str | None], list[int]] = {}
        for result in outline.orphans + outline.repeats:
            if result.needs_call:
                key = (result.kind, result.id or result.name)
                self.loose.setdefault(key, []).append(int(result.path[1]))

    def breaks_pair(self, piece: Piece, replay: Replay, end: int) -> bool:
        """Whether the other half of this call or result is in the request, before `end`."""
        if piece.call is None:
            return piece.kind == RESULT and piece.id in self.open_calls
        start = int(replay.turns[0][0].path[1])
        key = (piece.call.kind, piece.id or piece.call.name)
        for index in self.loose.get(key, ()):
            if start <= index and (index < end or piece.call.kind == SERVER):
                self.loose[key].remove(index)
                return True
        return False

    def severity(self, piece: Piece, replay: Replay, follower: Piece | None) -> Severity | None:
        outline = self.outline
        if isinstance(outline, Responses) and piece.kind == THOUGHT:
            is_bound = outline.stored and outline.target != "deepseek" and piece.id
            kept = replay.kept.get(follower) if follower else None
            with_id = (
                kept and follower and kept.value.get("id") == follower.value.get("id") is not None
            )
            return ERROR if is_bound and with_id and piece.id not in self.item_ids else None
        if not isinstance(outline, Anthropic):
            return None
        if piece.kind == THOUGHT and piece.id and replay.is_last and follower:
            return ERROR if self.keeps_thinking else WARNING
        if piece.call and piece.call.kind == SERVER and piece.id not in self.answered:
            reply = outline.replies[-1]
            # A later reply that the log lacks may have held the result, deleted with its call.
            first = max(reply.turns[0].first, self.last_unlinked)
            in_reply = int(replay.turns[0][0].path[1]) >= first
            only_results = not any(turn.blocked for turn in reply.turns if not turn.is_reply)
            return ERROR if in_reply and only_results and outline.is_open(reply) else None
        return None


@RULE.check(Outline, "links")
def check(outline: Outline) -> Iterator[Fault]:
    found = replays(outline)
    loss = _Loss(outline, found)
    starts = [int(replay.turns[0][0].path[1]) for replay in found]
    for number, replay in enumerate(found):
        end = next((s for s in starts[number + 1 :] if s > starts[number]), len(outline.messages))
        for piece, follower, place in _missing(outline, replay):
            breaks_pair = loss.breaks_pair(piece, replay, end)
            if severity := ERROR if breaks_pair else loss.severity(piece, replay, follower):
                what = {CALL: "a call", RESULT: "a server result"}.get(piece.kind, "reasoning")
                edits = [_put_back(piece, place, replay)]
                yield _fault(outline, replay, what, edits, severity, breaks_pair, piece)
    yield from _lost_fields(outline, found)


def _missing(outline: Outline, replay: Replay) -> Iterator[tuple[Piece, Piece | None, Place]]:
    """Each live piece that the request lacks, the piece that followed it, and its place."""
    pieces = replay.reply.pieces
    seam = max((n for n, piece in enumerate(pieces) if piece.kind == "fallback"), default=-1)
    last = max((kept.path for kept in replay.kept.values()), default=replay.turns[-1][-1].path)
    place = _place(outline, last, behind=True)
    follower: Piece | None = None
    missing = []
    for number in reversed(range(len(pieces))):
        piece = pieces[number]
        is_dead = piece.call.doom if piece.call else piece.kind == THOUGHT and number < seam
        if piece in replay.kept:
            place = _place(outline, replay.kept[piece].path, behind=False)
        elif not is_dead:
            missing.append((piece, follower, place))
        if piece.kind != THOUGHT:
            follower = piece
    return reversed(missing)


def _place(outline: Outline, path: Path, *, behind: bool) -> Place:
    # A message's one string, a legacy `function_call` and a lone part stand in no list.
    is_listed = isinstance(path[-1], int) and (len(path) > 2 or isinstance(outline, Responses))
    if is_listed:
        return Place(after(path) if behind else path)
    if isinstance(outline, BlockOutline):
        return outline.new_message(int(path[1]) + behind, is_reply=True)
    return Place((*path[:2], "tool_calls", 0))


def _put_back(piece: Piece, place: Place, replay: Replay) -> Edit:
    if piece.path[2:] == (LEGACY,):
        return Set((*replay.turns[0][0].path[:2], LEGACY), piece.value)
    return Insert(place, piece.value)


def _lost_fields(outline: Outline, found: list[Replay]) -> Iterator[Fault]:
    """What the reply holds for a fault that another rule could only meet with a stand-in."""
    faults: list[Fault] = []
    if isinstance(outline, Gemini):
        faults += missing_reasoning.unsigned_step(outline)
    elif isinstance(outline, OpenAIChat):
        faults += missing_reasoning.deepseek_thinking(outline)
    elif isinstance(outline, Anthropic):
        faults += unsigned_reasoning.without_signature(outline)
    severities = {fault.path: fault.severity for fault in faults}
    for replay in found:
        message = replay.turns[0][0].path[:2]
        if message in severities and (real := dig(replay.reply.message, "reasoning_content")):
            edits = [Set((*message, "reasoning_content"), real)]
            yield _fault(outline, replay, "its reasoning", edits, severities[message], True)
        for piece, kept in replay.kept.items():
            key = "signature" if piece.kind == THOUGHT else key_in(piece.value, SIGNATURE_KEYS)
            if len(kept.path) > 2 and kept.path in severities and (real := dig(piece.value, key)):
                edits = [Set((*kept.path, key), real)]
                yield _fault(outline, replay, "a signature", edits, severities[kept.path], True)


def _fault(
    outline: Outline,
    replay: Replay,
    what: str,
    edits: Sequence[Edit],
    severity: Severity,
    is_other_rules_fault: bool,
    piece: Piece | None = None,
) -> Fault:
    restore = Fix("restore", LOSSLESS, list(edits), restores=True)
    fault = RULE.fault(
        replay.turns[0][0].path[:2],
        f"This turn replays an earlier reply without {what} that the provider needs.",
        restore,
        severity=WARNING if outline.context.accepted else severity,
        call=piece.call if piece else None,
    )
    fault.cures_error = is_other_rules_fault and severity is ERROR
    return fault
