"""Decomposing world matrices into objects' transform channels. Lengths are in Blender units.

Blender computes an object's world matrix as

    parent matrix @ parent inverse @ T(location + delta) @ R(delta) R(rotation) @ S(scale * delta)

A rigid body keeps its shape as it rotates. Under a parent with non-uniform scale the channels
cannot express that, so the parent inverse absorbs the remainder.
"""

from typing import NamedTuple

import numpy as np
from bpy.types import Depsgraph, Object
from mathutils import Euler, Matrix

from ...core.geometry.transforms import IDENTITY
from ...core.runtime.arrays import Array
from ..common.arrays import matrix_to_array
from ..common.units import rows_of
from . import rotations
from .settings import SHEAR_TOLERANCE


def invert_affine(matrices: Array) -> Array:
    """Return the inverse of each affine 4x4 matrix in an array of shape (..., 4, 4).

    It uses cofactors, because NumPy's own inverse waits for LAPACK's threads once for each matrix.
    """
    x, y, z = np.moveaxis(matrices[..., :3, :3], -1, 0)
    rows = np.stack([np.cross(y, z), np.cross(z, x), np.cross(x, y)], axis=-2)
    inverse = np.zeros(matrices.shape)
    inverse[..., :3, :3] = rows / (x * rows[..., 0, :]).sum(axis=-1)[..., None, None]
    inverse[..., :3, 3:], inverse[..., 3, 3] = -inverse[..., :3, :3] @ matrices[..., :3, 3:], 1
    return inverse


def evaluated_world_matrix(source: Object, depsgraph: Depsgraph) -> Array:
    """Return an object's world matrix as the depsgraph evaluates it, in Blender units."""
    return matrix_to_array(source.evaluated_get(depsgraph).matrix_world)


def parent_matrix(child: Object, depsgraph: Depsgraph) -> Array:
    """Return the world matrix of what an object is parented to: an object, bone, vertices or path.

    It is the identity for an object with no parent.
    """
    if child.parent is None:
        return IDENTITY
    if child.parent_type == "OBJECT" and child.parent.type != "CURVE":
        return evaluated_world_matrix(child.parent, depsgraph)
    evaluated = child.evaluated_get(depsgraph)
    in_parent = matrix_to_array(evaluated.matrix_parent_inverse) @ rows_of(evaluated.matrix_basis)
    frame: Array = evaluated_world_matrix(child, depsgraph) @ np.linalg.pinv(in_parent)
    return frame


def _delta_rotation(source: Object) -> Array:
    """Return an object's delta rotation as a 3x3 matrix."""
    mode = source.rotation_mode
    if mode == "QUATERNION":
        return np.array(source.delta_rotation_quaternion.normalized().to_matrix())
    if mode == "AXIS_ANGLE" or not any(source.delta_rotation_euler[:]):
        return IDENTITY[:3, :3]
    return np.array(Euler(source.delta_rotation_euler[:], mode).to_matrix())


def are_sheared(matrices: Array) -> Array:
    """Return a boolean for each matrix: whether its axes are not orthogonal."""
    axes = matrices[..., :3, :3] / np.linalg.norm(matrices[..., :3, :3], axis=-2, keepdims=True)
    sheared: Array = (
        np.abs(axes.swapaxes(-1, -2) @ axes - np.eye(3)).max(axis=(-2, -1)) > SHEAR_TOLERANCE
    )
    return sheared


class TransformChannels(NamedTuple):
    """Location, rotation and scale values, each an array of shape (frames, objects, components)."""

    location: Array
    rotation: Array
    scale: Array
    basis: Array
    """The 4x4 basis matrix that the location and rotation give with the existing scale."""


class TransformDecomposer:
    """Converts basis matrices to channel values, for objects that share one rotation mode.

    It copies the objects' delta transforms and scale, and holds no reference to Blender data.
    """

    def __init__(self, objects: list[Object]) -> None:
        self.mode = objects[0].rotation_mode
        self.path = rotations.rotation_path(self.mode)
        """The name of the rotation property that the objects' rotation mode uses."""
        self.rotation = np.array([getattr(each, self.path)[:] for each in objects])
        """Each object's last rotation values. New values are chosen to be continuous with them."""
        self.has_parent = np.array([each.parent is not None for each in objects])
        self.parent_inverse = np.array(
            [rows_of(each.matrix_parent_inverse) if each.parent else IDENTITY for each in objects]
        )
        self._delta_location = np.array([each.delta_location[:] for each in objects])
        self._delta_rotations = np.array(list(map(_delta_rotation, objects)))
        self._delta_scale = np.array([each.delta_scale[:] for each in objects])
        self._scale = np.array([each.scale[:] for each in objects]) * self._delta_scale

    def decompose(self, local: Array) -> TransformChannels:
        """Return the channel values nearest to basis matrices of shape (frames, objects, 4, 4).

        A sheared matrix gets its nearest rotation, U V^T from the singular value decomposition.
        """
        linear = local[..., :3, :3]
        scale = np.linalg.norm(linear, axis=-2) * np.sign(self._scale)
        scale[..., 0] *= np.sign(np.linalg.det(linear) * scale.prod(axis=-1))
        rotation = linear / scale[..., None, :]
        if (sheared := are_sheared(rotation)).any():
            left, _, right = np.linalg.svd(rotation[sheared])
            rotation[sheared] = left @ right
        basis = local.copy()
        basis[..., :3, :3] = rotation * self._scale[:, None, :]
        without_delta = self._delta_rotations.swapaxes(-1, -2) @ rotation
        return TransformChannels(
            local[..., :3, 3] - self._delta_location,
            rotations.to_channels(without_delta, self.rotation, self.mode),
            scale / self._delta_scale,
            basis,
        )

    def has_own_scale(self, local: Array) -> Array:
        """Return whether each object's basis matrix is a rotation of just the scale that it has."""
        rotation = local[:, :3, :3] / self._scale[:, None, :]
        error = np.abs(rotation.swapaxes(1, 2) @ rotation - np.eye(3)).max(axis=(1, 2))
        is_rotation: Array = (error <= SHEAR_TOLERANCE) & (np.linalg.det(rotation) > 0)
        return is_rotation

    def decompose_rigid(self, local: Array) -> tuple[Array, Array]:
        """Return the locations and rotations of `decompose`, where `has_own_scale` always holds."""
        rotation = local[..., :3, :3] / self._scale[:, None, :]
        if (self._delta_rotations != np.eye(3)).any():
            rotation = self._delta_rotations.swapaxes(-1, -2) @ rotation
        channels = rotations.to_channels(rotation, self.rotation, self.mode)
        return local[..., :3, 3] - self._delta_location, channels


def group_by_rotation_mode(objects: list[Object]) -> list[list[int]]:
    """Return lists of indices into `objects`, one list for each rotation mode in use."""
    groups: dict[str, list[int]] = {}
    for index, each in enumerate(objects):
        groups.setdefault(each.rotation_mode, []).append(index)
    return list(groups.values())


class PoseWriter:
    """Moves a fixed list of objects to world matrices, keeping their origins, parents and scale."""

    def __init__(self, objects: list[Object]) -> None:
        self._decomposers = [
            (rows, TransformDecomposer([objects[row] for row in rows]))
            for rows in group_by_rotation_mode(objects)
        ]
        self._is_inverse_changed = np.zeros(len(objects), bool)

    def write(
        self, objects: list[Object], world_matrices: Array, parent_matrices: Array, mask: Array
    ) -> None:
        """Move each object for which `mask` is true to its world matrix, given its parent matrix.

        `objects` must be the list that this writer was made for, in the same order.
        """
        for rows, decomposer in self._decomposers:
            in_parent = invert_affine(parent_matrices[rows]) @ world_matrices[rows]
            local = invert_affine(decomposer.parent_inverse) @ in_parent
            [locations], [rotation_values], _, [bases] = decomposer.decompose(local[None])
            decomposer.rotation = rotation_values
            size = np.abs(local[:, :3, :3]).max(axis=(1, 2))
            is_inexact = np.abs(bases - local).max(axis=(1, 2)) > SHEAR_TOLERANCE * size
            self._is_inverse_changed[rows] |= is_inexact & decomposer.has_parent
            for index in np.flatnonzero(mask[rows]).tolist():
                target = objects[rows[index]]
                target.location = locations[index].tolist()
                setattr(target, decomposer.path, rotation_values[index].tolist())
                if self._is_inverse_changed[rows[index]]:
                    inverse = in_parent[index] @ invert_affine(bases[index])
                    target.matrix_parent_inverse = Matrix(inverse.tolist())
