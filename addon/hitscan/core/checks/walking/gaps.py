"""Openings that a smaller player would pass straight through.

From each spot at a wall, a small capsule is sent on past where the player's is stopped. A gap is
where it then has too little room about it, with a floor beyond it and no short way round.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...geometry.convex import Capsule
from ...runtime.arrays import Array
from ...settings import DETOUR, FLOOR_GAP, PROBE_REACH, PROBE_SIZE, WALL_GAP
from ...wording import metres
from ..findings import Finding, clusters
from .flood_fill import Flood
from .nav_graph import WAYS

_UP = np.array([0.0, 0, 1])
_STATIONS = np.arange(5) / 4
"""In radii past where the player stops. What stops it is no farther."""


class _Tries(NamedTuple):
    """Straight ways from spots: how far the player gets along each, and how far the probe does."""

    spots: Array
    starts: Array
    headings: Array
    stopped: Array
    clear: Array

    def only(self, rows: Array) -> "_Tries":
        return _Tries(*(each[rows] for each in self))

    def at(self, distances: Array) -> Array:
        """Points of shape (tries, distances, 3)."""
        points: Array = self.starts[:, None] + self.headings[:, None] * distances[..., None]
        return points


class _Prober:
    def __init__(self, flood: Flood) -> None:
        self.flood, self.player = flood, flood.player
        radius, top = PROBE_SIZE[0] * self.player.radius, PROBE_SIZE[1] * self.player.height
        self.lift = min(self.player.step_height, radius)
        self.probe = Capsule(radius, max((top - self.lift) / 2, radius))
        self.offset = _UP * (self.lift + self.probe.half_height - self.player.height / 2)
        """From the player's centre to the probe's."""

    def room(self, shape: Capsule, starts: Array, ways: Array, reach: float) -> Array:
        """How far a shape can go. It is infinite if that is over `reach`."""
        flood, ends = self.flood, (starts + ways * reach).reshape(-1, 3)
        hits = flood.world.trace_batch(starts.reshape(-1, 3), ends, shape, channel=flood.channel)
        return np.where(hits.blocking_hit, hits.distance, np.inf).reshape(starts.shape[:-1])

    def is_blocked(self, starts: Array, ends: Array) -> Array:
        """Whether the player would touch anything."""
        flood = self.flood
        return flood.world.trace_test_batch(
            starts, ends, self.player.capsule, channel=flood.channel
        )

    def tries(self) -> _Tries:
        """Along each move that was blocked and halfway to the next; and half a square aside."""
        spots, count = self.flood.spots, len(WAYS)
        is_blocked = np.unpackbits(spots["blocked"][:, None], axis=1, bitorder="little") > 0
        is_halfway = is_blocked | np.roll(is_blocked, -1, axis=1)
        rows, turns = np.nonzero(np.stack([is_blocked, is_halfway], axis=2).reshape(-1, 2 * count))
        rows, angles = rows.repeat(2), turns.repeat(2) * math.pi / count
        headings = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(len(rows))])
        starts = spots["place"][rows]
        starts[1::2] += np.cross(headings[1::2], _UP) * self.flood.spacing / 2
        clear = self.room(self.probe, starts + self.offset, headings, PROBE_REACH)
        clear, reach = clear.clip(max=PROBE_REACH), 2 * self.flood.spacing
        tries = _Tries(rows, starts, headings, clear, clear).only(clear > self.player.radius)
        stopped = self.room(self.player.capsule, tries.starts, tries.headings, reach)
        return tries._replace(stopped=stopped).only(tries.clear > stopped + self.player.radius)

    def sizes(self, tries: _Tries) -> tuple[Array, Array]:
        """The least width and the least height of each way, just past where the player stops."""
        player, probe = self.player, self.probe
        points = tries.at(tries.stopped[:, None] + _STATIONS * player.radius) + self.offset
        side = np.cross(tries.headings, _UP)[:, None]
        spare = 2 * (player.radius - probe.radius)
        widths = self.room(probe, points, side, spare) + self.room(probe, points, -side, spare)
        top = FLOOR_GAP + self.lift + 2 * probe.half_height
        heights = self.room(probe, points, _UP, player.height + FLOOR_GAP - top)
        return np.min(widths, axis=1) + 2 * probe.radius, heights.min(axis=1) + top

    def beyond(self, tries: _Tries) -> Array:
        """How far along each way the player could next stand; infinite if nowhere."""
        player, nearest = self.player, np.full(len(tries.spots), np.inf)
        depth = player.step_height + 2 * self.lift + self.flood.spacing
        for step in np.arange(player.radius, PROBE_REACH, player.radius / 2):
            distances = tries.stopped + step
            for lift in (0, self.lift):
                rows = np.flatnonzero(np.isinf(nearest) & (distances < tries.clear))
                points = tries.only(rows).at(distances[rows, None])[:, 0] + _UP * lift
                is_free = ~self.is_blocked(points, points)
                rows, points = rows[is_free], points[is_free]
                rows = rows[self.is_blocked(points, points - _UP * depth)]
                nearest[rows] = distances[rows]
        return nearest


def _finding(flood: Flood, start: Array, end: Array, width: float, height: float) -> Finding:
    player, is_narrow = flood.player, width < 2 * flood.player.radius
    size, needed = (width, 2 * player.radius) if is_narrow else (height, player.height + FLOOR_GAP)
    hit = flood.world.trace(start, end, player.capsule, channel=flood.channel)
    return Finding(
        "narrow_gap" if is_narrow else "low_gap",
        f"a gap is about {metres(size)} {'wide' if is_narrow else 'high'}, "
        f"and the player needs {metres(needed)}",
        (str(hit.object),) if hit else (),
        (start + end) / 2,
        player.height,
        needed - size,
        is_error=False,
        facing=(start - end) / np.linalg.norm(start - end),
        line=np.array([start, end]),
    )


def find_gaps(flood: Flood) -> Iterator[Finding]:
    """One finding for each."""
    prober, player = _Prober(flood), flood.player
    tries = prober.tries()
    widths, heights = prober.sizes(tries)
    is_low = heights < player.height + FLOOR_GAP - WALL_GAP
    tight = np.flatnonzero((widths < 2 * player.radius) | is_low)
    distances = prober.beyond(tries.only(tight))
    tight, distances = tight[np.isfinite(distances)], distances[np.isfinite(distances)]
    tries, widths, heights = tries.only(tight), widths[tight], heights[tight]
    ends = tries.at(distances[:, None])[:, 0]
    for rows in clusters((tries.starts + ends) / 2, 2 * player.radius):
        best = rows[distances[rows].argmin()]
        across = flood.spots_near(ends[best], flood.spacing, player.height / 2)
        moves = math.ceil((distances[best] + DETOUR) / flood.spacing)
        if len(across) and flood.within_moves(tries.spots[best], moves)[across].any():
            continue
        width, height = np.median(widths[rows]), np.median(heights[rows])
        yield _finding(flood, tries.starts[best], ends[best], width, height)
