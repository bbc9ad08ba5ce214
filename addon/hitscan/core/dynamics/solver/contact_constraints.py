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

from ...runtime.arrays import Array
from ...runtime.records import Record, RecordArray
from ...runtime.scratch import Scratch
from ...runtime.simd import LANES
from ..records import MAX_MANIFOLD_POINTS

FRICTION_ROW = MAX_MANIFOLD_POINTS
"""The first of a bundle's two friction rows. The normal rows come before it."""
TWIST_ROW = FRICTION_ROW + 2
ROLLING_ROW = TWIST_ROW + 1
ROWS_PER_BUNDLE = ROLLING_ROW + 2

_WideInt: TypeAlias = Annotated[Array, np.int32, LANES]
_WideFloat: TypeAlias = Annotated[Array, np.float32, LANES]
_WideVector: TypeAlias = Annotated[Array, np.float32, 3 * LANES]
"""Eight vectors: all their x components, then all y, then all z."""
_WidePerPoint: TypeAlias = Annotated[Array, np.float32, MAX_MANIFOLD_POINTS * LANES]
"""A number for each point of eight manifolds, at `point * LANES + lane`."""


class JacobianRow(Record):
    """One scalar constraint of each of a bundle's eight manifolds. The bundle has its direction."""

    angular_a: _WideVector
    angular_b: _WideVector
    response_a: _WideVector  # I_a^-1 angular_a: the change in angular velocity for a unit impulse
    response_b: _WideVector
    effective_mass: _WideFloat
    impulse: _WideFloat  # accumulated, for one substep


class WideContact(Record):
    """A bundle of eight contact manifolds that share no dynamic body, without their rows."""

    index_a: _WideInt  # solver indices; 0 for a static body or an empty lane
    index_b: _WideInt
    inverse_mass_a: _WideVector  # along each of the world's axes
    inverse_mass_b: _WideVector
    normal: _WideVector
    tangent: _WideVector  # the second tangent is normal x tangent
    friction: _WideFloat
    rolling_resistance: _WideFloat  # the largest torque for each unit of normal force, in metres
    bias_rate: _WideFloat  # see `Softness`
    mass_scale: _WideFloat
    base_separations: _WidePerPoint  # at the start of the tick
    separations: _WidePerPoint  # after the last substep
    lever_arms: _WidePerPoint  # each point's distance from the friction centre
    max_normal_impulses: _WidePerPoint  # the largest so far in this tick
    restitution_speeds: _WidePerPoint  # at which each point should part after a bounce, or 0
    point_count: int  # the largest of any lane
    has_rolling: int  # whether any lane has rolling resistance
    has_restitution: int  # whether any lane bounces
    padding: int  # rounds the record up to a whole number of SIMD values


class ContactConstraints(NamedTuple):
    """The contact constraints of one batch, for one tick."""

    bundles: RecordArray[WideContact]
    rows: RecordArray[JacobianRow]
    """The rows of bundle i start at i * ROWS_PER_BUNDLE."""


def allocate_contact_constraints(bundle_count: int, scratch: Scratch) -> ContactConstraints:
    """Return zeroed arrays from `scratch` for `bundle_count` bundles of contacts."""
    return ContactConstraints(
        scratch.zeros("contact bundles", WideContact, bundle_count),
        scratch.zeros("contact rows", JacobianRow, bundle_count * ROWS_PER_BUNDLE),
    )
