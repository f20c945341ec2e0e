"""The work on one input, or on one span of it: read, judge, account, write."""

from __future__ import annotations

import hashlib
import os
import pickle
import re
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from itertools import chain
from typing import BinaryIO

from repair.formats.base import WHOLE, Format, Piece, Span, Unreadable, Verdict
from repair.formats.limits import MAX_DEPTH, parse
from repair.formats.packing import CACHED_BLOCK
from repair.formats.source import Source
from repair.job import progress
from repair.job.collector import Collector
from repair.job.folder import Folder
from repair.job.judging import cause_of, judge, open_format, pieces
from repair.job.ledger import Ledger
from repair.job.options import Options
from repair.job.plan import Batch, folder_of
from repair.job.products import Product, product_for
from repair.job.receipts import Done
from repair.job.sound_lines import SoundLines, in_batches
from repair.job.tables import RowSink
from transcript_rules.findings import Status
from transcript_rules.policy import Policy
from transcript_rules.screen.rows import RowScreen

_UNSAFE = re.compile(r"[^A-Za-z0-9_.-]+")
_collector = Collector()


def flat_name(name: str) -> str:
    """A base name of its own for each input, however deep or long its name is."""
    readable = _UNSAFE.sub("-", name)[-100:].lstrip("._-")
    return f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:10]}"


@cache
def _screen(dialect: str | None, target: str | None) -> RowScreen:
    """One for the process, so that what it learns from a small file serves the next."""
    return RowScreen(Policy(dialect, target), parse, MAX_DEPTH)


class Drafts(ExitStack):
    """One input's staged files, by kind. Each is made when it is first asked for."""

    def __init__(self, folder: Folder, tables: dict[str, RowSink]) -> None:
        super().__init__()
        self.paths: dict[str, str] = {}
        self._folder = folder
        self._sinks = dict(tables)

    def sink(self, kind: str) -> RowSink:
        if kind not in self._sinks:
            self._sinks[kind] = self.file(kind)
        return self._sinks[kind]

    def file(self, kind: str, size: int = CACHED_BLOCK) -> BinaryIO:
        path = self.paths[kind] = self._folder.stage()
        return self.enter_context(open(path, "wb", buffering=min(size + 4096, CACHED_BLOCK)))

    def discard(self, kind: str) -> None:
        self.callback(os.unlink, self.paths.pop(kind))


def work_on(
    batch: Batch, index: int, options: Options, drafts: Drafts | None, span: Span = WHOLE
) -> tuple[Done, dict[str, str]]:
    """What came of an input, and the name that each kind of its drafts is to have."""
    file, stem = batch.files[index], batch.stems[index]
    neighbours = batch.neighbours[folder_of(file)]
    meter = progress.Meter((span.end or file.size) - span.start)
    source = Source(file, lambda: pickle.loads(neighbours.pickled), meter.advance)
    with open_format(source, options.reading) as format:
        format.span = span
        product = product_for(format, options)
        if not product.needs_values and options.reading.path is None:
            format.screen = _screen(options.reading.policy.dialect, options.reading.policy.target)
        name = product.name(stem)
        ledger = product.ledger(drafts.sink if drafts else None, name)
        verdicts = _verdicts(format, product, ledger)
        if drafts and name:
            _write(product, verdicts, ledger, drafts)
        deque(verdicts, maxlen=0)
    meter.finish()
    done = Done(
        file.name,
        "" if source.failed_by_chance else file.stamp,
        "" if name in (None, file.name) else stem,
        ledger.tally,
        siblings=neighbours.digest if source.saw_siblings else None,
        appended_live=format.appended_live,
    )
    if ledger.broke_off:
        done.not_in_place = "it cannot be read to its end"
    elif format.cleaned_suffix:
        done.not_in_place = "its repaired form is another format"
    if not drafts:
        return done, {}
    if options.in_place and span == WHOLE and not ledger.changed and "cleaned" in drafts.paths:
        drafts.discard("cleaned")
    return done, {
        kind: f"{product.folder}/{name}"
        if kind == "cleaned"
        else f"{kind}/{flat_name(file.name)}.jsonl"
        for kind in drafts.paths
    }


def _verdicts(format: Format, product: Product, ledger: Ledger) -> Iterator[Verdict]:
    store, enter, keep_all = product.store, ledger.enter, product.options.in_place
    takes_flagged = product.takes_flagged
    batches: Iterator[list[Piece]] = ([piece] for piece in pieces(format))
    if format.screen and format.splittable and not product.rewrites_clean:
        batches = in_batches(pieces(format), format.screen)
    for batch in batches:
        _collector.note(piece.raw for piece in batch if type(piece) is not SoundLines)
        verdicts = [judge(format, piece, store, takes_flagged) for piece in batch]
        for verdict in verdicts:
            enter(verdict)
            if keep_all:
                verdict.keep = True
        yield from verdicts
        del verdicts  # Their memory serves the next batch.


def _write(product: Product, verdicts: Iterator[Verdict], ledger: Ledger, drafts: Drafts) -> None:
    first = next(verdicts, None)
    if first and isinstance(first.piece, Unreadable) and first.piece.fatal:
        return
    file = drafts.file("cleaned", product.format.source.file.size)
    write = product.write if product.format.span == WHOLE else product.write_part
    try:
        write(chain([first] if first else [], verdicts), file)
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise
        reason = f"no cleaned copy could be written: {cause_of(error)}"
        deque(verdicts, maxlen=0)
        if not ledger.broke_off:
            ledger.enter(Verdict(Unreadable(ledger.last_position + 1, reason, fatal=True)))
        drafts.discard("cleaned")
        return
    if not product.may_be_empty and not file.tell():
        drafts.discard("cleaned")
    elif set(ledger.tally.statuses) <= {Status.CLEAN}:
        product.when_all_clean(file)
