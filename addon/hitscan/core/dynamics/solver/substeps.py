"""The substep driver, which takes every kind of constraint through the same stages.

The method is Catto's "soft step", from Box2D v3: sequential impulses with soft constraints, and
several short substeps of one iteration each in place of many iterations of one long step.

    prepare                   write each constraint's Jacobian, effective mass and softness
    for each substep:
        solve impacts         bounce the contacts that are about to meet
        integrate velocities  add gravity, forces and damping
        warm start            apply the accumulated impulses again
        solve                 one iteration with the soft bias, which corrects position errors
        integrate positions
        relax                 one iteration with no bias, which removes the velocity that it added
    store impulses            keep them to warm start the next tick

Each kind of constraint supplies a function for each stage that is not an integration. Joints go
before contacts, so that a joint cannot leave a body pressed into the ground. They take no part in
impacts.
"""

import numpy as np

from ...runtime.arrays import Floats
from ...runtime.compiler import kernel
from ...runtime.scratch import Scratch
from ..edges import EdgesByKind
from ..joints.records import JointLinks
from ..records import SimulationArrays, Tick
from ..settings import IMPACT_WORK_RATE
from .body_states import STATE_SIZE, integrate_positions, integrate_velocities, load_body_states
from .constraint_graph import colour_graph
from .contact_constraints import ContactConstraints, allocate_contact_constraints
from .contact_setup import prepare_contacts, store_contact_impulses
from .contact_solver import relax_contacts, solve_contacts, warm_start_contacts
from .impacts import NO_IMPACTS, impact_scope, solve_impacts
from .joint_constraints import JointConstraints, allocate_joint_constraints
from .joint_results import store_joint_impulses
from .joint_setup import make_joint_step, prepare_joints
from .joint_solver import relax_joints, solve_joints, warm_start_joints
from .point_joints import PointConstraints, WidePoint, relax_points, solve_points, warm_start_points
from .point_setup import prepare_points, store_point_impulses


@kernel("physics")
def _run_substeps(
    sim: SimulationArrays,
    tick: Tick,
    links: JointLinks,
    edges: EdgesByKind,
    states: Floats,
    points: PointConstraints,
    joints: JointConstraints,
    contacts: ContactConstraints,
) -> None:
    """Run all the solver's stages for one tick. `states` and all bundles must start as zeros."""
    h, step = tick.dt / tick.substeps, make_joint_step(tick)
    load_body_states(sim, tick, states)
    prepare_points(sim, tick, links, edges.joints, points, states)
    prepare_joints(sim, tick, links, edges.joints, joints, states)
    prepare_contacts(sim, tick, edges.contacts, contacts, states)
    scope, reserve = impact_scope(contacts), int(IMPACT_WORK_RATE * tick.dt)
    for _ in range(tick.substeps):
        if scope != NO_IMPACTS:
            reserve = solve_impacts(contacts, states, h, scope, reserve)
        integrate_velocities(states, h)
        warm_start_points(points, states)
        warm_start_joints(joints, states)
        warm_start_contacts(contacts, states)
        solve_points(points, states, step.softness)
        solve_joints(joints, states, step)
        solve_contacts(contacts, states, h)
        integrate_positions(states, h)
        relax_points(points, states)
        relax_joints(joints, states, step)
        relax_contacts(contacts, states, h)
    store_point_impulses(tick, links, edges.joints, points)
    store_joint_impulses(sim, tick, links, edges.joints, joints, states)
    store_contact_impulses(sim, tick, edges.contacts, contacts)


def solve_constraints(
    sim: SimulationArrays, tick: Tick, links: JointLinks, edges: EdgesByKind, scratch: Scratch
) -> Floats:
    """Solve the constraints of `edges` for one tick, and return the solver states of their bodies.

    `sim.moving_bodies` must hold every dynamic body that a solved edge names. The states lie in
    `scratch`, and `body_states` describes their layout.
    """
    masks = scratch.take("colour masks", np.int64, len(sim.motions))
    point_bundles, joint_bundles, contact_bundles, state_count = colour_graph(sim, *edges, masks)
    states = scratch.zeros("states", np.float32, state_count * STATE_SIZE)
    if state_count > 1:
        points = scratch.zeros("point bundles", WidePoint, point_bundles)
        joints = allocate_joint_constraints(joint_bundles, scratch)
        contacts = allocate_contact_constraints(contact_bundles, scratch)
        _run_substeps(sim, tick, links, edges, states, points, joints, contacts)
    return states
