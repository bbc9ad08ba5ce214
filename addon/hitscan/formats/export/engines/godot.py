"""Godot: a node tree in a binary glTF file, with the OMI physics extensions."""

import functools
import re
from dataclasses import replace
from pathlib import Path

from ....steps import Steps
from ....tasks import Progress, on_thread
from ..colliders import ALL_PRIMITIVES, ShapeLimits
from ..gltf import write_gltf
from ..gltf_reader import read_gltf
from ..layout import ExportNode
from ..local_nodes import LocalNode, to_local_nodes
from ..names import NameRules
from ..verification import FileNode
from .base import PLACING, WRITING, Engine, FbxParser, FormatWriters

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

    def _local_nodes(self, files: list[list[ExportNode]], progress: Progress) -> list[LocalNode]:
        """Return the local nodes of some files. A primitive collider has its sizes, and no mesh."""
        primitives = self.shape_limits.primitives
        return [
            replace(each, mesh=None)
            if each.node.collider and each.node.collider.kind in primitives
            else each
            for nodes in files
            for each in to_local_nodes(nodes, progress)
        ]

    def prepare(self, files: list[list[ExportNode]], writers: FormatWriters) -> Steps[None]:
        """Export the meshes of several files together, since each export visits the whole scene."""
        local_nodes = yield from on_thread(PLACING, functools.partial(self._local_nodes, files))
        yield from writers.glb_meshes([each.mesh for each in local_nodes if each.mesh])

    def write(self, path: Path, nodes: list[ExportNode], writers: FormatWriters) -> Steps[None]:
        """Write nodes to a GLB file."""
        local_nodes = yield from on_thread(PLACING, functools.partial(self._local_nodes, [nodes]))
        meshes = yield from writers.glb_meshes([each.mesh for each in local_nodes if each.mesh])
        follows_omi = self.round_shapes == "omi"
        write = functools.partial(write_gltf, path, local_nodes, meshes, follows_omi=follows_omi)
        yield from on_thread(WRITING, write)

    def read_back(self, path: Path, parse_fbx: FbxParser, progress: Progress) -> list[FileNode]:
        """Return the nodes of a GLB file, with their OMI shapes and bodies."""
        return read_gltf(path, progress)


ENGINE = GodotEngine
