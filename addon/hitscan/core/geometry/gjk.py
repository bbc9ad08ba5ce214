"""The distance from a box or a convex shape to another, after Gilbert, Johnson and Keerthi (1988).

All points of the shape, less all points of the box, form one convex set. The distance between the
two is the distance from the box's position to that set. A simplex of the set's corners creeps
toward the position: each step adds the corner that lies farthest that way, and keeps only those
that the nearest point needs.

The box is axis-aligned, and may be flat, a segment or a point. A radius around either side is left
to the caller: it only shortens the distance.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from ..runtime.arrays import AnyRecord, Array
from ..runtime.compiler import inline, subroutine
from ..runtime.memory import stack_array
from ..runtime.records import Double3, Record
from ..settings import GJK_STEPS, MIN_SINE
from .simplex import nearest_on_triangle
from .vectors import (
    ZERO,
    Affine,
    Vec3,
    along,
    apply,
    apply_transposed,
    cross,
    dot,
    length,
    put,
    scale,
    sub,
    triple,
    unit,
    vec,
)


class _SimplexVertex(Record):
    """TODO: describe this record."""

    difference: Double3
    on_shape: Double3
    weight: float


new_simplex = stack_array(_SimplexVertex, 4)


class Convex(NamedTuple):
    """The hull of some points, grown by `ball`, then mapped, then grown by `radius`."""

    points: Array
    triangles: Array
    """Its faces, which also give its edges."""
    ball: float
    frame: Affine
    radius: float
    tolerance: float
    """A gap below this is contact, in metres."""


class Separation(NamedTuple):
    """The normal points from the shape to the box, and is zero if the two meet."""

    distance: float
    normal: Vec3
    point: Vec3
    """On the shape."""
    size: int
    """Of the simplex, to start the next search from."""


@inline
def support(convex: Convex, direction: Vec3) -> Vec3:
    """The point of a shape that lies farthest in a direction."""
    local = apply_transposed(convex.frame, direction)
    best, farthest = 0, -math.inf
    for index in range(len(convex.points) // 3):
        reach = dot(triple(convex.points, index), local)
        if reach > farthest:
            best, farthest = index, reach
    point = triple(convex.points, best)
    if convex.ball > 0:
        point = along(point, unit(local, ZERO), convex.ball)
    return apply(convex.frame, point)


@inline
def _set_corner(corner: AnyRecord, convex: Convex, half: Vec3, direction: Vec3) -> None:
    x, y, z = direction
    point = support(convex, direction)
    outward = math.copysign(half[0], x), math.copysign(half[1], y), math.copysign(half[2], z)
    put(corner.on_shape, point)
    put(corner.difference, along(point, outward, 1.0))


@inline
def _set_pair_corner(corner: AnyRecord, convex: Convex, other: Convex, direction: Vec3) -> None:
    point = support(convex, direction)
    put(corner.on_shape, point)
    put(corner.difference, sub(point, support(other, scale(direction, -1.0))))


@inline
def _seen_from(position: Vec3, simplex: Array, index: int) -> Vec3:
    return sub(vec(simplex[index].difference), position)


@inline
def _encloses(simplex: Array, position: Vec3) -> bool:
    """Whether a tetrahedron holds the position. If so, this sets its corners' weights."""
    a, b = _seen_from(position, simplex, 0), _seen_from(position, simplex, 1)
    c, d = _seen_from(position, simplex, 2), _seen_from(position, simplex, 3)
    ab, ac, ad = sub(b, a), sub(c, a), sub(d, a)
    volume = -dot(cross(ab, ac), ad)
    if volume * volume <= MIN_SINE**2 * dot(ab, ab) * dot(ac, ac) * dot(ad, ad):
        return False
    u, v = dot(cross(ac, ad), a) / volume, dot(cross(ad, ab), a) / volume
    w = dot(cross(ab, ac), a) / volume
    if u < 0 or v < 0 or w < 0 or u + v + w > 1:
        return False
    simplex[0].weight, simplex[1].weight = 1 - u - v - w, u
    simplex[2].weight, simplex[3].weight = v, w
    return True


@inline
def _weigh(simplex: Array, size: int, position: Vec3) -> Vec3:
    """Set the weights of the simplex's point nearest to the position, and return the way there."""
    if size == 1:
        simplex[0].weight = 1.0
        return _seen_from(position, simplex, 0)
    if size == 4 and _encloses(simplex, position):
        return ZERO
    last, least = size - 1, math.inf
    nearest, weights, first, second = ZERO, ZERO, 0, 0
    for index in range(3 if size == 4 else 1):  # the faces that hold the newest corner
        other = min((index + 1) % 3, last)
        a, b = _seen_from(position, simplex, index), _seen_from(position, simplex, other)
        point, shares = nearest_on_triangle(a, b, _seen_from(position, simplex, last))
        if dot(point, point) < least:
            least, nearest, weights, first, second = dot(point, point), point, shares, index, other
    for index in range(size):
        simplex[index].weight = 0.0
    simplex[first].weight += weights[0]
    simplex[second].weight += weights[1]
    simplex[last].weight += weights[2]
    return nearest


@inline
def _prune(simplex: Array, size: int) -> tuple[Vec3, int]:
    """Drop the corners of no weight. Returns the weighted point on the shape, and the new size."""
    point, kept = ZERO, 0
    for index in range(size):
        corner = simplex[index]
        if corner.weight > 0:
            point = along(point, vec(corner.on_shape), corner.weight)
            simplex[kept] = corner
            kept += 1
    return point, kept


def _separator(set_corner: Callable[..., None]) -> Callable[..., Separation]:
    """The search, for the kind of second shape that `set_corner` takes."""

    def search(
        convex: Convex, other: Any, position: Vec3, way: Vec3, simplex: Array, size: int
    ) -> Separation:
        point, distance = ZERO, math.inf
        for _ in range(GJK_STEPS):
            if distance < math.inf or size == 0:
                set_corner(simplex[size], convex, other, scale(way, -1.0))
                at_least = dot(way, _seen_from(position, simplex, size)) / distance
                if distance - at_least <= convex.tolerance / 16:
                    break
                size += 1
            way = _weigh(simplex, size, position)
            point, size = _prune(simplex, size)
            former, distance = distance, length(way)
            if distance <= convex.tolerance or size == 4:
                return Separation(0.0, ZERO, point, size)
            if distance >= former:
                break  # rounding has the last word
        return Separation(distance, scale(way, -1.0 / distance), point, size)

    search.__qualname__ = f"separator.{set_corner.__name__}"
    return inline(search)


_search_box, _search_pair = _separator(_set_corner), _separator(_set_pair_corner)


@subroutine
def separate(convex: Convex, half: Vec3, position: Vec3, simplex: Array, size: int) -> Separation:
    """How far a box of these half extents is from a shape. `size` is 0, or an earlier result's."""
    return _search_box(convex, half, position, sub(convex.frame.shift, position), simplex, size)


@subroutine
def separate_pair(
    convex: Convex, other: Convex, shift: Vec3, guess: Vec3, simplex: Array, size: int
) -> Separation:
    """The same for any other shape, moved by a shift, with a guess at the normal."""
    return _search_pair(convex, other, shift, scale(guess, -1.0), simplex, size)


@inline
def shrunk(shape: Convex, factor: float) -> Convex:
    """A smaller copy about the same origin."""
    x, y, z, centre = shape.frame
    frame = Affine(scale(x, factor), scale(y, factor), scale(z, factor), centre)
    return Convex(shape.points, shape.triangles, 0.0, frame, shape.radius * factor, shape.tolerance)
