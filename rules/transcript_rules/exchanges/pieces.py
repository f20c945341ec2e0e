"""The model's turns as pieces that can be compared between a reply and its replay."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import msgspec

from transcript_rules.dialects.anthropic import SERVER_RESULT
from transcript_rules.dialects.blocks import TEXT, THOUGHTS, BlockOutline, ClaudeOutline
from transcript_rules.dialects.chat import OpenAIChat
from transcript_rules.dialects.responses import FAKE_ID, MESSAGE, REASONING, REFERENCE, Responses
from transcript_rules.exchanges.digests import digest
from transcript_rules.outline import Outline
from transcript_rules.parts import Call, Result
from transcript_rules.values import Json, Path, dig, list_of, parse_object, text_of

CALL, RESULT, THOUGHT = "call", "result", "thought"


class Piece(msgspec.Struct, eq=False):
    path: Path
    kind: str
    value: Json
    id: str | None
    """What proves it the same piece: a call id, an item id or a signature."""
    content: Json
    """What makes it look the same, where one side has no id."""
    call: Call | None = None
    result: Result | None = None

    @property
    def likeness(self) -> bytes:
        return digest([self.kind, self.content])


def turns(outline: Outline) -> list[list[Piece]]:
    """The pieces of each turn of the model, in order."""
    for dialect, read in _READERS:
        if isinstance(outline, dialect):
            return [pieces for pieces in read(outline) if pieces]
    return []


def _call(outline: Outline, call: Call) -> Piece:
    given = call.arguments
    parsed = parse_object(given) if isinstance(given, str) else None
    content = [call.name, (given if parsed is None else parsed) or {}]
    return Piece(call.path, CALL, outline.at(call.path), call.id, content, call)


def _of_blocks(outline: BlockOutline) -> Iterator[list[Piece]]:
    calls = {call.path: call for call in outline.calls}
    results = {result.path: result for result in outline.results}
    for turn in outline.turns:
        pieces = []
        for block in turn.blocks if turn.is_reply else ():
            path, value = block.path, outline.at(block.path)
            if path in calls:
                pieces.append(_call(outline, calls[path]))
            elif block.kind == SERVER_RESULT:
                result = results[path]
                pieces.append(Piece(path, RESULT, value, result.id, None, result=result))
            elif block.kind in THOUGHTS and isinstance(outline, ClaudeOutline):
                words = dig(block.value, "thinking") or dig(block.value, "reasoningText", "text")
                signature = text_of(outline.signature(block)) or None
                pieces.append(Piece(path, THOUGHT, value, signature, words))
            else:
                text = dig(block.value, TEXT) or block.value
                pieces.append(Piece(path, block.kind, value, None, text))
        yield pieces


def _of_chat(outline: OpenAIChat) -> Iterator[list[Piece]]:
    steps = {step.last: step for step in outline.steps}
    for index, message in enumerate(outline.messages):
        if dig(message, "role") == "assistant":
            content = message.get("content")
            text = [Piece((outline.key, index), TEXT, message, None, content)] if content else []
            calls = steps[index].calls if index in steps else []
            yield text + [_call(outline, call) for call in calls]


def _of_items(outline: Responses) -> Iterator[list[Piece]]:
    results = {result.path: result for result in outline.results}
    for run in outline.runs:
        pieces = []
        for item in run:
            path, value = item.path, item.value
            id = text_of(item.id) if item.id != FAKE_ID else None
            if item.call:
                pieces.append(_call(outline, item.call))
            elif result := results.get(path):
                pieces.append(Piece(path, RESULT, value, result.id, None, result=result))
            elif item.type == REASONING or (item.type == REFERENCE and f"{id}".startswith("rs_")):
                pieces.append(Piece(path, THOUGHT, value, id or None, value.get("summary") or []))
            elif item.type == MESSAGE:
                content = value.get("content")
                words = "".join(text_of(dig(part, TEXT)) for part in list_of(content)) or content
                pieces.append(Piece(path, TEXT, value, id or None, words))
            else:
                pieces.append(Piece(path, item.type, value, id or None, None))
        yield pieces


_READERS: tuple[tuple[type[Outline], Callable[[Json], Iterator[list[Piece]]]], ...] = (
    (BlockOutline, _of_blocks),
    (OpenAIChat, _of_chat),
    (Responses, _of_items),
)
