"""Compiled kernels on disk: one checksummed file each, in the user's cache folder.

Numba's own cache notices a change only in a function's own file, is steered by a setting that all
add-ons share, and runs whatever machine code it finds. This one replaces it for our kernels.

A kernel's path is `FINGERPRINT/MODULE.FUNCTION.KEY.kernel`. The fingerprint stands for the
processor and the compiler, and the key for the code that the kernel reaches (see `cache_key`).
"""

import atexit
import contextlib
import functools
import hashlib
import os
import pickle
import re
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, compiler, registry, serialize

from .file_lock import best_effort_lock

FOLDER_VARIABLE = "HITSCAN_CACHE_DIR"
_CHECKSUM_SIZE = hashlib.sha256().digest_size
_FINGERPRINT_SIZE = 20
_UNUSED_SECONDS = 90 * 24 * 3600
"""An update can leave 7 MB of old kernels behind. They are deleted once they are this old."""


def user_cache() -> Path:
    """Return the user's kernel cache, which has a subfolder for each compiler and processor."""
    if chosen := os.environ.get(FOLDER_VARIABLE):
        return Path(chosen)
    if sys.platform == "win32":
        base = os.environ.get("LOCALAPPDATA") or "~/AppData/Local"
    elif sys.platform == "darwin":
        base = "~/Library/Caches"
    else:
        base = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.path.expanduser(base), "hitscan")  # noqa: PTH111 (never raises)


@functools.cache
def _fingerprint() -> str:
    """Return a hash of what all machine code depends on: the processor, and the compiler."""
    processor = registry.cpu_target.target_context.codegen().magic_tuple()
    versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
    options = numba.config.BOUNDSCHECK, numba.config.OPT
    digest = hashlib.sha256(repr((__name__, processor, versions, options)).encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:_FINGERPRINT_SIZE]


def _is_old(path: Path) -> bool:
    return time.time() - path.stat().st_mtime > _UNUSED_SECONDS


def _remove_unused(cache: Path) -> None:
    """Delete the cache's subfolders that no process has used for a long time.

    Only folders that Hitscan made are touched: the user may keep other things in this one.
    """
    for path in cache.iterdir():
        with contextlib.suppress(OSError):
            is_ours = re.fullmatch(f"[0-9a-f]{{{_FINGERPRINT_SIZE}}}", path.name)
            if is_ours and _is_old(path) and any(path.glob("*.kernel")):
                shutil.rmtree(path)


@contextlib.contextmanager
def _draft_in(directory: Path) -> Iterator[Path]:
    """Give the block an unused path in `directory`, and delete whatever it leaves there.

    `tempfile` will not do: its files are their owner's alone, which spoils a shared cache, and on
    Windows it tries for ever in a folder that denies writing.
    """
    draft = directory / f"{secrets.token_hex(8)}.part"
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


@functools.cache
def folder() -> Path:
    """Return the folder that kernels are written to: a temporary one if the cache is read-only."""
    path = user_cache() / _fingerprint()
    try:
        path.mkdir(parents=True, exist_ok=True)
        with _draft_in(path) as draft:
            draft.touch()  # which also dates the folder's last use
        _remove_unused(path.parent)
    except OSError:
        scratch = tempfile.mkdtemp(prefix="hitscan-")
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)
        path = Path(scratch, _fingerprint())
        path.mkdir()
    return path


def is_writable() -> bool:
    """Return whether kernels are written to the user's cache, and not to a temporary folder."""
    return folder().parent == user_cache()


class KernelFile(caching.NullCache):
    """One kernel's entry in the cache. A file that is damaged or cannot be written is a miss."""

    def __init__(self, function: str, key: str) -> None:
        self._function, self._name = function, f"{function}.{key}.kernel"

    def _read_from(self, directory: Path) -> bytes | None:
        """Return the kernel's bytes from a folder, or None if it is missing or fails its
        checksum.
        """
        with contextlib.suppress(OSError):
            content = (directory / self._name).read_bytes()
            checksum, payload = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
            if hashlib.sha256(payload).digest() == checksum:
                return payload
        return None

    def read(self) -> bytes | None:
        """Return the stored kernel's bytes, or None if no valid file exists."""
        return self._read_from(folder()) or self._read_from(user_cache() / _fingerprint())

    @property
    def is_persistent(self) -> bool:
        """Whether a valid file is in the user's cache, and not only in a temporary folder."""
        return self._read_from(user_cache() / _fingerprint()) is not None

    def compile_lock(self, *, wait: bool) -> contextlib.AbstractContextManager[bool]:
        """Return a `best_effort_lock` that keeps other processes from compiling this kernel too."""
        return best_effort_lock(folder() / f"{self._name}.lock", wait=wait)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Return the cached function for Numba to use, or None to have Numba compile it."""
        payload = self.read()
        if payload is None:
            return None
        return compiler.CompileResult._rebuild(target_context, *pickle.loads(payload))

    def save_overload(self, sig: Any, cres: Any) -> None:
        """Store a function that Numba has compiled, and delete its long outdated versions.

        The file is written whole or not at all, since other processes may be reading it.
        """
        if cres.library.has_dynamic_globals:
            raise RuntimeError(f"{self._name} holds addresses of this process")
        payload = serialize.dumps(cres._reduce())
        with contextlib.suppress(OSError), _draft_in(folder()) as draft:
            draft.write_bytes(hashlib.sha256(payload).digest() + payload)
            draft.replace(folder() / self._name)
            for version in filter(_is_old, folder().glob(f"{self._function}.*.kernel")):
                version.unlink()
