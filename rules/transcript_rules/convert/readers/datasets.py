"""Training datasets: ShareGPT, and LLaMA-Factory's typed parts. Neither has call ids."""

from __future__ import annotations

from transcript_rules.convert import media
from transcript_rules.convert.neutral import Content, Conversation, Part, Reasoning, Result, Role
from transcript_rules.convert.readers import base, openai_chat
from transcript_rules.convert.schemas import decoded
from transcript_rules.values import Json, Object, Path, dig, text_of

_SPEAKERS: dict[str, Role] = {"gpt": "assistant", "chatgpt": "assistant", "bot": "assistant"}
_RESULT_SPEAKERS = (
    "observation",
    "tool",
    "tool_response",
    "function_response",
    "function-response",
)


def read_sharegpt(conversation: Conversation, request: Object) -> None:
    if system := base.text(("system",), request.get("system")):
        conversation.add(("system",), "system", [*system])
    for path, entry in base.objects(conversation, request.get("conversations"), ("conversations",)):
        key = "value" if "from" in entry else "content"
        speaker, value = text_of(base.first(entry, "from", "role")), entry.get(key)
        if speaker in _RESULT_SPEAKERS:
            _answer(conversation, path, base.text((*path, key), value))
        elif speaker in ("function_call", "function-call", "tool_call"):
            turn = conversation.add(path, "assistant", _calls((*path, key), value), join=True)
            turn.weight = entry.get("weight")
        else:
            role = _SPEAKERS.get(speaker) or base.role_of(speaker)
            turn = conversation.add(path, role, [*base.text((*path, key), value)])
            turn.weight = entry.get("weight")
    base.read_tools(conversation, request.get("tools"), ("tools",))
    for key in ("images", "videos", "audios"):
        if request.get(key):
            conversation.report((key,), "The media files that the row names were left out.")


def _calls(path: Path, value: Json) -> list[Part]:
    return [base.call(path, entry) for _, entry in base.listed(decoded(value), path)]


def _answer(conversation: Conversation, path: Path, parts: list[Content]) -> None:
    conversation.add(path, "user", [Result(path, "", parts, shared=True)])


def _read_typed_message(conversation: Conversation, path: Path, message: Object) -> None:
    content, where = message.get("content"), (*path, "content")
    if message.get("role") == "tool":
        outputs = [
            base.content(part, place, _read_typed_part)
            for place, part in base.listed(content, where)
        ]
        calls = conversation.turns[-1].calls if conversation.turns else []
        if len(outputs) != len(calls):
            outputs = [[part for output in outputs for part in output]]
        for output in outputs:
            _answer(conversation, path, output)
        return
    turn = conversation.add(path, base.role_of(message.get("role")), [])
    turn.weight = base.first(message, "weight", "loss_weight")
    for place, part in base.listed(content, where):
        if dig(part, "type") == "tool_call":
            turn.parts += _calls(place, part.get("value"))
        else:
            turn.parts += base.content(part, place, _read_typed_part)


def _read_typed_part(path: Path, part: Object) -> list[Content]:
    kind, value = part.get("type"), part.get("value")
    match kind:
        case "text":
            return base.text(path, value)
        case "reasoning":
            return [Reasoning(path, text_of(value))]
        case "image_url" | "video_url" | "audio_url":
            return [media.linked(path, value, kind.replace("_url", "/*"))]
    return [base.foreign(path, kind, part, "part")]


read_typed_parts = openai_chat.reader(_read_typed_message)
