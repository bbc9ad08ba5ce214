"""The interface that each engine's module implements, and the writers that Blender lends it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from ....core import CollisionSettings
from ....core.runtime.arrays import Array
from ....steps import Steps
from ....tasks import Progress
from ...folder import OutputFolder
from ..colliders import ExportCollider, ShapeLimits
from ..fbx import FbxSpace
from ..glb_builder import ExportedMesh
from ..joints import ExportJoint
from ..layout import AssetPart, ExportNode, FileLayout, build_node_tree
from ..level_joints import LevelJoint
from ..lightmap_uvs import BakedLight
from ..lightmaps import ExrWriter, LevelLighting, LevelLightmap, lightmap_document, write_document
from ..losses import Loss
from ..meshes import ExportMesh
from ..names import NameRules
from ..placement_table import write_placement_table
from ..placements import Placement
from ..verification import FileNode, StoredPhysics
from . import EngineInfo

FbxParser: TypeAlias = Callable[[Path], Any]
"""A function that parses an FBX file with Blender's parser, and returns its root element."""

PLACING, WRITING = "Placing nodes", "Writing the file"
"""The names of two stages of writing a file."""


class FormatWriters(Protocol):
    """The file operations that need Blender, which `scene.export.writers` gives to an engine."""

    def write_fbx(
        self,
        path: Path,
        nodes: list[ExportNode],
        space: FbxSpace,
        name_rules: NameRules,
        user_properties: dict[ExportNode, dict[str, Any]],
    ) -> Steps[None]:
        """Write nodes to an FBX file in the unit and axes of `space`, with their textures."""

    def glb_meshes(self, meshes: list[ExportMesh]) -> Steps[dict[bytes, ExportedMesh]]:
        """Export meshes with their materials as glTF, and return them by their digests.

        Those that were exported for the same batch of files are not exported again.
        """

    def write_usd(self, path: Path, nodes: list[ExportNode]) -> Steps[None]:
        """Write nodes to a USD stage with UsdPhysics, and copy their textures beside it."""


class LevelFiles(NamedTuple):
    """The files that say where a level's assets stand."""

    table: Path
    scene: Path | None = None
    """The engine's own scene that places the assets, or None if Hitscan cannot write one."""


class Engine(ABC):
    """The rules of one export target: its shape limits, names, node layout, writing and read-back.

    An export converts colliders within `shape_limits`, calls `lay_out`, `write` and `read_back`
    for each file, and then compares what was read with what was laid out. `lay_out` and `read_back`
    run on another thread, and should call `progress` often, since that is how they are cancelled.
    """

    name_rules = NameRules()
    """The names to avoid in files and nodes, beyond those that any export avoids."""

    stored_physics = StoredPhysics()
    """Which physical properties this engine's files hold, and the read-back therefore checks."""

    axes: Array = np.eye(3)
    """The 3x3 matrix from metres with Z up to the unit and axes that the engine's editor shows."""

    scales_per_axis = True
    """Whether a placed asset collides rightly under a mirrored or non-uniform scale."""

    holds_skeletons = False
    """Whether a character keeps its bones. Otherwise it is exported as it is posed."""

    holds_joints = True
    """Whether the files hold joints and ragdolls."""

    skins_ragdolls = False
    """Whether a character that is exported as it is posed has its meshes bound to its ragdoll."""

    joins_placements = False
    """Whether `write_level` writes a scene that holds the joints between assets."""

    is_v_down = False
    """Whether the engine's UVs start at an image's top left, and not at its bottom left."""

    lightmap_uv_name: str | None = None
    """The name by which the engine knows the second UV set, or None if it goes by their order."""

    holds_live_light = False
    """Whether a lightmap comes with a scene that has the lamps and the probes."""

    def __init__(self, info: EngineInfo, collision: CollisionSettings, round_shapes: str) -> None:
        self.info, self.collision = info, collision
        self.round_shapes = round_shapes
        """How capsules and cylinders are written, if `info.has_round_shapes_option`."""
        self.single_file_lightmap: str | None = None
        """The name of the lightmap's files, if the export is a single file that has one."""

    @property
    @abstractmethod
    def shape_limits(self) -> ShapeLimits:
        """The collision shapes that this engine can hold. Any other becomes a convex hull."""

    def collider_stem(self, body_name: str, collider: ExportCollider) -> str:
        """Return the name of a collider's node in the default layout, before its `_00` number."""
        return f"{body_name}_{'triangles' if collider.kind == 'mesh' else collider.kind}"

    def separate(self, root: AssetPart) -> list[AssetPart]:
        """Return the assets, each for a file of its own, that an asset must be taken apart into."""
        return [root]

    @abstractmethod
    def losses_of(self, part: AssetPart) -> Iterator[Loss]:
        """Yield what a part has that changes the game, and that the engine's files cannot hold."""

    def joint_losses(self, joint: ExportJoint) -> Iterator[Loss]:
        """Yield what the engine's joints cannot hold of a joint."""
        yield from ()

    def arrange(self, root: AssetPart) -> AssetPart:
        """Return an asset with its bodies nested as the engine needs them."""
        return root

    def node_tree(self, root: AssetPart, to_file: Array) -> list[ExportNode]:
        """Return the nodes of the default layout of an asset."""
        return build_node_tree(self.arrange(root), to_file, self.name_rules, self.collider_stem)

    def lay_out(self, root: AssetPart, to_file: Array, progress: Progress) -> FileLayout:
        """Return the nodes of the file for an asset, and what they leave out.

        `to_file` is the 4x4 matrix from the scene's space to the file's. By default each object
        becomes a node above its render meshes, its colliders and its children.
        """
        nodes = self.node_tree(root, to_file)
        losses = [loss for part in self.arrange(root).walk() for loss in self.losses_of(part)]
        losses += [loss for each in nodes if each.joint for loss in self.joint_losses(each.joint)]
        return FileLayout(nodes, losses)

    def prepare(self, files: list[list[ExportNode]], writers: FormatWriters) -> Steps[None]:
        """Do the work that several files, given by their nodes, share. By default there is none."""
        yield from ()

    @abstractmethod
    def write(self, path: Path, nodes: list[ExportNode], writers: FormatWriters) -> Steps[None]:
        """Write nodes to `path`. Any file written beside it also moves into the output folder."""

    @abstractmethod
    def read_back(self, path: Path, parse_fbx: FbxParser, progress: Progress) -> list[FileNode]:
        """Return the nodes of a file that `write` wrote, as this engine would understand them."""

    def scene_to_load(self, path: Path) -> Path | None:
        """Return the file that the engine loads as a scene for the exported file `path`, if any."""
        return None

    def write_import_settings(self, draft: Path, target: Path) -> list[Loss]:
        """Write beside `draft` any settings that the engine needs to import it as `target`."""
        return []

    def write_shared_files(self, folder: OutputFolder) -> tuple[list[Path], list[Loss]]:
        """Write what all the files in a folder need. Return the paths, and what is left out."""
        return [], []

    def lit_paths(self, root: AssetPart, to_file: Array) -> dict[BakedLight, tuple[str, ...]]:
        """Return the path in an asset's file of the node that gets each mesh's light."""
        return {each.light: each.path for each in self.node_tree(root, to_file) if each.light}

    def write_lightmap(
        self, draft: Path, folder: Path, level: LevelLightmap, write_exr: ExrWriter
    ) -> None:
        """Write a lightmap for `folder`: its JSON file to `draft`, and the rest beside that."""
        atlases = []
        for number, texels in enumerate(level.atlases.values()):
            write_exr(path := draft.with_name(f"{level.name}_{number}.exr"), texels)
            atlases.append({"image": path.name, "width": texels.shape[1], "height": len(texels)})
        write_document(
            draft, lightmap_document(level, atlases, self.axes, is_v_down=self.is_v_down)
        )

    def write_level(
        self,
        folder: OutputFolder,
        name: str,
        placements: dict[str, Placement],
        joints: dict[str, LevelJoint],
        lighting: LevelLighting | None = None,
    ) -> LevelFiles:
        """Write the files called `name` that hold placements and joints, by exported name."""
        with folder.atomic_write(f"{name}.csv") as draft:
            write_placement_table(draft, placements, self.axes)
        return LevelFiles(folder.path / draft.name)
