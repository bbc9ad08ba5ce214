"""The cells that triangles pass through, and the cells that they enclose. Lengths are in cells.

A triangle meets a box if its plane does, and if their outlines meet as seen along each axis
(Schwarz and Seidel, 2010). Only the columns under the triangle are tried, and in each only the
cells that its plane passes through.
"""

import math
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ..geometry.vectors import (
    Vec3,
    along,
    cross,
    dot,
    highest,
    largest_part,
    lowest,
    magnitudes,
    row,
    scale,
    sub,
    unit,
)
from ..runtime.arrays import AnyRecord, Array, DoubleRows, IntRows, Ints, array_type, wide
from ..runtime.compiler import inline, kernel
from ..settings import CELL_SLACK
from .chunks import (
    EMPTY,
    NO_CHUNK,
    SIDE,
    Cell,
    Chunks,
    Contents,
    chunk_around,
    place_in_chunk,
    slot_for,
)

Triangle: TypeAlias = tuple[Vec3, Vec3, Vec3]
_Outline: TypeAlias = tuple[Vec3, Vec3, Vec3]
"""For each edge (a, b, c): a cell whose centre is at x, y meets its side if a x + b y + c >= 0."""


class Canvas(NamedTuple):
    """Chunks to draw in. With no contents, drawing only adds the chunks that it would need."""

    slots: Ints
    chunks: Chunks
    contents: Contents
    used: Annotated[Array, array_type(np.int64)]


@inline
def _claim(canvas: Canvas, key: Cell) -> bool:
    """Add a chunk if it is new. Returns whether there was room."""
    slot, count = slot_for(canvas.slots, canvas.chunks, key), canvas.used[0]
    if canvas.slots[slot] == NO_CHUNK:
        if count == len(canvas.chunks):
            return False
        keys = canvas.chunks[count].key
        keys[0], keys[1], keys[2] = key
        canvas.slots[slot], canvas.used[0] = count, count + 1
    return True


@inline
def _content_around(canvas: Canvas, cell: Cell) -> AnyRecord:
    return canvas.contents[canvas.slots[slot_for(canvas.slots, canvas.chunks, chunk_around(cell))]]


@inline
def _turned(a: Vec3, axis: int) -> Vec3:
    """With one axis last, and the other two before it in their cyclic order."""
    return a[(axis + 1) % 3], a[(axis + 2) % 3], a[axis]


@inline
def _edge(p: Vec3, q: Vec3, sign: float, half: float) -> Vec3:
    a, b = sign * (p[1] - q[1]), sign * (q[0] - p[0])
    return a, b, half * (abs(a) + abs(b)) - a * p[0] - b * p[1]


@inline
def _outline(corners: Triangle, normal: Vec3, axis: int, half: float) -> _Outline:
    a, b, c = _turned(corners[0], axis), _turned(corners[1], axis), _turned(corners[2], axis)
    sign = math.copysign(1.0, normal[axis])
    return _edge(a, b, sign, half), _edge(b, c, sign, half), _edge(c, a, sign, half)


@inline
def _meets(outline: _Outline, x: float, y: float) -> bool:
    place = x, y, 1.0
    return min(dot(outline[0], place), dot(outline[1], place), dot(outline[2], place)) >= 0


@inline
def _cells_between(low: float, high: float) -> range:
    """Those whose centres are."""
    return range(math.ceil(low - 0.5), math.floor(high - 0.5) + 1)


@inline
def _row_under(outline: _Outline, x: float, low: float, high: float) -> range:
    for a, b, c in outline:
        if b > 0:
            low = max(low, min(-(a * x + c) / b, high + 1))
        elif b < 0:
            high = min(high, max(-(a * x + c) / b, low - 1))
    return _cells_between(low, high)


@inline
def _bounds(corners: Triangle, half: float) -> tuple[Vec3, Vec3]:
    (a, b, c), ones = corners, (1.0, 1.0, 1.0)
    return along(lowest(lowest(a, b), c), ones, -half), along(highest(highest(a, b), c), ones, half)


@inline
def _draw(canvas: Canvas, triangle: Triangle, normal: Vec3, half: float, value: int) -> bool:
    """Set each cell whose middle, `half` to either side, the triangle meets."""
    size = largest_part(normal)
    axis = 2 if abs(normal[2]) == size else 1 if abs(normal[1]) == size else 0
    corners = _turned(triangle[0], axis), _turned(triangle[1], axis), _turned(triangle[2], axis)
    normal, (lower, upper) = _turned(normal, axis), _bounds(corners, half)
    above, level = _outline(corners, normal, 2, half), dot(normal, corners[0]) / normal[2]
    front, side = _outline(corners, normal, 0, half), _outline(corners, normal, 1, half)
    thickness = dot(magnitudes(normal), (half, half, half)) / size
    for u in _cells_between(lower[0], upper[0]):
        for v in _row_under(above, u + 0.5, lower[1], upper[1]):
            middle = level - (normal[0] * (u + 0.5) + normal[1] * (v + 0.5)) / normal[2]
            low, high = max(middle - thickness, lower[2]), min(middle + thickness, upper[2])
            for w in _cells_between(low, high):
                if _meets(front, v + 0.5, w + 0.5) and _meets(side, w + 0.5, u + 0.5):
                    cell = (w, u, v) if axis == 0 else (v, w, u) if axis == 1 else (u, v, w)
                    if len(canvas.contents):
                        _content_around(canvas, cell).cells[place_in_chunk(cell)] = value
                    elif not _claim(canvas, cell):
                        return False
    return True


@inline
def _corners(points: Array, triangles: Array, index: int) -> Triangle:
    a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
    return row(points, a), row(points, b), row(points, c)


@kernel("voxels")
def draw_triangles(points: DoubleRows, triangles: IntRows, values: Ints, canvas: Canvas) -> bool:
    """Set the cells whose insides the triangles meet. Returns whether the chunks had room.

    A triangle that lies in a boundary sets the cells behind it, so a floor stays at its height.
    """
    zoom, half = (1.0, 0.5 - CELL_SLACK) if len(canvas.contents) else (1 / SIDE, 0.5 + CELL_SLACK)
    for index in range(len(triangles)):
        a, b, c = _corners(points, triangles, index)
        normal, shift = unit(cross(sub(b, a), sub(c, a)), (0.0, 0.0, 0.0)), 0.0
        for axis in range(3):
            shift -= 0.5 * (a[axis] == b[axis] == c[axis] == math.floor(a[axis]))
        a, b, c = along(a, normal, shift), along(b, normal, shift), along(c, normal, shift)
        corners = scale(a, zoom), scale(b, zoom), scale(c, zoom)
        value = wide(values[index])
        if largest_part(normal) > 0 and not _draw(canvas, corners, normal, half, value):
            return False
    return True


@inline
def _side_of(p: Vec3, q: Vec3) -> tuple[float, bool]:
    """Twice the area of p, q and the origin; and whether that is positive, with no ties.

    Both are exactly opposite for q and p, so a column meets only one of two triangles at an edge.
    """
    area = p[0] * q[1] - p[1] * q[0]
    return area, (area, p[1] - q[1], q[0] - p[0]) > (0.0, 0.0, 0.0)


@kernel("voxels")
def cross_columns(points: DoubleRows, triangles: IntRows, values: Ints, crossings: IntRows) -> int:
    """List where triangles cross the line up each column of cells, and return how many times.

    A row is the first cell whose centre is above, and the value: negative if the triangle faces up.
    """
    count = 0
    for index in range(len(triangles)):
        a, b, c = corners = _corners(points, triangles, index)
        normal, (lower, upper) = cross(sub(b, a), sub(c, a)), _bounds(corners, CELL_SLACK)
        outline = _outline(corners, normal, 2, 0.5)
        for x in _cells_between(lower[0], upper[0]):
            for y in _row_under(outline, x + 0.5, lower[1], upper[1]):
                centre = x + 0.5, y + 0.5, 0.0
                p, q, r = sub(a, centre), sub(b, centre), sub(c, centre)
                u, faces_up = _side_of(q, r)
                v, second = _side_of(r, p)
                w, third = _side_of(p, q)
                if faces_up == second == third and u + v + w != 0:
                    if count < len(crossings):
                        z = math.ceil((u * a[2] + v * b[2] + w * c[2]) / (u + v + w) - 0.5)
                        crossings[count, 0], crossings[count, 1], crossings[count, 2] = x, y, z
                        crossings[count, 3] = -values[index] if faces_up else values[index]
                    count += 1
    return count


@inline
def _fill_run(canvas: Canvas, x: int, y: int, heights: range, value: int) -> bool:
    first = heights.start & -SIDE
    for start in range(first, heights.stop if len(heights) else first, SIDE):
        if not len(canvas.contents):
            if not _claim(canvas, chunk_around((x, y, start))):
                return False
            continue
        cells = _content_around(canvas, (x, y, start)).cells
        for z in range(max(start, heights.start), min(start + SIDE, heights.stop)):
            if cells[place_in_chunk((x, y, z))] == EMPTY:
                cells[place_in_chunk((x, y, z))] = value
    return True


@kernel("voxels")
def fill_columns(crossings: IntRows, canvas: Canvas) -> bool:
    """Fill between sorted crossings, where the faces wind round. Returns whether there was room.

    In a column that goes through a hole, only a way in that is followed by a way out counts.
    """
    first = 0
    while first < len(crossings):
        x, y, end, total = wide(crossings[first, 0]), wide(crossings[first, 1]), first, 0
        while end < len(crossings) and crossings[end, 0] == x and crossings[end, 1] == y:
            end, total = end + 1, total + np.sign(crossings[end, 3])
        winding = 0
        for index in range(first, end - 1):
            value, following = wide(crossings[index, 3]), crossings[index + 1, 3]
            winding += np.sign(value)
            heights = range(wide(crossings[index, 2]), wide(crossings[index + 1, 2]))
            is_inside = winding != 0 if total == 0 else value > 0 > following
            if is_inside and not _fill_run(canvas, x, y, heights, abs(value)):
                return False
        first = end
    return True
