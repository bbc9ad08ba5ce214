"""Poses as 4 x 4 matrices, and rotations as (w, x, y, z) quaternions."""

import math

import numpy as np

from ...errors import InputError
from ..runtime.arrays import Array, frozen
from ..settings import EVEN_SCALE, MIN_SCALE
from .inputs import Numbers, as_direction, as_matrix, as_vector

IDENTITY = frozen(np.eye(4))


def rotation_matrix(rotation: Numbers) -> Array:
    """The 3 x 3 matrix of a quaternion, which need not have length 1."""
    w, x, y, z = as_direction(rotation, "rotation (w, x, y, z)", 4).tolist()
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
            [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
            [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
        ]
    )


def quaternion_of(rotation: Array) -> Array:
    """The quaternion of a 3 x 3 rotation, with w not negative.

    Sums and differences of the matrix's entries give 4 q q^T; its largest row is the best
    conditioned multiple of q.
    """
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation.tolist()
    outer = np.array(
        [
            [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
            [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
            [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
            [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
        ]
    )
    best = outer[np.argmax(outer.diagonal())]
    quaternion: Array = best / math.copysign(np.linalg.norm(best), best[0])
    return quaternion


def split_rotation(linear: Array) -> tuple[Array, Array]:
    """Split a 3 x 3 matrix into a rotation, and the scale, shear or mirror applied before it.

    This is the polar decomposition. A mirror is counted as one in X.
    """
    mirror = np.array([-1.0 if np.linalg.det(linear) < 0 else 1.0, 1.0, 1.0])
    left, _, right = np.linalg.svd(linear * mirror)
    left[:, 2] *= np.sign(np.linalg.det(left @ right))  # a flat matrix leaves this sign open
    rotation = left @ right
    return rotation, rotation.T @ linear


def pose_matrix(position: Numbers, rotation: Numbers, matrix: Numbers) -> Array:
    """The matrix given, or else that of a position and a rotation. Any of them may be None."""
    if matrix is not None:
        if position is not None or rotation is not None:
            raise InputError("give either a matrix, or a position and a rotation, not both")
        return as_matrix(matrix)
    pose = IDENTITY.copy()
    if position is not None:
        pose[:3, 3] = as_vector(position, "position")
    if rotation is not None:
        pose[:3, :3] = rotation_matrix(rotation)
    return pose


def has_zero_scale(matrix: Array) -> bool:
    """Whether a matrix flattens space, so that it has no useful inverse."""
    (a, b, c), (d, e, f), (g, h, i) = matrix[:3, :3].tolist()
    x, y, z = math.hypot(a, d, g), math.hypot(b, e, h), math.hypot(c, f, i)
    volume = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    return bool(min(x, y, z) < MIN_SCALE or abs(volume) < MIN_SCALE * x * y * z)


def have_zero_scale(matrices: Array) -> Array:
    """The same, for each of a stack of matrices."""
    (a, b, c), (d, e, f), (g, h, i) = linear = matrices[:, :3, :3].transpose(1, 2, 0)
    sizes = np.sqrt((linear * linear).sum(axis=0))
    volume = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    marks: Array = (sizes.min(axis=0) < MIN_SCALE) | (abs(volume) < MIN_SCALE * sizes.prod(axis=0))
    return marks


def transform_points(matrix: Array, points: Array) -> Array:
    """Points of shape (..., 3) through a 4 x 4 matrix."""
    moved: Array = points @ matrix[:3, :3].T + matrix[:3, 3]
    return moved


def pose_of(linear: Array, position: Array | float = 0) -> Array:
    """The 4 x 4 matrix of a 3 x 3 one, and a position."""
    pose = IDENTITY.copy()
    pose[:3, :3], pose[:3, 3] = linear, position
    return pose


def is_sheared(linear: Array) -> bool:
    """Whether a 3 x 3 matrix leaves the axes out of square."""
    axes = linear / np.linalg.norm(linear, axis=0)
    return bool(np.abs(axes.T @ axes - np.eye(3)).max() > EVEN_SCALE)
