"""Impacts keep symmetry, pass along touching bodies, and never add energy."""

import numpy as np
import pytest
from pytest import approx

from hitscan.core import Box, Capsule, Cylinder, Sphere, World
from reference.stacks import pile, simulate_for

G = 9.81


def in_space(items, **surface):
    """Return a world with no gravity, and a body of 1 kg for each (shape, position, velocity)."""
    world, bodies = World(gravity=(0, 0, 0)), []
    for shape, position, velocity in items:
        bodies.append(world.add(shape, position=position, mass=1, **surface))
        bodies[-1].linear_velocity = velocity
    return world, bodies


@pytest.mark.parametrize("gap", [0, 0.001])
@pytest.mark.parametrize(("radius", "speed"), [(0.5, 3), (0.1, 3), (0.01, 0.3), (0.03, 12)])
@pytest.mark.parametrize(("count", "strikers"), [(5, 1), (5, 2), (20, 1)])
def test_an_elastic_blow_passes_along_a_row(count, strikers, radius, speed, gap):
    velocities = speed * (np.arange(count) < strikers)
    places = np.arange(count) * (2 * radius + gap) - 0.037 * velocities
    items = [
        (Sphere(radius), (x, 0, 0), (v, 0, 0)) for x, v in zip(places, velocities, strict=True)
    ]
    world, bodies = in_space(items, restitution=1)
    simulate_for(world, 0.5)
    assert world.states(bodies).linear_velocity[:, 0] == approx(velocities[::-1], abs=speed / 100)


@pytest.mark.parametrize("restitution", [0, 0.3, 1])
@pytest.mark.parametrize(
    ("shape", "x"),
    [(Sphere(0.1), 0.1), (Box((0.1, 0.1, 0.1)), 0.12), (Cylinder(0.1, 0.1), 0.1)],
    ids=repr,
)
def test_a_body_that_hits_two_at_once_sends_them_off_alike(shape, x, restitution):
    items = [
        (shape, (0, -0.5, 0), (0, 4, 0)),
        (shape, (-x, 0, 0), (0,) * 3),
        (shape, (x, 0, 0), (0,) * 3),
    ]
    world, bodies = in_space(items, restitution=restitution)
    simulate_for(world, 0.5)
    striker, left, right = world.states(bodies).linear_velocity
    assert left[1] > 0.5
    assert (*left, *striker[::2]) == approx((*right * (-1, 1, 1), 0, 0), abs=0.02)
    assert np.abs(bodies[0].angular_velocity).max() < 0.2


@pytest.mark.parametrize("restitution", [0, 0.3, 0.8])
@pytest.mark.parametrize(
    "shape", [Box((0.5, 0.5, 0.5)), Box((0.6, 0.1, 0.02)), Cylinder(0.012, 0.001)], ids=repr
)
def test_a_body_that_lands_flat_stays_where_it_lands(shape, restitution):
    world, size = World(), shape.bounds[1].max()
    world.add(Box((50, 50, 1)), position=(0, 0, -1), restitution=restitution)
    body = world.add(shape, position=(0, 0, 6 * size), density=500, restitution=restitution)
    simulate_for(world, 3)
    assert np.abs(body.position[:2]).max() < size / 50
    assert np.abs(body.rotation[1:]).max() < 0.01


@pytest.mark.parametrize("scale", [0.02, 1])
@pytest.mark.parametrize(("restitution", "friction"), [(1, 0), (1, 0.7), (0.3, 0.7), (0, 0)])
def test_tumbling_bodies_never_have_more_energy_than_at_the_start(restitution, friction, scale):
    world, surface = World(), {"restitution": restitution, "friction": friction}
    size = np.diag([scale, scale, scale, 1])
    world.add(Box((500, 500, 1)).at((0, 0, -1)), matrix=size, **surface)
    kinds = [Box((0.4, 0.2, 0.1)), Sphere(0.3), Capsule(0.1, 0.4), Cylinder(0.3, 0.1)]
    bodies = []
    for index, (_, position, rotation) in enumerate(pile(12, 2)):
        bodies.append(
            world.add(
                kinds[index % 4], position=position, rotation=rotation, density=500, **surface
            )
        )
        bodies[-1].matrix = size @ bodies[-1].matrix

    def energy(body):
        linear, angular = body.linear_velocity, body.angular_velocity
        spin = angular @ body.inertia @ angular / 2
        return spin + body.mass * (linear @ linear / 2 + G * body.position[2])

    energies = [sum(map(energy, bodies))]
    for _ in range(40):
        world.step(0.25 * scale**0.5)
        energies.append(sum(map(energy, bodies)))
    assert (energies - np.minimum.accumulate(energies)).max() < 0.005 * energies[0]


@pytest.mark.parametrize(
    "stick", [Box((0.001, 0.001, 0.022)), Box((0.01, 0.01, 1)), Capsule(0.0005, 0.02)], ids=repr
)
def test_a_thin_stick_that_lands_spinning_never_bounces_higher_than_it_fell(stick, rng):
    for rotation in rng.normal(size=(6, 4)):
        world, height = World(), 0.75 + stick.bounds[1][2]
        world.add(Box((50, 50, 1)), position=(0, 0, -1))
        body = world.add(stick, position=(0, 0, height), rotation=rotation, density=500)
        for _ in range(24):
            world.step(1 / 24)
            linear, angular = body.linear_velocity, body.angular_velocity
            kinetic = (linear @ linear + angular @ body.inertia @ angular / body.mass) / 2
            assert kinetic + G * body.position[2] < 1.01 * G * height


@pytest.mark.parametrize("seed", [1, 4, 7])
def test_tangled_bodies_are_not_flung_apart(seed):
    stool = [Box((0.25, 0.25, 0.03)).at((0, 0, 0.22))]
    stool += [Box((0.03, 0.03, 0.22)).at((x, y, -0.03)) for x in (-0.2, 0.2) for y in (-0.2, 0.2)]
    rng, world = np.random.default_rng(seed), World(gravity=(0, 0, 0))
    for shapes in [Box((0.6, 0.6, 0.6))] * 4 + [stool] * 8:
        position, rotation = rng.uniform(-0.8, 0.8, 3), rng.normal(size=4)
        world.add(shapes, position=position, rotation=rotation, density=1000)
    simulate_for(world, 1)
    assert np.linalg.norm(world.states().linear_velocity, axis=1).max() < 1


@pytest.mark.parametrize("seed", range(3))
def test_heavy_and_thin_props_that_start_tangled_on_the_ground_stay_near(seed):
    rng, world = np.random.default_rng(seed), World()
    world.add(Box((50, 50, 1)), position=(0, 0, -1))
    stool = [Box((0.2, 0.2, 0.01)).at((0, 0, 0.2))]
    stool += [Box((0.01, 0.01, 0.2)).at((x, y, 0)) for x in (-0.18, 0.18) for y in (-0.18, 0.18)]
    for shapes in [Cylinder(0.5, 0.6), stool, Cylinder(0.15, 0.005), stool] * 3:
        position, rotation = rng.uniform((-0.6, -0.6, 0.3), (0.6, 0.6, 0.9)), rng.normal(size=4)
        world.add(shapes, position=position, rotation=rotation, density=1000)
    for _ in range(60):
        world.step()
        assert np.linalg.norm(world.states().linear_velocity, axis=1).max() < 7
