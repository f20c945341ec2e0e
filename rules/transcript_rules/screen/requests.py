"""Screens a request that is already parsed."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache
from importlib import import_module
from typing import Annotated, Any

import msgspec

from transcript_rules.history import History
from transcript_rules.screen.shapes import Screen
from transcript_rules.values import Object

_MODULES = {"openai-chat": "chat", "anthropic": "anthropic", "openai-responses": "responses"}
# Request fields that a rule reads and that no screen looks at.
_TELLING_KEYS = frozenset(("thread", "conversation"))


@cache
def screen_for(dialect: str) -> tuple[Screen, Any] | None:
    """A dialect's screen, and the type of its history. Each is built when it is first met."""
    if dialect not in _MODULES:
        return None
    screen: Screen = import_module(f"{__package__}.{_MODULES[dialect]}").SCREEN
    messages: Any = list.__class_getitem__(screen.message)
    return screen, Annotated[messages, msgspec.Meta(min_length=1)]


def can_screen(screen: Screen, keys: Collection[str], target: str | None) -> bool:
    return target in screen.targets and _TELLING_KEYS.isdisjoint(keys)


def sound_calls(history: History, request: Object, target: str | None) -> int | None:
    """The number of calls if the rules would find nothing in this state of a history."""
    dialect, context = history.dialects[0], history.context
    found = None if context.links else screen_for(dialect.name)
    if found is None or not can_screen(found[0], request, target or context.target):
        return None
    try:
        messages = msgspec.convert(request.get(dialect.key), found[1])
    except (ValueError, RecursionError):
        return None
    return found[0].count_calls(messages, request)
