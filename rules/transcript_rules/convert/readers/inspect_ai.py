"""Inspect AI. An `attachment://` link is followed if `attachments` stands beside the messages."""

from __future__ import annotations

from functools import partial

from transcript_rules.convert import media
from transcript_rules.convert.neutral import Content, Conversation, Reasoning, Result
from transcript_rules.convert.readers import base, openai_chat
from transcript_rules.values import Json, Object, Path, dig, text_of


def read(conversation: Conversation, request: Object) -> None:
    attachments = request.get("attachments")
    read_part = partial(_read_part, attachments)
    for path, message in base.objects(conversation, request.get("messages"), ("messages",)):
        value = _attached(attachments, message.get("content"))
        parts = base.content(value, (*path, "content"), read_part)
        if message.get("role") == "tool":
            error = message.get("error") or message.get("tool_error")
            parts += base.text(
                (*path, "error"), dig(error, "message") if isinstance(error, dict) else error
            )
            call_id, name = (
                base.id_of(message.get("tool_call_id")),
                text_of(message.get("function")),
            )
            conversation.add(path, "user", [Result(path, call_id, parts, name, bool(error))])
        else:
            calls = openai_chat.read_calls(path, message, "tool_calls")
            conversation.add(path, base.role_of(message.get("role")), [*parts, *calls])
    base.read_tools(conversation, request.get("tools"), ("tools",))


def _attached(attachments: Json, value: Json) -> Json:
    if text_of(value).startswith(("attachment://", "tc://")):
        return dig(attachments, value.partition("://")[2]) or value
    return value


def _read_part(attachments: Json, path: Path, part: Object) -> list[Content]:
    kind = text_of(part.get("type"))
    value = _attached(attachments, part.get(kind))
    match kind:
        case "text":
            return openai_chat.read_part(path, {**part, "text": value})
        case "reasoning":
            plain = text_of(value) and not part.get("signature") and not part.get("redacted")
            return [Reasoning(path, value) if plain else base.reasoning(path)]
        case "image" | "audio" | "video" | "document":
            media_type = part.get("mime_type") or f"{kind}/*"
            return [media.linked(path, value, media_type, part.get("filename"))]
    return [base.foreign(path, kind, part, "part")]
