"""The closed form for spheres and capsules, against a search along both of their axes."""

import math

import numpy as np
import pytest

from hitscan.core import Capsule, Sphere, World
from hitscan.core.geometry.transforms import transform_points

RADIUS, HALF_LENGTH = 0.1, 0.4
SHAPES = {0.0: Sphere(RADIUS), HALF_LENGTH: Capsule(RADIUS, HALF_LENGTH + RADIUS)}


def axis_points(body, half_length):
    return transform_points(body.matrix, np.linspace(-1, 1, 201)[:, None] * (0, 0, half_length))


@pytest.mark.parametrize("halves", [(0.0, 0.0), (0.0, HALF_LENGTH), (HALF_LENGTH, HALF_LENGTH)])
@pytest.mark.parametrize("spread", [0, 1e-6, 1])
def test_round_bodies_touch_where_their_axes_are_closest(halves, spread):
    rng = np.random.default_rng(0)
    for _ in range(5):
        world, turn = World(gravity=(0, 0, 0)), rng.normal(size=4)
        still = world.add(SHAPES[halves[0]], rotation=turn)
        turn = turn + spread * rng.normal(size=4)
        body = world.add(SHAPES[halves[1]], position=rng.normal(size=3), rotation=turn, mass=1)
        offsets = axis_points(body, halves[1])[:, None] - axis_points(still, halves[0])
        shortest = min(offsets.reshape(-1, 3).tolist(), key=lambda each: math.hypot(*each))
        normal = shortest / np.linalg.norm(shortest)
        body.position = body.position - shortest + normal * 1.99 * RADIUS
        axis = axis_points(still, halves[0])
        world.step()
        [event] = world.events
        assert event.normal == pytest.approx(normal, abs=0.03)
        assert np.linalg.norm(axis - event.point, axis=1).min() == pytest.approx(RADIUS, abs=1e-3)
