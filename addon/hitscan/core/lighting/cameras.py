"""Cameras and their projections. Matrices multiply column vectors, and clip space is OpenGL's."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import InputError
from ..geometry.convex import CUBE_CORNERS
from ..geometry.inputs import Numbers, as_array, as_direction, as_matrix, as_non_negative, as_vector
from ..geometry.transforms import affine_matrix, has_zero_scale, transform_points
from ..runtime.arrays import Array


def as_projection(value: Numbers, name: str) -> Array:
    """Return `value` as an invertible 4 x 4 matrix, or raise an `InputError` that cites `name`."""
    matrix = as_array(value, name).astype(float)
    if matrix.shape != (4, 4) or not np.isfinite(matrix).all() or np.linalg.det(matrix) == 0:
        raise InputError(f"{name} must be a finite 4 x 4 matrix that has an inverse")
    return matrix


def perspective(angle: float, aspect: float, near: float, far: float) -> Array:
    """Return a perspective projection matrix. `angle` is the vertical field of view in radians.

    `aspect` is the width over the height.
    """
    focal_length, depth = 1 / math.tan(angle / 2), far - near
    return np.array(
        [
            [focal_length / aspect, 0, 0, 0],
            [0, focal_length, 0, 0],
            [0, 0, -(far + near) / depth, -2 * far * near / depth],
            [0, 0, -1, 0],
        ]
    )


def look_rotation(direction: Array) -> Array:
    """Return the rotation of a view along a unit vector, as the columns right, up and back.

    Up is toward +Z, or toward +Y if the view is nearly vertical.
    """
    up = np.array([0.0, 1, 0]) if abs(direction[2]) > 0.999 else np.array([0.0, 0, 1])
    right = as_direction(np.cross(direction, up), "a direction")
    return np.column_stack([right, np.cross(right, direction), -direction])


def view_matrix(position: Array, axes: Array) -> Array:
    """Return the world-to-view matrix for an eye at `position` with `axes` as its columns."""
    return affine_matrix(axes.T, -position @ axes)


def project_points(matrix: Array, points: Array) -> Array:
    """Return points of shape (n, 3), transformed by a 4 x 4 projection and divided by w."""
    homogeneous = points @ matrix[:, :3].T + matrix[:, 3]
    divided: Array = homogeneous[:, :3] / homogeneous[:, 3:]
    return divided


@dataclass(frozen=True, eq=False)
class Camera:
    """A camera that looks down its own -Z axis.

    `matrix` maps it into the world, and any scale in it is removed. `projection` maps the camera's
    space to OpenGL's clip space.
    """

    matrix: Numbers
    projection: Numbers

    def __post_init__(self) -> None:
        matrix = as_matrix(self.matrix)
        if has_zero_scale(matrix):
            raise InputError("the camera has a scale of zero")
        matrix[:3, :3] /= np.linalg.norm(matrix[:3, :3], axis=0)
        object.__setattr__(self, "matrix", matrix)
        object.__setattr__(self, "projection", as_projection(self.projection, "projection"))

    @classmethod
    def look_at(
        cls,
        eye: Numbers,
        target: Numbers,
        angle: float = 0.7,
        aspect: float = 16 / 9,
        near: float = 0.1,
        far: float = 1000.0,
    ) -> "Camera":
        """Return an upright perspective camera at `eye` that looks at `target`.

        `angle` is the vertical field of view in radians, and `aspect` is the width over the height.
        """
        eye, sizes = as_vector(eye, "eye"), (angle, aspect, near, far)
        angle, aspect, near, far = (as_non_negative(each, "a camera's size") for each in sizes)
        if not (0 < angle < math.pi and aspect > 0 and 0 < near < far):
            raise InputError("a camera needs an angle under pi, an aspect, and 0 < near < far")
        axes = look_rotation(as_direction(as_vector(target, "target") - eye, "target - eye"))
        return cls(affine_matrix(axes, eye), perspective(angle, aspect, near, far))

    looking = look_at
    """An alias of `look_at`."""

    @cached_property
    def view_projection(self) -> Array:
        """The 4 x 4 matrix from world space to the camera's clip space."""
        matrix: Array = self.projection @ np.linalg.inv(self.matrix)
        return matrix

    @property
    def position(self) -> Array:
        """The camera's position in the world."""
        position: Array = self.matrix[:3, 3]
        return position

    @cached_property
    def _edges(self) -> Array:
        """The frustum's four long edges, as their near and far ends, in the camera's space."""
        return project_points(np.linalg.inv(self.projection), CUBE_CORNERS).reshape(4, 2, 3)

    @property
    def depth_range(self) -> tuple[float, float]:
        """The distances from the camera to its near and its far plane."""
        near, far = (-self._edges[0, :, 2]).tolist()
        return near, far

    def corners_at(self, depth: float) -> Array:
        """Return the frustum's four corners at a depth, in the camera's own space."""
        (near, far), (starts, ends) = self.depth_range, self._edges.swapaxes(0, 1)
        corners: Array = starts + (depth - near) / (far - near) * (ends - starts)
        return corners

    def depths_of(self, points: Array) -> Array:
        """Return how far ahead of the camera each world point is, along the view direction."""
        return -transform_points(np.linalg.inv(self.matrix), points)[:, 2]
