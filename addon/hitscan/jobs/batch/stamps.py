"""Telling whether a file has changed: by its times if they are the same, or else by its content."""

import functools
import hashlib
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

_REMEMBERED_DIGESTS = 1024
"""Many levels link the same few libraries."""


class Stamp(NamedTuple):
    """A file at one moment."""

    size: int
    modified: int
    changed: int
    """Unlike `modified`, no copying program can set this back."""
    digest: str


def _times(path: Path) -> tuple[int, int, int] | None:
    try:
        facts = path.stat()
    except (OSError, ValueError):
        return None
    is_file = stat.S_ISREG(facts.st_mode)
    return (facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns) if is_file else None


@functools.lru_cache(_REMEMBERED_DIGESTS)
def _digest(path: Path, _times: tuple[int, int, int]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp_of(path: Path) -> Stamp | None:
    """None for a file that is missing or cannot be read."""
    times = _times(path)
    try:
        return Stamp(*times, _digest(path, times)) if times else None
    except OSError:
        return None


def is_unchanged(path: Path, stored: Sequence[Any] | None) -> bool:
    """Whether a file is as its stamp says. One that was only touched, or checked out again, is."""
    if stored is None:
        return stamp_of(path) is None
    then, times = Stamp(*stored), _times(path)
    if times is None or times[0] != then.size:
        return False
    if times == then[:3]:
        return True
    now = stamp_of(path)
    return now is not None and now.digest == then.digest
