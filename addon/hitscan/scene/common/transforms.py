"""An object's transform, bit for bit, to put back later. Nothing here loads the core."""

import itertools
from typing import Any, NamedTuple

from bpy.types import Object
from mathutils import Matrix

from .units import rows_of

CHANNELS = {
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
"""Each property that places an object, with its length. Files hold them in this order."""

CHANNEL_COUNT = sum(CHANNELS.values())


class Transform(NamedTuple):
    """All that places an object within its parent."""

    channels: tuple[float, ...]
    parent_inverse: tuple[float, ...]

    @classmethod
    def of(cls, source: Object) -> "Transform":
        """An object's, as it is now."""
        channels = (value for name in CHANNELS for value in getattr(source, name)[:])
        return cls(tuple(channels), sum(rows_of(source.matrix_parent_inverse), ()))

    @classmethod
    def load(cls, stored: Any) -> "Transform":
        """The one that a `StoredTransform` holds."""
        return cls(stored.channels[:], stored.parent_inverse[:])

    def store(self, stored: Any) -> None:
        """Keep it in a `StoredTransform`."""
        stored.channels, stored.parent_inverse = self

    def give(self, target: Object) -> None:
        """Make it an object's."""
        values = iter(self.channels)
        for name, length in CHANNELS.items():
            setattr(target, name, tuple(itertools.islice(values, length)))
        rows = [self.parent_inverse[first : first + 4] for first in range(0, 16, 4)]
        target.matrix_parent_inverse = Matrix(rows)
