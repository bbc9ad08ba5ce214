"""Building the navigation graph by a breadth-first flood fill from the player's starts."""

import math
from collections.abc import Callable

import numpy as np

from ....errors import InputError
from ...character.limits import highest_ledge, highest_step, widest_gap
from ...character.player import Player
from ...character.records import MoverContext
from ...character.sweeps import UP
from ...runtime.arrays import Array
from ...runtime.groups import row_groups
from ...settings import (
    JUMP_ATTEMPTS,
    JUMP_GROUP_SIZES,
    MAX_JUMP_SEARCH_DROP,
    MAX_NAV_NODES,
    PATH_COSTS,
)
from ...world import World
from .graph_search import (
    add_implied_edges,
    mark_borders,
)
from .jumps import JumpProposal, JumpProposals, JumpSearch, propose_jumps, simulate_jumps
from .moves import simulate_moves
from .nav_graph import (
    DIRECTIONS,
    NO_NODE,
    UNSAFE,
    NavLink,
    NavNode,
    NavNodes,
)
from .nav_store import NavStore

_SLOPE_MARGIN = 3.0
"""The degrees from its limit within which a path avoids a slope that the player could slide off."""


def _ranks_in_groups(groups: Array, scores: Array) -> Array:
    """Return each item's rank by ascending score among the items of its group, from 0."""
    order, ranks = np.lexsort((scores, groups)), np.empty(len(groups), int)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


class FloodFill(NavStore):
    """A navigation graph that grows by the player's moves and jumps.

    Call `add_seeds` for the starts, and then `fill`; both may be called again.
    """

    def __init__(
        self, world: World, player: Player, spacing: float, channel: str, *, logs: bool = False
    ) -> None:
        super().__init__(world, player, spacing, channel, logs=logs)
        self.walked_count = 0
        """The number of nodes, from the first, that are reached without a jump."""
        self.unsafe_drops: list[tuple[Array, NavNodes]] = []
        """The drops that are too far, in batches of (their nodes, their ends)."""
        corners = world.tree_boxes(0).reshape(-1, 3)
        area = np.prod(np.ptp(corners[:, :2], axis=0)) if len(corners) else 0
        self._expected_count = min(area / spacing**2, MAX_NAV_NODES) / 4
        self._moved = self._jumped = 0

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
        links["tucks"] = proposals["tucks"]
        is_made: Array = (links["target"] != NO_NODE) & (links["target"] != links["source"])
        self.links = NavLink.array(np.concatenate([self.links, links[is_made]]))
        return is_made

    def _rushed(self, proposals: JumpProposals) -> JumpProposals:
        """Return jumps changed to go late and at full speed, for under a low ceiling."""
        proposals["take_off"] = proposals["brink"]
        flights = (proposals["aim"] - proposals["take_off"]) * (1, 1, 0)
        lengths = np.linalg.norm(flights, axis=1, keepdims=True).clip(min=self.player.radius)
        proposals["aim"] += flights * (widest_gap(self.player, 0) / lengths - 1).clip(min=0)
        proposals["is_blind"] = False
        return proposals

    @staticmethod
    def _tucked(proposals: JumpProposals) -> JumpProposals:
        """Return jumps changed to crouch in the air, for an opening such as a window."""
        proposals["tucks"] = True
        return proposals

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
        for vary in (self._rushed, self._tucked)[: 1 + bool(self.player.crouch_height)]:
            rows = np.flatnonzero((ranks < JUMP_ATTEMPTS[1]) & ~is_done[groups])
            is_done[groups[rows[self._make_jumps(vary(proposals[rows]))]]] = True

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
