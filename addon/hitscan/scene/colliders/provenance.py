"""Telling colliders that are still as they were fitted from those that were made or edited by hand.

A *fingerprint* is a few fixed affine combinations of an object's points, so an affine transform of
the points transforms it in the same way. A fitted collider stores its own fingerprint, in its
prop's space, and the prop's. It is unedited if its fingerprint has not moved, or has moved by the
same affine transform as the prop's, which is what Apply Transform does. Least squares finds that
transform. Importing this module does not load the core.
"""

from typing import Any

import numpy as np
from bpy.types import Object

from ..common.arrays import matrix_to_array, positions_of
from ..common.units import rows_of
from ..common.versions import is_from_newer_format
from .apply_transform import bone_rest_matrix
from .ownership import colliders_of
from .properties import FINGERPRINT_POINTS

_UNMOVED_TOLERANCE, _MOVED_WITH_PROP_TOLERANCE = 1e-5, 3e-4
"""The relative errors allowed in a fingerprint that has not moved, or has moved with its prop.

The first covers a few float32 roundings, and the second also the least-squares solve.
"""

_PROP_WEIGHT = 30
"""The weight of the prop's fingerprint against the collider's in the least-squares fit.

The prop's decides the transform. The collider's decides only what a flat prop leaves undetermined.
"""


def _local_points(source: Object) -> Any:
    """Return the local points that Apply Transform moves: vertices, curve points or bone ends."""
    data = source.data
    if source.type == "MESH":
        return positions_of(data)
    if source.type == "ARMATURE":
        return [end[:] for bone in data.bones for end in (bone.head_local, bone.tail_local)]
    splines = data.splines if source.type in {"CURVE", "SURFACE"} else ()
    return [each.co[:3] for spline in splines for each in spline.bezier_points or spline.points]


def fingerprint_of(source: Object) -> Any:
    """Return `FINGERPRINT_POINTS` weighted means of an object's local points, as rows of an array.

    The weights are fixed and irregular, and each set sums to 1, so nearly any edit changes the
    result. An object with no points gives zeros.
    """
    vertices = _local_points(source)
    if not (count := len(vertices)):
        return np.zeros((FINGERPRINT_POINTS, 3))
    weights = (
        np.sin(np.outer(np.arange(1, FINGERPRINT_POINTS + 1), np.arange(1.0, count + 1) ** 2))
        / count**0.5
    )
    return (weights - weights.mean(axis=1, keepdims=True) + 1 / count) @ vertices


def _fingerprint_in_prop(collider: Object) -> Any:
    """Return a collider's fingerprint in its prop's local space, with any bone in its rest pose."""
    matrix = matrix_to_array(bone_rest_matrix(collider) @ collider.matrix_parent_inverse)
    matrix = matrix @ rows_of(collider.matrix_basis)
    return fingerprint_of(collider) @ matrix[:3, :3].T + matrix[:3, 3]


def mark_as_fitted(prop: Object, colliders: list[Object]) -> None:
    """Store fingerprints in colliders, so that the next fit replaces them unless edited."""
    prop_stored = fingerprint_of(prop) if colliders else None
    for collider in colliders:
        collider.hitscan.as_fitted = np.append(_fingerprint_in_prop(collider), prop_stored).tolist()


def _is_unmoved(current: Any, stored: Any) -> bool:
    return bool(np.abs(current - stored).max() <= _UNMOVED_TOLERANCE * np.abs(stored).max())


def is_hand_edited(collider: Object, prop: Object) -> bool:
    """Return whether a collider is hand-made, or was moved, reshaped or given a material.

    Only changes since its fit count. A collider that is in Edit Mode counts as edited.
    """
    settings = collider.hitscan
    if not settings.is_property_set("as_fitted") or settings.material or collider.data.is_editmode:
        return True
    stored, prop_stored = np.reshape(settings.as_fitted, (2, -1, 3))
    current = _fingerprint_in_prop(collider)
    if _is_unmoved(current, stored):
        return False
    prop_current = fingerprint_of(prop)
    if _is_unmoved(prop_current, prop_stored):
        return True
    old, new = (
        np.vstack(
            [of_collider - of_prop.mean(axis=0), (of_prop - of_prop.mean(axis=0)) * _PROP_WEIGHT]
        )
        for of_collider, of_prop in ((stored, prop_stored), (current, prop_current))
    )
    residuals = (old @ np.linalg.lstsq(old, new, rcond=None)[0] - new)[:FINGERPRINT_POINTS]
    return bool(
        np.abs(residuals).max()
        > _MOVED_WITH_PROP_TOLERANCE * np.ptp(np.vstack([prop_current, current]), axis=0).max()
    )


def has_stale_fit(prop: Object) -> bool:
    """Return whether a prop's mesh was edited after a fit, while a fitted collider was not."""
    prop_current = fingerprint_of(prop)
    for collider in colliders_of(prop):
        if collider.hitscan.is_property_set("as_fitted"):
            stored, prop_stored = np.reshape(collider.hitscan.as_fitted, (2, -1, 3))
            if _is_unmoved(_fingerprint_in_prop(collider), stored) and not _is_unmoved(
                prop_current, prop_stored
            ):
                return True
    return False


def kept_by_refit(prop: Object) -> list[Object]:
    """Return the prop's colliders that a new fit keeps: pinned, newer or hand-edited ones."""
    return [
        each
        for each in colliders_of(prop)
        if each.hitscan.pinned or is_from_newer_format(each) or is_hand_edited(each, prop)
    ]


def replaced_by_refit(prop: Object) -> list[Object]:
    """Return the prop's colliders that a new fit replaces: the fitted, unedited, unpinned ones."""
    kept = kept_by_refit(prop)
    return [each for each in colliders_of(prop) if each not in kept]
