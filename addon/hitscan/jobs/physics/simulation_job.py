"""The base of Drop, Bake and the start of Step: jobs that simulate a little at a time."""

import contextlib
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import bpy
from bpy.types import Object, Scene

from ...core import InputError
from ...core.geometry.transforms import quaternion_from_matrix
from ...errors import did_you_mean
from ...formats.messages import format_names
from ...garbage import garbage_collector_paused
from ...scene.common.versions import is_editable
from ...scene.physics.dynamic_bodies import DynamicProps
from ...scene.physics.environment import rigid_body_world_paused
from ...scene.physics.joined_props import joined_props
from ...scene.physics.joint_objects import with_props_for_joints
from ...scene.sync.mirror import mirror_in_steps, mirror_of
from ...steps import SlicedWork, Status, Steps, complete, map_steps
from ..common.files import objects_named
from .auto_colliders import AutoColliders
from .instances import LooseInstance
from .joints import JointReport
from .mesh_shapes import split_stretches
from .simulation import Simulation, build_simulation

_SLICE_SECONDS = 0.2
"""The seconds of work between two progress reports of `run_to_completion`."""


class BodyReport(NamedTuple):
    """The final state of one body, in metres and kilograms. The field names are JSON keys."""

    object: str
    position: list[float]
    rotation: list[float]
    mass: float
    is_sleeping: bool
    has_fallen: bool
    instance: int | None = None
    """The body's number among its object's instances, or None if it is the object itself."""
    bone: str | None = None
    """For a body of a ragdoll, whose `object` is the armature, the name of its bone."""


@dataclass
class SimulationResult:
    """The final state of a simulation, and what it added to the scene."""

    bodies: list[BodyReport] = field(default_factory=list)
    seconds: float = 0.0
    """The simulated time."""
    is_at_rest: bool = False
    colliders: int = 0
    """The number of colliders that were made."""
    frames: tuple[int, int] | None = None
    """The first and last frames of a bake; None for any other job."""
    keys: int = 0
    warnings: list[str] = field(default_factory=list)
    joints: list[JointReport] = field(default_factory=list)

    @classmethod
    def of(cls, simulation: Simulation) -> Steps["SimulationResult"]:
        """Return a result with the present state of a simulation's bodies."""
        states, matrices = simulation.states, simulation.world_matrices
        positions = (matrices[:, :3, 3] * simulation.unit).tolist()
        rotations = split_stretches(matrices)[0][:, :3, :3]
        bones = [(each.name, bone) for each in simulation.ragdolls for bone in each.bone_names]
        names = [(e.name, None) for e in simulation.bodies[: simulation.instance_rows.stop]] + bones
        numbers = [None] * len(simulation.uids) + simulation.instance_numbers + [None] * len(bones)

        def report_on(row: int) -> BodyReport:
            return BodyReport(
                names[row][0],
                positions[row],
                quaternion_from_matrix(rotations[row]).tolist(),
                simulation.mass_of(row),
                bool(states.is_sleeping[row]),
                bool(states.has_fallen[row]),
                numbers[row],
                names[row][1],
            )

        bodies = yield from map_steps("Reading poses", report_on, range(len(simulation.bodies)))
        is_at_rest = bool(simulation.world.is_at_rest)
        return cls(
            bodies,
            simulation.seconds,
            is_at_rest,
            warnings=simulation.warnings,
            joints=simulation.joints.reports(),
        )


def find_objects(objects: list[str], collections: list[str]) -> list[Object]:
    """Return the open scene's named objects, and the visible objects of the named collections."""
    known = {each.name: each for each in bpy.context.scene.collection.children_recursive}
    for name in collections:
        if name not in known:
            hint = did_you_mean(name, known)
            raise InputError(f"the scene has no collection named '{name}'{hint}")
    members = (each for name in collections for each in known[name].all_objects)
    return objects_named(objects) + [each for each in members if each.visible_get()]


def set_plain_meshes_collide(collide: bool) -> None:
    """Set whether the open scene's objects with no rigid body are obstacles, if it is editable."""
    if is_editable(scene := bpy.context.scene):
        scene.hitscan.physics.plain_meshes_collide = collide


def set_fields_move_all(move: bool) -> None:
    """Set whether the open scene's fields move props with no rigid body, if it is editable."""
    if is_editable(scene := bpy.context.scene):
        scene.hitscan.physics.fields_move_all = move


def find_dynamic_props(
    scene: Scene, chosen: Iterable[Object] | None, scattering: Collection[Object] = ()
) -> Steps[DynamicProps]:
    """Return the props to simulate: the chosen objects, or with None the scene's dynamic ones.

    The `scattering` objects stay, while their instances fall. Raise InputError if nothing would
    move, or if the scene cannot be edited or read.
    """
    if not is_editable(scene):
        raise InputError("the scene is linked from another file, or was set up by a newer Hitscan")
    mirror = yield from mirror_in_steps(scene)
    mirror.checked_world()
    dynamic_props = DynamicProps(scene, mirror, chosen, scattering)
    if not (dynamic_props.props or dynamic_props.ragdolls.ragdolls or scattering):
        hint = (
            "no visible object is dynamic: set a prop's Motion to Dynamic, or choose props"
            if chosen is None
            else "choose objects that have faces or colliders"
        )
        raise InputError(
            f"there is nothing to simulate: {'; '.join(dynamic_props.warnings or [hint])}"
        )
    return dynamic_props


class SimulationJob:
    """A simulation of the context's scene that runs on Blender's main thread, in short slices.

    Call `work` until it returns True, and then do the steps of `apply`. Closing a job that was not
    applied leaves the scene as it was.
    """

    activity = "Simulating"
    """The words for what the job does, in its progress reports."""
    follows_timeline = False
    """Whether the simulation goes through the scene's frames and follows its animation."""
    steps_simulation = True
    """Whether the job steps `simulation`, and does not build it only to see that it can."""

    def __init__(self, chosen: Iterable[Object] | None) -> None:
        self.simulation: Simulation | None = None
        """The simulation, or None while the scene is still being read or colliders fitted."""
        self._scene = bpy.context.scene
        self._cleanup = contextlib.ExitStack()
        self._setup = SlicedWork(
            self._set_up(None if chosen is None else with_props_for_joints(chosen))
        )

    def _set_up(self, chosen: list[Object] | None) -> Steps[None]:
        """Read the scene, fit the colliders that are missing, and build `simulation`."""
        scene = self._scene
        joined = [] if chosen is None else joined_props(scene, chosen)
        chosen = chosen and chosen + joined
        self._prepare(chosen)
        self._cleanup.enter_context(rigid_body_world_paused(scene))
        self._dynamic_props = yield from find_dynamic_props(scene, chosen, self._scattering())
        if joined:
            names = format_names([each.name for each in joined])
            text = "the dynamic props that are joined to the chosen ones move with them"
            self._dynamic_props.warnings.append(f"{text}: {names}")
        self._auto_colliders = AutoColliders(mirror_of(scene))
        self._cleanup.callback(self._auto_colliders.close)
        yield from self._auto_colliders.find(
            scene, self._dynamic_props, as_blender=self.follows_timeline
        )
        instances = yield from self._loose_instances()
        with garbage_collector_paused():  # it would scan the new bodies again and again
            simulation = yield from build_simulation(
                scene,
                self._dynamic_props,
                self._auto_colliders,
                instances,
                follows_timeline=self.follows_timeline,
            )
            self._begin(simulation)
            yield from self._place_bodies(simulation)
            if self.steps_simulation:
                yield from simulation.prepare()
        self.simulation = simulation

    def _prepare(self, chosen: list[Object] | None) -> None:
        """Get the scene ready to be read."""

    def _scattering(self) -> Collection[Object]:
        """Return the objects whose instances move in their place."""
        return ()

    def _loose_instances(self) -> Steps[list[LooseInstance]]:
        """Return the instances of those objects, with their shapes."""
        yield from ()
        return []

    def _begin(self, simulation: Simulation) -> None:
        """Check and set up the new simulation, before its first step."""

    def _place_bodies(self, simulation: Simulation) -> Steps[None]:
        """Move any bodies that are not to start where they are."""
        yield from ()

    def _advance(self, simulation: Simulation, seconds: float) -> bool:
        """Simulate for about `seconds` of real time, and return whether the simulation is over."""
        raise NotImplementedError

    def _fraction_done(self, simulation: Simulation) -> float:
        """Return the fraction of the simulation that is done."""
        raise NotImplementedError

    def apply(self) -> Steps[SimulationResult]:
        """Put the result in the scene, and return a description of it."""
        raise NotImplementedError

    @property
    def status(self) -> Status:
        """The name of the job's present stage, and the fraction of that stage that is done."""
        if self.simulation is None:
            return self._setup.status
        return Status(self.activity, self._fraction_done(self.simulation))

    def wait_for_simulation(self, seconds: float) -> bool:
        """Set the simulation up for about `seconds`. Return whether `simulation` now exists."""
        return self._setup.work(seconds)

    def work(self, seconds: float) -> bool:
        """Work for about `seconds` of real time, and return whether the job is ready to apply."""
        return self.wait_for_simulation(seconds) and self._advance(self.simulation, seconds)

    def run_to_completion(
        self, report: Callable[[Status], object] = lambda _status: None
    ) -> SimulationResult:
        """Do all the work while reporting progress, then apply and close the job."""
        with self:
            while not self.work(_SLICE_SECONDS):
                report(self.status)
            return complete(self.apply(), report)

    def close(self) -> None:
        """Stop any fitting, and undo the job's temporary changes to the scene."""
        self._setup.close()
        self._cleanup.close()
        bpy.context.view_layer.update()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()
