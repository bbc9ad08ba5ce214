"""Estimating each joint's load before any step, so that it is stiff enough from the start.

Everything is taken to hang from the ground. A breadth-first search gives each body its depth, and a
body shares its mass, with all that hangs from it, among its joints that lead to a lesser depth. An
assembly with no joint to the ground hangs from its heaviest body.
"""

from ...geometry.vectors import ZERO, dot, length, normalize_or, sub, transform_vector, vec
from ...runtime.arrays import Array, Ints
from ...runtime.compiler import inline, kernel, subroutine
from ...runtime.records import Int32, Record, RecordArray
from ..records import SimulationArrays
from ..settings import SPAN_TENSION
from .attachment import is_dynamic_root
from .records import JointLinks, JointRecord, link_range

_UNREACHED = 2**30


class HangingBody(Record):
    """What is worked out for one dynamic root."""

    mass: float  # its own, with its share of all that hangs from it
    depth: Int32  # the fewest joints between it and `top`
    top: Int32  # the slot of the body of depth 0 from which the search reached it


@inline
def _depth_across(
    sim: SimulationArrays, joint: JointRecord, slot: int, bodies: RecordArray[HangingBody]
) -> int:
    """Return the depth of a joint's other side. That of the ground is -1."""
    other = joint.root_a + joint.root_b - slot
    if not joint.axis_count:
        return _UNREACHED + 1
    return int(bodies[other].depth) if is_dynamic_root(sim, other) else -1


@subroutine
def _search_outward(
    sim: SimulationArrays,
    joints: JointLinks,
    bodies: RecordArray[HangingBody],
    queue: Ints,
    head: int,
    tail: int,
) -> int:
    """Continue a breadth-first search of the bodies in `queue[head:tail]`. Return its new tail."""
    while head < tail:
        slot, head = queue[head], head + 1
        start, end = link_range(joints, slot)
        for index in joints.links[start:end]:
            joint = joints.records[index]
            if _depth_across(sim, joint, slot, bodies) == _UNREACHED:
                other = joint.root_a + joint.root_b - slot
                bodies[other].depth, bodies[other].top = bodies[slot].depth + 1, bodies[slot].top
                queue[tail], tail = other, tail + 1
    return tail


@inline
def _is_mid_span(sim: SimulationArrays, slot: int, top: int, other_top: int) -> bool:
    """Return whether a body lies between two bodies that hang from the ground."""
    here = vec(sim.motions[slot].position)
    there, opposite = vec(sim.motions[top].position), vec(sim.motions[other_top].position)
    return dot(sub(there, here), sub(opposite, here)) < 0


@subroutine
def _pass_mass_up(
    sim: SimulationArrays, joints: JointLinks, bodies: RecordArray[HangingBody], slot: int
) -> None:
    """Share a body's mass among the joints that it hangs from, and write their `load_ratio`."""
    body, ways, (start, end) = bodies[slot], 0, link_range(joints, slot)
    for index in joints.links[start:end]:
        ways += _depth_across(sim, joints.records[index], slot, bodies) < body.depth
    for index in joints.links[start:end]:
        joint = joints.records[index]
        depth, other = _depth_across(sim, joint, slot, bodies), joint.root_a + joint.root_b - slot
        if depth < body.depth:
            inverse = sim.motions[slot].inverse_mass
            if depth >= 0:
                bodies[other].mass += body.mass / ways
                inverse += sim.motions[other].inverse_mass
            joint.load_ratio = body.mass / ways * inverse
        if 0 <= depth <= body.depth and _is_mid_span(sim, slot, body.top, bodies[other].top):
            joint.load_ratio = max(joint.load_ratio, SPAN_TENSION * 4 * body.depth)


@inline
def _leverage_on(sim: SimulationArrays, root: int, anchor: Array) -> float:
    """Return r / I for a body that is pulled at an anchor, summed over both ways that it swings."""
    if not is_dynamic_root(sim, root):
        return 0.0
    inverse, along = sim.motions[root].inverse_inertia, normalize_or(vec(anchor), ZERO)
    trace: float = inverse[0, 0] + inverse[1, 1] + inverse[2, 2]
    return length(vec(anchor)) * (trace - dot(along, transform_vector(inverse, along)))


@kernel("physics")
def plan_joint_loads(
    sim: SimulationArrays,
    joints: JointLinks,
    by_mass: Ints,
    bodies: RecordArray[HangingBody],
    queue: Ints,
) -> None:
    """Write each attached joint's `load_ratio` and its `leverage`.

    `by_mass` holds the dynamic roots, heaviest first. `bodies` and `queue` are scratch space with
    an item for each slot.
    """
    count = 0
    for slot in by_mass:
        body = bodies[slot]
        body.depth, body.top, body.mass = _UNREACHED, slot, 1 / sim.motions[slot].inverse_mass
    for slot in by_mass:
        start, end = link_range(joints, slot)
        for index in joints.links[start:end]:
            joint = joints.records[index]
            joint.load_ratio, joint.leverage = 1.0, _leverage_on(sim, joint.root_a, joint.anchor_a)
            joint.leverage += _leverage_on(sim, joint.root_b, joint.anchor_b)
            if _depth_across(sim, joint, slot, bodies) < 0 and bodies[slot].depth:
                bodies[slot].depth, queue[count], count = 0, slot, count + 1
    count = _search_outward(sim, joints, bodies, queue, 0, count)
    for slot in by_mass:
        if bodies[slot].depth == _UNREACHED:
            bodies[slot].depth, queue[count] = 0, slot
            count = _search_outward(sim, joints, bodies, queue, count, count + 1)
    for item in range(count - 1, -1, -1):
        _pass_mass_up(sim, joints, bodies, int(queue[item]))
