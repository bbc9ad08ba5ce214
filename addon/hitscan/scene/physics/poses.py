"""From world matrices to the channels that give them. Lengths are in Blender's units.

Blender places an object at

    parent frame @ parent inverse @ T(location + delta) @ R(delta) R(rotation) @ S(scale * delta)

A body keeps its shape as it turns, which these channels cannot say under an unevenly scaled parent.
There the parent inverse takes up the rest.
"""

from typing import NamedTuple

import numpy as np
from bpy.types import Depsgraph, Object
from mathutils import Euler, Matrix

from ...core.runtime.arrays import Array
from ..common.arrays import array_of
from ..common.units import rows_of
from . import rotations
from .settings import SHEAR


def inverses(matrices: Array) -> Array:
    """Of a stack of poses. NumPy's own waits for LAPACK's threads, once for each matrix."""
    x, y, z = np.moveaxis(matrices[..., :3, :3], -1, 0)
    rows = np.stack([np.cross(y, z), np.cross(z, x), np.cross(x, y)], axis=-2)
    found = np.zeros(matrices.shape)
    found[..., :3, :3] = rows / (x * rows[..., 0, :]).sum(axis=-1)[..., None, None]
    found[..., :3, 3:], found[..., 3, 3] = -found[..., :3, :3] @ matrices[..., :3, 3:], 1
    return found


def world_matrix(source: Object, depsgraph: Depsgraph) -> Array:
    """Where an object is."""
    return array_of(source.evaluated_get(depsgraph).matrix_world)


def parent_frame(child: Object, depsgraph: Depsgraph) -> Array:
    """Where an object's parent is, or the bone, the vertices or the path that it hangs from."""
    if child.parent is None:
        return np.eye(4)
    if child.parent_type == "OBJECT" and child.parent.type != "CURVE":
        return world_matrix(child.parent, depsgraph)
    shown = child.evaluated_get(depsgraph)
    within = array_of(shown.matrix_parent_inverse) @ rows_of(shown.matrix_basis)
    frame: Array = world_matrix(child, depsgraph) @ np.linalg.pinv(within)
    return frame


def _delta_rotation(source: Object) -> Array:
    mode = source.rotation_mode
    if mode == "QUATERNION":
        return np.array(source.delta_rotation_quaternion.normalized().to_matrix())
    if mode == "AXIS_ANGLE":
        return np.eye(3)
    return np.array(Euler(source.delta_rotation_euler[:], mode).to_matrix())


def leans(matrices: Array) -> Array:
    """Marks the matrices whose axes are out of square."""
    axes = matrices[..., :3, :3] / np.linalg.norm(matrices[..., :3, :3], axis=-2, keepdims=True)
    marks: Array = np.abs(axes.swapaxes(-1, -2) @ axes - np.eye(3)).max(axis=(-2, -1)) > SHEAR
    return marks


class Channels(NamedTuple):
    """For each frame and each object."""

    location: Array
    rotation: Array
    scale: Array
    basis: Array
    """What the location and the rotation give with the object's own scale."""


class Rig:
    """What is needed to pose some objects that have one rotation mode. It holds none of them."""

    def __init__(self, objects: list[Object]) -> None:
        self.mode = objects[0].rotation_mode
        self.path = rotations.path_of(self.mode)
        self.rotation = np.array([getattr(each, self.path)[:] for each in objects])
        """The last that each was given."""
        self.has_parent = np.array([each.parent is not None for each in objects])
        self.parent_inverse = np.array(
            [rows_of(each.matrix_parent_inverse) if each.parent else np.eye(4) for each in objects]
        )
        self._shift = np.array([each.delta_location[:] for each in objects])
        self._turn = np.array(list(map(_delta_rotation, objects)))
        self._stretch = np.array([each.delta_scale[:] for each in objects])
        self._scale = np.array([each.scale[:] for each in objects]) * self._stretch

    def channels(self, local: Array) -> Channels:
        """Those that come nearest to basis matrices of shape (frames, objects, 4, 4)."""
        linear = local[..., :3, :3]
        scale = np.linalg.norm(linear, axis=-2) * np.sign(self._scale)
        scale[..., 0] *= np.sign(np.linalg.det(linear) * scale.prod(axis=-1))
        turn = linear / scale[..., None, :]
        if (leaning := leans(turn)).any():
            left, _, right = np.linalg.svd(turn[leaning])
            turn[leaning] = left @ right
        basis = local.copy()
        basis[..., :3, :3] = turn * self._scale[:, None, :]
        own_turn = self._turn.swapaxes(-1, -2) @ turn
        return Channels(
            local[..., :3, 3] - self._shift,
            rotations.channels(own_turn, self.rotation, self.mode),
            scale / self._stretch,
            basis,
        )


def by_mode(objects: list[Object]) -> list[list[int]]:
    """The places of some objects in their list, grouped by rotation mode."""
    groups: dict[str, list[int]] = {}
    for index, each in enumerate(objects):
        groups.setdefault(each.rotation_mode, []).append(index)
    return list(groups.values())


class Poser:
    """Moves some objects again and again. Their origins, parents and scale stay as they are."""

    def __init__(self, objects: list[Object]) -> None:
        self._rigs = [(rows, Rig([objects[row] for row in rows])) for rows in by_mode(objects)]
        self._is_inverse_changed = np.zeros(len(objects), bool)

    def pose(self, objects: list[Object], worlds: Array, frames: Array, wanted: Array) -> None:
        """Put the objects that are `wanted` at world matrices, given their parent frames."""
        for rows, rig in self._rigs:
            within = inverses(frames[rows]) @ worlds[rows]
            local = inverses(rig.parent_inverse) @ within
            [locations], [turns], _, [bases] = rig.channels(local[None])
            rig.rotation = turns
            size = np.abs(local[:, :3, :3]).max(axis=(1, 2))
            is_off = np.abs(bases - local).max(axis=(1, 2)) > SHEAR * size
            self._is_inverse_changed[rows] |= is_off & rig.has_parent
            for index in np.flatnonzero(wanted[rows]).tolist():
                target = objects[rows[index]]
                target.location = locations[index].tolist()
                setattr(target, rig.path, turns[index].tolist())
                if self._is_inverse_changed[rows[index]]:
                    inverse = within[index] @ inverses(bases[index])
                    target.matrix_parent_inverse = Matrix(inverse.tolist())
