"""A large batch of lines gives exactly the hits that the same lines give a few at a time."""

import numpy as np
import pytest

from hitscan.core import Box, Capsule, HitBatch, Mesh, Skin, Sphere, VoxelGrid, World
from hitscan.core.settings import MIN_WAVEFRONT_BATCH
from hitscan.core.traces.wavefronts.tracing import trace_wavefront
from hitscan.errors import InputError
from reference import shapes

pytestmark = pytest.mark.wine

COUNT = 6 * MIN_WAVEFRONT_BATCH + 7


@pytest.fixture(autouse=True)
def _compiled():
    trace_wavefront.prepare()


def lone_mesh(rng):
    world = World()
    world.add(Mesh(*shapes.rock(3, rng)), matrix=shapes.affine(np.diag([4.0, -3, 2]), (1, 0, 0)))
    return world


def lone_box(_rng):
    world = World()
    world.add(Box(half_extents=(3, 2, 1)))
    return world


def mixture(rng):
    """Every kind of shape, in copies that coincide, so that ties have to be settled."""
    world, rock, grid = World(), Mesh(*shapes.rock(2, rng)), VoxelGrid(0.5)
    grid.fill((0, 0, 0), (3, 2, 1))
    weights = rng.random((len(rock.vertices), 2))
    skinned = rock.at(skin=Skin(["a", "b"], np.tile((0, 1), (len(weights), 1)), weights))
    kinds = rock, Mesh(*shapes.soup(200, rng)), skinned, grid, Sphere(0.7), Capsule(0.3, 1)
    for number, kind in enumerate(3 * kinds):
        matrix = shapes.random_affine(rng, 4)
        world.add(kind, matrix=matrix, profile="BlockAll" if number % 5 else "OverlapAll")
        world.add(kind, matrix=matrix, double_sided=True)
    return world


def deep_tree(rng):
    """Triangles that each are twice as large as the last, and that all hold one point."""
    corners = rng.normal(size=(2000, 3, 3))
    corners -= corners.mean(axis=1, keepdims=True)
    corners *= 2.0 ** np.linspace(-60, 2, 2000)[:, None, None]
    world = World()
    world.add(Mesh(corners.reshape(-1, 3), np.arange(6000).reshape(-1, 3)))
    return world


def lines(rng):
    """Return lines at random: some from far away, some through the origin, some of no length."""
    starts, ends = rng.uniform(-6, 6, (2, COUNT, 3))
    starts[::7] = ends[::7] + 1e5 * shapes.directions(len(ends[::7]), rng)
    ends[1::7], ends[2::50] = -starts[1::7], starts[2::50]
    ends[3::7, :2] = starts[3::7, :2]
    return starts, ends


@pytest.mark.parametrize("filters", [{}, {"cull_back_faces": True}, {"complex": True}])
@pytest.mark.parametrize("build", [lone_mesh, lone_box, mixture, deep_tree])
def test_every_field_is_that_of_a_small_batch(build, filters, rng):
    world, (starts, ends) = build(rng), lines(rng)
    hits = world.trace_batch(starts, ends, **filters)
    pieces = zip(*(np.array_split(each, 12) for each in (starts, ends)), strict=True)
    few = [world.trace_batch(*each, **filters) for each in pieces]
    assert hits.blocking_hit.any() or (build is lone_box and "complex" in filters)
    for name in (*HitBatch.__annotations__, "cell", "hit_bone_name"):
        expected = np.concatenate([getattr(each, name) for each in few])
        assert np.array_equal(getattr(hits, name), expected), name
    assert np.array_equal(world.trace_test_batch(starts, ends, **filters), hits.blocking_hit)


def test_an_empty_world_and_an_ignored_body_are_missed(rng):
    world, (starts, ends) = lone_mesh(rng), lines(rng)
    assert not World().trace_test_batch(starts, ends).any()
    assert (world.trace_batch(starts, ends, ignore=world.bodies).time == 1).all()


def test_a_coordinate_that_is_not_a_number_is_named(rng):
    world, (starts, ends) = lone_mesh(rng), lines(rng)
    ends[-3, 1] = np.nan
    with pytest.raises(InputError, match="ends"):
        world.trace_batch(starts, ends)
