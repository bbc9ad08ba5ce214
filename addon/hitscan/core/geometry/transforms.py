"""Transforms in NumPy: poses as 4 x 4 matrices, and rotations as (w, x, y, z) quaternions."""

import math

import numpy as np

from ...errors import InputError
from ..runtime.arrays import Array, frozen
from ..settings import MIN_SCALE, UNIFORM_SCALE_TOLERANCE
from .inputs import Numbers, as_direction, as_matrix, as_vector

IDENTITY = frozen(np.eye(4))


def rotation_matrix(rotation: Numbers) -> Array:
    """Return the 3 x 3 rotation matrix of a (w, x, y, z) quaternion, which is normalized first."""
    w, x, y, z = as_direction(rotation, "rotation (w, x, y, z)", 4).tolist()
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
            [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
            [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
        ]
    )


def quaternion_from_matrix(rotation: Array) -> Array:
    """Return the unit quaternion (w, x, y, z) of a 3 x 3 rotation matrix, with w not negative.

    Shepperd's method: sums and differences of the matrix's entries give 4 q q^T, and the row with
    the largest diagonal entry is the best conditioned multiple of q.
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


def polar_decompose(linear: Array) -> tuple[Array, Array]:
    """Return (rotation, stretch) of a 3 x 3 matrix, such that linear = rotation @ stretch.

    This is the polar decomposition, by the SVD: rotation = U V^T. The stretch holds any scale,
    shear and mirror. A mirror is counted as one in X.
    """
    mirror = np.array([-1.0 if np.linalg.det(linear) < 0 else 1.0, 1.0, 1.0])
    left, _, right = np.linalg.svd(linear * mirror)
    left[:, 2] *= np.sign(np.linalg.det(left @ right))  # a flat matrix leaves this sign open
    rotation = left @ right
    return rotation, rotation.T @ linear


def pose_matrix(position: Numbers, rotation: Numbers, matrix: Numbers) -> Array:
    """Return a checked 4 x 4 matrix from either `matrix`, or `position` and `rotation`.

    Any of them may be None, and all None gives the identity. Giving both forms is an `InputError`.
    """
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
    """Return whether a matrix flattens space, so that it has no useful inverse."""
    (a, b, c), (d, e, f), (g, h, i) = matrix[:3, :3].tolist()
    x, y, z = math.hypot(a, d, g), math.hypot(b, e, h), math.hypot(c, f, i)
    determinant = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    return bool(min(x, y, z) < MIN_SCALE or abs(determinant) < MIN_SCALE * x * y * z)


def zero_scale_mask(matrices: Array) -> Array:
    """Return one boolean for each matrix of a stack: whether that matrix flattens space."""
    (a, b, c), (d, e, f), (g, h, i) = linear = matrices[:, :3, :3].transpose(1, 2, 0)
    lengths = np.sqrt((linear * linear).sum(axis=0))
    determinant = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    mask: Array = (lengths.min(axis=0) < MIN_SCALE) | (
        abs(determinant) < MIN_SCALE * lengths.prod(axis=0)
    )
    return mask


def transform_points(matrix: Array, points: Array) -> Array:
    """Return points of shape (..., 3) transformed by a 4 x 4 matrix."""
    transformed: Array = points @ matrix[:3, :3].T + matrix[:3, 3]
    return transformed


def affine_matrix(linear: Array, position: Array | float = 0) -> Array:
    """Return the 4 x 4 matrix with a given 3 x 3 linear part and translation."""
    pose = IDENTITY.copy()
    pose[:3, :3], pose[:3, 3] = linear, position
    return pose


def rigid_part(matrix: Array) -> Array:
    """Return a 4 x 4 matrix's rotation and position as a new matrix, with no scale or shear."""
    return affine_matrix(polar_decompose(matrix[:3, :3])[0], matrix[:3, 3])


def unit_vectors(vectors: Array) -> Array:
    """Return the vectors along an array's last axis scaled to length 1. A zero one stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    scaled: Array = vectors / np.where(lengths > 0, lengths, 1)
    return scaled


def is_sheared(linear: Array) -> bool:
    """Return whether the columns of a 3 x 3 matrix are not perpendicular to each other."""
    axes = linear / np.linalg.norm(linear, axis=0)
    return bool(np.abs(axes.T @ axes - np.eye(3)).max() > UNIFORM_SCALE_TOLERANCE)
