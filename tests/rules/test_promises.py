"""The product's promises, held against generated histories."""

import json
import re

import jsonpatch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import repair
from tests.rules import histories
from tests.rules.test_cases import as_record, load_cases

seeded = settings(
    max_examples=400, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
WRITTEN = [
    (p.values[0].get("dialect"), as_record(p.values[0], p.values[0]["history"]))
    for p in load_cases()
]


def words(value, kinds):
    return set(re.findall(rf"(?:{kinds})_\d+_", json.dumps(value)))


def errors(findings):
    return [finding for finding in findings if finding.severity == "error"]


def assert_accounted_for(record, dialect):
    """A record has one status that tells the truth, and its repair is checked and reversible."""
    before = json.dumps(record)
    result = repair.fix(record, dialect=dialect)
    assert json.dumps(record) == before
    assert "internal-error" not in [finding.rule for finding in result.findings]
    if result.status != "repaired":
        assert (json.dumps(result.record), result.patch) == (before, [])
        assert result.status == "unreadable" or bool(errors(result.findings)) == (
            result.status == "flagged"
        )
        return result
    assert errors(result.findings)
    assert repair.fix(result.record, dialect=dialect).status == "clean"
    assert repair.fix(json.loads(before), dialect=dialect).record == result.record
    patch, undo = json.loads(json.dumps([result.patch, result.undo]))
    assert jsonpatch.apply_patch(record, patch) == result.record
    assert jsonpatch.apply_patch(json.loads(json.dumps(result.record)), undo) == record
    return result


@seeded
@given(histories.sound())
def test_no_false_alarm(case):
    dialect, request = case
    for result in (repair.fix(request, dialect=dialect), repair.fix(request)):
        assert (result.status, result.record) == ("clean", request)


@seeded
@given(histories.damaged())
def test_damage_is_repaired_and_nobody_s_words_are_lost(case):
    dialect, request = case
    result = assert_accounted_for(request, dialect)
    assert words(result.record, "ASK|SAY|ARG") == words(request, "ASK|SAY|ARG")
    if lost := words(request, "OUT") - words(result.record, "OUT"):
        assert any(finding.effect == "removes" for finding in result.findings)
        assert lost <= words(result.undo, "OUT")


@seeded
@given(
    histories.damaged(
        ("repeat", "move"), ("openai-chat", "anthropic", "openai-responses", "bedrock")
    )
)
def test_a_result_is_moved_and_never_replaced(case):
    dialect, request = case
    result = repair.fix(request, dialect=dialect)
    assert words(result.record, "OUT") == words(request, "OUT")


@seeded
@given(histories.damaged())
def test_lossless_neither_invents_nor_removes(case):
    dialect, request = case
    result = repair.fix(request, dialect=dialect, lossless=True)
    assert words(result.record, "ASK|SAY|ARG|OUT") == words(request, "ASK|SAY|ARG|OUT")
    assert "[transcript-repair]" not in json.dumps(result.record)


@settings(seeded, max_examples=1500)
@given(histories.mistyped(histories.damaged() | st.sampled_from(WRITTEN)))
def test_a_wrong_type_anywhere_never_crashes_a_rule(case):
    dialect, request = case
    assert_accounted_for(request, dialect)


def test_odd_values_and_unknown_keys_survive_a_repair():
    odd = {"big": 10**30, "nan": float("nan"), "text": "\ud800\u2028", "a/b~": [None]}
    reply, _ = histories.chat("Hm.", [("a", "look", {}, "")])
    result = repair.fix({"odd": odd, "messages": [reply | odd, {"role": "user", "content": "Hi."}]})
    assert result.status == "repaired"
    assert json.dumps([result.record["odd"], result.record["messages"][0]]) == json.dumps(
        [odd, reply | odd]
    )


def test_a_gap_under_one_constant_id_is_repaired_however_long_the_history():
    ask = {"role": "user", "content": "Go on."}
    steps = [histories.anthropic(f"s{n}", [("same", "look", {}, f"OUT_{n}_")]) for n in range(150)]
    record = {"messages": [ask, steps[0][0], ask, *(m for step in steps[1:] for m in step)]}
    result = assert_accounted_for(record, "anthropic")
    assert result.status == "repaired"
    assert words(result.record, "OUT") == words(record, "OUT")
