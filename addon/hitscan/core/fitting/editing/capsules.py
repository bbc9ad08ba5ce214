"""Keeping a capsule a capsule under a matrix that would stretch it into a spindle.

The scale along the capsule's axis gives its height from tip to tip, and the largest scale across
the axis gives its radius. A capsule that would be lower than it is wide becomes a sphere.
"""

from typing import NamedTuple

import numpy as np

from ...geometry.convex import Capsule
from ...geometry.shape import PlacedShape
from ...geometry.transforms import affine_matrix
from ...runtime.arrays import Array
from ...settings import UNIFORM_SCALE_TOLERANCE


class RoundedCapsules(NamedTuple):
    """The sizes of several true capsules, and the 3 x 3 rotation of each."""

    radii: Array
    half_heights: Array
    rotations: Array


def is_uniform(linear: Array) -> Array:
    """Return whether a 3 x 3 matrix, or each of a stack, scales all directions alike."""
    gram = linear.swapaxes(-1, -2) @ linear
    mean = np.trace(gram, axis1=-2, axis2=-1) / 3
    error = np.abs(gram - mean[..., None, None] * np.eye(3)).max(axis=(-2, -1))
    uniform: Array = error <= UNIFORM_SCALE_TOLERANCE / 2 * mean
    return uniform


def rounded_capsules(capsule: Capsule, linears: Array) -> RoundedCapsules:
    """Return the true capsule that each of a stack of invertible 3 x 3 matrices makes of one.

    Seen along the new axis, the stretched capsule's section is an ellipse. Its semi-major axis is
    the radius times the largest singular value of the X and Y columns, projected across that axis.
    """
    lengths = np.linalg.norm(linears[:, :, 2], axis=1)
    z = linears[:, :, 2] / lengths[:, None]
    across = linears[:, :, :2] - z[:, :, None] * (z[:, None, :] @ linears[:, :, :2])
    radii = capsule.radius * np.linalg.norm(across, ord=2, axis=(1, 2))
    x = across[:, :, 0] / np.linalg.norm(across[:, :, 0], axis=1, keepdims=True)
    half_heights = np.maximum(capsule.half_height * lengths, radii)
    return RoundedCapsules(radii, half_heights, np.stack([x, np.cross(z, x), z], axis=2))


def rounded_capsule(capsule: Capsule, matrix: Array) -> PlacedShape:
    """Return the true capsule, placed with no scale, that an invertible matrix makes of one."""
    [radius], [half_height], [rotation] = rounded_capsules(capsule, matrix[None, :3, :3])
    return Capsule(radius, half_height).at(matrix=affine_matrix(rotation, matrix[:3, 3]))
