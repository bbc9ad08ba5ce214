"""Between the matrices that a world's bodies have, and the poses that are simulated."""

from ..colliders.placement import invert
from ..colliders.records import KINEMATIC, STATIC
from ..geometry.quaternions import (
    conjugate,
    from_rows,
    pose_map,
    product,
    put_quaternion,
    quaternion,
    to_turn,
)
from ..geometry.vectors import (
    ZERO,
    Affine,
    Quaternion,
    Vec3,
    affine,
    compose,
    largest_part,
    put,
    put_affine,
    scale,
    sub,
    vec,
)
from ..runtime.arrays import AnyRecord, Ints
from ..runtime.compiler import inline, kernel, subroutine
from ..runtime.memory import stack_array
from ..runtime.records import Double3x4, Double4, Record
from ..settings import EVEN_SCALE
from .records import Tables, pose_of


class _Pose(Record):
    """TODO: describe this record."""

    rotation: Double4
    inverse: Double3x4


_new_pose = stack_array(_Pose, 1)


@inline
def _differs(a: Affine, b: Affine, size: float) -> bool:
    largest = max(largest_part(a.x), largest_part(a.y), largest_part(a.z))
    x, y, z = sub(a.x, b.x), sub(a.y, b.y), sub(a.z, b.z)
    linear = max(largest_part(x), largest_part(y), largest_part(z))
    shift = largest_part(sub(a.shift, b.shift))
    return not (linear <= EVEN_SCALE * largest and shift <= EVEN_SCALE * size)


@subroutine
def _wanted_pose(body: AnyRecord, motion: AnyRecord) -> tuple[Quaternion, Vec3]:
    """The pose that gives a root its matrix, if that has kept its scale."""
    scratch = _new_pose()[0]
    invert(motion.local, scratch.inverse)
    pose = compose(affine(body.matrix), affine(scratch.inverse))
    put_quaternion(scratch.rotation, from_rows(pose.x, pose.y, pose.z))
    return quaternion(scratch.rotation), pose.shift


@kernel("physics")
def find_reshaped(tables: Tables, displaced: Ints, reshaped: Ints) -> int:
    """List the displaced bodies that have been scaled, or moved within their root."""
    count = 0
    for slot in displaced:
        motion, body = tables.motions[slot], tables.bodies[slot]
        rotation, position = _wanted_pose(tables.bodies[motion.root], tables.motions[motion.root])
        expected = compose(pose_map(rotation, position), affine(motion.local))
        size = 1 + largest_part(affine(motion.local).shift)
        if not body.solid or _differs(affine(body.matrix), expected, size):
            reshaped[count] = slot
            count += 1
    return count


@kernel("physics")
def take_poses(tables: Tables, displaced: Ints, dt: float) -> None:
    """Put the displaced bodies where they are wanted. A kinematic one gets there within `dt`."""
    for slot in tables.movers:
        motion = tables.motions[slot]
        if motion.is_driven:
            put(motion.linear, ZERO)
            put(motion.angular, ZERO)
            motion.is_driven = False
    for slot in displaced:
        motion = tables.motions[slot]
        if motion.is_displaced and motion.root == slot:
            rotation, position = _wanted_pose(tables.bodies[slot], motion)
            if motion.kind == KINEMATIC:
                turn = to_turn(product(rotation, conjugate(quaternion(motion.rotation))))
                put(motion.linear, scale(sub(position, vec(motion.position)), 1 / dt))
                put(motion.angular, scale(turn, 1 / dt))
                motion.is_driven = True
            else:
                put(motion.position, position)
                put_quaternion(motion.rotation, rotation)
            motion.has_moved = motion.kind != STATIC
        motion.is_displaced = False


@kernel("physics")
def give_poses(tables: Tables, members: Ints) -> None:
    """Write the matrices of these bodies if they have moved, and clear the step's forces."""
    for slot in members:
        motion, body = tables.motions[slot], tables.bodies[slot]
        root = tables.motions[motion.root]
        if root.has_moved and not root.is_driven:
            put_affine(body.matrix, compose(pose_of(root), affine(motion.local)))
            body.moved = True
    for slot in tables.movers:
        motion = tables.motions[slot]
        motion.has_moved = False
        put(motion.force, ZERO)
        put(motion.torque, ZERO)
