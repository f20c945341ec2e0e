"""`fix --in-place` and `undo`.

The original, its patches and a journal entry are safe on disk before a file is replaced. They are
numbered by the run that made them, and nothing but `undo` deletes them.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import time
from contextlib import suppress

import msgspec

from repair.errors import JobError
from repair.job.claim import locked
from repair.job.folder import STATE, SUCCESS, Folder
from repair.job.receipts import Done
from repair.job.work import flat_name
from repair.storage import InputFile, local_stamp

_JOURNAL = f"{STATE}/replaced"
_ROUND = f"{STATE}/round"
_QUIET_SECONDS = 60
_CHANGED = "it changed while we read it"


class Replacement(msgspec.Struct, frozen=True):
    round: int
    name: str
    location: str
    size: int
    stamp: str
    before: str
    after: str
    """The SHA-256 of the original and of its replacement."""

    @property
    def original(self) -> str:
        return f"originals/{self.round}/{self.name}"

    @property
    def patches(self) -> str:
        return f"changes/{flat_name(self.name)}.in-place-{self.round}.jsonl"

    @property
    def entry(self) -> str:
        return f"{_JOURNAL}/{flat_name(self.name)}.{self.round}.json"

    @property
    def files(self) -> list[str]:
        return [self.original, self.patches, self.entry]


class Journal:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        texts = (folder.read(f"{_JOURNAL}/{name}") for name in folder.names_in(_JOURNAL))
        entries = (Replacement(**json.loads(text or b"")) for text in texts)
        self.entries = sorted(entries, key=lambda entry: entry.round)
        self._latest = {entry.name: entry for entry in self.entries}
        self._round = int(folder.read(_ROUND) or 1)

    def begin(self) -> None:
        """Start a new round if the last run finished. Call it before `_SUCCESS` is removed."""
        if self.entries and self._folder.read(SUCCESS) is not None:
            self._round = self.entries[-1].round + 1
            self._folder.write(_ROUND, b"%d" % self._round)

    def as_before(self, file: InputFile) -> InputFile:
        """The input as it was when this round began: its original, if it has been replaced."""
        entry = self._latest.get(file.name)
        if (
            entry
            and entry.round >= self._round
            and entry.location == os.path.realpath(file.location)
            and entry.after == _sha256(entry.location)
        ):
            original = self._folder.location(entry.original)
            return InputFile(file.name, original, entry.size, entry.stamp)
        return file

    def replace(self, file: InputFile, done: Done) -> str | None:
        """Put an input's cleaned copy in its place, or say why not."""
        cleaned, changes = done.output_in("cleaned"), done.output_in("changes")
        if changes is None:
            return None
        if cleaned is None:
            return done.not_in_place
        if not file.location.startswith(self._folder.location("originals/")):
            try:
                reason = _why_not(file, done) or self._swap(file, cleaned, changes)
            except FileNotFoundError:
                reason = _CHANGED
            if reason:
                return reason
        self._folder.remove([cleaned, changes])
        return None

    def _swap(self, file: InputFile, cleaned: str, changes: str) -> str | None:
        folder, location = self._folder, os.path.realpath(file.location)
        before, after = _sha256(location), _sha256(folder.location(cleaned))
        round = self._round
        if (last := self._latest.get(file.name)) and last.round >= round:
            # An entry whose file is still the original was cut short, and is made again.
            round = last.round + ((last.before, last.location) != (before, location))
        entry = Replacement(round, file.name, location, file.size, file.stamp, before, after)
        original, patches, note = folder.stage(), folder.stage(), folder.stage()
        _copy(location, original, like=location)
        shutil.copystat(location, original)
        _copy(folder.location(changes), patches, like=location)
        with open(note, "w", encoding="ascii") as text:
            json.dump(msgspec.structs.asdict(entry), text)
        _sync(note)
        folder.commit(list(zip((original, patches, note), entry.files, strict=True)))
        for name in entry.files:
            _sync(os.path.dirname(folder.location(name)))
        beside = _beside(location)
        try:
            _copy(folder.location(cleaned), beside, like=location)
            if reason := _why_changed(file):
                folder.remove(reversed(entry.files))
                return reason
            os.replace(beside, location)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(beside)
        self._latest[file.name] = entry
        return None


def _why_not(file: InputFile, done: Done) -> str | None:
    if reason := done.not_in_place or _why_changed(file):
        return reason
    if done.appended_live and time.time() - os.stat(file.location).st_mtime < _QUIET_SECONDS:
        return "its session was written to in the last minute"
    if not os.access(os.path.dirname(os.path.realpath(file.location)), os.W_OK):
        return "its folder is read-only"
    return None


def _why_changed(file: InputFile) -> str | None:
    if _has_log(os.path.realpath(file.location)):
        return "it is a database with a write-ahead log: close the program that uses it"
    return None if local_stamp(os.stat(file.location)) == file.stamp.split()[0] else _CHANGED


def _has_log(location: str) -> bool:
    return any(os.path.exists(location + suffix) for suffix in ("-wal", "-journal"))


def undo(out: str) -> tuple[list[str], dict[str, str]]:
    """Restore originals, newest first. Gives the files restored, and those refused with why."""
    folder = Folder(out)
    if not os.path.isdir(folder.location(STATE)):
        raise JobError(f"{out} is not an output folder of transcript-repair")
    restored: dict[str, None] = {}
    refused: dict[str, str] = {}
    with locked(folder):
        for entry in reversed(Journal(folder).entries):
            if entry.location in refused:
                continue
            if reason := _restore(folder, entry):
                earlier = "before a later repair, which is undone, " * (entry.location in restored)
                refused[entry.location] = f"{earlier}{reason}; the original is {entry.original}"
            else:
                restored[entry.location] = None
                folder.remove(entry.files)
    return sorted(restored), refused


def _restore(folder: Folder, entry: Replacement) -> str | None:
    location, original, beside = entry.location, folder.location(entry.original), None
    try:
        stamp, now = local_stamp(os.stat(location)), _sha256(location)
        beside = _beside(location)
        if now == entry.before:
            return None
        if now != entry.after or _has_log(location):
            return "it has changed since it was repaired"
        if not os.path.isfile(original) or _sha256(original) != entry.before:
            return "the kept original is missing or damaged"
        _copy(original, beside, like=location)
        shutil.copystat(original, beside)
        if local_stamp(os.stat(location)) != stamp:
            return "it is being written to"
        os.replace(beside, location)
        _sync(os.path.dirname(location))
    except FileNotFoundError:
        return "it no longer exists"
    finally:
        if beside:
            with suppress(FileNotFoundError):
                os.unlink(beside)
    return None


def _beside(location: str) -> str:
    """A scratch name on the file's own disk. It is fixed, so a rerun clears what a crash left."""
    folder, name = os.path.split(location)
    return os.path.join(folder, f".{name[-40:]}.transcript-repair.tmp")


def _copy(source: str, target: str, like: str) -> None:
    """A durable copy with the permissions and, where allowed, the owner of another file."""
    stat = os.stat(like)
    with suppress(FileNotFoundError):
        os.unlink(target)
    private = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    with open(source, "rb") as old, open(private, "wb") as new:
        shutil.copyfileobj(old, new)
    if hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(target, stat.st_uid, stat.st_gid)
    shutil.copymode(like, target)
    _sync(target)


def _sync(path: str) -> None:
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _sha256(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
