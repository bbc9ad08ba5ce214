"""Force fields and `apply_forces`, against closed forms and against one force at a time."""

import math

import numpy as np
import pytest

from hitscan.core import (
    Box,
    Falloff,
    ForceField,
    InputError,
    Mesh,
    Sphere,
    World,
    set_thread_count,
    thread_count,
)

BALL = Sphere(0.01)
SQUARE = [(-9, -9, 1), (9, -9, 1), (9, 9, 1), (-9, 9, 1)], [(0, 1, 2), (0, 2, 3)]


def ball_in(*fields, position=(0, 0, 0), mass=1.0, gravity=(0, 0, 0)):
    world = World(gravity)
    world.force_fields = fields
    return world, world.add(BALL, position=position, mass=mass)


def run(world, seconds):
    for _ in range(round(seconds * 60)):
        world.step()


def force_at(field, position):
    world, body = ball_in(field, position=position, mass=1e6)
    world.step(1 / 60)
    return body.linear_velocity * 60e6


@pytest.mark.parametrize(
    ("kind", "settings", "expected"),
    [
        ("force", {}, (1.2, 0, 1.6)),
        ("force", {"inverse_square": True}, (1.2 / 25, 0, 1.6 / 25)),
        ("force", {"shape": "line"}, (2, 0, 0)),
        ("force", {"shape": "plane"}, (0, 0, 2)),
        ("force", {"shape": "points", "points": [(3, 0, 0), (0, 0, 4)]}, (2, 0, 2)),
        ("harmonic", {"shape": "surface", "mesh": SQUARE}, (0, 0, -6)),
        ("harmonic", {"rest_length": 4}, (-1.2, 0, -1.6)),
        ("vortex", {}, (0, 10, 0)),
        ("vortex", {"shape": "line", "inflow": 5}, (-15, 6, 0)),
        ("wind", {"falloff": Falloff(2, start=1, scale=2)}, (0, 0, 2 / 9)),
        ("wind", {"falloff": Falloff(end=4.5)}, (0, 0, 0)),
        ("wind", {"side": "negative"}, (0, 0, 0)),
        (
            "wind",
            {"falloff_shape": "tube", "falloff": Falloff(1), "radial_falloff": Falloff(1)},
            (0, 0, 2 / 5 / 4),
        ),
        (
            "wind",
            {"falloff_shape": "cone", "radial_falloff": Falloff(1)},
            (0, 0, 2 / (1 + math.atan(0.75))),
        ),
    ],
)
def test_each_field_gives_the_force_of_its_formula(kind, settings, expected):
    if "mesh" in settings:
        settings = settings | {"mesh": Mesh(*settings["mesh"])}
    assert force_at(ForceField(kind, 2, **settings), (3, 0, 4)) == pytest.approx(expected, abs=1e-6)


def test_a_harmonic_field_keeps_its_period_and_its_amplitude():
    world, body = ball_in(ForceField("harmonic", math.pi**2), position=(1, 0, 0))
    run(world, 20)
    assert body.position == pytest.approx((1, 0, 0), abs=0.005)


@pytest.mark.parametrize("mass", [1e-3, 1.0])
def test_a_falling_body_reaches_its_terminal_speed_however_light(mass):
    for field, speed in [
        (ForceField("drag", 0, flow=4), mass * 9.81 / 4),
        (ForceField("drag", 4), math.sqrt(mass * 9.81 / 4)),
    ]:
        world, body = ball_in(field, mass=mass, gravity=(0, 0, -9.81))
        body.can_sleep = False
        run(world, 3)
        assert body.linear_velocity[2] == pytest.approx(-speed, rel=1e-3)


def test_a_stiff_field_does_not_fling_a_light_body():
    world, body = ball_in(ForceField("harmonic", 1e4), position=(1, 0, 0), mass=1e-3)
    for _ in range(120):
        world.step()
        assert abs(body.position[0]) < 1.001


def test_a_faint_wind_moves_a_free_body_but_one_that_friction_holds_sleeps():
    world, body = ball_in(ForceField("wind", 0.004, axis=(1, 0, 0)))
    run(world, 3)
    assert body.position[0] == pytest.approx(0.004 * 9 / 2, rel=1e-3)

    world = World()
    world.add(Box((5, 5, 0.5)), position=(0, 0, -0.5))
    crate = world.add(Box((0.5, 0.5, 0.5)), position=(0, 0, 0.5), mass=1)
    world.force_fields = [breeze := ForceField("wind", 1, axis=(1, 0, 0))]
    run(world, 2)
    assert world.is_at_rest
    world.force_fields = [breeze, ForceField("force", 50, (9, 0, 0), falloff=Falloff(end=1))]
    world.step()
    assert crate.is_sleeping
    world.force_fields = [ForceField("wind", 50, axis=(0, 0, 1))]
    run(world, 0.5)
    assert crate.position[2] > 2


def test_fields_add_to_applied_forces_and_are_scaled_for_each_body():
    world, first = ball_in(ForceField("wind", 2))
    second, third = (world.add(BALL, position=(x, 0, 0), mass=1) for x in (1, 2))
    world.set_field_scale([second], 0)
    first.apply_force((1, 0, 0))
    world.step(0.25)
    world.step(0.25)
    velocities = world.states([first, second, third]).linear_velocity
    assert velocities == pytest.approx(np.array([(0.25, 0, 1), (0, 0, 0), (0, 0, 1)]))


def test_turbulence_repeats_after_a_restore_and_on_any_number_of_threads():
    world, threads, results = World((0, 0, 0)), thread_count(), []
    for position in np.ndindex(13, 13, 13):
        world.add(BALL, position=position, mass=1)
    world.force_fields = [ForceField("turbulence", 3, flow=1)]
    world.step()
    state = world.save_state()
    try:
        for count in (1, 3):
            set_thread_count(count)
            world.restore_state(state)
            world.step(0.1)
            results.append(world.states().linear_velocity)
    finally:
        set_thread_count(threads)
    assert np.array_equal(*results)
    assert np.linalg.norm(results[0], axis=1).min() > 0


@pytest.mark.parametrize("steps_before", [0, 1])
def test_apply_forces_equals_one_call_for_each_body(steps_before):
    forces, points, torques = np.random.default_rng(1).normal(size=(3, 4, 3))
    results = []
    for is_batched in (True, False):
        world = World()
        bodies = [world.add(Box((0.1, 0.2, 0.3)), position=(x, 0, 0), mass=2) for x in range(3)]
        run(world, steps_before / 60)
        bodies[1].position = (1, 5, 0)
        bodies.append(bodies[0])
        if is_batched:
            world.apply_forces(bodies, forces, points=points, torques=torques)
        else:
            for body, force, point, torque in zip(bodies, forces, points, torques, strict=True):
                body.apply_force(force, point)
                body.apply_torque(torque)
        run(world, 0.1)
        results.append(world.states().matrix)
    assert results[0] == pytest.approx(results[1], abs=1e-12)


def test_bad_forces_and_fields_are_refused_and_change_nothing():
    world, body = ball_in()
    wall = world.add(BALL, name="wall", position=(5, 0, 0))
    for call, message in [
        (lambda: world.apply_forces([body, wall], (1, 0, 0)), "'wall' is static"),
        (lambda: world.apply_forces([body], np.ones((2, 3))), "1 bodies but 2 forces"),
        (lambda: world.apply_forces([body], (math.nan, 0, 0)), "forces must be finite"),
        (lambda: world.apply_forces([ball_in()[1]], (1, 0, 0)), "not a body of this world"),
        (lambda: setattr(world, "force_fields", ["wind"]), "must be a ForceField"),
        (lambda: ForceField("magnet"), "unknown kind of field 'magnet'"),
        (lambda: ForceField("wind", math.inf), "strength must be finite"),
        (lambda: ForceField("wind", axis=(0, 0, 0)), "axis must not be zero"),
        (lambda: ForceField("force", shape="surface"), "must be a Mesh"),
        (lambda: Falloff(scale=0), "scale must be above 0"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    world.step()
    assert not body.linear_velocity.any()
