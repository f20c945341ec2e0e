"""A stored request as a body that its own provider takes.

Logs add response fields, null padding and their producer's keys, and the APIs refuse them.
Requests and messages keep the fields listed here. Blocks keep all but nulls, as their set grows.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection

from transcript_rules.convert.pairing import fresh_id
from transcript_rules.convert.schemas import decoded, json_schema
from transcript_rules.convert.shapes import history_key
from transcript_rules.streams.camel_case import camel
from transcript_rules.values import Json, Object, dig, list_of

_OPENAI = """model tools tool_choice parallel_tool_calls temperature top_p top_logprobs metadata
    moderation prompt_cache_key prompt_cache_options prompt_cache_retention reasoning
    safety_identifier service_tier store stream stream_options user provider"""
_CHAT = f"""{_OPENAI} messages audio frequency_penalty function_call functions logit_bias logprobs
    max_completion_tokens max_tokens modalities n prediction presence_penalty reasoning_effort
    response_format seed stop verbosity web_search_options
    thinking enable_thinking include_reasoning reasoning_format chat_template_args
    chat_template_kwargs random_seed safe_prompt top_k min_p repetition_penalty"""
_REQUEST_FIELDS = {
    "anthropic": """model max_tokens messages system tools tool_choice thinking temperature top_p
        top_k stop_sequences stream metadata container context_management mcp_servers
        output_config output_format cache_control service_tier inference_geo speed compaction
        diagnostics fallbacks thread resumption billing_policy server_timeout_minutes betas
        anthropic_version anthropic_beta""",
    "openai-chat": _CHAT,
    "chat-template": _CHAT,
    "openai-responses": f"""{_OPENAI} input instructions include max_output_tokens max_tool_calls
        previous_response_id conversation prompt text truncation background background_options
        context_management access_programs image storage_routing""",
    "gemini": """model contents systemInstruction tools toolConfig generationConfig safetySettings
        cachedContent labels serviceTier config""",
    "bedrock": """modelId messages system inferenceConfig toolConfig guardrailConfig outputConfig
        additionalModelRequestFields additionalModelResponseFieldPaths promptVariables
        requestMetadata performanceConfig serviceTier""",
}
_CHATS = ("openai-chat", "chat-template")
_CHAT_MESSAGE = (
    *("role", "content", "name", "tool_calls", "tool_call_id", "function_call", "refusal", "audio"),
    *("prefix", "reasoning_content", "reasoning", "reasoning_details"),
    *("extra_content", "cache_control"),
)
_ITEM_FIELDS = {
    "message": ("role", "content", "phase"),
    "reasoning": ("summary", "content", "encrypted_content"),
    "function_call": ("call_id", "name", "namespace", "arguments", "caller", "async"),
    "function_call_output": ("call_id", "name", "namespace", "output", "caller"),
}
# The user's own data, whose nulls are values.
_PAYLOADS = ("input", "args", "arguments", "response", "json", "input_schema", "inputSchema")
_SCHEMAS = ("parameters", "parametersJsonSchema", "schema", "responseSchema", "responseJsonSchema")
_NULL_IS_A_VALUE = {
    "compaction": ("content",),
    "code_interpreter_call": ("code", "outputs"),
    "image_generation_call": ("result",),
    "function": ("parameters", "strict"),
}
_COMMON_NAMES: dict[str, type] = {
    **dict.fromkeys(("metadata", "reasoning", "thinking", "provider", "prompt", "text"), dict),
    **dict.fromkeys(("audio", "image", "prediction", "labels", "config"), dict),
    "store": bool,
    "user": str,
}
_SDK_AIDS = ("parsed", "parsed_arguments", "parsed_output", "created_by")


def sendable(request: Object, dialect: str, *, training: bool = False) -> Object:
    """A copy with only what the API takes. For `training`, messages also keep their `weight`."""
    if dialect == "bedrock" and request.get("model") and not request.get("modelId"):
        request = {**request, "modelId": request["model"]}
    if dialect in _CHATS and request.get("system"):  # A dataset's column.
        system = {"role": "system", "content": request["system"]}
        messages = list_of(request.get("messages"))
        if dig(messages, 0, "content") != request["system"]:
            request = {**request, "messages": [system, *messages]}
    known = _REQUEST_FIELDS[dialect].split()
    key = history_key(dialect)
    body = {}
    for name, value in request.items():
        value = decoded(value) or None if name == "tools" else value
        listed = (camel(name) if dialect == "gemini" else name) in known
        if value is not None and listed and not _is_column(request, name, dialect):
            body[name] = value if name == key else _unpadded(value)
    if isinstance(body.get(key), list):
        tidy = _TIDIERS[dialect]
        tidied = (tidy(message) if isinstance(message, dict) else message for message in body[key])
        body[key] = [
            {**new, "weight": old["weight"]} if training and dig(old, "weight") is not None else new
            for old, new in zip(body[key], tidied, strict=True)
            if new is not None
        ]
    if dialect == "anthropic":
        _rename_reused_ids(list_of(body.get(key)))
    elif dialect in _CHATS and isinstance(body.get("tools"), list):
        body["tools"] = [_chat_tool(decoded(tool)) for tool in body["tools"]]
    return body


def fields_left_out(request: Object, body: Object, dialect: str) -> str:
    """The keys of a request and its messages that `sendable` did not keep, for a finding."""
    key = history_key(dialect)
    dropped = _keys([request]) - _keys([body])
    dropped -= {"model", "system"}  # `sendable` moves these.
    dropped |= _keys(request.get(key)) - _keys(body.get(key))
    # A key that could be conversation text is counted, and not quoted.
    names = sorted(name for name in dropped if re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII))[:12]
    more = len(dropped) - len(names)
    return ", ".join([*(f"`{name}`" for name in names), *[f"{more} more"] * bool(more)])


def _keys(holders: Json) -> set[str]:
    objects = (holder for holder in list_of(holders) if isinstance(holder, dict))
    return {key for holder in objects for key, value in holder.items() if value is not None}


def _is_column(request: Object, name: str, dialect: str) -> bool:
    """Whether a field only shares its name with one of the API's."""
    value = request[name]
    if not isinstance(value, _COMMON_NAMES.get(name, object)):
        return True
    if name != "metadata":
        return False
    if dialect == "anthropic":
        return not request[name].keys() <= {"user_id"}
    allowed = dialect == "openai-responses" or request.get("store") is True
    return not allowed or not all(isinstance(inner, str) for inner in request[name].values())


def _unpadded(value: Json, depth: int = 12) -> Json:
    if depth and isinstance(value, list):
        return [_unpadded(inner, depth - 1) for inner in value]
    if not depth or not isinstance(value, dict):
        return value
    kind = value.get("type")
    nullable = (
        _NULL_IS_A_VALUE.get(kind, ()) if isinstance(kind, str) and "function" not in value else ()
    )
    return {
        key: inner
        if camel(key) in (*_PAYLOADS, *_SCHEMAS) or key in _PAYLOADS
        else _unpadded(inner, depth - 1)
        for key, inner in value.items()
        if (inner is not None or key in nullable) and key not in _SDK_AIDS
    }


def _only(holder: Object, keys: Collection[str]) -> Object:
    kept: Object = _unpadded({key: value for key, value in holder.items() if key in keys})
    return kept


def _anthropic_message(message: Object) -> Object:
    own = ("clear_at", "output_config") if message.get("role") == "system" else ()
    return _only(message, ("role", "content", *own))


def _chat_message(message: Object) -> Object:
    tidy = _only(message, _CHAT_MESSAGE)
    if "content" in message and message.get("role") in ("assistant", "function"):
        tidy.setdefault("content", None)
    if dig(tidy, "audio", "id"):
        tidy["audio"] = {"id": tidy["audio"]["id"]}
    if isinstance(tidy.get("tool_calls"), list):
        fields = ("id", "type", "function", "custom", "extra_content", "cache_control")
        calls = map(decoded, tidy["tool_calls"])
        tidy["tool_calls"] = [
            _only(call, fields) if isinstance(call, dict) else call for call in calls
        ]
    return tidy


def _openai_message(message: Object) -> Object:
    """A template pairs a result by its `name`. The API has the id, and no such field."""
    tidy = _chat_message(message)
    if tidy.get("role") == "tool":
        tidy.pop("name", None)
    return tidy


def _chat_tool(tool: Json) -> Json:
    """Datasets leave out the wrapper, and Arrow gives each schema every other tool's keys."""
    if dig(tool, "name") and dig(tool, "type") in (None, "function"):
        tool = {"function": {key: value for key, value in tool.items() if key != "type"}}
    if not isinstance(function := dig(tool, "function"), dict):
        return tool
    if "parameters" in function:
        function = {**function, "parameters": json_schema(decoded(function["parameters"]))}
    return {"type": "function", **tool, "function": function}


def _responses_item(item: Object) -> Object | None:
    kind = item.get("type") or "message"
    if kind == "ghost_snapshot":  # Codex's own.
        return None
    fields = _ITEM_FIELDS.get(kind) if isinstance(kind, str) else None
    return _only(item, ("type", "id", "status", *fields) if fields else item)


def _gemini_content(content: Object) -> Object:
    return _only(content, ("role", "parts") if "parts" in content else content)


_TIDIERS: dict[str, Callable[[Object], Object | None]] = {
    "anthropic": _anthropic_message,
    "openai-chat": _openai_message,
    "chat-template": _chat_message,
    "openai-responses": _responses_item,
    "gemini": _gemini_content,
    "bedrock": lambda message: _only(message, ("role", "content")),
}


def _rename_reused_ids(messages: list[Json]) -> None:
    """Edits our own copy: a later call with an earlier one's id, and its results, get a new one."""
    blocks = [block for message in messages for block in list_of(dig(message, "content"))]
    taken = {block["id"] for block in blocks if isinstance(dig(block, "id"), str)}
    current: dict[str, str] = {}
    for position, block in enumerate(blocks):
        kind = dig(block, "type")
        if kind == "tool_use" and isinstance(old := block.get("id"), str):
            new = fresh_id(old, position, taken, "toolu_") if old in current else old
            block["id"] = current[old] = new
        elif kind == "tool_result" and isinstance(old := block.get("tool_use_id"), str):
            block["tool_use_id"] = current.get(old, old)
