"""The lines that show how far each joint of a ragdoll turns: a cone, or for a hinge a fan."""

import contextlib
import functools
from typing import Any

import numpy as np
from bpy.types import Object

from ...core import InputError
from ...core.ragdolls.limits import JointLimits, limit_outline
from ...core.runtime.arrays import Array
from ...scene.assets.ragdoll_bones import body_bones, carriers_of
from ...scene.assets.ragdolls import joint_axes_in_world, joint_limits_of

_COLOURS = {"ball": (0.2, 0.75, 1.0, 0.75), "hinge": (1.0, 0.6, 0.1, 0.9), "fixed": (0.7,) * 4}
_ACTIVE, _TWIST = (1.0, 1.0, 0.4, 1.0), (0.4, 1.0, 0.4, 1.0)
_POINTS, _SPOKE_STEP = 25, 6
"""The number of points on an outline, and how many of them lie from one spoke to the next."""
_SIZE, _ACTIVE_SIZE = 0.045, 0.09
"""The lengths of a cone's side, as fractions of the diagonal of the joints' bounds at rest."""


def _polyline(points: Array) -> Array:
    return np.stack([points[:-1], points[1:]], axis=1)


@functools.lru_cache(maxsize=256)
def _outline(limits: JointLimits) -> Array:
    """Return the lines of a joint's cone or fan in its own axes, for a size of 1."""
    if limits.kind == "fixed":
        return np.stack([-np.eye(3), np.eye(3)], axis=1) / 4
    rim = limit_outline(limits, _POINTS)
    ends = rim[::_SPOKE_STEP]
    return np.concatenate([_polyline(rim), np.stack([np.zeros_like(ends), ends], axis=1)])


def _twist_arc(limits: JointLimits) -> Array:
    """Return a fan around a limb's X that shows its range of twist."""
    angles = np.linspace(*limits.twist, _POINTS)
    arc = np.column_stack([np.full(_POINTS, 1.0), np.sin(angles) / 3, -np.cos(angles) / 3])
    return _polyline(np.vstack([np.eye(3)[0], arc, np.eye(3)[0]]))


def limit_lines(armature: Object, active: str | None) -> tuple[Array, Array]:
    """Return the lines of a ragdoll's joints as (points, RGBA colours), two points to a line.

    The bone named `active` is drawn larger, and with its twist. A joint with a fault is left out.
    """
    bones: Any = armature.pose.bones
    bodies, parts = body_bones(armature), [(np.empty((0, 2, 3)), _ACTIVE)]
    try:
        parents = carriers_of(armature, {each.name for each in bodies})
    except InputError:
        bodies = []
    heads = [each.bone.head_local[:] for each in bodies] or [(0, 0, 0)]
    extent = np.linalg.norm(np.ptp(heads, axis=0)) * armature.matrix_world.median_scale
    for bone in bodies:
        with contextlib.suppress(InputError):
            if (parent := parents[bone.name]) is None:
                continue
            axes, limits = joint_limits_of(bone)
            on_parent, on_bone, head = joint_axes_in_world(bone, bones[parent], axes, 1.0)
            is_active = bone.name == active
            size = extent * (_ACTIVE_SIZE if is_active else _SIZE)
            colour: Any = _ACTIVE if is_active else _COLOURS[limits.kind]
            needle = np.outer((0, 1.3 * size), on_bone[:, 0])[None]
            parts += [
                (head + size * _outline(limits) @ on_parent.T, colour),
                (head + needle, colour),
            ]
            if is_active and limits.kind == "ball":
                parts.append((head + size * _twist_arc(limits) @ on_bone.T, _TWIST))
    points = np.concatenate([lines for lines, _ in parts]).reshape(-1, 3)
    colours = np.repeat([each for _, each in parts], [2 * len(lines) for lines, _ in parts], axis=0)
    return points.astype(np.float32), colours.astype(np.float32)
