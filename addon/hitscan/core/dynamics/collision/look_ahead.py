"""Finding a speculative contact where two shapes will meet, and not where they are now.

A speculative contact is a plane that B may not cross. Taken from the present poses, that plane
stands in the way of a ball that would only pass by, and sends a glancing one off at a wrong angle.

While B moves in a straight line, the gap g(t) is convex, and each plane is one of its tangents.
Newton's method finds the tangent at the first touch. If there is no touch, bisection finds a
tangent that stays above 0 for the whole tick, which B therefore never meets.
"""

from ...geometry.gjk import place_proxy
from ...geometry.vectors import Affine, Vec3, add, dot, scale
from ...runtime.compiler import inline, subroutine
from ..settings import MAX_LOOK_AHEAD_ITERATIONS
from .penetration import FacedConvex, SeparatingAxis, find_axis_afresh


@inline
def translated(shape: FacedConvex, offset: Vec3) -> FacedConvex:
    """Return a copy of a shape that is moved by `offset`."""
    x, y, z, origin = shape.convex.transform
    convex = place_proxy(shape.convex, Affine(x, y, z, add(origin, offset)), shape.convex.radius)
    return FacedConvex(convex, shape.faces, shape.face_indices)


@inline
def is_crossed(axis: SeparatingAxis, travel: Vec3, slop: float) -> bool:
    """Return whether B is apart from A, and would cross the plane of `axis` by moving `travel`."""
    return slop < axis.separation < -dot(travel, axis.normal)


@subroutine
def look_ahead(
    a: FacedConvex, b: FacedConvex, axis: SeparatingAxis, travel: Vec3, margin: float, slop: float
) -> tuple[SeparatingAxis, float]:
    """Return the axis at which B's contact is best taken, and the part of `travel` that gets there.

    `axis` is the present one, and `travel` is B's motion against A in this tick.
    """
    time, too_late = 0.0, 2.0
    for _ in range(MAX_LOOK_AHEAD_ITERATIONS):
        if not is_crossed(axis, scale(travel, 1 - time), slop):
            break
        trial = time - (axis.separation - slop / 2) / dot(travel, axis.normal)
        if trial >= too_late:
            trial = (time + too_late) / 2
        ahead = translated(b, scale(travel, trial))
        found = find_axis_afresh(a, ahead, axis.normal, margin, slop)
        if found.separation < trial * dot(travel, found.normal) or found.separation > margin:
            too_late = trial  # B would start behind this plane
        else:
            axis, time = found, trial
    return axis, time
