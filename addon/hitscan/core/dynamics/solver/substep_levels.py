"""Choosing how many substeps each island takes, and so how stiff its contacts are.

A soft contact of angular frequency w, whose effective mass is m, sags under a force F by

    sag = F / (m w²).

The solver is stable only while w stays in proportion to the rate of its substeps. So each contact
asks for the rate at which it sags by a small part of its thinner shape, and an island takes the
highest rate that any of its contacts asks for. F is known in two ways:

- Ahead of time, from the weight that rests on the contact. Each body shares its own weight, and
  all that it carries, among the contacts beneath it.
- From the last tick's force, which also shows wedges, levers and the swing of a chain.

A stiff spring between tangled bodies would push with millions of times their weight, and fling them
once they slip. So the same loads also limit each spring's force.

A joint asks for a rate in much the same way; see `joints.joint_edges`.

Rates come in levels, so that islands can share a batch. Each two levels double the rate.
"""

import math

from ...colliders.records import DYNAMIC, MotionRecord
from ...geometry.quaternions import quaternion, rotate
from ...geometry.vectors import ZERO, Vec3, dot, length, max_abs, normalize_or, sub, vec
from ...runtime.arrays import Ints
from ...runtime.compiler import inline, kernel
from ...runtime.records import Float32, Int32, Record, RecordArray
from ...runtime.team import parallel_for
from ...runtime.union_find import find_root
from ..edges import Edges
from ..islands import build_islands, surface_speed
from ..joints.records import CONTACT
from ..records import SEPARATION, SimulationArrays, Tick
from ..settings import (
    BUCKLING_WIDTH,
    CALM_SPEED,
    CONTACT_SOFTNESS,
    CRUSH_DEPTH,
    GRAIN,
    JAM_DEPTH,
    JAM_FORCE_FRACTION,
    JOINT_WORK,
    JOINTED_SAG,
    LEVEL_PERIOD,
    LOAD_TOLERANCE,
    MAX_FORCE_IN_LOADS,
    MAX_LOAD_PASSES,
    MAX_SPRING_FORCE,
    MAX_SUBSTEP_RATE,
    MAX_SUBSTEP_WORK,
    MEASURED_SAG,
    MIN_SUPPORT_COSINE,
    PLANNED_SAG,
    STANDARD_GRAVITY,
)
from .body_states import linear_acceleration

LEVEL_COUNT = 24
"""A number that is above every level."""


class BodyLoad(Record):
    """What is worked out for one moving body. An island's fields are valid in its root only."""

    weight: float  # in newtons
    load: float  # its weight, with all that it carries
    carried: float  # what it carries, as summed so far in one pass
    support: float  # the sum of the shares of the contacts beneath it, before they are scaled to 1
    rate: float  # island: the substeps in a second that it needs
    joint_rate: float  # island: the substeps in a second that its joints ask for
    heaviest: float  # island: the largest weight of any of its bodies
    total_weight: float  # island: that of all its bodies, under at least the standard gravity
    lowest: float  # island: with `highest`, the range of its centres' heights
    highest: float
    agitation: float  # island: the sum over its bodies of (speed / calm speed)² - 1
    edge_count: Int32  # island
    joint_count: Int32  # island: the edges that are joints
    level: Int32  # island
    has_joints: bool
    has_contacts: bool  # whether any body of its island has; this is valid in every body
    is_in_machine: bool  # likewise, whether its island has joints
    is_changing: bool  # island: whether its level must be chosen anew in this tick


class EdgeLoad(Record):
    """What is worked out for one edge."""

    edge: Int32
    upper: Int32  # with `lower`, the slots of the body that rests on the edge and of the other one
    lower: Int32
    share: Float32  # the part of the upper body's load that it takes
    approach: Float32  # the speed at which the bodies' centres close along its normal
    rate: float  # the substeps in a second that it needs


@inline
def level_factor(level: int) -> float:
    """Return the substep rate of a level, over that of level 0: 1, 1.5, 2, 3, 4, 6 and so on."""
    return ((2 + level % 2) << level // 2) / 2


@inline
def _is_free(motion: MotionRecord) -> bool:
    return motion.motion_type == DYNAMIC and motion.is_awake


@inline
def _is_calm(island: BodyLoad) -> bool:
    return island.agitation <= 0


@inline
def _measure_bodies(
    sim: SimulationArrays, tick: Tick, parents: Ints, bodies: RecordArray[BodyLoad]
) -> None:
    """Write each body's weight, and each island's height, calm and last level."""
    up = normalize_or(sub(ZERO, tick.gravity), ZERO)
    for slot in sim.moving_bodies:  # an island's root comes before its other bodies
        motion, body = sim.motions[slot], bodies[slot]
        body.weight = body.carried = body.support = body.rate = body.total_weight = 0.0
        body.joint_rate = body.heaviest = 0.0
        body.has_joints = body.has_contacts = False
        body.lowest, body.highest = math.inf, -math.inf
        body.edge_count, body.joint_count, body.level, body.agitation = 0, 0, 0, 0.0
        body.is_changing = tick.number % LEVEL_PERIOD == 1
        parents[slot] = find_root(parents, slot)
        if _is_free(motion) and motion.inverse_mass:
            island, height = bodies[parents[slot]], dot(vec(motion.position), up)
            body.weight = length(linear_acceleration(motion, tick)) / motion.inverse_mass
            island.heaviest = max(island.heaviest, body.weight)
            island.total_weight += max(body.weight, STANDARD_GRAVITY / motion.inverse_mass)
            island.lowest, island.highest = min(island.lowest, height), max(island.highest, height)
            island.level = max(island.level, motion.substep_level)
            calm_speed_squared = CALM_SPEED**2 * STANDARD_GRAVITY * motion.outer_radius
            agitation = surface_speed(motion) ** 2 / calm_speed_squared - 1
            island.agitation += agitation
            island.is_changing |= not motion.solver_index  # it had no constraint in the last tick
            island.is_changing |= agitation > 0 or max_abs(vec(motion.force)) > 0
        body.load = body.weight


@inline
def _list_changing_edges(
    edges: Edges, parents: Ints, bodies: RecordArray[BodyLoad], loads: RecordArray[EdgeLoad]
) -> int:
    """Count each island's solved edges, and take its joints' rates.

    List the contacts of the changing islands, and return how many there are.
    """
    for index in range(len(edges)):
        edge = edges[index]
        island = bodies[parents[edge.body_b]]
        island.edge_count += edge.is_solved
        island.is_changing |= edge.is_fresh
        island.has_contacts |= edge.kind == CONTACT
        if edge.kind != CONTACT:
            island.joint_count += 1
            island.joint_rate = max(island.joint_rate, edge.rate)
            island.rate = max(island.rate, edge.least_rate, edge.calm_rate * _is_calm(island))
            bodies[edge.body_a].has_joints = bodies[edge.body_b].has_joints = True
    count = 0
    for index in range(len(edges)):
        edge, loads[count].edge = edges[index], index
        is_solved_contact = edge.is_solved and edge.kind == CONTACT
        count += is_solved_contact and bodies[parents[edge.body_b]].is_changing
    return count


@inline
def _find_support(
    index: int, sim: SimulationArrays, down: Vec3, edges: Edges, loads: RecordArray[EdgeLoad]
) -> None:
    """Write which body rests on the edge of one of `loads`, and the edge's share before scaling."""
    load = loads[index]
    edge = edges[load.edge]
    a = sim.motions[edge.body_a]
    b = sim.motions[edge.body_b]
    contact = sim.contacts[edge.constraint]
    normal = rotate(quaternion(a.rotation), vec(contact.normal))
    load.upper, load.lower, load.share = edge.body_b, edge.body_b, 0.0
    load.approach = dot(sub(vec(a.linear_velocity), vec(b.linear_velocity)), normal)
    cosine = -dot(normal, down)
    if a.motion_type == DYNAMIC:
        load.upper = edge.body_b if cosine > 0 else edge.body_a
        load.lower, cosine = edge.body_a + edge.body_b - load.upper, abs(cosine)
    if cosine > MIN_SUPPORT_COSINE:
        gap = max(contact.points[0, SEPARATION], 0.0) / sim.fixtures[contact.fixture_b].slop
        load.share = cosine / (1 + gap * gap)


@inline
def _find_supports(
    sim: SimulationArrays,
    tick: Tick,
    edges: Edges,
    bodies: RecordArray[BodyLoad],
    loads: RecordArray[EdgeLoad],
) -> None:
    """Write which body rests on the edge of each of `loads`, and the share that the edge takes."""
    down = normalize_or(tick.gravity, ZERO)
    parallel_for(sim.team, len(loads), 4 * GRAIN, _find_support, (sim, down, edges, loads))
    for index in range(len(loads)):
        if loads[index].share:
            bodies[loads[index].upper].support += loads[index].share
    for index in range(len(loads)):
        if loads[index].share:
            loads[index].share /= bodies[loads[index].upper].support


@inline
def _pass_loads_down(
    sim: SimulationArrays, bodies: RecordArray[BodyLoad], loads: RecordArray[EdgeLoad]
) -> None:
    """Add to each body's load what rests on it. Each pass takes the weights one layer down."""
    for _ in range(MAX_LOAD_PASSES):
        for index in range(len(loads)):
            load = loads[index]
            if load.upper != load.lower:
                bodies[load.lower].carried += load.share * bodies[load.upper].load
        has_changed = False
        for slot in sim.moving_bodies:
            body = bodies[slot]
            has_changed |= body.weight + body.carried > body.load * (1 + LOAD_TOLERANCE)
            body.load, body.carried = body.weight + body.carried, 0.0
        if not has_changed:
            return


@inline
def _find_needed_rate(
    index: int,
    sim: SimulationArrays,
    edges: Edges,
    parents: Ints,
    bodies: RecordArray[BodyLoad],
    loads: RecordArray[EdgeLoad],
) -> None:
    """Write the substeps in a second that one of `loads` needs, and its contact's `max_force`."""
    load, edge = loads[index], edges[loads[index].edge]
    island = bodies[parents[edge.body_b]]
    a = sim.motions[edge.body_a]
    b = sim.motions[edge.body_b]
    contact = sim.contacts[edge.constraint]
    fixture_a = sim.fixtures[sim.contacts[contact.head].fixture_a]
    thickness = sim.fixtures[contact.fixture_b].thickness
    is_ground = a.motion_type != DYNAMIC
    thickness = thickness if is_ground else min(thickness, fixture_a.thickness)
    inverse_a, inverse_b = a.inverse_mass * a.is_awake, b.inverse_mass * b.is_awake
    planned_sag, height = PLANNED_SAG, island.highest - island.lowest
    if _is_calm(island) and height > 0:  # a column buckles at a strain of about (radius / height)²
        planned_sag = min(planned_sag, (BUCKLING_WIDTH * b.outer_radius / height) ** 2)
    planned = load.share * bodies[load.upper].load * (inverse_a + inverse_b) / planned_sag
    measured = contact.peak_acceleration / MEASURED_SAG[int(_is_calm(island))]
    # Bodies that are jammed press harder the stiffer they are, so a force beyond reason is cut.
    larger_load = max(bodies[load.upper].load, bodies[load.lower].load)
    if bodies[load.upper].has_joints or bodies[load.lower].has_joints:
        larger_load = max(larger_load, island.heaviest)  # any weight may reach it through a joint
    max_force = MAX_FORCE_IN_LOADS * larger_load
    if contact.peak_force > max_force:
        measured *= max_force / contact.peak_force
    is_deep = contact.points[0, SEPARATION] < -JAM_DEPTH * thickness
    least_inverse = min(inverse_a or inverse_b, inverse_b or inverse_a)
    in_loads = MAX_SPRING_FORCE[0] * max(larger_load, STANDARD_GRAVITY / least_inverse)
    spring_force = min(in_loads, MAX_SPRING_FORCE[1] * island.total_weight)
    contact.max_force = spring_force * (JAM_FORCE_FRACTION if is_deep else 1.0)
    is_in_heap = bodies[load.upper].has_joints and bodies[load.lower].has_joints
    depth = thickness * (JOINTED_SAG if is_in_heap else 1.0)
    rate: float = math.sqrt(max(planned, measured) / depth) / CONTACT_SOFTNESS[int(is_ground)][0]
    if inverse_a and inverse_b and not is_deep:
        # A body that is R times as heavy crushes a light one by about v h sqrt(R / 2).
        ratio = max(inverse_a / inverse_b, inverse_b / inverse_a)
        rate = max(rate, load.approach * math.sqrt((ratio - 1) / 2) / (CRUSH_DEPTH * thickness))
    load.rate = rate


@inline
def _choose_level(island: BodyLoad, base_rate: float) -> int:
    """Return an island's level.

    Each change of stiffness jolts a heap. So the level of a calm island never falls, and a high one
    falls only once half of it would do.
    """
    max_rate = min(MAX_SUBSTEP_RATE, MAX_SUBSTEP_WORK / max(island.edge_count, 1))
    is_heap = island.edge_count > 2 * island.joint_count
    affordable = JOINT_WORK[int(is_heap)] / max(island.edge_count, 1)
    needed = max(island.rate, min(island.joint_rate, affordable))
    if island.edge_count:
        last = base_rate * level_factor(island.level)
        if _is_calm(island) or (island.level > 2 and needed > last / 2):
            needed = max(needed, last)
    level = 0
    while (
        base_rate * level_factor(level) < needed and base_rate * level_factor(level + 1) <= max_rate
    ):
        level += 1
    return level


@kernel("physics")
def choose_substep_levels(
    sim: SimulationArrays,
    tick: Tick,
    edges: Edges,
    parents: Ints,
    bodies: RecordArray[BodyLoad],
    loads: RecordArray[EdgeLoad],
) -> None:
    """Write each moving body's island into `parents`, and the island's level into its `BodyLoad`.

    `tick.substep_rate` is that of level 0. `parents` and `bodies` have an item for each slot, and
    `loads` is scratch space with one for each edge.
    """
    build_islands(sim, edges, parents)
    _measure_bodies(sim, tick, parents, bodies)
    changing = loads[: _list_changing_edges(edges, parents, bodies, loads)]
    _find_supports(sim, tick, edges, bodies, changing)
    _pass_loads_down(sim, bodies, changing)
    arguments = sim, edges, parents, bodies, changing
    parallel_for(sim.team, len(changing), 4 * GRAIN, _find_needed_rate, arguments)
    for index in range(len(changing)):
        island = bodies[parents[edges[changing[index].edge].body_b]]
        island.rate = max(island.rate, changing[index].rate)
    for slot in sim.moving_bodies:
        if parents[slot] == slot:
            bodies[slot].level = _choose_level(bodies[slot], tick.substep_rate)
        bodies[slot].has_contacts = bodies[parents[slot]].has_contacts
        bodies[slot].is_in_machine = bodies[parents[slot]].joint_count > 0
        if sim.motions[slot].is_awake:
            sim.motions[slot].substep_level = bodies[parents[slot]].level
