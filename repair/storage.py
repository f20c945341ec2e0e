"""Files on a disk or in an object store. fsspec is slow to import, so only URLs load it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, BinaryIO, cast

import msgspec

from repair.errors import JobError

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
_VERSION_KEYS = ("ETag", "etag", "generation", "mtime", "LastModified", "last_modified", "created")


class InputFile(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """One input, as it was when the job listed it."""

    name: str
    """Its `source` in the tables: a relative path with forward slashes."""
    location: str
    """An absolute path or a URL."""
    size: int
    stamp: str = ""
    """Changes whenever the file or one of its side files does."""
    sides: tuple[str, ...] = ()
    """The suffixes of the side files that exist, such as `-wal`."""


def is_url(location: str) -> bool:
    return "://" in location and _URL.match(location) is not None


def absolute(location: str | os.PathLike[str]) -> str:
    """The location in a form that means the same in every process."""
    text = os.fspath(location).removeprefix("file://")
    return text.rstrip("/") if is_url(text) else os.path.abspath(text)


def remote(url: str) -> tuple[Any, str]:
    """The fsspec file system of a URL, and the path in it."""
    import fsspec

    try:
        return cast("tuple[Any, str]", fsspec.core.url_to_fs(url, use_listings_cache=False))
    except ImportError as error:
        if url.startswith(("s3://", "s3a://")):
            raise JobError(
                "s3:// needs the s3 extra: pip install 'transcript-repair[s3]'"
            ) from None
        raise JobError(f"{url}: {error}") from None
    except ValueError as error:
        raise JobError(f"{url}: {error}") from None


@contextmanager
def store_errors(location: str) -> Iterator[None]:
    """A store that does not answer stops the job: it says nothing about the data."""
    try:
        yield
    except (FileNotFoundError, JobError):
        raise
    except Exception as error:
        if not is_url(location):
            raise
        raise JobError(f"{location}: {error}") from error


def open_bytes(location: str) -> BinaryIO:
    """The stored bytes, seekable. A local file is not buffered."""
    if not is_url(location):
        return open(location, "rb", buffering=0)
    filesystem, path = remote(location)
    return cast("BinaryIO", filesystem.open(path, "rb", block_size=16 << 20))


def local_stamp(stat: os.stat_result) -> str:
    # The change time shows an edit whose modification time was put back, as by `cp -p`.
    return f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"


def remote_stamp(info: dict[str, Any]) -> str:
    """The size and version of an object. A store that tells no version never matches twice."""
    version = next((info[key] for key in _VERSION_KEYS if info.get(key)), os.urandom(8).hex())
    if isinstance(version, datetime):  # Some stores give a date in one call, a number in another.
        version = version.timestamp()
    return f"{info['size']}:{version}"
