"""The results of many queries, as arrays."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self, overload

import numpy as np

from ...wording import format_count
from ..geometry.inputs import as_selection
from ..runtime.arrays import Array
from .hits import Hit, HitList
from .records import NO_BODY, HitRecord
from .runner import QueryResults


def _select_traces(
    results: QueryResults, traces: slice | Array, hits: slice | Array
) -> QueryResults:
    """Return the results of the selected `traces`, whose records are the rows `hits`."""
    records, counts, bodies, starts, ends = results
    return QueryResults(
        HitRecord.array(records[hits]), counts[traces], bodies, starts[traces], ends[traces]
    )


class HitBatch:
    """Many hits, with each field of `Hit` as an array that has one row for each hit.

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

    def __init__(self, results: QueryResults) -> None:
        self._results, self._bodies = results, results.bodies
        self._records: Array = results.records
        self.trace_start, self.trace_end = results.starts, results.ends
        for name in HitBatch.__annotations__:
            setattr(self, name, results.records[name])

    def _field_of_each_hit(self, name: str) -> list[Any]:
        return [getattr(hit, name) for hit in self]

    @cached_property
    def object(self) -> list[str | None]:
        """The name of the body of each hit, or None for a miss."""
        bodies = map(self._bodies.get, self.body.tolist())
        return [None if body is None else body.name for body in bodies]

    @cached_property
    def cell(self) -> Array:
        """The cell coordinates of each hit on a voxel, of shape (n, 3); zeros for any other hit."""
        return np.where(self.cell_material[:, None] != 0, self._records["cell"], 0)

    component = cached_property(lambda self: self._field_of_each_hit("component"))
    physical_material = cached_property(lambda self: self._field_of_each_hit("physical_material"))
    hit_bone_name = cached_property(lambda self: self._field_of_each_hit("hit_bone_name"))
    bone_name = cached_property(lambda self: self._field_of_each_hit("bone_name"))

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
        return type(self)(_select_traces(self._results, rows, rows))

    def __iter__(self) -> Iterator[Hit]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        hits = format_count(int(np.count_nonzero(self.body != NO_BODY)), "hit")
        return f"<HitBatch of {len(self):,}, with {hits}>"


class MultiHitBatch:
    """A list of hits for each of many traces.

    `batch[i]` is the `HitList` of one trace. A slice, a mask or a list gives a smaller batch.
    """

    def __init__(self, results: QueryResults) -> None:
        self.counts = results.counts
        """How many hits each trace has."""
        self.trace = np.repeat(np.arange(len(results.counts)), results.counts)
        """The index of the trace that each row of `hits` belongs to."""
        each_hit = np.ones(len(self.trace), np.int32)
        starts, ends = results.starts[self.trace], results.ends[self.trace]
        self.hits = HitBatch(QueryResults(results.records, each_hit, results.bodies, starts, ends))
        """All the hits as one `HitBatch`: trace by trace, and nearest first within each trace."""
        self._results, self._ends = results, np.cumsum(results.counts)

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
        return type(self)(_select_traces(self._results, traces, hits))

    def __iter__(self) -> Iterator[HitList]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        return f"<MultiHitBatch of {len(self):,}, with {format_count(len(self.hits), 'hit')}>"
