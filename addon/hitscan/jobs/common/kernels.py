"""Compiling kernels ahead of their use, in child processes so that the window does not freeze."""

import collections
import contextlib
import sys
from pathlib import Path

from ...core import lighting  # noqa: F401 (its kernels are known only once it is imported)
from ...core.runtime import cache
from ...core.runtime.compiler import kernels_of
from ...core.runtime.precompile import compile_requests
from ...errors import SetupError
from . import compiling_ahead
from .compiler_pool import CompilerPool, compiler_count
from .features import ALL_FEATURES, Features

_MAX_ATTEMPTS = 2
"""A second attempt is needed if the compilers were about to end when the first reached them."""

_attempts: collections.Counter[Features] = collections.Counter()
"""How often the compilers have been asked for each list of features that is not ready yet."""
_ready: set[str] = set()


def compile_progress(features: Features) -> tuple[int, int] | None:
    """Return (kernels compiled, kernels in all) for some features, or None once they are ready.

    The first call puts the features at the front of the child processes' queue. If those fail, the
    features count as ready, and their kernels compile in this process when they are called.
    """
    if _ready.issuperset(features):
        return None
    is_running, kernels = compiling_ahead.is_running(), kernels_of(*features)
    done = sum(kernel.is_compiled for kernel in kernels)
    if done < len(kernels):
        if is_running and _attempts[features]:
            return done, len(kernels)
        if _attempts[features] < _MAX_ATTEMPTS:
            _attempts[features] += 1
            compiling_ahead.start_now(features, {cache.FOLDER_VARIABLE: str(cache.folder().parent)})
            return done, len(kernels)
        print(f"Hitscan's compiler stopped early:\n{compiling_ahead.stop()}", file=sys.stderr)
    del _attempts[features]
    _ready.update(features)
    return None


def forget_requests() -> None:
    """Have the next `compile_progress` ask the child processes again, as if for the first time."""
    _attempts.clear()


def compile_now(features: Features) -> None:
    """Compile the kernels of some features that the cache lacks, if it can be written.

    This process does its share, and child processes use the other cores.
    """
    missing = sum(not kernel.is_compiled for kernel in kernels_of(*features))
    if missing and cache.is_writable():
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError):  # this process can also do it all
                pool = stack.enter_context(contextlib.closing(CompilerPool(low_priority=False)))
                pool.put_first(features)
                pool.start(min(compiler_count(), missing) - 1)
            compile_requests(lambda: [features])


def compile_everything() -> Path:
    """Compile every kernel that the cache lacks, and return the cache's folder."""
    compile_now(ALL_FEATURES)
    kernels = kernels_of(*ALL_FEATURES)
    if not all(kernel.is_stored for kernel in kernels):
        raise SetupError(
            f"the kernel cache {cache.user_cache()} cannot be written. Make room or give "
            f"permission there, or set {cache.FOLDER_VARIABLE} to another folder"
        )
    return cache.user_cache()
