"""A `World` of its own for one simulation, made from the shapes that the mirror holds."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Depsgraph, Object, Scene

from ...core import Body, InputError, PhysicsConfig, PlacedShape, World
from ...core.geometry.transforms import pose_of
from ...core.runtime.arrays import Array
from ...formats.messages import listed, located
from ...scene.assets.motion import BodyValues, motion_of, own_motion, values_of
from ...scene.assets.shapes import material_of, moving_shapes, solid_shapes
from ...scene.common.armatures import armature_of
from ...scene.common.units import as_typed, rows_of
from ...scene.physics.dynamic_bodies import Prop
from ...scene.physics.poses import world_matrix
from ...scene.physics.surroundings import gravity_of
from ...scene.sync.mirror import Mirror
from .auto_colliders import Outfit

_TUNING = "linear_damping", "angular_damping", "rolling_resistance", "gravity_scale", "can_sleep"


class Follower(NamedTuple):
    """A kinematic body, and the object or the bone that it follows."""

    body: Body
    uid: int
    bone: str | None
    within: Array


class _Piece(NamedTuple):
    shapes: list[PlacedShape]
    matrix: Array
    like: Body
    """The mirror's body whose profile and material it has."""


def config_of(scene: Scene) -> PhysicsConfig:
    """The scene's settings for the solver."""
    own = scene.hitscan.physics
    return PhysicsConfig(
        solver_iterations=own.solver_iterations,
        sleep_speed=as_typed(own.sleep_speed),
        sleep_time=as_typed(own.sleep_time),
        fall_limit=as_typed(own.fall_limit),
    )


def leader_matrix(source: Object, bone: str | None, depsgraph: Depsgraph) -> Array:
    """Where an object or one of its bones is, in Blender's units."""
    matrix = world_matrix(source, depsgraph)
    if bone is not None:
        matrix = matrix @ rows_of(source.evaluated_get(depsgraph).pose.bones[bone].matrix)
    return matrix


def _deforms(source: Object) -> bool:
    keys, armature = getattr(source.data, "shape_keys", None), armature_of(source)
    return bool((keys and keys.animation_data) or (armature and armature.animation_data))


class Stage:
    """Fills a world: first with each dynamic prop, and then with the rest of the scene."""

    def __init__(self, scene: Scene, depsgraph: Depsgraph, mirror: Mirror, outfit: Outfit) -> None:
        collision = mirror.checked_world().collision
        with located("the scene's physics settings"):
            self.world = World(
                gravity=gravity_of(scene), physics=config_of(scene), collision=collision, warn=False
            )
        self.followers: list[Follower] = []
        self.has_ground = False
        """Whether anything could stop a falling body."""
        self._scene, self._depsgraph, self._mirror = scene, depsgraph, mirror
        self._given, self._taken = outfit.shapes(), set(outfit.left_out)
        self._to_metres = pose_of(np.eye(3) * mirror.unit)
        self._hulled: list[str] = []
        self._frozen: list[str] = []

    @property
    def warnings(self) -> list[str]:
        """What collides otherwise than it looks."""
        found = {
            "with no colliders, a dynamic mesh collides as its convex hull": self._hulled,
            "a mesh that deforms collides in its first shape; hitboxes follow bones": self._frozen,
        }
        return [f"{text}: {listed(names)}" for text, names in found.items() if names]

    def _pieces(self, source: Object, *, is_dynamic: bool) -> list[_Piece]:
        uid, bodies = source.session_uid, self._mirror.bodies_of(source)
        if not bodies or uid in self._taken:
            return []
        self._taken.add(uid)
        if self._given.get(uid):
            matrix = self._to_metres @ world_matrix(source, self._depsgraph)
            return [_Piece(self._given[uid], matrix, bodies[0])]
        pieces = []
        for body in bodies:
            shapes, are_hulls = moving_shapes(body) if is_dynamic else (solid_shapes(body), False)
            if are_hulls and "physics" in body.profile.enabled and source.name not in self._hulled:
                self._hulled.append(source.name)
            pieces += [_Piece(shapes, body.matrix, body)] if shapes else []
        return pieces

    def _add(self, piece: _Piece, name: str, values: BodyValues, **options: Any) -> Body:
        return self.world.add(
            piece.shapes,
            name=name,
            matrix=piece.matrix,
            profile=piece.like.profile,
            material=material_of(piece.like),
            friction=values.friction,
            restitution=values.restitution,
            **options,
        )

    def add_prop(self, prop: Prop) -> Body:
        """The body that all of a prop's members are welded into."""
        name, values = prop.root.name, values_of(prop.root)
        with located(f"'{name}' cannot be simulated"):
            pieces = [p for each in prop.members for p in self._pieces(each, is_dynamic=True)]
            if not pieces:
                raise InputError("it has nothing that could collide; give it colliders")
            body = self._add(pieces[0], name, values, motion="dynamic")
            for piece in pieces[1:]:
                self._add(piece, name, values).welded_to = body
            if values.mass is not None:
                body.mass = values.mass
            for setting in _TUNING:
                setattr(body, setting, getattr(values, setting))
        return body

    def add_the_rest(self, *, is_timed: bool) -> None:
        """Unless the simulation `is_timed`, by the scene's frames, all of it stands still."""
        for source in sorted(self._scene.objects, key=lambda each: each.name_full):
            pieces = self._pieces(source, is_dynamic=False)
            if not pieces:
                continue
            self.has_ground |= any("physics" in each.like.profile.enabled for each in pieces)
            if is_timed and _deforms(source):
                self._frozen.append(source.name)
            is_posed = source.type == "ARMATURE" and own_motion(source) != "static"
            follows = is_timed and (is_posed or motion_of(source) != "static")
            values = values_of(source)
            with located(f"'{source.name}' cannot be simulated"):
                for piece in pieces:
                    if follows:
                        self._follow(source, piece, values)
                    else:
                        self._add(piece, source.name, values)

    def _follow(self, source: Object, piece: _Piece, values: BodyValues) -> None:
        bones: Any = source.pose.bones if source.type == "ARMATURE" else ()
        groups: dict[str | None, list[PlacedShape]] = defaultdict(list)
        for placed in piece.shapes:
            groups[placed.bone if placed.bone and placed.bone in bones else None].append(placed)
        for bone, shapes in groups.items():
            body = self._add(piece._replace(shapes=shapes), source.name, values, motion="kinematic")
            leader = self._to_metres @ leader_matrix(source, bone, self._depsgraph)
            within = np.linalg.pinv(leader) @ piece.matrix
            self.followers.append(Follower(body, source.session_uid, bone, within))
