"""Reading an asset as a tree of parts: each object's transform, render meshes and colliders."""

import functools
from collections import defaultdict

import numpy as np
from bpy.types import Depsgraph, Object

from ...core import Body, Mesh
from ...core.geometry.transforms import has_zero_scale, polar_decompose
from ...core.runtime.arrays import Array
from ...errors import InputError
from ...formats.export.colliders import ColliderConverter, ExportCollider, ShapeLimits
from ...formats.export.layout import AssetPart, MeshInstance
from ...steps import Steps, with_status
from ...tasks import on_thread
from ..assets.grouping import SceneAssets
from ..assets.motion import motion_type_of
from ..common.arrays import matrix_to_array
from ..common.hierarchy import depth_first
from ..common.roles import settings_of
from ..sync.mirror import Mirror
from .motions import export_motion, moves_with_parent
from .render_meshes import read_render_meshes

_STAGE = "Reading assets"
_LARGE_MESH = 50_000
"""The number of triangles above which converting a mesh would hold the window noticeably."""


class AssetReader:
    """A reader that turns assets into trees of parts. Call `read_meshes` first."""

    def __init__(
        self, assets: SceneAssets, mirror: Mirror, depsgraph: Depsgraph, limits: ShapeLimits
    ) -> None:
        self._assets, self._mirror, self._errors = assets, mirror, set(mirror.errors)
        self._converter = ColliderConverter(limits, match_unreal=mirror.world.match_unreal)
        self._depsgraph = depsgraph
        self._render_meshes: dict[Object, list[MeshInstance]] = {}

    def read_meshes(self, roots: list[Object]) -> Steps[None]:
        """Collect the render meshes of the assets under `roots`, in one pass over the scene."""
        members = {member for root in roots for member in self._assets.members(root)}
        valid = {each for each in members if self._mirror.problem_with(each) not in self._errors}
        self._render_meshes = yield from read_render_meshes(
            valid, self._depsgraph, self._mirror.unit
        )

    def read(self, root: Object) -> Steps[tuple[AssetPart, list[str]]]:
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
        return (yield from self._read_tree(root)), problems

    def _pose(self, member: Object) -> Array:
        """Return an object's position in metres and its rotation as a 4x4 matrix, with no scale.

        A reflection is removed by flipping the axes on which the object has a negative scale.
        """
        pose = matrix_to_array(member.evaluated_get(self._depsgraph).matrix_world)
        if not np.isfinite(pose).all():
            raise InputError(f"the transform of '{member.name}' is not finite")
        unmirrored = pose[:3, :3] * np.where(np.array(member.scale) < 0, -1, 1)
        pose[:3, :3] = polar_decompose(unmirrored)[0]
        pose[:3, 3] *= self._mirror.unit
        return pose

    def _colliders_of(self, body: Body, *, is_dynamic: bool) -> Steps[list[ExportCollider]]:
        """Return a body's colliders for the engine. A large mesh's are made on another thread."""
        convert = functools.partial(self._converter.convert_body, body, is_dynamic=is_dynamic)
        shapes = (part.placed.shape for part in body.parts)
        if any(isinstance(each, Mesh) and len(each.triangles) > _LARGE_MESH for each in shapes):
            return (yield from on_thread(_STAGE, lambda _progress: convert()))
        return convert()

    def _read_part(self, member: Object, motion_type: str) -> Steps[AssetPart]:
        """Return the part for one object, with no children, in a body of a motion type."""
        part, is_dynamic = AssetPart(member.name, self._pose(member)), motion_type == "dynamic"
        for status, instance in with_status(_STAGE, self._render_meshes.get(member, [])):
            yield status
            part.render_meshes += [] if has_zero_scale(instance.matrix) else [instance]
        for status, body in with_status(_STAGE, self._mirror.bodies_of(member)):
            yield status
            part.colliders += yield from self._colliders_of(body, is_dynamic=is_dynamic)
        return part

    def _read_tree(self, root: Object) -> Steps[AssetPart]:
        """Return the part for an object, with those of its descendants as its children.

        An object that is merged into the body above it gives its colliders to that body's part.
        """
        parts: dict[Object, AssetPart] = {}
        body_roots, bodies = {root: root}, defaultdict[Object, list[Body]](list)
        for member in depth_first([root], self._assets.children):
            body_root = body_roots[member]
            motion_type = motion_type_of(body_root)
            part = parts[member] = yield from self._read_part(member, motion_type)
            bodies[body_root] += self._mirror.bodies_of(member)
            if member != body_root:
                parts[body_root].colliders += part.colliders
                part.colliders = []
            for child in self._assets.children(member):
                settings = settings_of(child)
                is_merged = (settings and settings.weld) or moves_with_parent(child, motion_type)
                body_roots[child] = body_root if is_merged else child
        for status, member in with_status(_STAGE, [*reversed(parts)]):
            yield status
            children = map(parts.__getitem__, self._assets.children(member))
            parts[member].children = [each for each in children if not each.is_empty]
            if member in bodies:
                parts[member].motion = export_motion(member, bodies[member])
        return parts[root]
