"""Runs of rotations as Blender's channels, each as near as can be to the one before.

Every function takes rotations of shape (frames, objects, 3, 3), and each object's channels before
the first frame. It gives channels of shape (frames, objects, 3 or 4).
"""

import numpy as np

from ...core.runtime.arrays import Array
from .settings import NO_AXIS


def _after(before: Array, run: Array) -> Array:
    return np.concatenate([before[None], run])


def _filled(run: Array, is_known: Array) -> Array:
    """Each value that is not known is the last that was. The first must be."""
    frames = np.maximum.accumulate(np.arange(len(run))[:, None] * is_known, axis=0)
    filled: Array = run[frames, np.arange(run.shape[1])]
    return filled


def _signs(run: Array) -> Array:
    """For each vector but the first, the sign that keeps it on the side of the one before."""
    signs: Array = np.cumprod(np.where((run[1:] * run[:-1]).sum(axis=-1) < 0, -1, 1), axis=0)
    return signs


def _quaternions(rotations: Array) -> Array:
    """As `quaternion_of` finds one: the largest row of 4 q q^T."""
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


def quaternions(rotations: Array, before: Array) -> Array:
    """As (w, x, y, z)."""
    run = _quaternions(rotations)
    signed: Array = run * _signs(_after(before, run))[..., None]
    return signed


def axis_angles(rotations: Array, before: Array) -> Array:
    """As (angle, x, y, z). The angle goes on past a full turn."""
    run = _quaternions(rotations)
    sine = np.linalg.norm(run[..., 1:], axis=-1)
    axes = _after(before[:, 1:], run[..., 1:] / np.maximum(sine, NO_AXIS)[..., None])
    axes = _filled(axes, _after(np.ones(len(before), bool), sine > NO_AXIS))
    signs = _signs(axes)
    angles = np.unwrap(_after(before[:, 0], 2 * np.arctan2(sine, run[..., 0]) * signs), axis=0)
    return np.concatenate([angles[1:, :, None], axes[1:] * signs[..., None]], axis=-1)


def _apart(a: Array, b: Array) -> Array:
    distance: Array = np.abs((a - b + np.pi) % (2 * np.pi) - np.pi).sum(axis=-1)
    return distance


def eulers(rotations: Array, before: Array, order: str) -> Array:
    """As angles about X, Y and Z, applied in an order such as "ZXY".

    With the axes renamed, a rotation is Rz(c) Ry(b) Rx(a), and (a + pi, pi - b, c + pi) is the
    same one. Where b is a quarter turn, as it is for a crate on its side, any c will do: it stays
    as it was. Then a is read from Rz(-c) R, so that the three always give the rotation exactly.
    """
    axes = ["XYZ".index(letter) for letter in order]
    hand = 1 if order in "XYZXY" else -1
    renamed, start = rotations[..., axes, :][..., axes], hand * before[:, axes]
    (xx, xy, xz), (yx, yy, yz), (zx, _, _) = np.moveaxis(renamed, (-2, -1), (0, 1))
    is_free = _after(np.ones(len(before), bool), np.hypot(xx, yx) > NO_AXIS)
    c = _filled(_after(start[:, 2], np.arctan2(yx, xx)), is_free)[1:]
    cos, sin = np.cos(c), np.sin(c)
    a = np.arctan2(sin * xz - cos * yz, cos * yy - sin * xy)
    b = np.arctan2(-zx, cos * xx + sin * yx)
    run = _after(start, np.stack([a, b, c], axis=-1))
    twin = run * (1, -1, 1) + np.pi
    crosses = _apart(twin[1:], run[:-1]) < _apart(run[1:], run[:-1])
    run[1:] = np.where(np.logical_xor.accumulate(crosses, axis=0)[..., None], twin[1:], run[1:])
    angles: Array = hand * np.unwrap(run, axis=0)[1:][..., np.argsort(axes)]
    return angles


def path_of(mode: str) -> str:
    """The property that holds an object's rotation in a rotation mode."""
    paths = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}
    return paths.get(mode, "rotation_euler")


def channels(rotations: Array, before: Array, mode: str) -> Array:
    """The values of that property."""
    if mode == "QUATERNION":
        return quaternions(rotations, before)
    return (
        axis_angles(rotations, before) if mode == "AXIS_ANGLE" else eulers(rotations, before, mode)
    )
