"""Sharing a skinned mesh out among its bones, and the shape that suits each share."""

from collections.abc import Mapping

import numpy as np

from ..geometry.edges import edges_of
from ..geometry.shape import PlacedShape
from ..geometry.surface import Skin
from ..runtime.arrays import Array
from ..settings import LIMB_ROUNDNESS
from .boxes import fit_box
from .round_shapes import fit_capsule
from .surfaces import Surface


def points_by_bone(surface: Surface, skin: Skin) -> dict[str, Array]:
    """The vertices that each bone moves most, and the middles of the edges that lead to another's.

    Neighbours share those middles, so their shapes leave no gap on a coarse mesh.
    """
    heaviest = skin.weights.argmax(axis=1)[:, None]
    owners = np.take_along_axis(skin.indices, heaviest, axis=1)[:, 0]
    owners = np.where(skin.weights.max(axis=1) > 0, owners, -1)
    a, b = edges_of(surface.triangles).T
    a, b, used = a[owners[a] != owners[b]], b[owners[a] != owners[b]], np.unique(surface.triangles)
    middles = (surface.points[a] + surface.points[b]) / 2
    points = np.vstack([surface.points[used], middles, middles])
    owners = owners[np.concatenate([used, a, b])]
    return {skin.bones[bone]: points[owners == bone] for bone in np.unique(owners[owners >= 0])}


def without_small(
    shares: Mapping[str, Array], parents: Mapping[str, str], min_size: float
) -> dict[str, Array]:
    """The shares, with each that is smaller than this given to its parent. Children come last."""
    shares = dict(shares)
    for bone, parent in reversed(list(parents.items())):
        if bone in shares and np.linalg.norm(np.ptp(shares[bone], axis=0)) < min_size:
            shares[parent] = np.vstack([shares.get(parent, np.empty((0, 3))), shares.pop(bone)])
    return shares


def fit_limb(points: Array) -> PlacedShape:
    """A capsule, or a box if that is smaller."""
    capsule, box = fit_capsule(points), fit_box(points)
    radius, _, half_height = capsule.shape.bounds[1]
    volume = 2 * np.pi * radius**2 * (half_height - radius / 3)
    return box if 8 * box.shape.bounds[1].prod() * LIMB_ROUNDNESS < volume else capsule
