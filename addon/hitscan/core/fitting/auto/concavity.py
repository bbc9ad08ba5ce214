"""The concavity metric: the open air inside a convex hull, weighted by its distance from the mesh.

With d the signed distance in cells, air has the weight w = d (1 + d / `CELLS_PER_TOLERANCE`), and

    concavity = integral of w over the hull's volume
                + `HULL_SKIN_THICKNESS` * integral of w over its surface.

The surface term charges a flat hull for a hole that it covers. The volume term uses the divergence
theorem: w is summed along Z in advance, and each face adds or subtracts the columns below it. A
hull's depth is the largest d inside it.
"""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from ...geometry.vectors import Vec3, add_scaled, fast_max, length, row, sub, vec
from ...runtime.arrays import Array, DoubleRows
from ...runtime.compiler import inline, subroutine
from ...settings import CELLS_PER_TOLERANCE, HULL_SKIN_THICKNESS
from .distance_field import ScalarGrid, lerp, locate_on_axis, sample_sdf
from .quickhull import QuickhullWorkspace, face_corners, height_above


class ConcavityField(NamedTuple):
    """A mesh's signed distance field, with the tables from which a hull's concavity is measured."""

    sdf: ScalarGrid
    column_sums: ScalarGrid
    """The integral of the air's weight along Z up to each node, indexed [x, z, y] as it is read."""
    local_maxima: DoubleRows
    """The nodes where the distance peaks, which is where a hull can be deepest in its interior."""
    tolerance: float
    """The greatest depth that a hull should have, in cells."""


def air_weight(distance: Any) -> Any:
    """Return the weight w of air at `distance` cells from the mesh, for a number or an array."""
    return distance * (1 + distance / CELLS_PER_TOLERANCE)


_air_weight_inline = inline(air_weight)


def build_concavity_field(sdf: Array, tolerance: float) -> ConcavityField:
    """Return the concavity tables of a signed distance field. `tolerance` is in cells."""
    weights = air_weight(np.maximum(sdf, 0))
    inner = sdf[1:-1, 1:-1, 1:-1]
    is_maximum = inner > tolerance / 2
    for axis, others in itertools.product(range(3), (slice(None, -2), slice(2, None))):
        neighbours = tuple(others if each == axis else slice(1, -1) for each in range(3))
        is_maximum &= inner >= sdf[neighbours]
    maxima = np.ascontiguousarray(np.argwhere(is_maximum) + 1.0)
    columns = (np.cumsum(weights, axis=2) - weights / 2).transpose(0, 2, 1)
    return ConcavityField(sdf, np.ascontiguousarray(columns, np.float32), maxima, tolerance)


@inline
def _first_row_past(left: Vec3, right: Vec3, x: int, rows: int) -> int:
    """Return the first Y row of nodes at or past where an edge crosses `x`, clamped to 0..`rows`.

    Both faces of an edge get exactly the same answer, so no column is counted twice or missed.
    """
    y = left[1] + (right[1] - left[1]) * (x - left[0]) / (right[0] - left[0])
    return min(max(math.ceil(y), 0), rows)


@inline
def _integrate_below(field: ConcavityField, a: Vec3, b: Vec3, c: Vec3, normal: Vec3) -> float:
    """Return the integral of the concavity field over the volume below the triangle a, b, c.

    The result is negated if `normal` points down, so that by the divergence theorem, the sum over a
    hull's faces is the integral inside the hull. The triangle is rasterized in XY, and the field's
    running sums along Z are interpolated at its height.
    """
    a, b = (a, b) if a[0] < b[0] else (b, a)
    b, c = (b, c) if b[0] < c[0] else (c, b)
    a, b = (a, b) if a[0] < b[0] else (b, a)
    total, (width, height, rows) = 0.0, field.column_sums.shape
    slope_x, slope_y = -normal[0] / normal[2], -normal[1] / normal[2]
    for x in range(max(math.ceil(a[0]), 0), min(math.ceil(c[0]), width)):
        left, right = (a, b) if x < b[0] else (b, c)
        one, other = _first_row_past(a, c, x, rows), _first_row_past(left, right, x, rows)
        slab, base = field.column_sums[x], a[2] + slope_x * (x - a[0]) - slope_y * a[1]
        for y in range(min(one, other), max(one, other)):
            z, fraction = locate_on_axis(base + slope_y * y, height)
            below, above = slab[z, y], slab[z + 1, y]
            total += lerp(below, above, fraction)
    return total if normal[2] > 0 else -total


@inline
def _sample_face(
    field: ConcavityField, a: Vec3, b: Vec3, c: Vec3, spacing: float
) -> tuple[float, float]:
    """Sample a triangle at about `spacing`, and return (the mean air weight, the largest distance).

    The samples lie in rows parallel to the shortest edge.
    """
    for _ in range(2):
        if length(sub(c, b)) > min(length(sub(a, b)), length(sub(a, c))):
            a, b, c = b, c, a
    side, base = sub(b, a), sub(c, b)
    rows, total, deepest = 1 + int(length(side) / spacing), 0.0, 0.0
    for index in range(rows):
        fraction = (index + 0.5) / rows
        start, count = add_scaled(a, side, fraction), 1 + int(fraction * length(base) / spacing)
        step, row_total = fraction / count, 0.0
        for item in range(count):
            point = add_scaled(start, base, step * (item + 0.5))
            distance = fast_max(sample_sdf(field.sdf, point), 0.0)
            row_total = row_total + _air_weight_inline(distance)
            deepest = fast_max(deepest, distance)
        total += row_total * step
    return 2 * total / rows, deepest


@subroutine
def measure_concavity(
    field: ConcavityField, workspace: QuickhullWorkspace, face_count: int, spacing: float
) -> tuple[float, float, float]:
    """Return (concavity, volume, the largest distance on its surface) for the workspace's hull.

    `spacing` is the distance between samples on the hull's faces, in cells.
    """
    concavity = volume = depth = 0.0
    for index in range(face_count):
        face = workspace.faces[index]
        (a, b, c), normal = face_corners(face, workspace.points), vec(face.normal)
        if normal[2] != 0:
            concavity += _integrate_below(field, a, b, c, normal)
        mean, deepest = _sample_face(field, a, b, c, spacing)
        concavity += HULL_SKIN_THICKNESS * mean * length(normal) / 2
        volume, depth = volume + face.offset / 6, fast_max(depth, deepest)
    return fast_max(concavity, 0.0), volume, depth


@subroutine
def hull_depth(
    field: ConcavityField, workspace: QuickhullWorkspace, face_count: int, depth: float
) -> float:
    """Return the largest distance from the mesh to air inside the workspace's hull.

    That is `depth`, the largest on the hull's surface, unless a deeper local maximum is inside.
    """
    for index in range(len(field.local_maxima) if face_count else 0):
        point, face = row(field.local_maxima, index), 0
        while face < face_count and height_above(workspace.faces[face], point) <= 0:
            face += 1
        if face == face_count:
            depth = fast_max(depth, sample_sdf(field.sdf, point))
    return depth
