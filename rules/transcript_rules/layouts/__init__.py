"""Where a record keeps its history, and what it says about itself."""

from __future__ import annotations

from transcript_rules.layouts.labels import Labels, is_benchmark_run, labels
from transcript_rules.layouts.search import is_message_list, locate

__all__ = ["Labels", "is_benchmark_run", "is_message_list", "labels", "locate"]
