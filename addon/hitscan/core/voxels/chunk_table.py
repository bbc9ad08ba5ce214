"""One immutable state of a grid, laid out for kernels."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from ..bvh.build import build_tree
from ..bvh.nodes import Nodes
from ..geometry.convex import CUBE_CORNERS, CUBE_TRIANGLES
from ..geometry.shape import VOXELS, Shape
from ..runtime.arrays import Array, aligned_copy, frozen
from ..runtime.simd import LANES
from ..settings import MAX_CELL_COORDINATE
from .chunks import (
    CHUNK_SIDE,
    NO_CHUNK,
    ChunkContent,
    Chunks,
    Contents,
    index_chunks,
    new_hash_table,
)
from .layout import GridLayout
from .query_kernels import count_cells, read_cells


class ChunkTable(Shape):
    """An immutable state of a grid as a shape, measured in cells: its chunks, a hash table of them,
    and a BVH over those that block.

    `contents` has each chunk's cells, or None for an empty chunk, and is kept alive by the table.
    The BVH of the `previous` table is reused if the same chunks block.
    """

    def __init__(
        self,
        layout: GridLayout,
        chunks: Chunks,
        contents: Sequence[Contents | None],
        cell_shapes: Mapping[str, Array],
        previous: "ChunkTable | None",
    ) -> None:
        self.layout, self.chunks, self.contents = layout, chunks.copy(), tuple(contents)
        self.cell_shapes = dict(cell_shapes)
        slots = new_hash_table(len(chunks))
        index_chunks(self.chunks, slots)
        is_blocking = (chunks["bricks"] != 0) | chunks["is_unloaded"]
        self._blocking = np.flatnonzero(is_blocking).astype(np.int32)
        starts = chunks["key"][self._blocking].astype(np.int64) * CHUNK_SIDE
        self._tree: tuple[Nodes, Array]
        if previous is not None and np.array_equal(previous._blocking, self._blocking):
            self._tree = previous._tree
        else:
            self._tree = self._build_bvh(starts)
        span = np.zeros((2, 3), np.int64)
        if len(starts):
            span[:] = starts.min(axis=0), starts.max(axis=0) + CHUNK_SIDE - 1
        self.cell_range: Array = frozen(span.clip(*layout.cell_range))
        """The lowest and the highest cell of a box around all chunks that block."""
        super().__init__(
            VOXELS,
            self.cell_range[0].astype(float),
            self.cell_range[1] + 1.0,
            points=CUBE_CORNERS.ravel(),
            triangles=CUBE_TRIANGLES.ravel(),
            nodes=self._tree[0],
            order=self._tree[1],
            chunk_slots=slots,
            chunks=self.chunks,
            cell_shapes=np.array(list(cell_shapes.values())).ravel(),
        )

    def _build_bvh(self, starts: Array) -> tuple[Nodes, Array]:
        """Return (nodes, chunk rows in leaf order) of a BVH over the chunks whose first cells are
        `starts`.

        Within a grid's range, float32 holds the chunks' corners exactly.
        """
        boxes, order = np.zeros((len(starts), LANES), np.float32), self._blocking.copy()
        boxes[:, :3], boxes[:, 4:7] = starts, -(starts + CHUNK_SIDE)
        return aligned_copy(build_tree(boxes, order, 1)), order

    def read(self, cells: Array) -> tuple[Array, Array]:
        """Return (rows, values): the row of each cell's chunk or `NO_CHUNK`, and each
        cell's value.
        """
        rows, values = np.empty((2, len(cells)), np.int32)
        read_cells(self.address, np.array(cells, np.int32, order="C"), rows, values)
        return rows, values

    def versions(self, keys: Array) -> Array:
        """Return the version of each chunk in `keys`. A chunk that has never changed is at 0."""
        rows, versions = self.read(keys * CHUNK_SIDE)[0], np.zeros(len(keys), np.int64)
        versions[rows != NO_CHUNK] = self.chunks["version"][rows[rows != NO_CHUNK]]
        return versions

    @functools.cached_property
    def occupancy(self) -> tuple[int, Array]:
        """The number of cells that are not empty, and the lowest and the highest cell of the box
        around them.
        """
        span = np.outer((1, -1), (MAX_CELL_COORDINATE,) * 3).astype(np.int32)
        count = count_cells(self.address, span)
        return count, frozen(span.astype(np.int64) * bool(count))

    @property
    def nbytes(self) -> int:
        """The number of bytes of memory that the chunks' cells and the tables hold."""
        return super().nbytes + ChunkContent.dtype.itemsize * int(
            np.count_nonzero(self.chunks["bricks"])
        )
