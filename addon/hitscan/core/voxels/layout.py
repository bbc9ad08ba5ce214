"""Where a grid's cells are, and the checks on cells that callers give."""

import math
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ..geometry.inputs import Numbers, as_array, as_number, as_rows, as_vector, require_in_range
from ..runtime.arrays import Array, frozen
from ..settings import CELL_SIZE_RANGE, CELL_UNITS, MAX_CELL
from .chunks import SIDE


def as_cells(value: Numbers, name: str, limit: int = MAX_CELL) -> Array:
    """One or many triples of whole numbers, as int32 of shape (n, 3)."""
    array = as_array(value, name)
    rows = as_rows(array[None] if array.shape == (3,) else array, name)
    if rows.dtype.kind == "f" and not np.array_equal(rows, np.floor(rows)):
        raise InputError(f"{name} must hold whole numbers; cell_at() gives the cell of a point")
    if rows.size and not -limit <= float(rows.min()) <= float(rows.max()) < limit:
        raise InputError(f"{name} must be from {-limit:,} to {limit - 1:,}")
    return np.ascontiguousarray(rows, np.int32)


def as_keys(value: Numbers) -> Array:
    """One or many chunks."""
    return as_cells(value, "chunks", MAX_CELL // SIDE)


def as_span(first: Numbers, last: Numbers) -> Array:
    """A box of cells, as its first and its last."""
    span = np.vstack([as_cells(first, "the first cell"), as_cells(last, "the last cell")])
    if len(span) != 2 or (span[0] > span[1]).any():
        raise InputError(f"a box is its lowest cell and then its highest, not {span.tolist()}")
    return span


@dataclass(frozen=True, eq=False)
class Layout:
    """A grid and all its snapshots share one."""

    cell_size: float
    origin: Array
    extent: Array | None

    @classmethod
    def of(cls, cell_size: float, origin: Numbers, extent: Numbers) -> "Layout":
        """From a caller's values."""
        size, (least, most) = as_number(cell_size, "cell_size"), CELL_SIZE_RANGE
        if not least <= size <= most:
            raise InputError(f"cell_size must be from {least:g} to {most:g} m, not {size:g}")
        if extent is not None:
            if as_array(extent, "extent").shape != (2, 3):
                raise InputError("extent must be two cells: the lowest and the highest")
            extent = frozen(as_span(*extent))
        return cls(size, frozen(as_vector(origin, "origin")), extent)

    @property
    def span(self) -> Array:
        """The first and the last cell that a query can visit."""
        return np.outer((-1, 1), (MAX_CELL + 1,) * 3) if self.extent is None else self.extent

    @property
    def matrix(self) -> Array:
        """From cells to metres."""
        matrix = np.diag([*(self.cell_size,) * 3, 1.0])
        matrix[:3, 3] = self.origin
        return matrix

    def in_units(self, points: Array, name: str) -> Array:
        """Points of shape (n, 3) as the walk counts them, if they are within its range."""
        require_in_range(points, name)
        cells = (points - self.origin) / self.cell_size
        if cells.size and np.abs(cells).max() > MAX_CELL:
            raise InputError(
                f"{name} is {math.ceil(np.abs(cells).max()):,} cells from the grid's origin, "
                f"beyond the limit of {MAX_CELL:,}"
            )
        units: Array = np.rint(cells * CELL_UNITS).astype(np.int64)
        return units

    def is_outside(self, points: Array) -> Array:
        """For each point. One on the extent's boundary is not."""
        units, (first, last) = self.in_units(points, "start"), self.span.astype(np.int64)
        is_past = (units < first * CELL_UNITS) | (units > (last + 1) * CELL_UNITS)
        outside: Array = is_past.any(axis=1)
        return outside

    def require_within(self, cells: Array) -> None:
        """Refuse cells that are outside the extent."""
        first, last = self.span
        for cell in cells[((cells < first) | (cells > last)).any(axis=1)][:1]:
            raise InputError(
                f"cell {tuple(cell.tolist())} is outside the grid's extent, "
                f"{tuple(first.tolist())} to {tuple(last.tolist())}"
            )
