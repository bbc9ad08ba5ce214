"""An asset as a tree of parts, the nodes of an exported file, and the default layout from one to
the other.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from .colliders import ExportCollider
from .meshes import ExportMesh
from .names import NameAllocator, NameRules


class MeshInstance(NamedTuple):
    """A render mesh, and its 4x4 matrix to the scene's space in metres."""

    mesh: ExportMesh
    matrix: Array


@dataclass(frozen=True, eq=False)
class ExportMotion:
    """The motion type of an exported body, with the mass and centre of mass of a dynamic one."""

    kind: Literal["static", "kinematic", "dynamic"] = "static"
    mass: float | None = None
    """The mass of a dynamic body in kilograms, or None for any other."""
    centre: Array | None = None
    """The centre of mass in metres, or None.

    A part has it in the scene's space, and a node in its own.
    """

    def transformed(self, matrix: Array) -> "ExportMotion":
        """Return this motion with its centre of mass transformed by a 4x4 matrix."""
        if self.centre is None:
            return self
        return replace(self, centre=transform_points(matrix, self.centre))


@dataclass
class AssetPart:
    """One object of an asset, with the render meshes and colliders of all that it instances."""

    name: str
    pose: Array
    """The 4x4 matrix of the object's position in the scene, in metres, and its rotation, with no
    scale.
    """
    render_meshes: list[MeshInstance] = field(default_factory=list)
    colliders: list[ExportCollider] = field(default_factory=list)
    children: list["AssetPart"] = field(default_factory=list)
    motion: ExportMotion = field(default_factory=ExportMotion)

    @property
    def is_empty(self) -> bool:
        """Whether this part has no render meshes, colliders or children to export."""
        return not (self.render_meshes or self.colliders or self.children)

    def walk(self) -> Iterator["AssetPart"]:
        """Yield this part and all its descendants, parents first."""
        stack = [self]
        while stack:
            part = stack.pop()
            yield part
            stack += reversed(part.children)


@dataclass(frozen=True, eq=False)
class ExportNode:
    """One node to write to a file: a render mesh, a collider, or an empty parent of other nodes."""

    name: str
    parent: "ExportNode | None"
    matrix: Array
    """The 4x4 matrix from the node's space to the file's, in metres with Z up."""
    mesh: ExportMesh | None = None
    """The triangles of a render mesh or of a collider, or None for an empty node."""
    collider: ExportCollider | None = None
    """The collider that this node is, or None for a render mesh or an empty node."""
    motion: ExportMotion | None = None
    """The motion of the body whose solid colliders are this node's children, or None if it has no
    such children.
    """


class FileLayout(NamedTuple):
    """The nodes of one exported file, parents first, and warnings about what it leaves out."""

    nodes: list[ExportNode]
    warnings: list[str]


def _collider_nodes(
    part: AssetPart,
    node: ExportNode,
    to_file: Array,
    collider_stem: Callable[[str, ExportCollider], str],
    names: NameAllocator,
) -> Iterator[ExportNode]:
    """Yield the nodes of a part's colliders, as children of the part's `node`.

    A body is either solid or a trigger, so a part that has both kinds gets an extra child node
    above its triggers.
    """
    trigger_parent = node
    if node.motion and any(each.is_trigger for each in part.colliders):
        trigger_parent = ExportNode(names.allocate(f"{node.name}_trigger"), node, node.matrix)
        yield trigger_parent
    for collider in part.colliders:
        name = names.allocate_numbered(collider_stem(node.name, collider))
        parent = trigger_parent if collider.is_trigger else node
        yield ExportNode(name, parent, to_file @ collider.matrix, collider.mesh, collider)


def build_node_tree(
    root: AssetPart,
    to_file: Array,
    name_rules: NameRules,
    collider_stem: Callable[[str, ExportCollider], str],
) -> list[ExportNode]:
    """Return the nodes of an asset's file, parents first: one for each part, above its render
    meshes, its colliders and its children.

    `to_file` leads from the scene's space to the file's. `collider_stem(body_name, collider)` gives
    a collider's name before its number.
    """
    # An engine gives a placed asset's root a transform of its own, so in the file it has none.
    root = replace(root, pose=np.linalg.inv(to_file))
    names, nodes = NameAllocator(name_rules), []
    own_names = {id(part): names.allocate(part.name) for part in root.walk()}
    queue: list[tuple[AssetPart, ExportNode | None]] = [(root, None)]
    for part, parent in queue:  # breadth first: the loop adds to the queue
        is_solid = any(not each.is_trigger for each in part.colliders)
        node = ExportNode(
            own_names[id(part)],
            parent,
            to_file @ part.pose,
            motion=part.motion.transformed(np.linalg.inv(part.pose)) if is_solid else None,
        )
        nodes.append(node)
        allocate = names.allocate if len(part.render_meshes) == 1 else names.allocate_numbered
        for instance in part.render_meshes:
            name = allocate(f"{node.name}_mesh")
            nodes.append(ExportNode(name, node, to_file @ instance.matrix, instance.mesh))
        nodes += _collider_nodes(part, node, to_file, collider_stem, names)
        queue += [(child, node) for child in part.children]
    return nodes
