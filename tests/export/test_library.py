import copy
import json

import polars as pl
import pytest

import repair
from tests.convert.validators import VALIDATORS
from tests.job.logs import broken, sound


def test_convert_repairs_and_leaves_the_record_alone():
    record = broken()
    before = copy.deepcopy(record)
    result = repair.convert(record, to="anthropic", model="m", max_tokens=9)
    VALIDATORS["anthropic"](result.record)
    assert (result.status, result.patch, record) == ("repaired", [], before)
    assert result.record["messages"][2]["content"][0]["type"] == "tool_result"


def test_convert_takes_the_keywords_of_fix():
    flagged = repair.convert({"a": broken()}, to="gemini", path="a", lossless=True)
    assert (flagged.status, flagged.record) == ("flagged", {"a": broken()})
    assert repair.convert({"a": 1}, to="gemini").status == "unreadable"
    with pytest.raises(ValueError, match="choose from"):
        repair.convert(sound(), to="claude")


def test_fix_frame_repairs_json_text_and_keeps_every_row():
    texts = [json.dumps(sound(), indent=1), json.dumps(broken()), "{torn", None, "7"]
    fixed = repair.fix_frame(pl.DataFrame({"n": range(5), "chat": texts}), "chat")
    assert fixed["chat_status"].to_list() == ["clean", "repaired", *["unreadable"] * 3]
    assert json.loads(fixed["chat"][1]) == repair.fix(broken()).record
    assert fixed["chat"].gather([0, 2, 3, 4]).to_list() == [texts[0], *texts[2:]]
    assert fixed["chat_rules"][1].to_list() == ["unanswered-call"]


def test_fix_frame_gives_a_nested_column_the_fields_that_a_repair_needs():
    frame = pl.read_json(json.dumps([broken()]).encode())
    fixed = repair.fix_frame(frame, "messages")
    assert fixed["messages"][0][2]["tool_call_id"] == "call_1"
    assert repair.fix_frame(fixed, "messages")["messages_status"].to_list() == ["clean"]
    flagged = repair.fix_frame(frame, "messages", lossless=True)
    assert flagged["messages_status"][0] == "flagged" and flagged.select(frame.columns).equals(
        frame
    )


def test_fix_frame_flags_a_repair_that_the_type_cannot_hold():
    call = {"type": "tool_use", "id": "toolu_1", "name": "f", "input": {"a": 1}}
    text = [{"type": "text", "text": "Hi."}]
    result = {"type": "tool_result", "tool_use_id": "toolu_0", "content": text}
    turns = [text, [call | {"id": "toolu_0"}], [result], [call], text]
    messages = [{"role": ("user", "assistant")[n % 2], "content": c} for n, c in enumerate(turns)]
    frame = pl.read_json(json.dumps([{"messages": messages}]).encode())
    fixed = repair.fix_frame(frame, "messages")
    assert "JSON text" in fixed["messages_reason"][0] and fixed["messages"].equals(
        frame["messages"]
    )


def test_fix_frame_takes_objects_and_empty_frames_and_names_a_missing_column():
    frame = pl.DataFrame([pl.Series("chat", [broken()], pl.Object)])
    assert repair.fix_frame(frame, "chat")["chat"][0] == repair.fix(broken()).record
    assert repair.fix_frame(frame.clear(), "chat").shape == (0, 4)
    with pytest.raises(ValueError, match="no column 'messages'"):
        repair.fix_frame(frame, "messages")


def test_a_misspelt_keyword_is_refused_with_the_nearest_name(tmp_path):
    frame = pl.DataFrame({"record": [json.dumps(sound())]})
    for call in (
        lambda **options: repair.convert(sound(), to="gemini", **options),
        lambda **options: repair.fix_frame(frame, "record", **options),
        lambda **options: repair.run(tmp_path, out=tmp_path / "out", **options),
    ):
        with pytest.raises(ValueError, match="Did you mean 'lossless'"):
            call(losless=True)


def test_convert_refuses_a_token_limit_that_no_provider_takes():
    with pytest.raises(ValueError, match="1 or more"):
        repair.convert(sound(), to="anthropic", max_tokens=0)


def test_fix_frame_says_to_collect_a_lazy_frame():
    with pytest.raises(TypeError, match="collect"):
        repair.fix_frame(pl.LazyFrame({"record": ["[]"]}), "record")
