"""USD: a node tree in a stage with UsdPhysics, for any program that reads one."""

from pathlib import Path

from ....steps import Steps
from ....tasks import Progress
from ..colliders import ALL_PRIMITIVES, ShapeLimits
from ..layout import ExportNode
from ..names import NameRules
from ..verification import FileNode
from .base import Engine, FbxParser, FormatWriters


class UsdEngine(Engine):
    """The export rules for a USD stage with UsdPhysics."""

    name_rules = NameRules(must_be_identifier=True)

    @property
    def shape_limits(self) -> ShapeLimits:
        """The collision shapes of UsdPhysics: every primitive, meshes, and hulls of any size."""
        return ShapeLimits(ALL_PRIMITIVES, max_hull_vertices=None)

    def write(self, path: Path, nodes: list[ExportNode], writers: FormatWriters) -> Steps[None]:
        """Write nodes to a USD stage in metres with Z up, with their textures beside it."""
        return writers.write_usd(path, nodes)

    def read_back(self, path: Path, parse_fbx: FbxParser, progress: Progress) -> list[FileNode]:
        """Return the transformable prims of a USD stage, with their physics."""
        from ..usd_reader import read_usd  # it imports pxr, which some builds of Blender lack

        return read_usd(path, progress)


ENGINE = UsdEngine
