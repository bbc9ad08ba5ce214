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

A kind of constraint supplies one function for each stage that is not an integration. Contacts are
the only kind; docs/dynamics.md says how to add another.
"""

import numpy as np

from ...runtime.arrays import Floats
from ...runtime.compiler import kernel
from ...runtime.scratch import Scratch
from ..edges import Edges
from ..records import SimulationArrays, Tick
from ..settings import IMPACT_WORK_RATE
from .body_states import STATE_SIZE, integrate_positions, integrate_velocities, load_body_states
from .constraint_graph import colour_graph
from .contact_constraints import ContactConstraints, allocate_contact_constraints
from .contact_setup import prepare_contacts, store_contact_impulses
from .contact_solver import relax_contacts, solve_contacts, warm_start_contacts
from .impacts import NO_IMPACTS, impact_scope, solve_impacts


@kernel("physics")
def _run_substeps(
    sim: SimulationArrays, tick: Tick, edges: Edges, states: Floats, contacts: ContactConstraints
) -> None:
    """Run all the solver's stages for one tick. `states` and `contacts` must start as zeros."""
    h = tick.dt / tick.substeps
    load_body_states(sim, tick, states)
    prepare_contacts(sim, tick, edges, contacts, states)
    scope, reserve = impact_scope(contacts), int(IMPACT_WORK_RATE * tick.dt)
    for _ in range(tick.substeps):
        if scope != NO_IMPACTS:
            reserve = solve_impacts(contacts, states, h, scope, reserve)
        integrate_velocities(states, h)
        warm_start_contacts(contacts, states)
        solve_contacts(contacts, states, h)
        integrate_positions(states, h)
        relax_contacts(contacts, states, h)
    store_contact_impulses(sim, tick, edges, contacts)


def solve_constraints(sim: SimulationArrays, tick: Tick, edges: Edges, scratch: Scratch) -> Floats:
    """Solve the constraints of `edges` for one tick, and return the solver states of their bodies.

    `sim.moving_bodies` must hold every dynamic body that a solved edge names. The states lie in
    `scratch`, and `body_states` describes their layout.
    """
    masks = scratch.take("colour masks", np.int64, len(sim.motions))
    bundle_count, state_count = colour_graph(sim, edges, masks)
    states = scratch.zeros("states", np.float32, state_count * STATE_SIZE)
    if state_count > 1:
        _run_substeps(sim, tick, edges, states, allocate_contact_constraints(bundle_count, scratch))
    return states
