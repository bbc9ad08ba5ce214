"""What is remembered of the open file, to be let go of when it closes or Hitscan is disabled."""

from typing import Any

_caches: list[dict[Any, Any]] = []


def file_cache() -> dict[Any, Any]:
    """A module's dictionary, which is emptied then."""
    _caches.append({})
    return _caches[-1]


def empty_all() -> None:
    """Let go of it all."""
    for cache in _caches:
        cache.clear()
