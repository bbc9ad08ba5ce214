"""Stacks and heaps hold whatever their size, their thickness and their masses."""

import numpy as np
import pytest
from pytest import approx

from hitscan.core import Box, Cylinder, Hull, Sphere
from reference.overlaps import overlapping_bodies
from reference.stacks import BodySpec, floor, pile, pyramid, settle, simulate_for, tower, world_of

each_scale = pytest.mark.parametrize("scale", [0.01, 1, 100])


def scaled_world(items, scale, **options):
    """Return a world and its bodies, with every length of `items` and of the floor multiplied."""
    world, bodies = world_of(items, [floor(20)], **options)
    for body in world.bodies:
        body.matrix = np.diag([scale, scale, scale, 1]) @ body.matrix
    return world, bodies


def column(shape, count):
    height = 2 * shape.bounds[1][2]
    return [BodySpec(shape, (0, 0, (index + 0.5) * height)) for index in range(count)]


@each_scale
@pytest.mark.parametrize(
    ("shape", "count"),
    [
        (Cylinder(0.02, 0.0017), 5),
        (Box((0.11, 0.075, 0.01)), 12),
        (Cylinder(0.13, 0.004), 10),
        (Box((0.05, 0.05, 0.05)), 30),
    ],
    ids=["chips", "books", "plates", "slender"],
)
def test_a_stack_keeps_its_height_and_sleeps(shape, count, scale):
    items = column(shape, count)
    world, bodies = scaled_world(items, scale)
    settle(world, 10)
    expected = np.array([each.position for each in items])
    found = world.states(bodies).center_of_mass / scale
    assert np.abs(found - expected).max() < 0.01 * expected[-1, 2]
    assert np.diff(found[:, 2]).min() > 0.98 * 2 * expected[0, 2]


def test_a_deck_of_cards_keeps_its_height():
    world, bodies = world_of(column(Box((0.044, 0.032, 0.00015)), 52))
    settle(world, 2)
    assert bodies[-1].position == approx((0, 0, 51.5 * 0.0003), abs=1.5e-4)


@each_scale
@pytest.mark.parametrize("gap", [0, 1])
def test_a_tonne_rests_on_a_kilogram(scale, gap):
    items = [BodySpec(Box((0.25,) * 3), (0, 0, z)) for z in (0.25, 0.75 + gap)]
    world, (light, heavy) = scaled_world(items, scale)
    light.mass, heavy.mass = 1, 1000
    settle(world, 40)
    found = np.array([light.position, heavy.position]) / scale
    assert found[:, 2] == approx([0.25, 0.75], abs=0.01)
    assert np.abs(found[:, :2]).max() < 0.05


@each_scale
def test_a_heap_sleeps_with_no_body_inside_another(scale):
    kinds = [Box((0.4, 0.2, 0.03)), Cylinder(0.3, 0.03), pile(1)[0].shapes, Sphere(0.2)]
    items = [each._replace(shapes=kinds[i % 4]) for i, each in enumerate(pile(48, 2))]
    world, bodies = scaled_world(items, scale)
    for body in bodies:
        body.rolling_resistance = 0.2
    settle(world, 15 * max(scale, 1) ** 0.5)
    matrices = np.diag([1 / scale] * 3 + [1]) @ world.states(bodies).matrix
    assert overlapping_bodies([each.shapes for each in items], matrices) == []


def test_a_wedge_tumbles_alike_at_any_size():
    wedge, ends = Hull([(0, 0, 0), (1, 0, 0), (0, 0.6, 0), (0, 0, 0.8), (0.7, 0.5, 0.1)]), []
    for scale in (0.01, 1, 100):
        world, [body] = scaled_world([BodySpec(wedge, (0, 0, 1), (3, 1, 2, 0))], scale)
        settle(world, 40)
        ends.append(body.matrix[:3] / scale)
    assert np.ptp(ends, axis=0).max() < 0.15


def test_a_pyramid_with_gaps_between_its_boxes_barely_moves():
    items = [
        each._replace(position=np.multiply(each.position, (1.02, 1.02, 1))) for each in pyramid()
    ]
    world, bodies = world_of(items)
    settle(world, 10)
    moves = world.states(bodies).center_of_mass - [each.position for each in items]
    assert np.linalg.norm(moves, axis=1).max() < 0.01


def test_crates_beside_a_stack_of_chips_take_no_more_substeps_and_no_more_ticks():
    chips = [
        e._replace(position=np.add(e.position, (3, 0, 0)))
        for e in column(Cylinder(0.02, 0.0017), 9)
    ]
    world, bodies = world_of(tower(5) + chips)
    simulate_for(world, 0.25)
    levels = world._store.motions["substep_level"][[each.slot for each in bodies]]
    assert (levels[:5].max(), world._simulation._tick_count) == (0, 15)
    assert levels[5:].min() > 3
