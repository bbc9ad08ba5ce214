"""The separating axis: the direction in which two convex shapes are farthest apart, or least deep.

GJK finds it for shapes that are apart. Shapes that overlap are first moved just apart along the
best axis that is known. The axis between them there is at least as good, and is the normal of a
face or perpendicular to two edges. From the last tick's axis, one or two iterations converge.

Usually the same vertices are closest as in the last tick. Their simplex then gives the axis at
once, and one support point of each shape confirms it.

That finds only a local optimum. A plank that leans on a ledge is far behind the ledge's top face,
and no small change to that axis shows that the two only touch. So a deep overlap is searched
afresh.

A shape's core is the hull of its points, without its radius. `slop` is a distance too small to
matter.
"""

import math
from typing import NamedTuple

from ...geometry.closest_point import closest_points_on_segments
from ...geometry.gjk import (
    ConvexProxy,
    Simplex,
    SimplexCache,
    gjk_distance,
    new_simplex,
    restore_simplex,
    save_simplex,
    shrink_proxy,
    support,
)
from ...geometry.vectors import (
    ZERO,
    Vec3,
    add_scaled,
    apply_affine,
    apply_linear,
    dot,
    length,
    max_abs,
    normalize_or,
    scale,
    sub,
    vec,
    vec_at,
)
from ...runtime.arrays import Array
from ...runtime.compiler import inline, subroutine
from ...runtime.memory import stack_array
from ...runtime.records import RecordArray
from ...settings import CONTACT_TOLERANCE
from ..records import HullFace
from ..settings import (
    AXIS_CONVERGENCE_FRACTION,
    AXIS_SWITCH_RATIO,
    DEEP_PENETRATION_SLOPS,
    MAX_AXIS_ITERATIONS,
    SHRINK_FACTORS,
)

_new_cache = stack_array(SimplexCache, 1)


class FacedConvex(NamedTuple):
    """A convex shape in the world, with its polygonal faces. A sphere or a capsule has none."""

    convex: ConvexProxy
    faces: RecordArray[HullFace]
    face_indices: Array


class SeparatingAxis(NamedTuple):
    """A unit normal from shape A to shape B, and the distance between their surfaces along it."""

    separation: float
    """Negative if the shapes overlap."""
    normal: Vec3
    point: Vec3
    """The point of B's surface that is nearest to A, or deepest in it."""


@inline
def is_deep(separation: float, slop: float) -> bool:
    """Return whether a separation is a deeper overlap than bodies at rest have."""
    return separation < -DEEP_PENETRATION_SLOPS * slop


@subroutine
def _core_separation(a: ConvexProxy, b: ConvexProxy, normal: Vec3) -> float:
    """Return the gap between two cores along a unit n: n . (support_b(-n) - support_a(n))."""
    return dot(sub(support(b, scale(normal, -1.0)), support(a, normal)), normal)


@subroutine
def _best_face_axis(
    shape: FacedConvex, other: ConvexProxy, normal: Vec3, gap: float
) -> tuple[Vec3, float]:
    """Return the face normal of `shape` with the widest gap to the core of `other`, and that gap.

    This is the face query of the separating axis test. If no face beats `gap`, the given `normal`
    and `gap` are returned.
    """
    for index in range(len(shape.faces)):
        face_normal = apply_linear(shape.convex.transform, vec(shape.faces[index].normal))
        face_gap = _core_separation(shape.convex, other, face_normal)
        if face_gap > gap:
            normal, gap = face_normal, face_gap
    return normal, gap


@subroutine
def _guess_axis(
    a: FacedConvex, b: FacedConvex, normal: Vec3, gap: float, slop: float
) -> tuple[Vec3, float]:
    """Return an axis for overlapping cores that is no worse than `normal`, and the gap along it.

    The faces of both shapes are tried. If those are all deep, two edges may only just cross, so the
    axes between A and ever smaller copies of B are tried too.
    """
    normal, gap = _best_face_axis(a, b.convex, normal, gap)
    opposite, gap = _best_face_axis(b, a.convex, scale(normal, -1.0), gap)
    normal, simplex = scale(opposite, -1.0), new_simplex()
    for factor in SHRINK_FACTORS[1:]:
        if is_deep(gap, slop):
            closest = gjk_distance(
                a.convex, shrink_proxy(b.convex, factor), ZERO, normal, simplex, 0
            )
            new_gap = (
                _core_separation(a.convex, b.convex, closest.normal) if closest.distance else gap
            )
            if new_gap > gap:
                normal, gap = closest.normal, new_gap
    return normal, gap


@subroutine
def _refine_axis(
    a: FacedConvex,
    b: FacedConvex,
    start: Vec3,
    gap: float,
    limits: tuple[float, float],
    warm: tuple[Simplex, int],
    cache: SimplexCache,
) -> SeparatingAxis:
    """Return the best separating axis near `start`, along which the cores are `gap` apart.

    If `start` is zero, the search begins from the line between the centres. It stops early at any
    axis that separates the surfaces by more than a margin. `limits` is that margin and the slop,
    and `warm` is GJK's first simplex and its size. The last simplex is saved in `cache`.
    """
    (margin, slop), (simplex, simplex_size) = limits, warm
    radii, is_cold_start = a.convex.radius + b.convex.radius, max_abs(start) == 0
    normal, point = start, b.convex.transform.translation
    if is_cold_start:
        normal = normalize_or(sub(point, a.convex.transform.translation), (0.0, 0.0, 1.0))
        gap = _core_separation(a.convex, b.convex, normal)
    for _ in range(MAX_AXIS_ITERATIONS):
        if gap - radii > margin:
            break
        offset = 0.0 if is_cold_start else max(slop - gap, 0.0)  # by which B is moved clear of A
        moved = scale(normal, offset)
        closest = gjk_distance(a.convex, b.convex, moved, normal, simplex, simplex_size)
        if closest.distance == 0:
            normal, gap = _guess_axis(a, b, normal, gap, slop)
            is_cold_start, simplex_size = False, 0
            continue
        new_gap = closest.distance - offset * dot(normal, closest.normal)
        simplex_size = closest.simplex_size
        point = add_scaled(
            add_scaled(closest.point, closest.normal, closest.distance), normal, -offset
        )
        has_converged = offset == 0 or new_gap - gap < slop * AXIS_CONVERGENCE_FRACTION
        normal, gap = closest.normal, new_gap
        if has_converged:
            break
    has_discs = a.convex.disc_radius + b.convex.disc_radius > 0
    save_simplex(cache, simplex, 0 if has_discs else simplex_size)
    return SeparatingAxis(gap - radii, normal, add_scaled(point, normal, -b.convex.radius))


@inline
def _core_segment(convex: ConvexProxy) -> tuple[Vec3, Vec3]:
    """Return the start and the extent, in the world, of the core of a sphere or a capsule."""
    start, end = vec_at(convex.points, 0), vec_at(convex.points, len(convex.points) // 3 - 1)
    return apply_affine(convex.transform, start), apply_linear(convex.transform, sub(end, start))


@inline
def _is_round(shape: FacedConvex) -> bool:
    """Return whether a shape is a sphere or a capsule."""
    return len(shape.convex.points) <= 6 and not shape.convex.disc_radius


@subroutine
def find_separating_axis(
    a: FacedConvex,
    b: FacedConvex,
    cached_normal: Vec3,
    cache: SimplexCache,
    margin: float,
    slop: float,
) -> SeparatingAxis:
    """Return two shapes' best separating axis, or any axis that shows them over `margin` apart.

    The search starts from `cached_normal`, which is zero if no earlier axis is known, and from
    `cache`, which it updates. Spheres and capsules have a closed form, unless they are deep in each
    other.
    """
    if _is_round(a) and _is_round(b):
        (start_a, along_a), (start_b, along_b) = _core_segment(a.convex), _core_segment(b.convex)
        on_a, on_b = closest_points_on_segments(start_a, along_a, start_b, along_b)
        distance = length(sub(on_b, on_a))
        separation = distance - a.convex.radius - b.convex.radius
        if distance > slop and not is_deep(separation, slop):
            normal = scale(sub(on_b, on_a), 1 / distance)
            return SeparatingAxis(separation, normal, add_scaled(on_b, normal, -b.convex.radius))
    radii, limits, simplex = a.convex.radius + b.convex.radius, (margin, slop), new_simplex()
    if max_abs(cached_normal) == 0:
        return _refine_axis(a, b, ZERO, 0.0, limits, (simplex, 0), cache)
    size = 0
    if cache.size:
        closest, on_a, size = restore_simplex(cache, a.convex, b.convex, simplex)
        distance = -math.copysign(length(closest), dot(closest, cached_normal))
        if (distance > slop or size == 3) and distance and not is_deep(distance - radii, slop):
            normal = scale(closest, -1 / distance)
            gap = _core_separation(a.convex, b.convex, normal)
            if distance - gap <= CONTACT_TOLERANCE:
                on_b = add_scaled(on_a, normal, gap - b.convex.radius)
                return SeparatingAxis(gap - radii, normal, on_b)
            if gap > 0:
                return _refine_axis(a, b, normal, gap, limits, (simplex, size), cache)
    gap = _core_separation(a.convex, b.convex, cached_normal)
    if not is_deep(gap - radii, slop):
        return _refine_axis(a, b, cached_normal, gap, limits, (simplex, size), cache)
    fresh = _refine_axis(a, b, ZERO, 0.0, limits, (simplex, size), cache)
    if not is_deep(fresh.separation, slop):
        return fresh
    cached = _refine_axis(a, b, cached_normal, gap, limits, (simplex, 0), cache)
    return fresh if fresh.separation > AXIS_SWITCH_RATIO * cached.separation else cached


@inline
def find_axis_afresh(
    a: FacedConvex, b: FacedConvex, normal: Vec3, margin: float, slop: float
) -> SeparatingAxis:
    """Return the result of `find_separating_axis` for two shapes that keep no simplex."""
    cache = _new_cache()[0]
    cache.size = 0
    return find_separating_axis(a, b, normal, cache, margin, slop)
