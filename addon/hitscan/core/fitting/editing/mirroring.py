"""Mirroring a shape, and telling whether the image is a shape that is already there."""

import numpy as np

from ...geometry.convex import Capsule, Sphere
from ...geometry.shape import PlacedShape
from ...geometry.transforms import transform_points
from ...runtime.arrays import Array
from ...settings import MIN_THICKNESS
from ..point_clouds import support_points
from ..surfaces import TriangleSurface
from ..wireframes import wireframe
from .capsules import rounded_capsule
from .sizing import without_scale

_DIRECTIONS = np.random.default_rng(0).normal(size=(128, 3))
_DIRECTIONS /= np.linalg.norm(_DIRECTIONS, axis=1, keepdims=True)
"""The unit directions along which two shapes are compared."""


def mirrored(
    geometry: PlacedShape | TriangleSurface, reflection: Array
) -> PlacedShape | TriangleSurface:
    """Return the image of a convex shape or a surface in a 4 x 4 reflection, not inside out."""
    if isinstance(geometry, TriangleSurface):
        return geometry.transformed(reflection)
    shape, matrix = geometry.shape, reflection @ geometry.matrix
    if isinstance(shape, Capsule):
        return rounded_capsule(shape, matrix)
    return without_scale(shape.at(matrix=matrix))


def _reach(geometry: PlacedShape | TriangleSurface) -> Array:
    """Return the support function of a shape, or of a surface's hull, along `_DIRECTIONS`."""
    if isinstance(geometry, TriangleSurface):
        return support_points(_DIRECTIONS, geometry.points)[1]
    shape, matrix = geometry.shape, geometry.matrix
    if not isinstance(shape, Sphere | Capsule):
        return support_points(_DIRECTIONS, transform_points(matrix, wireframe(shape).vertices))[1]
    local = _DIRECTIONS @ matrix[:3, :3]
    along = np.abs(local[:, 2]) * (shape.bounds[1][2] - shape.radius)
    reach: Array = (
        _DIRECTIONS @ matrix[:3, 3] + along + shape.radius * np.linalg.norm(local, axis=1)
    )
    return reach


def signature_of(geometry: PlacedShape | TriangleSurface) -> Array:
    """Return lengths that are equal for two shapes, or two surfaces, only if they coincide.

    They are its reach in many directions, and for a surface also its mean point, which shows on
    which side a hollow is.
    """
    is_surface = isinstance(geometry, TriangleSurface)
    mean = geometry.points.mean(axis=0) if isinstance(geometry, TriangleSurface) else np.zeros(3)
    return np.concatenate([_reach(geometry), mean, [is_surface]])


def is_among(geometry: PlacedShape | TriangleSurface, signatures: Array) -> bool:
    """Return whether a shape is within half a millimetre of one whose `signature_of` is a row."""
    if not len(signatures):
        return False
    return bool(np.abs(signatures - signature_of(geometry)).max(axis=1).min() <= MIN_THICKNESS / 2)
