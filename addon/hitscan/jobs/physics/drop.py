"""Drop: letting props fall and settle on the rest of the scene, which stands still."""

import time
from collections.abc import Iterable

import bpy
from bpy.types import Object, Region

from ...core import InputError
from ...formats.messages import format_names
from ...scene.assets.motion import explicit_motion_type, has_transform_keys
from ...scene.common.changes import repairs_suspended
from ...scene.common.transforms import TransformSnapshot
from ...scene.common.versions import is_editable
from ...scene.physics import bone_snapshots, live, start_state
from ...scene.physics.bone_snapshots import PoseSnapshot
from ...scene.physics.environment import gravity_of, is_blender_simulating
from ...scene.physics.settings import DROP_JOINT_DAMPING, DROP_TIME_STEP, MAX_TIME_LIMIT
from ...scene.physics.stashed_action import has_keyed_bones, stash_action
from ...scene.sync.mirror import mirror_of
from ...steps import Steps
from .clock import FixedStepClock
from .dropped_joints import DroppedJoints
from .grab import Grab
from .instances import InstanceDrop, LooseInstance
from .simulation import Simulation
from .simulation_job import SimulationJob, SimulationResult
from .timeline import objects_by_id
from .unburying import unbury


class DropJob(SimulationJob):
    """A simulation that drops the chosen objects, or with None the dynamic ones, on a still scene.

    `work` runs until they are at rest or the time limit is reached. `play` runs in real time. With
    `separate_instances`, the instances that an object scatters fall in its place.
    """

    activity = "Settling"

    def __init__(
        self,
        chosen: Iterable[Object] | None,
        time_limit: float | None = None,
        *,
        separate_instances: bool = True,
    ) -> None:
        scene = bpy.context.scene
        self._time_limit = scene.hitscan.physics.time_limit if time_limit is None else time_limit
        if not 0 < self._time_limit <= MAX_TIME_LIMIT:
            raise InputError(
                f"the time limit must be over 0 and up to {MAX_TIME_LIMIT:g} s, "
                f"not {self._time_limit:g}"
            )
        if not any(gravity_of(scene)):
            raise InputError("the scene has no gravity: switch it on in the Scene properties")
        self._grab: Grab | None = None
        self._clock = FixedStepClock()
        self._start_transforms: dict[int, TransformSnapshot] = {}
        self._start_poses: dict[int, PoseSnapshot] = {}
        self._has_timed_out, self._separates = False, separate_instances
        self._instances = InstanceDrop(())
        super().__init__(chosen)

    @property
    def grab(self) -> Grab | None:
        """The body that the mouse holds, or None. Setting it lets go of the one before."""
        return self._grab

    @grab.setter
    def grab(self, grab: Grab | None) -> None:
        if self._grab is not None:
            self._grab.let_go()
        self._grab = grab

    def _prepare(self, chosen: list[Object] | None) -> None:
        scene = self._scene
        start_state.end_stepping(scene)
        if self._separates and is_editable(scene):
            if chosen is None:
                chosen = [e for e in scene.objects if explicit_motion_type(e) == "dynamic"]
            self._instances = InstanceDrop(chosen)
            self._cleanup.callback(self._instances.close)
            self._instances.read()

    def _scattering(self) -> set[Object]:
        return self._instances.owners

    def _loose_instances(self) -> Steps[list[LooseInstance]]:
        meshes = self._auto_colliders.own.meshes
        yield from self._instances.find_shapes(mirror_of(self._scene), meshes)
        dynamic = self._dynamic_props
        if not (self._instances.instances or dynamic.props or dynamic.ragdolls.ragdolls):
            names = format_names(sorted(each.name for each in self._instances.owners))
            raise InputError(f"there is nothing to simulate: no instance of {names} is solid")
        return self._instances.instances

    def _begin(self, simulation: Simulation) -> None:
        if not simulation.has_ground:
            advice = "leave the floor out, or set its Motion to Static"
            if not self._scene.hitscan.physics.plain_meshes_collide:
                advice = "switch on Plain Meshes Collide, or set the floor's Motion to Static"
            raise InputError(f"there is nothing to land on: {advice}")
        self._start_transforms = {
            p.root.session_uid: TransformSnapshot.of(p.root) for p in self._dynamic_props.props
        }
        armatures = simulation.armatures(self._scene)
        self._start_poses = {each.session_uid: bone_snapshots.pose_of(each) for each in armatures}
        self._cleanup.callback(self._restore_transforms)
        self._cleanup.callback(setattr, live.state, "drop", None)
        self._clock, live.state.drop = FixedStepClock(), self

    def _place_bodies(self, simulation: Simulation) -> Steps[None]:
        for ragdoll in simulation.ragdolls:
            ragdoll.meet_ground()
        instances = simulation.bodies[simulation.instance_rows]
        return unbury(simulation.world, instances, simulation.bodies)

    def _restore_transforms(self) -> None:
        """Restore the props and the ragdolls to the poses that they had before the drop."""
        objects = objects_by_id(self._scene)
        for uid in self._start_transforms.keys() & objects.keys():
            self._start_transforms[uid].apply_to(objects[uid])
        for uid in self._start_poses.keys() & objects.keys():
            bone_snapshots.restore(objects[uid], self._start_poses[uid])
        self._start_transforms, self._start_poses = {}, {}

    def _fraction_done(self, simulation: Simulation) -> float:
        resting = simulation.states.is_sleeping | simulation.states.has_fallen
        return max(float(resting.mean()), min(simulation.seconds / self._time_limit, 1))

    def _step(self, simulation: Simulation) -> None:
        """Take one step. After a while, damp the jointed bodies, or they would swing for ever."""
        after, damping = DROP_JOINT_DAMPING
        if simulation.seconds <= after < simulation.seconds + DROP_TIME_STEP:
            sides = (
                each for joint in simulation.world.joints for each in (joint.body_a, joint.body_b)
            )
            for body in dict.fromkeys(each for each in sides if each and each.motion == "dynamic"):
                body.linear_damping = max(body.linear_damping, damping)
                body.angular_damping = max(body.angular_damping, damping)
        simulation.step(DROP_TIME_STEP)

    def _advance(self, simulation: Simulation, seconds: float) -> bool:
        deadline = time.perf_counter() + seconds
        while not (self._has_timed_out or simulation.world.is_at_rest):
            self._step(simulation)
            self._has_timed_out = simulation.seconds + DROP_TIME_STEP / 2 > self._time_limit
            if time.perf_counter() > deadline:
                break
        is_over = self._has_timed_out or bool(simulation.world.is_at_rest)
        simulation.read_states(poses=is_over)  # or the result would depend on where slices end
        return is_over

    def play(self, budget: float) -> bool:
        """Simulate up to real time, for about `budget` seconds at most, and pose the objects.

        Return whether anything was simulated.
        """
        simulation = self.simulation
        seconds = simulation.seconds
        for _ in self._clock.due_steps(DROP_TIME_STEP, budget):
            if self.grab is not None:
                self.grab.pull()
            if self.grab is not None or not simulation.world.is_at_rest:
                self._step(simulation)
        if simulation.seconds == seconds:
            return False
        simulation.read_states()
        with repairs_suspended(bpy.context.view_layer):
            simulation.pose_objects(self._scene)
            self._show_instances()
        return True

    def _show_instances(self) -> None:
        """Show the instances that fall at their simulated poses."""
        self._instances.show(self.simulation.world_matrices[self.simulation.instance_rows])

    def start_grab(self, region: Region, x: float, y: float) -> None:
        """Grab the dynamic body at a pixel of a region, if there is one."""
        self.grab = Grab.at(self.simulation, region, x, y)

    def apply(self) -> Steps[SimulationResult]:
        """Add the props' new colliders, leave the props at their simulated poses, and close the
        job.
        """
        result = yield from SimulationResult.of(self.simulation)
        scene = self._scene
        starts = self._start_transforms, self._start_poses
        self._restore_transforms()
        bpy.context.view_layer.update()
        result.colliders, warnings = yield from self._auto_colliders.apply()
        roots, joints = self.simulation.roots(scene), DroppedJoints(scene, self.simulation.joints)
        self._start_transforms, self._start_poses = starts  # so that `close` can undo a failed pose
        self.simulation.pose_objects(scene, also=lambda _root: True)
        self._show_instances()
        warnings += joints.apply()
        self._instances.keep()
        warnings += self._keep_ragdoll_poses()
        self._start_transforms, self._start_poses = {}, {}
        self.close()
        result.warnings += warnings + self._instances.warnings + self._pose_warnings(roots, result)
        return result

    def _keep_ragdoll_poses(self) -> list[str]:
        """Keep the ragdolls' constraints and actions off, and return warnings about their poses."""
        armatures = self.simulation.armatures(self._scene)
        found = {
            "bone constraints stay off to keep the pose, until you press Restore Rig": [
                each.name
                for each in armatures
                if bone_snapshots.keep_pose(each, self._start_poses[each.session_uid])
            ],
            "the action is set aside to keep the pose, until you press Restore Rig": [
                each.name for each in armatures if stash_action(each)
            ],
            "the bones' keyframes will undo the drop, unless it is keyed": [
                each.name for each in armatures if has_keyed_bones(each)
            ],
        }
        return [f"{text}: {format_names(names)}" for text, names in found.items() if names]

    def _pose_warnings(self, roots: list[Object], result: SimulationResult) -> list[str]:
        """Return warnings about props that are still moving, or whose new pose will not last."""
        scene = self._scene
        is_overridden = is_blender_simulating(scene) and (
            scene.frame_current > scene.rigidbody_world.point_cache.frame_start
        )
        found = {
            f"still moving when the time limit of {self._time_limit:g} s ran out": [
                each.object
                for each in result.bodies
                if self._has_timed_out and not (each.is_sleeping or each.has_fallen)
            ],
            "keyframes will undo the drop at the next change of frame, unless it is keyed": [
                each.name for each in roots if has_transform_keys(each)
            ],
            "Blender's own simulation hides the drop, except at its first frame": [
                each.name
                for each in roots
                if is_overridden and each.rigid_body and each.rigid_body.type == "ACTIVE"
            ],
        }
        return [
            f"{text}: {format_names([*dict.fromkeys(names)])}"
            for text, names in found.items()
            if names
        ]
