"""Writing each contact manifold into its lane before the substeps, and reading it back after.

`contact_constraints` gives the Jacobian and the effective mass of each row that is written here.
"""

import math
from typing import NamedTuple

from ...colliders.records import DYNAMIC, STATIC, MotionRecord
from ...geometry.vectors import (
    ZERO,
    Affine,
    Vec3,
    add,
    add_scaled,
    any_perpendicular,
    apply_linear,
    cross,
    dot,
    length,
    multiply_components,
    put,
    row,
    scale,
    sub,
    vec,
)
from ...runtime.arrays import Array
from ...runtime.compiler import inline, subroutine
from ...runtime.memory import stack_array
from ...runtime.records import Double3, Record, RecordArray
from ...runtime.simd import LANES
from ...settings import CONTACT_SOFTNESS, RESTITUTION_THRESHOLD, SLOP_FRACTION
from ..edges import ConstraintEdge, Edges
from ..locks import inverse_masses
from ..records import (
    ANCHOR_A,
    ANCHOR_B,
    MAX_MANIFOLD_POINTS,
    NORMAL_FORCE,
    SEPARATION,
    Contact,
    SimulationArrays,
    Tick,
    body_pose,
    local_anchor,
)
from .contact_constraints import (
    FRICTION_ROW,
    ROLLING_ROW,
    ROWS_PER_BUNDLE,
    TWIST_ROW,
    ContactConstraints,
    JacobianRow,
    WideContact,
)
from .softness import make_softness


class _LeverArm(Record):
    """The vector from body B's centre of mass to one contact point, in world space."""

    arm: Double3


_new_arms = stack_array(_LeverArm, MAX_MANIFOLD_POINTS)


class _InverseMasses(NamedTuple):
    """The inverse inertias of two bodies in world space, and the sum of their inverse masses."""

    inertia_a: Affine
    inertia_b: Affine
    linear: Vec3


@inline
def _write_lane(vectors: Array, lane: int, vector: Vec3) -> None:
    """Write one lane of a record's field of eight vectors."""
    vectors[lane], vectors[LANES + lane], vectors[2 * LANES + lane] = vector


@inline
def _read_lane(vectors: Array, lane: int) -> Vec3:
    """Return one lane of a record's field of eight vectors."""
    return float(vectors[lane]), float(vectors[LANES + lane]), float(vectors[2 * LANES + lane])


@inline
def _inverse_inertia_world(motion: MotionRecord) -> Affine:
    matrix = motion.inverse_inertia_world
    return Affine(row(matrix, 0), row(matrix, 1), row(matrix, 2), ZERO)


@inline
def _velocity_at(motion: MotionRecord, arm: Vec3) -> Vec3:
    """Return the velocity of the point at `arm` from a body's centre of mass: v + w x arm."""
    if motion.motion_type == STATIC:
        return ZERO
    return add(vec(motion.linear_velocity), cross(vec(motion.angular_velocity), arm))


@inline
def _effective_mass(k: float) -> float:
    """Return 1 / k for a row's k = J M^-1 J^T, or 0 if locks leave the row nothing to move."""
    return 1 / k if k > 0 else 0.0


@inline
def _linear_response(inverse: _InverseMasses, direction: Vec3) -> float:
    """Return the linear part of J M^-1 J^T for a row along a unit direction."""
    return dot(multiply_components(direction, direction), inverse.linear)


@inline
def _prepare_row(
    target: JacobianRow,
    lane: int,
    inverse: _InverseMasses,
    angular_a: Vec3,
    angular_b: Vec3,
    impulse: float,
) -> float:
    """Write a row's lane, except its effective mass. Return the angular part of J M^-1 J^T."""
    response_a = apply_linear(inverse.inertia_a, angular_a)
    response_b = apply_linear(inverse.inertia_b, angular_b)
    _write_lane(target.angular_a, lane, angular_a)
    _write_lane(target.angular_b, lane, angular_b)
    _write_lane(target.response_a, lane, response_a)
    _write_lane(target.response_b, lane, response_b)
    target.impulse[lane] = impulse
    return dot(angular_a, response_a) + dot(angular_b, response_b)


@inline
def _prepare_row_pair(
    rows: RecordArray[JacobianRow],
    first: int,
    lane: int,
    inverse: _InverseMasses,
    angular: tuple[Vec3, Vec3, Vec3, Vec3],
    impulses: tuple[float, float],
    k_linear: float,
) -> None:
    """Write one lane of two rows, u and v, whose impulses are clamped together.

    `angular` holds the Jacobian's parts for A and B of row u, and then of row v. So that neither
    direction is favoured, the rows share one effective mass: 1 over the larger eigenvalue of their
    2 x 2 matrix K = J M^-1 J^T. `k_linear` is what the linear parts add to K's diagonal.
    """
    row_u, row_v = rows[first], rows[first + 1]
    k_uu = _prepare_row(row_u, lane, inverse, angular[0], angular[1], impulses[0])
    k_vv = _prepare_row(row_v, lane, inverse, angular[2], angular[3], impulses[1])
    k_uv = dot(angular[0], _read_lane(row_v.response_a, lane))
    k_uv += dot(angular[1], _read_lane(row_v.response_b, lane))
    eigenvalue = (k_uu + k_vv) / 2 + math.sqrt(((k_uu - k_vv) / 2) ** 2 + k_uv**2)
    row_u.effective_mass[lane] = row_v.effective_mass[lane] = _effective_mass(k_linear + eigenvalue)


@inline
def _measure_points(
    contact: Contact, pose_a: Affine, pose_b: Affine, normal: Vec3, arms: RecordArray[_LeverArm]
) -> float:
    """Update each point's separation, write its arm into `arms`, and return the least separation.

    An arm ends on B's surface, or on A's if the point penetrates.
    """
    a_to_b, deepest = sub(pose_b.translation, pose_a.translation), math.inf
    for point in range(contact.point_count):
        arm_b = apply_linear(pose_b, local_anchor(contact, point, ANCHOR_B))
        arm_a = apply_linear(pose_a, local_anchor(contact, point, ANCHOR_A))
        separation = dot(sub(add(a_to_b, arm_b), arm_a), normal)
        put(arms[point].arm, add_scaled(arm_b, normal, -min(separation, 0.0)))
        contact.points[point, SEPARATION], deepest = separation, min(deepest, separation)
    return deepest


@subroutine
def _prepare_manifold(
    sim: SimulationArrays,
    tick: Tick,
    edge: ConstraintEdge,
    bundle: WideContact,
    rows: RecordArray[JacobianRow],
    lane: int,
) -> None:
    """Write an edge's manifold into one lane of a bundle, and of the bundle's `rows`.

    The impulses start from the last tick's forces. Friction acts at the friction centre: the mean
    of the points, weighted toward those that touch.
    """
    contact = sim.contacts[edge.constraint]
    a = sim.motions[edge.body_a]
    b = sim.motions[edge.body_b]
    pose_a = body_pose(a)
    pose_b = body_pose(b)
    h = tick.dt / tick.substeps
    is_ground = a.motion_type != DYNAMIC
    inverse_mass = add(inverse_masses(a), inverse_masses(b))
    inverse = _InverseMasses(_inverse_inertia_world(a), _inverse_inertia_world(b), inverse_mass)
    normal = apply_linear(pose_a, vec(contact.normal))
    a_to_b = sub(pose_b.translation, pose_a.translation)
    arms = _new_arms()
    deepest = _measure_points(contact, pose_a, pose_b, normal, arms)
    if sim.fixtures[sim.contacts[contact.head].fixture_a].mesh:
        b.mesh_penetration = max(b.mesh_penetration, -deepest)

    slop = SLOP_FRACTION * sim.fixtures[contact.fixture_b].margin
    closing_gravity = -dot(tick.gravity, normal) * b.gravity_scale * is_ground
    weighted_arms, total_weight, contact.approach_speed = ZERO, 0.0, -math.inf
    for point in range(contact.point_count):
        arm_b = vec(arms[point].arm)
        separation = contact.points[point, SEPARATION]
        item = point * LANES + lane
        arm_a, impulse = add(a_to_b, arm_b), contact.points[point, NORMAL_FORCE] * h
        angular_a, angular_b = cross(arm_a, normal), cross(arm_b, normal)
        k_angular = _prepare_row(rows[point], lane, inverse, angular_a, angular_b, impulse)
        rows[point].effective_mass[lane] = _effective_mass(
            _linear_response(inverse, normal) + k_angular
        )
        bundle.base_separations[item] = bundle.separations[item] = separation
        approach = dot(sub(_velocity_at(a, arm_a), _velocity_at(b, arm_b)), normal)
        contact.approach_speed = max(contact.approach_speed, approach)
        if approach > RESTITUTION_THRESHOLD and contact.restitution > 0:
            # The point bounces at the speed that it has once it has fallen across the gap.
            impact_speed = math.sqrt(max(approach**2 + 2 * closing_gravity * separation, 0.0))
            bundle.restitution_speeds[item] = contact.restitution * impact_speed
            bundle.has_restitution = True
        weight = 1 / (slop + max(separation, 0.0) - max(deepest, 0.0)) ** 2
        weighted_arms = add_scaled(weighted_arms, arm_b, weight)
        total_weight = total_weight + weight

    arm_b = scale(weighted_arms, 1 / total_weight)
    for point in range(contact.point_count):
        bundle.lever_arms[point * LANES + lane] = length(sub(vec(arms[point].arm), arm_b))
    u, arm_a = any_perpendicular(normal), add(a_to_b, arm_b)
    v = cross(normal, u)
    linear_impulse = scale(vec(contact.friction_force), h)
    angular_impulse = scale(vec(contact.friction_torque), h)
    angular = cross(arm_a, u), cross(arm_b, u), cross(arm_a, v), cross(arm_b, v)
    impulses = dot(linear_impulse, u), dot(linear_impulse, v)
    k_linear = max(_linear_response(inverse, u), _linear_response(inverse, v))
    _prepare_row_pair(rows, FRICTION_ROW, lane, inverse, angular, impulses, k_linear)
    k_twist = _prepare_row(
        rows[TWIST_ROW], lane, inverse, normal, normal, dot(angular_impulse, normal)
    )
    rows[TWIST_ROW].effective_mass[lane] = _effective_mass(k_twist)
    rolling_resistance = max(
        b.rolling_resistance * length(arm_b),
        0.0 if is_ground else a.rolling_resistance * length(arm_a),
    )
    if rolling_resistance > 0:
        impulses = dot(angular_impulse, u), dot(angular_impulse, v)
        _prepare_row_pair(rows, ROLLING_ROW, lane, inverse, (u, u, v, v), impulses, 0.0)
        bundle.rolling_resistance[lane], bundle.has_rolling = rolling_resistance, True

    bundle.index_a[lane] = a.solver_index if a.motion_type != STATIC else 0
    bundle.index_b[lane] = b.solver_index
    _write_lane(bundle.inverse_mass_a, lane, inverse_masses(a))
    _write_lane(bundle.inverse_mass_b, lane, inverse_masses(b))
    bundle.friction[lane] = contact.friction
    bundle.point_count = max(bundle.point_count, contact.point_count)
    _write_lane(bundle.normal, lane, normal)
    _write_lane(bundle.tangent, lane, u)
    hertz, damping_ratio = CONTACT_SOFTNESS[int(is_ground)]
    bundle.bias_rate[lane], bundle.mass_scale[lane] = make_softness(hertz, damping_ratio, h)


@inline
def prepare_contacts(
    sim: SimulationArrays, tick: Tick, edges: Edges, contacts: ContactConstraints
) -> None:
    """Write the manifold of each solved edge into its lane of `contacts`, which must be zeros."""
    for index in range(len(edges)):
        edge = edges[index]
        if edge.is_solved:
            number, lane = divmod(edge.lane, LANES)
            rows = contacts.rows[number * ROWS_PER_BUNDLE :]
            _prepare_manifold(sim, tick, edge, contacts.bundles[number], rows, lane)


@inline
def _tangential_impulse(
    rows: RecordArray[JacobianRow], first: int, lane: int, u: Vec3, v: Vec3
) -> Vec3:
    """Return the impulses of rows `first` and `first + 1` as one vector along tangents u and v."""
    return add_scaled(scale(u, rows[first].impulse[lane]), v, rows[first + 1].impulse[lane])


@subroutine
def store_contact_impulses(
    sim: SimulationArrays, tick: Tick, edges: Edges, contacts: ContactConstraints
) -> None:
    """Copy the final impulses of each solved edge back to its `Contact`, for warm starting.

    They are stored as forces, which hold for any length of substep.
    """
    inverse_h = tick.substeps / tick.dt
    for index in range(len(edges)):
        edge = edges[index]
        if not edge.is_solved:
            continue
        number, lane = divmod(edge.lane, LANES)
        contact, bundle = sim.contacts[edge.constraint], contacts.bundles[number]
        rows = contacts.rows[number * ROWS_PER_BUNDLE :]
        normal = _read_lane(bundle.normal, lane)
        u = _read_lane(bundle.tangent, lane)
        for point in range(contact.point_count):
            contact.points[point, NORMAL_FORCE] = rows[point].impulse[lane] * inverse_h
            contact.had_impulse |= bundle.max_normal_impulses[point * LANES + lane] > 0
        v = cross(normal, u)
        linear_impulse = _tangential_impulse(rows, FRICTION_ROW, lane, u, v)
        rolling = _tangential_impulse(rows, ROLLING_ROW, lane, u, v)
        angular_impulse = add_scaled(rolling, normal, rows[TWIST_ROW].impulse[lane])
        put(contact.friction_force, scale(linear_impulse, inverse_h))
        put(contact.friction_torque, scale(angular_impulse, inverse_h))
