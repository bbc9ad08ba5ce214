"""Making a simulation follow the scene's frames: animated bodies, joints, fields and settings."""

import math
from collections.abc import Iterable, Iterator

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...core import Body, InputError
from ...core.geometry.transforms import (
    affine_matrix,
    has_zero_scale,
)
from ...core.runtime.arrays import Array
from ...core.settings import TIME_STEP_RANGE
from ...formats.messages import error_context
from ...scene.assets.motion import has_keyed_handover, is_moved_by_parent, is_released
from ...scene.common.files import MAX_FRAME
from ...scene.physics import keyed_motion
from ...scene.physics.dynamic_bodies import DynamicProp
from ...scene.physics.environment import frame_seconds, gravity_of
from ...scene.physics.poses import invert_affine, parent_matrix
from ...scene.physics.rigid_body_world import gravity_weight_of, has_animated_world, speed_of
from ...scene.physics.settings import MAX_TIME_STEP
from .body_settings import update_settings
from .fields import SimulatedFields
from .handover import release
from .world_builder import KinematicTarget, PhysicsWorldBuilder, target_matrix


def objects_by_id(scene: Scene) -> dict[int, Object]:
    """Return a scene's objects by their session ids, which is faster than a search by name."""
    return {each.session_uid: each for each in scene.objects}


class Timeline:
    """All that changes in a simulation from frame to frame, other than by its physics."""

    def __init__(
        self,
        scene: Scene,
        props: list[DynamicProp],
        builder: PhysicsWorldBuilder,
        unit: float,
        fields: SimulatedFields,
    ) -> None:
        self.parent_matrices: dict[int, Array] = {}
        """The present parent space of each dynamic prop whose parent is animated, by its row."""
        self._world, self._bodies = builder.world, builder.dynamic_bodies
        self._followers, self._keyed_settings = builder.followers, builder.keyed_settings
        self._joints, self._fields, self._ragdolls = builder.joints, fields, builder.ragdolls
        self._follows_rigid_bodies = builder.follows_rigid_bodies
        self._rigid_bodies = builder.active_rigid_bodies
        self._has_animated_world, self._weight = has_animated_world(scene), builder.gravity_weight
        self._to_metres = affine_matrix(np.eye(3) * unit)
        self._carried = {
            row: prop.root.session_uid
            for row, prop in enumerate(props)
            if prop.parent_index is None and is_moved_by_parent(prop.root)
        }
        self._handed_over: list[KinematicTarget] = []
        self._previous_matrices: dict[Body, Array] = {}
        self._keyed_objects: dict[int, Object] | None = None
        self._frame, self._time = scene.frame_current, 0.0
        depsgraph = bpy.context.evaluated_depsgraph_get()
        self.animated_rows = {*self._carried}
        """The rows of the props that have an animated parent, or follow their own keys at times."""
        for row, (prop, body) in enumerate(zip(props, self._bodies, strict=False)):
            if (root := prop.root).animation_data and has_keyed_handover(root):
                self.animated_rows.add(row)
                body.motion = "dynamic" if is_released(root) else "kinematic"
                to_object = invert_affine(self._to_metres @ target_matrix(root, None, depsgraph))
                offset = to_object @ body.matrix
                self._handed_over.append(KinematicTarget(body, root.session_uid, None, offset))

    @property
    def _needs_scene(self) -> bool:
        """Whether something is animated that only a change of the scene's frame can evaluate."""
        has_ragdolls = any(each.is_animated for each in self._ragdolls)
        return bool(self._carried) or has_ragdolls or self._has_changing_settings

    @property
    def _has_changing_settings(self) -> bool:
        """Whether the settings of the world, or of a body, a joint or a field, are animated."""
        is_animated = self._joints.is_animated or self._fields.is_animated
        return bool(self._keyed_settings) or self._has_animated_world or is_animated

    @property
    def has_keyed_settings(self) -> bool:
        """Whether any rigid body has animated settings, such as its mass."""
        return bool(self._keyed_settings)

    @property
    def is_animated(self) -> bool:
        """Whether any body depends on the scene's frame."""
        return bool(self._followers or self._handed_over) or self._needs_scene

    def leave_frame_alone(self, scene: Scene) -> None:
        """From now on read the keyframes directly, with no change of frame, if they say all.

        The timeline then refers to Blender's data, so the scene must not be edited.
        """
        targets = [*self._followers, *self._handed_over]
        if not targets or self._needs_scene or any(each.bone for each in targets):
            return
        objects = objects_by_id(scene)
        moving = {each.uid: objects[each.uid] for each in targets}
        if all(keyed_motion.is_moved_by_keys_alone(each, scene) for each in moving.values()):
            self._keyed_objects = moving

    def steps_of_frame(self, scene: Scene, dormant: Iterable[Body]) -> Iterator[float]:
        """Yield the seconds of each step to the next frame, with the world made ready for it.

        `dormant` are the bodies that started asleep and still are, which a setting must not wake.
        """
        frame = scene.frame_current if self._keyed_objects is None else self._frame
        if due := [e for e in self._ragdolls if e.capture is None and e.start_frame <= frame]:
            objects = objects_by_id(scene)
            for ragdoll in due:
                ragdoll.take_over(objects[ragdoll.uid], scene)
        follows = self.is_animated and frame < MAX_FRAME
        self._frame = frame + 1
        if follows and self._has_changing_settings:
            scene.frame_set(frame + 1)  # as in Blender, a frame's settings govern the step to it
            dormant = list(dormant)
            self._follow_settings(scene)
            for body in dormant:
                if body.motion == "dynamic" and not body.is_sleeping:
                    body.is_sleeping = True
        seconds = frame_seconds(scene) * (speed_of(scene) if self._follows_rigid_bodies else 1)
        steps = math.ceil(seconds / MAX_TIME_STEP) if seconds >= TIME_STEP_RANGE[0] else 0
        if follows and not steps and self._keyed_objects is None:
            scene.frame_set(frame + 1)
        for done in range(1, steps + 1):
            if follows:
                self._time = frame + done / steps
                if self._keyed_objects is None:
                    scene.frame_set(frame + done // steps, subframe=done % steps / steps)
                self._follow_motion(self._keyed_objects or objects_by_id(scene), seconds / steps)
            yield seconds / steps

    def _follow_settings(self, scene: Scene) -> None:
        """Give the world and all in it the present values of their animated settings."""
        with error_context(f"at frame {scene.frame_current}, the simulation cannot go on"):
            if not np.array_equal(gravity := gravity_of(scene), self._world.gravity):
                self._world.gravity = gravity
            if (weight := gravity_weight_of(scene)) != self._weight:
                self._weight = weight
                for body, own_scale in self._rigid_bodies:
                    body.gravity_scale = own_scale * weight
            objects = (
                objects_by_id(scene) if self._keyed_settings or self._joints.is_animated else {}
            )
            for keyed in self._keyed_settings:
                update_settings(keyed, objects[keyed.uid])
            self._joints.follow_settings(scene, objects)
            self._fields.follow_scene(scene)

    def _follow_motion(self, objects: dict[int, Object], seconds: float) -> None:
        """Move the kinematic bodies, release those keyed to turn dynamic, and follow parents."""
        for target in self._followers:
            self._move_kinematic(target, objects[target.uid])
        for ragdoll in (each for each in self._ragdolls if each.is_animated):
            ragdoll.follow(objects[ragdoll.uid], seconds)
        for target in self._handed_over:
            source, body = objects[target.uid], target.body
            if not self._is_released(source):
                if body.motion != "kinematic":
                    body.motion = "kinematic"
                self._previous_matrices[body] = body.matrix
                self._move_kinematic(target, source)
            elif body.motion != "dynamic":
                release(body, self._previous_matrices.pop(body, body.matrix), seconds)
        for row, uid in self._carried.items():
            parent = parent_matrix(objects[uid], bpy.context.evaluated_depsgraph_get())
            self.parent_matrices[row] = parent
            if not np.isfinite(parent).all() or has_zero_scale(parent):
                raise InputError(
                    f"at frame {math.floor(self._time)}, the parent of "
                    f"'{self._bodies[row].name}' has a scale of zero, or is not finite"
                )

    def _is_released(self, source: Object) -> bool:
        if self._keyed_objects is None:
            return is_released(source)
        return keyed_motion.is_released_at(source, self._time)

    def _move_kinematic(self, target: KinematicTarget, source: Object) -> None:
        """Move a kinematic body to where the object, or the bone, that it follows is now."""
        if self._keyed_objects is None:
            matrix = target_matrix(source, target.bone, bpy.context.evaluated_depsgraph_get())
        else:
            matrix = keyed_motion.keyed_world_matrix(source, self._time)
        body = target.body
        if not np.array_equal(matrix := self._to_metres @ matrix @ target.offset, body.matrix):
            with error_context(
                f"at frame {math.floor(self._time)}, '{body.name}' cannot be placed"
            ):
                body.matrix = matrix
