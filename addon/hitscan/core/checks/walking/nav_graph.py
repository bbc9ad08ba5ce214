"""The navigation graph: nodes where the player can stand, and directed edges for its moves.

The level is divided into a horizontal grid. Each cell has one node for each floor over it. The node
is at the cell's centre, unless a wall is in the way or the player first came there by a fall or a
jump. A node has an edge for the move to each neighbouring cell, and links for its jumps.
"""

import math
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ...character.records import ON_FLOOR, CharacterRecord
from ...geometry.vectors import ZERO, Vec3, length, put, sub, vec
from ...runtime.arrays import Array, Ints, to_int64
from ...runtime.compiler import inline, kernel
from ...runtime.hashing import first_slot, next_slot
from ...runtime.records import Double3, Float3, Int8, Int32, Record, RecordArray
from ...settings import MIN_MOVE_DISTANCE, NAV_NODE_HEIGHT_TOLERANCE
from ...traces.records import NO_BODY

DIRECTIONS = (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)
"""The (x, y) offsets of the eight neighbouring cells, anticlockwise from +X."""

NO_NODE, FALLS_OUT = -1, -2
"""Stand-ins for a node index: there is no node; and the move falls out of the world."""

EXACT, BLOCKED, DROP, CROUCH, REVERSIBLE, UNSAFE, IMPLIED = (1 << bit for bit in range(7))
"""The bits that describe a move.

- `EXACT`: it ends at the very position of the node that its edge names.
- `BLOCKED`: it runs into something, and does not reach its cell.
- `DROP`: it falls.
- `CROUCH`: the player crouches for it.
- `REVERSIBLE`: it crosses a plain floor, so the move back is as good.
- `UNSAFE`: it falls farther than the player may, and has no edge.
- `IMPLIED`: it is a diagonal between two free moves, and is not made. It gets an edge later, if the
  two ways round it end at one node.
"""


class NavNode(Record):
    """A position where the player can stand, with a move in each of the eight `DIRECTIONS`.

    The end of a move is passed about in the same form, with the move's bits in `moves[0]`.
    """

    position: Double3  # of the feet
    floor_height: float
    floor_normal: Float3
    body: Int32  # the body that the player stands on
    edges: Annotated[Array, np.int32, len(DIRECTIONS)]  # the node that each move leads to
    moves: Annotated[Array, np.uint8, len(DIRECTIONS)]  # the bits that describe each move
    support: Int8
    stance: Int8  # the tallest that there is room for
    is_on_edge: bool
    is_border: bool  # whether it is beside a wall, near a ledge, or barely level enough


class NavLink(Record):
    """A jump from one node to another: the player runs from `start` to `take_off`, for `aim`."""

    start: Double3
    take_off: Double3
    aim: Double3
    cost: float
    source: Int32
    target: Int32
    tucks: bool  # whether the player crouches in the air


NavNodes: TypeAlias = RecordArray[NavNode]
NavLinks: TypeAlias = RecordArray[NavLink]


class NavGraph(NamedTuple):
    """The nodes, and a spatial hash table of their indices by cell, sized a power of two."""

    nodes: NavNodes
    table: Ints
    spacing: float
    """The side of a cell, in metres."""


@inline
def grid_cell(position: Vec3, spacing: float) -> tuple[int, int]:
    """Return the (x, y) index of the navigation grid's cell that `position` is over."""
    return math.floor(position[0] / spacing), math.floor(position[1] / spacing)


@inline
def _find_slot(graph: NavGraph, position: Vec3) -> int:
    """Return the hash table's slot for the node that represents `position`, or else the free slot.

    A node represents the positions in its cell at about its height. Collisions use linear probing.
    """
    cell = grid_cell(position, graph.spacing)
    slot = first_slot(graph.table, cell[0], cell[1])
    while graph.table[slot] != NO_NODE:
        other = vec(graph.nodes[graph.table[slot]].position)
        x, y, z = sub(other, position)
        is_level = abs(z) <= NAV_NODE_HEIGHT_TOLERANCE + math.sqrt(x * x + y * y)
        if is_level and grid_cell(other, graph.spacing) == cell:
            break
        slot = next_slot(graph.table, slot)
    return slot


@inline
def find_node(graph: NavGraph, position: Vec3) -> int:
    """Return the index of the node that represents `position`, or `NO_NODE`."""
    index: int = to_int64(graph.table[_find_slot(graph, position)])
    return index


@inline
def is_at(node: NavNode, position: Vec3) -> bool:
    """Return whether `position` is the same as a node's position, but for rounding."""
    return length(sub(vec(node.position), position)) < 2 * MIN_MOVE_DISTANCE


@inline
def load_character(character: CharacterRecord, node: NavNode) -> None:
    """Put a character at rest at a node."""
    put(character.position, vec(node.position))
    put(character.velocity, ZERO)
    put(character.floor_point, (node.position[0], node.position[1], node.floor_height))
    for axis in range(3):
        character.floor_normal[axis] = node.floor_normal[axis]
    character.floor_body, character.wall_body = node.body, NO_BODY
    character.support, character.stance = node.support, node.stance
    character.is_on_edge = node.is_on_edge


@inline
def store_character(node: NavNode, character: CharacterRecord) -> None:
    """Write the place of a character who is at rest into a node."""
    put(node.position, vec(character.position))
    put(node.floor_normal, vec(character.floor_normal))
    node.floor_height, node.body = character.floor_point[2], character.floor_body
    node.support, node.stance = character.support, character.stance
    node.is_on_edge = character.is_on_edge and character.support == ON_FLOOR


@kernel("walking")
def add_nodes(graph: NavGraph, count: int, first: int, arrivals: NavNodes) -> int:
    """Add to a graph of `count` nodes each arrival that has no node yet. Return the new count.

    The arrivals end the moves of the nodes from `first` on, eight each, whose edges are set. If
    `first` is negative, they end no moves, and each gets its node's index in its own `edges[0]`.
    """
    for index in range(len(arrivals)):
        arrival, found = arrivals[index], FALLS_OUT
        if arrival.moves[0] & (UNSAFE | IMPLIED):
            found = NO_NODE
        elif arrival.body != NO_BODY:
            slot = _find_slot(graph, vec(arrival.position))
            if graph.table[slot] == NO_NODE:
                graph.nodes[count], graph.table[slot], count = arrival, count, count + 1
                new = graph.nodes[count - 1]
                for direction in range(len(DIRECTIONS)):
                    new.edges[direction], new.moves[direction] = NO_NODE, 0
            found = graph.table[slot]
        if first < 0:
            arrival.edges[0] = found
            continue
        node, direction = graph.nodes[first + index // len(DIRECTIONS)], index % len(DIRECTIONS)
        is_exact = found >= 0 and is_at(graph.nodes[found], vec(arrival.position))
        node.edges[direction] = found
        node.moves[direction] = (
            arrival.moves[0] | EXACT if is_exact else arrival.moves[0] & ~REVERSIBLE
        )
    return count


@kernel("walking")
def index_nodes(graph: NavGraph, count: int) -> None:
    """Enter a graph's first `count` nodes in its empty hash table."""
    for index in range(count):
        slot = _find_slot(graph, vec(graph.nodes[index].position))
        while graph.table[slot] != NO_NODE:
            slot = next_slot(graph.table, slot)
        graph.table[slot] = index
