"""Reading an asset as a tree of parts: each object's transform, render meshes and colliders."""

import numpy as np
from bpy.types import Depsgraph, Object

from ...core import Body
from ...core.geometry.transforms import has_zero_scale, polar_decompose
from ...core.runtime.arrays import Array
from ...errors import InputError
from ...formats.export.colliders import ColliderConverter, ShapeLimits
from ...formats.export.layout import AssetPart
from ..assets.grouping import SceneAssets
from ..assets.motion import motion_type_of
from ..common.arrays import matrix_to_array
from ..common.hierarchy import Recursion, run_recursion
from ..common.roles import settings_of
from ..sync.mirror import Mirror
from .motions import export_motion, moves_with_parent
from .render_meshes import read_render_meshes


class AssetReader:
    """A reader that turns the assets under `roots` into trees of parts.

    It collects all their render meshes in one pass over the scene.
    """

    def __init__(
        self,
        roots: list[Object],
        assets: SceneAssets,
        mirror: Mirror,
        depsgraph: Depsgraph,
        limits: ShapeLimits,
    ) -> None:
        self._assets, self._mirror, self._errors = assets, mirror, set(mirror.errors)
        self._converter = ColliderConverter(limits, match_unreal=mirror.world.match_unreal)
        members = {member for root in roots for member in assets.members(root)}
        valid = {each for each in members if mirror.problem_with(each) not in self._errors}
        self._render_meshes = read_render_meshes(valid, depsgraph, mirror.unit)
        self._matrices = {
            each: matrix_to_array(each.evaluated_get(depsgraph).matrix_world) for each in members
        }

    def read(self, root: Object) -> tuple[AssetPart, list[str]]:
        """Return the tree of parts of the asset under `root`, and any warnings.

        Raises `InputError` if a member cannot be read.
        """
        members = self._assets.members(root)
        problems = list(filter(None, map(self._mirror.problem_with, members)))
        if errors := [each for each in problems if each in self._errors]:
            raise InputError("; ".join(errors))
        self._converter.warnings = problems
        problems += [
            f"'{each.name}' is exported as it is posed, without its bones"
            for each in members
            if each.type == "ARMATURE"
        ]
        return run_recursion(self._read_part(root))[0], problems

    def _pose(self, member: Object) -> Array:
        """Return an object's position in metres and its rotation as a 4x4 matrix, with no scale.

        A reflection is removed by flipping the axes on which the object has a negative scale.
        """
        pose = self._matrices[member].copy()
        if not np.isfinite(pose).all():
            raise InputError(f"the transform of '{member.name}' is not finite")
        unmirrored = pose[:3, :3] * np.where(np.array(member.scale) < 0, -1, 1)
        pose[:3, :3] = polar_decompose(unmirrored)[0]
        pose[:3, 3] *= self._mirror.unit
        return pose

    def _read_part(
        self, member: Object, parent_motion: str | None = None
    ) -> Recursion[tuple[AssetPart, list[Body]]]:
        """Return the part for an object and its descendants, and the bodies whose shapes that part
        holds.

        `parent_motion` is the motion type of the body above that the object is merged into, or None
        if it is a body of its own.
        """
        part = AssetPart(member.name, self._pose(member))
        kind = parent_motion or motion_type_of(member)
        bodies = self._mirror.bodies_of(member)
        part.render_meshes = [
            v for v in self._render_meshes.get(member, ()) if not has_zero_scale(v.matrix)
        ]
        part.colliders = [
            s for b in bodies for s in self._converter.convert_body(b, is_dynamic=kind == "dynamic")
        ]
        for child in self._assets.children(member):
            settings = settings_of(child)
            is_merged = (settings and settings.weld) or moves_with_parent(child, kind)
            child_part, child_bodies = yield self._read_part(child, kind if is_merged else None)
            if is_merged:
                part.colliders, child_part.colliders = part.colliders + child_part.colliders, []
                bodies = bodies + child_bodies
            if not child_part.is_empty:
                part.children.append(child_part)
        if parent_motion is None:
            part.motion = export_motion(member, bodies)
        return part, bodies
