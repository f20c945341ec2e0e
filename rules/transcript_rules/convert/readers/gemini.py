"""Gemini, in camelCase or snake_case."""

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
    named,
)
from transcript_rules.convert.readers import base
from transcript_rules.convert.schemas import decoded, json_schema
from transcript_rules.streams.camel_case import camel, wire_spelling
from transcript_rules.values import Json, Object, Path, dig, list_of, text_of

_SETTINGS = {
    "maxOutputTokens": "max_tokens",
    "temperature": "temperature",
    "topP": "top_p",
    "seed": "seed",
    "stopSequences": "stop",
    **dict.fromkeys(("topK", "thinkingConfig", "presencePenalty", "frequencyPenalty")),
}
_LABELS = ("thought", "thoughtSignature", "partMetadata", "mediaResolution", "videoMetadata")


def _field(holder: Json, name: str, path: Path) -> tuple[Json, Path]:
    """A field under either spelling, and its path as it is spelt."""
    for key, value in holder.items() if isinstance(holder, dict) else ():
        if value is not None and camel(key) == name:
            return value, (*path, key)
    return None, path


def read(conversation: Conversation, request: Object) -> None:
    # The SDK's arguments keep under `config` what a request body has at the top.
    sdk = isinstance(request.get("config"), dict)
    fields, top = (request["config"], ("config",)) if sdk else (request, ())
    system, path = _field(fields, "systemInstruction", top)
    if system:
        conversation.add(path, "system", _read_content(path, system))
    for path, content in base.listed(request.get("contents"), ("contents",)):
        role = base.role_of(dig(content, "role"))
        conversation.add(path, role, _read_content(path, content), join=True)
    _read_tools(conversation, fields, top)
    config, path = (fields, top) if sdk else _field(fields, "generationConfig", top)
    for name, neutral in _SETTINGS.items():
        value, place = _field(config, name, path)
        if value is not None:
            base.read_settings(conversation, config, {str(place[-1]): neutral}, path)
    for name in ("responseSchema", "responseJsonSchema"):
        schema, place = _field(config, name, path)
        if isinstance(schema, dict):
            conversation.settings["schema"] = Setting(place, json_schema(schema))


def _read_tools(conversation: Conversation, fields: Object, top: Path) -> None:
    for path, group in base.objects(conversation, decoded(fields.get("tools")), (*top, "tools")):
        for key, value in group.items():
            if camel(key) == "functionDeclarations":
                base.read_tools(conversation, wire_spelling(value), (*path, key))
            elif value is not None:
                what = named(key, "tool of the provider")
                conversation.report((*path, key), f"{what} was left out.")
    config, path = _field(fields, "toolConfig", top)
    calling = dig(wire_spelling(config), "functionCallingConfig")
    mode, names = (
        text_of(dig(calling, "mode")).upper(),
        list_of(dig(calling, "allowedFunctionNames")),
    )
    if mode == "ANY" and len(names) == 1:
        base.read_choice(conversation, path, mode, names[0])
    elif mode:
        base.read_choice(conversation, path, "auto" if mode == "VALIDATED" else mode)
        if names and conversation.tools.keys() - set(map(text_of, names)):
            conversation.report_setting(path)


def _read_content(path: Path, content: Json) -> list[Part]:
    whole = isinstance(content, dict) and ("parts" in content or "role" in content)
    entries = (
        base.listed(content.get("parts"), (*path, "parts")) if whole else base.listed(content, path)
    )
    parts: list[Part] = []
    for place, part in entries:
        if not isinstance(part, dict):
            parts += base.text(place, part)
            continue
        parts += _read_part(place, wire_spelling(part))
        signature, where = _field(part, "thoughtSignature", place)
        if signature:
            parts.append(Foreign(where, "A thought signature"))
    return parts


def _read_part(path: Path, part: Object) -> list[Part]:
    if isinstance(call := part.get("functionCall"), dict):
        return [Call(path, base.id_of(call.get("id")), text_of(call.get("name")), call.get("args"))]
    if isinstance(response := part.get("functionResponse"), dict):
        return [_read_response(path, response)]
    return [*_read_data(path, part)]


def _read_data(path: Path, part: Object) -> list[Content]:
    if "text" in part:
        return [base.reasoning(path)] if part.get("thought") else base.text(path, part["text"])
    if blob := part.get("inlineData"):
        return [
            media.inline(path, dig(blob, "data"), dig(blob, "mimeType"), dig(blob, "displayName"))
        ]
    if file := part.get("fileData"):
        return [media.linked(path, dig(file, "fileUri"), dig(file, "mimeType"))]
    return [base.foreign(path, key, part[key], "part") for key in part if key not in _LABELS]


def _read_response(path: Path, response: Object) -> Result:
    value = response.get("response")
    failed = bool(dig(value, "error"))
    if isinstance(value, dict) and list(value) in (
        ["output"],
        ["result"],
        ["error" if failed else ""],
    ):
        (value,) = value.values()  # Only the wrapper that Gemini asks for.
    parts = base.text(path, value)
    for part in list_of(response.get("parts")):
        parts += base.content(part, path, _read_data)
    return Result(
        path, base.id_of(response.get("id")), parts, text_of(response.get("name")), failed
    )
