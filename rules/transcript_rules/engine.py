"""The one place that repairs: it applies the rules' fixes, checks again, and derives the patch.

Each round applies the fixes of one rule, the first in the catalogue's order that has any, so no
rule needs to know what another does. If an error remains at the end, the original is kept.
"""

from __future__ import annotations

from transcript_rules import patch
from transcript_rules.edits import Claims, Edit, Revision
from transcript_rules.faults import Fault, Fix
from transcript_rules.findings import ERROR, LOSSLESS, Finding, Status
from transcript_rules.history import History, Refused
from transcript_rules.judge import judge
from transcript_rules.outcome import Outcome
from transcript_rules.outline import Outline
from transcript_rules.policy import Policy
from transcript_rules.rules import RULES
from transcript_rules.rules.rule import FLAG
from transcript_rules.screen.requests import sound_calls
from transcript_rules.values import Object, Path, pointer

MAX_ROUNDS = 100
_RANK = {name: rank for rank, name in enumerate(RULES)}
_AFTERMATHS = [(rule.name, *entry) for rule in RULES.values() for entry in rule.aftermaths]

Choice = tuple[Fault, Fix]


def check(history: History, policy: Policy) -> list[Finding]:
    """The faults of a history as it stands, in the order of its messages."""
    try:
        outline, faults = judge(history, history.request, policy)
        outline.release()
        return [_finding(history, fault, fault.path) for fault in sorted(faults, key=_position)]
    except Exception as error:
        return [_crash(error)]


def fix(history: History, policy: Policy, *, screened: bool = False) -> Outcome:
    """Repair a history if it needs it and can have it. The record is never mutated.

    `screened` says that the caller has tried the fast path, so there is no use in trying it here.
    """
    dialect = history.dialects[0]
    try:
        calls = None if screened else sound_calls(history, history.request, policy.target)
        if calls is not None:
            messages = len(history.request[dialect.key])
            return Outcome(
                Status.CLEAN, history.record, [], [], [], None, dialect.name, messages, calls
            )
        outline, faults = judge(history, history.request, policy)
        outcome = Outcome(
            Status.CLEAN,
            history.record,
            [],
            dialect=outline.name,
            messages=len(outline.messages),
            calls=len(outline.calls),
            checked=outline.unchecked is None,
        )
        if faults:
            outcome = _Repair(history, policy, faults).run(outline, outcome)
        outline.release()
    except Exception as error:
        crash = _crash(error)
        return Outcome(
            Status.FLAGGED, history.record, [crash], reason=crash.message, dialect=dialect.name
        )
    return outcome


class _Repair:
    def __init__(self, history: History, policy: Policy, faults: list[Fault]) -> None:
        self.history = history
        self.policy = policy
        self.as_read = faults
        self.rules_as_read = {fault.rule for fault in faults}
        self.revisions: list[Revision] = []
        self.applied: dict[tuple[str, Path], Choice] = {}

    def run(self, outline: Outline, outcome: Outcome) -> Outcome:
        faults, request = self.as_read, outline.request
        while len(self.revisions) < MAX_ROUNDS and (choices := self.choose(outline, faults)):
            request, faults = self.apply(outline, choices), []
            if sound_calls(self.history, request, self.policy.target) is not None:
                break
            outline, faults = judge(self.history, request, self.policy)
        outcome.findings = self.findings(faults)
        try:
            if remaining := {fault.rule for fault in faults if fault.severity is ERROR}:
                raise Refused(f"No allowed repair cures {', '.join(sorted(remaining))}.")
            if not self.revisions:
                return outcome
            if not request[outline.key]:
                raise Refused("The repair would leave no message.")
            outcome.record = self.history.store(outline.renumbered(request), self.origin)
        except Refused as refusal:
            if not any(fault.severity is ERROR for fault in self.as_read):
                outcome.findings = check(self.history, self.policy)
            return outcome.refused(self.history.record, str(refusal))
        outcome.status = Status.REPAIRED
        outcome.patch, outcome.undo = patch.derive(self.history.record, outcome.record)
        return outcome

    def choose(self, outline: Outline, faults: list[Fault]) -> list[Choice]:
        """The fixes of the first rule that has any, with those that must follow from them."""
        by_rule: dict[str, list[Choice]] = {}
        for fault in faults:
            if fault.fixes and self.wants_repair(fault) and (chosen := self.allowed_fix(fault)):
                by_rule.setdefault(fault.rule, []).append((fault, chosen))
        for rule in sorted(by_rule, key=_RANK.__getitem__):
            choices = _without_overlaps(by_rule[rule])
            knock_on = self.aftermath(outline, choices)
            cures = [(fault, cure) for fault in knock_on if (cure := self.allowed_fix(fault))]
            if len(cures) == len(knock_on):
                return choices + cures
        return []

    def wants_repair(self, fault: Fault) -> bool:
        if fault.severity is ERROR or fault.cures_error or fault.rule in self.policy.strategies:
            return True
        # A warning that only the repair brought about is the repair's to clear up.
        return RULES[fault.rule].clears_up and fault.rule not in self.rules_as_read

    def allowed_fix(self, fault: Fault) -> Fix | None:
        named = self.policy.strategies.get(fault.rule)
        if named == FLAG:
            return None
        default = None
        for offer in fault.fixes:
            if offer and (offer.effect is LOSSLESS or not self.policy.lossless):
                if offer.strategy == named:
                    return offer
                if default is None and offer.strategy not in RULES[fault.rule].opt_in:
                    default = offer
        return default if fault.severity is ERROR or named is None else None

    def aftermath(self, outline: Outline, choices: list[Choice]) -> list[Fault]:
        return [
            fault
            for rule, applies_to, follow in _AFTERMATHS
            if isinstance(outline, applies_to)
            and rule not in self.policy.ignore
            and rule not in self.history.context.moot
            for fault in follow(outline, [chosen for _, chosen in choices])
        ]

    def apply(self, outline: Outline, choices: list[Choice]) -> Object:
        edits: list[Edit] = []
        for choice in choices:
            self.applied.setdefault(self.key(choice[0]), choice)
            edits += choice[1].edits
        revision = Revision(outline.request, edits, outline.is_empty)
        self.revisions.append(revision)
        return revision.request

    def origin(self, path: Path) -> Path | None:
        for revision in reversed(self.revisions):
            earlier = revision.origin(path)
            if earlier is None:
                return None
            path = earlier
        return path

    def key(self, fault: Fault) -> tuple[str, Path]:
        """The rule and the path as read. A fault in something added is put on the history."""
        path = self.origin(fault.path)
        return fault.rule, fault.path[:1] if path is None else path

    def findings(self, remaining: list[Fault]) -> list[Finding]:
        """The faults as read, then those that came to light on the way."""
        history, applied = self.history, self.applied
        found = []
        for fault in sorted(self.as_read, key=_position):
            choice = applied.get((fault.rule, fault.path))
            found.append(_finding(history, fault, fault.path, choice[1] if choice else None))
        seen = {(fault.rule, fault.path) for fault in self.as_read}
        late = {self.key(fault): (fault, None) for fault in remaining if fault.severity is ERROR}
        for key, (fault, chosen) in (late | applied).items():
            if key not in seen:
                found.append(_finding(history, fault, key[1], chosen))
        return found


def _without_overlaps(choices: list[Choice]) -> list[Choice]:
    """The fixes that can be applied together. Faults that share a fix bring its edits once."""
    if len(choices) == 1:
        return choices
    claims = Claims()
    admitted: set[int] = set()
    kept = []
    for fault, chosen in choices:
        edits = [] if id(chosen.edits) in admitted else claims.admit(chosen.edits)
        if edits is not None:
            admitted.add(id(chosen.edits))
            kept.append((fault, Fix(chosen.strategy, chosen.effect, edits, chosen.restores)))
    return kept


def _position(fault: Fault) -> list[int]:
    return [key for key in fault.path if isinstance(key, int)]


def _finding(history: History, fault: Fault, path: Path, chosen: Fix | None = None) -> Finding:
    return Finding(
        fault.rule,
        fault.severity,
        pointer(history.path_in_record(path)),
        fault.message,
        fault.tool,
        chosen.strategy if chosen else None,
        chosen.effect if chosen else None,
    )


def _crash(error: Exception) -> Finding:
    # The exception's own text could quote the conversation.
    message = f"A rule failed with {type(error).__name__}, so the record was not judged."
    return Finding("internal-error", ERROR, "", message)
