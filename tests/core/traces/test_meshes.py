"""Meshes and their trees, against brute force and against Embree."""

import numpy as np
import pytest
from embreex import mesh_construction, rtcore_scene
from pytest import approx

from hitscan.core import Mesh, Ray, World, settings
from reference import rays, shapes


def world_of(vertices, triangles, **options):
    world = World(warn=False)
    world.add(Mesh(vertices, triangles), **options)
    return world


@pytest.mark.parametrize("count", [1, 7, 8, 9, 64, 65, 1500])
def test_the_nearest_triangle_is_that_of_brute_force(count, rng):
    vertices, triangles = shapes.soup(count, rng)
    corners = vertices[triangles]
    starts = rng.uniform(-4, 4, (300, 3))
    ends = starts + 1.2 * (
        rng.choice(corners.mean(axis=1), 300) + rng.normal(0, 0.1, (300, 3)) - starts
    )
    world = world_of(vertices, triangles)
    batch = world.trace_batch(starts, ends)
    times = np.array(
        [rays.moller_trumbore(a, b - a, corners) for a, b in zip(starts, ends, strict=True)]
    )
    hit = times.min(axis=1) <= 1
    assert hit.sum() > 20
    assert np.array_equal(batch.blocking_hit, hit)
    assert np.array_equal(world.trace_test_batch(starts, ends), hit)
    assert np.array_equal(batch.face_index[hit], times.argmin(axis=1)[hit])
    assert batch.time[hit] == approx(times.min(axis=1)[hit], abs=1e-12)


def test_every_crossing_is_that_of_brute_force(rng):
    vertices, triangles = shapes.soup(2000, rng)
    world, most = world_of(vertices, triangles), 0
    for origin in 5 * shapes.directions(40, rng):
        ray = Ray(origin, -origin)
        times = rays.moller_trumbore(ray.origin, ray.direction, vertices[triangles])
        expected = np.argsort(times)[: np.isfinite(times).sum()]
        assert [hit.face_index for hit in world.raycast_all(ray, all_faces=True)] == list(expected)
        assert [hit.face_index for hit in world.raycast_all(ray)] == list(expected[:1])
        most = max(most, len(expected))
    assert most > 20


def test_embree_agrees(rng):
    vertices, triangles = shapes.rock(5, rng)
    origins = rng.uniform(-2, 2, (100_000, 3)).astype(np.float32)
    directions = shapes.directions(len(origins), rng).astype(np.float32)
    scene = rtcore_scene.EmbreeScene()
    mesh_construction.TriangleMesh(scene, vertices.astype(np.float32), triangles.astype(np.int32))
    theirs = scene.run(origins, directions, output=1)
    ours = world_of(vertices, triangles).trace_batch(
        origins, origins + 10.0 * directions.astype(float)
    )
    hit = theirs["primID"] >= 0
    agree = (hit == ours.blocking_hit) & (~hit | (np.abs(theirs["tfar"] - ours.distance) < 1e-4))
    assert 0.2 < hit.mean() < 0.8
    assert agree.mean() >= 0.9999


@pytest.mark.parametrize(
    "matrix",
    [
        np.eye(4),
        shapes.affine(position=(1e4, -1e4, 50)),
        shapes.affine(np.eye(3) * 1e-4),
        shapes.affine([[-3, 1, 0], [0, 0.2, 0], [1, 0, 40]], (5, 6, 7)),
    ],
    ids=["plain", "10 km away", "tiny", "sheared and mirrored"],
)
def test_no_ray_escapes_a_closed_mesh(matrix, rng):
    vertices, triangles = shapes.rock(4, rng)
    a, b = vertices[triangles[:, 0]], vertices[triangles[:, 1]]
    edges = [a + share * (b - a) for share in (0.5, 1e-7, *rng.random(10))]
    targets = np.vstack([np.tile(vertices, (10, 1)), *edges, shapes.directions(20_000, rng)])
    starts = rng.uniform(-0.3, 0.3, targets.shape) * rng.integers(0, 2, (len(targets), 1))
    ends = starts + 5 * (targets - starts)
    batch = world_of(vertices, triangles, matrix=matrix).trace_batch(
        shapes.apply_matrix(matrix, starts), shapes.apply_matrix(matrix, ends)
    )
    assert batch.blocking_hit.all()
    assert batch.back_face.mean() > 0.9


def test_no_axis_parallel_ray_slips_between_the_cells_of_a_grid():
    vertices, triangles = shapes.QUAD
    tiles = np.array([(2 * x, 2 * y, 0) for x in range(20) for y in range(20)])
    floor = (vertices + tiles[:, None]).reshape(-1, 3) / 8
    world = world_of(floor, (triangles + 4 * np.arange(400)[:, None, None]).reshape(-1, 3))
    starts = np.array([(x, y, 8) for x in range(-1, 40) for y in range(-1, 40)]) / 8
    assert (world.trace_batch(starts, starts - (0, 0, 2)).distance == 1).all()


@pytest.mark.parametrize("height", [0, 100, 10_000])
def test_a_micrometre_above_a_quad_and_through_its_diagonal(height):
    vertices, triangles = shapes.QUAD
    world = world_of(
        [*(vertices + (0, 0, height)), (9, 9, -1), (9, 8, -1), (8, 9, -1)], [*triangles, (4, 5, 6)]
    )
    [hit] = world.raycast_all(Ray((0.3, 0.1, height + 1e-6), (0, 0, -1)), all_faces=True)
    assert hit.t == approx(1e-6, rel=1e-5)
    assert world.raycast(Ray((0.3, 0.1, height + 1e-6), (0, 0, 1))) is None
    for direction in ((0, 0, -1), (0.1, -0.3, -0.7)):
        ray = Ray(np.array([0.25, 0.25, height]) - direction, direction)
        assert len(world.raycast_all(ray, all_faces=True)) == 1


def test_a_trace_that_ends_on_a_surface_hits_it(rng):
    world = world_of(*shapes.QUAD)
    batch = world.trace_batch(
        rng.uniform(0.1, 9, (2000, 3)), rng.uniform(-1, 1, (2000, 3)) * (1, 1, 0)
    )
    assert batch.blocking_hit.all()
    assert batch.time == approx(1)
    assert batch.time.max() <= 1


def test_a_hit_10_km_away_is_as_exact_as_one_nearby(rng):
    vertices, triangles = shapes.rock(3, rng)
    far, aims = np.array([1e4, -1e4, 1e4]), shapes.directions(2000, rng)
    near = world_of(vertices, triangles).trace_batch(3 * aims, 0 * aims)
    placed = world_of(vertices, triangles, position=far).trace_batch(far + 3 * aims, far)
    modelled = world_of(vertices + far, triangles).trace_batch(far + 3 * aims, far)
    from_afar = world_of(vertices, triangles).trace_batch(1e4 * aims, 0 * aims)
    assert np.abs(placed.impact_point - far - near.impact_point).max() < 1e-9
    assert np.abs(modelled.impact_point - far - near.impact_point).max() < 1e-5
    assert np.abs(from_afar.impact_point - near.impact_point).max() < 1e-9


def test_faces_are_reported_past_skipped_triangles():
    vertices, _ = shapes.QUAD
    world = World(warn=False)
    world.add(Mesh(vertices, [(0, 0, 1), (0, 1, 2), (0, 2, 3)], faces=[5, 6, 9]))
    hit = world.trace((-0.5, 0.5, 1), (-0.5, 0.5, -1))
    assert (hit.face_index, hit.triangle_index) == (9, 2)


def test_a_million_identical_triangles_overflow_no_stack():
    world = world_of(shapes.QUAD[0], np.tile((0, 1, 2), (1_000_000, 1)))
    assert world.trace((0.5, 0, 1), (0.5, 0, -1)).face_index == 0
    assert 14 * world.tree_statistics().depth < settings.STACK_SIZE


def test_a_lopsided_tree_overflows_no_stack():
    sizes = 1.07 ** np.arange(-800.0, 400)
    corners = np.array([(1, -1, -1), (1, 1, -1), (1, 0, 1)]) * sizes.repeat(9)[:, None, None]
    world = world_of(corners.reshape(-1, 3), np.arange(corners.size // 3).reshape(-1, 3))
    assert 14 * world.tree_statistics().depth < settings.STACK_SIZE
    assert world.raycast(Ray((1e-3, 0, 0), (1, 0, 0))).t == approx(
        sizes[sizes > 1e-3][0] - 1e-3, rel=1e-4
    )


@pytest.mark.parametrize(
    "make", [lambda rng: shapes.rock(5, rng), lambda rng: shapes.soup(20_000, rng)]
)
def test_a_triangle_takes_at_most_120_bytes(make, rng):
    size = world_of(*make(rng)).tree_statistics()
    assert size.memory / size.triangles <= 120


def test_a_trace_visits_a_sliver_of_the_mesh(rng):
    world = world_of(*shapes.rock(6, rng, roughness=0.01))
    world.trace_batch(3 * shapes.directions(1000, rng), (0, 0, 0))
    assert world.counters.queries == 1000
    assert 1000 < world.counters.triangles < 20 * 1000
    assert 3 * 1000 < world.counters.nodes < 10 * 1000
