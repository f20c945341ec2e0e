"""One reader for each dialect, from its request into the neutral form."""

from collections.abc import Callable

from transcript_rules.convert.neutral import Conversation
from transcript_rules.convert.readers import (
    anthropic,
    bedrock,
    datasets,
    gemini,
    inspect_ai,
    langchain,
    openai_chat,
    openai_responses,
    pydantic_ai,
    trajectories,
)
from transcript_rules.values import Object

READERS: dict[str, Callable[[Conversation, Object], None]] = {
    "anthropic": anthropic.read,
    "openai-chat": openai_chat.reader(openai_chat.read_message),
    "chat-template": openai_chat.reader(openai_chat.read_message),
    "openai-responses": openai_responses.read,
    "gemini": gemini.read,
    "bedrock": bedrock.read,
    "sharegpt": datasets.read_sharegpt,
    "typed-parts": datasets.read_typed_parts,
    "tau2": trajectories.read_tau2,
    "swe-agent": trajectories.read_swe_agent,
    "mini-swe-agent": trajectories.read_mini_swe_agent,
    "atif": trajectories.read_atif,
    "langchain": langchain.read,
    "pydantic-ai": pydantic_ai.read,
    "inspect": inspect_ai.read,
}
