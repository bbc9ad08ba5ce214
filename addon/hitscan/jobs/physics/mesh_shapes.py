"""The shapes that come straight from a mesh, with no fitting: a rigid body's, or a convex mesh's.

Objects of the same mesh and scale get the very same shapes, so the solver prepares them once.
"""

from typing import NamedTuple

import numpy as np

from ...core import Mesh, PlacedShape, fit_hull
from ...core.fitting.convex_meshes import convex_shape_of, primitive_or_hull
from ...core.geometry.convex import Hull
from ...core.geometry.transforms import affine_matrix
from ...core.runtime.arrays import Array
from ...scene.assets.shapes import transformed_shape
from ...scene.colliders.imported.rigid_bodies import primitive_shape
from ...scene.physics.settings import STRETCH_DIGITS


class FramedShapes(NamedTuple):
    """A body's shapes, and the matrix, in metres, of the space that they are placed in."""

    shapes: list[PlacedShape]
    matrix: Array


def split_stretches(matrices: list[Array] | Array) -> tuple[Array, Array]:
    """Return (the rigid 4 x 4 part, the 3 x 3 stretch) of each of some matrices that have volume.

    This is `polar_decompose` for many. Stretches are rounded, so that float32's noise does not
    tell turned copies of one object apart.
    """
    frames = np.array(matrices, np.float64).reshape(-1, 4, 4)
    linear, mirror = frames[:, :3, :3].copy(), np.ones((len(frames), 1, 3))
    mirror[:, 0, 0] = np.sign((np.cross(linear[:, 0], linear[:, 1]) * linear[:, 2]).sum(axis=1))
    left, scales, right = np.linalg.svd(linear * mirror)
    frames[:, :3, :3] = left @ right
    steps = 10 ** (np.round(np.log10(scales[:, 2, None, None])) - STRETCH_DIGITS)
    return frames, np.round(frames[:, :3, :3].swapaxes(1, 2) @ linear / steps) * steps + 0.0


class MeshShapes:
    """A cache of the convex shapes of meshes, in their own spaces and under each stretch."""

    def __init__(self) -> None:
        self._convex: dict[Mesh, PlacedShape | None] = {}
        self._hulls: dict[Mesh, PlacedShape] = {}
        self._stretched: dict[tuple[object, ...], PlacedShape] = {}

    def convex(self, mesh: Mesh) -> PlacedShape | None:
        """Return the convex shape that a mesh already is, or None if it is not convex."""
        if mesh not in self._convex:
            self._convex[mesh] = convex_shape_of(mesh.vertices, mesh.triangles)
        return self._convex[mesh]

    def hull(self, mesh: Mesh) -> PlacedShape:
        """Return a mesh's convex hull, or the primitive that this plainly is."""
        if mesh not in self._hulls:
            found = self.convex(mesh)
            if found is None:
                hull = fit_hull(mesh.vertices)
                assert isinstance(hull.shape, Hull)
                found = transformed_shape(primitive_or_hull(hull.shape), hull.matrix)
            self._hulls[mesh] = found
        return self._hulls[mesh]

    def stretched(self, placed: PlacedShape, stretch: Array) -> PlacedShape:
        """Return a placed shape under a 3 x 3 stretch."""
        key = placed, stretch.tobytes()
        if key not in self._stretched:
            self._stretched[key] = transformed_shape(placed, affine_matrix(stretch))
        return self._stretched[key]

    def primitive(self, mesh: Mesh, kind: str, stretch: Array) -> PlacedShape:
        """Return the shape that Blender gives a stretched mesh for a kind such as "BOX"."""
        key = mesh, kind, stretch.tobytes()
        if key not in self._stretched:
            half_extents = np.ptp(mesh.vertices.astype(np.float64), axis=0) / 2
            shape = primitive_shape(kind, half_extents, np.linalg.norm(stretch, axis=0))
            self._stretched[key] = shape.at()
        return self._stretched[key]
