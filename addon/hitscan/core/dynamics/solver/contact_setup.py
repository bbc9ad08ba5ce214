"""Writing each contact manifold into its lane before the substeps, and reading it back after."""

import math

from ...colliders.records import DYNAMIC, KINEMATIC, STATIC, MotionRecord
from ...geometry.vectors import (
    ZERO,
    Vec3,
    add,
    add_scaled,
    any_perpendicular,
    apply_linear,
    cross,
    dot,
    put,
    scale,
    sub,
    vec,
)
from ...runtime.arrays import Array
from ...runtime.compiler import inline, subroutine
from ...runtime.memory import fill_with_zeros, prefetch
from ...runtime.records import RecordArray
from ...runtime.simd import LANES
from ..edges import ConstraintEdge, Edges
from ..islands import surface_speed
from ..records import (
    ANCHOR_A,
    ANCHOR_B,
    NORMAL_FORCE,
    NULL_INDEX,
    SEPARATION,
    Contact,
    SimulationArrays,
    Tick,
    body_pose,
    local_anchor,
    velocity_at,
)
from ..settings import (
    CONTACT_SOFTNESS,
    CRUSHING_RATIO,
    DEPENETRATION_RATE,
    IMPACT_TOLERANCE,
    JAM_ACCELERATION,
    JAM_DEPTH,
    JAM_TICKS,
    MAX_DEPENETRATION_SPEED,
    MIN_BOUNCE_GRAVITY,
    PLASTIC_THRESHOLD,
    RESTITUTION_THRESHOLD,
    STANDARD_GRAVITY,
)
from .body_states import load_carrier_state
from .contact_constraints import (
    FRICTION_ROW,
    ROLLING_ROW,
    ROWS_PER_BUNDLE,
    TWIST_ROW,
    ContactConstraints,
    JacobianRow,
    WideContact,
    WideManifold,
)
from .contact_rows import write_rows
from .regions import Schedule, for_each_bundle
from .softness import Softness, make_softness
from .wide_vectors import read_lane, write_lane


@inline
def _measure_points(
    contact: Contact, a: MotionRecord, b: MotionRecord, manifold: WideManifold, lane: int
) -> tuple[Vec3, float]:
    """Update a contact's separations and approach speed, and write its arms into a lane.

    An arm ends on B's surface, or on A's if the point penetrates. Return the normal in world space,
    and the least separation.
    """
    pose_a, pose_b = body_pose(a), body_pose(b)
    normal, deepest, fastest = apply_linear(pose_a, vec(contact.normal)), math.inf, -math.inf
    between_centres = dot(sub(pose_b.translation, pose_a.translation), normal)
    spin_a = vec(a.angular_velocity) if a.motion_type != STATIC else ZERO
    closing_for_arm = cross(normal, sub(spin_a, vec(b.angular_velocity)))
    for point in range(contact.point_count):
        arm = apply_linear(pose_b, local_anchor(contact, point, ANCHOR_B))
        on_a = dot(local_anchor(contact, point, ANCHOR_A), vec(contact.normal))
        separation = contact.points[point, SEPARATION] = between_centres + dot(arm, normal) - on_a
        write_lane(manifold.arms[point], lane, add_scaled(arm, normal, -min(separation, 0.0)))
        deepest, fastest = min(deepest, separation), max(fastest, dot(arm, closing_for_arm))
    closing = sub(velocity_at(a, pose_b.translation), vec(b.linear_velocity))
    contact.approach_speed = dot(closing, normal) + fastest
    return normal, deepest


@inline
def _is_simultaneous(motion: MotionRecord, time: float) -> bool:
    """Note the time of an impact on a body, in ticks. Return whether the last was at that time."""
    last, motion.impact_time = motion.impact_time, time
    return abs(last - time) < IMPACT_TOLERANCE and time < 1


@subroutine
def _note_strike(a: MotionRecord, b: MotionRecord, is_jammed: bool) -> None:
    """Tell each dynamic body of a fast or a deep contact how fast the other one is."""
    ticks = JAM_TICKS * is_jammed
    b.jam_ticks = max(b.jam_ticks, ticks)
    if a.motion_type != STATIC:
        b.struck_speed = max(b.struck_speed, surface_speed(a))
    if a.motion_type == DYNAMIC:
        a.jam_ticks, a.struck_speed = max(a.jam_ticks, ticks), max(a.struck_speed, surface_speed(b))


@subroutine
def _classify_impact(
    sim: SimulationArrays, tick: Tick, edge: ConstraintEdge, bundle: WideContact, deepest: float
) -> None:
    """Mark a fast contact for `impacts` if one pass of the solver would get it visibly wrong.

    That is so for a flat landing, for two impacts on one body at once, and for a heavy body that
    strikes a light one. `deepest` is the contact's least separation.
    """
    contact = sim.contacts[edge.constraint]
    a = sim.motions[edge.body_a]
    b = sim.motions[edge.body_b]
    if a.motion_type == DYNAMIC:
        ratio = a.inverse_mass / b.inverse_mass
        bundle.is_chained |= max(ratio, 1 / ratio) > CRUSHING_RATIO
    if contact.peak_force:
        return
    time, slop = deepest / contact.approach_speed / tick.dt, sim.fixtures[contact.fixture_b].slop
    bundle.is_chained |= _is_simultaneous(b, time)
    bundle.is_chained |= a.motion_type == DYNAMIC and _is_simultaneous(a, time)
    level_count = 0
    for point in range(contact.point_count):
        level_count += contact.points[point, SEPARATION] < deepest + slop
    if level_count > 1 and deepest >= -slop and time < 1:
        bundle.takes_impacts[edge.lane % LANES] = bundle.has_impacts = True


@inline
def _write_manifold(
    sim: SimulationArrays,
    tick: Tick,
    edge: ConstraintEdge,
    contacts: ContactConstraints,
    softness: Softness,
) -> None:
    """Write an edge's manifold into its lane, with the last tick's forces as its impulses."""
    number, lane = divmod(edge.lane, LANES)
    bundle, manifold = contacts.bundles[number], contacts.manifolds[number]
    contact = sim.contacts[edge.constraint]
    a = sim.motions[edge.body_a]
    b = sim.motions[edge.body_b]
    head = sim.contacts[contact.head]
    h = tick.dt / tick.substeps
    is_ground = a.motion_type != DYNAMIC
    fixture_a, fixture_b = sim.fixtures[head.fixture_a], sim.fixtures[head.fixture_b]
    normal, deepest = _measure_points(contact, a, b, manifold, lane)
    if fixture_a.mesh:
        b.mesh_penetration = max(b.mesh_penetration, -deepest)
    slop = min(fixture_a.slop, fixture_b.slop)
    for point in range(contact.point_count):
        separation, item = contact.points[point, SEPARATION], point * LANES + lane
        bundle.base_separations[item] = bundle.separations[item] = separation
        manifold.normal_impulses[item] = contact.points[point, NORMAL_FORCE] * h
        nearness = slop / (slop + max(separation, 0.0) - max(deepest, 0.0))
        manifold.weights[item] = nearness * nearness
    write_lane(manifold.linear_impulse, lane, scale(vec(contact.friction_force), h))
    write_lane(manifold.angular_impulse, lane, scale(vec(contact.friction_torque), h))
    write_lane(bundle.normal, lane, normal)
    write_lane(bundle.tangent, lane, any_perpendicular(normal))
    bundle.index_a[lane], bundle.index_b[lane] = edge.state_a, b.solver_index
    bundle.point_count = max(bundle.point_count, contact.point_count)
    bundle.friction[lane], manifold.rolling_b[lane] = contact.friction, b.rolling_resistance
    speed_scale, gravity = b.speed_scale, -dot(tick.gravity, normal)
    if is_ground:  # the state that stands for it is at B's centre, so `a_to_b` stays 0
        bundle.closing_gravity[lane] = gravity * b.gravity_scale
    else:
        a_to_b = add(sub(vec(b.position), vec(a.position)), vec(head.lead))
        write_lane(manifold.a_to_b, lane, a_to_b)
        manifold.rolling_a[lane] = a.rolling_resistance
        speed_scale = min(speed_scale, a.speed_scale)
    bundle.has_rolling |= manifold.rolling_a[lane] + manifold.rolling_b[lane] > 0

    push = max(-deepest, slop) * DEPENETRATION_RATE / speed_scale
    bundle.bias_rate[lane], bundle.mass_scale[lane] = softness
    bundle.max_push[lane] = min(push, MAX_DEPENETRATION_SPEED * speed_scale)
    gravity_factor = min(max(abs(gravity) * (1 / STANDARD_GRAVITY), MIN_BOUNCE_GRAVITY), 1.0)
    threshold = RESTITUTION_THRESHOLD * speed_scale * math.sqrt(gravity_factor)
    bundle.bounce_threshold[lane] = threshold * (1.0 if contact.restitution else PLASTIC_THRESHOLD)
    if contact.restitution:
        bundle.restitution[lane] = contact.restitution
        bundle.takes_impacts[lane] = bundle.has_impacts = True
    is_deep = deepest < -JAM_DEPTH * min(fixture_a.thickness, fixture_b.thickness)
    is_fast, max_force = contact.approach_speed > threshold, float(contact.max_force)
    if is_deep:  # enough, at least, to open the overlap
        max_force = max(max_force, JAM_ACCELERATION / (a.inverse_mass + b.inverse_mass))
    bundle.max_bias[lane] = max_force * h * (1 / softness.mass_scale - 1)
    if is_deep or is_fast:
        _note_strike(a, b, is_deep)
    bundle.is_closing |= contact.approach_speed > threshold / 2
    if is_fast:
        _classify_impact(sim, tick, edge, bundle, deepest)


@inline
def _contact_softness(tick: Tick, is_ground: bool) -> Softness:
    """Return the softness of the contacts with the ground, or of those between dynamic bodies."""
    frequency, damping_ratio = CONTACT_SOFTNESS[int(is_ground)]
    return make_softness(frequency * tick.substep_rate, damping_ratio, tick.dt / tick.substeps)


@inline
def _lane_count(contacts: ContactConstraints, index: int) -> int:
    """Return the number of lanes of a bundle that hold a manifold, which are its first."""
    count = 0
    for lane in range(LANES):
        count += contacts.lane_edges[index * LANES + lane] != NULL_INDEX
    return count


@inline
def _prefetch_ahead(
    sim: SimulationArrays, edges: Edges, contacts: ContactConstraints, lane: int
) -> None:
    """Start to load the contact of a later lane, since those of a colour lie far apart."""
    ahead = contacts.lane_edges[min(lane + LANES // 2, len(contacts.lane_edges) - 1)]
    prefetch(sim.contacts[edges[max(ahead, 0)].constraint])


@inline
def _prepare_bundle(
    index: int,
    sim: SimulationArrays,
    tick: Tick,
    edges: Edges,
    contacts: ContactConstraints,
    states: Array,
    softnesses: tuple[Softness, Softness],
) -> None:
    """Write a bundle's manifolds and its rows. `softnesses` has that for the ground second."""
    fill_with_zeros(contacts.bundles[index : index + 1])
    fill_with_zeros(contacts.manifolds[index : index + 1])
    for lane in range(index * LANES, index * LANES + _lane_count(contacts, index)):
        _prefetch_ahead(sim, edges, contacts, lane)
        edge = edges[contacts.lane_edges[lane]]
        a = sim.motions[edge.body_a]
        softness = softnesses[0] if a.motion_type == DYNAMIC else softnesses[1]
        _write_manifold(sim, tick, edge, contacts, softness)
        if a.motion_type == KINEMATIC:
            load_carrier_state(a, sim.motions[edge.body_b], tick, states, edge.state_a)
    write_rows(contacts, states, index)


@subroutine
def prepare_contacts(
    schedule: Schedule,
    sim: SimulationArrays,
    tick: Tick,
    edges: Edges,
    contacts: ContactConstraints,
    states: Array,
) -> None:
    """Write the manifold of each edge into its lane of `contacts`, and every bundle's rows.

    `states` must hold the dynamic bodies. Those that stand for kinematic ones are written here.
    """
    for lane in range(len(contacts.lane_edges)):
        contacts.lane_edges[lane] = NULL_INDEX
    for index in range(len(edges)):
        contacts.lane_edges[edges[index].lane] = index
    softnesses = _contact_softness(tick, False), _contact_softness(tick, True)
    for_each_bundle(schedule, _prepare_bundle, (sim, tick, edges, contacts, states, softnesses))


@inline
def _tangential_impulse(
    rows: RecordArray[JacobianRow], first: int, lane: int, u: Vec3, v: Vec3
) -> Vec3:
    """Return the impulses of rows `first` and `first + 1` as one vector along tangents u and v."""
    return add_scaled(scale(u, rows[first].impulse[lane]), v, rows[first + 1].impulse[lane])


@subroutine
def _forget_forces(contact: Contact) -> None:
    put(contact.friction_force, ZERO)
    put(contact.friction_torque, ZERO)
    contact.peak_force = contact.peak_acceleration = 0.0
    for point in range(contact.point_count):
        contact.points[point, NORMAL_FORCE] = 0.0


@inline
def _store_impulses(
    sim: SimulationArrays, tick: Tick, edge: ConstraintEdge, contacts: ContactConstraints
) -> None:
    """Do `store_contact_impulses` for one edge."""
    (number, lane), inverse_h = divmod(edge.lane, LANES), tick.substeps / tick.dt
    contact, bundle = sim.contacts[edge.constraint], contacts.bundles[number]
    rows = contacts.rows[number * ROWS_PER_BUNDLE :]
    normal = read_lane(bundle.normal, lane)
    u = read_lane(bundle.tangent, lane)
    contact.peak_force = contact.peak_acceleration = 0.0
    for point in range(contact.point_count):
        force = contact.points[point, NORMAL_FORCE] = rows[point].impulse[lane] * inverse_h
        mass = rows[point].effective_mass[lane]
        if force > contact.peak_force and mass > 0:
            contact.peak_force, contact.peak_acceleration = force, force / mass
        contact.had_impulse |= bundle.max_normal_impulses[point * LANES + lane] > 0
    a, b = sim.motions[edge.body_a], sim.motions[edge.body_b]
    if a.motion_type == KINEMATIC and contact.had_impulse:
        put(b.carried_position, scale(velocity_at(a, vec(b.position)), tick.dt))
    v = cross(normal, u)
    linear_impulse = _tangential_impulse(rows, FRICTION_ROW, lane, u, v)
    rolling = _tangential_impulse(rows, ROLLING_ROW, lane, u, v) if bundle.has_rolling else ZERO
    angular_impulse = add_scaled(rolling, normal, rows[TWIST_ROW].impulse[lane])
    put(contact.friction_force, scale(linear_impulse, inverse_h))
    put(contact.friction_torque, scale(angular_impulse, inverse_h))
    if not abs(linear_impulse[0]) < math.inf:  # so that no NaN outlives the tick
        _forget_forces(contact)


@inline
def _store_bundle(
    index: int, sim: SimulationArrays, tick: Tick, edges: Edges, contacts: ContactConstraints
) -> None:
    for lane in range(index * LANES, index * LANES + _lane_count(contacts, index)):
        _prefetch_ahead(sim, edges, contacts, lane)
        _store_impulses(sim, tick, edges[contacts.lane_edges[lane]], contacts)


@subroutine
def store_contact_impulses(
    schedule: Schedule,
    sim: SimulationArrays,
    tick: Tick,
    edges: Edges,
    contacts: ContactConstraints,
) -> None:
    """Copy the final impulses of each edge back to its `Contact`, for warm starting.

    They are stored as forces, which hold for any length of substep.
    """
    for_each_bundle(schedule, _store_bundle, (sim, tick, edges, contacts))
