"""Errors that say whose fault it is."""

from __future__ import annotations


class JobError(Exception):
    """The job could not start or finish. The text says why, in one line."""


class OverLimit(ValueError):
    """A record is larger or deeper than we read."""


class Damaged(ValueError):
    """An input cannot be read from here on. What was read before still stands."""
