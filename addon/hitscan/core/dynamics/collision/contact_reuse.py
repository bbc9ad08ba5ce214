"""Deciding which contacts keep their points from an earlier tick, and which need new ones."""

import math

from ...colliders.records import DYNAMIC, KINEMATIC
from ...geometry.quaternions import (
    conjugate,
    multiply_quaternions,
    put_unit_quaternion,
    quaternion,
    rotate,
)
from ...geometry.vectors import (
    apply_affine,
    apply_linear,
    cross,
    dot,
    length,
    max_abs,
    put,
    scale,
    sub,
    vec,
)
from ...runtime.compiler import inline, subroutine
from ..records import (
    ANCHOR_A,
    ANCHOR_B,
    NULL_INDEX,
    SEPARATION,
    Contact,
    Fixture,
    SimulationArrays,
    Tick,
    body_pose,
    local_anchor,
    velocity_at,
)
from ..settings import (
    CONFIRMED_DRIFT,
    MANIFOLD_REUSE_ANGLE,
    MANIFOLD_REUSE_GAP,
    MANIFOLD_REUSE_SLOPS,
    SIDEWAYS_TRAVEL,
    WARM_START_COSINE,
)
from .penetration import SeparatingAxis


@inline
def _still_holds(
    contact: Contact, a: Fixture, b: Fixture, moved: float, angle: float, ahead: float
) -> bool:
    """Return whether a contact's points, or its lack of them, hold for another tick.

    Since they were found, B has `moved` and turned by an `angle` against A. It may close by `ahead`
    in this tick.
    """
    if contact.last_tick == NULL_INDEX or max_abs(vec(contact.lead)) > 0:
        return False
    needed_margin = ahead + min(a.margin, b.margin) / 2
    if contact.point_count:
        is_clear = moved + ahead <= MANIFOLD_REUSE_GAP * contact.clearance
    else:
        is_clear = moved + needed_margin <= contact.clearance
    is_round = a.radius + a.disc_radius + b.radius + b.disc_radius > 0
    return is_clear or (
        moved <= MANIFOLD_REUSE_SLOPS * min(a.slop, b.slop)
        and needed_margin <= contact.all_round_margin
        and not (is_round and angle > MANIFOLD_REUSE_ANGLE)
    )


@subroutine
def is_confirmed(
    sim: SimulationArrays, contact: Contact, axis: SeparatingAxis, slop: float
) -> bool:
    """Return whether a face's old points still agree with a new separating axis, and can stay.

    Four points stand for a whole face, and other points would share its load differently. In a
    heap, that jolts the neighbours into getting new points too, and the heap never comes to rest.
    The points' separations are brought up to date.
    """
    if contact.point_count < 3 or axis.separation > slop:
        return False
    pose_a = body_pose(sim.motions[sim.fixtures[contact.fixture_a].root])
    pose_b = body_pose(sim.motions[sim.fixtures[contact.fixture_b].root])
    if dot(apply_linear(pose_a, vec(contact.normal)), axis.normal) < WARM_START_COSINE:
        return False
    deepest = math.inf
    for point in range(contact.point_count):
        on_a = apply_affine(pose_a, local_anchor(contact, point, ANCHOR_A))
        offset = sub(apply_affine(pose_b, local_anchor(contact, point, ANCHOR_B)), on_a)
        separation = contact.points[point, SEPARATION] = dot(offset, axis.normal)
        if length(cross(offset, axis.normal)) > CONFIRMED_DRIFT * slop + max(separation, 0.0):
            return False
        deepest = min(deepest, separation)
    return abs(deepest - axis.separation) < slop


@inline
def needs_new_points(sim: SimulationArrays, tick: Tick, contact: Contact) -> bool:
    """Return whether a contact pair needs new points, which it does at most once in a tick.

    If so, it gets the speculative margin and the travel with which to find them.
    """
    if contact.last_tick == tick.number:
        return False
    fixture_a, fixture_b = sim.fixtures[contact.fixture_a], sim.fixtures[contact.fixture_b]
    a, b = sim.motions[fixture_a.root], sim.motions[fixture_b.root]
    linear_speed = length(sub(vec(b.linear_velocity), vec(a.linear_velocity)))
    reach = fixture_b.reach + (fixture_a.reach if a.motion_type == DYNAMIC else 0.0)
    ahead = min((linear_speed + a.outline_speed + b.outline_speed) * tick.dt, reach)

    to_a = conjugate(quaternion(a.rotation))
    position = rotate(to_a, sub(vec(b.position), vec(a.position)))
    rotation = multiply_quaternions(to_a, quaternion(b.rotation))
    turn = multiply_quaternions(rotation, conjugate(quaternion(contact.relative_rotation)))
    angle = 2 * length(turn[1:])
    moved = length(sub(position, vec(contact.relative_position))) + angle * b.outer_radius
    contact.is_fresh = not _still_holds(contact, fixture_a, fixture_b, moved, angle, ahead)
    if contact.is_fresh:
        rest_margin = min(fixture_a.margin, fixture_b.margin)
        contact.margin = contact.all_round_margin = rest_margin + ahead
        is_kinematic = a.motion_type == KINEMATIC
        velocity_a = velocity_at(a, vec(b.position if is_kinematic else a.position))
        put(contact.travel, scale(sub(vec(b.linear_velocity), velocity_a), tick.dt))
        if fixture_a.mesh:  # its triangles cost too much to be sought all round
            speed = SIDEWAYS_TRAVEL * linear_speed + a.outline_speed + b.outline_speed
            contact.all_round_margin = rest_margin + min(speed * tick.dt, ahead)
        put(contact.relative_position, position)
        put_unit_quaternion(contact.relative_rotation, rotation)
    contact.last_tick = tick.number
    return contact.is_fresh
