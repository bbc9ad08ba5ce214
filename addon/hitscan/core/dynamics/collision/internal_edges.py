"""Internal edge removal, which keeps bodies from catching on the seams of a floor.

A body that slides or rolls toward the next tile, or the next triangle, meets the edge or the hidden
side of that one. Such a ghost contact lies in the plane of the face that already supports the body,
and the body cannot reach anything in that plane. So the solver leaves the ghost contact out.

Ground here means any body that is not dynamic.
"""

from ...colliders.records import DYNAMIC
from ...geometry.vectors import Vec3, apply_affine, apply_linear, dot, sub, vec
from ...runtime.arrays import to_int64
from ...runtime.compiler import inline, kernel, subroutine
from ..edges import Edges
from ..records import (
    ANCHOR_A,
    BLOCK,
    NULL_INDEX,
    Contact,
    SimulationArrays,
    body_pose,
    local_anchor,
)
from ..settings import FACE_NORMAL_COSINE


@inline
def lies_in_plane(point: Vec3, origin: Vec3, normal: Vec3, slop: float, depth: float) -> bool:
    """Return whether a point is at most `slop` in front of a plane, and at most `depth` behind."""
    return -depth <= dot(sub(point, origin), normal) <= slop


@inline
def _is_ground_contact(sim: SimulationArrays, head: Contact) -> bool:
    """Return whether a contact pair blocks, and its body A is not dynamic."""
    motion_a = sim.motions[sim.fixtures[head.fixture_a].root]
    return head.response == BLOCK and motion_a.motion_type != DYNAMIC


@subroutine
def _face_hides(sim: SimulationArrays, face: Contact, other: Contact) -> bool:
    """Return whether `other` has a different normal, and all its points lie in `face`'s plane."""
    head, other_head = sim.contacts[face.head], sim.contacts[other.head]
    pose = body_pose(sim.motions[sim.fixtures[head.fixture_a].root])
    other_pose = body_pose(sim.motions[sim.fixtures[other_head.fixture_a].root])
    normal = apply_linear(pose, vec(face.normal))
    slop = sim.fixtures[head.fixture_b].slop
    if dot(normal, apply_linear(other_pose, vec(other.normal))) > FACE_NORMAL_COSINE:
        return False  # it is more of the same floor, and helps to support the body
    for index in range(other.point_count):
        point, is_hidden = apply_affine(other_pose, local_anchor(other, index, ANCHOR_A)), False
        for face_point in range(face.point_count):
            on_face = apply_affine(pose, local_anchor(face, face_point, ANCHOR_A))
            is_hidden |= lies_in_plane(point, on_face, normal, slop, head.margin)
        if not is_hidden:
            return False
    return True


@inline
def _is_ghost(sim: SimulationArrays, contact: Contact) -> bool:
    """Return whether a face contact of the same fixture B, on other ground, hides `contact`."""
    contacts = sim.contacts
    head = to_int64(sim.fixtures[contact.fixture_b].first_contact)
    while head != NULL_INDEX:
        is_other_ground = head != contact.head and _is_ground_contact(sim, contacts[head])
        index = head if is_other_ground else NULL_INDEX
        while index != NULL_INDEX and contacts[index].point_count:
            face = contacts[index]
            if face.is_face_contact and not face.is_ghost and _face_hides(sim, face, contact):
                return True
            index = to_int64(face.sibling)
        head = to_int64(contacts[head].next)
    return False


@kernel("physics")
def disable_ghost_contacts(sim: SimulationArrays, edges: Edges) -> None:
    """Mark each ground contact that another piece of ground hides, and leave its edge unsolved.

    `edges` must be edges of contacts.
    """
    for index in range(len(edges)):
        edge = edges[index]
        if edge.is_solved and edge.is_on_ground:
            contact = sim.contacts[edge.constraint]
            contact.is_ghost = _is_ghost(sim, contact)
            edge.is_solved = not contact.is_ghost
