"""What a grid and its snapshots share: reading cells, and casting through them."""

import dataclasses
import functools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError
from ...wording import format_count
from ..geometry.convex import SweptShape, as_rounded_box
from ..geometry.inputs import (
    Numbers,
    as_array,
    as_choice,
    as_count,
    as_non_negative,
    as_rows,
    as_segments,
    as_vector,
)
from ..geometry.shape import VOXELS, PlacedShape, Shape
from ..geometry.surface import PhysicalMaterial, as_material
from ..geometry.transforms import rotation_matrix
from ..runtime.arrays import Array
from ..settings import UNITS_PER_CELL
from . import casting
from .chunk_table import ChunkTable
from .chunks import CHUNK_SIDE, MATERIAL_COUNT
from .contacts import materials_from_values
from .dda import POLICIES, Policy
from .layout import GridLayout, as_cells, as_chunk_keys
from .query_kernels import VoxelFaceRecord, list_faces
from .ray_grid import NO_LIMIT
from .results import UNLOADED_CHOICES, UnloadedPolicy, VoxelBatch, VoxelCast


class VoxelFaces(NamedTuple):
    """The exposed faces of a grid, as rectangles of up to 4 by 4 cells, each with a normal and a
    material.
    """

    corners: Array
    """The rectangles' corners, of shape (n, 4, 3), in cells and anticlockwise from outside."""
    normals: Array
    materials: Array


def _checked_options(
    policy: Policy,
    max_distance: float,
    max_cells: int | None,
    unloaded: UnloadedPolicy = "block",
    multi: bool = False,
) -> casting.VoxelCastOptions:
    """Return a caller's query options in validated form, or raise `InputError`."""
    return casting.VoxelCastOptions(
        POLICIES.index(as_choice(policy, POLICIES, "policy")),
        as_non_negative(max_distance, "max_distance", unlimited=True),
        NO_LIMIT if max_cells is None else min(as_count(max_cells, "max_cells", 0), NO_LIMIT),
        as_choice(unloaded, UNLOADED_CHOICES, "choice for unloaded chunks"),
        bool(multi),
    )


def _match_input_shape(values: Array, given: Numbers) -> Any:
    """Return `values[0]` if the caller gave a single triple, and otherwise all of `values`."""
    return values[0] if np.shape(given) == (3,) else values


class Voxels(Shape):
    """The read-only base of `VoxelGrid` and `VoxelSnapshot`.

    Each cell is empty, or has a material and a shape.
    """

    kind = VOXELS
    chunk_size = CHUNK_SIDE
    """The number of cells along each side of a chunk."""

    def __init__(self, layout: GridLayout) -> None:
        self.layout = layout

    def table(self) -> ChunkTable:
        """Return the grid's present state, laid out for kernels."""
        raise NotImplementedError

    def snapshot(self) -> "VoxelSnapshot":
        """Return a read-only view of the present cells, which later edits leave alone.

        No cell is copied.
        """
        return VoxelSnapshot(self.table())

    @property
    def cell_size(self) -> float:
        """The side of one cell, in metres."""
        return self.layout.cell_size

    @property
    def origin(self) -> Array:
        """The lowest corner of cell (0, 0, 0), in metres."""
        return self.layout.origin

    @property
    def extent(self) -> Array | None:
        """The grid's lowest and highest cell as two rows, or None if the grid is unbounded."""
        return self.layout.extent

    @property
    def address(self) -> int:
        """The memory address of the record of `table()`, valid for as long as that table lives."""
        return self.table().address

    @property
    def bounds(self) -> tuple[Array, Array]:
        """The (lower, upper) corners, in metres, of the box around the chunks that hold cells or
        are unloaded.
        """
        lower, upper = self.table().bounds
        return self.origin + lower * self.cell_size, self.origin + upper * self.cell_size

    @property
    def nbytes(self) -> int:
        """The number of bytes of memory that the grid holds."""
        return self.table().nbytes

    def at(
        self, *pose: Numbers, slot_materials: Iterable[PhysicalMaterial | None] = (), **options: Any
    ) -> PlacedShape:
        """Return the grid placed within a body, as `Shape.at` does.

        `slot_materials` gives the physical material of cell material 1, then of material 2, and so
        on.
        """
        materials = tuple(map(as_material, slot_materials))
        return dataclasses.replace(super().at(*pose, **options), slot_materials=materials)

    def cell_at(self, points: Numbers) -> Array:
        """Return the cell that contains a point in metres, or one for each of many points.

        A point on a boundary is in the cell above it.
        """
        array = as_array(points, "points")
        rows = as_rows(array[None] if array.shape == (3,) else array, "points")
        cells: Array = _match_input_shape(
            self.layout.to_fixed_point(rows, "a point") // UNITS_PER_CELL, points
        )
        return cells

    def material_at(self, cells: Numbers) -> Any:
        """Return the material of a cell, or of each of many: 0 if it is empty, and -1 if it is not
        loaded.
        """
        return _match_input_shape(
            materials_from_values(self.table().read(as_cells(cells, "cells"))[1]), cells
        )

    def shape_at(self, cell: Numbers) -> str | None:
        """Return the name of the shape that a cell holds, or None if the cell is empty or not
        loaded.
        """
        table = self.table()
        [value] = table.read(as_cells(as_vector(cell, "cell"), "cell"))[1]
        return list(table.cell_shapes)[value // MATERIAL_COUNT] if value > 0 else None

    def version_of(self, chunks: Numbers) -> Any:
        """Return how many times a chunk, or each of many, has changed."""
        return _match_input_shape(self.table().versions(as_chunk_keys(chunks)), chunks)

    @property
    def chunks(self) -> Array:
        """The coordinates of the chunks that are not empty, loaded or not.

        A cell is in the chunk `cell // 16`.
        """
        rows = self.table().chunks
        keys: Array = rows["key"][rows["bricks"] != 0].astype(np.int64)
        return keys

    @property
    def unloaded_chunks(self) -> Array:
        """The coordinates of the chunks that are marked as unloaded, of shape (n, 3)."""
        rows = self.table().chunks
        keys: Array = rows["key"][rows["is_unloaded"]].astype(np.int64)
        return keys

    @property
    def cell_count(self) -> int:
        """The number of cells that are not empty, loaded or not."""
        return self.table().occupancy[0]

    @property
    def occupied(self) -> Array:
        """The lowest and the highest cell of the box around all cells that are not empty, as two
        rows.
        """
        return self.table().occupancy[1]

    def solid_cells(self) -> Array:
        """Return the coordinates of the cells that are not empty, loaded or not, of shape
        (n, 3).
        """
        table, found = self.table(), [np.empty((0, 3), np.int64)]
        for key, content in zip(table.chunks["key"], table.contents, strict=True):
            if content is not None:
                found.append(
                    key * CHUNK_SIDE
                    + np.argwhere(content["cells"].reshape(CHUNK_SIDE, CHUNK_SIDE, CHUNK_SIDE))
                )
        return np.concatenate(found)

    def faces(self) -> VoxelFaces:
        """Return the exposed faces of the solid cells and of the unloaded chunks, for drawing."""
        table = self.table()
        rows = VoxelFaceRecord.empty(list_faces(table.address, VoxelFaceRecord.empty(0)))
        list_faces(table.address, rows)
        normals = np.eye(3, dtype=np.float32)[rows["axis"]] * rows["sign"][:, None]
        return VoxelFaces(rows["corners"], normals, materials_from_values(rows["value"]))

    def surface_mesh(self) -> tuple[Array, Array, Array]:
        """Return the grid's exposed faces as (vertices in metres, triangles, each triangle's
        material slot).
        """
        corners, _, materials = self.faces()
        quads = np.arange(4 * len(corners), dtype=np.int32).reshape(-1, 4)
        triangles = quads[:, [0, 1, 2, 0, 2, 3]]
        vertices = self.origin + corners.reshape(-1, 3).astype(float) * self.cell_size
        return vertices, triangles.reshape(-1, 3), (materials - 1).clip(0).repeat(2)

    def traverse(
        self,
        start: Numbers,
        end: Numbers,
        policy: Policy = "supercover",
        *,
        max_distance: float = math.inf,
        max_cells: int | None = None,
    ) -> Array:
        """Return the cells that a segment visits, in order and of shape (n, 3), whatever
        they hold.
        """
        options = _checked_options(policy, max_distance, max_cells)
        ends = (as_vector(start, "start"), as_vector(end, "end"))
        visits = casting.visit_cells(self.table(), self.layout, *ends, options, read_values=False)[
            1
        ]
        cells: Array = visits["cell"].astype(np.int64)
        return cells

    def cast(
        self,
        start: Numbers,
        end: Numbers,
        policy: Policy = "supercover",
        *,
        shape: SweptShape | None = None,
        rotation: Numbers = None,
        max_distance: float = math.inf,
        max_cells: int | None = None,
        unloaded: UnloadedPolicy = "block",
        multi: bool = False,
    ) -> VoxelCast:
        """Cast a line, or sweep `shape`, from `start` to its first hit.

        With `multi`, go on to `end`.

        `policy` and `max_cells` apply only to lines.
        """
        options = _checked_options(policy, max_distance, max_cells, unloaded, multi)
        start, end = as_vector(start, "start"), as_vector(end, "end")
        if shape is None:
            return casting.cast_line(self.table(), start, end, options)
        if max_cells is not None:
            raise InputError("max_cells limits a line; limit a shape by max_distance")
        axes = np.eye(3) if rotation is None else rotation_matrix(rotation)
        return casting.cast_shape(self.table(), start, end, as_rounded_box(shape), axes, options)

    def cast_batch(
        self,
        starts: Numbers,
        ends: Numbers,
        policy: Policy = "supercover",
        *,
        max_distance: float = math.inf,
        max_cells: int | None = None,
        unloaded: UnloadedPolicy = "block",
    ) -> VoxelBatch:
        """Return the first hit of each of many lines, using all cores and skipping empty chunks."""
        options, table = _checked_options(policy, max_distance, max_cells, unloaded), self.table()
        segments = as_segments(starts, ends)
        results = casting.cast_many(table, *segments, options)
        recast = functools.partial(casting.cast_line, table, options=options)
        return VoxelBatch(results, segments, options.unloaded, recast, VoxelSnapshot(table))

    def is_stale(self, result: VoxelCast | VoxelBatch) -> bool:
        """Return whether a chunk that a cast depended on has changed since.

        A batch depends on every chunk.
        """
        table = self.table()
        if isinstance(result, VoxelCast) and result.layout is self.layout:
            keys = np.array(list(result.chunk_versions), np.int64).reshape(-1, 3)
            return not np.array_equal(table.versions(keys), list(result.chunk_versions.values()))
        snapshot = getattr(result, "snapshot", None)
        if isinstance(snapshot, VoxelSnapshot) and snapshot.layout is self.layout:
            return not np.array_equal(snapshot.table().chunks["version"], table.chunks["version"])
        raise InputError("the result must come from this grid's cast() or cast_batch()")

    def __repr__(self) -> str:
        chunks = format_count(len(self.chunks), "chunk")
        return f"<{type(self).__name__} of {chunks} of {self.cell_size:g} m cells>"


class VoxelSnapshot(Voxels):
    """A read-only view of a grid at one moment, from `VoxelGrid.snapshot`.

    It answers the same queries as the grid.
    """

    def __init__(self, table: ChunkTable) -> None:
        super().__init__(table.layout)
        self._table = table

    def table(self) -> ChunkTable:
        """Return the state that the snapshot holds, laid out for kernels."""
        return self._table

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a snapshot cannot be copied or pickled; its VoxelGrid can")
