"""The distance between two convex shapes, by GJK (Gilbert, Johnson and Keerthi, 1988).

The distance between the shapes A and B, with B moved to the position p, is the distance from p to
their Minkowski difference A - B. That set is convex, and has the support function

    s(d) = s_A(d) - s_B(-d).

GJK keeps a simplex of up to four of its points. Each iteration finds the vector v from p to the
simplex's closest point, drops the vertices that this point does not need, and adds s(-v). The
distance lies between v . (s(-v) - p) / |v| and |v|, and the search ends when those bounds meet.

B is either another convex shape, or an axis-aligned box that may be flat, a segment or a point. A
radius around either shape is left to the caller, since it only shortens the distance.
"""

import math
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

from ..runtime.arrays import Array, to_int64
from ..runtime.compiler import inline, subroutine
from ..runtime.extremes import MAX_VECTORS, MIN_VECTORS, farthest_finder
from ..runtime.memory import stack_array
from ..runtime.records import Double3, Int32, Record, RecordArray, UInt8
from ..settings import DEGENERATE_SINE, MAX_GJK_ITERATIONS
from .closest_point import closest_point_on_segment, closest_point_on_triangle
from .vectors import (
    ZERO,
    Affine,
    Vec3,
    add_scaled,
    apply_affine,
    apply_transposed,
    cross,
    dot,
    length,
    normalize_or,
    put,
    scale,
    sub,
    vec,
    vec_at,
)


class _SimplexVertex(Record):
    """One vertex of GJK's simplex."""

    minkowski_point: Double3
    """The support point of the Minkowski difference."""
    witness: Double3
    """The support point on the first shape that gave this vertex."""
    weight: float
    """The vertex's barycentric coordinate in the simplex's closest point."""
    index_a: Int32
    """The index of the first shape's point that gave this vertex, if the second is no box."""
    index_b: Int32


Simplex: TypeAlias = RecordArray[_SimplexVertex]
_farthest_point = farthest_finder(3)
new_simplex = stack_array(_SimplexVertex, 4)


class ConvexProxy(NamedTuple):
    """A convex shape as GJK sees it: the hull of `points`, grown by `local_radius`, carried through
    `transform`, and then grown by `radius`.
    """

    points: Array
    """The vertices, as a flat array of x, y and z."""
    triangles: Array
    """The faces, as a flat array of vertex indices. They also give the edges."""
    local_radius: float
    """A radius that is transformed with the points, so that a sphere can become an ellipsoid."""
    transform: Affine
    radius: float
    """A radius that is added after the transform, in metres. GJK leaves it to the caller."""
    tolerance: float
    """The distance below which the shape touches another, in metres."""
    disc_radius: float
    """The radius of a disc in the local XY plane, by which the points are grown as well. It makes
    two points on the Z axis a round cylinder."""


class SimplexCache(Record):
    """The points of two shapes that made their last simplex, from which GJK can start again."""

    size: UInt8
    indices: Annotated[Array, np.uint8, 3, 2]


class GjkResult(NamedTuple):
    """The distance between two convex shapes, with its direction and its closest point."""

    distance: float
    normal: Vec3
    """The unit direction from the first shape to the second, or zero if they touch or overlap."""
    point: Vec3
    """The closest point on the first shape."""
    simplex_size: int
    """The number of vertices left in the simplex, from which the next search can start."""


@inline
def _indexed_support(convex: ConvexProxy, direction: Vec3) -> tuple[Vec3, int]:
    """Return a shape's `support` point, and the index among its `points` that gave it."""
    local, count = apply_transposed(convex.transform, direction), len(convex.points) // 3
    best, farthest = 0, -math.inf
    if MIN_VECTORS <= count <= MAX_VECTORS:
        best = _farthest_point(convex.points, count, local)
    else:
        for index in range(count):
            projection = dot(vec_at(convex.points, index), local)
            if projection > farthest:
                best, farthest = index, projection
    point = vec_at(convex.points, best)
    if convex.local_radius > 0:
        point = add_scaled(point, normalize_or(local, ZERO), convex.local_radius)
    if convex.disc_radius > 0:
        point = add_scaled(point, normalize_or((local[0], local[1], 0.0), ZERO), convex.disc_radius)
    return apply_affine(convex.transform, point), best


@inline
def support(convex: ConvexProxy, direction: Vec3) -> Vec3:
    """Return the point of a shape that lies farthest along `direction`: its support function.

    The result includes `local_radius` and `disc_radius`, but not `radius`.
    """
    return _indexed_support(convex, direction)[0]


@inline
def _set_box_vertex(
    vertex: _SimplexVertex, convex: ConvexProxy, half_extents: Vec3, direction: Vec3
) -> None:
    """Write into `vertex` the support point along `direction` of a shape minus a centred box."""
    x, y, z = direction
    point = support(convex, direction)
    outward = (
        math.copysign(half_extents[0], x),
        math.copysign(half_extents[1], y),
        math.copysign(half_extents[2], z),
    )
    put(vertex.witness, point)
    put(vertex.minkowski_point, add_scaled(point, outward, 1.0))


@inline
def _set_pair_vertex(
    vertex: _SimplexVertex, convex: ConvexProxy, other: ConvexProxy, direction: Vec3
) -> None:
    """Write into `vertex` the support point along `direction` of `convex` minus `other`."""
    point, vertex.index_a = _indexed_support(convex, direction)
    other_point, vertex.index_b = _indexed_support(other, scale(direction, -1.0))
    put(vertex.witness, point)
    put(vertex.minkowski_point, sub(point, other_point))


@inline
def _relative_vertex(position: Vec3, simplex: Simplex, index: int) -> Vec3:
    """Return the vector from `position` to one vertex of the simplex."""
    return sub(vec(simplex[index].minkowski_point), position)


@inline
def _tetrahedron_contains(simplex: Simplex, position: Vec3) -> bool:
    """Return whether a simplex of four vertices contains `position`.

    If it does, the vertices' weights are set to the position's barycentric coordinates, each of
    which is a ratio of signed volumes.
    """
    a, b = _relative_vertex(position, simplex, 0), _relative_vertex(position, simplex, 1)
    c, d = _relative_vertex(position, simplex, 2), _relative_vertex(position, simplex, 3)
    ab, ac, ad = sub(b, a), sub(c, a), sub(d, a)
    determinant = -dot(cross(ab, ac), ad)
    if determinant * determinant <= DEGENERATE_SINE**2 * dot(ab, ab) * dot(ac, ac) * dot(ad, ad):
        return False
    u, v = dot(cross(ac, ad), a) / determinant, dot(cross(ad, ab), a) / determinant
    w = dot(cross(ab, ac), a) / determinant
    if u < 0 or v < 0 or w < 0 or u + v + w > 1:
        return False
    simplex[0].weight, simplex[1].weight = 1 - u - v - w, u
    simplex[2].weight, simplex[3].weight = v, w
    return True


@inline
def _solve_simplex(simplex: Simplex, simplex_size: int, position: Vec3) -> Vec3:
    """Return the vector from `position` to the closest point of the simplex, and set the vertices'
    weights to that point's barycentric coordinates.
    """
    if simplex_size == 1:
        simplex[0].weight = 1.0
        return _relative_vertex(position, simplex, 0)
    if simplex_size == 2:
        a, b = _relative_vertex(position, simplex, 0), _relative_vertex(position, simplex, 1)
        point, t = closest_point_on_segment(a, b)
        simplex[0].weight, simplex[1].weight = 1 - t, t
        return point
    if simplex_size == 4 and _tetrahedron_contains(simplex, position):
        return ZERO
    last, best_distance_squared = simplex_size - 1, math.inf
    closest, weights, first, second = ZERO, ZERO, 0, 0
    for index in range(3 if simplex_size == 4 else 1):  # the faces that contain the newest vertex
        other = (index + 1) % 3
        a = _relative_vertex(position, simplex, index)
        b = _relative_vertex(position, simplex, other)
        point, barycentric = closest_point_on_triangle(
            a, b, _relative_vertex(position, simplex, last)
        )
        if dot(point, point) < best_distance_squared:
            best_distance_squared = dot(point, point)
            closest = point
            weights = barycentric
            first = index
            second = other
    for index in range(simplex_size):
        simplex[index].weight = 0.0
    simplex[first].weight += weights[0]
    simplex[second].weight += weights[1]
    simplex[last].weight += weights[2]
    return closest


@inline
def _reduce_simplex(simplex: Simplex, simplex_size: int) -> tuple[Vec3, int]:
    """Drop the simplex's vertices of zero weight.

    Return (closest point on the first shape, number of vertices left).
    """
    point, kept = ZERO, 0
    for index in range(simplex_size):
        vertex = simplex[index]
        if vertex.weight > 0:
            point = add_scaled(point, vec(vertex.witness), vertex.weight)
            simplex[kept] = vertex
            kept += 1
    return point, kept


def _make_gjk(set_vertex: Callable[..., None]) -> Callable[..., GjkResult]:
    """Return the GJK loop, compiled for the kind of second shape that `set_vertex` takes."""

    def search(
        convex: ConvexProxy,
        other: Any,
        position: Vec3,
        closest: Vec3,
        simplex: Simplex,
        simplex_size: int,
        tolerance: float,
    ) -> GjkResult:
        point, distance = ZERO, math.inf
        for _ in range(MAX_GJK_ITERATIONS):
            if distance < math.inf or simplex_size == 0:
                set_vertex(simplex[simplex_size], convex, other, scale(closest, -1.0))
                lower_bound = (
                    dot(closest, _relative_vertex(position, simplex, simplex_size)) / distance
                )
                if distance - lower_bound <= tolerance / 16:
                    break
                simplex_size += 1
            closest = _solve_simplex(simplex, simplex_size, position)
            point, simplex_size = _reduce_simplex(simplex, simplex_size)
            previous, distance = distance, length(closest)
            if distance <= tolerance or simplex_size == 4:
                return GjkResult(0.0, ZERO, point, simplex_size)
            if distance >= previous:
                break  # rounding allows no further progress
        return GjkResult(distance, scale(closest, -1.0 / distance), point, simplex_size)

    search.__qualname__ = f"separator.{set_vertex.__name__}"
    return inline(search)


_search_box, _search_pair = _make_gjk(_set_box_vertex), _make_gjk(_set_pair_vertex)


@subroutine
def gjk_box_distance(
    convex: ConvexProxy, half_extents: Vec3, position: Vec3, simplex: Simplex, simplex_size: int
) -> GjkResult:
    """Return the distance between a convex shape and an axis-aligned box centred at `position`.

    `simplex` is working memory. `simplex_size` is 0, or an earlier result's to start from that
    one's simplex.
    """
    return _search_box(
        convex,
        half_extents,
        position,
        sub(convex.transform.translation, position),
        simplex,
        simplex_size,
        convex.tolerance,
    )


@subroutine
def gjk_distance(
    convex: ConvexProxy,
    other: ConvexProxy,
    offset: Vec3,
    normal_guess: Vec3,
    simplex: Simplex,
    simplex_size: int,
) -> GjkResult:
    """Return the distance between `convex` and the shape `other` moved by `offset`.

    `normal_guess` estimates the direction from `convex` to `other`. `simplex` is working memory.
    `simplex_size` is 0, or an earlier result's to start from that one's simplex.
    """
    start, tolerance = scale(normal_guess, -1.0), max(convex.tolerance, other.tolerance)
    return _search_pair(convex, other, offset, start, simplex, simplex_size, tolerance)


@inline
def save_simplex(cache: SimplexCache, simplex: Simplex, simplex_size: int) -> None:
    """Note the points that make a simplex of two shapes, which have at most 256 each."""
    cache.size = simplex_size * (simplex_size < 4)
    for index in range(cache.size):
        cache.indices[index, 0] = simplex[index].index_a
        cache.indices[index, 1] = simplex[index].index_b


@inline
def restore_simplex(
    cache: SimplexCache, convex: ConvexProxy, other: ConvexProxy, simplex: Simplex
) -> tuple[Vec3, Vec3, int]:
    """Make a saved simplex again, where its two shapes are now. Neither may have a disc.

    Return the vector from `other` to `convex` between their closest points in the simplex, that
    point on `convex`, and the number of vertices that those need.
    """
    for index in range(cache.size):
        vertex = simplex[index]
        vertex.index_a, vertex.index_b = cache.indices[index, 0], cache.indices[index, 1]
        point = apply_affine(convex.transform, vec_at(convex.points, vertex.index_a))
        other_point = apply_affine(other.transform, vec_at(other.points, vertex.index_b))
        put(vertex.witness, point)
        put(vertex.minkowski_point, sub(point, other_point))
    closest = _solve_simplex(simplex, to_int64(cache.size), ZERO)
    point, simplex_size = _reduce_simplex(simplex, to_int64(cache.size))
    return closest, point, simplex_size


@inline
def place_proxy(shape: ConvexProxy, transform: Affine, radius: float) -> ConvexProxy:
    """Return a copy of a shape with another transform and `radius`, and no `local_radius`."""
    return ConvexProxy(
        shape.points, shape.triangles, 0.0, transform, radius, shape.tolerance, shape.disc_radius
    )


@inline
def shrink_proxy(shape: ConvexProxy, factor: float) -> ConvexProxy:
    """Return a copy of a shape that is scaled by `factor` about its origin."""
    x, y, z, centre = shape.transform
    transform = Affine(scale(x, factor), scale(y, factor), scale(z, factor), centre)
    return place_proxy(shape, transform, shape.radius * factor)
