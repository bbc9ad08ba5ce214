"""Searches of the navigation graph: cheapest paths, reachability and connected components."""

import math
from typing import NamedTuple

from ...geometry.vectors import length, sub, vec
from ...runtime.arrays import Doubles, Ints, to_int64
from ...runtime.compiler import inline, kernel
from ...runtime.union_find import find_root, union_sets
from ...settings import PATH_COSTS
from .nav_graph import (
    BLOCKED,
    CROUCH,
    DIRECTIONS,
    DROP,
    EXACT,
    IMPLIED,
    NO_NODE,
    NavLinks,
    NavNode,
    NavNodes,
)

_BORDER_FACTOR, _CROUCH_FACTOR, _DROP_COST, _ = PATH_COSTS
_INEXACT_FACTOR = 1.5


class PathTree(NamedTuple):
    """The cheapest paths from some starts to every node."""

    costs: Doubles
    """The cost of each node's path, in metres and penalties; infinite if it has none."""
    previous: Ints
    """The node before each on its path, or `NO_NODE` at a start and where there is no path."""
    ways: Ints
    """How each node is entered: a direction, or 8 plus the index of a link."""


class _Heap(NamedTuple):
    """A binary min-heap of nodes by cost, with each node's place in it, or `NO_NODE`."""

    nodes: Ints
    places: Ints
    costs: Doubles


@inline
def _put(heap: _Heap, place: int, node: int) -> None:
    heap.nodes[place], heap.places[node] = node, place


@inline
def _push(heap: _Heap, size: int, node: int) -> int:
    """Add a node to a heap, or move it up after its cost has fallen. Return the heap's size."""
    place = to_int64(heap.places[node])
    if place == NO_NODE:
        place, size = size, size + 1
    while place and heap.costs[heap.nodes[(place - 1) >> 1]] > heap.costs[node]:
        _put(heap, place, heap.nodes[(place - 1) >> 1])
        place = (place - 1) >> 1
    _put(heap, place, node)
    return size


@inline
def _pop(heap: _Heap, size: int) -> int:
    """Remove the cheapest node from a heap that is left with `size` nodes, and return it."""
    cheapest: int = to_int64(heap.nodes[0])
    last, place = heap.nodes[size], 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and heap.costs[heap.nodes[child + 1]] < heap.costs[heap.nodes[child]]:
            child += 1
        if heap.costs[heap.nodes[child]] >= heap.costs[last]:
            break
        _put(heap, place, heap.nodes[child])
        place = child
    _put(heap, place, last)
    heap.places[cheapest] = NO_NODE
    return cheapest


@inline
def _move_cost(node: NavNode, other: NavNode, move: int) -> float:
    """Return the cost of a move between two nodes: its length, plus any penalties."""
    cost = length(sub(vec(other.position), vec(node.position)))
    cost *= _BORDER_FACTOR if other.is_border else 1.0
    cost *= _CROUCH_FACTOR if move & CROUCH else 1.0
    cost *= 1.0 if move & EXACT else _INEXACT_FACTOR
    return cost + (_DROP_COST if move & DROP else 0.0)


@kernel("walking")
def find_cheapest_paths(
    nodes: NavNodes, links: NavLinks, first_links: Ints, tree: PathTree, queue: Ints, places: Ints
) -> None:
    """Grow a tree of cheapest paths from the nodes whose cost is 0, by Dijkstra's algorithm.

    A node's links run from its entry of `first_links` to the next. `queue` and `places` are working
    memory, with an entry for each node; `places` must be filled with `NO_NODE`.
    """
    heap, size = _Heap(queue, places, tree.costs), 0
    for index in range(len(nodes)):
        if tree.costs[index] == 0:
            size = _push(heap, size, index)
    while size:
        size -= 1
        index = _pop(heap, size)
        node, link_count = nodes[index], first_links[index + 1] - first_links[index]
        for step in range(len(DIRECTIONS) + link_count):
            if step < len(DIRECTIONS):
                way, other, cost = step, node.edges[step], math.inf
                if 0 <= other < len(nodes):
                    cost = _move_cost(node, nodes[other], node.moves[step])
            else:
                way = step + first_links[index]
                other, cost = links[way - len(DIRECTIONS)].target, links[way - len(DIRECTIONS)].cost
            if cost < math.inf and tree.costs[index] + cost < tree.costs[other]:
                tree.costs[other] = tree.costs[index] + cost
                tree.previous[other], tree.ways[other] = index, way
                size = _push(heap, size, other)


@kernel("walking")
def propagate_reachability(nodes: NavNodes, links: NavLinks, marks: Ints) -> None:
    """Set `marks` to 1 for every node from which an already marked node can be reached."""
    has_changed, is_backward = True, False
    while has_changed:
        has_changed = False
        for link in links:
            if link.target >= 0 and marks[link.target] and not marks[link.source]:
                marks[link.source], has_changed = 1, True
        for step in range(len(nodes)):
            index = len(nodes) - 1 - step if is_backward else step
            for direction in range(0 if marks[index] else len(DIRECTIONS)):
                other = nodes[index].edges[direction]
                if other >= 0 and marks[other]:
                    marks[index], has_changed = 1, True
        is_backward = not is_backward


@kernel("walking")
def label_components(nodes: NavNodes, first: int, labels: Ints) -> None:
    """Give one label to nodes between which the player walks both ways, by union-find.

    `labels` must hold an earlier result for the nodes before `first`, and the others' own indices.
    """
    for index in range(first, len(nodes)):
        for direction in range(len(DIRECTIONS)):
            other = nodes[index].edges[direction]
            for back in range(len(DIRECTIONS) if 0 <= other < index else 0):
                if nodes[other].edges[back] == index:
                    union_sets(labels, index, other)
    for index in range(len(nodes)):
        labels[index] = find_root(labels, index)


@kernel("walking")
def add_implied_edges(nodes: NavNodes, first: int) -> None:
    """Give each implied diagonal move, from the node `first` on, the end of the ways round it."""
    for index in range(first, len(nodes)):
        node = nodes[index]
        for diagonal in range(1, len(DIRECTIONS), 2):
            left, right = (diagonal + 1) % len(DIRECTIONS), diagonal - 1
            if node.moves[diagonal] == IMPLIED and min(node.edges[left], node.edges[right]) >= 0:
                a, b = nodes[node.edges[left]], nodes[node.edges[right]]
                is_free = not (a.moves[right] | b.moves[left]) & (BLOCKED | DROP | CROUCH)
                if is_free and a.edges[right] == b.edges[left]:
                    node.edges[diagonal] = a.edges[right]
                    node.moves[diagonal] |= a.moves[right] & EXACT


@kernel("walking")
def mark_borders(nodes: NavNodes, first: int, least_normal_z: float) -> None:
    """Mark the nodes from `first` on that a path should avoid.

    They are beside a wall, within two moves of a drop, or on a floor whose normal's Z is too small.
    """
    for index in range(first, len(nodes)):
        node, moves = nodes[index], 0
        for direction in range(len(DIRECTIONS)):
            moves |= node.moves[direction]
            other = node.edges[direction]
            for onward in range(len(DIRECTIONS) if other >= 0 else 0):
                moves |= nodes[other].moves[onward] & DROP
        is_steep = node.floor_normal[2] < least_normal_z
        node.is_border = is_steep or moves & (BLOCKED | DROP | CROUCH) != 0
