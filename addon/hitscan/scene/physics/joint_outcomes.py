"""Storing in constraint objects what a simulation did to their joints."""

from collections.abc import Iterable, Mapping
from typing import Any

from bpy.types import Object
from mathutils import Matrix, Vector

from ..assets.constraints import is_constraint_object, present_pose, span_of
from ..common.roles import has_stored
from ..common.versions import is_editable

_FREEDOMS = {
    "POINT": (0, 0, 0, 1, 1, 1),
    "HINGE": (0, 0, 0, 0, 0, 1),
    "SLIDER": (1, 0, 0, 0, 0, 0),
    "PISTON": (1, 0, 0, 1, 0, 0),
    "GENERIC": (1,) * 6,
    "GENERIC_SPRING": (1,) * 6,
}
"""Which parts of a stored pose each type of constraint has. The rest would be a solver's error."""
_SMALLEST_POSE = 1e-5
"""The length or angle below which a joint counts as at its zero."""


def _without_scale(matrix: Matrix) -> Matrix:
    return Matrix.LocRotScale(*matrix.decompose()[:2], None)


def store_pose(source: Object, start: Matrix, end: Matrix, motion: Matrix) -> None:
    """Store how far a joint is from its zero, so that its limits and springs stay where they were.

    The constraint object has gone from the world matrix `start` to `end`, and `motion` takes the
    second object from where it was to where it is.
    """
    freedoms = _FREEDOMS.get(source.rigid_body_constraint.type)
    if freedoms is None or span_of(source) or not is_editable(source):
        return
    pose = _without_scale(end).inverted() @ motion @ _without_scale(start) @ present_pose(source)
    rotation: Any = pose.to_quaternion()
    values = pose.translation[:] + rotation.to_exponential_map()[:]
    kept = [value * is_free for value, is_free in zip(values, freedoms, strict=True)]
    if Vector(kept).length > _SMALLEST_POSE or has_stored(source, "joint", "pose"):
        source.hitscan.joint.pose = kept


def store_break_frames(objects: Iterable[Object], frames: Mapping[int, int | None]) -> None:
    """Store when joints broke in a bake. `frames` is by session id, with None for a whole joint."""
    for each in objects if frames else ():
        if each.session_uid in frames and is_constraint_object(each) and is_editable(each):
            if (frame := frames[each.session_uid]) is not None:
                each.hitscan.joint.break_frame = frame
            elif has_stored(each, "joint", "break_frame"):
                each.hitscan.joint.property_unset("break_frame")
