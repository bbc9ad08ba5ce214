"""The interface that each engine's module implements, and the writers that Blender lends it."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Protocol

from ....core.runtime.arrays import Array
from ..colliders import ExportCollider, ShapeLimits
from ..fbx import FbxSpace
from ..layout import AssetPart, ExportNode, FileLayout, build_node_tree
from ..local_nodes import LocalNode
from ..names import NameRules
from ..verification import FileNode, StoredPhysics
from . import EngineInfo


class FormatWriters(Protocol):
    """The file operations that need Blender, which `scene.export.writers` gives to an engine."""

    def write_fbx(
        self,
        path: Path,
        nodes: list[ExportNode],
        space: FbxSpace,
        name_rules: NameRules,
        user_properties: dict[ExportNode, dict[str, Any]],
    ) -> None:
        """Write nodes to an FBX file in the unit and axes of `space`, with their textures."""

    def load_fbx(self, path: Path) -> Any:
        """Parse an FBX file, and return its root element."""

    def write_glb(self, path: Path, local_nodes: list[LocalNode]) -> dict[str, ExportNode]:
        """Write nodes to a GLB file under temporary names, and return the node for each name."""

    def write_usd(self, path: Path, nodes: list[ExportNode]) -> None:
        """Write nodes to a USD stage with UsdPhysics, and copy their textures beside it."""


class Engine(ABC):
    """The rules of one export target: its shape limits, names, node layout, writing and read-back.

    An export converts colliders within `shape_limits`, calls `lay_out`, `write` and `read_back`
    for each file, and then compares what was read with what was laid out.
    """

    name_rules = NameRules()
    """The names to avoid in files and nodes, beyond those that any export avoids."""

    stored_physics = StoredPhysics()
    """Which physical properties this engine's files hold, and the read-back therefore checks."""

    def __init__(self, info: EngineInfo, round_shapes: str) -> None:
        self.info = info
        self.round_shapes = round_shapes
        """How capsules and cylinders are written, if `info.has_round_shapes_option`."""

    @property
    @abstractmethod
    def shape_limits(self) -> ShapeLimits:
        """The collision shapes that this engine can hold. Any other becomes a convex hull."""

    def collider_stem(self, body_name: str, collider: ExportCollider) -> str:
        """Return the name of a collider's node in the default layout, before its `_00` number."""
        return f"{body_name}_{'triangles' if collider.kind == 'mesh' else collider.kind}"

    def lay_out(self, root: AssetPart, to_file: Array) -> FileLayout:
        """Return the nodes of the file for an asset, and any warnings about what is left out.

        `to_file` is the 4x4 matrix from the scene's space to the file's. By default each object
        becomes a node above its render meshes, its colliders and its children.
        """
        return FileLayout(build_node_tree(root, to_file, self.name_rules, self.collider_stem), [])

    @abstractmethod
    def write(self, path: Path, nodes: list[ExportNode], writers: FormatWriters) -> None:
        """Write nodes to `path`. Any file written beside it also moves into the output folder."""

    @abstractmethod
    def read_back(self, path: Path, writers: FormatWriters) -> list[FileNode]:
        """Return the nodes of a file that `write` wrote, as this engine would understand them."""
