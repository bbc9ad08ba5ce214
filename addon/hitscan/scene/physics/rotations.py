"""Converting sequences of rotation matrices to Blender's rotation channels, without jumps.

A rotation has many representations, and each frame gets the one nearest to the frame before. In
every conversion, `rotations` has shape (frames, objects, 3, 3), `previous` holds each object's
channel values before the first frame, and the result has shape (frames, objects, 3 or 4).
"""

import numpy as np

from ...core.runtime.arrays import Array
from .settings import MIN_AXIS_SINE


def _prepend(previous: Array, sequence: Array) -> Array:
    """Return `sequence` with `previous` inserted as its first frame."""
    return np.concatenate([previous[None], sequence])


def _forward_fill(sequence: Array, is_known: Array) -> Array:
    """Return `sequence` with each unknown value set to the last known. Frame 0 must be known."""
    frames = np.maximum.accumulate(np.arange(len(sequence))[:, None] * is_known, axis=0)
    filled: Array = sequence[frames, np.arange(sequence.shape[1])]
    return filled


def _continuity_signs(sequence: Array) -> Array:
    """Return the sign that keeps each vector after the first in its predecessor's hemisphere."""
    signs: Array = np.cumprod(
        np.where((sequence[1:] * sequence[:-1]).sum(axis=-1) < 0, -1, 1), axis=0
    )
    return signs


def _unsigned_quaternions(rotations: Array) -> Array:
    """Return unit quaternions (w, x, y, z), of either sign, for rotation matrices.

    This is Shepperd's method: normalise the row of 4 q q^T that has the largest diagonal entry.
    """
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(rotations, (-2, -1), (0, 1))
    outer = np.array(
        [
            [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
            [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
            [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
            [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
        ]
    )
    largest = outer.diagonal().argmax(axis=-1)
    best = np.moveaxis(np.take_along_axis(outer, largest[None, None], axis=0)[0], 0, -1)
    unit: Array = best / np.linalg.norm(best, axis=-1, keepdims=True)
    return unit


def to_quaternions(rotations: Array, previous: Array) -> Array:
    """Return quaternions (w, x, y, z) for rotation matrices, continuous from `previous`."""
    sequence = _unsigned_quaternions(rotations)
    signed: Array = sequence * _continuity_signs(_prepend(previous, sequence))[..., None]
    return signed


def to_axis_angles(rotations: Array, previous: Array) -> Array:
    """Return (angle, x, y, z) for rotation matrices, continuing smoothly from `previous`.

    The angle is in radians, and is unwrapped, so it can exceed a full turn.
    """
    sequence = _unsigned_quaternions(rotations)
    sine = np.linalg.norm(sequence[..., 1:], axis=-1)
    axes = _prepend(previous[:, 1:], sequence[..., 1:] / np.maximum(sine, MIN_AXIS_SINE)[..., None])
    axes = _forward_fill(axes, _prepend(np.ones(len(previous), bool), sine > MIN_AXIS_SINE))
    signs = _continuity_signs(axes)
    angles = np.unwrap(
        _prepend(previous[:, 0], 2 * np.arctan2(sine, sequence[..., 0]) * signs), axis=0
    )
    return np.concatenate([angles[1:, :, None], axes[1:] * signs[..., None]], axis=-1)


def _whole_turns(angles: Array) -> Array:
    """Return the multiples of a full turn that are nearest to some angles."""
    turns: Array = 2 * np.pi * np.rint(angles / (2 * np.pi))
    return turns


def _angular_distance(a: Array, b: Array) -> Array:
    """Return the summed absolute differences of two sets of Euler angles, modulo full turns."""
    x, y, z = np.moveaxis(np.abs(a - b - _whole_turns(a - b)), -1, 0)
    distance: Array = x + y + z
    return distance


def to_eulers(rotations: Array, previous: Array, order: str) -> Array:
    """Return Euler angles about X, Y and Z for rotation matrices, continuous from `previous`.

    `order` is the order in which they apply, such as "ZXY". With the axes renamed, a rotation is
    Rz(c) Ry(b) Rx(a), and (a + pi, pi - b, c + pi) is the same rotation. In gimbal lock, where b is
    a quarter turn as for a crate on its side, any c will do, so c keeps its last value. Then a is
    read from Rz(-c) R, so that the three angles always give the rotation exactly.
    """
    axes = ["XYZ".index(letter) for letter in order]
    parity = 1 if order in "XYZXY" else -1
    start = parity * previous[:, axes]
    (xx, xy, xz), (yx, yy, yz), (zx, _, _) = ([rotations[..., i, j] for j in axes] for i in axes)
    is_determined = _prepend(np.ones(len(previous), bool), xx * xx + yx * yx > MIN_AXIS_SINE**2)
    c = _forward_fill(_prepend(start[:, 2], np.arctan2(yx, xx)), is_determined)[1:]
    cos, sin = np.cos(c), np.sin(c)
    a = np.arctan2(sin * xz - cos * yz, cos * yy - sin * xy)
    b = np.arctan2(-zx, cos * xx + sin * yx)
    sequence = _prepend(start, np.stack([a, b, c], axis=-1))
    alternative = sequence * (1, -1, 1) + np.pi
    switches = _angular_distance(alternative[1:], sequence[:-1]) < _angular_distance(
        sequence[1:], sequence[:-1]
    )
    sequence[1:] = np.where(
        np.logical_xor.accumulate(switches, axis=0)[..., None], alternative[1:], sequence[1:]
    )
    unwrapped = sequence[1:] - _whole_turns(np.diff(sequence, axis=0)).cumsum(axis=0)
    angles: Array = parity * unwrapped[..., np.argsort(axes)]
    return angles


def rotation_path(mode: str) -> str:
    """Return the name of the object property that holds the rotation in a rotation mode."""
    paths = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}
    return paths.get(mode, "rotation_euler")


def to_channels(rotations: Array, previous: Array, mode: str) -> Array:
    """Return rotation matrices as the values of a rotation mode, continuous from `previous`."""
    if mode == "QUATERNION":
        return to_quaternions(rotations, previous)
    return (
        to_axis_angles(rotations, previous)
        if mode == "AXIS_ANGLE"
        else to_eulers(rotations, previous, mode)
    )
