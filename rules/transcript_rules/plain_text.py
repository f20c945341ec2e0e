"""Notices tool use that is written as plain text, where there is no pairing to judge."""

from __future__ import annotations

import re

from transcript_rules.outline import Outline

CALL_IN_TEXT = re.compile(
    r"<(?:tool_call|tool_use|tool_code|function_calls?|functioncall|execute_\w+|\|python_tag\|)>"
    r"|<function=|<invoke name=|\[TOOL_CALLS\]|\nAction Input:"
)
RESULT_IN_TEXT = re.compile(
    r"\s*(?:<(?:tool_response|tool_result|function_results?|returncode)>"
    r"|Observation:|OBSERVATION:|FUNCTION RESPONSE:|EXECUTION RESULT of)"
)


def shows_tool_use(role: str, text: str) -> bool:
    if role == "assistant":
        return CALL_IN_TEXT.search(text) is not None
    return role == "user" and RESULT_IN_TEXT.match(text) is not None


def notice(outline: Outline) -> None:
    """Mark a history as not checked, and keep the results of its text calls from being orphans."""
    if outline.calls and not any(result.by_position for result in outline.orphans):
        return
    tagged = set()
    for path, role, text in outline.texts():
        if not shows_tool_use(role, text):
            continue
        if role == "assistant":
            tagged.add(path[1])
        if not outline.calls and outline.unchecked is None:
            outline.unchecked = (path, "its tool use is written as plain text")
    for result in outline.orphans if tagged else ():
        index = result.path[1]
        if isinstance(index, int) and index - 1 in tagged:
            result.needs_call = None
            tagged.add(index)
