"""Splitting a hand-modelled collision mesh, such as a UCX, into the pieces meant as one shape each.

Pieces often touch, so welding all their vertices would make one hull of a doorway. Yet importers
split vertices at seams. So two boundary edges are stitched together only where no third boundary
edge coincides with them.
"""

from collections.abc import Iterator

import numpy as np

from ..geometry.edges import triangle_edges, undirected_edge_ids
from ..runtime.arrays import Array
from ..runtime.groups import connected_components, indices_by_label


def split_collision_mesh(vertices: Array, triangles: Array) -> Iterator[tuple[Array, Array]]:
    """Yield (vertices, triangles) for each connected piece of a collision mesh.

    A mesh with no faces is one piece. A piece is skipped if another piece has all of its vertex
    positions; of two pieces with the same positions, the first is kept.
    """
    if not len(triangles):
        yield vertices, triangles
        return
    position_ids = np.unique(vertices + 0.0, axis=0, return_inverse=True)[1].ravel()
    edges = triangle_edges(triangles)
    boundary = edges[undirected_edge_ids(edges)[1] == 1]
    seams, share_counts = undirected_edge_ids(position_ids[boundary])
    stitches = boundary[share_counts == 2, 0][np.argsort(seams[share_counts == 2])].reshape(-1, 2)
    labels = connected_components(len(vertices), np.vstack([edges, stitches]))[triangles[:, 0]]

    groups = [triangles[rows] for rows in indices_by_label(labels)]
    position_sets = [set(position_ids[group].ravel().tolist()) for group in groups]
    for index, (group, own) in enumerate(zip(groups, position_sets, strict=True)):
        # A face between two pieces is connected to neither, and adds nothing to either's hull.
        if own not in position_sets[:index] and not any(own < other for other in position_sets):
            used, renumbered = np.unique(group, return_inverse=True)
            yield vertices[used], renumbered.reshape(-1, 3)
