"""The types of the arrays that kernels take, as annotations that mypy and the compiler
both read.
"""

from typing import Annotated, Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]

to_int64: Any = np.int64
"""Widens a stored int32 to a kernel's usual integer, where a tuple must keep one type."""

_A = TypeVar("_A", bound=Array)
CACHE_LINE = 64


def array_type(dtype: DTypeLike, dimensions: int = 1, *, readonly: bool = False) -> Any:
    """Return the Numba type of a C-contiguous array with these elements and dimensions."""
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C", readonly=readonly)


def aligned_zeros(count: int, dtype: DTypeLike) -> Array:
    """Return a flat array of zeros that starts on a cache line, so no SIMD load straddles two."""
    size = count * np.dtype(dtype).itemsize
    buffer = np.zeros(size + CACHE_LINE, np.uint8)
    start = -address_of(buffer) % CACHE_LINE
    return buffer[start : start + size].view(dtype)


def aligned_copy(array: _A) -> _A:
    """Return a copy of a flat array that starts on a cache line."""
    copy = aligned_zeros(len(array), array.dtype)
    copy.view(np.uint8)[:] = array.view(np.uint8)
    return cast("_A", copy)


def address_of(array: Array) -> int:
    """Return the address of an array's data.

    Whoever keeps the address must keep the array alive.
    """
    return int(array.ctypes.data)


def frozen(array: _A) -> _A:
    """Make an array read-only, and return it."""
    array.setflags(write=False)
    return array


Bools: TypeAlias = Annotated[Array, array_type(np.bool_)]
Ints: TypeAlias = Annotated[Array, array_type(np.int32)]
IntRows: TypeAlias = Annotated[Array, array_type(np.int32, 2)]
Floats: TypeAlias = Annotated[Array, array_type(np.float32)]
FloatRows: TypeAlias = Annotated[Array, array_type(np.float32, 2)]
Points: TypeAlias = Annotated[Array, array_type(np.float64, 2, readonly=True)]
Doubles: TypeAlias = Annotated[Array, array_type(np.float64)]
DoubleRows: TypeAlias = Annotated[Array, array_type(np.float64, 2)]
