"""Faults that only the neighbouring exchanges of a log show."""

from __future__ import annotations

from transcript_rules.rules.exchanges import dropped_block, provider_refusal, reordered_reply

RULES = (dropped_block.RULE, reordered_reply.RULE, provider_refusal.RULE)
