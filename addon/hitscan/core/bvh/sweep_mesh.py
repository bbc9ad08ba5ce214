"""A moving shape against a mesh.

The tree is walked in the mesh's space, by a ray widened to the mover's bounds. A leaf's triangles
are carried into the mover's space eight at a time, where separating axes throw most of them out and
give the rest a time before which they cannot be touched. Only those are swept in float64.
"""

import math
from typing import NamedTuple

import numpy as np

from ..geometry.gjk import Convex
from ..geometry.sweep import Mover, Touch, central_contact, no_touch, sweep_convex
from ..geometry.vectors import (
    IDENTITY_MAP,
    ZERO,
    Affine,
    Vec3,
    along,
    apply,
    apply_linear,
    cross,
    dot,
    larger,
    largest_part,
    length,
    magnitudes,
    scale,
    smaller,
    sub,
    unit,
)
from ..runtime.arrays import AnyRecord, Array, wide
from ..runtime.compiler import inline, subroutine
from ..runtime.memory import stack_array
from ..runtime.simd import Float8, at_most, first_lane, lane, load, splat, square_root
from ..settings import SAME_CONTACT, SMALLEST_SQUARE_ROOT
from .mesh import ROWS, floats_in, ints_in
from .nodes import leaf_items, nodes_in
from .ray_mesh import NO_TRIANGLE, leaf_triangle
from .traverse import FINISHED, aim, begin, new_stack, next_leaf

_new_points = stack_array(np.float64, 9)
_new_triangle = stack_array(np.int32, 3)


class MeshSweep(NamedTuple):
    """A sweep as one mesh sees it."""

    mover: Mover
    frame: Affine
    """From the mesh's space, measured from its pivot, to the mover's."""
    origin: Vec3
    direction: Vec3
    reach: Vec3
    """These three are in the mesh's space."""
    handedness: float
    """-1 if the mesh is mirrored."""
    tolerance: float
    least_depth: float
    """An overlap that is shallower may be passed over."""
    cull_back_faces: bool
    any_hit: bool


class MeshTouch(NamedTuple):
    """A contact, with the normal of its triangle on the mover's side."""

    touch: Touch
    face_normal: Vec3
    triangle: int
    back_face: bool


class _Sieve(NamedTuple):
    """A sweep in every lane, from where its ray reaches the tree. It measures in metres."""

    frame: Affine
    half: Vec3
    radius: Float8
    heading: Vec3


@inline
def _lanes(a: Vec3) -> Vec3:
    return splat(a[0]), splat(a[1]), splat(a[2])


@inline
def _sieve(sweep: MeshSweep, start: float, margin: float) -> _Sieve:
    frame, mover = sweep.frame, sweep.mover
    stretch = length(frame.x) + length(frame.y) + length(frame.z)
    padded = along(mover.half, (1.0, 1.0, 1.0), 2 * stretch * margin + sweep.tolerance)
    origin = _lanes(along(sweep.origin, sweep.direction, start))
    in_lanes = Affine(_lanes(frame.x), _lanes(frame.y), _lanes(frame.z), origin)
    return _Sieve(in_lanes, _lanes(padded), splat(mover.radius), _lanes(unit(mover.motion, ZERO)))


@inline
def _carried(corners: Array, start: int, count: int, sieve: _Sieve) -> Vec3:
    local = load(corners, start), load(corners, start + count), load(corners, start + 2 * count)
    return apply_linear(sieve.frame, sub(local, sieve.frame.shift))


@inline
def _narrow(
    window: tuple[Float8, Float8], axis: Vec3, triangle: tuple[Vec3, Vec3, Vec3], sieve: _Sieve
) -> tuple[Float8, Float8]:
    """Shrink the stretch of travel in which contact is possible, to when an axis allows it.

    Any axis is a sound test, however badly it was rounded. One that gives NaN narrows nothing.
    """
    a, b, c = dot(axis, triangle[0]), dot(axis, triangle[1]), dot(axis, triangle[2])
    size = square_root(dot(axis, axis)) + splat(SMALLEST_SQUARE_ROOT)
    reach = dot(magnitudes(axis), sieve.half) + sieve.radius * size
    slope = splat(1.0) / dot(axis, sieve.heading)
    first, last = (min(min(a, b), c) - reach) * slope, (max(max(a, b), c) + reach) * slope
    return max(min(first, last), window[0]), min(max(first, last), window[1])


@inline
def _sift(
    corners: Array, start: int, count: int, sieve: _Sieve, limit: float
) -> tuple[int, Float8]:
    """A mask of the triangles that may be touched within `limit`, and how soon each may be."""
    a = _carried(corners, start, count, sieve)
    b = _carried(corners, start + 3 * count, count, sieve)
    c = _carried(corners, start + 6 * count, count, sieve)
    triangle, zero, one, used = (a, b, c), splat(0.0), splat(1.0), (1 << count) - 1
    window = _narrow((zero, splat(limit)), cross(sub(b, a), sub(c, a)), triangle, sieve)
    for axis in ((one, zero, zero), (zero, one, zero), (zero, zero, one)):
        window = _narrow(window, axis, triangle, sieve)
    if at_most(window[0], window[1]) & used:
        for edge in (sub(b, a), sub(c, b), sub(a, c)):
            window = _narrow(window, cross(edge, sieve.heading), triangle, sieve)
    return at_most(window[0], window[1]) & used, window[0]


@inline
def _is_over(a: Vec3, b: Vec3, c: Vec3, front: Vec3) -> bool:
    """Whether the mover's centre starts straight above or below a triangle."""
    u, v, w = dot(cross(b, c), front), dot(cross(c, a), front), dot(cross(a, b), front)
    margin = SAME_CONTACT * abs(u + v + w)
    return smaller(smaller(u, v), w) >= -margin or larger(larger(u, v), w) <= margin


@inline
def _push_off_plane(corner: Vec3, front: Vec3, mover: Mover) -> Touch:
    """The push along a triangle's normal, toward the side that the mover's centre is on."""
    height = -dot(corner, front)
    depth = dot(magnitudes(front), mover.half) + mover.radius - abs(height)
    return Touch(0.0, scale(front, -1.0 if height < 0 else 1.0), scale(front, -height), depth)


@inline
def _depth_in_bounds(a: Vec3, b: Vec3, c: Vec3, mover: Mover) -> float:
    """How far the mover starts within a triangle's bounds. It is no deeper in the triangle."""
    depth = math.inf
    for axis in range(3):
        low = smaller(smaller(a[axis], b[axis]), c[axis])
        high = larger(larger(a[axis], b[axis]), c[axis])
        depth = smaller(depth, mover.half[axis] + mover.radius + smaller(high, -low))
    return depth


@subroutine
def _touch_triangle(
    sweep: MeshSweep, local: tuple[Vec3, Vec3, Vec3], t_max: float, deepest: float
) -> MeshTouch:
    mover, frame = sweep.mover, sweep.frame
    a, b, c = apply(frame, local[0]), apply(frame, local[1]), apply(frame, local[2])
    front = scale(unit(cross(sub(b, a), sub(c, a)), ZERO), sweep.handedness)
    # Over a face, the way out is along its normal. A shorter one may lie over an edge, but there
    # the next triangle is waiting.
    off_plane = _push_off_plane(a, front, mover)
    is_over = off_plane.depth > 0 and _is_over(a, b, c, front)
    at_most_depth = off_plane.depth
    if not is_over:
        at_most_depth = smaller(at_most_depth, _depth_in_bounds(a, b, c, mover))
    if t_max == 0 and at_most_depth < deepest - sweep.tolerance:
        return MeshTouch(no_touch(), ZERO, NO_TRIANGLE, False)
    if sweep.cull_back_faces and dot(front, mover.motion) > 0:
        t_max = 0.0  # a back face stops only what starts in it
    points, triangle = _new_points(), _new_triangle()
    points[0], points[1], points[2] = a
    points[3], points[4], points[5] = b
    points[6], points[7], points[8] = c
    triangle[0], triangle[1], triangle[2] = 0, 1, 2
    convex = Convex(points, triangle, 0.0, IDENTITY_MAP, 0.0, sweep.tolerance)
    touch = sweep_convex(convex, mover, t_max, not (sweep.any_hit or is_over))
    if touch.t == 0:
        touch = off_plane if is_over else touch
    elif touch.t < math.inf and largest_part(mover.half) > 0:
        touch = central_contact(convex, mover, touch)

    side = dot(front, touch.normal)
    back = side < 0 if abs(side) > SAME_CONTACT else dot(front, mover.motion) > 0
    back &= not (sweep.cull_back_faces and touch.t > 0)
    return MeshTouch(touch, scale(front, -1.0 if back else 1.0), NO_TRIANGLE, back)


@inline
def is_better(new: MeshTouch, old: MeshTouch, sweep: MeshSweep, tie: float) -> bool:
    """The deepest overlap or the earliest contact; in a tie, the most opposed front face."""
    if new.touch.t == 0 and old.touch.t == 0:
        return (new.touch.depth, old.triangle) > (old.touch.depth, new.triangle)
    if abs(new.touch.t - old.touch.t) > tie or new.touch.t == 0 or old.touch.t == 0:
        return new.touch.t < old.touch.t
    if new.back_face != old.back_face:
        return old.back_face
    motion = sweep.mover.motion
    lead = dot(sub(old.face_normal, new.face_normal), motion)
    if abs(lead) > SAME_CONTACT * length(motion):
        return lead > 0
    centre = scale(motion, new.touch.t)
    lead = length(sub(old.touch.point, centre)) - length(sub(new.touch.point, centre))
    return lead > 0 if abs(lead) > sweep.tolerance else new.triangle < old.triangle


@inline
def _soonest_of(mask: int, soonest: Float8) -> int:
    best = first_lane(mask)
    while mask:
        if lane(soonest, first_lane(mask)) < lane(soonest, best):
            best = first_lane(mask)
        mask &= mask - 1
    return int(best)


@subroutine
def sweep_mesh(mesh: AnyRecord, sweep: MeshSweep, t_max: float, tally: AnyRecord) -> MeshTouch:
    """The first contact up to `t_max`, or of several at the start the deepest."""
    nodes, corners, order = nodes_in(mesh.nodes), floats_in(mesh.corners), ints_in(mesh.order)
    probe = aim(mesh.extent, sweep.origin, sweep.direction, sweep.reach)
    sieve, pace = _sieve(sweep, probe.start, probe.margin), length(sweep.mover.motion)
    best, tie = MeshTouch(no_touch(), ZERO, NO_TRIANGLE, False), SAME_CONTACT / pace

    stack = new_stack()
    height = begin(probe, stack)
    while True:
        leaf, height = next_leaf(nodes, probe, stack, height, t_max, tally)
        if leaf == FINISHED:
            return best
        first, count = leaf_items(leaf)
        tally.triangles += count
        mask, soonest = _sift(corners, first * ROWS, count, sieve, (t_max - probe.start) * pace)
        while mask:
            item = _soonest_of(mask, soonest)
            mask &= ~(1 << item)
            if lane(soonest, item) > (t_max - probe.start) * pace:
                break
            local = leaf_triangle(corners, first * ROWS + item, count, 0, 1, 2)
            met = _touch_triangle(sweep, local, t_max, larger(best.touch.depth, sweep.least_depth))
            met = MeshTouch(met.touch, met.face_normal, wide(order[first + item]), met.back_face)
            if met.touch.t < math.inf and is_better(met, best, sweep, tie):
                if sweep.any_hit:
                    return met
                best, t_max = met, smaller(t_max, met.touch.t + tie) if met.touch.t > 0 else 0.0
