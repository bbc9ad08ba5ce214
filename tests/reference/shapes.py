"""Meshes, matrices and directions to test with. A mesh is a pair (vertices, triangles)."""

import itertools

import numpy as np

QUAD = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], float), [(0, 1, 2), (0, 2, 3)]


def cube():
    """Return the mesh of a cube of half-size 1 about the origin, with its triangles facing out."""
    quads = [(0, 1, 3, 2), (2, 3, 7, 6), (6, 7, 5, 4), (4, 5, 1, 0), (2, 6, 4, 0), (7, 3, 1, 5)]
    triangles = [each for a, b, c, d in quads for each in ((a, b, c), (a, c, d))]
    return np.array(list(itertools.product((-1.0, 1.0), repeat=3))), np.array(triangles)


def rock(levels, rng, roughness=0.3):
    """Return the mesh of a closed, bumpy ball of 12 * 4^levels triangles, exact in float32."""
    vertices, triangles = cube()
    for _ in range(levels):
        edges = np.sort(np.stack([triangles, np.roll(triangles, -1, axis=1)], axis=2), axis=2)
        unique, index = np.unique(edges.reshape(-1, 2), axis=0, return_inverse=True)
        (a, b, c), (ab, bc, ca) = triangles.T, (index.reshape(-1, 3) + len(vertices)).T
        vertices = np.vstack([vertices, vertices[unique].mean(axis=1)])
        triangles = np.hstack([(a, ab, ca), (b, bc, ab), (c, ca, bc), (ab, bc, ca)]).T
    radii = 1 + roughness * rng.random((len(vertices), 1))
    return (unit(vertices) * radii).astype(np.float32).astype(float), triangles


def soup(count, rng, size=0.4):
    """Return a mesh of `count` random, unconnected triangles that may cross, exact in float32."""
    corners = rng.uniform(-2, 2, (count, 1, 3)) + rng.normal(0, size, (count, 3, 3))
    vertices = corners.reshape(-1, 3).astype(np.float32).astype(float)
    return vertices, np.arange(3 * count).reshape(-1, 3)


def unit(vectors):
    """Return `vectors` normalised along their last axis."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def directions(count, rng):
    """Return `count` random unit vectors, uniformly distributed over the sphere."""
    return unit(rng.normal(size=(count, 3)))


def rotate(quaternion, points):
    """Return `points` rotated by a (w, x, y, z) quaternion, which need not be normalised."""
    w, *axis = unit(np.asarray(quaternion, float))
    return points + 2 * np.cross(axis, np.cross(axis, points) + w * np.asarray(points))


def affine(linear=None, position=(0, 0, 0)):
    """Return the 4x4 matrix of a 3x3 `linear` part, by default the identity, and a translation."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = np.eye(3) if linear is None else linear, position
    return matrix


def random_affine(rng, spread=5):
    """Return a random 4x4 matrix that translates, rotates, scales, shears and may mirror."""
    scales = np.diag(rng.uniform(0.4, 2, 3) * rng.choice((-1, 1), 3))
    shear = scales + np.triu(rng.normal(0, 0.4, (3, 3)), 1)
    return affine(rotate(rng.normal(size=4), np.eye(3)).T @ shear, rng.uniform(-spread, spread, 3))


def apply_matrix(matrix, points):
    """Return `points` transformed by the 4x4 affine `matrix`."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]
