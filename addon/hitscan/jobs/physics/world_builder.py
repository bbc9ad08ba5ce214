"""Building a separate `World` for one simulation, from the shapes that the scene's mirror holds."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Depsgraph, Object, Scene

from ...core import Body, InputError, PhysicsConfig, PlacedShape, World
from ...core.geometry.transforms import affine_matrix
from ...core.runtime.arrays import Array
from ...formats.messages import error_context, format_names
from ...scene.assets.motion import BodyValues, body_values_of, explicit_motion_type, motion_type_of
from ...scene.assets.shapes import collider_material, dynamic_shapes, static_shapes
from ...scene.common.armatures import armature_of
from ...scene.common.units import as_typed, rows_of
from ...scene.physics.dynamic_bodies import DynamicProp
from ...scene.physics.environment import gravity_of
from ...scene.physics.poses import evaluated_world_matrix
from ...scene.sync.mirror import Mirror
from ...steps import Steps, with_status
from .auto_colliders import AutoColliders

_COPIED_SETTINGS = (
    "linear_damping",
    "angular_damping",
    "rolling_resistance",
    "gravity_scale",
    "can_sleep",
)
"""The settings that are copied by name from an object to its dynamic body."""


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
    template: Body
    """The mirror's body whose profile and material the new body takes."""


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


class PhysicsWorldBuilder:
    """A builder of a simulation's world. Add each dynamic prop first, and then the rest."""

    def __init__(
        self, scene: Scene, depsgraph: Depsgraph, mirror: Mirror, auto_colliders: AutoColliders
    ) -> None:
        collision = mirror.checked_world().collision
        with error_context("the scene's physics settings"):
            self.world = World(
                gravity=gravity_of(scene), physics=config_of(scene), collision=collision, warn=False
            )
        self.dynamic_bodies: list[Body] = []
        """The body of each dynamic prop, which all its members are welded to."""
        self.followers: list[KinematicTarget] = []
        self.has_ground = False
        """Whether any body but the dynamic props could stop a falling body."""
        self._scene, self._depsgraph, self._mirror = scene, depsgraph, mirror
        self._auto_colliders, self._added = auto_colliders, set(auto_colliders.excluded)
        self._to_metres = affine_matrix(np.eye(3) * mirror.unit)
        self._hull_fallbacks: dict[str, None] = {}
        self._deforming: list[str] = []

    @property
    def warnings(self) -> list[str]:
        """Warnings about objects whose collision shape differs from what is seen."""
        found: dict[str, Collection[str]] = {
            "with no colliders, a dynamic mesh collides as its convex hull": self._hull_fallbacks,
            "a mesh that deforms collides in its first shape; hitboxes follow bones": (
                self._deforming
            ),
        }
        return [f"{text}: {format_names([*names])}" for text, names in found.items() if names]

    def _pieces(self, source: Object, *, is_dynamic: bool) -> Iterator[_BodyParts]:
        """Yield the bodies to add for an object; none if it is excluded or was added already."""
        uid, bodies = source.session_uid, self._mirror.bodies_of(source)
        if not bodies or uid in self._added:
            return
        self._added.add(uid)
        if extra_shapes := self._auto_colliders.shapes_of(uid):
            matrix = self._to_metres @ evaluated_world_matrix(source, self._depsgraph)
            yield _BodyParts(extra_shapes, matrix, bodies[0])
            return
        for body in bodies:
            shapes, are_hulls = dynamic_shapes(body) if is_dynamic else (static_shapes(body), False)
            if are_hulls and "physics" in body.profile.enabled:
                self._hull_fallbacks[source.name] = None
            if shapes:
                yield _BodyParts(shapes, body.matrix, body)

    def _add(self, piece: _BodyParts, name: str, values: BodyValues, **options: Any) -> Body:
        """Add one body to the world, with an object's friction and restitution."""
        return self.world.add(
            piece.shapes,
            name=name,
            matrix=piece.matrix,
            profile=piece.template.profile,
            material=collider_material(piece.template),
            friction=values.friction,
            restitution=values.restitution,
            **options,
        )

    def add_prop(self, prop: DynamicProp) -> None:
        """Add a dynamic prop to the world, and its body to `dynamic_bodies`."""
        name, values = prop.root.name, body_values_of(prop.root)
        with error_context(f"'{name}' cannot be simulated"):
            pieces = [p for each in prop.members for p in self._pieces(each, is_dynamic=True)]
            if not pieces:
                raise InputError("it has nothing that could collide; give it colliders")
            body = self._add(pieces[0], name, values, motion="dynamic")
            for piece in pieces[1:]:
                self._add(piece, name, values).welded_to = body
            if values.mass is not None:
                body.mass = values.mass
            for setting in _COPIED_SETTINGS:
                setattr(body, setting, getattr(values, setting))
        self.dynamic_bodies.append(body)

    def add_remaining(self, *, follows_timeline: bool) -> Steps[None]:
        """Add every other object: as kinematic if it moves and `follows_timeline`, or as static."""
        sources = sorted(self._scene.objects, key=lambda each: each.name_full)
        for status, source in with_status("Adding the rest of the scene", sources):
            yield status
            pieces = self._pieces(source, is_dynamic=False)
            if (first := next(pieces, None)) is None:
                continue
            if follows_timeline and _deforms(source):
                self._deforming.append(source.name)
            is_posed = source.type == "ARMATURE" and explicit_motion_type(source) != "static"
            follows = follows_timeline and (is_posed or motion_type_of(source) != "static")
            values = body_values_of(source)
            with error_context(f"'{source.name}' cannot be simulated"):
                for piece in itertools.chain([first], pieces):
                    yield status
                    self.has_ground |= "physics" in piece.template.profile.enabled
                    if follows:
                        self._add_kinematic(source, piece, values)
                    else:
                        self._add(piece, source.name, values)

    def _add_kinematic(self, source: Object, piece: _BodyParts, values: BodyValues) -> None:
        """Add a piece as kinematic bodies: one for each bone that has shapes, and one for
        the rest.
        """
        bones: Any = source.pose.bones if source.type == "ARMATURE" else ()
        groups: dict[str | None, list[PlacedShape]] = defaultdict(list)
        for placed in piece.shapes:
            groups[placed.bone if placed.bone and placed.bone in bones else None].append(placed)
        for bone, shapes in groups.items():
            body = self._add(piece._replace(shapes=shapes), source.name, values, motion="kinematic")
            target = self._to_metres @ target_matrix(source, bone, self._depsgraph)
            offset = np.linalg.pinv(target) @ piece.matrix
            self.followers.append(KinematicTarget(body, source.session_uid, bone, offset))
