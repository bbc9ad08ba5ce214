"""Reading an asset as a tree of parts: each object's transform, render meshes and colliders."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import bpy
from bpy.types import Collection, Object

from ...core import Body, Mesh
from ...core.geometry.transforms import has_zero_scale
from ...core.runtime.arrays import Array
from ...errors import InputError
from ...formats.export.characters import bound_to, move_hitboxes_to_bones
from ...formats.export.colliders import ColliderConverter, ExportCollider
from ...formats.export.engines.base import Engine
from ...formats.export.joints import BodyKey
from ...formats.export.layout import AssetPart, Role
from ...formats.export.losses import Loss
from ...steps import Steps, with_status
from ...tasks import on_thread
from ..assets.grouping import SceneAssets, is_socket
from ..assets.motion import body_values_of, motion_type_of
from ..assets.ragdoll_bones import is_ragdoll
from ..colliders.ownership import colliders_of
from ..colliders.skins import is_covered_by_hitboxes, rigid_collider_advice
from ..common.armatures import armature_of, parent_bone_name
from ..common.arrays import matrix_to_array
from ..common.hierarchy import depth_first
from ..common.roles import is_collider
from ..sync.mirror import Mirror
from .asset_meshes import AssetMeshes
from .custom_properties import custom_properties_of
from .instanced import InstancedParts, instanced_collection, matrix_in_instance
from .lightmaps import LightmapReader
from .motions import export_motion, moves_alone, moves_with_parent
from .omissions import merged_in_instance, omissions_above, omissions_of
from .poses import name_for, pose_and_stretch, read_empties
from .ragdolls import add_ragdoll
from .skeletons import ActionIndex, SkeletonReader

_STAGE = "Reading assets"
_LARGE_MESH = 50_000
"""The number of triangles above which converting a mesh would hold the window noticeably."""


def _with_body_surface(colliders: list[ExportCollider], root: Object) -> list[ExportCollider]:
    """Return a body's colliders with the friction and bounce of any Blender rigid body."""
    values = body_values_of(root)
    if values.friction is None:
        return colliders
    own: dict[str, Any] = {"friction": values.friction, "restitution": values.restitution}
    return [replace(each, material=replace(each.material, **own)) for each in colliders]


def _absorb(group: AssetPart, first: AssetPart) -> None:
    """Make an empty the body, in place of the one prop that it groups or instances."""
    group.render_meshes, group.colliders = first.render_meshes, group.colliders + first.colliders
    group.children = [each for each in group.children if each is not first] + first.children
    group.properties = first.properties | group.properties
    group.moves_alone |= first.moves_alone
    group.keys += first.keys
    group.motion = first.motion if first.colliders else group.motion


class AssetReader:
    """A reader that turns assets into trees of parts for an engine. Call `read_meshes` first."""

    def __init__(
        self,
        assets: SceneAssets,
        mirror: Mirror,
        engine: Engine,
        lightmap: LightmapReader | None = None,
    ) -> None:
        self._assets, self._mirror, self._errors = assets, mirror, set(mirror.errors)
        match_unreal, self._holds_skeletons = mirror.world.match_unreal, engine.holds_skeletons
        self._converter = ColliderConverter(engine.shape_limits, match_unreal=match_unreal)
        self._engine, self._lightmap = engine, lightmap
        self._meshes = AssetMeshes(assets.lod_sets, mirror.unit, lightmap)
        self._losses = self._converter.losses
        self._instanced: dict[Collection, InstancedParts] = {}
        self._sockets: dict[Object, AssetPart] = {}
        self.dynamic_objects: set[Object] = set()
        """The objects that have been read as dynamic bodies."""

    @functools.cached_property
    def _actions(self) -> ActionIndex:
        return ActionIndex()

    @functools.cached_property
    def _collider_properties(self) -> dict[str, dict[str, Any]]:
        """The custom properties of each collider that has any, by its name."""
        colliders = filter(is_collider, bpy.data.objects)
        return {each.name: own for each in colliders if (own := custom_properties_of(each))}

    def _keeps_skeleton(self, member: Object) -> bool:
        """Return whether an object is an armature that is exported with its bones."""
        if not (self._holds_skeletons and member.type == "ARMATURE" and member.data.bones):
            return False
        return not has_zero_scale(matrix_to_array(member.matrix_world))

    def read_meshes(self, roots: list[Object]) -> Steps[None]:
        """Collect the render meshes of the assets under `roots`, in one pass over the scene."""
        sockets = [each for own in self._assets.sockets.values() for each in own]
        self._sockets = yield from read_empties(dict.fromkeys(sockets, "socket"), self._mirror.unit)
        valid, rigs, posed = set(), dict[Object, Object](), dict[Object, Object]()
        for status, root in with_status(_STAGE, roots):
            yield status
            members = self._assets.members(root)
            valid |= {e for e in members if self._mirror.problem_with(e) not in self._errors}
            own_rigs = set(filter(self._keeps_skeleton, members))
            rigs |= {each: rig for each in members if (rig := armature_of(each)) in own_rigs}
            ragdolls = set(filter(is_ragdoll, members if self._engine.skins_ragdolls else ()))
            posed |= {each: rig for each in members if (rig := armature_of(each)) in ragdolls}
        yield from self._meshes.read(valid, rigs, posed)

    def read(self, root: Object) -> Steps[tuple[AssetPart, list[str], list[Loss]]]:
        """Return the tree of parts of the asset under `root`, any warnings, and what is lost.

        Raises `InputError` if a member cannot be read.
        """
        members = self._assets.members(root)
        problems = list(filter(None, map(self._mirror.problem_with, members)))
        if errors := [each for each in problems if each in self._errors]:
            raise InputError("; ".join(errors))
        self._losses[:] = omissions_above(root)
        part = yield from self._read_tree(root)
        if self._lightmap:
            self._lightmap.finish(part)
        return part, problems, [*self._losses]

    def _convert(self, body: Body, *, is_dynamic: bool) -> Steps[list[ExportCollider]]:
        """Return a body's colliders for the engine. A large mesh's are made on another thread."""
        convert = functools.partial(self._converter.convert_body, body, is_dynamic=is_dynamic)
        shapes = (part.placed.shape for part in body.parts)
        if any(isinstance(each, Mesh) and len(each.triangles) > _LARGE_MESH for each in shapes):
            return (yield from on_thread(_STAGE, lambda _progress: convert()))
        return convert()

    def _colliders_of(self, bodies: list[Body], *, is_dynamic: bool) -> Steps[list[ExportCollider]]:
        """Return some bodies' colliders for the engine, with their custom properties."""
        colliders = []
        for status, body in with_status(_STAGE, bodies):
            yield status
            colliders += yield from self._convert(body, is_dynamic=is_dynamic)
        own = self._collider_properties
        return [replace(e, properties=own[e.source]) if e.source in own else e for e in colliders]

    def _new_part(self, member: Object, world: Array | None = None) -> AssetPart:
        """Return an object's part, with no contents. `world` is its matrix within an instance."""
        pose, stretch = pose_and_stretch(member, self._mirror.unit, world)
        role: Role | None = "socket" if is_socket(member) else None
        name = name_for(member, role) if role else self._assets.name_of(member)
        part = AssetPart(name, pose, stretch=stretch, role=role, moves_alone=moves_alone(member))
        part.properties = custom_properties_of(member)
        return part

    def _weigh(self, member: Object, part: AssetPart, bodies: list[Body]) -> None:
        """Give the part of an object that is a body its motion, from all the bodies in it."""
        part.motion = export_motion(member, bodies, self._mirror.unit)
        part.colliders = _with_body_surface(part.colliders, member)
        self.dynamic_objects |= {member} if part.motion.mass else set()

    def _read_instanced(
        self, member: Object, part: AssetPart, motion_type: str
    ) -> Steps[list[Body]]:
        """Give a collection instance's part a child for each object in it that must stay apart.

        Return the bodies that are left for the instance itself.
        """
        if (collection := instanced_collection(member)) not in self._instanced:
            self._instanced[collection] = InstancedParts(member)
        inner = self._instanced[collection]
        parts = {e: self._new_part(e, matrix_in_instance(e, member)) for e in inner.objects}
        meshes, part.render_meshes = part.render_meshes, []
        for each in meshes:
            parts.get(inner.holder_by_name(each.source), part).render_meshes.append(each)
        body_roots: dict[Object | None, Object | None] = {None: None}
        for source in inner.objects:
            above = body_roots[inner.holder_of(source.parent)]
            is_merged = moves_with_parent(source, motion_type_of(above) if above else motion_type)
            body_roots[source] = above if is_merged else source
        bodies = defaultdict(list)
        for body in self._mirror.bodies_of(member):
            bodies[body_roots[inner.holder_of_body(body)]].append(body)
        for source, own in reversed(parts.items()):
            is_dynamic = motion_type_of(source) == "dynamic"
            own.colliders = yield from self._colliders_of(bodies[source], is_dynamic=is_dynamic)
            self._weigh(source, own, bodies[source])
            self._losses += omissions_of(source, own)
            if not own.is_empty:
                parts.get(inner.holder_of(source.parent), part).children.insert(0, own)
        self._losses += merged_in_instance(member, inner.merged)
        return bodies[None]

    def _read_part(self, member: Object, motion_type: str) -> Steps[tuple[AssetPart, list[Body]]]:
        """Return the part for one object in a body of a motion type, and the bodies in the part."""
        part, bodies = self._new_part(member), self._mirror.bodies_of(member)
        part.render_meshes = self._meshes.of(member)
        if instanced_collection(member):
            bodies = yield from self._read_instanced(member, part, motion_type)
        part.colliders = yield from self._colliders_of(bodies, is_dynamic=motion_type == "dynamic")
        if self._keeps_skeleton(member):
            reader = SkeletonReader(member, part.pose, self._mirror.unit)
            part.skeleton = yield from reader.read(self._actions.actions_of(member))
            self._losses += reader.losses
        return part, bodies

    def _mesh_losses(self, member: Object, part: AssetPart) -> Iterator[Loss]:
        """Yield what is lost of an object's skin and of its levels of detail."""
        is_skinned = any(each.mesh in self._meshes.rig_of for each in part.render_meshes)
        if part.colliders and colliders_of(member) and is_covered_by_hitboxes(member):
            yield Loss("deforming", member.name, rigid_collider_advice(member))
        elif is_skinned and part.colliders:
            message = f"'{member.name}' collides in its present pose: give its armature hitboxes"
            yield Loss("deforming", member.name, message)
        rig = armature_of(member) if part.render_meshes and not is_skinned else None
        if rig and (self._holds_skeletons or not self._assets.are_together(member, rig)):
            message = f"'{member.name}' is exported as it is posed, and follows no bones"
            yield Loss("bones", member.name, message)
        for name in self._meshes.blank_levels.get(member, ()):
            yield Loss("lod", name, f"the level of detail '{name}' is left out: it shows nothing")

    def _finish_part(self, member: Object, parts: dict[Object, AssetPart]) -> None:
        """Give an object's part its children, its sockets and its hitboxes."""
        part, sockets = parts[member], self._assets.sockets.get(member, [])
        own = {each: parts[each] for each in self._assets.children(member)}
        own |= {each: self._sockets[each] for each in sockets}
        names = part.skeleton.names if part.skeleton else []
        for child, child_part in own.items():
            child_part.bone = bone if (bone := parent_bone_name(child)) in names else None
        part.children += [each for each in own.values() if not each.is_empty]
        part.render_meshes = [
            bound_to(parts[rig].skeleton, each)
            if (rig := self._meshes.rig_of.get(each.mesh))
            else each
            for each in part.render_meshes
        ]
        if is_ragdoll(member):
            skins = self._meshes.posed_skins[member]
            self._losses += add_ragdoll(member, part, own, skins, self._engine, self._mirror.unit)
            self.dynamic_objects.add(member)
        if part.skeleton and not part.motion.mass:
            move_hitboxes_to_bones(part, names)
        for each in (member, *sockets):
            self._losses += omissions_of(each, own.get(each, part))
        first = self._assets.lod_grouped_by(member)
        if first and not (moves_alone(first) and moves_alone(member)):
            _absorb(part, parts[first])
        elif instanced_collection(member) and len(part.children) == 1 and not part.render_meshes:
            [only] = part.children
            if only.is_solid and not (part.colliders or only.motion.kind == "kinematic" or own):
                _absorb(part, only)

    def _read_tree(self, root: Object) -> Steps[AssetPart]:
        """Return the part for an object, with those of its descendants as its children.

        An object that is merged into the body above it gives its colliders to that body's part.
        """
        parts: dict[Object, AssetPart] = {}
        body_roots, bodies = {root: root}, defaultdict[Object, list[Body]](list)
        for member in depth_first([root], self._assets.children):
            body_root = body_roots[member]
            motion_type = motion_type_of(body_root)
            part, own_bodies = yield from self._read_part(member, motion_type)
            parts[member] = part
            self._losses += self._mesh_losses(member, part)
            bodies[body_root] += own_bodies
            parts[body_root].keys.append(BodyKey(member.name_full))
            if member != body_root:
                parts[body_root].colliders += part.colliders
                part.colliders = []
            for child in self._assets.children(member):
                has_bones = is_ragdoll(member) or (part.skeleton and motion_type != "dynamic")
                is_on_bone = has_bones and parent_bone_name(child)
                is_merged = moves_with_parent(child, motion_type) and not is_on_bone
                body_roots[child] = body_root if is_merged else child
        for status, member in with_status(_STAGE, [*reversed(parts)]):
            yield status
            if member in bodies:
                self._weigh(member, parts[member], bodies[member])
            self._finish_part(member, parts)
        return parts[root]
