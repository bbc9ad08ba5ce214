"""Joints as the solver holds them: eight of one kind to a bundle, one in each SIMD lane.

Every kind is solved in the same way. A joint has up to seven coordinates, and each has a row: its
value x and its Jacobian J, in the form that `contact_constraints` gives. Unlike those of a contact,
they are worked out again in every substep (`joint_coordinates`).

The locked rows l of a joint are solved together, exactly, and each free row f is solved as if the
locks held. Otherwise a motor would turn a body about its own centre, and not about the hinge. Both
follow from K = J M^-1 J^T, by Gauss-Jordan elimination of the locked rows (the sweep operator):

    W_ll = -K_ll^-1       the impulses that cancel the locked rows' speeds
    W_lf = K_ll^-1 K_lf   less the locks' reaction to a unit impulse along a free row
    W_ff = K_ff - K_fl K_ll^-1 K_lf   the Schur complement: 1 over a free row's effective mass
"""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ...runtime.arrays import Array
from ...runtime.records import Int16, Int32, Record, RecordArray
from ...runtime.simd import LANES
from ..joints.records import MAX_AXES
from .softness import Softness
from .wide_vectors import WideFloat, WideInt, WideVector

_WideQuaternion: TypeAlias = Annotated[Array, np.float32, 4 * LANES]


class WideJointSide(Record):
    """One body of each of eight joints, and its frame in world space at the start of the tick."""

    index: WideInt  # solver indices; 0 for the ground or an empty lane
    arm: WideVector  # from the centre of mass to the frame's origin
    rotation: _WideQuaternion
    inverse_mass: WideVector  # along each of the world's axes; this and the next are 0 once broken
    inertia_diagonal: WideVector  # of the inverse inertia, whose yz, xz and xy come next
    inertia_products: WideVector


class WideJoint(Record):
    """A bundle of eight joints of one kind that share no dynamic body, without their rows."""

    a: WideJointSide
    b: WideJointSide
    separation: WideVector  # from frame A to frame B, at the start of the tick
    angles: WideVector  # each angle is taken within half a turn of these
    inverse_cone: Annotated[Array, np.float32, 2 * LANES]  # 1 over the largest swings, or 0
    force: WideVector  # with `torque`, the load on body B, averaged over `BREAK_TIME`
    torque: WideVector
    inverse_break_force: WideFloat
    inverse_break_torque: WideFloat
    is_broken: WideFloat  # 1 or 0
    least_linear: WideFloat  # the K of a length that is only rounding error, and of an angle
    least_angular: WideFloat
    size: WideFloat  # see `JointRecord`
    softening: WideFloat  # the last tick's stiffness over this one's, or 0 for a fresh joint
    stiffening: WideFloat  # the factor on the rate of substeps that the final error asks for
    kind: Int32
    first_row: Int32
    row_count: Int32  # the largest of any lane
    locked_rows: Int32  # a mask of the rows that are locked in any lane
    limited_rows: Int32  # likewise, of those with limits, and of those with a `JointDrive`
    driven_rows: Int32
    is_breakable: Int32  # whether any lane is
    has_springs: Int16  # whether any row of any lane has one, and likewise a motor
    has_motors: Int16


class JointRow(Record):
    """One coordinate of each of a bundle's eight joints."""

    linear: WideVector  # the Jacobian
    angular_a: WideVector
    angular_b: WideVector
    coordinate: WideFloat
    is_locked: WideFloat  # 1 or 0
    lower: WideFloat
    upper: WideFloat
    slack: WideFloat  # see `joint_slack`
    lower_drift: WideFloat  # with `upper_drift`, how far the slack moves each limit in a substep
    upper_drift: WideFloat
    impulse: WideFloat  # accumulated, for one substep, by all that acts along the row
    limit_impulse: WideFloat  # the part of that which is from limits that are no lock
    warm_speed: WideFloat  # what the joint's warm start added to the row's speed
    least_pivot: WideFloat  # below this, its diagonal element of W is only rounding error
    swept: Annotated[Array, np.float32, MAX_AXES * LANES]  # this row of W


class JointDrive(Record):
    """The spring, the motor and the friction of one row. See `AxisRecord`."""

    stiffness: WideFloat
    damping: WideFloat
    rest: WideFloat
    max_friction: WideFloat  # an impulse, as is the next
    max_motor: WideFloat
    speed: WideFloat
    target: WideFloat
    has_target: WideFloat  # 1 or 0
    pull: WideFloat  # the spring's impulse for its stretch at the start of the substep
    spring_impulse: WideFloat
    motor_impulse: WideFloat
    friction_impulse: WideFloat


class JointConstraints(NamedTuple):
    """The joints of one batch, for one tick."""

    bundles: RecordArray[WideJoint]
    rows: RecordArray[JointRow]
    drives: RecordArray[JointDrive]
    """One for each row, which is valid only if the row is among its bundle's `driven_rows`."""


class JointStep(NamedTuple):
    """What the stages of the joint solver need to know of a substep."""

    h: float
    """Its length, in seconds."""
    softness: Softness
