"""Is assembly linear? Times one call whose argument arrives in 20-byte fragments.

python benchmarks/assembly.py [SMALL_MB LARGE_MB]
"""

import json
import sys
import time
from itertools import chain, repeat

from transcript_rules.streams import assemble

FRAGMENT = "x" * 20


def anthropic():
    def piece(text):
        delta = {"type": "input_json_delta", "partial_json": text}
        return {"type": "content_block_delta", "index": 0, "delta": delta}

    call = {"type": "tool_use", "id": "toolu_1", "name": "write", "input": {}}
    opening = [
        {"type": "message_start", "message": {"id": "msg_1"}},
        {"type": "content_block_start", "index": 0, "content_block": call},
        piece('{"text": "'),
    ]
    closing = [piece('"}'), {"type": "content_block_stop", "index": 0}, {"type": "message_stop"}]
    return opening, piece(FRAGMENT), closing


def openai_chat():
    def piece(text, **choice):
        call = {"index": 0, "id": "call_1", "function": {"name": "write", "arguments": text}}
        return {"choices": [{"delta": {"tool_calls": [call]}, **choice}]}

    return [piece('{"text": "')], piece(FRAGMENT), [piece('"}', finish_reason="tool_calls")]


def openai_responses():
    def piece(text):
        return {"type": "response.function_call_arguments.delta", "output_index": 0, "delta": text}

    call = {"type": "function_call", "call_id": "call_1", "name": "write", "arguments": ""}
    opening = [{"type": "response.output_item.added", "item": call}, piece('{"text": "')]
    # This end has no output of its own, so the result must come from the fragments.
    return opening, piece(FRAGMENT), [piece('"}'), {"type": "response.incomplete"}]


def gemini():
    def piece(call, **candidate):
        return {"candidates": [{"content": {"parts": [{"functionCall": call}]}, **candidate}]}

    more = {"partialArgs": [{"jsonPath": "$.text", "stringValue": FRAGMENT}], "willContinue": True}
    opening = [piece({"name": "write", "willContinue": True})]
    return opening, piece(more), [piece({}, finishReason="STOP")]


def seconds(dialect, megabytes):
    def line(event):
        return f"data: {json.dumps(event)}\n"

    opening, middle, closing = dialect()
    size = int(megabytes * 1_000_000)
    count = size // len(FRAGMENT)
    lines = chain(map(line, opening), repeat(line(middle), count), map(line, closing))
    start = time.process_time()
    reply = assemble(lines)
    elapsed = time.process_time() - start
    assert FRAGMENT * count in json.dumps(reply.response), "the argument was not rebuilt"
    assert not any(finding.severity == "error" for finding in reply.findings), reply.findings
    return elapsed


if __name__ == "__main__":
    small, large = map(float, sys.argv[1:] or (5, 50))
    for dialect in (anthropic, openai_chat, openai_responses, gemini):
        few, many = seconds(dialect, small), seconds(dialect, large)
        print(
            f"{dialect.__name__:17} {small:g} MB {few:6.2f} s   {large:g} MB {many:6.2f} s"
            f"   ratio {many / few:.1f}",
            flush=True,
        )
