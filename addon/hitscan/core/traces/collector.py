"""What lines, sweeps and nearest points share: the filter, the labels on a hit, and the batch."""

from collections.abc import Callable
from typing import Any

from ..bvh.mesh import floats_in, ints_in
from ..bvh.nodes import leaf_items
from ..bvh.ray_mesh import NO_TRIANGLE
from ..bvh.traverse import Probe, aim, begin, begin_at_first_child, idle_probe
from ..colliders.records import FALLBACK, WorldArrays
from ..geometry.quaternions import quaternion
from ..geometry.shape import shape_at
from ..geometry.simplex import nearest_on_triangle
from ..geometry.vectors import ZERO, Vec3, add, map_point, put, row, sub, triple, vec
from ..runtime.arrays import AnyRecord, Array, wide
from ..runtime.compiler import inline, subroutine
from ..settings import MAX_COORDINATE
from ..voxels.chunks import MATERIALS, UNLOADED, coded_cell, value_at
from .records import ANY, BLOCK, IGNORE, NEAREST, NO_FACE, write_miss

BAD_INPUT = -1
"""What a kernel returns if a coordinate is out of range or not a number."""


@inline
def enter_world(
    world: WorldArrays, start: Vec3, direction: Vec3, reach: Vec3, stack: Array
) -> tuple[Probe, int]:
    """Begin a walk of the top tree. A lone collider's own box will do, so no ray is readied."""
    if len(world.order) == 1:
        return idle_probe(), begin_at_first_child(stack)
    probe = aim(world.extent, start, direction, reach)
    return probe, begin(probe, stack)


@inline
def collider_in(world: WorldArrays, leaf: int) -> Any:
    """The row of the collider in a leaf of the top tree: the lower, the earlier it was added."""
    return wide(world.order[leaf_items(leaf)[0]])


@inline
def _is_among(ids: Array, identity: int) -> bool:
    low, high = 0, len(ids)
    while low < high:
        middle = (low + high) >> 1
        if ids[middle] == identity:
            return True
        low, high = (middle + 1, high) if ids[middle] < identity else (low, middle)
    return False


@inline
def response_of(world: WorldArrays, query: AnyRecord, collider: AnyRecord) -> int:
    """How a collider answers a query."""
    body, listed = world.bodies[collider.body], ints_in(query.listed)
    if not collider.roles & query.roles:
        return IGNORE
    if len(listed) and listed[0] <= body.id <= listed[len(listed) - 1]:
        if _is_among(listed, body.id) != query.only_listed:
            return IGNORE
    elif query.only_listed:
        return IGNORE
    return int(ints_in(query.responses)[body.profile])


@subroutine
def _weigh_corners(hit: AnyRecord, collider: AnyRecord) -> None:
    """Note where on its triangle a hit lies, for the bone to be found from."""
    shape = shape_at(collider.shape)
    vertices = floats_in(shape.vertices)
    corners = triple(ints_in(shape.triangles), hit.triangle_index)
    point = sub(map_point(collider.to_local, vec(hit.impact_point)), vec(shape.pivot))
    a, b = sub(triple(vertices, corners[0]), point), sub(triple(vertices, corners[1]), point)
    _, weights = nearest_on_triangle(a, b, sub(triple(vertices, corners[2]), point))
    hit.weight_b, hit.weight_c = weights[1], weights[2]


@subroutine
def _label_cell(hit: AnyRecord, collider: AnyRecord, code: int) -> None:
    grid = shape_at(collider.shape)
    hit.cell[0], hit.cell[1], hit.cell[2] = cell = coded_cell(grid, code)
    value, hit.triangle_index = value_at(grid, cell), NO_TRIANGLE
    hit.cell_material = value if value == UNLOADED else value % MATERIALS


@inline
def place_hit(
    hit: AnyRecord, location: Vec3, point: Vec3, normal: Vec3, impact_normal: Vec3
) -> None:
    """Write a hit's points and normals."""
    put(hit.location, location)
    put(hit.impact_point, point)
    put(hit.normal, add(normal, ZERO))  # adding 0 turns -0.0 into 0.0
    put(hit.impact_normal, add(impact_normal, ZERO))


@inline
def label_hit(
    hit: AnyRecord,
    world: WorldArrays,
    query: AnyRecord,
    collider: AnyRecord,
    triangle: int,
    response: int,
) -> None:
    """Write what was hit, once the hit has been placed."""
    body = world.bodies[collider.body]
    hit.body, hit.member, hit.item = body.root, body.id, body.item
    hit.part, hit.element_index, hit.triangle_index = collider.part, collider.element, triangle
    hit.blocking_hit, hit.face_index = response == BLOCK, NO_FACE
    hit.mesh_fallback = collider.roles & query.roles == FALLBACK
    hit.cell_material = 0
    if triangle < NO_TRIANGLE:
        _label_cell(hit, collider, triangle)
    elif triangle != NO_TRIANGLE:
        hit.face_index = ints_in(shape_at(collider.shape).faces)[triangle]
        if collider.skinned:
            _weigh_corners(hit, collider)


@inline
def _in_range(point: Vec3) -> bool:
    x, y, z = point
    return abs(x) <= MAX_COORDINATE and abs(y) <= MAX_COORDINATE and abs(z) <= MAX_COORDINATE


def batch_of(cast: Callable[..., int]) -> Callable[..., int]:
    """The loop of a kernel that runs `cast` for each trace.

    `cast` writes a trace's hits from a given place on, as far as there is room, and returns their
    count. The loop returns the room that `hits` needs, or `BAD_INPUT`.
    """

    def run(world: WorldArrays, query: AnyRecord, buffers: Any, tally: AnyRecord) -> int:
        starts, ends, rotations, hits, counts = buffers
        written = 0
        for index in range(len(starts)):
            start, end = row(starts, index), row(ends, index)
            if not (_in_range(start) and _in_range(end)):
                return BAD_INPUT
            rotation = quaternion(rotations[min(index, len(rotations) - 1)])
            counts[index] = found = cast(world, query, start, end, rotation, hits, written, tally)
            if query.gather == NEAREST:
                if not found:
                    write_miss(hits[index])
                written += 1
            elif query.gather != ANY:
                written += found
        tally.queries += len(starts)
        return written

    run.__qualname__ = f"batch_of.{cast.__name__}"
    return inline(run)
