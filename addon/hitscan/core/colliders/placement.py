"""Updating the colliders' transforms and bounding boxes from the matrices of their bodies."""

import math

from ..geometry.shape import ROUND, ShapeRecord, shape_at
from ..geometry.vectors import (
    Vec3,
    add,
    affine_from_matrix,
    compose,
    dot,
    fast_max,
    fast_min,
    invert_affine,
    length,
    max_abs,
    put_affine,
    row,
    scale,
    sub,
    transform_point,
    vec,
)
from ..runtime.arrays import Array, FloatRows
from ..runtime.compiler import inline, kernel, subroutine
from ..settings import EPSILON_64, MAX_BVH_COORDINATE, UNIFORM_SCALE_TOLERANCE
from .records import Bodies, Colliders

_FLOAT32_ROUNDING = 2.0**-24 + EPSILON_64
"""The most relative error from computing a number in float64 and storing it as float32."""


@inline
def _column(matrix: Array, index: int) -> Vec3:
    return matrix[0, index], matrix[1, index], matrix[2, index]


@subroutine
def invert_matrix(matrix: Array, inverse: Array) -> None:
    """Write the inverse of the affine transform in the top three rows of `matrix` into
    `inverse`.
    """
    put_affine(inverse, invert_affine(affine_from_matrix(matrix)))


@inline
def _uniform_scale(matrix: Array) -> float:
    """Return the scale of a matrix that scales all directions alike, or 0 for any other matrix."""
    x, y, z = _column(matrix, 0), _column(matrix, 1), _column(matrix, 2)
    mean = (dot(x, x) + dot(y, y) + dot(z, z)) / 3
    stretch = max_abs((dot(x, x) - mean, dot(y, y) - mean, dot(z, z) - mean))
    shear = max_abs((dot(x, y), dot(y, z), dot(z, x)))
    return math.sqrt(mean) if stretch + shear <= UNIFORM_SCALE_TOLERANCE * mean else 0.0


@inline
def _write_interval(box: Array, axis: int, centre: float, half_width: float) -> None:
    """Write one axis of a box as `write_tree_box` does, widened to cover float32's rounding."""
    half_width += _FLOAT32_ROUNDING * (abs(centre) + half_width)
    for lane, bound in ((axis, centre - half_width), (4 + axis, -centre - half_width)):
        box[lane] = fast_min(fast_max(bound, -MAX_BVH_COORDINATE), MAX_BVH_COORDINATE)


@inline
def write_tree_box(lower: Vec3, upper: Vec3, box: Array) -> None:
    """Write a box into the eight float32 of `box`, rounded outward, as the BVH builder takes it.

    Lanes 0 to 2 hold the lower corner, and lanes 4 to 6 the negated upper corner.
    """
    for axis in range(3):
        _write_interval(box, axis, (lower[axis] + upper[axis]) / 2, (upper[axis] - lower[axis]) / 2)


@inline
def _write_shape_box(shape: ShapeRecord, to_world: Array, box: Array) -> None:
    """Write the world box around a shape placed by `to_world` into `box`, as
    `write_tree_box` does.
    """
    lower, upper = vec(shape.lower), vec(shape.upper)
    centre = transform_point(to_world, add(vec(shape.pivot), scale(add(lower, upper), 0.5)))
    half = scale(sub(upper, lower), 0.5)
    for axis in range(3):
        x, y, z = row(to_world, axis)
        if shape.kind == ROUND:
            half_width = shape.radius * length((x, y, z)) + shape.half_segment * abs(z)
        else:
            half_width = dot((abs(x), abs(y), abs(z)), half)
        _write_interval(box, axis, centre[axis], half_width)


@kernel("lines")
def place_colliders(bodies: Bodies, colliders: Colliders, boxes: FloatRows) -> None:
    """Update the transforms and `boxes` of the colliders whose bodies moved; clear those flags."""
    for index in range(len(colliders)):
        collider = colliders[index]
        body = bodies[collider.body]
        if body.is_dirty and body.is_enabled:
            put_affine(
                collider.to_world,
                compose(affine_from_matrix(body.matrix), affine_from_matrix(collider.to_body)),
            )
            invert_matrix(collider.to_world, collider.to_local)
            collider.uniform_scale = _uniform_scale(collider.to_world)
            _write_shape_box(shape_at(collider.shape), collider.to_world, boxes[index])
    for index in range(len(bodies)):
        bodies[index].is_dirty = False
