"""A world's force fields, packed for the kernels, and their part in a step."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np

from ...runtime.arrays import Array
from ...runtime.counters import new_counters
from ..records import SimulationArrays, Tick
from .field_forces import FieldArrays, FieldRecord, add_field_forces, wake_where_fields_differ
from .fields import CHOICES, ForceField

_COPIED = (
    "strength",
    "position",
    "axis",
    "flow",
    "damping",
    "inverse_square",
    "global_noise",
    "inflow",
    "rest_length",
    "size",
    "look_ahead",
)
"""The settings that a `FieldRecord` holds just as its `ForceField` does."""


def _pack(fields: Sequence[ForceField], scales: Array) -> FieldArrays:
    """Return fields as kernels take them. A surface with no faces is left out."""
    fields = [e for e in fields if not (e.shape == "surface" and e.mesh and e.mesh.is_empty)]
    records = FieldRecord.zeros(len(fields))
    points: list[tuple[float, ...]] = []
    normals: list[tuple[float, ...]] = []
    for record, field in zip(records, fields, strict=True):
        for name in _COPIED:
            record[name] = getattr(field, name)
        for name, choices in CHOICES.items():
            record[name] = choices.index(getattr(field, name))
        record["falloff"] = astuple(field.falloff)
        record["radial_falloff"] = astuple(field.radial_falloff)
        if field.shape == "surface" and field.mesh:
            record["mesh"] = field.mesh.address
        elif field.shape == "points":
            record["first_point"], record["point_count"] = len(points), len(field.points)
            points += field.points
            normals += field.normals or [field.axis] * len(field.points)
    sources = (np.array(each, float).reshape(-1, 3) for each in (points, normals))
    return FieldArrays(records, next(sources), next(sources), scales.reshape(-1, 1))


class FieldSet:
    """An immutable set of force fields, with the factor by which each body feels them."""

    def __init__(self, fields: tuple[ForceField, ...], scales: Array) -> None:
        self.fields, self.scales = fields, scales
        self.arrays = _pack(fields, scales)

    def __reduce__(self) -> tuple[object, ...]:
        return FieldSet, (self.fields, self.scales)  # a copy of a mesh has another address


NO_FIELDS = FieldSet((), np.ones(0))


class FieldStep:
    """The fields of one step, with the forces that the caller applied for the whole of it."""

    def __init__(self, field_set: FieldSet = NO_FIELDS) -> None:
        self._field_set, self._applied = field_set, np.zeros((0, 3))

    def followed_by(self, field_set: FieldSet, sim: SimulationArrays) -> "FieldStep":
        """Return the fields of the next step, after waking the bodies for which they differ."""
        old, step = self._field_set, FieldStep(field_set)
        if old is not field_set and (old.fields or field_set.fields):
            wake_where_fields_differ(sim, old.arrays, field_set.arrays, new_counters())
        if field_set.fields:
            step._applied = sim.motions["force"][sim.moving_bodies]
        return step

    def apply(self, sim: SimulationArrays, tick: Tick) -> None:
        """Give each awake body its force for one tick."""
        if self._field_set.fields:
            add_field_forces(sim, tick, self._field_set.arrays, self._applied)
