"""Small requests and replies in each dialect, for the tests of linking and of logs."""

from transcript_rules.rules.examples import assistant, text, tool_result, tool_use, user

ASK = user("When is high tide?")
CODE = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "bash_code_execution", "input": {}}
CODE_RESULT = {
    "type": "bash_code_execution_tool_result",
    "tool_use_id": "srvtoolu_1",
    "content": {},
}
RUNNING = [text("Both."), CODE, tool_use()]


def thinking(n):
    return {"type": "thinking", "thinking": f"Thought {n}.", "signature": f"sig{n}"}


def claude(*messages, **fields):
    return {"model": "claude-sonnet-4-5", "max_tokens": 99, "messages": list(messages), **fields}


def claude_reply(*blocks, container=None, stop_reason="tool_use"):
    reply = {"type": "message", "role": "assistant", "content": list(blocks)}
    return {**reply, "stop_reason": stop_reason, "container": container and {"id": container}}


def claude_next(*blocks, ask=ASK):
    return claude(ask, assistant(*blocks), user(tool_result()))


def lost_container():
    """The second request lacks the container that the first reply named."""
    return [(claude(ASK), claude_reply(*RUNNING, container="box_1")), (claude_next(*RUNNING), None)]


def call(id, arguments="{}"):
    return {"id": id, "type": "function", "function": {"name": "tides", "arguments": arguments}}


def calling(*calls, **fields):
    return {"role": "assistant", "content": None, "tool_calls": list(calls), **fields}


def tool(id):
    return {"role": "tool", "tool_call_id": id, "content": "06:10"}


def gpt(*messages, model="gpt-4o"):
    return {"model": model, "messages": list(messages)}


def gpt_reply(message=None, model="gpt-4o-2024-08-06"):
    message = message or {"role": "assistant", "content": "At six."}
    return {"object": "chat.completion", "model": model, "choices": [{"message": message}]}
