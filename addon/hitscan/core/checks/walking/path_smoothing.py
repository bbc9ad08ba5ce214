"""Smoothing a path by string pulling, which removes the zigzags that the navigation grid causes.

In the open, a shortcut is good if every cell that it crosses is clear of walls and ledges. Beside
those, the character must walk it.
"""

from typing import TypeAlias

from ...character.records import CROUCHING, IN_AIR, STANDING, MoverContext, new_characters
from ...character.steering import come_to_rest, offset_to, stride_to
from ...geometry.vectors import Vec3, add_scaled, length, sub, vec
from ...runtime.arrays import Ints, to_int64
from ...runtime.compiler import inline, kernel
from ...runtime.records import Double3, Int8, Int32, Record, RecordArray
from ...settings import MAX_WALKED_SHORTCUT, SHORTCUT_LOOKAHEADS, SMALL_DROP
from ...traces.records import NO_BODY
from .nav_graph import DIRECTIONS, NO_NODE, NavGraph, grid_cell, load_character

RUN, STEP_OFF, JUMP = range(3)
"""The ways to a waypoint: over a floor, by a drop, and by a jump."""

_SAFE_NORMAL_Z = 0.95
"""The least Z of the contact normal at an edge that a shortcut passes over for no reason."""


class Waypoint(Record):
    """A point of a path, with how the player gets there from the one before."""

    position: Double3
    take_off: Double3
    aim: Double3  # where a jump or a drop is steered to
    end_speed: float  # at which the player passes the waypoint
    node: Int32  # the node that is there, or `NO_NODE`
    action: Int8
    crouch: bool
    is_pinned: bool  # whether no shortcut may skip it, and the player stops there


Waypoints: TypeAlias = RecordArray[Waypoint]


@inline
def _crosses_open_floor(graph: NavGraph, index: int, start: Vec3, end: Vec3) -> bool:
    """Return whether the line from `start`, at a node, to `end` crosses no border node's cell."""
    motion = sub(end, start)
    parts = 1 + int(2 * length(motion) / graph.spacing)
    for part in range(parts + 1):
        x, y = grid_cell(add_scaled(start, motion, part / parts), graph.spacing)
        own_x, own_y = grid_cell(vec(graph.nodes[index].position), graph.spacing)
        for direction in range(len(DIRECTIONS)):
            if DIRECTIONS[direction] == (x - own_x, y - own_y):
                index = graph.nodes[index].edges[direction]
        if index < 0 or graph.nodes[index].is_border:
            return False
    return length(sub(vec(graph.nodes[index].position), end)) < 2 * graph.spacing


@inline
def _is_walkable(
    context: MoverContext, graph: NavGraph, path: Waypoints, first: int, last: int
) -> bool:
    """Return whether the character walks straight between two waypoints without touching a wall.

    It may pass over an edge, or down a small drop, only if the path between them does.
    """
    walker, end = new_characters()[0], vec(path[last].position)
    is_open, is_rough = True, False
    for index in range(first + 1, last):
        if path[index].node != NO_NODE:
            node = graph.nodes[path[index].node]
            is_open &= not node.is_border and path[index + 1].node != NO_NODE
            is_rough |= abs(node.floor_height - graph.nodes[path[first].node].floor_height) > 0.01
    if is_open and not graph.nodes[path[first].node].is_border:
        is_open = path[last].node != NO_NODE and not graph.nodes[path[last].node].is_border
        if is_open:
            return False
    load_character(walker, graph.nodes[path[first].node])
    walker.stance = CROUCHING if path[last].crouch else STANDING
    start, parts = vec(walker.position), 1 + int(length(offset_to(walker, end)) / graph.spacing)
    for part in range(1, parts + 1):
        height = walker.position[2]
        stride_to(context, walker, add_scaled(start, sub(end, start), part / parts), graph.spacing)
        is_slipping = walker.is_on_edge and walker.floor_normal[2] < _SAFE_NORMAL_Z and part < parts
        if walker.wall_body != NO_BODY or (
            (is_slipping or walker.support == IN_AIR) and not is_rough
        ):
            return False
        if walker.support == IN_AIR:
            come_to_rest(context, walker)
        if walker.position[2] < height - SMALL_DROP:
            return False
    return length(sub(vec(walker.position), end)) < graph.spacing / 4


@inline
def _last_in_reach(path: Waypoints, first: int) -> int:
    """Return the last waypoint that a shortcut from `first` may end at: one of the same run."""
    last = first + 1
    while last + 1 < len(path) and last - first < SHORTCUT_LOOKAHEADS[0]:
        here, ahead = path[last], path[last + 1]
        if (
            here.is_pinned
            or here.action != RUN
            or ahead.action != RUN
            or ahead.crouch != here.crouch
        ):
            break
        last += 1
    return last if path[first].node != NO_NODE else first + 1


@kernel("walking")
def smooth_path(context: MoverContext, graph: NavGraph, path: Waypoints, kept: Ints) -> int:
    """Write into `kept` the indices of the waypoints that no shortcut skips. Return the count."""
    current, count = 0, 1
    kept[0] = 0
    while current < len(path) - 1:
        ahead = tried = current + 1
        last, start = _last_in_reach(path, current), vec(path[current].position)
        for skip in SHORTCUT_LOOKAHEADS:
            far = min(current + skip, last)
            if far in (tried, current + 1):
                continue
            tried, end = far, vec(path[far].position)
            if _crosses_open_floor(graph, to_int64(path[current].node), start, end) or (
                far - current <= MAX_WALKED_SHORTCUT
                and _is_walkable(context, graph, path, current, far)
            ):
                ahead = far
                break
        current = kept[count] = ahead
        count += 1
    return count
