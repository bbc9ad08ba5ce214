"""Looking up the colour, the emission and the alpha of a place on a triangle, for kernels.

A place is a collider's row, one of its mesh's triangles abc, and the barycentric coordinates u and
v of the point a + u (b - a) + v (c - a).
"""

import math

import numpy as np

from ..bvh.mesh import floats_in, ints_in
from ..colliders.records import ColliderRecord
from ..geometry.shape import shape_at
from ..geometry.vectors import (
    ZERO,
    Vec3,
    add_scaled,
    cross,
    dot,
    fast_max,
    fast_min,
    multiply_components,
    scale,
    sub,
    vec,
    vec_at,
)
from ..runtime.arrays import Array, to_int64
from ..runtime.compiler import inline, subroutine
from ..runtime.memory import span_reader
from .materials import CLIP, MIRROR, REPEAT, MapRecord, MaterialRecord
from .scene import LightingSceneArrays

_slots_in = span_reader(np.int16)


@inline
def material_index(scene: LightingSceneArrays, collider: ColliderRecord, triangle: int) -> int:
    """Return the index, in the scene's `materials`, of the material of an instance's triangle."""
    material_range = scene.material_ranges[scene.world.bodies[collider.body].id]
    slots = _slots_in(material_range.slots)
    slot = to_int64(slots[triangle]) if len(slots) else 0
    return int(material_range.first + min(slot, material_range.count - 1))


@inline
def _doubles_at(values: Array, index: int) -> Vec3:
    x, y, z = vec_at(values, index)
    return np.float64(x), np.float64(y), np.float64(z)


@subroutine
def barycentrics_of(collider: ColliderRecord, triangle: int, point: Vec3) -> tuple[float, float]:
    """Return the u and v of a point of a triangle. The point is in the mesh's own space."""
    shape = shape_at(collider.shape)
    vertices, (i, j, k) = floats_in(shape.vertices), vec_at(ints_in(shape.triangles), triangle)
    a = _doubles_at(vertices, i)
    ab, ac = sub(_doubles_at(vertices, j), a), sub(_doubles_at(vertices, k), a)
    offset, normal = sub(sub(point, vec(shape.pivot)), a), cross(ab, ac)
    dual = scale(normal, 1 / dot(normal, normal))
    return dot(cross(offset, ac), dual), dot(cross(ab, offset), dual)


@inline
def _wrap(coordinate: float, mode: int) -> float:
    """Return a texture coordinate brought into the range from 0 to 1."""
    if mode == REPEAT:
        coordinate -= np.floor(coordinate)
    elif mode == MIRROR:
        coordinate = abs(coordinate - 2 * np.floor(coordinate / 2 + 0.5))
    return coordinate if 0 <= coordinate <= 1 else 1.0 if coordinate > 1 else 0.0


@inline
def _texel_index(index: int, size: int, mode: int) -> int:
    """Return the texel that stands for an index from -1 to `size`."""
    if index < 0:
        return size - 1 if mode == REPEAT else 0
    return index if index < size else 0 if mode == REPEAT else size - 1


@inline
def _texel(surface_map: MapRecord, x: int, y: int) -> Vec3:
    """Return one texel of a map's texture. A single channel is grey."""
    width, height = to_int64(surface_map.width), to_int64(surface_map.height)
    index = _texel_index(y, height, surface_map.wrap) * width
    index += _texel_index(x, width, surface_map.wrap)
    pixels = floats_in(surface_map.pixels)
    if surface_map.channels == 1:
        grey = np.float64(pixels[index])
        return grey, grey, grey
    return _doubles_at(pixels, index)


@inline
def _sample_texture(surface_map: MapRecord, s: float, t: float) -> Vec3:
    """Return a map's texture at the coordinates s and t: bilinear, or else the nearest texel."""
    if surface_map.wrap == CLIP and not (0 <= s <= 1 and 0 <= t <= 1):
        return ZERO
    x = _wrap(s, surface_map.wrap) * surface_map.width
    y = _wrap(t, surface_map.wrap) * surface_map.height
    if not surface_map.is_smooth:
        return _texel(surface_map, int(x), int(y))
    left, bottom, total = math.floor(x - 0.5), math.floor(y - 0.5), ZERO
    for corner in range(4):
        i, j = left + (corner & 1), bottom + (corner >> 1)
        weight = (1 - abs(x - 0.5 - i)) * (1 - abs(y - 0.5 - j))
        total = add_scaled(total, _texel(surface_map, i, j), weight)
    return total


@subroutine
def sample_map(surface_map: MapRecord, triangle: int, u: float, v: float) -> Vec3:
    """Return a map's value at a place: its texture times its interpolated corner values."""
    value, w = (1.0, 1.0, 1.0), 1 - u - v
    uvs, corners = floats_in(surface_map.uvs), floats_in(surface_map.corner_values)
    if len(uvs):
        first = 6 * triangle
        s = w * uvs[first] + u * uvs[first + 2] + v * uvs[first + 4]
        t = w * uvs[first + 1] + u * uvs[first + 3] + v * uvs[first + 5]
        value = _sample_texture(surface_map, s, t)
    if len(corners):
        blend = scale(_doubles_at(corners, 3 * triangle), w)
        blend = add_scaled(blend, _doubles_at(corners, 3 * triangle + 1), u)
        blend = add_scaled(blend, _doubles_at(corners, 3 * triangle + 2), v)
        value = multiply_components(value, blend)
    return value


@inline
def mapped(factor: Vec3, surface_map: MapRecord, triangle: int, u: float, v: float) -> Vec3:
    """Return `factor` times a map's value at a place, or `factor` alone if the map is unused."""
    if surface_map.is_used:
        return multiply_components(factor, sample_map(surface_map, triangle, u, v))
    return factor


@inline
def alpha_at(material: MaterialRecord, triangle: int, u: float, v: float) -> float:
    """Return the fraction of rays that a place stops, from 0 to 1."""
    alpha = mapped((material.alpha, 0.0, 0.0), material.alpha_map, triangle, u, v)[0]
    return fast_min(fast_max(alpha, 0.0), 1.0)


@subroutine
def emission_at(
    scene: LightingSceneArrays, collider: int, triangle: int, u: float, v: float
) -> Vec3:
    """Return the radiance that a place emits from each side, for sampling it as a light.

    It is multiplied by the alpha, so it is the mean of what rays that aim at the place find.
    """
    material = scene.materials[material_index(scene, scene.world.colliders[collider], triangle)]
    emission = mapped(vec(material.emission), material.emission_map, triangle, u, v)
    return scale(emission, alpha_at(material, triangle, u, v))
