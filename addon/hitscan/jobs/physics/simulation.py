"""A scene's bodies in motion. It holds no Blender data, and changes none but the frame."""

import itertools
import math
from collections.abc import Callable, Iterable

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...core import Body, InputError
from ...core.geometry.transforms import (
    has_zero_scale,
    pose_of,
    quaternion_of,
    split_rotation,
    transform_points,
)
from ...core.runtime.arrays import Array
from ...formats.messages import listed, located
from ...scene.assets.motion import is_carried, is_handed_over, is_released, values_of
from ...scene.common.files import LAST_FRAME
from ...scene.physics.dynamic_bodies import Cast
from ...scene.physics.poses import Poser, inverses, parent_frame, world_matrix
from ...scene.physics.settings import FARTHEST, LONGEST_STEP, STILL
from ...scene.physics.surroundings import frame_seconds, not_simulated
from ...scene.sync.mirror import Mirror
from .auto_colliders import Outfit
from .world_builder import Stage, leader_matrix

_revisions = itertools.count()


def objects_by_id(scene: Scene) -> dict[int, Object]:
    """For finding many objects again, which by name would take a search for each."""
    return {each.session_uid: each for each in scene.objects}


def _release(body: Body, former: Array, seconds: float) -> None:
    """Make a body dynamic, at the speed at which it came from a former matrix."""
    body.motion = "dynamic"
    back, centre = former @ np.linalg.pinv(body.matrix), body.center_of_mass
    turn = quaternion_of(split_rotation(back[:3, :3])[0].T)
    angle = 2 * np.arctan2(np.linalg.norm(turn[1:]), turn[0])
    body.linear_velocity = (centre - transform_points(back, centre)) / seconds
    body.angular_velocity = 2 * turn[1:] / np.sinc(angle / (2 * np.pi)) / seconds


class Simulation:
    """If it `is_timed`, it goes frame by frame and follows animation. Else the rest is still."""

    def __init__(
        self, scene: Scene, mirror: Mirror, cast: Cast, outfit: Outfit, *, is_timed: bool
    ) -> None:
        depsgraph, roots = bpy.context.evaluated_depsgraph_get(), [p.root for p in cast.props]
        stage = Stage(scene, depsgraph, mirror, outfit)
        self.bodies = [stage.add_prop(prop) for prop in cast.props]
        stage.add_the_rest(is_timed=is_timed)
        self.world, self.has_ground, self.unit = stage.world, stage.has_ground, mirror.unit
        self.uids = [each.session_uid for each in roots]
        self.scene_id, self.seconds = scene.session_uid, 0.0
        self.revision = next(_revisions)
        """A number that changes with `states`, and that no other simulation shares."""
        self.worlds = np.array([world_matrix(each, depsgraph) for each in roots])
        """Each dynamic object's matrix, in Blender's units. The array is replaced, not changed."""
        self.frames = np.array([parent_frame(each, depsgraph) for each in roots])
        """Likewise, where its parent is."""
        self.states = self.world.states(self.bodies)

        self._notes = cast.warnings + mirror.warnings + stage.warnings + not_simulated(scene)
        self._to_metres = pose_of(np.eye(3) * self.unit)
        self._within = inverses(self.states.matrix) @ self._to_metres @ self.worlds
        self._held = self.states.matrix.copy()
        self._stretch = np.linalg.norm(self._held[:, :3, :3], axis=1).max(axis=1)
        self._is_lost = np.zeros(len(roots), bool)
        self._poser, self._posed = Poser(roots), (self.worlds, self.frames)
        self._followers = stage.followers
        self._nested = [
            (row, prop.above, inverses(self.worlds[prop.above]) @ self.frames[row])
            for row, prop in enumerate(cast.props)
            if prop.above is not None
        ]
        timed = list(enumerate(cast.props)) if is_timed else []
        self._carried = [row for row, p in timed if p.above is None and is_carried(p.root)]
        self._handed_over = [row for row, p in timed if is_handed_over(p.root)]
        self._led_from: dict[int, Array] = {}
        for row in self._handed_over:
            self.bodies[row].motion = "dynamic" if is_released(roots[row]) else "kinematic"

    @property
    def is_animated(self) -> bool:
        """Whether anything depends on the scene's frame."""
        return bool(self._followers or self._carried or self._handed_over)

    @property
    def warnings(self) -> list[str]:
        """What was left out, and what has gone wrong so far."""
        found = {
            "what fell off the scene was stopped below it": self.states.has_fallen,
            "what could not be simulated was left at its last good pose": self._is_lost,
        }
        names = np.array([body.name for body in self.bodies], object)
        return self._notes + [
            f"{text}: {listed(names[marks].tolist())}"
            for text, marks in found.items()
            if marks.any()
        ]

    def launch(self, scene: Scene, rows: Iterable[int]) -> None:
        """Give some bodies the velocities, or the sleep, that they are set to start with."""
        objects = objects_by_id(scene)
        for row in rows:
            body, values = self.bodies[row], values_of(objects[self.uids[row]])
            if body.motion == "dynamic":
                with located(f"'{body.name}' cannot be simulated"):
                    body.linear_velocity = np.multiply(values.linear_velocity, self.unit)
                    body.angular_velocity = values.angular_velocity
                if values.starts_asleep and values.can_sleep:
                    body.is_sleeping = True

    def step(self, seconds: float) -> None:
        """Let time pass, with no regard to the scene's frames."""
        self.world.step(seconds)
        self.seconds += seconds

    def step_frame(self, scene: Scene) -> None:
        """Let one frame pass. The scene goes to the next only if something is animated."""
        seconds, frame = frame_seconds(scene), scene.frame_current
        steps = math.ceil(seconds / LONGEST_STEP)
        for done in range(1, steps + 1):
            if self.is_animated and frame < LAST_FRAME:
                scene.frame_set(frame + done // steps, subframe=done % steps / steps)
                self._follow(objects_by_id(scene), seconds / steps)
            self.step(seconds / steps)

    def _follow(self, objects: dict[int, Object], seconds: float) -> None:
        depsgraph = bpy.context.evaluated_depsgraph_get()
        for body, uid, bone, within in self._followers:
            self._lead(body, leader_matrix(objects[uid], bone, depsgraph) @ within)
        for row in self._handed_over:
            source, body = objects[self.uids[row]], self.bodies[row]
            if not is_released(source):
                body.motion, self._led_from[row] = "kinematic", body.matrix
                self._lead(body, world_matrix(source, depsgraph) @ inverses(self._within[row]))
            elif body.motion != "dynamic":
                _release(body, self._led_from.pop(row, body.matrix), seconds)
        self.frames = self.frames.copy() if self._carried else self.frames
        for row in self._carried:
            frame = self.frames[row] = parent_frame(objects[self.uids[row]], depsgraph)
            if not np.isfinite(frame).all() or has_zero_scale(frame):
                raise InputError(
                    f"at frame {depsgraph.scene.frame_current}, the parent of "
                    f"'{self.bodies[row].name}' has a scale of zero, or is not finite"
                )

    def _lead(self, body: Body, matrix: Array) -> None:
        with located(f"at frame {bpy.context.scene.frame_current}, '{body.name}' cannot be placed"):
            if not np.array_equal(target := self._to_metres @ matrix, body.matrix):
                body.matrix = target

    def read(self) -> None:
        """Bring `states`, `worlds` and `frames` up to date. A body that only trembles is held."""
        self.states, self.revision = self.world.states(self.bodies), next(_revisions)
        matrices = self.states.matrix
        self._is_lost |= ~(np.abs(matrices) < FARTHEST).all(axis=(1, 2))
        change = np.abs(np.where(self._is_lost[:, None, None], self._held, matrices) - self._held)
        turn = change[:, :3, :3].max(axis=(1, 2)) / self._stretch
        has_moved = np.maximum(turn, change[:, :3, 3].max(axis=1)) > STILL
        if not has_moved.any():
            return
        self._held[has_moved], self.worlds = matrices[has_moved], self.worlds.copy()
        placed = matrices[has_moved] @ self._within[has_moved]
        self.worlds[has_moved] = inverses(self._to_metres) @ placed
        self.frames = self.frames.copy() if self._nested else self.frames
        for row, above, within in self._nested:
            self.frames[row] = self.worlds[above] @ within

    def roots(self, scene: Scene) -> list[Object]:
        """The dynamic objects."""
        objects = objects_by_id(scene)
        for uid, body in zip(self.uids, self.bodies, strict=True):
            if uid not in objects:
                raise InputError(f"'{body.name}' was removed while it was being simulated")
        return [objects[uid] for uid in self.uids]

    def show(self, scene: Scene, also: Callable[[Object], bool] | None = None) -> None:
        """Pose the objects that have moved since they were last posed, and any others wanted."""
        worlds, frames = self._posed
        wanted = ((self.worlds != worlds) | (self.frames != frames)).any(axis=(1, 2))
        if also is not None or wanted.any():
            roots = self.roots(scene)
            wanted |= [also is not None and also(each) for each in roots]
            self._poser.pose(roots, self.worlds, self.frames, wanted)
        self._posed = self.worlds, self.frames
