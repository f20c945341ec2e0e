"""Cutting, extending and completing a request in a provider's dialect. Nothing is mutated."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from transcript_rules.convert.writers.base import join_texts
from transcript_rules.convert.writers.openai_chat import max_tokens_key
from transcript_rules.exchanges.replies import reply_messages
from transcript_rules.streams.camel_case import camel
from transcript_rules.values import MARKER, Json, Object, dig, list_of, text_of

_HISTORY_KEYS = {"openai-responses": "input", "gemini": "contents"}
_TRAINING_FIELDS = ("tools", "functions", "parallel_tool_calls")


def history_key(dialect: str) -> str:
    return _HISTORY_KEYS.get(dialect, "messages")


def messages_of(request: Object, dialect: str) -> list[Json]:
    messages = request.get(history_key(dialect))
    if isinstance(messages, str):
        said = {"parts": [{"text": messages}]} if dialect == "gemini" else {"content": messages}
        return [{"role": "user", **said}]
    return [messages] if isinstance(messages, dict) else list_of(messages)


def _is_from_model(message: Json) -> bool:
    if role := dig(message, "role"):
        return role in ("assistant", "model")
    kind = text_of(dig(message, "type"))  # Of a Responses item.
    if kind.endswith("_output"):
        return dig(message, "execution") == "server" or kind == "program_output"
    return kind.endswith(("_call", "_request")) or kind in (
        "reasoning",
        "mcp_list_tools",
        "program",
    )


def cut_reply(request: Object, dialect: str) -> tuple[Object, list[Json]]:
    """The request up to where the model is to speak, and the final reply's messages, if any."""
    messages = messages_of(request, dialect)
    end = len(messages)
    while end and _is_from_model(messages[end - 1]):
        end -= 1
    if end == len(messages):
        return request, []
    return {**request, history_key(dialect): messages[:end]}, messages[end:]


def each_turn(request: Object, dialect: str) -> Iterator[tuple[Object, list[Json]]]:
    """For each reply, the request that it answered and its messages. A greeting answers none."""
    messages, asked, after = messages_of(request, dialect), False, 0
    for start, end in replies(messages):
        roles = (dig(each, "role") for each in messages[after:start])
        asked, after = asked or any(role not in ("system", "developer") for role in roles), end
        if asked:
            yield {**request, history_key(dialect): messages[:start]}, messages[start:end]


def replies(messages: list[Json]) -> Iterator[tuple[int, int]]:
    """Where each run of the model's messages starts and ends."""
    end = 0
    for from_model, run in groupby(messages, _is_from_model):
        start, end = end, end + sum(1 for _ in run)
        if from_model:
            yield start, end


def joined_turns(messages: list[Json]) -> list[Json]:
    """Anthropic messages with each run of one role's blocks as one, as the API reads them."""
    joined: list[Json] = []
    for (role, are_blocks), run in groupby(messages, _role_and_form):
        if are_blocks and role != "system":
            joined.append({"role": role, "content": [b for each in run for b in each["content"]]})
        else:
            joined += run
    return joined


def _role_and_form(message: Json) -> tuple[Json, bool]:
    return dig(message, "role"), isinstance(dig(message, "content"), list)


def has_marked_text(value: Json) -> bool:
    """Whether a repair has written into it."""
    if isinstance(value, dict):
        return any(map(has_marked_text, value.values()))
    if isinstance(value, list):
        return any(map(has_marked_text, value))
    return text_of(value).startswith(MARKER)


def append_reply(request: Object, response: Json, dialect: str) -> Object:
    """The request with a stored response at the end of its history."""
    reply = reply_messages(response, dialect)
    if not reply:
        return request
    return {**request, history_key(dialect): [*messages_of(request, dialect), *reply]}


def _model_key(dialect: str) -> str:
    return "modelId" if dialect == "bedrock" else "model"


def with_model(
    request: Object,
    dialect: str,
    model: str | None = None,
    max_tokens: int | None = None,
    *,
    target: str | None = None,
) -> Object:
    """`model` replaces the stored one. `max_tokens` is used only if the request has no limit."""
    if model:
        rest = {key: value for key, value in request.items() if key not in ("model", "modelId")}
        request = {_model_key(dialect): model, **rest}
    if max_tokens is None:
        return request
    if dialect in ("gemini", "bedrock"):
        group, key = (
            ("generationConfig", "maxOutputTokens")
            if dialect == "gemini"
            else ("inferenceConfig", "maxTokens")
        )
        group = next((name for name in request if camel(name) == group), group)
        config = request[group] if isinstance(request.get(group), dict) else {}
        if any(camel(name) == key and value for name, value in config.items()):
            return request
        return {**request, group: {**config, key: max_tokens}}
    keys = {"anthropic": "max_tokens", "openai-responses": "max_output_tokens"}
    if any(map(request.get, (*keys.values(), "max_completion_tokens"))):
        return request
    return {**request, keys.get(dialect) or max_tokens_key(target): max_tokens}


def missing_fields(request: Object, dialect: str) -> list[str]:
    """Which of `model` and `max_tokens` the provider needs and the request lacks."""
    missing = [] if request.get(_model_key(dialect)) else ["model"]
    return missing + ["max_tokens"] * (dialect == "anthropic" and request.get("max_tokens") is None)


def training_row(request: Object) -> Object | None:
    """A Chat request as a fine-tuning row that ends on the model's last turn, if it has one."""
    messages = list_of(request.get("messages"))
    end = len(messages)
    while end and not _is_from_model(messages[end - 1]):
        end -= 1
    if not end:
        return None
    fields = {key: request[key] for key in _TRAINING_FIELDS if request.get(key) not in (None, [])}
    return {"messages": [_with_plain_text(message) for message in messages[:end]], **fields}


def _with_plain_text(message: Json) -> Json:
    content = dig(message, "content")
    if isinstance(content, list) and all(dig(part, "type") == "text" for part in content):
        return {**message, "content": join_texts(text_of(part.get("text")) for part in content)}
    return message
