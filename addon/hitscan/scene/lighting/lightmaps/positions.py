"""Fingerprints of where a mesh's vertices are, which tell whether it has moved since a bake."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...common.arrays import positions_of

if TYPE_CHECKING:
    from ....core.runtime.arrays import Array

_TOLERANCE, _ROUNDING = 1e-3, 1e-6
"""How far a fingerprint may be off: in Blender units, and as a fraction of its largest number."""


class PositionFingerprints:
    """A maker of fingerprints for the items of one depsgraph, which reads each mesh once.

    A fingerprint is the vertices' mean in the world, and two sums of their offsets from that with
    weights that look random. So Apply Transform and Set Origin do not change it.
    """

    def __init__(self) -> None:
        self._moments: dict[int, Array] = {}

    def of(self, shown: Any) -> tuple[float, ...]:
        """Return the fingerprint of a mesh among `depsgraph.object_instances`."""
        if (key := shown.object.data.as_pointer()) not in self._moments:
            points = positions_of(shown.object.data).astype(float)
            mean = points.sum(axis=0) / max(len(points), 1)
            weights = np.cos(np.outer((1, 2**0.5), np.arange(len(points)) ** 2.0))
            self._moments[key] = np.column_stack([[mean, *weights @ (points - mean)], (1, 0, 0)])
        return (
            *(self._moments[key] @ np.array(shown.matrix_world)[:3].T).round(5).ravel().tolist(),
        )

    def has_moved(self, shown: Any, baked: tuple[float, ...]) -> bool:
        """Return whether a mesh's vertices are elsewhere than the fingerprint `baked` says."""
        if len(now := self.of(shown)) != len(baked):
            return False
        tolerance = _TOLERANCE + _ROUNDING * max(map(abs, now))
        return any(abs(a - b) > tolerance for a, b in zip(now, baked, strict=True))
