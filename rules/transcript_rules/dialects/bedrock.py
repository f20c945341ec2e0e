"""Amazon Bedrock Converse, where the rules depend on the model's family."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property

from transcript_rules.dialects.blocks import (
    CALL,
    REDACTED,
    RESULT,
    TEXT,
    THINKING,
    Block,
    ClaudeOutline,
    Turn,
)
from transcript_rules.dialects.chat import SHORT_TOOL_NAMES
from transcript_rules.edits import Remove, Set
from transcript_rules.faults import Fix
from transcript_rules.findings import ERROR, LOSSLESS, WARNING, Severity
from transcript_rules.outline import NO_RESULT
from transcript_rules.parts import Call, IdForm, Result
from transcript_rules.values import Json, Object, Path, dig, list_of, text_of

SERVER = "server"
REQUEST_FIELDS = ("modelId", "inferenceConfig", "toolConfig", "additionalModelRequestFields")
_OWN_BLOCKS = frozenset(("toolUse", "toolResult", "reasoningContent", "cachePoint", "guardContent"))
_FAMILIES = re.compile(
    r"(claude|nova|llama|mistral|cohere|ai21|writer|deepseek|gemma|qwen|moonshot|openai|nvidia"
    r"|minimax|zai|titan)(?![a-z])"
)
# Nine letters or digits suit every model behind Converse.
_IDS = IdForm(re.compile(r"[a-zA-Z0-9_.:-]{1,64}"), "1 to 64 of letters, digits and `_.:-`", "", 9)
_CLAUDE_IDS = IdForm(
    re.compile(r"[a-zA-Z0-9_-]{1,64}"), "1 to 64 of letters, digits and `_-`", "", 9
)
_IDS_BY_FAMILY = {
    "claude": _CLAUDE_IDS,
    None: IdForm(_IDS.legal, _IDS.description, "", 9, safe=_CLAUDE_IDS.legal),
}


class Bedrock(ClaudeOutline):
    name = "bedrock"
    call_id_key = ("toolUse", "toolUseId")
    result_id_key = ("toolResult", "toolUseId")
    content_key = ("toolResult", "content")
    reused_id = WARNING
    arguments_form = "object"
    tool_names = SHORT_TOOL_NAMES

    @classmethod
    def claims(cls, request: Object, messages: list[Json]) -> bool:
        contents = [dig(message, "content") for message in messages]
        blocks = [b for content in contents for b in list_of(content) if isinstance(b, dict)]
        if any(block.get("type") for block in blocks):
            return False
        if any(not _OWN_BLOCKS.isdisjoint(block) for block in blocks):
            return True
        return all(isinstance(content, list) for content in contents) and (
            any(map(request.get, REQUEST_FIELDS)) or any(TEXT in block for block in blocks)
        )

    @cached_property
    def model(self) -> str:
        request = self.request
        return text_of(request.get("modelId") or request.get("model") or self.context.model)

    def for_families(self, *families: str) -> Severity | None:
        """An error for these families, nothing for others, and a warning for an unknown one."""
        if self.family is None:
            return WARNING
        return ERROR if self.family in families else None

    def walk(self) -> None:
        # The name of a user's own profile or endpoint proves nothing about the model behind it.
        hidden = self.model.startswith("arn:") and not re.search(
            r":(foundation-model|inference-profile)/", self.model
        )
        found = None if hidden else _FAMILIES.search(self.model.lower())
        self.family = found[1] if found else None
        self.claude = self.for_families("claude")
        self.ids = _IDS_BY_FAMILY.get(self.family, _IDS)
        self._server_ids: set[str] = set()
        for number, block in enumerate(list_of(self.request.get("system"))):
            self._check_text(("system", number), dig(block, TEXT))
        super().walk()

    def read(self, index: int, message: Object) -> None:
        role, content = message.get("role"), message.get("content")
        path = (self.key, index)
        if role not in ("user", "assistant", "system"):
            answers = role == "tool" and any(dig(block, "toolResult") for block in list_of(content))
            cure = Fix("respell", LOSSLESS, [Set((*path, "role"), "user")]) if answers else None
            self.misspelt("invalid-role", path, "This message has a role that the API lacks.", cure)
        if content is None or content in ([], ""):
            self.report_empty(path, message)
            return
        if role == "assistant" and self.turns and self.turns[-1].is_reply:
            self.turns[-1].step = None  # Results belong right after the message with their calls.
        turn = self.turn_at(index, role == "assistant")
        if isinstance(content, list):
            for number, block in enumerate(content):
                self._read_block(turn, (*path, "content", number), block)
        else:
            lone = {TEXT: content} if isinstance(content, str) else content
            edits = [Set((*path, "content"), [lone])]
            cure = Fix("respell", LOSSLESS, edits) if isinstance(lone, dict) else None
            self.misspelt("malformed-item", (*path, "content"), "`content` is not a list.", cure)

    def _read_block(self, turn: Turn, path: Path, block: Json) -> None:
        if not isinstance(block, dict):
            self.not_an_object(path, "block")
            return
        kind = next((key for key, value in block.items() if value is not None), "")
        kind = next((key for key in ("toolUse", "toolResult") if block.get(key) is not None), kind)
        value = block.get(kind)
        entry = Block(path, kind, value)
        turn.blocks.append(entry)
        if kind in ("toolUse", "toolResult", "reasoningContent") and not isinstance(value, dict):
            self.not_an_object((*path, kind), "block")
        elif kind == "toolResult":
            self._read_result(turn, entry)
            return
        elif kind == "toolUse":
            self._read_call(turn, entry)
        elif kind == "reasoningContent":
            entry.kind = REDACTED if dig(value, "reasoningText") is None else THINKING
            self.thoughts.append(entry)
        elif kind == TEXT:
            self._check_text(path, value)
        turn.blocked = turn.blocked or kind != "cachePoint"

    def _check_text(self, path: Path, text: Json) -> None:
        if text == "":
            cure = Fix("remove", LOSSLESS, [Remove(path)])
            self.misspelt("empty-content", path, "This text block is empty.", cure)
        elif text is not None and not isinstance(text, str):
            self.misspelt("malformed-item", path, "The `text` of this block is not a string.")

    def _read_call(self, turn: Turn, block: Block) -> None:
        use = block.value
        if use.get("type") == "server_tool_use":
            block.kind = SERVER
            self._server_ids.add(text_of(use.get("toolUseId")))
        elif turn.is_reply:
            block.kind = CALL
            id, name, arguments = use.get("toolUseId"), use.get("name"), use.get("input")
            self.add_call(self.step_of(turn), block.path, use, id, name, arguments)
        else:
            self.misspelt("misplaced-block", block.path, "A call cannot stand in a user turn.")

    def _read_result(self, turn: Turn, block: Block) -> None:
        id = block.value.get("toolUseId")
        if text_of(id) in self._server_ids:
            block.kind = SERVER
            return
        block.kind = RESULT
        result = self.add_result(None if turn.is_reply else turn.step, block.path, block.value, id)
        result.blocked = turn.blocked or block.path[1] != turn.first

    def misplacement(self, result: Result, call: Call) -> Severity | None:
        if result.step is call.step and result.path[1] == call.step.last + 1:
            return WARNING if self.claude else None
        return ERROR

    def texts(self) -> Iterable[tuple[Path, str, str]]:
        for turn in self.turns:
            for block in turn.blocks:
                if block.kind == TEXT:
                    yield block.path, "assistant" if turn.is_reply else "user", text_of(block.value)

    def signature(self, thought: Block) -> Json:
        if thought.kind == REDACTED:
            return thought.value.get("redactedContent") or thought.value
        return dig(thought.value, "reasoningText", "signature")

    def thinking_settings(self) -> Json:
        return dig(self.request, "additionalModelRequestFields", "thinking")

    def arguments_path(self, call: Call) -> Path:
        return (*call.path, "toolUse", "input")

    def name_path(self, call: Call) -> Path:
        return (*call.path, "toolUse", "name")

    def declared_tools(self) -> Iterable[Path]:
        count = len(list_of(dig(self.request, "toolConfig", "tools")))
        return [
            ("toolConfig", "toolChoice", "tool", "name"),
            *(("toolConfig", "tools", number, "toolSpec", "name") for number in range(count)),
        ]

    def text_block(self, text: str) -> Json:
        return {TEXT: text}

    def placeholder(self, call: Call) -> Json:
        result = {"toolUseId": call.id, "content": [{TEXT: NO_RESULT}]}
        if self.family in ("claude", "nova"):  # Others refuse the field.
            result["status"] = "error"
        return {"toolResult": result}
