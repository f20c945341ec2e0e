"""Eval logs and agents' sessions."""

from __future__ import annotations

from typing import TYPE_CHECKING

from repair.formats.base import Entry

if TYPE_CHECKING:
    from repair.formats.probe import Probe

_CLAUDE_BOOKKEEPING = (
    "summary",
    "file-history-snapshot",
    "queue-operation",
    "last-prompt",
    "permission-mode",
    "custom-title",
    "ai-title",
    "pr-link",
)
_CODEX_LINES = ("session_meta", "response_item", "turn_context", "event_msg", "compacted")
_INSPECT_MEMBERS = (b"_journal/start.json", b"header.json", b"_epoch_")


def _has_line_of(probe: Probe, types: tuple[str, ...], *keys: str) -> bool:
    return probe.line_keys.issuperset(("type", *keys)) and any(
        line.get("type") in types and all(key in line for key in keys) for line in probe.lines
    )


def _is_inspect_archive(probe: Probe) -> bool:
    return probe.head.startswith(b"PK\x03\x04") and (
        probe.name.endswith(".eval") or any(name in probe.head for name in _INSPECT_MEMBERS)
    )


def _is_inspect_document(probe: Probe) -> bool:
    keys = probe.keys
    return "eval" in keys and ("plan" in keys or ("version" in keys and "status" in keys))


def _is_claude_transcript(probe: Probe) -> bool:
    if probe.line_keys.issuperset(("type", "uuid", "parentUuid")):
        return not probe.line_keys.isdisjoint(("sessionId", "isSidechain", "message"))
    return "messages" not in probe.line_keys and any(
        _has_line_of(probe, _CLAUDE_BOOKKEEPING, key)
        for key in ("leafUuid", "snapshot", "sessionId")
    )


def _is_claude_stream(probe: Probe) -> bool:
    return _has_line_of(probe, ("system",), "session_id", "subtype") or _has_line_of(
        probe, ("assistant", "user"), "session_id", "message"
    )


def _is_codex_rollout(probe: Probe) -> bool:
    if "record_type" in probe.line_keys:
        return {"record_type": "state"} in probe.lines
    return _has_line_of(probe, _CODEX_LINES, "payload")


def _is_session_database(probe: Probe) -> bool:
    # The schema may be in the write-ahead log alone, so only opening the database can tell.
    return probe.head.startswith(b"SQLite format 3\0")


FORMATS: list[Entry] = [
    Entry(
        "inspect-eval",
        "repair.formats.sessions.inspect_logs.formats:InspectArchive",
        _is_inspect_archive,
        extensions=(".eval",),
    ),
    Entry(
        "inspect-json",
        "repair.formats.sessions.inspect_logs.formats:InspectDocument",
        _is_inspect_document,
        sidecars=("listing.json", "eval-set.json"),
    ),
    Entry(
        "agents-sqlite",
        "repair.formats.sessions.agents_sqlite:SessionDatabase",
        _is_session_database,
        extensions=(".db", ".sqlite", ".sqlite3"),
        side_files=("-wal", "-shm", "-journal"),
        sidecars=("Thumbs.db",),
    ),
    Entry(
        "claude-code",
        "repair.formats.sessions.claude_code.formats:Transcript",
        _is_claude_transcript,
        sidecars=("agent-*.meta.json", "sessions-index.json"),
    ),
    Entry(
        "claude-code-stream",
        "repair.formats.sessions.claude_code.formats:StreamJson",
        _is_claude_stream,
    ),
    Entry("codex", "repair.formats.sessions.codex:Rollout", _is_codex_rollout),
    Entry(
        "codex-exec",
        "repair.formats.sessions.codex:ExecEvents",
        lambda probe: _has_line_of(probe, ("thread.started",), "thread_id"),
    ),
]
