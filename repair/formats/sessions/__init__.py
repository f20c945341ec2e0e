"""Eval logs and agents' sessions."""

from __future__ import annotations

from repair.formats.base import Entry

FORMATS: list[Entry] = []
