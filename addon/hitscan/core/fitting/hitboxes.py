"""Fitting hitboxes: dividing a skinned mesh's points among its bones, and a shape for each bone."""

from collections.abc import Mapping

import numpy as np

from ..geometry.edges import triangle_edges
from ..geometry.shape import PlacedShape
from ..geometry.surface import Skin
from ..runtime.arrays import Array
from ..settings import HITBOX_CAPSULE_PREFERENCE
from .boxes import fit_box
from .round_shapes import fit_capsule
from .surfaces import TriangleSurface


def points_by_bone(surface: TriangleSurface, skin: Skin) -> dict[str, Array]:
    """Return, by bone name, the points that each bone's hitbox must enclose.

    A bone gets the vertices for which it has the largest skin weight, and the midpoints of the
    edges that lead to another bone's vertices. Both bones get such a midpoint, so their hitboxes
    leave no gap on a coarse mesh.
    """
    heaviest = skin.weights.argmax(axis=1)[:, None]
    owners = np.take_along_axis(skin.indices, heaviest, axis=1)[:, 0]
    owners = np.where(skin.weights.max(axis=1) > 0, owners, -1)
    a, b = triangle_edges(surface.triangles).T
    a, b, used = a[owners[a] != owners[b]], b[owners[a] != owners[b]], np.unique(surface.triangles)
    midpoints = (surface.points[a] + surface.points[b]) / 2
    points = np.vstack([surface.points[used], midpoints, midpoints])
    owners = owners[np.concatenate([used, a, b])]
    return {skin.bones[bone]: points[owners == bone] for bone in np.unique(owners[owners >= 0])}


def merge_small_bones(
    bone_points: Mapping[str, Array], parents: Mapping[str, str], min_size: float
) -> dict[str, Array]:
    """Return the points of each bone, with those of small bones moved to the bones' parents.

    A bone is small if the diagonal of its points' bounds is under `min_size`. `parents` maps each
    bone's name to its parent's, and must list parents before their children.
    """
    bone_points = dict(bone_points)
    for bone, parent in reversed(list(parents.items())):
        if bone in bone_points and np.linalg.norm(np.ptp(bone_points[bone], axis=0)) < min_size:
            bone_points[parent] = np.vstack(
                [bone_points.get(parent, np.empty((0, 3))), bone_points.pop(bone)]
            )
    return bone_points


def fit_hitbox(points: Array) -> PlacedShape:
    """Return a capsule around a bone's points, or a box if that is clearly smaller."""
    capsule, box = fit_capsule(points), fit_box(points)
    radius, _, half_height = capsule.shape.bounds[1]
    volume = 2 * np.pi * radius**2 * (half_height - radius / 3)
    return box if 8 * box.shape.bounds[1].prod() * HITBOX_CAPSULE_PREFERENCE < volume else capsule
