"""Small logs for the tests of the job, and readers for what it writes."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq

COMMAND = [sys.executable, "-m", "repair"]


def sound(id="sound", text="What is the weather in Oslo?"):
    call = {"name": "weather", "arguments": '{"city": "Oslo"}'}
    return {
        "id": id,
        "model": "gpt-4o",
        "messages": [
            {"role": "user", "content": text},
            {
                "role": "assistant",
                "content": None,
                "tool_calls": [{"id": "call_1", "type": "function", "function": call}],
            },
            {"role": "tool", "tool_call_id": "call_1", "content": "4 degrees"},
            {"role": "assistant", "content": "It is cold."},
            {"role": "user", "content": "Thanks."},
        ],
    }


def broken(id="broken", text="What is the weather in Oslo?"):
    """The call has lost its result. `--lossless` flags it, since the repair invents one."""
    record = sound(id, text)
    del record["messages"][2]
    return record


def jsonl(*records):
    return b"".join(
        record if isinstance(record, bytes) else json.dumps(record).encode() + b"\n"
        for record in records
    )


def write(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(jsonl(*records))
    return path


def mixed(count, text="Hello."):
    """Mostly sound records, with a broken one, a blank line and a torn one now and then."""
    odd = {3: broken, 5: lambda *_: b"\n", 8: lambda *_: b'{"torn\n'}
    return [odd.get(n % 10, sound)(f"r{n}", text) for n in range(count)]


def lines(path):
    return [json.loads(line) for line in path.read_bytes().split(b"\n") if line.strip()]


def entries(out, folder):
    return [line for path in sorted((out / folder).glob("*.jsonl")) for line in lines(path)]


def rows(out, table="conversations"):
    return pq.read_table(out / table).to_pylist()


def statuses(out):
    return [(row["position"], row["status"]) for row in rows(out)]


def counts(summary):
    names = ("clean", "repaired", "repairable", "flagged", "unreadable")
    return {name: getattr(summary, name) for name in names if getattr(summary, name)}


def contents(folder):
    """Every file that a user sees, with its bytes. The summary and the page count reused files."""
    files = {path.relative_to(folder).as_posix(): path for path in Path(folder).rglob("*")}
    return {
        name: path.read_bytes()
        for name, path in files.items()
        if path.is_file()
        and not name.startswith(".transcript-repair/")
        and name not in ("summary.json", "report.html")
    }


def command(*arguments, **options):
    """The real command, in a process of its own."""
    return subprocess.run([*COMMAND, *map(os.fspath, arguments)], capture_output=True, **options)


def wait_until(holds, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := holds()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return value
