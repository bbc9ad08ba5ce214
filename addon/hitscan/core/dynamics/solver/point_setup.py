"""Writing each point constraint into its lane before the substeps, and reading it back after."""

import math

from ...colliders.records import KINEMATIC
from ...geometry.vectors import ZERO, max_abs, scale, sub, vec
from ...runtime.arrays import Array
from ...runtime.compiler import inline, subroutine
from ...runtime.simd import LANES, load, splat, store
from ..edges import ConstraintEdge, Edges
from ..joints.records import LIMIT, POINT, JointLinks
from ..records import SimulationArrays, Tick
from ..settings import CLOSING_SPEED, JOINT_SAG
from .body_states import load_carrier_state
from .joint_results import store_outcome
from .joint_setup import load_inverse_masses, softening_of, write_anchor
from .joint_slack import plan_slack
from .point_joints import PointConstraints, WidePoint, update_points
from .wide_vectors import read_lane, write_lane


@inline
def _write_point(
    sim: SimulationArrays, tick: Tick, links: JointLinks, edge: ConstraintEdge, bundle: WidePoint
) -> None:
    """Write an edge's joint into its lane, with the last tick's force as its impulse."""
    joint, motion = links.records[edge.constraint], links.motions[edge.constraint]
    lane, a, b = edge.lane % LANES, bundle.a, bundle.b
    on_a = write_anchor(sim, edge, joint.root_a, joint.anchor_a, a.index, a.arm)
    on_b = write_anchor(sim, edge, joint.root_b, joint.anchor_b, b.index, b.arm)
    write_lane(bundle.separation, lane, sub(on_b, on_a))
    write_lane(bundle.impulse, lane, scale(vec(motion.forces[LIMIT]), tick.dt / tick.substeps))
    write_lane(bundle.slack, lane, vec(motion.slack))
    bundle.size[lane], bundle.softening[lane] = joint.size, softening_of(motion, tick)


@inline
def _take_up_slack(bundle: WidePoint, tick: Tick) -> None:
    """Take a bundle's slack off its separation, and plan how that slack changes in a tick."""
    for start in range(0, 3 * LANES, LANES):
        separation = load(bundle.separation, start)
        stretch = (separation - load(bundle.slack, start)) * load(bundle.softening, 0)
        slack = separation - stretch
        stride = plan_slack(
            slack, stretch, splat(1.0), load(bundle.size, 0), CLOSING_SPEED[0], tick.dt
        )
        store(bundle.separation, start, stretch)
        store(bundle.slack, start, slack + stride)
        store(bundle.drift, start, stride * splat(1 / tick.substeps))


@subroutine
def prepare_points(
    sim: SimulationArrays,
    tick: Tick,
    links: JointLinks,
    edges: Edges,
    points: PointConstraints,
    states: Array,
) -> None:
    """Write the point constraints among the joints' `edges` into `points`, which must be zeros.

    `states` must hold the dynamic bodies. Those that stand for kinematic ones are written here.
    """
    for index in range(len(edges)):
        edge = edges[index]
        if edge.kind == POINT:
            _write_point(sim, tick, links, edge, points[edge.lane // LANES])
            a = sim.motions[edge.body_a]
            if a.motion_type == KINEMATIC:
                load_carrier_state(a, a, tick, states, edge.state_a)
    for index in range(len(points)):
        bundle = points[index]
        store(bundle.least_pivot, 0, load_inverse_masses(bundle.a, bundle.b, states)[0])
        _take_up_slack(bundle, tick)
        update_points(bundle, states)


@subroutine
def store_point_impulses(
    tick: Tick, links: JointLinks, edges: Edges, points: PointConstraints
) -> None:
    """Copy the final force, slack and error of each point constraint to its `JointMotion`."""
    for index in range(len(edges)):
        edge = edges[index]
        if edge.kind == POINT:
            bundle, lane = points[edge.lane // LANES], edge.lane % LANES
            motion = links.motions[edge.constraint]
            force = scale(read_lane(bundle.impulse, lane), tick.substeps / tick.dt)
            for axis in range(3):
                motion.forces[LIMIT, axis] = force[axis]
                motion.slack[axis] = bundle.slack[axis * LANES + lane]
            sag = max_abs(read_lane(bundle.error, lane)) / bundle.size[lane]
            store_outcome(
                links.records[edge.constraint],
                motion,
                tick,
                math.sqrt(sag / JOINT_SAG),
                force,
                ZERO,
            )
