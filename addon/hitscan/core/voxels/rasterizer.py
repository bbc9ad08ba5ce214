"""The cells that triangles pass through, and the cells that they enclose. Lengths are in cells.

This is the conservative voxelization of Schwarz and Seidel (2010). A triangle overlaps a box if its
plane does, and if their 2D projections overlap along each of the three axes. Only the columns under
the triangle are tested, and in each only the cells that its plane passes through.
"""

import math
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ..geometry.vectors import (
    Triangle,
    Vec3,
    abs_components,
    add_scaled,
    cross,
    dot,
    max_abs,
    max_components,
    min_components,
    normalize_or,
    row,
    scale,
    sub,
)
from ..runtime.arrays import Array, DoubleRows, IntRows, Ints, array_type, to_int64
from ..runtime.compiler import inline, kernel
from ..settings import MIN_CELL_PENETRATION
from .chunks import (
    CHUNK_SIDE,
    EMPTY,
    NO_CHUNK,
    Cell,
    ChunkContent,
    Chunks,
    Contents,
    chunk_containing,
    find_slot,
    index_in_chunk,
)

_EdgeFunctions: TypeAlias = tuple[Vec3, Vec3, Vec3]
"""The edge functions (a, b, c) of a projected triangle.

A cell that is centred at (x, y) reaches the inner side of an edge if a x + b y + c >= 0.
"""


class RasterTarget(NamedTuple):
    """The chunks that triangles are rasterized into, with their hash table.

    While `contents` is empty, rasterizing only adds the chunks that it would need.
    """

    slots: Ints
    chunks: Chunks
    contents: Contents
    used: Annotated[Array, array_type(np.int64)]
    """An array of one element: the number of chunks in use."""


@inline
def _add_chunk(target: RasterTarget, key: Cell) -> bool:
    """Add the chunk `key` to the target if it is new. Return False if the target is full."""
    slot, count = find_slot(target.slots, target.chunks, key), target.used[0]
    if target.slots[slot] == NO_CHUNK:
        if count == len(target.chunks):
            return False
        keys = target.chunks[count].key
        keys[0], keys[1], keys[2] = key
        target.slots[slot], target.used[0] = count, count + 1
    return True


@inline
def _content_containing(target: RasterTarget, cell: Cell) -> ChunkContent:
    """Return the cells of the chunk that contains `cell`. That chunk must have been added."""
    return target.contents[
        target.slots[find_slot(target.slots, target.chunks, chunk_containing(cell))]
    ]


@inline
def _with_axis_last(a: Vec3, axis: int) -> Vec3:
    """Return a vector's components in cyclic order, with the one on `axis` last."""
    return a[(axis + 1) % 3], a[(axis + 2) % 3], a[axis]


@inline
def _edge_function(p: Vec3, q: Vec3, sign: float, half_side: float) -> Vec3:
    """Return the edge function (a, b, c) of the edge from p to q in XY, moved outward by the
    projected radius of a square of `half_side`.
    """
    a, b = sign * (p[1] - q[1]), sign * (q[0] - p[0])
    return a, b, half_side * (abs(a) + abs(b)) - a * p[0] - b * p[1]


@inline
def _edge_functions(corners: Triangle, normal: Vec3, axis: int, half_side: float) -> _EdgeFunctions:
    """Return the three edge functions of a triangle projected along `axis`, for cells of
    `half_side`.
    """
    a = _with_axis_last(corners[0], axis)
    b = _with_axis_last(corners[1], axis)
    c = _with_axis_last(corners[2], axis)
    sign = math.copysign(1.0, normal[axis])
    return (
        _edge_function(a, b, sign, half_side),
        _edge_function(b, c, sign, half_side),
        _edge_function(c, a, sign, half_side),
    )


@inline
def _overlaps(edges: _EdgeFunctions, x: float, y: float) -> bool:
    """Return whether the cell that is centred at (x, y) passes all three edge functions."""
    point = x, y, 1.0
    return min(dot(edges[0], point), dot(edges[1], point), dot(edges[2], point)) >= 0


@inline
def _cells_between(low: float, high: float) -> range:
    """Return the range of cell coordinates whose centres lie from `low` to `high`."""
    return range(math.ceil(low - 0.5), math.floor(high - 0.5) + 1)


@inline
def _covered_row(edges: _EdgeFunctions, x: float, low: float, high: float) -> range:
    """Return the cells along y, between `low` and `high`, that pass the edge functions at `x`.

    An edge that is parallel to y is not tested.
    """
    for a, b, c in edges:
        if b > 0:
            low = max(low, min(-(a * x + c) / b, high + 1))
        elif b < 0:
            high = min(high, max(-(a * x + c) / b, low - 1))
    return _cells_between(low, high)


@inline
def _bounds(corners: Triangle, half_side: float) -> tuple[Vec3, Vec3]:
    """Return the (lower, upper) corners of a triangle's bounding box, grown by `half_side`."""
    (a, b, c), ones = corners, (1.0, 1.0, 1.0)
    return add_scaled(min_components(min_components(a, b), c), ones, -half_side), add_scaled(
        max_components(max_components(a, b), c), ones, half_side
    )


@inline
def _rasterize_triangle(
    target: RasterTarget, triangle: Triangle, normal: Vec3, half_side: float, value: int
) -> bool:
    """Set to `value` each cell whose central cube, of `half_side`, the triangle overlaps.

    If the target has no contents, the cells are chunks, and are added. Return False if it is full.
    """
    size = max_abs(normal)
    axis = 2 if abs(normal[2]) == size else 1 if abs(normal[1]) == size else 0
    corners = (
        _with_axis_last(triangle[0], axis),
        _with_axis_last(triangle[1], axis),
        _with_axis_last(triangle[2], axis),
    )
    normal, (lower, upper) = _with_axis_last(normal, axis), _bounds(corners, half_side)
    top_edges = _edge_functions(corners, normal, 2, half_side)
    level = dot(normal, corners[0]) / normal[2]
    front_edges = _edge_functions(corners, normal, 0, half_side)
    side_edges = _edge_functions(corners, normal, 1, half_side)
    thickness = dot(abs_components(normal), (half_side, half_side, half_side)) / size
    for u in _cells_between(lower[0], upper[0]):
        for v in _covered_row(top_edges, u + 0.5, lower[1], upper[1]):
            middle = level - (normal[0] * (u + 0.5) + normal[1] * (v + 0.5)) / normal[2]
            low, high = max(middle - thickness, lower[2]), min(middle + thickness, upper[2])
            for w in _cells_between(low, high):
                if _overlaps(front_edges, v + 0.5, w + 0.5) and _overlaps(
                    side_edges, w + 0.5, u + 0.5
                ):
                    cell = (w, u, v) if axis == 0 else (v, w, u) if axis == 1 else (u, v, w)
                    if len(target.contents):
                        _content_containing(target, cell).cells[index_in_chunk(cell)] = value
                    elif not _add_chunk(target, cell):
                        return False
    return True


@inline
def _triangle_vertices(points: Array, triangles: Array, index: int) -> Triangle:
    """Return the three vertices of triangle number `index`."""
    a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
    return row(points, a), row(points, b), row(points, c)


@kernel("voxels")
def rasterize_triangles(
    points: DoubleRows, triangles: IntRows, values: Ints, target: RasterTarget
) -> bool:
    """Set each cell whose interior a triangle enters to that triangle's value.

    Return False if the target has run out of chunks.

    A triangle that lies in a cell boundary sets the cells behind it, so a floor stays at its
    height.
    """
    factor, half_side = (
        (1.0, 0.5 - MIN_CELL_PENETRATION)
        if len(target.contents)
        else (1 / CHUNK_SIDE, 0.5 + MIN_CELL_PENETRATION)
    )
    for index in range(len(triangles)):
        a, b, c = _triangle_vertices(points, triangles, index)
        normal, shift = normalize_or(cross(sub(b, a), sub(c, a)), (0.0, 0.0, 0.0)), 0.0
        for axis in range(3):
            shift -= 0.5 * (a[axis] == b[axis] == c[axis] == math.floor(a[axis]))
        a = add_scaled(a, normal, shift)
        b = add_scaled(b, normal, shift)
        c = add_scaled(c, normal, shift)
        corners = scale(a, factor), scale(b, factor), scale(c, factor)
        value = to_int64(values[index])
        if max_abs(normal) > 0 and not _rasterize_triangle(
            target, corners, normal, half_side, value
        ):
            return False
    return True


@inline
def _signed_area(p: Vec3, q: Vec3) -> tuple[float, bool]:
    """Return (twice the signed area of p, q and the origin in XY, whether it counts as positive).

    A zero area is given a sign by the edge's direction. Both results are exactly opposite for q and
    p, so a column hits only one of two triangles at their shared edge.
    """
    area = p[0] * q[1] - p[1] * q[0]
    return area, (area, p[1] - q[1], q[0] - p[0]) > (0.0, 0.0, 0.0)


@kernel("voxels")
def find_column_crossings(
    points: DoubleRows, triangles: IntRows, values: Ints, crossings: IntRows
) -> int:
    """Write where triangles cross the vertical centre line of each column of cells into
    `crossings`, as far as they fit. Return the number of crossings.

    A row is (x, y, z, value): the first cell whose centre is above the crossing, and the triangle's
    value, negated if it faces up. The height comes from the crossing's barycentric coordinates.
    """
    count = 0
    for index in range(len(triangles)):
        a, b, c = corners = _triangle_vertices(points, triangles, index)
        normal, (lower, upper) = cross(sub(b, a), sub(c, a)), _bounds(corners, MIN_CELL_PENETRATION)
        edges = _edge_functions(corners, normal, 2, 0.5)
        for x in _cells_between(lower[0], upper[0]):
            for y in _covered_row(edges, x + 0.5, lower[1], upper[1]):
                centre = x + 0.5, y + 0.5, 0.0
                p, q, r = sub(a, centre), sub(b, centre), sub(c, centre)
                u, faces_up = _signed_area(q, r)
                v, second = _signed_area(r, p)
                w, third = _signed_area(p, q)
                if faces_up == second == third and u + v + w != 0:
                    if count < len(crossings):
                        z = math.ceil((u * a[2] + v * b[2] + w * c[2]) / (u + v + w) - 0.5)
                        crossings[count, 0], crossings[count, 1], crossings[count, 2] = x, y, z
                        crossings[count, 3] = -values[index] if faces_up else values[index]
                    count += 1
    return count


@inline
def _fill_run(target: RasterTarget, x: int, y: int, heights: range, value: int) -> bool:
    """Set the empty cells at `heights` in the column (x, y) to `value`, or only add their chunks if
    the target has no contents. Return False if the target is full.
    """
    first = heights.start & -CHUNK_SIDE
    for start in range(first, heights.stop if len(heights) else first, CHUNK_SIDE):
        if not len(target.contents):
            if not _add_chunk(target, chunk_containing((x, y, start))):
                return False
            continue
        cells = _content_containing(target, (x, y, start)).cells
        for z in range(max(start, heights.start), min(start + CHUNK_SIDE, heights.stop)):
            if cells[index_in_chunk((x, y, z))] == EMPTY:
                cells[index_in_chunk((x, y, z))] = value
    return True


@kernel("voxels")
def fill_columns(crossings: IntRows, target: RasterTarget) -> bool:
    """Fill the cells inside a mesh from its sorted column crossings, by the non-zero winding rule.

    Return False if the target has run out of chunks.

    In a column that goes through a hole in the mesh, only an entry that is directly followed by an
    exit counts.
    """
    first = 0
    while first < len(crossings):
        x, y, end, total = to_int64(crossings[first, 0]), to_int64(crossings[first, 1]), first, 0
        while end < len(crossings) and crossings[end, 0] == x and crossings[end, 1] == y:
            end, total = end + 1, total + np.sign(crossings[end, 3])
        winding = 0
        for index in range(first, end - 1):
            value, following = to_int64(crossings[index, 3]), crossings[index + 1, 3]
            winding += np.sign(value)
            heights = range(to_int64(crossings[index, 2]), to_int64(crossings[index + 1, 2]))
            is_inside = winding != 0 if total == 0 else value > 0 > following
            if is_inside and not _fill_run(target, x, y, heights, abs(value)):
                return False
        first = end
    return True
