"""The side of a body that moves: its mass, its velocities, the forces on it, and its sleep."""

import dataclasses
from collections.abc import Callable
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from ...errors import InputError
from ..geometry.inputs import Numbers, as_number, as_size, as_vector, one_of
from ..geometry.mass import MassProperties, combined
from ..geometry.shape import MESH
from ..geometry.surface import PhysicalMaterial, as_material
from ..geometry.transforms import transform_points
from ..runtime.arrays import AnyRecord, Array, frozen
from ..settings import MASS_RANGE, MAX_SPEED, PULL
from .parts import Part
from .records import DYNAMIC, FALLBACK, SIMPLE
from .store import ColliderStore

Motion: TypeAlias = Literal["static", "kinematic", "dynamic"]
MOTIONS: tuple[Motion, ...] = get_args(Motion)


def as_mass(value: Any) -> float:
    """A mass in kilograms, or 0."""
    mass, (least, most) = as_size(value, "mass"), MASS_RANGE
    if mass and not least <= mass <= most:
        raise InputError(f"mass must be from {least:g} to {most:g} kg, not {mass:g}")
    return mass


def _as_velocity(value: Numbers, name: str) -> Array:
    velocity = as_vector(value, name)
    if (most := np.abs(velocity).max()) > MAX_SPEED:
        raise InputError(f"{name} holds {most:g}, beyond the limit of {MAX_SPEED:g}")
    return velocity


def _setting(field: str, name: str, check: Callable[[Any, str], Any], meaning: str) -> Any:
    """A property that is one field of the body's motion. Setting it wakes the body."""

    def read(body: "Moving") -> Any:
        with body._store.gate.turnstile:
            value = body._record()[field]
            return frozen(value.copy()) if value.shape else value.item()

    def write(body: "Moving", value: Any) -> None:
        checked = check(value, name)
        with body._store.gate.turnstile:
            body._stirred()[field] = checked
            body._record()["is_driven"] &= field not in {"linear", "angular"}

    return property(read, write, doc=meaning)


class Moving:
    """A `Body`'s motion. One that is welded into another shares that one's."""

    __slots__ = ("_material",)
    name: str
    parts: tuple[Part, ...]
    _slot: int
    _store: ColliderStore
    _material: PhysicalMaterial

    linear_velocity = _setting("linear", "linear_velocity", _as_velocity, "Of its centre, in m/s.")
    angular_velocity = _setting("angular", "angular_velocity", _as_velocity, "In radians a second.")
    linear_damping = _setting("linear_damping", "linear_damping", as_size, "A rate, per second.")
    angular_damping = _setting("angular_damping", "angular_damping", as_size, "A rate, per second.")
    gravity_scale = _setting("gravity_scale", "gravity_scale", as_number, "Times the world's.")
    rolling_resistance = _setting(
        "rolling_resistance", "rolling_resistance", as_size, "About the slope that it stays on."
    )
    can_sleep = _setting("can_sleep", "can_sleep", lambda value, _: bool(value), "Whether it may.")

    @property
    def matrix(self) -> Array:
        """From the body's space to the world's."""
        raise NotImplementedError

    @property
    def root(self) -> "Moving":
        """The body that this one is welded into, or else itself."""
        raise NotImplementedError

    @property
    def members(self) -> list[Any]:
        """This body, and all that are welded into it."""
        raise NotImplementedError

    def _require_in_world(self) -> None:
        raise NotImplementedError

    def _record(self) -> AnyRecord:
        self._require_in_world()
        return self._store.motions[self.root._slot]

    def _stirred(self) -> AnyRecord:
        """The record, now awake. The caller holds the turnstile."""
        record = self._record()
        record["is_awake"], record["has_fallen"], record["sleep_timer"] = True, False, 0
        self._store.is_stirred = True
        return record

    def _reshaped(self) -> AnyRecord:
        self._store.note_reshaped(self.root._slot)
        return self._stirred()

    @property
    def motion(self) -> Motion:
        """A kinematic body goes where it is put, or at its velocity, and pushes dynamic ones."""
        return MOTIONS[int(self._record()["kind"])]

    @motion.setter
    def motion(self, motion: Motion) -> None:
        kind = MOTIONS.index(one_of(motion, MOTIONS, "motion"))
        with self._store.gate.turnstile:
            record = self._reshaped()
            if kind != record["kind"] and kind != DYNAMIC:
                record["linear"] = record["angular"] = 0
            record["kind"], self._store.has_movers = kind, True

    @property
    def material(self) -> PhysicalMaterial:
        """That of every shape that has none of its own."""
        return self._material

    @material.setter
    def material(self, material: PhysicalMaterial) -> None:
        with self._store.gate.turnstile:
            self._material = as_material(material) or PhysicalMaterial()
            self._store.note_reshaped(self._slot)

    def solid_parts(self) -> list[Part]:
        """Those that collide with other bodies. A dynamic body's meshes and voxels do not."""
        is_dynamic = self._record()["kind"] == DYNAMIC
        return [
            part
            for part in self.parts
            if part.roles & (SIMPLE | FALLBACK)
            and not (is_dynamic and part.placed.shape.kind >= MESH)
        ]

    def mass_properties(self) -> MassProperties:
        """Of the whole that this body is part of, along the world's axes."""
        root, solids = self.root, []
        for body in root.members:
            matrix, parts = body.matrix, (part.placed for part in body.solid_parts())
            solids += [
                (each.shape, matrix @ each.matrix, (each.material or body.material).density)
                for each in parts
                if each.shape.kind < MESH
            ]
        try:
            found = combined(solids)
        except InputError:
            raise InputError(
                f"'{root.name}' has no convex shape with a volume, so it cannot be dynamic: fit "
                "shapes to its mesh first"
            ) from None
        mass = self._record()["chosen_mass"] or float(np.clip(found.mass, *MASS_RANGE))
        return found.at_mass(mass)

    @property
    def mass(self) -> float:
        """In kilograms; 0 unless it is dynamic. Setting it makes it dynamic, or at 0 static."""
        return self.mass_properties().mass if self.motion == "dynamic" else 0.0

    @mass.setter
    def mass(self, mass: float) -> None:
        checked = as_mass(mass)
        with self._store.gate.turnstile:
            self._record()["chosen_mass"] = checked
            self.motion = "dynamic" if checked else "static"

    @property
    def center_of_mass(self) -> Array:
        """In the world."""
        return frozen(self.mass_properties().center)

    @property
    def inertia(self) -> Array:
        """3 x 3, about its centre of mass, along the world's axes."""
        return frozen(self.mass_properties().inertia)

    @property
    def is_sleeping(self) -> bool:
        """Whether it is dynamic, and left out of the steps until something disturbs it."""
        record = self._record()
        return bool(record["kind"] == DYNAMIC and not record["is_awake"])

    @is_sleeping.setter
    def is_sleeping(self, is_sleeping: bool) -> None:
        with self._store.gate.turnstile:
            record = self._stirred()
            if is_sleeping:
                record["is_awake"], record["linear"], record["angular"] = False, 0, 0

    @property
    def sleep_timer(self) -> float:
        """For how many seconds it has been slow enough to sleep."""
        return float(self._record()["sleep_timer"])

    @property
    def has_fallen(self) -> bool:
        """Whether it fell off the world, and was stopped. Moving it or waking it clears that."""
        return bool(self._record()["has_fallen"])

    def _require_dynamic(self) -> None:
        if self.motion != "dynamic":
            raise InputError(
                f"'{self.name}' is {self.motion}, so no force can move it: give it a mass"
            )

    def _moment(self, push: Array, point: Numbers) -> Array:
        arm = np.zeros(3) if point is None else as_vector(point, "point") - self.center_of_mass
        return np.cross(arm, push)

    def apply_force(self, force: Numbers, point: Numbers = None) -> None:
        """Push throughout the next step, in newtons, at a point of the world or else the centre."""
        force = as_vector(force, "force")
        with self._store.gate.turnstile:
            self.apply_torque(self._moment(force, point))
            self._record()["force"] += force

    def apply_torque(self, torque: Numbers) -> None:
        """Twist throughout the next step, in newton metres."""
        torque = as_vector(torque, "torque")
        with self._store.gate.turnstile:
            self._require_dynamic()
            self._stirred()["torque"] += torque

    def apply_impulse(self, impulse: Numbers, point: Numbers = None) -> None:
        """Strike at once, in newton seconds, at a point of the world or else the centre."""
        impulse = as_vector(impulse, "impulse")
        with self._store.gate.turnstile:
            self._require_dynamic()
            linear = _as_velocity(self.linear_velocity + impulse / self.mass, "the new velocity")
            self.apply_angular_impulse(self._moment(impulse, point))
            self.linear_velocity = linear

    def apply_angular_impulse(self, impulse: Numbers) -> None:
        """Add angular momentum at once."""
        impulse = as_vector(impulse, "impulse")
        with self._store.gate.turnstile:
            self._require_dynamic()
            self.angular_velocity = self.angular_velocity + np.linalg.solve(self.inertia, impulse)

    def pull(self, local_point: Numbers, target: Numbers) -> None:
        """Draw a point of the body toward one of the world, for a next step of up to 1/60 s.

        The force is that of a damped spring on what the point weighs, within a limit.
        """
        target, (rate, strongest, drag) = as_vector(target, "target"), PULL
        with self._store.gate.turnstile:
            self._require_dynamic()
            mass, centre, inertia = self.mass_properties()
            point = transform_points(self.matrix, as_vector(local_point, "local_point"))
            velocity = self.linear_velocity + np.cross(self.angular_velocity, point - centre)
            arm = np.cross(np.eye(3), point - centre)
            give = np.eye(3) / mass + arm.T @ np.linalg.solve(inertia, arm)
            force = np.linalg.solve(give, rate * (rate * (target - point) - 2 * velocity))
            force *= strongest * mass / max(float(np.linalg.norm(force)), strongest * mass)
            self.apply_force(force, point)
            self.apply_torque(-drag * inertia @ self.angular_velocity)


def with_surface(material: PhysicalMaterial, **values: float | None) -> PhysicalMaterial:
    """A material, with those of its values changed that are given."""
    given: dict[str, Any] = {name: value for name, value in values.items() if value is not None}
    return dataclasses.replace(material, **given) if given else material
