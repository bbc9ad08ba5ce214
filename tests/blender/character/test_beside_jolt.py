"""Stepping, beside Jolt's own character. Its package needs Python 3.12, so this runs on bpy 5.2."""

import pytest
from pytest import approx

from hitscan.core import Box, Character, Player, World

culverin = pytest.importorskip("culverin")

STEP = 0.4
"""Jolt's step height, which culverin does not change."""


def height_in_jolt(radius, rise, run, count):
    world = culverin.PhysicsWorld()
    static = {"shape": culverin.SHAPE_BOX, "motion": culverin.MOTION_STATIC}
    for step in range(-1, count):
        x = 20 + step * run if step >= 0 else 0
        world.create_body(pos=(x, rise * (step + 1) - 2, 0), size=(20, 2, 5), **static)
    world.step(0)
    character = world.create_character(pos=(-2, 0.95, 0), height=1.8, radius=radius)
    for tick in range(240):
        character.move((4 * (tick > 20), -1, 0), 1 / 60)
        world.step(1 / 60)
    return character.get_position()[1] - 0.9


def height_in_hitscan(radius, rise, run, count):
    world = World()
    for step in range(-1, count):
        x = 20 + step * run if step >= 0 else 0
        world.add(Box((20, 5, 2)), position=(x, 0, rise * (step + 1) - 2))
    character = Character(world, Player(radius, 1.8, STEP, 45, speed=4), (-2, 0, 0))
    for _ in range(220):
        character.move((1, 0))
    return character.position[2]


@pytest.mark.parametrize("radius", [0.3, 0.34, 0.4])
@pytest.mark.parametrize(("run", "count"), [(1, 1), (0.3, 6), (0.6, 4)])
@pytest.mark.parametrize("rise", [0.05, 0.18, 0.3, 0.39, 0.56, 0.8])
def test_both_climb_the_same_stairs(radius, rise, run, count):
    theirs = height_in_jolt(radius, rise, run, count)
    assert theirs == approx(rise * count * (rise < STEP), abs=0.03)
    assert height_in_hitscan(radius, rise, run, count) == approx(theirs, abs=0.03)


def test_jolt_alone_rolls_up_a_little_more_than_its_step_height():
    assert height_in_jolt(0.34, 0.48, 1, 1) == approx(0.48, abs=0.03)
    assert height_in_hitscan(0.34, 0.48, 1, 1) < 0.03
