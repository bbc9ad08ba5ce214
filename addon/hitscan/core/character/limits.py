"""Closed forms for the highest ledge and the widest gap that a player gets over.

A capsule that touches an edge with its normal at the angle a from the vertical has its axis
r sin a beyond the edge, and its feet r (1 - cos a) below it.
"""

import math

from ..settings import CHARACTER_TICK, MIN_EDGE_NORMAL_Z
from .player import Player

_SURE_LANDING_NORMAL_Z = 0.2
"""The least Z of the normal at which a jump up is sure to catch an edge, whatever its timing."""


def _steepest_edge(player: Player) -> float:
    """Return the greatest angle of a contact with an edge at which the player stands on it."""
    if player.rules.perches:
        return math.acos(MIN_EDGE_NORMAL_Z)
    return math.radians(player.max_slope) + player.rules.slope_slack


def jump_apex(player: Player) -> float:
    """Return how far the player's feet rise in a jump, with its engine's way of integrating."""
    lag = 0 if player.rules.integrates_exactly else CHARACTER_TICK / 2
    return player.jump_height + player.jump_speed * lag


def highest_step(player: Player) -> float:
    """Return the highest ledge that the player walks onto: by a step up, or up its round edge."""
    slope = math.radians(player.max_slope) + player.rules.slope_slack
    return max(player.step_height, player.radius * (1 - math.cos(slope)) + player.rules.floor_gap)


def highest_ledge(player: Player) -> float:
    """Return the highest ledge that the player gets onto, with a jump if it has one."""
    if not player.jump_height:
        return highest_step(player)
    sunk = player.radius * (1 - max(math.cos(_steepest_edge(player)), _SURE_LANDING_NORMAL_Z))
    return max(jump_apex(player) + player.rules.floor_gap + sunk, highest_step(player))


def widest_gap(player: Player, rise: float) -> float:
    """Return the widest gap that the player crosses to a floor that is `rise` higher.

    With a jump, it is the flight's length, and what is gained by using each edge. The capsule lands
    as far out on its edge as it can. A take-off at the angle b gains at best r tan(b / 2). A tick
    of the flight is left out, since the player cannot choose its instant any more finely.
    """
    radius, angle = player.radius, _steepest_edge(player)
    if not player.jump_height:
        return 2 * radius * math.sin(angle)
    gravity, landing = player.rules.gravity, rise - radius * (1 - math.cos(angle))
    up, down = (math.sqrt(2 * gravity * max(jump_apex(player) - z, 0)) for z in (0, landing))
    edges = radius * (math.sin(angle) + math.tan(math.atan2(up, player.speed) / 2))
    return player.speed * ((up + down) / gravity - CHARACTER_TICK) + edges
