"""An asset as a tree of parts, the nodes of an exported file, and the default layout from one to
the other.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from ...core.geometry.transforms import IDENTITY, transform_points
from ...core.runtime.arrays import Array
from .colliders import ExportCollider
from .joints import BodyKey, ExportJoint
from .lightmap_uvs import BakedLight
from .losses import Loss
from .meshes import ExportMesh
from .names import NameAllocator, NameRules
from .skeletons import ExportSkeleton

Role: TypeAlias = Literal["socket", "start", "goal"]
"""What an exported empty stands for."""


class Lod(NamedTuple):
    """The level of detail at which a render mesh is shown."""

    level: int
    """The level's place in its set, from 0 for the most detailed."""
    is_last: bool

    def is_shown_at(self, level: int) -> bool:
        """Return whether the mesh is shown at a level, which its own set may be too short for."""
        return level == self.level or (self.is_last and level > self.level)


class MeshInstance(NamedTuple):
    """A render mesh, and its 4x4 matrix to the scene's space in metres."""

    mesh: ExportMesh
    matrix: Array
    lod: Lod | None = None
    """The mesh's level of detail, or None if it is shown at any distance."""
    skeleton: ExportSkeleton | None = None
    """The skeleton that deforms the mesh, whose frame is then its matrix, or None."""
    source: str = ""
    """The name of the object whose mesh this is."""
    limbs: tuple[BodyKey, ...] = ()
    """For a posed mesh that follows a ragdoll, the body for each bone of its weights."""
    light: BakedLight | None = None
    """How the mesh is lit, or None in an export without a lightmap."""


class ExportDynamics(NamedTuple):
    """The settings of a dynamic body besides its mass. Velocities are along the scene's axes."""

    linear_damping: float
    angular_damping: float
    gravity_scale: float
    can_sleep: bool
    starts_asleep: bool
    linear_velocity: tuple[float, ...]
    angular_velocity: tuple[float, ...]
    is_custom: bool
    """Whether any of them differs from its default."""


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
    dynamics: ExportDynamics | None = None

    def transformed(self, matrix: Array) -> "ExportMotion":
        """Return this motion with its centre of mass transformed by a 4x4 matrix."""
        if self.centre is None:
            return self
        return replace(self, centre=transform_points(matrix, self.centre))


class Limb(NamedTuple):
    """What marks a body as one of a ragdoll's."""

    ragdoll: str
    """The name of the armature."""
    ignores: list[BodyKey]
    """The bodies of the ragdoll that it does not collide with, though no joint holds it to them."""
    is_pinned: bool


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
    stretch: Array = field(default_factory=lambda: IDENTITY[:3, :3])
    """The 3x3 scale and shear that the object has within its `pose`."""
    moves_alone: bool = False
    """Whether the object can move while the part above it does not, as a door does."""
    properties: dict[str, Any] = field(default_factory=dict)
    """The object's custom properties, as JSON values."""
    role: Role | None = None
    skeleton: ExportSkeleton | None = None
    bone: str | None = None
    """The bone of the parent's skeleton that carries this part, or None."""
    keys: list[BodyKey] = field(default_factory=list)
    """What joints call this body by: a key for each object whose shapes it holds."""
    joints: list[ExportJoint] = field(default_factory=list)
    """The joints that hold this body to the world or to others in the same file."""
    has_level_joint: bool = False
    """Whether the level's scene joins this body to one of another asset."""
    limb: Limb | None = None

    @property
    def is_empty(self) -> bool:
        """Whether this part has nothing to export."""
        own = self.render_meshes or self.colliders or self.role or self.skeleton
        return not (own or self.children)

    @property
    def is_solid(self) -> bool:
        """Whether this part has a collider that is not a trigger, and so is a body."""
        return any(not each.is_trigger for each in self.colliders)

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
    properties: dict[str, Any] = field(default_factory=dict)
    role: Role | None = None
    source: str = ""
    """The name of the node's part, before it was made unique in the file."""
    lod: Lod | None = None
    skeleton: ExportSkeleton | None = None
    """The skeleton that deforms a render mesh, or whose bones lie below an empty node."""
    bone: str | None = None
    """The bone of the parent's skeleton that carries this node, or None."""
    keys: tuple[BodyKey, ...] = ()
    limb: Limb | None = None
    limbs: tuple[BodyKey, ...] = ()
    """The bodies that deform a render mesh, as in `MeshInstance`."""
    joint: ExportJoint | None = None
    """The joint that this node is, or None. The node's matrix is then the joint's first frame."""
    light: BakedLight | None = None

    @property
    def path(self) -> tuple[str, ...]:
        """The names of the nodes from below the file's root down to this one."""
        names, node = [], self
        while node.parent:
            names.append(node.name)
            node = node.parent
        return (*reversed(names),)


class FileBodies:
    """The bodies among the nodes of a file, which its joints refer to by their keys."""

    def __init__(self, nodes: list[ExportNode]) -> None:
        self.nodes: dict[BodyKey | None, ExportNode] = {k: e for e in nodes for k in e.keys}
        self.static_colliders: dict[ExportNode | None, list[str]] = defaultdict(list)
        """The names of the colliders of each static body."""
        for each in (each for each in nodes if each.collider):
            if each.parent and each.parent.motion and each.parent.motion.kind == "static":
                self.static_colliders[each.parent].append(each.name)

    def names_for(self, joint: ExportJoint) -> tuple[str, str]:
        """Return the names of a joint's two bodies. That of the world is empty."""
        a, b = (self.nodes[each.body].name if each.body else "" for each in (joint.a, joint.b))
        return a, b

    def ignored_by(self, limb: Limb) -> list[ExportNode]:
        """Return the bodies that one of a ragdoll's must not collide with."""
        return [self.nodes[each] for each in limb.ignores]


class FileLayout(NamedTuple):
    """The nodes of one exported file, parents first, and what it leaves out."""

    nodes: list[ExportNode]
    losses: list[Loss]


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
        matrix = to_file @ collider.matrix
        yield ExportNode(
            name, parent, matrix, collider.mesh, collider, properties=collider.properties
        )


def _mesh_nodes(
    part: AssetPart, node: ExportNode, to_file: Array, names: NameAllocator
) -> Iterator[ExportNode]:
    """Yield the nodes of a part's render meshes. Levels of detail end in `_LOD0` and so on."""
    counts = Counter(each.lod and each.lod.level for each in part.render_meshes)
    for mesh, matrix, lod, skeleton, _, limbs, light in part.render_meshes:
        stem, ending = (node.name, f"_LOD{lod.level}") if lod else (f"{node.name}_mesh", "")
        is_alone = counts[lod and lod.level] == 1
        name = (names.allocate if is_alone else names.allocate_numbered)(stem, ending)
        yield ExportNode(
            name, node, to_file @ matrix, mesh, lod=lod, skeleton=skeleton, limbs=limbs, light=light
        )


def build_node_tree(
    root: AssetPart,
    to_file: Array,
    name_rules: NameRules,
    collider_stem: Callable[[str, ExportCollider], str],
) -> list[ExportNode]:
    """Return the nodes of an asset's file, parents first: one for each part, above its render
    meshes, its colliders and its children. The joints come last, as children of the root.

    `to_file` leads from the scene's space to the file's. `collider_stem(body_name, collider)` gives
    a collider's name before its number.
    """
    # An engine gives a placed asset's root a transform of its own, so in the file it has none.
    root = replace(root, pose=np.linalg.inv(to_file))
    names, nodes = NameAllocator(name_rules), []
    own_names = {id(part): names.allocate(part.name) for part in root.walk()}
    queue: list[tuple[AssetPart, ExportNode | None]] = [(root, None)]
    for part, parent in queue:  # breadth first: the loop adds to the queue
        node = ExportNode(
            own_names[id(part)],
            parent,
            to_file @ part.pose,
            motion=part.motion.transformed(np.linalg.inv(part.pose)) if part.is_solid else None,
            properties=part.properties,
            role=part.role,
            source=part.name,
            bone=part.bone,
            keys=tuple(part.keys),
            limb=part.limb,
        )
        nodes.append(bones := node)
        if skeleton := part.skeleton:
            name, matrix = names.allocate("Armature"), to_file @ skeleton.frame
            nodes.append(bones := ExportNode(name, node, matrix, skeleton=skeleton))
        nodes += _mesh_nodes(part, node, to_file, names)
        nodes += _collider_nodes(part, node, to_file, collider_stem, names)
        queue += [(child, bones if child.bone else node) for child in part.children]
    for joint in (each.transformed(to_file) for part, _ in queue for each in part.joints):
        nodes.append(ExportNode(names.allocate(joint.name), nodes[0], joint.a.frame, joint=joint))
    return nodes
