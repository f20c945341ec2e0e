"""How long a second run over unchanged files takes, against the first.

python benchmarks/rerun.py [--files 10000] [--records 5] [--workers 1] [--rounds 3]
"""

from __future__ import annotations

import argparse
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

GOAL = 1 / 5
WORDS = ["flight", "seat", "refund", "order", "cabin", "baggage", "payment", "status", "change"]


def conversation(chance: random.Random) -> dict[str, Any]:
    """An agent's conversation of about 10 KB. One in ten has lost a result."""

    def text(words: int) -> str:
        return " ".join(chance.choices(WORDS, k=words))

    messages: list[dict[str, Any]] = []
    for turn in range(8):
        function = {"name": "look_up", "arguments": json.dumps({"query": text(4)})}
        call = {"id": f"call_{turn}", "type": "function", "function": function}
        messages += [
            {"role": "user", "content": text(20)},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": text(80)},
            {"role": "assistant", "content": text(30)},
        ]
    if chance.random() < 0.1:
        del messages[6]
    return {"model": "gpt-4o", "messages": messages}


def write_archive(folder: Path, files: int, records: int) -> None:
    chance = random.Random(0)
    lines = [json.dumps(conversation(chance)) + "\n" for _ in range(1000)]
    for number in range(files):
        path = folder / f"day-{number // 500:02}" / f"{number:05}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(chance.choices(lines, k=records)))


def timed_fix(logs: Path, out: Path, workers: int) -> tuple[float, dict[str, Any]]:
    command = [sys.executable, "-m", "repair", "fix", str(logs), "--out", str(out), "--json"]
    start = time.perf_counter()
    printed = subprocess.check_output([*command, "--workers", str(workers)])
    return time.perf_counter() - start, json.loads(printed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"files": 10_000, "records": 5, "workers": 1, "rounds": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    times = []
    with tempfile.TemporaryDirectory() as scratch:
        logs, out = Path(scratch, "logs"), Path(scratch, "out")
        write_archive(logs, options.files, options.records)
        for _ in range(options.rounds):
            shutil.rmtree(out, ignore_errors=True)
            first, fresh = timed_fix(logs, out, options.workers)
            second, again = timed_fix(logs, out, options.workers)
            assert again.pop("files")["reused"] == fresh.pop("files")["read"] == options.files
            assert again == fresh
            times.append((first, second))
    first, second = (statistics.median(column) for column in zip(*times, strict=True))
    print(f"{options.files:,} files, {fresh['records']:,} records, --workers {options.workers}")
    print(f"first run {first:.2f} s, second run {second:.2f} s: {second / first:.2f} of the first")
    return second / first >= GOAL


if __name__ == "__main__":
    sys.exit(main())
