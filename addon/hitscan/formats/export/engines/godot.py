"""Godot: a node tree in a binary glTF file, with the OMI physics extensions."""

import re
from dataclasses import replace
from pathlib import Path

from ..colliders import ALL_PRIMITIVES, ShapeLimits
from ..gltf import add_physics
from ..gltf_reader import read_gltf
from ..layout import ExportNode
from ..local_nodes import to_local_nodes
from ..names import NameRules
from ..verification import FileNode
from .base import Engine, FormatWriters

_IMPORT_SUFFIX = re.compile(
    r"_(noimp|(?:conv)?col(?:only)?|occ(?:only)?|navmesh|rigid|vehicle|wheel)(?=[\d_]*$)",
    re.IGNORECASE,
)
"""Matches an ending of a name for which Godot's importer would change or drop the node."""


class GodotEngine(Engine):
    """The export rules for Godot's glTF importer.

    Godot and the OMI specification measure a capsule differently. So `round_shapes` writes capsules
    and cylinders as convex hulls ("hull"), or as real shapes sized for one ("godot" or "omi").
    """

    name_rules = NameRules(reserved=_IMPORT_SUFFIX)

    @property
    def shape_limits(self) -> ShapeLimits:
        """Godot's collision shapes, with capsules and cylinders unless `round_shapes` is "hull"."""
        return ShapeLimits(
            frozenset({"box", "sphere"}) if self.round_shapes == "hull" else ALL_PRIMITIVES,
            max_hull_vertices=255,
        )

    def write(self, path: Path, nodes: list[ExportNode], writers: FormatWriters) -> None:
        """Write nodes to a GLB file. A primitive collider is given by its sizes, with no mesh."""
        primitives = self.shape_limits.primitives
        local_nodes = [
            replace(each, mesh=None)
            if each.node.collider and each.node.collider.kind in primitives
            else each
            for each in to_local_nodes(nodes)
        ]
        nodes_by_name = writers.write_glb(path, local_nodes)
        add_physics(path, nodes_by_name, follows_omi=self.round_shapes == "omi")

    def read_back(self, path: Path, writers: FormatWriters) -> list[FileNode]:
        """Return the nodes of a GLB file, with their OMI shapes and bodies."""
        return read_gltf(path)


ENGINE = GodotEngine
