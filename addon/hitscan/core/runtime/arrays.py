"""The kinds of array that kernels take, as annotations that mypy and the compiler both read."""

from typing import Annotated, Any, TypeAlias

import numba
import numpy as np
from numpy.typing import DTypeLike, NDArray

Record: TypeAlias = Any
"""One row of a record array. Kernels read and write its fields as attributes."""

Array: TypeAlias = NDArray[Any]

wide: Any = np.int64
"""Makes a stored int32 a kernel's usual integer, where a tuple must always have one type."""

_CACHE_LINE = 64


def array_type(dtype: DTypeLike, dimensions: int = 1, *, readonly: bool = False) -> Any:
    """The compiler's name for a contiguous array."""
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C", readonly=readonly)


def record_type(**fields: DTypeLike) -> np.dtype[np.void]:
    """A record with these fields in this order, laid out as a C compiler would."""
    return np.dtype(list(fields.items()), align=True)


def aligned_copy(array: Array) -> Array:
    """A copy of a flat array that starts on a cache line, so no SIMD load straddles two."""
    room = np.empty(array.nbytes + _CACHE_LINE, np.uint8)
    start = -address_of(room) % _CACHE_LINE
    room[start : start + array.nbytes] = array.view(np.uint8)
    return room[start : start + array.nbytes].view(array.dtype)


class Scratch:
    """Arrays that are used again and again, by name, so that no step waits for fresh memory."""

    def __init__(self) -> None:
        self._arrays: dict[str, Array] = {}

    def take(self, name: str, dtype: DTypeLike, count: int) -> Array:
        """An array that starts with whatever the last of this name held."""
        held = self._arrays.get(name)
        if held is None or len(held) < count:
            larger = aligned_copy(np.zeros(count + count // 4 + 1, dtype))
            if held is not None:
                larger[: len(held)] = held
            held = self._arrays[name] = larger
        return held[:count]

    def zeros(self, name: str, dtype: DTypeLike, count: int) -> Array:
        """The same, cleared."""
        array = self.take(name, dtype, count)
        array.view(np.uint8).fill(0)
        return array


def address_of(array: Array) -> int:
    """Where an array's data starts. Whoever keeps the address must keep the array alive."""
    return int(array.ctypes.data)


def frozen(array: Array) -> Array:
    """The same array, now read-only."""
    array.setflags(write=False)
    return array


Ints: TypeAlias = Annotated[Array, array_type(np.int32)]
IntRows: TypeAlias = Annotated[Array, array_type(np.int32, 2)]
Floats: TypeAlias = Annotated[Array, array_type(np.float32)]
FloatRows: TypeAlias = Annotated[Array, array_type(np.float32, 2)]
Points: TypeAlias = Annotated[Array, array_type(np.float64, 2, readonly=True)]
Doubles: TypeAlias = Annotated[Array, array_type(np.float64)]
DoubleRows: TypeAlias = Annotated[Array, array_type(np.float64, 2)]
