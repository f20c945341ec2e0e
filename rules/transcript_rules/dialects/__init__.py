"""The dialects, and how a history's own is recognised."""

from __future__ import annotations

from transcript_rules.dialects.anthropic import Anthropic
from transcript_rules.dialects.bedrock import Bedrock
from transcript_rules.dialects.chat import OpenAIChat
from transcript_rules.dialects.frameworks.atif import Atif
from transcript_rules.dialects.frameworks.inspect_ai import Inspect
from transcript_rules.dialects.frameworks.langchain import LangChain
from transcript_rules.dialects.frameworks.pydantic_ai import PydanticAI
from transcript_rules.dialects.frameworks.swe_agent import MiniSweAgent, SweAgent
from transcript_rules.dialects.frameworks.tau2 import Tau2
from transcript_rules.dialects.gemini import Gemini
from transcript_rules.dialects.responses import Responses
from transcript_rules.dialects.training.chat_template import ChatTemplate
from transcript_rules.dialects.training.sharegpt import ShareGPT
from transcript_rules.dialects.training.typed_parts import TypedParts
from transcript_rules.outline import Outline
from transcript_rules.values import Json, Object

# The first to claim a history has it, so a dialect stands before the one that it resembles.
_IN_ORDER: tuple[type[Outline], ...] = (
    PydanticAI,
    Gemini,
    Atif,
    LangChain,
    ShareGPT,
    TypedParts,
    MiniSweAgent,
    SweAgent,
    Tau2,
    Inspect,
    ChatTemplate,
    OpenAIChat,
    Anthropic,
    Bedrock,
    Responses,
)
DIALECTS: dict[str, type[Outline]] = {dialect.name: dialect for dialect in _IN_ORDER}


def recognise(request: Object, messages: list[Json]) -> tuple[type[Outline], ...]:
    """The dialects that fit. Plain text fits both Chat and Anthropic."""
    if request.get(Responses.key) is messages and not LangChain.claims(request, messages):
        return (OpenAIChat,) if OpenAIChat.claims(request, messages) else (Responses,)
    keys: set[str] = set().union(*[message for message in messages if isinstance(message, dict)])
    for dialect in _IN_ORDER:
        may_claim = not dialect.telltales or not keys.isdisjoint(dialect.telltales)
        if may_claim and dialect.claims(request, messages):
            return (dialect,)
    suited = tuple(dialect for dialect in _IN_ORDER if dialect.suits(request, messages))
    return suited or (OpenAIChat, Anthropic)
