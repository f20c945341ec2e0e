"""Tell a dialect from one event, or from a whole response body."""

from __future__ import annotations

from transcript_rules.values import Json, dig, list_of, text_of

_ANTHROPIC_EVENTS = frozenset(
    {
        "message_start",
        "message_delta",
        "message_stop",
        "content_block_start",
        "content_block_delta",
        "content_block_stop",
    }
)


def event_dialect(event: Json) -> str | None:
    """The dialect of a parsed event. A ping or an error names none.

    A Gemini event is a whole response, so a Gemini response also counts as an event.
    """
    if not isinstance(event, dict):
        return None
    kind = text_of(event.get("type"))
    if kind in _ANTHROPIC_EVENTS:
        return "anthropic"
    if kind.startswith("response."):
        return "openai-responses"
    if event.get("object") == "chat.completion.chunk" or any(
        map(_is_piece, list_of(event.get("choices")))
    ):
        return "openai-chat"
    return "gemini" if _is_gemini(event) else None


def is_event(value: Json) -> bool:
    """Whether a value that nothing marks as an event is one."""
    return event_dialect(value) is not None or is_error(value)


def is_error(event: Json) -> bool:
    return dig(event, "type") == "error" or bool(dig(event, "error"))


def response_dialect(body: Json) -> str | None:
    """The dialect of a whole, non-streaming response body."""
    if not isinstance(body, dict):
        return None
    if any(isinstance(dig(choice, "message"), dict) for choice in list_of(body.get("choices"))):
        return "openai-chat"
    if isinstance(body.get("output"), list) and (
        body.get("object") == "response" or text_of(body.get("id")).startswith("resp_")
    ):
        return "openai-responses"
    if isinstance(dig(body, "output", "message", "content"), list):
        return "bedrock"
    if isinstance(body.get("content"), list) and "stop_reason" in body:
        return "anthropic"
    return "gemini" if _is_gemini(body) else None


def _is_piece(choice: Json) -> bool:
    # Perplexity puts a `message` in its chunks, and an empty `delta` in its whole responses.
    if dig(choice, "message") is None:
        return dig(choice, "delta") is not None
    return bool(dig(choice, "delta", "content"))


def _is_gemini(body: dict[str, Json]) -> bool:
    feedback = body.get("promptFeedback") or body.get("prompt_feedback")
    return (
        isinstance(feedback, dict)
        or isinstance(body.get("usageMetadata"), dict)
        or any(
            isinstance(dig(candidate, "content"), dict)
            or dig(candidate, "finishReason")
            or dig(candidate, "finish_reason")
            for candidate in list_of(body.get("candidates"))
        )
    )
