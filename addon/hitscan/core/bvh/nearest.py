"""Walking a tree outward from a point, and the point of a mesh that is nearest to it."""

from typing import NamedTuple

from ..geometry.simplex import nearest_on_triangle
from ..geometry.vectors import ZERO, Affine, Vec3, apply, cross, largest_part, length, sub
from ..runtime.arrays import AnyRecord, Array
from ..runtime.compiler import inline, subroutine
from ..runtime.simd import LANES, Float8, load, splat, square_root
from ..settings import MAX_TREE_COORDINATE, ROUNDING_32
from .mesh import ROWS, floats_in, ints_in
from .nodes import UPPER, leaf_items, nodes_in
from .ray_mesh import NO_TRIANGLE, leaf_triangle
from .traverse import FINISHED, begin_at_root, leaf_walker, new_stack


class PointProbe(NamedTuple):
    """A point made ready for one tree. It measures distance * speed, as a ray's probe does t."""

    x: Float8
    y: Float8
    z: Float8
    margin: Float8
    start: float
    speed: float


@inline
def aim_from_point(extent: float, point: Vec3, units_per_metre: float) -> PointProbe:
    """Ready a point for a tree in whose space a metre is at most this long."""
    margin = ROUNDING_32 * (extent + largest_part(point))
    x, y, z = point
    return PointProbe(splat(x), splat(y), splat(z), splat(margin), 0.0, units_per_metre)


@inline
def _outside(bounds: Array, axis: int, place: Float8) -> Float8:
    below, above = load(bounds, axis * LANES) - place, place - load(bounds, UPPER + axis * LANES)
    return max(max(below, above), splat(0.0))


@inline
def _near_children(bounds: Array, probe: PointProbe, limit: Float8) -> tuple[Float8, Float8]:
    x = _outside(bounds, 0, probe.x)
    y = _outside(bounds, 1, probe.y)
    z = _outside(bounds, 2, probe.z)
    distance = square_root(x * x + y * y + z * z)
    # An unused child is infinitely far, which must be beyond even an infinite limit.
    return max(distance - probe.margin, splat(0.0)), min(limit, splat(100 * MAX_TREE_COORDINATE))


next_near_leaf = leaf_walker(_near_children)


@subroutine
def nearest_on_mesh(
    mesh: AnyRecord, probe: PointProbe, frame: Affine, limit: float, tally: AnyRecord
) -> tuple[Vec3, Vec3, int]:
    """The way to the nearest point within `limit`, its triangle's normal, and that triangle.

    `frame` maps the mesh into a space that has the point at its origin.
    """
    nodes, corners, order = nodes_in(mesh.nodes), floats_in(mesh.corners), ints_in(mesh.order)
    way, normal, best = ZERO, ZERO, NO_TRIANGLE
    stack = new_stack()
    height = begin_at_root(stack)
    while True:
        leaf, height = next_near_leaf(nodes, probe, stack, height, limit, tally)
        if leaf == FINISHED:
            return way, normal, best
        first, count = leaf_items(leaf)
        tally.triangles += count
        for item in range(count):
            a, b, c = leaf_triangle(corners, first * ROWS + item, count, 0, 1, 2)
            point, _ = nearest_on_triangle(apply(frame, a), apply(frame, b), apply(frame, c))
            distance, triangle = length(point), order[first + item]
            if distance < limit or (distance == limit and (best == NO_TRIANGLE or triangle < best)):
                way, normal, best, limit = point, cross(sub(b, a), sub(c, a)), triangle, distance
