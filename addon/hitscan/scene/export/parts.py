"""Reading an asset as a tree of parts: each object's transform, render meshes and colliders."""

import functools
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from bpy.types import Object

from ...core import Body, Mesh
from ...core.geometry.transforms import affine_matrix, has_zero_scale, polar_decompose
from ...core.runtime.arrays import Array
from ...errors import InputError
from ...formats.export.colliders import ColliderConverter, ExportCollider
from ...formats.export.engines.base import Engine
from ...formats.export.layout import AssetPart, ExportMotion, MeshInstance, Role
from ...formats.export.losses import Loss
from ...formats.export.settings import SHARING_DECIMALS
from ...steps import Steps, with_status
from ...tasks import on_thread
from ..assets.grouping import SceneAssets, is_socket
from ..assets.motion import body_values_of, motion_type_of
from ..common.armatures import armature_of, parent_bone_name
from ..common.arrays import matrix_to_array
from ..common.evaluation import force_evaluation
from ..common.hierarchy import depth_first
from ..sync.mirror import Mirror
from .asset_meshes import AssetMeshes
from .custom_properties import custom_properties_of
from .motions import export_motion, moves_alone, moves_with_parent
from .omissions import omissions_of
from .skeletons import ActionIndex, SkeletonReader

_STAGE = "Reading assets"
_LARGE_MESH = 50_000
"""The number of triangles above which converting a mesh would hold the window noticeably."""


def pose_and_stretch(source: Object, unit: float) -> tuple[Array, Array]:
    """Return an object's position in metres and rotation as a 4x4 matrix, and its 3x3 stretch.

    A reflection stays in the stretch, along the axes on which the object has a negative scale.
    """
    pose = matrix_to_array(source.matrix_world)
    if not np.isfinite(pose).all():
        raise InputError(f"the transform of '{source.name}' is not finite")
    linear = pose[:3, :3].copy()
    pose[:3, :3] = polar_decompose(linear * np.where(np.array(source.scale) < 0, -1, 1))[0]
    pose[:3, 3] *= unit
    return pose, pose[:3, :3].T @ linear


def read_empties(roles: Mapping[Object, Role], unit: float) -> Steps[dict[Object, AssetPart]]:
    """Return the part for each of some sockets or markers, which may be hidden."""
    parts = {}
    with force_evaluation(roles):
        for status, (source, role) in with_status(_STAGE, roles.items()):
            yield status
            pose, properties = pose_and_stretch(source, unit)[0], custom_properties_of(source)
            parts[source] = AssetPart(source.name, pose, role=role, properties=properties)
    return parts


def _with_body_surface(colliders: list[ExportCollider], root: Object) -> list[ExportCollider]:
    """Return a body's colliders with the friction and bounce of any Blender rigid body."""
    values = body_values_of(root)
    if values.friction is None:
        return colliders
    own: dict[str, Any] = {"friction": values.friction, "restitution": values.restitution}
    return [replace(each, material=replace(each.material, **own)) for each in colliders]


def _move_hitboxes_to_bones(part: AssetPart, names: list[str]) -> None:
    """Make a body on its bone of each collider that follows one of an armature's bones."""
    for each in (each for each in part.colliders if each.bone in names):
        pose = affine_matrix(polar_decompose(each.matrix[:3, :3])[0], each.matrix[:3, 3])
        motion = ExportMotion("kinematic")
        part.children.append(AssetPart(each.source, pose, [], [each], [], motion, bone=each.bone))
    part.colliders = [each for each in part.colliders if each.bone not in names]


class AssetReader:
    """A reader that turns assets into trees of parts for an engine. Call `read_meshes` first."""

    def __init__(self, assets: SceneAssets, mirror: Mirror, engine: Engine) -> None:
        self._assets, self._mirror, self._errors = assets, mirror, set(mirror.errors)
        match_unreal, self._holds_skeletons = mirror.world.match_unreal, engine.holds_skeletons
        self._converter = ColliderConverter(engine.shape_limits, match_unreal=match_unreal)
        self._meshes = AssetMeshes(assets.lod_sets, mirror.unit)
        self._losses = self._converter.losses
        self._sockets: dict[Object, AssetPart] = {}
        self.dynamic_objects: set[Object] = set()
        """The objects that have been read as dynamic bodies."""

    @functools.cached_property
    def _actions(self) -> ActionIndex:
        return ActionIndex()

    def _keeps_skeleton(self, member: Object) -> bool:
        """Return whether an object is an armature that is exported with its bones."""
        if not (self._holds_skeletons and member.type == "ARMATURE" and member.data.bones):
            return False
        return not has_zero_scale(matrix_to_array(member.matrix_world))

    def read_meshes(self, roots: list[Object]) -> Steps[None]:
        """Collect the render meshes of the assets under `roots`, in one pass over the scene."""
        sockets = [each for own in self._assets.sockets.values() for each in own]
        self._sockets = yield from read_empties(dict.fromkeys(sockets, "socket"), self._mirror.unit)
        valid, rigs = set(), dict[Object, Object]()
        for status, root in with_status(_STAGE, roots):
            yield status
            members = self._assets.members(root)
            valid |= {e for e in members if self._mirror.problem_with(e) not in self._errors}
            own_rigs = set(filter(self._keeps_skeleton, members))
            rigs |= {each: rig for each in members if (rig := armature_of(each)) in own_rigs}
        yield from self._meshes.read(valid, rigs)

    def read(self, root: Object) -> Steps[tuple[AssetPart, list[str], list[Loss]]]:
        """Return the tree of parts of the asset under `root`, any warnings, and what is lost.

        Raises `InputError` if a member cannot be read.
        """
        members = self._assets.members(root)
        problems = list(filter(None, map(self._mirror.problem_with, members)))
        if errors := [each for each in problems if each in self._errors]:
            raise InputError("; ".join(errors))
        self._losses.clear()
        return (yield from self._read_tree(root)), problems, [*self._losses]

    def _colliders_of(self, body: Body, *, is_dynamic: bool) -> Steps[list[ExportCollider]]:
        """Return a body's colliders for the engine. A large mesh's are made on another thread."""
        convert = functools.partial(self._converter.convert_body, body, is_dynamic=is_dynamic)
        shapes = (part.placed.shape for part in body.parts)
        if any(isinstance(each, Mesh) and len(each.triangles) > _LARGE_MESH for each in shapes):
            return (yield from on_thread(_STAGE, lambda _progress: convert()))
        return convert()

    def _read_part(self, member: Object, motion_type: str) -> Steps[AssetPart]:
        """Return the part for one object, with no children, in a body of a motion type."""
        pose, stretch = pose_and_stretch(member, self._mirror.unit)
        part = AssetPart(self._assets.name_of(member), pose, self._meshes.of(member))
        part.stretch, part.moves_alone = stretch, moves_alone(member)
        part.properties = custom_properties_of(member)
        part.role = "socket" if is_socket(member) else None
        for status, body in with_status(_STAGE, self._mirror.bodies_of(member)):
            yield status
            part.colliders += yield from self._colliders_of(
                body, is_dynamic=motion_type == "dynamic"
            )
        if self._keeps_skeleton(member):
            reader = SkeletonReader(member, pose, self._mirror.unit)
            part.skeleton = yield from reader.read(self._actions.actions_of(member))
            self._losses += reader.losses
        return part

    def _bind_meshes(self, part: AssetPart, parts: dict[Object, AssetPart]) -> None:
        """Move a part's skinned meshes into the space of their skeleton, and bind them to it."""
        for index, instance in enumerate(part.render_meshes):
            if rig := self._meshes.rig_of.get(instance.mesh):
                skeleton = parts[rig].skeleton
                to_skeleton = np.linalg.solve(skeleton.frame, instance.matrix)
                mesh = instance.mesh.transformed(to_skeleton.round(SHARING_DECIMALS + 1) + 0.0)
                part.render_meshes[index] = MeshInstance(
                    mesh, skeleton.frame, instance.lod, skeleton
                )

    def _note_rigid_collision(self, member: Object, part: AssetPart) -> None:
        """Add a loss if a mesh that bones deform collides, since that collision cannot bend."""
        if part.colliders and any(each.mesh in self._meshes.rig_of for each in part.render_meshes):
            message = f"'{member.name}' collides in its present pose: give its armature hitboxes"
            self._losses.append(Loss("deforming", member.name, message))

    def _finish_part(self, member: Object, parts: dict[Object, AssetPart]) -> None:
        """Give an object's part its children, its sockets and its hitboxes."""
        part, sockets = parts[member], self._assets.sockets.get(member, [])
        own = {each: parts[each] for each in self._assets.children(member)}
        own |= {each: self._sockets[each] for each in sockets}
        names = part.skeleton.names if part.skeleton else []
        for child, child_part in own.items():
            child_part.bone = bone if (bone := parent_bone_name(child)) in names else None
        part.children = [each for each in own.values() if not each.is_empty]
        self._bind_meshes(part, parts)
        if names and not part.motion.mass:
            _move_hitboxes_to_bones(part, names)
        self._losses += omissions_of(member, part)
        first = self._assets.lod_grouped_by(member)
        if first and not (moves_alone(first) and moves_alone(member)):
            _absorb(part, parts[first])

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
            self._note_rigid_collision(member, part)
            bodies[body_root] += self._mirror.bodies_of(member)
            if member != body_root:
                parts[body_root].colliders += part.colliders
                part.colliders = []
            for child in self._assets.children(member):
                is_on_bone = part.skeleton and parent_bone_name(child) and motion_type != "dynamic"
                is_merged = moves_with_parent(child, motion_type) and not is_on_bone
                body_roots[child] = body_root if is_merged else child
        for status, member in with_status(_STAGE, [*reversed(parts)]):
            yield status
            if member in bodies:
                part = parts[member]
                part.motion = export_motion(member, bodies[member], self._mirror.unit)
                part.colliders = _with_body_surface(part.colliders, member)
                self.dynamic_objects |= {member} if part.motion.mass else set()
            self._finish_part(member, parts)
        return parts[root]


def _absorb(group: AssetPart, first: AssetPart) -> None:
    """Make the empty above an LOD set the set's body, in place of the first level below it."""
    group.render_meshes, group.colliders = first.render_meshes, group.colliders + first.colliders
    group.children = [each for each in group.children if each is not first] + first.children
    group.properties, group.moves_alone = (
        first.properties | group.properties,
        first.moves_alone or group.moves_alone,
    )
    group.motion = first.motion if first.colliders else group.motion
