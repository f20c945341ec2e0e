"""What the readers share. A reader passes over nothing in silence: it becomes `Foreign`."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from transcript_rules.convert.neutral import (
    Call,
    Content,
    Conversation,
    Foreign,
    Role,
    Setting,
    Text,
    Tool,
    named,
)
from transcript_rules.convert.schemas import decoded, object_schema
from transcript_rules.values import Json, Object, Path, dig, text_of, to_text

PartReader = Callable[[Path, Object], list[Content]]

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "developer",
    "assistant": "assistant",
    "model": "assistant",
}
# Payloads that mean nothing to another model, and bookkeeping.
_UNREADABLE = (
    *("encrypted_content", "encrypted_index", "encrypted_stdout", "signature", "data", "bytes"),
    *("thoughtSignature", "cache_control", "caller", "id", "tool_use_id", "toolUseId", "type"),
)
_ARGUMENTS = ("input", "args", "arguments")
_FREE_TEXT = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}


def role_of(name: Json) -> Role:
    return _ROLES.get(text_of(name), "user")


def listed(value: Json, path: Path) -> Iterator[tuple[Path, Json]]:
    """The entries of a list, with their paths. A lone value is a list of one."""
    if isinstance(value, list):
        yield from (((*path, index), entry) for index, entry in enumerate(value))
    elif value is not None:
        yield path, value


def objects(conversation: Conversation, value: Json, path: Path) -> Iterator[tuple[Path, Object]]:
    for place, entry in listed(value, path):
        if isinstance(entry, dict):
            yield place, entry
        elif entry is not None:
            conversation.report(place, "An entry that is not an object was left out.")


def content(value: Json, path: Path, read_part: PartReader) -> list[Content]:
    """A string, or a list of parts."""
    parts: list[Content] = []
    for place, part in listed(value, path):
        parts += read_part(place, part) if isinstance(part, dict) else text(place, part)
    return parts


def text(path: Path, value: Json) -> list[Content]:
    """Any value as text. An empty one is nothing."""
    if value is None or value == "":
        return []
    return [Text(path, value if isinstance(value, str) else to_text(value))]


def output(value: Json, path: Path, read_part: PartReader, kinds: tuple[str, ...]) -> list[Content]:
    """A tool's output, which is content if it has a part of a known kind, and else plain data."""
    if isinstance(value, list) and (not value or any(dig(part, "type") in kinds for part in value)):
        return content(value, path, read_part)
    return text(path, value)


def foreign(path: Path, kind: Json, body: Json, noun: str = "block") -> Foreign:
    return Foreign(path, named(kind, noun), to_text(_readable(body)))


def reasoning(path: Path) -> Foreign:
    return Foreign(path, "Another provider's reasoning")


def _readable(value: Json, depth: int = 16) -> Json:
    if depth and isinstance(value, list):
        return [_readable(inner, depth - 1) for inner in value]
    if not depth or not isinstance(value, dict):
        return value
    return {
        key: inner if key in _ARGUMENTS else _readable(inner, depth - 1)
        for key, inner in value.items()
        if inner is not None and key not in _UNREADABLE
    }


def first(holder: Json, *keys: str) -> Json:
    """The first of the fields that is there and not null."""
    return next((value for key in keys if (value := dig(holder, key)) is not None), None)


def id_of(value: Json) -> str:
    return str(value) if isinstance(value, str | int) else ""


def call(path: Path, entry: Json) -> Call | Foreign:
    """A call as Chat spells it, or flat as the frameworks do, or either as JSON text."""
    entry = decoded(entry)
    call_id = id_of(first(entry, "id", "tool_call_id"))
    if isinstance(custom := dig(entry, "custom"), dict):
        return Call(path, call_id, text_of(custom.get("name")), {"input": custom.get("input")})
    body = entry["function"] if isinstance(dig(entry, "function"), dict) else entry
    name = text_of(first(body, "name", "function", "function_name", "tool_name"))
    if not name:
        return foreign(path, None, entry, "call with no name")
    return Call(path, call_id, name, first(body, "arguments", "args", "parameters"))


def read_tools(conversation: Conversation, tools: Json, path: Path, namespace: Json = None) -> None:
    """Definitions in any dialect's spelling. The first of a name stands."""
    for place, entry in listed(decoded(tools) or None, path):
        entry = decoded(entry)
        kind = dig(entry, "type")
        body = first(entry, "function", "custom", "toolSpec") or entry
        schema = first(body, "parameters", "parametersJsonSchema", "input_schema", "inputSchema")
        name = dig(body, "name")
        if kind == "namespace":
            read_tools(conversation, entry.get("tools"), (*place, "tools"), name)
        elif text_of(name) and kind in (None, "function", "custom"):
            if kind == "custom" and schema is None:
                schema = _FREE_TEXT
                if dig(body, "format", "type") == "grammar":
                    conversation.report(place, "The tool's grammar was left out.")
            schema = object_schema(dig(schema, "json") or schema)
            name, description = qualified(namespace, name), text_of(body.get("description"))
            tool = Tool(place, name, description, schema, body.get("strict") is True)
            conversation.tools.setdefault(name, tool)
        elif dig(entry, "cachePoint") is None:
            conversation.report(place, f"{named(kind, 'tool of the provider')} was left out.")


def qualified(namespace: Json, name: str) -> str:
    return f"{namespace}__{name}" if text_of(namespace) not in ("", name) else name


def read_settings(
    conversation: Conversation, holder: Json, names: dict[str, str | None], path: Path = ()
) -> None:
    """`names` maps a field to its neutral name, or to None if it has none but shapes the answer."""
    for key, name in names.items():
        value = dig(holder, key)
        if value in (None, [], {}):
            continue
        if name is None:
            conversation.report_setting((*path, key))
        else:
            value = [value] if name == "stop" and isinstance(value, str) else value
            conversation.settings[name] = Setting((*path, key), value)


def read_choice(conversation: Conversation, path: Path, mode: Json, name: Json = None) -> None:
    modes = {"auto": "auto", "none": "none", "any": "required", "required": "required"}
    if text_of(name):
        conversation.settings["tool_choice"] = Setting(path, {"name": name})
    elif text_of(mode).lower() in modes:
        conversation.settings["tool_choice"] = Setting(path, modes[mode.lower()])
    elif mode is not None:
        conversation.report_setting(path)


def read_format(conversation: Conversation, path: Path, given: Json) -> None:
    """The format that the answer must have."""
    if isinstance(schema := dig(given, "schema") or dig(given, "json_schema", "schema"), dict):
        conversation.settings["schema"] = Setting(path, schema)
    elif given and dig(given, "type") != "text":
        conversation.report_setting(path)
