"""Decides which result answers which call, the same way for every dialect.

Ids are scoped to a step first, because real logs reuse them. Only a result that its own step
cannot place is looked up in the rest of the history.
"""

from __future__ import annotations

from collections import Counter, defaultdict, deque

from transcript_rules.outline import Call, Outline, Result, Step

Key = tuple[str, str, str | None]


def pair(outline: Outline) -> None:
    """Link the calls and results of an outline, and list those that are not in order."""
    calls = outline.calls
    for step in outline.steps:
        if not step.results:
            continue
        if len(step.calls) == 1 == len(step.results):
            call, result = step.calls[0], step.results[0]
            if call.id == result.id and call.id and call.kind == result.kind:
                call.results.append(result)
                result.call = call
                continue
        _match_by_id(step)
        _match_without_ids(outline, step)

    loose = [result for result in outline.results if result.call is None]
    if loose:
        _match_across_steps(outline, [result for result in loose if not result.unsure])
        if outline.names_bind:
            _match_last_candidates(loose)
        outline.orphans = [result for result in loose if result.call is None and not result.unsure]
        outline.unsure = [result for result in loose if result.unsure]
    outline.strays = [
        result
        for result in outline.results
        if (call_ := result.call) and (result.blocked or result.step is not call_.step)
    ]
    if outline.repeats:
        repeats = set(outline.repeats)
        outline.strays = [result for result in outline.strays if result not in repeats]
    outline.unanswered = [call for call in calls if not call.results and not call.unsure]
    if len({call.id for call in calls}) < len(calls):
        _find_twins(outline)
    outline.settle()


def _link(call: Call, result: Result) -> None:
    call.results.append(result)
    result.call = call


def _match_by_id(step: Step) -> None:
    waiting: dict[tuple[str, str | None], deque[Call]] = defaultdict(deque)
    # A call that never ran yields to a live one with the same id.
    for call in sorted(step.calls, key=lambda call: call.doom is not None):
        if call.id:
            waiting[call.kind, call.id].append(call)
    for result in step.results:
        if queue := waiting.get((result.kind, result.id)):
            _link(queue.popleft() if result.final else queue[0], result)


def _match_without_ids(outline: Outline, step: Step) -> None:
    for kind in {result.kind for result in step.results if result.call is None}:
        calls = [call for call in step.calls if call.kind == kind and not call.results]
        results = [result for result in step.results if result.kind == kind and not result.call]
        if all(call.id for call in calls):
            results = [result for result in results if not result.id]
        elif all(result.id for result in results):
            calls = [call for call in calls if not call.id]
        if calls and results:
            _match_by_name(calls, results)
            if not outline.names_bind:
                _match_in_order(
                    [call for call in calls if not call.results],
                    [result for result in results if result.call is None],
                )


def _match_by_name(calls: list[Call], results: list[Result]) -> None:
    named: dict[str | None, deque[Call]] = defaultdict(deque)
    for call in calls:
        named[call.name].append(call)
    surplus = Counter(call.name for call in calls)
    surplus.subtract(result.name for result in results)
    for result in results:
        queue = named.get(result.name) if result.name else None
        if queue and (result.by_position or not surplus[result.name]) and _fits(queue[0], result):
            _link(queue.popleft(), result)


def _fits(call: Call, result: Result) -> bool:
    return not (call.id and result.id)


def _match_in_order(calls: list[Call], results: list[Result]) -> None:
    if not calls or not results:
        return
    pairs = list(zip(calls, results, strict=False))
    certain = len(calls) == len(results) or results[0].by_position
    if certain and all(_fits(call, result) for call, result in pairs):
        for call, result in pairs:
            _link(call, result)
    else:
        _mark_unsure(calls, results)


def _mark_unsure(calls: list[Call], results: list[Result]) -> None:
    for call in calls:
        call.unsure = True
    for result in results:
        result.unsure = True


def _match_last_candidates(loose: list[Result]) -> None:
    """Where names bind, a result with a wrong or empty name fits only a step's one open call."""
    by_step: dict[Step, list[Result]] = defaultdict(list)
    for result in loose:
        if result.call is None and result.step:
            by_step[result.step].append(result)
    for step, results in by_step.items():
        calls = [call for call in step.calls if not call.results]
        if len(calls) == 1 == len(results) and _fits(calls[0], results[0]):
            _link(calls[0], results[0])
        elif calls and (nameless := [r for r in results if not r.name and not r.id]):
            _mark_unsure(calls, nameless)


class _Waiting:
    """Calls that lack a result, by the keys under which a result may ask for them."""

    def __init__(self, names_bind: bool) -> None:
        self._names_bind = names_bind
        self._steps: dict[Key, deque[deque[Call]]] = defaultdict(deque)

    def call_keys(self, call: Call) -> list[Key]:
        keys: list[Key] = [("id", call.kind, call.id)] if call.id else []
        if call.by_position:
            name = call.name if self._names_bind else None
            keys.append(("name", call.kind, name))
            if not call.id:
                keys.append(("no id", call.kind, name))
        return keys

    def result_keys(self, result: Result) -> list[Key]:
        keys: list[Key] = [("id", result.kind, result.id)] if result.id else []
        if result.by_position:
            name = result.name if self._names_bind else None
            keys.append(("no id" if result.id else "name", result.kind, name))
        return keys

    def add(self, call: Call) -> None:
        if call.ended or call.unsure or (call.by_position and call.owed is None):
            return
        for key in self.call_keys(call):
            steps = self._steps[key]
            if not steps or steps[-1][0].step is not call.step:
                steps.append(deque())
            steps[-1].append(call)

    def find(self, result: Result, *, earlier: bool) -> Call | None:
        """The first waiting call of the nearest step before the result, or after it."""
        for key in self.result_keys(result):
            steps = self._steps.get(key)
            while steps:
                calls = steps[-1 if earlier else 0]
                if not calls[0].ended and (earlier or calls[0].order > result.order):
                    return calls[0]
                calls.popleft()
                if not calls:
                    del steps[-1 if earlier else 0]
        return None


def _match_across_steps(outline: Outline, loose: list[Result]) -> None:
    earlier, later = _Waiting(outline.names_bind), _Waiting(outline.names_bind)
    calls = outline.calls
    if not outline.by_position and not any(result.by_position for result in loose):
        wanted = {result.id for result in loose}
        calls = [call for call in calls if call.id in wanted]
    for call in calls:
        later.add(call)
    latest: dict[Key, Call] = {}
    ahead = deque(calls)
    for result in loose:
        while ahead and ahead[0].order < result.order:
            call = ahead.popleft()
            earlier.add(call)
            latest |= dict.fromkeys(earlier.call_keys(call), call)
        if not result.id and not result.by_position:
            result.unsure = True
            continue
        answered = next((latest[key] for key in earlier.result_keys(result) if key in latest), None)
        if answered and not answered.results:
            answered = None
        # An id proves a repeat. Without one it takes an exact copy, or at least the call's name.
        proven = answered and (answered.id == result.id is not None or _is_copy(answered, result))
        if owner := earlier.find(result, earlier=True) or (
            None if proven else later.find(result, earlier=False)
        ):
            _link(owner, result)
        elif answered and (proven or (outline.names_bind and answered.step is result.step)):
            _link(answered, result)
            outline.repeats.append(result)


def _is_copy(call: Call, result: Result) -> bool:
    return call.results[0].value == result.value


def _find_twins(outline: Outline) -> None:
    holders: dict[tuple[str, str | None], Call] = {}
    for call in outline.calls:
        if call.id and not (call.doom and not call.results):
            call.twin = holders.get((call.kind, call.id))
            if call.twin:
                outline.twins.append(call)
            if not call.twin or call.twin.step is not call.step:
                holders[call.kind, call.id] = call
