"""What the report costs on a long table. `python -m benchmarks.report`

It fixes a million short records, each with its own id and task, and then compares them with
themselves.
"""

from __future__ import annotations

import json
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import data
from benchmarks.measure import TOOL, once

RECORDS = 1_000_000


def short_records() -> Iterator[bytes]:
    rng = random.Random(0)
    for number in range(RECORDS):
        function = {"name": f"tool_{number % 37}", "arguments": "{}"}
        call = {"id": "call_1", "type": "function", "function": function}
        messages = [
            {"role": "user", "content": f"Question {number}"},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "call_1", "content": "Done."},
            {"role": "user", "content": "Thanks."},
        ]
        if rng.random() < 0.1:
            del messages[rng.choice((1, 2))]
        row = {
            "id": f"{rng.getrandbits(128):032x}",
            "model": f"model-{number % 7}",
            "task": f"suite/task-{number:09}",
            "score": rng.randint(0, 1),
            "messages": messages,
        }
        yield json.dumps(row).encode() + b"\n"


def million(folder: Path) -> None:
    log, out = data.write(folder / "a.jsonl", short_records()), folder / "out"
    fix = [TOOL, "fix", str(log), "--out", str(out)]
    for name, command in {"first run": fix, "--baseline": [*fix, "--baseline", str(out)]}.items():
        cost = once(command, folder / "nothing")
        page = (out / "report.html").stat().st_size / 1e6
        print(f"{name:11}{cost.cpu:6.1f} s CPU {cost.megabytes:5.0f} MB, a page of {page:.2f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        million(Path(scratch))
