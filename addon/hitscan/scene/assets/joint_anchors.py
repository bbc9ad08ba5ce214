"""Keeping a joint's second anchor on its prop through Apply Transform and Set Origin.

Those move all of a mesh's vertices within the object's space, in which the anchor is stored. So a
few vertices, the *landmarks*, are stored with the anchor, and it moves as they have moved.
Importing this module does not load the core.
"""

from typing import Any

import numpy as np
from bpy.types import Object
from mathutils import Vector

from ..common.arrays import positions_of
from ..common.roles import has_stored

LANDMARK_COUNT = 8
"""Four landmarks fix a transform, and the others tell it from an edit to a part of the mesh."""

_TOLERANCE = 1e-3
"""How far a landmark may be from where a transform puts it, as a fraction of their extent."""


def _mesh_of(source: Object) -> Any:
    """Return the mesh of a constraint object's second object, or None if it has no vertices."""
    prop: Any = source.rigid_body_constraint and source.rigid_body_constraint.object2
    return prop.data if prop and prop.type == "MESH" and prop.data.vertices else None


def store_landmarks(source: Object) -> None:
    """Store the landmarks for a constraint object's anchor as its second object's mesh now is."""
    if (mesh := _mesh_of(source)) is None:
        source.hitscan.joint.property_unset("landmarks")
        return
    points = positions_of(mesh).astype(np.float64)
    chosen, offsets = [0], points - points[0]
    for _ in range(3):  # each is the farthest from the point, line or plane of those before it
        chosen.append(int(np.linalg.norm(offsets, axis=1).argmax()))
        step = offsets[chosen[-1]]
        offsets = offsets - np.outer(offsets @ step, step) / (step @ step or 1)
    others = np.delete(np.arange(len(points)), chosen) if len(points) > 4 else np.array(chosen)
    chosen += others[np.linspace(0, len(others) - 1, LANDMARK_COUNT - 4).astype(int)].tolist()
    source.hitscan.joint.landmarks = np.column_stack([chosen, points[chosen]]).ravel().tolist()


def local_anchor(source: Object) -> Vector:
    """Return a constraint object's second anchor, in its second object's present space."""
    extras, mesh = source.hitscan.joint, _mesh_of(source)
    anchor = Vector(extras.anchor)
    if mesh is None or not has_stored(source, "joint", "landmarks"):
        return anchor
    rows = np.reshape(extras.landmarks[:], (-1, 4))
    if not all(0 <= index < len(mesh.vertices) for index in rows[:, 0]):
        return anchor
    before, now = rows[:, 1:], np.array([mesh.vertices[int(e)].co[:] for e in rows[:, 0]])
    if np.array_equal(before, now) or not np.isfinite([before, now]).all():
        return anchor
    old, new = before - before[0], now - now[0]
    transform = np.linalg.lstsq(old, new, rcond=1e-5)[0]
    if np.abs(old @ transform - new).max() > _TOLERANCE * np.abs(new).max():
        return anchor
    return Vector((now[0] + (anchor[:] - before[0]) @ transform).tolist())
