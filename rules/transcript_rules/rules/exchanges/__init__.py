"""Faults that only a log of exchanges shows."""

from __future__ import annotations

from transcript_rules.rules.exchanges import (
    dropped_block,
    incomplete_log,
    provider_refusal,
    reordered_reply,
)

RULES = (dropped_block.RULE, reordered_reply.RULE, provider_refusal.RULE, incomplete_log.RULE)
