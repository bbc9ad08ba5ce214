"""Telling the colliders that are as they were fitted from those that were made or changed by hand.

A fitted collider stores a few blends of its vertices, in its prop's space, and a few of the prop's
own. It is unchanged if its blends are where they were, or have gone wherever the prop's have: Apply
Transform does that. Nothing here loads the core.
"""

from typing import Any

import numpy as np
from bpy.types import Object

from .fit_properties import BLENDS
from .ownership import colliders_of, is_editable
from .units import rows_of

_UNMOVED, _MOVED_ALIKE = 1e-5, 3e-4
"""Relative to the blends' size. Float32 is rounded a few times; then also solved with."""


def _blends(holder: Object) -> Any:
    """Sums of an object's vertices, with uneven weights that add up to 1. Zeros if it has none."""
    mesh = holder.data if holder.type == "MESH" else None
    if mesh is None or not len(mesh.vertices):
        return np.zeros((BLENDS, 3))
    count = len(mesh.vertices)
    vertices = np.empty((count, 3), np.float32)
    mesh.vertices.foreach_get("co", vertices.ravel())
    weights = (
        np.sin(np.outer(np.arange(1, BLENDS + 1), np.arange(1.0, count + 1) ** 2)) / count**0.5
    )
    return (weights - weights.mean(axis=1, keepdims=True) + 1 / count) @ vertices


def _blends_in_prop(collider: Object) -> Any:
    matrix = np.array(rows_of(collider.matrix_parent_inverse)) @ rows_of(collider.matrix_basis)
    return _blends(collider) @ matrix[:3, :3].T + matrix[:3, 3]


def mark_as_fitted(prop: Object, colliders: list[Object]) -> None:
    """Note how these are now, so that the next fit replaces them unless they change."""
    anchors = _blends(prop) if colliders else None
    for collider in colliders:
        collider.hitscan.as_fitted = np.append(_blends_in_prop(collider), anchors).tolist()


def is_changed(collider: Object, prop: Object) -> bool:
    """Whether a collider was not fitted, or has been moved, reshaped or given a material since."""
    settings = collider.hitscan
    if not settings.is_property_set("as_fitted") or settings.material or collider.data.is_editmode:
        return True
    (then, anchors), now = np.reshape(settings.as_fitted, (2, -1, 3)), _blends_in_prop(collider)
    if np.abs(now - then).max() <= _UNMOVED * np.abs(then).max():
        return False
    centre, present = anchors.mean(axis=0), _blends(prop)
    if np.abs(present - anchors).max() <= _UNMOVED * np.abs(anchors).max():
        return True
    linear = np.linalg.lstsq(anchors - centre, present - present.mean(axis=0), rcond=_UNMOVED)[0]
    expected = (then - centre) @ linear + present.mean(axis=0)
    return bool(np.abs(now - expected).max() > _MOVED_ALIKE * np.ptp(present, axis=0).max())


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
