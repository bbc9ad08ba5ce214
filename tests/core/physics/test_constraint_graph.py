"""The edge list alone decides solver states, colours and islands: no contact is involved here."""

import numpy as np
import pytest

from hitscan.core import Sphere, World
from hitscan.core.dynamics.edges import ConstraintEdge
from hitscan.core.dynamics.records import Tick
from hitscan.core.dynamics.solver.batch_plan import plan_batches
from hitscan.core.dynamics.solver.substep_levels import BodyLoad, EdgeLoad, choose_substep_levels
from hitscan.core.runtime.scratch import Scratch
from hitscan.core.runtime.simd import LANES

STATIC, KINEMATIC, FIRST_DYNAMIC, COUNT = 0, 1, 2, 100


@pytest.fixture
def sim():
    """The arrays of a world of bodies that are far apart, whose slots are their ids."""
    world = World(gravity=(0, 0, 0))
    for index, motion in enumerate(["static", "kinematic"] + ["dynamic"] * (COUNT - 2)):
        assert world.add(Sphere(0.1), position=(index, 0, 0), motion=motion).slot == index
    world.step()
    return world._simulation._arrays()


def edges_between(pairs):
    edges = ConstraintEdge.zeros(len(pairs))
    edges["body_a"], edges["body_b"] = np.transpose(pairs)
    edges["is_solved"], edges["is_on_ground"] = True, edges["body_a"] < FIRST_DYNAMIC
    edges["point_count"] = np.arange(len(edges)) % 4 + 1
    return edges


def colour(sim, edges):
    """Return the solved edges as one batch has them, and its graph."""
    slots = len(sim.motions)
    parents, islands = np.zeros(slots, np.int32) + KINEMATIC, BodyLoad.zeros(slots)
    count = islands["edge_count"][KINEMATIC] = edges["is_solved"].sum()
    plan, _ = plan_batches(sim, edges, parents, islands, Scratch())
    return plan.edges[:count], plan.batches[0]["graph"]


def dynamic_bodies(edges):
    return [slot for slot in (*edges["body_a"], *edges["body_b"]) if slot >= FIRST_DYNAMIC]


def test_a_dynamic_body_has_one_solver_state_and_a_kinematic_one_has_one_for_each_edge(sim):
    edges = edges_between([(STATIC, 5), (KINEMATIC, 6), (KINEMATIC, 7), (7, 8), (9, 10)])
    edges["is_solved"][-1] = False
    edges, graph = colour(sim, edges)
    indices = sim.motions["solver_index"]
    assert np.flatnonzero(indices).tolist() == [5, 6, 7, 8]
    assert sorted([*indices[indices > 0], *edges["state_a"][1:3]]) == list(
        range(1, graph["state_count"])
    )


def test_no_bundle_holds_a_dynamic_body_twice_even_when_the_colours_run_out(sim):
    pairs = np.sort(np.random.default_rng(0).integers(COUNT, size=(400, 2)), axis=1).tolist()
    pairs = [(a, b) for a, b in pairs if a != b and b >= FIRST_DYNAMIC]
    edges = edges_between(pairs + [(FIRST_DYNAMIC, other) for other in range(3, COUNT)])
    edges, graph = colour(sim, edges)
    bundle_count = graph["contact_bundles"][1]
    assert len(set(edges["lane"])) == len(edges)
    assert edges["lane"].max() // LANES == bundle_count - 1
    for bundle in range(bundle_count):
        dynamic = dynamic_bodies(edges[edges["lane"] // LANES == bundle])
        assert len(set(dynamic)) == len(dynamic)


@pytest.mark.parametrize(("count", "depth"), [(1000, 1), (5000, 2), (25_000, 3)])
def test_groups_that_threads_solve_side_by_side_share_no_dynamic_body(sim, count, depth):
    rng = np.random.default_rng(depth)
    b = rng.integers(FIRST_DYNAMIC + 1, COUNT, count)
    a = np.maximum(b - rng.geometric(0.3, count), STATIC)
    edges, graph = colour(sim, edges_between(np.column_stack([a, b])))
    assert graph["depth"] == depth
    assert len(set(edges["lane"])) == count
    groups = (
        graph["contact_bundles"][: 2 << depth].searchsorted(edges["lane"] // LANES, "right") - 1
    )
    for level in range(depth + 1):
        members = range(2**level - 1, 2 ** (level + 1) - 1)
        bodies = [set(dynamic_bodies(edges[groups == each])) for each in members]
        assert all(bodies)
        assert sum(map(len, bodies)) == len(set().union(*bodies))
    assert (groups >= 2**depth - 1).mean() > 0.7


def test_only_edges_between_dynamic_bodies_join_islands(sim):
    edges = edges_between([(STATIC, 2), (STATIC, 3), (KINEMATIC, 4), (KINEMATIC, 5), (6, 7)])
    edges["is_solved"] = False
    tick = Tick(1, 1 / 60, 1 / 60, 4, 240.0, (0.0, 0.0, 0.0), 0.01, 0.5, np.inf)
    slots = len(sim.motions)
    parents = np.empty(slots, np.int32)
    choose_substep_levels(sim, tick, edges, parents, BodyLoad.zeros(slots), EdgeLoad.zeros(5))
    assert parents[2:9].tolist() == [2, 3, 4, 5, 6, 6, 8]
