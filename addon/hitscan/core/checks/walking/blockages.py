"""Finding what keeps the player from a goal, and the least change that would open the way.

The flood fill goes on from the goal, and from beyond each tight opening. Barriers then join what it
has found to what the player reaches: openings, drops that cannot be climbed back, gaps that are too
wide, and falls that are too far. The best way is the cheapest path when each barrier costs far more
than any walk, and the more the larger its change.
"""

import contextlib
import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ....errors import InputError
from ...character.limits import highest_ledge, highest_step
from ...character.obstacles import Obstacle, find_obstacle, measured
from ...geometry.convex import Sphere
from ...runtime.arrays import Array
from ...settings import MAX_BARRIERS_IN_A_ROW, MIN_DIAGNOSIS_NODES
from . import barriers
from .flood_fill import FloodFill
from .gaps import Gap, find_gaps
from .markers import add_marker_node
from .nav_graph import DIRECTIONS, DROP, NO_NODE, NavLink, NavLinks
from .paths import nodes_along

_COST_PER_METRE, _LEAST_CHANGE = 1e5, 0.1
"""A barrier's cost for each metre of change, and the change that any barrier counts as besides."""
_MAX_RETRIES = 3
"""The most times that the ways are found again, without barriers that proved to be none."""
_MAX_COMPARED, _GOAL_WEIGHT = 400, 0.01
"""The most nodes on each side among which the nearest pair is looked for; and what the distance to
the goal counts for there, to choose among pairs that are about as near."""


class Blockage(NamedTuple):
    """The first obstacle on the best way to a goal."""

    obstacle: Obstacle | None
    """None if nothing lies between the player and a goal that is out of its reach."""
    node: int
    """The last node on that way that the player reaches."""
    further: int = 0
    """The number of obstacles after it."""


def _nearest_pair(ours: Array, theirs: Array, goal: Array) -> tuple[int, int]:
    """Return the indices of about the nearest two points of two sets, the second around `goal`."""
    outside = np.maximum(theirs.min(axis=0) - ours, ours - theirs.max(axis=0)).clip(min=0)
    scores = np.abs(outside).sum(axis=1) + _GOAL_WEIGHT * np.abs(ours - goal).sum(axis=1)
    near = np.argpartition(scores, min(_MAX_COMPARED, len(ours) - 1))[:_MAX_COMPARED]
    far = np.arange(0, len(theirs), 1 + len(theirs) // _MAX_COMPARED)
    distances = np.linalg.norm(ours[near, None] - theirs[far], axis=2)
    distances += _GOAL_WEIGHT * np.linalg.norm(theirs[far] - goal, axis=1)
    row, column = divmod(int(distances.argmin()), len(far))
    return int(near[row]), int(far[column])


def _nearest_blockage(flood: FloodFill, reached: Array, goal: int, point: Array) -> Blockage:
    """Return what lies between the nodes `reached` and a goal's area, where they are nearest."""
    player, positions, areas = flood.player, flood.nodes["position"], flood.walkable_areas()
    is_apart = goal >= 0 and goal not in reached
    area = np.flatnonzero((areas == areas[goal]) & flood.nodes["is_border"] & is_apart)
    centre = np.array([0, 0, player.least_height / 2])
    ends = positions[area] + centre if len(area) else point[None]
    near, far = _nearest_pair(positions[reached] + centre, ends, point)
    node, start = int(reached[near]), positions[reached[near]] + centre
    if found := find_obstacle(flood.mover, positions[node], ends[far] - start):
        if found.kind == "high" and player.jump_height:
            rest = found.amount + highest_step(player) - highest_ledge(player)
            found = (
                found._replace(kind="wall", amount=0) if rest <= 0 else measured(*found[:3], rest)
            )
        return Blockage(found, node)
    hit = flood.world.trace(start, ends[far], Sphere(player.radius / 2), channel=flood.channel)
    if hit and (len(area) or hit.distance < np.linalg.norm(ends[far] - start) - player.radius):
        return Blockage(Obstacle("wall", str(hit.object), hit.impact_point), node)
    if not len(area):
        return Blockage(None, node)
    return Blockage(barriers.measure_chasm(flood, barriers.on_floor(flood, node), area[far]), node)


class BlockageSearch:
    """The search beyond a filled flood's reach. It adds nodes that the player does not reach."""

    def __init__(
        self, flood: FloodFill, gaps: list[Gap], progress: Callable[[float], object]
    ) -> None:
        self._flood, self._progress, self._first_new = flood, progress, flood.count
        self._limit = flood.count + max(flood.count, MIN_DIAGNOSIS_NODES)
        self._is_searched = np.zeros(0, bool)
        self._barriers = [
            barriers.fall_barriers(flood, sources, ends["position"])
            for sources, ends in flood.unsafe_drops[:]
            if len(sources)
        ]
        self._barriers.append(barriers.opening_barriers(flood, gaps))
        self._describe = functools.cache(self._measure)

    def _measure(self, link: int) -> Obstacle | None:
        """Return the obstacle of the barrier that has this index among all the barriers."""
        firsts = np.cumsum([0, *(len(each.sources) for each in self._barriers)])
        kind = np.searchsorted(firsts, link, "right") - 1
        return self._barriers[kind].describe(link - firsts[kind])

    def _explore(self, reached: Array) -> None:
        """Flood from the newest seeds, and add the barriers of the nodes that the player misses."""
        flood = self._flood
        flood.fill(self._progress, self._limit)
        is_new = ~np.pad(self._is_searched, (0, flood.count - len(self._is_searched)))
        self._is_searched = ~is_new
        is_new[reached] = False
        self._is_searched |= is_new
        new = np.flatnonzero(is_new & flood.nodes["is_border"])
        ledges = new[(flood.nodes["moves"][new] & DROP).any(axis=1)]
        self._barriers += [
            barriers.climb_barriers(flood, ledges),
            barriers.chasm_barriers(flood, ledges),
            barriers.opening_barriers(flood, [*find_gaps(flood, new[new >= self._first_new])]),
        ]

    def _links(self) -> tuple[NavLinks, int]:
        """Return the barriers as links, followed by the jumps; and the number of barriers."""
        sources, targets, amounts = (
            np.concatenate([e[i] for e in self._barriers]) for i in range(3)
        )
        links = NavLink.zeros(len(sources))
        links["source"], links["target"] = sources, np.where(sources < 0, NO_NODE, targets)
        links["cost"] = _COST_PER_METRE * (_LEAST_CHANGE + amounts)
        return NavLink.array(np.concatenate([links, self._flood.links])), len(links)

    def _best_ways(self, starts: list[int], goals: list[int]) -> list[Blockage | None]:
        """Return the first barrier on the best way to each goal node, or None if it has no way."""
        (links, count), results = self._links(), list[Blockage | None]([None] * len(goals))
        for _ in range(_MAX_RETRIES):
            tree, doubtful = self._flood.cheapest_paths(starts, links), []
            for index in (i for i, goal in enumerate(goals) if goal >= 0 and not results[i]):
                ways = tree.ways[nodes_along(tree, goals[index])] - len(DIRECTIONS)
                crossed = ways[(ways >= 0) & (ways < count)].tolist()
                found = [*map(self._describe, crossed)]
                doubtful += [link for link, each in zip(crossed, found, strict=True) if not each]
                if found and all(found):
                    results[index] = Blockage(found[0], links["source"][crossed[0]], len(found) - 1)
            if not doubtful:
                break
            links["target"][doubtful] = NO_NODE
        return results

    def _seed_beyond(self, goals: list[int]) -> bool:
        """Add a node on the near side of each wide gap that leads to the `goals`, where there is
        none. Return whether any of what leads to them is left to explore.
        """
        flood = self._flood
        leads_there = np.append(flood.can_reach(goals, self._links()[0]), [False, False])
        count, is_unexplored = flood.count, leads_there[len(self._is_searched) :].any()
        for each in (each for each in self._barriers if each.source_feet is not None):
            rows = np.flatnonzero((each.sources == NO_NODE) & leads_there[each.targets])
            each.sources[rows] = barriers.seed_nodes(flood, np.asarray(each.source_feet)[rows])
        return bool(is_unexplored or flood.count > count)

    def find_blockages(self, starts: list[int], points: list[Array]) -> list[Blockage]:
        """Return what first blocks the best way from the nodes `starts` to each of some goals."""
        flood, goals = self._flood, [NO_NODE] * len(points)
        reached = np.flatnonzero(np.isfinite(flood.cheapest_paths(starts).costs))
        for index, point in enumerate(points):
            with contextlib.suppress(InputError):
                goals[index] = add_marker_node(flood, point)
        found: list[Blockage | None] = []
        for _ in range(MAX_BARRIERS_IN_A_ROW):
            self._explore(reached)
            found = self._best_ways(starts, goals)
            left = [goal for goal, each in zip(goals, found, strict=True) if goal >= 0 and not each]
            if not (left and self._seed_beyond(left)):
                break
        return [
            each or _nearest_blockage(flood, reached, goal, point)
            for each, goal, point in zip(found, goals, points, strict=True)
        ]
