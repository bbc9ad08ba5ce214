"""Building the navigation graph by a breadth-first flood fill from the player's starts."""

import math
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from ....errors import InputError
from ...character.limits import highest_ledge, highest_step, widest_gap
from ...character.mover import Mover
from ...character.player import Player
from ...character.records import SWEEP_COUNT, LoggedSweep, MoverContext
from ...character.sweeps import UP
from ...runtime.arrays import Array
from ...runtime.compiler import kernels_of
from ...runtime.groups import row_groups
from ...runtime.records import RecordArray
from ...runtime.threads import map_chunks
from ...settings import (
    JUMP_ATTEMPTS,
    JUMP_GROUP_SIZES,
    MAX_JUMP_SEARCH_DROP,
    MAX_NAV_NODES,
    NAV_NODES_PER_TASK,
    PATH_COSTS,
)
from ...world import World
from .graph_search import (
    PathTree,
    add_implied_edges,
    find_cheapest_paths,
    label_components,
    mark_borders,
    propagate_reachability,
)
from .jumps import JumpProposal, JumpProposals, JumpSearch, propose_jumps, simulate_jumps
from .moves import simulate_moves
from .nav_graph import (
    DIRECTIONS,
    NO_NODE,
    UNSAFE,
    NavGraph,
    NavLink,
    NavLinks,
    NavNode,
    NavNodes,
    add_nodes,
    index_nodes,
)

R = TypeVar("R")

_SLOPE_MARGIN = 3.0
"""The degrees from its limit within which a path avoids a slope that the player could slide off."""


def _empty_graph(capacity: int, spacing: float) -> NavGraph:
    """Return an empty navigation graph with space for `capacity` nodes, a power of two."""
    return NavGraph(NavNode.zeros(capacity), np.full(2 * capacity, NO_NODE, np.int32), spacing)


def _ranks_in_groups(groups: Array, scores: Array) -> Array:
    """Return each item's rank by ascending score among the items of its group, from 0."""
    order, ranks = np.lexsort((scores, groups)), np.empty(len(groups), int)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


class FloodFill:
    """The navigation graph of one player in one world, and the walk test's queries of it.

    Call `add_seeds` for the starts, and then `fill`; both may be called again. The world must not
    change while this is in use. `spacing` is the side of a grid cell, in metres.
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
        self.walked_count = 0
        """The number of nodes, from the first, that are reached without a jump."""
        self.unsafe_drops: list[tuple[Array, NavNodes]] = []
        """The drops that are too far, in batches of (their nodes, their ends)."""
        corners = world.tree_boxes(0).reshape(-1, 3)
        area = np.prod(np.ptp(corners[:, :2], axis=0)) if len(corners) else 0
        self._expected_count = min(area / spacing**2, MAX_NAV_NODES) / 4
        self._moved = self._jumped = 0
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

    def add_seeds(self, positions: Array, stance: int = 0) -> Array:
        """Drop the player's feet from free positions. Return the nodes; negative if no floor."""
        seeds = NavNode.zeros(len(positions))

        def drop(context: MoverContext, chunk: slice) -> None:
            own = seeds[chunk]
            own["position"], own["floor_normal"] = positions[chunk], UP
            own["stance"], own["support"] = stance, 0
            simulate_moves.unchecked(context, self.graph, 0, 0, own)

        self.in_parallel(drop, len(seeds))
        self._add_arrivals(-1, seeds)
        return seeds["edges"][:, 0].copy()

    def _move_from_new_nodes(self) -> None:
        """Make the eight moves of each node that has made none, and add the nodes they reach."""
        first, count, ways = self._moved, self.count - self._moved, len(DIRECTIONS)
        arrivals = NavNode.empty(count * ways)

        def move(context: MoverContext, chunk: slice) -> None:
            start, size = first + chunk.start, chunk.stop - chunk.start
            simulate_moves.unchecked(
                context, self.graph, start, size, arrivals[chunk.start * ways :]
            )

        self.in_parallel(move, count)
        self._moved = self.count
        self._add_arrivals(first, arrivals)
        if self.player.safe_fall < math.inf:
            rows = np.flatnonzero(arrivals["moves"][:, 0] & UNSAFE)
            self.unsafe_drops.append((first + rows // ways, arrivals[rows]))

    def propose_jumps(self, sources: Array, excess: float = 0) -> JumpProposals:
        """Return the jumps that may be worth making from some nodes.

        With an `excess`, they are from ledges alone, to floors up to that far out of range.
        """
        player, sources = self.player, sources.astype(np.int32)
        distance = widest_gap(player, -MAX_JUMP_SEARCH_DROP) + excess
        search = JumpSearch(
            0.9 * highest_step(player), highest_ledge(player) + excess / 2, distance, float(excess)
        )

        def propose(context: MoverContext, chunk: slice) -> JumpProposals:
            found = JumpProposal.empty(4 * (chunk.stop - chunk.start))
            while True:
                count, context.counts[:] = np.zeros(1, np.int32), 0
                propose_jumps.unchecked(context, self.graph, search, sources[chunk], found, count)
                if count[0] <= len(found):
                    return found[: count[0]]
                found = JumpProposal.empty(count[0])

        batches = self.in_parallel(propose, len(sources))
        return JumpProposal.array(np.concatenate([JumpProposal.empty(0), *batches]))

    def walkable_areas(self) -> Array:
        """Return a label for each node, shared by those that the player walks to and from."""
        if (first := len(self._components)) < self.count:
            new = np.arange(first, self.count, dtype=np.int32)
            self._components = np.append(self._components, new)
            label_components(self.nodes, first, self._components)
        return self._components

    def _group_similar(self, proposals: JumpProposals) -> tuple[JumpProposals, Array]:
        """Return the proposals that lead where walking does not, and the group of each.

        The jumps of a group leave one walkable area for about one place.
        """
        labels, is_known = self.walkable_areas(), proposals["target"] >= 0
        sources = labels[proposals["source"]]
        targets = np.where(is_known, labels[proposals["target"]], NO_NODE)
        sides = self.spacing * np.array(JUMP_GROUP_SIZES)[is_known.astype(int), None]
        cells = np.floor(proposals["aim"] / sides * (1, 1, 4)).astype(int)
        keys, rows = np.column_stack([sources, targets, cells]), np.flatnonzero(sources != targets)
        return proposals[rows], row_groups(keys[rows])[1]

    def _make_jumps(self, proposals: JumpProposals) -> Array:
        """Make some jumps, add a link for each that succeeds, and return a mask of those."""
        arrivals = NavNode.zeros(len(proposals))

        def jump(context: MoverContext, chunk: slice) -> None:
            simulate_jumps.unchecked(context, self.graph, proposals[chunk], arrivals[chunk])

        self.in_parallel(jump, len(proposals))
        self._add_arrivals(-1, arrivals)
        links = NavLink.zeros(len(proposals))
        links["start"], links["take_off"] = proposals["start"], proposals["take_off"]
        links["source"], links["target"] = proposals["source"], arrivals["edges"][:, 0]
        links["aim"], flight = proposals["aim"], proposals["aim"] - proposals["start"]
        links["cost"] = PATH_COSTS[3] + 2 * np.linalg.norm(flight, axis=1)
        is_made: Array = (links["target"] != NO_NODE) & (links["target"] != links["source"])
        self.links = NavLink.array(np.concatenate([self.links, links[is_made]]))
        return is_made

    def _jump_from_new_nodes(self) -> None:
        """Try the jumps from each node that has tried none, until one of each group succeeds."""
        sources, self._jumped = np.arange(self._jumped, self.count), self.count
        proposals, groups = self._group_similar(self.propose_jumps(sources))
        flights = proposals["aim"] - proposals["take_off"]
        ranks = _ranks_in_groups(groups, np.hypot(flights[:, 0], flights[:, 1]))
        is_done, tried = np.zeros(len(groups), bool), 0
        for count in JUMP_ATTEMPTS:
            rows = np.flatnonzero((ranks >= tried) & (ranks < tried + count) & ~is_done[groups])
            is_done[groups[rows[self._make_jumps(proposals[rows])]]] = True
            tried += count

    def jump_every_way(self, sources: Array) -> None:
        """Jump from some nodes in sixteen directions, near and far, wherever that leads."""
        angles, first = np.arange(16) * np.pi / 8, len(self.links)
        headings = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
        offsets = np.vstack(
            [share * widest_gap(self.player, 0) * headings for share in (0.25, 0.7)]
        )
        proposals = JumpProposal.zeros(len(sources) * len(offsets))
        proposals["source"], proposals["is_blind"] = sources.repeat(len(offsets)), True
        proposals["take_off"] = self.nodes["position"][proposals["source"]]
        proposals["aim"] = proposals["take_off"] + np.tile(offsets, (len(sources), 1))
        self._make_jumps(proposals)
        added = self.links[first:]
        added["target"][added["target"] < 0] = NO_NODE  # a leap into the void is nobody's fault

    def fill(self, progress: Callable[[float], object], limit: int | None = None) -> None:
        """Make every move and jump from every node, wave by wave, until no new node is reached.

        `progress` is called with an estimate of the fraction that is done. With a `limit`, it ends
        once there are that many nodes; otherwise too many raise `InputError`.
        """
        first = self._moved
        while self._jumped < self.count and self.count < (limit or math.inf):
            if self.count > MAX_NAV_NODES and not limit:
                raise InputError(
                    f"the player reaches over {MAX_NAV_NODES:,} places that are {self.spacing:g} m "
                    "apart: widen the spacing, or close the level in"
                )
            progress(self._moved / (self._moved + self._expected_count + 1))
            if self._moved < self.count:
                self._move_from_new_nodes()
                continue
            self.walked_count = self.walked_count or self.count
            if self.player.jump_height:
                self._jump_from_new_nodes()
            else:
                self._jumped = self.count
        add_implied_edges(self.nodes, first)
        steepest = math.radians(max(self.player.max_slope - _SLOPE_MARGIN, _SLOPE_MARGIN))
        mark_borders(self.nodes, first, 0.0 if self.player.rules.perches else math.cos(steepest))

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
        """Return a mask of the nodes that can be reached from `node` in at most `count` moves."""
        is_seen, frontier = np.zeros(self.count, bool), np.array([node])
        edges = self.nodes["edges"]
        for _ in range(count + 1):
            is_seen[frontier] = True
            frontier = edges[frontier]
            frontier = np.unique(frontier[(frontier >= 0) & ~is_seen[frontier.clip(min=0)]])
        return is_seen
