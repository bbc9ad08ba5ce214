"""Writing a sequence of world matrices as an object's keyframes."""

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


class Curve(NamedTuple):
    """The keys of one component of a property, as rows of (frame, value)."""

    path: str
    component: int
    keys: Array


class Keyframes(NamedTuple):
    """The keys of one object's bake, which are not yet in the scene."""

    curves: list[Curve]
    parent_inverse: Array | None
    """The parent inverse that the keys need, or None if the object's own will do."""
    is_exact: bool
    """Whether the keys reproduce the matrices. They do not if that needs shear."""

    @property
    def key_count(self) -> int:
        """The number of keys in all the curves."""
        return sum(len(each.keys) for each in self.curves)


def curves_of(path: str, first_frame: int, samples: Array) -> list[list[Curve]]:
    """Return each object's F-curves for samples of the shape (frames, objects, components).

    A curve has keys at the first frame and at both ends of each change. One that varies by no more
    than `KEY_TOLERANCE` of the property's largest value gets only the first.
    """
    values = np.ascontiguousarray(samples.transpose(1, 2, 0))
    lowest, highest = values.min(axis=2), values.max(axis=2)
    sizes = np.maximum(-lowest, highest).max(axis=1, keepdims=True)
    rounded, is_key = values.astype(np.float32), np.zeros(values.shape, bool)
    changes = rounded[..., 1:] != rounded[..., :-1]
    changes[highest - lowest <= KEY_TOLERANCE * sizes] = False
    is_key[..., 0], is_key[..., 1:] = True, changes
    is_key[..., :-1] |= changes
    frames = np.broadcast_to(first_frame + np.arange(len(samples), dtype=np.float32), values.shape)
    keys = np.column_stack([frames[is_key], rounded[is_key]])
    counts = is_key.sum(axis=2)
    ends = counts.cumsum().reshape(counts.shape)
    return [
        [Curve(path, index, keys[start:end]) for index, (start, end) in enumerate(spans)]
        for spans in np.stack([ends - counts, ends], axis=2).tolist()
    ]


def _covering_curves(target: Object, first_frame: int, own_paths: set[str]) -> list[Curve]:
    """Return one key for each other channel that was keyed, so that no NLA strip shows through."""
    keyed = fcurves.keyed_paths(target).intersection(TRANSFORM_CHANNELS) - own_paths
    return [
        curve
        for path in sorted(keyed)
        for curve in curves_of(path, first_frame, np.array([[getattr(target, path)[:]]]))[0]
    ]


def _are_uniform_scales(matrices: Array) -> Array:
    """Return a boolean for each of some matrices: whether it scales equally in all directions."""
    squares = matrices[:, :3, :3].swapaxes(1, 2) @ matrices[:, :3, :3]
    squares *= 3 / squares.trace(axis1=1, axis2=2)[:, None, None]
    are_uniform: Array = np.abs(squares - np.eye(3)).max(axis=(1, 2)) <= SHEAR_TOLERANCE
    return are_uniform


def compute_keyframes(
    target: Object, first_frame: int, world_matrices: Array, parent_matrices: Array
) -> Keyframes:
    """Return the keys that give an object world matrices, one for each frame from `first_frame` on.

    `parent_matrices` holds the object's `parent_matrix` at each frame. Nothing is changed.
    """
    decomposer = TransformDecomposer([target])
    [inverse], new_inverse = decomposer.parent_inverse, None
    if not _are_uniform_scales(parent_matrices[:1] @ inverse)[0]:
        inverse = new_inverse = invert_affine(parent_matrices[0])
    local = invert_affine(parent_matrices @ inverse) @ world_matrices
    location, rotation, scale, _ = decomposer.decompose(local[:, None])
    samples = {"location": location, decomposer.path: rotation}
    if np.abs(scale / target.scale[:] - 1).max() > SHEAR_TOLERANCE:
        samples["scale"] = scale
    curves = [e for path in samples for e in curves_of(path, first_frame, samples[path])[0]]
    curves += _covering_curves(target, first_frame, {*samples})
    return Keyframes(curves, new_inverse, not are_sheared(local).any())


def compute_rigid_keyframes(
    targets: list[Object], first_frame: int, world_matrices: Array, parent_matrices: Array
) -> list[Keyframes]:
    """Return what `compute_keyframes` would for each of many objects, far sooner.

    They must share a rotation mode and move rigidly, each in a parent space that stands still.
    `world_matrices` has the shape (frames, objects, 4, 4), and `parent_matrices` (objects, 4, 4).
    """
    decomposer = TransformDecomposer(targets)
    spaces, local = parent_matrices @ decomposer.parent_inverse, world_matrices
    if decomposer.has_parent.any():
        local = invert_affine(spaces) @ world_matrices
    locations, rotations = decomposer.decompose_rigid(local)
    paths = {"location", decomposer.path}
    return [
        Keyframes(moves + turns + _covering_curves(target, first_frame, paths), None, True)
        if is_plain
        else compute_keyframes(target, first_frame, world_matrices[:, row], parent_matrices[[row]])
        for row, (target, is_plain, moves, turns) in enumerate(
            zip(
                targets,
                _are_uniform_scales(spaces) & decomposer.has_own_scale(local[0]),
                curves_of("location", first_frame, locations),
                curves_of(decomposer.path, first_frame, rotations),
                strict=True,
            )
        )
    ]


def write_keyframes(target: Object, keyframes: Keyframes) -> None:
    """Give an object a bake with these keys. Blender must then rebuild its dependency graph."""
    curves = bakes.begin_bake(target)
    if keyframes.parent_inverse is not None:
        target.matrix_parent_inverse = Matrix(keyframes.parent_inverse.tolist())
    for each in keyframes.curves:
        fcurves.add_curve(curves, *each)
