"""Traversing a tree outward from a point, and finding the closest point of a mesh.

The search is branch and bound. The distance from a point p to a box is the length of the vector
max(lower - p, p - upper, 0), and a box that is farther than the best triangle so far is skipped.
"""

from typing import NamedTuple

from ..geometry.closest_point import closest_point_on_triangle
from ..geometry.shape import ShapeRecord
from ..geometry.vectors import ZERO, Affine, Vec3, apply_affine, cross, length, max_abs, sub
from ..runtime.arrays import Array
from ..runtime.compiler import inline, subroutine
from ..runtime.counters import CounterRecord
from ..runtime.simd import LANES, Float8, load, splat, square_root
from ..settings import EPSILON_32, MAX_BVH_COORDINATE
from .mesh import FLOATS_PER_TRIANGLE, floats_in, ints_in
from .nodes import UPPER_OFFSET, decode_leaf, nodes_in
from .ray_mesh import NO_TRIANGLE, leaf_triangle
from .traverse import NO_LEAF, begin_at_root, make_leaf_iterator, new_traversal_stack


class TraversalPoint(NamedTuple):
    """A query point prepared for one tree, with its coordinates copied into all SIMD lanes."""

    x: Float8
    y: Float8
    z: Float8
    margin: Float8
    """A bound on the float32 rounding of a distance to a box, in the tree's units."""
    t_start: float
    """Always 0. The leaf iterator reads this field of rays and points alike."""
    speed: float
    """The factor that turns a distance in metres into an upper bound in the tree's units."""


@inline
def prepare_point(extent: float, point: Vec3, units_per_metre: float) -> TraversalPoint:
    """Return a point prepared for traversing a tree that has no coordinate beyond `extent`.

    `point` is in the tree's space, where one metre is at most `units_per_metre` long.
    """
    margin = EPSILON_32 * (extent + max_abs(point))
    x, y, z = point
    return TraversalPoint(splat(x), splat(y), splat(z), splat(margin), 0.0, units_per_metre)


@inline
def _distance_on_axis(bounds: Array, axis: int, coordinate: Float8) -> Float8:
    """Return how far a coordinate lies outside each child's box on one axis, or 0 if inside."""
    below = load(bounds, axis * LANES) - coordinate
    above = coordinate - load(bounds, UPPER_OFFSET + axis * LANES)
    return max(max(below, above), splat(0.0))


@inline
def _child_distances(
    bounds: Array, query_point: TraversalPoint, max_distance: Float8
) -> tuple[Float8, Float8]:
    """Return a lower bound on the distance to each child's box, and a finite `max_distance`."""
    x = _distance_on_axis(bounds, 0, query_point.x)
    y = _distance_on_axis(bounds, 1, query_point.y)
    z = _distance_on_axis(bounds, 2, query_point.z)
    distance = square_root(x * x + y * y + z * z)
    # An unused child is infinitely far, which must be beyond even an infinite limit.
    return max(distance - query_point.margin, splat(0.0)), min(
        max_distance, splat(100 * MAX_BVH_COORDINATE)
    )


next_near_leaf = make_leaf_iterator(_child_distances)
"""Return the next leaf within a distance of a point, or `NO_LEAF`; and the stack's new size."""


@subroutine
def closest_point_on_mesh(
    mesh: ShapeRecord,
    query_point: TraversalPoint,
    to_query_space: Affine,
    max_distance: float,
    counters: CounterRecord,
) -> tuple[Vec3, Vec3, int]:
    """Find the point of a mesh that is closest to a query point, within `max_distance` metres.

    `to_query_space` maps the mesh into a space that has the query point at its origin. Returns the
    closest point in that space, its triangle's unnormalized normal in the mesh's space, and the
    triangle's index, which is `NO_TRIANGLE` if none is near enough.
    """
    nodes, corners, order = nodes_in(mesh.nodes), floats_in(mesh.corners), ints_in(mesh.order)
    offset, normal, best = ZERO, ZERO, NO_TRIANGLE
    stack = new_traversal_stack()
    stack_size = begin_at_root(stack)
    while True:
        leaf, stack_size = next_near_leaf(
            nodes, query_point, stack, stack_size, max_distance, counters
        )
        if leaf == NO_LEAF:
            return offset, normal, best
        first, count = decode_leaf(leaf)
        counters.triangles += count
        for item in range(count):
            a, b, c = leaf_triangle(corners, first * FLOATS_PER_TRIANGLE + item, count, 0, 1, 2)
            point, _ = closest_point_on_triangle(
                apply_affine(to_query_space, a),
                apply_affine(to_query_space, b),
                apply_affine(to_query_space, c),
            )
            distance, triangle = length(point), order[first + item]
            if distance < max_distance or (
                distance == max_distance and (best == NO_TRIANGLE or triangle < best)
            ):
                offset = point
                normal = cross(sub(b, a), sub(c, a))
                best = triangle
                max_distance = distance
