"""Drawing a stage's depth through a projection, as a GPU would, and looking shadows up in it."""

import math
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ..bvh.mesh import floats_in, ints_in
from ..colliders.records import WorldArrays
from ..geometry.shape import shape_at
from ..geometry.vectors import (
    Vec3,
    add,
    affine,
    along,
    apply,
    cross,
    dot,
    length,
    put,
    row,
    scale,
    sub,
    triple,
    vec,
)
from ..runtime.arrays import AnyRecord, Array, DoubleRows, FloatRows, Ints, array_type
from ..runtime.compiler import inline, kernel, subroutine
from ..runtime.memory import stack_array
from ..runtime.records import Double3, Record
from .stage import SHADOW
from .traced import Spots

Depths: TypeAlias = Annotated[Array, array_type(np.float32, 3)]
Matrices: TypeAlias = Annotated[Array, array_type(np.float64, 3)]


class _ClipVertex(Record):
    """TODO: describe this record."""

    place: Double3


_new_corners = stack_array(_ClipVertex, 4)


class _Clip(NamedTuple):
    """A point in clip space."""

    place: Vec3
    w: float


@inline
def _clipped(matrix: Array, point: Vec3) -> _Clip:
    return _Clip(apply(affine(matrix), point), dot(row(matrix, 3), point) + matrix[3, 3])


@inline
def _on_screen(point: _Clip, size: int) -> Vec3:
    """In texels, with a depth from 0 to 1."""
    x, y, z = along((0.5, 0.5, 0.5), point.place, 0.5 / point.w)
    return x * size, y * size, z


@inline
def _x_at(p: Vec3, q: Vec3, y: float) -> float:
    return p[0] + (q[0] - p[0]) * (y - p[1]) / (q[1] - p[1])


@inline
def _texels_between(low: float, high: float, size: int) -> range:
    first, last = min(max(low, 0.0), size), max(min(high, size), 0.0)
    return range(math.ceil(first - 0.5), math.ceil(last - 0.5))


@subroutine
def _fill(a: Vec3, b: Vec3, c: Vec3, depths: Array) -> None:
    """Each edge is measured from its lower end, so two triangles that share it leave no gap."""
    a, b = (a, b) if a[1] <= b[1] else (b, a)
    b, c = (b, c) if b[1] <= c[1] else (c, b)
    a, b = (a, b) if a[1] <= b[1] else (b, a)
    normal = cross(sub(b, a), sub(c, a))
    per_x, per_y = -normal[0] / normal[2], -normal[1] / normal[2]
    for y in _texels_between(a[1], c[1], len(depths) if normal[2] else 0):
        one = _x_at(a, c, y + 0.5)
        other = _x_at(a, b, y + 0.5) if y + 0.5 < b[1] else _x_at(b, c, y + 0.5)
        start, line = a[2] + per_y * (y + 0.5 - a[1]) + per_x * (0.5 - a[0]), depths[y]
        for x in _texels_between(min(one, other), max(one, other), len(depths)):
            depth = np.float32(start + per_x * x)
            line[x] = min(line[x], depth)


@inline
def _draw(corners: tuple[_Clip, _Clip, _Clip], depths: Array) -> None:
    """Cut a triangle at the near plane, and fill what is left."""
    kept, count, size = _new_corners(), 0, len(depths)
    for index in range(3):
        p, q = corners[index], corners[(index + 1) % 3]
        ahead, next_ahead = p.place[2] + p.w, q.place[2] + q.w
        if ahead >= 0:
            put(kept[count].place, _on_screen(p, size))
            count += 1
        if (ahead >= 0) != (next_ahead >= 0):
            share = ahead / (ahead - next_ahead)
            cut = _Clip(along(p.place, sub(q.place, p.place), share), p.w + (q.w - p.w) * share)
            put(kept[count].place, _on_screen(cut, size))
            count += 1
    for index in range(2, count):
        _fill(vec(kept[0].place), vec(kept[index - 1].place), vec(kept[index].place), depths)


@inline
def _outside(point: _Clip) -> int:
    """A bit for each side of the frustum that a point is beyond."""
    sides = 0
    for axis in range(3):
        sides |= (point.place[axis] > point.w) << axis | (point.place[axis] < -point.w) << axis + 3
    return sides


@inline
def _vertex(collider: AnyRecord, matrix: Array, point: Vec3) -> _Clip:
    own = add(point, vec(shape_at(collider.shape).pivot))
    return _clipped(matrix, apply(affine(collider.to_world), own))


@kernel("lighting")
def draw_depths(world: WorldArrays, matrix: DoubleRows, depths: FloatRows) -> None:
    """Lower a square of depths to those of both sides of every triangle that casts a shadow."""
    for index in world.order:
        collider, beyond = world.colliders[index], -1
        shape = shape_at(collider.shape)
        for corner in range(8 if collider.roles & SHADOW else 0):
            lower, upper = vec(shape.lower), vec(shape.upper)
            point = (
                upper[0] if corner & 1 else lower[0],
                upper[1] if corner & 2 else lower[1],
                upper[2] if corner & 4 else lower[2],
            )
            beyond &= _outside(_vertex(collider, matrix, point))
        vertices, triangles = floats_in(shape.vertices), ints_in(shape.triangles)
        for triangle in range(0 if beyond else len(triangles) // 3):
            i, j, k = triple(triangles, triangle)
            a = _vertex(collider, matrix, triple(vertices, i))
            b = _vertex(collider, matrix, triple(vertices, j))
            c = _vertex(collider, matrix, triple(vertices, k))
            if not _outside(a) & _outside(b) & _outside(c):
                _draw((a, b, c), depths)


class Filter(NamedTuple):
    """How a shadow is looked up. All three are in texels."""

    bias: float
    normal_bias: float
    radius: int


@inline
def _texel_size(matrix: Array, point: Vec3, size: int) -> float:
    return float(2 * _clipped(matrix, point).w / (length(row(matrix, 0)) * size))


@inline
def _share_lit(depths: Array, place: Vec3, radius: int) -> float:
    """Percentage-closer filtering, by a box of 2 radius + 1 texels that moves smoothly."""
    x, y, last, lit = place[0] - 0.5, place[1] - 0.5, len(depths) - 1, 0.0
    left, bottom = math.floor(x), math.floor(y)
    for j in range(-radius, radius + 2):
        line = depths[min(max(bottom + j, 0), last)]
        height = min(radius + 1 - abs(bottom + j - y), 1.0)
        for i in range(-radius, radius + 2):
            weight = min(radius + 1 - abs(left + i - x), 1.0) * height
            lit += weight * (np.float32(place[2]) <= line[min(max(left + i, 0), last)])
    return lit / (2 * radius + 1) ** 2


@kernel("lighting")
def look_up_shadows(
    depths: Depths,
    matrices: Matrices,
    source: tuple[Vec3, float],
    rules: Filter,
    spots: Spots,
    layers: Ints,
    found: DoubleRows,
) -> None:
    """Write how lit each point is in its layer, if it has one, and the size of a texel there.

    The source is the lamp's position and 1, or the direction to a sun and 0.
    """
    size = depths.shape[1]
    for index in range(len(layers)):
        found[index, 0], found[index, 1] = 1.0, 0.0
        if layers[index] >= 0:
            matrix = matrices[layers[index]]
            point = row(spots.points, index)
            normal = row(spots.normals, index)
            texel, toward = _texel_size(matrix, point, size), along(source[0], point, -source[1])
            toward = scale(toward, 1 / length(toward))
            sine = length(cross(normal, toward))
            point = along(point, normal, rules.normal_bias * texel * sine)
            point = along(point, toward, rules.bias * texel)
            x, y, depth = _on_screen(_clipped(matrix, point), size)
            if abs(x) + abs(y) < 4 * size:
                place = x, y, min(depth, 1.0)
                found[index, 0] = _share_lit(depths[layers[index]], place, rules.radius)
            found[index, 1] = texel
