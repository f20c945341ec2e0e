"""What the user asked for: the dialect, the target, and which repairs are allowed."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterable, Mapping

import msgspec

from transcript_rules.dialects import DIALECTS
from transcript_rules.rules import RULES

TARGETS = tuple(sorted({target for dialect in DIALECTS.values() for target in dialect.targets}))


class Policy(msgspec.Struct, frozen=True):
    """Raises `ValueError` for a name that is not known."""

    dialect: str | None = None
    target: str | None = None
    ignore: Collection[str] = frozenset()
    strategies: Mapping[str, str] = msgspec.field(default_factory=dict)
    lossless: bool = False

    def __post_init__(self) -> None:
        if self.dialect is not None and self.dialect not in DIALECTS:
            raise unknown_name("dialect", self.dialect, DIALECTS)
        if self.target is not None and self.target not in TARGETS:
            raise unknown_name("target", self.target, TARGETS)
        for rule in [*self.ignore, *self.strategies]:
            if rule not in RULES:
                raise unknown_name("rule", rule, RULES)
        for rule, strategy in self.strategies.items():
            if strategy not in RULES[rule].strategies:
                raise unknown_name(f"strategy for {rule}", strategy, RULES[rule].strategies)


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> ValueError:
    """The error for a name that is not known, with the nearest one that is."""
    choices = sorted(valid)
    nearest = difflib.get_close_matches(str(name), choices, n=1, cutoff=0)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    listed = f" The choices are {', '.join(choices)}." if 1 < len(choices) <= 6 else ""
    return ValueError(f"Unknown {kind}: {name!r}.{hint}{listed}")
