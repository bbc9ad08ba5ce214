"""Meshes, matrices and rays to test with."""

import itertools

import numpy as np

QUAD = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], float), [(0, 1, 2), (0, 2, 3)]


def cube():
    """Half-size 1, with outward triangles."""
    quads = [(0, 1, 3, 2), (2, 3, 7, 6), (6, 7, 5, 4), (4, 5, 1, 0), (2, 6, 4, 0), (7, 3, 1, 5)]
    triangles = [each for a, b, c, d in quads for each in ((a, b, c), (a, c, d))]
    return np.array(list(itertools.product((-1.0, 1.0), repeat=3))), np.array(triangles)


def rock(levels, rng, roughness=0.3):
    """A closed, bumpy ball of 12 * 4^levels triangles, in float32 values."""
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
    """Loose triangles that cross each other, in float32 values."""
    corners = rng.uniform(-2, 2, (count, 1, 3)) + rng.normal(0, size, (count, 3, 3))
    vertices = corners.reshape(-1, 3).astype(np.float32).astype(float)
    return vertices, np.arange(3 * count).reshape(-1, 3)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def directions(count, rng):
    return unit(rng.normal(size=(count, 3)))


def turn(quaternion, points):
    """Points turned by a (w, x, y, z) quaternion."""
    w, *axis = unit(np.asarray(quaternion, float))
    return points + 2 * np.cross(axis, np.cross(axis, points) + w * np.asarray(points))


def affine(linear=None, position=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = np.eye(3) if linear is None else linear, position
    return matrix


def any_matrix(rng, spread=5):
    """One that moves, turns, scales and shears, and that mirrors half of the time."""
    scales = np.diag(rng.uniform(0.4, 2, 3) * rng.choice((-1, 1), 3))
    shear = scales + np.triu(rng.normal(0, 0.4, (3, 3)), 1)
    return affine(turn(rng.normal(size=4), np.eye(3)).T @ shear, rng.uniform(-spread, spread, 3))


def moved(matrix, points):
    return points @ matrix[:3, :3].T + matrix[:3, 3]
