"""Building a separate `World` for one simulation, from the shapes that the scene's mirror holds."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Depsgraph, Object, Scene

from ... import stock
from ...core import Body, InputError, PhysicalMaterial, PhysicsConfig, PlacedShape, World
from ...core.colliders.channels import Profile
from ...core.geometry.transforms import affine_matrix
from ...core.runtime.arrays import Array
from ...formats.messages import error_context, format_names
from ...scene.assets.motion import (
    BodyValues,
    adopted_rigid_body,
    body_values_of,
    explicit_motion_type,
    has_animated_settings,
    motion_type_of,
    rolling_resistance_of,
)
from ...scene.assets.shapes import collider_material, dynamic_shapes, static_shapes
from ...scene.common.armatures import armature_of
from ...scene.common.roles import is_collider
from ...scene.common.units import as_typed, rows_of
from ...scene.physics.dynamic_bodies import DynamicProp
from ...scene.physics.environment import gravity_of
from ...scene.physics.poses import evaluated_world_matrix
from ...scene.physics.ragdoll_selection import RagdollSelection
from ...scene.physics.rigid_body_world import gravity_weight_of
from ...scene.sync.mirror import Mirror
from ...steps import Steps, with_status
from .auto_colliders import AutoColliders
from .body_settings import CORE_DEFAULTS, KeyedSettings, apply_settings
from .instances import LooseInstance
from .joints import SimulatedJoints
from .obstacles import ContactWatch, PassageWatch, is_plain
from .ragdolls import SimulatedRagdoll


class KinematicTarget(NamedTuple):
    """A kinematic body, with the session id of the object, and any bone, that it follows."""

    body: Body
    uid: int
    bone: str | None
    offset: Array
    """The body's matrix relative to the object or the bone."""


class _BodyParts(NamedTuple):
    """The shapes and the world matrix, in metres, of one body that is to be added."""

    shapes: list[PlacedShape]
    matrix: Array
    profile: Profile
    material: PhysicalMaterial | None

    @classmethod
    def like(cls, template: Body, shapes: list[PlacedShape], matrix: Array) -> "_BodyParts":
        """Return parts that have the profile and the material of one of the mirror's bodies."""
        return cls(shapes, matrix, template.profile, collider_material(template))


def config_of(scene: Scene) -> PhysicsConfig:
    """Return the solver's configuration from a scene's physics settings."""
    own = scene.hitscan.physics
    return PhysicsConfig(
        solver_iterations=own.solver_iterations,
        sleep_speed=as_typed(own.sleep_speed),
        sleep_time=as_typed(own.sleep_time),
        fall_limit=as_typed(own.fall_limit),
    )


def target_matrix(source: Object, bone: str | None, depsgraph: Depsgraph) -> Array:
    """Return the world matrix of an object, or of one of its bones, in Blender's units."""
    matrix = evaluated_world_matrix(source, depsgraph)
    if bone is not None:
        matrix = matrix @ rows_of(source.evaluated_get(depsgraph).pose.bones[bone].matrix)
    return matrix


def _deforms(source: Object) -> bool:
    """Return whether animated shape keys or an animated armature deform an object."""
    keys, armature = getattr(source.data, "shape_keys", None), armature_of(source)
    return bool((keys and keys.animation_data) or (armature and armature.animation_data))


def _collider_owner(source: Object) -> Object:
    """Return the object that a collider belongs to, or else `source` itself."""
    return source.parent if source.parent and is_collider(source) else source


def _shapes_by_bone(
    source: Object, shapes: list[PlacedShape]
) -> dict[str | None, list[PlacedShape]]:
    """Return an object's shapes by the bone that each follows, or under None if it follows none."""
    bones: Any = source.pose.bones if source.type == "ARMATURE" else ()
    groups: dict[str | None, list[PlacedShape]] = defaultdict(list)
    for placed in shapes:
        groups[placed.bone if placed.bone and placed.bone in bones else None].append(placed)
    return groups


class PhysicsWorldBuilder:
    """A builder of a simulation's world. Add each dynamic prop first, and then the rest."""

    def __init__(
        self,
        scene: Scene,
        mirror: Mirror,
        auto_colliders: AutoColliders,
        *,
        follows_timeline: bool,
        has_rigid_bodies: bool,
    ) -> None:
        collision = mirror.checked_world().collision
        with error_context("the scene's physics settings"):
            self.world = World(
                gravity=gravity_of(scene), physics=config_of(scene), collision=collision, warn=False
            )
        self.dynamic_bodies: list[Body] = []
        """The body of each dynamic prop, with its members welded on, each instance and bone."""
        self.values: list[BodyValues] = []
        """The settings of each of `dynamic_bodies`."""
        self.ragdolls: list[SimulatedRagdoll] = []
        self.followers: list[KinematicTarget] = []
        self.keyed_settings: list[KeyedSettings] = []
        self.active_rigid_bodies: list[tuple[Body, float]] = []
        """The bodies that the rigid body world's weights act on, with their own gravity scales."""
        self.joints = SimulatedJoints(self.world)
        self.has_ground = False
        """Whether any body but the dynamic props, or a joint to one, could stop a falling body."""
        self.follows_timeline = follows_timeline
        self.follows_rigid_bodies = follows_timeline and has_rigid_bodies
        """Whether the simulation stands in for Blender's own, and follows its world's settings."""
        self.gravity_weight = gravity_weight_of(scene)
        self._scene, self._mirror = scene, mirror
        self._depsgraph = bpy.context.evaluated_depsgraph_get()
        self._auto_colliders, self._added = auto_colliders, set(auto_colliders.excluded)
        self._to_metres = affine_matrix(np.eye(3) * mirror.unit)
        self._hull_fallbacks: dict[str, None] = {}
        self._deforming: list[str] = []
        self._loose: set[Body] = set()
        """The mirror's bodies of the instances that fall."""
        self._prop_bodies: dict[Object, Body] = {}
        """The dynamic body of each member of a prop."""
        self._other_bodies: dict[Object, Body] = {}
        """The first body of each other object that moves with the object itself, not a bone."""
        self._plain: list[Body] = []
        self._passable = World(warn=False)
        self._moving_passable: list[World] = []

    @property
    def warnings(self) -> list[str]:
        """Warnings about objects whose collision shape differs from what is seen."""
        found: dict[str, Collection[str]] = {
            "with no colliders, a dynamic mesh collides as its convex hull": self._hull_fallbacks,
            "a mesh that deforms collides in its first shape; hitboxes follow bones": (
                self._deforming
            ),
        }
        warnings = [f"{text}: {format_names([*names])}" for text, names in found.items() if names]
        return warnings + self._auto_colliders.own.warnings

    def _pieces(self, source: Object, *, is_dynamic: bool) -> Iterator[_BodyParts]:
        """Yield the bodies to add for an object; none if it is excluded or was added already."""
        uid, bodies = source.session_uid, self._mirror.bodies_of(source)
        if uid in self._added:
            return
        self._added.add(uid)
        own = self._auto_colliders.own.found.get(uid)
        if own and not bodies:
            yield _BodyParts(*own, self.world.collision.profile(stock.DEFAULT_PROFILE), None)
        elif own:
            yield _BodyParts.like(bodies[0], *own)
        elif bodies and (extra_shapes := self._auto_colliders.shapes_of(uid)):
            matrix = self._to_metres @ evaluated_world_matrix(source, self._depsgraph)
            yield _BodyParts.like(bodies[0], extra_shapes, matrix)
        else:
            for body in itertools.filterfalse(self._loose.__contains__, bodies):
                shapes, are_hulls = (
                    dynamic_shapes(body) if is_dynamic else (static_shapes(body), False)
                )
                if are_hulls and "physics" in body.profile.enabled:
                    self._hull_fallbacks[source.name] = None
                if shapes:
                    yield _BodyParts.like(body, shapes, body.matrix)

    def _add(self, piece: _BodyParts, name: str, values: BodyValues, **options: Any) -> Body:
        """Add one body to the world, with an object's friction and restitution."""
        shapes = piece.shapes
        if values.friction is not None:  # a rigid body's surface overrides those of a mesh's slots
            shapes = [
                dataclasses.replace(each, slot_materials=()) if each.slot_materials else each
                for each in shapes
            ]
        body = self.world.add(
            shapes,
            name=name,
            matrix=piece.matrix,
            profile=piece.profile,
            material=piece.material,
            friction=values.friction,
            restitution=values.restitution,
            **options,
        )
        if values.friction is not None:  # two of Blender's rigid bodies combine as they do there
            body.multiplies_surfaces = True
        return body

    def _add_dynamic(self, pieces: list[_BodyParts], name: str, values: BodyValues) -> Body:
        """Add some pieces as one dynamic body, and append it to `dynamic_bodies`."""
        body = self._add(pieces[0], name, values, motion="dynamic", mass=values.mass)
        for piece in pieces[1:]:
            self._add(piece, name, values).welded_to = body
        apply_settings(body, values, CORE_DEFAULTS, is_dynamic=True)
        self.dynamic_bodies.append(body)
        self.values.append(values)
        return body

    def _watch_settings(self, source: Object, body: Body, *, is_dynamic: bool) -> None:
        """Have the simulation follow the settings of an object's rigid body, if they are keyed."""
        if self.follows_timeline and has_animated_settings(source):
            values = body_values_of(source)
            self.keyed_settings.append(KeyedSettings(body, source.session_uid, values, is_dynamic))

    def add_prop(self, prop: DynamicProp) -> None:
        """Add a dynamic prop to the world, and its body to `dynamic_bodies`."""
        root, name, values = prop.root, prop.root.name, body_values_of(prop.root)
        own_scale = values.gravity_scale
        is_rigid_body = self.follows_rigid_bodies and values.collision_groups is not None
        if is_rigid_body:
            values = values._replace(gravity_scale=own_scale * self.gravity_weight)
        elif not self.follows_timeline:
            values = values._replace(
                rolling_resistance=rolling_resistance_of(root, is_dropped=True)
            )
        with error_context(f"'{name}' cannot be simulated"):
            pieces = [p for each in prop.members for p in self._pieces(each, is_dynamic=True)]
            if not pieces:
                raise InputError("it has nothing that could collide; give it colliders")
            body = self._add_dynamic(pieces, name, values)
        self._prop_bodies.update(dict.fromkeys(prop.members, body))
        if is_rigid_body:
            self.active_rigid_bodies.append((body, own_scale))
            self._watch_settings(root, body, is_dynamic=True)

    def add_instances(self, instances: list[LooseInstance]) -> Steps[None]:
        """Add instances as dynamic bodies, which have their owners' damping but their own mass."""
        settings: dict[Object, BodyValues] = {}
        for status, (owner, number, _, parts) in with_status("Adding instances", instances):
            yield status
            if owner not in settings:
                is_rigid_body = adopted_rigid_body(owner) is not None
                values = BodyValues() if is_rigid_body else body_values_of(owner)
                settings[owner] = values._replace(mass=None)
            self._loose.update(body for body, _ in parts)
            with error_context(f"instance {number} of '{owner.name}' cannot be simulated"):
                pieces = [_BodyParts.like(body, *framed) for body, framed in parts]
                self._add_dynamic(pieces, owner.name, settings[owner])

    def add_ragdolls(self, selection: RagdollSelection) -> Steps[None]:
        """Add the bodies of ragdolls. Their skins, and all that they hold, are left out."""
        self._added.update(each.session_uid for each in selection.parts)
        frame = self._scene.frame_current if self.follows_timeline else None
        for status, each in with_status("Adding ragdolls", selection.ragdolls):
            yield status
            row = len(self.dynamic_bodies)
            ragdoll = SimulatedRagdoll(each, self.world, self.joints, self._mirror, row, frame)
            self.ragdolls.append(ragdoll)
            self.dynamic_bodies += ragdoll.bodies
            self.values += [ragdoll.values._replace(mass=e.mass) for e in each.definition.bones]
            self.has_ground |= any(bone.is_pinned for bone in each.definition.bones)

    def add_remaining(self) -> Steps[None]:
        """Add every other object: as kinematic if it moves along the timeline, or as static."""
        sources = [each for each in self._scene.objects if each.session_uid not in self._added]
        sources.sort(key=lambda each: each.name_full)
        for status, source in with_status("Adding the rest of the scene", sources):
            yield status
            pieces = self._pieces(source, is_dynamic=False)
            if (first := next(pieces, None)) is None:
                continue
            is_posed = source.type == "ARMATURE" and explicit_motion_type(source) != "static"
            follows = self.follows_timeline and (is_posed or motion_type_of(source) != "static")
            values, is_bare = body_values_of(source), is_plain(source)
            is_passable = is_bare and not self._scene.hitscan.physics.plain_meshes_collide
            if self.follows_timeline and not is_passable and _deforms(source):
                self._deforming.append(source.name)
            with error_context(f"'{source.name}' cannot be simulated"):
                for piece in itertools.chain([first], pieces):
                    yield status
                    if is_passable:
                        self._add_passable(source, piece, follows=follows)
                        continue
                    self.has_ground |= "physics" in piece.profile.enabled
                    for body in self._add_obstacle(source, piece, values, follows=follows):
                        apply_settings(body, values, CORE_DEFAULTS, is_dynamic=False)
                        self._watch_settings(source, body, is_dynamic=False)
                        self._plain += [body] if is_bare else []

    def _follow(self, body: Body, source: Object, bone: str | None) -> None:
        """Have a body follow an object, or one of its bones, from where both are now."""
        target = self._to_metres @ target_matrix(source, bone, self._depsgraph)
        offset = np.linalg.pinv(target) @ body.matrix
        self.followers.append(KinematicTarget(body, source.session_uid, bone, offset))

    def _add_obstacle(
        self, source: Object, piece: _BodyParts, values: BodyValues, *, follows: bool
    ) -> Iterator[Body]:
        """Add and yield a piece's static body or, if it `follows`, a kinematic one per bone."""
        if not follows:
            body = self._add(piece, source.name, values)
            self._other_bodies.setdefault(source, body)
            yield body
            return
        for bone, shapes in _shapes_by_bone(source, piece.shapes).items():
            body = self._add(piece._replace(shapes=shapes), source.name, values, motion="kinematic")
            self._follow(body, source, bone)
            if bone is None:
                self._other_bodies.setdefault(source, body)
            yield body

    def _add_passable(self, source: Object, piece: _BodyParts, *, follows: bool) -> None:
        """Keep a solid piece that is no obstacle apart, to tell if a body passes through it."""
        if not piece.profile.is_solid:
            return
        if not follows:
            self._passable.add(piece.shapes, name=source.name, matrix=piece.matrix)
            return
        for bone, shapes in _shapes_by_bone(source, piece.shapes).items():
            self._moving_passable.append(alone := World(warn=False))
            self._follow(alone.add(shapes, name=source.name, matrix=piece.matrix), source, bone)

    def _body_for_joint(self, source: Object) -> Body:
        """Return the body of a joint's side. An object with none gets one that has no shapes."""
        source = _collider_owner(source)
        if body := self._prop_bodies.get(source) or self._other_bodies.get(source):
            return body
        follows = self.follows_timeline and motion_type_of(source) != "static"
        matrix = self._to_metres @ target_matrix(source, None, self._depsgraph)
        body = self._other_bodies[source] = self.world.add(
            name=source.name, matrix=matrix, motion="kinematic" if follows else "static"
        )
        if follows:
            self._follow(body, source, None)
        return body

    def add_constraints(self) -> Steps[None]:
        """Add the joints of the scene's constraint objects, once every body has been added."""
        first = len(self.joints)
        yield from self.joints.add_constraints(
            self._scene,
            lambda source: _collider_owner(source) in self._prop_bodies,
            self._body_for_joint,
            follows_timeline=self.follows_timeline,
        )
        self.has_ground |= any(
            body is None or body.motion != "dynamic"
            for joint in self.joints.joints[first:]
            for body in (joint.body_a, joint.body_b)
        )

    def obstacle_watch(self) -> ContactWatch | PassageWatch | None:
        """Return what notices if Plain Meshes Collide changes the result; None if it cannot."""
        if self._passable.bodies or self._moving_passable:
            moving = self._moving_passable
            return PassageWatch(self.world, self.dynamic_bodies, self._passable, moving)
        rigid_bodies = [body for body, _ in self.active_rigid_bodies]
        is_mixed = self._plain and rigid_bodies
        return ContactWatch(self.world, self._plain, rigid_bodies) if is_mixed else None
