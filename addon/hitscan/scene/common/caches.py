"""Caches of data from the open file, which are cleared when it closes or Hitscan is disabled."""

from typing import Any

_caches: list[dict[Any, Any]] = []


def file_cache() -> dict[Any, Any]:
    """Return a new dictionary that is cleared when a file is loaded or Hitscan is disabled."""
    _caches.append({})
    return _caches[-1]


def clear_all() -> None:
    """Clear every dictionary that `file_cache` has returned."""
    for cache in _caches:
        cache.clear()
