"""A history as it was found in a record, and the way back into that record."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import msgspec

from transcript_rules.values import Json, Object, Path

if TYPE_CHECKING:
    from transcript_rules.exchanges.links import Link
    from transcript_rules.outline import Outline

Origin = Callable[[Path], Path | None]
"""Where a part of a revised request stood before the repair; None for what the repair added."""


class NoHistory(ValueError):
    """The record holds no history that we know. The text says why."""


class Refused(Exception):
    """The record cannot store a repair. The text says why."""


class Context(msgspec.Struct, frozen=True):
    """What a log knows about a request beyond its body."""

    target: str | None = None
    """The target that the request's URL names. One that the user gives comes first."""
    model: str | None = None
    """The model, where the body does not name it."""
    sending: bool = False
    """The request is about to be sent, so it may not end on an open call."""
    betas: str = ""
    """The value of the request's `anthropic-beta` header."""
    links: tuple[Link, ...] = ()
    """The earlier replies of the same log that the request replays."""
    accepted: bool = False
    """The provider answered the request."""
    moot: frozenset[str] = frozenset()
    """Rules that do not apply, because the log's owner mends those faults when it sends."""


NO_CONTEXT = Context()


class History:
    """A request body that is the whole record. Subclasses find theirs deeper in a record."""

    def __init__(
        self,
        record: Json,
        request: Object,
        dialects: tuple[type[Outline], ...],
        context: Context = NO_CONTEXT,
    ) -> None:
        self.record = record
        self.request = request
        """What the dialect reads: the messages under its key, beside any request fields."""
        self.dialects = dialects
        """The dialects that fit, the likeliest first."""
        self.context = context

    def path_in_record(self, path: Path) -> Path:
        """Where a path into `request` leads in `record`."""
        return path

    def store(self, request: Object, origin: Origin) -> Json:
        """A new record that holds the revised request, or `Refused`.

        Nothing is mutated, and what did not change is shared: the patch is derived by identity.
        """
        return request
