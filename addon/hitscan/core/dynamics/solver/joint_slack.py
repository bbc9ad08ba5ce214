"""Slack: how far a joint's limits are moved for one tick, which makes its spring well behaved.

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
from ..settings import CLOSING_SPEED, IDLE_SLACK, JOINT_CREEP, JOINT_SAG
from .joint_constraints import JointConstraints, JointRow


@inline
def row_excess(row: JointRow) -> Float8:
    """Return how far a row is above its upper limit, or as a negative number, below its lower."""
    x = load(row.coordinate, 0)
    return x - min(max(x, load(row.lower, 0)), load(row.upper, 0))


@subroutine
def take_up_slack(joints: JointConstraints, index: int, dt: float) -> None:
    """Update the slack of one bundle's rows for a tick of `dt` seconds, and move their limits."""
    bundle, zero, (ratio, time) = joints.bundles[index], splat(0.0), JOINT_CREEP
    for number in range(bundle.row_count):
        row = joints.rows[bundle.first_row + number]
        is_locked, excess = load(row.is_locked, 0), row_excess(row)
        stretch = (excess - load(row.slack, 0)) * load(bundle.softening, 0)
        slack = excess - stretch
        max_stride = splat(CLOSING_SPEED[int(number >= FIRST_ANGLE)] * dt)
        stride = (stretch * is_locked * splat(ratio) - slack) * splat(dt / time)
        loaded = abs(stretch) * splat(IDLE_SLACK[0])
        idle = slack - min(max(slack, zero - loaded), loaded)
        stride = stride - idle * splat(dt / IDLE_SLACK[1])
        stride = min(max(stride, zero - max_stride), max_stride)
        unit = load(bundle.size, 0) if number < FIRST_ANGLE else splat(1.0)
        is_held_open = abs(stretch) - max(max_stride, unit * splat(2 * JOINT_SAG))
        slack = slack + where_positive(min(is_held_open, zero - stride * stretch), zero, stride)
        lower, upper = (
            max(min(slack, zero), min(excess, zero)),
            min(max(slack, zero), max(excess, zero)),
        )
        store(row.slack, 0, where_positive(is_locked, slack, lower + upper))
        store(row.lower, 0, load(row.lower, 0) + where_positive(is_locked, slack, lower))
        store(row.upper, 0, load(row.upper, 0) + where_positive(is_locked, slack, upper))
