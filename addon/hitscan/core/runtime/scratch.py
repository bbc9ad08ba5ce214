"""Work buffers that are kept between calls, so that no step waits for fresh memory."""

from typing import Any, overload

import numpy as np

from .arrays import Array, aligned_zeros
from .records import R, RecordArray


class Scratch:
    """A pool of work buffers, each known by a name and grown when it is too small."""

    def __init__(self) -> None:
        self._arrays: dict[str, Array] = {}

    @overload
    def take(self, name: str, dtype: type[R], count: int) -> RecordArray[R]: ...
    @overload
    def take(self, name: str, dtype: type[np.generic], count: int) -> Array: ...
    def take(self, name: str, dtype: Any, count: int) -> Array:
        """Return `count` items of the named buffer, which still hold what it last held."""
        held = self._arrays.get(name)
        if held is None or len(held) < count:
            larger = aligned_zeros(count + count // 4 + 1, dtype)
            if held is not None:
                larger[: len(held)] = held
            held = self._arrays[name] = larger
        return held[:count]

    @overload
    def zeros(self, name: str, dtype: type[R], count: int) -> RecordArray[R]: ...
    @overload
    def zeros(self, name: str, dtype: type[np.generic], count: int) -> Array: ...
    def zeros(self, name: str, dtype: Any, count: int) -> Array:
        """Return `count` items of the named buffer, set to zero."""
        array: Array = self.take(name, dtype, count)
        array.view(np.uint8).fill(0)
        return array
