"""The navigation graph: nodes where the player can stand, and directed edges for its moves.

The level is divided into a horizontal grid. Each cell has one node for each floor over it. The node
is at the cell's centre, unless a wall is in the way.
"""

import math
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ...character.mover import (
    MoverContext,
    MoverSettings,
    MoverState,
    grid_cell,
    move_capsule,
    snap_to_floor,
    sweep_capsule,
)
from ...geometry.vectors import ZERO, Vec3, length, put, sub, vec
from ...runtime.arrays import Array, Doubles, Ints, to_int64
from ...runtime.compiler import inline, kernel
from ...runtime.records import Double3, Int32, Record, RecordArray, UInt8
from ...settings import MIN_MOVE_DISTANCE, NAV_NODE_HEIGHT_TOLERANCE
from ...traces.records import NO_BODY

DIRECTIONS = (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)
"""The (x, y) offsets of the eight neighbouring cells, anticlockwise from +X."""

NO_NODE, FALLS_OUT = -1, -2
"""Stand-ins for a node index: there is no node; and the move falls out of the world."""


class NavNode(Record):
    """A position where the player can stand, with an edge for each of the eight `DIRECTIONS`."""

    position: Double3
    """The position of the capsule's centre."""
    floor_height: float
    body: Int32
    """The body that the player stands on."""
    edges: Annotated[Array, np.int32, len(DIRECTIONS)]
    """The node that the move in each direction leads to, or `FALLS_OUT`."""
    exact_mask: UInt8
    """One bit for each direction whose move ends exactly at its node's position."""
    blocked_mask: UInt8
    """One bit for each direction whose move hits something and does not reach its cell."""


NavNodes: TypeAlias = RecordArray[NavNode]


class NavGraph(NamedTuple):
    """The nodes, and a spatial hash table of their indices by cell, sized a power of two."""

    nodes: NavNodes
    table: Ints


@inline
def _find_slot(graph: NavGraph, settings: MoverSettings, position: Vec3) -> int:
    """Return the hash table's slot for the node that represents `position`, or else the free slot.

    A node represents the positions in its cell at about its height. Collisions use linear probing.
    """
    cell, mask = grid_cell(position, settings.spacing), len(graph.table) - 1
    slot = (cell[0] * 0x9E3779B1 + cell[1] * 0x85EBCA77) >> 7 & mask
    while graph.table[slot] != NO_NODE:
        other = vec(graph.nodes[graph.table[slot]].position)
        x, y, z = sub(other, position)
        max_height_gap = NAV_NODE_HEIGHT_TOLERANCE + math.hypot(x, y) * min(
            settings.max_slope_tangent, 1.0
        )
        if grid_cell(other, settings.spacing) == cell and abs(z) <= max_height_gap:
            break
        slot = slot + 1 & mask
    return slot


@inline
def _is_at(node: NavNode, position: Vec3) -> bool:
    """Return whether `position` is the same as a node's position, but for rounding."""
    return length(sub(vec(node.position), position)) < MIN_MOVE_DISTANCE / 10


@inline
def _standing_at(position: Vec3, node: NavNode) -> MoverState:
    """Return the state of a player who stands at `position`, on the floor of `node`."""
    return MoverState(position, ZERO, node.floor_height, True, to_int64(node.body))


@inline
def _store_state(node: NavNode, state: MoverState) -> None:
    """Copy the position, floor height and body of a mover's `state` into `node`."""
    put(node.position, state.position)
    node.floor_height, node.body = state.floor_height, state.body


@kernel("walking")
def simulate_moves(
    context: MoverContext,
    graph: NavGraph,
    origins: NavNodes,
    direction_masks: Ints,
    arrivals: NavNodes,
) -> None:
    """Move the player from each node of `origins` in the directions of its `direction_masks` entry.

    The end of a move is written to `arrivals[8 * origin + direction]`. With a mask of 0 the player
    only drops to the floor, and the end is written to `arrivals[origin]`.
    """
    settings = context.settings
    for index in range(len(origins)):
        node = origins[index]
        standing = _standing_at(vec(node.position), node)
        if not direction_masks[index]:
            _store_state(arrivals[index], snap_to_floor(context, standing.position))
        x, y = grid_cell(standing.position, settings.spacing)
        for direction in range(len(DIRECTIONS)):
            if not direction_masks[index] >> direction & 1:
                continue
            cell = x + DIRECTIONS[direction][0], y + DIRECTIONS[direction][1]
            target = (
                (cell[0] + 0.5) * settings.spacing,
                (cell[1] + 0.5) * settings.spacing,
                standing.position[2],
            )
            ahead = sweep_capsule(context, standing.position, target, 0.0)
            known = graph.table[_find_slot(graph, settings, target)]
            if ahead.body == NO_BODY and known != NO_NODE and _is_at(graph.nodes[known], target):
                state = _standing_at(target, graph.nodes[known])  # its floor is known
            else:
                state = move_capsule(context, standing, ahead, target)
            arrival = arrivals[index * len(DIRECTIONS) + direction]
            _store_state(arrival, state)
            arrival.blocked_mask = (
                ahead.body != NO_BODY and grid_cell(state.position, settings.spacing) != cell
            )


@kernel("walking")
def add_nodes(
    graph: NavGraph, settings: MoverSettings, count: int, first: int, arrivals: NavNodes
) -> int:
    """Add to a graph of `count` nodes each arrival that has no node yet. Return the new count.

    The arrivals end the moves of the nodes from `first` on, eight each, whose edges are set. If
    `first` is negative, they end no moves, and each gets its node's index in its own `edges[0]`.
    """
    for index in range(len(arrivals)):
        arrival, found = arrivals[index], FALLS_OUT
        if arrival.body != NO_BODY:
            slot = _find_slot(graph, settings, vec(arrival.position))
            if graph.table[slot] == NO_NODE:
                new, graph.table[slot], count = graph.nodes[count], count, count + 1
                _store_state(new, _standing_at(vec(arrival.position), arrival))
            found = graph.table[slot]
        if first < 0:
            arrival.edges[0] = found
            continue
        node, direction = graph.nodes[first + index // len(DIRECTIONS)], index % len(DIRECTIONS)
        node.edges[direction] = found
        is_exact = found >= 0 and _is_at(graph.nodes[found], vec(arrival.position))
        node.exact_mask |= is_exact << direction
        node.blocked_mask |= arrival.blocked_mask << direction
    return count


@kernel("walking")
def relax_path_costs(nodes: NavNodes, costs: Doubles, predecessors: Ints) -> None:
    """Lower each node's cost to the length of the shortest path to it, by Bellman-Ford relaxation.

    Only exact edges are used. `predecessors` gets each path's last edge, as 8 * node + direction.
    """
    has_changed = True
    while has_changed:  # nodes are in breadth-first order, so a few rounds are enough
        has_changed = False
        for index in range(len(nodes)):
            node = nodes[index]
            for direction in range(len(DIRECTIONS)):
                if node.exact_mask >> direction & 1:
                    other = node.edges[direction]
                    edge = sub(vec(nodes[other].position), vec(node.position))
                    cost = costs[index] + length(edge)
                    if cost < costs[other] - MIN_MOVE_DISTANCE:
                        costs[other] = cost
                        predecessors[other] = index * len(DIRECTIONS) + direction
                        has_changed = True


@kernel("walking")
def propagate_reachability(nodes: NavNodes, marks: Ints) -> None:
    """Set `marks` to 1 for every node from which an already marked node can be reached."""
    has_changed, is_backward = True, False
    while has_changed:
        has_changed = False
        for step in range(len(nodes)):
            index = len(nodes) - 1 - step if is_backward else step
            for direction in range(0 if marks[index] else len(DIRECTIONS)):
                other = nodes[index].edges[direction]
                if other >= 0 and marks[other]:
                    marks[index], has_changed = 1, True
        is_backward = not is_backward
