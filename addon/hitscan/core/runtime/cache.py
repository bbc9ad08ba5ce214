"""Compiled kernels on disk: one checksummed file each, in the user's cache folder.

Numba's own cache notices a change only in a function's own file, is steered by a setting that all
add-ons share, and runs whatever machine code it finds. This one replaces it for our kernels.
"""

import atexit
import contextlib
import functools
import hashlib
import os
import pickle
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, compiler, registry, serialize

from .file_lock import turn

FOLDER_VARIABLE = "HITSCAN_CACHE_DIR"
_CHECKSUM_SIZE = hashlib.sha256().digest_size
_FINGERPRINT_SIZE = 20
_UNUSED_SECONDS = 90 * 24 * 3600
"""Each update leaves 7 MB of kernels behind. Those that nothing has loaded for this long go."""


def user_cache() -> Path:
    """The folder that lasts, with a subfolder for each install and processor."""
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
    """A hash of everything that the machine code depends on."""
    processor = registry.cpu_target.target_context.codegen().magic_tuple()
    versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
    options = numba.config.BOUNDSCHECK, numba.config.OPT
    digest = hashlib.sha256(repr((__name__, processor, versions, options)).encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:_FINGERPRINT_SIZE]


def _remove_unused(cache: Path) -> None:
    """Only folders that Hitscan made: the user may have named one that holds other things."""
    for path in cache.iterdir():
        with contextlib.suppress(OSError):
            is_ours = re.fullmatch(f"[0-9a-f]{{{_FINGERPRINT_SIZE}}}", path.name)
            is_unused = time.time() - path.stat().st_mtime > _UNUSED_SECONDS
            if is_ours and is_unused and any(path.glob("*.kernel")):
                shutil.rmtree(path)


@functools.cache
def folder() -> Path:
    """Where this install's kernels are written: a temporary folder if the usual one is locked."""
    path = user_cache() / _fingerprint()
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.NamedTemporaryFile(dir=path).close()  # which also dates the folder's last use
        _remove_unused(path.parent)
    except OSError:
        scratch = tempfile.mkdtemp(prefix="hitscan-")
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)
        path = Path(scratch, _fingerprint())
        path.mkdir()
    return path


class KernelFile(caching.NullCache):
    """One kernel's entry in the cache. A file that is damaged or cannot be written is a miss."""

    def __init__(self, name: str) -> None:
        self._name = f"{name}.kernel"

    def _read_from(self, place: Path) -> bytes | None:
        with contextlib.suppress(OSError):
            content = (place / self._name).read_bytes()
            checksum, payload = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
            if hashlib.sha256(payload).digest() == checksum:
                return payload
        return None

    def read(self) -> bytes | None:
        """The stored kernel, if a sound one exists."""
        return self._read_from(folder()) or self._read_from(user_cache() / _fingerprint())

    @property
    def is_lasting(self) -> bool:
        """Whether a sound one is in the user's cache, and not only in a temporary folder."""
        return self._read_from(user_cache() / _fingerprint()) is not None

    def turn_to_compile(self) -> contextlib.AbstractContextManager[None]:
        """Wait for any other process that is compiling this kernel, and then keep others out."""
        return turn(folder() / f"{self._name}.lock")

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba's hook: the compiled function, or None to have it compiled."""
        payload = self.read()
        if payload is None:
            return None
        return compiler.CompileResult._rebuild(target_context, *pickle.loads(payload))

    def save_overload(self, sig: Any, cres: Any) -> None:
        """Numba's hook. Writes whole or not at all, since other processes may be reading."""
        if cres.library.has_dynamic_globals:
            raise RuntimeError(f"{self._name} holds addresses of this process")
        payload = serialize.dumps(cres._reduce())
        with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=folder()) as scratch:
            draft = Path(scratch, self._name)
            draft.write_bytes(hashlib.sha256(payload).digest() + payload)
            draft.replace(folder() / self._name)
