"""Which exchanges of a log another one repeats, as keys that can be looked up."""

from __future__ import annotations

from typing import NamedTuple

from transcript_rules.convert import shapes
from transcript_rules.convert.neutral import Call, Conversation, Text
from transcript_rules.convert.readers import READERS
from transcript_rules.convert.schemas import decoded
from transcript_rules.exchanges.digests import Prefixes, digest
from transcript_rules.values import Json, Object

# What makes two histories with the same messages different conversations.
_SETTING = (
    *("system", "instructions", "systemInstruction", "system_instruction", "tools", "toolConfig"),
    *("previous_response_id", "conversation", "prompt", "cachedContent"),
)


class Keys(NamedTuple):
    own: list[bytes]
    """Whoever holds one of these holds all of this exchange."""
    held: list[bytes]
    """This exchange, and each earlier one that it repeats."""
    length: int


def keys_of(request: Object, dialect: str, model: str | None, prefixes: Prefixes) -> Keys:
    """For a request that ends with its reply, if it got one.

    Agents revise their prompt and tools as they go, so once there has been a call, the messages
    alone show that a longer history is the same conversation. Before that, they could be another
    trial of one question, and the setting must match too.
    """
    messages = shapes.messages_of(request, dialect)
    before = prefixes.of(messages, dialect)
    setting = digest([model, *map(request.get, _SETTING)])
    held, own, has_calls = [], [], False
    for start, end in shapes.replies(messages):
        said, calls = _gist(messages[start:end], dialect)
        has_calls = has_calls or bool(calls)
        asked = before[start] + setting
        answered = before[start] + digest([said, calls])
        if end == len(messages):
            own = [answered + setting, answered]
        held += [asked, answered if has_calls and not own else answered + setting]
    if not own:
        own = [before[-1] + setting]
        held += own
    return Keys(own, held, len(messages))


def _gist(reply: list[Json], dialect: str) -> tuple[str, list[Json]]:
    """A reply's text and calls, which stay the same however a client spells them."""
    conversation = Conversation()
    READERS[dialect](conversation, {shapes.history_key(dialect): reply})
    parts = [part for turn in conversation.turns for part in turn.parts]
    text = "".join(part.text for part in parts if isinstance(part, Text))
    calls = [[part.name, decoded(part.arguments)] for part in parts if isinstance(part, Call)]
    return "".join(text.split()), calls
