"""Finding the holes of a level: where the player leaves the world, or a part with a way back."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ....wording import format_area, format_length
from ...character.records import WEDGED
from ...geometry.convex import Sphere
from ...runtime.arrays import Array
from ...runtime.groups import connected_components, indices_by_label
from ..findings import VIEW_RADIUS, Finding, cluster_points
from .flood_fill import FloodFill
from .nav_graph import DIRECTIONS, FALLS_OUT, NO_NODE

_TILE = np.array([[(-1, -1, 0), (1, -1, 0), (1, 1, 0)], [(-1, -1, 0), (1, 1, 0), (-1, 1, 0)]]) / 2
_MAX_HOLE_WIDTH = 10.0
"""The greatest distance, in metres, at which two stretches of edge may be sides of one hole."""
_SMALL_TRAP, _ESCAPE_NODES = 200, 16
"""The most nodes of a trap from which every jump is tried, and about how many of them try."""
_MAX_SAMPLES = 1024
"""The most points on edges, of which every pair is compared."""


def tile_triangles(positions: Array, size: float) -> Array:
    """Return a horizontal square of side `size` at each position, as (2n, 3, 3) triangles."""
    corners: Array = (positions[:, None, None] + size * _TILE).reshape(-1, 3, 3)
    return corners


class _Exits(NamedTuple):
    """The moves and jumps that leave the nodes with a way back."""

    sources: Array
    targets: Array
    """The node that each leads to, or `FALLS_OUT`."""
    points: Array
    """Where each goes over the edge."""
    is_link: Array
    """Whether each is itself a jump."""


def _find_exits(flood: FloodFill, can_return: Array) -> _Exits:
    """Return every move and jump from a node of the mask `can_return` that leaves those nodes."""
    nodes, links = flood.nodes, flood.links
    is_lost = np.append(~can_return, [True, False])  # the last two are FALLS_OUT and NO_NODE
    sources, directions = np.nonzero(is_lost[nodes["edges"]] & can_return[:, None])
    points = nodes["position"][sources]
    points[:, :2] += np.array(DIRECTIONS)[directions] * flood.spacing
    points[:, 2] = nodes["floor_height"][sources]
    links = links[np.flatnonzero(is_lost[links["target"]] & can_return[links["source"]])]
    return _Exits(
        np.append(sources, links["source"]),
        np.append(nodes["edges"][sources, directions], links["target"]),
        np.concatenate([points, links["aim"]]),
        np.arange(len(sources) + len(links)) >= len(sources),
    )


def _trap_labels(flood: FloodFill, can_return: Array) -> Array:
    """Return a label for each node, which connected nodes with no way back share."""
    trapped = np.flatnonzero(~can_return)
    rows, directions = np.nonzero(flood.nodes["edges"][trapped] > NO_NODE)
    pairs = np.column_stack([trapped[rows], flood.nodes["edges"][trapped[rows], directions]])
    return connected_components(flood.count, pairs)


def _group_by_hole(flood: FloodFill, points: Array) -> list[Array]:
    """Return the indices of the points of each hole, given points that are just over its edges.

    Points that are close together are on one stretch of edge. Two stretches face each other across
    one hole if a small sphere passes between them at the height of their floors.
    """
    stretches = cluster_points(points, flood.player.radius + 2 * flood.spacing)
    if not 1 < len(stretches) <= _MAX_SAMPLES:
        return stretches
    most = min(_MAX_SAMPLES // len(stretches), 16)
    samples = [rows[:: math.ceil(len(rows) / most)] for rows in stretches]
    owners = np.repeat(np.arange(len(samples)), [len(each) for each in samples])
    ends = points[np.concatenate(samples)]
    offsets = ends[:, None] - ends
    is_near = np.linalg.norm(offsets, axis=2) < _MAX_HOLE_WIDTH
    is_near &= (np.abs(offsets[..., 2]) < flood.player.height) & (owners[:, None] < owners)
    pairs, sphere = np.argwhere(is_near), Sphere(flood.player.radius / 8)
    is_parted = flood.world.trace_test_batch(
        ends[pairs[:, 0]], ends[pairs[:, 1]], sphere, channel=flood.channel
    )
    holes = indices_by_label(connected_components(len(stretches), owners[pairs[~is_parted]]))
    return [np.concatenate([stretches[each] for each in hole]) for hole in holes]


def _hole_finding(flood: FloodFill, exits: _Exits, labels: Array) -> Finding:
    """Return the finding for the exits of one hole. `labels` says which traps are connected."""
    player, nodes = flood.player, flood.nodes
    is_out = exits.targets == FALLS_OUT
    needs_jump = exits.is_link | (exits.sources >= flood.walked_count)
    spread = np.linalg.norm(exits.points - exits.points.mean(axis=0), axis=1)
    middle = np.lexsort((spread, needs_jump, ~is_out))[0]
    point, ledge = exits.points[middle], nodes["position"][exits.sources[middle]]
    rim = nodes["position"][np.unique(exits.sources)] + (0, 0, player.radius)
    when = " after a jump" if needs_jump.all() else ""
    if is_out.any():
        amount, bottom = len(rim) * flood.spacing, point - (0, 0, 2 * player.height)
        message = f"falls out of the world{when}, along about {format_length(amount)} of edge"
    else:
        is_trapped = np.isin(labels, labels[exits.targets])
        amount, bottom = (
            is_trapped.sum() * flood.spacing**2,
            nodes["position"][exits.targets[middle]],
        )
        depth = format_length(point[2] - bottom[2])
        how = f"drops {depth}" if point[2] - bottom[2] > flood.spacing else "gets"
        message = f"{how}{when} into {format_area(amount)} with no way back"
        if (nodes["support"][is_trapped] == WEDGED).all():
            message = f"gets stuck between steep faces{when}, with no way back"
    centre = (0, 0, player.height / 2)
    return Finding(
        "fall" if is_out.any() else "pit",
        f"the player {message}",
        (flood.world.body(nodes["body"][exits.sources[middle]]).name,),
        point,
        VIEW_RADIUS * player.height,
        float(amount),
        triangles=tile_triangles(rim, flood.spacing),
        line=np.array([ledge + centre, point + centre, bottom]),
    )


def try_escapes(flood: FloodFill, starts: list[int]) -> None:
    """Jump every way from each small area with no way back, and add the links that this finds.

    A cramped niche may have a way out that the search for floors cannot see.
    """
    can_return = flood.can_reach(starts)
    labels, trapped = _trap_labels(flood, can_return), np.flatnonzero(~can_return)
    traps = [trapped[each] for each in indices_by_label(labels[trapped])]
    small = [each[:: 1 + len(each) // _ESCAPE_NODES] for each in traps if len(each) <= _SMALL_TRAP]
    if small and flood.player.jump_height:
        flood.jump_every_way(np.concatenate(small))


def find_holes(flood: FloodFill, can_return: Array) -> Iterator[Finding]:
    """Yield one finding for each stretch of edge over which the player is lost, at that edge.

    `can_return` marks the nodes from which a start or a goal can be reached. What else goes wrong
    beyond a hole is not reported, since mending the hole mends it.
    """
    exits, labels = _find_exits(flood, can_return), _trap_labels(flood, can_return)
    # A jump into a trap that the player also walks into is no other fault.
    traps = np.where(exits.targets >= 0, labels[exits.targets], NO_NODE)
    is_repeat = exits.is_link & (traps >= 0) & np.isin(traps, traps[~exits.is_link])
    exits = _Exits(*(each[~is_repeat] for each in exits))
    for rows in _group_by_hole(flood, exits.points):
        yield _hole_finding(flood, _Exits(*(each[rows] for each in exits)), labels)
