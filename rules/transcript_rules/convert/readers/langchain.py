"""LangChain messages: under `data`, under a constructor's `kwargs`, or flat."""

from __future__ import annotations

from transcript_rules.convert import media
from transcript_rules.convert.neutral import Call, Content, Conversation, Part, Reasoning, Result
from transcript_rules.convert.readers import base, openai_chat
from transcript_rules.values import Json, Object, Path, dig, text_of

_CALL_BLOCKS = ("tool_use", "tool_call", "function_call", "invalid_tool_call")


def _read_message(conversation: Conversation, path: Path, message: Object) -> None:
    name = dig(message, "id", -1) if message.get("type") == "constructor" else message.get("type")
    kind = text_of(name).removesuffix("Chunk").removesuffix("Message").lower()
    for key in ("kwargs", "data"):
        if isinstance(message.get(key), dict):
            path, message = (*path, key), message[key]
            break
    content, where = message.get("content"), (*path, "content")
    if kind in ("tool", "function"):
        output = base.output(content, where, _read_block, openai_chat.PART_KINDS)
        call_id, failed = base.id_of(message.get("tool_call_id")), message.get("status") == "error"
        conversation.add(
            path, "user", [Result(path, call_id, output, text_of(message.get("name")), failed)]
        )
    elif kind == "ai":
        conversation.add(path, "assistant", _read_reply(path, message))
    elif kind != "remove":
        role = base.role_of(message.get("role") or kind)
        conversation.add(path, role, [*base.content(content, where, _read_block)])


def _read_reply(path: Path, message: Object) -> list[Part]:
    """A call may stand in three places. The first place that has any is the one that counts."""
    extras, extras_path = message.get("additional_kwargs"), (*path, "additional_kwargs")
    parts: list[Part] = []
    in_content: list[Part] = []
    if thought := text_of(dig(extras, "reasoning_content")):
        parts.append(Reasoning((*extras_path, "reasoning_content"), thought))
    for place, block in base.listed(message.get("content"), (*path, "content")):
        if dig(block, "type") in _CALL_BLOCKS:
            in_content.append(_read_call_block(place, block))
        else:
            parts += base.content(block, place, _read_block)
    parts += base.text((*extras_path, "refusal"), dig(extras, "refusal"))
    raw = openai_chat.read_calls(extras_path, extras) if isinstance(extras, dict) else []
    parsed = openai_chat.read_calls(path, message, "tool_calls", "invalid_tool_calls")
    return parts + (parsed or raw or in_content)


def _read_call_block(path: Path, block: Json) -> Call:
    call_id = base.id_of(base.first(block, "call_id", "id"))
    arguments = base.first(block, "input", "args", "arguments")
    return Call(path, call_id, text_of(block.get("name")), arguments)


def _read_block(path: Path, block: Object) -> list[Content]:
    kind = block.get("type")
    if kind == "reasoning":
        return [base.reasoning(path)]
    if kind in ("image", "audio", "video", "file"):
        media_type = block.get("mime_type") or f"{kind}/*"
        if data := base.first(block, "base64", "data"):
            return [media.inline(path, data, media_type, block.get("filename"))]
        if block.get("url"):
            return [media.linked(path, block["url"], media_type)]
    return openai_chat.read_part(path, block)


read = openai_chat.reader(_read_message)
