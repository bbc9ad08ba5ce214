"""Decomposing nodes' matrices into the local position, rotation and uniform scale that a file
holds.

Physics engines dislike non-uniform scale, and files cannot hold shear, so both are baked into the
vertices. Nodes whose baked meshes are equal share one.
"""

from dataclasses import dataclass

import numpy as np

from ...core.geometry.transforms import IDENTITY, polar_decompose
from ...core.runtime.arrays import Array, frozen
from ...tasks import Progress, reporting
from .layout import ExportNode
from .meshes import ExportMesh
from .settings import SHARING_DECIMALS

Y_UP = frozen(np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]]))
"""The 4x4 rotation from Blender's Z-up axes to the Y-up axes of glTF and Unity."""

CENTIMETRES = frozen(np.diag([100.0, 100, 100, 1]))
"""The 4x4 scale from metres to centimetres."""


@dataclass(frozen=True, eq=False)
class LocalNode:
    """A node with its position, 3x3 rotation and uniform scale relative to its parent, in the
    file's axes and unit.
    """

    node: ExportNode
    position: Array
    rotation: Array
    scale: float
    mesh: ExportMesh | None
    """The node's mesh with any other scale baked in, or None.

    Nodes that share a mesh hold the same object.
    """


def to_local_nodes(
    nodes: list[ExportNode], progress: Progress, space: Array = IDENTITY
) -> list[LocalNode]:
    """Return each node with its transform relative to its parent.

    `space` leads from metres with Z up to the file's axes and unit.

    The first node to use a mesh has a scale of 1, and the other users have their scale relative to
    it.
    """
    shared: dict[tuple[bytes, bytes, str], tuple[ExportMesh, float]] = {}
    local_nodes, from_space = [], np.linalg.inv(space)
    for node in reporting(nodes, progress):
        local = np.linalg.solve(node.parent.matrix, node.matrix) if node.parent else node.matrix
        pose, stretch = local.copy(), np.eye(4)
        pose[:3, :3], stretch[:3, :3] = polar_decompose(local[:3, :3])
        mesh, scale = node.mesh, 1.0
        if mesh is not None:
            size = float(np.abs(stretch[:3, :3]).max())
            unit_stretch = (stretch[:3, :3] / size).round(SHARING_DECIMALS) + 0.0
            # GodotPhysics3D leaves a shape's scale out of a rigid body's inertia.
            is_weighed = (
                node.collider and node.parent and node.parent.motion and node.parent.motion.mass
            )
            # In FBX a skin belongs to a mesh, so no two ragdolls can share one.
            own = f"{size:.5g}" if is_weighed else node.name if node.limbs else ""
            key = mesh.digest, unit_stretch.tobytes(), own
            if key not in shared:
                shared[key] = mesh.transformed(space @ stretch), size
            mesh, first_size = shared[key]
            scale = size / first_size
            if round(scale, SHARING_DECIMALS) == 1:
                scale = 1.0
        pose = space @ pose @ from_space
        local_nodes.append(LocalNode(node, pose[:3, 3], pose[:3, :3], scale, mesh))
    return local_nodes
