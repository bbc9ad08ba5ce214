"""The edges of triangles, as pairs of vertices."""

import numpy as np

from ..runtime.arrays import Array


def edges_of(triangles: Array) -> Array:
    """Three for each triangle, in the order in which it runs round them."""
    return triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)


def alike_edges(edges: Array) -> tuple[Array, Array]:
    """For each edge, a number that is the same in either direction, and how many share it."""
    a, b = edges.T.astype(np.int64)
    keys = np.minimum(a, b) << 32 | np.maximum(a, b)
    _, numbers, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return numbers, counts[numbers]
