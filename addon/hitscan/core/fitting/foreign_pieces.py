"""The loose pieces of a collision mesh that was modelled by hand, each meant as one shape.

Pieces often touch, so welding all their vertices would make one hull of a doorway. Yet importers
split vertices at seams. So two open edges are sewn together only where no third lies with them.
"""

from collections.abc import Iterator

import numpy as np

from ..geometry.edges import alike_edges, edges_of
from ..runtime.arrays import Array
from ..runtime.groups import groups_of, linked_labels


def loose_pieces(vertices: Array, triangles: Array) -> Iterator[tuple[Array, Array]]:
    """The vertices and triangles of each piece. A mesh with no faces is one piece."""
    if not len(triangles):
        yield vertices, triangles
        return
    places = np.unique(vertices + 0.0, axis=0, return_inverse=True)[1].ravel()
    edges = edges_of(triangles)
    rims = edges[alike_edges(edges)[1] == 1]
    seams, sharing = alike_edges(places[rims])
    stitches = rims[sharing == 2, 0][np.argsort(seams[sharing == 2])].reshape(-1, 2)
    labels = linked_labels(len(vertices), np.vstack([edges, stitches]))[triangles[:, 0]]

    groups = [triangles[rows] for rows in groups_of(labels)]
    corners = [set(places[group].ravel().tolist()) for group in groups]
    for index, (group, own) in enumerate(zip(groups, corners, strict=True)):
        # The face between two pieces comes loose from both, and adds nothing to either's hull.
        if own not in corners[:index] and not any(own < other for other in corners):
            used, renumbered = np.unique(group, return_inverse=True)
            yield vertices[used], renumbered.reshape(-1, 3)
