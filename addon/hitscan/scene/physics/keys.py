"""Writing runs of world matrices as keyframes."""

from typing import Any

import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core.runtime.arrays import Array
from ..common import fcurves
from ..common.transforms import CHANNELS
from . import bakes
from .poses import Rig, inverses, leans
from .settings import SAME_KEY, SHEAR


def _needed(values: Array, size: float) -> Array:
    """The frames at which a channel needs a key: the first, and both ends of each change."""
    if np.ptp(values) <= SAME_KEY * size:
        return np.zeros(1, int)
    rounded = values.astype(np.float32)
    changes = rounded[1:] != rounded[:-1]
    return np.flatnonzero(np.append(True, changes) | np.append(changes, False))


def _add_curves(own: Any, path: str, first: int, run: Array) -> int:
    total, size = 0, float(np.abs(run).max())
    for index, values in enumerate(run.T):
        frames = _needed(values, size)
        fcurves.add_curve(own, path, index, first + frames, values[frames])
        total += len(frames)
    return total


def _is_even(matrix: Array) -> bool:
    """Whether a matrix scales alike in all directions."""
    squares = matrix[:3, :3].T @ matrix[:3, :3]
    return bool(np.abs(3 * squares / squares.trace() - np.eye(3)).max() <= SHEAR)


def write(target: Object, first: int, worlds: Array, frames: Array) -> tuple[int, bool]:
    """Bake an object's world matrix at each frame from the first, given its parent frames.

    Returns how many keys that took, and whether they give the matrices exactly: no key can shear.
    """
    rig, held = Rig([target]), fcurves.keyed_paths(target).intersection(CHANNELS)
    own, [inverse] = bakes.begin(target), rig.parent_inverse
    if not _is_even(frames[0] @ inverse):
        inverse = inverses(frames[0])
        target.matrix_parent_inverse = Matrix(inverse.tolist())
    local = inverses(frames @ inverse) @ worlds
    location, rotation, scale, _ = (each[:, 0] for each in rig.channels(local[:, None]))
    runs = {path: np.array([getattr(target, path)[:]]) for path in sorted(held)}  # over any NLA
    runs |= {"location": location, rig.path: rotation}
    if np.abs(scale / target.scale[:] - 1).max() > SHEAR:
        runs["scale"] = scale
    total = sum(_add_curves(own, path, first, run) for path, run in runs.items())
    return total, not leans(local).any()
