"""Shapes swept against triangles, one pair of features at a time, in float64."""

import itertools
from dataclasses import dataclass

import numpy as np

TOUCHING = 1e-10  # m. A smaller gap counts as none.
GROUP = 64  # Triangles tried at once, nearest first.


@dataclass(eq=False)
class Solid:
    """A box, which may be flat, a segment or a point, grown by a radius and turned by a 3x3."""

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
        """Along Z. The half-height reaches to the tip."""
        return cls((0, 0, max(half_height - radius, 0)), radius, rotation)

    @classmethod
    def box(cls, half_extents, rotation=None):
        return cls(half_extents, 0.0, rotation)

    def shrunk(self, depth):
        """The same solid with its surface moved inwards."""
        rounded = min(depth, self.radius)
        half_extents = np.maximum(self.half_extents - (depth - rounded), 0)
        return Solid(half_extents, self.radius - rounded, self.rotation)

    def reach(self):
        """Half the size of its bounds."""
        return np.abs(self.rotation) @ self.half_extents + self.radius


def _dot(a, b):
    return np.einsum("...i,...i", a, b)[..., None]


def _ratio(a, b):
    """a / b, or 0 where b is 0."""
    return np.where(b == 0, 0, a / np.where(b == 0, 1, b))


def _shortest(*groups):
    """For each of n triangles, the shortest vector in arrays of shape (..., n, 3)."""
    vectors = np.concatenate([each.reshape(-1, *each.shape[-2:]) for each in groups])
    return np.take_along_axis(vectors, _dot(vectors, vectors).argmin(axis=0)[None], axis=0)[0]


def _point_to_segment(point, start, edge):
    return start + np.clip(_ratio(_dot(point - start, edge), _dot(edge, edge)), 0, 1) * edge - point


def _point_to_face(point, corners):
    """From a point to its foot on a triangle; to the first corner if the foot is outside."""
    first, second, offset = corners[1] - corners[0], corners[2] - corners[0], point - corners[0]
    normal = np.cross(first, second)
    u = _ratio(_dot(offset, np.cross(second, normal)), _dot(normal, normal))
    v = _ratio(_dot(offset, np.cross(normal, first)), _dot(normal, normal))
    return np.where((u >= 0) & (v >= 0) & (u + v <= 1), u * first + v * second, 0) - offset


def _segment_to_segment(start, edge, other_start, other_edge):
    """Shortest unless an end is nearest, and always between points of the two."""
    normal = np.cross(edge, other_edge)
    along = _ratio(_dot(other_start - start, np.cross(other_edge, normal)), _dot(normal, normal))
    return _point_to_segment(start + np.clip(along, 0, 1) * edge, other_start, other_edge)


def _segment_to_face(start, edge, corners):
    """From where a segment comes nearest to a triangle's plane. Zero if it crosses the triangle."""
    normal = np.cross(corners[1] - corners[0], corners[2] - corners[0])
    along = _ratio(_dot(corners[0] - start, normal), _dot(edge, normal))
    return _point_to_face(start + np.clip(along, 0, 1) * edge, corners)


def _entry(start, travel, lower, upper):
    """The least time in [0, 1] at which a moving point is within bounds; infinite if never."""
    first, second = _ratio(lower - start, travel), _ratio(upper - start, travel)
    still = np.where((lower <= start) & (start <= upper), np.inf, -np.inf)
    enter = np.minimum(first, second).max(axis=-1, initial=0)
    leave = np.where(travel == 0, still, np.maximum(first, second)).min(axis=-1, initial=1)
    return np.where(enter <= leave, enter, np.inf)


def _box_features(half_extents):
    """A box's distinct vertices, and the starts and vectors of its edges."""
    vertices = np.array(list(itertools.product(*[sorted({-h, h}) for h in half_extents])))
    pairs = [(a, b - a) for a, b in itertools.combinations(vertices, 2) if (a != b).sum() == 1]
    return vertices, *np.reshape(pairs, (-1, 2, 3)).transpose(1, 0, 2)


def _box_to_triangles(half_extents, corners):
    """The shortest vector from a box at the origin to each triangle; zero if they overlap.

    Apart, the nearest points are a vertex and anything, or two edges. They overlap only if an edge
    of one meets the other.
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
    pierced = np.isfinite(_entry(corners, sides, -half_extents, half_extents)).any(axis=0)
    shortest[pierced | (np.linalg.norm(shortest, axis=1) < TOUCHING)] = 0
    return shortest


def _depths(half_extents, corners):
    """How deep a box at the origin is in triangles that it overlaps: the least of 13 axes."""
    sides = (np.roll(corners, -1, axis=1) - corners).transpose(1, 0, 2)
    faces = np.broadcast_to(np.eye(3)[:, None], sides.shape)
    axes = np.stack([*faces, np.cross(*sides[:2]), *(np.cross(a, b) for a in faces for b in sides)])
    heights, lengths = np.einsum("ani,nci->anc", axes, corners), np.linalg.norm(axes, axis=2)
    overlaps = np.abs(axes) @ half_extents + np.minimum(heights.max(axis=2), -heights.min(axis=2))
    return np.where(lengths > 0, _ratio(overlaps, lengths), np.inf).min(axis=0).clip(min=0)


def gaps(solid, centre, corners):
    """The distance from a solid to each of (n, 3, 3) triangles, or minus its depth in them."""
    if not len(corners):
        return np.empty(0)
    local = (np.asarray(corners, float) - centre) @ solid.rotation
    distances = np.linalg.norm(_box_to_triangles(solid.half_extents, local), axis=1)
    distances[distances == 0] -= _depths(solid.half_extents, local[distances == 0])
    return distances - solid.radius


def _earliest(solid, travel, corners, limit):
    """The first contact up to a limit, or infinity, in the solid's frame.

    Each gap is convex in time, so a step along its tangent never passes the contact, and a gap that
    has stopped closing never closes.
    """
    best, times = np.inf, np.zeros(len(corners))
    while len(corners):
        offsets = _box_to_triangles(solid.half_extents, corners - times[:, None, None] * travel)
        distance = np.linalg.norm(offsets, axis=1)
        gap, closing = distance - solid.radius, _ratio(offsets @ travel, distance)
        later = times + _ratio(gap, closing)
        touching = (gap <= TOUCHING) | ((closing > 0) & (later == times))
        best, later = times[touching].min(initial=best), np.minimum(later, limit)
        going = (later > times) & (later < best)
        corners, times = corners[going], later[going]
    return best


def near(solid, start, end, corners, margin=0.0):
    """The triangles whose bounds come within a margin of those of the whole sweep."""
    corners, reach = np.asarray(corners, float).reshape(-1, 3, 3), solid.reach() + margin + TOUCHING
    lower, upper = np.minimum(start, end) - reach, np.maximum(start, end) + reach
    for axis in range(3):
        a, b, c = corners[:, :, axis].T
        least, most = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
        corners = corners[(most >= lower[axis]) & (least <= upper[axis])]
    return corners


def first_contact(solid, start, end, corners):
    """The least time in [0, 1] at which a moving solid touches a triangle; infinite on a miss."""
    start, end = np.asarray(start, float), np.asarray(end, float)
    corners, reach = near(solid, start, end, corners) - start, solid.reach() + TOUCHING
    entries = _entry(0, end - start, corners.min(axis=1) - reach, corners.max(axis=1) + reach)
    order = np.argsort(entries)
    best, travel = np.inf, (end - start) @ solid.rotation
    for first in range(0, len(order), GROUP):
        group = order[first : first + GROUP]
        group = group[entries[group] < best]
        if not len(group):
            break
        best = min(best, _earliest(solid, travel, corners[group] @ solid.rotation, min(best, 1)))
    return float(best)
