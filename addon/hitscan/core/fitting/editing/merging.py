"""Making one shape of several, and a shape of one kind from a shape of another."""

import functools

import numpy as np

from ....defaults import DEFAULT_MAX_VERTICES
from ....errors import InputError
from ...geometry.convex import Box, Capsule, Hull, Sphere
from ...geometry.shape import PlacedShape, Shapes, as_placed
from ...geometry.transforms import affine_matrix, is_sheared, transform_points
from ...runtime.arrays import Array
from ...settings import MIN_THICKNESS, UNIFORM_SCALE_TOLERANCE
from ..boxes import bounding_box, fit_box, obb_axes
from ..hulls import fit_hull
from ..point_clouds import convex_hull
from ..rescaling import make_primitive
from ..round_shapes import (
    bounding_capsule,
    bounding_cylinder,
    fit_capsule,
    fit_cylinder,
    fit_sphere,
)
from ..wireframes import triangulate_shape
from .sizing import axes_of, centre_of, size_of

_BALL_POINTS = 600
"""The number of points that stand for a ball. Their hull stands off by under 1% of the radius."""


@functools.cache
def _circumscribed_ball() -> Array:
    """Return the points of a Fibonacci lattice, scaled so that their hull holds the unit ball."""
    steps = np.arange(_BALL_POINTS) + 0.5
    z, angles = 1 - 2 * steps / _BALL_POINTS, steps * np.pi * (3 - 5**0.5)
    ring = np.sqrt(1 - z * z)
    points = np.stack([ring * np.cos(angles), ring * np.sin(angles), z], axis=1)
    scaled: Array = points / convex_hull(points).offsets.min()
    return scaled


def _enclosing_points(placed: PlacedShape) -> Array:
    """Return points whose convex hull holds a shape, and is that shape unless it is round."""
    shape = placed.shape
    if not isinstance(shape, Sphere | Capsule):
        vertices, triangles = triangulate_shape(shape)
        return transform_points(placed.matrix, vertices[np.unique(triangles)])
    ball, end = _circumscribed_ball() * shape.radius, shape.bounds[1] - shape.radius
    return transform_points(placed.matrix, np.vstack([ball - end, ball + end]))


def _extreme_points(placed: PlacedShape, axes: Array) -> Array:
    """Return points of a placed shape that reach its exact bounds along `axes`, which are rows."""
    shape = placed.shape
    if not isinstance(shape, Sphere | Capsule):
        return _enclosing_points(placed)
    local = np.vstack([axes, -axes]) @ placed.matrix[:3, :3]
    on_ball = shape.radius * local / np.linalg.norm(local, axis=1, keepdims=True)
    ends = np.sign(local[:, 2:]) * (shape.bounds[1] - shape.radius)
    return transform_points(placed.matrix, on_ball + ends)


def merge_shapes(
    shapes: Shapes, kind: str = "hull", *, max_vertices: int | None = DEFAULT_MAX_VERTICES
) -> PlacedShape:
    """Return one shape that encloses all of `shapes`: a "hull" or a "box", as `kind` says.

    A hull has at most `max_vertices`, or any number if that is None. A box is turned to fit.
    """
    if kind not in {"hull", "box"}:
        raise InputError(f"kind must be 'hull' or 'box', not {kind!r}")
    placed = [each for each in as_placed(shapes, "shapes") if not each.shape.is_empty]
    if not placed:
        raise InputError("there are no shapes to merge")
    points = np.vstack([_enclosing_points(each) for each in placed])
    if kind == "hull":
        return fit_hull(points, max_vertices)
    axes = obb_axes(points)
    return bounding_box(axes, np.vstack([_extreme_points(each, axes) for each in placed]))


def _main_axis(placed: PlacedShape, kind: str) -> int:
    """Return which of a primitive's own axes a capsule or a cylinder in its place should lie along.

    A capsule takes a box's longest side, and a cylinder the side whose section is most nearly
    square. Z wins a tie.
    """
    if not isinstance(placed.shape, Box | Sphere):
        return 2
    size = size_of(placed)
    squareness = -np.abs(np.log(np.roll(size, 1) / np.roll(size, 2)))
    scores = np.log(size) if kind == "capsule" else squareness
    return int(np.flatnonzero(scores >= scores.max() - UNIFORM_SCALE_TOLERANCE)[-1])


def primitive_around(points: Array, kind: str, axis: Array | None = None) -> PlacedShape:
    """Return a tight "box", "sphere", "capsule" or "cylinder" around points.

    The last two lie along the unit vector `axis` or, if that is None, along whichever fits best.
    """
    if axis is not None and kind in {"capsule", "cylinder"}:
        return (bounding_capsule if kind == "capsule" else bounding_cylinder)(axis, points)[1]
    if kind == "box":
        return fit_box(points)
    return {"sphere": fit_sphere, "capsule": fit_capsule, "cylinder": fit_cylinder}[kind](points)


def with_kind(
    placed: PlacedShape, kind: str, axis: int | None = None, max_vertices: int | None = None
) -> PlacedShape:
    """Return a "box", "sphere", "capsule", "cylinder" or "hull" to take a convex shape's place.

    A primitive hands its centre, axes and size on to another primitive, so that changing the kind
    back and forth does not make it grow. Anything else is enclosed. A capsule or a cylinder lies
    along the old shape's own `axis`, or along the one that suits it if that is None.
    """
    if kind == "hull":
        return merge_shapes(placed, max_vertices=max_vertices)
    axes = axes_of(placed)
    if isinstance(placed.shape, Hull) or is_sheared(axes):
        along = None if axis is None else axes[:, axis]
        return primitive_around(_enclosing_points(placed), kind, along)
    half = np.maximum(size_of(placed), MIN_THICKNESS) / 2
    if kind == "sphere":
        half[:] = half.max()
    elif kind != "box":
        shift = 2 - (_main_axis(placed, kind) if axis is None else axis)
        half, axes = np.roll(half, shift), np.roll(axes, shift, axis=1)
        half[:2] = half[:2].max()
    return make_primitive(kind, half).at(matrix=affine_matrix(axes, centre_of(placed)))
