"""The edges of the joints in one tick, and the substeps that each asks for.

A joint is a stiff spring of angular frequency w, which opens by a / w² when its force accelerates
its bodies apart by a. As for a contact, w is in proportion to the rate of substeps. So a joint asks
for the rate at which it opens by `JOINT_SAG` of its size: ahead of time from the weight that hangs
on it, and afterwards from its error in the last tick.
"""

import math

from ...colliders.records import DYNAMIC, MotionRecord
from ...geometry.vectors import length
from ...runtime.compiler import inline, kernel
from ..edges import Edges
from ..islands import has_velocity, wake_body
from ..records import NULL_INDEX, SimulationArrays, Tick
from ..settings import (
    JOINT_SAG,
    JOINT_SOFTNESS,
    MAX_JOINT_LOAD,
    STANDARD_GRAVITY,
)
from .attachment import is_dynamic_root
from .records import JointLinks, JointMotion, JointRecord


@inline
def _wake_by(sleeper: MotionRecord, other: MotionRecord) -> None:
    """Wake a sleeping body if the other body of its joint is an awake dynamic one, or moves."""
    is_moving = other.is_awake and (other.motion_type == DYNAMIC or has_velocity(other))
    if is_moving and not sleeper.is_awake and sleeper.motion_type == DYNAMIC:
        sleeper.is_disturbing = not sleeper.slept_with_island
        wake_body(sleeper)


@inline
def _needed_rate(joint: JointRecord, motion: JointMotion, gravity: float) -> float:
    """Return the substeps in a second that a joint needs.

    Joints that cannot all be met stay open however stiff they are, so an error counts only as far
    as a load of `MAX_JOINT_LOAD` times the weight explains it.
    """
    per_gravity = joint.load_ratio / (JOINT_SAG * joint.size * JOINT_SOFTNESS[0] ** 2)
    most = math.sqrt(per_gravity * MAX_JOINT_LOAD * max(gravity, STANDARD_GRAVITY))
    return max(math.sqrt(per_gravity * gravity), min(motion.needed_rate, most))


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
            edge.body_a, edge.body_b, edge.constraint, edge.kind = body_a, body_b, index, joint.kind
            edge.is_fresh, edge.is_solved = False, True
            edge.rate = _needed_rate(joint, motion, gravity)
    return count
