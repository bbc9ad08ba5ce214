"""Carrying colliders to where their bodies are."""

import math

from ..geometry.shape import ROUND, shape_at
from ..geometry.vectors import (
    Vec3,
    add,
    affine,
    compose,
    dot,
    inverse_of,
    larger,
    largest_part,
    length,
    map_point,
    put_affine,
    row,
    scale,
    smaller,
    sub,
    vec,
)
from ..runtime.arrays import AnyRecord, Array, FloatRows
from ..runtime.compiler import inline, kernel, subroutine
from ..settings import EVEN_SCALE, MAX_TREE_COORDINATE, ROUNDING_64
from .records import Bodies, Colliders

_ONE_ROUNDING_32 = 2.0**-24 + ROUNDING_64


@inline
def _column(matrix: Array, index: int) -> Vec3:
    return matrix[0, index], matrix[1, index], matrix[2, index]


@subroutine
def invert(matrix: Array, inverse: Array) -> None:
    """Invert an affine map."""
    put_affine(inverse, inverse_of(affine(matrix)))


@inline
def _even_scale(matrix: Array) -> float:
    x, y, z = _column(matrix, 0), _column(matrix, 1), _column(matrix, 2)
    mean = (dot(x, x) + dot(y, y) + dot(z, z)) / 3
    stretch = largest_part((dot(x, x) - mean, dot(y, y) - mean, dot(z, z) - mean))
    shear = largest_part((dot(x, y), dot(y, z), dot(z, x)))
    return math.sqrt(mean) if stretch + shear <= EVEN_SCALE * mean else 0.0


@inline
def _put_span(box: Array, axis: int, centre: float, reach: float) -> None:
    reach += _ONE_ROUNDING_32 * (abs(centre) + reach)
    for place, bound in ((axis, centre - reach), (4 + axis, -centre - reach)):
        box[place] = smaller(larger(bound, -MAX_TREE_COORDINATE), MAX_TREE_COORDINATE)


@inline
def round_outward(lower: Vec3, upper: Vec3, box: Array) -> None:
    """Write a box as a tree takes it."""
    for axis in range(3):
        _put_span(box, axis, (lower[axis] + upper[axis]) / 2, (upper[axis] - lower[axis]) / 2)


@inline
def _bound(shape: AnyRecord, to_world: Array, box: Array) -> None:
    """Write the box around a placed shape, rounded outward."""
    lower, upper = vec(shape.lower), vec(shape.upper)
    centre = map_point(to_world, add(vec(shape.pivot), scale(add(lower, upper), 0.5)))
    half = scale(sub(upper, lower), 0.5)
    for axis in range(3):
        x, y, z = row(to_world, axis)
        if shape.kind == ROUND:
            reach = shape.radius * length((x, y, z)) + shape.half_segment * abs(z)
        else:
            reach = dot((abs(x), abs(y), abs(z)), half)
        _put_span(box, axis, centre[axis], reach)


@kernel("lines")
def place_colliders(bodies: Bodies, colliders: Colliders, boxes: FloatRows) -> None:
    """Renew the matrices and boxes of the colliders whose bodies have moved."""
    for index in range(len(colliders)):
        collider = colliders[index]
        body = bodies[collider.body]
        if body.moved and body.solid:
            put_affine(collider.to_world, compose(affine(body.matrix), affine(collider.offset)))
            invert(collider.to_world, collider.to_local)
            collider.even_scale = _even_scale(collider.to_world)
            _bound(shape_at(collider.shape), collider.to_world, boxes[index])
    for index in range(len(bodies)):
        bodies[index].moved = False
