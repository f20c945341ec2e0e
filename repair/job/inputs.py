"""From the INPUT arguments to a list of named files. No file is opened."""

from __future__ import annotations

import fnmatch
import glob
import os
import posixpath
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import BinaryIO

from repair.errors import JobError
from repair.formats.registry import FORMATS
from repair.job.folder import STATE
from repair.storage import (
    InputFile,
    absolute,
    is_url,
    local_stamp,
    remote,
    remote_stamp,
    store_errors,
)

COMPRESSED = (".gz", ".zst", ".zstd")
PIPED = "piped:"
"""The stamp of an input that came through a pipe starts with this."""

_MAGIC = re.compile(r"[*?\[]")
_LOG_EXTENSIONS = tuple(
    extension + packed
    for entry in FORMATS
    for extension in entry.extensions
    for packed in ("", *COMPRESSED)
)
_SIDE_FILES = tuple(suffix for entry in FORMATS for suffix in entry.side_files)
_SIDECARS = [pattern for entry in FORMATS for pattern in entry.sidecars]
_ROTATION = re.compile(r"[.-][\d-]+(?=(\.gz|\.zstd?)?$)")

Listed = tuple[str, str, int, str]
"""A file's name, location, size and stamp. A broken link, or a pipe, has no stamp."""


def _matcher(patterns: Iterable[str]) -> Callable[[str], object]:
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)").match


_is_sidecar = _matcher(_SIDECARS)


class Listing:
    """The inputs of one job, in the order of the arguments and then of their names."""

    def __init__(self, exclude: Iterable[str], out: str | None, scratch: ExitStack) -> None:
        self.files: list[InputFile] = []
        self.skipped = 0
        self._named: dict[str, str] = {}
        self._out = out and (out if is_url(out) else os.path.realpath(out))
        self._scratch = scratch
        bare = [pattern.removeprefix("./").rstrip("/") for pattern in exclude]
        bare += [pattern[3:] for pattern in bare if pattern.startswith("**/")]
        self._is_excluded = _matcher(
            f"{above}{pattern}{below}"
            for pattern in bare
            for above in ("", "*/")
            for below in ("", "/*")
        )

    def add(self, argument: str | os.PathLike[str]) -> None:
        given = os.fspath(argument)
        if given == "-":
            if "stdin.jsonl" in self._named:
                raise JobError("two inputs are named stdin.jsonl: standard input is read once")
            self._add_piped("stdin.jsonl", sys.stdin.buffer)
            return
        if not given:
            raise JobError("an input is empty")
        location = absolute(given)
        real = location if is_url(location) else os.path.realpath(location)
        if self._out and f"{real}/".startswith(f"{self._out}/"):
            raise JobError(f"{given} is in the output folder: choose another --out")
        if is_url(location):
            with store_errors(location):
                self._add_remote(location)
        elif os.path.isdir(location):
            if os.path.isdir(os.path.join(location, STATE)):
                raise _is_output(given)
            self._add_found(given, _walk(location, "", set()))
        elif os.path.isfile(location):
            sides = {side: _stamp_of(real + side) for side in _SIDE_FILES}
            self._add_named(given, _listed(os.path.basename(location), real), sides)
        elif os.path.exists(location):
            with open(location, "rb") as pipe:
                self._add_piped(os.path.basename(location), pipe)
        elif _MAGIC.search(given):
            self._add_found(_fixed_prefix(given), _glob(given))
        else:
            raise JobError(f"{given}: no such file or folder")

    def _add_remote(self, url: str) -> None:
        filesystem, path = remote(url)
        if filesystem.isfile(path):
            info = filesystem.info(path)
            sides = {
                side: remote_stamp(filesystem.info(path + side))
                for side in _SIDE_FILES
                if filesystem.isfile(path + side)
            }
            name = posixpath.basename(path.partition("?")[0])
            self._add_named(url, (name, url, info["size"] or 0, remote_stamp(info)), sides)
            return
        is_glob = _MAGIC.search(path)
        root = _fixed_prefix(path) if is_glob else path
        found = filesystem.find(root, detail=True)
        if not found and not is_glob:
            raise JobError(f"{url}: no such file or folder")
        outputs = tuple({key.partition(f"/{STATE}/")[0] + "/" for key in found if STATE in key})
        if f"{root}/" in outputs and not is_glob:
            raise _is_output(url)
        wanted: Callable[[str], object] = bool
        if is_glob:
            from fsspec.utils import glob_translate

            matches = re.compile(glob_translate(path)).match
            wanted = lambda key: any(map(matches, _key_and_folders(key)))  # noqa: E731
        base = _fixed_prefix(url) if is_glob else url
        self._add_found(
            base,
            (
                (name, f"{base}/{name}", info["size"], remote_stamp(info))
                for key, info in found.items()
                if not key.endswith("/") and not key.startswith(outputs) and wanted(key)
                for name in [key[len(root) :].lstrip("/")]
            ),
        )

    def _add_piped(self, name: str, pipe: BinaryIO) -> None:
        """A pipe is read once, so it goes to a scratch file that can be probed and shared out."""
        folder = self._scratch.enter_context(tempfile.TemporaryDirectory())
        location = os.path.join(folder, "piped")
        with open(location, "wb") as copy:
            shutil.copyfileobj(pipe, copy)
            self._keep((name, location, copy.tell(), PIPED + os.urandom(8).hex()), {})

    def _add_named(self, given: str, listed: Listed, sides: dict[str, str]) -> None:
        # A shell's `*` names side files too. They are read with the file that they belong to.
        is_side = any(
            listed[1].endswith(side) and listed[1].removesuffix(side) in self._named.values()
            for side in _SIDE_FILES
        )
        if is_side or self._is_excluded(given):
            self.skipped += 1
        else:
            self._keep(listed, {side: stamp for side, stamp in sides.items() if stamp})

    def _add_found(self, root: str, found: Iterable[Listed]) -> None:
        files = {listed[0]: listed for listed in found}
        has_sides = any(name.endswith(_SIDE_FILES) for name in files)
        for name in sorted(files):
            base = name.rpartition("/")[2]
            is_log = files[name][3] and _is_log(base) and not _is_sidecar(base)
            if not is_log or self._is_excluded(f"{root}/{name}"):
                self.skipped += 1
                continue
            sides = [side for side in _SIDE_FILES if name + side in files] if has_sides else []
            self._keep(files[name], {side: files[name + side][3] for side in sides})

    def _keep(self, listed: Listed, sides: dict[str, str]) -> None:
        name, location, size, stamp = listed
        if not name.isascii():
            name = os.fsencode(name).decode(errors="backslashreplace")
        if is_url(location):
            name = "/".join(_harmless(part) for part in name.split("/"))
        if name in self._named:
            if self._named[name] == location:
                return
            raise JobError(
                f"two inputs are named {name}: {self._named[name]} and {location}; "
                "name a folder that holds both"
            )
        self._named[name] = location
        stamp = " ".join([stamp, *sides.values()])
        self.files.append(InputFile(name, location, size, stamp, tuple(sides)))


def _is_output(given: str) -> JobError:
    return JobError(f"{given} is an output folder: to read its records, name {given}/cleaned")


def _is_log(base: str) -> bool:
    """Whether the name has a log's extension, perhaps before a rotation's number or date."""
    base = base.lower()
    return base.endswith(_LOG_EXTENSIONS) or _ROTATION.sub("", base).endswith(_LOG_EXTENSIONS)


def _harmless(part: str) -> str:
    """An object's key may hold parts that would lead out of the output folder."""
    return part if part not in ("", ".", "..") else part.replace(".", "%2E") or "%2F"


def _key_and_folders(key: str) -> Iterator[str]:
    while key:
        yield key
        key = key.rpartition("/")[0]


def _fixed_prefix(pattern: str) -> str:
    return posixpath.dirname(_MAGIC.split(pattern, maxsplit=1)[0])


def _stamp_of(path: str) -> str:
    return local_stamp(os.stat(path)) if os.path.isfile(path) else ""


def _listed(name: str, path: str) -> Listed:
    stat = os.stat(path)
    return name, path, stat.st_size, local_stamp(stat)


def _walk(folder: str, prefix: str, above: set[str]) -> Iterator[Listed]:
    """The files below a folder, through links, but not those in an output folder or `.git`."""
    real = os.path.realpath(folder)
    if real in above or os.path.isdir(os.path.join(folder, STATE)):
        return
    for entry in list(os.scandir(folder)):
        if entry.is_dir():
            if entry.name != ".git":
                yield from _walk(entry.path, f"{prefix}{entry.name}/", above | {real})
        elif entry.is_file():
            try:
                yield _listed(prefix + entry.name, entry.path)
            except FileNotFoundError:  # Rotated away this moment.
                continue
        else:
            yield prefix + entry.name, entry.path, 0, ""


def _glob(pattern: str) -> Iterator[Listed]:
    root = os.path.abspath(_fixed_prefix(pattern))
    in_output: dict[str, bool] = {root: False, os.path.dirname(root): False}

    def is_in_output(folder: str) -> bool:
        if folder not in in_output:
            parent = os.path.dirname(folder)
            is_output = os.path.isdir(os.path.join(folder, STATE))
            in_output[folder] = is_output or (parent != folder and is_in_output(parent))
        return in_output[folder]

    for path in map(os.path.abspath, glob.iglob(pattern, recursive=True)):
        if is_in_output(os.path.dirname(path)):
            continue
        name = os.path.relpath(path, root).replace(os.sep, "/")
        if os.path.isdir(path):
            yield from _walk(path, "" if name == "." else f"{name}/", set())
        elif os.path.isfile(path):
            yield _listed(name, path)
            for side in _SIDE_FILES:
                if os.path.isfile(path + side):
                    yield _listed(name + side, path + side)
        else:
            yield name, path, 0, ""
