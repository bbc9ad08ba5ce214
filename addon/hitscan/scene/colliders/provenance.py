"""Telling the colliders that are as they were fitted from those that were made or changed by hand.

A fitted collider stores a few blends of its vertices, in its prop's space, and a few of the prop's
own. It is unchanged if its blends are where they were, or have gone wherever the prop's have: Apply
Transform does that. Nothing here loads the core.
"""

from typing import Any

import numpy as np
from bpy.types import Object

from ..common.arrays import array_of, positions_of
from ..common.units import rows_of
from ..common.versions import is_editable
from .held_poses import bone_at_rest
from .ownership import colliders_of
from .properties import BLENDS

_UNMOVED, _MOVED_ALIKE = 1e-5, 3e-4
"""Relative to the blends' size. Float32 is rounded a few times; then also solved with."""

_PROP_WEIGHT = 30
"""The prop's blends settle the transform; the collider's, only what a flat prop's leave open."""


def _points(holder: Object) -> Any:
    """What Apply Transform moves: a mesh's vertices, a curve's points or the ends of bones."""
    data = holder.data
    if holder.type == "MESH":
        return positions_of(data)
    if holder.type == "ARMATURE":
        return [end[:] for bone in data.bones for end in (bone.head_local, bone.tail_local)]
    splines = data.splines if holder.type in {"CURVE", "SURFACE"} else ()
    return [each.co[:3] for spline in splines for each in spline.bezier_points or spline.points]


def blends_of(holder: Object) -> Any:
    """Sums of an object's points, with uneven weights that add up to 1. Zeros if it has none."""
    vertices = _points(holder)
    if not (count := len(vertices)):
        return np.zeros((BLENDS, 3))
    weights = (
        np.sin(np.outer(np.arange(1, BLENDS + 1), np.arange(1.0, count + 1) ** 2)) / count**0.5
    )
    return (weights - weights.mean(axis=1, keepdims=True) + 1 / count) @ vertices


def _blends_in_prop(collider: Object) -> Any:
    matrix = array_of(bone_at_rest(collider) @ collider.matrix_parent_inverse)
    matrix = matrix @ rows_of(collider.matrix_basis)
    return blends_of(collider) @ matrix[:3, :3].T + matrix[:3, 3]


def mark_as_fitted(prop: Object, colliders: list[Object]) -> None:
    """Note how these are now, so that the next fit replaces them unless they change."""
    anchors = blends_of(prop) if colliders else None
    for collider in colliders:
        collider.hitscan.as_fitted = np.append(_blends_in_prop(collider), anchors).tolist()


def _is_unmoved(now: Any, then: Any) -> bool:
    return bool(np.abs(now - then).max() <= _UNMOVED * np.abs(then).max())


def is_changed(collider: Object, prop: Object) -> bool:
    """Whether a collider was not fitted, or has been moved, reshaped or given a material since."""
    settings = collider.hitscan
    if not settings.is_property_set("as_fitted") or settings.material or collider.data.is_editmode:
        return True
    (then, anchors), now = np.reshape(settings.as_fitted, (2, -1, 3)), _blends_in_prop(collider)
    if _is_unmoved(now, then):
        return False
    present = blends_of(prop)
    if _is_unmoved(present, anchors):
        return True
    old, new = (
        np.vstack([own - prop_s.mean(axis=0), (prop_s - prop_s.mean(axis=0)) * _PROP_WEIGHT])
        for own, prop_s in ((then, anchors), (now, present))
    )
    misses = (old @ np.linalg.lstsq(old, new, rcond=None)[0] - new)[:BLENDS]
    return bool(
        np.abs(misses).max() > _MOVED_ALIKE * np.ptp(np.vstack([present, now]), axis=0).max()
    )


def has_outgrown(prop: Object) -> bool:
    """Whether a prop's mesh has been edited since a collider was fitted, which has stayed put."""
    present = blends_of(prop)
    for collider in colliders_of(prop):
        if collider.hitscan.is_property_set("as_fitted"):
            then, anchors = np.reshape(collider.hitscan.as_fitted, (2, -1, 3))
            if _is_unmoved(_blends_in_prop(collider), then) and not _is_unmoved(present, anchors):
                return True
    return False


def made_by_hand(prop: Object) -> list[Object]:
    """A prop's colliders that fitting keeps."""
    return [
        each
        for each in colliders_of(prop)
        if each.hitscan.pinned or not is_editable(each) or is_changed(each, prop)
    ]


def fitted(prop: Object) -> list[Object]:
    """A prop's colliders that fitting replaces."""
    kept = made_by_hand(prop)
    return [each for each in colliders_of(prop) if each not in kept]
