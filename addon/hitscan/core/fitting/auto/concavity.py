"""What a convex hull wastes: the open air that it takes in, weighed by its distance from the mesh.

With d the clearance in cells, air weighs w = d (1 + d / CELLS_A_TOLERANCE), and

    waste = integral of w over the hull's volume + HULL_SKIN * integral of w over its surface.

The skin lets a flat hull be blamed for the hole that it covers. A hull's depth is the largest
clearance in it.
"""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from ...geometry.vectors import Vec3, along, larger, length, row, sub, vec
from ...runtime.arrays import Array, DoubleRows
from ...runtime.compiler import inline, subroutine
from ...settings import CELLS_A_TOLERANCE, HULL_SKIN
from .distance_field import Grid, blend, cell_of, clearance_at
from .quickhull import Workspace, corners_of, height_over


class Air(NamedTuple):
    """The air around a mesh."""

    clearance: Grid
    columns: Grid
    """The integral of w up to each node from below, by X, Z and Y: the order that it is read in."""
    pockets: DoubleRows
    """The nodes that are clearer than their neighbours, where a hull can be deepest inside."""
    tolerance: float


def weight(depth: Any) -> Any:
    """What air weighs at a clearance, or at each of an array."""
    return depth * (1 + depth / CELLS_A_TOLERANCE)


_weight_of = inline(weight)


def air_of(clearance: Array, tolerance: float) -> Air:
    """The air of a grid of clearances."""
    weights = weight(np.maximum(clearance, 0))
    inner = clearance[1:-1, 1:-1, 1:-1]
    is_pocket = inner > tolerance / 2
    for axis, others in itertools.product(range(3), (slice(None, -2), slice(2, None))):
        beside = tuple(others if each == axis else slice(1, -1) for each in range(3))
        is_pocket &= inner >= clearance[beside]
    pockets = np.ascontiguousarray(np.argwhere(is_pocket) + 1.0)
    columns = (np.cumsum(weights, axis=2) - weights / 2).transpose(0, 2, 1)
    return Air(clearance, np.ascontiguousarray(columns, np.float32), pockets, tolerance)


@inline
def _first_row_past(left: Vec3, right: Vec3, x: int, rows: int) -> int:
    """Where an edge crosses a line of nodes. Both of its faces get the very same answer."""
    y = left[1] + (right[1] - left[1]) * (x - left[0]) / (right[0] - left[0])
    return min(max(math.ceil(y), 0), rows)


@inline
def _weight_below(air: Air, a: Vec3, b: Vec3, c: Vec3, normal: Vec3) -> float:
    """The weight of the air under a triangle, negative if it faces down."""
    a, b = (a, b) if a[0] < b[0] else (b, a)
    b, c = (b, c) if b[0] < c[0] else (c, b)
    a, b = (a, b) if a[0] < b[0] else (b, a)
    total, (width, height, rows) = 0.0, air.columns.shape
    rise_x, rise_y = -normal[0] / normal[2], -normal[1] / normal[2]
    for x in range(max(math.ceil(a[0]), 0), min(math.ceil(c[0]), width)):
        left, right = (a, b) if x < b[0] else (b, c)
        one, other = _first_row_past(a, c, x, rows), _first_row_past(left, right, x, rows)
        sheet, base = air.columns[x], a[2] + rise_x * (x - a[0]) - rise_y * a[1]
        for y in range(min(one, other), max(one, other)):
            z, share = cell_of(base + rise_y * y, height)
            below, above = sheet[z, y], sheet[z + 1, y]
            total += blend(below, above, share)
    return total if normal[2] > 0 else -total


@inline
def _sample_face(air: Air, a: Vec3, b: Vec3, c: Vec3, spacing: float) -> tuple[float, float]:
    """The mean of w over a triangle, and the largest d. Rows run from tip to base."""
    for _ in range(2):
        if length(sub(c, b)) > min(length(sub(a, b)), length(sub(a, c))):
            a, b, c = b, c, a
    side, base = sub(b, a), sub(c, b)
    rows, total, deepest = 1 + int(length(side) / spacing), 0.0, 0.0
    for index in range(rows):
        down = (index + 0.5) / rows
        start, count = along(a, side, down), 1 + int(down * length(base) / spacing)
        step, in_row = down / count, 0.0
        for item in range(count):
            point = along(start, base, step * (item + 0.5))
            depth = larger(clearance_at(air.clearance, point), 0.0)
            in_row, deepest = in_row + _weight_of(depth), larger(deepest, depth)
        total += in_row * step
    return 2 * total / rows, deepest


@subroutine
def waste_of(
    air: Air, work: Workspace, face_count: int, spacing: float
) -> tuple[float, float, float]:
    """The waste and volume of the workspace's hull, and the depth of its surface."""
    waste = volume = depth = 0.0
    for index in range(face_count):
        face = work.faces[index]
        (a, b, c), normal = corners_of(face, work.points), vec(face.normal)
        if normal[2] != 0:
            waste += _weight_below(air, a, b, c, normal)
        mean, deepest = _sample_face(air, a, b, c, spacing)
        waste += HULL_SKIN * mean * length(normal) / 2
        volume, depth = volume + face.offset / 6, larger(depth, deepest)
    return larger(waste, 0.0), volume, depth


@subroutine
def deepest_pocket(air: Air, work: Workspace, face_count: int, depth: float) -> float:
    """The depth of the workspace's hull, given that of its surface."""
    for index in range(len(air.pockets) if face_count else 0):
        pocket, face = row(air.pockets, index), 0
        while face < face_count and height_over(work.faces[face], pocket) <= 0:
            face += 1
        if face == face_count:
            depth = larger(depth, clearance_at(air.clearance, pocket))
    return depth
