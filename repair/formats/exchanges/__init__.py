"""Stored streams, and logs of requests with their replies."""

from __future__ import annotations

from repair.formats.base import Entry

FORMATS: list[Entry] = []
