"""Reference ray intersections and distance functions, written plainly in float64."""

import numpy as np


def moller_trumbore(origin, direction, corners):
    """Return the t at which a ray hits each of (n, 3, 3) triangles, or infinity for a miss.

    This is the Möller-Trumbore test, from both sides. It solves by Cramer's rule

        origin + t direction = a + u (b - a) + v (c - a)

    and accepts t >= 0 with barycentric coordinates u >= 0, v >= 0 and u + v <= 1.
    """
    first, second = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    p, offset = np.cross(direction, second), origin - corners[:, 0]
    q = np.cross(offset, first)
    with np.errstate(all="ignore"):
        scale = 1 / (first * p).sum(axis=1)
        u, v = (offset * p).sum(axis=1) * scale, (q @ direction) * scale
        t = (second * q).sum(axis=1) * scale
        return np.where((u >= 0) & (v >= 0) & (u + v <= 1) & (t >= 0), t, np.inf)


def sphere_trace(distance, origin, direction, limit=100):
    """Return the t at which a ray hits a shape, or None if it does not do so before `limit`.

    This is sphere tracing: each step advances by `distance(point)`, the distance to the shape.
    `direction` must be a unit vector.
    """
    t = 0.0
    while t < limit:
        gap = distance(origin + t * direction)
        if gap < 1e-11:
            return t
        t += gap
    return None


def capsule_distance(point, radius, half_height):
    """Return the signed distance from `point` to a capsule along Z, centred on the origin."""
    half = half_height - radius
    return np.linalg.norm(point - (0, 0, np.clip(point[2], -half, half))) - radius


def box_distance(point, half_extents):
    """Return the distance from `point` to a box centred on the origin, which is 0 inside it."""
    return np.linalg.norm(np.maximum(np.abs(point) - half_extents, 0))
