"""LangChain messages, as `{type, data}`, as `{lc, id, kwargs}`, or flat with a `type`."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable
from functools import cached_property

from transcript_rules.dialects.flat import FlatOutline, first_of
from transcript_rules.edits import Edit, Remove, Set
from transcript_rules.ids import PLAIN_IDS
from transcript_rules.outline import NO_RESULT
from transcript_rules.parts import Call, Result, Step
from transcript_rules.values import Json, Object, Path, dig, list_of, text_of

_TYPES = ("human", "ai", "system", "tool", "AIMessageChunk", "HumanMessageChunk")
_ROLES = {"ai": "assistant", "human": "user"}
# Where a message repeats its calls in the provider's own spelling, or as stream pieces.
_COPIES: tuple[Path, ...] = (
    ("additional_kwargs", "tool_calls"),
    ("content",),
    ("tool_call_chunks",),
)


def _unwrap(message: Object) -> tuple[Path, str]:
    """Where a message's fields are, and its type."""
    if message.get("lc") is not None and isinstance(message.get("kwargs"), dict):
        inner: Path = ("kwargs",)
        kind = dig(message, "id", -1)
    else:
        inner = ("data",) if isinstance(message.get("data"), dict) else ()
        kind = message.get("type")
    return inner, text_of(kind).removesuffix("Chunk").removesuffix("Message").lower()


class LangChain(FlatOutline):
    name = "langchain"
    telltales = ("lc", "type")
    ids = PLAIN_IDS

    @classmethod
    def claims(cls, request: Object, messages: list[Json]) -> bool:
        first = first_of(messages)
        if first.get("lc") is not None:
            return "Message" in text_of(dig(first, "id", -1))
        has_fields = first.get("data") is not None or "content" in first
        return first.get("type") in _TYPES and first.get("role") is None and has_fields

    def read(self, index: int, message: Object, step: Step | None) -> Step | None:
        inner, kind = _unwrap(message)
        path, fields = (self.key, index), dig(message, *inner)
        if kind == "tool":
            self.add_result(step, path, fields, fields.get("tool_call_id"), fields.get("name"))
            return step
        step = None
        sources: list[Path] = [(key,) for key in ("tool_calls", "invalid_tool_calls")]
        if not any(dig(fields, *source) for source in sources):
            sources = [_COPIES[0]]
        for source in sources if kind == "ai" else ():
            for at, call in self.objects_in(path + inner + source, dig(fields, *source), "call"):
                step = step or self.add_step(index)
                name = call.get("name") or dig(call, "function", "name")
                self.add_call(step, at, call, call.get("id"), name)
        if step is None and kind == "ai":  # A message built by hand may hold only the blocks.
            for number, block in enumerate(list_of(fields.get("content"))):
                if dig(block, "type") in ("tool_use", "tool_call"):
                    step = step or self.add_step(index)
                    at = (*path, *inner, "content", number)
                    self.add_call(step, at, block, block.get("id"), block.get("name"))
        return step

    def _fields_path(self, path: Path) -> Path:
        return path[:2] + _unwrap(self.at(path[:2]))[0]

    def texts(self) -> Iterable[tuple[Path, str, str]]:
        for index, message in enumerate(self.messages):
            if isinstance(message, dict):
                inner, kind = _unwrap(message)
                text = text_of(dig(message, *inner, "content"))
                yield (self.key, index), _ROLES.get(kind, kind), text

    def result_id_path(self, result: Result) -> Path:
        return (*self._fields_path(result.path), "tool_call_id")

    def content_path(self, result: Result) -> Path:
        return (*self._fields_path(result.path), "content")

    @cached_property
    def _copies(self) -> dict[Call, list[Path]]:
        """The path of the id in each copy of a call. Calls that share an id go in order."""
        copies: dict[Call, list[Path]] = {call: [] for call in self.calls}
        for step in self.steps:
            fields = self._fields_path(step.calls[0].path)
            for source in _COPIES:
                found: dict[str, deque[Path]] = defaultdict(deque)
                for number, copy in enumerate(list_of(self.at(fields + source))):
                    if isinstance(copy, dict) and (source != ("content",) or copy.get("name")):
                        key = "call_id" if copy.get("call_id") is not None else "id"
                        found[repr(copy.get(key))].append((*fields, *source, number, key))
                for call in step.calls:
                    paths = found[repr(call.stored_id)]
                    if paths and (path := paths.popleft())[:-1] != call.path:
                        copies[call].append(path)
        return copies

    def rename(self, call: Call, id: str) -> list[Edit]:
        copies = self._copies[call] if id != call.stored_id else ()
        return [*super().rename(call, id), *(Set(path, id) for path in copies)]

    def removal(self, call: Call) -> list[Edit]:
        return [Remove(call.path), *(Remove(path[:-1]) for path in self._copies[call])]

    def _encoded_like(self, path: Path, kind: str, fields: Object) -> Object:
        model = self.at(path[:2])
        fields = {"type": kind, **fields}
        match _unwrap(model)[0]:
            case ("kwargs",):
                class_path = [*list_of(model.get("id"))[:-1], f"{kind.title()}Message"]
                return {
                    "lc": model["lc"],
                    "type": "constructor",
                    "id": class_path,
                    "kwargs": fields,
                }
            case ("data",):
                return {"type": kind, "data": fields}
        return fields

    def placeholder(self, call: Call) -> Json:
        fields = {"content": NO_RESULT, "tool_call_id": call.id, "name": call.name}
        return self._encoded_like(call.path, "tool", fields | {"status": "error"})

    def as_user_text(self, result: Result, text: str) -> list[Edit] | None:
        return [Set(result.path, self._encoded_like(result.path, "human", {"content": text}))]
