"""OpenAI Chat, with legacy function calls, and with the missing ids of chat templates."""

from __future__ import annotations

from collections.abc import Callable

from transcript_rules.convert import media
from transcript_rules.convert.neutral import Content, Conversation, Foreign, Part, Reasoning, Result
from transcript_rules.convert.readers import anthropic, base
from transcript_rules.convert.schemas import decoded
from transcript_rules.values import Object, Path, dig, text_of

MessageReader = Callable[[Conversation, Path, Object], None]

PART_KINDS = ("text", "image_url", "image", "file", "input_audio", "audio", "video", "document")
_SETTINGS = {
    "max_tokens": "max_tokens",
    "max_completion_tokens": "max_tokens",
    "parallel_tool_calls": "parallel",
    "random_seed": "seed",
    **{name: name for name in ("temperature", "top_p", "seed", "stop")},
    **dict.fromkeys(("frequency_penalty", "presence_penalty", "logit_bias", "top_k", "audio")),
    **dict.fromkeys(("reasoning_effort", "reasoning", "thinking", "web_search_options")),
}


def read_message(conversation: Conversation, path: Path, message: Object) -> None:
    role, name = message.get("role"), text_of(message.get("name"))
    if role in ("tool", "function", "ipython"):
        parts = base.output(message.get("content"), (*path, "content"), read_part, PART_KINDS)
        result = Result(path, base.id_of(message.get("tool_call_id")), parts, name)
        conversation.add(path, "user", [result])
        return
    said = base.content(message.get("content"), (*path, "content"), read_part)
    turn = conversation.add(path, base.role_of(role), [*_read_extras(path, message), *said])
    turn.parts += read_calls(path, message)
    turn.name, turn.weight = name, message.get("weight")


def reader(read_one: MessageReader) -> Callable[[Conversation, Object], None]:
    """A reader of Chat's request fields, and of messages in some spelling."""

    def read(conversation: Conversation, request: Object) -> None:
        if system := base.content(request.get("system"), ("system",), read_part):
            conversation.add(("system",), "system", [*system])
        for path, message in base.objects(conversation, request.get("messages"), ("messages",)):
            read_one(conversation, path, message)
        for key in ("tools", "functions"):
            base.read_tools(conversation, request.get(key), (key,))
        base.read_settings(conversation, request, _SETTINGS)
        base.read_format(conversation, ("response_format",), request.get("response_format"))
        for key in ("function_call", "tool_choice"):
            choice = request.get(key)
            name = dig(base.first(choice, "function", "custom") or choice, "name")
            base.read_choice(conversation, (key,), choice, name)

    return read


def read_calls(path: Path, message: Object, *keys: str) -> list[Part]:
    calls: list[Part] = []
    for key in keys or ("tool_calls", "function_call"):
        for place, entry in base.listed(decoded(message.get(key)) or None, (*path, key)):
            calls.append(base.call(place, entry))
            if dig(entry, "extra_content"):
                calls.append(base.reasoning((*place, "extra_content")))
    return calls


def _read_extras(path: Path, message: Object) -> list[Content]:
    parts: list[Content] = []
    key = next(
        (key for key in ("reasoning_content", "reasoning", "thinking") if message.get(key)), ""
    )
    if key:
        thought = text_of(message[key])
        parts.append(Reasoning((*path, key), thought) if thought else base.reasoning((*path, key)))
    for key in ("reasoning_details", "thinking_blocks"):
        if message.get(key):
            parts.append(base.reasoning((*path, key)))
    if message.get("annotations"):
        parts.append(Foreign((*path, "annotations"), "A list of citations"))
    if audio := message.get("audio"):
        parts.append(Foreign((*path, "audio"), "A spoken reply", text_of(dig(audio, "transcript"))))
    return parts + base.text((*path, "refusal"), message.get("refusal"))


def read_part(path: Path, part: Object) -> list[Content]:
    kind = text_of(part.get("type"))
    body = part.get(kind)
    match kind:
        case "refusal":
            return base.text(path, body)
        case "image_url" | "video_url" | "audio_url" | "document_url":
            url = body if isinstance(body, str) else dig(body, "url")
            family = media.PDF if kind == "document_url" else kind.replace("_url", "/*")
            return [media.linked(path, url, family, part.get("document_name"))]
        case "input_audio":
            data = body if isinstance(body, str) else dig(body, "data")
            return [media.inline(path, data, media.type_of(dig(body, "format"), "audio/*"))]
        case "file":
            return [read_file(path, body or part)]
        case "image" if "source" not in part:  # As chat templates have it.
            return [media.linked(path, base.first(part, "url", "image"), "image/*")]
        case "input_text" | "output_text":
            return base.text(path, part.get("text"))
    return anthropic.read_block(path, part)  # Gateways pass Anthropic's blocks through.


def read_file(path: Path, file: Object) -> Content:
    name, data = dig(file, "filename"), text_of(base.first(file, "file_data", "file_url"))
    if data.startswith(("http://", "https://")):
        return media.linked(path, data, media.type_of(data, media.PDF), name)
    return media.inline(path, data, media.type_of(name, media.PDF), name)
