"""Pydantic AI: requests and responses made of parts."""

from __future__ import annotations

from transcript_rules.convert import media
from transcript_rules.convert.neutral import Content, Conversation, Part, Reasoning, Result, Turn
from transcript_rules.convert.readers import base
from transcript_rules.values import Json, Object, Path, dig, list_of, text_of

_FILE_KINDS = ("binary", "image-url", "audio-url", "video-url", "document-url", "uploaded-file")


def read(conversation: Conversation, request: Object) -> None:
    instructions: dict[str, Path] = {}
    for path, message in base.objects(conversation, request.get("messages"), ("messages",)):
        if given := text_of(message.get("instructions")):
            instructions.pop(given, None)
            instructions[given] = (*path, "instructions")
        turn: Turn | None = None
        for place, part in base.objects(conversation, message.get("parts"), (*path, "parts")):
            if part.get("part_kind") == "system-prompt":
                conversation.add(place, "system", [*base.text(place, part.get("content"))])
                turn = None
            else:
                replies = message.get("kind") == "response"
                turn = turn or conversation.add(
                    path, "assistant" if replies else "user", [], join=True
                )
                turn.parts += _read_part(place, part)
    if instructions:  # Only the latest are sent.
        given, path = instructions.popitem()
        conversation.turns.insert(0, Turn(path, "system", [*base.text(path, given)]))
    for path in instructions.values():
        conversation.report(path, "Instructions that later ones replaced were left out.")
    base.read_tools(conversation, request.get("tools"), ("tools",))


def _read_part(path: Path, part: Object) -> list[Part]:
    value, place = part.get("content"), (*path, "content")
    match kind := part.get("part_kind"):
        case "tool-call":  # Its `id` is the provider's item id, which links nothing.
            return [base.call(path, {**part, "id": None})]
        case "tool-return" | "retry-prompt" if part.get("tool_name"):
            failed = kind == "retry-prompt" or part.get("outcome") in ("failed", "denied")
            call_id, name = base.id_of(part.get("tool_call_id")), text_of(part["tool_name"])
            return [Result(path, call_id, _read_output(place, value), name, failed)]
        case "text" | "retry-prompt":
            return [*base.text(place, value)]
        case "user-prompt" | "file":
            return [*base.content(value, place, _read_item)]
        case "thinking":
            plain = text_of(value) and not part.get("signature")
            return [Reasoning(path, text_of(value)) if plain else base.reasoning(path)]
    shown = {key: part.get(key) for key in ("tool_name", "args", "content")}
    return [base.foreign(path, kind, shown, "part")]


def _read_output(path: Path, value: Json) -> list[Content]:
    if any(dig(item, "kind") in _FILE_KINDS for item in [value, *list_of(value)]):
        return base.content(value, path, _read_item)
    return base.text(path, value)


def _read_item(path: Path, item: Object) -> list[Content]:
    kind = item.get("kind")
    if kind == "binary":
        return [media.inline(path, item.get("data"), item.get("media_type"))]
    if kind in _FILE_KINDS:
        media_type = item.get("media_type") or text_of(kind).replace("-url", "/*")
        return [media.linked(path, item.get("url"), media_type)]
    if kind == "cache-point":
        return []
    return base.text(path, item.get("content") if kind == "text-content" else item)
