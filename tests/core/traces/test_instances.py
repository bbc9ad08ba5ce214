"""Adding, moving and removing many bodies at once, against doing so one by one."""

import numpy as np
import pytest

from hitscan.core import Box, InputError, SkippedGeometryWarning, Sphere, World

SHAPES = [Box((1, 0.5, 0.2)), Sphere(0.5).at((0, 0, 1))]


def scattered(rng, count=40):
    """Sheared and mirrored, and one is flat."""
    matrices = np.tile(np.eye(4), (count, 1, 1))
    matrices[:, :3] = rng.normal(size=(count, 3, 4)) * (1, 1, 1, 4)
    matrices[rng.integers(count), :3, 0] = 0
    return matrices


def assert_alike(worlds, rng):
    starts, ends = rng.normal(0, 8, (2, 500, 3))
    first, second = (each.trace_batch(starts, ends) for each in worlds)
    assert first.blocking_hit.sum() > 100
    for field in ("time", "body", "item", "element_index"):
        assert np.array_equal(getattr(first, field), getattr(second, field))


def test_many_at_once_are_as_one_by_one(rng):
    worlds = bulk, single = World(warn=False), World(warn=False)
    for _ in range(2):  # the second time, some slots are used again
        matrices = scattered(rng)
        many = bulk.add_instances(SHAPES, matrices, name="rock")
        each = [single.add(SHAPES, matrix=m, name="rock", item=i) for i, m in enumerate(matrices)]
        assert_alike(worlds, rng)
        matrices = scattered(rng)
        bulk.move(many, matrices)
        for body, matrix in zip(each, matrices, strict=True):
            body.matrix = matrix
        assert_alike(worlds, rng)
        bulk.remove(*many[::3], many[0])
        for body in each[::3]:
            single.remove(body)
        assert_alike(worlds, rng)
        assert np.array_equal([body.matrix for body in many], matrices)


def test_a_move_carries_what_is_welded_and_wakes_what_sleeps():
    world = World()
    parent, child = world.add(Sphere(1)), world.add(Sphere(1), position=(3, 0, 0))
    child.welded_to = parent
    ball = world.add(Sphere(1), position=(0, 0, 2), mass=1)
    for _ in range(90):
        world.step(1 / 60)
    assert ball.is_sleeping
    raised = np.eye(4)
    raised[2, 3] = 9
    world.move([ball], [raised])
    assert not ball.is_sleeping
    world.move([parent], [raised])
    assert child.position.tolist() == [3, 0, 9]


def test_a_flat_instance_is_warned_of(rng):
    with pytest.warns(SkippedGeometryWarning, match="'rock' is skipped: it has zero scale"):
        World().add_instances(SHAPES, scattered(rng), name="rock")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda world, _: world.add_instances(SHAPES, np.eye(4)), r"shape \(n, 4, 4\)"),
        (lambda world, _: world.add_instances(SHAPES, [np.eye(4) * np.nan]), "finite"),
        (lambda world, _: world.add_instances(SHAPES, [np.eye(4), np.ones((4, 4))]), r"\[1\]"),
        (lambda world, _: world.add_instances(SHAPES, [np.eye(4)], items=[-2]), "items"),
        (lambda world, _: world.add_instances(SHAPES, [np.eye(4)], items=[0, 1]), "items"),
        (lambda world, body: world.move([body], []), "1 bodies but 0 matrices"),
        (lambda world, _: world.move([World().add(SHAPES)], [np.eye(4)]), "not a body of this"),
        (lambda world, body: world.remove(body, World().add(SHAPES)), "not a body of this"),
    ],
)
def test_bad_input_changes_nothing(call, message):
    world = World()
    body = world.add(SHAPES)
    with pytest.raises(InputError, match=message):
        call(world, body)
    assert (world.bodies, world.add_instances(SHAPES, [])) == ((body,), [])
    assert world.trace((0, 0, 9), (0, 0, 0)).body is body
