"""The bones of an exported character, with their animations, and the weights of its meshes."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.runtime.arrays import Array
from .settings import BONE_STRETCH


class ExportAnimation(NamedTuple):
    """An action, sampled at every frame."""

    name: str
    times: Array
    """The time of each sample in seconds, from 0."""
    poses: Array
    """The 4x4 matrix of each bone in the skeleton's space at each time: (times, bones, 4, 4)."""


@dataclass(frozen=True, eq=False)
class ExportSkeleton:
    """An armature's bones, parents first, in a space that has its axes and is in metres."""

    frame: Array
    """The 4x4 matrix from the skeleton's space to the scene's, which has no scale."""
    names: list[str]
    parents: list[int]
    """The index of each bone's parent, or -1 for a root."""
    rest: Array
    """The 4x4 matrix of each bone in the rest pose, in which the meshes are bound."""
    pose: Array
    """The 4x4 matrix of each bone at the current frame."""
    animations: list[ExportAnimation]

    @cached_property
    def all_poses(self) -> Array:
        """The bones' matrices in the current pose, and then at each time of each animation."""
        return np.concatenate([[self.pose], *(each.poses for each in self.animations)])

    @cached_property
    def stretched_bones(self) -> set[str]:
        """The names of the bones that have a non-uniform scale in the pose or in any animation."""
        scales = np.linalg.svd(self.all_poses[..., :3, :3], compute_uv=False)
        is_stretched = (np.ptp(scales, axis=-1) > BONE_STRETCH * scales[..., 0]).any(axis=0)
        return set(itertools.compress(self.names, is_stretched))

    def relative_to_parents(self, matrices: Array) -> Array:
        """Return bones' matrices, (..., bones, 4, 4), each in the space of the bone's parent."""
        is_root = np.less(self.parents, 0)[:, None, None]
        parents = np.where(is_root, np.eye(4), matrices[..., self.parents, :, :])
        relative: Array = np.linalg.pinv(parents) @ matrices  # a bone may be scaled to nothing
        return relative


class BoneWeights(NamedTuple):
    """The bones that move each vertex of a skinned mesh, as two arrays of shape (vertices, k)."""

    bones: Array
    """The bones' indices in the skeleton, the heaviest first. One past the last means no bone."""
    weights: Array
    """The bones' weights, which add up to 1 for each vertex."""


def decompose(matrices: Array) -> tuple[Array, Array, Array]:
    """Return the (translations, quaternions as x y z w, scales) of 4x4 matrices, without shear.

    For a rotation R with the quaternion q, the matrix below is 4 q q^T. Its row with the largest
    diagonal entry is the best conditioned multiple of q (Shepperd's method).
    """
    linear = matrices[..., :3, :3]
    scales = np.linalg.norm(linear, axis=-2)
    scales[..., 0] *= np.where(np.linalg.det(linear) < 0, -1, 1)
    r = linear / np.where(scales == 0, 1, scales)[..., None, :]
    trace, transposed = np.trace(r, axis1=-2, axis2=-1), r.swapaxes(-1, -2)
    outer = np.empty(matrices.shape)
    outer[..., :3, :3] = r + transposed + (1 - trace)[..., None, None] * np.eye(3)
    outer[..., 3, :3] = outer[..., :3, 3] = (r - transposed)[..., [2, 0, 1], [1, 2, 0]]
    outer[..., 3, 3] = 1 + trace
    best = outer.diagonal(axis1=-2, axis2=-1).argmax(axis=-1)
    rows = np.take_along_axis(outer, best[..., None, None], axis=-2)[..., 0, :]
    return matrices[..., :3, 3], rows / np.linalg.norm(rows, axis=-1, keepdims=True), scales
