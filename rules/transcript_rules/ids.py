"""New call ids: legal for the target, the same on every run, and unlike any other."""

from __future__ import annotations

import hashlib
import re

from transcript_rules.outline import Outline
from transcript_rules.parts import IdForm

PLAIN_IDS = IdForm(re.compile(r"(?s).+"), "some text")


def ids_in_use(outline: Outline) -> set[str | None]:
    return {call.id for call in outline.calls} | {result.id for result in outline.results}


def new_id(form: IdForm, seed: str, taken: set[str | None]) -> str:
    """An id that hashes the whole seed, since long ids often differ only at one end.

    It is added to `taken`.
    """
    digest = seed
    while True:
        digest = hashlib.sha256(digest.encode(errors="surrogatepass")).hexdigest()
        id = form.prefix + digest[: form.length]
        if id not in taken:
            taken.add(id)
            return id
