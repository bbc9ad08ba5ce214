"""What a grid's own queries return."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias, get_args, overload

import numpy as np

from ..geometry.inputs import as_selection
from ..runtime.arrays import Array
from ..wording import counted
from .chunks import EMPTY, SIDE, UNLOADED, Cell
from .contacts import VoxelContact, materials_of
from .layout import Layout

Stop: TypeAlias = Literal["end", "max_distance", "max_cells", "hit", "unloaded", "retry"]
Unloaded: TypeAlias = Literal["block", "retry"]
UNLOADED_CHOICES: tuple[Unloaded, ...] = get_args(Unloaded)

_CLEAR, _BLOCKED = ("end", "max_distance"), ("hit", "unloaded")


def stop_at_unloaded(unloaded: Unloaded) -> Stop:
    """The reason that a chunk which is not loaded gives."""
    return "unloaded" if unloaded == "block" else "retry"


@dataclass(frozen=True, eq=False)
class VoxelCast:
    """One cast. It is true if it met anything: a solid cell, or a chunk that is not loaded."""

    cells: Array
    """In order: those that a line visits, or the solid ones that a shape touches."""
    times: Array
    """When each is first touched, from 0 at the start to 1 at the end."""
    materials: Array
    """Of each: 0 if it is empty, and -1 if it is not loaded."""
    touched_only: Array
    """Whether a line only touches each, and does not enter it."""
    stop: Stop
    contacts: list[VoxelContact]
    chunk_versions: dict[Cell, int]
    """Of every chunk that the result depends on, empty ones too."""
    started_outside: bool
    """Whether the start is beyond the grid's extent."""
    layout: Layout

    @property
    def hit(self) -> VoxelContact | None:
        """The first contact."""
        return self.contacts[0] if self.contacts else None

    @property
    def blocked(self) -> bool:
        """Whether it was stopped by a solid cell, or by an unloaded chunk that counts as one."""
        return self.stop in _BLOCKED

    @property
    def is_clear(self) -> bool:
        """Whether the whole way is known to be free."""
        return self.stop in _CLEAR and not self.contacts

    @property
    def started_inside(self) -> bool:
        """Whether it met a solid cell at time 0."""
        return any(each.time == 0 and not each.unloaded for each in self.contacts)

    @property
    def unloaded_chunk(self) -> Cell | None:
        """The chunk to load before casting again."""
        if self.stop in {"unloaded", "retry"}:
            x, y, z = (self.cells[self.materials == UNLOADED][0] // SIDE).tolist()
            return x, y, z
        return None

    def __bool__(self) -> bool:
        return bool(self.contacts)

    def __repr__(self) -> str:
        cells, contacts = counted(len(self.cells), "cell"), counted(len(self.contacts), "contact")
        return f"<VoxelCast of {cells} and {contacts}: {self.stop}>"


class VoxelBatch:
    """The first hits of many lines, as arrays.

    `batch[i]` is one line's whole `VoxelCast`. A slice, a mask or a list gives a smaller batch.
    """

    def __init__(
        self,
        outcomes: Array,
        ends: tuple[Array, Array],
        unloaded: Unloaded,
        recast: Callable[[Array, Array], VoxelCast],
        snapshot: object,
    ) -> None:
        self._outcomes, self._ends, self._unloaded, self._recast = outcomes, ends, unloaded, recast
        self.snapshot = snapshot
        """What the lines were cast on, with the version of every chunk."""
        self.time: Array = outcomes["time"]
        """Of the hit; or else 1, or where `max_distance` ends the line."""
        self.cell: Array = outcomes["cell"]
        """That was hit; zero on a miss."""

    @cached_property
    def material(self) -> Array:
        """Of the cell that was hit: 0 on a miss, and -1 if it is not loaded."""
        return materials_of(self._outcomes["value"])

    @cached_property
    def blocked(self) -> Array:
        """As `VoxelCast.blocked`."""
        values = self._outcomes["value"]
        blocked: Array = values != EMPTY if self._unloaded == "block" else values > EMPTY
        return blocked

    @cached_property
    def stop(self) -> Array:
        """As `VoxelCast.stop`."""
        rows = self._outcomes
        cases = {
            stop_at_unloaded(self._unloaded): rows["value"] == UNLOADED,
            "hit": rows["value"] != EMPTY,
            "max_cells": rows["is_capped"],
            "max_distance": rows["is_cut"],
        }
        return np.select([*cases.values()], [*cases], "end")

    @cached_property
    def point(self) -> Array:
        """Where each line is at its `time`."""
        starts, ends = self._ends
        points: Array = starts + self.time[:, None] * (ends - starts)
        return points

    @cached_property
    def normal(self) -> Array:
        """Of the face that was hit; zero on a miss, and at time 0."""
        normals: Array = self._outcomes["normal"].astype(float)
        return normals

    def __len__(self) -> int:
        return len(self._outcomes)

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> VoxelCast: ...
    @overload
    def __getitem__(self, index: slice | Array | list[int]) -> Self: ...
    def __getitem__(self, index: Any) -> VoxelCast | Self:
        starts, ends = self._ends
        if isinstance(index, int | np.integer):
            return self._recast(starts[int(index)], ends[int(index)])
        rows = as_selection(index)
        outcomes, some = self._outcomes[rows], (starts[rows], ends[rows])
        return type(self)(outcomes, some, self._unloaded, self._recast, self.snapshot)

    def __iter__(self) -> Iterator[VoxelCast]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        return f"<VoxelBatch of {len(self):,}, with {np.count_nonzero(self.blocked):,} blocked>"
