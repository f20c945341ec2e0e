"""An agent's log repeats its system prompt in every row, and the screen need read it only once."""

from __future__ import annotations

import re

_SHORTEST = 1000
_STRING = rb'(?P<text>"[^"\\]*+(?:\\.[^"\\]*+)*+")'
# No screen reads what a system prompt says, so any other text may stand in for it.
_PROMPT = re.compile(rb'(?:\{"role": ?"system", ?"content"|"system"): ?' + _STRING)
_ANCHOR = b'"system"'


class Boilerplate:
    def __init__(self, row: bytes) -> None:
        """Take the prompt from a row that is valid JSON."""
        found = _PROMPT.search(row)
        self._whole = found[0] if found and len(found[0]) >= _SHORTEST else b""
        self._anchor_at = self._whole.find(_ANCHOR)
        self._stand_in = row[found.start() : found.start("text")] + b'"x"' if found else b""

    def shorten(self, row: bytes) -> bytes:
        """The row with a short prompt for the known one. It is valid JSON only if the row is.

        The stand-in can only be read as a string, so the prompt stood where a string may.
        """
        start = row.find(_ANCHOR) - self._anchor_at if self._whole else -1
        if start < 0 or not row.startswith(self._whole, start):
            return row
        view = memoryview(row)
        return b"".join((view[:start], self._stand_in, view[start + len(self._whole) :]))
