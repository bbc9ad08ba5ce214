"""Keeping the matrices of a world's bodies and the simulated poses in step, in both directions."""

from ..colliders.placement import invert_matrix
from ..colliders.records import KINEMATIC, STATIC, BodyRecord, Easing, MotionRecord
from ..geometry.quaternions import (
    affine_from_pose,
    conjugate,
    multiply_quaternions,
    put_unit_quaternion,
    quaternion,
    quaternion_from_rows,
    to_rotation_vector,
)
from ..geometry.vectors import (
    ZERO,
    Affine,
    Quaternion,
    Vec3,
    add_scaled,
    affine_from_matrix,
    compose,
    dot,
    max_abs,
    put,
    put_affine,
    scale,
    sub,
    vec,
)
from ..runtime.arrays import Ints
from ..runtime.compiler import inline, kernel, subroutine
from ..runtime.memory import stack_array
from ..runtime.records import Double3x4, Double4, Record
from ..settings import UNIFORM_SCALE_TOLERANCE
from .records import SimulationArrays, body_pose


class _PoseScratch(Record):
    """Stack space for the intermediate results of `_pose_from_matrix`."""

    rotation: Double4
    root_to_body: Double3x4


_new_pose_scratch = stack_array(_PoseScratch, 1)


@inline
def _transforms_differ(a: Affine, b: Affine, size: float) -> bool:
    """Return whether two transforms differ beyond rounding. `size` is a typical length."""
    largest = max(max_abs(a.x), max_abs(a.y), max_abs(a.z))
    x, y, z = sub(a.x, b.x), sub(a.y, b.y), sub(a.z, b.z)
    linear_error = max(max_abs(x), max_abs(y), max_abs(z))
    position_error = max_abs(sub(a.translation, b.translation))
    return not (
        linear_error <= UNIFORM_SCALE_TOLERANCE * largest
        and position_error <= UNIFORM_SCALE_TOLERANCE * size
    )


@subroutine
def _pose_from_matrix(body: BodyRecord, motion: MotionRecord) -> tuple[Quaternion, Vec3]:
    """Return the rotation and the position of the pose that gives a root body its present matrix.

    The result is right only if the matrix has kept its scale since the fixtures were made.
    """
    scratch = _new_pose_scratch()[0]
    invert_matrix(motion.to_root, scratch.root_to_body)
    pose = compose(affine_from_matrix(body.matrix), affine_from_matrix(scratch.root_to_body))
    put_unit_quaternion(scratch.rotation, quaternion_from_rows(pose.x, pose.y, pose.z))
    return quaternion(scratch.rotation), pose.translation


@kernel("physics")
def list_deformed_bodies(sim: SimulationArrays, moved: Ints, deformed: Ints) -> int:
    """Write the slots among `moved` that need new fixtures into `deformed`, and return how many.

    Those are the bodies whose new matrix has another scale, or has moved them within their root.
    """
    count = 0
    for slot in moved:
        motion, body = sim.motions[slot], sim.bodies[slot]
        rotation, position = _pose_from_matrix(sim.bodies[motion.root], sim.motions[motion.root])
        expected = compose(affine_from_pose(rotation, position), affine_from_matrix(motion.to_root))
        size = 1 + max_abs(affine_from_matrix(motion.to_root).translation)
        if not body.is_enabled or _transforms_differ(
            affine_from_matrix(body.matrix), expected, size
        ):
            deformed[count] = slot
            count += 1
    return count


@inline
def _ease(easing: Easing, displacement: Vec3, dt: float) -> Vec3:
    """Update an easing for a step that must cover `displacement`, and return its first velocity.

    At a constant velocity within each step, a platform that speeds up would jerk at every frame,
    and its load would slip. So it accelerates through the step. The acceleration is the smaller of
    the last two (the minmod limiter), so a sudden start or stop does not overshoot.
    """
    mean = scale(displacement, 1 / dt)
    change = scale(sub(mean, vec(easing.mean_velocity)), 1 / dt)
    agreement = dot(change, vec(easing.mean_acceleration))
    factor = min(agreement / dot(change, change), 1.0) if agreement > 0 else 0.0
    put(easing.mean_velocity, mean)
    put(easing.mean_acceleration, change)
    put(easing.acceleration, scale(change, factor))
    return add_scaled(mean, change, -factor * dt / 2)


@inline
def _clear_easing(easing: Easing) -> None:
    put(easing.mean_velocity, ZERO)
    put(easing.mean_acceleration, ZERO)
    put(easing.acceleration, ZERO)


@kernel("physics")
def read_body_matrices(sim: SimulationArrays, moved: Ints, dt: float) -> None:
    """Update the poses of the bodies in the slots `moved` from the matrices that were set on them.

    A kinematic body is not teleported, but gets the velocity that takes it there in `dt` seconds.
    Such a velocity lasts for one step, so those of the last step are cleared first.
    """
    for slot in sim.moving_bodies:
        motion = sim.motions[slot]
        if motion.motion_type == KINEMATIC and not motion.has_new_matrix:
            _clear_easing(motion.linear_easing)
            _clear_easing(motion.angular_easing)
        if motion.has_kinematic_target:
            put(motion.linear_velocity, ZERO)
            put(motion.angular_velocity, ZERO)
            motion.has_kinematic_target = False
    for slot in moved:
        motion = sim.motions[slot]
        if motion.has_new_matrix and motion.root == slot:
            rotation, position = _pose_from_matrix(sim.bodies[slot], motion)
            if motion.motion_type == KINEMATIC:
                delta_rotation = to_rotation_vector(
                    multiply_quaternions(rotation, conjugate(quaternion(motion.rotation)))
                )
                delta_position = sub(position, vec(motion.position))
                put(motion.linear_velocity, _ease(motion.linear_easing, delta_position, dt))
                put(motion.angular_velocity, _ease(motion.angular_easing, delta_rotation, dt))
                motion.has_kinematic_target = True
            else:
                put(motion.position, position)
                put_unit_quaternion(motion.rotation, rotation)
            motion.has_moved = motion.motion_type != STATIC
            motion.is_disturbing = motion.motion_type == STATIC
        motion.has_new_matrix = False


@kernel("physics")
def write_body_matrices(sim: SimulationArrays, slots: Ints) -> None:
    """Write the matrix of each body in `slots` whose root moved, and clear the step's forces."""
    for slot in slots:
        motion, body = sim.motions[slot], sim.bodies[slot]
        root = sim.motions[motion.root]
        if root.has_moved and not root.has_kinematic_target:
            put_affine(body.matrix, compose(body_pose(root), affine_from_matrix(motion.to_root)))
            body.is_dirty = True
    for slot in sim.moving_bodies:
        motion = sim.motions[slot]
        motion.has_moved = False
        put(motion.force, ZERO)
        put(motion.torque, ZERO)
