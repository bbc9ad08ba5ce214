"""Writing a sequence of world matrices as an object's keyframes."""

from typing import Any

import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core.runtime.arrays import Array
from ..common import fcurves
from ..common.transforms import TRANSFORM_CHANNELS
from . import bakes
from .poses import TransformDecomposer, are_sheared, invert_affine
from .settings import KEY_TOLERANCE, SHEAR_TOLERANCE


def _key_frames(values: Array, size: float) -> Array:
    """Return the frames, as indices, that need a key: the first, and both ends of each change.

    A channel that varies by no more than `KEY_TOLERANCE` times `size` gets only the first.
    """
    if np.ptp(values) <= KEY_TOLERANCE * size:
        return np.zeros(1, int)
    rounded = values.astype(np.float32)
    changes = rounded[1:] != rounded[:-1]
    return np.flatnonzero(np.append(True, changes) | np.append(changes, False))


def _add_curves(curves: Any, path: str, first_frame: int, samples: Array) -> int:
    """Add an F-curve for each column of `samples`, whose rows are frames. Return the key count."""
    total, size = 0, float(np.abs(samples).max())
    for index, values in enumerate(samples.T):
        frames = _key_frames(values, size)
        fcurves.add_curve(curves, path, index, first_frame + frames, values[frames])
        total += len(frames)
    return total


def _is_uniform_scale(matrix: Array) -> bool:
    """Return whether a matrix scales equally in all directions."""
    squares = matrix[:3, :3].T @ matrix[:3, :3]
    return bool(np.abs(3 * squares / squares.trace() - np.eye(3)).max() <= SHEAR_TOLERANCE)


def write_keyframes(
    target: Object, first_frame: int, world_matrices: Array, parent_matrices: Array
) -> tuple[int, bool]:
    """Bake world matrices into an object's keyframes, one for each frame from `first_frame` on.

    `parent_matrices` holds the object's `parent_matrix` at each frame. Returns (the number of keys,
    whether they reproduce the matrices exactly). They do not if that needs shear, which keys cannot
    hold.
    """
    decomposer = TransformDecomposer([target])
    keyed = fcurves.keyed_paths(target).intersection(TRANSFORM_CHANNELS)
    curves, [inverse] = bakes.begin_bake(target), decomposer.parent_inverse
    if not _is_uniform_scale(parent_matrices[0] @ inverse):
        inverse = invert_affine(parent_matrices[0])
        target.matrix_parent_inverse = Matrix(inverse.tolist())
    local = invert_affine(parent_matrices @ inverse) @ world_matrices
    location, rotation, scale, _ = (each[:, 0] for each in decomposer.decompose(local[:, None]))
    # Key every channel that was keyed before, so that no NLA strip shows through.
    samples_by_path = {path: np.array([getattr(target, path)[:]]) for path in sorted(keyed)}
    samples_by_path |= {"location": location, decomposer.path: rotation}
    if np.abs(scale / target.scale[:] - 1).max() > SHEAR_TOLERANCE:
        samples_by_path["scale"] = scale
    total = sum(
        _add_curves(curves, path, first_frame, samples) for path, samples in samples_by_path.items()
    )
    return total, not are_sheared(local).any()
