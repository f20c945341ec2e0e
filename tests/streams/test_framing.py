import io
import json
from itertools import count

import pytest

from tests.streams.samples import WHOLE, anthropic, candidate, chat, chunk, gemini, rules, sse
from transcript_rules.streams import assemble, response_dialect, split_replies, stream_dialect

COMMAND = """[me@box]$ curl -N localhost/v1 -d '
{"model": "m", "messages": [
  {"role": "user", "content": "hi"}]}'
HTTP/2 200

"""


def wrapped(text, width):
    lines = text.split("\n")
    return "\n".join(
        line[at : at + width] for line in lines for at in range(0, len(line) or 1, width)
    )


def spread(event):
    return "".join(f"data: {line}\n" for line in json.dumps(event, indent=0).split("\n")) + "\n"


SPELLINGS = {
    "plain": sse,
    "bytes with a BOM": lambda events: sse(events).encode("utf-8-sig"),
    "CRLF": lambda events: sse(events).replace("\n", "\r\n"),
    "CR, read as a binary file": lambda events: io.BytesIO(
        sse(events).replace("\n", "\r").encode()
    ),
    "no spaces or blank lines": lambda events: (
        sse(events).replace("data: ", "data:").replace("\n\n", "\n")
    ),
    "comments": lambda events: sse(events).replace("\n\n", "\n\n: waiting\n\n"),
    "pasted": lambda events: COMMAND + wrapped(sse(events), 40).rstrip() + "\n[me@box]$ ",
    "wrapped at every place": lambda events: wrapped(sse(events), 7),
    "an event over several data lines": lambda events: "".join(map(spread, events)),
    "JSONL": lambda events: "".join(json.dumps(event) + "\n" for event in events),
    "an array": lambda events: json.dumps(events, indent=2),
    "an array on one line": json.dumps,
    "a proxy's pairs": lambda events: [{"event": "message", "data": event} for event in events],
}


@pytest.mark.parametrize("dialect", WHOLE)
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_reply(dialect, spelling):
    events = WHOLE[dialect]()
    reply = assemble(SPELLINGS[spelling](events))
    assert (reply.dialect, reply.findings) == (dialect, [])
    assert reply.response == assemble(events, dialect=dialect).response
    assert stream_dialect(SPELLINGS[spelling](events)) == dialect
    assert response_dialect(reply.response) == dialect


@pytest.mark.parametrize("gap", ["\n\n", "\n"])
@pytest.mark.parametrize("damage", ['{"choices": [{"del', '{"choices": [', "<html>", "42"])
def test_a_damaged_event_is_skipped_and_the_rest_is_read(damage, gap):
    events = chat()
    reply = assemble(sse([events[0], damage, *events[1:]]).replace("\n\n", gap))
    assert rules(reply) == [("malformed-event", "error")]
    assert f"line {1 + len(gap)} " in reply.findings[0].message
    assert reply.response == assemble(events).response


def test_bytes_that_are_not_utf8_are_reported():
    reply = assemble(sse(chat()).encode().replace(b"the tide", b"the t\xefde"))
    assert rules(reply) == [("malformed-event", "error")]


def test_a_cut_array_keeps_its_whole_elements():
    reply = assemble(json.dumps(gemini(), indent=2)[:-60])
    assert rules(reply) == [("truncated-stream", "error")]
    assert reply.response["candidates"][0]["content"]["parts"] == [{"text": "Checking the tide."}]


@pytest.mark.parametrize("dialect", WHOLE)
@pytest.mark.parametrize("cut", [0, 1])
def test_replies_are_split_with_their_lines(dialect, cut):
    first, second = WHOLE[dialect](reply="1"), WHOLE[dialect](reply="2")
    first = first[: len(first) - cut]
    one, two = split_replies(sse(first) + sse(second))
    assert (one.line, two.line) == (1, 2 * len(first) + 1)
    assert rules(one) == [("truncated-stream", "error")] * cut
    assert (two.response, two.findings) == (assemble(second).response, [])


def test_replies_of_several_dialects_and_without_ids_are_split():
    short = [candidate({"text": "Yes."}, finishReason="STOP")]
    text = sse(anthropic(), named=True) + sse([*chat(), "[DONE]"] * 2) + sse(short * 2)
    replies = list(split_replies(text))
    assert [reply.dialect for reply in replies] == [
        "anthropic",
        *["openai-chat"] * 2,
        *["gemini"] * 2,
    ]
    assert not any(reply.findings for reply in replies)


def test_a_new_id_on_every_chunk_splits_nothing():
    events = [chunk({"role": "assistant", "content": "a"}, reply=number) for number in range(3)]
    (reply,) = split_replies([*events, chunk({}, "stop", reply=3)])
    assert reply.response["choices"][0]["message"]["content"] == "aaa"


def test_splitting_is_lazy():
    endless = (event for number in count() for event in anthropic(reply=number))
    assert next(split_replies(endless)).response["id"] == "msg_0"


def test_assemble_says_that_it_left_a_second_reply():
    reply = assemble(anthropic() + anthropic(reply="2"))
    assert (reply.response["id"], rules(reply)) == ("msg_1", [("malformed-event", "error")])


@pytest.mark.parametrize("text", ["", "data: a, b\n", '{"messages": []}', '{"error": "none"}'])
def test_other_text_is_no_stream(text):
    assert stream_dialect(text) is None
    assert rules(assemble(text)) == [("truncated-stream", "error")]


def test_a_whole_response_is_no_stream():
    assert stream_dialect(json.dumps(assemble(chat()).response)) is None


def test_an_unknown_dialect_is_refused():
    with pytest.raises(ValueError, match="choose from anthropic"):
        assemble("", dialect="bedrock")
