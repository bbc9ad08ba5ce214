"""Exact snapshots of an object's transform. Importing this module does not load the core."""

import itertools
from typing import Any, NamedTuple

from bpy.types import Object
from mathutils import Matrix

from .units import rows_of

TRANSFORM_CHANNELS = {
    "location": 3,
    "rotation_euler": 3,
    "rotation_quaternion": 4,
    "rotation_axis_angle": 4,
    "scale": 3,
    "delta_location": 3,
    "delta_rotation_euler": 3,
    "delta_rotation_quaternion": 4,
    "delta_scale": 3,
}
"""The length of each of an object's transform properties. Files store them in this order."""

CHANNEL_COUNT = sum(TRANSFORM_CHANNELS.values())
"""The total number of floats in all of an object's transform properties."""


class TransformSnapshot(NamedTuple):
    """A bit-exact copy of an object's transform channels and parent inverse matrix."""

    channels: tuple[float, ...]
    """The values of the properties in `TRANSFORM_CHANNELS`, concatenated in that order."""
    parent_inverse: tuple[float, ...]
    """The 16 values of the parent inverse matrix, row by row."""

    @classmethod
    def of(cls, source: Object) -> "TransformSnapshot":
        """Return a snapshot of an object's current transform."""
        channels = (value for name in TRANSFORM_CHANNELS for value in getattr(source, name)[:])
        return cls(tuple(channels), sum(rows_of(source.matrix_parent_inverse), ()))

    @classmethod
    def load(cls, stored: Any) -> "TransformSnapshot":
        """Return the snapshot that a `StoredTransform` property group holds."""
        return cls(stored.channels[:], stored.parent_inverse[:])

    def store(self, stored: Any) -> None:
        """Write this snapshot into a `StoredTransform` property group."""
        stored.channels, stored.parent_inverse = self

    def apply_to(self, target: Object) -> None:
        """Set an object's transform channels and parent inverse from this snapshot."""
        values = iter(self.channels)
        for name, length in TRANSFORM_CHANNELS.items():
            setattr(target, name, tuple(itertools.islice(values, length)))
        rows = [self.parent_inverse[first : first + 4] for first in range(0, 16, 4)]
        target.matrix_parent_inverse = Matrix(rows)
