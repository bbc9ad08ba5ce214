"""Handing a body over from its animation to the simulation."""

import numpy as np

from ...core import Body
from ...core.geometry.transforms import polar_decompose, quaternion_from_matrix, transform_points
from ...core.runtime.arrays import Array


def release(body: Body, previous: Array, seconds: float) -> None:
    """Make a body dynamic, with the velocities that took it from the matrix `previous` in
    `seconds`.

    They are finite differences. With c the centre of mass, and (w, u) the quaternion of the
    rotation:

        linear  = (c - previous c) / seconds
        angular = angle u / (|u| seconds), where angle = 2 atan2(|u|, w)
    """
    body.motion = "dynamic"
    to_previous, centre = previous @ np.linalg.pinv(body.matrix), body.center_of_mass
    rotation = quaternion_from_matrix(polar_decompose(to_previous[:3, :3])[0].T)
    angle = 2 * np.arctan2(np.linalg.norm(rotation[1:]), rotation[0])
    body.linear_velocity = (centre - transform_points(to_previous, centre)) / seconds
    body.angular_velocity = 2 * rotation[1:] / np.sinc(angle / (2 * np.pi)) / seconds
