"""Finding the bodies of a ragdoll that overlap at rest, and so must not collide."""

from collections.abc import Mapping, Sequence

import manifold3d
import numpy as np

from ..fitting.point_clouds import thicken
from ..geometry.shape import PlacedShape
from . import settings
from .masses import Parents
from .skeleton import corner_points


def overlapping_pairs(
    hitboxes: Mapping[str, Sequence[PlacedShape]], parents: Parents
) -> list[tuple[str, str]]:
    """Return the pairs of bodies that have no joint, and whose hitboxes overlap or touch."""
    names = [name for name, shapes in hitboxes.items() for _ in shapes]
    points = [corner_points(each) for shapes in hitboxes.values() for each in shapes]
    lower, upper = (np.array([pick(each, axis=0) for each in points]) for pick in (np.min, np.max))
    margin = settings.OVERLAP_MARGIN * float(np.linalg.norm(upper.max(axis=0) - lower.min(axis=0)))
    is_below = (lower[:, None] < upper + margin).all(axis=2)
    hulls, pairs = {}, dict[tuple[str, str], None]()
    for i, j in np.argwhere(np.triu(is_below & is_below.T, 1)).tolist():
        a, b = names[i], names[j]
        if a == b or parents[a] == b or parents[b] == a or (a, b) in pairs:
            continue
        for index in i, j:
            if index not in hulls:
                hulls[index] = manifold3d.Manifold.hull_points(thicken(points[index]))
        if hulls[i].min_gap(hulls[j], 2 * margin) < margin:
            pairs[a, b] = None
    return [*pairs]
