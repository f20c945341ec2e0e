"""One record for the terminal, in any dialect: its messages, its faults, and its repair."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from contextlib import suppress

import click

from repair.cli.terminal import coloured, counted, printable
from repair.formats.base import Unreadable
from repair.formats.limits import parse
from repair.job.lookup import Found
from transcript_rules import engine
from transcript_rules.findings import Finding, Status
from transcript_rules.history import History
from transcript_rules.policy import Policy
from transcript_rules.values import Json, Path, dig, pointer, to_text

_WIDTH = 160
_CONTEXT = 3
_SPEAKER_KEYS = ("role", "from", "source", "type", "kind")
_TEXT_KEYS = ("text", "thinking", "value", "content", "message", "parts")


def render(found: Found, full: bool) -> Iterator[str]:
    piece, outcome = found.piece, found.outcome
    key = f"{found.format.source.name}:{piece.position}"
    title = click.style(printable(key if found.id == key else f"{key} ({found.id})"), bold=True)
    if isinstance(piece, Unreadable):
        yield f"{title} {coloured('unreadable', 'unreadable')}: {printable(piece.reason)}"
        return
    assert outcome is not None
    status = Status.REPAIRABLE if outcome.status is Status.REPAIRED else outcome.status
    size = f"{counted(outcome.messages, 'message')}, {counted(outcome.calls, 'call')}"
    yield f"{title} {coloured(status, status)}: {outcome.dialect or 'no dialect'}, {size}"
    if outcome.reason:
        yield printable(outcome.reason)
    yield ""
    unplaced = list(outcome.findings)
    if history := found.history():
        policy = found.format.reading.policy
        yield from _Transcript(history, outcome.dialect, policy, full).lines(unplaced)
    for finding in unplaced:
        yield _mark(finding, "")
    if outcome.patch:
        yield ""
        yield click.style("The repair", bold=True)
        redacted = found.format.redacted
        yield from _diff(redacted(piece.view()), redacted(outcome.record), full)


class _Transcript:
    """Calls and results are those of the dialect's outline, so no dialect is spelt out here."""

    def __init__(self, history: History, dialect: str | None, policy: Policy, full: bool) -> None:
        self._history, self._policy, self._full = history, policy, full
        kind = next(
            (each for each in history.dialects if each.name == dialect), history.dialects[0]
        )
        self._key = kind.key
        self._tools: dict[int, list[tuple[Path, str]]] = {}
        try:
            outline = kind(history.request, history.context, None)
        except Exception:  # The record has a finding that says so.
            return
        for call in outline.calls:
            text = f"call {call.name or ''} [{call.id or 'no id'}] {_spelt(call.arguments)}"
            self._add_tool(call.path, text)
        for result in outline.results:
            content = outline.at(outline.content_path(result))
            self._add_tool(result.path, f"result [{result.id or 'no id'}] {_spelt(content)}")

    def _add_tool(self, path: Path, text: str) -> None:
        self._tools.setdefault(int(path[1]), []).append((path, text))

    def lines(self, findings: list[Finding]) -> Iterator[str]:
        """The messages, each followed by its findings, which are taken from the list."""
        messages = self._history.request.get(self._key)
        messages = messages if isinstance(messages, list) else []
        marks = self._by_message(findings, len(messages))
        findings[:] = marks.get(None, [])
        width = len(str(len(messages)))
        for index, message in enumerate(messages):
            yield f"{index:>{width}} {click.style(printable(_speaker(message)), bold=True)}"
            tools = dict(self._tools.get(index, ()))
            for is_tool, text in self._body(message, (self._key, index), tools):
                for line in text.split("\n") if self._full and not is_tool else [text]:
                    shown = _cut(line, self._full)
                    yield " " * (width + 3) + click.style(shown, fg="blue" if is_tool else None)
            for finding in marks.get(index, ()):
                yield _mark(finding, " " * (width + 1))

    def _by_message(self, findings: list[Finding], count: int) -> dict[int | None, list[Finding]]:
        history, key = self._history, self._key
        owners = {pointer(history.path_in_record((key, index))): index for index in range(count)}
        paths = [finding.path for finding in findings]
        if len(owners) < count:
            # A pointer cannot lead into a column of JSON text, so ask about the bare request.
            owners = {pointer((key, index)): index for index in range(count)}
            bare = History(history.request, history.request, history.dialects, history.context)
            for number, twin in enumerate(engine.check(bare, self._policy)[: len(findings)]):
                paths[number] = twin.path if twin.rule == findings[number].rule else ""
        marks: dict[int | None, list[Finding]] = {}
        for finding, path in zip(findings, paths, strict=True):
            while path and path not in owners:
                path = path.rpartition("/")[0]
            marks.setdefault(owners.get(path) if path else None, []).append(finding)
        return marks

    def _body(
        self, message: Json, path: Path, tools: dict[Path, str]
    ) -> Iterator[tuple[bool, str]]:
        yield from self._parts(message, path, tools)
        yield from ((True, text) for text in tools.values())

    def _parts(self, value: Json, path: Path, tools: dict[Path, str]) -> Iterator[tuple[bool, str]]:
        if own := [place for place in tools if place[: len(path)] == path and _is_all(place, path)]:
            yield from ((True, tools.pop(place)) for place in own)
        elif isinstance(value, list):
            for index, part in enumerate(value):
                yield from self._parts(part, (*path, index), tools)
        elif not isinstance(value, dict):
            if value not in (None, ""):
                yield False, _spelt(value)
        elif key := next((key for key in (*_TEXT_KEYS, "data", "kwargs") if key in value), None):
            if value.get("type") not in (None, "text") and len(path) > 2 and key != "text":
                yield False, f"({_speaker(value)}) {_spelt(value[key])}"
            else:
                yield from self._parts(value[key], (*path, key), tools)
        elif len(path) > 2 or not tools:
            yield False, _spelt(value)


def _is_all(place: Path, path: Path) -> bool:
    """Whether a call or result is the whole of a value, or of the one key of a block."""
    return place == path or (len(path) > 3 and len(place) == len(path) + 1)


def _speaker(message: Json) -> str:
    names = (dig(message, key) for key in _SPEAKER_KEYS)
    return next((name for name in names if isinstance(name, str)), "?")[:40]


def _spelt(value: Json) -> str:
    return value if isinstance(value, str) else to_text(value)


def _cut(text: str, full: bool) -> str:
    if full or len(text) <= _WIDTH:
        return printable(text)
    return f"{printable(text[:_WIDTH])}… ({len(text):,} characters)"


def _mark(finding: Finding, indent: str) -> str:
    label = coloured(f"^ {finding.severity} {finding.rule}", finding.severity)
    repair = f" Repair: {finding.repair} ({finding.effect})." if finding.repair else ""
    where = click.style(f" at {printable(finding.path)}", dim=True) if finding.path else ""
    return f"{indent}{label}{where}: {printable(finding.message)}{repair}"


def _diff(before: Json, after: Json, full: bool) -> Iterator[str]:
    old, new = list(_laid_out(before, "", "")), list(_laid_out(after, "", ""))
    lines = difflib.unified_diff(old, new, n=_CONTEXT, lineterm="")
    for line in list(lines)[2:]:
        if line.startswith("@@"):
            yield click.style("  ...", dim=True)
        else:
            yield click.style(_cut(line, full), fg={"+": "green", "-": "red"}.get(line[0]))


def _laid_out(value: Json, indent: str, label: str) -> Iterator[str]:
    """JSON as indented lines without commas, and with a column of JSON text opened up."""
    if isinstance(value, str) and len(indent) <= 2 and value.startswith(("[{", "[\n", '{"')):
        with suppress(ValueError):
            value = parse(value)
    if not isinstance(value, dict | list) or len(text := to_text(value)) <= 2:
        yield f"{indent}{label}{to_text(value)}"
    elif len(text) <= 100 and len(indent) > 2:
        yield f"{indent}{label}{text}"
    else:
        is_object = isinstance(value, dict)
        yield f"{indent}{label}{'{' if is_object else '['}"
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _laid_out(item, f"{indent}  ", f"{to_text(key)}: " if is_object else "")
        yield f"{indent}{'}' if is_object else ']'}"
