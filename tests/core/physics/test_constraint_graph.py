"""The edge list alone decides solver states, colours and islands: no contact is involved here."""

import numpy as np
import pytest

from hitscan.core import Sphere, World
from hitscan.core.dynamics.edges import ConstraintEdge
from hitscan.core.dynamics.records import Tick
from hitscan.core.dynamics.solver.constraint_graph import colour_graph
from hitscan.core.dynamics.solver.substep_levels import BodyLoad, EdgeLoad, choose_substep_levels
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
    edges["is_solved"] = True
    return edges


def colour(sim, edges):
    return colour_graph(sim, edges[:0], edges, np.empty(len(sim.motions), np.int64))[2:]


def test_a_dynamic_body_has_one_solver_state_and_a_kinematic_one_has_one_for_each_edge(sim):
    edges = edges_between([(STATIC, 5), (KINEMATIC, 6), (KINEMATIC, 7), (7, 8), (9, 10)])
    edges["is_solved"][-1] = False
    _, state_count = colour(sim, edges)
    indices = sim.motions["solver_index"]
    assert np.flatnonzero(indices).tolist() == [5, 6, 7, 8]
    assert sorted([*indices[indices > 0], *edges["state_a"][1:3]]) == list(range(1, state_count))


def test_no_bundle_holds_a_dynamic_body_twice_even_when_the_colours_run_out(sim):
    pairs = np.sort(np.random.default_rng(0).integers(COUNT, size=(400, 2)), axis=1).tolist()
    pairs = [(a, b) for a, b in pairs if a != b and b >= FIRST_DYNAMIC]
    edges = edges_between(pairs + [(FIRST_DYNAMIC, other) for other in range(3, COUNT)])
    bundle_count, _ = colour(sim, edges)
    assert len(set(edges["lane"])) == len(edges)
    assert edges["lane"].max() // LANES == bundle_count - 1
    for bundle in range(bundle_count):
        own = edges[edges["lane"] // LANES == bundle]
        dynamic = [slot for slot in (*own["body_a"], *own["body_b"]) if slot >= FIRST_DYNAMIC]
        assert len(set(dynamic)) == len(dynamic)


def test_only_edges_between_dynamic_bodies_join_islands(sim):
    edges = edges_between([(STATIC, 2), (STATIC, 3), (KINEMATIC, 4), (KINEMATIC, 5), (6, 7)])
    edges["is_solved"] = False
    tick = Tick(1, 1 / 60, 1 / 60, 4, 240.0, (0.0, 0.0, 0.0), 0.01, 0.5, np.inf)
    slots = len(sim.motions)
    parents = np.empty(slots, np.int32)
    choose_substep_levels(sim, tick, edges, parents, BodyLoad.zeros(slots), EdgeLoad.zeros(5))
    assert parents[2:9].tolist() == [2, 3, 4, 5, 6, 6, 8]
