"""Compiling kernels ahead of their use, in a child process so that the window does not freeze."""

import sys
from pathlib import Path

from ...core import lighting  # noqa: F401 (its kernels are known only once it is imported)
from ...core.runtime import cache
from ...core.runtime.compiler import EVERYTHING, kernels_of
from ...core.runtime.precompile import Compilation
from ...errors import SetupError
from .features import Features

ALL_FEATURES: Features = (EVERYTHING,)
"""The declaration that stands for every kernel, as `compile_everything` needs."""

_running: dict[str, Compilation] = {}
_ready: set[str] = set()


def compile_progress(feature: str) -> tuple[int, int] | None:
    """Return (kernels compiled, kernels in all) for a feature, or None once it is ready.

    The first call starts a child process to compile the feature. If that process fails, the feature
    counts as ready, and its kernels compile in this process when they are called.
    """
    if feature in _ready:
        return None
    if feature not in _running and not all(kernel.is_compiled for kernel in kernels_of(feature)):
        try:
            _running[feature] = Compilation(feature)
        except OSError as error:
            print(f"Hitscan could not start its compiler: {error}", file=sys.stderr)
    if feature in _running:
        compilation = _running[feature]
        ended, (done, total) = compilation.has_ended, compilation.progress
        if not ended:
            return done, total
        log = _running.pop(feature).close()
        if done < total:
            print(f"Hitscan's compiler stopped early:\n{log}", file=sys.stderr)
    _ready.add(feature)
    return None


def compile_everything() -> Path:
    """Compile in this process every kernel that the cache lacks. Return the cache's folder."""
    for kernel in kernels_of(EVERYTHING):
        if not kernel.is_stored:
            kernel.prepare()
        if not kernel.is_stored:
            raise SetupError(
                f"the kernel cache {cache.user_cache()} cannot be written. Make room or give "
                f"permission there, or set {cache.FOLDER_VARIABLE} to another folder"
            )
    return cache.user_cache()


def cancel_compiling() -> None:
    """Stop every compiling child process. Kernels that are finished stay in the cache."""
    while _running:
        _running.popitem()[1].close()
