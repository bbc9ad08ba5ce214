"""Surfaces cut into small triangles, each of which is one sample."""

from typing import NamedTuple

import numpy as np

from ...fitting.surfaces import Surface
from ...geometry.shape import PlacedShape
from ...runtime.arrays import Array
from ...settings import MOST_SAMPLES
from ..shapes import onto_surfaces, outline_of

_SAMPLES_A_SQUARE = 8
"""About how many cover a square whose side is their longest edge."""


class Samples(NamedTuple):
    """Triangles, and for each the point that is measured, its normal and the area it stands for."""

    surface: Surface
    points: Array
    normals: Array
    areas: Array

    def corners(self, rows: Array) -> Array:
        """Of some, of shape (n, 3, 3)."""
        corners: Array = self.surface.points[self.surface.triangles[rows]]
        return corners


def _halved(surface: Surface, size: float, owners: Array) -> tuple[Surface, Array]:
    """Halve each triangle across its longest edge, until none is over a size or there are many."""
    (points, triangles), done, done_owners = surface, list[Array](), list[Array]()
    while True:
        corners = points[triangles]
        sides = corners - corners[:, [1, 2, 0]]
        squares = np.einsum("nki,nki->nk", sides, sides)
        is_long = np.maximum.reduce([*squares.T]) > size**2
        count = sum(map(len, done)) + len(triangles)
        is_long &= count + is_long.sum() <= 2 * MOST_SAMPLES
        done.append(triangles[~is_long])
        done_owners.append(owners[~is_long])
        if not is_long.any():
            return Surface(points, np.vstack(done)), np.concatenate(done_owners)
        from_longest = (squares[is_long].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(triangles[is_long], from_longest, axis=1).T
        keys = np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b)
        edges, middles = np.unique(keys, return_inverse=True)
        middles += len(points)
        points = np.vstack([points, (points[edges >> 32] + points[edges & 0xFFFFFFFF]) / 2])
        triangles = np.vstack([np.column_stack([a, middles, c]), np.column_stack([middles, b, c])])
        owners = np.tile(owners[is_long], 2)


def sample(shapes: list[PlacedShape], size: float) -> Samples:
    """Of shapes or meshes, with edges of at most a size where that is not too many."""
    whole, owners = outline_of(shapes)
    stride, areas = 1 + len(owners) // (2 * MOST_SAMPLES), whole.areas()
    kept = np.flatnonzero(areas > 0)[::stride]
    size = max(size, float(np.sqrt(_SAMPLES_A_SQUARE * areas.sum() / MOST_SAMPLES)))
    surface, owners = _halved(Surface(whole.points, whole.triangles[kept]), size, owners[kept])
    points, normals = surface.points[surface.triangles].mean(axis=1), surface.doubled_areas()
    doubled = np.linalg.norm(normals, axis=1)
    normals /= np.where(doubled > 0, doubled, 1)[:, None]
    return Samples(surface, onto_surfaces(shapes, points, owners), normals, doubled * stride / 2)
