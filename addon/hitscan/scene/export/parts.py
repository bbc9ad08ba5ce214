"""An asset as parts: each object's place, render meshes and collision shapes."""

import numpy as np
from bpy.types import Depsgraph, Object

from ...core import Body
from ...core.geometry.transforms import has_zero_scale, split_rotation
from ...core.runtime.arrays import Array
from ...errors import InputError
from ...formats.export.engines import Engine
from ...formats.export.layout import Part
from ...formats.export.solids import Solids
from ..assets.grouping import Assets
from ..assets.motion import motion_of
from ..common.arrays import array_of
from ..common.roles import settings_of
from ..sync.mirror import Mirror
from .motions import is_part_of, motion_for
from .visuals import read_visuals


class PartReader:
    """Reads some assets. What they all show is taken in one pass over the scene."""

    def __init__(
        self,
        roots: list[Object],
        assets: Assets,
        mirror: Mirror,
        depsgraph: Depsgraph,
        engine: Engine,
    ) -> None:
        self._assets, self._mirror, self._errors = assets, mirror, set(mirror.errors)
        self._solids = Solids(engine, match_unreal=mirror.world.match_unreal)
        members = {member for root in roots for member in assets.members(root)}
        sound = {each for each in members if mirror.problem_with(each) not in self._errors}
        self._visuals = read_visuals(sound, depsgraph, mirror.unit)
        self._matrices = {
            each: array_of(each.evaluated_get(depsgraph).matrix_world) for each in members
        }

    def read(self, root: Object) -> tuple[Part, list[str]]:
        """An asset, and any warnings."""
        members = self._assets.members(root)
        problems = list(filter(None, map(self._mirror.problem_with, members)))
        if errors := [each for each in problems if each in self._errors]:
            raise InputError("; ".join(errors))
        self._solids.notes = problems
        problems += [
            f"'{each.name}' is exported as it is posed, without its bones"
            for each in members
            if each.type == "ARMATURE"
        ]
        return self._part(root)[0], problems

    def _frame(self, member: Object) -> Array:
        """An object's position and rotation. A mirror is about the axis that the artist chose."""
        frame = self._matrices[member].copy()
        if not np.isfinite(frame).all():
            raise InputError(f"the transform of '{member.name}' is not finite")
        unmirrored = frame[:3, :3] * np.where(np.array(member.scale) < 0, -1, 1)
        frame[:3, :3] = split_rotation(unmirrored)[0]
        frame[:3, 3] *= self._mirror.unit
        return frame

    def _part(self, member: Object, within: str | None = None) -> tuple[Part, list[Body]]:
        """Also the bodies of its solids. It may be `within` a body above, of some motion."""
        part, kind = Part(member.name, self._frame(member)), within or motion_of(member)
        bodies = self._mirror.bodies_of(member)
        part.visuals = [v for v in self._visuals.get(member, ()) if not has_zero_scale(v.matrix)]
        part.solids = [s for b in bodies for s in self._solids.of(b, is_dynamic=kind == "dynamic")]
        for child in self._assets.children(member):
            settings = settings_of(child)
            is_part = (settings and settings.weld) or is_part_of(child, kind)
            below, its_bodies = self._part(child, kind if is_part else None)
            if is_part:
                part.solids, below.solids = part.solids + below.solids, []
                bodies = bodies + its_bodies
            if not below.is_empty:
                part.children.append(below)
        if within is None:
            part.motion = motion_for(member, bodies)
        return part, bodies
