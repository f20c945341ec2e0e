from __future__ import annotations

import re
from collections.abc import Iterator

from transcript_rules.dialects.responses import Responses
from transcript_rules.edits import Edit, Set
from transcript_rules.faults import Fault, Fix
from transcript_rules.findings import LOSSLESS
from transcript_rules.outline import Outline
from transcript_rules.parts import Call
from transcript_rules.rules import examples as ex
from transcript_rules.rules.rule import Rule
from transcript_rules.values import Path, text_of

RULE = Rule(
    "invalid-tool-name",
    "A call's tool name is empty, or has characters that the target does not take.",
    "Chat and Bedrock take letters, digits, `_` and `-`, and Mistral and Bedrock at most 64. "
    "A name that is empty, too long, or would become another tool's flags the record.",
    "A tool is named with a dot or a space, or the model made a name up.",
    provider_errors=("function.name': string does not match pattern", "name': empty string"),
    strategies={"rename": "Replace the bad characters with `_`, in the declared tools too."},
    example=ex.chat(ex.ASK, ex.calls(name="sea.tides"), ex.tool()),
)
_ILLEGAL = re.compile(r"[^A-Za-z0-9_-]")


@RULE.check(Outline, "tool_names")
def check(outline: Outline) -> Iterator[Fault]:
    legal = outline.tool_names
    assert legal is not None
    names = {call.name for call in outline.calls}
    bad: dict[str | None, list[Call]] = {n: [] for n in names if not n or not legal.fullmatch(n)}
    if not bad:
        return
    for call in outline.calls:
        # A call of a type that we do not know has no name that we could judge.
        if call.name in bad and outline.at(outline.name_path(call)[:-1]) is not None:
            bad[call.name].append(call)
    declarations = outline.declared_tools()
    declared: dict[str, list[Path]] = {}
    for path in declarations or ():
        declared.setdefault(text_of(outline.at(path)), []).append(path)
    taken = {*names, *declared}
    for name, calls in sorted(bad.items(), key=lambda entry: entry[0] or ""):
        better, rename = _ILLEGAL.sub("_", name or ""), None
        if name and legal.fullmatch(better) and better not in taken and declarations is not None:
            taken.add(better)
            rename = Fix(
                "rename", LOSSLESS, _renames(outline, calls, declared.get(name, []), better)
            )
        for call in calls:
            what = "a name that the target does not take" if name else "no name"
            yield RULE.fault(call.path, f"This call has {what}.", rename, call=call)


def _renames(outline: Outline, calls: list[Call], declared: list[Path], name: str) -> list[Edit]:
    echoes = [(*r.path, "name") for call in calls for r in call.results if r.name == call.name]
    return [Set(path, name) for path in [*map(outline.name_path, calls), *declared, *echoes]]


@RULE.check(Responses, "calls")
def responses(outline: Responses) -> Iterator[Fault]:
    for call in outline.calls:
        if call.value["type"] in ("function_call", "custom_tool_call") and not call.value.get(
            "name"
        ):
            yield RULE.fault(call.path, "This call has no name.")
