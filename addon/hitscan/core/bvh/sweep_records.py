"""A sweep that is prepared for a mesh or a voxel grid, its hit, and which of two hits wins."""

from typing import NamedTuple

from ..geometry.sweep import MovingShape, SweepContact
from ..geometry.vectors import (
    Affine,
    Vec3,
    dot,
    length,
    scale,
    sub,
)
from ..runtime.compiler import inline
from ..settings import CONTACT_TIE_DISTANCE


class MeshSweep(NamedTuple):
    """A sweep that is prepared for one mesh or voxel grid.

    "The mesh's space" is its own space, relative to its pivot.
    """

    mover: MovingShape
    """The swept shape and its motion, in the swept shape's own space."""
    frame: Affine
    """The transform from the mesh's space to the swept shape's."""
    origin: Vec3
    """Where the swept shape's centre starts, in the mesh's space."""
    direction: Vec3
    """The motion from t = 0 to t = 1, in the mesh's space."""
    half_extents: Vec3
    """Half the size of the swept shape's bounding box, in the mesh's space."""
    handedness: float
    """-1 if the mesh is mirrored, and otherwise 1."""
    tolerance: float
    """The gap in metres within which two shapes count as touching."""
    min_depth: float
    """The depth in metres below which an initial overlap may be skipped."""
    cull_back_faces: bool
    any_hit: bool


class ColliderSweepHit(NamedTuple):
    """A sweep's contact with one collider, in the swept shape's space."""

    contact: SweepContact
    """The time, normal, point and depth of the contact. Its time is infinite on a miss."""
    face_normal: Vec3
    """The normal of the face that was hit, on the swept shape's side."""
    triangle: int
    """The index of a mesh's triangle, the code of a voxel's cell, or `NO_TRIANGLE`."""
    back_face: bool


@inline
def is_better_hit(
    new: ColliderSweepHit, old: ColliderSweepHit, sweep: MeshSweep, t_tolerance: float
) -> bool:
    """Return whether a sweep should report the hit `new` in place of `old`.

    The deepest initial overlap wins, or else the earliest contact. Among contacts within
    `t_tolerance` of each other, a front face wins, then the face most opposed to the motion, then
    the contact nearest to the shape's centre, and then the lowest triangle index.
    """
    if new.contact.t == 0 and old.contact.t == 0:
        return (new.contact.depth, old.triangle) > (old.contact.depth, new.triangle)
    if abs(new.contact.t - old.contact.t) > t_tolerance or new.contact.t == 0 or old.contact.t == 0:
        return new.contact.t < old.contact.t
    if new.back_face != old.back_face:
        return old.back_face
    motion = sweep.mover.displacement
    advantage = dot(sub(old.face_normal, new.face_normal), motion)
    if abs(advantage) > CONTACT_TIE_DISTANCE * length(motion):
        return advantage > 0
    centre = scale(motion, new.contact.t)
    advantage = length(sub(old.contact.point, centre)) - length(sub(new.contact.point, centre))
    return advantage > 0 if abs(advantage) > sweep.tolerance else new.triangle < old.triangle
