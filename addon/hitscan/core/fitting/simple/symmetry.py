"""Mirror symmetry: finding it, folding a piece onto one side, and unfolding its points again."""

import itertools
from dataclasses import dataclass

import numpy as np

from ...runtime.arrays import Array
from ..auto.distance_field import SURFACE_BAND, sample_sdf_batch
from ..auto.pieces import MeshPiece
from ..surfaces import TriangleSurface, join_surfaces, sample_surface
from .settings import SYMMETRY_GAPS


def subsets(axes: tuple[int, ...]) -> list[tuple[int, ...]]:
    """Return every subset of some axes, the largest first."""
    counts = range(len(axes), -1, -1)
    return [each for count in counts for each in itertools.combinations(axes, count)]


@dataclass(frozen=True)
class Symmetry:
    """The upright mirror planes of a mesh. Each passes through `centre`, across one of `axes`."""

    centre: Array
    axes: tuple[int, ...]

    @classmethod
    def of(cls, surface: TriangleSurface, sdf: Array, tolerance: float) -> "Symmetry":
        """Return the planes in which a surface's mirror image lies close to the solid `sdf`."""
        centre = (surface.points.min(axis=0) + surface.points.max(axis=0)) / 2
        points = np.vstack([surface.points, sample_surface(surface)[0]])
        whole, limits = cls(centre, (0, 1)), np.multiply(SYMMETRY_GAPS, tolerance)
        gaps = [sample_sdf_batch(sdf, whole.mirrored(points, (each,))) for each in whole.axes]
        is_mirror = (np.percentile(gaps, (90, 100), axis=1) <= limits[:, None]).all(axis=0)
        return cls(centre, tuple(np.flatnonzero(is_mirror).tolist()))

    def touches(self, piece: MeshPiece, axes: tuple[int, ...]) -> bool:
        """Return whether a folded piece reaches the plane across each of `axes`."""
        return all(piece.upper[each] > self.centre[each] - SURFACE_BAND for each in axes)

    def mirrored(self, points: Array, axes: tuple[int, ...]) -> Array:
        """Return points reflected in the plane across each of `axes`."""
        points = points.copy()
        for axis in axes:
            points[:, axis] = 2 * self.centre[axis] - points[:, axis]
        return points

    def unfolded(self, points: Array, axes: tuple[int, ...]) -> Array:
        """Return points together with all their images in the planes across `axes`."""
        return np.vstack([self.mirrored(points, each) for each in subsets(axes)])

    def folded(self, piece: MeshPiece) -> MeshPiece:
        """Return a piece with whatever is above each plane reflected to below it."""
        for axis in self.axes:
            plane = np.append(np.eye(3)[axis], self.centre[axis])
            if piece.upper[axis] <= plane[3]:
                continue
            below, above = piece.clip(plane, is_cut=False), piece.clip(-plane, is_cut=False)
            halves = [below.surface] if below else []
            if above:
                points, triangles = above.surface
                halves.append(TriangleSurface(self.mirrored(points, (axis,)), triangles[:, ::-1]))
            piece = MeshPiece(piece.field, join_surfaces(halves), piece.cuts) if halves else piece
        return piece
