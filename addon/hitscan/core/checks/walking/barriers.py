"""Finding what keeps the player from a goal, and the least change that would open the way.

The flood fill goes on from the goal, and from beyond each tight opening. Barriers then join what it
has found to what the player reaches: openings, drops that cannot be climbed back, gaps that are too
wide, and falls that are too far. The best way is the cheapest path when each barrier costs far more
than any walk, and the more the larger its change.
"""

import contextlib
import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ....errors import InputError
from ...character.limits import highest_ledge, widest_gap
from ...character.obstacles import Obstacle, find_obstacle, steep_excess
from ...character.records import CROUCHING, STANDING
from ...geometry.convex import Capsule, Sphere
from ...runtime.arrays import Array
from ...runtime.groups import row_groups
from ...settings import (
    EDGE_COSINE,
    MAX_BARRIERS_IN_A_ROW,
    MAX_CHASM_EXCESS,
    MIN_DIAGNOSIS_NODES,
)
from ...traces.hits import Hit
from .flood_fill import FloodFill
from .gaps import Gap, find_gaps
from .markers import add_marker_node
from .nav_graph import DIRECTIONS, DROP, NO_NODE, NavLink
from .paths import nodes_along

_UP = np.array([0.0, 0, 1])
_COST_PER_METRE, _LEAST_CHANGE = 1e5, 0.1
"""A barrier's cost for each metre of change, and the change that any barrier counts as besides."""
_LEDGE_INTERVAL = 4
"""The number of cells between the places on a ledge from which wide gaps are looked for."""
_MAX_SEARCHED = 1500
"""The most nodes on each side among which the nearest pair is looked for."""


class Blockage(NamedTuple):
    """The first obstacle on the best way to a goal."""

    obstacle: Obstacle | None
    """None if nothing lies between the player and a goal that is out of its reach."""
    node: int
    """The last node on that way that the player reaches."""
    further: int = 0
    """The number of obstacles after it."""


class _Barriers(NamedTuple):
    """Barriers of one kind: their two nodes, the metres of change, and how to describe each."""

    sources: Array
    targets: Array
    amounts: Array
    describe: Callable[[int], Obstacle | None]


class BarrierSearch:
    """The search beyond a filled flood's reach. It adds nodes that the player does not reach."""

    def __init__(
        self, flood: FloodFill, gaps: list[Gap], progress: Callable[[float], object]
    ) -> None:
        self._flood, self._player, self._progress = flood, flood.player, progress
        self._limit = flood.count + max(flood.count, MIN_DIAGNOSIS_NODES)
        self._barriers: list[_Barriers] = []
        self._is_searched = np.zeros(0, bool)
        self._first_new = flood.count
        self._add_gaps(gaps)
        for sources, ends in flood.unsafe_drops[:]:
            self._add_unsafe_drops(sources, ends["position"])

    def _floor_name(self, node: int) -> str:
        return self._flood.world.body(self._flood.nodes["body"][node]).name

    def _on_floor(self, node: int) -> Array:
        """Return the point at the height of a node's floor, below its axis."""
        record = self._flood.nodes[node]
        return np.append(record["position"][:2], record["floor_height"])

    def _seed(self, feet: Array) -> Array:
        """Return a node for each position of the feet; negative where the player does not fit."""
        flood, nodes = self._flood, np.full(len(feet), NO_NODE)
        player, stance = self._player, CROUCHING if self._player.crouch_height else STANDING
        capsule = Capsule(player.radius, player.least_height / 2)
        for lift in (0, player.radius / 2):
            centres = feet + _UP * (lift + player.least_height / 2)
            fits = ~flood.world.overlap_test_batch(centres, capsule, channel=flood.channel)
            fits &= nodes == NO_NODE
            nodes[fits] = flood.add_seeds(feet[fits] + _UP * lift, stance)
        return nodes

    def _add_gaps(self, gaps: list[Gap]) -> None:
        """Add the tight openings as barriers, both ways."""
        near = np.array([each.node for each in gaps], int)
        far = self._seed(np.array([each.end for each in gaps]).reshape(-1, 3))
        amounts = np.array([each.obstacle.amount for each in gaps])
        for sources, targets in ((near, far), (far, near)):
            self._barriers.append(_Barriers(sources, targets, amounts, lambda i: gaps[i].obstacle))

    def _add_unsafe_drops(self, sources: Array, ends: Array) -> None:
        """Add as barriers the drops from the nodes `sources` that end too far down, at `ends`."""
        amounts = self._flood.nodes["floor_height"][sources] - ends[:, 2] - self._player.safe_fall

        def describe(row: int) -> Obstacle:
            node = sources[row]
            return Obstacle("deep", self._floor_name(node), self._on_floor(node), amounts[row])

        self._barriers.append(_Barriers(sources, self._seed(ends), amounts, describe))

    def _add_climbs(self, tops: Array) -> None:
        """Add the way back up each drop from the nodes `tops` as a high or a steep barrier."""
        flood, player, nodes = self._flood, self._player, self._flood.nodes
        rows, directions = np.nonzero(
            (nodes["moves"][tops] & DROP > 0) & (nodes["edges"][tops] >= 0)
        )
        tops, feet = tops[rows], nodes["edges"][tops[rows], directions]
        rises = nodes["floor_height"][tops] - nodes["floor_height"][feet]
        starts = nodes["position"][feet] + _UP * player.radius
        back = (nodes["position"][tops] - nodes["position"][feet]) * (1, 1, 0)
        back *= (2 * flood.spacing / np.linalg.norm(back, axis=1).clip(min=1e-9))[:, None]
        hits = flood.world.trace_batch(
            starts, starts + back, Sphere(player.radius), channel=flood.channel
        )
        is_face = (hits.normal * hits.impact_normal).sum(axis=1) > EDGE_COSINE
        angles = np.where(is_face, steep_excess(hits.normal, player), np.inf)
        excess = rises - highest_ledge(player)
        is_steep = np.isfinite(angles)
        # A slope's change is how far its top must move: the chord of the angle that it must turn.
        amounts = np.where(is_steep, rises * np.radians(angles.clip(max=90)), excess)

        def describe(row: int) -> Obstacle:
            if is_steep[row]:
                return Obstacle("steep", str(hits[row].object), hits.impact_point[row], angles[row])
            return Obstacle(
                "high", self._floor_name(tops[row]), self._on_floor(tops[row]), excess[row]
            )

        self._barriers.append(
            _Barriers(feet, np.where(amounts > 0, tops, NO_NODE), amounts, describe)
        )

    def _edge_toward(self, start: Array, side: Array) -> Hit | None:
        """Return where a sphere, swept level with the point `side`, meets that floor's edge."""
        flood, start = self._flood, np.append(start[:2], side[2])
        hit = flood.world.trace(start, side, Sphere(self._player.radius / 4), channel=flood.channel)
        return hit if hit and not hit.initial_overlap else None

    def _chasm(self, near: Array, far: Array, node: int) -> Obstacle | None:
        """Return the gap between two points on floors, the second at `node`, if there is one.

        Its width is taken between those points, or square to the far edge if that is less.
        """
        player, heading = self._player, (far - near) * (1, 1, 0)
        heading *= player.radius / (np.linalg.norm(heading) or 1)
        close, distant = (
            self._edge_toward((near + far) / 2, e) for e in (near - heading, far + heading)
        )
        if not (close and distant):
            return None
        ends = [close.impact_point, distant.impact_point]
        across = distant.normal * (1, 1, 0) * 2 * math.dist(*ends)
        square = self._edge_toward(ends[1] + across / 4, np.append((ends[1] + across)[:2], near[2]))
        if square and math.dist(square.impact_point, ends[1]) < math.dist(*ends):
            ends[0] = square.impact_point
        rise, width = far[2] - near[2], math.dist(ends[0][:2], ends[1][:2])
        too_high, too_wide = rise - highest_ledge(player), width - widest_gap(player, rise)
        if too_high > 0 >= too_wide:
            return Obstacle("high", self._floor_name(node), ends[1], too_high)
        middle = (ends[0] + ends[1]) / 2
        return Obstacle("wide", self._floor_name(node), middle, too_wide) if too_wide > 0 else None

    def _add_chasms(self, ledges: Array, *, seeds: bool) -> None:
        """Add as a barrier each jump to the nodes `ledges` that is out of range.

        With `seeds`, the floors that those jumps would come from get nodes if they have none.
        """
        flood, nodes = self._flood, self._flood.nodes
        ledges = ledges[(nodes["moves"][ledges] & DROP).any(axis=1)]
        cells = np.floor(nodes["position"][ledges] / (_LEDGE_INTERVAL * flood.spacing))
        found = flood.propose_jumps(ledges[row_groups(cells)[0]], MAX_CHASM_EXCESS)
        fars, nears, sources = found["source"], found["aim"], found["target"].copy()
        if seeds:
            sources[sources < 0] = self._seed(nears[sources < 0])
        rises = flood.nodes["floor_height"][fars] - nears[:, 2]
        widths = np.hypot(*(flood.nodes["position"][fars] - nears).T[:2])
        ranges = np.array([widest_gap(self._player, each) for each in rises])
        amounts = (widths - ranges).clip(min=0) + (rises - highest_ledge(self._player)).clip(min=0)

        def describe(row: int) -> Obstacle | None:
            return self._chasm(nears[row], self._on_floor(fars[row]), fars[row])

        self._barriers.append(_Barriers(sources, fars, amounts, describe))

    def _explore(self, is_reached: Array) -> Array:
        """Flood from the newest seeds, and add the barriers of the nodes that the player misses.

        Return those nodes, but for any that an earlier call has returned.
        """
        flood = self._flood
        flood.fill(lambda _share: self._progress(1), self._limit)
        is_new = np.ones(flood.count, bool)
        is_new[: len(is_reached)] &= ~is_reached
        is_new[: len(self._is_searched)] &= ~self._is_searched
        self._is_searched = (
            np.pad(self._is_searched, (0, flood.count - len(self._is_searched))) | is_new
        )
        new = np.flatnonzero(is_new)
        self._add_climbs(new)
        self._add_gaps([*find_gaps(flood, new[new >= self._first_new])])
        return new

    def _best_ways(self, starts: list[int], goals: list[int]) -> list[Blockage | None]:
        """Return the first barrier on the best way to each goal node, or None if it has no way."""
        flood, sizes = self._flood, [len(each.sources) for each in self._barriers]
        barriers, firsts = NavLink.zeros(sum(sizes)), np.cumsum([0, *sizes])
        sources, targets, amounts = (
            np.concatenate([e[i] for e in self._barriers]) for i in range(3)
        )
        barriers["source"], barriers["target"] = sources, np.where(sources < 0, NO_NODE, targets)
        barriers["cost"] = _COST_PER_METRE * (_LEAST_CHANGE + amounts)
        links = NavLink.array(np.concatenate([barriers, flood.links]))

        @functools.cache
        def describe(link: int) -> Obstacle | None:
            kind = np.searchsorted(firsts, link, "right") - 1
            return self._barriers[kind].describe(link - firsts[kind])

        tree, results = flood.cheapest_paths(starts, links), list[Blockage | None]()
        for goal in goals:
            ways = (
                tree.ways[nodes_along(tree, goal)] - len(DIRECTIONS) if goal >= 0 else np.empty(0)
            )
            crossed = ways[(ways >= 0) & (ways < len(barriers))].tolist()
            found = [each for link in crossed if (each := describe(link))]
            results.append(
                Blockage(found[0], sources[crossed[0]], len(found) - 1) if found else None
            )
        return results

    def _nearest_blockage(self, is_reached: Array, goal: int, point: Array) -> Blockage:
        """Return what lies between the player and a goal's own area, where those are nearest."""
        flood, positions = self._flood, self._flood.nodes["position"]
        own, others = np.flatnonzero(is_reached), np.empty(0, int)
        if goal >= 0 and not (goal < len(is_reached) and is_reached[goal]):
            others = np.flatnonzero(flood.can_reach([goal]) & flood.nodes["is_border"])
            others = np.setdiff1d(others, own)
        ends = positions[others] if len(others) else point[None]
        box = np.maximum(ends.min(axis=0) - positions[own], positions[own] - ends.max(axis=0))
        scores = np.linalg.norm(box.clip(min=0), axis=1) + 0.01 * np.linalg.norm(
            positions[own] - point, axis=1
        )
        own = own[np.argsort(scores, kind="stable")[:_MAX_SEARCHED]]
        stride = 1 + len(ends) // _MAX_SEARCHED
        ends, others = ends[::stride], others[::stride]
        distances = np.linalg.norm(positions[own, None] - ends, axis=2)
        distances += 0.01 * np.linalg.norm(ends - point, axis=1)
        near, far = divmod(int(distances.argmin()), len(ends))
        node, centre = int(own[near]), _UP * self._player.least_height / 2
        start, end = positions[node] + centre, ends[far] + centre * bool(len(others))
        if found := find_obstacle(flood.mover, positions[node], end - start):
            return Blockage(found, node)
        hit = flood.world.trace(start, end, Sphere(self._player.radius / 2), channel=flood.channel)
        if hit and (
            len(others) or hit.distance < np.linalg.norm(end - start) - self._player.radius
        ):
            return Blockage(Obstacle("wall", str(hit.object), hit.impact_point), node)
        if not len(others):
            return Blockage(None, node)
        return Blockage(
            self._chasm(self._on_floor(node), self._on_floor(others[far]), others[far]), node
        )

    def find_blockages(self, starts: list[int], points: list[Array]) -> list[Blockage]:
        """Return what first blocks the best way from the nodes `starts` to each of some goals."""
        flood, goals = self._flood, [NO_NODE] * len(points)
        is_reached = np.isfinite(flood.cheapest_paths(starts).costs)
        for index, point in enumerate(points):
            with contextlib.suppress(InputError):
                goals[index] = add_marker_node(flood, point)
        found: list[Blockage | None] = []
        for _ in range(MAX_BARRIERS_IN_A_ROW):
            new = self._explore(is_reached)
            self._add_chasms(new, seeds=False)
            found = self._best_ways(starts, goals)
            if all(each or goal < 0 for each, goal in zip(found, goals, strict=True)):
                break
            self._add_chasms(new, seeds=True)
            if flood.count == len(self._is_searched):
                break
        return [
            each or self._nearest_blockage(is_reached, goal, point)
            for each, goal, point in zip(found, goals, points, strict=True)
        ]
