"""One whole stream of each dialect: some text, then a call."""

import json

ARGUMENTS = {"port": "Oban", "days": 2}
FRAGMENTS = ['{"port": "Ob', 'an", "da', 'ys": 2}']


def sse(events, *, named=False):
    return "".join(
        (f"event: {event['type']}\n" if named else "")
        + f"data: {event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)}\n\n"
        for event in events
    )


def rules(reply):
    return [(finding.rule, finding.severity) for finding in reply.findings]


def block(index, body, *deltas):
    return [
        {"type": "content_block_start", "index": index, "content_block": body},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index},
    ]


def anthropic(fragments=FRAGMENTS, stop_reason="tool_use", reply="1"):
    message = {"id": f"msg_{reply}", "type": "message", "role": "assistant", "model": "claude"}
    usage = {"input_tokens": 9, "output_tokens": 1}
    citation = {
        "type": "char_location",
        "cited_text": "06:10",
        "document_index": 0,
        "start_char_index": 0,
        "end_char_index": 5,
    }
    container = {"id": "container_1", "expires_at": "2030-01-01T00:00:00Z"}
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        *block(
            0,
            {"type": "thinking", "thinking": "", "signature": ""},
            {"type": "thinking_delta", "thinking": "Tides."},
            {"type": "signature_delta", "signature": "c2ln"},
        ),
        *block(
            1,
            {"type": "text", "text": ""},
            {"type": "text_delta", "text": 'Checking {"the" \\ '},
            {"type": "text_delta", "text": "tide\u2028é."},
            {"type": "citations_delta", "citation": citation},
        ),
        *block(
            2,
            {"type": "tool_use", "id": "toolu_1", "name": "tide", "input": {}},
            *({"type": "input_json_delta", "partial_json": text} for text in fragments),
        ),
        {
            "type": "message_delta",
            "delta": {"stop_reason": stop_reason, "container": container},
            "usage": {"output_tokens": 30},
        },
        {"type": "message_stop"},
    ]


def chunk(delta, finish_reason=None, reply="1", index=0):
    return {
        "id": f"chatcmpl-{reply}",
        "object": "chat.completion.chunk",
        "created": 1,
        "model": "gpt",
        "choices": [{"index": index, "delta": delta, "finish_reason": finish_reason}],
    }


def chat(fragments=FRAGMENTS, stop_reason="tool_calls", reply="1"):
    call = {"index": 0, "id": "call_1", "type": "function", "function": {"name": "tide"}}
    deltas = [
        {"role": "assistant", "content": "Checking "},
        {"content": "the tide."},
        {"tool_calls": [call]},
        *({"tool_calls": [{"index": 0, "function": {"arguments": text}}]} for text in fragments),
    ]
    return [*(chunk(delta, reply=reply) for delta in deltas), chunk({}, stop_reason, reply)]


def responses(fragments=FRAGMENTS, status="completed", reply="1"):
    def event(kind, index, **fields):
        return {"type": f"response.{kind}", "output_index": index, **fields}

    response = {"id": f"resp_{reply}", "object": "response", "status": "in_progress", "output": []}
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "ZW5j"}
    part = {"type": "output_text", "text": "", "annotations": []}
    message = {"type": "message", "id": "msg_1", "role": "assistant", "content": []}
    call = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "tide"}
    output = [
        reasoning,
        {**message, "content": [{**part, "text": "Checking the tide."}]},
        {**call, "arguments": "".join(fragments)},
    ]
    return [
        {"type": "response.created", "response": response},
        event("output_item.added", 0, item=reasoning),
        event("output_item.done", 0, item=reasoning),
        event("output_item.added", 1, item=message),
        event("content_part.added", 1, content_index=0, part=part),
        event("output_text.delta", 1, content_index=0, delta="Checking "),
        event("output_text.delta", 1, content_index=0, delta="the tide."),
        event("output_item.done", 1, item=output[1]),
        event("output_item.added", 2, item={**call, "arguments": ""}),
        *(event("function_call_arguments.delta", 2, delta=text) for text in fragments),
        event("output_item.done", 2, item=output[2]),
        {
            "type": f"response.{status}",
            "response": {**response, "status": status, "output": output},
        },
    ]


def candidate(*parts, **fields):
    return {"candidates": [{"content": {"role": "model", "parts": list(parts)}, **fields}]}


def gemini(reply="1"):
    call = {"functionCall": {"name": "tide", "args": ARGUMENTS}, "thoughtSignature": "c2ln"}
    events = [
        candidate({"text": "Checking "}),
        candidate({"text": "the tide."}),
        candidate(call, finishReason="STOP"),
    ]
    return [{**event, "responseId": reply} for event in events]


WHOLE = {
    "anthropic": anthropic,
    "openai-chat": chat,
    "openai-responses": responses,
    "gemini": gemini,
}
