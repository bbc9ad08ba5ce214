"""Rays against everything, one formula at a time, in float64."""

import numpy as np


def moller_trumbore(origin, direction, corners):
    """The t at which a ray meets each of (n, 3, 3) triangles; infinite where it does not."""
    first, second = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    p, offset = np.cross(direction, second), origin - corners[:, 0]
    q = np.cross(offset, first)
    with np.errstate(all="ignore"):
        scale = 1 / (first * p).sum(axis=1)
        u, v = (offset * p).sum(axis=1) * scale, (q @ direction) * scale
        t = (second * q).sum(axis=1) * scale
        return np.where((u >= 0) & (v >= 0) & (u + v <= 1) & (t >= 0), t, np.inf)


def sphere_trace(distance, origin, direction, limit=100):
    """The t at which a ray meets a shape, by stepping along its distance function."""
    t = 0.0
    while t < limit:
        gap = distance(origin + t * direction)
        if gap < 1e-11:
            return t
        t += gap
    return None


def capsule_distance(point, radius, half_height):
    half = half_height - radius
    return np.linalg.norm(point - (0, 0, np.clip(point[2], -half, half))) - radius


def box_distance(point, half_extents):
    return np.linalg.norm(np.maximum(np.abs(point) - half_extents, 0))
