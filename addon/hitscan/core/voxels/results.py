"""The results of a grid's own queries."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias, get_args, overload

import numpy as np

from ...wording import format_count
from ..geometry.inputs import as_selection
from ..runtime.arrays import Array
from .chunks import CHUNK_SIDE, EMPTY, UNLOADED, Cell
from .contacts import VoxelContact, materials_from_values
from .layout import GridLayout
from .query_kernels import LineCastRecord, LineCastRecords

StopReason: TypeAlias = Literal["end", "max_distance", "max_cells", "hit", "unloaded", "retry"]
UnloadedPolicy: TypeAlias = Literal["block", "retry"]
"""What a cast does at an unloaded chunk: count as blocked, or stop and ask for a retry."""
UNLOADED_CHOICES: tuple[UnloadedPolicy, ...] = get_args(UnloadedPolicy)

_CLEAR, _BLOCKED = ("end", "max_distance"), ("hit", "unloaded")


def stop_at_unloaded(unloaded: UnloadedPolicy) -> StopReason:
    """Return the stop reason of a cast that reaches an unloaded chunk under a given policy."""
    return "unloaded" if unloaded == "block" else "retry"


@dataclass(frozen=True, eq=False)
class VoxelCast:
    """The result of one cast in a grid.

    It is true if the cast met a solid cell or an unloaded chunk.
    """

    cells: Array
    """The cells that a line visits, or the solid cells that a shape touches, in order."""
    times: Array
    """The time at which each cell is first touched, from 0 at the start to 1 at the end."""
    materials: Array
    """The material of each cell: 0 if it is empty, and -1 if it is not loaded."""
    touched_only: Array
    """Whether the line only touches each cell, and does not enter it."""
    stop: StopReason
    """The reason why the cast stopped."""
    contacts: list[VoxelContact]
    chunk_versions: dict[Cell, int]
    """The version of every chunk that the result depends on, empty ones too, by its coordinates."""
    started_outside: bool
    """Whether the cast started outside the grid's extent."""
    layout: GridLayout

    @property
    def hit(self) -> VoxelContact | None:
        """The cast's first contact, or None if it has none."""
        return self.contacts[0] if self.contacts else None

    @property
    def blocked(self) -> bool:
        """Whether the cast was stopped by a solid cell, or by an unloaded chunk that counts as
        solid.
        """
        return self.stop in _BLOCKED

    @property
    def is_clear(self) -> bool:
        """Whether the cast's whole path is known to be free."""
        return self.stop in _CLEAR and not self.contacts

    @property
    def started_inside(self) -> bool:
        """Whether the cast met a solid cell at time 0."""
        return any(each.time == 0 and not each.unloaded for each in self.contacts)

    @property
    def unloaded_chunk(self) -> Cell | None:
        """The coordinates of the unloaded chunk that stopped the cast, or None if none did."""
        if self.stop in {"unloaded", "retry"}:
            x, y, z = (self.cells[self.materials == UNLOADED][0] // CHUNK_SIDE).tolist()
            return x, y, z
        return None

    def __bool__(self) -> bool:
        return bool(self.contacts)

    def __repr__(self) -> str:
        cells = format_count(len(self.cells), "cell")
        contacts = format_count(len(self.contacts), "contact")
        return f"<VoxelCast of {cells} and {contacts}: {self.stop}>"


class VoxelBatch:
    """The first hits of many lines in a grid, as arrays with one row for each line.

    `batch[i]` is one line's whole `VoxelCast`. A slice, a mask or a list gives a smaller batch.
    """

    def __init__(
        self,
        results: LineCastRecords,
        ends: tuple[Array, Array],
        unloaded: UnloadedPolicy,
        recast: Callable[[Array, Array], VoxelCast],
        snapshot: object,
    ) -> None:
        self._results, self._ends, self._unloaded, self._recast = results, ends, unloaded, recast
        self.snapshot = snapshot
        """The `VoxelSnapshot` that the lines were cast on, with the version of every chunk."""
        self.time: Array = results["time"]
        """The fraction of each line at which it hit.

        On a miss it is 1, or where `max_distance` ends the line.
        """
        self.cell: Array = results["cell"]
        """The cell that each line hit, or (0, 0, 0) on a miss."""

    @cached_property
    def material(self) -> Array:
        """The material of the cell that each line hit: 0 on a miss, and -1 if it is not loaded."""
        return materials_from_values(self._results["value"])

    @cached_property
    def blocked(self) -> Array:
        """Whether each line was stopped by a solid cell, or by an unloaded chunk that counts as
        solid.
        """
        values = self._results["value"]
        blocked: Array = values != EMPTY if self._unloaded == "block" else values > EMPTY
        return blocked

    @cached_property
    def stop(self) -> Array:
        """The reason why each line stopped, as the strings of `VoxelCast.stop`."""
        rows = self._results
        cases = {
            stop_at_unloaded(self._unloaded): rows["value"] == UNLOADED,
            "hit": rows["value"] != EMPTY,
            "max_cells": rows["reached_max_cells"],
            "max_distance": rows["is_shortened"],
        }
        return np.select([*cases.values()], [*cases], "end")

    @cached_property
    def point(self) -> Array:
        """The position of each line at its `time`, in metres."""
        starts, ends = self._ends
        points: Array = starts + self.time[:, None] * (ends - starts)
        return points

    @cached_property
    def normal(self) -> Array:
        """The normal of the face that each line hit.

        It is zero on a miss, and for a hit at time 0.
        """
        normals: Array = self._results["normal"].astype(float)
        return normals

    def __len__(self) -> int:
        return len(self._results)

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> VoxelCast: ...
    @overload
    def __getitem__(self, index: slice | Array | list[int]) -> Self: ...
    def __getitem__(self, index: Any) -> VoxelCast | Self:
        starts, ends = self._ends
        if isinstance(index, int | np.integer):
            return self._recast(starts[int(index)], ends[int(index)])
        rows = as_selection(index)
        results, ends_subset = LineCastRecord.array(self._results[rows]), (starts[rows], ends[rows])
        return type(self)(results, ends_subset, self._unloaded, self._recast, self.snapshot)

    def __iter__(self) -> Iterator[VoxelCast]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        return f"<VoxelBatch of {len(self):,}, with {np.count_nonzero(self.blocked):,} blocked>"
