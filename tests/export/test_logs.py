"""Exchange logs, recordings, batches and sessions as sources."""

import json

import pytest

import repair
from tests.export.exports import (
    SAMPLES,
    assistant,
    exchange,
    export,
    left_out,
    references,
    user,
    written,
)
from tests.job.logs import broken, rows, sound, write

ASKED = {"model": "m", "max_tokens": 64}


def growing(messages, **fields):
    turns = [n for n, message in enumerate(messages) if message["role"] == "assistant"]
    return [exchange(messages[:n], messages[n], **fields) for n in turns]


def talk(question):
    return [*sound(text=question)["messages"], assistant("Bye.")]


def test_interleaved_conversations_are_each_written_once(tmp_path, out):
    first, second = growing(talk("Oslo?")), growing(talk("Bergen?"))
    mixed = [line for pair in zip(first, reversed(second), strict=True) for line in pair]
    summary = export(write(tmp_path / "log.jsonl", *mixed), out, shape="training")
    assert [row["messages"] for row in written(out)] == [talk("Bergen?"), talk("Oslo?")]
    assert [row["superseded_by"] for row in rows(out)] == [5, None, 5, 2, None, 2]
    assert (summary.clean, summary.exported.left_out) == (6, {"superseded": 4})


def test_each_turn_of_a_log_is_written_once(tmp_path, out):
    log = growing(talk("Oslo?"))
    export(write(tmp_path / "log.jsonl", *log), out, each_turn=True)
    assert written(out) == [line["request"] for line in log]


def test_retries_give_way_and_other_answers_stay(tmp_path, out):
    ask = [user("A number?")]
    log = [
        exchange(ask, None),
        exchange(ask, assistant("One.")),
        exchange(ask, assistant("Two.")),
        exchange(ask, assistant("Two.")),
        exchange(ask, assistant("Two."), model="o3"),
        exchange([*ask, assistant([{"type": "text", "text": "One."}]), user("More?")], None),
    ]
    export(write(tmp_path / "log.jsonl", *log), out)
    assert [row["superseded_by"] for row in rows(out)] == [6, 6, 4, None, None, None]
    assert references(out)[3:] == [[assistant("Two.")], [assistant("Two.")], None]


def test_a_file_of_requests_alone_keeps_them_all(tmp_path, out):
    log = [{"url": "/v1/chat/completions", "request": x["request"]} for x in growing(talk("Oslo?"))]
    export(write(tmp_path / "log.jsonl", *log), out)
    assert written(out) == [line["request"] for line in log]


def test_what_only_the_logs_host_takes_is_mended_unless_it_is_the_target(tmp_path, out):
    messages = [user("Hi."), assistant("Yes?") | {"tool_calls": []}, user("So.")]
    line = exchange(messages, assistant("Bye.")) | {
        "url": "https://api.mistral.ai/v1/chat/completions"
    }
    log = write(tmp_path / "log.jsonl", line)
    export(log, out)
    assert written(out)[0]["messages"][1] == assistant("Yes?")
    export(log, out, target="mistral")
    assert written(out)[0]["messages"] == messages


def test_an_agent_may_change_its_tools_on_the_way(tmp_path, out):
    log = growing(talk("Oslo?"))
    log[-1]["request"]["tools"] = [{"type": "function", "function": {"name": "weather"}}]
    export(write(tmp_path / "log.jsonl", *log), out)
    assert left_out(out) == ["superseded", "superseded", None]


def test_a_record_that_is_left_out_stands_for_no_other(tmp_path, out):
    opening = [user("Hi."), assistant("Yes?")]
    later = exchange([*opening, *broken()["messages"]], assistant("Bye."))
    export(write(tmp_path / "log.jsonl", *growing(opening), later), out, shape="training")
    assert (left_out(out), written(out)) == ([None, "invented"], [{"messages": opening}])


def test_a_reply_that_a_gateway_logged_in_another_dialect_is_joined(tmp_path, out):
    line = exchange([user("Oslo?")], sound()["messages"][1], max_tokens=9)
    export(write(tmp_path / "log.jsonl", line | {"url": "/v1/messages"}), out, "anthropic")
    call = {"type": "tool_use", "id": "call_1", "name": "weather", "input": {"city": "Oslo"}}
    assert references(out) == [[assistant([call])]]


def test_a_batch_is_joined_to_its_output(out):
    summary = export(SAMPLES / "exchanges/batch-openai", out, **ASKED)
    assert (left_out(out), summary.exit_code) == ([None, None, "joined"], 0)
    assert any(references(out))


def test_a_reply_alone_and_a_redacted_request_are_flagged_with_the_reason(tmp_path, out):
    export(SAMPLES / "streams/anthropic.sse", out, **ASKED)
    assert "without its request" in rows(out)[0]["reason"]
    line = json.loads((SAMPLES / "exchanges/litellm-payloads.jsonl").read_text().splitlines()[0])
    line["messages"] = [user("redacted-by-litellm")]
    summary = export(write(tmp_path / "log.jsonl", line), out, **ASKED, prune=True)
    assert summary.flagged == 1 and "redacted" in rows(out)[0]["reason"]


@pytest.mark.parametrize(
    "name",
    ["exchanges/browser.har", "exchanges/cassette.yaml", "sessions/claude-code-stream.jsonl"],
)
def test_a_repair_that_its_file_cannot_hold_is_exported(out, name):
    summary = export(SAMPLES / name, out, "anthropic", **ASKED)
    assert summary.exit_code == 0 and written(out)


def test_a_bare_list_gets_the_container_that_it_had_no_place_for(tmp_path, out):
    code = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "code_execution", "input": {}}
    caller = {"type": "code_execution_20250825", "tool_id": "srvtoolu_1"}
    call = {"type": "tool_use", "id": "toolu_1", "name": "f", "input": {}, "caller": caller}
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "4"}
    messages = [user("Go."), assistant([code, call]) | {"container": {"id": "c1"}}, user([result])]
    assert repair.fix(messages).status == "flagged"
    export(write(tmp_path / "a.jsonl", messages, messages), out, "anthropic", **ASKED)
    assert written(out)[0]["container"] == "c1"


def test_a_session_is_mended_as_its_client_would_and_its_turns_are_whole(tmp_path, out):
    def line(number, role, *content):
        message = {"role": role, "content": list(content), "id": "msg_1", "model": "claude-x"}
        links = {"parentUuid": f"u{number - 1}" if number else None, "uuid": f"u{number}"}
        return {**links, "type": role, "sessionId": "s", "message": message}

    text = {"type": "text", "text": "Hi."}
    call = {"type": "tool_use", "id": "toolu_1", "name": "f", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "4"}
    said = [("user", text), ("assistant", text), ("assistant", call), ("user", result)]
    log = write(tmp_path / "s.jsonl", *(line(n, *each) for n, each in enumerate(said)))
    export(log, out, "anthropic", max_tokens=9)
    messages = [user([text]), assistant([text, call]), user([result])]
    assert written(out) == [{"model": "claude-x", "messages": messages, "max_tokens": 9}]


def test_an_inspect_samples_attachments_are_followed(tmp_path, out):
    log = json.loads((SAMPLES / "sessions/inspect-log.json").read_text())
    call = {"id": "c1", "function": "f", "arguments": {"code": "attachment://b"}}
    log["samples"] = [
        log["samples"][0]
        | {
            "messages": [user("attachment://a"), assistant("") | {"tool_calls": [call]}],
            "attachments": {"a": "The question.", "b": "print(1)"},
        }
    ]
    (tmp_path / "log.json").write_text(json.dumps(log))
    export(tmp_path / "log.json", out, "chat-template", shape="training")
    ask, reply = written(out)[0]["messages"]
    assert ask == user("The question.")
    assert reply["tool_calls"][0]["function"]["arguments"] == {"code": "print(1)"}


def test_no_secret_is_exported(tmp_path, out):
    line = exchange([user("Hi.")], assistant("Yes?"), api_key="sk-secret")
    export(write(tmp_path / "log.jsonl", line | {"headers": {"authorization": "sk-secret"}}), out)
    assert written(out) == [{"model": "gpt-4o", "messages": [user("Hi.")]}]


def test_the_report_says_what_was_left_out(tmp_path, out):
    log = write(tmp_path / "log.jsonl", *growing(talk("Oslo?")))
    export(log, out, shape="training", no_report=False)
    assert "Left out: 2 records that a longer" in (out / "report.html").read_text()
