"""The form that every conversion passes through. Each piece knows its path in the source."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from transcript_rules.findings import NOTE, REMOVES, WARNING, Effect, Finding, Severity
from transcript_rules.values import Json, Object, Path, pointer

RULE = "conversion-loss"
Role = Literal["system", "developer", "user", "assistant"]


@dataclass(slots=True)
class Text:
    path: Path
    text: str


@dataclass(slots=True)
class Reasoning:
    """Unsigned reasoning, which chat templates and some compatible servers take."""

    path: Path
    text: str


@dataclass(slots=True)
class Media:
    path: Path
    type: str
    """A media type, which is `image/*` where only the kind is known."""
    data: str = ""
    """Base64. Without it there is a `url`."""
    url: str = ""
    name: str = ""


@dataclass(slots=True)
class Foreign:
    """What only the source can take."""

    path: Path
    what: str
    """Its name in a sentence."""
    text: str | None = None
    """What is worth showing of it as marked text. None leaves it out with no trace."""


Content = Text | Reasoning | Media | Foreign


@dataclass(slots=True)
class Result:
    path: Path
    id: str
    content: list[Content]
    name: str = ""
    is_error: bool = False
    shared: bool = False
    """It also stands for any of its reply's calls that get no result of their own."""
    paired: bool = False


@dataclass(slots=True)
class Call:
    path: Path
    id: str
    name: str
    arguments: Json
    """An object, or JSON text as the model wrote it."""
    result: Result | None = None


Part = Content | Call | Result


@dataclass(slots=True)
class Turn:
    path: Path
    role: Role
    parts: list[Part]
    """Once the conversation is paired, each result hangs on its call and is no longer here."""
    name: str = ""
    weight: Json = None

    @property
    def calls(self) -> list[Call]:
        return [part for part in self.parts if isinstance(part, Call)]


@dataclass(slots=True)
class Tool:
    path: Path
    name: str
    description: str
    schema: Object
    strict: bool = False


@dataclass(slots=True)
class Setting:
    path: Path
    value: Json


@dataclass(slots=True)
class Conversation:
    turns: list[Turn] = field(default_factory=list)
    tools: dict[str, Tool] = field(default_factory=dict)
    settings: dict[str, Setting] = field(default_factory=dict)
    """`max_tokens`, `temperature`, `top_p`, `seed`, `stop`, `parallel`, `schema`, and
    `tool_choice`: "auto", "none", "required" or `{"name": ...}`."""
    findings: list[Finding] = field(default_factory=list)

    def add(self, path: Path, role: Role, parts: list[Part], *, join: bool = False) -> Turn:
        """Add a turn. With `join`, a run of assistant messages is one reply."""
        if join and self.turns and self.turns[-1].role == role == "assistant":
            self.turns[-1].parts += parts
        else:
            self.turns.append(Turn(path, role, list(parts)))
        return self.turns[-1]

    def report(self, path: Path, message: str, effect: Effect | None = REMOVES) -> None:
        severity: Severity = NOTE if effect in (None, Effect.LOSSLESS) else WARNING
        self.findings.append(Finding(RULE, severity, pointer(path), message, effect=effect))

    def report_setting(self, path: Path) -> None:
        """A setting is not content, so leaving one out has no effect to flag a record for."""
        self.report(path, "This setting was not carried over.", None)

    def calls(self) -> Iterator[Call]:
        return (call for turn in self.turns for call in turn.calls)


def named(kind: Json, noun: str) -> str:
    """A name for a finding. A kind that could be conversation text is not quoted."""
    plain = isinstance(kind, str) and re.fullmatch(r"[\w.-]{1,64}", kind, re.ASCII)
    return f"The `{kind}` {noun}" if plain else f"The {noun}"
