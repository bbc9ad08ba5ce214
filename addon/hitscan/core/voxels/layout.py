"""Where a grid's cells lie in space, and validation of the cells that callers give."""

import math
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ..geometry.inputs import Numbers, as_array, as_number, as_rows, as_vector, require_in_range
from ..runtime.arrays import Array, frozen
from ..settings import CELL_SIZE_RANGE, MAX_CELL_COORDINATE, UNITS_PER_CELL
from .chunks import CHUNK_SIDE


def as_cells(value: Numbers, name: str, limit: int = MAX_CELL_COORDINATE) -> Array:
    """Return one or many cell coordinates as int32 of shape (n, 3).

    Raise `InputError` unless they are whole numbers from -limit to limit - 1.
    """
    array = as_array(value, name)
    rows = as_rows(array[None] if array.shape == (3,) else array, name)
    if rows.dtype.kind == "f" and not np.array_equal(rows, np.floor(rows)):
        raise InputError(f"{name} must hold whole numbers; cell_at() gives the cell of a point")
    if rows.size and not -limit <= float(rows.min()) <= float(rows.max()) < limit:
        raise InputError(f"{name} must be from {-limit:,} to {limit - 1:,}")
    return np.ascontiguousarray(rows, np.int32)


def as_chunk_keys(value: Numbers) -> Array:
    """Return one or many chunk coordinates as int32 of shape (n, 3), or raise `InputError`."""
    return as_cells(value, "chunks", MAX_CELL_COORDINATE // CHUNK_SIDE)


def as_cell_range(first: Numbers, last: Numbers) -> Array:
    """Return a box of cells as the two rows (lowest cell, highest cell), or raise `InputError`."""
    span = np.vstack([as_cells(first, "the first cell"), as_cells(last, "the last cell")])
    if len(span) != 2 or (span[0] > span[1]).any():
        raise InputError(f"a box is its lowest cell and then its highest, not {span.tolist()}")
    return span


@dataclass(frozen=True, eq=False)
class GridLayout:
    """The cell size and the origin of a grid, in metres, and its extent.

    A grid and all its snapshots share one layout.
    """

    cell_size: float
    origin: Array
    extent: Array | None
    """The grid's lowest and highest cell as two rows, or None if the grid is unbounded."""

    @classmethod
    def checked(cls, cell_size: float, origin: Numbers, extent: Numbers) -> "GridLayout":
        """Return a layout from a caller's values, or raise `InputError` if one is not valid."""
        size, (minimum, maximum) = as_number(cell_size, "cell_size"), CELL_SIZE_RANGE
        if not minimum <= size <= maximum:
            raise InputError(f"cell_size must be from {minimum:g} to {maximum:g} m, not {size:g}")
        if extent is not None:
            if as_array(extent, "extent").shape != (2, 3):
                raise InputError("extent must be two cells: the lowest and the highest")
            extent = frozen(as_cell_range(*extent))
        return cls(size, frozen(as_vector(origin, "origin")), extent)

    @property
    def cell_range(self) -> Array:
        """The lowest and the highest cell that a query can visit, as two rows."""
        return (
            np.outer((-1, 1), (MAX_CELL_COORDINATE + 1,) * 3)
            if self.extent is None
            else self.extent
        )

    @property
    def matrix(self) -> Array:
        """The 4 x 4 matrix from cell coordinates to metres."""
        matrix = np.diag([*(self.cell_size,) * 3, 1.0])
        matrix[:3, 3] = self.origin
        return matrix

    def to_fixed_point(self, points: Array, name: str) -> Array:
        """Return points in metres, of shape (n, 3), in the DDA's int64 fixed-point units.

        A point that is too far from the grid's origin raises an `InputError` that calls it `name`.
        """
        require_in_range(points, name)
        cells = (points - self.origin) / self.cell_size
        if cells.size and np.abs(cells).max() > MAX_CELL_COORDINATE:
            raise InputError(
                f"{name} is {math.ceil(np.abs(cells).max()):,} cells from the grid's origin, "
                f"beyond the limit of {MAX_CELL_COORDINATE:,}"
            )
        units: Array = np.rint(cells * UNITS_PER_CELL).astype(np.int64)
        return units

    def is_outside(self, points: Array) -> Array:
        """Return whether each point, in metres, is outside the grid's extent.

        A point on the boundary is inside.
        """
        units = self.to_fixed_point(points, "start")
        (first, last) = self.cell_range.astype(np.int64)
        is_past = (units < first * UNITS_PER_CELL) | (units > (last + 1) * UNITS_PER_CELL)
        outside: Array = is_past.any(axis=1)
        return outside

    def require_within(self, cells: Array) -> None:
        """Raise `InputError` if any of the cells is outside the grid's extent."""
        first, last = self.cell_range
        for cell in cells[((cells < first) | (cells > last)).any(axis=1)][:1]:
            raise InputError(
                f"cell {tuple(cell.tolist())} is outside the grid's extent, "
                f"{tuple(first.tolist())} to {tuple(last.tolist())}"
            )
