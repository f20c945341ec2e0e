from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from transcript_rules.dialects.bedrock import Bedrock
from transcript_rules.dialects.blocks import RESULT, TEXT, Block
from transcript_rules.dialects.chat import OpenAIChat
from transcript_rules.dialects.gemini import Gemini
from transcript_rules.edits import Edit, Insert, Move, Place
from transcript_rules.faults import Fault, Fix
from transcript_rules.findings import INVENTS, LOSSLESS, WARNING
from transcript_rules.rules import examples as ex
from transcript_rules.rules.rule import Rule
from transcript_rules.values import MARKER, dig

RULE = Rule(
    "mixed-result-turn",
    "The user's content comes with tool results, and this model wants them apart.",
    "An error for Llama and Mistral on Bedrock, and for text after a response in the last "
    "content on Gemini 3 and later. A warning elsewhere on Gemini, and for a user message "
    "directly after a tool message on Mistral's own API.",
    "The client appends a reminder, or the user's next words, to its tool results.",
    provider_errors=(
        "Conversation blocks and tool result blocks cannot be provided in the same turn",
        "Requests ending with a model turn are not supported",
        "Unexpected role 'user' after role 'tool'",
    ),
    strategies={
        "split": "Gemini: move the text to a content of its own.",
        "separate": "Bedrock and Mistral: put a short marked assistant text between them.",
    },
    example=ex.gemini(
        ex.GEMINI_ASK, ex.GEMINI_CALL, ex.gemini_response("tides", {"text": "Hurry."})
    ),
)
_BRIDGE = f"{MARKER} No reply to these results was recorded."
_MESSAGE = "This content comes in the same turn as tool results."


@RULE.check(Gemini, "results")
def gemini(outline: Gemini) -> Iterator[Fault]:
    answering = set()
    texts: dict[int, list[Block]] = {}
    for turn in outline.turns:
        for block in () if turn.is_reply else turn.blocks:
            index = int(block.path[1])
            if block.kind == RESULT:
                answering.add(index)
            elif block.kind == TEXT and index in answering:
                texts.setdefault(index, []).append(block)
    for index, blocks in texts.items():
        severity = (index == len(outline.messages) - 1 and outline.since(3)) or WARNING
        moves = [Move(block.path, outline.new_message(index + 1)) for block in blocks]
        yield RULE.fault(blocks[0].path, _MESSAGE, Fix("split", LOSSLESS, moves), severity=severity)


@RULE.check(Bedrock, "results")
def bedrock(outline: Bedrock) -> Iterator[Fault]:
    severity = outline.for_families("llama", "mistral")
    for turn in outline.turns if severity else ():
        results = [block for block in turn.blocks if block.kind == RESULT]
        others = [block for block in turn.blocks if block.kind not in (RESULT, "cachePoint")]
        if results and others and not turn.is_reply:
            end = int(results[-1].path[1]) + 1
            edits: list[Edit] = [Insert(outline.new_message(end, is_reply=True), {TEXT: _BRIDGE})]
            edits += [
                Move(b.path, outline.new_message(end)) for b in others if int(b.path[1]) < end
            ]
            separate = Fix("separate", INVENTS, edits)
            yield RULE.fault(others[0].path, _MESSAGE, separate, severity=severity)


@RULE.check(OpenAIChat, "target")
def mistral(outline: OpenAIChat) -> Iterator[Fault]:
    roles = [dig(message, "role") for message in outline.messages]
    for index, pair in enumerate(pairwise(roles) if outline.target == "mistral" else (), 1):
        if pair == ("tool", "user"):
            path = (outline.key, index)
            edits = [Insert(Place(path), {"role": "assistant", "content": _BRIDGE})]
            yield RULE.fault(path, _MESSAGE, Fix("separate", INVENTS, edits), severity=WARNING)
