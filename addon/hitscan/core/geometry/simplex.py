"""The point of a segment or a triangle that is nearest to the origin."""

from ..runtime.compiler import inline, subroutine
from ..settings import MIN_SINE
from .vectors import Vec3, along, cross, dot, larger, scale, smaller, sub


@inline
def _nearest_on_segment(a: Vec3, b: Vec3) -> tuple[Vec3, float]:
    """The point, and how far it is from a to b."""
    edge = sub(b, a)
    size = dot(edge, edge)
    share = smaller(larger(-dot(a, edge) / size, 0.0), 1.0) if size > 0 else 0.0
    return along(a, edge, share), share


@subroutine
def nearest_on_triangle(a: Vec3, b: Vec3, c: Vec3) -> tuple[Vec3, Vec3]:
    """The point, and the weights of the corners that give it. The triangle may be degenerate."""
    ab, ac = sub(b, a), sub(c, a)
    normal = cross(ab, ac)
    size = dot(normal, normal)
    if size > MIN_SINE**2 * dot(ab, ab) * dot(ac, ac):
        v, w = dot(cross(ac, a), normal) / size, dot(cross(a, ab), normal) / size
        if v >= 0 and w >= 0 and v + w <= 1:
            # Along the normal, and not summed from the corners: its direction is then exact.
            return scale(normal, dot(a, normal) / size), (1 - v - w, v, w)

    best, share = _nearest_on_segment(a, b)
    weights = 1 - share, share, 0.0
    point, share = _nearest_on_segment(a, c)
    if dot(point, point) < dot(best, best):
        best, weights = point, (1 - share, 0.0, share)
    point, share = _nearest_on_segment(b, c)
    if dot(point, point) < dot(best, best):
        best, weights = point, (0.0, 1 - share, share)
    return best, weights
