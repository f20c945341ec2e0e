"""The Anthropic Messages API."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

import msgspec

from transcript_rules.dialects import anthropic_spelling as spelling
from transcript_rules.dialects.blocks import (
    CALL,
    RESULT,
    TEXT,
    THOUGHTS,
    Block,
    ClaudeOutline,
    Turn,
)
from transcript_rules.edits import Edit, Move, Place, Set, after
from transcript_rules.faults import Fix
from transcript_rules.findings import ERROR, Severity
from transcript_rules.outline import NO_RESULT
from transcript_rules.parts import Call, IdForm, Result, Step
from transcript_rules.values import Json, Object, Path, dig, list_of, text_of

SERVER, SERVER_RESULT = "server", "server result"
CODE_TOOLS = ("code_execution", "bash_code_execution", "text_editor_code_execution")
REFUSALS = ("refusal", "schema_enforcement_failed")
LIMITS = ("max_tokens", "model_context_window_exceeded", "server_timeout")
CLIENT_IDS = IdForm(re.compile(r"[a-zA-Z0-9_-]+"), "letters, digits, `_` and `-`", "toolu_")
SERVER_IDS = IdForm(
    re.compile(r"srvtoolu_[a-zA-Z0-9_]+"), "`srvtoolu_`, then letters, digits and `_`", "srvtoolu_"
)
_SERVER_CALLS = ("server_tool_use", "mcp_tool_use")
_OWN_BLOCKS = ("tool_use", "tool_result", "fallback", *_SERVER_CALLS)
_LIKELY_BLOCKS = ("redacted_thinking", "compaction", "container_upload", "search_result")


class Reply(msgspec.Struct, eq=False):
    """The assistant turns that only tool results separate. Server work lasts for one reply."""

    turns: list[Turn]
    """From its first assistant turn to the last turn of either side that belongs to it."""
    server_step: Step | None = None


class Anthropic(ClaudeOutline):
    name = "anthropic"
    result_id_key = ("tool_use_id",)
    ids_span_steps = True
    reused_id = Severity.WARNING
    arguments_form = "object"
    claude = ERROR

    @classmethod
    def claims(cls, request: Object, messages: list[Json]) -> bool:
        for message in messages:
            if isinstance(message, dict) and isinstance(content := message.get("content"), list):
                for block in content:
                    kind = block.get("type") if isinstance(block, dict) else None
                    if kind in _OWN_BLOCKS or text_of(kind).endswith("_tool_result"):
                        return True
        return False

    @classmethod
    def suits(cls, request: Object, messages: list[Json]) -> bool:
        if request.get("anthropic_version") or dig(request, "tools", 0, "input_schema"):
            return True
        return bool(request.get("system") and request.get("max_tokens")) or any(
            block.get("type") in _LIKELY_BLOCKS
            or block.get("signature") is not None
            or dig(block, "source", "type")
            for message in messages
            for block in list_of(dig(message, "content"))
            if isinstance(block, dict)
        )

    def walk(self) -> None:
        self.systems: list[int] = []
        self.seams: list[Block] = []
        self.summaries: list[Block] = []
        self.blanks: list[tuple[Turn, Block]] = []
        self.stored_replies: list[int] = []
        """The messages that keep fields of the response that they came from."""
        self.server_calls: list[Call] = []
        self._replies: list[Reply] = []
        self._turns_in_replies = 0
        self.programmatic: list[Call] = []
        self.turn_of: dict[Call | Result, Turn] = {}
        """The turn of each server call, server result and programmatic call."""
        if not self.messages:
            self.misspelt("empty-content", (self.key,), "The history has no messages.")
        super().walk()
        if dig(self.request, "thread", "type") == "continue":
            self.unchecked = (("thread",), "it continues a thread that the provider holds")
            for result in self.results:
                result.needs_call = None

    def read(self, index: int, message: Object) -> None:
        role, content = message.get("role"), message.get("content")
        path = (self.key, index)
        if role != "user" and role != "assistant":
            spelling.check_role(self, path, message)
            if role in ("system", "developer"):
                self.systems.append(index)
                spelling.check_system(self, path, content)
                return
        turn = self.turn_at(index, role == "assistant")
        if len(message) > 2 and any(map(message.get, spelling.RESPONSE_FIELDS)):
            self.stored_replies.append(index)
        if role == "tool" and message.get("tool_call_id"):
            self.add_result(turn.step, path, message, message["tool_call_id"])
            turn.blocks.append(Block(path, RESULT, message))
        elif content and type(content) is list:
            calls, seams = len(self.calls), len(self.seams)
            for number, block in enumerate(content):
                self._read_block(turn, (self.key, index, "content", number), block)
            if len(self.calls) > calls and (len(self.seams) > seams or "stop_reason" in message):
                self._doom(self.calls[calls:], self.seams[seams:], message)
        elif content and type(content) is str:
            self._add_text(turn, Block(path, TEXT, content))
        else:
            spelling.check_missing_content(self, path, message)

    @property
    def replies(self) -> list[Reply]:
        """Grouped only when asked for, since only server work needs them."""
        stays_open = (
            bool(self._replies)
            and self._replies[-1].turns[-1] is self.turns[self._turns_in_replies - 1]
        )
        for turn in self.turns[self._turns_in_replies :]:
            if turn.is_reply and not stays_open:
                self._replies.append(Reply([]))
            has_results = stays_open and any(block.kind == RESULT for block in turn.blocks)
            if stays_open := turn.is_reply or has_results:
                self._replies[-1].turns.append(turn)
        self._turns_in_replies = len(self.turns)
        return self._replies

    def _add_text(self, turn: Turn, block: Block) -> None:
        if not block.value or block.value.isspace():
            self.blanks.append((turn, block))
        turn.blocks.append(block)
        turn.blocked = True

    def _read_block(self, turn: Turn, path: Path, block: Json) -> None:
        kind = block.get("type") if isinstance(block, dict) else None
        if type(kind) is not str:
            self.misspelt("malformed-item", path, "This block is not an object with a `type`.")
            return
        if not spelling.SUSPECT_KEYS.isdisjoint(block) or (kind != TEXT and TEXT in block):
            spelling.check_stray_fields(self, path, kind, block)
        if kind == TEXT:
            if type(text := block.get("text")) is str or text is None:
                self._add_text(turn, Block(path, TEXT, text or ""))
            else:
                self.misspelt("malformed-item", path, "The `text` of this block is not a string.")
            return
        if kind == "tool_result":
            step = None if turn.is_reply else turn.step
            result = self.add_result(step, path, block, block.get("tool_use_id"))
            result.blocked = turn.blocked
            result.final = block.get("status") != "running"
            turn.blocks.append(Block(path, RESULT, block))
            return
        entry = Block(path, kind, block)
        turn.blocks.append(entry)
        turn.blocked = True
        if kind == "tool_use" and turn.is_reply:
            self._read_call(turn, entry)
        elif kind.endswith("_tool_result"):
            entry.kind = SERVER_RESULT
            step = self.replies[-1].server_step if turn.is_reply else None
            result = self.add_result(step, path, block, block.get("tool_use_id"), None, SERVER)
            self.turn_of[result] = turn
        elif kind == "compaction":
            self.summaries.append(entry)
            spelling.check_compaction(self, path, block)
        elif spelling.is_on_the_wrong_side(self, kind, turn.is_reply):
            self.misspelt(
                "misplaced-block", path, "This block cannot stand in a turn of this role."
            )
        elif kind in _SERVER_CALLS:
            self._read_call(turn, entry)
        elif kind in THOUGHTS:
            self.thoughts.append(entry)
        elif kind == "fallback" and turn.is_reply:
            self.seams.append(entry)

    def _read_call(self, turn: Turn, block: Block) -> None:
        value = block.value
        if block.kind == "tool_use":
            step, block.kind = self.step_of(turn), CALL
        else:
            reply = self.replies[-1]
            step = reply.server_step = reply.server_step or self.add_step(turn.last)
            block.kind = SERVER
        id, name, arguments = value.get("id"), value.get("name"), value.get("input")
        call = self.add_call(step, block.path, value, id, name, arguments)
        if block.kind == SERVER:
            call.kind = SERVER
            self.server_calls.append(call)
            self.turn_of[call] = turn
        if "caller" in value and text_of(dig(value, "caller", "type")).startswith("code_execution"):
            self.programmatic.append(call)
            self.turn_of[call] = turn

    def _doom(self, calls: list[Call], seams: list[Block], message: Object) -> None:
        """Mark the calls of a message that never ran, unless a result shows otherwise."""
        stop = message.get("stop_reason")
        for call in calls:
            if seams and call.path < seams[-1].path:
                call.doom = "fallback-seam"
            elif stop in REFUSALS:
                call.doom = "refused-call"
            elif stop in LIMITS and call.path[3] == len(message["content"]) - 1:
                call.doom = "truncated-call"

    def settle(self) -> None:
        if self.server_calls:
            self._part_unlike_pairs()
        for call in self.calls:
            if call.doom and call.results and (call.kind or call.doom != "fallback-seam"):
                call.doom = None
        for reply in self.replies if self.server_calls else ():
            for call in reply.server_step.calls if reply.server_step else ():
                # `unanswered-call` and `pending-call` judge a server call by its reply.
                call.owed = ERROR if call.doom else None
                first = call.results[0] if call.results else None
                if first and first.step is call.step and first.order < call.order:
                    self.strays.append(first)

    def _part_unlike_pairs(self) -> None:
        """A server call takes only a result of its own tool."""
        parted: set[Result] = set()
        for call in self.server_calls:
            if len(call.results) == 1 and spelling.is_of_another_tool(
                call.value, call.results[0].value
            ):
                result = call.results.pop()
                result.call = None
                parted.add(result)
                self.orphans.append(result)
                self.unanswered.append(call)
        if parted:
            self.strays = [result for result in self.strays if result not in parted]

    def is_open(self, reply: Reply) -> bool:
        """Whether the history ends inside this reply, so that its server work may still finish."""
        last = reply.turns[-1]
        if last is not self.turns[-1]:
            return False
        if not last.is_reply or last.step or not last.blocks or last.blocks[-1].kind == SERVER:
            return True
        stop = self.messages[last.last].get("stop_reason")
        return stop != "end_turn" if len(reply.turns) == 1 else stop in ("pause_turn", *LIMITS)

    def open_server_calls(self, reply: Reply) -> list[Call]:
        calls = reply.server_step.calls if reply.server_step else []
        return [call for call in calls if not (call.results or call.doom or call.unsure)]

    def newest_container(self, reply: Reply) -> Object | None:
        """The newest container that a message of this reply has kept."""
        for index in range(reply.turns[-1].last, reply.turns[0].first - 1, -1):
            stored = dig(self.messages, index, "container")
            container = {"id": stored} if isinstance(stored, str) else stored
            if text_of(dig(container, "id")):
                return dict(container)
        return None

    @cached_property
    def callers(self) -> dict[str, list[Call]]:
        """The programmatic calls, by the id of the running code that made them."""
        callers: dict[str, list[Call]] = {}
        for call in self.programmatic:
            callers.setdefault(text_of(dig(call.value, "caller", "tool_id")), []).append(call)
        return callers

    def signature(self, thought: Block) -> Json:
        return thought.value.get("signature" if thought.kind == "thinking" else "data")

    def thinking_settings(self) -> Json:
        return self.request.get("thinking")

    def id_form(self, call: Call) -> IdForm:
        return SERVER_IDS if call.value["type"] == "server_tool_use" else CLIENT_IDS

    def arguments_path(self, call: Call) -> Path:
        return (*call.path, "input")

    def misplacement(self, result: Result, call: Call) -> Severity | None:
        is_update = result is not call.results[0] and not self.is_reply(int(result.path[1]))
        return None if is_update else ERROR

    def placeholder(self, call: Call) -> Json:
        if call.kind == SERVER:
            return None
        return {
            "type": "tool_result",
            "tool_use_id": call.id,
            "content": NO_RESULT,
            "is_error": True,
        }

    def relocate(self, result: Result, call: Call) -> Sequence[Edit]:
        if call.kind != SERVER:
            return super().relocate(result, call)
        return self._rejoins.get((self.turn_of[call], self.turn_of[result])) or [
            Move(result.path, Place(after(call.path)))
        ]

    @cached_property
    def _rejoins(self) -> dict[tuple[Turn, Turn], list[Edit]]:
        """For two halves of a reply: the moves that put what split them after the second."""
        split = {
            (self.turn_of[result.call], self.turn_of[result])
            for result in self.strays
            if result.call and result.kind == SERVER
        }
        moves: dict[tuple[Turn, Turn], list[Edit]] = {}
        ends: dict[Turn, int] = {}  # A second half may be the first half of a further split.
        triples = zip(self.turns, self.turns[1:], self.turns[2:], strict=False)
        for first, between, second in reversed(list(triples)):
            if (first, second) in split and not any(b.kind == RESULT for b in between.blocks):
                ends[first] = ends.get(second, second.last + 1)
                moves[first, second] = [
                    Move((self.key, index), Place((self.key, ends[first])))
                    for index in range(first.last + 1, second.first)
                ]
        return moves

    def rename(self, call: Call, id: str) -> list[Edit]:
        edits = super().rename(call, id)
        if call.kind == SERVER and call.id and not call.twin:
            made = self.callers.get(call.id, ())
            edits += [Set((*other.path, "caller", "tool_id"), id) for other in made]
        return edits

    def drop_call(self, call: Call) -> Fix | None:
        # The calls that running code made would point at nothing.
        return None if call.kind == SERVER and call.id in self.callers else super().drop_call(call)

    def joined(self, results: list[Result]) -> Json:
        return None if results[0].kind == SERVER else super().joined(results)
