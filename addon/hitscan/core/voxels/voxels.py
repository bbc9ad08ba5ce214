"""What a grid and its snapshots share: reading cells, and casting through them."""

import dataclasses
import functools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError
from ..geometry.convex import SweptShape, swept_core
from ..geometry.inputs import (
    Numbers,
    as_array,
    as_count,
    as_rows,
    as_segments,
    as_size,
    as_vector,
    one_of,
)
from ..geometry.shape import VOXELS, PlacedShape, Shape
from ..geometry.surface import PhysicalMaterial, as_material
from ..geometry.transforms import rotation_matrix
from ..runtime.arrays import Array
from ..settings import CELL_UNITS
from ..wording import counted
from . import casting
from .casts import FaceRecord, list_faces
from .chunks import MATERIALS, SIDE
from .contacts import materials_of
from .dda import POLICIES, Policy
from .layout import Layout, as_cells, as_keys
from .ray_grid import NO_LIMIT
from .results import UNLOADED_CHOICES, Unloaded, VoxelBatch, VoxelCast
from .tables import Table


class VoxelFaces(NamedTuple):
    """The outside of a grid, as rectangles of up to 4 by 4 cells."""

    corners: Array
    """Of shape (n, 4, 3), in cells, anticlockwise from outside."""
    normals: Array
    materials: Array


def _options(
    policy: Policy,
    max_distance: float,
    max_cells: int | None,
    unloaded: Unloaded = "block",
    multi: bool = False,
) -> casting.Options:
    return casting.Options(
        POLICIES.index(one_of(policy, POLICIES, "policy")),
        as_size(max_distance, "max_distance", unlimited=True),
        NO_LIMIT if max_cells is None else min(as_count(max_cells, "max_cells", 0), NO_LIMIT),
        one_of(unloaded, UNLOADED_CHOICES, "choice for unloaded chunks"),
        bool(multi),
    )


def _as_given(values: Array, given: Numbers) -> Any:
    """One value for one triple, and an array for rows of them."""
    return values[0] if np.shape(given) == (3,) else values


class Voxels(Shape):
    """Cells, each empty or with a material and a shape. Cell (0, 0, 0) starts at the origin."""

    kind = VOXELS
    chunk_size = SIDE
    """Cells along each side of a chunk."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    def table(self) -> Table:
        """The cells as they are now, for kernels."""
        raise NotImplementedError

    def snapshot(self) -> "VoxelSnapshot":
        """The cells as they are now, which later edits leave alone. It copies none of them."""
        return VoxelSnapshot(self.table())

    @property
    def cell_size(self) -> float:
        """In metres."""
        return self.layout.cell_size

    @property
    def origin(self) -> Array:
        """The lowest corner of cell (0, 0, 0)."""
        return self.layout.origin

    @property
    def extent(self) -> Array | None:
        """The lowest and the highest cell that there is, or None if the grid has no end."""
        return self.layout.extent

    @property
    def address(self) -> int:
        """Of the record of `table()`, for as long as that lives."""
        return self.table().address

    @property
    def bounds(self) -> tuple[Array, Array]:
        """The corners of the box around the chunks that block."""
        lower, upper = self.table().bounds
        return self.origin + lower * self.cell_size, self.origin + upper * self.cell_size

    @property
    def nbytes(self) -> int:
        """The memory that the grid holds."""
        return self.table().nbytes

    def at(
        self, *pose: Numbers, slot_materials: Iterable[PhysicalMaterial | None] = (), **options: Any
    ) -> PlacedShape:
        """As `Shape.at`, with what material 1 is made of, then material 2, and so on."""
        materials = tuple(map(as_material, slot_materials))
        return dataclasses.replace(super().at(*pose, **options), slot_materials=materials)

    def cell_at(self, points: Numbers) -> Array:
        """The cell of a point, or of each of many. A boundary belongs to the cell above it."""
        array = as_array(points, "points")
        rows = as_rows(array[None] if array.shape == (3,) else array, "points")
        cells: Array = _as_given(self.layout.in_units(rows, "a point") // CELL_UNITS, points)
        return cells

    def material_at(self, cells: Numbers) -> Any:
        """Of a cell, or of each of many: 0 if it is empty, and -1 if it is not loaded."""
        return _as_given(materials_of(self.table().read(as_cells(cells, "cells"))[1]), cells)

    def shape_at(self, cell: Numbers) -> str | None:
        """The name of what a cell holds; None if it is empty or not loaded."""
        table = self.table()
        [value] = table.read(as_cells(as_vector(cell, "cell"), "cell"))[1]
        return list(table.cell_shapes)[value // MATERIALS] if value > 0 else None

    def version_of(self, chunks: Numbers) -> Any:
        """How many times a chunk, or each of many, has changed."""
        return _as_given(self.table().versions(as_keys(chunks)), chunks)

    @property
    def chunks(self) -> Array:
        """Those that hold anything, loaded or not. A cell is in chunk `cell // 16`."""
        rows = self.table().chunks
        keys: Array = rows["key"][rows["bricks"] != 0].astype(np.int64)
        return keys

    @property
    def unloaded_chunks(self) -> Array:
        """Those whose cells count as not known."""
        rows = self.table().chunks
        keys: Array = rows["key"][rows["is_unloaded"]].astype(np.int64)
        return keys

    @property
    def cell_count(self) -> int:
        """How many cells hold anything, loaded or not."""
        return self.table().census[0]

    @property
    def occupied(self) -> Array:
        """The lowest and the highest cell of the box around those."""
        return self.table().census[1]

    def solid_cells(self) -> Array:
        """The cells that hold anything, loaded or not, of shape (n, 3)."""
        table, found = self.table(), [np.empty((0, 3), np.int64)]
        for key, content in zip(table.chunks["key"], table.contents, strict=True):
            if content is not None:
                found.append(key * SIDE + np.argwhere(content["cells"].reshape(SIDE, SIDE, SIDE)))
        return np.concatenate(found)

    def faces(self) -> VoxelFaces:
        """The outside of all that blocks, for drawing."""
        table = self.table()
        rows = FaceRecord.empty(list_faces(table.address, FaceRecord.empty(0)))
        list_faces(table.address, rows)
        normals = np.eye(3, dtype=np.float32)[rows["axis"]] * rows["sign"][:, None]
        return VoxelFaces(rows["corners"], normals, materials_of(rows["value"]))

    def outside(self) -> tuple[Array, Array, Array]:
        """Those faces as a mesh's vertices in metres, its triangles, and their material slots."""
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
        """The cells of a segment in order, of shape (n, 3), whatever they hold."""
        options = _options(policy, max_distance, max_cells)
        ends = (as_vector(start, "start"), as_vector(end, "end"))
        visits = casting.visit(self.table(), self.layout, *ends, options, reads=False)[1]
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
        unloaded: Unloaded = "block",
        multi: bool = False,
    ) -> VoxelCast:
        """Follow a line, or sweep a shape, to what it first meets; with `multi`, to its end.

        The policy and `max_cells` are for lines.
        """
        options = _options(policy, max_distance, max_cells, unloaded, multi)
        start, end = as_vector(start, "start"), as_vector(end, "end")
        if shape is None:
            return casting.cast_line(self.table(), start, end, options)
        if max_cells is not None:
            raise InputError("max_cells limits a line; limit a shape by max_distance")
        axes = np.eye(3) if rotation is None else rotation_matrix(rotation)
        return casting.cast_shape(self.table(), start, end, swept_core(shape), axes, options)

    def cast_batch(
        self,
        starts: Numbers,
        ends: Numbers,
        policy: Policy = "supercover",
        *,
        max_distance: float = math.inf,
        max_cells: int | None = None,
        unloaded: Unloaded = "block",
    ) -> VoxelBatch:
        """The first hit of each of many lines, on all cores, leaping over empty chunks."""
        options, table = _options(policy, max_distance, max_cells, unloaded), self.table()
        segments = as_segments(starts, ends)
        outcomes = casting.cast_many(table, *segments, options)
        recast = functools.partial(casting.cast_line, table, options=options)
        return VoxelBatch(outcomes, segments, options.unloaded, recast, VoxelSnapshot(table))

    def is_stale(self, result: VoxelCast | VoxelBatch) -> bool:
        """Whether a chunk that a cast read has changed since. A batch has read them all."""
        table = self.table()
        if isinstance(result, VoxelCast) and result.layout is self.layout:
            keys = np.array(list(result.chunk_versions), np.int64).reshape(-1, 3)
            return not np.array_equal(table.versions(keys), list(result.chunk_versions.values()))
        snapshot = getattr(result, "snapshot", None)
        if isinstance(snapshot, VoxelSnapshot) and snapshot.layout is self.layout:
            return not np.array_equal(snapshot.table().chunks["version"], table.chunks["version"])
        raise InputError("the result must come from this grid's cast() or cast_batch()")

    def __repr__(self) -> str:
        chunks = counted(len(self.chunks), "chunk")
        return f"<{type(self).__name__} of {chunks} of {self.cell_size:g} m cells>"


class VoxelSnapshot(Voxels):
    """A grid at one moment, from `VoxelGrid.snapshot`. It answers the same queries."""

    def __init__(self, table: Table) -> None:
        super().__init__(table.layout)
        self._table = table

    def table(self) -> Table:
        """Its cells, for kernels."""
        return self._table

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a snapshot cannot be copied or pickled; its VoxelGrid can")
