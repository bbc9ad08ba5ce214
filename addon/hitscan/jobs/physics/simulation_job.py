"""What Drop, Bake and the start of Step share: working a little at a time, and ending cleanly."""

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Self, TypeAlias

import bpy
from bpy.types import Object, Scene

from ...core import InputError
from ...core.geometry.transforms import quaternion_of, split_rotation
from ...errors import nearest_name
from ...scene.common.versions import is_editable
from ...scene.physics.dynamic_bodies import Cast
from ...scene.physics.surroundings import blender_paused
from ...scene.sync.mirror import mirror_of
from ..common.files import objects_named
from .auto_colliders import Outfit
from .simulation import Simulation

StageProgress: TypeAlias = Callable[[str, float], object]
"""A callback that takes the name of a job's present stage, and the fraction of it that is done."""

_TURN_SECONDS = 0.2


class BodyReport(NamedTuple):
    """Where one body has ended, in metres."""

    object: str
    position: list[float]
    rotation: list[float]
    mass: float
    is_sleeping: bool
    has_fallen: bool


@dataclass
class SimulationResult:
    """What a simulation did."""

    bodies: list[BodyReport] = field(default_factory=list)
    seconds: float = 0.0
    """Simulated."""
    is_at_rest: bool = False
    colliders: int = 0
    """How many were made."""
    frames: tuple[int, int] | None = None
    keys: int = 0
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, simulation: Simulation) -> "SimulationResult":
        """As far as a simulation has come."""
        states, placed = simulation.states, zip(simulation.bodies, simulation.worlds, strict=True)
        bodies = [
            BodyReport(
                body.name,
                (matrix[:3, 3] * simulation.unit).tolist(),
                quaternion_of(split_rotation(matrix[:3, :3])[0]).tolist(),
                float(body.mass),
                bool(states.is_sleeping[row]),
                bool(states.has_fallen[row]),
            )
            for row, (body, matrix) in enumerate(placed)
        ]
        is_at_rest = bool(simulation.world.is_at_rest)
        return cls(bodies, simulation.seconds, is_at_rest, warnings=simulation.warnings)


def named(objects: list[str], collections: list[str]) -> list[Object]:
    """The open scene's objects of these names, and the visible ones in these collections."""
    known = {each.name: each for each in bpy.context.scene.collection.children_recursive}
    for name in collections:
        if name not in known:
            hint = nearest_name(name, known)
            raise InputError(f"the scene has no collection named '{name}'{hint}")
    within = (each for name in collections for each in known[name].all_objects)
    return objects_named(objects) + [each for each in within if each.visible_get()]


def cast_of(scene: Scene, chosen: Iterable[Object] | None) -> Cast:
    """A cast that has at least one body."""
    if not is_editable(scene):
        raise InputError("the scene is linked from another file, or was set up by a newer Hitscan")
    mirror = mirror_of(scene)
    mirror.checked_world()
    cast = Cast(scene, mirror, chosen)
    if not cast.props:
        hint = (
            "no visible object is dynamic: set a prop's Motion to Dynamic, or choose props"
            if chosen is None
            else "choose objects that have faces or colliders"
        )
        raise InputError(f"there is nothing to simulate: {'; '.join(cast.warnings or [hint])}")
    return cast


class SimulationJob:
    """A job on the context's scene. Unless it is finished, closing it leaves no trace."""

    doing = "Simulating"
    is_timed = False

    def __init__(self, chosen: Iterable[Object] | None) -> None:
        self.simulation: Simulation | None = None
        """None while colliders are being fitted."""
        self._scene = bpy.context.scene
        self._undoing = contextlib.ExitStack()
        with self._undoing:  # which undoes at once, should any of this fail
            objects = None if chosen is None else list(chosen)
            self._prepare(objects)
            self._undoing.enter_context(blender_paused(self._scene))
            self._cast = cast_of(self._scene, objects)
            self._outfit = Outfit(self._scene, mirror_of(self._scene), self._cast)
            self._undoing.callback(self._outfit.close)
            self._undoing = self._undoing.pop_all()

    def _prepare(self, chosen: list[Object] | None) -> None:
        """Get the scene ready to be read."""

    def _begin(self, simulation: Simulation) -> None:
        """Take the simulation, before its first step."""

    def _advance(self, simulation: Simulation, seconds: float) -> bool:
        """Simulate for about so long by the clock, and return whether that was all."""
        raise NotImplementedError

    def _share(self, simulation: Simulation) -> float:
        """How much of the simulating is done."""
        raise NotImplementedError

    def apply(self) -> SimulationResult:
        """Put the result in the scene."""
        raise NotImplementedError

    @property
    def status(self) -> tuple[str, float]:
        """What it is doing, and how much of that is done."""
        if self.simulation is None:
            return "Fitting colliders", self._outfit.progress
        return self.doing, self._share(self.simulation)

    def wait_for_simulation(self, seconds: float) -> bool:
        """Wait at most so long for the colliders, and return whether there is a simulation."""
        if self.simulation is None and self._outfit.wait(seconds):
            scene = self._scene
            simulation = Simulation(
                scene, mirror_of(scene), self._cast, self._outfit, is_timed=self.is_timed
            )
            self._begin(simulation)
            self.simulation = simulation
        return self.simulation is not None

    def work(self, seconds: float) -> bool:
        """Work for about so long, and return whether it is ready to be finished."""
        return self.wait_for_simulation(seconds) and self._advance(self.simulation, seconds)

    def run_to_completion(
        self, progress: StageProgress = lambda _doing, _share: None
    ) -> SimulationResult:
        """Do all the work, finish and close."""
        with self:
            while not self.work(_TURN_SECONDS):
                progress(*self.status)
            return self.apply()

    def close(self) -> None:
        """Undo whatever was only for the time being."""
        self._undoing.close()
        bpy.context.view_layer.update()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()
