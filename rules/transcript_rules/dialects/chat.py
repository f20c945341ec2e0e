"""OpenAI Chat Completions, and the servers that are compatible with it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property
from typing import ClassVar, Literal

from transcript_rules.dialects.flat import FlatOutline
from transcript_rules.edits import Edit, Place, Remove, Set
from transcript_rules.faults import Fix
from transcript_rules.findings import ERROR, LOSSLESS, WARNING, Severity
from transcript_rules.ids import ids_in_use, new_id
from transcript_rules.outline import NO_RESULT
from transcript_rules.parts import Call, IdForm, Result, Step
from transcript_rules.values import Json, Object, Path, dig, list_of

LEGACY = "function_call"
ROLES = ("user", "assistant", "tool", "system", "developer", "function")
ID_FORMS = {
    None: IdForm(re.compile(r"(?s).{1,64}"), "1 to 64 characters", safe=re.compile(r"(?s).{1,40}")),
    "azure": IdForm(re.compile(r"(?s).{1,40}"), "1 to 40 characters"),
    "mistral": IdForm(re.compile(r"[A-Za-z0-9]{9}"), "exactly 9 letters or digits", "", 9),
}
TOOL_NAMES = re.compile(r"[A-Za-z0-9_-]+")
SHORT_TOOL_NAMES = re.compile(r"[A-Za-z0-9_-]{1,64}")
_OWN_PARTS = ("image_url", "input_audio", "file", "refusal")
_OWN_FIELDS = ("max_completion_tokens", "response_format", "stream_options", "functions")
# What a message may hold in place of content. The API's verdict on these is not known.
_STAND_INS = ("refusal", "audio")


class OpenAIChat(FlatOutline):
    name = "openai-chat"
    telltales: ClassVar[tuple[str, ...]] = ("tool_calls", LEGACY)
    targets = ("azure", "mistral", "deepseek")

    @classmethod
    def claims(cls, request: Object, messages: list[Json]) -> bool:
        return any(
            isinstance(message, dict) and (message.get("tool_calls") or message.get(LEGACY))
            for message in messages
        )

    @classmethod
    def suits(cls, request: Object, messages: list[Json]) -> bool:
        if dig(request, "tools", 0, "function") or any(request.get(key) for key in _OWN_FIELDS):
            return True
        return dig(messages, 0, "role") == "system" or any(
            message.get("role") in ("tool", "function", "developer")
            or message.get("tool_calls") is not None
            or any(dig(part, "type") in _OWN_PARTS for part in list_of(message.get("content")))
            for message in messages
            if isinstance(message, dict)
        )

    def walk(self) -> None:
        self.ids = ID_FORMS.get(self.target, ID_FORMS[None])
        self.tool_names = SHORT_TOOL_NAMES if self.target == "mistral" else TOOL_NAMES
        if not self.messages:
            self.misspelt("empty-content", (self.key,), "The history has no messages.")
        super().walk()

    def read(self, index: int, message: Object, step: Step | None) -> Step | None:
        role, content = message.get("role"), message.get("content")
        if role == "tool":
            path = (self.key, index)
            self.add_result(step, path, message, self.link(message), message.get("name"))
            if content is None or content == []:
                cure = Fix("respell", LOSSLESS, [Set((*path, "content"), "")])
                self.misspelt("empty-content", path, "This result has no content.", cure)
            return step
        if role == "assistant":
            has_calls = "tool_calls" in message or LEGACY in message
            step = self._read_calls(index, message) if has_calls else None
            if step and content is None:
                return step
        elif role == "function":
            name = message.get("name")
            result = self.add_result(step, (self.key, index), message, None, name, LEGACY)
            result.by_position, result.needs_call = True, WARNING
            return None if step and _is_modern(step) else step
        else:
            step = None
            if role != "user" and role != "system":
                self._check_role(index, role)
        if not content or type(content) is not str:
            self._check_content((self.key, index), message, content, has_calls=step is not None)
        return step

    def link(self, message: Object) -> Json:
        return message.get("tool_call_id")

    def _read_calls(self, index: int, message: Object) -> Step | None:
        calls, legacy = message.get("tool_calls"), message.get(LEGACY)
        if calls is None and legacy is None:
            return None
        step = self.add_step(index) if calls or legacy else None
        if step and type(calls) is list:
            for number, call in enumerate(calls):
                self._read_call(step, (self.key, index, "tool_calls", number), call)
        path: Path = (self.key, index, "tool_calls")
        if not calls and calls is not None and (self.target != "mistral" or calls != []):
            cure = Fix("remove", LOSSLESS, [Remove(path)])
            self.misspelt("empty-tool-calls", path, "`tool_calls` is present and empty.", cure)
        elif calls and type(calls) is not list:
            lone = (
                Fix("respell", LOSSLESS, [Set(path, [calls])]) if dig(calls, "function") else None
            )
            self.misspelt("malformed-item", path, "`tool_calls` is not a list.", lone)
        if step and legacy:
            path = (self.key, index, LEGACY)
            if not isinstance(legacy, dict):
                self.not_an_object(path, "call")
                return step
            name, arguments = legacy.get("name"), legacy.get("arguments")
            call = self.add_call(step, path, legacy, None, name, arguments, LEGACY)
            call.by_position, call.owed = True, WARNING
        return step

    def _read_call(self, step: Step, path: Path, call: Json) -> None:
        if not isinstance(call, dict):
            self.not_an_object(path, "call")
            return
        kind = "custom" if call.get("function") is None and call.get("custom") else "function"
        body = call.get(kind)
        if not isinstance(body, dict):
            # A type that we do not know may keep its name and arguments anywhere.
            if call.get("type") in (None, "function", "custom"):
                self.misspelt("malformed-item", path, f"This call has no `{kind}` object.")
            self.add_call(step, path, call, call.get("id"), None)
            return
        if not call.get("type") and self.target != "mistral":
            cure = Fix("respell", LOSSLESS, [Set((*path, "type"), kind)], restores=True)
            self.misspelt("malformed-item", path, "This call has no `type`.", cure)
        self.add_call(step, path, call, call.get("id"), body.get("name"), body.get("arguments"))

    def _check_role(self, index: int, role: Json) -> None:
        path = (self.key, index)
        if role not in ROLES:
            self.misspelt("invalid-role", path, "This message has a role that the API lacks.")
        elif self.target in ("mistral", "deepseek"):
            cure = Fix("respell", LOSSLESS, [Set((*path, "role"), "system")])
            self.misspelt("invalid-role", path, "The target has no `developer` role.", cure)

    def _check_content(self, path: Path, message: Object, content: Json, has_calls: bool) -> None:
        at = (*path, "content")
        mistral = self.target == "mistral"
        if content is None or content == []:
            if not has_calls:
                self._report_empty(path, message)
            elif content is not None and not mistral:
                cure = Fix("respell", LOSSLESS, [Set(at, None)])
                self.misspelt("empty-content", path, "`content` is an empty list.", cure)
        elif content == "":
            if mistral and not has_calls and message.get("role") == "assistant":
                self._report_empty(path, message)
        elif isinstance(content, list):
            for number, part in enumerate(content):
                if not isinstance(part, dict) or not part.get("type"):
                    self.misspelt("malformed-item", (*at, number), "This part has no `type`.")
        else:
            lone = Fix("respell", LOSSLESS, [Set(at, [content])]) if dig(content, "type") else None
            self.misspelt("malformed-item", at, "`content` is neither a string nor a list.", lone)

    def _report_empty(self, path: Path, message: Object) -> None:
        stand_in = message.get("role") == "assistant" and any(map(message.get, _STAND_INS))
        self.report_empty(path, message, WARNING if stand_in else ERROR)

    def settle(self) -> None:
        for result in self.orphans:
            if result.kind == LEGACY and self._only_open_call(result):
                result.needs_call = ERROR

    def misplacement(self, result: Result, call: Call) -> Severity | None:
        return WARNING if call.kind == LEGACY else ERROR

    def slot(self, step: Step) -> Place:
        # A `function` message ends the run of tool messages.
        if step.results and step.results[-1].kind == LEGACY and _is_modern(step):
            return Place(step.results[-1].path)
        return super().slot(step)

    def _body_path(self, call: Call) -> Path:
        if call.kind == LEGACY:
            return call.path
        return (*call.path, "function" if call.value.get("function") is not None else "custom")

    def arguments_path(self, call: Call) -> Path:
        return (*self._body_path(call), "arguments")

    def name_path(self, call: Call) -> Path:
        return (*self._body_path(call), "name")

    def arguments_form_of(self, call: Call) -> Literal["text"] | None:
        if call.kind != LEGACY and not isinstance(call.value.get("function"), dict):
            return None
        return None if self.target == "mistral" and isinstance(call.arguments, dict) else "text"

    def declared_tools(self) -> Iterable[Path] | None:
        if isinstance(self.request.get("tools"), str):
            return None
        paths: list[Path] = [("tool_choice", "function", "name")]
        for number, tool in enumerate(list_of(self.request.get("tools"))):
            paths.append(("tools", number, "custom" if dig(tool, "custom") else "function", "name"))
        legacy = range(len(list_of(self.request.get("functions"))))
        return paths + [("functions", number, "name") for number in legacy]

    def placeholder(self, call: Call) -> Json:
        if call.kind == LEGACY:
            return {"role": "function", "name": call.name, "content": NO_RESULT}
        return {"role": "tool", "tool_call_id": call.id, "content": NO_RESULT}

    def _only_open_call(self, result: Result) -> Call | None:
        step = result.step
        if step and len(step.calls) == 1 == len(step.results) and not step.calls[0].results:
            return step.calls[0] if step.calls[0].kind != result.kind else None
        return None

    @cached_property
    def _taken_ids(self) -> set[str | None]:
        return ids_in_use(self)

    def adopt(self, result: Result) -> Fix | None:
        """A pair that is half legacy and half modern becomes a modern one."""
        call = self._only_open_call(result)
        if call is None or self.ids is None:
            return None
        id = call.id or result.id or new_id(self.ids, str(call.order), self._taken_ids)
        edits: list[Edit] = [
            Set((*result.path, "role"), "tool"),
            Set(self.result_id_path(result), id),
        ]
        if call.kind == LEGACY:
            modern = {"id": id, "type": "function", "function": call.value}
            edits += [Remove(call.path), Set((*call.path[:2], "tool_calls"), [modern])]
        return Fix("convert", LOSSLESS, edits)


def _is_modern(step: Step) -> bool:
    return bool(step.calls) and step.calls[0].kind != LEGACY
