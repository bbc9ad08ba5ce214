"""Keeping a hull within a budget of vertices. CoACD's own way pulls its corners far inward."""

import numpy as np

from ..geometry.convex import Hull
from ..runtime.arrays import Array

FEWEST_CORNERS = 4


def _simplex(points: Array) -> list[int]:
    """Four points, each the farthest from the point, line or plane of those before it."""
    chosen = [int(np.linalg.norm(points - points.mean(axis=0), axis=1).argmax())]
    offsets = points - points[chosen[0]]
    while len(chosen) < FEWEST_CORNERS:
        chosen.append(int(np.linalg.norm(offsets, axis=1).argmax()))
        along = offsets[chosen[-1]] / np.linalg.norm(offsets[chosen[-1]])
        offsets = offsets - np.outer(offsets @ along, along)
    return chosen


def main_corners(corners: Array, budget: int) -> Array:
    """At most `budget` of a solid hull's corners, each in turn the one that adds most volume."""
    if len(corners) <= budget:
        return corners
    chosen = _simplex(corners)
    while len(chosen) < budget:
        hull = Hull(corners[chosen])
        a, b, c = hull.vertices[hull.triangles.T]
        normals = np.cross(b - a, c - a)
        gains = (corners @ normals.T - (normals * a).sum(axis=1)).clip(0).sum(axis=1)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
    return corners[chosen]
