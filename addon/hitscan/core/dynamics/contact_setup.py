"""Writing each contact into its lane before the solver runs, and reading its forces back after."""

import math
from typing import NamedTuple

from ..colliders.records import DYNAMIC, STATIC
from ..geometry.vectors import (
    ZERO,
    Affine,
    Vec3,
    add,
    along,
    apply_linear,
    cross,
    dot,
    length,
    put,
    row,
    scale,
    square_to,
    sub,
    vec,
)
from ..runtime.arrays import AnyRecord, Array
from ..runtime.compiler import inline, kernel, subroutine
from ..runtime.memory import stack_array
from ..runtime.records import Double3, Record
from ..runtime.simd import LANES
from ..settings import BOUNCE_SPEED, CONTACT_SPRINGS, SLOP
from .constraint_graph import ROLL, ROWS, SLIDE, TWIST, Constraints, Listing
from .records import FORCE, ON_A, ON_B, POINTS, SEPARATION, Tables, Tick, place_of, pose_of


class _LeverArm(Record):
    """TODO: describe this record."""

    arm: Double3


_new_arms = stack_array(_LeverArm, POINTS)


class _Pair(NamedTuple):
    """Two bodies' inverse inertias in the world, and their inverse masses together."""

    give_a: Affine
    give_b: Affine
    inverse_mass: float


@inline
def _put_lane(values: Array, lane: int, a: Vec3) -> None:
    values[lane], values[LANES + lane], values[2 * LANES + lane] = a


@inline
def _lane_of(values: Array, lane: int) -> Vec3:
    return float(values[lane]), float(values[LANES + lane]), float(values[2 * LANES + lane])


@inline
def _give(motion: AnyRecord) -> Affine:
    return Affine(row(motion.give, 0), row(motion.give, 1), row(motion.give, 2), ZERO)


@inline
def _set_row(
    target: AnyRecord, lane: int, pair: _Pair, arm_a: Vec3, arm_b: Vec3, impulse: float
) -> float:
    """Write all of a row but its mass. Returns what turning adds to the inverse of that."""
    turn_a, turn_b = apply_linear(pair.give_a, arm_a), apply_linear(pair.give_b, arm_b)
    _put_lane(target.arm_a, lane, arm_a)
    _put_lane(target.arm_b, lane, arm_b)
    _put_lane(target.turn_a, lane, turn_a)
    _put_lane(target.turn_b, lane, turn_b)
    target.impulse[lane] = impulse
    return dot(arm_a, turn_a) + dot(arm_b, turn_b)


@inline
def _set_two_rows(
    rows: Array,
    first: int,
    lane: int,
    pair: _Pair,
    arms: tuple[Vec3, Vec3, Vec3, Vec3],
    impulses: tuple[float, float],
    base: float,
) -> None:
    """Two rows that are limited together. They share one mass, so that neither way is favoured."""
    one = _set_row(rows[first], lane, pair, arms[0], arms[1], impulses[0])
    other = _set_row(rows[first + 1], lane, pair, arms[2], arms[3], impulses[1])
    following = rows[first + 1]
    both = dot(arms[0], _lane_of(following.turn_a, lane))
    both += dot(arms[1], _lane_of(following.turn_b, lane))
    largest = (one + other) / 2 + math.sqrt(((one - other) / 2) ** 2 + both**2)
    rows[first].mass[lane] = rows[first + 1].mass[lane] = 1 / (base + largest)


@inline
def _set_spring(bundle: AnyRecord, lane: int, h: float, is_ground: bool) -> None:
    """A soft contact, after Catto's "Solver2D": a spring and damper, integrated implicitly."""
    hertz, damping = CONTACT_SPRINGS[int(is_ground)]
    rate = 2 * math.pi * hertz * min(1.0, 1 / (240 * h))
    stiffness = h * rate * (2 * damping + h * rate)
    bundle.push_rate[lane] = rate / (2 * damping + h * rate)
    bundle.hardness[lane] = stiffness / (1 + stiffness)


@inline
def _velocity_at(motion: AnyRecord, arm: Vec3) -> Vec3:
    if motion.kind == STATIC:
        return ZERO
    return add(vec(motion.linear), cross(vec(motion.angular), arm))


@subroutine
def _fill_lane(
    tables: Tables,
    tick: Tick,
    head: AnyRecord,
    contact: AnyRecord,
    bundle: AnyRecord,
    rows: Array,
    lane: int,
) -> None:
    fixture = tables.fixtures[head.b]
    a, b = tables.motions[tables.fixtures[head.a].root], tables.motions[fixture.root]
    pose_a = pose_of(a)
    pose_b = pose_of(b)
    h = tick.dt / tick.substeps
    is_ground = a.kind != DYNAMIC
    pair = _Pair(_give(a), _give(b), a.inverse_mass + b.inverse_mass)
    normal, between = apply_linear(pose_a, vec(contact.normal)), sub(pose_b.shift, pose_a.shift)
    falling = -dot(tick.gravity, normal) * b.gravity_scale * is_ground
    arms, middle, total, contact.approach = _new_arms(), ZERO, 0.0, -math.inf
    deepest = math.inf
    for point in range(contact.count):
        arm_b = apply_linear(pose_b, place_of(contact, point, ON_B))
        on_a = apply_linear(pose_a, place_of(contact, point, ON_A))
        gap = dot(sub(add(between, arm_b), on_a), normal)
        put(arms[point].arm, along(arm_b, normal, -min(gap, 0.0)))
        contact.points[point, SEPARATION], deepest = gap, min(deepest, gap)
    if tables.fixtures[head.a].mesh:
        b.sunk = max(b.sunk, -deepest)
    for point in range(contact.count):
        arm_b = vec(arms[point].arm)
        gap = contact.points[point, SEPARATION]
        place = point * LANES + lane
        arm_a, impulse = add(between, arm_b), contact.points[point, FORCE] * h
        lever_a, lever_b = cross(arm_a, normal), cross(arm_b, normal)
        turning = _set_row(rows[point], lane, pair, lever_a, lever_b, impulse)
        rows[point].mass[lane] = 1 / (pair.inverse_mass + turning)
        bundle.first_gaps[place] = bundle.gaps[place] = gap
        approach = dot(sub(_velocity_at(a, arm_a), _velocity_at(b, arm_b)), normal)
        contact.approach = max(contact.approach, approach)
        if approach > BOUNCE_SPEED and contact.restitution > 0:
            # At the speed that it will land with.
            landing = math.sqrt(max(approach**2 + 2 * falling * gap, 0.0))
            bundle.rebounds[place], bundle.has_rebound = contact.restitution * landing, True
        weight = 1 / (SLOP * fixture.margin + max(gap, 0.0) - max(deepest, 0.0)) ** 2
        middle, total = along(middle, arm_b, weight), total + weight
    arm_b = scale(middle, 1 / total)
    for point in range(contact.count):
        bundle.levers[point * LANES + lane] = length(sub(vec(arms[point].arm), arm_b))

    u, arm_a = square_to(normal), add(between, arm_b)
    v, grip, torque = cross(normal, u), scale(vec(contact.grip), h), scale(vec(contact.torque), h)
    slides = cross(arm_a, u), cross(arm_b, u), cross(arm_a, v), cross(arm_b, v)
    _set_two_rows(rows, SLIDE, lane, pair, slides, (dot(grip, u), dot(grip, v)), pair.inverse_mass)
    twisting = _set_row(rows[TWIST], lane, pair, normal, normal, dot(torque, normal))
    rows[TWIST].mass[lane] = 1 / twisting
    rolling = max(
        b.rolling_resistance * length(arm_b),
        0.0 if is_ground else a.rolling_resistance * length(arm_a),
    )
    if rolling > 0:
        _set_two_rows(rows, ROLL, lane, pair, (u, u, v, v), (dot(torque, u), dot(torque, v)), 0.0)
        bundle.rolling[lane], bundle.has_rolling = rolling, True

    bundle.a[lane], bundle.b[lane] = a.state if a.kind != STATIC else 0, b.state
    bundle.inverse_mass_a[lane], bundle.inverse_mass_b[lane] = a.inverse_mass, b.inverse_mass
    bundle.friction[lane], bundle.points = contact.friction, max(bundle.points, contact.count)
    _put_lane(bundle.normal, lane, normal)
    _put_lane(bundle.tangent, lane, u)
    _set_spring(bundle, lane, h, is_ground)


@kernel("physics")
def prepare_contacts(
    tables: Tables, tick: Tick, listing: Listing, constraints: Constraints
) -> None:
    """Fill the bundles, which must be all zeros."""
    for index in range(len(listing.sides)):
        number, lane = divmod(listing.places[index], LANES)
        head, contact = tables.contacts[listing.heads[index]], tables.contacts[listing.sides[index]]
        bundle, rows = constraints.bundles[number], constraints.rows[number * ROWS :]
        _fill_lane(tables, tick, head, contact, bundle, rows, lane)


@kernel("physics")
def keep_forces(tables: Tables, tick: Tick, listing: Listing, constraints: Constraints) -> None:
    """Store what each contact ended with, as forces, which hold for any length of substep."""
    rate = tick.substeps / tick.dt
    for index in range(len(listing.sides)):
        number, lane = divmod(listing.places[index], LANES)
        contact, bundle = tables.contacts[listing.sides[index]], constraints.bundles[number]
        rows = constraints.rows[number * ROWS :]
        normal = _lane_of(bundle.normal, lane)
        u = _lane_of(bundle.tangent, lane)
        for point in range(contact.count):
            contact.points[point, FORCE] = rows[point].impulse[lane] * rate
            contact.has_pushed |= bundle.peaks[point * LANES + lane] > 0
        v = cross(normal, u)
        grip = along(scale(u, rows[SLIDE].impulse[lane]), v, rows[SLIDE + 1].impulse[lane])
        torque = along(scale(u, rows[ROLL].impulse[lane]), v, rows[ROLL + 1].impulse[lane])
        put(contact.grip, scale(grip, rate))
        put(contact.torque, scale(along(torque, normal, rows[TWIST].impulse[lane]), rate))
