"""The results of many queries, as arrays."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ..runtime.arrays import Array
from .hits import Hit, HitList
from .records import NO_BODY
from .runner import Found


class HitBatch:
    """The fields of `Hit` as arrays, one row a hit. `batch[i]` is one row as a `Hit`.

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
        self._records, self._bodies = found.records, found.bodies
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

    def __getitem__(self, index: int) -> Hit:
        ends = self.trace_start[index].tobytes() + self.trace_end[index].tobytes()
        return Hit(ends + self._records[index].tobytes(), self._bodies)

    def __iter__(self) -> Iterator[Hit]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<HitBatch of {len(self):,}, with {np.count_nonzero(self.body != NO_BODY):,} hits>"


class MultiHitBatch:
    """A list of hits for each of many traces. `batch[i]` is one trace's."""

    def __init__(self, found: Found) -> None:
        self.counts = found.counts
        """How many hits each trace has."""
        self.trace = np.repeat(np.arange(len(found.counts)), found.counts)
        """The trace that each row of `hits` belongs to."""
        self.hits = HitBatch(
            found._replace(starts=found.starts[self.trace], ends=found.ends[self.trace])
        )
        """Every hit, trace by trace, nearest first."""
        self._ends = np.cumsum(found.counts)

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, index: int) -> HitList:
        end = self._ends[index]
        return HitList(map(self.hits.__getitem__, range(end - self.counts[index], end)))

    def __iter__(self) -> Iterator[HitList]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<MultiHitBatch of {len(self):,}, with {len(self.hits):,} hits>"
