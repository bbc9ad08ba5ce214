"""The stages that start a line, and that take it from the top-level tree to a collider and back."""

from ...bvh.nodes import nodes_in
from ...bvh.traverse import prepare_ray
from ...bvh.walkers import AT_END, pop, shorten, start_walker
from ...colliders.records import WorldArrays
from ...geometry.shape import MESH, shape_at
from ...geometry.vectors import ZERO, Vec3, dot, put, sub, vec
from ...runtime.arrays import to_int64
from ...runtime.compiler import inline, subroutine
from ...settings import MIN_TRACE_LENGTH, RAY_DISTANCE_TOLERANCE
from ..filtering import collider_response
from ..ray_collider import intersect_solid
from ..records import ANY_HIT, IGNORE, QueryRecord
from ..traversal import collider_index, ray_to_local
from .records import (
    ENTER,
    FIRST_LEAF,
    HIT,
    LEAVE,
    MISSED,
    NO_COLLIDER,
    NODE,
    TOP_NODE,
    Wavefront,
    WavefrontLine,
    is_nearer,
)


@inline
def has_one_collider(world: WorldArrays) -> bool:
    """Return whether a world has a lone collider, so that lines skip its top-level tree."""
    return len(world.order) == 1


@inline
def start_line(front: Wavefront, slot: int, start: Vec3, direction: Vec3) -> int:
    """Put a new line into a slot, and return its first stage."""
    world, line = front.world, front.lines[slot]
    put(line.start, start)
    put(line.direction, direction)
    line.t, line.hit_collider = front.query.t_max * (1 + RAY_DISTANCE_TOLERANCE), NO_COLLIDER
    if dot(direction, direction) < MIN_TRACE_LENGTH**2:
        return MISSED
    if has_one_collider(world):
        return ENTER
    ray, stages = prepare_ray(world.extent, start, direction, ZERO), (TOP_NODE, ENTER, MISSED)
    return start_walker(front.top_walkers[slot], world.nodes, ray, line.t, stages)


@subroutine
def _intersect_solid(world: WorldArrays, query: QueryRecord, line: WavefrontLine) -> None:
    """Test a line against its collider, which is a convex shape or a voxel grid."""
    collider = world.colliders[line.collider]
    origin, direction = ray_to_local(collider, vec(line.start), vec(line.direction))
    hit = intersect_solid(collider, query, origin, direction, 0.0)
    if is_nearer(line, hit.t, 0):
        line.t, line.hit_collider, line.corners_count = hit.t, line.collider, 0
        line.solid_code, line.started_inside = hit.triangle, hit.started_inside
        put(line.solid_normal, hit.normal)


@inline
def enter_collider(front: Wavefront, slot: int) -> int:
    """Start a line on the mesh that it has reached, or test it against a solid at once."""
    world, query, line = front.world, front.query, front.lines[slot]
    is_alone = has_one_collider(world)
    leaf = world.nodes[0].child[0] if is_alone else front.top_walkers[slot].child
    line.collider = index = collider_index(world, leaf)
    collider = world.colliders[index]
    shape, response = shape_at(collider.shape), collider_response(world, query, collider)
    if response == IGNORE or shape.kind != MESH:
        if response != IGNORE:
            _intersect_solid(world, query, line)
        is_hit = line.hit_collider != NO_COLLIDER
        return MISSED + is_hit if is_alone or (is_hit and query.mode == ANY_HIT) else LEAVE
    origin, direction = ray_to_local(collider, vec(line.start), vec(line.direction))
    origin = sub(origin, vec(shape.pivot))
    ray = prepare_ray(shape.extent, origin, direction, ZERO)
    put(line.origin, origin)
    put(line.shear, direction)
    line.margin, stages = ray.margin, (NODE, FIRST_LEAF, MISSED if is_alone else LEAVE)
    return start_walker(front.mesh_walkers[slot], nodes_in(shape.nodes), ray, line.t, stages)


@inline
def leave_collider(front: Wavefront, slot: int) -> int:
    """Take a line back to the top-level tree, as far as any hit has left of it."""
    line, walker = front.lines[slot], front.top_walkers[slot]
    if line.hit_collider == line.collider:
        walker.stages[AT_END] = HIT
        shorten(walker, line.t)
    return pop(walker, to_int64(walker.size))
