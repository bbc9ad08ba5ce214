"""The results of many queries, as arrays."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self, overload

import numpy as np

from ..geometry.inputs import as_selection
from ..runtime.arrays import Array
from ..wording import counted
from .hits import Hit, HitList
from .records import NO_BODY
from .runner import Found


def _some_traces(found: Found, traces: slice | Array, hits: slice | Array) -> Found:
    records, counts, bodies, starts, ends = found
    return Found(records[hits], counts[traces], bodies, starts[traces], ends[traces])


class HitBatch:
    """The fields of `Hit` as arrays, one row a hit.

    `batch[i]` is one row as a `Hit`. A slice, a mask or a list of rows gives a smaller batch.

    `body` holds ids for `World.body`, and -1 on a miss. Names and materials are lists, which are
    made when they are first read.
    """

    blocking_hit: Array
    initial_overlap: Array
    time: Array
    distance: Array
    penetration_depth: Array
    location: Array
    impact_point: Array
    normal: Array
    impact_normal: Array
    body: Array
    item: Array
    element_index: Array
    face_index: Array
    triangle_index: Array
    cell_material: Array
    back_face: Array
    mesh_fallback: Array

    def __init__(self, found: Found) -> None:
        self._found, self._records, self._bodies = found, found.records, found.bodies
        self.trace_start, self.trace_end = found.starts, found.ends
        for name in HitBatch.__annotations__:
            setattr(self, name, found.records[name])

    def _each(self, name: str) -> list[Any]:
        return [getattr(hit, name) for hit in self]

    @cached_property
    def object(self) -> list[str | None]:
        """The name of each body that was hit."""
        found = map(self._bodies.get, self.body.tolist())
        return [None if body is None else body.name for body in found]

    @cached_property
    def cell(self) -> Array:
        """Each voxel that was hit; zero on other shapes."""
        return np.where(self.cell_material[:, None] != 0, self._records["cell"], 0)

    component = cached_property(lambda self: self._each("component"))
    physical_material = cached_property(lambda self: self._each("physical_material"))
    hit_bone_name = cached_property(lambda self: self._each("hit_bone_name"))
    bone_name = cached_property(lambda self: self._each("bone_name"))

    def __len__(self) -> int:
        return len(self._records)

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Hit: ...
    @overload
    def __getitem__(self, index: slice | Array | list[int]) -> Self: ...
    def __getitem__(self, index: Any) -> Hit | Self:
        if isinstance(index, int | np.integer):
            row = int(index)
            ends = self.trace_start[row].tobytes() + self.trace_end[row].tobytes()
            return Hit(ends + self._records[row].tobytes(), self._bodies)
        rows = as_selection(index)
        return type(self)(_some_traces(self._found, rows, rows))

    def __iter__(self) -> Iterator[Hit]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        hits = counted(int(np.count_nonzero(self.body != NO_BODY)), "hit")
        return f"<HitBatch of {len(self):,}, with {hits}>"


class MultiHitBatch:
    """A list of hits for each of many traces. `batch[i]` is one trace's; `batch[:n]` a batch."""

    def __init__(self, found: Found) -> None:
        self.counts = found.counts
        """How many hits each trace has."""
        self.trace = np.repeat(np.arange(len(found.counts)), found.counts)
        """The trace that each row of `hits` belongs to."""
        each_hit = np.ones(len(self.trace), np.int32)
        starts, ends = found.starts[self.trace], found.ends[self.trace]
        self.hits = HitBatch(Found(found.records, each_hit, found.bodies, starts, ends))
        """Every hit, trace by trace, nearest first."""
        self._found, self._ends = found, np.cumsum(found.counts)

    def __len__(self) -> int:
        return len(self.counts)

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> HitList: ...
    @overload
    def __getitem__(self, index: slice | Array | list[int]) -> Self: ...
    def __getitem__(self, index: Any) -> HitList | Self:
        if isinstance(index, int | np.integer):
            end, count = self._ends[int(index)], self.counts[int(index)]
            return HitList(self.hits[row] for row in range(end - count, end))
        traces = as_selection(index)
        counts = self.counts[traces]
        shifts = self._ends[traces] - np.cumsum(counts)
        hits = np.arange(counts.sum()) + shifts.repeat(counts)
        return type(self)(_some_traces(self._found, traces, hits))

    def __iter__(self) -> Iterator[HitList]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        return f"<MultiHitBatch of {len(self):,}, with {counted(len(self.hits), 'hit')}>"
