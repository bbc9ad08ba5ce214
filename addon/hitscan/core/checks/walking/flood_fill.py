"""Building the navigation graph by a breadth-first flood fill from the player's starts."""

import functools
import math
from collections.abc import Callable, Iterable

import numpy as np

from ....errors import InputError
from ...character.mover import LoggedSweep, MoverContext, MoverSettings
from ...character.player import Player
from ...geometry.convex import Capsule
from ...runtime.arrays import Array
from ...runtime.compiler import kernels_of
from ...runtime.records import RecordArray
from ...runtime.threads import map_chunks
from ...settings import MAX_NAV_NODES, NAV_NODES_PER_TASK, PATH_CLEARANCE
from ...traces.query_setup import QueryFilters, QueryRequest
from ...traces.records import CLOSEST_HIT
from ...world import World
from .nav_graph import (
    DIRECTIONS,
    NO_NODE,
    NavGraph,
    NavNode,
    NavNodes,
    add_nodes,
    propagate_reachability,
    relax_path_costs,
    simulate_moves,
)
from .path_smoothing import smooth_path

_ALL_DIRECTIONS = 2 ** len(DIRECTIONS) - 1


def _empty_graph(capacity: int) -> NavGraph:
    """Return an empty navigation graph with space for `capacity` nodes, a power of two."""
    return NavGraph(NavNode.zeros(capacity), np.full(2 * capacity, NO_NODE, np.int32))


class FloodFill:
    """The navigation graph of one player in one world, and the walk test's queries of it.

    Call `add_start` for each start, and then `fill`. The world must not change while this is in
    use. `spacing` is the side of a grid cell, in metres.
    """

    def __init__(
        self, world: World, player: Player, spacing: float, channel: str, *, logs: bool = False
    ) -> None:
        self.world, self.player, self.spacing, self.channel = world, player, spacing, channel
        self.sweep_count = 0
        self.logs: list[RecordArray[LoggedSweep]] | None = [] if logs else None
        """Every sweep that has been made, in batches; None unless `logs` was asked for."""
        slope, corners = math.radians(player.max_slope), world.tree_boxes(0).reshape(-1, 3)
        kill_z = corners[:, 2].min(initial=0) - player.height
        self._settings = MoverSettings(
            spacing,
            player.height / 2,
            player.step_height,
            math.cos(slope) - 1e-6,
            math.tan(slope),
            kill_z,
        )
        self._cell_count = (
            np.prod(np.ptp(corners[:, :2], axis=0)) / spacing**2 if len(corners) else 0
        )
        self._graph, self._count = _empty_graph(4096), 0
        self._request = QueryRequest("trace", CLOSEST_HIT, player.capsule)
        wider = Capsule(player.radius + PATH_CLEARANCE, player.height / 2 + PATH_CLEARANCE)
        self._shortcut_request = QueryRequest("trace", CLOSEST_HIT, wider)
        self._filters: QueryFilters = {"channel": channel}
        for each in kernels_of("walking"):
            each.prepare()

    @property
    def nodes(self) -> NavNodes:
        """The graph's nodes, in the order in which they were reached."""
        return self._graph.nodes[: self._count]

    def _simulate_moves(
        self,
        origins: NavNodes,
        directions: Array | int,
        *,
        logs: bool = False,
        graph: NavGraph | None = None,
    ) -> tuple[NavNodes, list[RecordArray[LoggedSweep]]]:
        """Move the player from `origins` in each direction of the mask `directions`, on threads.

        Return (the arrivals, eight for each origin; each thread's sweep log, empty unless logging).
        """
        arrivals = NavNode.zeros(len(origins) * len(DIRECTIONS))
        logs = logs or self.logs is not None
        masks, graph = np.full(len(origins), directions, np.int32), graph or self._graph

        def work(chunk: slice) -> tuple[int, RecordArray[LoggedSweep]]:
            log = LoggedSweep.empty(0)
            while True:
                context = MoverContext(
                    arrays, query.record, self._settings, log, np.zeros(1, np.int32)
                )
                outputs = arrivals[chunk.start * len(DIRECTIONS) :]
                simulate_moves.unchecked(context, graph, origins[chunk], masks[chunk], outputs)
                if not logs or context.sweep_count[0] == len(log):
                    return int(context.sweep_count[0]), log
                log = LoggedSweep.empty(context.sweep_count[0])

        with self.world._runner.reading(self._request, self._filters) as (query, arrays):
            counts, sweep_logs = zip(
                *map_chunks(work, len(origins), NAV_NODES_PER_TASK), strict=True
            )
        self.sweep_count += sum(counts)
        if self.logs is not None:
            self.logs += sweep_logs
        return arrivals, [*sweep_logs]

    def _add_arrivals(self, first: int, arrivals: NavNodes) -> None:
        """Add the `arrivals` of the moves of the nodes from `first` on. A full graph grows."""
        if self._count + len(arrivals) > len(self._graph.nodes):
            old_nodes = self.nodes
            self._graph = _empty_graph(1 << (self._count + len(arrivals)).bit_length())
            add_nodes(self._graph, self._settings, 0, -1, old_nodes.copy())
            self._graph.nodes[: self._count] = old_nodes
        self._count = add_nodes(self._graph, self._settings, self._count, first, arrivals)

    def add_start(self, position: Array) -> int:
        """Drop the player from a free `position`, and return its node; negative if no floor."""
        origins = NavNode.zeros(1)
        origins["position"] = position
        arrival = self._simulate_moves(origins, 0)[0][:1]
        self._add_arrivals(-1, arrival)
        return int(arrival["edges"][0, 0])

    def fill(self, progress: Callable[[float], object]) -> None:
        """Make every move from every node, wave by wave, until no new node is reached.

        `progress` is called with an estimate of the fraction that is done.
        """
        done = 0
        while done < self._count:
            if self._count > MAX_NAV_NODES:
                raise InputError(
                    f"the player reaches over {MAX_NAV_NODES:,} places that are {self.spacing:g} m "
                    "apart: widen the spacing, or close the level in"
                )
            progress(done / (done + min(self._cell_count, MAX_NAV_NODES) / 4 + 1))
            first, done = done, self._count
            self._add_arrivals(first, self._simulate_moves(self.nodes[first:], _ALL_DIRECTIONS)[0])

    def can_reach(self, targets: Iterable[int]) -> Array:
        """Return a mask of the nodes from which any of the nodes `targets` can be reached."""
        marks = np.zeros(self._count, np.int32)
        marks[[*targets]] = 1
        propagate_reachability(self.nodes, marks)
        return marks > 0

    def shortest_path_tree(self, starts: list[int]) -> Array:
        """Return the last edge of the shortest path from any of the nodes `starts` to each node.

        An edge is 8 * node + direction. The value is negative at a start, and where there is no
        path.
        """
        costs, predecessors = np.full(self._count, np.inf), np.full(self._count, NO_NODE, np.int32)
        costs[starts] = 0
        relax_path_costs(self.nodes, costs, predecessors)
        return predecessors

    def path_to(self, node: int, predecessors: Array) -> Array:
        """Return the smoothed path of the capsule's centre from a start to `node`.

        `predecessors` is the result of `shortest_path_tree`.
        """
        edges, end = [], self.nodes["position"][node]
        while predecessors[node] >= 0:
            edges.append(predecessors[node])
            node = edges[-1] // len(DIRECTIONS)
        path = np.array([*self._replay(np.array(edges[::-1], int)), end])
        has_moved = np.abs(np.diff(path, axis=0)).max(axis=1, initial=0) > 1e-6
        return self._smooth(self._smooth(path[np.append(True, has_moved)]))

    def _replay(self, edges: Array) -> list[list[float]]:
        """Simulate a path's `edges` again, and return the start of each sweep that led to its end.

        Sweeps of attempts that failed, such as a step up that was undone, are left out.
        """
        if not len(edges):
            return []
        nodes, directions = np.divmod(edges, len(DIRECTIONS))
        origins = self.nodes[nodes]
        arrivals, logs = self._simulate_moves(
            origins, 1 << directions, logs=True, graph=_empty_graph(1)
        )
        ends = arrivals["position"][np.arange(len(edges)) * len(DIRECTIONS) + directions]
        log, points = LoggedSweep.array(np.concatenate(logs)), []
        sweeps = np.stack([log["start"], log["stop"]], axis=1).tolist()
        for origin, end in np.stack([origins["position"], ends], axis=1)[::-1].tolist():
            position = end
            while position != origin:
                start, stop = sweeps.pop()
                if stop == position:
                    position = start
                    points.append(start)
        return points[::-1]

    def _smooth(self, path: Array) -> Array:
        """Return `path` without the points that a slightly wider capsule can cut past."""
        kept = np.empty(len(path), np.int32)
        with self.world._runner.reading(self._shortcut_request, self._filters) as (query, arrays):
            log, sweep_count = LoggedSweep.empty(0), np.zeros(1, np.int32)
            context = MoverContext(arrays, query.record, self._settings, log, sweep_count)
            count = smooth_path(context, path, kept)
        corners: Array = path[kept[:count]]
        return corners

    @functools.cached_property
    def _sorted_by_x(self) -> tuple[Array, Array]:
        """A pair: the node indices sorted by X, and their X coordinates in that order."""
        order = np.argsort(self.nodes["position"][:, 0], kind="stable")
        return order, self.nodes["position"][order, 0]

    def nodes_near(self, position: Array, radius: float, height: float) -> Array:
        """Return the nodes within `radius` in XY and `height` in Z of a point, nearest first."""
        order, xs = self._sorted_by_x
        first, end = np.searchsorted(xs, (position[0] - radius, position[0] + radius))
        candidates = order[first:end]
        offsets = self.nodes["position"][candidates] - position
        is_near = (np.hypot(*offsets.T[:2]) <= radius) & (np.abs(offsets[:, 2]) <= height)
        distances = np.linalg.norm(offsets[is_near], axis=1)
        near: Array = candidates[is_near][np.argsort(distances, kind="stable")]
        return near

    def reachable_within(self, node: int, count: int) -> Array:
        """Return a mask of the nodes that can be reached from `node` in at most `count` moves."""
        is_seen, frontier = np.zeros(self._count, bool), np.array([node])
        for _ in range(count + 1):
            is_seen[frontier] = True
            frontier = self.nodes["edges"][frontier]
            frontier = np.unique(frontier[(frontier >= 0) & ~is_seen[frontier.clip(min=0)]])
        return is_seen
