"""One writer for each dialect that can be exported, from the neutral form into its request."""

from transcript_rules.convert.writers.anthropic import AnthropicWriter
from transcript_rules.convert.writers.base import Writer
from transcript_rules.convert.writers.bedrock import BedrockWriter
from transcript_rules.convert.writers.gemini import GeminiWriter
from transcript_rules.convert.writers.openai_chat import ChatWriter, TemplateWriter
from transcript_rules.convert.writers.openai_responses import ResponsesWriter

WRITERS: dict[str, type[Writer]] = {
    "anthropic": AnthropicWriter,
    "openai-chat": ChatWriter,
    "openai-responses": ResponsesWriter,
    "gemini": GeminiWriter,
    "bedrock": BedrockWriter,
    "chat-template": TemplateWriter,
}
