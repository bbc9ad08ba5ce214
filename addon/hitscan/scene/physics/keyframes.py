"""Writing a sequence of world matrices as an object's keyframes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core.runtime.arrays import Array
from ..common import fcurves
from ..common.transforms import TRANSFORM_CHANNELS
from . import bakes
from .poses import TransformDecomposer, are_sheared, invert_affine
from .settings import KEY_TOLERANCE, SHEAR_TOLERANCE


class _Curve(NamedTuple):
    """The keys of one component of a property, as rows of (frame, value)."""

    path: str
    component: int
    keys: Array


class Keyframes(NamedTuple):
    """The keys of one object's bake, which are not yet in the scene."""

    curves: list[_Curve]
    parent_inverse: Array | None
    """The parent inverse that the keys need, or None if the object's own will do."""
    is_exact: bool
    """Whether the keys reproduce the matrices. They do not if that needs shear."""

    @property
    def key_count(self) -> int:
        """The number of keys in all the curves."""
        return sum(len(each.keys) for each in self.curves)


def _key_frames(values: Array, size: float) -> Array:
    """Return the frames, as indices, that need a key: the first, and both ends of each change.

    A channel that varies by no more than `KEY_TOLERANCE` times `size` gets only the first.
    """
    if np.ptp(values) <= KEY_TOLERANCE * size:
        return np.zeros(1, int)
    rounded = values.astype(np.float32)
    changes = rounded[1:] != rounded[:-1]
    return np.flatnonzero(np.append(True, changes) | np.append(changes, False))


def _curves_of(path: str, first_frame: int, samples: Array) -> Iterator[_Curve]:
    """Yield an F-curve for each column of `samples`, whose rows are frames."""
    size = float(np.abs(samples).max())
    for index, values in enumerate(samples.T):
        frames = _key_frames(values, size)
        keys = np.column_stack([first_frame + frames, values[frames]])
        yield _Curve(path, index, keys.astype(np.float32))


def _is_uniform_scale(matrix: Array) -> bool:
    """Return whether a matrix scales equally in all directions."""
    squares = matrix[:3, :3].T @ matrix[:3, :3]
    return bool(np.abs(3 * squares / squares.trace() - np.eye(3)).max() <= SHEAR_TOLERANCE)


def compute_keyframes(
    target: Object, first_frame: int, world_matrices: Array, parent_matrices: Array
) -> Keyframes:
    """Return the keys that give an object world matrices, one for each frame from `first_frame` on.

    `parent_matrices` holds the object's `parent_matrix` at each frame. Nothing is changed.
    """
    decomposer = TransformDecomposer([target])
    keyed = fcurves.keyed_paths(target).intersection(TRANSFORM_CHANNELS)
    [inverse], new_inverse = decomposer.parent_inverse, None
    if not _is_uniform_scale(parent_matrices[0] @ inverse):
        inverse = new_inverse = invert_affine(parent_matrices[0])
    local = invert_affine(parent_matrices @ inverse) @ world_matrices
    location, rotation, scale, _ = (each[:, 0] for each in decomposer.decompose(local[:, None]))
    # Key every channel that was keyed before, so that no NLA strip shows through.
    samples_by_path = {path: np.array([getattr(target, path)[:]]) for path in sorted(keyed)}
    samples_by_path |= {"location": location, decomposer.path: rotation}
    if np.abs(scale / target.scale[:] - 1).max() > SHEAR_TOLERANCE:
        samples_by_path["scale"] = scale
    curves = [
        curve
        for path, samples in samples_by_path.items()
        for curve in _curves_of(path, first_frame, samples)
    ]
    return Keyframes(curves, new_inverse, not are_sheared(local).any())


def write_keyframes(target: Object, keyframes: Keyframes) -> None:
    """Give an object a bake with these keys. Blender must then rebuild its dependency graph."""
    curves = bakes.begin_bake(target)
    if keyframes.parent_inverse is not None:
        target.matrix_parent_inverse = Matrix(keyframes.parent_inverse.tolist())
    for each in keyframes.curves:
        fcurves.add_curve(curves, *each)
