"""The rigid body methods of `World`: stepping, reading the results, and saving and restoring."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...wording import format_count
from ..colliders.body import Body
from ..colliders.records import DYNAMIC, Bodies, Motions
from ..colliders.store import ColliderStore
from ..geometry.inputs import Numbers, as_instance, as_non_negative, as_vector
from ..geometry.surface import PhysicalMaterial
from ..runtime.arrays import Array, frozen
from ..settings import TIME_STEP_RANGE
from ..transactions import Gate, atomic
from .config import PhysicsConfig
from .events import Event, make_events
from .forces.field_set import NO_FIELDS, FieldSet
from .joints.store import JointStore, SavedJoints
from .records import ANCHOR_A, BLOCK, MAX_MANIFOLD_POINTS, NORMAL_FORCE, NULL_INDEX, SEPARATION
from .simulation import RigidBodySimulation


class BodyStates(NamedTuple):
    """The motion of several bodies, as arrays with one row for each body, in world space."""

    matrix: Array
    center_of_mass: Array
    linear_velocity: Array
    angular_velocity: Array
    is_sleeping: Array
    has_fallen: Array
    island: Array
    """A number that dynamic bodies which touch each other share; -1 for any other body."""


class ContactPoints(NamedTuple):
    """The points at which bodies touch, as arrays with one row for each point, in world space."""

    body_a: Array
    """The id of the first body. If one of the two is not dynamic, it is this one."""
    body_b: Array
    """The id of the second body."""
    point: Array
    """The position of the point on the surface of `body_a`."""
    normal: Array
    """The unit normal from `body_a` to `body_b`."""
    separation: Array
    """The gap along the normal, in metres. It is negative where the bodies overlap."""
    force: Array
    """The force along the normal, in newtons."""


@dataclass(frozen=True, eq=False)
class State:
    """A saved moment of one world's simulation, from `World.save_state`, for `restore_state`."""

    _store: ColliderStore
    _bodies: Bodies
    _motions: Motions
    _stale_slots: frozenset[int]
    _simulation: RigidBodySimulation
    _bodies_by_id: dict[int, Body]
    _gravity: Array
    _materials: list[PhysicalMaterial]
    _welds: dict[Body, tuple[Body | None, dict[Body, Array]]]
    """For each body with a weld: the body that it is in, and the offsets of those in it."""
    _joints: SavedJoints

    def __repr__(self) -> str:
        return f"<State of {format_count(len(self._bodies_by_id), 'body', 'bodies')}>"


def _rotate_rows(rotations: Array, vectors: Array) -> Array:
    """Return each row of `vectors` rotated by the unit quaternion (w, x, y, z) in the same row."""
    twice = 2 * np.cross(rotations[:, 1:], vectors)
    rotated: Array = vectors + rotations[:, :1] * twice + np.cross(rotations[:, 1:], twice)
    return rotated


class WorldDynamics:
    """The base class that gives `World` its methods for simulating rigid bodies."""

    _store: ColliderStore
    _joint_store: JointStore
    _gate: Gate
    _bodies: dict[int, Body]
    _simulation: RigidBodySimulation | None = None
    _gravity: Array
    _physics: PhysicsConfig
    _field_set: FieldSet = NO_FIELDS

    def _ensure_simulation(self) -> RigidBodySimulation:
        """Return the world's simulation, which is created on first use."""
        return self._simulation or self._create_simulation()

    @atomic
    def _create_simulation(self) -> RigidBodySimulation:
        self._gate.keep(self, "_simulation")
        self._simulation = RigidBodySimulation(self._store, self._bodies, self._joint_store)
        return self._simulation

    @property
    def gravity(self) -> Array:
        """The acceleration of gravity, in m/s². Setting it wakes every sleeping body."""
        return self._gravity

    @gravity.setter
    @atomic
    def gravity(self, gravity: Numbers) -> None:
        checked = frozen(as_vector(gravity, "gravity"))
        self._gate.keep(self)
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
        """Advance the simulation by `dt` seconds. Traces then see the bodies where they are.

        Ctrl+C is answered between ticks. A step that raises leaves the world as it was before.
        """
        dt, (min_dt, max_dt) = as_non_negative(dt, "the time step dt"), TIME_STEP_RANGE
        if not min_dt <= dt <= max_dt:
            raise InputError(
                f"the time step dt must be from {min_dt:g} to {max_dt:g} s, not {dt:g}"
            )
        if self._simulation is None or not self._simulation.is_idle:
            self._step(dt)

    @atomic
    def _step(self, dt: float) -> None:
        self._ensure_simulation().step(dt, self._gravity, self._physics, self._field_set)

    @atomic
    def _prepare_first_step(self, progress: Callable[[float], object]) -> None:
        """Do the slow set-up of the first step now. `progress` may raise to cancel it."""
        self._ensure_simulation().prepare(progress)

    @property
    def is_at_rest(self) -> bool:
        """Whether a step would move nothing: every body sleeps, or has fallen off the world."""
        with self._gate.turnstile:
            if self._simulation is None or self._store.has_changes:
                return not self._store.has_moving_bodies
            return not self._simulation.awake_count

    @property
    def events(self) -> list[Event]:
        """The contacts and overlaps that began or ended in the last step, in order."""
        with self._gate.turnstile:
            simulation = self._ensure_simulation()
            return [
                event
                for records in simulation.events
                for event in make_events(records, simulation.event_bodies)
            ]

    def states(self, bodies: Iterable[Body] | None = None) -> BodyStates:
        """Return the matrices, velocities and sleep states of `bodies`, or of all, as arrays."""
        with self._gate.turnstile:
            bodies = list(self._bodies.values() if bodies is None else bodies)
            for body in bodies:
                if not isinstance(body, Body) or self._bodies.get(body.id) is not body:
                    raise InputError(f"{body!r} is not a body of this world")
            matrices = self._store.bodies["matrix"][[body.slot for body in bodies]]
            motions = self._store.motions[[body.root.slot for body in bodies]]
            centres, is_dynamic = motions["position"].copy(), motions["motion_type"] == DYNAMIC
            if self._simulation is None or self._store.has_changes:
                for index, body in enumerate(bodies):
                    centre = body.center_of_mass if is_dynamic[index] else body.root.position
                    centres[index] = centre
        islands = np.where(is_dynamic, motions["island"], NULL_INDEX)
        velocities = motions["linear_velocity"].copy(), motions["angular_velocity"].copy()
        is_sleeping = is_dynamic & ~motions["is_awake"]
        return BodyStates(
            matrices, centres, *velocities, is_sleeping, motions["has_fallen"].copy(), islands
        )

    def contacts(self) -> ContactPoints:
        """Return the points at which bodies touch, sleeping ones too, as of the last step."""
        with self._gate.turnstile:
            simulation = self._ensure_simulation()
            contacts, fixtures = simulation.contacts, simulation.fixture_store.fixtures
            is_blocking = contacts["is_touching"] & (contacts["response"] == BLOCK)
            layers = [np.flatnonzero((contacts["fixture_a"] != NULL_INDEX) & is_blocking)]
            while len(layers[-1]):
                siblings = contacts["sibling"][layers[-1]]
                layers.append(siblings[siblings != NULL_INDEX])
            manifolds = np.concatenate(layers)
            points, heads = contacts["points"][manifolds], contacts["head"][manifolds]
            a = fixtures[contacts["fixture_a"][heads]]
            b = fixtures[contacts["fixture_b"][heads]]
            is_solved = np.arange(MAX_MANIFOLD_POINTS) < contacts["point_count"][manifolds, None]
            is_solved &= ~contacts["is_ghost"][manifolds, None]
            slops = np.minimum(a["slop"], b["slop"])
            is_near = points[:, :, SEPARATION] <= slops[:, None]
            rows, columns = np.nonzero(is_solved & (is_near | (points[:, :, NORMAL_FORCE] > 0)))
            points, poses = points[rows, columns], self._store.motions[a["root"][rows]]
            normals = _rotate_rows(poses["rotation"], contacts["normal"][manifolds[rows]])
        arms = _rotate_rows(poses["rotation"], points[:, ANCHOR_A : ANCHOR_A + 3])
        return ContactPoints(
            a["root_id"][rows],
            b["root_id"][rows],
            poses["position"] + arms,
            normals,
            points[:, SEPARATION],
            points[:, NORMAL_FORCE],
        )

    def save_state(self) -> State:
        """Return a copy of the bodies' poses, motions, contacts and joints, for `restore_state`."""
        with self._gate.turnstile:
            store, simulation = self._store, self._ensure_simulation().copy()
            copies = store.bodies.copy(), store.motions.copy(), frozenset(store.stale_slots)
            bodies = dict(self._bodies)
            materials = [body.material for body in bodies.values()]
            welds = {
                body: (body._welded_to, body._welded.copy())
                for body in bodies.values()
                if body._welded_to or body._welded
            }
            return State(
                store,
                *copies,
                simulation,
                bodies,
                self._gravity,
                materials,
                welds,
                self._joint_store.save(),
            )

    @atomic
    def restore_state(self, state: State) -> None:
        """Go back to a saved state. The same steps then give the same result, bit for bit.

        Settings, force fields, profiles, materials and voxels stay as they are now, and the next
        step uses them.
        """
        store = self._store
        if not isinstance(state, State) or state._store is not store:
            raise InputError("the state must come from this world's save_state()")
        slots = [body.slot for body in self._bodies.values()]
        if (
            state._bodies_by_id != self._bodies
            or (state._bodies["root_id"][slots] != store.bodies["root_id"][slots]).any()
        ):
            raise InputError("bodies have been added, removed or welded since the state was saved")
        self._joint_store.restore(state._joints)
        self._gate.keep(self, "_simulation")
        store.restore(slots, state._bodies, state._motions)
        store.stale_slots, self._simulation = set(state._stale_slots), state._simulation.copy()
        store.stale_slots |= self._simulation.fixture_store.roots_with_edited_voxels()
        for body, (parent, offsets) in state._welds.items():
            self._gate.keep(body, "_welded_to", "_welded")
            body._welded_to, body._welded = parent, offsets.copy()
        saved = zip(state._bodies["profile"][slots].tolist(), state._materials, strict=True)
        for body, (row, material) in zip(self._bodies.values(), saved, strict=True):
            if row != body.profile.row or material != body.material:
                store.stale_slots.add(body.slot)
        if not np.array_equal(state._gravity, self._gravity):
            store.wake_all()
