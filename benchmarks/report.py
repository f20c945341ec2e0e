"""What the report costs. `python -m benchmarks.report [job|million]`

`job` times `fix` of 1 GB, a tenth of it broken, with and without the page. `million` checks a
million short records, each with its own id and task, and then compares them with themselves.
"""

from __future__ import annotations

import json
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import data
from benchmarks.measure import TOOL, once, race

RECORDS = 1_000_000


def job(folder: Path) -> None:
    log = data.write(folder / "a.jsonl", data.up_to(data.lines("agent", "openai-chat", 0.1), 1000))
    fix = [TOOL, "fix", str(log), "--out", str(folder / "out")]
    costs = race({"without": [*fix, "--no-report"], "with": fix}, folder / "out", rounds=5)
    for name, cost in costs.items():
        print(f"{name:8}{cost.cpu:6.2f} s CPU {cost.wall:6.2f} s wall {cost.megabytes:5.0f} MB")
    print(f"The report adds {costs['with'].cpu / costs['without'].cpu - 1:.1%} of CPU time.")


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
    for benchmark in (job, million):
        if benchmark.__name__ in (sys.argv[1:] or [benchmark.__name__]):
            with tempfile.TemporaryDirectory() as scratch:
                benchmark(Path(scratch))
