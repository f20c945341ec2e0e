"""Shares inputs out: small ones in batches, and a large plain JSONL file in spans."""

from __future__ import annotations

import hashlib
import pickle
import posixpath
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path

import msgspec

import repair
import transcript_rules
from repair.errors import JobError
from repair.formats.base import Span
from repair.formats.packing import PLAIN
from repair.formats.source import Source
from repair.job.inputs import COMPRESSED
from repair.job.judging import open_format
from repair.job.options import Options
from repair.job.receipts import Done
from repair.storage import InputFile

BATCH_FILES = 500
BATCH_BYTES = 8 << 20
SMALLEST_SPAN = 4 << 20


class Neighbours(msgspec.Struct, frozen=True):
    """The inputs in one folder. Few formats ask for them, so they travel pickled."""

    digest: str
    pickled: bytes


class Batch(msgspec.Struct, frozen=True):
    part: str
    """Names the batch's table files, which sort in input order."""
    settings: str
    files: list[InputFile]
    stems: list[str]
    neighbours: dict[str, Neighbours]

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)


def digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode("utf-8", "surrogatepass")).hexdigest()[:16]


@cache
def product_digest() -> str:
    """Changes with our code: two installs from git may differ and share a version number."""
    folders = [Path(str(package.__file__)).parent for package in (repair, transcript_rules)]
    modules = sorted(file for folder in folders for file in folder.rglob("*.py"))
    return digest(repair.__version__, *(file.read_text("utf-8") for file in modules))


def folder_of(file: InputFile) -> str:
    return file.location.rpartition("/")[0]


def _without_extensions(name: str) -> str:
    stem, extension = posixpath.splitext(name)
    return posixpath.splitext(stem)[0] if extension.lower() in COMPRESSED else stem


class Plan:
    def __init__(self, files: list[InputFile], options: Options) -> None:
        self.files = {file.name: file for file in files}
        self._options = options
        self._gone: dict[str, list[str]] = {}
        self._neighbours: dict[str, Neighbours] = {}

    @cached_property
    def settings(self) -> str:
        if self._options.out is None:
            return ""
        return digest(product_digest(), repr(self._options.that_shape_output()))

    def avoid(self, gone: dict[str, list[str]]) -> None:
        """Leave the files of inputs that have gone as they are."""
        self._gone = gone
        for name, outputs in gone.items():
            for output in outputs:
                if output.startswith("cleaned/") and output.removeprefix("cleaned/") in self.files:
                    raise JobError(
                        f"{output} is the cleaned copy of {name}, which has gone, and a new input "
                        "would replace it: move it away, and pass --prune"
                    )

    @cached_property
    def _stems(self) -> dict[str, str]:
        """For converted files. `a.json` and `a.jsonl.gz` keep their whole names, to stay apart."""
        stems = {name: _without_extensions(name) for name in (*self.files, *self._gone)}
        uses = Counter([*stems.values(), *(name for name in stems if stems[name] != name)])
        return {name: stem if uses[stem] == 1 else name for name, stem in stems.items()}

    @cached_property
    def _folders(self) -> dict[str, list[InputFile]]:
        folders: dict[str, list[InputFile]] = {}
        for file in self.files.values():
            folders.setdefault(folder_of(file), []).append(file)
        return folders

    def neighbours(self, folder: str) -> Neighbours:
        if folder not in self._neighbours:
            files = self._folders[folder]
            stamps = (text for file in files for text in (file.name, file.stamp))
            self._neighbours[folder] = Neighbours(digest(*stamps), pickle.dumps(files))
        return self._neighbours[folder]

    def is_unchanged(self, done: Done) -> bool:
        file = self.files[done.name]
        return (
            done.stamp == file.stamp
            and done.stem in ("", self._stems[done.name] if done.stem else "")
            and (done.siblings is None or done.siblings == self.neighbours(folder_of(file)).digest)
        )

    def batches(self, reused: Collection[str]) -> list[Batch]:
        """Groups are cut from all inputs, so that a resumed run makes those of a whole one."""
        batches = []
        for ordinal, group in _groups(self.files.values()):
            if files := [file for file in group if file.name not in reused]:
                names = [file.name for file in files]
                batches.append(
                    Batch(
                        f"part-{ordinal:08}-{digest(*names)}",
                        self.settings,
                        files,
                        [self._stems[name] for name in names],
                        {folder: self.neighbours(folder) for folder in set(map(folder_of, files))},
                    )
                )
        return batches

    def spans(self, batch: Batch, workers: int, total_size: int) -> list[Span]:
        """The ranges in which to share a batch out, if it is more than one worker's share."""
        size = batch.size
        count = min(-(-size * workers // max(total_size, 1)), size // SMALLEST_SPAN)
        if count < 2 or len(batch.files) > 1:
            return []
        source = Source(batch.files[0])
        with open_format(source, self._options.reading) as format:
            if not format.splittable or source.packing != PLAIN:
                return []
        starts = [size * number // count for number in range(count)]
        return [Span(start, end) for start, end in pairwise(starts)] + [Span(starts[-1])]


def _groups(files: Iterable[InputFile]) -> Iterator[tuple[int, list[InputFile]]]:
    first, size = 0, 0
    group: list[InputFile] = []
    for ordinal, file in enumerate(files):
        if group and (len(group) == BATCH_FILES or size + file.size > BATCH_BYTES):
            yield first, group
            first, group, size = ordinal, [], 0
        group.append(file)
        size += file.size
    yield first, group
