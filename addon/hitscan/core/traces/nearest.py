"""The point of a world that is nearest to another."""

import math

from ..bvh.nearest import aim_from_point, nearest_on_mesh, next_near_leaf
from ..bvh.ray_mesh import NO_TRIANGLE
from ..bvh.traverse import FINISHED, begin_at_root, new_stack
from ..colliders.records import WorldArrays
from ..geometry.gjk import new_simplex, separate
from ..geometry.shape import MESH, VOXELS, shape_at
from ..geometry.vectors import (
    ZERO,
    Quaternion,
    Vec3,
    add,
    axes_of,
    dot,
    larger,
    length,
    map_normal,
    row,
    scale,
    unit,
)
from ..runtime.arrays import AnyRecord, Array, Ints, Points
from ..runtime.compiler import inline, kernel
from ..runtime.counters import Tallies
from ..settings import EVEN_SCALE
from ..voxels.sweep_grid import nearest_on_voxels
from .collector import batch_of, collider_in, label_hit, place_hit, response_of
from .records import IGNORE, Hits, Queries
from .sweep_collider import as_convex, frame_of, local_point


@inline
def _nearest_on(
    collider: AnyRecord, point: Vec3, limit: float, tally: AnyRecord
) -> tuple[float, Vec3, Vec3, int]:
    """The distance to a collider, the way there, the surface's own normal and the triangle."""
    shape, to_local = shape_at(collider.shape), collider.to_local
    frame = frame_of(collider, axes_of((1.0, 0.0, 0.0, 0.0), point))
    if shape.kind < MESH:
        convex = as_convex(collider, frame)
        apart = separate(convex, ZERO, ZERO, new_simplex(), 0)
        distance = larger(apart.distance - convex.radius, 0.0)
        normal = apart.normal if distance else ZERO
        return distance, scale(normal, -distance), normal, NO_TRIANGLE
    stretch = length((length(row(to_local, 0)), length(row(to_local, 1)), length(row(to_local, 2))))
    if collider.even_scale:  # otherwise only that bound is known
        stretch = (1 + 2 * EVEN_SCALE) / collider.even_scale
    probe = aim_from_point(shape.extent, local_point(collider, point), stretch)
    if shape.kind == VOXELS:
        way, code = nearest_on_voxels(shape, probe, frame, limit, tally)
        distance = math.inf if code == NO_TRIANGLE else length(way)
        return distance, way, unit(scale(way, -1.0), ZERO), code
    way, normal, triangle = nearest_on_mesh(shape, probe, frame, limit, tally)
    distance = math.inf if triangle == NO_TRIANGLE else length(way)
    return distance, way, unit(map_normal(to_local, normal), ZERO), triangle


@inline
def _seek(
    world: WorldArrays,
    query: AnyRecord,
    point: Vec3,
    _end: Vec3,
    _rotation: Quaternion,
    hits: Array,
    first: int,
    tally: AnyRecord,
) -> int:
    probe, stack = aim_from_point(world.extent, point, 1.0), new_stack()
    height, limit, nearest = begin_at_root(stack), query.reach, len(world.colliders)
    while True:
        leaf, height = next_near_leaf(world.nodes, probe, stack, height, limit, tally)
        if leaf == FINISHED:
            return int(nearest < len(world.colliders))
        index = collider_in(world, leaf)
        collider = world.colliders[index]
        response = response_of(world, query, collider)
        if response == IGNORE:
            continue
        distance, way, normal, triangle = _nearest_on(collider, point, limit, tally)
        if distance < limit or (distance == limit and distance < math.inf and index < nearest):
            limit, nearest, hit = distance, index, hits[first]
            hit.time, hit.distance, hit.penetration_depth = 0.0, distance, 0.0
            hit.initial_overlap, hit.back_face = distance == 0, dot(normal, way) > 0
            normal = scale(normal, -1.0) if hit.back_face else normal
            place_hit(hit, point, add(point, way), unit(scale(way, -1.0), normal), normal)
            label_hit(hit, world, query, collider, triangle, response)


_seek_each = batch_of(_seek)


@kernel("nearest")
def find_nearest_points(
    world: WorldArrays,
    queries: Queries,
    starts: Points,
    ends: Points,
    rotations: Points,
    hits: Hits,
    counts: Ints,
    tallies: Tallies,
) -> int:
    """Find the nearest point to each start. See `batch_of`."""
    return _seek_each(world, queries[0], (starts, ends, rotations, hits, counts), tallies[0])
