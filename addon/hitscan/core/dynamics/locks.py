"""Axis locks, which give a dynamic body an infinite mass or inertia along axes of the world."""

from ..colliders.records import DYNAMIC, MotionRecord
from ..geometry.vectors import add, dot, multiply_components, put, row, scale, sub, vec
from ..runtime.compiler import inline, subroutine


@inline
def has_locks(motion: MotionRecord) -> bool:
    """Return whether a body is dynamic, and any of its six axes is locked."""
    free_axes = dot(add(vec(motion.linear_factor), vec(motion.angular_factor)), (1.0, 1.0, 1.0))
    return free_axes < 6 and motion.motion_type == DYNAMIC


@subroutine
def apply_locks(motion: MotionRecord) -> None:
    """Take a body's locked axes out of its velocities and its inverse inertia in world space.

    Holding axis k still turns an inverse inertia W into its Schur complement, W - w w^T / W_kk,
    where w is row k of W.
    """
    linear, angular = vec(motion.linear_velocity), vec(motion.angular_velocity)
    put(motion.linear_velocity, multiply_components(linear, vec(motion.linear_factor)))
    put(motion.angular_velocity, multiply_components(angular, vec(motion.angular_factor)))
    matrix = motion.inverse_inertia_world
    for axis in range(3):
        if not motion.angular_factor[axis]:
            locked = row(matrix, axis)
            for other in range(3):
                rest = sub(row(matrix, other), scale(locked, locked[other] / locked[axis]))
                put(matrix[other], rest)
                matrix[other, axis] = 0.0
