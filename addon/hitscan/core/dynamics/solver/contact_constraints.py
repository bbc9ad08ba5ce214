"""Contact manifolds as the solver holds them: eight to a bundle, one in each SIMD lane.

A manifold is a set of scalar constraints, or rows. A row has a direction d and an angular part for
each body, and limits the relative velocity J v, where J is its Jacobian:

    J = [-d, -angular_a, d, angular_b]
    J v = d . (v_b - v_a) + angular_b . w_b - angular_a . w_a

With r_a and r_b running from the centres of mass to the point, the rows of a manifold are:

    row                      d          angular_a, angular_b
    normal, for each point   normal     r_a x d, r_b x d
    friction, twice          a tangent  r_a x d, r_b x d, at the friction centre
    twisting friction        0          the normal
    rolling, twice           0          a tangent

A row's effective mass is the impulse that changes J v by 1:

    m = 1 / (J M^-1 J^T)
      = 1 / (|d|² (1/m_a + 1/m_b) + angular_a . I_a^-1 angular_a + angular_b . I_b^-1 angular_b)
"""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ...runtime.arrays import Array, Ints
from ...runtime.records import Int32, Record, RecordArray
from ...runtime.simd import LANES
from ..records import MAX_MANIFOLD_POINTS
from .wide_vectors import WideFloat, WideInt, WideVector

FRICTION_ROW = MAX_MANIFOLD_POINTS
"""The first of a bundle's two friction rows. The normal rows come before it."""
TWIST_ROW = FRICTION_ROW + 2
ROLLING_ROW = TWIST_ROW + 1
ROWS_PER_BUNDLE = ROLLING_ROW + 2

_WidePerPoint: TypeAlias = Annotated[Array, np.float32, MAX_MANIFOLD_POINTS * LANES]
"""A number for each point of eight manifolds, at `point * LANES + lane`."""


class JacobianRow(Record):
    """One scalar constraint of each of a bundle's eight manifolds. The bundle has its direction."""

    angular_a: WideVector
    angular_b: WideVector
    response_a: WideVector  # I_a^-1 angular_a: the change in angular velocity for a unit impulse
    response_b: WideVector
    effective_mass: WideFloat
    impulse: WideFloat  # accumulated, for one substep


class WideContact(Record):
    """A bundle of eight contact manifolds that share no dynamic body, without their rows."""

    index_a: WideInt  # solver indices; 0 for a static body or an empty lane
    index_b: WideInt
    inverse_mass_a: WideVector  # along each of the world's axes
    inverse_mass_b: WideVector
    normal: WideVector
    tangent: WideVector  # the second tangent is normal x tangent
    friction: WideFloat
    rolling_resistance: WideFloat  # the largest torque for each unit of normal force, in metres
    bias_rate: WideFloat  # see `Softness`
    mass_scale: WideFloat
    max_push: WideFloat  # the highest speed at which an overlap is pushed apart
    max_bias: WideFloat  # the largest impulse that the spring adds in a substep
    base_separations: _WidePerPoint  # at the start of the tick
    separations: _WidePerPoint  # after the last substep
    lever_arms: _WidePerPoint  # each point's distance from the friction centre
    max_normal_impulses: _WidePerPoint  # the largest so far in this tick
    takes_impacts: WideFloat  # 1 for a lane that has restitution or is landing flat, or else 0
    restitution: WideFloat
    bounce_threshold: WideFloat  # the least approach speed that bounces
    closing_gravity: WideFloat  # the acceleration at which gravity closes the gap
    point_count: int  # the largest of any lane
    has_rolling: int  # whether any lane has rolling resistance
    has_impacts: int  # whether any lane `takes_impacts`
    is_closing: Int32  # whether any lane approaches at nearly its `bounce_threshold`, or faster
    is_chained: Int32  # whether the impact of any lane must be solved with other contacts


class WideManifold(Record):
    """What a bundle's rows are made from, in world space."""

    arms: Annotated[Array, np.float32, MAX_MANIFOLD_POINTS, 3 * LANES]  # from B's centre of mass
    normal_impulses: _WidePerPoint  # these three warm start the rows
    linear_impulse: WideVector
    angular_impulse: WideVector
    weights: _WidePerPoint  # of each point in the friction centre; 0 if the lane lacks the point
    a_to_b: WideVector  # between the centres of mass
    rolling_a: WideFloat  # the bodies' rolling resistances
    rolling_b: WideFloat


class WideImpact(Record):
    """The work space for a bundle in which an impact is being solved."""

    is_hit: _WidePerPoint  # 1 for each point that takes part, and 0 for the others
    time: WideFloat  # from the start of the substep to the impact
    held_impulses: Annotated[Array, np.float32, ROWS_PER_BUNDLE * LANES]  # the rows' own, meanwhile
    bundle: int


class ContactConstraints(NamedTuple):
    """The contact constraints of one batch, for one tick."""

    bundles: RecordArray[WideContact]
    rows: RecordArray[JacobianRow]
    """The rows of bundle i start at i * ROWS_PER_BUNDLE."""
    manifolds: RecordArray[WideManifold]
    impacts: RecordArray[WideImpact]
    """Scratch space with an item for each bundle."""
    lane_edges: Ints
    """The index of the edge in each lane of each bundle, or NULL_INDEX for an empty lane."""
