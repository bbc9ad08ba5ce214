"""Intersecting a ray with one shape, with no world.

The functions return the distance and the outward normal, or None on a miss. Touching is a hit.
From inside, a sphere gives its far side; a box, a capsule or a hull gives t = 0 and the normal of
the nearest surface.
"""

import math
from typing import TypeAlias

import numpy as np

from ...errors import InputError
from ..bvh.mesh import Mesh
from ..colliders.placement import invert_matrix
from ..colliders.records import ColliderRecord, Colliders
from ..geometry.convex import Box, Capsule, Hull, Sphere
from ..geometry.inputs import Numbers, as_direction, as_non_negative, as_vector
from ..geometry.ray import Ray
from ..geometry.ray_triangle import intersect_triangle, permute_axes, prepare_watertight_ray
from ..geometry.shape import PlacedShape, Shape
from ..geometry.transforms import has_zero_scale
from ..geometry.vectors import Vec3, row
from ..runtime.arrays import Array, Points
from ..runtime.compiler import kernel
from ..runtime.counters import CounterRecords, new_counters
from ..settings import EPSILON_64, RAY_DISTANCE_TOLERANCE
from .ray_collider import intersect_collider
from .records import QueryRecord, QueryRecords

DistanceAndNormal: TypeAlias = tuple[float, Array] | None


@kernel("shapes")
def _intersect_one_shape(
    colliders: Colliders, queries: QueryRecords, ray: Points, counter_rows: CounterRecords
) -> tuple[float, Vec3]:
    """Return the t and the normal at which a ray hits `colliders[0]`. t is infinite on a miss."""
    collider = colliders[0]
    invert_matrix(collider.to_world, collider.to_local)
    origin, direction = row(ray, 0), row(ray, 1)
    intersection = intersect_collider(
        collider, queries[0], origin, direction, 0.0, math.inf, counter_rows[0]
    )
    return intersection.t, intersection.normal


@kernel("shapes")
def _intersect_one_triangle(ray: Points, corners: Points) -> float:
    """Return the t at which a ray hits a triangle, which is infinite on a miss."""
    sheared = prepare_watertight_ray(row(ray, 0), row(ray, 1))
    a = permute_axes(row(corners, 0), sheared.kx, sheared.ky, sheared.kz)
    b = permute_axes(row(corners, 1), sheared.kx, sheared.ky, sheared.kz)
    c = permute_axes(row(corners, 2), sheared.kx, sheared.ky, sheared.kz)
    return intersect_triangle(sheared, a, b, c)[0]


def ray_rows(ray: Ray) -> Array:
    """Return a ray's origin and direction as an array of shape (2, 3)."""
    if not isinstance(ray, Ray):
        raise InputError(f"ray must be a Ray(origin, direction), not {type(ray).__name__}")
    return np.array([ray.origin, ray.direction])


def _hit_within(t: float, normal: Numbers, max_distance: float) -> DistanceAndNormal:
    """Return a distance and a normal if `t` is from 0 to `max_distance`, and otherwise None."""
    limit = as_non_negative(max_distance, "max_distance", unlimited=True)
    if t == math.inf or not 0 <= t <= limit * (1 + RAY_DISTANCE_TOLERANCE):
        return None
    return min(t, limit) + 0.0, np.array(normal) + 0.0  # adding 0 turns -0.0 into 0.0


def _ray_vs_placed(ray: Ray, placed: PlacedShape, max_distance: float) -> DistanceAndNormal:
    rows = ray_rows(ray)
    if placed.shape.is_empty or has_zero_scale(placed.matrix):
        return None
    collider = ColliderRecord.zeros(1)
    collider["shape"], collider["to_world"] = placed.shape.address, placed.matrix[:3]
    query = QueryRecord.zeros(1)
    query["is_ray"] = True
    return _hit_within(*_intersect_one_shape(collider, query, rows, new_counters()), max_distance)


def _place_shape(shape: Shape, kind: type[Shape], matrix: Numbers) -> PlacedShape:
    """Return `shape` placed by `matrix`, or raise `InputError` if it is not of the class `kind`."""
    if not isinstance(shape, kind):
        raise InputError(f"expected a {kind.__name__}, not {type(shape).__name__}")
    return shape.at(matrix=matrix)


def ray_vs_aabb(
    ray: Ray, lower: Numbers, upper: Numbers, max_distance: float = math.inf
) -> float | None:
    """Return the distance along a ray to the axis-aligned box between two corners, or None."""
    lower, upper = as_vector(lower, "lower"), as_vector(upper, "upper")
    if (lower > upper).any():
        raise InputError(f"the box has a negative size: from {lower.tolist()} to {upper.tolist()}")
    result = ray_vs_box(ray, (lower + upper) / 2, (upper - lower) / 2, None, max_distance)
    return None if result is None else result[0]


def ray_vs_sphere(
    ray: Ray, center: Numbers, radius: float, max_distance: float = math.inf
) -> DistanceAndNormal:
    """Return the distance and the outward normal where a ray hits a sphere, or None."""
    return _ray_vs_placed(ray, Sphere(radius).at(center), max_distance)


def ray_vs_box(
    ray: Ray,
    center: Numbers,
    half_extents: Numbers,
    rotation: Numbers = None,
    max_distance: float = math.inf,
) -> DistanceAndNormal:
    """Return the distance and the outward normal where a ray hits a box, or None.

    `rotation` is a (w, x, y, z) quaternion.
    """
    return _ray_vs_placed(ray, Box(half_extents).at(center, rotation), max_distance)


def ray_vs_capsule(
    ray: Ray,
    center: Numbers,
    radius: float,
    half_height: float,
    rotation: Numbers = None,
    max_distance: float = math.inf,
) -> DistanceAndNormal:
    """Return the distance and the outward normal where a ray hits a capsule, or None.

    The capsule lies along Z before `rotation` is applied.
    """
    return _ray_vs_placed(ray, Capsule(radius, half_height).at(center, rotation), max_distance)


def ray_vs_hull(
    ray: Ray, hull: Hull, matrix: Numbers = None, max_distance: float = math.inf
) -> DistanceAndNormal:
    """Return the distance and the outward normal where a ray hits a convex hull, or None.

    The 4 x 4 `matrix` may move, rotate, scale, mirror and shear the hull.
    """
    return _ray_vs_placed(ray, _place_shape(hull, Hull, matrix), max_distance)


def ray_vs_mesh(
    ray: Ray, mesh: Mesh, matrix: Numbers = None, max_distance: float = math.inf
) -> DistanceAndNormal:
    """Return the distance and the front normal of a ray's nearest hit on a mesh, or None.

    Triangles are hit from either side.
    """
    return _ray_vs_placed(ray, _place_shape(mesh, Mesh, matrix), max_distance)


def ray_vs_plane(
    ray: Ray, point: Numbers, normal: Numbers, max_distance: float = math.inf
) -> DistanceAndNormal:
    """Return the distance along a ray to the plane through `point`, and its unit normal, or None.

    The plane is hit from either side. A parallel ray misses.
    """
    origin, direction = ray_rows(ray)
    normal = as_direction(normal, "normal")
    height = float((as_vector(point, "point") - origin) @ normal)
    denominator = float(direction @ normal)
    return _hit_within(
        height / denominator if abs(denominator) > EPSILON_64 else math.inf, normal, max_distance
    )


def ray_vs_triangle(
    ray: Ray, a: Numbers, b: Numbers, c: Numbers, max_distance: float = math.inf
) -> DistanceAndNormal:
    """Return the distance along a ray to the triangle abc, and its front normal, or None.

    The triangle is hit from either side. A ray in its plane misses.
    """
    corners = np.array([as_vector(a, "a"), as_vector(b, "b"), as_vector(c, "c")])
    normal = np.cross(corners[1] - corners[0], corners[2] - corners[0])
    area = math.hypot(*normal)
    t = _intersect_one_triangle(ray_rows(ray), corners) if area else math.inf
    return _hit_within(t, normal / (area or 1), max_distance)
