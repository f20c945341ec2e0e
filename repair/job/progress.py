"""How far a job has read. Tasks report bytes to whoever listens in their process."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar

Listener = Callable[[int], None]

listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


class Meter:
    """Reports a task's share of the bytes, and never more, however often they are read."""

    def __init__(self, size: int) -> None:
        self._left = size
        self._listener = listener.get()

    def advance(self, size: int) -> None:
        if self._listener and (size := min(size, self._left)):
            self._left -= size
            self._listener(size)

    def finish(self) -> None:
        self.advance(self._left)
