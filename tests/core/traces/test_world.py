"""Bodies in a world, and queries through the top of the tree."""

import gc
import itertools
import threading

import numpy as np
import pytest
from pytest import approx

from hitscan.core import Box, Capsule, Hull, Mesh, Ray, Sphere, World, set_thread_count
from reference import rays, shapes

ALONG_X = Ray((-5, 0, 0), (1, 0, 0))
BOX = Box((1, 1, 1))


@pytest.fixture
def row():
    """One of each shape along X, added out of order."""
    world = World()
    world.add(Mesh(*shapes.cube()), name="mesh", position=(12, 0, 0))
    world.add(Sphere(1), name="sphere", position=(3, 0, 0))
    world.add(Hull(shapes.cube()[0]), name="hull", position=(9, 0, 0))
    world.add(BOX, name="box")
    world.add(Capsule(1, 2), name="capsule", position=(6, 0, 0))
    return world


def test_an_empty_world():
    world = World()
    assert world.raycast(ALONG_X) is None
    assert world.raycast_all(ALONG_X) == []
    assert not world.raycast_any(ALONG_X)
    assert not world.trace((0, 0, 0), (1, 0, 0))
    assert world.query_pairs() == []
    assert world.tree_boxes(0).shape == (0, 8, 3)
    assert world.tree_statistics().depth == 0
    assert len(world.trace_batch([], [])) == 0


def test_raycast_gives_the_nearest(row):
    hit = row.raycast(ALONG_X, 100)
    assert (hit.object, hit.t) == ("box", 4)
    assert tuple(hit.point) == tuple(hit.normal) == (-1, 0, 0)
    assert hit.body is row.bodies[3]
    assert row.raycast(ALONG_X, 3.9) is None
    assert row.raycast_any(ALONG_X, 4)
    assert not row.raycast_any(ALONG_X, 3.9)


def test_raycast_all_is_sorted(row):
    names = ["box", "sphere", "capsule", "hull", "mesh"]
    assert [(hit.object, hit.t) for hit in row.raycast_all(ALONG_X)] == list(
        zip(names, range(4, 17, 3), strict=True)
    )
    assert len(row.raycast_all(ALONG_X, 10)) == 3
    crossings = row.raycast_all(ALONG_X, all_faces=True)
    assert [hit.t for hit in crossings] == [4, 6, 7, 9, 10, 12, 13, 15, 16, 18]
    assert [hit.normal[0] for hit in crossings] == [-1, 1] * 5


def test_a_raycast_leaves_a_sphere_but_a_trace_overlaps_it(row):
    assert row.raycast(Ray((3, 0, 0), (0, 1, 0))).t == 1
    for x in (0, 3, 6, 9):
        hit = row.trace((x, 0.5, 0), (x, 0.5, 4))
        assert (hit.initial_overlap, hit.blocking_hit, hit.time, hit.distance) == (True, True, 0, 0)
        assert tuple(hit.location) == tuple(hit.impact_point) == (x, 0.5, 0)
        assert tuple(hit.normal) == tuple(hit.impact_normal) == (0, 0, -1)


def test_a_trace_leaves_a_mesh_by_a_back_face_whose_normal_opposes_it(row):
    hit = row.trace((12, 0, 0), (12, 0, 4))
    assert (hit.initial_overlap, hit.back_face) == (False, True)
    assert (hit.time, tuple(hit.normal)) == (0.25, (0, 0, -1))
    assert tuple(row.raycast(Ray((12, 0, 0), (0, 0, 1))).normal) == (0, 0, 1)


def test_the_fields_of_a_hit_and_of_a_miss(row):
    hit = row.trace((-5, 0, 0), (5, 0, 0))
    assert (hit.time, hit.distance) == (0.4, 4)
    assert (hit.face_index, hit.item, hit.element_index) == (-1, -1, 0)
    assert (tuple(hit.trace_start), tuple(hit.trace_end)) == ((-5, 0, 0), (5, 0, 0))
    miss = row.trace((-5, 9, 0), (5, 9, 0))
    assert not miss
    assert (miss.time, miss.distance, miss.blocking_hit) == (1, 0, False)
    assert miss.body is miss.object is None
    assert not np.any([miss.location, miss.impact_point, miss.normal, miss.impact_normal])


def test_a_line_shorter_than_a_micrometre_misses(row):
    assert not row.trace((0, 0, 0), (0, 0, 0))
    assert not row.trace((0, 0, 0), (9e-7, 0, 0))
    assert row.trace((0, 0, 0), (2e-6, 0, 0))


def test_a_batch_equals_single_traces_on_any_number_of_threads(row, rng):
    starts, ends = rng.uniform((-3, -2, -2), (14, 2, 2), (2, 3000, 3))
    batches = []
    for count in (1, 5, None):
        set_thread_count(count)
        batches.append(row.trace_batch(starts, ends))
    singles = [row.trace(start, end).as_dict() for start, end in zip(starts, ends, strict=True)]
    for batch in batches:
        assert [hit.as_dict() for hit in batch] == singles
    assert batch.object == [hit["object"] for hit in singles]
    assert {row.body(each).name for each in batch.body[batch.blocking_hit]} == {
        b.name for b in row.bodies
    }
    assert batch[-1].as_dict() == singles[-1]


def test_a_batch_takes_any_layout_of_array(row):
    ends = np.asfortranarray([(5, 0, 0), (5, 90, 0)], np.float32)
    ends.setflags(write=False)
    assert list(row.trace_batch((-5, 0, 0), ends).blocking_hit) == [True, False]
    assert list(row.trace_batch(ends[::-1], [-5, 0, 0]).blocking_hit) == [False, True]


def test_instances_under_any_matrix_match_brute_force(rng):
    vertices, triangles = shapes.rock(1, rng)
    mesh, world = Mesh(vertices, triangles), World()
    bodies = [
        world.add(mesh, matrix=shapes.random_affine(rng, 12), item=item) for item in range(150)
    ]
    for _ in range(3):
        corners = np.vstack(
            [shapes.apply_matrix(body.matrix, vertices)[triangles] for body in bodies]
        )
        for start, end in rng.uniform(-14, 14, (60, 2, 3)):
            times, hit = rays.moller_trumbore(start, end - start, corners), world.trace(start, end)
            assert hit.time == approx(min(times.min(), 1))
            assert not hit or (hit.item, hit.face_index) == divmod(times.argmin(), len(triangles))
        for body in bodies[::3]:
            body.matrix = shapes.random_affine(rng, 12)
    size = world.tree_statistics()
    assert (size.meshes, size.triangles, size.placed_triangles) == (1, 48, 150 * 48)


def test_a_cube_in_a_mirrored_body_has_outward_normals():
    for cube in (BOX, Hull(shapes.cube()[0]), Mesh(*shapes.cube())):
        world = World()
        world.add(cube.at((3, 0, 0)), matrix=np.diag([-1, 1, 1, 1]))
        hit = world.raycast(ALONG_X)
        assert (hit.t, tuple(hit.normal), hit.back_face) == (1, (-1, 0, 0), False)


def test_a_stretched_sphere_is_an_ellipsoid():
    world = World()
    world.add(Sphere(1), matrix=np.diag([2, 1, 1, 1]))
    hit = world.raycast(Ray((-5, 0.6, 0), (1, 0, 0)))
    assert hit.point == approx((-1.6, 0.6, 0))
    assert hit.normal == approx(shapes.unit(np.array([-1.6 / 4, 0.6, 0])))


def test_simple_and_complex_shapes():
    world, mesh = World(), Mesh(*shapes.cube())
    world.add([Sphere(0.1).at((0, 9, 0)), Sphere(2).at(name="shell")], complex=mesh, name="prop")
    world.add(complex=mesh, name="bare", position=(0, 0, 5))
    simple, exact = (world.trace((-5, 0, 0), (0, 0, 0), complex=flag) for flag in (False, True))
    assert (simple.distance, simple.element_index, simple.component) == (3, 1, "shell")
    assert (exact.distance, exact.component, exact.mesh_fallback) == (4, "prop", False)
    assert world.trace((-5, 0, 5), (0, 0, 5)).mesh_fallback
    assert not world.trace((-5, 0, 5), (0, 0, 5), complex=True).mesh_fallback


def test_of_two_shapes_as_near_the_first_added_wins():
    world = World()
    for index in range(50):
        world.add(BOX, name=str(index))
    assert world.raycast(ALONG_X).object == "0"
    assert [hit.object for hit in world.raycast_all(ALONG_X)] == [str(index) for index in range(50)]


def test_moving_a_body(row):
    box = row.bodies[3]
    box.position = (-2, 0, 0)
    assert row.raycast(ALONG_X).t == 2
    box.matrix = shapes.affine(np.diag([-3, 1, 2]))
    box.rotation = (1, 0, 0, 1)
    assert row.raycast(ALONG_X).t == approx(4)
    assert row.raycast(Ray((0, -5, 0), (0, 1, 0))).t == approx(2)
    assert box.rotation == approx(np.array([1, 0, 0, 1]) / 2**0.5)
    with pytest.raises(ValueError, match="read-only"):
        box.position[2] = 1


def test_a_rotation_reads_back(rng):
    body = World().add(BOX)
    for rotation in [*shapes.unit(rng.normal(size=(50, 4))), *np.eye(4)]:
        body.rotation = rotation
        assert abs(body.rotation @ rotation) == approx(1)


def test_removing_a_body(row):
    box, hit = row.bodies[3], row.raycast(ALONG_X)
    row.remove(box)
    newcomer = row.add(Sphere(1), name="box", position=(0, 0, 30))
    assert row.raycast(ALONG_X).object == "sphere"
    assert hit.body is box
    assert newcomer.id != box.id
    assert tuple(box.position) == (0, 0, 0)
    for misuse in (lambda: row.remove(box), lambda: setattr(box, "position", (1, 1, 1))):
        with pytest.raises(ValueError, match="box"):
            misuse()


def test_a_world_keeps_its_shapes_alive(rng):
    world = World()
    for step in range(30):
        world.remove(world.add(Mesh(*shapes.rock(2, rng))))
        world.add(Mesh(*shapes.cube()), position=(step, 0, 0))
        gc.collect(0)
    assert world.raycast(ALONG_X).t == 4


def test_small_moves_refit_and_large_ones_rebuild(rng):
    world = World()
    bodies = [world.add(Sphere(0.3), position=place) for place in rng.uniform(-30, 30, (1000, 3))]
    world.refit()
    for body in bodies:
        body.position = body.position + rng.normal(0, 0.05, 3)
    world.refit()
    assert world.counters.rebuilds == 1
    for body in bodies:
        body.position = rng.uniform(-30, 30, 3)
    world.refit()
    assert world.counters.rebuilds == 2


@pytest.mark.parametrize("count", [1, 2, 9, 400])
def test_pairs_are_those_of_brute_force(count, rng):
    centres = rng.uniform(0, count ** (1 / 3), (count, 3))
    halves = rng.uniform(0.1, 1.2, (count, 3))
    world = World()
    for centre, half in zip(centres, halves, strict=True):
        world.add(Box(half), position=centre)
    expected = [
        (a, b)
        for a, b in itertools.combinations(range(count), 2)
        if (np.abs(centres[a] - centres[b]) <= halves[a] + halves[b]).all()
    ]
    assert [(a.id, b.id) for a, b in world.query_pairs()] == expected


def test_a_pair_is_listed_once_and_a_body_is_not_its_own():
    world = World()
    table, floor = world.add([BOX, BOX.at((1, 0, 0))]), world.add(BOX, position=(0, 0, -2))
    assert world.query_pairs() == [(table, floor)]


def test_each_level_of_boxes_lies_within_the_one_above(rng):
    world, mesh = World(), Mesh(*shapes.rock(3, rng))
    for x in (-5, 5):
        world.add(mesh, position=(x, 0, 0))
    depth = world.tree_statistics().depth
    levels = [world.tree_boxes(level) for level in range(depth + 2)]
    assert [len(boxes) for boxes in levels[:3]] == [1, 2, 16]
    assert (len(levels[depth]) > 0, len(levels[depth + 1])) == (True, 0)
    for outer, inner in itertools.pairwise(levels):
        inside = (inner[:, None, 0] >= outer[:, 0] - 1e-5) & (
            inner[:, None, 7] <= outer[:, 7] + 1e-5
        )
        assert inside.all(axis=2).any(axis=1).all()
    assert len(world.tree_boxes(3, limit=20)) == 20


def test_queries_never_see_half_a_change(rng):
    world, stop, seen = World(), threading.Event(), set()
    wall = world.add(Box((1, 50, 50)))
    starts = rng.uniform(-1, 1, (3000, 3)) * (0, 9, 9) - (5, 0, 0)

    def query():
        while not stop.is_set():
            seen.add(frozenset(world.trace_batch(starts, starts + (20, 0, 0)).distance.round(9)))
            seen.add(frozenset([world.raycast(ALONG_X).t]))

    threads = [threading.Thread(target=query) for _ in range(3)]
    for thread in threads:
        thread.start()
    for step in range(150):
        wall.position = (step % 2, 0, 0)
        world.remove(world.add(Mesh(*shapes.cube()), position=(9, 0, 0)))
    stop.set()
    for thread in threads:
        thread.join()
    assert seen == {frozenset([4]), frozenset([5])}
