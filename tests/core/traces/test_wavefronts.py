"""A large batch of lines gives exactly the hits that the same lines give a few at a time."""

import numpy as np
import pytest

from hitscan.core import Box, Capsule, HitBatch, Mesh, Skin, Sphere, VoxelGrid, World
from hitscan.core.settings import MIN_WAVEFRONT_BATCH
from hitscan.core.traces.packets.tracing import trace_packets
from hitscan.core.traces.wavefronts.tracing import trace_wavefront
from hitscan.errors import InputError
from reference import shapes

pytestmark = pytest.mark.wine

COUNT = 6 * MIN_WAVEFRONT_BATCH + 7


@pytest.fixture(autouse=True)
def _compiled():
    trace_wavefront.prepare()
    trace_packets.prepare()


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


def fans(rng):
    """Return fans of 120 lines: narrow and wide, far and near, along axes and across diagonals."""
    starts, ends, turns = [], [], np.linspace(-1, 1, 120)[:, None]
    for number in range(COUNT // 120):
        target, width = rng.uniform(-3, 3, 3) * (number % 3 > 0), 10 ** rng.uniform(-3, 0)
        forward, aside = shapes.directions(2, rng)
        if number % 4 == 1:
            forward, aside = rng.permutation(np.eye(3))[:2] * rng.choice([-1, 1])
        elif number % 4 == 2:
            forward = rng.choice([-1.0, 1], 3)
        distance = 1e5 if number % 7 == 6 else rng.uniform(0, 8)
        starts.append(np.tile(target - forward * distance, (120, 1)))
        ends.append(target + forward * rng.uniform(0, 6) + 4 * width * turns * aside)
    return np.vstack(starts), np.vstack(ends)


def assert_as_in_small_batches(world, starts, ends, **filters):
    hits = world.trace_batch(starts, ends, **filters)
    pieces = zip(
        *(np.array_split(each, len(starts) // 256) for each in (starts, ends)), strict=True
    )
    few = [world.trace_batch(*each, **filters) for each in pieces]
    for name in (*HitBatch.__annotations__, "cell", "hit_bone_name"):
        expected = np.concatenate([getattr(each, name) for each in few])
        assert np.array_equal(getattr(hits, name), expected), name
    assert np.array_equal(world.trace_test_batch(starts, ends, **filters), hits.blocking_hit)
    return hits


@pytest.mark.parametrize("filters", [{}, {"cull_back_faces": True}, {"complex": True}])
@pytest.mark.parametrize("make_lines", [lines, fans])
@pytest.mark.parametrize("build", [lone_mesh, lone_box, mixture, deep_tree])
def test_every_field_is_that_of_a_small_batch(build, make_lines, filters, rng):
    hits = assert_as_in_small_batches(build(rng), *make_lines(rng), **filters)
    assert hits.blocking_hit.any() or (build is lone_box and "complex" in filters)


@pytest.mark.parametrize("size", [1e-3, 1, 1e4])
@pytest.mark.parametrize("height", [0, 1e-9, 0.5, 3000])
@pytest.mark.parametrize("copies", [1, 2])
def test_packets_that_are_aimed_at_edges_and_vertices_settle_ties_alike(size, height, copies):
    steps, world = np.arange(-8, 9.0), World()
    vertices = np.array([(x, y, 0) for x in steps for y in steps]) * size
    cells = [17 * x + y for x in range(16) for y in range(16)]
    triangles = np.add.outer(cells, [(0, 17, 1), (1, 17, 18)]).reshape(-1, 3)
    for _ in range(copies):
        world.add(Mesh(vertices, triangles))
    targets = np.array([(x, y / 32, 0) for x in steps for y in range(-256, 257)]) * size
    starts = np.tile((size, 2 * size, height * size), (len(targets), 1))
    ends = 2 * targets - starts - (0, 0, size * (height == 0))
    before = world.counters.nodes
    world.trace_batch(starts, ends)
    assert world.counters.nodes - before < len(starts)  # so these did go in packets
    assert assert_as_in_small_batches(world, starts, ends).blocking_hit.mean() > 0.99


@pytest.mark.parametrize("make_lines", [lines, fans])
def test_an_empty_world_and_an_ignored_body_are_missed(make_lines, rng):
    world, (starts, ends) = lone_mesh(rng), make_lines(rng)
    assert not World().trace_test_batch(starts, ends).any()
    assert (world.trace_batch(starts, ends, ignore=world.bodies).time == 1).all()


@pytest.mark.parametrize("make_lines", [lines, fans])
def test_a_coordinate_that_is_not_a_number_is_named(make_lines, rng):
    world, (starts, ends) = lone_mesh(rng), make_lines(rng)
    ends[-3, 1] = np.nan
    with pytest.raises(InputError, match="ends"):
        world.trace_batch(starts, ends)
