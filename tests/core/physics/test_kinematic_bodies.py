"""Kinematic bodies hit what they sweep through and carry their riders. Held bodies stay asleep."""

import math

import numpy as np
import pytest
from pytest import approx

from hitscan.core import Box, Cylinder, Mesh, Sphere, World
from hitscan.core.geometry.transforms import pose_matrix
from reference import props
from reference.stacks import BodySpec, floor, sheet, simulate_for, world_of

PADDLE = Box((0.01, 0.5, 0.2))
PADDLES = {
    "box": PADDLE,
    "mesh": Mesh(*props.arrays(props.block((0.02, 1, 0.4), (0, 0, -0.2)))),
}
CUBE = Box((0.25, 0.25, 0.25))


def about_z(angle, position=(0, 0, 0)):
    return pose_matrix(position, (math.cos(angle / 2), 0, 0, math.sin(angle / 2)), None)


@pytest.mark.parametrize("paddle", PADDLES)
@pytest.mark.parametrize("speed", [20, 300])
def test_a_fast_paddle_hits_a_ball_in_its_path_and_no_other(paddle, speed):
    for offset in np.linspace(0, speed / 60, 10, endpoint=False):
        world, (hit, missed) = world_of([BodySpec(Sphere(0.035), (0, y, 0.035)) for y in (0, 0.54)])
        simulate_for(world, 0.6)
        bat = world.add(PADDLES[paddle], position=(-1 - offset, 0, 0.1), motion="kinematic")
        bat.linear_velocity = speed, 0, 0
        simulate_for(world, 0.15)
        assert hit.position[0] > bat.position[0]
        assert missed.position[:2] == approx((0, 0.54), abs=1e-3)


@pytest.mark.parametrize("paddle", PADDLES)
def test_a_swinging_bat_hits_a_ball_at_the_speed_of_that_point(paddle):
    for start in np.linspace(-2, -1, 10):
        world = World(gravity=(0, 0, 0))
        ball = world.add(Sphere(0.035), position=(0, 0.9, 0), mass=0.1, restitution=1)
        bat = world.add(
            PADDLES[paddle].at((0, 0.5, 0)),
            matrix=about_z(start),
            motion="kinematic",
            restitution=1,
        )
        world.step()
        for frame in (1, 2):
            bat.matrix = about_z(start + 1.5 * frame)
            world.step(1 / 24)
        assert np.linalg.norm(ball.linear_velocity) == approx(2 * 0.9 * 36, rel=0.05)


@pytest.mark.parametrize(("spin", "radius"), [(1, 1.5), (2, 1.5), (3, 0.1)])
@pytest.mark.parametrize("by", ["matrix", "velocity"])
def test_a_box_stays_where_it_stands_on_a_turntable(spin, radius, by):
    world = World()
    table = world.add(Cylinder(2, 0.1), position=(0, 0, -0.1), motion="kinematic")
    box = world.add(Box((0.25, 0.25, 0.1)), position=(radius, 0, 0.1), mass=5)
    world.step()
    box.linear_velocity, box.angular_velocity = (0, spin * radius, 0), (0, 0, spin)
    table.angular_velocity = 0, 0, spin
    for frame in range(1, 30 * 24 + 1):
        if by == "matrix":
            table.matrix = about_z(spin * frame / 24, (0, 0, -0.1))
        world.step(1 / 24)
    assert (np.linalg.inv(table.matrix) @ box.matrix)[:2, 3] == approx((radius, 0), abs=0.01)


def test_rollers_carry_a_board_at_the_speed_of_their_rims():
    world = World()
    for x in np.arange(-1, 4, 0.25):
        roller = world.add(
            Cylinder(0.05, 0.5), position=(x, 0, -0.05), rotation=(1, 1, 0, 0), motion="kinematic"
        )
        roller.angular_velocity = 0, 20, 0
    board = world.add(Box((0.6, 0.3, 0.02)), position=(0, 0, 0.02), mass=5)
    simulate_for(world, 2)
    assert (*board.linear_velocity, board.position[2]) == approx((1, 0, 0, 0.02), abs=0.01)


SUPPORTS = {
    "static": lambda world: world.add(CUBE),
    "mesh": lambda world: world.add(sheet(0.25).at((0, 0, 0.25))),
    "kinematic": lambda world: world.add(CUBE, motion="kinematic"),
    "awake": lambda world: world.add(CUBE, mass=1),
    "asleep": lambda world: world.add(CUBE, mass=1),
}


@pytest.mark.parametrize("support", SUPPORTS)
def test_a_body_that_starts_asleep_overhangs_anything_until_it_is_hit(support):
    world, [held] = world_of([BodySpec(CUBE, (0.4, 0, 1))], [floor()])
    below = SUPPORTS[support](world)
    below.position = 0, 0, 0.5 if support in {"static", "mesh", "kinematic"} else 0.25
    start = held.position = below.position + (0.4, 0, 0.5)
    held.is_sleeping, below.is_sleeping = True, support == "asleep"
    passer = world.add(Sphere(0.1), position=start + (-3, 0.36, 0), mass=1)
    passer.gravity_scale, passer.linear_velocity = 0, (3, 0, 0)
    simulate_for(world, 2)
    assert (held.is_sleeping, *held.position) == (True, *start)
    world.add(Sphere(0.05), position=start + (0, 0, 0.5), mass=0.1)
    simulate_for(world, 2)
    assert held.position[2] < start[2] - 0.2


@pytest.mark.parametrize("support", ["static", "kinematic", "awake"])
def test_a_body_that_starts_asleep_wakes_when_its_support_moves(support):
    world, [held] = world_of([BodySpec(CUBE, (0, 0, 0.75))])
    below = SUPPORTS[support](world)
    below.position, held.is_sleeping = (0, 0, 0.25), True
    simulate_for(world, 1)
    if support == "static":
        below.position = 0, 0, 0.24
    else:
        below.linear_velocity = 0.5, 0, 0
    simulate_for(world, 0.1)
    assert not held.is_sleeping
