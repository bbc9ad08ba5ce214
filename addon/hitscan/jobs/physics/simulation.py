"""A scene's bodies in motion. A simulation keeps no reference to Blender's data."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...core import Body, InputError
from ...core.dynamics.stepping import BodyStates
from ...core.geometry.transforms import affine_matrix
from ...core.runtime.arrays import Array
from ...formats.messages import error_context, format_names
from ...scene.physics.dynamic_bodies import DynamicProps
from ...scene.physics.environment import frame_seconds
from ...scene.physics.poses import PoseWriter, evaluated_world_matrix, invert_affine, parent_matrix
from ...scene.physics.settings import MAX_POSITION, MIN_POSE_CHANGE
from ...scene.sync.mirror import Mirror, mirror_in_steps
from ...steps import Steps, map_steps
from ...tasks import on_thread
from ...wording import format_count
from .auto_colliders import AutoColliders
from .fields import SimulatedFields
from .instances import LooseInstance
from .readback import matrix_reader
from .timeline import Timeline, objects_by_id
from .world_builder import PhysicsWorldBuilder

_revisions = itertools.count()


def _describe(names: Array, mask: Array) -> str:
    """Return the bodies that a mask picks, in words. Instances share a name, and are counted."""
    totals, picked = Counter(names.tolist()), names[mask].tolist()
    whole = [name for name in picked if totals[name] == 1]
    shared = [name for name in picked if totals[name] > 1]
    parts = [format_names(whole)] if whole else []
    if shared:
        owners = format_names([*dict.fromkeys(shared)])
        parts.append(f"{format_count(len(shared), 'instance')} of {owners}")
    return ", and ".join(parts)


class Simulation:
    """A physics world built from a scene, with the poses of its dynamic objects.

    Get one from `build_simulation`. If it follows the timeline, it goes frame by frame and follows
    the scene's animation. Otherwise everything but the dynamic bodies stands still. Its arrays
    have a row for each dynamic prop, then one for each instance that falls, and then those of
    the ragdolls' bodies.
    """

    def __init__(
        self,
        scene: Scene,
        mirror: Mirror,
        dynamic_props: DynamicProps,
        builder: PhysicsWorldBuilder,
        instances: list[LooseInstance],
    ) -> None:
        depsgraph = bpy.context.evaluated_depsgraph_get()
        roots = [p.root for p in dynamic_props.props]
        self.bodies = builder.dynamic_bodies
        self.world, self.has_ground, self.unit = builder.world, builder.has_ground, mirror.unit
        self.uids = [each.session_uid for each in roots]
        self.instance_numbers = [each.number for each in instances]
        self.instance_rows = slice(len(roots), len(roots) + len(instances))
        self.ragdolls = builder.ragdolls
        self.scene_id, self.seconds = scene.session_uid, 0.0
        self.frame = scene.frame_current if builder.follows_timeline else None
        """The frame that has been simulated, wherever the scene's own is; None in a Drop."""
        self.joints = builder.joints
        self._fields = SimulatedFields(
            scene,
            self.world,
            dynamic_props.props,
            self.bodies,
            [
                (each.armature, ragdoll.bodies)
                for each, ragdoll in zip(
                    dynamic_props.ragdolls.ragdolls, self.ragdolls, strict=True
                )
            ],
            follows_timeline=builder.follows_timeline,
        )
        self.revision = next(_revisions)
        """A number that changes whenever `states` is read, and that no other simulation shares."""
        self.world_matrices = np.array(
            [evaluated_world_matrix(each, depsgraph) for each in roots]
            + [each.matrix for each in instances]
            + [
                affine_matrix(body.matrix[:3, :3], body.position / self.unit)
                for body in self.bodies[self.instance_rows.stop :]
            ]
        )
        """Each dynamic object's world matrix in Blender's units. It is replaced, never edited."""
        self.parent_matrices = np.reshape([parent_matrix(e, depsgraph) for e in roots], (-1, 4, 4))
        """The matrix of each dynamic prop's parent space. It too is replaced, never edited."""
        self._states: BodyStates | None = None
        self.is_dormant = np.zeros(len(self.bodies), bool)
        """Whether each body started asleep, and has not been woken since."""

        self._setup_warnings = dynamic_props.warnings + mirror.warnings + builder.warnings
        self._values, self._obstacle_watch = builder.values, builder.obstacle_watch()
        self._read_matrices = matrix_reader(self.world, self.bodies)
        self._to_units = np.array([[1 / self.unit]] * 3 + [[1.0]])
        self._shown_matrices = self._read_matrices()
        in_metres = self.world_matrices / self._to_units
        self._object_offsets = invert_affine(self._shown_matrices) @ in_metres
        scales = np.linalg.norm(self._shown_matrices[:, :3, :3], axis=1).max(axis=1)
        self._jitter = np.full(self._shown_matrices.shape, MIN_POSE_CHANGE)
        self._jitter[:, :3, :3] *= scales[:, None, None]
        self._has_diverged = np.zeros(len(self.bodies), bool)
        self._pose_writer: PoseWriter | None = None
        self._posed = self.world_matrices, self.parent_matrices
        self._nested = [
            (
                row,
                prop.parent_index,
                invert_affine(self.world_matrices[prop.parent_index]) @ self.parent_matrices[row],
            )
            for row, prop in enumerate(dynamic_props.props)
            if prop.parent_index is not None
        ]
        self.timeline = (
            Timeline(scene, dynamic_props.props, builder, self.unit, self._fields)
            if builder.follows_timeline
            else None
        )

    @property
    def states(self) -> BodyStates:
        """The bodies' states at the last `read_states`, or else when they were first asked for."""
        self._states = self._states or self.world.states(self.bodies)
        return self._states

    @property
    def is_animated(self) -> bool:
        """Whether any body depends on the scene's frame."""
        return self.timeline is not None and self.timeline.is_animated

    @property
    def loosely_placed_rows(self) -> set[int]:
        """The rows of the props whose parent space may move, or that animation may scale."""
        animated = self.timeline.animated_rows if self.timeline else ()
        return {*animated, *(row for row, _, _ in self._nested)}

    @property
    def warnings(self) -> list[str]:
        """Warnings about what was left out, and about bodies that have fallen off or diverged."""
        found = {
            "what fell off the scene was stopped below it": self.states.has_fallen,
            "what could not be simulated was left at its last good pose": self._has_diverged,
        }
        names = np.array([body.name for body in self.bodies], object)
        noticed = self._obstacle_watch.warnings if self._obstacle_watch else []
        return (
            self._setup_warnings
            + [warning for each in self.ragdolls for warning in each.warnings]
            + self.joints.warnings
            + self._fields.warnings
            + noticed
            + [f"{text}: {_describe(names, mask)}" for text, mask in found.items() if mask.any()]
        )

    def apply_initial_state(self, rows: Iterable[int]) -> None:
        """Give the bodies at `rows` the velocities, or the sleep, that they start with."""
        for row in rows:
            body, values = self.bodies[row], self._values[row]
            if any(values.linear_velocity + values.angular_velocity) and body.motion == "dynamic":
                with error_context(f"'{body.name}' cannot be simulated"):
                    body.linear_velocity = np.multiply(values.linear_velocity, self.unit)
                    body.angular_velocity = values.angular_velocity
            if values.starts_asleep and values.can_sleep and body.motion == "dynamic":
                body.is_sleeping = self.is_dormant[row] = True

    def start_ragdolls(self, scene: Scene) -> None:
        """Give the ragdolls that have taken over already the velocities that they start with.

        For the speed of their animation, the scene visits the frame before.
        """
        pairs = zip(self.ragdolls, self.armatures(scene), strict=True)
        if moving := [(each, armature) for each, armature in pairs if each.needs_earlier_pose]:
            frame = scene.frame_current
            scene.frame_set(frame - 1)
            try:
                for ragdoll, armature in moving:
                    ragdoll.note_earlier_pose(armature, frame_seconds(scene))
            finally:
                scene.frame_set(frame)
        for ragdoll in self.ragdolls:
            ragdoll.apply_initial_state()

    def _dormant_bodies(self) -> Iterator[Body]:
        """Yield the bodies that started asleep, and still are."""
        for row in np.flatnonzero(self.is_dormant).tolist():
            self.is_dormant[row] = self.bodies[row].is_sleeping
            if self.is_dormant[row]:
                yield self.bodies[row]

    def mass_of(self, row: int) -> float:
        """Return a body's mass in kilograms, or 0 while it follows its animation."""
        body, is_keyed = self.bodies[row], self.timeline and self.timeline.has_keyed_settings
        is_known = body.motion == "dynamic" and not is_keyed
        return (is_known and self._values[row].mass) or float(body.mass)

    def prepare(self) -> Steps[None]:
        """Build the bodies' collision geometry on another thread, so the first step is short."""
        return on_thread("Preparing bodies", self.world._prepare_first_step)

    def step(self, seconds: float) -> None:
        """Advance the physics by `seconds`, without changing the scene's frame."""
        self._fields.follow_bodies()
        self.world.step(seconds)
        self.seconds += seconds
        self.joints.note_breaks(self.frame, self.seconds)
        if self._obstacle_watch is not None:
            self._obstacle_watch.after_step()

    def step_frame(self, scene: Scene) -> None:
        """Advance by one frame. The scene goes to its next frame only if something is animated."""
        self.frame += 1
        for seconds in self.timeline.steps_of_frame(scene, self._dormant_bodies()):
            self.step(seconds)
        if carried := self.timeline.parent_matrices:
            self.parent_matrices = self.parent_matrices.copy()
            self.parent_matrices[[*carried]] = [*carried.values()]

    def read_states(self, *, poses: bool = True) -> None:
        """Update `states` and, with `poses`, do `read_poses`."""
        self._states, self.revision = self.world.states(self.bodies), next(_revisions)
        self.is_dormant &= self.states.is_sleeping
        if poses:
            self.read_poses()

    def read_poses(self) -> None:
        """Update `world_matrices` and `parent_matrices` from the physics world.

        A body that has barely moved, or has diverged, keeps its last pose.
        """
        matrices = self._read_matrices()
        rows = np.flatnonzero(
            ~(np.abs(matrices - self._shown_matrices) <= self._jitter).all((1, 2))
        )
        moved = matrices[rows]
        if len(rows) and not np.abs(moved).max() < MAX_POSITION:
            self._has_diverged[rows] |= ~(np.abs(moved) < MAX_POSITION).all(axis=(1, 2))
        if self._has_diverged.any():
            rows = rows[~self._has_diverged[rows]]
            moved = matrices[rows]
        if not len(rows):
            return
        self._shown_matrices[rows], self.world_matrices = moved, self.world_matrices.copy()
        self.world_matrices[rows] = moved @ self._object_offsets[rows] * self._to_units
        self.parent_matrices = self.parent_matrices.copy() if self._nested else self.parent_matrices
        for row, above, offset in self._nested:
            self.parent_matrices[row] = self.world_matrices[above] @ offset

    def roots(self, scene: Scene) -> list[Object]:
        """Return the dynamic objects, in the order of `bodies`. Raise if one has been deleted."""
        objects = objects_by_id(scene)
        for uid, body in zip(self.uids, self.bodies, strict=False):
            if uid not in objects:
                raise InputError(f"'{body.name}' was removed while it was being simulated")
        return [objects[uid] for uid in self.uids]

    def armatures(self, scene: Scene) -> list[Object]:
        """Return the armature of each of `ragdolls`. Raise if one has been deleted."""
        objects = objects_by_id(scene) if self.ragdolls else {}
        for each in self.ragdolls:
            if each.uid not in objects:
                raise InputError(f"'{each.name}' was removed while it was being simulated")
        return [objects[each.uid] for each in self.ragdolls]

    def pose_objects(self, scene: Scene, also: Callable[[Object], bool] | None = None) -> None:
        """Pose the objects that have moved since they were last posed, and any that `also` picks.

        With `also`, every ragdoll that has taken over is posed too.
        """
        (worlds, parents), count = self._posed, len(self.uids)
        has_moved = (self.world_matrices != worlds)[:count] | (self.parent_matrices != parents)
        wanted = has_moved.any(axis=(1, 2))
        if count and (also is not None or wanted.any()):
            roots = self.roots(scene)
            wanted |= [also is not None and also(each) for each in roots]
            self._pose_writer = self._pose_writer or PoseWriter(roots)
            self._pose_writer.write(roots, self.world_matrices, self.parent_matrices, wanted)
        for ragdoll, armature in zip(self.ragdolls, self.armatures(scene), strict=True):
            if (
                also is not None
                or (self.world_matrices[ragdoll.rows] != worlds[ragdoll.rows]).any()
            ):
                ragdoll.pose(armature, self.world_matrices)
        self._posed = self.world_matrices, self.parent_matrices


def build_simulation(
    scene: Scene,
    dynamic_props: DynamicProps,
    auto_colliders: AutoColliders,
    instances: list[LooseInstance],
    *,
    follows_timeline: bool,
) -> Steps[Simulation]:
    """Return a new simulation of a scene, in which `dynamic_props` and `instances` move."""
    mirror = yield from mirror_in_steps(scene)
    builder = PhysicsWorldBuilder(
        scene,
        mirror,
        auto_colliders,
        follows_timeline=follows_timeline,
        has_rigid_bodies=dynamic_props.has_rigid_bodies,
    )
    yield from map_steps("Adding dynamic bodies", builder.add_prop, dynamic_props.props)
    yield from builder.add_instances(instances)
    yield from builder.add_ragdolls(dynamic_props.ragdolls)
    yield from builder.add_remaining()
    yield from builder.add_constraints()
    return Simulation(scene, mirror, dynamic_props, builder, instances)
