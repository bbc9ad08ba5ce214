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

from ...runtime.arrays import to_int64
from ...runtime.compiler import inline
from ...runtime.memory import fill_with_zeros
from ..edges import EdgesByKind
from ..joints.records import JointLinks
from ..records import SimulationArrays, Tick
from ..settings import IMPACT_WORK_RATE
from .body_states import integrate_positions, integrate_velocities, load_body_states
from .constraint_graph import ConstraintGraph
from .contact_setup import prepare_contacts, store_contact_impulses
from .contact_solver import iterate_contacts, warm_start_contacts
from .impacts import NO_IMPACTS, impact_scope, solve_impacts
from .joint_results import store_joint_impulses
from .joint_setup import make_joint_step, prepare_joints
from .joint_solver import relax_joints, solve_joints, warm_start_joints
from .point_joints import relax_points, solve_points, warm_start_points
from .point_setup import prepare_points, store_point_impulses
from .regions import Schedule
from .workspace import Workspace


@inline
def run_substeps(
    sim: SimulationArrays,
    tick: Tick,
    links: JointLinks,
    edges: EdgesByKind,
    graph: ConstraintGraph,
    workspace: Workspace,
) -> None:
    """Solve the constraints of `edges` for one tick, and leave the result in the states.

    `sim.moving_bodies` must hold every dynamic body that an edge names.
    """
    states, points, joints, contacts = workspace
    team, depth = sim.team if graph.depth else sim.team[:0], to_int64(graph.depth)
    of_points = Schedule(team, depth, graph.point_bundles[:])
    of_joints = Schedule(team, depth, graph.joint_bundles[:])
    of_contacts = Schedule(team, depth, graph.contact_bundles[:])
    h, step = tick.dt / tick.substeps, make_joint_step(tick)
    fill_with_zeros(states)
    fill_with_zeros(points)
    fill_with_zeros(joints.bundles)
    load_body_states(sim, tick, states)
    prepare_points(sim, tick, links, edges.joints, points, states)
    prepare_joints(sim, tick, links, edges.joints, joints, states)
    prepare_contacts(of_contacts, sim, tick, edges.contacts, contacts, states)
    scope, reserve = impact_scope(contacts), int(IMPACT_WORK_RATE * tick.dt)
    for _ in range(tick.substeps):
        if scope != NO_IMPACTS:
            reserve = solve_impacts(contacts, states, h, scope, reserve)
        integrate_velocities(team, states, h)
        warm_start_points(of_points, points, states)
        warm_start_joints(of_joints, joints, states)
        warm_start_contacts(of_contacts, contacts, states)
        solve_points(of_points, points, states, step.softness)
        solve_joints(of_joints, joints, states, step)
        iterate_contacts(of_contacts, contacts, states, h, True)
        integrate_positions(team, states, h)
        relax_points(of_points, points, states)
        relax_joints(of_joints, joints, states, step)
        iterate_contacts(of_contacts, contacts, states, h, False)
    store_point_impulses(tick, links, edges.joints, points)
    store_joint_impulses(sim, tick, links, edges.joints, joints, states)
    store_contact_impulses(of_contacts, sim, tick, edges.contacts, contacts)
