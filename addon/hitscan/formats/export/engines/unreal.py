"""Unreal Engine: one static mesh in each FBX file, beside colliders that it knows by name."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ....core.geometry.transforms import IDENTITY
from ....core.runtime.arrays import Array
from ....steps import Steps
from ....tasks import Progress, reporting
from ...foreign_names import SOCKET_PREFIX
from ..colliders import ExportCollider, ShapeLimits
from ..fbx import CENTIMETRES_Z_UP, COLLIDER_PREFIXES
from ..fbx_reader import read_fbx
from ..joined_lightmaps import share_one_rectangle
from ..layout import AssetPart, ExportNode, FileLayout, Lod, MeshInstance
from ..lightmap_uvs import BakedLight
from ..losses import Loss
from ..meshes import join_meshes
from ..names import NameAllocator, NameRules
from ..nesting import detach_parts
from ..verification import RENDER_MESH, FileNode, StoredPhysics
from . import gaps
from .base import Engine, FbxParser, FormatWriters

_COLLIDER_PREFIX = re.compile(r"(?:^|(?<=_))(UBX|USP|UCP|UCX|MCDCX)_", re.IGNORECASE)
"""Matches a part of a name for which Unreal would take a render mesh for a collider."""

_LOD_GROUP = {"fbx_type": "LodGroup"}
"""The custom property for which Blender's exporter writes an empty as an FBX LOD group."""


def _importable_colliders(
    name: str, colliders: list[ExportCollider]
) -> tuple[list[ExportCollider], list[Loss]]:
    """Return the colliders that the static mesh `name` can have, and a loss for each other."""
    losses = []
    for source in (each.source for each in colliders if each.kind == "mesh"):
        message = (
            f"'{source}' collides as its mesh, which an FBX file cannot say: give it colliders, "
            f"or choose Use Complex Collision As Simple for '{name}'"
        )
        losses.append(Loss("mesh_collision", source, message))
    kept = [each for each in colliders if each.kind != "mesh"]
    if colliders and all(each.is_trigger for each in colliders):
        message = f"'{name}' is a trigger: give it the collision preset {colliders[0].profile.name}"
        return kept, [*losses, Loss("trigger", name, message)]
    for source in (each.source for each in kept if each.is_trigger):
        message = f"'{source}' is left out of '{name}': a static mesh cannot be a trigger in part"
        losses.append(Loss("trigger_part", source, message))
    return [each for each in kept if not each.is_trigger], losses


def _render_nodes(
    name: str, instances: list[MeshInstance], to_file: Array, progress: Progress
) -> list[ExportNode]:
    """Return the node of one joined mesh, or a group above one for each level of detail."""
    placed = [
        (each.lod, each.mesh.transformed(to_file @ each.matrix))
        for each in reporting(instances, progress)
    ]
    count = 1 + max(lod.level if lod else 0 for lod, _ in placed)
    if count == 1:
        return [ExportNode(name, None, IDENTITY, join_meshes([mesh for _, mesh in placed]))]
    nodes = [ExportNode(name, None, IDENTITY)]
    for level in range(count):
        mesh = join_meshes([mesh for lod, mesh in placed if not lod or lod.is_shown_at(level)])
        lod = Lod(level, is_last=level == count - 1)
        nodes.append(ExportNode(f"{name}_LOD{level}", nodes[0], IDENTITY, mesh, lod=lod))
    return nodes


def _socket_nodes(root: AssetPart, mesh: ExportNode, to_file: Array) -> Iterator[ExportNode]:
    """Yield an empty node below the render mesh for each of an asset's sockets."""
    names = NameAllocator(NameRules())
    names.allocate(root.name)
    for part in (each for each in root.walk() if each.role == "socket"):
        name = names.allocate(SOCKET_PREFIX + part.name[len(SOCKET_PREFIX) :])
        yield ExportNode(name, mesh, to_file @ part.pose, role="socket")


def _kind_from_name(name: str) -> str:
    """Return the kind of collider that Unreal takes a mesh of this name for, or `RENDER_MESH`."""
    kinds = (
        kind
        for kind, prefix in COLLIDER_PREFIXES.items()
        if kind != "mesh" and name.startswith(f"{prefix}_")
    )
    return next(kinds, RENDER_MESH)


class UnrealEngine(Engine):
    """The export rules for Unreal Engine's FBX static mesh importer."""

    name_rules = NameRules(reserved=_COLLIDER_PREFIX)
    stored_physics = StoredPhysics(triggers_and_materials=False)
    holds_joints = False
    is_v_down = True
    axes = np.diag([100, -100, 100])  # its importer mirrors Y

    @property
    def shape_limits(self) -> ShapeLimits:
        """Unreal's collision shapes: boxes, spheres, capsules and hulls of up to 255 vertices."""
        return ShapeLimits(
            frozenset({"box", "sphere", "capsule"}),
            max_hull_vertices=255,
            why_no_mesh_colliders="Unreal imports no mesh colliders",
        )

    def separate(self, root: AssetPart) -> list[AssetPart]:
        """Return an asset for each part that moves on its own, since a static mesh is rigid."""
        pieces = detach_parts(root, lambda part, _is_carried: part.moves_alone)
        for each in pieces:
            share_one_rectangle(each)
        return [e for e in pieces if any(p.render_meshes or p.colliders for p in e.walk())]

    def losses_of(self, part: AssetPart) -> Iterator[Loss]:
        """Yield the losses of all a part's settings, since an FBX file holds only its shapes."""
        if part.motion.mass:
            message = (
                f"'{part.name}' is dynamic, which an FBX file cannot say: switch Simulate Physics "
                f"on in Unreal, with a mass of {part.motion.mass:.4g} kg"
            )
            yield Loss("motion", part.name, message)
        for find in (gaps.lost_presets, gaps.lost_materials, gaps.lost_dynamics, gaps.lost_labels):
            yield from find(part)

    def lay_out(self, root: AssetPart, to_file: Array, progress: Progress) -> FileLayout:
        """Return the joined render mesh with its levels of detail and sockets, and its colliders.

        Unreal matches the colliders' names against that of the first level's node.
        """
        all_colliders = [collider for part in root.walk() for collider in part.colliders]
        colliders, losses = _importable_colliders(root.name, all_colliders)
        losses += [loss for part in root.walk() for loss in self.losses_of(part)]
        instances = [instance for part in root.walk() for instance in part.render_meshes]
        if not instances:
            instances = [
                MeshInstance(each.mesh.flat_shaded(), each.matrix) for each in all_colliders
            ]
            message = f"'{root.name}' shows nothing, so its collision is also its render mesh"
            losses.append(Loss("invisible", root.name, message))
        nodes = _render_nodes(root.name, instances, to_file, progress)
        first = next(each for each in nodes if each.mesh)
        for number, collider in enumerate(reporting(colliders, progress)):
            name = f"{COLLIDER_PREFIXES[collider.kind]}_{first.name}_{number:02}"
            mesh = collider.mesh.transformed(to_file @ collider.matrix)
            nodes.append(ExportNode(name, None, IDENTITY, mesh, collider))
        return FileLayout([*nodes, *_socket_nodes(root, first, to_file)], losses)

    def lit_paths(self, root: AssetPart, to_file: Array) -> dict[BakedLight, tuple[str, ...]]:
        """Return the name of the one static mesh, for the light that all its pieces share."""
        lights = [each.light for part in root.walk() for each in part.render_meshes if each.light]
        return dict.fromkeys(lights[:1], (root.name,))

    def write(self, path: Path, nodes: list[ExportNode], writers: FormatWriters) -> Steps[None]:
        """Write nodes to an FBX file in centimetres with Z up."""
        groups = {each.parent: _LOD_GROUP for each in nodes if each.lod and each.parent}
        return writers.write_fbx(path, nodes, CENTIMETRES_Z_UP, self.name_rules, groups)

    def read_back(self, path: Path, parse_fbx: FbxParser, progress: Progress) -> list[FileNode]:
        """Return the nodes of an FBX file, telling colliders by their prefixes as Unreal does."""
        nodes = [node for node, _ in read_fbx(parse_fbx(path), progress)]
        for node in nodes:
            if node.kind == RENDER_MESH:
                node.kind = _kind_from_name(node.name)
        return nodes


ENGINE = UnrealEngine
