"""Input validation: whatever a caller passes becomes checked values here, or an `InputError`.

Kernels check nothing, and a stray index would take Blender down with the artist's unsaved work.
Each function's `name` is what its error message calls the value.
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
"""A callback that is given the fraction of the work that is done, and may raise to cancel."""


def _range_error(name: str, value: float, where: str = "") -> InputError:
    """Return the error for a value that is not finite, or is beyond `MAX_COORDINATE`."""
    if math.isfinite(value):
        return InputError(f"{name} holds {value:g}{where}, beyond the limit of {MAX_COORDINATE:g}")
    return InputError(f"{name} must be finite, but holds {value}{where}")


def as_array(value: Numbers, name: str) -> Array:
    """Return `value` as an array of real numbers of any shape, or raise `InputError`."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        array = None
    if array is None or array.dtype.kind not in "iuf":
        raise InputError(f"{name} must hold numbers in rows of one length: {reprlib.repr(value)}")
    return array


def as_rows(value: Numbers, name: str) -> Array:
    """Return `value` as an array of shape (n, 3), or raise `InputError`.

    The range of its numbers is not checked.
    """
    array = as_array(value, name)
    if array.shape == (0,):
        return array.reshape(0, 3)
    if array.shape[1:] != (3,):
        raise InputError(f"{name} must have the shape (n, 3), not {array.shape}")
    return array


def require_in_range(rows: Array, name: str) -> None:
    """Raise `InputError` if `rows` hold a NaN, an infinity or a number beyond `MAX_COORDINATE`."""
    minimum, maximum = (float(rows.min()), float(rows.max())) if rows.size else (0, 0)
    if not -MAX_COORDINATE <= minimum <= maximum <= MAX_COORDINATE:
        row, column = np.argwhere(~(np.abs(rows.astype(np.float64)) <= MAX_COORDINATE))[0]
        raise _range_error(name, float(rows[row, column]), f" in row {row}")


def as_points(value: Numbers, name: str) -> Array:
    """Return `value` as finite float64 points of shape (n, 3), or raise `InputError`."""
    rows = as_rows(value, name)
    require_in_range(rows, name)
    return np.ascontiguousarray(rows, np.float64)


def as_vector(value: Numbers, name: str, size: int = 3) -> Array:
    """Return `value` as a new float64 array of `size` finite numbers, or raise `InputError`."""
    array = as_array(value, name)
    if array.shape != (size,):
        raise InputError(f"{name} must be {size} numbers, not {reprlib.repr(value)}")
    for component in array.tolist():
        if not abs(component) <= MAX_COORDINATE:
            raise _range_error(name, component)
    return array.astype(np.float64)


def as_direction(value: Numbers, name: str, size: int = 3) -> Array:
    """Return `value` as a vector normalized to length 1. A zero vector raises `InputError`."""
    vector = as_vector(value, name, size)
    length = math.hypot(*vector)
    if length == 0:
        raise InputError(f"{name} must not be zero")
    return vector / length


def as_directions(value: Numbers, name: str) -> Array:
    """Return one vector or many as unit vectors of shape (n, 3).

    A zero vector raises `InputError`.
    """
    array = as_array(value, name)
    rows = as_points(array[None] if array.shape == (3,) else array, name)
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    for index in np.flatnonzero(lengths == 0)[:1]:
        raise InputError(f"{name} holds a vector of no length in row {index}")
    units: Array = rows / lengths[:, None]
    return units


def as_non_negative(value: Any, name: str, *, unlimited: bool = False) -> float:
    """Return `value` as a float that is not negative, or raise `InputError`.

    It may be infinite, or beyond `MAX_COORDINATE`, only if `unlimited`.
    """
    array = as_array(value, name) if np.isscalar(value) or hasattr(value, "shape") else None
    if array is None or array.shape:
        raise InputError(f"{name} must be one number, not {reprlib.repr(value)}")
    size = float(array)
    if size < 0:
        raise InputError(f"{name} must not be negative, but is {size:g}")
    if not size <= (math.inf if unlimited else MAX_COORDINATE):
        raise _range_error(name, size)
    return size


def as_number(value: Any, name: str) -> float:
    """Return `value` as one finite float, or raise `InputError`."""
    if as_array(value, name).shape:
        raise InputError(f"{name} must be one number, not {reprlib.repr(value)}")
    return float(as_vector([value], name, 1)[0])


def as_count(value: Any, name: str, minimum: int, maximum: float = math.inf) -> int:
    """Return `value` as an int from `minimum` to `maximum` inclusive, or raise `InputError`."""
    is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not (is_whole and minimum <= int(value) <= maximum):
        limits = f"from {minimum} up" if maximum == math.inf else f"from {minimum} to {maximum}"
        raise InputError(f"{name} must be a whole number {limits}, not {reprlib.repr(value)}")
    return int(value)


def as_matrix(value: Numbers, name: str = "matrix") -> Array:
    """Return `value` as a new float64 affine 4 x 4 matrix, or raise `InputError`.

    The matrix multiplies column vectors, as Blender's do.
    """
    array = as_array(value, name)
    if array.shape != (4, 4):
        raise InputError(f"{name} must have the shape (4, 4), not {array.shape}")
    entries = array.ravel().tolist()
    for component in entries:
        if not abs(component) <= MAX_COORDINATE:
            raise _range_error(name, component)
    x, y, z, w = entries[12:]
    if abs(x) + abs(y) + abs(z) + abs(w - 1) > 1e-4:
        raise InputError(f"the last row of {name} must be (0, 0, 0, 1); is it transposed?")
    return array.astype(np.float64, order="C")


def as_matrices(value: Numbers, name: str = "matrices") -> Array:
    """Return `value` as float64 affine matrices of shape (n, 4, 4), or raise `InputError`."""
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
    """Return a new int32 copy of `array`.

    Raise `InputError` unless it holds whole numbers from 0 to count - 1.
    """
    if array.dtype.kind == "f" and not np.array_equal(array, np.floor(array)):
        raise InputError(f"{name} must hold whole numbers")
    if array.size and not 0 <= array.min() <= array.max() < count:
        position = tuple(np.argwhere((array < 0) | (array >= count))[0])
        raise InputError(
            f"{name} holds the index {array[position]} in row {position[0]}, "
            f"which is out of range: it must be at least 0 and less than {count}"
        )
    return np.array(array, np.int32, order="C")


def _is_one_point(value: Any) -> bool:
    try:
        return len(value) == 3 and np.isscalar(value[0])
    except (TypeError, LookupError):
        return False


def as_segments(starts: Numbers, ends: Numbers) -> tuple[Array, Array]:
    """Return (starts, ends) as two float64 arrays of one shape (n, 3), or raise `InputError`.

    A single point on either side is repeated for every point of the other.
    """
    sides = [
        as_vector(side, name)[None] if _is_one_point(side) else as_rows(side, name)
        for side, name in ((starts, "starts"), (ends, "ends"))
    ]
    if len(sides[0]) != len(sides[1]) and not (_is_one_point(starts) or _is_one_point(ends)):
        raise InputError(f"there are {len(sides[0]):,} starts but {len(sides[1]):,} ends")
    shape = np.broadcast_shapes(sides[0].shape, sides[1].shape)
    first, second = (np.require(np.broadcast_to(s, shape), np.float64, ["C", "A"]) for s in sides)
    return first, second


def as_choice(value: object, choices: Iterable[T], noun: str) -> T:
    """Return the choice that `value` spells in any letter case, or raise an `InputError` that lists
    the choices.
    """
    for choice in choices:
        if isinstance(value, str) and choice.casefold() == value.casefold():
            return choice
    raise InputError(f"unknown {noun} {value!r}; the known ones are {', '.join(choices)}")


def as_instance(value: object, kind: type[K], name: str) -> K:
    """Return `value` if it is an instance of the class `kind`, or raise `InputError`."""
    if not isinstance(value, kind):
        article = "an" if kind.__name__[0] in "AEIOU" else "a"
        raise InputError(f"{name} must be {article} {kind.__name__}, not {type(value).__name__}")
    return value


def as_instances(values: object, kind: type[K], name: str) -> list[K]:
    """Return `values` as a list if each is an instance of `kind`, or raise `InputError`."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a list, not {type(values).__name__}")
    return [as_instance(each, kind, f"each of {name}") for each in values]


def as_progress(progress: Progress) -> Callable[[float], Any]:
    """Return the progress callback, or one that does nothing if `progress` is None."""
    if not (progress is None or callable(progress)):
        raise InputError(f"progress must be a function, not {type(progress).__name__}")
    return (lambda _fraction: None) if progress is None else progress


def as_selection(index: Any) -> slice | Array:
    """Return an index that picks rows of a batch: a slice, a boolean mask or an array of row
    numbers. Anything else raises `TypeError`.
    """
    if isinstance(index, slice):
        return index
    rows = np.asarray(index)
    if isinstance(index, tuple) or rows.ndim != 1 or (rows.size and rows.dtype.kind not in "biu"):
        raise TypeError(
            "a batch takes a number, a slice, a mask or a list of numbers as an index, "
            f"not {reprlib.repr(index)}"
        )
    return rows if rows.size else rows.astype(int)
