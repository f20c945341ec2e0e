"""Rules whose faults the readers of eval logs and agent sessions report."""

from __future__ import annotations

from transcript_rules.rules.rule import Rule

RULES: tuple[Rule, ...] = ()
