"""From a mesh to chunks. They are counted before any is made, so too many are refused at once."""

import math

import numpy as np

from ...errors import InputError
from ..geometry.edges import alike_edges, edges_of
from ..runtime.arrays import Array
from ..settings import CELL_SIZE_RANGE, CELL_SNAP, MAX_CELL, MAX_CHUNKS, MAX_CROSSINGS
from .chunks import SIDE, ChunkContent, ChunkRecord, new_slots
from .rasterizing import Canvas, cross_columns, draw_triangles, fill_columns

_FIRST_ROOM = 512


def _in_cells(points: Array, cell_size: float) -> Array:
    """What is all but on a boundary is put on it: float32 holds no tenth exactly."""
    cells = points / cell_size
    whole = np.rint(cells)
    return np.where(np.abs(cells - whole) <= CELL_SNAP, whole, cells)


def open_edges(points: Array, triangles: Array) -> int:
    """The edges that have an odd number of triangles, once vertices that coincide are joined."""
    places = np.rint(points / CELL_SNAP).astype(np.int64)
    ids = np.unique(places.view((np.void, 24)).ravel(), return_inverse=True)[1][triangles]
    edges = edges_of(ids)
    numbers = alike_edges(edges[edges[:, 0] != edges[:, 1]])[0]
    return int((np.bincount(numbers) % 2).sum())


def _crossings(points: Array, triangles: Array, values: Array) -> Array | None:
    a, b, c = points[triangles.T, :2]
    (ux, uy), (vx, vy) = (b - a).T, (c - a).T
    if np.abs(ux * vy - uy * vx).sum() / 2 > MAX_CROSSINGS:
        return None
    count = cross_columns(points, triangles, values, np.empty((0, 4), np.int32))
    rows = np.empty((count, 4), np.int32)
    cross_columns(points, triangles, values, rows)
    return rows[np.lexsort(rows.T[2::-1])]


def _plan(
    points: Array, triangles: Array, values: Array, solid: bool
) -> tuple[Canvas, Array] | None:
    """The chunks that a mesh needs, and its crossings if it is to be filled. None past a limit."""
    if np.abs(points).max(initial=0) >= MAX_CELL - SIDE:
        return None
    crossings: Array | None = None if solid else np.empty((0, 4), np.int32)
    for room in (_FIRST_ROOM, MAX_CHUNKS):
        chunks, used = ChunkRecord.zeros(room), np.zeros(1, np.int64)
        canvas = Canvas(new_slots(room), chunks, ChunkContent.empty(0), used)
        if not draw_triangles(points, triangles, values, canvas):
            continue
        if crossings is None and (crossings := _crossings(points, triangles, values)) is None:
            return None
        if fill_columns(crossings, canvas):
            return canvas, crossings
    return None


def _size_that_fits(
    points: Array, triangles: Array, values: Array, cell_size: float, solid: bool
) -> float:
    """The first round size that does."""
    ratios, power = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8), math.floor(math.log10(cell_size))
    a, b, c = points[triangles.T]
    normals = np.cross(b - a, c - a)
    shadow, volume = np.abs(normals[:, 2]).sum() / 2, abs(((a - a[:1]) * normals).sum()) / 6
    while True:
        for size in (float(f"{ratio}e{power}") for ratio in ratios):
            is_vast = shadow > MAX_CROSSINGS * size**2 or volume > MAX_CHUNKS * (SIDE * size) ** 3
            is_worth_trying = size > cell_size and not (solid and is_vast)
            if is_worth_trying and _plan(_in_cells(points, size), triangles, values, solid):
                return size
        power += 1


def voxelize(
    points: Array, triangles: Array, values: Array, cell_size: float, solid: bool
) -> tuple[Array, Array]:
    """The keys and contents of the chunks of a mesh that is measured from a grid's origin."""
    least = CELL_SIZE_RANGE[0]
    if not cell_size >= least:
        fitting = _size_that_fits(points, triangles, values, least, solid)
        raise InputError(
            f"cell_size must be at least {least:g} m, not {cell_size:g}; "
            f"{fitting:g} m would fit this mesh"
        )
    cells = _in_cells(points, cell_size)
    plan = _plan(cells, triangles, values, solid)
    if plan is None:
        raise InputError(
            f"a cell size of {cell_size:g} m is too fine for this mesh: a grid holds at most "
            f"{MAX_CHUNKS:,} chunks, "
            f"which take {MAX_CHUNKS * ChunkContent.dtype.itemsize / 1e9:.1f} GB, "
            f"within {MAX_CELL:,} cells of its origin. "
            f"{_size_that_fits(points, triangles, values, cell_size, solid):g} m would fit"
        )
    canvas, crossings = plan
    canvas = canvas._replace(contents=ChunkContent.zeros(canvas.used[0]))
    if len(canvas.contents):
        draw_triangles(cells, triangles, values, canvas)
        fill_columns(crossings, canvas)
    return canvas.chunks["key"][: len(canvas.contents)], canvas.contents
