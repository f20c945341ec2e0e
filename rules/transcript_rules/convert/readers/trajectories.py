"""Benchmark runs: tau2-bench, SWE-agent, mini-swe-agent and Harbor's ATIF."""

from __future__ import annotations

from transcript_rules.convert import media
from transcript_rules.convert.neutral import Content, Conversation, Part, Reasoning, Result, Role
from transcript_rules.convert.readers import base, openai_chat, openai_responses
from transcript_rules.values import Object, Path, dig, list_of, text_of

_SOURCES: dict[str, Role] = {"system": "system", "agent": "assistant"}


def _read_tau2_message(conversation: Conversation, path: Path, message: Object) -> None:
    role = message.get("role")
    if message.get("tool_messages"):
        for place, inner in base.objects(
            conversation, message["tool_messages"], (*path, "tool_messages")
        ):
            _read_tau2_result(conversation, place, inner)
    elif role == "tool":
        _read_tau2_result(conversation, path, message)
    elif role == "user" and message.get("tool_calls"):
        conversation.report((*path, "tool_calls"), "The simulated user's own calls were left out.")
        if message.get("content"):
            openai_chat.read_message(conversation, path, {**message, "tool_calls": None})
    else:
        openai_chat.read_message(conversation, path, message)


def _read_tau2_result(conversation: Conversation, path: Path, message: Object) -> None:
    if message.get("requestor") == "user":
        conversation.report(path, "The result of the simulated user's own call was left out.")
        return
    parts = base.text((*path, "content"), message.get("content"))
    result = Result(path, base.id_of(message.get("id")), parts, is_error=bool(message.get("error")))
    conversation.add(path, "user", [result])


def _read_swe_agent_message(conversation: Conversation, path: Path, message: Object) -> None:
    ids = list_of(message.get("tool_call_ids"))
    if message.get("role") == "tool" and ids:
        parts = base.content(message.get("content"), (*path, "content"), openai_chat.read_part)
        conversation.add(
            path, "user", [Result(path, base.id_of(ids[0]), parts, shared=len(ids) > 1)]
        )
    else:
        openai_chat.read_message(conversation, path, message)


def _read_mini_message(conversation: Conversation, path: Path, message: Object) -> None:
    if "role" not in message:  # A run on the Responses API stores items, and whole responses.
        whole = message.get("object") == "response"
        items, where = (message.get("output"), (*path, "output")) if whole else (message, path)
        for place, item in base.objects(conversation, items, where):
            openai_responses.read_item(conversation, place, item)
    elif message["role"] != "exit":  # The run's outcome, which no model saw.
        openai_chat.read_message(conversation, path, message)


def read_atif(conversation: Conversation, request: Object) -> None:
    for path, step in base.objects(conversation, request.get("steps"), ("steps",)):
        parts: list[Part] = [
            *base.content(step.get("message"), (*path, "message"), _read_atif_part)
        ]
        if thought := text_of(step.get("reasoning_content")):
            parts.insert(0, Reasoning((*path, "reasoning_content"), thought))
        parts += openai_chat.read_calls(path, step, "tool_calls")
        turn = conversation.add(path, _SOURCES.get(text_of(step.get("source")), "user"), parts)
        results, where = dig(step, "observation", "results"), (*path, "observation", "results")
        answerable = len(turn.calls) - sum(
            bool(dig(each, "source_call_id")) for each in list_of(results)
        )
        for place, entry in base.objects(conversation, results, where):
            output = base.content(entry.get("content"), (*place, "content"), _read_atif_part)
            call_id = base.id_of(entry.get("source_call_id"))
            if call_id or answerable > 0:
                answerable -= not call_id
                conversation.add(
                    place, "user", [Result(place, call_id, output, shared=not call_id)]
                )
            elif output:  # What the environment showed, with no call.
                conversation.add(place, "user", [*output])
    tools = dig(request, "agent", "tool_definitions")
    base.read_tools(conversation, tools, ("agent", "tool_definitions"))
    base.read_tools(conversation, request.get("tools"), ("tools",))


def _read_atif_part(path: Path, part: Object) -> list[Content]:
    if source := dig(part, "source", "path"):
        return [media.linked(path, source, part["source"].get("media_type"))]
    return openai_chat.read_part(path, part)


read_tau2 = openai_chat.reader(_read_tau2_message)
read_swe_agent = openai_chat.reader(_read_swe_agent_message)
read_mini_swe_agent = openai_chat.reader(_read_mini_message)
