"""Anthropic Messages."""

from __future__ import annotations

from transcript_rules.convert import media
from transcript_rules.convert.neutral import (
    Call,
    Content,
    Conversation,
    Foreign,
    Part,
    Result,
    Setting,
)
from transcript_rules.convert.readers import base
from transcript_rules.values import Json, Object, Path, dig, text_of

_SETTINGS = {
    "max_tokens": "max_tokens",
    "temperature": "temperature",
    "top_p": "top_p",
    "stop_sequences": "stop",
    **dict.fromkeys(("top_k", "thinking", "context_management", "container")),
}


def read(conversation: Conversation, request: Object) -> None:
    if system := base.content(request.get("system"), ("system",), read_block):
        conversation.add(("system",), "system", [*system])
    for path, message in base.objects(conversation, request.get("messages"), ("messages",)):
        parts: list[Part] = []
        for place, block in base.listed(message.get("content"), (*path, "content")):
            parts += _read_part(place, block)
        conversation.add(path, base.role_of(message.get("role")), parts, join=True)
    base.read_tools(conversation, request.get("tools"), ("tools",))
    if request.get("mcp_servers"):
        conversation.report(("mcp_servers",), "The MCP servers and their tools were left out.")
    base.read_settings(conversation, request, _SETTINGS)
    base.read_settings(
        conversation, request.get("output_config"), {"effort": None}, ("output_config",)
    )
    base.read_format(
        conversation, ("output_config", "format"), dig(request, "output_config", "format")
    )
    choice = request.get("tool_choice")
    base.read_choice(conversation, ("tool_choice",), dig(choice, "type"), dig(choice, "name"))
    if dig(choice, "disable_parallel_tool_use") is True:
        conversation.settings["parallel"] = Setting(("tool_choice",), False)


def _read_part(path: Path, block: Json) -> list[Part]:
    match dig(block, "type"):
        case "tool_use":
            name = text_of(block.get("name"))
            return [Call(path, base.id_of(block.get("id")), name, block.get("input"))]
        case "tool_result":
            inner = base.content(block.get("content"), (*path, "content"), read_block)
            failed = block.get("is_error") is True or block.get("status") in ("error", "failed")
            return [Result(path, base.id_of(block.get("tool_use_id")), inner, is_error=failed)]
    return [*base.content(block, path, read_block)]


def read_block(path: Path, block: Object) -> list[Content]:
    match kind := block.get("type"):
        case "text":
            cited = [Foreign((*path, "citations"), "A list of citations")]
            return [*base.text(path, block.get("text")), *(cited if block.get("citations") else [])]
        case "thinking" | "redacted_thinking":
            return [base.reasoning(path)]
        case "image" | "document":
            return [
                *base.text((*path, "context"), block.get("context")),
                *_read_source(path, block),
            ]
        case "fallback":
            return []
    return [base.foreign(path, kind, block)]


def _read_source(path: Path, block: Object) -> list[Content]:
    source, title = dig(block, "source"), block.get("title")
    match dig(source, "type"):
        case "base64":
            return [media.inline(path, source.get("data"), source.get("media_type"), title)]
        case "url":
            kind = "image/*" if block["type"] == "image" else media.PDF
            return [media.linked(path, source.get("url"), kind, title)]
        case "text":
            return [media.text_document(path, source.get("data"), title)]
        case "content":
            return base.content(source.get("content"), (*path, "source", "content"), read_block)
    return [media.held(path)]
