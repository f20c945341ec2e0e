"""Hang each result on its call, and give calls and tools names that the target takes."""

from __future__ import annotations

import re
from collections import defaultdict, deque

from transcript_rules.convert.neutral import (
    Call,
    Conversation,
    Foreign,
    Part,
    Result,
    Text,
    Tool,
    Turn,
)
from transcript_rules.convert.schemas import decoded
from transcript_rules.findings import INVENTS, LOSSLESS
from transcript_rules.ids import new_id
from transcript_rules.parts import IdForm
from transcript_rules.values import MARKER, to_text

_TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


def pair(conversation: Conversation) -> None:
    """By id, nearest call first. Without ids: by name, else in order, within the last reply."""
    by_id: dict[str, deque[Call]] = {}
    reply: list[Call] = []
    loose: list[Result] = []
    for turn in conversation.turns:
        if turn.role == "assistant":
            _pair_by_position(reply, loose)
            _share(conversation, reply)
            reply, loose = turn.calls, []
            fresh: dict[str, deque[Call]] = defaultdict(deque)
            for call in reply:
                fresh[call.id].append(call)
            by_id |= fresh
        for part in turn.parts:
            if isinstance(part, Result):
                if part.id and (waiting := by_id.get(part.id)):
                    _answer(waiting.popleft() if len(waiting) > 1 else waiting[0], part)
                else:
                    loose.append(part)
    _pair_by_position(reply, loose)
    _share(conversation, reply)
    _lift_results(conversation)


def _answer(call: Call, result: Result) -> None:
    if call.result is None:
        call.result = result
    else:  # An async call reports more than once.
        call.result.content += result.content
        call.result.is_error |= result.is_error
    result.paired = True


def _pair_by_position(calls: list[Call], results: list[Result]) -> None:
    for by_name in (True, False):
        waiting: dict[str, deque[Call]] = defaultdict(deque)
        for call in calls:
            if call.result is None:
                waiting[call.name if by_name else ""].append(call)
        for result in results:
            queue = waiting[result.name if by_name else ""]
            if not result.paired and queue and not (result.id and queue[0].id):
                _answer(queue.popleft(), result)


def _share(conversation: Conversation, calls: list[Call]) -> None:
    """Spread one output over several calls. A JSON list with an entry for each is dealt out."""
    result = next((call.result for call in calls if call.result and call.result.shared), None)
    waiting = [call for call in calls if call.result is None]
    if result is None or not waiting:
        return
    only = result.content[0] if len(result.content) == 1 else None
    entries = decoded(only.text) if isinstance(only, Text) else None
    if isinstance(entries, list) and len(entries) == len(waiting) + 1:
        own, *texts = (entry if isinstance(entry, str) else to_text(entry) for entry in entries)
        result.content = [Text(result.path, own)]
    else:
        texts = [
            f"{MARKER} The outcome of this call alone is unknown: see the result before."
        ] * len(waiting)
        message = "One output answers several calls, so the others were given a pointer to it."
        conversation.report(result.path, message, INVENTS)
    for call, text in zip(waiting, texts, strict=True):
        call.result = Result(result.path, call.id, [Text(result.path, text)])


def _lift_results(conversation: Conversation) -> None:
    turns: list[Turn] = []
    for turn in conversation.turns:
        parts: list[Part] = []
        for part in turn.parts:
            if not isinstance(part, Result):
                parts.append(part)
            elif not part.paired:
                parts += [
                    Foreign(part.path, "A tool result with no call", "follows"),
                    *part.content,
                ]
        if parts or not turn.parts:
            turn.parts = parts
            turns.append(turn)
    conversation.turns = turns


def fresh_id(old: str, position: int, taken: set[str | None], prefix: str = "") -> str:
    """Nine letters and digits after the prefix, the same on every run, added to `taken`."""
    return new_id(IdForm(_TOOL_NAME, "", prefix, 9), f"{position}:{old}", taken)


def legalise_ids(conversation: Conversation, pattern: str, prefix: str) -> None:
    """Keep each id that fits the pattern, the first time that it is used."""
    taken: set[str | None] = {call.id for call in conversation.calls()}
    used = set()
    for position, call in enumerate(conversation.calls()):
        if call.id in used or not re.fullmatch(pattern, call.id, re.ASCII):
            call.id = fresh_id(call.id, position, taken, prefix)
        used.add(call.id)


def legalise_names(conversation: Conversation) -> None:
    """Spell tool names in the alphabet that all providers share, keeping them apart."""
    holders: list[Tool | Call] = [*conversation.tools.values(), *conversation.calls()]
    taken: set[str | None] = {holder.name for holder in holders}
    renamed: dict[str, str] = {}
    for holder in holders:
        if holder.name and not _TOOL_NAME.fullmatch(holder.name):
            if holder.name not in renamed:
                renamed[holder.name] = _legal_name(holder.name, taken)
                conversation.report(holder.path, "The tool was given a legal name.", LOSSLESS)
            holder.name = renamed[holder.name]
    choice = conversation.settings.get("tool_choice")
    if choice and isinstance(choice.value, dict):
        choice.value = {"name": renamed.get(choice.value["name"], choice.value["name"])}


def _legal_name(name: str, taken: set[str | None]) -> str:
    new = re.sub(r"[^A-Za-z0-9_-]|^(?=[0-9-])", "_", name)
    if new in taken or not _TOOL_NAME.fullmatch(new):
        return fresh_id(name, 0, taken, new[:54] + "_")
    taken.add(new)
    return new
