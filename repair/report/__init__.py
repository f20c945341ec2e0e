"""The audit of a finished job: its comparison with a baseline, and its page."""

from __future__ import annotations

from typing import TYPE_CHECKING

import msgspec

if TYPE_CHECKING:
    from repair.job.baseline import Baseline
    from repair.job.folder import Folder
    from repair.job.run import Finished


def audit(finished: Finished, folder: Folder, baseline: Baseline | None) -> None:
    """Add the comparison to `finished`. polars is imported only if there is work for it."""
    if baseline:
        from repair.report.comparison import compare
        from repair.report.tables import Tables

        changes = compare(Tables(folder, finished.gone).faults, baseline)
        finished.summary = msgspec.structs.replace(finished.summary, baseline=changes.counts)
        finished.new_faults = changes.first_unrepaired()
