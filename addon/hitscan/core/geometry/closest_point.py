"""The point of a segment or a triangle that is closest to the origin, or to another segment."""

from ..runtime.compiler import inline, subroutine
from ..settings import DEGENERATE_SINE
from .vectors import Vec3, add_scaled, cross, dot, fast_max, fast_min, scale, sub


@inline
def _clamped_ratio(numerator: float, denominator: float) -> float:
    """Return a ratio within 0 and 1, or 0 if the denominator is not positive."""
    return fast_min(fast_max(numerator / denominator, 0.0), 1.0) if denominator > 0 else 0.0


@inline
def closest_point_on_segment(a: Vec3, b: Vec3) -> tuple[Vec3, float]:
    """Return (point, t) for the point a + t (b - a) of a segment that is closest to the origin."""
    edge = sub(b, a)
    t = _clamped_ratio(-dot(a, edge), dot(edge, edge))
    return add_scaled(a, edge, t), t


@inline
def closest_points_on_segments(p: Vec3, u: Vec3, q: Vec3, v: Vec3) -> tuple[Vec3, Vec3]:
    """Return the closest points p + s u and q + t v of two segments, with s and t from 0 to 1.

    s is found for the two lines, then t for that point, and then s again for that one (Ericson,
    Real-Time Collision Detection, 5.1.9). A segment may be a point.
    """
    offset, normal = sub(q, p), cross(u, v)
    s = _clamped_ratio(dot(cross(offset, v), normal), dot(normal, normal))
    t = _clamped_ratio(s * dot(u, v) - dot(offset, v), dot(v, v))
    s = _clamped_ratio(t * dot(u, v) + dot(offset, u), dot(u, u))
    return add_scaled(p, u, s), add_scaled(q, v, t)


@subroutine
def closest_point_on_triangle(a: Vec3, b: Vec3, c: Vec3) -> tuple[Vec3, Vec3]:
    """Return (point, barycentric coordinates) of a triangle's closest point to the origin.

    With n = (b - a) x (c - a), the origin's projection on the plane has the coordinates

        v = ((c - a) x a) . n / (n . n),    w = (a x (b - a)) . n / (n . n),    u = 1 - v - w.

    If one is negative, or the triangle is degenerate, the closest point is on an edge.
    """
    ab, ac = sub(b, a), sub(c, a)
    normal = cross(ab, ac)
    normal_squared = dot(normal, normal)
    if normal_squared > DEGENERATE_SINE**2 * dot(ab, ab) * dot(ac, ac):
        v = dot(cross(ac, a), normal) / normal_squared
        w = dot(cross(a, ab), normal) / normal_squared
        if v >= 0 and w >= 0 and v + w <= 1:
            # Scaling the normal keeps the direction exact; a weighted sum of vertices would not.
            return scale(normal, dot(a, normal) / normal_squared), (1 - v - w, v, w)

    best, t = closest_point_on_segment(a, b)
    weights = 1 - t, t, 0.0
    point, t = closest_point_on_segment(a, c)
    if dot(point, point) < dot(best, best):
        best, weights = point, (1 - t, 0.0, t)
    point, t = closest_point_on_segment(b, c)
    if dot(point, point) < dot(best, best):
        best, weights = point, (0.0, 1 - t, t)
    return best, weights
