"""Faults that only the neighbouring exchanges of a log show."""

from __future__ import annotations

from transcript_rules.rules.rule import Rule

RULES: tuple[Rule, ...] = ()
