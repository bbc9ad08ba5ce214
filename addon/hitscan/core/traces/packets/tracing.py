"""Tracing lines that leave one point side by side, as a camera's do, in packets.

Consecutive lines that have one start and nearly one direction make a packet, which goes through
the trees once, as a frustum. The hits are exactly those of `lines.py`.

That is slow if packets are short, or if each line meets other triangles than its neighbour. So each
line earns what a wavefront would spend on it, and tracing stops when that credit is used up.
"""

import math
from typing import Annotated, TypeAlias

import numpy as np

from ...bvh.frustum import (
    NO_SLOT,
    FrustumStack,
    begin_frustum_traversal,
    new_frustum_sides,
    new_stack_column,
    next_leaf_slot,
    prepare_frustum,
)
from ...bvh.mesh import floats_in
from ...bvh.nodes import UPPER_OFFSET, BvhNode
from ...bvh.ray_mesh import leaf_triangle
from ...colliders.records import WorldArrays
from ...geometry.ray_triangle import axes_ending_in, major_axis, permute_axes
from ...geometry.shape import MESH, shape_at
from ...geometry.vectors import (
    ZERO,
    Vec3,
    cross,
    dot,
    fast_max,
    fast_min,
    max_components,
    min_components,
    multiply_components,
    put,
    sub,
    vec,
    vec_at,
)
from ...runtime.arrays import Array, Ints, array_type
from ...runtime.compiler import inline, kernel, subroutine
from ...runtime.counters import CounterRecords
from ...runtime.memory import fill_with_zeros, stack_array
from ...runtime.simd import LANES, lowest_set_bit
from ...settings import MIN_TRACE_LENGTH, RAY_DISTANCE_TOLERANCE
from ..batch_loop import is_in_range
from ..filtering import collider_response
from ..hit_writer import write_hit_identity
from ..lines import write_line_hit
from ..ray_collider import RayIntersection, intersect_solid, intersection_to_world
from ..records import ANY_HIT, IGNORE, HitRecords, QueryRecords, write_miss
from ..traversal import collider_index, ray_to_local
from .meshes import aim_lines, intersect_mesh_with_packet
from .records import (
    ENDED,
    NO_HIT,
    PACKET_SIZE,
    LinePacket,
    PacketTrace,
    largest_of,
    range_of,
    vector_in_lane,
)

_SQUARED_COSINE = math.cos(math.radians(13)) ** 2
"""That of the widest angle between a packet's first line and any other."""
_SQUARED_LENGTH = MIN_TRACE_LENGTH**2

_FIRST_CREDIT, _LINE_CREDIT = 20_000, 250
_PACKET_COST, _COLLIDER_COST, _SOLID_COST = 1500, 60, 40
"""What the credit pays for a packet, for a collider's box, and for one line against a solid."""

_FlatPoints: TypeAlias = Annotated[Array, array_type(np.float64, readonly=True)]
_new_packet = stack_array(LinePacket, 1)


@inline
def _gather(trace: PacketTrace, starts: Array, ends: Array) -> None:
    """Fill the packet with the lines from its `first_row` on that belong together, if any do.

    A line that is not valid, or that has no length, belongs to none.
    """
    packet, query, first, alike = trace.packet, trace.query, trace.packet.first_row, 0
    start, starts, ends = vec_at(starts, first), starts[3 * first :], ends[3 * first :]
    lead = sub(vec_at(ends, 0), start)
    threshold = _SQUARED_COSINE * dot(lead, lead)
    for index in range(min(PACKET_SIZE, len(starts) // 3)):
        end, (x, y, z) = vec_at(ends, index), vec_at(starts, index)
        direction, out = sub(end, start), packet.direction
        along, squared = dot(direction, lead), dot(direction, direction)
        is_alike = (x == start[0]) & (y == start[1]) & (z == start[2]) & is_in_range(end)
        is_alike &= (along * abs(along) > threshold * squared) & (squared >= _SQUARED_LENGTH)
        out[0, index], out[1, index], out[2, index] = direction
        alike |= int(is_alike) << index
    put(packet.start, start)
    packet.count = count = lowest_set_bit(~alike) * is_in_range(start)
    t_max = query.t_max * (1 + RAY_DISTANCE_TOLERANCE)
    for index in range(PACKET_SIZE):
        packet.t[index], packet.hit_key[index] = t_max if index < count else ENDED, NO_HIT


@inline
def _lines_through(packet: LinePacket, node: BvhNode, slot: int, margin: float) -> int:
    """Return a bit mask of the lines that meet the box of a node's child before they end."""
    (x, y, z), bounds, mask = vec(packet.start), node.bounds[slot:], 0
    lower = bounds[0] - margin - x, bounds[LANES] - margin - y, bounds[2 * LANES] - margin - z
    bounds = bounds[UPPER_OFFSET:]
    upper = bounds[0] + margin - x, bounds[LANES] + margin - y, bounds[2 * LANES] + margin - z
    for index in range(PACKET_SIZE):
        inverse = vector_in_lane(packet.inverse_direction, index)
        a, b = multiply_components(lower, inverse), multiply_components(upper, inverse)
        near, far = min_components(a, b), max_components(a, b)
        enter = fast_max(fast_max(near[0], near[1]), fast_max(near[2], 0.0))
        leave = fast_min(fast_min(far[0], far[1]), fast_min(far[2], packet.t[index]))
        mask |= int(enter <= leave) << index
    return mask & ((1 << packet.count) - 1)


@inline
def _write_hit(trace: PacketTrace, index: int, intersection: RayIntersection) -> None:
    """Write the record of one line from its intersection in the world, and its `hit_key`."""
    world, query, packet = trace.world, trace.query, trace.packet
    hit, collider = (
        trace.hits[packet.first_row + index],
        world.colliders[packet.hit_key[index] >> 32],
    )
    direction = vector_in_lane(packet.direction, index)
    write_line_hit(hit, query, vec(packet.start), direction, intersection)
    response = collider_response(world, query, collider)
    write_hit_identity(hit, world, query, collider, intersection.triangle, response)


@subroutine
def _intersect_solid(trace: PacketTrace, number: int, lines: int) -> None:
    """Test the `lines` in a bit mask against collider `number`, and write their nearer hits."""
    packet, collider, key = trace.packet, trace.world.colliders[number], number << 32
    while lines:
        index, lines = lowest_set_bit(lines), lines & (lines - 1)
        direction, packet.credit = (
            vector_in_lane(packet.direction, index),
            packet.credit - _SOLID_COST,
        )
        origin, local_direction = ray_to_local(collider, vec(packet.start), direction)
        local = intersect_solid(collider, trace.query, origin, local_direction, 0.0)
        if local.t < math.inf and (local.t, key) < (packet.t[index], packet.hit_key[index]):
            packet.t[index], packet.hit_key[index], packet.corners[index] = local.t, key, 0
            if trace.query.mode == ANY_HIT:
                packet.t[index] = ENDED
            else:
                _write_hit(trace, index, intersection_to_world(collider, direction, local))


@inline
def _intersect_collider(trace: PacketTrace, number: int, lines: int) -> None:
    collider = trace.world.colliders[number]
    if lines and collider_response(trace.world, trace.query, collider) != IGNORE:
        if shape_at(collider.shape).kind == MESH:
            intersect_mesh_with_packet(trace, number, lines)
        else:
            _intersect_solid(trace, number, lines)


@inline
def _depth_along(packet: LinePacket, axis: int) -> float:
    """Return the farthest along an axis of the world that any line is still searched."""
    along = packet.direction[axis]
    for index in range(PACKET_SIZE):
        packet.depth[index] = packet.t[index] * abs(along[index]) if index < packet.count else ENDED
    return largest_of(packet.depth)


@inline
def _traverse_world(trace: PacketTrace) -> None:
    """Test a packet against each collider whose box it meets, while its credit lasts."""
    world, packet, lines = trace.world, trace.packet, (1 << trace.packet.count) - 1
    if len(world.order) == 1:
        _intersect_collider(trace, collider_index(world, world.nodes[0].child[0]), lines)
        return
    axes = axes_ending_in(major_axis(vector_in_lane(packet.direction, 0)))
    aim_lines(packet, packet.direction, lines, axes)
    for axis in range(3):
        for index in range(PACKET_SIZE):
            packet.inverse_direction[axis, index] = 1 / packet.direction[axis, index]
    low_x, high_x = range_of(packet.slope_x, packet.depth)
    low_y, high_y = range_of(packet.slope_y, packet.depth)
    sign = math.copysign(1.0, packet.direction[axes[2], 0])
    origin = permute_axes(vec(packet.start), axes[0], axes[1], axes[2])
    lowest, highest = (low_x, low_y, sign), (high_x, high_y, sign)
    frustum = prepare_frustum(new_frustum_sides(), world.extent, axes, origin, lowest, highest)
    stack, depth = FrustumStack(new_stack_column(), new_stack_column()), largest_of(packet.depth)
    size = begin_frustum_traversal(world.nodes, frustum, depth, stack, trace.counters)
    while packet.credit > 0:
        node, slot, size = next_leaf_slot(world.nodes, frustum, depth, stack, size, trace.counters)
        if slot == NO_SLOT:
            return
        lines = _lines_through(packet, world.nodes[node], slot, frustum.margin)
        packet.credit -= _COLLIDER_COST
        if lines:
            _intersect_collider(trace, collider_index(world, world.nodes[node].child[slot]), lines)
            depth = _depth_along(packet, axes[2])


@subroutine
def _triangle_normal(world: WorldArrays, key: int, corners: int) -> Vec3:
    """Return the unit normal, in the world, of the triangle with this `hit_key` and `corners`."""
    collider = world.colliders[key >> 32]
    floats = floats_in(shape_at(collider.shape).corners)
    a, b, c = leaf_triangle(floats, corners >> 4, corners & 15, 0, 1, 2)
    local = RayIntersection(0.0, cross(sub(b, a), sub(c, a)), 0, False)
    return intersection_to_world(collider, ZERO, local).normal


@inline
def _write_results(trace: PacketTrace, counts: Ints) -> None:
    """Write each line's count, and its record unless a solid has."""
    packet, last_key, normal = trace.packet, NO_HIT, ZERO
    for index in range(packet.count):
        counts[packet.first_row + index] = packet.hit_key[index] != NO_HIT
    for index in range(0 if trace.query.mode == ANY_HIT else packet.count):
        key = packet.hit_key[index]
        if key == NO_HIT:
            write_miss(trace.hits[packet.first_row + index])
        elif packet.corners[index]:
            if key != last_key:
                last_key, normal = key, _triangle_normal(trace.world, key, packet.corners[index])
            intersection = RayIntersection(packet.t[index], normal, key & 0xFFFFFFFF, False)
            _write_hit(trace, index, intersection)


@kernel("wavefronts")
def trace_packets(
    world: WorldArrays,
    queries: QueryRecords,
    starts: _FlatPoints,
    ends: _FlatPoints,
    hits: HitRecords,
    counts: Ints,
    counter_rows: CounterRecords,
) -> int:
    """Do what `trace_wavefront` does for the first lines of a batch, and return for how many."""
    packets = _new_packet()
    fill_with_zeros(packets)  # so that no empty lane holds a number that is slow to work with
    packet = packets[0]
    trace = PacketTrace(world, queries[0], counter_rows[0], packet, hits)
    packet.first_row, packet.credit = 0, _FIRST_CREDIT
    while packet.first_row < len(starts) // 3 and len(world.order):
        _gather(trace, starts, ends)
        packet.credit += _LINE_CREDIT * packet.count - _PACKET_COST
        if packet.count and packet.credit > 0:
            _traverse_world(trace)
        if not packet.count or packet.credit <= 0:
            break
        _write_results(trace, counts)
        packet.first_row += packet.count
    trace.counters.queries += packet.first_row
    return packet.first_row
