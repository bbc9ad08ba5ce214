"""Finding the point of a world's colliders that is closest to a query point."""

import math

from ..bvh.nearest import closest_point_on_mesh, next_near_leaf, prepare_point
from ..bvh.ray_mesh import NO_TRIANGLE
from ..bvh.traverse import NO_LEAF, begin_at_root, new_traversal_stack
from ..colliders.records import ColliderRecord, WorldArrays
from ..geometry.gjk import gjk_box_distance, new_simplex
from ..geometry.shape import MESH, VOXELS, shape_at
from ..geometry.vectors import (
    ZERO,
    Quaternion,
    Vec3,
    add,
    dot,
    fast_max,
    length,
    normalize_or,
    rotated_axes,
    row,
    scale,
    transform_normal,
)
from ..runtime.arrays import Ints, Points
from ..runtime.compiler import inline, kernel
from ..runtime.counters import CounterRecord, CounterRecords
from ..settings import UNIFORM_SCALE_TOLERANCE
from ..voxels.sweep_grid import closest_point_on_voxels
from .batch_loop import make_batch_loop
from .filtering import collider_response
from .hit_writer import write_hit_geometry, write_hit_identity
from .records import IGNORE, HitRecords, QueryRecord, QueryRecords
from .sweep_collider import as_convex, collider_to_frame, local_point
from .traversal import collider_index


@inline
def _closest_point_on_collider(
    collider: ColliderRecord, point: Vec3, max_distance: float, counters: CounterRecord
) -> tuple[float, Vec3, Vec3, int]:
    """Find the point of one collider that is closest to `point`.

    Returns the distance, the offset from `point` to it, the surface's outward normal, and the
    triangle or the voxel's code. The distance is 0 inside a convex shape, and infinite if a mesh or
    a grid has nothing within `max_distance`.
    """
    shape, to_local = shape_at(collider.shape), collider.to_local
    frame = collider_to_frame(collider, rotated_axes((1.0, 0.0, 0.0, 0.0), point))
    if shape.kind < MESH:
        convex = as_convex(collider, frame)
        separation = gjk_box_distance(convex, ZERO, ZERO, new_simplex(), 0)
        distance = fast_max(separation.distance - convex.radius, 0.0)
        normal = separation.normal if distance else ZERO
        return distance, scale(normal, -distance), normal, NO_TRIANGLE
    max_scale = length(
        (length(row(to_local, 0)), length(row(to_local, 1)), length(row(to_local, 2)))
    )
    if collider.uniform_scale:  # under an uneven scale, the Frobenius norm above is the bound
        max_scale = (1 + 2 * UNIFORM_SCALE_TOLERANCE) / collider.uniform_scale
    query_point = prepare_point(shape.extent, local_point(collider, point), max_scale)
    if shape.kind == VOXELS:
        offset, code = closest_point_on_voxels(shape, query_point, frame, max_distance, counters)
        distance = math.inf if code == NO_TRIANGLE else length(offset)
        return distance, offset, normalize_or(scale(offset, -1.0), ZERO), code
    offset, normal, triangle = closest_point_on_mesh(
        shape, query_point, frame, max_distance, counters
    )
    distance = math.inf if triangle == NO_TRIANGLE else length(offset)
    return distance, offset, normalize_or(transform_normal(to_local, normal), ZERO), triangle


@inline
def _find_closest_point(
    world: WorldArrays,
    query: QueryRecord,
    point: Vec3,
    _end: Vec3,
    _rotation: Quaternion,
    hits: HitRecords,
    first: int,
    counters: CounterRecord,
) -> int:
    """Write the closest point of the world into `hits[first]`; return 1, or 0 if none is near."""
    query_point, stack = prepare_point(world.extent, point, 1.0), new_traversal_stack()
    stack_size, max_distance, closest = begin_at_root(stack), query.t_max, len(world.colliders)
    while True:
        leaf, stack_size = next_near_leaf(
            world.nodes, query_point, stack, stack_size, max_distance, counters
        )
        if leaf == NO_LEAF:
            return int(closest < len(world.colliders))
        index = collider_index(world, leaf)
        collider = world.colliders[index]
        response = collider_response(world, query, collider)
        if response == IGNORE:
            continue
        distance, offset, normal, triangle = _closest_point_on_collider(
            collider, point, max_distance, counters
        )
        if distance < max_distance or (
            distance == max_distance and distance < math.inf and index < closest
        ):
            max_distance, closest, hit = distance, index, hits[first]
            hit.time, hit.distance, hit.penetration_depth = 0.0, distance, 0.0
            hit.initial_overlap, hit.back_face = distance == 0, dot(normal, offset) > 0
            normal = scale(normal, -1.0) if hit.back_face else normal
            write_hit_geometry(
                hit, point, add(point, offset), normalize_or(scale(offset, -1.0), normal), normal
            )
            write_hit_identity(hit, world, query, collider, triangle, response)


_find_closest_points = make_batch_loop(_find_closest_point)


@kernel("nearest")
def find_nearest_points(
    world: WorldArrays,
    queries: QueryRecords,
    starts: Points,
    ends: Points,
    rotations: Points,
    hits: HitRecords,
    counts: Ints,
    counter_rows: CounterRecords,
) -> int:
    """Find the point of the world that is closest to each start, and write it as a hit.

    Returns the number of rows that `hits` needs, or `BAD_INPUT`.
    """
    return _find_closest_points(
        world, queries[0], (starts, ends, rotations, hits, counts), counter_rows[0]
    )
