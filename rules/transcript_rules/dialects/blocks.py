"""What dialects share in which a message holds a list of blocks, and results are among them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import msgspec

from transcript_rules.edits import Edit, Insert, Move, Place, Remove, Wrapper
from transcript_rules.findings import Severity
from transcript_rules.outline import Outline
from transcript_rules.parts import Call, Result, Step
from transcript_rules.values import Json, Object, Path, dig

# The kinds of block that rules know. Any other block keeps its own type as its kind.
TEXT, CALL, RESULT, THINKING, REDACTED = "text", "call", "result", "thinking", "redacted_thinking"
THOUGHTS = (THINKING, REDACTED)


class Block(msgspec.Struct, eq=False):
    path: Path
    """For a message whose content is one string, the path of the message."""
    kind: str
    value: Json


class Turn(msgspec.Struct, eq=False):
    """Neighbouring messages of one side, which the provider reads as one."""

    is_reply: bool
    first: int
    last: int
    blocks: list[Block] = msgspec.field(default_factory=list)
    step: Step | None = None
    """For a reply, the step of its calls. For the other side, the step that it answers."""
    blocked: bool = False
    """It holds something other than results."""


class BlockOutline(Outline):
    block_key = "content"
    role_key: ClassVar[str] = "role"
    user_role: ClassVar[str] = "user"
    reply_role: ClassVar[str] = "assistant"

    def walk(self) -> None:
        self.turns: list[Turn] = []
        for index, message in enumerate(self.messages):
            if isinstance(message, dict):
                self.read(index, message)
            else:
                self.not_an_object((self.key, index))
        if self.turns and self.turns[-1].is_reply and (step := self.turns[-1].step):
            step.open_tail = True

    def read(self, index: int, message: Object) -> None:
        raise NotImplementedError

    def turn_at(self, index: int, is_reply: bool) -> Turn:
        """The turn that the message at this index opens or continues."""
        turns = self.turns
        if not turns or (turn := turns[-1]).is_reply is not is_reply:
            turn = Turn(is_reply, index, index, [], turn.step if turns and not is_reply else None)
            turns.append(turn)
            return turn
        turn.last = index
        if is_reply and turn.step:
            turn.step.last = index
        return turn

    def step_of(self, turn: Turn) -> Step:
        if turn.step is None:
            turn.step = self.add_step(turn.last)
        return turn.step

    def new_message(self, index: int, *, is_reply: bool = False) -> Place:
        """A place for blocks in a message that will stand before the one at this index."""
        role = self.reply_role if is_reply else self.user_role
        return Place((self.key, index), Wrapper(self.role_key, role, self.block_key))

    def is_reply(self, index: int) -> bool:
        return bool(dig(self.messages, index, self.role_key) == self.reply_role)

    def slot(self, step: Step) -> Place:
        index = step.last + 1
        message = dig(self.messages, index)
        blocks = dig(message, self.block_key)
        if dig(message, self.role_key) == self.user_role and isinstance(blocks, list):
            return Place((self.key, index, self.block_key, 0))
        return self.new_message(index)

    def relocate(self, result: Result, call: Call) -> Sequence[Edit]:
        index = int(result.path[1])
        if call.order < result.order and index <= call.step.last and index in self._splits:
            return self._splits[index]
        in_place = call.step.results and not call.step.results[0].blocked
        if not in_place and index != call.step.last + 1 and index in self._annotated_answers:
            return [Move((self.key, index), Place((self.key, call.step.last + 1)))]
        return super().relocate(result, call)

    @cached_property
    def _annotated_answers(self) -> set[int]:
        """Messages of one step's results alone, which move whole to keep their other fields."""
        steps: dict[int, list[Step]] = {}
        for result in self.results:
            if result.call and not result.kind and len(result.path) > 3:
                steps.setdefault(int(result.path[1]), []).append(result.call.step)
        return {
            index
            for index, answered in steps.items()
            if len(message := self.messages[index]) > 2
            and message.get(self.role_key) == self.user_role
            and len(message[self.block_key]) == len(answered)
            and len({*answered}) == 1
        }

    @cached_property
    def _splits(self) -> dict[int, list[Edit]]:
        """For each reply that holds results: the moves that give both sides their own messages."""
        results = {result.path for result in self.results if not result.kind}
        splits: dict[int, list[Edit]] = {}
        for turn in self.turns:
            for block in turn.blocks if turn.is_reply else ():
                index = int(block.path[1])
                if block.path in results or index in splits:
                    place = self.new_message(index + 1, is_reply=block.path not in results)
                    splits.setdefault(index, []).append(Move(block.path, place))
        return splits

    def as_user_text(self, result: Result, text: str) -> list[Edit] | None:
        if result.kind or self.is_reply(int(result.path[1])):
            return None
        return [Remove(result.path), Insert(self.place_for_text(result), self.text_block(text))]

    def place_for_text(self, result: Result) -> Place:
        """Where text goes that must follow the results of this result's message."""
        blocks = result.path[:3]
        return Place((*blocks, len(self.at(blocks))))


class ClaudeOutline(BlockOutline):
    """A dialect through which Claude is served, so that its rules for thinking may hold."""

    claude: Severity | None
    """How bad it is to break those rules: None for another vendor's model."""

    def walk(self) -> None:
        self.thoughts: list[Block] = []
        super().walk()

    def signature(self, thought: Block) -> Json:
        raise NotImplementedError

    def thinking_settings(self) -> Json:
        raise NotImplementedError
