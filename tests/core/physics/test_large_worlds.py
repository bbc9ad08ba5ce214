"""Simulations at size: levels of many static bodies, and heaps of bodies in one place."""

import numpy as np
import pytest
from pytest import approx

from hitscan.core import Box, InputError, Sphere, World
from hitscan.core.settings import MAX_EAGER_STATICS
from reference.stacks import simulate_for

CUBE = Box((0.5, 0.5, 0.5))
SIDE = 40


def paving(height=0.0):
    """The matrices of a square of tiles, each of another thickness, with their tops level."""
    matrices = np.tile(np.eye(4), (SIDE * SIDE, 1, 1))
    matrices[:, :2, 3] = np.indices((SIDE, SIDE)).reshape(2, -1).T
    matrices[:, 2, 2] = np.linspace(0.1, 0.2, len(matrices))
    matrices[:, 2, 3] = height - matrices[:, 2, 2] / 2
    assert len(matrices) > MAX_EAGER_STATICS
    return matrices


def fixture_count(world):
    return world._simulation.fixture_store.fixtures["is_used"].sum()


@pytest.fixture
def paved():
    """A crate that has fallen asleep on the paving, and the tiles."""
    world = World()
    tiles = world.add_instances(CUBE, paving())
    crate = world.add(CUBE, position=(5.5, 5.5, 1), mass=1, restitution=0)
    simulate_for(world, 2)
    assert (crate.is_sleeping, crate.position[2]) == (True, approx(0.5, abs=1e-3))
    return world, crate, tiles


def test_only_the_static_bodies_that_are_reached_get_fixtures(paved):
    world, crate, tiles = paved
    assert fixture_count(world) == 1 + 4
    assert world.states(tiles).center_of_mass == approx(paving()[:, :3, 3])
    crate.linear_velocity = 8, 0, 0
    simulate_for(world, 3)
    assert crate.position == approx((5.5 + 8**2 / (2 * 0.7 * 9.81), 5.5, 0.5), abs=0.1)
    assert fixture_count(world) < 30


def test_a_bullet_is_stopped_by_a_tile_that_nothing_had_reached(paved):
    world = paved[0]
    bullet = world.add(Sphere(0.01), position=(20, 20, 5), mass=1, restitution=0)
    bullet.linear_velocity = 0, 0, -1000
    world.step()
    assert bullet.position[2] == approx(0.01, abs=0.01)


@pytest.mark.parametrize("change", ["move one", "move all", "remove", "flatten", "weld", "drop"])
def test_a_change_to_tiles_that_nothing_had_reached_is_seen(paved, change):
    world, _, tiles = paved
    tile, expected = tiles[20 * SIDE + 20], None
    if change == "move one":
        tile.position, expected = tile.position + (0, 0, 1), 1
    elif change == "move all":
        world.move(tiles, paving(1))
        expected = 1
    elif change == "remove":
        world.remove(tile)
    elif change == "flatten":
        tile.matrix = tile.matrix * (0, 1, 1, 1)
    elif change == "weld":
        tile.welded_to = tiles[0]
        tiles[0].position, expected = tiles[0].position + (0, 0, 1), 1
    else:
        tile.matrix, tile.mass = tile.matrix * (0.5, 0.5, 1, 1), 1
    ball = world.add(Sphere(0.1), position=(20, 20, 2), mass=1, restitution=0)
    simulate_for(world, 1.5)
    bottom = ball.position[2] - 0.1
    assert bottom < -2 if expected is None else bottom == approx(expected, abs=1e-3)


def test_tiles_that_are_added_through_a_sleeping_body_push_it_out(paved):
    world, crate, _ = paved
    world.add_instances(CUBE, paving(0.05))
    simulate_for(world, 2)
    assert crate.position[2] == approx(0.55, abs=1e-3)


def test_a_fall_is_measured_from_tiles_that_nothing_had_reached():
    world = World()
    world.add_instances(CUBE, paving(-2000))
    crate = world.add(CUBE, position=(5, 5, -1995), mass=1)
    simulate_for(world, 3)
    assert (crate.has_fallen, crate.position[2]) == (False, approx(-1999.5, abs=0.01))


def test_a_state_from_before_tiles_were_reached_replays_bit_for_bit(paved):
    world, crate, _ = paved
    state, ends = world.save_state(), []
    for _ in range(2):
        crate.linear_velocity = 8, 3, 2
        simulate_for(world, 2)
        ends.append(crate.matrix.tobytes())
        world.restore_state(state)
    assert ends[0] == ends[1]


def heap(count):
    world = World(gravity=(0, 0, 0))
    return world, [world.add(Sphere(0.5), position=(0, 0, 0), mass=1) for _ in range(count)]


def test_bodies_at_one_place_each_touch_all_the_others_once_and_come_apart():
    world, balls = heap(60)
    world.step()
    pairs = [frozenset((each.body_a, each.body_b)) for each in world.events if each.began]
    assert len(pairs) == len(set(pairs)) == 60 * 59 // 2
    for index, ball in enumerate(balls[::2]):
        ball.position = 3 * index + 9, 0, 0
    world.step(2 / 60)
    contacts = world.contacts()
    assert {*contacts.body_a, *contacts.body_b} == {each.id for each in balls[1::2]}


def test_too_many_contacts_are_refused_and_nothing_moves():
    world, balls = heap(2_001)
    with pytest.raises(InputError, match="more than 2,000,000 contacts"):
        world.step()
    assert not world.states().center_of_mass.any()
    world.remove(*balls[2:])
    world.step()
    assert len(world.events) == 1


def test_preparing_the_first_step_changes_no_result():
    ends, reports = [], []
    for is_prepared in False, True:
        world = World()
        world.add_instances(CUBE, paving())
        bodies = [world.add(CUBE, position=(5, 5 + z / 9, z), mass=1) for z in range(1, 6)]
        lift = world.add(CUBE, position=(9, 9, 1), motion="kinematic")
        rider = world.add(CUBE, position=(9, 9, 2.1), mass=1)
        bodies[-1].is_sleeping = True
        lift.position = 9, 9, 1.1
        if is_prepared:
            world._prepare_first_step(reports.append)
        simulate_for(world, 1)
        ends.append(world.states([*bodies, rider]).matrix.tobytes())
    assert (ends[0] == ends[1], reports) == (True, approx(np.arange(7) / 7))
