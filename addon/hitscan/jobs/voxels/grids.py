"""The grids of a scene: the cells that a trace visits in them, and their unloaded chunks."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Context, Object

from ...core import Body, InputError, PlacedShape, VoxelCast, VoxelGrid, World
from ...core.geometry.shape import VOXELS
from ...core.geometry.transforms import (
    has_zero_scale,
    quaternion_of,
    rotation_matrix,
    transform_points,
)
from ...core.runtime.arrays import Array
from ...core.settings import EVEN_SCALE
from ...formats.shape_spec import ShapeSpec
from ...scene.common import changes
from ...scene.common.versions import is_editable
from ...scene.sync.mirror import mirror_of
from ...scene.voxels.properties import unloaded_chunks
from ..traces.firing import Trace, swept_shape

MAX_PRINTED_CELLS = 1_000_000
"""By one command. Each takes about 1 kB on its way to JSON."""


class PlacedGrid(NamedTuple):
    """A voxel collider, where it is."""

    body: Body
    placed: PlacedShape
    voxels: VoxelGrid
    matrix: Array
    """From the grid's space to the world's, in metres."""

    @property
    def cells_to_world(self) -> Array:
        """From cells to the world's metres."""
        matrix: Array = self.matrix @ self.voxels.layout.matrix
        return matrix

    def local(self, points: Any) -> Array:
        """Points of the world, in the grid's space."""
        return transform_points(np.linalg.inv(self.matrix), np.array(points, float))


class GridTraversal(NamedTuple):
    """A trace's way through one grid."""

    grid: PlacedGrid
    cast: VoxelCast


def grids_in(bodies: Sequence[Body]) -> list[PlacedGrid]:
    """The voxel colliders of some bodies."""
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
    """Where a collider's grid is; None while its prop is hidden or cannot be read."""
    mirror = mirror_of(bpy.context.scene)
    found = grids_in(mirror.bodies_of(collider.parent)) if collider.parent else []
    return next((grid for grid in found if grid.placed.name == collider.name), None)


def _gap(grid: PlacedGrid, trace: Trace) -> float:
    """About how far a trace passes from the box around a grid: 0 if it meets it."""
    (start, end), (lower, upper) = grid.local([trace.start, trace.end]), grid.voxels.bounds
    with np.errstate(divide="ignore", invalid="ignore"):
        planes = np.nan_to_num((np.array([lower, upper]) - start) / (end - start)).clip(0, 1)
    points = start + planes.reshape(-1, 1) * (end - start)
    gap = np.linalg.norm(points - points.clip(lower, upper), axis=1).min()
    scale = np.linalg.norm(grid.matrix[:3, :3], 2)
    reach = 2 * max(trace.options.shape.sizes, default=0) + grid.voxels.cell_size
    return float(max(gap * scale - reach, 0))


def _shape_in(grid: PlacedGrid, trace: Trace) -> dict[str, Any] | None:
    """A trace's shape in a grid's space; None if that would stretch it."""
    spec, linear = trace.options.shape, grid.matrix[:3, :3]
    if spec.kind == "line":
        return {}
    sizes = np.linalg.svd(linear, compute_uv=False)
    if np.ptp(sizes) > EVEN_SCALE * sizes[0]:
        return None
    turn = linear.T / sizes[0] * np.sign(np.linalg.det(linear)) @ rotation_matrix(trace.rotation)
    shape = swept_shape(ShapeSpec(spec.kind, tuple(size / sizes[0] for size in spec.sizes)))
    return {"shape": shape, "rotation": quaternion_of(turn)}


def traverse_grids(
    world: World, grids: list[PlacedGrid], trace: Trace, max_cells: int | None = None
) -> Iterator[GridTraversal]:
    """A trace's way through each grid that it comes near, or else the nearest, until it is blocked.

    A grid that it passes through unseen is left out.
    """
    options, gaps = trace.options, [_gap(grid, trace) for grid in grids]
    if not grids or options.mode == "nearest":
        return
    block = world.trace(
        trace.start, trace.end, swept_shape(options.shape), trace.rotation, **options.filters()
    )
    near = [grid for grid, gap in zip(grids, gaps, strict=True) if gap == 0]
    for grid in near or [grids[np.argmin(gaps)]]:
        (start, end), settings = grid.local([trace.start, trace.end]), _shape_in(grid, trace)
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
    """Those of many traces, each with its trace's number."""
    grids, paths, cell_count = grids_in(world.bodies), [], 0
    for index, trace in enumerate(traces):
        for path in traverse_grids(world, grids, trace, max_cells):
            paths.append((index, path))
            cell_count += len(path.cast.cells)
            require_listable(cell_count)
    return paths


def require_listable(cell_count: int) -> None:
    """Refuse more cells than a command prints."""
    if cell_count > MAX_PRINTED_CELLS:
        raise InputError(f"--cells would pass the limit of {MAX_PRINTED_CELLS:,}; list fewer")


def set_loaded(collider: Object, chunks: Sequence[Sequence[int]], *, loaded: bool) -> None:
    """Mark some of a collider's chunks."""
    if not is_editable(collider):
        raise InputError(f"'{collider.name}' is linked from another file: mark its chunks there")
    named, marked = {tuple(each) for each in chunks}, set(unloaded_chunks(collider))
    stored = collider.hitscan.voxels.unloaded
    stored.clear()
    for key in sorted(marked - named if loaded else marked | named):
        stored.add().key = key
    changes.touch(collider)


def chunk_at_cursor(context: Context, collider: Object) -> tuple[int, ...]:
    """The chunk of a collider that the 3D cursor is in. On a surface, that is the solid side."""
    mirror = mirror_of(context.scene)
    grid = grid_of(collider)
    if grid is None:
        raise InputError(
            (collider.parent and mirror.problem_with(collider.parent))
            or f"'{collider.name}' is hidden"
        )
    [point] = grid.local([context.scene.cursor.location * mirror.unit])
    nudges = np.vstack([np.zeros(3), np.eye(3), -np.eye(3)]) * grid.voxels.cell_size / 100
    near = grid.voxels.cell_at(point + nudges)
    cell = near[np.argmax(grid.voxels.material_at(near) != 0)]
    return tuple((cell // grid.voxels.chunk_size).tolist())


def unload_in(world: World, chunks: Sequence[Sequence[int]]) -> None:
    """Mark chunks of every grid of a world, and leave the scene as it is."""
    grids = grids_in(world.bodies)
    if not grids:
        raise InputError("there is no voxel collider to unload a chunk of")
    for grid in grids:
        grid.voxels.unload(chunks)
