"""Shapes against voxels, and voxels in a world, beside the same cells as separate boxes."""

import math

import numpy as np
import pytest
from pytest import approx

from hitscan.core import (
    Box,
    Capsule,
    InputError,
    PhysicalMaterial,
    PhysicsConfig,
    Ray,
    Sphere,
    VoxelGrid,
    World,
)
from reference import shapes
from reference.stacks import BodySpec, simulate_for, world_of

MOVERS = [Sphere(0.3), Capsule(0.15, 0.5), Box((0.3, 0.1, 0.4))]
each_mover = pytest.mark.parametrize("shape", MOVERS, ids=lambda each: type(each).__name__)
SKEWED = np.array([[-1.2, 0.3, 0, 4], [0.2, 0.9, 0.4, -1], [0, -0.3, 1.5, 2], [0, 0, 0, 1]])
SIZE, ORIGIN = 0.25, np.array([0.1, -0.2, 0.3])


def twins(rng, matrix=None):
    """A grid, a world of it, and a world with a box for each of its cells."""
    grid, boxes = VoxelGrid(SIZE, ORIGIN), []
    for corner in rng.integers(-20, 16, (40, 3)):
        grid.fill(
            corner,
            corner + rng.integers(0, 6, 3),
            rng.integers(1, 3),
            rng.choice(["cube", "cube", "slab"]),
        )
    for cell in grid.solid_cells():
        half = np.array([0.5, 0.5, 0.5 if grid.shape_at(cell) == "cube" else 0.25])
        boxes.append(Box(half * SIZE).at(ORIGIN + (cell + half) * SIZE))
    ours, theirs = World(), World()
    ours.add(grid, matrix=matrix)
    theirs.add(boxes, matrix=matrix)
    return grid, ours, theirs


def floor(size=0.5, shape="cube", depth=4):
    grid, reach = VoxelGrid(size, (0, 0, 0 if shape == "cube" else size / 2)), round(8 / size)
    grid.fill((-reach, -reach, -depth), (reach, reach, -1), 1, shape)
    return grid


@pytest.mark.parametrize("matrix", [None, SKEWED])
@pytest.mark.parametrize("shape", [None, *MOVERS])
def test_traces_are_those_of_separate_boxes(shape, matrix, rng):
    _, ours, theirs = twins(rng, matrix)
    starts, ends = rng.uniform(-6, 6, (2, 1500, 3))
    turns = rng.normal(size=(1500, 4))
    hits, expected = (each.trace_batch(starts, ends, shape, turns) for each in (ours, theirs))
    assert np.array_equal(hits.initial_overlap, expected.initial_overlap)
    assert np.array_equal(ours.trace_test_batch(starts, ends, shape, turns), expected.blocking_hit)
    assert hits.time == approx(expected.time, abs=1e-6)
    moved = hits.blocking_hit & ~hits.initial_overlap
    assert moved.sum() > 100
    assert hits.normal[moved] == approx(expected.normal[moved], abs=1e-3)
    back = np.eye(4) if matrix is None else np.linalg.inv(matrix)
    places = shapes.apply_matrix(back, hits.impact_point[moved])
    assert np.abs((places - ORIGIN) / SIZE - hits.cell[moved] - 0.5).max() < 0.5 + 1e-5


@pytest.mark.parametrize("matrix", [None, SKEWED])
def test_nearest_points_are_those_of_separate_boxes(matrix, rng):
    (_, ours, theirs), points = twins(rng, matrix), rng.uniform(-8, 8, (500, 3))
    assert ours.nearest_point_batch(points).distance == approx(
        theirs.nearest_point_batch(points).distance, abs=1e-7
    )


@each_mover
def test_a_grid_s_own_sweep_touches_the_cells_that_separate_boxes_say(shape, rng):
    grid, _, theirs = twins(rng)
    cells = grid.solid_cells()
    for start, end, turn in zip(
        *rng.uniform(-5, 5, (2, 30, 3)), rng.normal(size=(30, 4)), strict=True
    ):
        hits = theirs.trace_multi(start, end, shape, turn, object_types=["WorldStatic"])
        cast = grid.cast(start, end, shape=shape, rotation=turn, multi=True)
        found = dict(zip(map(tuple, cast.cells.tolist()), cast.times, strict=True))
        assert found == approx(
            {tuple(cells[each.element_index].tolist()): each.time for each in hits}, abs=1e-6
        )
        assert sum(len(each.cells) for each in cast.contacts) == len(hits)
        assert {tuple(each) for each in (cast.cells // 16).tolist()} <= cast.chunk_versions.keys()
        first = grid.cast(start, end, shape=shape, rotation=turn)
        assert (first.hit.time if first else 1) == approx(hits[0].time if hits else 1, abs=1e-6)


@each_mover
def test_the_push_out_of_an_overlap_frees_the_shape(shape, rng):
    world = twins(rng)[1]
    points, turns = rng.uniform(-5, 5, (3000, 3)), rng.normal(size=(3000, 4))
    hits = world.trace_batch(points, points, shape, turns)
    met = hits.initial_overlap
    moved = points[met] + hits.normal[met] * (hits.penetration_depth[met, None] + 1e-4)
    assert met.sum() > 100
    assert world.trace_test_batch(moved, moved, shape, turns[met]).mean() < 0.1  # wedged in gaps


@each_mover
@pytest.mark.parametrize("sunk", [0, 0.01, 0.6, 2])
def test_a_shape_in_a_floor_is_pushed_straight_up(shape, sunk, rng):
    world, height = World(), shape.bounds[1][2]
    world.add(floor(0.25, depth=30))
    points = np.column_stack([rng.integers(-20, 20, (100, 2)) / 20, np.full(100, height - sunk)])
    hits = world.trace_batch(points, points, shape)
    assert hits.penetration_depth == approx(sunk, abs=1e-7)
    assert hits.normal == approx(np.tile((0, 0, 1), (100, 1)), abs=1e-6)


@pytest.mark.parametrize("shape", [None, *MOVERS])
@pytest.mark.parametrize("cell_shape", ["cube", "slab"])
def test_no_seam_of_a_floor_gives_a_sideways_normal(shape, cell_shape, rng):
    world, height = World(), 0 if shape is None else shape.bounds[1][2]
    world.add(floor(shape=cell_shape, depth=1))
    landings = np.column_stack([rng.integers(-20, 20, (400, 2)) / 10, np.full(400, height)])
    ways = np.column_stack([rng.integers(-3, 4, (400, 2)), np.ones(400)])
    hits = world.trace_batch(landings + ways, landings - ways, shape)
    assert hits.time == approx(0.5, abs=1e-7)
    assert hits.normal[:, 2] == approx(1, abs=1e-6)
    assert hits.impact_normal[:, 2] == approx(1)


@pytest.mark.parametrize(
    ("shape", "place", "identity", "count"),
    [
        (Sphere(0.8), (0.5, 0.5), (1, 1, 0), 1),
        (Sphere(0.8), (0, 0.5), (0, 1, 0), 2),
        (Sphere(0.8), (-1, 0), (-2, 0, 0), 4),
        (Box((1, 1, 0.8)), (0.5, 0.5), (1, 1, 0), 9),
    ],
)
def test_cells_that_share_a_shape_s_contact_give_one_event(shape, place, identity, count):
    [contact] = floor(1).cast((*place, 2.8), (*place, -1.2), shape=shape).contacts
    assert (contact.id, len(contact.cells)) == (identity, count)
    assert (contact.time, *contact.normal) == approx((0.5, 0, 0, 1))


def test_a_box_across_two_pillars_has_two_contacts():
    grid = VoxelGrid()
    grid.set([(-2, 0, 0), (1, 0, 0)])
    cast = grid.cast((0, 0.5, 5), (0, 0.5, 0), shape=Box((1.5, 0.2, 1)))
    assert sorted(each.cell for each in cast.contacts) == [(-2, 0, 0), (1, 0, 0)]


def test_a_sweep_s_limits_versions_and_unloaded_chunks():
    grid, ends, ball = VoxelGrid(), ((8, 8, 15.5), (60, 8, 15.5)), Sphere(1)
    grid.unload((2, 0, 1))
    cast = grid.cast(*ends, shape=ball, unloaded="retry")
    assert (cast.stop, cast.unloaded_chunk) == ("retry", (2, 0, 1))
    assert cast.hit.distance == approx(24 - math.sqrt(0.75))
    short = grid.cast(*ends, shape=ball, max_distance=10)
    assert (short.stop, short.is_clear) == ("max_distance", True)
    assert short.chunk_versions.keys() == {(x, 0, z) for x in (0, 1) for z in (0, 1)}


def test_a_hit_names_its_cell_and_what_that_is_made_of():
    grid, world, ice = VoxelGrid(0.5), World(), PhysicalMaterial("Ice")
    grid.set([(-3, 0, 0), (4, 0, 0)], [1, 2])
    grid.unload((0, 0, 1))
    world.add(
        grid.at(slot_materials=[None, ice]),
        name="terrain",
        position=(1e4, 0, 0),
        profile="IgnoreOnlyPawn",
    )
    start = np.array([1e4, 0.2, 0.2])
    hit = world.trace(start, start + (9, 0, 0))
    assert (hit.object, hit.cell.tolist()) == ("terrain", [4, 0, 0])
    assert (hit.cell_material, hit.physical_material) == (2, ice)
    assert (hit.distance, hit.face_index, hit.back_face) == (approx(2, abs=1e-11), -1, False)
    assert world.trace(start, start - (9, 0, 0)).physical_material.name == "Default"
    assert not world.trace(start, start + (9, 0, 0), channel="Pawn")
    for shape in (None, Sphere(0.1)):
        assert world.trace(start + (1, 1, 0), start + (1, 1, 20), shape).cell_material == -1
    assert world.trace(start, start - (0, 0, 1)).as_dict()["cell"] is None


def test_the_policy_of_a_world_s_line_and_rays_from_far_away():
    grid, world = VoxelGrid(0.001), World()
    grid.set([(1, 0, 0), (0, 1, 0)])
    world.add(grid)
    ends = (-1, -1, 0.0005), (1, 1, 0.0005)
    for policy, blocks in (("supercover", True), ("priority", True), ("interior", False)):
        assert bool(world.trace(*ends, voxel_policy=policy)) == blocks
    assert world.raycast(Ray(ends[0], (1, 1, 0))).t == approx(1.001 * math.sqrt(2))
    hit = world.trace((0.0015, 0.0005, 1e7), (0.0015, 0.0005, -1e7))
    assert hit.distance == approx(1e7 - 0.001, abs=1e-6)
    assert len(world.raycast_all(Ray((-1, 0.0005, 0.0005), (1, 0, 0)), all_faces=True)) == 1


def test_a_world_s_snapshot_keeps_its_voxels_and_its_profiles():
    grid, world, down = VoxelGrid(), World(), ((0.5, 0.5, 5), (0.5, 0.5, -5))
    grid.set((0, 0, 0))
    world.collision.set_profile("Own")
    world.add(grid, profile="Own")
    snapshot = world.snapshot()
    grid.set((0, 0, 0), 0)
    world.collision.set_response("Own", "Visibility", "ignore")
    assert (bool(world.trace(*down)), snapshot.trace(*down).distance) == (False, 4)


def test_a_world_sees_a_grid_s_edits_but_not_a_snapshot_s():
    grid, live, fixed, down = VoxelGrid(), World(), World(), ((500.5, 0.5, 5), (500.5, 0.5, -5))
    body = live.add(grid)
    assert not any((live.trace(*down), live.trace(*down, Sphere(1)), live.nearest_point(down[0])))
    grid.set((500, 0, 0))
    fixed.add(grid.snapshot())
    assert live.trace(*down).distance == 4
    grid.set((500, 0, 0), 1, "slab")
    assert (live.trace(*down).distance, fixed.trace(*down).distance) == (4.5, 4)
    live.remove(body)
    grid.set((500, 0, 1))
    assert not live.trace(*down)


@pytest.mark.parametrize(("size", "cell_shape"), [(0.1, "cube"), (1, "cube"), (0.3, "slab")])
@pytest.mark.parametrize("shape", [Box((0.3, 0.3, 0.2)), Sphere(0.2)])
def test_a_body_slides_or_rolls_over_the_seams_as_on_one_floor(size, cell_shape, shape):
    world, [body] = world_of(
        [BodySpec(shape, (-4, -3, 0.2))], [BodySpec(floor(size, cell_shape, 1), (0, 0, 0))]
    )
    body.linear_velocity, heights = (4, 3, 0), []
    for _ in range(90):
        world.step()
        heights.append(body.position[2])
    assert heights == approx([0.2] * 90, abs=1e-3)
    if isinstance(shape, Box):
        assert body.position[:2] - (-4, -3) == approx(np.array([0.8, 0.6]) * 25 / 9.81, rel=0.02)
    else:
        assert body.linear_velocity == approx(np.array([4, 3, 0]) * 5 / 7, abs=0.02)


def test_bodies_come_to_rest_on_rough_voxels_and_none_passes_through(rng):
    grid = floor(0.25, depth=1)
    grid.set(np.column_stack([rng.integers(-12, 12, (200, 2)), np.zeros(200)]))
    items = [
        BodySpec(MOVERS[index % 3], (index % 5 - 2, index // 5 - 2, 3), rng.normal(size=4))
        for index in range(25)
    ]
    world, bodies = world_of(
        items, [BodySpec(grid, (0, 0, 0))], physics=PhysicsConfig(fall_limit=5)
    )
    for index, body in enumerate(bodies):
        body.rolling_resistance, body.linear_velocity = 0.2, (0, 0, -200 * (index % 7 == 2))
    for _ in range(720):
        world.step()
        centres = world.states(bodies).center_of_mass
        assert centres[np.abs(centres[:, :2]).max(axis=1) < 7.5, 2].min() > 0.05
    assert world.is_at_rest
    assert world.contacts().separation.min() > -0.003


def test_a_body_falls_when_its_cells_are_dug_out_and_slides_on_their_material():
    grid, world = floor(1, depth=2), World()
    grid.fill((-8, 4, -1), (8, 6, -1), 2)
    world.add(grid.at(slot_materials=[None, PhysicalMaterial(friction=0)]), restitution=0)
    crate, puck = (
        world.add(Box((0.3,) * 3), position=(0.5, y, 0.3), mass=1, friction=0, restitution=0)
        for y in (0.5, 5)
    )
    simulate_for(world, 1)
    state = world.save_state()
    assert crate.is_sleeping
    grid.set((0, 0, -1), 0)
    for _ in range(2):
        puck.linear_velocity = 1, 0, 0
        simulate_for(world, 2)
        assert (crate.position[2], puck.position[0]) == approx((-0.7, 2.5), abs=0.01)
        world.restore_state(state)


def test_voxels_cannot_be_dynamic():
    world = World()
    world.add(floor(), name="rock", mass=1)
    with pytest.raises(InputError, match="'rock' has no convex shape"):
        world.step()
