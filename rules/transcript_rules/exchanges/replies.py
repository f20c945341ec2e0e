"""A response body, as the messages that a client should replay."""

from __future__ import annotations

from transcript_rules.values import Json, dig, list_of


def reply_messages(response: Json, dialect: str) -> list[Json]:
    """Of several choices, the first. An Anthropic reply keeps its stop reason and container."""
    if dialect == "openai-responses":
        return list_of(dig(response, "output"))
    if dialect == "anthropic":
        return [{**response, "role": "assistant"}] if dig(response, "content") else []
    if dialect == "gemini":
        content = dig(response, "candidates", 0, "content")
        return [{**content, "role": "model"}] if dig(content, "parts") else []
    path = ("output", "message") if dialect == "bedrock" else ("choices", 0, "message")
    message = dig(response, *path)
    return [{**message, "role": "assistant"}] if isinstance(message, dict) else []
