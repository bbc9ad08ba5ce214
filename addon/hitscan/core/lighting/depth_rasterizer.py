"""Rasterizing a scene's depth into a shadow map, as a GPU would, and sampling that map."""

import math
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ..bvh.mesh import floats_in, ints_in
from ..colliders.records import ColliderRecord
from ..geometry.shape import shape_at
from ..geometry.vectors import (
    ZERO,
    Vec3,
    add,
    add_scaled,
    affine_from_matrix,
    apply_affine,
    cross,
    dot,
    length,
    put,
    row,
    scale,
    sub,
    vec,
    vec_at,
)
from ..runtime.arrays import Array, DoubleRows, FloatRows, Ints, array_type, to_int64
from ..runtime.compiler import inline, kernel, subroutine
from ..runtime.memory import stack_array
from ..runtime.records import Double3, Record
from .materials import MaterialRecord
from .scene import SHADOW_RAY, LightingSceneArrays
from .surface_lookup import alpha_at, material_index
from .surface_points import SurfacePoints

DepthLayers: TypeAlias = Annotated[Array, array_type(np.float32, 3)]
LayerMatrices: TypeAlias = Annotated[Array, array_type(np.float64, 3)]


class _ScreenVertex(Record):
    """A vertex of a clipped triangle, with x and y in texels and a depth from 0 to 1."""

    position: Double3
    weights: Double3
    """Its barycentric u and v in the whole triangle, and 1, all divided by its clip-space w. These
    are linear across the screen."""


_new_polygon = stack_array(_ScreenVertex, 4)
_CORNER_WEIGHTS = (0.0, 0.0, 1.0), (1.0, 0.0, 1.0), (0.0, 1.0, 1.0)


class _Caster(NamedTuple):
    """The material of a triangle that is being drawn, and its index in its mesh."""

    material: MaterialRecord
    triangle: int
    seed: int
    """A number that differs between the scene's triangles."""


class _ClipSpacePoint(NamedTuple):
    """A point in homogeneous clip space."""

    xyz: Vec3
    w: float


@inline
def _to_clip_space(matrix: Array, point: Vec3) -> _ClipSpacePoint:
    return _ClipSpacePoint(
        apply_affine(affine_from_matrix(matrix), point), dot(row(matrix, 3), point) + matrix[3, 3]
    )


@inline
def _to_screen(point: _ClipSpacePoint, size: int) -> Vec3:
    """Return a clip-space point's x and y in a square map's texels, and its depth from 0 to 1."""
    x, y, z = add_scaled((0.5, 0.5, 0.5), point.xyz, 0.5 / point.w)
    return x * size, y * size, z


@inline
def _x_at(p: Vec3, q: Vec3, y: float) -> float:
    """Return the x at which the edge from `p` to `q` crosses the height `y`."""
    return p[0] + (q[0] - p[0]) * (y - p[1]) / (q[1] - p[1])


@inline
def _texels_between(low: float, high: float, size: int) -> range:
    """Return the texels of a row or a column whose centres lie from `low` up to `high`."""
    first, last = min(max(low, 0.0), size), max(min(high, size), 0.0)
    return range(math.ceil(first - 0.5), math.ceil(last - 0.5))


@inline
def _dither_threshold(x: int, y: int, seed: int) -> float:
    """Return the alpha above which a texel is drawn, from 0 to 1.

    Each block of 2 x 2 texels has a threshold in each quarter of that range, so that PCF smooths
    the pattern out. Each `seed` has its own, so two clear layers do not draw the same texels.
    """
    mixed = np.uint64((seed << 26) + (x >> 1 << 13) + (y >> 1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
    offset = float(mixed >> np.uint64(11)) * 2.0**-53
    threshold = offset + (((x ^ y) & 1) * 2 + (y & 1)) / 4
    return threshold - math.floor(threshold)


@inline
def _alpha_at_texel(
    polygon: tuple[_ScreenVertex, _ScreenVertex, _ScreenVertex],
    material: MaterialRecord,
    triangle: int,
    x: int,
    y: int,
) -> float:
    """Return a triangle's alpha at a texel's centre, interpolated with perspective."""
    centre, weights = (x + 0.5, y + 0.5, 0.0), ZERO
    for corner in range(3):
        p, q = vec(polygon[(corner + 1) % 3].position), vec(polygon[(corner + 2) % 3].position)
        area = cross(sub(p, centre), sub(q, centre))[2]
        weights = add_scaled(weights, vec(polygon[corner].weights), area)
    return alpha_at(material, triangle, weights[0] / weights[2], weights[1] / weights[2])


@subroutine
def _draw_clear_span(
    polygon: tuple[_ScreenVertex, _ScreenVertex, _ScreenVertex],
    caster: _Caster,
    span: tuple[int, int, int],
    depth_line: tuple[float, float],
    scanline: Array,
) -> None:
    """Draw the texels of a span, (first x, end x, y), whose alpha passes the dither's threshold.

    `depth_line` is the depth at x = 0, and its change with x.
    """
    first, end, y = span
    for x in range(first, end):
        depth = np.float32(depth_line[0] + depth_line[1] * x)
        if depth < scanline[x]:
            alpha = _alpha_at_texel(polygon, caster.material, caster.triangle, x, y)
            if alpha > _dither_threshold(x, y, caster.seed):
                scanline[x] = depth


@subroutine
def _rasterize_triangle(
    polygon: tuple[_ScreenVertex, _ScreenVertex, _ScreenVertex], caster: _Caster, depths: Array
) -> None:
    """Draw a screen-space triangle into `depths` by scanlines, keeping the nearer depth.

    Each edge is interpolated from its lower end, so two triangles that share it leave no gap. A
    material that lets light through is dithered, so the fraction alpha of its texels is drawn.
    """
    a, b, c = vec(polygon[0].position), vec(polygon[1].position), vec(polygon[2].position)
    is_opaque = caster.material.alpha == 1 and not caster.material.alpha_map.is_used
    a, b = (a, b) if a[1] <= b[1] else (b, a)
    b, c = (b, c) if b[1] <= c[1] else (c, b)
    a, b = (a, b) if a[1] <= b[1] else (b, a)
    normal = cross(sub(b, a), sub(c, a))
    dz_dx, dz_dy = -normal[0] / normal[2], -normal[1] / normal[2]
    for y in _texels_between(a[1], c[1], len(depths) if normal[2] else 0):
        one = _x_at(a, c, y + 0.5)
        other = _x_at(a, b, y + 0.5) if y + 0.5 < b[1] else _x_at(b, c, y + 0.5)
        start, scanline = a[2] + dz_dy * (y + 0.5 - a[1]) + dz_dx * (0.5 - a[0]), depths[y]
        texels = _texels_between(min(one, other), max(one, other), len(depths))
        if is_opaque:
            for x in texels:
                scanline[x] = min(scanline[x], np.float32(start + dz_dx * x))
        else:
            _draw_clear_span(
                polygon, caster, (texels.start, texels.stop, y), (start, dz_dx), scanline
            )


@inline
def _clip_and_rasterize(
    corners: tuple[_ClipSpacePoint, _ClipSpacePoint, _ClipSpacePoint],
    caster: _Caster,
    depths: Array,
) -> None:
    """Clip a triangle against the near plane, z + w >= 0, and draw what is left into `depths`.

    The clipping is Sutherland and Hodgman's.
    """
    polygon, count, size = _new_polygon(), 0, len(depths)
    for index in range(3):
        p, q = corners[index], corners[(index + 1) % 3]
        distance, next_distance = p.xyz[2] + p.w, q.xyz[2] + q.w
        weights = _CORNER_WEIGHTS[index]
        if distance >= 0:
            put(polygon[count].position, _to_screen(p, size))
            put(polygon[count].weights, scale(weights, 1 / p.w))
            count += 1
        if (distance >= 0) != (next_distance >= 0):
            fraction = distance / (distance - next_distance)
            crossing = _ClipSpacePoint(
                add_scaled(p.xyz, sub(q.xyz, p.xyz), fraction), p.w + (q.w - p.w) * fraction
            )
            put(polygon[count].position, _to_screen(crossing, size))
            to_next = sub(_CORNER_WEIGHTS[(index + 1) % 3], weights)
            put(
                polygon[count].weights,
                scale(add_scaled(weights, to_next, fraction), 1 / crossing.w),
            )
            count += 1
    for index in range(2, count):
        _rasterize_triangle((polygon[0], polygon[index - 1], polygon[index]), caster, depths)


@inline
def _outcode(point: _ClipSpacePoint) -> int:
    """Return a bit mask with one bit for each plane of the frustum that a point is outside."""
    outcode = 0
    for axis in range(3):
        outcode |= (point.xyz[axis] > point.w) << axis | (point.xyz[axis] < -point.w) << axis + 3
    return outcode


@inline
def _vertex_to_clip_space(collider: ColliderRecord, matrix: Array, point: Vec3) -> _ClipSpacePoint:
    """Return a collider's vertex, given relative to its pivot, in the clip space of `matrix`."""
    local = add(point, vec(shape_at(collider.shape).pivot))
    return _to_clip_space(matrix, apply_affine(affine_from_matrix(collider.to_world), local))


@kernel("lighting")
def rasterize_depths(scene: LightingSceneArrays, matrix: DoubleRows, depths: FloatRows) -> None:
    """Draw both sides of every shadow-casting triangle into the square depth buffer `depths`.

    `matrix` maps the world to clip space. Each texel keeps the least depth.
    """
    world = scene.world
    for index in world.order:
        collider, shared_outcode = world.colliders[index], -1
        shape = shape_at(collider.shape)
        for corner in range(8 if collider.roles & SHADOW_RAY else 0):
            lower, upper = vec(shape.lower), vec(shape.upper)
            point = (
                upper[0] if corner & 1 else lower[0],
                upper[1] if corner & 2 else lower[1],
                upper[2] if corner & 4 else lower[2],
            )
            shared_outcode &= _outcode(_vertex_to_clip_space(collider, matrix, point))
        vertices, triangles = floats_in(shape.vertices), ints_in(shape.triangles)
        material_range = scene.material_ranges[world.bodies[collider.body].id]
        first, is_opaque = material_range.first, material_range.is_opaque
        for triangle in range(0 if shared_outcode else len(triangles) // 3):
            i, j, k = vec_at(triangles, triangle)
            a = _vertex_to_clip_space(collider, matrix, vec_at(vertices, i))
            b = _vertex_to_clip_space(collider, matrix, vec_at(vertices, j))
            c = _vertex_to_clip_space(collider, matrix, vec_at(vertices, k))
            if not _outcode(a) & _outcode(b) & _outcode(c):
                slot = first if is_opaque else material_index(scene, collider, triangle)
                material = scene.materials[slot]
                if material.casts_shadows:
                    _clip_and_rasterize(
                        (a, b, c),
                        _Caster(material, triangle, (to_int64(index) << 18) + triangle),
                        depths,
                    )


class ShadowFilter(NamedTuple):
    """The biases and the PCF radius with which a shadow map is sampled, all in texels."""

    bias: float
    normal_bias: float
    radius: int


@inline
def _texel_size(matrix: Array, point: Vec3, size: int) -> float:
    """Return the width in metres of one texel of a shadow map, at a world point."""
    return float(2 * _to_clip_space(matrix, point).w / (length(row(matrix, 0)) * size))


@inline
def _sample_pcf(depths: Array, position: Vec3, radius: int) -> float:
    """Return the fraction of nearby texels that do not shadow a screen-space position.

    This is percentage-closer filtering (PCF), with a box that is 2 radius + 1 texels wide. Texels
    at its edge count by how much of them it covers, so the result varies smoothly.
    """
    x, y, last, lit = position[0] - 0.5, position[1] - 0.5, len(depths) - 1, 0.0
    left, bottom = math.floor(x), math.floor(y)
    for j in range(-radius, radius + 2):
        scanline = depths[min(max(bottom + j, 0), last)]
        height = min(radius + 1 - abs(bottom + j - y), 1.0)
        for i in range(-radius, radius + 2):
            weight = min(radius + 1 - abs(left + i - x), 1.0) * height
            lit += weight * (np.float32(position[2]) <= scanline[min(max(left + i, 0), last)])
    return lit / (2 * radius + 1) ** 2


@kernel("lighting")
def sample_shadow_map(
    depths: DepthLayers,
    matrices: LayerMatrices,
    source: tuple[Vec3, float],
    shadow_filter: ShadowFilter,
    surface: SurfacePoints,
    layers: Ints,
    out: DoubleRows,
) -> None:
    """Write into `out` how lit each point is, from 0 to 1, and the size of a texel there in metres.

    `layers` gives each point's layer of the map; a point with -1 is lit. `source` is a light's
    position and 1, or the direction to a sun and 0. Before it is compared, a point is moved by

        texel size * (normal_bias * sin(angle to the light) * normal + bias * direction to light)
    """
    size = depths.shape[1]
    for index in range(len(layers)):
        out[index, 0], out[index, 1] = 1.0, 0.0
        if layers[index] >= 0:
            matrix = matrices[layers[index]]
            point = row(surface.points, index)
            normal = row(surface.normals, index)
            texel = _texel_size(matrix, point, size)
            to_light = add_scaled(source[0], point, -source[1])
            to_light = scale(to_light, 1 / length(to_light))
            sine = length(cross(normal, to_light))
            point = add_scaled(point, normal, shadow_filter.normal_bias * texel * sine)
            point = add_scaled(point, to_light, shadow_filter.bias * texel)
            x, y, depth = _to_screen(_to_clip_space(matrix, point), size)
            if abs(x) + abs(y) < 4 * size:
                position = x, y, min(depth, 1.0)
                out[index, 0] = _sample_pcf(depths[layers[index]], position, shadow_filter.radius)
            out[index, 1] = texel
