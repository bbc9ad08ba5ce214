"""Sampling surfaces by subdividing them into small triangles, each of which is one sample."""

from typing import NamedTuple

import numpy as np

from ...fitting.surfaces import TriangleSurface
from ...geometry.shape import PlacedShape
from ...runtime.arrays import Array
from ...settings import MAX_AUDIT_SAMPLES
from ..shape_queries import combined_surface, project_onto_shapes

_SAMPLES_PER_SQUARE = 8
"""About how many sample triangles cover a square whose side is their longest edge."""


class SurfaceSamples(NamedTuple):
    """Small triangles, each with its measured point, unit normal and the area it represents."""

    surface: TriangleSurface
    points: Array
    normals: Array
    areas: Array

    def corners(self, rows: Array) -> Array:
        """Return the corners of the sample triangles `rows`, as an array of shape (n, 3, 3)."""
        corners: Array = self.surface.points[self.surface.triangles[rows]]
        return corners


def _subdivide(
    surface: TriangleSurface, max_edge: float, owners: Array
) -> tuple[TriangleSurface, Array]:
    """Bisect triangles at their longest edges until none is over `max_edge`, or there are too many.

    Return (the new surface, the entry of `owners` that each new triangle inherits).
    """
    (points, triangles), done, done_owners = surface, list[Array](), list[Array]()
    while True:
        corners = points[triangles]
        sides = corners - corners[:, [1, 2, 0]]
        squares = np.einsum("nki,nki->nk", sides, sides)
        is_long = np.maximum.reduce([*squares.T]) > max_edge**2
        count = sum(map(len, done)) + len(triangles)
        is_long &= count + is_long.sum() <= 2 * MAX_AUDIT_SAMPLES
        done.append(triangles[~is_long])
        done_owners.append(owners[~is_long])
        if not is_long.any():
            return TriangleSurface(points, np.vstack(done)), np.concatenate(done_owners)
        from_longest = (squares[is_long].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(triangles[is_long], from_longest, axis=1).T
        keys = np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b)
        edges, midpoints = np.unique(keys, return_inverse=True)
        midpoints += len(points)
        points = np.vstack([points, (points[edges >> 32] + points[edges & 0xFFFFFFFF]) / 2])
        triangles = np.vstack(
            [np.column_stack([a, midpoints, c]), np.column_stack([midpoints, b, c])]
        )
        owners = np.tile(owners[is_long], 2)


def sample_shapes(shapes: list[PlacedShape], max_edge: float) -> SurfaceSamples:
    """Return samples that cover shapes or meshes, with edges of at most `max_edge` metres.

    If that would make too many samples, they are larger, and a very dense mesh gives only some of
    its triangles.
    """
    whole, owners = combined_surface(shapes)
    stride, areas = 1 + len(owners) // (2 * MAX_AUDIT_SAMPLES), whole.areas()
    kept = np.flatnonzero(areas > 0)[::stride]
    max_edge = max(max_edge, float(np.sqrt(_SAMPLES_PER_SQUARE * areas.sum() / MAX_AUDIT_SAMPLES)))
    surface, owners = _subdivide(
        TriangleSurface(whole.points, whole.triangles[kept]), max_edge, owners[kept]
    )
    points, normals = surface.points[surface.triangles].mean(axis=1), surface.scaled_normals()
    doubled = np.linalg.norm(normals, axis=1)
    normals /= np.where(doubled > 0, doubled, 1)[:, None]
    return SurfaceSamples(
        surface, project_onto_shapes(shapes, points, owners), normals, doubled * stride / 2
    )
