"""Lines that the screen passes go through the job in runs, without a verdict each."""

from __future__ import annotations

from collections.abc import Iterator

import msgspec

from repair.formats.base import Piece, Record, Skipped
from repair.formats.packing import CACHED_BLOCK
from transcript_rules.screen.rows import RowScreen, Skimmed


class SoundLines(Skipped):
    """Neighbouring clean lines. To a format they are only bytes that pass through."""

    rows: list[tuple[int, Skimmed]] = msgspec.field(default_factory=list)
    """Each line's position, and what the screen says of it."""


def in_runs(pieces: Iterator[Piece], screen: RowScreen) -> Iterator[Piece]:
    """For a format whose pieces are lines that stand alone."""
    lines: list[bytes] = []
    rows: list[tuple[int, Skimmed]] = []
    size = 0
    for piece in pieces:
        skimmed = None
        if type(piece) is Record and (line := piece.raw) and (skimmed := screen.skim(line)):
            lines.append(line)
            rows.append((piece.position, skimmed))
            size += len(line)
            if size < CACHED_BLOCK:
                continue
        if rows:
            yield SoundLines(b"".join(lines), rows=rows)
            lines, rows, size = [], [], 0
        if skimmed is None:
            yield piece
    if rows:
        yield SoundLines(b"".join(lines), rows=rows)
