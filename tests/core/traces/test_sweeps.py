"""Sweeps, overlaps and nearest points, against closed forms and the brute-force reference."""

import numpy as np
import pytest
from pytest import approx

from hitscan.core import Box, Capsule, Hull, InputError, Mesh, Sphere, World
from reference import shapes, sweeps

ONES, UP = (1, 1, 1), (0, 0, 1)
MOVERS = {"sphere": Sphere(0.3), "capsule": Capsule(0.2, 0.6), "box": Box((0.2, 0.3, 0.5))}
CUBES = {"box": Box(ONES), "hull": Hull(shapes.cube()[0]), "mesh": Mesh(*shapes.cube())}

each_mover = pytest.mark.parametrize("mover", MOVERS.values(), ids=MOVERS)
each_cube = pytest.mark.parametrize("cube", CUBES.values(), ids=CUBES)


def world_of(shape, **options):
    world = World(warn=False)
    world.add(shape, **options)
    return world


def solid(mover, rotation=(1, 0, 0, 0), grown=0.0):
    """The reference's twin of a shape."""
    turned = shapes.rotate(rotation, np.eye(3)).T
    if isinstance(mover, Box):
        return sweeps.RoundedBox(mover.half_extents, grown, turned)
    segment = getattr(mover, "half_height", mover.radius) - mover.radius
    return sweeps.RoundedBox((0, 0, segment), mover.radius + grown, turned)


def tiled_floor(count=8):
    vertices, triangles = shapes.QUAD
    tiles = np.array(
        [(2 * x + 1 - count, 2 * y + 1 - count, 0) for x in range(count) for y in range(count)]
    )
    rows = triangles + 4 * np.arange(len(tiles))[:, None, None]
    return Mesh((vertices + tiles[:, None]).reshape(-1, 3) / 8, rows.reshape(-1, 3))


@each_cube
def test_each_shape_head_on(cube):
    for mover, reach in zip(MOVERS.values(), (0.3, 0.2, 0.2), strict=True):
        hit = world_of(cube).trace((-5, 0.1, 0.2), (5, 0.1, 0.2), shape=mover)
        assert (hit.distance, hit.time) == approx((4 - reach, (4 - reach) / 10))
        assert (*hit.location, *hit.impact_point) == approx((-1 - reach, 0.1, 0.2, -1, 0.1, 0.2))
        assert (*hit.normal, *hit.impact_normal) == approx((-1, 0, 0) * 2)
        assert (hit.blocking_hit, hit.initial_overlap, hit.penetration_depth) == (True, False, 0)


@each_cube
def test_at_an_edge_the_impact_normal_is_the_most_opposed_faces(cube):
    hit = world_of(cube).trace((-5, 0, 1.6), (5, 0, 1.6), Sphere(1))
    assert (*hit.location, *hit.impact_point) == approx((-1.8, 0, 1.6, -1, 0, 1))
    assert (*hit.normal, *hit.impact_normal) == approx((-0.8, 0, 0.6, -1, 0, 0))
    hit = world_of(cube).trace((-1.8, 0, 5), (-1.8, 0, 0), Capsule(1, 2))
    assert (*hit.location, *hit.normal, *hit.impact_normal) == approx(
        (-1.8, 0, 2.6, -0.8, 0, 0.6, *UP)
    )


@each_cube
def test_a_turned_boxs_impact_normal_is_the_contacts(cube):
    quarter = np.pi / 8
    hit = world_of(cube).trace(
        (-5, 0, 1.5), (5, 0, 1.5), Box(ONES), (np.cos(quarter), 0, np.sin(quarter), 0)
    )
    assert hit.location[0] == approx(-1 - (2**0.5 - 0.5))
    assert (*hit.normal, *hit.impact_normal) == approx((-(0.5**0.5), 0, 0.5**0.5) * 2)


@each_mover
@pytest.mark.parametrize("kind", ["soup", "hull", "box", "far away"])
def test_random_sweeps_match_the_reference(mover, kind, rng):
    matrix = shapes.random_affine(rng, 1e4 if kind == "far away" else 1)
    target = {"hull": Hull(rng.normal(size=(30, 3))), "box": Box((1, 2, 0.5))}.get(kind) or Mesh(
        *shapes.soup(60, rng)
    )
    corners = shapes.apply_matrix(matrix, target.vertices.astype(float))[target.triangles]
    starts = matrix[:3, 3] + 9 * shapes.directions(120, rng)
    ends, rotations = matrix[:3, 3] + rng.normal(0, 2, starts.shape), rng.normal(size=(120, 4))
    world = world_of(target, matrix=matrix)
    batch = world.trace_batch(starts, ends, mover, rotations)
    assert np.array_equal(
        world.trace_test_batch(starts, ends, mover, rotations), batch.blocking_hit
    )
    assert 20 < batch.blocking_hit.sum() < 120
    for hit, rotation in zip(batch, rotations, strict=True):
        twin = solid(mover, rotation)
        expected = sweeps.first_contact(twin, hit.trace_start, hit.trace_end, corners)
        assert hit.time == approx(min(expected, 1), abs=3e-7)
        if hit and not hit.initial_overlap:
            point = sweeps.RoundedBox.sphere(0)
            assert sweeps.gaps(point, hit.impact_point, corners).min() < 1e-6
            assert sweeps.gaps(twin, hit.location, hit.impact_point + np.zeros((1, 3, 3)))[0] < 1e-6
            assert hit.normal @ (hit.trace_end - hit.trace_start) < 0
            touched = corners[[hit.triangle_index]] if isinstance(target, Mesh) else corners
            gaps = sweeps.gaps(twin, hit.location + 0.01 * hit.normal, touched)
            assert gaps.min() == approx(0.01, abs=1e-5)


@each_mover
@pytest.mark.parametrize("target", [Sphere(0.7), Capsule(0.4, 1.5)], ids=repr)
def test_round_targets_match_the_reference(mover, target, rng):
    matrix = shapes.affine(-2 * shapes.rotate(rng.normal(size=4), np.eye(3)))
    half = getattr(target, "half_height", target.radius) - target.radius
    segment = shapes.apply_matrix(matrix, np.array([[(0, 0, -half), (0, 0, half), (0, 0, half)]]))
    world, hits = world_of(target, matrix=matrix), 0
    for start, end, rotation in zip(
        rng.normal(0, 3, (80, 3)), rng.normal(0, 2, (80, 3)), rng.normal(size=(80, 4)), strict=True
    ):
        twin = solid(mover, rotation, 2 * target.radius)
        hit = world.trace(start, end, mover, rotation)
        assert hit.time == approx(min(sweeps.first_contact(twin, start, end, segment), 1), abs=1e-7)
        hits += bool(hit)
        if hit.initial_overlap:
            assert hit.penetration_depth == approx(-sweeps.gaps(twin, start, segment)[0])
    assert hits > 20


@pytest.mark.parametrize("mover", [Sphere(0.5), Capsule(0.5, 1), Box((0.5, 0.5, 1))], ids=repr)
@pytest.mark.parametrize("on_a_grid", [False, True])
def test_a_convex_mesh_stops_a_sweep_where_its_hull_does(mover, on_a_grid, rng):
    """Triangles have routines of their own. On a grid, shapes graze and meet along lines."""
    hull = Hull([*(2 * shapes.cube()[0][:6]), (2, 0, 1)])
    starts, ends = rng.integers(-10, 11, (2, 20_000, 3)) / 2 + rng.random((2, 20_000, 3)) * (
        not on_a_grid
    )
    ends[::2, 1:], rotations = starts[::2, 1:], None if on_a_grid else rng.normal(size=(20_000, 4))
    solid_hits, hits = (
        world_of(each).trace_batch(starts, ends, mover, rotations, cull_back_faces=False)
        for each in (hull, Mesh(hull.vertices, hull.triangles))
    )
    outside = ~solid_hits.initial_overlap
    assert np.array_equal(hits.blocking_hit[outside], solid_hits.blocking_hit[outside])
    assert np.abs(hits.distance - solid_hits.distance)[outside].max() < 1e-4
    if not on_a_grid:
        assert np.abs(hits.normal - solid_hits.normal)[outside].max() < 1e-4
        assert np.abs(hits.impact_point - solid_hits.impact_point)[outside].max() < 1e-4


def test_an_ellipsoid():
    world = world_of(Sphere(1), matrix=np.diag([3, 1, 2, 1]))
    assert world.trace((-9, 0, 0), (0, 0, 0), Sphere(0.5)).distance == approx(5.5)
    assert world.trace((0.2, 0.1, 9), (0.2, 0.1, 0), Box(ONES)).distance == approx(6)
    assert world.nearest_point((0, 4, 0)).distance == approx(3)
    assert world.trace((0, 0.5, 0), (0, 9, 0), Sphere(0.5)).penetration_depth == approx(1)


@each_cube
@each_mover
def test_a_start_in_contact_gives_the_push_that_frees_it(cube, mover):
    top = mover.bounds[1][2]
    for end in ((5, 0.3, 1 + top - 0.1), (0.1, 0.3, 9), (0.1, 0.3, 1 + top - 0.1)):
        hit = world_of(cube).trace((0.1, 0.3, 1 + top - 0.1), end, mover)
        assert (hit.initial_overlap, hit.blocking_hit, hit.time, hit.distance) == (True, True, 0, 0)
        assert (hit.penetration_depth, *hit.normal, *hit.impact_normal) == approx((0.1, *UP, *UP))
        assert tuple(hit.location) == tuple(hit.trace_start)
        assert 0.9 - 1e-9 <= hit.impact_point[2] <= 1 + 1e-9


@each_mover
@pytest.mark.parametrize("target", ["hull", "rock"])
def test_the_push_frees_any_overlap(mover, target, rng):
    shape = Hull(rng.normal(size=(40, 3))) if target == "hull" else Mesh(*shapes.rock(1, rng))
    world = world_of(shape, matrix=shapes.affine(np.diag([2, -1.5, 1.7])))
    rotations = rng.normal(size=(500, 4))
    starts = rng.normal(0, 1.3, (500, 3))
    hits = world.trace_batch(starts, starts, mover, rotations)
    inside = hits.initial_overlap

    def still_touching(extra):
        moved = starts + hits.normal * (hits.penetration_depth + extra)[:, None]
        return world.overlap_test_batch(moved, mover, rotations)[inside].mean()

    assert inside.sum() > 80
    assert still_touching(1e-3) <= (0 if target == "hull" else 0.1)
    assert still_touching(-1e-5) >= (1 if target == "hull" else 0.8)  # a mesh's may overshoot


@each_mover
def test_a_floor_of_small_triangles_pushes_straight_up(mover, rng):
    starts = rng.uniform((-0.4, -0.4, 0.01), (0.4, 0.4, 0.29), (200, 3))
    hits = world_of(tiled_floor()).trace_batch(starts, starts, mover)
    assert hits.normal == approx(np.tile(UP, (200, 1)), abs=1e-9)
    assert hits.penetration_depth == approx(mover.bounds[1][2] - starts[:, 2])


@each_mover
def test_landing_on_a_floor_of_small_triangles_and_skimming_it(mover, rng):
    world, top = world_of(tiled_floor()), mover.bounds[1][2]
    starts = np.vstack([rng.uniform(-0.5, 0.5, (200, 3)), rng.integers(-4, 4, (50, 3)) / 8])
    starts[:, 2] = 2
    hits = world.trace_batch(starts, starts - (0, 0, 3), mover)
    assert hits.distance == approx(2 - top)
    assert hits.impact_point == approx(starts * (1, 1, 0), abs=1e-7)
    assert np.abs(np.array([hits.normal, hits.impact_normal]) - UP).max() < 1e-6
    assert not world.trace((-3, 0.1, top + 1e-6), (3, -0.2, top + 1e-6), mover)


def test_a_corner_pushes_out_of_both_its_faces():
    hit = world_of(CUBES["mesh"]).trace((0.8, 0, -0.9), (0.8, 0, -0.9), Sphere(0.3))
    assert hit.normal * hit.penetration_depth == approx((-0.1, 0, 0.2))


def test_with_no_direction_to_push_in_it_is_up():
    hit = world_of(Sphere(1)).trace((0, 0, 0), (1, 0, 0), Sphere(0.5))
    assert (hit.penetration_depth, *hit.normal) == (1.5, *UP)


def test_a_mesh_has_no_inside():
    assert not world_of(CUBES["mesh"]).overlap_test((0, 0, 0), Sphere(0.5))
    assert world_of(CUBES["hull"]).overlap_test((0, 0, 0), Sphere(0))


def test_a_shape_of_no_size_is_a_line():
    world = world_of(Box(ONES))
    for point in (Sphere(0), Box((0, 1e-9, 0))):
        ends = (0, 0, 0.5), (4, 0, 0.5)
        assert world.trace(*ends, point).as_dict() == world.trace(*ends).as_dict()
        assert not world.trace((0, 0, 0), (0, 0, 0), point)


@each_mover
@pytest.mark.parametrize("mirror", [1, -1])
def test_culling_back_faces(mover, mirror):
    quad, matrix = Mesh(*shapes.QUAD), np.diag([mirror, 1, 1, 1])
    world = world_of(quad, matrix=matrix)
    rising = ((0, 0, -2), (0, 0, 2))
    falling = ((0, 0, 2), (0, 0, -2))
    for shape in (None, mover):
        hit = world.trace(*rising, shape)
        assert (hit.back_face, *hit.impact_normal) == approx((True, 0, 0, -1))
        assert not world.trace(*rising, shape, cull_back_faces=True)
        assert world.trace(*falling, shape, cull_back_faces=True).impact_normal == approx(UP)
        assert world_of(quad, double_sided=True).trace(*rising, shape, cull_back_faces=True)
    assert world.trace((0, 0, -0.1), (0, 0, 2), mover, cull_back_faces=True).initial_overlap


@each_mover
def test_a_world_of_many_bodies_equals_each_alone(mover, rng):
    world, kinds = World(), [*CUBES.values(), Sphere(1), Capsule(0.5, 1)]
    bodies = [
        world.add(kinds[index % 5], matrix=shapes.random_affine(rng, 9)) for index in range(40)
    ]
    starts, ends = rng.uniform(-10, 10, (2, 700, 3))
    alone = np.array([world.trace_batch(starts, ends, mover, only=body).time for body in bodies])
    assert world.trace_batch(starts, ends, mover).time == approx(alone.min(axis=0), abs=1e-6)
    every = world.trace_multi_batch(starts, ends, mover, object_types="WorldStatic")
    assert np.array_equal(every.counts, (alone < 1).sum(axis=0))
    near = np.array([world.nearest_point_batch(starts, only=body).distance for body in bodies])
    assert world.nearest_point_batch(starts).distance == approx(near.min(axis=0))


def test_nearest_points_match_the_reference(rng):
    for target in (Mesh(*shapes.soup(300, rng)), Hull(rng.normal(size=(30, 3)))):
        matrix = shapes.random_affine(rng)
        corners = shapes.apply_matrix(matrix, target.vertices.astype(float))[target.triangles]
        points = matrix[:3, 3] + rng.normal(0, 6, (100, 3))
        for hit in world_of(target, matrix=matrix).nearest_point_batch(points):
            gaps = sweeps.gaps(sweeps.RoundedBox.sphere(0), hit.location, corners)
            assert hit.initial_overlap or hit.distance == approx(gaps.min())
            assert hit.impact_point + hit.distance * hit.normal == approx(hit.location)


def test_the_nearest_point_inside_and_out_of_reach():
    world = world_of(Capsule(1, 2))
    assert world.nearest_point((3, 0, 5)).impact_point == approx((0.6, 0, 1.8))
    inside = world.nearest_point((0.5, 0, 0))
    assert (inside.initial_overlap, inside.distance, *inside.impact_point) == (True, 0, 0.5, 0, 0)
    assert not world.nearest_point((3, 0, 0), 1.9)
    assert not World().nearest_point((0, 0, 0))


@pytest.mark.parametrize("size", [0, 1e-5, 1, 1e5, 1e11])
def test_extreme_sizes_give_finite_answers(size, rng):
    world = World(warn=False)
    for scale in (1e-9, 1, 1e9):
        for shape in (*CUBES.values(), Sphere(1), Box((0, 0, 0))):
            world.add(shape, matrix=shapes.affine(np.diag([scale, 1, -scale]), (0, 3, 0)))
    starts, ends = rng.normal(size=(2, 200, 3)) * 10.0 ** rng.integers(-3, 11, (2, 200, 1))
    for mover in (Sphere(size), Box((size, 0, 1)), Capsule(size / 2, size)):
        hits = world.trace_multi_batch(starts, ends, mover, object_types="WorldStatic").hits
        assert np.isfinite([hits.impact_point, hits.normal, hits.impact_normal]).all()
        assert ((hits.time >= 0) & (hits.time <= 1) & np.isfinite(hits.penetration_depth)).all()
    assert world.nearest_point_batch(starts).blocking_hit.all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": CUBES["hull"]}, "must be a Sphere, Capsule or Box, not Hull"),
        ({"shape": [1]}, "not list"),
        ({"shape": Box(ONES), "rotation": (0, 0, 0, 0)}, "must not be zero"),
        ({"shape": Box(ONES), "rotation": np.ones((3, 4))}, r"shape \(4,\) or \(2, 4\)"),
        ({"shape": Box(ONES), "rotation": [(1, 0, 0, 0), (np.nan, 0, 0, 0)]}, "row 1"),
    ],
)
def test_bad_shapes(options, message):
    with pytest.raises(InputError, match=message):
        World().trace_batch(np.zeros((2, 3)), ONES, **options)
