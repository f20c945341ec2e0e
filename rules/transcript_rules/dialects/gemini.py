"""Gemini generateContent, in camelCase, snake_case or a mix of the two."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Literal

from transcript_rules.dialects.blocks import CALL, RESULT, TEXT, Block, BlockOutline, Turn
from transcript_rules.dialects.flat import first_of
from transcript_rules.edits import Place, Remove, Set
from transcript_rules.faults import Fix
from transcript_rules.findings import ERROR, LOSSLESS, WARNING, Severity
from transcript_rules.outline import NO_RESULT
from transcript_rules.parts import Call, Result, Step
from transcript_rules.values import Json, Object, Path, dig

CALL_KEYS = ("functionCall", "function_call")
RESPONSE_KEYS = ("functionResponse", "function_response")
SIGNATURE_KEYS = ("thoughtSignature", "thought_signature")
_ROLES = {"function": "user", "tool": "user", "assistant": "model"}
_VERSION = re.compile(r"gemini-(\d+)(?:\.(\d+))?(?!\d)")


def key_in(part: Json, spellings: tuple[str, str]) -> str:
    """The spelling under which a part holds a value; the first if it holds none."""
    return spellings[1] if dig(part, spellings[1]) is not None else spellings[0]


class Gemini(BlockOutline):
    name = "gemini"
    key = "contents"
    block_key = "parts"
    reply_role = "model"
    by_position = True
    names_bind = True

    @classmethod
    def claims(cls, request: Object, messages: list[Json]) -> bool:
        return request.get(cls.key) is messages or (
            "parts" in first_of(messages) and not dig(messages, 0, "parts", 0, "type")
        )

    def since(self, *version: int) -> Severity | None:
        """An error from this version on, nothing before it, and a warning for an unknown model."""
        found = _VERSION.search(self.model)
        if found is None:
            return WARNING
        return ERROR if (int(found[1]), int(found[2] or 0)) >= version else None

    def is_reply(self, index: int) -> bool:
        return dig(self.messages, index, "role") in ("model", "assistant")

    def read(self, index: int, message: Object) -> None:
        role, parts = message.get("role"), message.get("parts")
        path = (self.key, index)
        if role not in ("user", "model", None, ""):
            self._check_role(path, role)
        if parts is None or parts == []:
            self.report_empty(path, message)
            return
        turn = self.turn_at(index, self.is_reply(index))
        if isinstance(parts, list):
            for number, part in enumerate(parts):
                self._read_part(turn, (*path, "parts", number), part)
        elif isinstance(parts, dict):  # The REST API reads one object as a list of one.
            self._read_part(turn, (*path, "parts"), parts)
        else:
            self.misspelt("malformed-item", (*path, "parts"), "`parts` is not a list.")

    def _check_role(self, path: Path, role: Json) -> None:
        if isinstance(role, str) and role.lower() in ("user", "model"):
            return
        right = _ROLES.get(role) if isinstance(role, str) else None
        cure = Fix("respell", LOSSLESS, [Set((*path, "role"), right)]) if right else None
        severity = (self.since(3, 6) or WARNING) if right == "user" else ERROR
        message = "This content has a role other than `user` or `model`."
        self.misspelt("invalid-role", path, message, cure, severity=severity)

    def _read_part(self, turn: Turn, path: Path, part: Json) -> None:
        if isinstance(part, str):  # The Python SDK takes a string for a text part.
            part = {TEXT: part}
        if not isinstance(part, dict):
            self.not_an_object(path, "part")
            return
        call, response = part.get(key_in(part, CALL_KEYS)), part.get(key_in(part, RESPONSE_KEYS))
        if call is None and response is None:
            if all(value is None or key == "thought" for key, value in part.items()):
                cure = Fix("remove", LOSSLESS, [Remove(path)])
                self.misspelt("empty-content", path, "This part holds no data.", cure)
                return
            turn.blocks.append(Block(path, "" if part.get(TEXT) is None else TEXT, part))
        elif isinstance(call, dict):
            self._read_call(turn, Block(path, CALL, part), call)
        elif isinstance(response, dict):
            step = None if turn.is_reply else turn.step
            result = self.add_result(step, path, response, response.get("id"), response.get("name"))
            result.blocked = path[1] != turn.first
            turn.blocks.append(Block(path, RESULT, part))
        else:
            self.not_an_object(path, "call or response")

    def _read_call(self, turn: Turn, block: Block, call: Object) -> None:
        if not turn.is_reply:
            self.misspelt("misplaced-block", block.path, "A call cannot stand in a user content.")
            return
        step = self.step_of(turn)
        previous = step.calls[-1].value if step.calls else {}
        continued = previous.get("willContinue") or previous.get("will_continue")
        turn.blocks.append(block)
        if call.get("name") or not continued:  # Else it is a fragment of the call before it.
            self.add_call(
                step, block.path, call, call.get("id"), call.get("name"), call.get("args")
            )

    def misplacement(self, result: Result, call: Call) -> Severity | None:
        """Responses that are only spread over neighbouring contents pass on some backends."""
        return WARNING if result.step is call.step and call.step in self._only_spread else ERROR

    @cached_property
    def _only_spread(self) -> set[Step]:
        """The steps that have all their responses, with nothing else between them."""
        spread = set()
        for turn in self.turns:
            if (step := turn.step) and step.results and not turn.is_reply:
                last = int(step.results[-1].path[1])
                alone = all(b.kind == RESULT for b in turn.blocks if int(b.path[1]) < last)
                if alone and all(c.results and c.results[0].step is step for c in step.calls):
                    spread.add(step)
        return spread

    def texts(self) -> Iterable[tuple[Path, str, str]]:
        for turn in self.turns:
            for block in turn.blocks:
                if isinstance(text := block.value.get(TEXT), str):
                    yield block.path, "assistant" if turn.is_reply else "user", text

    def call_path(self, call: Call) -> Path:
        return (*call.path, key_in(self.at(call.path), CALL_KEYS))

    def response_path(self, result: Result) -> Path:
        return (*result.path, key_in(self.at(result.path), RESPONSE_KEYS))

    def call_id_path(self, call: Call) -> Path:
        return (*self.call_path(call), "id")

    def result_id_path(self, result: Result) -> Path:
        return (*self.response_path(result), "id")

    def arguments_path(self, call: Call) -> Path:
        return (*self.call_path(call), "args")

    def content_path(self, result: Result) -> Path:
        return (*self.response_path(result), "response")

    def arguments_form_of(self, call: Call) -> Literal["object"] | None:
        return None if call.arguments is None else "object"

    def slot(self, step: Step) -> Place:
        # Never beside a user's text: a content that mixes the two is a fault of its own.
        return self.new_message(step.last + 1)

    def place_for_text(self, result: Result) -> Place:
        last = result.step.results[-1] if result.step else result
        return self.new_message(int(last.path[1]) + 1)

    def text_block(self, text: str) -> Json:
        return {TEXT: text}

    def placeholder(self, call: Call) -> Json:
        response: Object = {"id": call.stored_id} if call.id else {}
        response |= {"name": call.name, "response": {"error": NO_RESULT}}
        return {RESPONSE_KEYS[CALL_KEYS.index(str(self.call_path(call)[-1]))]: response}

    def joined(self, results: list[Result]) -> Json:
        if any(result.value.get("parts") for result in results[1:]):
            return None
        return {"output": [result.value.get("response") for result in results]}
