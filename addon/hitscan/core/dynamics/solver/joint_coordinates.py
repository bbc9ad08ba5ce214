"""The coordinates of eight joints at a time, and their Jacobians, after the bodies have moved.

With arms r_a and r_b from the centres of mass to the frames, and d from frame A to frame B:

    coordinate             value   linear   angular_a       angular_b
    along a world axis n   d . n   n        r_a x n         r_b x n
    along frame A's n      d . n   n        (r_a + d) x n   r_b x n
    distance               |d|     d / |d|  r_a x n         r_b x n
    an angle                       0        its gradient    its gradient

Joints that hold two points together take the world's axes, along which a steady load stays the
same while the bodies turn.
"""

from ...geometry.quaternions import multiply_quaternions
from ...geometry.vectors import Quaternion, Vec3, add, cross, scale, sub
from ...runtime.arrays import Array
from ...runtime.compiler import inline, subroutine
from ...runtime.records import RecordArray
from ...runtime.simd import LANES, Float8, load, splat, square_root, store, where_positive
from ..joints.records import CONE, DISTANCE, FIRST_ANGLE, SIX_AXIS, SLIDER
from ..settings import MAX_ANGLE_GRADIENT
from .body_states import DISPLACEMENT, gather_bodies
from .joint_constraints import JointRow, WideJoint
from .wide_rotations import (
    load_quaternion,
    nearest_turn,
    rotation_change,
    wide_atan2,
    wide_axes,
    wide_from_rotation_vector,
)
from .wide_vectors import (
    load_vector,
    reciprocal,
    store_vector,
    wide_add_scaled,
    wide_dot,
    wide_length,
)


@inline
def _write_length(row: JointRow, axis: Vec3, gap: Vec3, arm_a: Vec3, arm_b: Vec3) -> None:
    store(row.coordinate, 0, wide_dot(gap, axis))
    store_vector(row.linear, axis)
    store_vector(row.angular_a, cross(arm_a, axis))
    store_vector(row.angular_b, cross(arm_b, axis))


@inline
def _write_angle(row: JointRow, angle: Float8, gradient: Vec3) -> None:
    zero = splat(0.0)
    store(row.coordinate, 0, angle)
    store_vector(row.linear, (zero, zero, zero))
    store_vector(row.angular_a, gradient)
    store_vector(row.angular_b, gradient)


@inline
def _unit_pair(y: Float8, z: Float8) -> tuple[Float8, Float8, Float8]:
    """Return a 2D vector scaled to length 1, or (1, 0) if it has none, and then its length."""
    norm = square_root(y * y + z * z)
    return where_positive(norm, y / norm, splat(1.0)), z * reciprocal(norm), norm


@inline
def _write_cone(bundle: WideJoint, rows: RecordArray[JointRow]) -> None:
    """Write the row of the angle by which the swing s is outside its ellipse, to first order.

    With f = |(s_y / max_y, s_z / max_z)|, that angle is (f - 1) / |grad f|.
    """
    row_y, row_z = rows[FIRST_ANGLE + 1], rows[FIRST_ANGLE + 2]
    inverse_y, inverse_z = load(bundle.inverse_cone, 0), load(bundle.inverse_cone, LANES)
    y, z, f = _unit_pair(
        load(row_y.coordinate, 0) * inverse_y, load(row_z.coordinate, 0) * inverse_z
    )
    y, z, slope = _unit_pair(y * inverse_y, z * inverse_z)
    along_y = scale(load_vector(row_y.angular_b), y)
    gradient = wide_add_scaled(along_y, load_vector(row_z.angular_b), z)
    _write_angle(rows[CONE], (f - splat(1.0)) * reciprocal(slope), gradient)


@subroutine
def _write_swing_twist(
    bundle: WideJoint, rows: RecordArray[JointRow], frame_a: Quaternion, frame_b: Quaternion
) -> None:
    """Write the rows of the twist about X, and of the Y and the Z of the swing's rotation vector.

    The swing turns A's X axis a into B's X axis b, by an angle p about an axis e. The gradients are

        twist             (a + b) / (1 + cos p)
        swing along e     e
        swing across e    (b x e) p / sin p
    """
    inverse_a = splat(0.0) - frame_a[0], frame_a[1], frame_a[2], frame_a[3]
    w, x, y, z = multiply_quaternions(inverse_a, frame_b)
    (a_x, a_y, a_z), b_x = wide_axes(frame_a), wide_axes(frame_b)[0]
    cosine, sine = square_root(w * w + x * x), square_root(y * y + z * z)  # of half the swing
    twist = nearest_turn(splat(2.0) * wide_atan2(x, w), load(bundle.angles, 0))
    factor = splat(0.5) / max(cosine * cosine, splat(MAX_ANGLE_GRADIENT**-2))
    _write_angle(rows[FIRST_ANGLE], twist, scale(add(a_x, b_x), factor))
    half_swing = wide_atan2(sine, cosine)
    e_y, e_z, _ = _unit_pair(w * y - x * z, w * z + x * y)
    along = wide_add_scaled(scale(a_y, e_y), a_z, e_z)
    stretch = min(half_swing / (sine * cosine), splat(MAX_ANGLE_GRADIENT))
    across = scale(cross(b_x, along), where_positive(sine * cosine, stretch, splat(1.0)))
    swing = half_swing + half_swing
    _write_angle(rows[FIRST_ANGLE + 1], swing * e_y, sub(scale(along, e_y), scale(across, e_z)))
    _write_angle(rows[FIRST_ANGLE + 2], swing * e_z, add(scale(along, e_z), scale(across, e_y)))
    if bundle.row_count > CONE:
        _write_cone(bundle, rows)


@subroutine
def _write_euler(
    bundle: WideJoint, rows: RecordArray[JointRow], frame_a: Quaternion, frame_b: Quaternion
) -> None:
    """Write the rows of the XYZ Euler angles.

    They turn about B's X, the line of nodes and A's Z. Their gradients are the dual of that basis.
    """
    (a_x, a_y, a_z), (b_x, b_y, b_z) = wide_axes(frame_a), wide_axes(frame_b)
    cos_z, sin_z, cos_y = _unit_pair(wide_dot(a_x, b_x), wide_dot(a_y, b_x))
    nodes = sub(scale(a_y, cos_z), scale(a_x, sin_z))
    secant = splat(1.0) / max(cos_y, splat(1 / MAX_ANGLE_GRADIENT))
    x = nearest_turn(wide_atan2(wide_dot(a_z, b_y), wide_dot(a_z, b_z)), load(bundle.angles, 0))
    z = nearest_turn(wide_atan2(sin_z, cos_z), load(bundle.angles, 2 * LANES))
    _write_angle(rows[FIRST_ANGLE], x, scale(cross(nodes, a_z), secant))
    _write_angle(rows[FIRST_ANGLE + 1], wide_atan2(splat(0.0) - wide_dot(a_z, b_x), cos_y), nodes)
    _write_angle(rows[FIRST_ANGLE + 2], z, scale(cross(b_x, nodes), secant))


@inline
def write_coordinates(bundle: WideJoint, rows: RecordArray[JointRow], states: Array) -> None:
    """Write the value and the Jacobian of a bundle's `rows`, from the displacements in `states`."""
    zero, one = splat(0.0), splat(1.0)
    moved = gather_bodies(states, bundle.a.index, bundle.b.index, DISPLACEMENT)
    turn_a = wide_from_rotation_vector(moved.angular_a)
    turn_b = wide_from_rotation_vector(moved.angular_b)
    arm_a, arm_b = load_vector(bundle.a.arm), load_vector(bundle.b.arm)
    change_a, change_b = rotation_change(turn_a, arm_a), rotation_change(turn_b, arm_b)
    arm_a, arm_b = add(arm_a, change_a), add(arm_b, change_b)
    widening = sub(add(moved.linear_b, change_b), add(moved.linear_a, change_a))
    gap = add(load_vector(bundle.separation), widening)
    if bundle.kind == DISTANCE:
        axis = scale(gap, reciprocal(wide_length(gap)))
        axis = axis[0], axis[1], where_positive(wide_length(gap), axis[2], zero - one)
        _write_length(rows[0], axis, gap, arm_a, arm_b)
        return
    axes = (one, zero, zero), (zero, one, zero), (zero, zero, one)
    follows_a = bundle.kind in (SLIDER, SIX_AXIS)
    if follows_a or bundle.row_count > FIRST_ANGLE:
        frame_a = multiply_quaternions(turn_a, load_quaternion(bundle.a.rotation))
        frame_b = multiply_quaternions(turn_b, load_quaternion(bundle.b.rotation))
        if follows_a:
            axes, arm_a = wide_axes(frame_a), add(arm_a, gap)
        if bundle.kind != SIX_AXIS:
            _write_swing_twist(bundle, rows, frame_a, frame_b)
        elif bundle.row_count > FIRST_ANGLE:
            _write_euler(bundle, rows, frame_a, frame_b)
    _write_length(rows[0], axes[0], gap, arm_a, arm_b)
    _write_length(rows[1], axes[1], gap, arm_a, arm_b)
    _write_length(rows[2], axes[2], gap, arm_a, arm_b)
