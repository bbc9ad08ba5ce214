"""A moving sphere, capsule or box against one convex shape, by conservative advancement.

All three moving shapes are a core box that is grown by a radius, and everything is measured in the
moving shape's local space. GJK gives the gap and the normal n between the two shapes, which cannot
touch before

    t + gap / -(n . displacement).

The gap is a convex function of time, so this Newton step never passes the first contact.
"""

import math
from typing import NamedTuple

from ..runtime.compiler import inline, subroutine
from ..settings import MAX_SWEEP_ITERATIONS, RELIABLE_NORMAL_FACTOR
from .gjk import ConvexProxy, gjk_box_distance, new_simplex, support
from .vectors import (
    BASIS_VECTORS,
    ZERO,
    Vec3,
    abs_components,
    add_scaled,
    apply_affine,
    cross,
    dot,
    fast_max,
    fast_min,
    length,
    normalize_or,
    scale,
    sub,
    vec_at,
)


class MovingShape(NamedTuple):
    """A box that is grown by `radius`, and whose centre is at t * displacement at the time t."""

    half_extents: Vec3
    radius: float
    displacement: Vec3


class SweepContact(NamedTuple):
    """The first contact of a sweep: its time, the normal toward the moving shape, and the point.

    At t = 0 the shapes overlap, and moving `depth` along the normal separates them.
    """

    t: float
    normal: Vec3
    point: Vec3
    depth: float


@inline
def no_contact() -> SweepContact:
    """Return the `SweepContact` of a miss, whose time is infinite."""
    return SweepContact(math.inf, ZERO, ZERO, 0.0)


@subroutine
def _test_axis(
    best: SweepContact, axis: Vec3, vertex: Vec3, convex: ConvexProxy, moving: MovingShape
) -> SweepContact:
    """Return the shallowest of `best` and the penetrations along `axis` in both directions.

    `vertex` is any point of the convex shape. It rules most axes out with no support search.
    """
    normal = normalize_or(axis, ZERO)
    extent = dot(abs_components(normal), moving.half_extents) + moving.radius + convex.radius
    for _ in range(2 if dot(normal, normal) > 0 else 0):
        if dot(vertex, normal) + extent < best.depth - convex.tolerance:
            depth = dot(support(convex, normal), normal) + extent
            if depth < best.depth - convex.tolerance:
                best = SweepContact(0.0, normal, best.point, depth)
        normal = scale(normal, -1.0)
    return best


@inline
def _triangle_vertex(convex: ConvexProxy, index: int) -> Vec3:
    """Return the transformed vertex that entry `index` of the flat `convex.triangles` names."""
    return apply_affine(convex.transform, vec_at(convex.points, convex.triangles[index]))


@subroutine
def _minimum_translation(convex: ConvexProxy, moving: MovingShape, point: Vec3) -> SweepContact:
    """Return the shortest push that separates two shapes whose cores overlap, as a contact at
    `point`.

    The separating axis test: the candidates are the face normals of both shapes and the cross
    products of their edges. The penetration along an axis n is support(n) . n plus the moving
    shape's extent along n.
    """
    best = SweepContact(0.0, ZERO, point, math.inf)
    for start in range(0, len(convex.triangles), 3):
        a = _triangle_vertex(convex, start)
        b = _triangle_vertex(convex, start + 1)
        c = _triangle_vertex(convex, start + 2)
        best = _test_axis(best, cross(sub(b, a), sub(c, a)), a, convex, moving)
        for _ in range(3):
            for index in range(3):
                best = _test_axis(best, cross(sub(b, a), BASIS_VECTORS[index]), a, convex, moving)
            a, b, c = b, c, a
    for index in range(2, -1, -1):
        best = _test_axis(best, BASIS_VECTORS[index], point, convex, moving)
    if convex.local_radius > 0:
        best = _test_axis(best, convex.transform.translation, point, convex, moving)
    return SweepContact(0.0, best.normal, point, fast_max(best.depth, 0.0))


@subroutine
def sweep_convex(
    convex: ConvexProxy, moving: MovingShape, t_max: float, wants_depth: bool
) -> SweepContact:
    """Return the first contact of a moving shape with a convex one up to `t_max`, or
    `no_contact()`.

    Touching counts, at the start as well. If the cores overlap at the start, the normal and the
    depth are found only if `wants_depth`.
    """
    simplex, simplex_size = new_simplex(), 0
    t, gap, normal, point = 0.0, 0.0, ZERO, ZERO
    for _ in range(MAX_SWEEP_ITERATIONS):
        result = gjk_box_distance(
            convex, moving.half_extents, scale(moving.displacement, t), simplex, simplex_size
        )
        gap = result.distance - moving.radius - convex.radius
        point = result.point
        simplex_size = result.simplex_size
        if gap > convex.tolerance or result.distance > RELIABLE_NORMAL_FACTOR * convex.tolerance:
            # Cores that touch give no reliable normal, and keep that of the previous step.
            normal = result.normal
        if gap <= convex.tolerance:
            break
        approach_speed = -dot(normal, moving.displacement)
        if gap > approach_speed * (t_max - t) + convex.tolerance:
            return no_contact()
        t = fast_min(t + gap / approach_speed, t_max)
    if t == 0 and dot(normal, normal) == 0 and wants_depth:
        return _minimum_translation(convex, moving, point)
    depth = fast_max(-gap, 0.0) if t == 0 else 0.0
    return SweepContact(t, normal, add_scaled(point, normal, convex.radius), depth)


@subroutine
def recentre_contact(
    convex: ConvexProxy, moving: MovingShape, contact: SweepContact
) -> SweepContact:
    """Return `contact` with its point moved to the convex shape's closest point to the moving
    shape's centre, if that point touches too.

    This picks a central point where the shapes touch along a line or a patch.
    """
    centre = scale(moving.displacement, contact.t)
    closest = gjk_box_distance(convex, ZERO, centre, new_simplex(), 0)
    point = add_scaled(closest.point, closest.normal, convex.radius)
    x, y, z = sub(abs_components(sub(point, centre)), moving.half_extents)
    gap = length((fast_max(x, 0.0), fast_max(y, 0.0), fast_max(z, 0.0))) - moving.radius
    if gap > RELIABLE_NORMAL_FACTOR * convex.tolerance:
        return contact
    return SweepContact(contact.t, contact.normal, point, contact.depth)
