"""A cylinder is round in the simulation, and no spin is too fast."""

import math

import numpy as np
import pytest
from pytest import approx

from hitscan.core import Box, Capsule, Cylinder, Sphere
from reference.stacks import BodySpec, floor, settle, sheet, simulate_for, world_of

G, ON_ITS_SIDE = 9.81, (1, 1, 0, 0)


@pytest.mark.parametrize(
    "ground", [floor(), BodySpec(sheet(12, 97), (0, 0, 0))], ids=["box", "mesh"]
)
@pytest.mark.parametrize(("radius", "half_height"), [(0.3, 0.4), (0.012, 0.002)])
@pytest.mark.parametrize("degrees", [1, 10])
def test_a_cylinder_rolls_down_a_slope(degrees, radius, half_height, ground):
    along, down = G * math.sin(math.radians(degrees)), G * math.cos(math.radians(degrees))
    item = BodySpec(Cylinder(radius, half_height), (0, 0.01, radius), ON_ITS_SIDE)
    world, [body] = world_of([item], [ground], gravity=(along, 0, -down))
    simulate_for(world, 3)
    assert body.position[0] == approx(2 / 3 * along * 9 / 2, rel=0.02)
    assert body.position[2] == approx(radius, rel=0.005)


def test_a_trace_still_hits_the_prism():
    world, _ = world_of([BodySpec(Cylinder(1, 1), (0, 0, 1))])
    world.step()
    between_corners = np.array([math.cos(math.pi / 16), math.sin(math.pi / 16), 0])
    hit = world.trace(3 * between_corners + (0, 0, 1), (0, 0, 1))
    assert hit.distance == approx(3 - math.cos(math.pi / 16), abs=1e-4)


def test_a_log_rests_in_the_groove_between_two_others():
    log = Cylinder(0.2, 1)
    ground = [BodySpec(log, (x, 0, 0), ON_ITS_SIDE) for x in (-0.25, 0.25)]
    world, [body] = world_of([BodySpec(log, (0.02, 0, 0.4), ON_ITS_SIDE)], ground)
    settle(world, 5)
    assert body.position[::2] == approx((0, math.sqrt(0.4**2 - 0.25**2)), abs=1e-3)


@pytest.mark.parametrize("shape", [Cylinder(0.1, 1), Capsule(0.1, 1)], ids=repr)
def test_a_log_that_crosses_another_at_a_slant_tips_off_it(shape):
    slanted = np.array([1, 1, 0, 0]) * math.cos(0.25) + np.array([0, 0, 1, 1]) * math.sin(0.25)
    position = 0.3 * math.sin(0.5), -0.3 * math.cos(0.5), 1.2
    ground = [floor(), BodySpec(shape, (0, 0, 1), ON_ITS_SIDE)]
    world, [body] = world_of([BodySpec(shape, position, slanted)], ground)
    simulate_for(world, 0.6)
    assert body.position[2] < 1.05


@pytest.mark.parametrize(
    "shape",
    [
        Cylinder(0.05, 0.01),
        Box((0.05, 0.05, 0.01)),
        [Cylinder(0.05, 0.004).at((0, 0, 0.01)), Sphere(0.01)],
    ],
    ids=["disc", "box", "top"],
)
def test_a_body_keeps_a_fast_spin_while_it_touches_the_ground(shape):
    world, [body] = world_of([BodySpec(shape, (0, 0, 0.01))])
    body.angular_velocity = 0, 0, 600
    simulate_for(world, 0.5)
    assert 450 < body.angular_velocity[2] < 600.01
    assert body.position == approx((0, 0, 0.01), abs=2e-3)


def test_a_leaning_top_precesses_at_the_closed_form_rate():
    top = [Cylinder(0.04, 0.004).at((0, 0, 0.02)), Sphere(0.002)]
    world, [body] = world_of([BodySpec(top, (0, 0, 0.002), (math.cos(0.1), math.sin(0.1), 0, 0))])
    for each in world.bodies:
        each.material = type(each.material)(friction=0, restitution=0)
    axis = body.matrix[:3, 2]
    body.angular_velocity = 200 * axis
    rate = body.mass * G * 0.02 / (axis @ body.inertia @ axis * 200)
    simulate_for(world, 1)
    x, y, z = body.matrix[:3, 2]
    assert (math.atan2(x, -y), math.acos(z)) == approx((rate, 0.2), rel=0.1)
