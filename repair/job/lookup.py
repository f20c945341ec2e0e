"""Reads chosen records again, for `show` and for the report's examples."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import partial

import msgspec

from repair.errors import JobError
from repair.formats.base import Format, Reading, Record, Skipped, Span, Unreadable
from repair.formats.packing import PLAIN
from repair.formats.source import Source
from repair.job.digests import history_of
from repair.job.judging import id_of, judge, open_format, pieces, store_in
from repair.job.plan import folder_of
from repair.storage import InputFile
from transcript_rules.findings import Status
from transcript_rules.history import History
from transcript_rules.outcome import Outcome


class Found(msgspec.Struct):
    format: Format
    piece: Record | Unreadable
    outcome: Outcome | None
    """None if the piece is unreadable. Show views through `format.redacted`."""

    @property
    def id(self) -> str:
        return id_of(self.piece, self.format.source.name)

    @property
    def is_clean(self) -> bool:
        return self.outcome is not None and self.outcome.status is Status.CLEAN

    def history(self) -> History | None:
        if not isinstance(self.piece, Record):
            return None
        return history_of(self.piece, self.format.reading)


def reread(
    file: InputFile,
    inputs: Collection[InputFile],
    reading: Reading,
    positions: Collection[int] | None = None,
) -> Iterator[Found]:
    """The records of one of a job's inputs, judged as the job would. All, or only some."""
    source = Source(file, lambda: [each for each in inputs if folder_of(each) == folder_of(file)])
    left = None if positions is None else set(positions)
    with open_format(source, reading) as format:
        store = partial(store_in, format)
        # A format with a judgement of its own may learn from each record about the next.
        may_skip = type(format).judge is Format.judge
        for piece in pieces(format):
            if isinstance(piece, Skipped):
                continue
            wanted = left is None or piece.position in left
            if not wanted and may_skip:
                continue
            verdict = judge(format, piece, store)
            if wanted and not isinstance(verdict.piece, Skipped):
                yield Found(format, verdict.piece, verdict.outcome)
                if left is not None:
                    left.discard(piece.position)
                    if not left:
                        return


def reread_line(file: InputFile, reading: Reading, position: int, offset: int) -> Found | None:
    """The record at an offset, with none before it read. None if the file does not allow that."""
    source = Source(file)
    with open_format(source, reading) as format:
        if not format.splittable or source.packing != PLAIN:
            return None
        format.span = Span(offset, offset + 1, position - 1)
        for piece in pieces(format):
            verdict = judge(format, piece, partial(store_in, format))
            if not isinstance(verdict.piece, Skipped):
                return Found(format, verdict.piece, verdict.outcome)
    return None


def choose(files: list[InputFile], reading: Reading, id: str | None) -> tuple[Found, str | None]:
    """The record that a user means, and a remark if they did not say which.

    `id` is tried as `source:position`, then as a record's own id, then as a position.
    """
    source, colon, position = (id or "").rpartition(":")

    def at_position(named: list[InputFile]) -> Found | None:
        if len(named) != 1 or not position.isdecimal():
            return None
        return next(reread(named[0], files, reading, [int(position)]), None)

    # `source` may come from a run over a folder above this input, or be a path to it.
    named = [file for file in files if file.name == source]
    named = named or [file for file in files if source.endswith(f"/{file.name}")]
    if chosen := at_position(named):
        return chosen, None
    records = (found for file in files for found in reread(file, files, reading))
    for found in records:
        if id is None or found.id == id:
            if not found.is_clean:
                is_plain = id is not None or not (chosen or next(records, None))
                return found, None if is_plain else "This is the first record that is not clean."
            chosen = chosen or found
    chosen = chosen or (None if colon else at_position(files))
    if chosen is None:
        raise JobError(f"there is no record {id}" if id else "the input holds no records")
    return chosen, None if id else "Every record here is clean."
