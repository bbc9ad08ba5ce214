"""Sampling surfaces by subdividing them into small triangles, each of which is one sample."""

from typing import NamedTuple

import numpy as np

from ...fitting.surfaces import TriangleSurface, subdivide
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


def sample_shapes(shapes: list[PlacedShape], max_edge: float) -> SurfaceSamples:
    """Return samples that cover shapes or meshes, with edges of at most `max_edge` metres.

    If that would make too many samples, they are larger, and a very dense mesh gives only some of
    its triangles.
    """
    whole, owners = combined_surface(shapes)
    stride, areas = 1 + len(owners) // (2 * MAX_AUDIT_SAMPLES), whole.areas()
    kept = np.flatnonzero(areas > 0)[::stride]
    max_edge = max(max_edge, float(np.sqrt(_SAMPLES_PER_SQUARE * areas.sum() / MAX_AUDIT_SAMPLES)))
    surface, owners = subdivide(
        TriangleSurface(whole.points, whole.triangles[kept]),
        max_edge,
        owners[kept],
        2 * MAX_AUDIT_SAMPLES,
    )
    points, normals = surface.points[surface.triangles].mean(axis=1), surface.scaled_normals()
    doubled = np.linalg.norm(normals, axis=1)
    normals /= np.where(doubled > 0, doubled, 1)[:, None]
    return SurfaceSamples(
        surface, project_onto_shapes(shapes, points, owners), normals, doubled * stride / 2
    )
