"""Reference sweeps of shapes against triangles, one pair of features at a time, in float64."""

import itertools
from dataclasses import dataclass

import numpy as np

TOUCHING = 1e-10
"""The gap, in metres, below which two things count as touching."""
BATCH_SIZE = 64
"""The number of triangles that are swept against at once, nearest first."""


@dataclass(eq=False)
class RoundedBox:
    """A box that is grown by `radius` and rotated by the 3x3 matrix `rotation`.

    Half extents may be zero, so a sphere is a grown point and a capsule is a grown segment.
    """

    half_extents: np.ndarray
    radius: float = 0.0
    rotation: np.ndarray | None = None

    def __post_init__(self):
        self.half_extents = np.asarray(self.half_extents, float)
        self.rotation = np.eye(3) if self.rotation is None else np.asarray(self.rotation, float)

    @classmethod
    def sphere(cls, radius):
        return cls((0, 0, 0), radius)

    @classmethod
    def capsule(cls, radius, half_height, rotation=None):
        """Return a capsule along Z, whose `half_height` is from its centre to its tip."""
        return cls((0, 0, max(half_height - radius, 0)), radius, rotation)

    @classmethod
    def box(cls, half_extents, rotation=None):
        return cls(half_extents, 0.0, rotation)

    def shrunk(self, depth):
        """Return a copy of this shape with its surface moved inward by `depth`."""
        rounded = min(depth, self.radius)
        half_extents = np.maximum(self.half_extents - (depth - rounded), 0)
        return RoundedBox(half_extents, self.radius - rounded, self.rotation)

    def bounding_half_extents(self):
        """Return the half extents of this shape's axis-aligned bounding box."""
        return np.abs(self.rotation) @ self.half_extents + self.radius


def _dot(a, b):
    return np.einsum("...i,...i", a, b)[..., None]


def _safe_divide(a, b):
    """Return a / b elementwise, with 0 wherever b is 0."""
    return np.where(b == 0, 0, a / np.where(b == 0, 1, b))


def _shortest(*groups):
    """Return each of n triangles' shortest vector among arrays of shape (..., n, 3)."""
    vectors = np.concatenate([each.reshape(-1, *each.shape[-2:]) for each in groups])
    return np.take_along_axis(vectors, _dot(vectors, vectors).argmin(axis=0)[None], axis=0)[0]


def _point_to_segment(point, start, edge):
    """Return the vector from `point` to the closest point of the segment `start` + [0, 1]
    `edge`.
    """
    return (
        start
        + np.clip(_safe_divide(_dot(point - start, edge), _dot(edge, edge)), 0, 1) * edge
        - point
    )


def _point_to_face(point, corners):
    """Return the vector from `point` to its projection on a triangle's plane.

    If the projection's barycentric coordinates lie outside the triangle, the vector goes to the
    first corner instead.
    """
    first, second, offset = corners[1] - corners[0], corners[2] - corners[0], point - corners[0]
    normal = np.cross(first, second)
    u = _safe_divide(_dot(offset, np.cross(second, normal)), _dot(normal, normal))
    v = _safe_divide(_dot(offset, np.cross(normal, first)), _dot(normal, normal))
    return np.where((u >= 0) & (v >= 0) & (u + v <= 1), u * first + v * second, 0) - offset


def _segment_to_segment(start, edge, other_start, other_edge):
    """Return a vector from a point of one segment to a point of another.

    It is the shortest such vector unless one of the closest points is an endpoint.
    """
    normal = np.cross(edge, other_edge)
    along = _safe_divide(
        _dot(other_start - start, np.cross(other_edge, normal)), _dot(normal, normal)
    )
    return _point_to_segment(start + np.clip(along, 0, 1) * edge, other_start, other_edge)


def _segment_to_face(start, edge, corners):
    """Return a vector to a triangle from the point of a segment that is nearest to its plane.

    The vector is zero if the segment crosses the triangle.
    """
    normal = np.cross(corners[1] - corners[0], corners[2] - corners[0])
    along = _safe_divide(_dot(corners[0] - start, normal), _dot(edge, normal))
    return _point_to_face(start + np.clip(along, 0, 1) * edge, corners)


def _entry_time(start, travel, lower, upper):
    """Return the first t in [0, 1] at which start + t travel is in a box, or infinity if none.

    This is the slab test: the latest entry into the three slabs must not follow the earliest exit.
    """
    first, second = _safe_divide(lower - start, travel), _safe_divide(upper - start, travel)
    still = np.where((lower <= start) & (start <= upper), np.inf, -np.inf)
    enter = np.minimum(first, second).max(axis=-1, initial=0)
    leave = np.where(travel == 0, still, np.maximum(first, second)).min(axis=-1, initial=1)
    return np.where(enter <= leave, enter, np.inf)


def _box_features(half_extents):
    """Return a box's distinct vertices, the starts of its edges, and the vectors of its edges."""
    vertices = np.array(list(itertools.product(*[sorted({-h, h}) for h in half_extents])))
    pairs = [(a, b - a) for a, b in itertools.combinations(vertices, 2) if (a != b).sum() == 1]
    return vertices, *np.reshape(pairs, (-1, 2, 3)).transpose(1, 0, 2)


def _box_to_triangles(half_extents, corners):
    """Return the shortest vector from a box at the origin to each triangle, or zero on overlap.

    When the two are apart, their closest features are a vertex and anything, or two edges. They
    overlap only if an edge of one intersects the other.
    """
    corners = corners.transpose(1, 0, 2)
    sides = np.roll(corners, -1, axis=0) - corners
    vertices, starts, edges = (each[:, None, None] for each in _box_features(half_extents))
    shortest = _shortest(
        corners - np.clip(corners, -half_extents, half_extents),
        _point_to_segment(vertices, corners, sides),
        _point_to_face(vertices, corners),
        _segment_to_segment(starts, edges, corners, sides),
        _segment_to_face(starts, edges, corners),
    )
    pierced = np.isfinite(_entry_time(corners, sides, -half_extents, half_extents)).any(axis=0)
    shortest[pierced | (np.linalg.norm(shortest, axis=1) < TOUCHING)] = 0
    return shortest


def _penetration_depths(half_extents, corners):
    """Return the penetration depth of a box at the origin in each triangle that it overlaps.

    By the separating axis theorem, the depth is the least overlap along 13 axes: the box's three,
    the triangle's normal, and the nine cross products of their edges.
    """
    sides = (np.roll(corners, -1, axis=1) - corners).transpose(1, 0, 2)
    faces = np.broadcast_to(np.eye(3)[:, None], sides.shape)
    axes = np.stack([*faces, np.cross(*sides[:2]), *(np.cross(a, b) for a in faces for b in sides)])
    heights, lengths = np.einsum("ani,nci->anc", axes, corners), np.linalg.norm(axes, axis=2)
    overlaps = np.abs(axes) @ half_extents + np.minimum(heights.max(axis=2), -heights.min(axis=2))
    return np.where(lengths > 0, _safe_divide(overlaps, lengths), np.inf).min(axis=0).clip(min=0)


def gaps(solid, centre, corners):
    """Return the signed distance from `solid` at `centre` to each of (n, 3, 3) triangles.

    A negative distance is the penetration depth.
    """
    if not len(corners):
        return np.empty(0)
    local = (np.asarray(corners, float) - centre) @ solid.rotation
    distances = np.linalg.norm(_box_to_triangles(solid.half_extents, local), axis=1)
    distances[distances == 0] -= _penetration_depths(solid.half_extents, local[distances == 0])
    return distances - solid.radius


def _time_of_impact(solid, travel, corners, limit):
    """Return the first time up to `limit` at which `solid` touches a triangle, or infinity.

    `travel` and `corners` are in the solid's frame. This is conservative advancement, with steps of
    t += gap / closing speed. Each gap is convex in time, so such a step never passes the contact,
    and a gap that has stopped closing never closes.
    """
    best, times = np.inf, np.zeros(len(corners))
    while len(corners):
        offsets = _box_to_triangles(solid.half_extents, corners - times[:, None, None] * travel)
        distance = np.linalg.norm(offsets, axis=1)
        gap, closing = distance - solid.radius, _safe_divide(offsets @ travel, distance)
        later = times + _safe_divide(gap, closing)
        touching = (gap <= TOUCHING) | ((closing > 0) & (later == times))
        best, later = times[touching].min(initial=best), np.minimum(later, limit)
        is_active = (later > times) & (later < best)
        corners, times = corners[is_active], later[is_active]
    return best


def nearby_triangles(solid, start, end, corners, margin=0.0):
    """Return the triangles whose bounding boxes come within `margin` of the whole sweep's."""
    corners = np.asarray(corners, float).reshape(-1, 3, 3)
    extents = solid.bounding_half_extents() + margin + TOUCHING
    lower, upper = np.minimum(start, end) - extents, np.maximum(start, end) + extents
    for axis in range(3):
        a, b, c = corners[:, :, axis].T
        least, most = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
        corners = corners[(most >= lower[axis]) & (least <= upper[axis])]
    return corners


def first_contact(solid, start, end, corners):
    """Return the first time in [0, 1] at which `solid` touches a triangle, or infinity if never.

    The solid moves in a straight line from `start` to `end`.
    """
    start, end = np.asarray(start, float), np.asarray(end, float)
    corners = nearby_triangles(solid, start, end, corners) - start
    extents = solid.bounding_half_extents() + TOUCHING
    entries = _entry_time(
        0, end - start, corners.min(axis=1) - extents, corners.max(axis=1) + extents
    )
    order = np.argsort(entries)
    best, travel = np.inf, (end - start) @ solid.rotation
    for first in range(0, len(order), BATCH_SIZE):
        group = order[first : first + BATCH_SIZE]
        group = group[entries[group] < best]
        if not len(group):
            break
        best = min(
            best, _time_of_impact(solid, travel, corners[group] @ solid.rotation, min(best, 1))
        )
    return float(best)
