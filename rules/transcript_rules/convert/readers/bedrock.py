"""Amazon Bedrock Converse."""

from __future__ import annotations

from transcript_rules.convert import media
from transcript_rules.convert.neutral import (
    Call,
    Content,
    Conversation,
    Foreign,
    Part,
    Reasoning,
    Result,
)
from transcript_rules.convert.readers import base
from transcript_rules.values import Json, Object, Path, dig, text_of

_SETTINGS: dict[str, str | None] = {
    "maxTokens": "max_tokens",
    "temperature": "temperature",
    "topP": "top_p",
    "stopSequences": "stop",
}
_OTHER_SETTINGS = ("additionalModelRequestFields", "guardrailConfig", "outputConfig")


def read(conversation: Conversation, request: Object) -> None:
    if system := base.content(request.get("system"), ("system",), _read_block):
        conversation.add(("system",), "system", [*system])
    for path, message in base.objects(conversation, request.get("messages"), ("messages",)):
        role = base.role_of(message.get("role"))
        parts: list[Part] = []
        for place, block in base.listed(message.get("content"), (*path, "content")):
            parts += _read_part(place, block, from_model=role == "assistant")
        conversation.add(path, role, parts, join=True)
    base.read_tools(conversation, dig(request, "toolConfig", "tools"), ("toolConfig", "tools"))
    if isinstance(choice := dig(request, "toolConfig", "toolChoice"), dict):
        mode = next((key for key, value in choice.items() if value is not None), None)
        base.read_choice(
            conversation, ("toolConfig", "toolChoice"), mode, dig(choice, "tool", "name")
        )
    base.read_settings(
        conversation, request.get("inferenceConfig"), _SETTINGS, ("inferenceConfig",)
    )
    base.read_settings(conversation, request, dict.fromkeys(_OTHER_SETTINGS))


def _read_part(path: Path, block: Json, *, from_model: bool) -> list[Part]:
    call, result = dig(block, "toolUse"), dig(block, "toolResult")
    if isinstance(call, dict) and call.get("type") != "server_tool_use":
        call_id = base.id_of(call.get("toolUseId"))
        return [Call(path, call_id, text_of(call.get("name")), call.get("input"))]
    if isinstance(result, dict) and not from_model:
        inner = base.content(result.get("content"), (*path, "toolResult", "content"), _read_block)
        failed = result.get("status") == "error"
        return [Result(path, base.id_of(result.get("toolUseId")), inner, is_error=failed)]
    return [*base.content(block, path, _read_block)]


def _read_block(path: Path, block: Object) -> list[Content]:
    present = ((kind, body) for kind, body in block.items() if body is not None)
    return [part for kind, body in present for part in _read_member(path, kind, body)]


def _read_member(path: Path, kind: str, body: Json) -> list[Content]:
    match kind:
        case "text" | "json":
            return base.text(path, body)
        case "image" | "document" | "video" | "audio":
            return [*base.text(path, dig(body, "context")), *_read_media(path, kind, body)]
        case "reasoningContent":
            thought = text_of(dig(body, "reasoningText", "text"))
            plain = thought and not dig(body, "reasoningText", "signature")
            return [Reasoning(path, thought) if plain else base.reasoning(path)]
        case "citationsContent":
            said = base.content(dig(body, "content"), (*path, kind, "content"), _read_block)
            return [*said, Foreign(path, "A list of citations")]
        case "guardContent" if dig(body, "text", "text"):
            return base.text(path, body["text"]["text"])
        case "cachePoint":
            return []
    return [base.foreign(path, kind, body)]


def _read_media(path: Path, kind: str, body: Json) -> list[Content]:
    source, name = dig(body, "source"), dig(body, "name")
    if dig(source, "text"):
        return [media.text_document(path, source["text"], name)]
    if dig(source, "content"):
        return base.content(source["content"], (*path, kind, "source", "content"), _read_block)
    media_type = media.type_of(dig(body, "format"), f"{kind}/*")
    return [media.inline(path, dig(source, "bytes"), media_type, name)]
