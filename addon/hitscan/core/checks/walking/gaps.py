"""Finding openings too narrow or too low for the player, but that a smaller one would pass.

From each node at a wall, a small probe capsule is swept on past where the player's is stopped.
There is a gap where the probe then has too little clearance, with a floor beyond it and no short
detour.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ....wording import format_length
from ...character.obstacles import Obstacle, find_obstacle
from ...character.records import CROUCHING
from ...geometry.convex import Capsule
from ...runtime.arrays import Array
from ...settings import CHARACTER_SKIN, GAP_PROBE_DISTANCE, GAP_PROBE_SIZE, MAX_IGNORED_DETOUR
from ..findings import Finding, cluster_points
from .flood_fill import FloodFill
from .nav_graph import BLOCKED, DIRECTIONS

_UP = np.array([0.0, 0, 1])
_MEASURE_OFFSETS = np.arange(5) / 4
"""Where a gap is measured, in player radii past the player's stop. The obstacle is within one."""
_MAX_COMPARED, _MAX_MEASURED = 128, 4
"""The most lines through one opening that are checked for a detour, and that are then measured."""


class Gap(NamedTuple):
    """An opening that stops the player at a node, with a place to stand beyond it."""

    node: int
    start: Array
    end: Array
    """With `start`, the position of the feet on each side of the opening."""
    obstacle: Obstacle


class _Passages(NamedTuple):
    """Straight horizontal lines from navigation nodes, each of which may lead through a gap."""

    nodes: Array
    starts: Array
    headings: Array
    player_distances: Array
    """How far the player's capsule gets along each line."""
    probe_distances: Array
    """How far the smaller probe capsule gets along each line."""

    def subset(self, rows: Array) -> "_Passages":
        """Return the passages that `rows`, indices or a mask, selects."""
        return _Passages(*(each[rows] for each in self))

    def points_at(self, distances: Array) -> Array:
        """Return the (n, k, 3) points at the (n, k) `distances` along the n passages."""
        points: Array = self.starts[:, None] + self.headings[:, None] * distances[..., None]
        return points


class _GapProber:
    """The sweeps that find and measure gaps, with a probe capsule smaller than the player's."""

    def __init__(self, flood: FloodFill) -> None:
        self.flood, self.player = flood, flood.player
        self.height, self.floor_gap = self.player.least_height, self.player.rules.floor_gap
        self.capsule = flood.mover.capsules[CROUCHING]
        """The player's capsule in its lowest stance."""
        radius, top = GAP_PROBE_SIZE[0] * self.player.radius, GAP_PROBE_SIZE[1] * self.height
        self.lift = min(self.player.step_height, radius)
        self.probe = Capsule(radius, max((top - self.lift) / 2, radius))
        self.offset = _UP * (self.lift + self.probe.half_height - self.height / 2)
        """The vector from the centre of the player's capsule to that of the probe."""

    def free_distances(
        self, shape: Capsule, starts: Array, directions: Array, max_distance: float
    ) -> Array:
        """Return how far `shape` can be swept from each start; infinite if over `max_distance`."""
        flood, ends = self.flood, (starts + directions * max_distance).reshape(-1, 3)
        hits = flood.world.trace_batch(starts.reshape(-1, 3), ends, shape, channel=flood.channel)
        return np.where(hits.blocking_hit, hits.distance, np.inf).reshape(starts.shape[:-1])

    def is_blocked(self, starts: Array, ends: Array) -> Array:
        """Return whether the player's capsule hits anything between each start and its end."""
        flood = self.flood
        return flood.world.trace_test_batch(starts, ends, self.capsule, channel=flood.channel)

    def faces_wall(self, starts: Array, headings: Array) -> Array:
        """Return whether each line soon meets the plain wall that its node is beside.

        A ray tells that far faster than the sweeps, and rules out most lines.
        """
        flood, near = self.flood, self.player.radius + 1.5 * self.flood.spacing
        starts = starts + self.offset
        hits = flood.world.trace_batch(starts, starts + 2 * near * headings, channel=flood.channel)
        clearance = -hits.distance * (hits.impact_normal * headings).sum(axis=1)
        is_wall: Array = hits.blocking_hit & (clearance < near) & (hits.impact_normal[:, 2] < 0.5)
        return is_wall

    def find_passages(self, sources: Array) -> _Passages:
        """Return the lines along which the probe gets clearly farther than the player.

        They run along each blocked move and halfway to its neighbours, from the node and from half
        a cell to its side.
        """
        nodes, count = self.flood.nodes, len(DIRECTIONS)
        sources = sources[nodes["is_border"][sources]]
        is_blocked = nodes["moves"][sources] & BLOCKED > 0
        is_halfway = is_blocked | np.roll(is_blocked, -1, axis=1)
        is_tried = np.stack([is_blocked, is_halfway], axis=2).reshape(-1, 2 * count)
        rows, half_steps = np.nonzero(is_tried)
        rows, angles = sources[rows].repeat(2), half_steps.repeat(2) * math.pi / count
        headings = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(len(rows))])
        starts = nodes["position"][rows] + _UP * self.height / 2
        starts[1::2] += np.cross(headings[1::2], _UP) * self.flood.spacing / 2
        is_open = ~self.faces_wall(starts, headings)
        rows, starts, headings = rows[is_open], starts[is_open], headings[is_open]
        free = self.free_distances(self.probe, starts + self.offset, headings, GAP_PROBE_DISTANCE)
        free = free.clip(max=GAP_PROBE_DISTANCE)
        passages = _Passages(rows, starts, headings, free, free).subset(free > self.player.radius)
        player_distances = self.free_distances(
            self.capsule, passages.starts, passages.headings, 2 * self.flood.spacing
        )
        passages = passages._replace(player_distances=player_distances)
        is_farther = passages.probe_distances > player_distances + self.player.radius
        return passages.subset(is_farther & (player_distances > 0))

    def measure(self, passages: _Passages) -> tuple[Array, Array]:
        """Return (least width, least height) of each passage, just past where the player stops."""
        player, probe = self.player, self.probe
        distances = passages.player_distances[:, None] + _MEASURE_OFFSETS * player.radius
        points = passages.points_at(distances) + self.offset
        side = np.cross(passages.headings, _UP)[:, None]
        spare = 2 * (player.radius - probe.radius)
        right = self.free_distances(probe, points, side, spare)
        left = self.free_distances(probe, points, -side, spare)
        top = self.floor_gap + self.lift + 2 * probe.half_height
        heights = self.free_distances(probe, points, _UP, self.height + self.floor_gap - top)
        return np.min(right + left, axis=1) + 2 * probe.radius, heights.min(axis=1) + top

    def landing_distances(self, passages: _Passages) -> Array:
        """Return how far along each passage the player could next stand; infinite if nowhere."""
        player, nearest = self.player, np.full(len(passages.nodes), np.inf)
        depth = player.step_height + 2 * self.lift + self.flood.spacing
        for step in np.arange(player.radius, GAP_PROBE_DISTANCE, player.radius / 2):
            distances = passages.player_distances + step
            for lift in (0, self.lift):
                rows = np.flatnonzero(np.isinf(nearest) & (distances < passages.probe_distances))
                points = passages.subset(rows).points_at(distances[rows, None])[:, 0] + _UP * lift
                is_free = ~self.is_blocked(points, points)
                rows, points = rows[is_free], points[is_free]
                rows = rows[self.is_blocked(points, points - _UP * depth)]
                nearest[rows] = distances[rows]
        return nearest


def gap_finding(flood: FloodFill, gap: Gap) -> Finding:
    """Return the warning for an opening that is too narrow or too low."""
    player, obstacle = flood.player, gap.obstacle
    is_narrow, centre = obstacle.kind == "narrow", _UP * player.least_height / 2
    needed = 2 * player.radius if is_narrow else player.least_height + player.rules.floor_gap
    return Finding(
        "narrow_gap" if is_narrow else "low_gap",
        f"a gap is about {format_length(needed - obstacle.amount)} "
        f"{'wide' if is_narrow else 'high'}, and the player needs {format_length(needed)}",
        (obstacle.object,),
        (gap.start + gap.end) / 2 + centre,
        player.height,
        obstacle.amount,
        is_error=False,
        facing=(gap.start - gap.end) / np.linalg.norm(gap.start - gap.end),
        line=np.array([gap.start, gap.end]) + centre,
    )


def _without_detours(flood: FloodFill, nodes: Array, ends: Array, length: float) -> Array:
    """Return the indices of the lines from `nodes` to `ends` whose end has no short way round.

    The lines must be close together, the likeliest first, and at most `length` long.
    """
    rows, max_moves = (
        np.arange(len(nodes)),
        math.ceil((length + MAX_IGNORED_DETOUR) / flood.spacing),
    )
    for _ in range(_MAX_MEASURED):
        first, lower, upper = rows[0], ends[rows].min(axis=0), ends[rows].max(axis=0)
        places = flood.nodes["position"][flood.reachable_within(nodes[first], max_moves)]
        margins = np.array([flood.spacing, flood.spacing, flood.player.height / 2])
        places = places[((places > lower - margins) & (places < upper + margins)).all(axis=1)]
        offsets = (ends[rows, None] - places) / margins
        rows = rows[~((offsets**2).sum(axis=2) < 1).any(axis=1)]
        if not len(rows) or rows[0] == first:
            return np.array(rows)
    return rows[:0]


def find_gaps(flood: FloodFill, sources: Array) -> Iterator[Gap]:
    """Yield each opening that is too narrow or too low for the player, from the nodes `sources`."""
    prober, player = _GapProber(flood), flood.player
    passages = prober.find_passages(sources)
    widths, heights = prober.measure(passages)
    shortfalls = (2 * player.radius - widths).clip(min=0)
    shortfalls += (prober.height + prober.floor_gap - CHARACTER_SKIN - heights).clip(min=0)
    tight = np.flatnonzero(shortfalls > 0)
    distances = prober.landing_distances(passages.subset(tight))
    tight, distances = tight[np.isfinite(distances)], distances[np.isfinite(distances)]
    passages, scores = passages.subset(tight), shortfalls[tight] + distances / 10
    starts = passages.starts - _UP * prober.height / 2
    ends = starts + passages.headings * distances[:, None]
    for rows in cluster_points((starts + ends) / 2, 2 * player.radius):
        best = rows[np.argsort(scores[rows], kind="stable")[:_MAX_COMPARED]]
        best = best[_without_detours(flood, passages.nodes[best], ends[best], distances[best[0]])]
        gaps = [
            Gap(int(passages.nodes[row]), starts[row], ends[row], found)
            for row in best[:_MAX_MEASURED]
            if (
                found := find_obstacle(
                    flood.mover, starts[row], passages.headings[row], depth=distances[row]
                )
            )
            and found.kind in {"low", "narrow"}
        ]
        if gaps:
            yield min(gaps, key=lambda each: each.obstacle.amount)
