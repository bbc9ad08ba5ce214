"""Measuring and changing the true size of a placed convex shape."""

import numpy as np

from ....errors import InputError
from ...geometry.convex import Box, Capsule, Cylinder, Hull, Sphere
from ...geometry.inputs import Numbers, as_vector
from ...geometry.shape import PlacedShape
from ...geometry.transforms import affine_matrix, polar_decompose, transform_points
from ...runtime.arrays import Array
from ...settings import MIN_THICKNESS, UNIFORM_SCALE_TOLERANCE
from ..rescaling import nearest_primitive


def without_scale(placed: PlacedShape, tolerance: float = UNIFORM_SCALE_TOLERANCE) -> PlacedShape:
    """Return a convex shape with its matrix's scale and mirroring moved into its own sizes.

    A primitive that the matrix distorts by more than `tolerance`, relative to its size, keeps the
    scale in its matrix. An ellipsoid is one such.
    """
    shape, matrix = placed.shape, placed.matrix
    if isinstance(shape, Hull):
        rotation, stretch = polar_decompose(matrix[:3, :3])
        return Hull(shape.vertices @ stretch.T).at(matrix=affine_matrix(rotation, matrix[:3, 3]))
    if primitive := nearest_primitive(shape, matrix, tolerance):
        return primitive
    return shape.at(matrix=matrix * (np.sign(np.linalg.det(matrix)), 1, 1, 1))


def size_of(placed: PlacedShape) -> Array:
    """Return the full size of a placed shape along each of its own three axes."""
    lower, upper = placed.shape.bounds
    size: Array = (upper - lower) * np.linalg.norm(placed.matrix[:3, :3], axis=0)
    return size


def axes_of(placed: PlacedShape) -> Array:
    """Return the unit directions of a placed shape's own three axes, as columns."""
    axes: Array = placed.matrix[:3, :3] / np.linalg.norm(placed.matrix[:3, :3], axis=0)
    return axes


def centre_of(placed: PlacedShape) -> Array:
    """Return the position of the centre of a placed shape's own bounding box."""
    return transform_points(placed.matrix, np.mean(placed.shape.bounds, axis=0))


def radial_axes(placed: PlacedShape) -> list[int]:
    """Return the shape's own axes along which its size is its diameter. A box has none."""
    if isinstance(placed.shape, Sphere):
        return [0, 1, 2]
    return [0, 1] if isinstance(placed.shape, Capsule | Cylinder) else []


def resized(placed: PlacedShape, size: Numbers) -> PlacedShape:
    """Return a convex shape with a new full size along its own axes, about the same centre.

    No side becomes less than `MIN_THICKNESS`. A capsule is as wide as the wider of X and Y, and
    at least as high as it is wide.
    """
    half = np.maximum(as_vector(size, "the size"), MIN_THICKNESS) / 2
    shape, axes, centre = placed.shape, axes_of(placed), centre_of(placed)
    if isinstance(shape, Capsule):
        radius = half[:2].max()
        return Capsule(radius, max(radius, half[2])).at(matrix=affine_matrix(axes, centre))
    if not isinstance(shape, Box | Sphere | Cylinder | Hull):
        raise InputError(f"a {type(shape).__name__.lower()} has no size to set")
    lower, upper = shape.bounds
    linear = axes * half * 2 / (upper - lower)
    origin = centre - linear @ (lower + upper) / 2
    return without_scale(shape.at(matrix=affine_matrix(linear, origin)))


def with_side_moved(
    placed: PlacedShape, axis: int, sign: int, size: float, *, centred: bool = False
) -> PlacedShape:
    """Return a convex shape that is `size` across along one of its own axes.

    The side that `sign`, 1 or -1, names is moved, and the opposite side stays. With `centred`, and
    always for a diameter, both sides move.
    """
    old, radial = size_of(placed), radial_axes(placed)
    sizes = old.copy()
    sizes[radial if axis in radial else axis] = size
    result = resized(placed, sizes)
    if centred or axis in radial:
        return result
    shift = axes_of(placed)[:, axis] * sign * (size_of(result)[axis] - old[axis]) / 2
    return result.shape.at(matrix=affine_matrix(np.eye(3), shift) @ result.matrix)
