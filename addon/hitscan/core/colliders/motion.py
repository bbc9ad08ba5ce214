"""The dynamics of a `Body`: its mass, its velocities, the forces on it, and its sleep."""

import dataclasses
from collections.abc import Callable
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from ...errors import InputError
from ..geometry.inputs import Numbers, as_choice, as_count, as_non_negative, as_number, as_vector
from ..geometry.mass import MassProperties, combine_mass_properties
from ..geometry.shape import MESH
from ..geometry.surface import PhysicalMaterial, as_material
from ..geometry.transforms import transform_points
from ..runtime.arrays import Array, frozen
from ..settings import MASS_RANGE, MAX_SPEED, PULL_SPRING
from ..transactions import Gate, atomic
from .parts import BodyPart
from .records import ALL_GROUPS, DYNAMIC, FALLBACK, SIMPLE, MotionRecord
from .store import ColliderStore

MotionType: TypeAlias = Literal["static", "kinematic", "dynamic"]
MOTION_TYPES: tuple[MotionType, ...] = get_args(MotionType)


def as_mass(value: Any) -> float:
    """Return `value` as a mass in kilograms. Raise InputError unless it is 0 or in `MASS_RANGE`."""
    mass, (min_mass, max_mass) = as_non_negative(value, "mass"), MASS_RANGE
    if mass and not min_mass <= mass <= max_mass:
        raise InputError(f"mass must be from {min_mass:g} to {max_mass:g} kg, not {mass:g}")
    return mass


def _as_velocity(value: Numbers, name: str) -> Array:
    """Return `value` as a vector. Raise InputError if any component is beyond `MAX_SPEED`."""
    velocity = as_vector(value, name)
    if (largest := np.abs(velocity).max()) > MAX_SPEED:
        raise InputError(f"{name} holds {largest:g}, beyond the limit of {MAX_SPEED:g}")
    return velocity


def _motion_property(field: str, check: Callable[[Any, str], Any], doc: str) -> Any:
    """Return a property for one field of a body's `MotionRecord`.

    Setting the property validates the value with `check(value, field)`, and wakes the body.
    """

    def read(body: "BodyDynamics") -> Any:
        with body._store.gate.turnstile:
            value = body._motion_record()[field]
            return frozen(value.copy()) if value.shape else value.item()

    @atomic
    def write(body: "BodyDynamics", value: Any) -> None:
        checked, record = check(value, field), body._wake()
        record[field] = checked
        if field in {"linear_velocity", "angular_velocity"}:
            record["has_kinematic_target"] = False

    return property(read, write, doc=doc)


def _locks_property(field: str, doc: str) -> Any:
    """Return a property of three booleans, which are True where a `MotionRecord`'s factor is 0."""

    def read(body: "BodyDynamics") -> tuple[bool, ...]:
        return tuple((body._motion_record()[field] == 0).tolist())

    @atomic
    def write(body: "BodyDynamics", locks: Numbers) -> None:
        flags = np.array(locks)
        if flags.shape != (3,) or flags.dtype.kind not in "biu":
            raise InputError(f"locks must be three booleans, for X, Y and Z, not {locks!r}")
        body._wake()[field] = flags == 0

    return property(read, write, doc=doc)


class BodyDynamics:
    """The base class that gives `Body` its mass, velocities, forces and sleep.

    A body that is welded into another shares all of those with its root.
    """

    __slots__ = ("_material",)
    name: str
    parts: tuple[BodyPart, ...]
    _slot: int
    _store: ColliderStore
    _material: PhysicalMaterial

    linear_velocity = _motion_property(
        "linear_velocity", _as_velocity, "The velocity of the body's centre of mass, in m/s."
    )
    angular_velocity = _motion_property(
        "angular_velocity", _as_velocity, "The body's angular velocity in world space, in rad/s."
    )
    linear_damping = _motion_property(
        "linear_damping",
        as_non_negative,
        "The rate, per second, at which the linear velocity decays.",
    )
    angular_damping = _motion_property(
        "angular_damping",
        as_non_negative,
        "The rate, per second, at which the angular velocity decays.",
    )
    gravity_scale = _motion_property(
        "gravity_scale", as_number, "The factor by which the world's gravity acts on the body."
    )
    rolling_resistance = _motion_property(
        "rolling_resistance",
        as_non_negative,
        "The resistance to rolling: about the steepest slope on which a round body stays put.",
    )
    can_sleep = _motion_property(
        "can_sleep", lambda value, _: bool(value), "Whether the body may fall asleep."
    )
    multiplies_surfaces = _motion_property(
        "multiplies_surfaces",
        lambda value, _: bool(value),
        "Whether friction and restitution are products, not averages, against another such body.",
    )
    collision_groups = _motion_property(
        "collision_groups",
        lambda value, name: as_count(value, name, 0, ALL_GROUPS),
        "A mask of 32 bits, all set at first. Two bodies meet only if they share a bit.",
    )
    linear_locks = _locks_property(
        "linear_factor", "Whether a dynamic body cannot move along the world's X, Y and Z."
    )
    angular_locks = _locks_property(
        "angular_factor", "Whether a dynamic body cannot rotate about the world's X, Y and Z."
    )

    @property
    def matrix(self) -> Array:
        """The 4 x 4 matrix from the body's space to the world's."""
        raise NotImplementedError

    @property
    def root(self) -> "BodyDynamics":
        """The outermost body that this one is welded into, or this body if it is not welded."""
        raise NotImplementedError

    @property
    def members(self) -> list[Any]:
        """A list of this body and all the bodies that are welded into it, at any depth."""
        raise NotImplementedError

    @property
    def _gate(self) -> Gate:
        return self._store.gate

    def _require_in_world(self) -> None:
        raise NotImplementedError

    def _motion_record(self) -> MotionRecord:
        """Return the motion record of the body's root. Raise InputError if the body was removed."""
        self._require_in_world()
        return self._store.motions[self.root._slot]

    def _wake(self) -> MotionRecord:
        """Wake the body's root, and return its motion record, which the caller may then change."""
        record, store = self._motion_record(), self._store
        store.gate.keep_rows(store.motions, self.root._slot)
        store.gate.keep(store, "has_changes")
        record["is_awake"], record["has_fallen"], record["sleep_timer"] = True, False, 0
        self._store.has_changes = True
        return record

    def _invalidate(self) -> MotionRecord:
        """Have the next step rebuild the root's fixtures; wake it, and return its motion record."""
        self._store.invalidate_fixtures(self.root._slot)
        return self._wake()

    @property
    def motion(self) -> MotionType:
        """The body's motion type: "static", "kinematic" or "dynamic".

        A kinematic body goes where it is put, or moves at its velocity, and pushes dynamic ones.
        """
        return MOTION_TYPES[int(self._motion_record()["motion_type"])]

    @motion.setter
    @atomic
    def motion(self, motion: MotionType) -> None:
        kind = MOTION_TYPES.index(as_choice(motion, MOTION_TYPES, "motion"))
        record = self._invalidate()
        if kind != record["motion_type"] and kind != DYNAMIC:
            record["linear_velocity"] = record["angular_velocity"] = 0
        self._gate.keep(self._store, "has_moving_bodies")
        record["motion_type"], self._store.has_moving_bodies = kind, True

    @property
    def material(self) -> PhysicalMaterial:
        """The physical material of each of the body's shapes that has none of its own."""
        return self._material

    @material.setter
    @atomic
    def material(self, material: PhysicalMaterial) -> None:
        self._gate.keep(self, "_material")
        self._material = as_material(material) or PhysicalMaterial()
        self._store.invalidate_fixtures(self._slot)

    def solid_parts(self) -> list[BodyPart]:
        """Return the parts that collide with other bodies in a simulation.

        Those are the parts that answer simple queries, less a dynamic body's meshes and voxels.
        """
        is_dynamic = self._motion_record()["motion_type"] == DYNAMIC
        return [
            part
            for part in self.parts
            if part.roles & (SIMPLE | FALLBACK)
            and not (is_dynamic and part.placed.shape.kind >= MESH)
        ]

    def mass_properties(self) -> MassProperties:
        """Return the mass, centre of mass and inertia, in world space, of the whole welded body.

        Members that are not solid, such as triggers, weigh nothing unless there are no others.
        """
        root = self.root
        solids: dict[bool, list[Any]] = {True: [], False: []}
        for body in root.members:
            matrix, parts = body.matrix, (part.placed for part in body.solid_parts())
            solids[body.profile.is_solid] += [
                (each.shape, matrix @ each.matrix, (each.material or body.material).density)
                for each in parts
                if each.shape.kind < MESH
            ]
        try:
            found = combine_mass_properties(solids[True] or solids[False])
        except InputError:
            raise InputError(
                f"'{root.name}' has no convex shape with a volume, so it cannot be dynamic: fit "
                "shapes to its mesh first"
            ) from None
        mass = self._motion_record()["mass_override"] or float(np.clip(found.mass, *MASS_RANGE))
        return found.at_mass(mass)

    @property
    def mass(self) -> float:
        """The body's mass in kilograms, or 0 unless it is dynamic.

        Setting a mass makes the body dynamic, and setting 0 makes it static.
        """
        return self.mass_properties().mass if self.motion == "dynamic" else 0.0

    @mass.setter
    @atomic
    def mass(self, mass: float) -> None:
        checked = as_mass(mass)
        self._wake()["mass_override"] = checked
        self.motion = "dynamic" if checked else "static"

    @property
    def center_of_mass(self) -> Array:
        """The position of the body's centre of mass in the world."""
        return frozen(self.mass_properties().center)

    @property
    def inertia(self) -> Array:
        """The body's 3 x 3 inertia tensor about its centre of mass, along the world's axes."""
        return frozen(self.mass_properties().inertia)

    @property
    def is_sleeping(self) -> bool:
        """Whether the body is dynamic and asleep: left out of the steps until it is disturbed."""
        record = self._motion_record()
        return bool(record["motion_type"] == DYNAMIC and not record["is_awake"])

    @is_sleeping.setter
    @atomic
    def is_sleeping(self, is_sleeping: bool) -> None:
        record = self._wake()
        if is_sleeping:
            record["is_awake"] = False
            record["linear_velocity"] = 0
            record["angular_velocity"] = 0

    @property
    def sleep_timer(self) -> float:
        """The number of seconds for which the body has been slow enough to sleep."""
        return float(self._motion_record()["sleep_timer"])

    @property
    def has_fallen(self) -> bool:
        """Whether the body fell off the world and was stopped. Moving or waking it clears this."""
        return bool(self._motion_record()["has_fallen"])

    def _require_dynamic(self) -> None:
        if self.motion != "dynamic":
            raise InputError(
                f"'{self.name}' is {self.motion}, so no force can move it: give it a mass"
            )

    def _moment_about_centre(self, vector: Array, point: Numbers) -> Array:
        """Return the moment of a force or an impulse at a world point; zero if `point` is None."""
        arm = np.zeros(3) if point is None else as_vector(point, "point") - self.center_of_mass
        return np.cross(arm, vector)

    @atomic
    def apply_force(self, force: Numbers, point: Numbers = None) -> None:
        """Apply a force, in newtons, throughout the next step.

        It acts at `point`, in world space, or else at the centre of mass.
        """
        force = as_vector(force, "force")
        self.apply_torque(self._moment_about_centre(force, point))
        self._motion_record()["force"] += force

    @atomic
    def apply_torque(self, torque: Numbers) -> None:
        """Apply a torque, in newton metres and world space, throughout the next step."""
        torque = as_vector(torque, "torque")
        self._require_dynamic()
        self._wake()["torque"] += torque

    @atomic
    def apply_impulse(self, impulse: Numbers, point: Numbers = None) -> None:
        """Change the body's velocities at once by an impulse, in newton seconds.

        It acts at `point`, in world space, or else at the centre of mass.
        """
        impulse = as_vector(impulse, "impulse")
        self._require_dynamic()
        linear = _as_velocity(self.linear_velocity + impulse / self.mass, "the new velocity")
        self.apply_angular_impulse(self._moment_about_centre(impulse, point))
        self.linear_velocity = linear

    @atomic
    def apply_angular_impulse(self, impulse: Numbers) -> None:
        """Add angular momentum to the body at once, in newton metre seconds and world space."""
        impulse = as_vector(impulse, "impulse")
        self._require_dynamic()
        self.angular_velocity = self.angular_velocity + np.linalg.solve(self.inertia, impulse)

    @atomic
    def pull(self, local_point: Numbers, target: Numbers) -> None:
        """Pull a point of the body toward `target` in the world, for a next step of up to 1/60 s.

        This is a mouse spring. It is critically damped, its force is limited, and it also damps the
        body's spin. With w the spring's rate, and r the arm from the centre of mass to the point:

            force = K^-1 (w² (target - point) - 2 w velocity),   K = 1/m + [r]^T I^-1 [r]
        """
        target, (rate, max_acceleration, spin_damping) = as_vector(target, "target"), PULL_SPRING
        self._require_dynamic()
        mass, centre, inertia = self.mass_properties()
        point = transform_points(self.matrix, as_vector(local_point, "local_point"))
        velocity = self.linear_velocity + np.cross(self.angular_velocity, point - centre)
        arm = np.cross(np.eye(3), point - centre)
        inverse_mass_matrix = np.eye(3) / mass + arm.T @ np.linalg.solve(inertia, arm)
        force = np.linalg.solve(
            inverse_mass_matrix, rate * (rate * (target - point) - 2 * velocity)
        )
        force *= (
            max_acceleration * mass / max(float(np.linalg.norm(force)), max_acceleration * mass)
        )
        self.apply_force(force, point)
        self.apply_torque(-spin_damping * inertia @ self.angular_velocity)


def override_material(material: PhysicalMaterial, **values: float | None) -> PhysicalMaterial:
    """Return `material` with its fields replaced by those of `values` that are not None."""
    given: dict[str, Any] = {name: value for name, value in values.items() if value is not None}
    return dataclasses.replace(material, **given) if given else material
