"""Rules whose faults the readers of eval logs and agent sessions report."""

from __future__ import annotations

from transcript_rules.findings import WARNING
from transcript_rules.rules.rule import Rule

RULES = (
    Rule(
        "glued-line",
        "A line of a session holds several JSON objects.",
        "All of them are read, though the agent itself may skip the line. It stays as it is, "
        "unless a repair changes one of its objects: then each gets a line of its own.",
        "Two writers appended at once, or one stopped before its newline.",
        severity=WARNING,
    ),
    Rule(
        "broken-chain",
        "A line of a Claude Code transcript names a parent that is not in the file.",
        "A resumed session may leave out the messages before that line. They are still checked, "
        "and their faults are warnings.",
        "A line was torn, was never written, or was removed by hand.",
        severity=WARNING,
    ),
)
