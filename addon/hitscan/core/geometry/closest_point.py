"""The point of a segment or a triangle that is closest to the origin."""

from ..runtime.compiler import inline, subroutine
from ..settings import DEGENERATE_SINE
from .vectors import Vec3, add_scaled, cross, dot, fast_max, fast_min, scale, sub


@inline
def _closest_point_on_segment(a: Vec3, b: Vec3) -> tuple[Vec3, float]:
    """Return (point, t) for the point a + t (b - a) of a segment that is closest to the origin."""
    edge = sub(b, a)
    length_squared = dot(edge, edge)
    t = fast_min(fast_max(-dot(a, edge) / length_squared, 0.0), 1.0) if length_squared > 0 else 0.0
    return add_scaled(a, edge, t), t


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

    best, t = _closest_point_on_segment(a, b)
    weights = 1 - t, t, 0.0
    point, t = _closest_point_on_segment(a, c)
    if dot(point, point) < dot(best, best):
        best, weights = point, (1 - t, 0.0, t)
    point, t = _closest_point_on_segment(b, c)
    if dot(point, point) < dot(best, best):
        best, weights = point, (0.0, 1 - t, t)
    return best, weights
