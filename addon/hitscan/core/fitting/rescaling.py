"""Moving a matrix's scale into a primitive's sizes, since an engine cannot stretch a primitive."""

import numpy as np

from ..geometry.convex import Box, Capsule, Cylinder, Sphere
from ..geometry.shape import PlacedShape, Shape
from ..geometry.transforms import affine_matrix, polar_decompose
from ..runtime.arrays import Array
from .wireframes import wireframe


def make_primitive(kind: str, half_extents: Array) -> Shape:
    """Return the box, cylinder, sphere or capsule, as `kind` says, that has these half extents in
    metres.
    """
    radius, half_height = float(half_extents[0]), float(half_extents[2])
    if kind == "box":
        return Box(half_extents)
    if kind == "cylinder":
        return Cylinder(radius, half_height)
    return Sphere(radius) if kind == "sphere" else Capsule(radius, max(radius, half_height))


def nearest_primitive(shape: Shape, matrix: Array, tolerance: float) -> PlacedShape | None:
    """Return a primitive with the scale of `matrix` moved into its sizes, placed by the remaining
    rotation and translation.

    Returns None if the matrix distorts it by more than `tolerance` times its largest half extent.
    """
    half = shape.bounds[1]
    linear = matrix[:3, :3] * (np.sign(np.linalg.det(matrix)), 1, 1)  # it is its own mirror image
    rotation, stretch = polar_decompose(linear * half)  # a thin side must not sway the rotation
    sized = make_primitive(type(shape).__name__.lower(), np.abs(stretch.diagonal()))
    error = wireframe(sized).vertices @ rotation.T - wireframe(shape).vertices @ linear.T
    if np.abs(error).max() > tolerance * sized.bounds[1].max():
        return None
    return sized.at(matrix=affine_matrix(rotation, matrix[:3, 3]))
