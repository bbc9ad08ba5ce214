"""Every spot that a player can get to from some starts, found wave by wave."""

import functools
import math
from collections.abc import Callable, Iterable

import numpy as np

from ....errors import InputError
from ...character.mover import Gait, LoggedSweep, Walker
from ...character.player import Player
from ...geometry.convex import Capsule
from ...runtime.arrays import Array
from ...runtime.compiler import kernels_of
from ...runtime.records import RecordArray
from ...runtime.threads import map_chunks
from ...settings import MAX_SPOTS, PATH_GAP, WAVE_CHUNKS
from ...traces.query import Filters, Request
from ...traces.records import NEAREST
from ...world import World
from .nav_graph import (
    NO_SPOT,
    WAYS,
    Ground,
    NavNode,
    Spots,
    add_spots,
    spread_costs,
    spread_marks,
    try_moves,
)
from .path_smoothing import cut_corners

_EVERY_WAY = 2 ** len(WAYS) - 1


def _new_ground(size: int) -> Ground:
    return Ground(NavNode.zeros(size), np.full(2 * size, NO_SPOT, np.int32))


class Flood:
    """The world must not change for as long as this is in use."""

    def __init__(
        self, world: World, player: Player, spacing: float, channel: str, *, logs: bool = False
    ) -> None:
        self.world, self.player, self.spacing, self.channel = world, player, spacing, channel
        self.sweep_count = 0
        self.logs: list[RecordArray[LoggedSweep]] | None = [] if logs else None
        """Every sweep, if they are asked for."""
        slope, corners = math.radians(player.max_slope), world.tree_boxes(0).reshape(-1, 3)
        bottom = corners[:, 2].min(initial=0) - player.height
        self._gait = Gait(
            spacing,
            player.height / 2,
            player.step_height,
            math.cos(slope) - 1e-6,
            math.tan(slope),
            bottom,
        )
        self._room = np.prod(np.ptp(corners[:, :2], axis=0)) / spacing**2 if len(corners) else 0
        self._ground, self._count = _new_ground(4096), 0
        self._request = Request("trace", NEAREST, player.capsule)
        wider = Capsule(player.radius + PATH_GAP, player.height / 2 + PATH_GAP)
        self._wider = Request("trace", NEAREST, wider)
        self._filters: Filters = {"channel": channel}
        for each in kernels_of("walking"):
            each.prepare()

    @property
    def spots(self) -> Spots:
        """In the order in which they were reached."""
        return self._ground.spots[: self._count]

    def _try(
        self, leaving: Spots, ways: Array | int, *, logs: bool = False, ground: Ground | None = None
    ) -> tuple[Spots, list[RecordArray[LoggedSweep]]]:
        """The arrivals of some spots' moves, and any logs."""
        arrivals, logs = NavNode.zeros(len(leaving) * len(WAYS)), logs or self.logs is not None
        bits, ground = np.full(len(leaving), ways, np.int32), ground or self._ground

        def work(some: slice) -> tuple[int, RecordArray[LoggedSweep]]:
            log = LoggedSweep.empty(0)
            while True:
                walker = Walker(arrays, query.record, self._gait, log, np.zeros(1, np.int32))
                own = arrivals[some.start * len(WAYS) :]
                try_moves.unchecked(walker, ground, leaving[some], bits[some], own)
                if not logs or walker.tally[0] == len(log):
                    return int(walker.tally[0]), log
                log = LoggedSweep.empty(walker.tally[0])

        with self.world._runner.reading(self._request, self._filters) as (query, arrays):
            counts, found = zip(*map_chunks(work, len(leaving), WAVE_CHUNKS), strict=True)
        self.sweep_count += sum(counts)
        if self.logs is not None:
            self.logs += found
        return arrivals, [*found]

    def _add(self, first: int, arrivals: Spots) -> None:
        if self._count + len(arrivals) > len(self._ground.spots):
            former = self.spots
            self._ground = _new_ground(1 << (self._count + len(arrivals)).bit_length())
            add_spots(self._ground, self._gait, 0, -1, former.copy())
            self._ground.spots[: self._count] = former
        self._count = add_spots(self._ground, self._gait, self._count, first, arrivals)

    def add_start(self, place: Array) -> int:
        """Drop a player from a free place. Returns the spot, which is negative if there is none."""
        leaving = NavNode.zeros(1)
        leaving["place"] = place
        arrival = self._try(leaving, 0)[0][:1]
        self._add(-1, arrival)
        return int(arrival["moves"][0, 0])

    def spread(self, progress: Callable[[float], object]) -> None:
        """Make every move from every spot."""
        done = 0
        while done < self._count:
            if self._count > MAX_SPOTS:
                raise InputError(
                    f"the player reaches over {MAX_SPOTS:,} places that are {self.spacing:g} m "
                    "apart: widen the spacing, or close the level in"
                )
            progress(done / (done + min(self._room, MAX_SPOTS) / 4 + 1))
            first, done = done, self._count
            self._add(first, self._try(self.spots[first:], _EVERY_WAY)[0])

    def leads_to(self, targets: Iterable[int]) -> Array:
        """For each spot, whether any of some spots can be reached from it."""
        marks = np.zeros(self._count, np.int32)
        marks[[*targets]] = 1
        spread_marks(self.spots, marks)
        return marks > 0

    def routes(self, starts: list[int]) -> Array:
        """For each spot, the last move of the shortest way to it; negative at a start."""
        costs, sources = np.full(self._count, np.inf), np.full(self._count, NO_SPOT, np.int32)
        costs[starts] = 0
        spread_costs(self.spots, costs, sources)
        return sources

    def path_to(self, spot: int, routes: Array) -> Array:
        """The corners of the way that the capsule's centre takes, with each rise and each drop."""
        moves, end = [], self.spots["place"][spot]
        while routes[spot] >= 0:
            moves.append(routes[spot])
            spot = moves[-1] // len(WAYS)
        path = np.array([*self._replayed(np.array(moves[::-1], int)), end])
        has_moved = np.abs(np.diff(path, axis=0)).max(axis=1, initial=0) > 1e-6
        return self._cut_short(self._cut_short(path[np.append(True, has_moved)]))

    def _replayed(self, moves: Array) -> list[list[float]]:
        """Where each sweep of some moves starts, without the tries that came to nothing."""
        if not len(moves):
            return []
        spots, ways = np.divmod(moves, len(WAYS))
        leaving = self.spots[spots]
        arrivals, logs = self._try(leaving, 1 << ways, logs=True, ground=_new_ground(1))
        ends = arrivals["place"][np.arange(len(moves)) * len(WAYS) + ways]
        log, points = LoggedSweep.array(np.concatenate(logs)), []
        sweeps = np.stack([log["start"], log["stop"]], axis=1).tolist()
        for origin, end in np.stack([leaving["place"], ends], axis=1)[::-1].tolist():
            place = end
            while place != origin:
                start, stop = sweeps.pop()
                if stop == place:
                    place = start
                    points.append(start)
        return points[::-1]

    def _cut_short(self, path: Array) -> Array:
        kept = np.empty(len(path), np.int32)
        with self.world._runner.reading(self._wider, self._filters) as (query, arrays):
            log, tally = LoggedSweep.empty(0), np.zeros(1, np.int32)
            count = cut_corners(Walker(arrays, query.record, self._gait, log, tally), path, kept)
        corners: Array = path[kept[:count]]
        return corners

    @functools.cached_property
    def _by_x(self) -> tuple[Array, Array]:
        order = np.argsort(self.spots["place"][:, 0], kind="stable")
        return order, self.spots["place"][order, 0]

    def spots_near(self, place: Array, reach: float, height: float) -> Array:
        """Those within a reach across, and a height up or down, the nearest first."""
        order, xs = self._by_x
        some = order[slice(*np.searchsorted(xs, (place[0] - reach, place[0] + reach)))]
        offsets = self.spots["place"][some] - place
        is_near = (np.hypot(*offsets.T[:2]) <= reach) & (np.abs(offsets[:, 2]) <= height)
        distances = np.linalg.norm(offsets[is_near], axis=1)
        near: Array = some[is_near][np.argsort(distances, kind="stable")]
        return near

    def within_moves(self, spot: int, count: int) -> Array:
        """For each spot, whether so many moves can get to it from one."""
        is_seen, wave = np.zeros(self._count, bool), np.array([spot])
        for _ in range(count + 1):
            is_seen[wave] = True
            wave = self.spots["moves"][wave]
            wave = np.unique(wave[(wave >= 0) & ~is_seen[wave.clip(min=0)]])
        return is_seen
