"""The formats, in the order in which they are tried. Each is imported when it is first met."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from repair.errors import Damaged
from repair.formats import exchanges, sessions
from repair.formats.base import Entry, Format, Reading
from repair.formats.probe import Probe
from repair.formats.source import Source
from transcript_rules import layouts

_FOREIGN = {
    b"version https://git-lfs": "a Git LFS pointer: fetch the file with `git lfs pull`",
    b"BZh": "bzip2 data: only gzip and Zstandard are read",
    b"\xfd7zXZ": "xz data: only gzip and Zstandard are read",
    b"PK\x03\x04": "a zip archive of no known kind: unpack it first",
    b"ARROW1": "an Arrow file: save it as parquet",
    b"SQLite format 3": "an SQLite database of no known kind",
}
_ALMOST = {
    b"```": "JSON in a Markdown fence: remove the fence",
    b"//": "JSON with a comment: remove the comment",
    b"#": "not JSON, or JSON with a comment: remove the comment",
}
_FOREIGN_STARTS = tuple(_FOREIGN)


def _is_tau2(probe: Probe) -> bool:
    if "info" not in probe.keys:
        return False
    return "simulations" in probe.keys or ("tasks" in probe.keys and b'"agent_info"' in probe.head)


def _is_json_lines(probe: Probe) -> bool:
    if not probe.opener:
        return probe.whole
    if probe.head.startswith(_FOREIGN_STARTS):
        return False
    if not probe.is_json_lines or (b"\0" in probe.head[:64] and not probe.line_keys):
        return False
    if probe.opener == b"[" and len(probe.raw_lines) <= 1:
        # A whole array of records on one line is a document, whatever the file is called.
        return layouts.is_message_list([probe.first_element])
    return True


JSON_LINES = Entry(
    "jsonl", "repair.formats.jsonl:JsonLines", _is_json_lines, extensions=(".jsonl", ".ndjson")
)

FORMATS: list[Entry] = [
    Entry(
        "parquet",
        "repair.formats.parquet:Parquet",
        lambda probe: probe.head.startswith(b"PAR1"),
        extensions=(".parquet", ".pq"),
    ),
    *sessions.FORMATS,
    *exchanges.FORMATS,
    Entry("tau2-bench", "repair.formats.document:Tau2Results", _is_tau2),
    JSON_LINES,
    Entry(
        "json",
        "repair.formats.document:JsonDocument",
        lambda probe: probe.opener in (b"{", b"["),
        extensions=(".json", ".traj"),
        sidecars=("._*", "dataset_info.json", "dataset_infos.json", "dataset_dict.json"),
    ),
]


@cache
def _load(implementation: str) -> type[Format]:
    module, name = implementation.split(":")
    kind: type[Format] = getattr(import_module(module), name)
    return kind


def recognise(source: Source, reading: Reading) -> Format:
    """The source in its format. Raises `Damaged`, saying what it seems to be, if it has none."""
    probe = source.probe
    for entry in FORMATS:
        if entry.recognises(probe):
            implementation = entry.implementation
            if entry is JSON_LINES and reading.each:
                implementation = "repair.formats.document:RecordsInLines"
            return _load(implementation)(entry.name, source, reading)
    seeming = (what for start, what in (_FOREIGN | _ALMOST).items() if probe.head.startswith(start))
    raise Damaged(f"the file is {next(seeming, 'in no format that we know')}")
