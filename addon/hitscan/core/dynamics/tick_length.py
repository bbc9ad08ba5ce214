"""Shortening a tick, where contacts that are found once would not hold for the whole of it.

A contact keeps its normal and its lever arms throughout a tick. That suits a crate for 1/60 s, but
a domino topples by half a radian in that time, and a bat passes right through a ball. So a tick is
shortened while, and only while, some pair of bodies that may touch has one of these:

- A small body that moves. Gravity makes a body's events quicker as the square root of its size, so
  the tick is shortened as much, and a scene behaves alike at any scale.
- A body that spins fast, since its contacts and its inertia turn with it.
- A kinematic body that moves farther than the other's speculative contacts reach.
- A body with a joint that does so toward the ground.

It is also shortened while a body that has a joint spins fast, whatever it touches.
"""

import math

from ..colliders.records import DYNAMIC, KINEMATIC, MotionRecord
from ..geometry.vectors import length, sub, vec
from ..runtime.arrays import Ints
from ..runtime.compiler import inline, kernel
from .joints.records import JointLinks, has_joints
from .records import (
    BLOCK,
    Contact,
    Fixture,
    SimulationArrays,
    Tick,
    outline_turn,
    velocity_at,
)
from .settings import (
    ASSEMBLY_SIZE,
    MAX_LANDING_RATE,
    MAX_SPIN_WORK,
    MAX_TICK_RATE,
    MAX_TICK_TRAVEL,
    MAX_TICK_TURN,
    MAX_TURN_ERROR,
    MIN_RELATIVE_THICKNESS,
    SMALL_RADIUS,
    STANDARD_GRAVITY,
    TICK_RATE,
)


@inline
def _spin_rate(motion: MotionRecord) -> float:
    """Return the ticks in a second that a body's spin needs. That of a ball needs none.

    A turn by an angle a takes a corner at radius r off its tangent by r a² / 2, which must stay
    within `MAX_TURN_ERROR` of the body's thickness.
    """
    if not motion.core_radius:
        return 0.0
    thickness = max(2 * motion.inner_radius, MIN_RELATIVE_THICKNESS * motion.outer_radius)
    spin = vec(motion.angular_velocity)
    max_turn = math.sqrt(2 * MAX_TURN_ERROR * thickness / motion.core_radius)
    return max(length(spin) / MAX_TICK_TURN, outline_turn(motion, spin) / max_turn)


@inline
def _kinematic_rate(carrier: MotionRecord, body: MotionRecord, reach: float) -> float:
    """Return the ticks in a second at which a kinematic body cannot jump over a dynamic one."""
    spin, velocity = vec(carrier.angular_velocity), velocity_at(carrier, vec(body.position))
    speed = min(length(velocity), length(sub(velocity, vec(body.linear_velocity))))
    speed += length(spin) * body.outer_radius
    return speed / reach


@inline
def _size_rate(sim: SimulationArrays, contact: Contact, gravity: float) -> float:
    """Return the ticks in a second that a pair needs for the size of its smaller dynamic body."""
    fixture_a, fixture_b = sim.fixtures[contact.fixture_a], sim.fixtures[contact.fixture_b]
    a, b = sim.motions[fixture_a.root], sim.motions[fixture_b.root]
    radius, thickness, speed = b.outer_radius, fixture_b.thickness, b.outline_speed
    if a.motion_type == DYNAMIC:
        radius, thickness = min(radius, a.outer_radius), min(thickness, fixture_a.thickness)
        speed += a.outline_speed
    speed += length(sub(vec(b.linear_velocity), velocity_at(a, vec(b.position))))
    by_size = TICK_RATE * math.sqrt(SMALL_RADIUS * gravity / (radius * STANDARD_GRAVITY))
    are_balls = not b.core_radius and (a.motion_type != DYNAMIC or not a.core_radius)
    return min(by_size, speed / (MAX_TICK_TRAVEL[int(are_balls)] * thickness))


@inline
def _landing_rate(joints: JointLinks, fixture: Fixture, body: MotionRecord) -> float:
    """Return the ticks in a second at which a jointed body's contacts stop it before a sweep does.

    A sweep stops one body alone, and so pulls its joints open.
    """
    rate = length(vec(body.linear_velocity)) / fixture.reach
    return (
        min(rate, MAX_LANDING_RATE)
        if rate > TICK_RATE and has_joints(joints, fixture.root)
        else 0.0
    )


@inline
def _are_assembled(sim: SimulationArrays, joints: JointLinks, contact: Contact) -> bool:
    """Return whether each dynamic body of a pair has a joint, and so is part of a larger thing."""
    a, b = sim.fixtures[contact.fixture_a].root, sim.fixtures[contact.fixture_b].root
    return has_joints(joints, b) and (
        sim.motions[a].motion_type != DYNAMIC or has_joints(joints, a)
    )


@kernel("physics")
def needed_tick_rate(sim: SimulationArrays, tick: Tick, joints: JointLinks, active: Ints) -> float:
    """Return the ticks in a second that the joints and the `active` contact pairs need, or 0."""
    gravity, rate, is_needed = length(tick.gravity), 0.0, False
    for slot in sim.moving_bodies:
        motion = sim.motions[slot]
        turn_rate = length(vec(motion.angular_velocity)) / MAX_TICK_TURN
        if turn_rate > max(rate, TICK_RATE) and has_joints(joints, slot):
            rate = turn_rate
        is_needed |= len(joints.starts) > 0
        is_small = motion.outer_radius * STANDARD_GRAVITY < SMALL_RADIUS * gravity
        is_needed |= motion.is_awake and (
            is_small or motion.motion_type == KINEMATIC or _spin_rate(motion) > TICK_RATE
        )
    for head in active[: len(active) * is_needed]:
        contact = sim.contacts[head]
        if contact.response != BLOCK:
            continue
        fixture_b = sim.fixtures[contact.fixture_b]
        a, b = sim.motions[sim.fixtures[contact.fixture_a].root], sim.motions[fixture_b.root]
        if a.motion_type == KINEMATIC:
            rate = max(rate, _kinematic_rate(a, b, fixture_b.reach))
        if a.motion_type != DYNAMIC:
            rate = max(rate, _landing_rate(joints, fixture_b, b))
        if contact.point_count:
            spin_rate = max(_spin_rate(b), _spin_rate(a) if a.motion_type == DYNAMIC else 0.0)
            rate = max(rate, min(spin_rate, MAX_SPIN_WORK / len(active)))
            size_rate = _size_rate(sim, contact, gravity)
            if size_rate > max(rate, TICK_RATE) and _are_assembled(sim, joints, contact):
                size_rate /= math.sqrt(ASSEMBLY_SIZE)
            rate = max(rate, size_rate)
    return min(rate, MAX_TICK_RATE)
