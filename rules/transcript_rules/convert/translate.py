"""A repaired request, written in another dialect."""

from __future__ import annotations

import msgspec

from transcript_rules.convert.neutral import Conversation
from transcript_rules.convert.pairing import legalise_ids, legalise_names, pair
from transcript_rules.convert.readers import READERS
from transcript_rules.convert.shapes import with_model
from transcript_rules.convert.writers import WRITERS
from transcript_rules.findings import Finding
from transcript_rules.values import Object, text_of

_SAME_MODELS = ("openai-chat", "openai-responses", "chat-template")


class Conversion(msgspec.Struct):
    request: Object
    findings: list[Finding]
    """What was lost, moved or made up. The paths lead into the source request."""


def convert(
    request: Object,
    source: str,
    to: str,
    *,
    target: str | None = None,
    model: str | None = None,
    max_tokens: int | None = None,
) -> Conversion:
    """The request in the dialect `to`. It shares parts with the input, which is not changed.

    A request that is already in that dialect only gets its model and token limit. The stored
    model is kept only where the provider stays the same.
    """
    require_writer(to)
    findings: list[Finding] = []
    if source != to:
        if source not in READERS:
            raise ValueError(f"cannot convert from {source!r}: choose from {', '.join(READERS)}")
        if same_models(source, to):
            model = model or text_of(request.get("model"))
        conversation = Conversation(findings=findings)
        READERS[source](conversation, request)
        pair(conversation)
        writer = WRITERS[to](conversation, target, model)
        legalise_ids(conversation, writer.id_pattern, writer.id_prefix)
        legalise_names(conversation)
        request = writer.write()
        for setting in conversation.settings.values():
            conversation.report_setting(setting.path)
    return Conversion(with_model(request, to, model, max_tokens, target=target), findings)


def same_models(source: str, to: str) -> bool:
    """Whether a model that is asked in one dialect can be asked in the other."""
    return source == to or (source in _SAME_MODELS and to in _SAME_MODELS)


def require_writer(to: str) -> None:
    if to not in WRITERS:
        raise ValueError(f"cannot convert to {to!r}: choose from {', '.join(WRITERS)}")
