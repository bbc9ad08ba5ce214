"""The edges of triangles, as pairs of vertex indices."""

import numpy as np

from ..runtime.arrays import Array


def triangle_edges(triangles: Array) -> Array:
    """Return the directed edges ab, bc and ca of each triangle, as vertex pairs of shape
    (3 n, 2).
    """
    return triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)


def undirected_edge_ids(edges: Array) -> tuple[Array, Array]:
    """Return (ids, counts), each with one entry for each edge.

    Edges between the same two vertices, in either direction, have the same id. An edge's count is
    the number of edges that have its id.
    """
    a, b = edges.T.astype(np.int64)
    keys = np.minimum(a, b) << 32 | np.maximum(a, b)
    _, ids, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return ids, counts[ids]
