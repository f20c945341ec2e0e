from __future__ import annotations

from collections.abc import Iterator

from transcript_rules.dialects.anthropic import Anthropic
from transcript_rules.dialects.blocks import THOUGHTS
from transcript_rules.edits import Remove
from transcript_rules.faults import Fault, Fix
from transcript_rules.findings import LOSSLESS, REMOVES
from transcript_rules.rules import examples as ex
from transcript_rules.rules.rule import Rule
from transcript_rules.values import Path, dig, to_text

RULE = Rule(
    "fallback-seam",
    "An assistant message holds a `fallback` block, where one model refused and another took over.",
    "The refused attempt's thinking and calls must not be replayed, and its calls must not be "
    "answered. Its text and its finished server work stay. The marker itself is refused without "
    "a `server-side-fallback` beta, and stays if the record lists one.",
    "The client stored the reply as it came and sent it back untrimmed.",
    provider_errors=("Input tag 'fallback' found using 'type' does not match",),
    strategies={"trim": "Remove the marker, and the refused attempt's thinking and calls."},
    example=ex.anthropic(
        ex.ASK,
        ex.assistant(
            ex.THINKING,
            ex.tool_use(),
            {"type": "fallback", "from": {"model": "first"}, "to": {"model": "second"}},
            ex.text("At ten past six."),
        ),
        ex.user("Thanks."),
    ),
)
_BETA_FIELDS = ("betas", "anthropic_beta", "anthropic-beta")


@RULE.check(Anthropic, "seams")
def check(outline: Anthropic) -> Iterator[Fault]:
    request = outline.request
    betas = [*map(request.get, _BETA_FIELDS), dig(request, "extra_headers", "anthropic-beta")]
    keeps_marker = "server-side-fallback-" in to_text([betas, outline.context.betas])
    dead: dict[Path, list[Path]] = {}
    for call in outline.calls:
        if call.doom == RULE.name:
            dead.setdefault(call.path[:2], []).extend([call.path, *(r.path for r in call.results)])
    for message, seam in {seam.path[:2]: seam for seam in outline.seams}.items():
        content, markers = dead.get(message, []), []
        for number, block in enumerate(outline.at(message)["content"][: int(seam.path[3]) + 1]):
            if dig(block, "type") in (*THOUGHTS, "connector_text"):
                content.append((*message, "content", number))
            elif dig(block, "type") == "fallback" and not keeps_marker:
                markers.append((*message, "content", number))
        if content or markers:
            edits = [Remove(path) for path in content + markers]
            trim = Fix("trim", REMOVES if content else LOSSLESS, edits, restores=True)
            yield RULE.fault(
                seam.path, "This reply still holds the attempt that was refused.", trim
            )
