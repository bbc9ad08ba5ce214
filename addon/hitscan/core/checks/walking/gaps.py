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
from ...geometry.convex import Capsule
from ...runtime.arrays import Array
from ...settings import (
    FLOOR_CLEARANCE,
    GAP_PROBE_DISTANCE,
    GAP_PROBE_SIZE,
    MAX_IGNORED_DETOUR,
    WALL_CLEARANCE,
)
from ..findings import Finding, cluster_points
from .flood_fill import FloodFill
from .nav_graph import DIRECTIONS

_UP = np.array([0.0, 0, 1])
_MEASURE_OFFSETS = np.arange(5) / 4
"""Where a gap is measured, in player radii past the player's stop. The obstacle is within one."""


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
        radius, top = GAP_PROBE_SIZE[0] * self.player.radius, GAP_PROBE_SIZE[1] * self.player.height
        self.lift = min(self.player.step_height, radius)
        self.probe = Capsule(radius, max((top - self.lift) / 2, radius))
        self.offset = _UP * (self.lift + self.probe.half_height - self.player.height / 2)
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
        return flood.world.trace_test_batch(
            starts, ends, self.player.capsule, channel=flood.channel
        )

    def find_passages(self) -> _Passages:
        """Return the lines along which the probe gets clearly farther than the player.

        They run along each blocked move and halfway to its neighbours, from the node and from half
        a cell to its side.
        """
        nodes, count = self.flood.nodes, len(DIRECTIONS)
        is_blocked = np.unpackbits(nodes["blocked_mask"][:, None], axis=1, bitorder="little") > 0
        is_halfway = is_blocked | np.roll(is_blocked, -1, axis=1)
        is_tried = np.stack([is_blocked, is_halfway], axis=2).reshape(-1, 2 * count)
        rows, half_steps = np.nonzero(is_tried)
        rows, angles = rows.repeat(2), half_steps.repeat(2) * math.pi / count
        headings = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(len(rows))])
        starts = nodes["position"][rows]
        starts[1::2] += np.cross(headings[1::2], _UP) * self.flood.spacing / 2
        free = self.free_distances(self.probe, starts + self.offset, headings, GAP_PROBE_DISTANCE)
        free = free.clip(max=GAP_PROBE_DISTANCE)
        passages = _Passages(rows, starts, headings, free, free).subset(free > self.player.radius)
        player_distances = self.free_distances(
            self.player.capsule, passages.starts, passages.headings, 2 * self.flood.spacing
        )
        passages = passages._replace(player_distances=player_distances)
        return passages.subset(passages.probe_distances > player_distances + self.player.radius)

    def measure(self, passages: _Passages) -> tuple[Array, Array]:
        """Return (least width, least height) of each passage, just past where the player stops."""
        player, probe = self.player, self.probe
        distances = passages.player_distances[:, None] + _MEASURE_OFFSETS * player.radius
        points = passages.points_at(distances) + self.offset
        side = np.cross(passages.headings, _UP)[:, None]
        spare = 2 * (player.radius - probe.radius)
        right = self.free_distances(probe, points, side, spare)
        left = self.free_distances(probe, points, -side, spare)
        top = FLOOR_CLEARANCE + self.lift + 2 * probe.half_height
        heights = self.free_distances(probe, points, _UP, player.height + FLOOR_CLEARANCE - top)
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


def _gap_finding(
    flood: FloodFill, start: Array, end: Array, width: float, height: float
) -> Finding:
    """Return the warning for a gap of this `width` and `height`, from `start` to `end`."""
    player, is_narrow = flood.player, width < 2 * flood.player.radius
    size, needed = (
        (width, 2 * player.radius) if is_narrow else (height, player.height + FLOOR_CLEARANCE)
    )
    hit = flood.world.trace(start, end, player.capsule, channel=flood.channel)
    return Finding(
        "narrow_gap" if is_narrow else "low_gap",
        f"a gap is about {format_length(size)} {'wide' if is_narrow else 'high'}, "
        f"and the player needs {format_length(needed)}",
        (str(hit.object),) if hit else (),
        (start + end) / 2,
        player.height,
        needed - size,
        is_error=False,
        facing=(start - end) / np.linalg.norm(start - end),
        line=np.array([start, end]),
    )


def find_gaps(flood: FloodFill) -> Iterator[Finding]:
    """Yield one finding for each opening that is too narrow or too low for the player."""
    prober, player = _GapProber(flood), flood.player
    passages = prober.find_passages()
    widths, heights = prober.measure(passages)
    is_low = heights < player.height + FLOOR_CLEARANCE - WALL_CLEARANCE
    tight = np.flatnonzero((widths < 2 * player.radius) | is_low)
    distances = prober.landing_distances(passages.subset(tight))
    tight, distances = tight[np.isfinite(distances)], distances[np.isfinite(distances)]
    passages, widths, heights = passages.subset(tight), widths[tight], heights[tight]
    ends = passages.points_at(distances[:, None])[:, 0]
    for rows in cluster_points((passages.starts + ends) / 2, 2 * player.radius):
        best = rows[distances[rows].argmin()]
        far_nodes = flood.nodes_near(ends[best], flood.spacing, player.height / 2)
        max_moves = math.ceil((distances[best] + MAX_IGNORED_DETOUR) / flood.spacing)
        if (
            len(far_nodes)
            and flood.reachable_within(passages.nodes[best], max_moves)[far_nodes].any()
        ):
            continue
        width, height = np.median(widths[rows]), np.median(heights[rows])
        yield _gap_finding(flood, passages.starts[best], ends[best], width, height)
