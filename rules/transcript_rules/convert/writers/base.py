"""What the writers share: deciding what fits the target, and reporting what does not."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import ClassVar

from transcript_rules.convert.media import text_in
from transcript_rules.convert.neutral import (
    Call,
    Conversation,
    Foreign,
    Media,
    Part,
    Reasoning,
    Result,
    Text,
    Tool,
    Turn,
)
from transcript_rules.findings import LOSSLESS
from transcript_rules.rules.shape.malformed_arguments import WRAPPER_KEY
from transcript_rules.values import MARKER, Json, Object, parse_object, to_text


def _is_number(value: Json, low: float, high: float) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and low <= value <= high


def within(low: float, high: float) -> Callable[[Json], bool]:
    return lambda value: _is_number(value, low, high)


def whole(low: int, high: int = 2**31 - 1) -> Callable[[Json], bool]:
    return lambda value: isinstance(value, int) and _is_number(value, low, high)


def stops(most: int, *, blank: bool = True) -> Callable[[Json], bool]:
    def fits(value: Json) -> bool:
        texts = isinstance(value, list) and all(isinstance(stop, str) for stop in value)
        return (
            texts and len(value) <= most and all(stop if blank else stop.strip() for stop in value)
        )

    return fits


def present(**fields: Json) -> Object:
    """The fields that have something in them."""
    return {key: value for key, value in fields.items() if value not in (None, "", [], {})}


def join_texts(texts: Iterable[str]) -> str:
    """One text, with a line break at each seam that has no white space of its own."""
    pieces: list[str] = []
    for text in filter(None, texts):
        if pieces and not pieces[-1][-1].isspace() and not text[0].isspace():
            pieces.append("\n")
        pieces.append(text)
    return "".join(pieces)


class Writer(ABC):
    """Writes one paired conversation as a request."""

    id_pattern: str
    id_prefix = "call_"
    takes_blank_text: ClassVar[bool] = True
    takes_media_from: ClassVar[tuple[str, ...]] = ("user",)

    def __init__(self, conversation: Conversation, target: str | None, model: str | None) -> None:
        self.conversation = conversation
        self.target = target
        self.model = model

    @abstractmethod
    def write(self) -> Object: ...

    @abstractmethod
    def text(self, text: str) -> Object: ...

    @abstractmethod
    def media(self, media: Media) -> Object | None:
        """The block for the media, or None if the target has none for it."""

    def blocks(self, parts: Iterable[Part], role: str) -> list[Object]:
        """The blocks for all but calls and results."""
        return [block for part in parts if (block := self.block(part, role))]

    def block(self, part: Part, role: str) -> Object | None:
        if isinstance(part, Media):
            if role in self.takes_media_from and (block := self.media(part)):
                return block
            text = text_in(part)
            lost = Foreign(part.path, "Media that the target cannot take", part.url)
            part = lost if text is None else Text(part.path, text)
        if isinstance(part, Reasoning):
            part = Foreign(part.path, "Another model's reasoning")
        if isinstance(part, Foreign):
            return self._lose(part)
        if isinstance(part, Text) and (self.takes_blank_text or part.text.strip()):
            return self.text(part.text)
        return None

    def _lose(self, part: Foreign) -> Object | None:
        fate = "became marked text" if part.text else "was left out"
        self.conversation.report(part.path, f"{part.what} {fate}.")
        if part.text is None:
            return None
        shown = f": {part.text}" if part.text else " was left out."
        return self.text(f"{MARKER} {part.what}{shown}")

    def split_result(self, result: Result) -> tuple[list[Object], list[Object]]:
        """For results that hold only text: their text blocks, and media for a user turn after."""
        texts: list[Object] = []
        moved: list[Object] = []
        for part in result.content:
            if isinstance(part, Media) and text_in(part) is None and (block := self.media(part)):
                message = "The media was moved from its result to a user turn."
                self.conversation.report(part.path, message, LOSSLESS)
                moved.append(block)
            else:
                texts += self.blocks([part], "tool")
        return texts, moved

    def error_mark(self, result: Result) -> list[Object]:
        """For targets with no error flag: the text that goes before a failed result."""
        first = result.content[0] if result.content else None
        if not result.is_error or (isinstance(first, Text) and first.text.startswith(MARKER)):
            return []
        self.conversation.report(result.path, "The result's error flag became marked text.")
        return [self.text(f"{MARKER} The tool reported an error.")]

    def split_system(self) -> tuple[list[Object], list[Turn]]:
        """For targets with one system prompt: its blocks, and the turns that remain."""
        system: list[Object] = []
        turns: list[Turn] = []
        replied = False
        for turn in self.conversation.turns:
            replied = replied or turn.role == "assistant"
            if turn.role in ("user", "assistant"):
                turns.append(turn)
            elif not replied:
                system += self.blocks(turn.parts, "system")
            elif turn.parts:
                # In the prompt it would apply to replies that were given without it.
                mark = Foreign(turn.path, "A later system message", "follows")
                turns.append(Turn(turn.path, "user", [mark, *turn.parts]))
        return system, turns

    def arguments_object(self, call: Call) -> Object:
        given = call.arguments
        if given is None or (isinstance(given, str) and not given.strip()):
            return {}
        parsed = parse_object(given) if isinstance(given, str) else given
        if isinstance(parsed, dict):
            return parsed
        message = "Arguments that are not an object were wrapped in one."
        self.conversation.report(call.path, message, LOSSLESS)
        return {WRAPPER_KEY: given}

    @staticmethod
    def arguments_text(call: Call) -> str:
        given = call.arguments
        return "{}" if given in (None, "") else given if isinstance(given, str) else to_text(given)

    @property
    def tools(self) -> list[Tool]:
        return list(self.conversation.tools.values())

    def setting(self, name: str, fits: Callable[[Json], object] = bool) -> Json:
        """Take a setting if the target allows its value. Those that nobody takes are reported."""
        setting = self.conversation.settings.get(name)
        if setting is None or not fits(setting.value):
            return None
        return self.conversation.settings.pop(name).value

    def tool_choice(self, *modes: str) -> Json:
        names = [{"name": tool.name} for tool in self.tools]
        return self.setting("tool_choice", lambda value: names and value in (*modes, *names))

    def parallel(self) -> Json:
        return self.setting("parallel", lambda value: self.tools and isinstance(value, bool))


def add_message(
    messages: list[Object], role: str, blocks: list[Object], key: str = "content"
) -> None:
    """Add the blocks, to the last message if it has the same role."""
    if blocks and messages and messages[-1]["role"] == role:
        messages[-1][key] += blocks
    elif blocks:
        messages.append({"role": role, key: blocks})


class BlockWriter(Writer):
    """For dialects whose calls and results are blocks of alternating messages."""

    takes_blank_text = False

    @abstractmethod
    def call(self, call: Call) -> Object: ...

    @abstractmethod
    def result(self, call: Call, result: Result) -> tuple[Object, list[Object]]:
        """The result's block, and any blocks that must follow the results."""

    def reply(self, turn: Turn) -> tuple[list[Object], list[Object], list[Object]]:
        """A turn's own blocks, the results of its calls, and what follows those."""
        own = (
            self.call(p) if isinstance(p, Call) else self.block(p, turn.role) for p in turn.parts
        )
        blocks = [block for block in own if block]
        answers = [self.result(call, call.result) for call in turn.calls if call.result]
        return blocks, [block for block, _ in answers], [b for _, after in answers for b in after]

    def messages(self, turns: list[Turn]) -> list[Object]:
        messages: list[Object] = []
        for turn in turns:
            blocks, results, after = self.reply(turn)
            add_message(messages, turn.role, blocks)
            add_message(messages, "user", results + after)
        return messages
