"""A scene's voxel grids: the cells that a trace visits in them, and their unloaded chunks."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Context, Object

from ...core import Body, InputError, PlacedShape, VoxelCast, VoxelGrid, World
from ...core.geometry.shape import VOXELS
from ...core.geometry.transforms import (
    has_zero_scale,
    quaternion_from_matrix,
    rotation_matrix,
    transform_points,
)
from ...core.runtime.arrays import Array
from ...core.settings import UNIFORM_SCALE_TOLERANCE
from ...formats.shape_spec import ShapeSpec
from ...scene.common import changes
from ...scene.common.versions import is_editable
from ...scene.sync.mirror import mirror_of
from ...scene.voxels.properties import unloaded_chunks
from ..traces.firing import Trace, swept_shape

MAX_PRINTED_CELLS = 1_000_000
"""The most cells that one command lists. Each takes about 1 kB as JSON is made."""


class PlacedGrid(NamedTuple):
    """A voxel collider's grid, with its body and its transform in the world."""

    body: Body
    placed: PlacedShape
    voxels: VoxelGrid
    matrix: Array
    """The transform from the grid's space to the world's, in metres."""

    @property
    def cells_to_world(self) -> Array:
        """The 4 by 4 transform from cell coordinates to world positions in metres."""
        matrix: Array = self.matrix @ self.voxels.layout.matrix
        return matrix

    def to_local(self, points: Any) -> Array:
        """Return world points transformed into the grid's space."""
        return transform_points(np.linalg.inv(self.matrix), np.array(points, float))


class GridTraversal(NamedTuple):
    """The cells that one trace visits in one grid."""

    grid: PlacedGrid
    cast: VoxelCast


def grids_in(bodies: Sequence[Body]) -> list[PlacedGrid]:
    """Return the voxel grids among some bodies' colliding shapes, except any of zero scale."""
    placed = (
        (body, part.placed)
        for body in bodies
        for part in body.parts
        if part.roles and part.placed.shape.kind == VOXELS
    )
    found = (
        PlacedGrid(body, each, each.shape, body.matrix @ each.matrix)
        for body, each in placed
        if isinstance(each.shape, VoxelGrid)
    )
    return [grid for grid in found if not has_zero_scale(grid.matrix)]


def grid_of(collider: Object) -> PlacedGrid | None:
    """Return a voxel collider's placed grid, or None if its prop is hidden or cannot be read."""
    mirror = mirror_of(bpy.context.scene)
    found = grids_in(mirror.bodies_of(collider.parent)) if collider.parent else []
    return next((grid for grid in found if grid.placed.name == collider.name), None)


def _distance_to_bounds(grid: PlacedGrid, trace: Trace) -> float:
    """Return about how far a trace passes from a grid's bounding box, in metres; 0 if it hits.

    The box is grown by a cell and by the size of the trace's shape. The distance is measured only
    where the trace crosses the box's six planes, at the slab test's times t = (plane - start) /
    (end - start), clamped to the trace.
    """
    (start, end), (lower, upper) = grid.to_local([trace.start, trace.end]), grid.voxels.bounds
    with np.errstate(divide="ignore", invalid="ignore"):
        slab_times = np.nan_to_num((np.array([lower, upper]) - start) / (end - start)).clip(0, 1)
    points = start + slab_times.reshape(-1, 1) * (end - start)
    gap = np.linalg.norm(points - points.clip(lower, upper), axis=1).min()
    scale = np.linalg.norm(grid.matrix[:3, :3], 2)
    margin = 2 * max(trace.options.shape.sizes, default=0) + grid.voxels.cell_size
    return float(max(gap * scale - margin, 0))


def _local_shape(grid: PlacedGrid, trace: Trace) -> dict[str, Any] | None:
    """Return the keywords that give `VoxelGrid.cast` a trace's shape in the grid's space.

    Return None if the grid's scale is not uniform, which would distort the shape.
    """
    spec, linear = trace.options.shape, grid.matrix[:3, :3]
    if spec.kind == "line":
        return {}
    scales = np.linalg.svd(linear, compute_uv=False)
    if np.ptp(scales) > UNIFORM_SCALE_TOLERANCE * scales[0]:
        return None
    rotation = (
        linear.T / scales[0] * np.sign(np.linalg.det(linear)) @ rotation_matrix(trace.rotation)
    )
    shape = swept_shape(ShapeSpec(spec.kind, tuple(size / scales[0] for size in spec.sizes)))
    return {"shape": shape, "rotation": quaternion_from_matrix(rotation)}


def traverse_grids(
    world: World, grids: list[PlacedGrid], trace: Trace, max_cells: int | None = None
) -> Iterator[GridTraversal]:
    """Yield the cells that a trace visits in each grid that it comes near, until it is blocked.

    If it comes near none, the nearest grid is used. A grid whose solid cells the trace passes
    through, because of its filters, is left out.
    """
    options, gaps = trace.options, [_distance_to_bounds(grid, trace) for grid in grids]
    if not grids or options.mode == "nearest":
        return
    block = world.trace(
        trace.start, trace.end, swept_shape(options.shape), trace.rotation, **options.filters()
    )
    near = [grid for grid, gap in zip(grids, gaps, strict=True) if gap == 0]
    for grid in near or [grids[np.argmin(gaps)]]:
        (start, end), settings = grid.to_local([trace.start, trace.end]), _local_shape(grid, trace)
        if settings is None:
            continue
        is_blocker = block.member is grid.body and block.shape is grid.placed
        if block and not is_blocker:
            settings["max_distance"] = block.time * np.linalg.norm(end - start)
        settings["max_cells"] = None if "shape" in settings else max_cells
        cast = grid.voxels.cast(start, end, options.voxel_policy or "supercover", **settings)
        if is_blocker or cast.hit is None or (block and cast.hit.time >= block.time):
            yield GridTraversal(grid, cast)


def traverse_all(
    world: World, traces: Sequence[Trace], max_cells: int | None
) -> list[tuple[int, GridTraversal]]:
    """Return (trace index, traversal) for each trace and each grid that `traverse_grids` gives."""
    grids, traversals, cell_count = grids_in(world.bodies), [], 0
    for index, trace in enumerate(traces):
        for traversal in traverse_grids(world, grids, trace, max_cells):
            traversals.append((index, traversal))
            cell_count += len(traversal.cast.cells)
            require_listable(cell_count)
    return traversals


def require_listable(cell_count: int) -> None:
    """Raise InputError if a command would list more than `MAX_PRINTED_CELLS` cells."""
    if cell_count > MAX_PRINTED_CELLS:
        raise InputError(f"--cells would pass the limit of {MAX_PRINTED_CELLS:,}; list fewer")


def set_loaded(collider: Object, chunks: Sequence[Sequence[int]], *, loaded: bool) -> None:
    """Mark some chunks of a voxel collider as loaded or unloaded, in the scene."""
    if not is_editable(collider):
        raise InputError(f"'{collider.name}' is linked from another file: mark its chunks there")
    named, marked = {tuple(each) for each in chunks}, set(unloaded_chunks(collider))
    stored = collider.hitscan.voxels.unloaded
    stored.clear()
    for key in sorted(marked - named if loaded else marked | named):
        stored.add().key = key
    changes.mark_dirty(collider)


def chunk_at_cursor(context: Context, collider: Object) -> tuple[int, ...]:
    """Return the coordinates of the collider's chunk that holds the 3D cursor.

    If the cursor is on a surface, the chunk on the solid side is returned.
    """
    mirror = mirror_of(context.scene)
    grid = grid_of(collider)
    if grid is None:
        raise InputError(
            (collider.parent and mirror.problem_with(collider.parent))
            or f"'{collider.name}' is hidden"
        )
    [point] = grid.to_local([context.scene.cursor.location * mirror.unit])
    offsets = np.vstack([np.zeros(3), np.eye(3), -np.eye(3)]) * grid.voxels.cell_size / 100
    near = grid.voxels.cell_at(point + offsets)
    cell = near[np.argmax(grid.voxels.material_at(near) != 0)]
    return tuple((cell // grid.voxels.chunk_size).tolist())


def unload_chunks(world: World, chunks: Sequence[Sequence[int]]) -> None:
    """Mark these chunks as unloaded in every grid of a world. The scene is not changed."""
    grids = grids_in(world.bodies)
    if not grids:
        raise InputError("there is no voxel collider to unload a chunk of")
    for grid in grids:
        grid.voxels.unload(chunks)
