"""The side of a world that moves: stepping it, reading it, and going back."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ..colliders.body import Body
from ..colliders.records import DYNAMIC
from ..colliders.store import ColliderStore
from ..geometry.inputs import Numbers, as_instance, as_size, as_vector
from ..runtime.arrays import Array, frozen
from ..settings import SLOP, STEP_RANGE
from ..wording import counted
from .config import PhysicsConfig
from .events import Event, as_events
from .records import BLOCK, FORCE, NONE, ON_A, POINTS, SEPARATION
from .simulation import Simulation


class BodyStates(NamedTuple):
    """A row for each body. `island` is a number that bodies which touch share, or -1."""

    matrix: Array
    center_of_mass: Array
    linear_velocity: Array
    angular_velocity: Array
    is_sleeping: Array
    has_fallen: Array
    island: Array


class ContactPoints(NamedTuple):
    """A row for each point. Bodies are given by id, and the normal points from a to b."""

    body_a: Array
    body_b: Array
    point: Array
    normal: Array
    separation: Array
    force: Array
    """Along the normal, in newtons."""


@dataclass(frozen=True, eq=False)
class State:
    """A moment of one world, from `World.save_state`."""

    _store: ColliderStore
    _bodies: Array
    _motions: Array
    _reshaped: frozenset[int]
    _simulation: Simulation
    _members: dict[int, Body]

    def __repr__(self) -> str:
        return f"<State of {counted(len(self._members), 'body', 'bodies')}>"


def _rotated(rotations: Array, vectors: Array) -> Array:
    twice = 2 * np.cross(rotations[:, 1:], vectors)
    turned: Array = vectors + rotations[:, :1] * twice + np.cross(rotations[:, 1:], twice)
    return turned


class Stepping:
    """A `World`'s rigid bodies."""

    _store: ColliderStore
    _bodies: dict[int, Body]
    _simulation: Simulation | None = None
    _gravity: Array
    _physics: PhysicsConfig

    def _simulated(self) -> Simulation:
        self._simulation = self._simulation or Simulation(self._store, self._bodies)
        return self._simulation

    @property
    def gravity(self) -> Array:
        """In m/s². Setting it wakes every body."""
        return self._gravity

    @gravity.setter
    def gravity(self, gravity: Numbers) -> None:
        checked = frozen(as_vector(gravity, "gravity"))
        with self._store.gate.turnstile:
            self._gravity = checked
            if self._simulation:
                self._store.wake_all()

    @property
    def physics(self) -> PhysicsConfig:
        """The settings of the simulation."""
        return self._physics

    @physics.setter
    def physics(self, config: PhysicsConfig) -> None:
        self._physics = as_instance(config, PhysicsConfig, "physics")

    def step(self, dt: float = 1 / 60) -> None:
        """Move the bodies on by some seconds. Traces then see them where they are."""
        dt, (least, most) = as_size(dt, "the time step dt"), STEP_RANGE
        if not least <= dt <= most:
            raise InputError(f"the time step dt must be from {least:g} to {most:g} s, not {dt:g}")
        with self._store.gate.writing():
            self._simulated().step(dt, self._gravity, self._physics)

    @property
    def is_at_rest(self) -> bool:
        """Whether a step would move nothing: every body sleeps, or has fallen off the world."""
        with self._store.gate.turnstile:
            if self._simulation is None or self._store.is_stirred:
                return not self._store.has_movers
            return not self._simulation.awake

    @property
    def events(self) -> list[Event]:
        """The contacts and overlaps that began or ended in the last step, in order."""
        with self._store.gate.turnstile:
            simulation = self._simulated()
            return [
                event for each in simulation.events for event in as_events(each, simulation.known)
            ]

    def states(self, bodies: Iterable[Body] | None = None) -> BodyStates:
        """The motion of these bodies, or of all, as arrays."""
        with self._store.gate.turnstile:
            bodies = list(self._bodies.values() if bodies is None else bodies)
            for body in bodies:
                if not isinstance(body, Body) or self._bodies.get(body.id) is not body:
                    raise InputError(f"{body!r} is not a body of this world")
            matrices = self._store.bodies["matrix"][[body.slot for body in bodies]]
            motions = self._store.motions[[body.root.slot for body in bodies]]
            centres, is_dynamic = motions["position"].copy(), motions["kind"] == DYNAMIC
            if self._simulation is None or self._store.is_stirred:
                for index, body in enumerate(bodies):
                    centre = body.center_of_mass if is_dynamic[index] else body.root.position
                    centres[index] = centre
        islands = np.where(is_dynamic, motions["island"], NONE)
        velocities = motions["linear"].copy(), motions["angular"].copy()
        is_sleeping = is_dynamic & ~motions["is_awake"]
        return BodyStates(
            matrices, centres, *velocities, is_sleeping, motions["has_fallen"].copy(), islands
        )

    def contacts(self) -> ContactPoints:
        """The points at which bodies touch or press, sleeping ones too, as of the last step."""
        with self._store.gate.turnstile:
            simulation = self._simulated()
            pool, fixtures = simulation.contacts, simulation.rigging.fixtures
            blocks = pool["is_touching"] & (pool["response"] == BLOCK)
            heads = sides = np.flatnonzero((pool["a"] != NONE) & blocks)
            pairs = [(heads, sides)]
            while len(sides):
                has_more = pool["sibling"][sides] != NONE
                heads, sides = heads[has_more], pool["sibling"][sides[has_more]]
                pairs.append((heads, sides))
            heads, sides = np.concatenate(pairs, axis=1)
            points = pool["points"][sides]
            a = fixtures[pool["a"][heads]]
            b = fixtures[pool["b"][heads]]
            is_real = np.arange(POINTS) < pool["count"][sides, None]
            is_real &= ~pool["is_shielded"][sides, None]
            slops = SLOP * np.minimum(a["margin"], b["margin"])
            is_near = points[:, :, SEPARATION] <= slops[:, None]
            rows, columns = np.nonzero(is_real & (is_near | (points[:, :, FORCE] > 0)))
            points, poses = points[rows, columns], self._store.motions[a["root"][rows]]
            normals = _rotated(poses["rotation"], pool["normal"][sides[rows]])
        places = poses["position"] + _rotated(poses["rotation"], points[:, ON_A : ON_A + 3])
        return ContactPoints(
            a["id"][rows], b["id"][rows], places, normals, points[:, SEPARATION], points[:, FORCE]
        )

    def save_state(self) -> State:
        """All that the next steps depend on, but for the world's settings and the materials."""
        with self._store.gate.turnstile:
            store, simulation = self._store, self._simulated().copy()
            copies = store.bodies.copy(), store.motions.copy(), frozenset(store.reshaped)
            return State(store, *copies, simulation, dict(self._bodies))

    def restore_state(self, state: State) -> None:
        """Go back to a saved moment. The same steps then give the same result, bit for bit."""
        with self._store.gate.writing():
            store = self._store
            if not isinstance(state, State) or state._store is not store:
                raise InputError("the state must come from this world's save_state()")
            slots = [body.slot for body in self._bodies.values()]
            if (
                state._members != self._bodies
                or (state._bodies["root"][slots] != store.bodies["root"][slots]).any()
            ):
                raise InputError(
                    "bodies have been added, removed or welded since the state was saved"
                )
            store.restore(slots, state._bodies, state._motions)
            store.reshaped, self._simulation = set(state._reshaped), state._simulation.copy()
            store.reshaped |= self._simulation.rigging.edited_roots()
