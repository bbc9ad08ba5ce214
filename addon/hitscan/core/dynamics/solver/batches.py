"""Solving a tick's islands, batch by batch.

Each thread takes whole batches, except that all of them share a batch that is too much of the work
for one.
"""

from ...runtime.arrays import Ints
from ...runtime.atomics import Atomic, fetch_add
from ...runtime.compiler import inline, kernel, subroutine
from ...runtime.memory import stack_array
from ...runtime.records import Record
from ...runtime.scratch import Scratch
from ...runtime.team import parallel_for
from ..edges import Edges
from ..integration import find_displacements
from ..joints.records import JointLinks
from ..records import SimulationArrays, Tick, with_substep_rate
from .batch_plan import Batch, BatchPlan, batch_contents, plan_batches
from .substep_levels import BodyLoad, EdgeLoad, choose_substep_levels
from .substeps import run_substeps
from .workspace import Workspace, allocate_workspace, workspace_part


class _BatchQueue(Record):
    """The number of batches that threads have taken, and of fast bodies in those they solved."""

    taken: Atomic
    fast_count: Atomic


_new_queue = stack_array(_BatchQueue, 1)


@subroutine
def _solve_batch(
    sim: SimulationArrays,
    tick: Tick,
    links: JointLinks,
    plan: BatchPlan,
    batch: Batch,
    workspace: Workspace,
) -> int:
    """Solve one batch in a workspace of its size, and return how many of its bodies are fast."""
    own_sim, edges = batch_contents(sim, plan, batch, batch.is_shared)
    own_tick = with_substep_rate(tick, tick.substep_rate * batch.rate_factor)
    if batch.graph.state_count > 1:
        run_substeps(own_sim, own_tick, links, edges, batch.graph, workspace)
    find_displacements(own_sim, own_tick, workspace.states, plan.islands)
    fast_count = 0
    for slot in own_sim.moving_bodies:
        fast_count += sim.motions[slot].is_fast
    return fast_count


@inline
def _solve_unshared(
    part: int,
    sim: SimulationArrays,
    tick: Tick,
    links: JointLinks,
    plan: BatchPlan,
    workspace: Workspace,
    queue: _BatchQueue,
) -> None:
    """Take batches that are not shared and solve them, in a part of the workspace, to the last."""
    while True:
        index = fetch_add(queue.taken, 1)
        if index >= len(plan.batches):
            return
        batch = plan.batches[index]
        if not batch.is_shared:
            own = workspace_part(workspace, (part, max(len(sim.team), 1)), batch.graph)
            fetch_add(queue.fast_count, _solve_batch(sim, tick, links, plan, batch, own))


@kernel("physics")
def _solve_batches(
    sim: SimulationArrays, tick: Tick, links: JointLinks, plan: BatchPlan, workspace: Workspace
) -> int:
    """Solve every batch, and return the number of bodies that need continuous collision."""
    queue = _new_queue()[0]
    queue.taken[0] = queue.fast_count[0] = 0
    for index in range(len(plan.batches)):
        batch = plan.batches[index]
        if batch.is_shared:
            whole = workspace_part(workspace, (0, 1), batch.graph)
            queue.fast_count[0] += _solve_batch(sim, tick, links, plan, batch, whole)
    arguments = sim, tick, links, plan, workspace, queue
    parallel_for(sim.team, max(len(sim.team), 1), 1, _solve_unshared, arguments)
    return int(queue.fast_count[0])


def solve_islands(
    sim: SimulationArrays,
    tick: Tick,
    links: JointLinks,
    edges: Edges,
    parents: Ints,
    scratch: Scratch,
) -> int:
    """Give each moving body its new velocities and its displacement for this tick.

    Write the root of each one's island into `parents`. Return the number of bodies that are fast
    enough to need continuous collision.
    """
    islands = scratch.take("islands", BodyLoad, len(sim.motions))
    loads = scratch.take("loads", EdgeLoad, len(edges))
    choose_substep_levels(sim, tick, edges, parents, islands, loads)
    plan, sizes = plan_batches(sim, edges, parents, islands, scratch)
    return _solve_batches(sim, tick, links, plan, allocate_workspace(scratch, *sizes))
