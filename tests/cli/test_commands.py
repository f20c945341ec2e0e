import json
import os
import pty
import shlex
import subprocess
import sys

import pytest

from tests.job.logs import COMMAND, broken, command, jsonl, lines, mixed, rows, sound, write
from transcript_rules.rules import RULES


@pytest.mark.parametrize(
    ("records", "arguments", "code"),
    [
        ([sound()], ["check"], 0),
        ([broken()], ["check"], 1),
        ([broken()], ["check", "--ignore", "unanswered-call"], 0),
        ([broken()], ["fix", "--out", "out"], 0),
        ([broken()], ["fix", "--out", "out", "--lossless"], 1),
        ([broken()], ["fix", "--out", "out", "--strategy", "unanswered-call=flag"], 1),
        ([sound(), b"?\n"], ["fix", "--out", "out"], 1),
        ([sound()], ["fix"], 2),
        ([sound()], ["fix", "--out", "a.jsonl"], 2),
        ([sound()], ["fix", "--out", "out", "--in-place", "--format", "jsonl"], 2),
        ([sound()], ["check", "missing.jsonl"], 2),
        ([sound()], ["check", "--dialect", "antropic"], 2),
        ([sound()], ["check", "--strategy", "flag"], 2),
        ([sound()], ["check", "--path", "a..b"], 2),
        ([sound()], ["check", "--max-record-size", "big"], 2),
    ],
)
def test_exit_codes(tmp_path, cli, records, arguments, code):
    result = cli(*arguments, write(tmp_path / "a.jsonl", *records))
    assert result.exit_code == code
    assert (result.stdout == "", result.stderr.count("\n")) == (code == 2, int(code == 2))


def test_check_says_where_what_and_what_next(tmp_path, cli):
    write(tmp_path / "my logs/a.jsonl", sound(), *[broken()] * 50)
    printed = cli("check", "my logs", "--target", "azure").stdout.splitlines()
    assert printed[0].startswith("my logs/a.jsonl:2 unanswered-call ")
    assert "51 records in 1 file: 1 clean, 50 repairable." in printed and len(printed) < 35
    assert os.listdir(tmp_path) == ["my logs"]
    steps = [shlex.split(line.partition("transcript-repair")[2]) for line in printed[-3:]]
    assert [(step[0], cli(*step).exit_code) for step in steps] == [
        ("fix", 0),
        ("show", 1),
        ("rules", 0),
    ]


def test_check_writes_tables_but_no_cleaned_data(tmp_path, out, cli):
    result = cli("check", write(tmp_path / "a.jsonl", broken()), "--out", out, "--json")
    assert json.loads(result.stdout) == json.loads((out / "summary.json").read_text())
    assert rows(out)[0]["status"] == "repairable" and not (out / "cleaned").exists()


def test_standard_input(out):
    assert command("fix", "-", "--out", out, input=jsonl(sound())).returncode == 0
    assert command("fix", "-", "--out", out, input=jsonl(sound("other"))).returncode == 0
    assert lines(out / "cleaned/stdin.jsonl") == [sound("other")]


@pytest.mark.parametrize("column", [list, json.dumps])
def test_show_marks_the_fault_in_place_and_gives_the_diff(tmp_path, cli, column):
    log = write(tmp_path / "a.jsonl", sound(), {"messages": column(broken()["messages"])})
    printed = cli("show", log).stdout.splitlines()
    mark = next(n for n, line in enumerate(printed) if "^ error unanswered-call" in line)
    assert "call weather [call_1]" in printed[mark - 1] and printed[mark + 1] == "2 assistant"
    assert any(line.startswith("+") and "[transcript-repair]" in line for line in printed)


@pytest.mark.parametrize(("id", "line"), [("1", 2), ("3", 3), ("a.jsonl:1", 1), ("x:9", 3)])
def test_show_finds_a_record_by_id_or_key(tmp_path, cli, id, line):
    log = write(tmp_path / "a.jsonl", sound("a"), sound("1"), sound("x:9"))
    assert cli("show", log, id).stdout.startswith(f"a.jsonl:{line} ")
    assert cli("show", log, "absent").exit_code == 2


@pytest.mark.parametrize("arguments", [["check"], ["show"], ["show", "--full"]])
def test_control_characters_never_reach_the_terminal(tmp_path, cli, arguments):
    hostile = "\x1b]0;title\x07\x9b2J\r\u202e"
    record = broken(hostile + "\ud800", hostile)
    record["messages"][1]["tool_calls"][0] |= {"id": hostile}
    record["messages"][1]["tool_calls"][0]["function"]["name"] = hostile
    result = cli(*arguments, write(tmp_path / f"{hostile}.jsonl", record))
    assert result.exit_code == 1 and "\\x1b]0;title" in result.stdout
    assert not set(result.output) & set("\x1b\x07\x9b\r\u202e")


def test_the_catalogue(cli):
    assert [line.split()[0] for line in cli("rules").stdout.splitlines()] == list(RULES)
    assert "unanswered-call" in cli("rules", "unanswered-call").stdout
    assert "'unanswered-call'" in cli("rules", "unanswerd-call").stderr


def test_a_closed_pipe_changes_no_exit_code(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [*COMMAND, "check", write(tmp_path / "a.jsonl", sound())]
    result = subprocess.run(arguments, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, b"")


def test_progress_shows_on_a_terminal(tmp_path):
    script = "from repair.cli import main, terminal\nterminal._SECONDS_BEFORE_PROGRESS = 0\nmain()"
    arguments = [sys.executable, "-c", script, "check", write(tmp_path / "a.jsonl", *mixed(999))]
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    result = subprocess.run(arguments, stdout=subprocess.PIPE, stderr=theirs, env=environment)
    assert b"kB" in os.read(ours, 9999) and b"kB" not in result.stdout
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("arguments", [["--help"], ["check", "a.jsonl"]])
def test_a_small_job_imports_no_heavy_library(tmp_path, arguments):
    write(tmp_path / "a.jsonl", sound())
    words = [sys.executable, "-X", "importtime", "-m", "repair", *arguments]
    trace = subprocess.run(words, capture_output=True, text=True, cwd=tmp_path, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in trace.splitlines()}
    assert "click" in imported
    assert not imported & {"pyarrow", "polars", "pydantic", "rich", "yaml", "jinja2", "fsspec"}


def test_one_bad_file_does_not_hide_the_faults_of_others(tmp_path, cli):
    write(tmp_path / "a.jsonl", *[{"no": "history"}] * 99)
    write(tmp_path / "b.jsonl", broken())
    assert "b.jsonl:1 unanswered-call" in cli("check", ".").stdout
