"""Measures how far colliders are from their mesh, by testing every sample against every face.

A mesh is a pair (vertices, triangles). A collider is such a pair that is closed and convex, with
either winding. Samples are uniform by area, so a percentile of the distances is one of area.
"""

import numpy as np

TOUCHING_FRACTION = 1e-6
"""The gap within which faces count as touching, as a fraction of all the colliders' diagonal.

Rounding to float32 moves a face by about a tenth of this.
"""

PAIRS_PER_BATCH = 200_000
"""The number of point-triangle pairs that are tested at once, which bounds the memory."""


def _dot(a, b):
    return (a * b).sum(axis=-1)


def _corners(mesh):
    """Return the triangles of a (vertices, triangles) pair, as an (n, 3, 3) array."""
    vertices, triangles = mesh
    return np.asarray(vertices, float).reshape(-1, 3)[np.asarray(triangles, int).reshape(-1, 3)]


def _area_vectors(corners):
    """Return each triangle's normal, scaled to the triangle's area."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2


def sample(corners, count, rng):
    """Return `count` uniformly random points on (n, 3, 3) triangles, and each point's triangle."""
    areas = np.linalg.norm(_area_vectors(corners), axis=1)
    if not areas.sum():
        raise ValueError("there is no area to sample")
    chosen = rng.choice(len(corners), count, p=areas / areas.sum())
    barycentrics = rng.dirichlet((1, 1, 1), count)
    return (barycentrics[:, :, None] * corners[chosen]).sum(axis=1), chosen


def _distances_to_segments(points, starts, ends):
    along = ends - starts
    squared = _dot(along, along)
    fraction = _dot(points - starts, along) / np.where(squared > 0, squared, 1)
    return np.linalg.norm(starts + fraction.clip(0, 1)[..., None] * along - points, axis=-1)


def _distances_to_triangles(points, corners):
    """Return the distance from each point to each triangle, indexed [point, triangle].

    It is the distance to the plane where the point projects into the face, and else to an edge.
    """
    points, normals = points[:, None], _area_vectors(corners)
    areas = np.linalg.norm(normals, axis=1)
    edges = [(corners[:, start], corners[:, start - 2]) for start in range(3)]
    is_over = np.all([_dot(points - a, np.cross(normals, b - a)) > 0 for a, b in edges], axis=0)
    to_plane = np.abs(_dot(points - corners[:, 0], normals)) / np.where(areas > 0, areas, 1)
    to_edges = np.min([_distances_to_segments(points, a, b) for a, b in edges], axis=0)
    return np.where(is_over, to_plane, to_edges)


def distances(points, mesh):
    """Return the distance from each of `points` to the nearest point on the surface of `mesh`."""
    points, corners = np.asarray(points, float), _corners(mesh)
    batches = np.array_split(points, 1 + len(points) * len(corners) // PAIRS_PER_BATCH)
    return np.concatenate(
        [_distances_to_triangles(batch, corners).min(axis=1) for batch in batches]
    )


def _faces_and_normals(collider):
    """Return a convex collider's non-degenerate triangles, and their outward unit normals."""
    corners = _corners(collider)
    corners = corners[np.linalg.norm(_area_vectors(corners), axis=1) > 0]
    normals = _area_vectors(corners)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    faces_in = _dot(normals, corners[:, 0] - corners.mean(axis=(0, 1))) < 0
    return corners, np.where(faces_in[:, None], -normals, normals)


def is_inside(points, collider):
    """Return whether each of `points` is inside a convex collider, or on its surface.

    Each face's plane is first moved outward until it cuts off no vertex.
    """
    corners, normals = _faces_and_normals(collider)
    vertices = np.unique(corners.reshape(-1, 3), axis=0)
    return (points @ normals.T <= (vertices @ normals.T).max(axis=0)).all(axis=1)


def stick_out(mesh, colliders, count=2000, seed=0):
    """Return the distances from `count` samples of the mesh's surface to the nearest collider.

    The distance is 0 for a sample that is inside a collider.
    """
    points, _ = sample(_corners(mesh), count, np.random.default_rng(seed))
    nearest = np.full(count, np.inf)
    for collider in colliders:
        nearest[is_inside(points, collider)] = 0
        outside = nearest > 0
        nearest[outside] = np.minimum(nearest[outside], distances(points[outside], collider))
    return nearest


def exposed_points(colliders, count=2000, seed=0, gap=None):
    """Take `count` samples of the colliders' surfaces, and return those on the union's surface.

    A sample is dropped if a small step outward from it ends in another collider. Where colliders
    share a patch of the union's surface, only the first collider's samples are kept. `gap` sets the
    length of the step, for colliders that are meant to touch but do not quite.
    """
    faces = [_faces_and_normals(collider) for collider in colliders]
    corners, normals = (np.concatenate(each) for each in zip(*faces, strict=True))
    owners = np.repeat(np.arange(len(faces)), [len(each) for each, _ in faces])
    points, chosen = sample(corners, count, np.random.default_rng(seed))
    size = np.linalg.norm(np.ptp(corners.reshape(-1, 3), axis=0))
    step = normals[chosen] * (TOUCHING_FRACTION * size if gap is None else gap)
    exposed = np.ones(count, bool)
    for index, collider in enumerate(colliders):
        exposed &= ~(is_inside(points + step, collider) & (owners[chosen] != index))
        exposed &= ~(is_inside(points - step, collider) & (owners[chosen] > index))
    return points[exposed]


def stand_off(mesh, colliders, count=2000, seed=0, gap=None):
    """Return the unsigned distance from each of the colliders' `exposed_points` to the mesh."""
    return distances(exposed_points(colliders, count, seed, gap), mesh)
