"""One state of a grid, laid out for kernels. It never changes, and keeps its chunks alive."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from ..bvh.build import build_tree
from ..geometry.convex import CUBE_CORNERS, CUBE_TRIANGLES
from ..geometry.shape import VOXELS, Shape
from ..runtime.arrays import Array, aligned_copy, frozen
from ..runtime.simd import LANES
from ..settings import MAX_CELL
from .casts import count_cells, read_cells
from .chunks import NO_CHUNK, SIDE, ChunkContent, index_chunks, new_slots
from .layout import Layout


class Table(Shape):
    """Measured in cells. `contents` has the array that each chunk's row names, or None."""

    def __init__(
        self,
        layout: Layout,
        chunks: Array,
        contents: Sequence[Array | None],
        cell_shapes: Mapping[str, Array],
        former: "Table | None",
    ) -> None:
        self.layout, self.chunks, self.contents = layout, chunks.copy(), tuple(contents)
        self.cell_shapes = dict(cell_shapes)
        slots = new_slots(len(chunks))
        index_chunks(self.chunks, slots)
        blocks = (chunks["bricks"] != 0) | chunks["is_unloaded"]
        self._blocking = np.flatnonzero(blocks).astype(np.int32)
        starts = chunks["key"][self._blocking].astype(np.int64) * SIDE
        self._tree: tuple[Array, Array]
        if former is not None and np.array_equal(former._blocking, self._blocking):
            self._tree = former._tree
        else:
            self._tree = self._build(starts)
        span = np.zeros((2, 3), np.int64)
        if len(starts):
            span[:] = starts.min(axis=0), starts.max(axis=0) + SIDE - 1
        self.span: Array = frozen(span.clip(*layout.span))
        """The first and the last cell of a box around all that blocks."""
        super().__init__(
            VOXELS,
            self.span[0].astype(float),
            self.span[1] + 1.0,
            points=CUBE_CORNERS.ravel(),
            triangles=CUBE_TRIANGLES.ravel(),
            nodes=self._tree[0],
            order=self._tree[1],
            table=slots,
            chunks=self.chunks,
            cell_shapes=np.array(list(cell_shapes.values())).ravel(),
        )

    def _build(self, starts: Array) -> tuple[Array, Array]:
        """A tree over the chunks. Within the range, float32 holds their corners exactly."""
        boxes, order = np.zeros((len(starts), LANES), np.float32), self._blocking.copy()
        boxes[:, :3], boxes[:, 4:7] = starts, -(starts + SIDE)
        return aligned_copy(build_tree(boxes, order, 1)), order

    def read(self, cells: Array) -> tuple[Array, Array]:
        """The row of each cell's chunk, and its value."""
        rows, values = np.empty((2, len(cells)), np.int32)
        read_cells(self.address, np.array(cells, np.int32, order="C"), rows, values)
        return rows, values

    def versions(self, keys: Array) -> Array:
        """Of some chunks. One that has never been changed is at 0."""
        rows, versions = self.read(keys * SIDE)[0], np.zeros(len(keys), np.int64)
        versions[rows != NO_CHUNK] = self.chunks["version"][rows[rows != NO_CHUNK]]
        return versions

    @functools.cached_property
    def census(self) -> tuple[int, Array]:
        """How many cells hold anything, and the first and last of a box around them."""
        span = np.outer((1, -1), (MAX_CELL,) * 3).astype(np.int32)
        count = count_cells(self.address, span)
        return count, frozen(span.astype(np.int64) * bool(count))

    @property
    def nbytes(self) -> int:
        """The memory of the chunks and of the tables."""
        return super().nbytes + ChunkContent.dtype.itemsize * int(
            np.count_nonzero(self.chunks["bricks"])
        )
