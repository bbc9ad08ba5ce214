"""Telling whether a file has changed: by its size and times, or if those differ by its content."""

import functools
import hashlib
import os
import stat
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

_CACHED_DIGESTS = 1024
"""The number of file hashes that are cached, since many levels link the same libraries."""
_FILE_BASIC_INFO = 0


class FileStamp(NamedTuple):
    """A file's size in bytes, its times in nanoseconds, and the SHA-256 of its content."""

    size: int
    modified: int
    changed: int
    """The file's ctime. Unlike `modified`, no copying program can set it back."""
    digest: str


def _change_time(path: Path, status: os.stat_result) -> int:
    """Return when a file's content or attributes last changed, in nanoseconds."""
    if sys.platform == "win32":  # where Python's `st_ctime` is the time of creation
        import ctypes
        import msvcrt

        basic_info = (ctypes.c_int64 * 5)()  # four times in units of 100 ns, and the attributes
        with path.open("rb") as file:
            handle = ctypes.c_void_p(msvcrt.get_osfhandle(file.fileno()))
            query = ctypes.windll.kernel32.GetFileInformationByHandleEx
            if not query(handle, _FILE_BASIC_INFO, basic_info, ctypes.sizeof(basic_info)):
                raise ctypes.WinError()
        return 100 * basic_info[3]
    return status.st_ctime_ns


def _times(path: Path) -> tuple[int, int, int] | None:
    """Return a regular file's (size, mtime, ctime), or None for anything else."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            return None
        return status.st_size, status.st_mtime_ns, _change_time(path, status)
    except (OSError, ValueError):
        return None


@functools.lru_cache(_CACHED_DIGESTS)
def _digest(path: Path, _times: tuple[int, int, int]) -> str:
    """Return the SHA-256 of a file. Its size and times serve only as the cache's key."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp_of(path: Path) -> FileStamp | None:
    """Return a file's present stamp, or None if it is missing or cannot be read."""
    times = _times(path)
    try:
        return FileStamp(*times, _digest(path, times)) if times else None
    except OSError:
        return None


def is_unchanged(path: Path, stored: Sequence[Any] | None) -> bool:
    """Return whether a file matches a stored stamp. One that was only touched still does.

    A stamp of None matches a file that is still missing or unreadable.
    """
    if stored is None:
        return stamp_of(path) is None
    then, times = FileStamp(*stored), _times(path)
    if times is None or times[0] != then.size:
        return False
    if times == then[:3]:
        return True
    now = stamp_of(path)
    return now is not None and now.digest == then.digest
