"""A scene's bodies in motion. A simulation keeps no reference to Blender's data."""

import itertools
import math
from collections.abc import Callable, Iterable

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...core import Body, InputError
from ...core.geometry.transforms import (
    affine_matrix,
    has_zero_scale,
    polar_decompose,
    quaternion_from_matrix,
    transform_points,
)
from ...core.runtime.arrays import Array
from ...formats.messages import error_context, format_names
from ...scene.assets.motion import (
    body_values_of,
    has_keyed_handover,
    is_moved_by_parent,
    is_released,
)
from ...scene.common.files import MAX_FRAME
from ...scene.physics.dynamic_bodies import DynamicProps
from ...scene.physics.environment import frame_seconds, unsupported_feature_warnings
from ...scene.physics.poses import PoseWriter, evaluated_world_matrix, invert_affine, parent_matrix
from ...scene.physics.settings import MAX_POSITION, MAX_TIME_STEP, MIN_POSE_CHANGE
from ...scene.sync.mirror import Mirror, mirror_in_steps
from ...steps import Steps, map_steps
from ...tasks import on_thread
from .auto_colliders import AutoColliders
from .world_builder import PhysicsWorldBuilder, target_matrix

_revisions = itertools.count()


def objects_by_id(scene: Scene) -> dict[int, Object]:
    """Return a scene's objects by their session ids, which is faster than a search by name."""
    return {each.session_uid: each for each in scene.objects}


def _release(body: Body, previous: Array, seconds: float) -> None:
    """Make a body dynamic, with the velocities that took it from the matrix `previous` in
    `seconds`.

    They are finite differences. With c the centre of mass, and (w, u) the quaternion of the
    rotation:

        linear  = (c - previous c) / seconds
        angular = angle u / (|u| seconds), where angle = 2 atan2(|u|, w)
    """
    body.motion = "dynamic"
    to_previous, centre = previous @ np.linalg.pinv(body.matrix), body.center_of_mass
    rotation = quaternion_from_matrix(polar_decompose(to_previous[:3, :3])[0].T)
    angle = 2 * np.arctan2(np.linalg.norm(rotation[1:]), rotation[0])
    body.linear_velocity = (centre - transform_points(to_previous, centre)) / seconds
    body.angular_velocity = 2 * rotation[1:] / np.sinc(angle / (2 * np.pi)) / seconds


class Simulation:
    """A physics world built from a scene, with the poses of its dynamic objects.

    Get one from `build_simulation`. If `follows_timeline` is true, it goes frame by frame and
    follows the scene's animation. Otherwise everything but the dynamic props stands still.
    """

    def __init__(
        self,
        scene: Scene,
        mirror: Mirror,
        dynamic_props: DynamicProps,
        builder: PhysicsWorldBuilder,
        *,
        follows_timeline: bool,
    ) -> None:
        depsgraph = bpy.context.evaluated_depsgraph_get()
        roots = [p.root for p in dynamic_props.props]
        self.bodies = builder.dynamic_bodies
        self.world, self.has_ground, self.unit = builder.world, builder.has_ground, mirror.unit
        self.uids = [each.session_uid for each in roots]
        self.scene_id, self.seconds = scene.session_uid, 0.0
        self.revision = next(_revisions)
        """A number that changes whenever `states` is read, and that no other simulation shares."""
        self.world_matrices = np.array([evaluated_world_matrix(each, depsgraph) for each in roots])
        """Each dynamic object's world matrix in Blender's units. It is replaced, never edited."""
        self.parent_matrices = np.array([parent_matrix(each, depsgraph) for each in roots])
        """The matrix of each dynamic object's parent space. It too is replaced, never edited."""
        self.states = self.world.states(self.bodies)

        self._setup_warnings = (
            dynamic_props.warnings
            + mirror.warnings
            + builder.warnings
            + unsupported_feature_warnings(scene)
        )
        self._to_metres = affine_matrix(np.eye(3) * self.unit)
        self._object_offsets = (
            invert_affine(self.states.matrix) @ self._to_metres @ self.world_matrices
        )
        self._shown_matrices = self.states.matrix.copy()
        self._scales = np.linalg.norm(self._shown_matrices[:, :3, :3], axis=1).max(axis=1)
        self._has_diverged = np.zeros(len(roots), bool)
        self._pose_writer, self._posed = (
            PoseWriter(roots),
            (self.world_matrices, self.parent_matrices),
        )
        self._followers = builder.followers
        self._nested = [
            (
                row,
                prop.parent_index,
                invert_affine(self.world_matrices[prop.parent_index]) @ self.parent_matrices[row],
            )
            for row, prop in enumerate(dynamic_props.props)
            if prop.parent_index is not None
        ]
        timed = list(enumerate(dynamic_props.props)) if follows_timeline else []
        self._carried = [
            row for row, p in timed if p.parent_index is None and is_moved_by_parent(p.root)
        ]
        self._handed_over = [row for row, p in timed if has_keyed_handover(p.root)]
        self._previous_matrices: dict[int, Array] = {}
        for row in self._handed_over:
            self.bodies[row].motion = "dynamic" if is_released(roots[row]) else "kinematic"

    @property
    def is_animated(self) -> bool:
        """Whether any body depends on the scene's frame."""
        return bool(self._followers or self._carried or self._handed_over)

    @property
    def warnings(self) -> list[str]:
        """Warnings about what was left out, and about bodies that have fallen off or diverged."""
        found = {
            "what fell off the scene was stopped below it": self.states.has_fallen,
            "what could not be simulated was left at its last good pose": self._has_diverged,
        }
        names = np.array([body.name for body in self.bodies], object)
        return self._setup_warnings + [
            f"{text}: {format_names(names[mask].tolist())}"
            for text, mask in found.items()
            if mask.any()
        ]

    def apply_initial_state(self, scene: Scene, rows: Iterable[int]) -> None:
        """Give the bodies at `rows` the velocities, or the sleep, that they are set to
        start with.
        """
        objects = objects_by_id(scene)
        for row in rows:
            body, values = self.bodies[row], body_values_of(objects[self.uids[row]])
            if body.motion == "dynamic":
                with error_context(f"'{body.name}' cannot be simulated"):
                    body.linear_velocity = np.multiply(values.linear_velocity, self.unit)
                    body.angular_velocity = values.angular_velocity
                if values.starts_asleep and values.can_sleep:
                    body.is_sleeping = True

    def prepare(self) -> Steps[None]:
        """Build the bodies' collision geometry on another thread, so the first step is short."""
        return on_thread("Preparing bodies", self.world._prepare_first_step)

    def step(self, seconds: float) -> None:
        """Advance the physics by `seconds`, without changing the scene's frame."""
        self.world.step(seconds)
        self.seconds += seconds

    def step_frame(self, scene: Scene) -> None:
        """Advance by one frame. The scene goes to its next frame only if something is animated."""
        seconds, frame = frame_seconds(scene), scene.frame_current
        steps = math.ceil(seconds / MAX_TIME_STEP)
        for done in range(1, steps + 1):
            if self.is_animated and frame < MAX_FRAME:
                scene.frame_set(frame + done // steps, subframe=done % steps / steps)
                self._follow_animation(objects_by_id(scene), seconds / steps)
            self.step(seconds / steps)

    def _follow_animation(self, objects: dict[int, Object], seconds: float) -> None:
        """Move kinematic bodies to their animated poses, and release those keyed to turn
        dynamic.
        """
        depsgraph = bpy.context.evaluated_depsgraph_get()
        for body, uid, bone, offset in self._followers:
            self._move_kinematic(body, target_matrix(objects[uid], bone, depsgraph) @ offset)
        for row in self._handed_over:
            source, body = objects[self.uids[row]], self.bodies[row]
            if not is_released(source):
                body.motion, self._previous_matrices[row] = "kinematic", body.matrix
                self._move_kinematic(
                    body,
                    evaluated_world_matrix(source, depsgraph)
                    @ invert_affine(self._object_offsets[row]),
                )
            elif body.motion != "dynamic":
                _release(body, self._previous_matrices.pop(row, body.matrix), seconds)
        self.parent_matrices = (
            self.parent_matrices.copy() if self._carried else self.parent_matrices
        )
        for row in self._carried:
            parent = self.parent_matrices[row] = parent_matrix(objects[self.uids[row]], depsgraph)
            if not np.isfinite(parent).all() or has_zero_scale(parent):
                raise InputError(
                    f"at frame {depsgraph.scene.frame_current}, the parent of "
                    f"'{self.bodies[row].name}' has a scale of zero, or is not finite"
                )

    def _move_kinematic(self, body: Body, matrix: Array) -> None:
        """Move a kinematic body to a world matrix that is given in Blender's units."""
        with error_context(
            f"at frame {bpy.context.scene.frame_current}, '{body.name}' cannot be placed"
        ):
            if not np.array_equal(target := self._to_metres @ matrix, body.matrix):
                body.matrix = target

    def read_states(self) -> None:
        """Update `states`, `world_matrices` and `parent_matrices` from the physics world.

        A body that has barely moved, or has diverged, keeps its last pose.
        """
        self.states, self.revision = self.world.states(self.bodies), next(_revisions)
        matrices = self.states.matrix
        self._has_diverged |= ~(np.abs(matrices) < MAX_POSITION).all(axis=(1, 2))
        change = np.abs(
            np.where(self._has_diverged[:, None, None], self._shown_matrices, matrices)
            - self._shown_matrices
        )
        rotation_change = change[:, :3, :3].max(axis=(1, 2)) / self._scales
        has_moved = np.maximum(rotation_change, change[:, :3, 3].max(axis=1)) > MIN_POSE_CHANGE
        if not has_moved.any():
            return
        self._shown_matrices[has_moved], self.world_matrices = (
            matrices[has_moved],
            self.world_matrices.copy(),
        )
        placed = matrices[has_moved] @ self._object_offsets[has_moved]
        self.world_matrices[has_moved] = invert_affine(self._to_metres) @ placed
        self.parent_matrices = self.parent_matrices.copy() if self._nested else self.parent_matrices
        for row, above, offset in self._nested:
            self.parent_matrices[row] = self.world_matrices[above] @ offset

    def roots(self, scene: Scene) -> list[Object]:
        """Return the dynamic objects, in the order of `bodies`. Raise if one has been deleted."""
        objects = objects_by_id(scene)
        for uid, body in zip(self.uids, self.bodies, strict=True):
            if uid not in objects:
                raise InputError(f"'{body.name}' was removed while it was being simulated")
        return [objects[uid] for uid in self.uids]

    def pose_objects(self, scene: Scene, also: Callable[[Object], bool] | None = None) -> None:
        """Pose the objects that have moved since they were last posed, and any that
        `also` picks.
        """
        worlds, parents = self._posed
        wanted = ((self.world_matrices != worlds) | (self.parent_matrices != parents)).any(
            axis=(1, 2)
        )
        if also is not None or wanted.any():
            roots = self.roots(scene)
            wanted |= [also is not None and also(each) for each in roots]
            self._pose_writer.write(roots, self.world_matrices, self.parent_matrices, wanted)
        self._posed = self.world_matrices, self.parent_matrices


def build_simulation(
    scene: Scene,
    dynamic_props: DynamicProps,
    auto_colliders: AutoColliders,
    *,
    follows_timeline: bool,
) -> Steps[Simulation]:
    """Return a new simulation of a scene, in which `dynamic_props` move."""
    mirror = yield from mirror_in_steps(scene)
    builder = PhysicsWorldBuilder(
        scene, bpy.context.evaluated_depsgraph_get(), mirror, auto_colliders
    )
    yield from map_steps("Adding dynamic bodies", builder.add_prop, dynamic_props.props)
    yield from builder.add_remaining(follows_timeline=follows_timeline)
    return Simulation(scene, mirror, dynamic_props, builder, follows_timeline=follows_timeline)
