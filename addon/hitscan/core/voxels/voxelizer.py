"""Turning a mesh into chunks.

The chunks are counted before their cells are allocated, so too fine a grid is refused at once.
"""

import math

import numpy as np

from ...errors import InputError
from ..geometry.edges import triangle_edges, undirected_edge_ids
from ..runtime.arrays import Array
from ..settings import (
    CELL_SIZE_RANGE,
    CELL_SNAP_DISTANCE,
    MAX_CELL_COORDINATE,
    MAX_CHUNKS,
    MAX_COLUMN_CROSSINGS,
)
from .chunks import CHUNK_SIDE, ChunkContent, ChunkRecord, Contents, new_hash_table
from .rasterizer import RasterTarget, fill_columns, find_column_crossings, rasterize_triangles

_INITIAL_CAPACITY = 512


def _to_snapped_cells(points: Array, cell_size: float) -> Array:
    """Return points converted from metres to cells, with any coordinate that is nearly on a
    boundary snapped onto it. The snap is needed because float32 holds no tenth exactly.
    """
    cells = points / cell_size
    rounded = np.rint(cells)
    return np.where(np.abs(cells - rounded) <= CELL_SNAP_DISTANCE, rounded, cells)


def count_open_edges(points: Array, triangles: Array) -> int:
    """Return the number of edges that have an odd number of triangles, once vertices that coincide
    are welded. `points` are in cells.
    """
    snapped = np.rint(points / CELL_SNAP_DISTANCE).astype(np.int64)
    ids = np.unique(snapped.view((np.void, 24)).ravel(), return_inverse=True)[1][triangles]
    edges = triangle_edges(ids)
    edge_ids = undirected_edge_ids(edges[edges[:, 0] != edges[:, 1]])[0]
    return int((np.bincount(edge_ids) % 2).sum())


def _sorted_crossings(points: Array, triangles: Array, values: Array) -> Array | None:
    """Return the mesh's crossings with columns of cells, sorted by x, y and z.

    Return None if there would be too many.
    """
    a, b, c = points[triangles.T, :2]
    (ux, uy), (vx, vy) = (b - a).T, (c - a).T
    if np.abs(ux * vy - uy * vx).sum() / 2 > MAX_COLUMN_CROSSINGS:
        return None
    count = find_column_crossings(points, triangles, values, np.empty((0, 4), np.int32))
    rows = np.empty((count, 4), np.int32)
    find_column_crossings(points, triangles, values, rows)
    return rows[np.lexsort(rows.T[2::-1])]


def _plan_chunks(
    points: Array, triangles: Array, values: Array, solid: bool
) -> tuple[RasterTarget, Array] | None:
    """Return (a target with the chunks that a mesh needs, its column crossings if `solid`), or None
    if the mesh exceeds a limit. `points` are in cells.
    """
    if np.abs(points).max(initial=0) >= MAX_CELL_COORDINATE - CHUNK_SIDE:
        return None
    crossings: Array | None = None if solid else np.empty((0, 4), np.int32)
    for capacity in (_INITIAL_CAPACITY, MAX_CHUNKS):
        chunks, used = ChunkRecord.zeros(capacity), np.zeros(1, np.int64)
        target = RasterTarget(new_hash_table(capacity), chunks, ChunkContent.empty(0), used)
        if not rasterize_triangles(points, triangles, values, target):
            continue
        if (
            crossings is None
            and (crossings := _sorted_crossings(points, triangles, values)) is None
        ):
            return None
        if fill_columns(crossings, target):
            return target, crossings
    return None


def _size_that_fits(
    points: Array, triangles: Array, values: Array, cell_size: float, solid: bool
) -> float:
    """Return the first round cell size above `cell_size` at which the mesh is within the limits."""
    ratios, power = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8), math.floor(math.log10(cell_size))
    a, b, c = points[triangles.T]
    normals = np.cross(b - a, c - a)
    projected_area, volume = np.abs(normals[:, 2]).sum() / 2, abs(((a - a[:1]) * normals).sum()) / 6
    while True:
        for size in (float(f"{ratio}e{power}") for ratio in ratios):
            is_too_large = (
                projected_area > MAX_COLUMN_CROSSINGS * size**2
                or volume > MAX_CHUNKS * (CHUNK_SIDE * size) ** 3
            )
            is_worth_trying = size > cell_size and not (solid and is_too_large)
            if is_worth_trying and _plan_chunks(
                _to_snapped_cells(points, size), triangles, values, solid
            ):
                return size
        power += 1


def voxelize(
    points: Array, triangles: Array, values: Array, cell_size: float, solid: bool
) -> tuple[Array, Contents]:
    """Return (chunk coordinates, chunk contents) of a mesh that is in metres from a grid's origin.

    A cell size that is too fine raises an `InputError` that names one that fits.
    """
    min_size = CELL_SIZE_RANGE[0]
    if not cell_size >= min_size:
        fitting = _size_that_fits(points, triangles, values, min_size, solid)
        raise InputError(
            f"cell_size must be at least {min_size:g} m, not {cell_size:g}; "
            f"{fitting:g} m would fit this mesh"
        )
    cells = _to_snapped_cells(points, cell_size)
    plan = _plan_chunks(cells, triangles, values, solid)
    if plan is None:
        raise InputError(
            f"a cell size of {cell_size:g} m is too fine for this mesh: a grid holds at most "
            f"{MAX_CHUNKS:,} chunks, "
            f"which take {MAX_CHUNKS * ChunkContent.dtype.itemsize / 1e9:.1f} GB, "
            f"within {MAX_CELL_COORDINATE:,} cells of its origin. "
            f"{_size_that_fits(points, triangles, values, cell_size, solid):g} m would fit"
        )
    target, crossings = plan
    target = target._replace(contents=ChunkContent.zeros(target.used[0]))
    if len(target.contents):
        rasterize_triangles(cells, triangles, values, target)
        fill_columns(crossings, target)
    return target.chunks["key"][: len(target.contents)], target.contents
