"""Unreal Engine: one static mesh in each FBX file, beside colliders that it knows by name."""

import re
from pathlib import Path

from ....core.geometry.transforms import IDENTITY
from ....core.runtime.arrays import Array
from ....steps import Steps
from ....tasks import Progress, reporting
from ..colliders import ExportCollider, ShapeLimits
from ..fbx import CENTIMETRES_Z_UP, COLLIDER_PREFIXES
from ..fbx_reader import read_fbx
from ..layout import AssetPart, ExportNode, FileLayout, MeshInstance
from ..meshes import join_meshes
from ..names import NameRules
from ..verification import RENDER_MESH, FileNode, StoredPhysics
from .base import Engine, FbxParser, FormatWriters

_COLLIDER_PREFIX = re.compile(r"(?:^|(?<=_))(UBX|USP|UCP|UCX|MCDCX)_", re.IGNORECASE)
"""Matches a part of a name for which Unreal would take a render mesh for a collider."""


def _importable_colliders(
    name: str, colliders: list[ExportCollider]
) -> tuple[list[ExportCollider], list[str]]:
    """Return the colliders that the static mesh `name` can have, and warnings about the rest."""
    warnings = [
        f"'{each.source}' collides as its mesh, which an FBX file cannot say: give it colliders, "
        f"or choose Use Complex Collision As Simple for '{name}' in Unreal"
        for each in colliders
        if each.kind == "mesh"
    ]
    kept = [each for each in colliders if each.kind != "mesh"]
    if colliders and all(each.is_trigger for each in colliders):
        return kept, [*warnings, f"'{name}' is a trigger: give it its collision preset in Unreal"]
    warnings += [
        f"'{each.source}' is left out of '{name}': a static mesh cannot be a trigger in part"
        for each in kept
        if each.is_trigger
    ]
    return [each for each in kept if not each.is_trigger], warnings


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

    @property
    def shape_limits(self) -> ShapeLimits:
        """Unreal's collision shapes: boxes, spheres, capsules and hulls of up to 255 vertices."""
        return ShapeLimits(
            frozenset({"box", "sphere", "capsule"}),
            max_hull_vertices=255,
            why_no_mesh_colliders="Unreal imports no mesh colliders",
        )

    def lay_out(self, root: AssetPart, to_file: Array, progress: Progress) -> FileLayout:
        """Return one joined render mesh and its colliders, as root nodes with no transforms."""
        all_colliders = [collider for part in root.walk() for collider in part.colliders]
        colliders, warnings = _importable_colliders(root.name, all_colliders)
        instances = [instance for part in root.walk() for instance in part.render_meshes]
        if not instances:
            instances = [
                MeshInstance(each.mesh.flat_shaded(), each.matrix) for each in all_colliders
            ]
            warnings.append(
                f"'{root.name}' shows nothing, so its collision is also its render mesh"
            )
        warnings += [
            f"'{part.name}' is dynamic, which an FBX file cannot say: switch Simulate Physics on "
            f"in Unreal, with a mass of {part.motion.mass:.4g} kg"
            for part in root.walk()
            if part.motion.mass
        ]
        whole = join_meshes(
            [
                each.mesh.transformed(to_file @ each.matrix)
                for each in reporting(instances, progress)
            ]
        )
        nodes = [ExportNode(root.name, None, IDENTITY, whole)]
        for number, collider in enumerate(reporting(colliders, progress)):
            name = f"{COLLIDER_PREFIXES[collider.kind]}_{root.name}_{number:02}"
            mesh = collider.mesh.transformed(to_file @ collider.matrix)
            nodes.append(ExportNode(name, None, IDENTITY, mesh, collider))
        return FileLayout(nodes, warnings)

    def write(self, path: Path, nodes: list[ExportNode], writers: FormatWriters) -> Steps[None]:
        """Write nodes to an FBX file in centimetres with Z up."""
        return writers.write_fbx(path, nodes, CENTIMETRES_Z_UP, self.name_rules, {})

    def read_back(self, path: Path, parse_fbx: FbxParser, progress: Progress) -> list[FileNode]:
        """Return the nodes of an FBX file, telling colliders by their prefixes as Unreal does."""
        nodes = [node for node, _ in read_fbx(parse_fbx(path), progress)]
        for node in nodes:
            if node.kind == RENDER_MESH:
                node.kind = _kind_from_name(node.name)
        return nodes


ENGINE = UnrealEngine
