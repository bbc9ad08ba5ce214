"""The methods of `World` that push many bodies at once."""

from collections.abc import Iterable

import numpy as np

from ....errors import InputError
from ...colliders.body import Body
from ...colliders.records import DYNAMIC
from ...geometry.inputs import Numbers, as_array, as_instances, as_number, as_points
from ...runtime.arrays import Array
from ...transactions import atomic
from ..stepping import WorldDynamics
from .field_set import FieldSet
from .fields import ForceField


def _as_row_for_each(value: Numbers, name: str, count: int) -> Array:
    """Return one vector, or `count` of them, as finite rows of shape (count, 3)."""
    array = as_array(value, name)
    if array.shape == (3,):
        return np.broadcast_to(as_points(array[None], name), (count, 3))
    if len(rows := as_points(array, name)) != count:
        raise InputError(f"there are {count:,} bodies but {len(rows):,} {name}")
    return rows


class WorldForces(WorldDynamics):
    """The base class that gives `World` its force fields, and `apply_forces`."""

    def _own_bodies(self, bodies: Iterable[Body]) -> list[Body]:
        """Return `bodies` as a list. Raise InputError unless each is in this world."""
        listed = as_instances(bodies, Body, "bodies")
        for body in listed:
            if self._bodies.get(body.id) is not body:
                raise InputError(f"{body!r} is not a body of this world")
        return listed

    @atomic
    def apply_forces(
        self,
        bodies: Iterable[Body],
        forces: Numbers = None,
        *,
        points: Numbers = None,
        torques: Numbers = None,
    ) -> None:
        """Apply forces and torques, in world space, to dynamic bodies throughout the next step.

        Each array has a row for each body, or is one vector for all. A force acts at its point, or
        else at the centre of mass. A body may be listed many times. One that gets only zeros is
        left asleep.
        """
        bodies, store = self._own_bodies(bodies), self._store
        motions, count = store.motions, len(bodies)
        forces = _as_row_for_each((0, 0, 0) if forces is None else forces, "forces", count)
        torques = _as_row_for_each((0, 0, 0) if torques is None else torques, "torques", count)
        slots = np.array([body.root.slot for body in bodies], int)
        for index in np.flatnonzero(motions["motion_type"][slots] != DYNAMIC)[:1]:
            bodies[index]._require_dynamic()
        if points is not None:
            arms = _as_row_for_each(points, "points", count) - self._centres(bodies, slots)
            torques = torques + np.cross(arms, forces)
        pushed = slots[forces.any(axis=1) | torques.any(axis=1)]
        self._gate.keep_rows(motions, pushed)
        self._gate.keep(store, "has_changes")
        np.add.at(motions["force"], slots, forces)
        np.add.at(motions["torque"], slots, torques)
        motions["is_awake"][pushed], motions["has_fallen"][pushed] = True, False
        motions["sleep_timer"][pushed] = 0
        store.has_changes |= bool(len(pushed))

    def _centres(self, bodies: list[Body], slots: Array) -> Array:
        """Return the centres of mass of dynamic bodies, whose roots are in `slots`."""
        store = self._store
        centres: Array = store.motions["position"][slots]
        is_stale = store.motions["has_new_matrix"][slots]
        is_stale |= self._simulation is None or bool(store.stale_slots)
        for index in np.flatnonzero(is_stale).tolist():
            centres[index] = bodies[index].center_of_mass
        return centres

    @property
    def force_fields(self) -> tuple[ForceField, ...]:
        """The fields that act in every step. Setting them wakes the bodies whose force changes."""
        return self._field_set.fields

    @force_fields.setter
    @atomic
    def force_fields(self, fields: Iterable[ForceField]) -> None:
        checked = tuple(as_instances(fields, ForceField, "force_fields"))
        if checked != self._field_set.fields:
            self._replace_fields(FieldSet(checked, self._field_set.scales))

    @atomic
    def set_field_scale(self, bodies: Iterable[Body], scale: float) -> None:
        """Set the factor by which force fields act on some bodies. It starts at 1."""
        ids, old = [body.root.id for body in self._own_bodies(bodies)], self._field_set
        scales = np.ones(max(len(old.scales), max(ids, default=-1) + 1))
        scales[: len(old.scales)] = old.scales
        scales[ids] = as_number(scale, "scale")
        self._replace_fields(FieldSet(old.fields, scales))

    def _replace_fields(self, field_set: FieldSet) -> None:
        self._gate.keep(self, "_field_set")
        self._gate.keep(self._store, "has_changes")
        self._field_set, self._store.has_changes = field_set, True
