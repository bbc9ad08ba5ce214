"""Slack: how far a joint's limits are moved, which makes its spring well behaved.

With e for the distance by which a row is outside its limits and s for its slack, the joint's spring
is stretched by e - s. Slack does three jobs.

- A fresh joint's slack is all of e, and shrinks at a limited speed. So a joint that starts far
  apart closes gently, and one that something holds open pulls with a bounded force.
- When the rate of substeps changes, so does the stiffness, and slack keeps the force as it was.
  Stiffening a stretched chain at once would pump energy into it.
- A lock's slack creeps toward a multiple of its stretch, as in the standard linear solid. That
  damps the slow bouncing of a long chain or a bridge, which the spring's own damper cannot reach.
"""

from ...runtime.compiler import inline, subroutine
from ...runtime.simd import Float8, load, splat, store, where_positive
from ..joints.records import FIRST_ANGLE
from ..records import Tick
from ..settings import CLOSING_SPEED, IDLE_SLACK, JOINT_CREEP, JOINT_SAG
from .joint_constraints import JointConstraints, JointRow
from .wide_vectors import clamp


@inline
def row_excess(row: JointRow) -> Float8:
    """Return how far a row is above its upper limit, or as a negative number, below its lower."""
    x = load(row.coordinate, 0)
    return x - min(max(x, load(row.lower, 0)), load(row.upper, 0))


@inline
def _limit_shifts(row: JointRow, slack: Float8, excess: Float8) -> tuple[Float8, Float8]:
    """Return what slack adds to a row's two limits. It moves a lock, but only widens a range."""
    zero, is_locked = splat(0.0), load(row.is_locked, 0)
    lower = max(min(slack, zero), min(excess, zero))
    upper = min(max(slack, zero), max(excess, zero))
    return where_positive(is_locked, slack, lower), where_positive(is_locked, slack, upper)


@inline
def plan_slack(
    slack: Float8, stretch: Float8, is_locked: Float8, size: Float8, max_speed: float, dt: float
) -> Float8:
    """Return the change in a row's slack in `dt` seconds. The `size` of an angle's row is 1."""
    (ratio, time), loaded, zero = JOINT_CREEP, abs(stretch) * splat(IDLE_SLACK[0]), splat(0.0)
    creep = (stretch * is_locked * splat(ratio) - slack) * splat(dt / time)
    max_stride = splat(max_speed * dt)
    stride = clamp(creep - (slack - clamp(slack, loaded)) * splat(dt / IDLE_SLACK[1]), max_stride)
    is_held_open = abs(stretch) - max(max_stride, size * splat(2 * JOINT_SAG))
    return where_positive(min(is_held_open, zero - stride * stretch), zero, stride)


@subroutine
def take_up_slack(joints: JointConstraints, index: int, tick: Tick) -> None:
    """Move the limits of one bundle's rows by their slack, and plan how that changes in a tick."""
    bundle, share = joints.bundles[index], splat(1 / tick.substeps)
    for number in range(bundle.row_count):
        row = joints.rows[bundle.first_row + number]
        excess = row_excess(row)
        stretch = (excess - load(row.slack, 0)) * load(bundle.softening, 0)
        slack, max_speed = excess - stretch, CLOSING_SPEED[int(number >= FIRST_ANGLE)]
        size = load(bundle.size, 0) if number < FIRST_ANGLE else splat(1.0)
        stride = plan_slack(slack, stretch, load(row.is_locked, 0), size, max_speed, tick.dt)
        lower, upper = _limit_shifts(row, slack, excess)
        last_lower, last_upper = _limit_shifts(row, slack + stride, excess)
        store(
            row.slack,
            0,
            where_positive(load(row.is_locked, 0), last_lower, last_lower + last_upper),
        )
        store(row.lower, 0, load(row.lower, 0) + lower)
        store(row.upper, 0, load(row.upper, 0) + upper)
        store(row.lower_drift, 0, (last_lower - lower) * share)
        store(row.upper_drift, 0, (last_upper - upper) * share)


@inline
def drift_limits(joints: JointConstraints, index: int) -> None:
    """Move the limits of one bundle's rows by a substep's share of the change in their slack."""
    bundle = joints.bundles[index]
    for number in range(bundle.first_row, bundle.first_row + bundle.row_count):
        row = joints.rows[number]
        store(row.lower, 0, load(row.lower, 0) + load(row.lower_drift, 0))
        store(row.upper, 0, load(row.upper, 0) + load(row.upper_drift, 0))
