"""Axis locks and collision groups."""

import numpy as np
import pytest
from pytest import approx

from hitscan.core import Box, InputError, Sphere, World
from reference.stacks import BodySpec, simulate_for, tower, world_of

CUBE = Box((0.5, 0.5, 0.5))


def test_a_body_that_is_locked_along_z_hangs_and_carries_another():
    world, (shelf, load) = world_of([BodySpec(CUBE, (0, 0, z)) for z in (3, 4.5)])
    shelf.linear_locks, shelf.linear_velocity = (False, False, True), (0, 0, 5)
    simulate_for(world, 2)
    assert (shelf.position[2], load.position[2]) == (3, approx(4, abs=2e-3))
    assert shelf.linear_locks == (False, False, True)


def test_a_ball_that_cannot_rotate_slides_as_a_box_does():
    world, [ball] = world_of([BodySpec(Sphere(0.5), (0, 0, 0.5))])
    ball.angular_locks, ball.linear_velocity = (True,) * 3, (5, 0, 0)
    simulate_for(world, 2)
    assert (ball.position[0], *ball.rotation) == approx((25 / 9.81, 1, 0, 0, 0), rel=0.02)


def test_a_tilted_body_on_one_free_axis_has_its_inertia_about_that_axis():
    world = World()
    body = world.add(Box((1, 0.2, 0.1)), rotation=(3, 1, 2, 0), mass=2)
    body.linear_locks, body.angular_locks = (True,) * 3, (True, True, False)
    body.apply_torque((5, 7, 1))
    world.step(1)
    assert (*body.position, *body.angular_velocity) == approx(
        (0, 0, 0, 0, 0, 1 / body.inertia[2, 2]), abs=1e-3
    )


def test_a_body_with_every_axis_locked_rests_on_the_ground_and_holds_a_stack():
    world, bodies = world_of(tower(3))
    bodies[0].linear_locks = bodies[0].angular_locks = (True,) * 3
    simulate_for(world, 2)
    assert world.states(bodies).center_of_mass[:, 2] == approx(np.arange(3) + 0.5, abs=2e-3)


def test_bodies_meet_only_if_they_share_a_group_even_once_they_sleep():
    world, (lower, upper) = world_of(tower(2))
    lower.collision_groups, upper.collision_groups = 0b011, 0b110
    simulate_for(world, 2)
    assert upper.position[2] == approx(1.5, abs=2e-3)
    lower.collision_groups = 0b001
    simulate_for(world, 2)
    assert upper.position[2] == approx(0.5, abs=2e-3)


@pytest.mark.parametrize(
    ("name", "value"), [("collision_groups", -1), ("collision_groups", 0.5), ("linear_locks", True)]
)
def test_a_bad_value_is_refused(name, value):
    with pytest.raises(InputError):
        setattr(World().add(CUBE, mass=1), name, value)
