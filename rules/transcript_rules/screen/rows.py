"""Screens a row as JSON text, without building its objects or reading what no rule reads.

It learns where a kind of row keeps its history from a row that the rules found clean, and then
takes only rows with exactly the same keys.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import astuple

from transcript_rules.layouts.labels import LABEL_PATHS, Labels, labels
from transcript_rules.layouts.search import HISTORY_KEYS
from transcript_rules.outcome import Outcome
from transcript_rules.policy import Policy
from transcript_rules.screen.requests import can_screen, screen_for
from transcript_rules.screen.shapes import Scalar, Screen
from transcript_rules.values import Json, Object

_KEYS_BY_DIALECT = {
    "openai-chat": ("messages", "traj"),
    "anthropic": ("messages", "traj"),
    "openai-responses": ("input",),
}
# With any of these keys, the layout or the dialect of a row depends on its values.
_FRAMEWORK_KEYS = frozenset(("trajectory_format", "termination_reason", "contents"))
_LAYOUT_KEYS = frozenset(
    (*HISTORY_KEYS, "completion", "response", "source", "observations", "data", "spans")
) | {"traceId", "attributes", "resourceSpans"}
_NOT_OPENERS = bytes(byte for byte in range(256) if byte not in b"{[")
_MOST_KINDS = 4
_MOST_LEARNT = 64
_MOST_SKIPPED = 32


class Skimmed(msgspec.Struct, gc=False):
    """What the rules would tell of a row in which they would find nothing."""

    dialect: str
    messages: int
    calls: int
    labels: Labels


class _Kind:
    """Rows with one set of keys, whose history is under one of them, in one dialect."""

    def __init__(self, row: Object, key: str, dialect: str, screen: Screen, history: Any) -> None:
        self.keys = frozenset(row)
        self.dialect = dialect
        self.count_calls = screen.count_calls
        small = [k for k, v in row.items() if k != key and not isinstance(v, dict | list)]
        large = [k for k in row if k != key and k not in small]
        self.small = small
        # Each large field, and the key in it without which it holds no label.
        self.large = [
            (name, [path[-1].encode() for path in LABEL_PATHS if path[0] == name]) for name in large
        ]
        self.last_seen: list[object] = [None] * len(large)
        types = [history, *[Scalar] * len(small), *[msgspec.Raw] * len(large)]
        names = {f"field_{index}": name for index, name in enumerate([key, *small, *large])}
        shape = msgspec.defstruct(
            "Row", zip(names, types, strict=True), rename=names, forbid_unknown_fields=True
        )
        self.decode = msgspec.json.Decoder(shape).decode


class RowScreen:
    """`parse` is the caller's own, which raises `ValueError` for JSON that is past its limits."""

    def __init__(self, policy: Policy, parse: Callable[[bytes], Json], max_depth: int) -> None:
        self._policy = policy
        self._parse = parse
        self._safe_depth = max_depth - 1
        self._kinds: list[_Kind] = []
        self._known: dict[tuple[frozenset[str], str], _Kind | None] = {}
        self._misses = self._skips = 0
        self._missed = b""

    def skim(self, text: bytes) -> Skimmed | None:
        """None unless the row is certainly clean. To ask twice about one that is not is free."""
        if text is self._missed:
            return None
        if self._skips:
            self._skips -= 1
            self._missed = text
            return None
        for kind in self._kinds:
            try:
                messages, *rest = astuple(kind.decode(text))
                calls = kind.count_calls(messages, kind.keys)
                if calls is None:
                    break
                fields = dict(zip(kind.small, rest, strict=False))
                if kind.large:
                    self._read_large(kind, rest[len(kind.small) :], fields)
            except (ValueError, RecursionError):
                continue
            self._misses = 0
            return Skimmed(kind.dialect, len(messages), calls, labels(fields))
        # Where few rows pass, trying each costs more than it saves.
        self._misses += 1
        self._skips, self._missed = min(self._misses // 4, _MOST_SKIPPED), text
        return None

    def _read_large(self, kind: _Kind, raws: list[msgspec.Raw], fields: Object) -> None:
        """Parse only a field that may hold a label, may nest too deep, or may not be UTF-8."""
        for index, (name, needles) in enumerate(kind.large):
            text = bytes(raws[index])
            if needles and (text[0] not in b"{[" or any(map(text.__contains__, needles))):
                fields[name] = self._parse(text)
            elif text != kind.last_seen[index]:
                if not text.isascii():
                    text.decode()
                if len(text.translate(None, _NOT_OPENERS)) > self._safe_depth:
                    self._parse(b"[%b]" % text)
                kind.last_seen[index] = text

    def learn(self, row: Json, outcome: Outcome) -> None:
        """Take note of a row that went to the rules."""
        if outcome.findings or type(row) is not dict or outcome.dialect not in _KEYS_BY_DIALECT:
            return
        name = (frozenset(row), outcome.dialect)
        if name not in self._known and len(self._known) < _MOST_LEARNT:
            self._known[name] = self._kind_of(row, outcome.dialect)
        if (kind := self._known.get(name)) and kind not in self._kinds[:1]:
            self._kinds = [kind, *(k for k in self._kinds if k is not kind)][:_MOST_KINDS]

    def _kind_of(self, row: Object, dialect: str) -> _Kind | None:
        key = next((key for key in _KEYS_BY_DIALECT[dialect] if key in row), None)
        found = screen_for(dialect)
        if key is None or found is None or not can_screen(found[0], row, self._policy.target):
            return None
        telling = _FRAMEWORK_KEYS if key == "messages" else _FRAMEWORK_KEYS | _LAYOUT_KEYS - {key}
        if not telling.isdisjoint(row) or not all(k.isascii() and k.isidentifier() for k in row):
            return None
        return _Kind(row, key, dialect, *found)
