"""Runs the cases in `cases/`. A bug report becomes one more case there, with no new Python.

A case states its exact findings. One with no `fixed` must come out unchanged.
"""

import json
from pathlib import Path

import jsonpatch
import pytest
import yaml

import repair


def load_cases():
    for file in sorted(Path(__file__).parent.glob("cases/*.yaml")):
        document = yaml.safe_load(file.read_text())
        for name, case in document["cases"].items():
            # Through JSON, so that YAML's anchors leave no shared objects.
            case = json.loads(json.dumps(document.get("defaults", {}) | case))
            yield pytest.param(case, id=f"{file.stem}/{name}")


def as_record(case, messages):
    return {**case.get("fields", {}), case["key"]: messages} if case.get("key") else messages


def without_our_wording(value):
    """Invented texts are written as the bare marker in the cases."""
    if isinstance(value, dict):
        return {key: without_our_wording(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [without_our_wording(inner) for inner in value]
    return "MARKED" if isinstance(value, str) and value.startswith("[transcript-repair]") else value


@pytest.mark.parametrize("case", list(load_cases()))
def test_case(case):
    record = as_record(case, case["history"])
    before = json.dumps(record)
    options = {"dialect": case.get("dialect"), **case.get("options", {})}

    result = repair.fix(record, **options)

    assert json.dumps(record) == before
    found = [f"{finding.severity} {finding.rule} {finding.path}" for finding in result.findings]
    assert found == case.get("findings", [])
    if "fixed" not in case:
        is_broken = any(line.startswith("error") for line in found)
        assert result.status == ("flagged" if is_broken else "clean")
        assert (result.record, result.patch) == (record, [])
        return
    wanted = as_record(
        case | {"fields": case.get("fields", {}) | case.get("adds", {})}, case["fixed"]
    )
    assert without_our_wording(result.record) == wanted
    assert result.status == "repaired"
    patch, undo = json.loads(json.dumps([result.patch, result.undo]))
    assert jsonpatch.apply_patch(record, patch) == result.record
    assert jsonpatch.apply_patch(result.record, undo) == record
    assert repair.fix(result.record, **options).status == "clean"
