"""How far colliders are from the mesh that they were fitted to: every sample against every face.

A mesh is a pair (vertices, triangles). A collider is such a pair that is closed and convex, wound
either way. Samples are spread evenly by area, so a percentile of the distances is one of area.
"""

import numpy as np

FLUSH = 1e-6
"""Relative to the size of all the colliders. Faces this close touch: float32 rounds by a tenth."""

PAIRS_AT_ONCE = 200_000
"""Of points and triangles. Bounds the memory."""


def _dot(a, b):
    return (a * b).sum(axis=-1)


def _corners(mesh):
    vertices, triangles = mesh
    return np.asarray(vertices, float).reshape(-1, 3)[np.asarray(triangles, int).reshape(-1, 3)]


def _area_vectors(corners):
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2


def sample(corners, count, rng):
    """Points spread evenly over triangles of shape (n, 3, 3), and the triangle of each."""
    areas = np.linalg.norm(_area_vectors(corners), axis=1)
    if not areas.sum():
        raise ValueError("there is no area to sample")
    chosen = rng.choice(len(corners), count, p=areas / areas.sum())
    weights = rng.dirichlet((1, 1, 1), count)
    return (weights[:, :, None] * corners[chosen]).sum(axis=1), chosen


def _to_segments(points, starts, ends):
    along = ends - starts
    squared = _dot(along, along)
    share = _dot(points - starts, along) / np.where(squared > 0, squared, 1)
    return np.linalg.norm(starts + share.clip(0, 1)[..., None] * along - points, axis=-1)


def _to_triangles(points, corners):
    """Of shape (points, triangles): to the plane where a point is over a face, else to an edge."""
    points, normals = points[:, None], _area_vectors(corners)
    areas = np.linalg.norm(normals, axis=1)
    edges = [(corners[:, start], corners[:, start - 2]) for start in range(3)]
    is_over = np.all([_dot(points - a, np.cross(normals, b - a)) > 0 for a, b in edges], axis=0)
    to_plane = np.abs(_dot(points - corners[:, 0], normals)) / np.where(areas > 0, areas, 1)
    to_edges = np.min([_to_segments(points, a, b) for a, b in edges], axis=0)
    return np.where(is_over, to_plane, to_edges)


def distances(points, mesh):
    """From each point to the nearest point of a mesh's surface."""
    points, corners = np.asarray(points, float), _corners(mesh)
    batches = np.array_split(points, 1 + len(points) * len(corners) // PAIRS_AT_ONCE)
    return np.concatenate([_to_triangles(batch, corners).min(axis=1) for batch in batches])


def _outward(collider):
    """A collider's triangles that have an area, and their outward normals."""
    corners = _corners(collider)
    corners = corners[np.linalg.norm(_area_vectors(corners), axis=1) > 0]
    normals = _area_vectors(corners)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    faces_in = _dot(normals, corners[:, 0] - corners.mean(axis=(0, 1))) < 0
    return corners, np.where(faces_in[:, None], -normals, normals)


def is_inside(points, collider):
    """Whether each point is behind every face. A face's plane is moved out to cut no vertex off."""
    corners, normals = _outward(collider)
    vertices = np.unique(corners.reshape(-1, 3), axis=0)
    return (points @ normals.T <= (vertices @ normals.T).max(axis=0)).all(axis=1)


def stick_out(mesh, colliders, count=2000, seed=0):
    """From `count` samples of the mesh's surface to the union of the colliders; 0 inside it."""
    points, _ = sample(_corners(mesh), count, np.random.default_rng(seed))
    nearest = np.full(count, np.inf)
    for collider in colliders:
        nearest[is_inside(points, collider)] = 0
        outside = nearest > 0
        nearest[outside] = np.minimum(nearest[outside], distances(points[outside], collider))
    return nearest


def exposed_points(colliders, count=2000, seed=0, gap=None):
    """Those of `count` samples of the colliders' surfaces that lie on the surface of their union.

    A sample is covered if a small step outward from it is in another collider. Where colliders
    share a stretch of the union's surface, it counts once, for the first of them. `gap` is the
    length of that step, for colliders that are meant to touch but do not quite.
    """
    faces = [_outward(collider) for collider in colliders]
    corners, normals = (np.concatenate(each) for each in zip(*faces, strict=True))
    owners = np.repeat(np.arange(len(faces)), [len(each) for each, _ in faces])
    points, chosen = sample(corners, count, np.random.default_rng(seed))
    size = np.linalg.norm(np.ptp(corners.reshape(-1, 3), axis=0))
    step = normals[chosen] * (FLUSH * size if gap is None else gap)
    exposed = np.ones(count, bool)
    for index, collider in enumerate(colliders):
        exposed &= ~(is_inside(points + step, collider) & (owners[chosen] != index))
        exposed &= ~(is_inside(points - step, collider) & (owners[chosen] > index))
    return points[exposed]


def stand_off(mesh, colliders, count=2000, seed=0, gap=None):
    """From the `exposed_points` to the mesh's surface, on whichever side of it they are."""
    return distances(exposed_points(colliders, count, seed, gap), mesh)
