"""Keeping bodies from catching on the seams of a floor.

A body that slides or rolls toward the next tile, or the next triangle, meets that one's edge or its
hidden side. Such a contact lies in the plane of the face that already holds the body, and nothing
in that plane can be reached. So it is shielded, and left out.
"""

from ..colliders.records import DYNAMIC
from ..geometry.vectors import Vec3, apply, apply_linear, dot, sub, vec
from ..runtime.arrays import AnyRecord, Ints, wide
from ..runtime.compiler import inline, kernel, subroutine
from ..settings import FACE_COSINE, SLOP
from .records import BLOCK, NONE, ON_A, Tables, place_of, pose_of


@inline
def lies_on(point: Vec3, base: Vec3, normal: Vec3, slop: float, depth: float) -> bool:
    """Whether a point is in a plane, or not far behind it."""
    return -depth <= dot(sub(point, base), normal) <= slop


@inline
def _is_ground(tables: Tables, head: AnyRecord) -> bool:
    ground = tables.motions[tables.fixtures[head.a].root]
    return bool(head.response == BLOCK and ground.kind != DYNAMIC)


@subroutine
def _shields(
    tables: Tables, head: AnyRecord, face: AnyRecord, other_head: AnyRecord, other: AnyRecord
) -> bool:
    """Whether all the points of another contact lie on a face's."""
    pose = pose_of(tables.motions[tables.fixtures[head.a].root])
    other_pose = pose_of(tables.motions[tables.fixtures[other_head.a].root])
    normal, slop = apply_linear(pose, vec(face.normal)), SLOP * tables.fixtures[head.b].margin
    if dot(normal, apply_linear(other_pose, vec(other.normal))) > FACE_COSINE:
        return False  # it is the same floor, and helps to hold the body
    for index in range(other.count):
        point, is_hidden = apply(other_pose, place_of(other, index, ON_A)), False
        for item in range(face.count):
            on_face = apply(pose, place_of(face, item, ON_A))
            is_hidden |= lies_on(point, on_face, normal, slop, head.margin)
        if not is_hidden:
            return False
    return True


@inline
def _is_shielded(tables: Tables, own_head: int, contact: AnyRecord) -> bool:
    contacts = tables.contacts
    index = wide(tables.fixtures[contact.b].first_contact)
    while index != NONE:
        head = contacts[index]
        side = index if index != own_head and _is_ground(tables, head) else NONE
        while side != NONE and contacts[side].count:
            face = contacts[side]
            if (
                face.is_on_face
                and not face.is_shielded
                and _shields(tables, head, face, contacts[own_head], contact)
            ):
                return True
            side = wide(face.sibling)
        index = wide(head.next)
    return False


@kernel("physics")
def shield_seams(tables: Tables, active: Ints) -> None:
    """Mark the contacts with the ground that another piece of ground shields."""
    for index in active:
        head = tables.contacts[index]
        side = wide(index) if _is_ground(tables, head) else NONE
        while side != NONE and tables.contacts[side].count:
            contact = tables.contacts[side]
            contact.is_shielded = _is_shielded(tables, wide(index), contact)
            side = wide(contact.sibling)
