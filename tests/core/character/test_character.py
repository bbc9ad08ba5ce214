"""The character controller, against closed forms and each engine's stated limits."""

import dataclasses
import math

import numpy as np
import pytest
from pytest import approx

from hitscan.core import Box, Character, InputError, Mesh, Player, Sphere, VoxelGrid, World
from reference.levels import partition, ramp, stairs, world_of, yard
from reference.props import arrays, block, sheet
from reference.random_walks import random_walk

ENGINES = "unreal", "godot", "unity"
UNREAL, GODOT, UNITY = (Player.of(each, jumps=True) for each in ENGINES)


def run(character, seconds, stick=(1, 0), **buttons):
    """Return the position after each tick."""
    positions = []
    for _ in range(round(60 * seconds)):
        character.move(stick, **buttons)
        positions.append(character.position)
    return np.array(positions)


def in_yard(player, solids=(), position=(-4, 0, 0), **options):
    return Character(world_of(yard(), solids, **options), player, position)


@pytest.mark.parametrize("player", [UNREAL, GODOT, UNITY])
def test_it_stands_still_and_walks_at_its_speed(player):
    character = in_yard(player)
    assert character.is_on_floor
    assert run(character, 1, (0, 0))[-1] == approx((-4, 0, player.rules.floor_gap), abs=1e-3)
    assert np.diff(run(character, 0.6)[-2:, 0]) * 60 == approx(player.speed)
    assert character.velocity == approx((player.speed, 0, 0))
    assert np.diff(run(character, 0.4, sprint=True)[-2:, 0]) * 60 == approx(1.5 * player.speed)
    assert run(character, 2)[-1, 0] == approx(6 - player.radius, abs=2e-3)
    assert (character.wall.name, character.velocity[0]) == ("Ground", 0)


@pytest.mark.parametrize(("player", "apex"), [(UNREAL, 0.9), (UNITY, 1.2), (GODOT, 1.071)])
def test_a_jump_is_as_high_and_as_long_as_its_parabola(player, apex):
    """Godot's template moves for a tick before gravity acts, which adds v dt / 2."""
    character = in_yard(player, position=(-5.4, 0, 0))
    start = run(character, 0.4)[-1]
    character.move((1, 0), jump=True)
    flight = [character.position]
    while not character.is_on_floor:
        flight.extend(run(character, 1 / 60))
    assert np.max(flight, axis=0)[2] - start[2] == approx(apex, abs=0.002)
    time = 2 * math.sqrt(2 * apex / player.rules.gravity)
    assert flight[-1][0] - start[0] == approx(player.speed * time, abs=player.speed / 59)


def test_air_control_is_the_engine_s():
    for player, sideways in ((UNREAL, 0.05 * 20.48 * 0.5**2 / 2), (GODOT, 0.5 * 5)):
        character = in_yard(player)
        character.move(jump=True)
        assert run(character, 0.5)[-1, 0] + 4 == approx(sideways, rel=0.05)


def test_a_player_with_no_jump_or_crouch_does_neither():
    character = in_yard(Player())
    character.move(jump=True, crouch=True)
    assert (character.is_on_floor, character.is_crouching) == (True, False)


@pytest.mark.parametrize("hulls", [False, True])
@pytest.mark.parametrize("pace", [1, 0.1])
@pytest.mark.parametrize(
    ("player", "highest"),
    [
        (UNREAL, 0.45),
        (UNITY, 0.3),
        (GODOT, 0.15),
        (dataclasses.replace(GODOT, step_height=0.4), 0.4),
    ],
)
def test_a_step_is_climbed_up_to_the_limit_at_any_pace(player, highest, pace, hulls):
    for rise in (highest - 0.006, highest + 0.006):
        end = run(
            in_yard(player, stairs(rise, 1, 1), (-0.8, 0, 0), hulls=hulls), 0.6 / pace, (pace, 0)
        )[-1]
        assert end[2] == approx(rise * (rise < highest), abs=0.021)


@pytest.mark.parametrize("player", [UNREAL, GODOT, UNITY])
def test_a_slope_is_walked_up_and_down_without_leaving_it_and_a_steeper_one_is_slid_down(player):
    character = in_yard(player, ramp(44, 2), (-1, 0, 0))
    for stick, height in (((1, 0), 2), ((-1, 0), 0)):
        for _ in range(90):
            character.move(stick)
            assert character.is_on_floor
        assert character.position[2] == approx(height, abs=0.021)
    assert run(in_yard(player, ramp(47, 2), (-1, 0, 0)), 2)[:, 2].max() < 0.03
    assert run(in_yard(player, ramp(47, 2), (1, 0, 2)), 3, (0, 0))[-1, 2] < 0.03
    still = run(in_yard(player, ramp(40, 2), (1, 0, 1.2)), 1, (0, 0))
    assert (still[-1] == still[-20]).all()


def test_godot_loses_speed_uphill_and_unreal_does_not():
    for player, fraction in ((GODOT, math.cos(math.radians(30)) ** 2), (UNREAL, 1)):
        positions = run(in_yard(player, ramp(30, 3), (-1, 0, 0)), 0.7)
        assert np.diff(positions[-2:, 0]) * 60 == approx(fraction * player.speed, rel=0.02)


@pytest.mark.parametrize(("player", "overhang"), [(UNREAL, 0.338), (GODOT, 0.356)])
def test_unreal_perches_on_the_very_edge_and_godot_slides_off_at_45_degrees(player, overhang):
    for margin in (-0.005, 0.005):
        character = in_yard(player, stairs(2, 1, 1), (-overhang - margin, 0, 2.1))
        assert (run(character, 2, (0, 0))[-1, 2] > 1) == (margin < 0)


def test_it_slides_along_a_wall_but_godot_stops_within_15_degrees_of_head_on():
    for player, degrees, slides in ((UNREAL, 10, True), (GODOT, 10, False), (GODOT, 20, True)):
        stick = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
        positions = run(in_yard(player, position=(-4, 1.4, 0)), 1, stick)
        assert positions[-1, 1] == approx(2 - player.radius, abs=2e-3)
        assert (positions[-1, 0] > positions[-10, 0] + 0.01) == slides


def test_a_ceiling_ends_a_jump():
    character = in_yard(GODOT, [block((12, 4, 1), (0, 0, 2.3))])
    character.move(jump=True)
    positions = run(character, 0.4, (0, 0))
    assert positions[:, 2].max() == approx(0.3, abs=0.002)
    assert character.is_on_floor


def test_it_crouches_through_a_tunnel_and_stands_only_where_there_is_room():
    character = in_yard(UNREAL, partition(2, 1, 2))
    assert run(character, 1.5)[-1, 0] < -1.3
    assert run(character, 0.5, crouch=True)[-1, 0] > -0.5
    character.move(jump=True)
    assert (character.is_crouching, character.is_on_floor, character.height) == (True, True, 0.8)
    assert np.diff(run(character, 0.2)[-2:, 0]) * 60 == approx(3)
    run(character, 1)
    assert not character.is_crouching


@pytest.mark.parametrize("player", [UNREAL, GODOT])
def test_between_steep_faces_it_is_held_up_and_can_jump(player):
    world = World()
    for side in (-1, 1):
        world.add(Box((3, 3, 0.1)), rotation=(math.cos(0.55), 0, side * math.sin(0.55), 0))
    character = Character(world, player, (0.2, 0, 3))
    bottom = run(character, 2, (0, 0))[-1]
    assert character.is_on_floor
    assert run(character, 0.3, (0, 1))[-1, 1] > bottom[1] + 0.5
    assert run(character, 0.3, (0, 0), jump=True)[-1, 2] > bottom[2] + 0.5


@pytest.mark.parametrize("seed", range(40))
def test_it_frees_itself_from_any_start_in_a_heap(seed):
    rng, world = np.random.default_rng(seed), world_of(yard())
    for _ in range(8):
        shape = (
            Box(rng.uniform(0.1, 0.6, 3))
            if seed % 2
            else Mesh(*arrays(block(rng.uniform(0.2, 1, 3))))
        )
        world.add(
            shape, position=rng.uniform(-0.8, 0.8, 3) + (0, 0, 1), rotation=rng.normal(size=4)
        )
    character = Character(world, UNREAL, (0, 0, 0))
    assert not world.overlap_test(character.position + (0, 0, 0.88), UNREAL.capsule)
    assert (np.abs(character.position) < (3, 2, 3)).all()


@pytest.mark.parametrize("player", [UNREAL, GODOT])
@pytest.mark.parametrize("velocity", [(2, 0, 0), (0, 0, 3), (0, 0, -3)])
def test_it_rides_a_platform(player, velocity):
    world = World()
    platform = world.add(Box((1, 1, 0.1)), motion="kinematic")
    platform.linear_velocity, character = velocity, Character(world, player, (0.5, 0, 0.1))
    for _ in range(60):
        world.step()
        character.move()
        assert character.floor is platform
    assert character.position == approx(np.add(velocity, (0.5, 0, 0.11)), abs=0.011)


def test_it_turns_with_a_turntable_and_keeps_a_platform_s_speed_in_a_jump():
    world = World()
    platform = world.add(Box((3, 3, 0.1)), motion="kinematic")
    platform.angular_velocity, character = (
        (0, 0, math.pi / 2),
        Character(world, UNREAL, (2, 0, 0.1)),
    )
    for tick in range(61):
        world.step()
        character.move(jump=tick == 60)
    assert character.position[:2] == approx((-0.05, 2), abs=0.01)
    assert character.velocity[:2] == approx((-math.pi, 0), abs=0.05)


def test_a_wall_scrapes_it_off_a_platform_and_a_moving_wall_pushes_it():
    world = world_of(yard(), [block((0.2, 4, 2), (0, 0, 1))])
    platform = world.add(Box((1, 1, 0.1)), position=(-2, 0, 0.5), motion="kinematic")
    pusher = world.add(Box((0.1, 1, 1)), position=(2, 0, 1), motion="kinematic")
    rider, pushed = Character(world, UNREAL, (-2, 0, 0.6)), Character(world, UNREAL, (3, 0, 0))
    for _ in range(90):
        for body in (platform, pusher):
            body.position = body.position + (0.025, 0, 0) * np.array(1 + (body is platform))
        rider.move()
        pushed.move()
    assert rider.position[0] == approx(-0.44, abs=0.01)
    assert pushed.position[0] == approx(pusher.position[0] + 0.44, abs=0.01)


@pytest.mark.parametrize("player", [UNREAL, GODOT])
def test_it_pushes_a_crate_but_not_a_boulder(player):
    for mass, is_pushed in ((30, True), (20_000, False)):
        world = world_of(yard())
        crate = world.add(Box((0.5, 0.5, 0.5)), position=(-2, 0, 0.5), mass=mass)
        character = Character(world, player, (-4, 0, 0))
        for _ in range(75):
            character.move((1, 0))
            world.step()
        assert (crate.position[0] > 0) == is_pushed
        assert crate.position[0] - character.position[0] > 0.49 + player.radius
        assert is_pushed or crate.position[0] == approx(-2, abs=0.01)


def test_it_walks_through_triggers_and_names_them():
    character = in_yard(UNREAL)
    trigger = character.mover.world.add(Sphere(1), profile="Trigger")
    assert character.triggers() == []
    run(character, 0.8)
    assert character.triggers() == [trigger]


def test_it_walks_on_voxels_and_falls_out_of_the_world():
    grid, world = VoxelGrid(cell_size=0.4), World()
    grid.set([(x, y, x // 4) for x in range(12) for y in range(-3, 3)])
    world.add(grid)
    character = Character(world, UNREAL, (0.5, 0, 0.4))
    assert run(character, 1)[:, 2].max() == approx(1.22)
    assert not character.has_fallen
    run(character, 1.5)
    assert character.has_fallen


def test_a_long_time_step_passes_through_nothing():
    character = in_yard(dataclasses.replace(GODOT, speed=500), [block((0.001, 4, 4))])
    character.move((1, 0), 5)
    assert character.position[0] == approx(-0.5, abs=0.003)


def rough_world():
    rng = np.random.default_rng(3)
    world = world_of(yard(12, 8), [*stairs(0.2, 0.3, 4), *partition(1.1, 1.5)])
    vertices, triangles = sheet(12, 5, lambda x, y: 0 * x * y)
    vertices = vertices + np.outer(rng.uniform(0, 0.7, len(vertices)), (0, 0, 1))
    world.add(Mesh(vertices, triangles), position=(-3, 0, 0))
    for _ in range(25):
        world.add(
            Box(rng.uniform(0.05, 0.8, 3)),
            position=rng.uniform((-6, -4, 0), (6, 4, 3)),
            rotation=rng.normal(size=4),
        )
    return world, rng.uniform((-5, -3, 1), (5, 3, 3), (50, 3))


@pytest.mark.parametrize("player", [UNREAL, GODOT, UNITY])
def test_random_controls_never_take_it_through_a_surface_or_leave_it_stuck(player):
    world, places = rough_world()
    assert random_walk(world, player, places, 10_000) == ([], [])


def test_the_same_controls_give_the_same_bits():
    runs = [
        run(Character(rough_world()[0], UNREAL, (-5, 1, 1)), 3, (0.8, -0.1), jump=True)
        for _ in range(2)
    ]
    assert runs[0].tobytes() == runs[1].tobytes()


def test_the_presets():
    assert Player.of("godot") == Player(0.5, 2, 0, 45)
    assert [(each.engine, each.speed) for each in map(Player.of, ENGINES)] == [
        *zip(ENGINES, (6, 5, 4), strict=True)
    ]
    assert (Player().jump_height, Player().crouch_height) == (0, 0)
    assert GODOT.jump_speed == approx(4.5, abs=1e-3)
    assert (UNREAL.jump_speed, UNREAL.crouch_height) == approx((4.2, 0.8))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Player(speed=-1), "speed must not be negative"),
        (lambda: Player(speed=math.inf), "speed"),
        (lambda: Player(jump_height=math.nan), "jump height"),
        (lambda: Player(crouch_height=0.6), "crouch height must be at least twice the radius"),
        (lambda: Player(crouch_height=2), "crouch height must be at most 1.76"),
        (lambda: Player(safe_fall=-2), "safe fall"),
        (lambda: Player(engine="godoy"), "godot"),
        (lambda: Character(None), "world"),
        (lambda: Character(World(), "godot"), "player"),
        (lambda: Character(World(), position=(0, math.nan, 0)), "position"),
        (lambda: Character(World(), channel="Pwan"), "Pawn"),
        (lambda: Character(World()).move((1, 0, 0)), "stick"),
        (lambda: Character(World()).move((1, 0), 0), "time step"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
