"""Nodes as a file holds them: turned, moved and evenly scaled, with meshes that they share.

Physics engines dislike uneven scale, and files cannot hold shear. Both go into the vertices.
"""

from dataclasses import dataclass

import numpy as np

from ...core.geometry.transforms import IDENTITY, split_rotation
from ...core.runtime.arrays import Array, frozen
from .layout import Node
from .settings import SHARING_DECIMALS
from .surfaces import Surface

Y_UP = frozen(np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]]))
"""From Blender's axes to those of glTF and Unity."""

CENTIMETRES = frozen(np.diag([100.0, 100, 100, 1]))


@dataclass(frozen=True, eq=False)
class Placement:
    """A node within its parent."""

    node: Node
    position: Array
    rotation: Array
    scale: float
    surface: Surface | None
    """The same object for all that share it."""


def place(nodes: list[Node], space: Array = IDENTITY) -> list[Placement]:
    """The nodes in a file whose axes and unit are those that `space` leads to.

    The first to use a mesh has no scale, and the others have theirs against it.
    """
    shared: dict[tuple[bytes, bytes], tuple[Surface, float]] = {}
    placements, back = [], np.linalg.inv(space)
    for node in nodes:
        local = np.linalg.solve(node.parent.matrix, node.matrix) if node.parent else node.matrix
        pose, stretch = local.copy(), np.eye(4)
        pose[:3, :3], stretch[:3, :3] = split_rotation(local[:3, :3])
        surface, scale = node.surface, 1.0
        if surface is not None:
            size = float(np.abs(stretch[:3, :3]).max())
            form = (stretch[:3, :3] / size).round(SHARING_DECIMALS) + 0.0
            key = surface.digest, form.tobytes()
            if key not in shared:
                shared[key] = surface.transformed(space @ stretch), size
            surface, first_size = shared[key]
            scale = size / first_size
            if round(scale, SHARING_DECIMALS) == 1:
                scale = 1.0
        pose = space @ pose @ back
        placements.append(Placement(node, pose[:3, 3], pose[:3, :3], scale, surface))
    return placements
