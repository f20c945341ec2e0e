"""Decides which result answers which call, the same way for every dialect.

Ids are scoped to a step first, because real logs reuse them. Only a result that its own step
cannot place is looked up in the rest of the history.
"""

from __future__ import annotations

from collections import Counter, defaultdict, deque

from transcript_rules.outline import Outline
from transcript_rules.parts import Call, Result, Step
from transcript_rules.strays import match_across_steps


def pair(outline: Outline) -> None:
    """Link the calls and results of an outline, and list those that are not in order."""
    calls, by_order = outline.calls, not outline.names_bind
    for step in outline.steps:
        if not step.results:
            continue
        if len(step.calls) == 1 == len(step.results):
            call, result = step.calls[0], step.results[0]
            if call.id == result.id and call.kind == result.kind and (call.id or by_order):
                call.results.append(result)
                result.call = call
                continue
        _match_in_step(outline, step)

    loose = [result for result in outline.results if result.call is None]
    if loose:
        match_across_steps(outline, [result for result in loose if not result.unsure])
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


def _match_in_step(outline: Outline, step: Step) -> None:
    if _is_in_order(step):
        for call, result in zip(step.calls, step.results, strict=True):
            call.take(result)
        return
    copies = _surplus_copies(step) if len(step.results) > len(step.calls) > 1 else {}
    results = [r for r in step.results if r not in copies] if copies else step.results
    _match_by_id(step, results)
    _match_without_ids(outline, step, [result for result in results if result.call is None])
    for copy, original in copies.items():
        if original.call:
            original.call.take(copy)
            outline.repeats.append(copy)


def _is_in_order(step: Step) -> bool:
    """The common case: the results repeat their calls' distinct ids, or else names, in order."""
    if len(step.calls) != len(step.results):
        return False
    ids = set()
    for call, result in zip(step.calls, step.results, strict=True):
        if call.id != result.id or call.kind != result.kind or call.id in ids:
            return False
        if call.id:
            ids.add(call.id)
        elif not call.name or call.name != result.name:
            return False
    return True


def _surplus_copies(step: Step) -> dict[Result, Result]:
    """Where calls pair in order, a result stored twice would shift all that come after it."""
    room = Counter(call.id or call.name for call in step.calls)
    room[None] = len(step.calls)
    given = Counter(result.id or result.name for result in step.results)
    originals: dict[str, Result] = {}
    copies = {}
    for result in step.results:
        key = result.id or result.name
        if result.final and given[key] > room[key] > 1:
            original = originals.setdefault(repr(result.value), result)
            if original is not result:
                copies[result] = original
                given[key] -= 1
    return copies


def _match_by_id(step: Step, results: list[Result]) -> None:
    waiting: dict[tuple[str, str | None], deque[Call]] = defaultdict(deque)
    # A call that never ran yields to a live one with the same id.
    calls = sorted(step.calls, key=lambda call: call.doom is not None)
    for call in calls:
        if call.id:
            waiting[call.kind, call.id].append(call)
    if len(waiting) < len(calls):
        results = _match_twins_by_name(calls, results)
    for result in results:
        queue = waiting.get((result.kind, result.id))
        while queue and queue[0].ended:
            queue.popleft()
        if queue:
            queue[0].take(result)


def _match_twins_by_name(calls: list[Call], results: list[Result]) -> list[Result]:
    """Among calls that share an id, a name says more than the order. Returns the other results."""
    named: dict[tuple[str, str | None, str | None], deque[Call]] = defaultdict(deque)
    for call in calls:
        if call.id and call.name:
            named[call.kind, call.id, call.name].append(call)
    for result in results:
        if queue := named.get((result.kind, result.id, result.name)):
            queue.popleft().take(result)
    return [result for result in results if result.call is None]


def _match_without_ids(outline: Outline, step: Step, loose: list[Result]) -> None:
    for kind in {result.kind for result in loose}:
        calls = [call for call in step.calls if call.kind == kind and not call.results]
        results = [result for result in loose if result.kind == kind]
        if all(call.id for call in calls):
            results = [result for result in results if not result.id]
        elif all(result.id for result in results):
            calls = [call for call in calls if not call.id]
        if calls and results:
            _match_by_name(calls, results)
            if not outline.names_bind:
                _match_in_order([c for c in calls if not c.results], _without_repeats(results))


def _without_repeats(results: list[Result]) -> list[Result]:
    """The results that have no call yet, and are no copy of one that has."""
    loose = [result for result in results if result.call is None]
    placed = {repr(result.value) for result in results if result.call} if loose else set()
    return [result for result in loose if not placed or repr(result.value) not in placed]


def _match_by_name(calls: list[Call], results: list[Result]) -> None:
    named: dict[str | None, deque[Call]] = defaultdict(deque)
    for call in calls:
        named[call.name].append(call)
    surplus = Counter(call.name for call in calls)
    surplus.subtract(result.name for result in results)
    for result in results:
        queue = named.get(result.name) if result.name else None
        if queue and (result.by_position or not surplus[result.name]) and _fits(queue[0], result):
            queue.popleft().take(result)


def _fits(call: Call, result: Result) -> bool:
    return not (call.id and result.id)


def _match_in_order(calls: list[Call], results: list[Result]) -> None:
    if not calls or not results:
        return
    pairs = list(zip(calls, results, strict=False))
    certain = len(calls) == len(results) or results[0].by_position
    if certain and all(_fits(call, result) for call, result in pairs):
        for call, result in pairs:
            call.take(result)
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
            calls[0].take(results[0])
        elif calls and (nameless := [r for r in results if not r.name and not r.id]):
            _mark_unsure(calls, nameless)


def _find_twins(outline: Outline) -> None:
    latest: dict[tuple[str, str | None], Call] = {}
    never_ended: dict[tuple[str, str | None], Call] = {}
    for call in outline.calls:
        if not call.id or (call.doom and not call.results):
            continue
        key = (call.kind, call.id)
        twin = latest.get(key)
        if twin is None or twin.step is not call.step:
            # A call that never ends clashes with every later one, not only with the next.
            twin, latest[key] = never_ended.get(key, twin), call
            if not call.ended:
                never_ended.setdefault(key, call)
        if twin:
            call.twin = twin
            outline.twins.append(call)
