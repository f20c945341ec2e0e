"""Hypothesis strategies for sound histories in every dialect, and for damage to them."""

import copy
import json
from itertools import count

from hypothesis import strategies as st


def chat(text, calls):
    made = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
        for id, name, given, _ in calls
    ]
    results = [{"role": "tool", "tool_call_id": id, "content": out} for id, _, _, out in calls]
    return [
        {"role": "assistant", "content": text} | ({"tool_calls": made} if made else {}),
        *results,
    ]


def template(text, calls):
    made = [{"function": {"name": name, "arguments": given}} for _, name, given, _ in calls]
    results = [{"role": "tool", "name": name, "content": out} for _, name, _, out in calls]
    return [{"role": "assistant", "content": text, "tool_calls": made or None}, *results]


def anthropic(text, calls):
    blocks = [{"type": "thinking", "thinking": "", "signature": f"sig {text.lower()}"}]
    if len(calls) == 2:
        id = f"srvtoolu_{text.lower()}"
        blocks.append({"type": "server_tool_use", "id": id, "name": "web_search", "input": {}})
        blocks.append({"type": "web_search_tool_result", "tool_use_id": id, "content": []})
    blocks.append({"type": "text", "text": text})
    blocks += [
        {"type": "tool_use", "id": id, "name": n, "input": given} for id, n, given, _ in calls
    ]
    results = [{"type": "tool_result", "tool_use_id": id, "content": out} for id, *_, out in calls]
    return _turns("assistant", "content", blocks, results)


def bedrock(text, calls):
    uses = [{"toolUse": {"toolUseId": id, "name": n, "input": given}} for id, n, given, _ in calls]
    results = [
        {"toolResult": {"toolUseId": id, "content": [{"text": out}]}} for id, *_, out in calls
    ]
    return _turns("assistant", "content", [{"text": text}, *uses], results)


def gemini(text, calls):
    parts = [
        {"functionCall": {"name": name, "args": given}, "thoughtSignature": "c2ln"}
        for _, name, given, _ in calls
    ]
    results = [
        {"functionResponse": {"name": n, "response": {"output": out}}} for _, n, _, out in calls
    ]
    return _turns("model", "parts", [{"text": text}, *parts], results)


def responses(text, calls):
    items = [
        {"type": "reasoning", "id": f"rs_{text.lower()}", "summary": [], "encrypted_content": "e"},
        {"type": "message", "id": f"msg_{text.lower()}", "role": "assistant", "content": text},
    ]
    for id, name, given, _ in calls:
        call = {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name}
        items.append(call | {"arguments": json.dumps(given)})
    return items + [
        {"type": "function_call_output", "call_id": id, "output": out} for id, *_, out in calls
    ]


def langchain(text, calls):
    made = [{"id": id, "name": name, "args": given} for id, name, given, _ in calls]
    results = [
        {"type": "tool", "data": {"tool_call_id": id, "content": out}} for id, *_, out in calls
    ]
    return [{"type": "ai", "data": {"content": text, "tool_calls": made}}, *results]


def _turns(role, key, blocks, results):
    return [{"role": role, key: blocks}] + ([{"role": "user", key: results}] if results else [])


def _plain(text):
    return {"role": "user", "content": text}


# For each dialect: its key, its request fields, a user's message, and a reply with its results.
SPELLINGS = {
    "openai-chat": ("messages", {}, _plain, chat),
    "chat-template": ("messages", {}, _plain, template),
    "anthropic": ("messages", {"model": "claude-opus-5-5"}, _plain, anthropic),
    "openai-responses": ("input", {}, _plain, responses),
    "gemini": ("contents", {"model": "gemini-3-pro"}, lambda t: {"parts": [{"text": t}]}, gemini),
    "bedrock": ("messages", {"model": "nova-pro"}, lambda t: _plain([{"text": t}]), bedrock),
    "langchain": ("messages", {}, lambda t: {"type": "human", "data": {"content": t}}, langchain),
}


@st.composite
def sound(draw, dialects=tuple(SPELLINGS)):
    """A dialect and a request that its provider takes. Every text is a word of its own."""
    dialect = draw(st.sampled_from(dialects))
    key, fields, user, reply = SPELLINGS[dialect]
    numbers = count()
    messages = []
    for replies in draw(st.lists(st.lists(st.integers(0, 3), max_size=3), min_size=1, max_size=4)):
        messages.append(user(f"ASK_{next(numbers)}_"))
        for width in replies:
            ids = [next(numbers) for _ in range(width)]
            calls = [(f"id{n}", f"tool{n % 3}", {"q": f"ARG_{n}_"}, f"OUT_{n}_") for n in ids]
            messages += reply(f"SAY_{next(numbers)}_", calls)
    return dialect, {**fields, key: messages}


def lists_in(request):
    """The history, and each message's own list of blocks or calls."""
    (messages,) = (value for value in request.values() if isinstance(value, list))
    inner = [value for message in messages for value in message.values()]
    return [messages, *(value for value in inner if isinstance(value, list))]


@st.composite
def damaged(draw, kinds=("lose", "repeat", "move"), dialects=tuple(SPELLINGS)):
    dialect, request = draw(sound(dialects))
    for kind in draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=4)):
        lists = lists_in(request)
        items = lists[0] if draw(st.booleans()) else draw(st.sampled_from(lists))
        if len(items) > 1:
            source, target = (draw(st.integers(0, len(items) - 1)) for _ in range(2))
            item = copy.deepcopy(items[source]) if kind == "repeat" else items.pop(source)
            if kind != "lose":
                items.insert(target, item)
    return dialect, request


def slots(value):
    """Every container and key in a value."""
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


WRONG = [None, True, 0, 1.5, "", " ", "x", [], [None], ["x"], [[]], [{}], {}, {"type": []}]


@st.composite
def mistyped(draw, requests):
    """A request with values of the wrong type, or missing, anywhere in it."""
    dialect, request = draw(requests)
    request = json.loads(json.dumps(request))
    for _ in range(draw(st.integers(1, 3))):
        holder, key = draw(st.sampled_from(list(slots(request)) or [({"": 0}, "")]))
        holder[key] = copy.deepcopy(draw(st.sampled_from(WRONG)))
        if draw(st.integers(0, 9)) == 0:
            del holder[key]
    return dialect, request
