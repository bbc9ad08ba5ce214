"""The door: whatever a caller passes becomes checked numbers here, or an `InputError`.

Kernels check nothing, and a stray index would take Blender down with the artist's unsaved work.
"""

import math
import numbers
import reprlib
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ...errors import InputError
from ..runtime.arrays import Array
from ..settings import MAX_COORDINATE

T = TypeVar("T", bound=str)
K = TypeVar("K")

Numbers: TypeAlias = Any
"""A tuple, list or array of numbers, or a `mathutils` vector, quaternion or matrix."""

Progress: TypeAlias = Callable[[float], Any] | None
"""It is given the share that is done, and may raise to cancel."""


def _out_of_range(name: str, value: float, place: str = "") -> InputError:
    if math.isfinite(value):
        return InputError(f"{name} holds {value:g}{place}, beyond the limit of {MAX_COORDINATE:g}")
    return InputError(f"{name} must be finite, but holds {value}{place}")


def as_array(value: Numbers, name: str) -> Array:
    """An array of real numbers, of any shape."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        array = None
    if array is None or array.dtype.kind not in "iuf":
        raise InputError(f"{name} must hold numbers in rows of one length: {reprlib.repr(value)}")
    return array


def as_rows(value: Numbers, name: str) -> Array:
    """An array of shape (n, 3), with its values not yet checked."""
    array = as_array(value, name)
    if array.shape == (0,):
        return array.reshape(0, 3)
    if array.shape[1:] != (3,):
        raise InputError(f"{name} must have the shape (n, 3), not {array.shape}")
    return array


def require_in_range(rows: Array, name: str) -> None:
    """Refuse rows that hold a NaN, an infinity or a coordinate beyond the limit."""
    least, most = (float(rows.min()), float(rows.max())) if rows.size else (0, 0)
    if not -MAX_COORDINATE <= least <= most <= MAX_COORDINATE:
        row, column = np.argwhere(~(np.abs(rows.astype(np.float64)) <= MAX_COORDINATE))[0]
        raise _out_of_range(name, float(rows[row, column]), f" in row {row}")


def as_points(value: Numbers, name: str) -> Array:
    """Finite points, as a float64 array of shape (n, 3)."""
    rows = as_rows(value, name)
    require_in_range(rows, name)
    return np.ascontiguousarray(rows, np.float64)


def as_vector(value: Numbers, name: str, size: int = 3) -> Array:
    """A new float64 array of `size` finite numbers."""
    array = as_array(value, name)
    if array.shape != (size,):
        raise InputError(f"{name} must be {size} numbers, not {reprlib.repr(value)}")
    for part in array.tolist():
        if not abs(part) <= MAX_COORDINATE:
            raise _out_of_range(name, part)
    return array.astype(np.float64)


def as_direction(value: Numbers, name: str, size: int = 3) -> Array:
    """A vector scaled to length 1."""
    vector = as_vector(value, name, size)
    length = math.hypot(*vector)
    if length == 0:
        raise InputError(f"{name} must not be zero")
    return vector / length


def as_directions(value: Numbers, name: str) -> Array:
    """One vector or many, scaled to length 1, of shape (n, 3)."""
    array = as_array(value, name)
    rows = as_points(array[None] if array.shape == (3,) else array, name)
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    for index in np.flatnonzero(lengths == 0)[:1]:
        raise InputError(f"{name} holds a vector of no length in row {index}")
    units: Array = rows / lengths[:, None]
    return units


def as_size(value: Any, name: str, *, unlimited: bool = False) -> float:
    """A number that is not negative. It may be infinite only if `unlimited`."""
    array = as_array(value, name) if np.isscalar(value) or hasattr(value, "shape") else None
    if array is None or array.shape:
        raise InputError(f"{name} must be one number, not {reprlib.repr(value)}")
    size = float(array)
    if size < 0:
        raise InputError(f"{name} must not be negative, but is {size:g}")
    if not size <= (math.inf if unlimited else MAX_COORDINATE):
        raise _out_of_range(name, size)
    return size


def as_number(value: Any, name: str) -> float:
    """A finite number."""
    if as_array(value, name).shape:
        raise InputError(f"{name} must be one number, not {reprlib.repr(value)}")
    return float(as_vector([value], name, 1)[0])


def as_count(value: Any, name: str, least: int, most: float = math.inf) -> int:
    """A whole number within limits."""
    is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not (is_whole and least <= int(value) <= most):
        limits = f"from {least} up" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{name} must be a whole number {limits}, not {reprlib.repr(value)}")
    return int(value)


def as_matrix(value: Numbers, name: str = "matrix") -> Array:
    """A new float64 4 x 4 matrix that multiplies column vectors, as Blender's do."""
    array = as_array(value, name)
    if array.shape != (4, 4):
        raise InputError(f"{name} must have the shape (4, 4), not {array.shape}")
    parts = array.ravel().tolist()
    for part in parts:
        if not abs(part) <= MAX_COORDINATE:
            raise _out_of_range(name, part)
    x, y, z, w = parts[12:]
    if abs(x) + abs(y) + abs(z) + abs(w - 1) > 1e-4:
        raise InputError(f"the last row of {name} must be (0, 0, 0, 1); is it transposed?")
    return array.astype(np.float64, order="C")


def as_matrices(value: Numbers, name: str = "matrices") -> Array:
    """Many of those, as an array of shape (n, 4, 4)."""
    array = as_array(value, name)
    if array.size and array.shape[1:] != (4, 4):
        raise InputError(f"{name} must have the shape (n, 4, 4), not {array.shape}")
    matrices = np.ascontiguousarray(array, np.float64).reshape(-1, 4, 4)
    require_in_range(matrices.reshape(-1, 16), name)
    if len(matrices):
        worst = np.abs(matrices[:, 3] - (0, 0, 0, 1)).sum(axis=1).argmax()
        as_matrix(matrices[worst], f"{name}[{worst}]")
    return matrices


def as_indices(array: Array, name: str, count: int) -> Array:
    """A new int32 array of whole numbers below `count`."""
    if array.dtype.kind == "f" and not np.array_equal(array, np.floor(array)):
        raise InputError(f"{name} must hold whole numbers")
    if array.size and not 0 <= array.min() <= array.max() < count:
        place = tuple(np.argwhere((array < 0) | (array >= count))[0])
        raise InputError(
            f"{name} holds the index {array[place]} in row {place[0]}, which is out of range: "
            f"it must be at least 0 and less than {count}"
        )
    return np.array(array, np.int32, order="C")


def _is_one_point(value: Any) -> bool:
    try:
        return len(value) == 3 and np.isscalar(value[0])
    except (TypeError, LookupError):
        return False


def as_segments(starts: Numbers, ends: Numbers) -> tuple[Array, Array]:
    """Two (n, 3) arrays. One point, on either side, goes with every point of the other."""
    sides = [
        as_vector(side, name)[None] if _is_one_point(side) else as_rows(side, name)
        for side, name in ((starts, "starts"), (ends, "ends"))
    ]
    if len(sides[0]) != len(sides[1]) and not (_is_one_point(starts) or _is_one_point(ends)):
        raise InputError(f"there are {len(sides[0]):,} starts but {len(sides[1]):,} ends")
    shape = np.broadcast_shapes(sides[0].shape, sides[1].shape)
    first, second = (np.require(np.broadcast_to(s, shape), np.float64, ["C", "A"]) for s in sides)
    return first, second


def one_of(value: object, choices: Iterable[T], noun: str) -> T:
    """The choice that a value spells, in any letter case."""
    for choice in choices:
        if isinstance(value, str) and choice.casefold() == value.casefold():
            return choice
    raise InputError(f"unknown {noun} {value!r}; the known ones are {', '.join(choices)}")


def as_instance(value: object, kind: type[K], name: str) -> K:
    """A value that is of a class."""
    if not isinstance(value, kind):
        article = "an" if kind.__name__[0] in "AEIOU" else "a"
        raise InputError(f"{name} must be {article} {kind.__name__}, not {type(value).__name__}")
    return value


def as_instances(values: object, kind: type[K], name: str) -> list[K]:
    """A list of such values."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a list, not {type(values).__name__}")
    return [as_instance(each, kind, f"each of {name}") for each in values]


def as_progress(progress: Progress) -> Callable[[float], Any]:
    """Something to call, even if the caller gave nothing."""
    if not (progress is None or callable(progress)):
        raise InputError(f"progress must be a function, not {type(progress).__name__}")
    return (lambda _share: None) if progress is None else progress


def as_selection(index: Any) -> slice | Array:
    """What picks some rows of a batch: a slice, a mask, or the rows' numbers."""
    if isinstance(index, slice):
        return index
    rows = np.asarray(index)
    if isinstance(index, tuple) or rows.ndim != 1 or (rows.size and rows.dtype.kind not in "biu"):
        raise TypeError(
            "a batch takes a number, a slice, a mask or a list of numbers as an index, "
            f"not {reprlib.repr(index)}"
        )
    return rows if rows.size else rows.astype(int)
