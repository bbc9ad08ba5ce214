"""Leaving out contacts that a joint makes redundant.

A door is often modelled flush with the floor. Its hinge keeps it from moving toward the floor, so
it is indeterminate which of the two bears its weight. If the floor did, friction would jam the
door. So the hinge bears it. The same goes for a drawer on its slider.
"""

from ...colliders.records import STATIC
from ...geometry.quaternions import quaternion, rotate
from ...geometry.vectors import Vec3, dot, vec
from ...runtime.compiler import inline, kernel
from ..edges import Edges
from ..records import NULL_INDEX, SimulationArrays
from ..settings import FACE_NORMAL_COSINE
from .records import CONE, HINGE, SLIDER, JointLinks, JointRecord, link_range

_ALL_AXES = 2**CONE - 1


@inline
def _holds_along(joint: JointRecord, normal: Vec3) -> bool:
    """Return whether a hinge or a slider to the ground lets no point move along `normal`."""
    if NULL_INDEX not in (joint.root_a, joint.root_b):
        return False
    rotation = joint.rotation_a if joint.root_a == NULL_INDEX else joint.rotation_b
    cosine = abs(dot(rotate(quaternion(rotation), (1.0, 0.0, 0.0)), normal))
    if joint.kind == SLIDER and joint.locked_axes | 1 == _ALL_AXES:
        return 1 - cosine * cosine > FACE_NORMAL_COSINE**2
    return joint.kind == HINGE and cosine > FACE_NORMAL_COSINE


@kernel("physics")
def disable_redundant_contacts(sim: SimulationArrays, joints: JointLinks, edges: Edges) -> None:
    """Leave unsolved each contact with a static body whose normal a joint already holds."""
    for index in range(len(edges)):
        edge = edges[index]
        ground, (start, end) = sim.motions[edge.body_a], link_range(joints, edge.body_b)
        for link in joints.links[start : end if ground.motion_type == STATIC else start]:
            contact = sim.contacts[edge.constraint]
            normal = rotate(quaternion(ground.rotation), vec(contact.normal))
            if not joints.motions[link].is_broken and _holds_along(joints.records[link], normal):
                edge.is_solved, contact.is_ghost = False, True
