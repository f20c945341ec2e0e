"""OpenAI Chat, and its spelling for chat templates."""

from __future__ import annotations

import re

from transcript_rules.convert.media import FORMATS, IMAGES, PDF, url_of
from transcript_rules.convert.neutral import Call, Conversation, Media, Reasoning, Turn
from transcript_rules.convert.writers.base import Writer, join_texts, present, stops, whole, within
from transcript_rules.values import Json, Object


def is_image(media: Media) -> bool:
    return media.type in IMAGES or (media.type == "image/*" and bool(media.url))


class ChatWriter(Writer):
    id_pattern = r"\S{1,40}"
    takes_reasoning = False

    def __init__(self, conversation: Conversation, target: str | None, model: str | None) -> None:
        super().__init__(conversation, target, model)
        if target == "mistral":
            self.id_pattern, self.id_prefix = "[A-Za-z0-9]{9}", ""
        elif target == "deepseek":
            self.takes_reasoning = True

    def write(self) -> Object:
        messages = [message for turn in self.conversation.turns for message in self._turn(turn)]
        functions = [
            present(
                name=tool.name,
                description=tool.description,
                parameters=tool.schema,
                strict=tool.strict or None,
            )
            for tool in self.tools
        ]
        choice = self.tool_choice("auto", "none", "required")
        schema = self.setting("schema")
        return {
            "messages": messages,
            **present(
                tools=[{"type": "function", "function": function} for function in functions],
                tool_choice={"type": "function", "function": choice}
                if isinstance(choice, dict)
                else choice,
                parallel_tool_calls=self.parallel(),
                temperature=self.setting("temperature", within(0, 2)),
                top_p=self.setting("top_p", within(0, 1)),
                seed=None if self.target == "mistral" else self.setting("seed", whole(0)),
                stop=self.setting("stop", stops(4)),
                response_format=schema
                and {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}},
                **{max_tokens_key(self.target): self.setting("max_tokens", whole(1))},
            ),
        }

    def _turn(self, turn: Turn) -> list[Object]:
        keeps = self.takes_reasoning and turn.role == "assistant"
        thoughts = [part.text for part in turn.parts if keeps and isinstance(part, Reasoning)]
        parts = [part for part in turn.parts if not (keeps and isinstance(part, Reasoning))]
        blocks, calls = self.blocks(parts, turn.role), turn.calls
        if not blocks and not calls and not thoughts:
            return []
        name = turn.name if re.fullmatch(r"[\w-]{1,64}", turn.name, re.ASCII) else None
        extras = present(
            name=name,
            reasoning_content=join_texts(thoughts),
            tool_calls=[self._call(call) for call in calls],
            weight=turn.weight,
        )
        content = None if calls and not blocks else _content(blocks)
        messages = [{"role": turn.role, "content": content, **extras}]
        after: list[Object] = []
        for call in calls:
            if result := call.result:
                texts, moved = self.split_result(result)
                output = join_texts(block["text"] for block in self.error_mark(result) + texts)
                messages.append({"role": "tool", **self.link_to(call), "content": output})
                after += moved
        return [*messages, {"role": "user", "content": after}] if after else messages

    def _call(self, call: Call) -> Object:
        function = {"name": call.name, "arguments": self.arguments(call)}
        return {"id": call.id, "type": "function", "function": function}

    def arguments(self, call: Call) -> Json:
        return self.arguments_text(call)

    def link_to(self, call: Call) -> Object:
        return {"tool_call_id": call.id}

    def text(self, text: str) -> Object:
        return {"type": "text", "text": text}

    def media(self, media: Media) -> Object | None:
        if is_image(media):
            return {"type": "image_url", "image_url": {"url": url_of(media)}}
        if media.data and media.type == PDF:
            file = {"filename": media.name or "document.pdf", "file_data": url_of(media)}
            return {"type": "file", "file": file}
        if media.data and FORMATS.get(media.type) in ("wav", "mp3"):
            audio = {"data": media.data, "format": FORMATS[media.type]}
            return {"type": "input_audio", "input_audio": audio}
        return None


class TemplateWriter(ChatWriter):
    """Chat templates take arguments as objects, and plain reasoning."""

    takes_reasoning = True

    def arguments(self, call: Call) -> Json:
        return self.arguments_object(call)

    def link_to(self, call: Call) -> Object:
        """Results follow in the order of their calls. Only Mistral's templates ask for the id."""
        return {"name": call.name, **(super().link_to(call) if self.target == "mistral" else {})}


def max_tokens_key(target: str | None) -> str:
    return "max_tokens" if target in ("mistral", "deepseek") else "max_completion_tokens"


def _content(blocks: list[Object]) -> Json:
    if len(blocks) > 1 or any("text" not in block for block in blocks):
        return blocks
    return blocks[0]["text"] if blocks else ""
