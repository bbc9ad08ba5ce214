"""The one pool of compilers that a Blender with a window has. This module does not load the core.

The pool runs at low priority, so that the window and the artist's other programs come first.
"""

import sys
from collections.abc import Mapping

from .compiler_pool import CompilerPool, compiler_count
from .features import MOST_USED_FIRST, Features

_pool: CompilerPool | None = None


def _submit(
    requests: tuple[Features, ...], count: int, variables: Mapping[str, str] | None = None
) -> None:
    """Put `requests` at the front of the queue, in their order, and have `count` processes run."""
    global _pool  # noqa: PLW0603
    try:
        _pool = _pool or CompilerPool(low_priority=True)
        for features in reversed(requests):
            _pool.put_first(features)
        _pool.start(count, variables)
    except OSError as error:
        print(f"Hitscan could not start its compiler: {error}", file=sys.stderr)


def start_everything() -> None:
    """Start compiling every feature that the cache lacks, the most used ones first.

    At most launches the cache lacks nothing, so this starts only one process. If that finds work,
    `tend` starts the others.
    """
    _submit(MOST_USED_FIRST, 1)


def start_now(features: Features, variables: Mapping[str, str]) -> None:
    """Have `features` compiled before any others, by processes with these environment variables."""
    _submit((features,), compiler_count(), variables)


def is_running() -> bool:
    """Return whether any process of the pool is still running."""
    return bool(_pool and _pool.running_count)


def tend() -> bool:
    """Start the pool's other processes once its first has found work. Return whether any runs."""
    if _pool and _pool.started_count == _pool.running_count == 1 and _pool.log:
        _submit((), compiler_count())
    return is_running()


def stop() -> str:
    """Stop the pool's processes and empty its queue. Return what they printed."""
    global _pool
    pool, _pool = _pool, None
    return pool.close() if pool else ""
