"""Holding a navigation graph as it grows, and answering the walk test's questions about it."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from ...character.mover import Mover
from ...character.player import Player
from ...character.records import SWEEP_COUNT, LoggedSweep, MoverContext
from ...runtime.arrays import Array
from ...runtime.compiler import kernels_of
from ...runtime.records import RecordArray
from ...runtime.threads import map_chunks
from ...settings import (
    NAV_NODES_PER_TASK,
)
from ...world import World
from .graph_search import (
    PathTree,
    find_cheapest_paths,
    label_components,
    propagate_reachability,
)
from .nav_graph import (
    DIRECTIONS,
    NO_NODE,
    NavGraph,
    NavLink,
    NavLinks,
    NavNode,
    NavNodes,
    add_nodes,
    index_nodes,
)

R = TypeVar("R")


def _empty_graph(capacity: int, spacing: float) -> NavGraph:
    """Return an empty navigation graph with space for `capacity` nodes, a power of two."""
    return NavGraph(NavNode.zeros(capacity), np.full(2 * capacity, NO_NODE, np.int32), spacing)


class NavStore:
    """The navigation graph of one player in one world, and the queries of it.

    The world must not change while this is in use. `spacing` is the side of a grid cell, in metres.
    """

    def __init__(
        self, world: World, player: Player, spacing: float, channel: str, *, logs: bool = False
    ) -> None:
        self.world, self.player, self.spacing, self.channel = world, player, spacing, channel
        self.mover, self.sweep_count = Mover(world, player, channel), 0
        self.logs: list[RecordArray[LoggedSweep]] | None = [] if logs else None
        """Every sweep that has been made, in batches; None unless `logs` was asked for."""
        self.graph, self.count = _empty_graph(4096, spacing), 0
        self.links = NavLink.empty(0)
        """The jumps. The target of one that leaves the world is `FALLS_OUT`."""
        self._components = np.empty(0, np.int32)
        self._by_x = np.empty(0, int), np.empty(0)
        for each in kernels_of("character", "walking"):
            each.prepare()

    @property
    def nodes(self) -> NavNodes:
        """The graph's nodes, in the order in which they were reached."""
        return self.graph.nodes[: self.count]

    def in_parallel(self, work: Callable[[MoverContext, slice], R], count: int) -> list[R]:
        """Call `work` on threads for slices of `range(count)`, and keep count of its sweeps."""

        def run(chunk: slice) -> tuple[R, int, RecordArray[LoggedSweep]]:
            chunk, log = slice(chunk.start, min(chunk.stop, count)), LoggedSweep.empty(0)
            while True:
                own = context._replace(log=log, counts=np.zeros_like(context.counts))
                result, sweep_count = work(own, chunk), int(own.counts[SWEEP_COUNT])
                if self.logs is None or sweep_count == len(log):
                    return result, sweep_count, log
                log = LoggedSweep.empty(sweep_count)

        with self.mover.reading() as context:
            results = map_chunks(run, count, NAV_NODES_PER_TASK)
        self.sweep_count += sum(each[1] for each in results)
        if self.logs is not None:
            self.logs += [each[2] for each in results]
        return [each[0] for each in results]

    def _add_arrivals(self, first: int, arrivals: NavNodes) -> None:
        """Add the `arrivals` of the moves of the nodes from `first` on. A full graph grows."""
        if self.count + len(arrivals) > len(self.graph.nodes):
            old_nodes = self.nodes
            self.graph = _empty_graph(1 << (self.count + len(arrivals)).bit_length(), self.spacing)
            self.graph.nodes[: self.count] = old_nodes
            index_nodes(self.graph, self.count)
        self.count = add_nodes(self.graph, self.count, first, arrivals)

    def walkable_areas(self) -> Array:
        """Return a label for each node, shared by those that the player walks to and from."""
        if (first := len(self._components)) < self.count:
            new = np.arange(first, self.count, dtype=np.int32)
            self._components = np.append(self._components, new)
            label_components(self.nodes, first, self._components)
        return self._components

    def can_reach(self, targets: Iterable[int], links: NavLinks | None = None) -> Array:
        """Return a mask of the nodes from which any of the nodes `targets` can be reached.

        `links` may take the place of the jumps.
        """
        marks = np.zeros(self.count, np.int32)
        marks[[*targets]] = 1
        propagate_reachability(self.nodes, self.links if links is None else links, marks)
        return marks > 0

    def cheapest_paths(self, starts: Iterable[int], links: NavLinks | None = None) -> PathTree:
        """Return the cheapest paths from any of the nodes `starts`, by the jumps or other `links`.

        The tree's `ways` count the links in the order given.
        """
        links = self.links if links is None else links
        order = np.flatnonzero(links["target"] >= 0)
        order = order[np.argsort(links["source"][order], kind="stable")]
        firsts = np.searchsorted(links["source"][order], np.arange(self.count + 1)).astype(np.int32)
        previous, ways, queue, places = np.full((4, self.count), NO_NODE, np.int32)
        tree = PathTree(np.full(self.count, np.inf), previous, ways)
        tree.costs[[*starts]] = 0
        find_cheapest_paths(self.nodes, links[order], firsts, tree, queue, places)
        is_link = ways >= len(DIRECTIONS)
        ways[is_link] = len(DIRECTIONS) + order[ways[is_link] - len(DIRECTIONS)]
        return tree

    def nodes_near(self, position: Array, radius: float, height: float) -> Array:
        """Return the nodes within `radius` in XY and `height` in Z of a point, nearest first."""
        positions = self.nodes["position"]
        if len(self._by_x[0]) != self.count:
            order = np.argsort(positions[:, 0], kind="stable")
            self._by_x = order, positions[order, 0]
        order, xs = self._by_x
        first, end = np.searchsorted(xs, (position[0] - radius, position[0] + radius))
        candidates = order[first:end]
        offsets = positions[candidates] - position
        is_near = (np.hypot(*offsets.T[:2]) <= radius) & (np.abs(offsets[:, 2]) <= height)
        distances = np.linalg.norm(offsets[is_near], axis=1)
        near: Array = candidates[is_near][np.argsort(distances, kind="stable")]
        return near

    def reachable_within(self, node: int, count: int) -> Array:
        """Return a mask of the nodes that can be reached from `node` in `count` moves or jumps."""
        is_seen, frontier = np.zeros(self.count, bool), np.array([node])
        edges, offsets = self.nodes["edges"], self.links["start"] - self.nodes["position"][node]
        links = self.links[np.flatnonzero(np.abs(offsets).max(axis=1) < count * self.spacing)]
        for _ in range(count + 1):
            is_seen[frontier] = True
            frontier = np.append(edges[frontier], links["target"][is_seen[links["source"]]])
            frontier = np.unique(frontier[(frontier >= 0) & ~is_seen[frontier.clip(min=0)]])
        return is_seen
