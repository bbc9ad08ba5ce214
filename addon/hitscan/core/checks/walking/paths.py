"""Pulling a path straight, where the lattice has made it zigzag."""

import math

import numpy as np

from ...runtime.arrays import Array
from ...settings import FLOOR_GAP, PATH_HOVER, SHORT_CUTS
from .flood import Flood


def _is_over_floor(flood: Flood, start: Array, end: Array) -> bool:
    """Whether a capsule has a floor close below it, all the way from one place to another."""
    player = flood.player
    stations = np.linspace(start, end, 2 + int(2 * math.dist(start, end) / flood.spacing))[1:-1]
    below = stations - (0, 0, FLOOR_GAP + PATH_HOVER * player.radius)
    hits = flood.world.trace_batch(stations, below, player.capsule, channel=flood.channel)
    upright = np.maximum(hits.normal[:, 2], hits.impact_normal[:, 2])
    return bool((upright >= math.cos(math.radians(player.max_slope))).all())


def _cut_short(flood: Flood, path: Array) -> Array:
    capsule, kept = flood.player.capsule, [0]
    while (last := kept[-1]) < len(path) - 1:
        ahead = np.unique(np.add(last, SHORT_CUTS).clip(max=len(path) - 1))
        blocked = flood.world.trace_test_batch(
            path[last], path[ahead], capsule, channel=flood.channel
        )
        farthest_first = ahead[~blocked][::-1]
        walkable = (at for at in farthest_first if _is_over_floor(flood, path[last], path[at]))
        kept.append(next(walkable, last + 1))
    return path[kept]


def straightened(flood: Flood, path: Array) -> Array:
    """A path without the corners that a player would cut. Steps and drops stay as they are."""
    return _cut_short(flood, _cut_short(flood, path))
