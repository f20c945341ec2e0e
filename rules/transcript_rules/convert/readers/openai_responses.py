"""OpenAI Responses."""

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
    named,
)
from transcript_rules.convert.readers import base, openai_chat
from transcript_rules.values import Object, Path, dig, list_of, text_of

_SETTINGS = {
    "max_output_tokens": "max_tokens",
    "temperature": "temperature",
    "top_p": "top_p",
    "parallel_tool_calls": "parallel",
    **dict.fromkeys(("reasoning", "context_management", "max_tool_calls")),
}
_PART_KINDS = ("input_text", "output_text", "text", "input_image", "input_file")
# Built-in tools that the client runs. Elsewhere they are ordinary functions.
_CLIENT_TOOLS = ("shell", "local_shell", "apply_patch", "computer", "tool_search")
_CLIENT_CALLS = tuple(f"{tool}_call" for tool in _CLIENT_TOOLS)
_OUTPUTS = (
    *(f"{call}_output" for call in (*_CLIENT_CALLS, "function_call", "custom_tool_call")),
    "tool_search_output",
)


def read(conversation: Conversation, request: Object) -> None:
    if system := base.content(request.get("instructions"), ("instructions",), _read_part):
        conversation.add(("instructions",), "system", [*system])
    base.read_tools(conversation, request.get("tools"), ("tools",))
    items = request.get("input")
    if isinstance(items, str):
        conversation.add(("input",), "user", [*base.text(("input",), items)])
    else:
        for path, item in base.objects(conversation, items, ("input",)):
            read_item(conversation, path, item)
    if request.get("prompt"):
        conversation.report(("prompt",), "The prompt that the provider stores was left out.")
    base.read_settings(conversation, request, _SETTINGS)
    base.read_format(conversation, ("text", "format"), dig(request, "text", "format"))
    choice = request.get("tool_choice")
    base.read_choice(conversation, ("tool_choice",), choice, dig(choice, "name"))


def read_item(conversation: Conversation, path: Path, item: Object) -> None:
    kind = item.get("type") or "message"
    if kind in ("additional_tools", "tool_search_output"):
        base.read_tools(conversation, item.get("tools"), (*path, "tools"))
    if kind == "message":
        parts = base.content(item.get("content"), (*path, "content"), _read_part)
        conversation.add(path, base.role_of(item.get("role")), [*parts], join=True)
    elif kind in _OUTPUTS and item.get("execution") != "server":
        conversation.add(path, "user", [_read_output(path, item)])
    elif kind == "mcp_approval_response":
        conversation.add(path, "user", [base.foreign(path, kind, item, "item")])
    elif kind not in ("additional_tools", "ghost_snapshot"):
        conversation.add(path, "assistant", _read_model_item(path, item), join=True)


def _read_output(path: Path, item: Object) -> Result:
    key = "output" if "output" in item else "tools"
    value, place = dig(item, key), (*path, key)
    if dig(value, "type") == "computer_screenshot":
        parts: list[Content] = [media.linked(place, value.get("image_url"), "image/*")]
    else:
        parts = base.output(value, place, _read_part, _PART_KINDS)
    call_id = base.id_of(base.first(item, "call_id", "id"))
    return Result(path, call_id, parts, text_of(item.get("name")), item.get("status") == "failed")


def _read_model_item(path: Path, item: Object) -> list[Part]:
    kind, call_id = item["type"], base.id_of(base.first(item, "call_id", "id"))
    name = base.qualified(item.get("namespace"), text_of(item.get("name")))
    if kind == "function_call":
        return [Call(path, call_id, name, item.get("arguments"))]
    if kind == "custom_tool_call":
        return [Call(path, call_id, name, {"input": item.get("input")})]
    if kind in _CLIENT_CALLS and item.get("execution") != "server":
        given = base.first(item, "action", "operation", "arguments")
        arguments = given or {"actions": item.get("actions")}
        return [Call(path, call_id, kind.removesuffix("_call"), arguments)]
    if kind == "reasoning":
        thought = "".join(text_of(dig(part, "text")) for part in list_of(item.get("content")))
        plain = thought and not item.get("encrypted_content") and not item.get("summary")
        return [Reasoning(path, thought) if plain else base.reasoning(path)]
    if kind in ("compaction", "image_generation_call", "mcp_list_tools", "tool_search_output"):
        return [Foreign(path, named(kind, "item"), "")]
    return [base.foreign(path, kind, item, "item")]


def _read_part(path: Path, part: Object) -> list[Content]:
    match part.get("type"):
        case "input_image":
            return [media.linked(path, part.get("image_url"), "image/*")]
        case "input_file":
            return [openai_chat.read_file(path, part)]
        case "output_text" if part.get("annotations"):
            cited = Foreign((*path, "annotations"), "A list of citations")
            return [*base.text(path, part.get("text")), cited]
    return openai_chat.read_part(path, part)
