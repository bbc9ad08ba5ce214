"""Views and their projections. Matrices multiply column vectors, and clip as OpenGL's do."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import InputError
from ..geometry.convex import CUBE_CORNERS
from ..geometry.inputs import Numbers, as_array, as_direction, as_matrix, as_size, as_vector
from ..geometry.transforms import has_zero_scale, pose_of, transform_points
from ..runtime.arrays import Array


def as_projection(value: Numbers, name: str) -> Array:
    """A 4 x 4 matrix that can be undone."""
    matrix = as_array(value, name).astype(float)
    if matrix.shape != (4, 4) or not np.isfinite(matrix).all() or np.linalg.det(matrix) == 0:
        raise InputError(f"{name} must be a finite 4 x 4 matrix that has an inverse")
    return matrix


def perspective(angle: float, aspect: float, near: float, far: float) -> Array:
    """For a vertical field of view, in radians, and a width over a height."""
    zoom, depth = 1 / math.tan(angle / 2), far - near
    return np.array(
        [
            [zoom / aspect, 0, 0, 0],
            [0, zoom, 0, 0],
            [0, 0, -(far + near) / depth, -2 * far * near / depth],
            [0, 0, -1, 0],
        ]
    )


def axes_facing(direction: Array) -> Array:
    """The columns right, up and back of a view along a unit vector, upright if it can be."""
    up = np.array([0.0, 1, 0]) if abs(direction[2]) > 0.999 else np.array([0.0, 0, 1])
    right = as_direction(np.cross(direction, up), "a direction")
    return np.column_stack([right, np.cross(right, direction), -direction])


def view_from(position: Array, axes: Array) -> Array:
    """From the world to a view with these axes, as columns."""
    return pose_of(axes.T, -position @ axes)


def projected(matrix: Array, points: Array) -> Array:
    """Points of shape (n, 3) through a projection, divided by w."""
    whole = points @ matrix[:, :3].T + matrix[:, 3]
    divided: Array = whole[:, :3] / whole[:, 3:]
    return divided


@dataclass(frozen=True, eq=False)
class Camera:
    """`matrix` places it in the world, looking down its -Z. Any scale in that is left out."""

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
    def looking(
        cls,
        eye: Numbers,
        target: Numbers,
        angle: float = 0.7,
        aspect: float = 16 / 9,
        near: float = 0.1,
        far: float = 1000.0,
    ) -> "Camera":
        """An upright one, with a vertical field of view in radians."""
        eye, sizes = as_vector(eye, "eye"), (angle, aspect, near, far)
        angle, aspect, near, far = (as_size(each, "a camera's size") for each in sizes)
        if not (0 < angle < math.pi and aspect > 0 and 0 < near < far):
            raise InputError("a camera needs an angle under pi, an aspect, and 0 < near < far")
        axes = axes_facing(as_direction(as_vector(target, "target") - eye, "target - eye"))
        return cls(pose_of(axes, eye), perspective(angle, aspect, near, far))

    @cached_property
    def view_projection(self) -> Array:
        """From the world to clip space."""
        matrix: Array = self.projection @ np.linalg.inv(self.matrix)
        return matrix

    @property
    def position(self) -> Array:
        """In the world."""
        position: Array = self.matrix[:3, 3]
        return position

    @cached_property
    def _edges(self) -> Array:
        """The frustum's four long edges, as their near and far ends, in the camera's space."""
        return projected(np.linalg.inv(self.projection), CUBE_CORNERS).reshape(4, 2, 3)

    @property
    def depth_range(self) -> tuple[float, float]:
        """Of the near and the far plane."""
        near, far = (-self._edges[0, :, 2]).tolist()
        return near, far

    def corners_at(self, depth: float) -> Array:
        """The frustum's four corners at a depth, in the camera's own space."""
        (near, far), (starts, ends) = self.depth_range, self._edges.swapaxes(0, 1)
        corners: Array = starts + (depth - near) / (far - near) * (ends - starts)
        return corners

    def depths_of(self, points: Array) -> Array:
        """How far ahead points of the world are."""
        return -transform_points(np.linalg.inv(self.matrix), points)[:, 2]
