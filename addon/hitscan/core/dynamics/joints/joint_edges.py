"""The edges of the joints in one tick, and the substeps that each asks for.

A joint is a stiff spring of angular frequency w, which opens by a / w² when its force accelerates
its bodies apart by a. As for a contact, w is in proportion to the rate of substeps. So a joint asks
for the rate at which it opens by `JOINT_SAG` of its size: ahead of time from the weight that hangs
on it, and afterwards from its error in the last tick.
"""

import math

from ...colliders.records import DYNAMIC, MotionRecord
from ...geometry.vectors import length, vec
from ...runtime.compiler import inline, kernel
from ..edges import ConstraintEdge, Edges
from ..islands import has_velocity, wake_body
from ..records import NULL_INDEX, SimulationArrays, Tick
from ..settings import (
    CRUSHING_RATIO,
    JERK_SAG,
    JOINT_LOADS,
    JOINT_SAG,
    JOINT_SOFTNESS,
    MIN_JOINT_RATE,
    RATE_CUTS,
    STANDARD_GRAVITY,
)
from .attachment import is_dynamic_root
from .records import BALL, FIRST_ANGLE, POINT, JointLinks, JointMotion, JointRecord


@inline
def _wake_by(sleeper: MotionRecord, other: MotionRecord) -> None:
    """Wake a sleeping body if the other body of its joint is an awake dynamic one, or moves."""
    is_moving = other.is_awake and (other.motion_type == DYNAMIC or has_velocity(other))
    if is_moving and not sleeper.is_awake and sleeper.motion_type == DYNAMIC:
        sleeper.is_disturbing = not sleeper.slept_with_island
        wake_body(sleeper)


@inline
def _is_point_constraint(joint: JointRecord) -> bool:
    """Return whether a joint only holds two points together, and never breaks."""
    is_breakable = min(joint.break_force, joint.break_torque) < math.inf
    return joint.kind == BALL and joint.axis_count == FIRST_ANGLE and not is_breakable


@inline
def _jerk_rate(joint: JointRecord, a: MotionRecord, b: MotionRecord) -> float:
    """Return the substeps in a second that a joint needs if its heavier body may jerk it taut.

    At a speed v, a body that is R times as heavy as the other opens a joint by about v sqrt(R) / w.
    """
    heavy, light = (a, b) if a.inverse_mass < b.inverse_mass else (b, a)
    if heavy.motion_type != DYNAMIC or light.inverse_mass < CRUSHING_RATIO * heavy.inverse_mass:
        return 0.0
    opening = length(vec(heavy.linear_velocity)) * math.sqrt(
        light.inverse_mass / heavy.inverse_mass
    )
    return opening / (JERK_SAG * joint.size)


@inline
def _write_rates(
    edge: ConstraintEdge, joint: JointRecord, motion: JointMotion, gravity: float, jerk_rate: float
) -> None:
    """Write the substeps in a second that a joint asks for.

    Joints that cannot all be met stay open however stiff they are, so an error counts only as far
    as the largest of `JOINT_LOADS` explains it.
    """
    per_gravity = joint.load_ratio / (JOINT_SAG * joint.size * JOINT_SOFTNESS[0] ** 2)
    most = math.sqrt(per_gravity * JOINT_LOADS[1] * max(gravity, STANDARD_GRAVITY))
    planned = max(math.sqrt(per_gravity * JOINT_LOADS[0] * gravity), MIN_JOINT_RATE)
    peak = max(min(motion.peak_rate, most), jerk_rate)
    edge.rate, edge.calm_rate = max(planned, peak), min(motion.needed_rate, most)
    edge.least_rate = max(planned / RATE_CUTS[0], peak / RATE_CUTS[1])


@kernel("physics")
def list_joint_edges(sim: SimulationArrays, tick: Tick, joints: JointLinks, edges: Edges) -> int:
    """Wake bodies across joints, write the edges of those with one awake, and return how many."""
    count, gravity = 0, length(tick.gravity)
    for index in range(len(joints.records)):
        joint, motion = joints.records[index], joints.motions[index]
        if not (joint.is_attached and joint.axis_count) or motion.is_broken:
            continue
        body_b = joint.root_b if is_dynamic_root(sim, joint.root_b) else joint.root_a
        body_a = joint.root_a + joint.root_b - body_b
        body_a = body_b if body_a == NULL_INDEX else body_a
        a, b = sim.motions[body_a], sim.motions[body_b]
        _wake_by(a, b)
        _wake_by(b, a)
        if b.is_awake or (a.is_awake and a.motion_type == DYNAMIC):
            edge, count = edges[count], count + 1
            edge.body_a, edge.body_b, edge.constraint = body_a, body_b, index
            edge.kind = POINT if _is_point_constraint(joint) else joint.kind
            edge.is_on_ground = body_a == body_b or sim.motions[body_a].motion_type != DYNAMIC
            edge.is_fresh, edge.is_solved = False, True
            _write_rates(edge, joint, motion, gravity, _jerk_rate(joint, a, b))
    return count
