"""Keeping textures between bakes, under keys that say all that they were made from."""

from collections.abc import Hashable

from ....core.runtime.arrays import Array
from ...common.caches import file_cache

_MAX_BYTES = 2**28
"""The most memory that kept textures take. Those that were used longest ago are dropped first."""

_pixels: dict[Hashable, Array] = file_cache()


def cached_pixels(key: Hashable) -> Array | None:
    """Return the pixels that are kept under `key`, or None."""
    if key in _pixels:
        _pixels[key] = _pixels.pop(key)
    return _pixels.get(key)


def keep_pixels(key: Hashable, pixels: Array) -> Array:
    """Keep pixels under `key` until `trim_cache` drops them, and return them."""
    _pixels[key] = pixels
    return pixels


def trim_cache() -> None:
    """Drop textures until the rest fit in the limit."""
    total = 0
    for key in reversed([*_pixels]):
        total += _pixels[key].nbytes
        if total > _MAX_BYTES:
            del _pixels[key]
