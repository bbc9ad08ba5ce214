"""USD: a node tree in a stage with UsdPhysics, for any program that reads one."""

from collections.abc import Iterator
from pathlib import Path

from ....core.dynamics.joints.kinds import DistanceJoint
from ....core.runtime.arrays import Array
from ....steps import Steps
from ....tasks import Progress
from ...folder import OutputFolder
from ..colliders import ALL_PRIMITIVES, ShapeLimits
from ..joints import ExportJoint, drive_of, lost_drives
from ..layout import AssetPart, ExportNode, FileLayout
from ..level_joints import LevelJoint
from ..lightmaps import LevelLighting
from ..losses import Loss
from ..meshes import LIGHTMAP_PRIMVAR
from ..names import NameRules
from ..nesting import carried_bodies, unnest_bodies, with_still_root
from ..placements import Placement
from ..verification import FileNode
from . import gaps
from .base import Engine, FbxParser, FormatWriters, LevelFiles


class UsdEngine(Engine):
    """The export rules for a USD stage with UsdPhysics."""

    name_rules = NameRules(must_be_identifier=True)
    joins_placements = True
    lightmap_uv_name = LIGHTMAP_PRIMVAR

    @property
    def shape_limits(self) -> ShapeLimits:
        """The collision shapes of UsdPhysics: every primitive, meshes, and hulls of any size."""
        return ShapeLimits(ALL_PRIMITIVES, max_hull_vertices=None)

    def losses_of(self, part: AssetPart) -> Iterator[Loss]:
        """Yield the losses of a part's profile, dynamics, labels and triggers."""
        for find in (gaps.lost_profiles, gaps.lost_dynamics, gaps.lost_labels):
            yield from find(part)
        if any(each.is_trigger for each in part.colliders):
            message = f"'{part.name}' is a trigger, which UsdPhysics lacks, so it is only marked"
            yield Loss("trigger", part.name, message)

    def joint_losses(self, joint: ExportJoint) -> Iterator[Loss]:
        """Yield what UsdPhysics cannot hold of a joint: a second drive, or any on a distance."""
        if isinstance(joint.kind, DistanceJoint) and drive_of(joint.kind):
            yield joint.loss("rope", "loses its spring, which UsdPhysics has for no distance")
        else:
            yield from lost_drives(joint)

    def arrange(self, root: AssetPart) -> AssetPart:
        """Return an asset in which no body lies below a rigid body, as UsdPhysics demands."""
        return with_still_root(unnest_bodies(root, {"static", "kinematic", "dynamic"}))

    def lay_out(self, root: AssetPart, to_file: Array, progress: Progress) -> FileLayout:
        """Return the default layout, with a loss for each body that is no longer carried."""
        nodes, losses = super().lay_out(root, to_file, progress)
        losses += [
            Loss("nesting", each.name, f"'{each.name}' no longer moves with the body above it")
            for each in carried_bodies(root)
        ]
        return FileLayout(nodes, losses)

    def write(self, path: Path, nodes: list[ExportNode], writers: FormatWriters) -> Steps[None]:
        """Write nodes to a USD stage in metres with Z up, with their textures beside it."""
        return writers.write_usd(path, nodes)

    def read_back(self, path: Path, parse_fbx: FbxParser, progress: Progress) -> list[FileNode]:
        """Return the transformable prims of a USD stage, with their physics."""
        from ..usd_reader import read_usd  # it imports pxr, which some builds of Blender lack

        return read_usd(path, progress)

    def write_level(
        self,
        folder: OutputFolder,
        name: str,
        placements: dict[str, Placement],
        joints: dict[str, LevelJoint],
        lighting: LevelLighting | None = None,
    ) -> LevelFiles:
        """Write the table, and a stage that refers to each asset's file."""
        from ..usd_level import write_usd_level

        with folder.atomic_write(f"{name}.usda") as draft:
            write_usd_level(draft, placements, joints)
        return (
            super()
            .write_level(folder, name, placements, joints)
            ._replace(scene=folder.path / draft.name)
        )


ENGINE = UsdEngine
