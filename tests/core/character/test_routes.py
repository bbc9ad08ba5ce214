"""Recording and replaying routes, and saying what stops a player."""

import numpy as np
import pytest
from pytest import approx

from hitscan.core import Character, InputError, Player, Route
from hitscan.core.character.mover import Mover
from hitscan.core.character.obstacles import find_obstacle
from reference.levels import partition, ramp, stairs, world_of, yard
from reference.props import block

PLAYERS = [Player.of(each, jumps=True) for each in ("unreal", "godot", "unity")]


def ledge(height=0.8):
    return world_of(yard(20), [block((4, 4, height), (2, 0, 0))])


def record(player):
    """Run up, jump onto the ledge, weave along it and drop off its end."""
    character = Character(ledge(), player, (-8, 0, 0))
    frames, has_jumped = [character.last_frame], False
    for tick in range(220):
        jump = character.position[0] > -2.2 and not has_jumped
        has_jumped |= jump
        character.move((1, 0.3 * np.sin(tick / 9)), jump=jump)
        frames.append(character.last_frame)
    assert character.position[0] > 5
    return Route(np.concatenate(frames))


@pytest.mark.parametrize("player", PLAYERS)
def test_a_route_replays_exactly_and_after_a_harmless_change(player):
    route = record(player)
    assert (route.duration, len(route.jumps), route.crouches) == (approx(220 / 60), 1, [])
    assert route.jumps[0][[0, -1], 2] == approx([0, 0.8], abs=0.03)
    assert route.replay(ledge(), player).position == approx(route.positions[-1], abs=1e-6)
    assert route.replay(ledge(0.7), player).has_arrived


@pytest.mark.parametrize("player", PLAYERS)
def test_a_route_that_is_blocked_says_where_and_by_what(player):
    world = world_of(yard(20), [block((4, 4, 0.8), (2, 0, 0)), block((0.2, 4, 4), (3, 0, 0.8))])
    has_arrived, _, position, obstacle = record(player).replay(world, player)
    assert (has_arrived, str(obstacle)) == (False, "'Solid' is in the way")
    assert position[0] == approx(2.9 - player.radius, abs=0.01)
    assert not record(player).replay(ledge(2), player).has_arrived


def test_a_route_fails_where_its_floor_has_gone():
    world = world_of(yard(20) - block((6, 4, 9), (-3, 0, -8)))
    has_arrived, _, position, obstacle = record(PLAYERS[1]).replay(world, PLAYERS[1])
    assert (has_arrived, obstacle, position[0]) == (False, None, approx(-5.7, abs=0.15))


def test_a_route_needs_frames():
    with pytest.raises(InputError, match="array of frames"):
        Route(np.zeros((3, 3)))


@pytest.mark.parametrize(
    ("solids", "engine", "kind", "amount"),
    [
        (partition(1.4, 1.74), "unreal", "low", 0.04),
        (partition(0.96), "godot", "narrow", 0.04),
        (stairs(0.55, 1, 1), "unreal", "high", 0.1),
        (stairs(0.25, 1, 1), "godot", "high", 0.1),
        (ramp(52, 2), "godot", "steep", 7),
        ([block((0.2, 4, 5))], "unity", "wall", 0),
    ],
)
def test_an_obstacle_is_measured(solids, engine, kind, amount):
    mover = Mover(world_of(yard(), solids), Player.of(engine), "Pawn")
    found = find_obstacle(mover, np.array([-0.8, 0, 0.02]), np.array([1.0, 0, 0]))
    assert (found.kind, found.object, found.amount) == (kind, "Solid", approx(amount, rel=0.11))
    assert abs(found.position[0]) < 0.3
    assert find_obstacle(mover, np.array([-0.8, 0, 0.02]), np.array([-1.0, 0, 0])) is None
