"""The short cuts of the narrow phase give what a search from nothing gives."""

import functools

import numpy as np
import pytest

from hitscan.core import Hull, World
from hitscan.core.fitting.point_clouds import convex_hull
from hitscan.core.runtime.arrays import Doubles
from hitscan.core.runtime.compiler import Kernel
from hitscan.core.runtime.extremes import MAX_VECTORS, MIN_VECTORS, farthest_finder

_farthest = farthest_finder(3)


@functools.partial(Kernel, feature="tests")  # which leaves it out of the product's list
def farthest(points: Doubles, x: float, y: float, z: float) -> int:
    return _farthest(points, len(points) // 3, (x, y, z))


def test_the_farthest_point_is_numpys_for_any_count_and_either_sign():
    rng = np.random.default_rng(0)
    for count in range(MIN_VECTORS, MAX_VECTORS + 1):
        for offset in (0, 50, -50):
            points, direction = rng.normal(size=(count, 3)) + offset, rng.normal(size=3)
            assert farthest(points.ravel(), *direction) == (points @ direction).argmax()


def least_overlap(a, b):
    """Return two hulls' gap along the best face normal of their Minkowski difference."""
    return -convex_hull((a[:, None] - b).reshape(-1, 3)).offsets.min()


def test_a_hull_that_tumbles_on_another_has_the_depth_of_their_minkowski_difference():
    rng, checked = np.random.default_rng(3), 0
    for _ in range(6):
        world, shapes = World(), [Hull(rng.normal(size=(20, 3)) * (s, s, 0.2)) for s in (2, 0.3)]
        world.add(shapes[0])
        top = world.add(shapes[1], position=(0, 0, 1.2), density=500)
        top.angular_velocity = rng.normal(size=3) * 2
        for _ in range(90):
            before = shapes[1].vertices @ top.matrix[:3, :3].T + top.matrix[:3, 3]
            world.step()
            contact, gap = world._simulation.contacts[:1], least_overlap(shapes[0].vertices, before)
            if len(contact) and contact["is_fresh"][0] and contact["point_count"][0] and gap < 0:
                assert contact["clearance"][0] == pytest.approx(gap, abs=2e-5)
                checked += 1
    assert checked > 40
