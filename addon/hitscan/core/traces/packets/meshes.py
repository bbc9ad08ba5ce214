"""Intersecting a packet with a mesh: as a frustum, then line by line in float32, then exactly.

Space is sheared so that the middle of the frustum runs along the third axis. An edge function (see
`ray_triangle`) is then linear in a line's slopes p and q, taken from that middle:

    u(p, q) = bx cy - by cx + p (by cz - bz cy) + q (bz cx - bx cz)

So its three coefficients are found once for a leaf's eight triangles, and serve every line.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from ...bvh.frustum import (
    NO_SLOT,
    Frustum,
    FrustumStack,
    begin_frustum_traversal,
    new_frustum_sides,
    new_stack_column,
    next_leaf_slot,
    prepare_frustum,
)
from ...bvh.mesh import FLOATS_PER_TRIANGLE, floats_in, ints_in
from ...bvh.nodes import decode_leaf, nodes_in
from ...bvh.ray_mesh import leaf_triangle
from ...geometry.ray_triangle import (
    WatertightRay,
    axes_ending_in,
    intersect_triangle,
    major_axis,
    permute_axes,
)
from ...geometry.shape import ShapeRecord, shape_at
from ...geometry.vectors import ZERO, Vec3, cross, dot, fast_max, max_abs, row, sub, vec
from ...runtime.arrays import Array, to_int64
from ...runtime.compiler import inline, subroutine
from ...runtime.memory import stack_array
from ...runtime.records import Record
from ...runtime.simd import (
    LANES,
    Float8,
    highest_set_bit,
    less_equal_mask,
    load,
    lowest_set_bit,
    multiply_add,
    popcount,
    splat,
    store,
)
from ..records import ANY_HIT
from ..traversal import ray_to_local
from .records import (
    ENDED,
    PACKET_SIZE,
    LinePacket,
    PacketTrace,
    largest_of,
    range_of,
    vector_in_lane,
)

_MESH_COST, _LEAF_COST, _TRIANGLE_COST = 150, 60, 20
"""What a packet's `credit` pays for entering a mesh, for a leaf, and for one of its triangles."""

_SIZE_RANGE = 1e-12, 1e12
"""The largest coordinate, of a mesh or of a start in its space, whose square float32 can hold."""

_EXACT_WIDTH = 4
"""The lines that are tested exactly at a time, as many as one AVX register holds."""

_TINY = 1e-30


class _LeafEdges(Record):
    """The edge functions of a leaf's triangles, one in each lane."""

    coefficients: Annotated[Array, np.float32, 3, 3 * LANES]  # for each edge: of 1, p and q
    error: Annotated[Array, np.float32, LANES]
    nearest: Annotated[Array, np.float32, LANES]  # the least depth of the triangle


class _ShearedFrustum(NamedTuple):
    """A frustum in a mesh's space, with the components of its vectors in the order of `axes`."""

    axes: tuple[int, int, int]
    origin: Vec3
    middle: Vec3
    """The slopes of its middle, and the sign of its direction along the last axis."""
    half_x: float
    half_y: float
    margin: float


_new_lane_values = stack_array(np.float64, PACKET_SIZE)
_new_leaf_edges = stack_array(_LeafEdges, 1)


@inline
def _sheared_corners(corners: Array, start: int, count: int, frustum: _ShearedFrustum) -> Vec3:
    """Return the sheared x and y, and the depth, of one corner of each of a leaf's triangles."""
    (kx, ky, kz), origin, middle = frustum.axes, frustum.origin, frustum.middle
    depth = (load(corners, start + kz * count) - splat(origin[2])) * splat(middle[2])
    x = load(corners, start + kx * count) - splat(origin[0])
    y = load(corners, start + ky * count) - splat(origin[1])
    return (
        multiply_add(splat(-middle[0]), depth, x),
        multiply_add(splat(-middle[1]), depth, y),
        depth,
    )


@inline
def _write_edge(out: Array, b: Vec3, c: Vec3, frustum: _ShearedFrustum) -> tuple[Float8, Float8]:
    """Write an edge function's coefficients, and return its least and its largest in a frustum."""
    of_p, of_q, middle = cross(b, c)
    store(out, 0, middle)
    store(out, LANES, of_p)
    store(out, 2 * LANES, of_q)
    spread = multiply_add(abs(of_p), splat(frustum.half_x), abs(of_q) * splat(frustum.half_y))
    return middle - spread, middle + spread


@inline
def _distance_beside(offsets: Vec3, depths: Vec3, half: Float8) -> Float8:
    """Return how far three corners all lie to one side of a frustum, along one axis."""
    a, b, c = depths[0] * half, depths[1] * half, depths[2] * half
    above = min(min(offsets[0] - a, offsets[1] - b), offsets[2] - c)
    return max(above, splat(0.0) - max(max(offsets[0] + a, offsets[1] + b), offsets[2] + c))


@inline
def _filter_leaf(
    corners: Array, leaf: int, frustum: _ShearedFrustum, depth: float, edges: _LeafEdges
) -> int:
    """Write a leaf's `edges`, and return a bit mask of its triangles that a frustum may meet."""
    first, count = decode_leaf(leaf)
    start, margin = first * FLOATS_PER_TRIANGLE, splat(frustum.margin)
    a = _sheared_corners(corners, start, count, frustum)
    b = _sheared_corners(corners, start + 3 * count, count, frustum)
    c = _sheared_corners(corners, start + 6 * count, count, frustum)
    depths, nearest = (a[2], b[2], c[2]), min(min(a[2], b[2]), c[2])
    outside = max(
        _distance_beside((a[0], b[0], c[0]), depths, splat(frustum.half_x)),
        _distance_beside((a[1], b[1], c[1]), depths, splat(frustum.half_y)),
    )
    outside = max(max(outside, nearest - splat(depth)), splat(0.0) - max(max(a[2], b[2]), c[2]))
    mask = less_equal_mask(outside, margin) & ((1 << count) - 1)
    if not mask:
        return 0
    size = (abs(a[0]) + abs(a[1])) + (abs(b[0]) + abs(b[1])) + (abs(c[0]) + abs(c[1]))
    size = size + (abs(a[2]) + abs(b[2]) + abs(c[2])) * splat(frustum.half_x + frustum.half_y)
    error = margin * (size + margin)
    store(edges.error, 0, error)
    store(edges.nearest, 0, nearest - margin)
    u = _write_edge(edges.coefficients[0], b, c, frustum)
    v = _write_edge(edges.coefficients[1], c, a, frustum)
    w = _write_edge(edges.coefficients[2], a, b, frustum)
    return int(
        mask & _may_share_sign(min(min(u[1], v[1]), w[1]), max(max(u[0], v[0]), w[0]), error)
    )


@inline
def _may_share_sign(least: Float8, largest: Float8, error: Float8) -> int:
    """Return a bit mask of the lanes in which three edge functions may all have one sign."""
    return int(less_equal_mask(min(splat(0.0) - least, largest), error))


@inline
def _edge_function(coefficients: Array, item: int, p: Float8, q: Float8) -> Float8:
    at_p = multiply_add(splat(coefficients[LANES + item]), p, splat(coefficients[item]))
    return multiply_add(splat(coefficients[2 * LANES + item]), q, at_p)


@inline
def _filter_lines(packet: LinePacket, edges: _LeafEdges, item: int) -> int:
    """Return a bit mask of the lines that may hit one triangle of a leaf before they end."""
    mask, error, nearest = 0, splat(edges.error[item]), splat(max(edges.nearest[item], 0.0))
    for start in range(0, PACKET_SIZE, LANES):
        p, q = load(packet.slope_x, start), load(packet.slope_y, start)
        u = _edge_function(edges.coefficients[0], item, p, q)
        v = _edge_function(edges.coefficients[1], item, p, q)
        w = _edge_function(edges.coefficients[2], item, p, q)
        is_inside = _may_share_sign(min(min(u, v), w), max(max(u, v), w), error)
        mask |= (is_inside & less_equal_mask(nearest, load(packet.depth, start))) << start
    return mask


@subroutine
def _intersect_lines(
    packet: LinePacket,
    lines: int,
    origin: Vec3,
    triangle: tuple[Vec3, Vec3, Vec3],
    identity: tuple[int, int],
    options: tuple[bool, bool],
) -> None:
    """Test the `lines` in a bit mask exactly against a triangle, and keep their nearer hits.

    `identity` is the triangle's `hit_key` and its `corners`. `options` says whether back faces are
    culled, and whether any hit ends a line.
    """
    (a, b, c), (key, corners), (culls, any_hit) = triangle, identity, options
    times, depths, width = _new_lane_values(), _new_lane_values(), _EXACT_WIDTH
    for index in range(lowest_set_bit(lines) & -width, (highest_set_bit(lines) | width - 1) + 1):
        x, y, z = vector_in_lane(packet.shear, index)
        t, is_back_face = intersect_triangle(WatertightRay(0, 0, 0, origin, x, y, z), a, b, c)
        times[index] = math.nan if (culls & is_back_face) | (t == math.inf) else t
        depths[index] = t / abs(z)
    while lines:
        index, lines = lowest_set_bit(lines), lines & (lines - 1)
        t = times[index]
        if t < packet.t[index] or (t == packet.t[index] and key < packet.hit_key[index]):
            packet.hit_key[index], packet.corners[index] = key, corners
            packet.t[index] = ENDED if any_hit else t
            packet.depth[index] = ENDED if any_hit else fast_max(depths[index], _TINY)


@inline
def aim_lines(
    packet: LinePacket, directions: Array, lines: int, axes: tuple[int, int, int]
) -> None:
    """Write the lines' shears, slopes and depths. Those outside the bit mask take no part."""
    along_x, along_y, along_z = directions[axes[0]], directions[axes[1]], directions[axes[2]]
    for index in range(PACKET_SIZE):
        x, y, z, t = along_x[index], along_y[index], along_z[index], packet.t[index]
        packet.shear[2, index] = inverse = 1.0 / z
        packet.shear[0, index], packet.shear[1, index] = x * inverse, y * inverse
        packet.slope_x[index], packet.slope_y[index] = x * abs(inverse), y * abs(inverse)
        takes_part = ((lines >> index & 1) > 0) & (t >= 0)
        packet.depth[index] = fast_max(t * abs(z), _TINY) if takes_part else ENDED


@inline
def _traverse(
    trace: PacketTrace, number: int, mesh: ShapeRecord, frustum: Frustum, sheared: _ShearedFrustum
) -> None:
    """Find the aimed lines' hits on the mesh of collider `number`, while the credit lasts."""
    packet, counters, (kx, ky, kz) = trace.packet, trace.counters, sheared.axes
    nodes, corners, order = nodes_in(mesh.nodes), floats_in(mesh.corners), ints_in(mesh.order)
    culls = trace.query.cull_back_faces and not trace.world.colliders[number].double_sided
    options, edges = (culls, trace.query.mode == ANY_HIT), _new_leaf_edges()[0]
    stack, depth = FrustumStack(new_stack_column(), new_stack_column()), largest_of(packet.depth)
    size = begin_frustum_traversal(nodes, frustum, depth, stack, counters)
    while packet.credit > 0:
        node, slot, size = next_leaf_slot(nodes, frustum, depth, stack, size, counters)
        if slot == NO_SLOT:
            return
        leaf = to_int64(nodes[node].child[slot])
        (first, count), mask = decode_leaf(leaf), _filter_leaf(corners, leaf, sheared, depth, edges)
        counters.triangles += count
        packet.credit -= _LEAF_COST + _TRIANGLE_COST * popcount(mask)
        while mask:
            item, mask = lowest_set_bit(mask), mask & (mask - 1)
            lines, start = _filter_lines(packet, edges, item), first * FLOATS_PER_TRIANGLE + item
            if lines:
                triangle = leaf_triangle(corners, start, count, kx, ky, kz)
                identity = number << 32 | order[first + item], start * 16 + count
                _intersect_lines(packet, lines, sheared.origin, triangle, identity, options)
                depth = largest_of(packet.depth)


@inline
def _lines_along(packet: LinePacket, kz: int, sign: float) -> int:
    """Return a bit mask of the lines whose local directions run most along one half of an axis."""
    mask, along = 0, packet.local_direction[kz]
    for index in range(PACKET_SIZE):
        is_alike = major_axis(vector_in_lane(packet.local_direction, index)) == kz
        mask |= int(is_alike & (along[index] * sign > 0)) << index
    return mask


@subroutine
def intersect_mesh_with_packet(trace: PacketTrace, number: int, lines: int) -> None:
    """Test the `lines` in a bit mask against the mesh of collider `number`.

    Those that run most along different axes go in turn, since the exact test depends on that axis.
    """
    packet, collider = trace.packet, trace.world.colliders[number]
    mesh, to_local = shape_at(collider.shape), collider.to_local
    x, y, z = row(to_local, 0), row(to_local, 1), row(to_local, 2)
    origin = sub(ray_to_local(collider, vec(packet.start), ZERO)[0], vec(mesh.pivot))
    if not _SIZE_RANGE[0] < mesh.extent + max_abs(origin) < _SIZE_RANGE[1]:
        packet.credit = 0
    for index in range(PACKET_SIZE):
        direction, local = vector_in_lane(packet.direction, index), packet.local_direction
        local[0, index], local[1, index], local[2, index] = (
            dot(x, direction),
            dot(y, direction),
            dot(z, direction),
        )
    while lines and packet.credit > 0:
        leader = lowest_set_bit(lines)
        axes = axes_ending_in(major_axis(vector_in_lane(packet.local_direction, leader)))
        sign = math.copysign(1.0, packet.local_direction[axes[2], leader])
        alike, permuted = (
            lines & _lines_along(packet, axes[2], sign),
            permute_axes(origin, axes[0], axes[1], axes[2]),
        )
        aim_lines(packet, packet.local_direction, alike, axes)
        low_x, high_x = range_of(packet.slope_x, packet.depth)
        low_y, high_y = range_of(packet.slope_y, packet.depth)
        lowest, highest = (low_x, low_y, sign), (high_x, high_y, sign)
        frustum = prepare_frustum(new_frustum_sides(), mesh.extent, axes, permuted, lowest, highest)
        middle = (low_x + high_x) / 2, (low_y + high_y) / 2, sign
        for start in range(0, PACKET_SIZE, LANES):
            store(packet.slope_x, start, load(packet.slope_x, start) - splat(middle[0]))
            store(packet.slope_y, start, load(packet.slope_y, start) - splat(middle[1]))
        halves = (high_x - low_x) / 2, (high_y - low_y) / 2
        _traverse(
            trace,
            number,
            mesh,
            frustum,
            _ShearedFrustum(axes, permuted, middle, halves[0], halves[1], frustum.margin),
        )
        lines, packet.credit = lines & ~alike, packet.credit - _MESH_COST
