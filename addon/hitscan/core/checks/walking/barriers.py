"""The kinds of barrier between two nodes: ways that a small change to the level would open."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...character.limits import highest_ledge, jump_apex, widest_gap
from ...character.obstacles import Obstacle, measured, steep_excess
from ...character.records import CROUCHING, STANDING
from ...geometry.convex import Sphere
from ...runtime.arrays import Array
from ...runtime.groups import row_groups
from ...settings import EDGE_COSINE, MAX_CHASM_EXCESS
from ...traces.hits import Hit
from .flood_fill import FloodFill
from .gaps import Gap
from .nav_graph import DROP, NO_NODE

_UP = np.array([0.0, 0, 1])
_LEDGE_INTERVAL = 6
"""The number of cells between the places on a ledge from which wide gaps are looked for."""


class Barriers(NamedTuple):
    """Barriers of one kind, each from a node of `sources` to one of `targets`."""

    sources: Array
    """Negative where the floor on that side has no node yet."""
    targets: Array
    amounts: Array
    """About how many metres of change each needs."""
    describe: Callable[[int], Obstacle | None]
    """Measures the barrier of an index. None means that it is no such obstacle after all."""
    source_feet: Array | None = None
    """Where the player would stand at each source, if some have no node."""


def _floor_name(flood: FloodFill, node: int) -> str:
    return flood.world.body(flood.nodes["body"][node]).name


def on_floor(flood: FloodFill, node: int) -> Array:
    """Return the point at the height of a node's floor, below its axis."""
    record = flood.nodes[node]
    return np.append(record["position"][:2], record["floor_height"])


def seed_nodes(flood: FloodFill, feet: Array) -> Array:
    """Return a node for each position of the feet; negative where the player does not fit."""
    player, nodes = flood.player, np.full(len(feet), NO_NODE)
    capsule = flood.mover.capsules[CROUCHING]
    for lift in (0, player.radius / 2):
        centres = feet + _UP * (lift + player.least_height / 2)
        fits = ~flood.world.overlap_test_batch(centres, capsule, channel=flood.channel)
        fits &= nodes == NO_NODE
        stance = CROUCHING if player.crouch_height else STANDING
        nodes[fits] = flood.add_seeds(feet[fits] + _UP * lift, stance)
    return nodes


def opening_barriers(flood: FloodFill, gaps: list[Gap]) -> Barriers:
    """Return the barriers of some tight openings, both ways. This adds a node beyond each."""
    near = np.array([each.node for each in gaps], int)
    far = seed_nodes(flood, np.array([each.end for each in gaps]).reshape(-1, 3))
    amounts = np.tile([each.obstacle.amount for each in gaps], 2)
    return Barriers(
        np.append(near, far), np.append(far, near), amounts, lambda i: gaps[i % len(gaps)].obstacle
    )


def fall_barriers(flood: FloodFill, sources: Array, ends: Array) -> Barriers:
    """Return the barriers of drops that are too far, from some nodes to the positions `ends`."""
    amounts = flood.nodes["floor_height"][sources] - ends[:, 2] - flood.player.safe_fall

    def describe(row: int) -> Obstacle:
        node = sources[row]
        return measured("deep", _floor_name(flood, node), on_floor(flood, node), amounts[row])

    return Barriers(sources, seed_nodes(flood, ends), amounts, describe)


def climb_barriers(flood: FloodFill, ledges: Array) -> Barriers:
    """Return the way back up each drop from the nodes `ledges`, where it is too high or steep."""
    player, nodes = flood.player, flood.nodes
    rows, directions = np.nonzero(
        (nodes["moves"][ledges] & DROP > 0) & (nodes["edges"][ledges] >= 0)
    )
    tops, feet = ledges[rows], nodes["edges"][ledges[rows], directions]
    rises = nodes["floor_height"][tops] - nodes["floor_height"][feet]
    starts, sphere = nodes["position"][feet] + _UP * player.radius, Sphere(player.radius)
    back = (nodes["position"][tops] - nodes["position"][feet]) * (1, 1, 0)
    hits = flood.world.trace_batch(starts, starts + 2 * back, sphere, channel=flood.channel)
    is_face = (hits.normal * hits.impact_normal).sum(axis=1) > EDGE_COSINE
    angles = np.where(is_face, steep_excess(hits.normal, player), np.inf)
    excess, is_steep = rises - highest_ledge(player), np.isfinite(angles)
    # A slope's change is how far its top must move: the arc of the angle that it must turn.
    amounts = np.where(is_steep, rises * np.radians(angles.clip(max=90)), excess)

    def describe(row: int) -> Obstacle:
        if is_steep[row]:
            return measured("steep", str(hits[row].object), hits.impact_point[row], angles[row])
        top = tops[row]
        return measured("high", _floor_name(flood, top), on_floor(flood, top), excess[row])

    return Barriers(feet, np.where(amounts > 0, tops, NO_NODE), amounts, describe)


def _edge_toward(flood: FloodFill, start: Array, side: Array) -> Hit | None:
    """Return where a sphere, swept level with the point `side`, meets that floor's edge."""
    start, sphere = np.append(start[:2], side[2]), Sphere(flood.player.radius / 4)
    hit = flood.world.trace(start, side, sphere, channel=flood.channel)
    return hit if hit and not hit.initial_overlap else None


def measure_chasm(flood: FloodFill, near: Array, node: int) -> Obstacle | None:
    """Return the gap from a point on a floor to a node, if there is one that is out of range.

    Its width is taken between the two, or square to the far edge if that is less.
    """
    player, far = flood.player, on_floor(flood, node)
    heading, middle = (far - near) * (1, 1, 0), (near + far) / 2
    heading *= player.radius / (np.linalg.norm(heading) or 1)
    close, distant = (_edge_toward(flood, middle, e) for e in (near - heading, far + heading))
    if not (close and distant):
        return None
    first, last = close.impact_point, distant.impact_point
    across = distant.normal * (1, 1, 0) * 2 * math.dist(first, last)
    square = _edge_toward(flood, last + across / 4, np.append((last + across)[:2], near[2]))
    if square and math.dist(square.impact_point, last) < math.dist(first, last):
        first = square.impact_point
    rise, name = far[2] - near[2], _floor_name(flood, node)
    too_high = rise - highest_ledge(player)
    too_wide = math.dist(first[:2], last[:2]) - widest_gap(player, rise)
    if too_high > 0 >= too_wide:
        return measured("high", name, last, too_high)
    return measured("wide", name, (first + last) / 2, too_wide) if too_wide > 0 else None


def chasm_barriers(flood: FloodFill, ledges: Array) -> Barriers:
    """Return the jumps to the nodes `ledges` that are somewhat out of range, or under a ceiling."""
    player, nodes = flood.player, flood.nodes
    cells = np.floor(nodes["position"][ledges] / (_LEDGE_INTERVAL * flood.spacing))
    found = flood.propose_jumps(ledges[row_groups(cells)[0]], MAX_CHASM_EXCESS)
    fars, nears = found["source"], found["aim"]
    rises = nodes["floor_height"][fars] - nears[:, 2]
    widths = np.hypot(*(nodes["position"][fars] - nears).T[:2]) + player.radius
    ranges = np.array([widest_gap(player, each) for each in rises])
    amounts = (widths - ranges).clip(min=0) + (rises - highest_ledge(player)).clip(min=0)
    middles = (nears + nodes["position"][fars]) / 2 + _UP * (player.height / 2 + player.radius / 4)
    ends, capsule = middles + _UP * jump_apex(player), flood.mover.capsules[STANDING]
    ceilings = flood.world.trace_batch(middles, ends, capsule, channel=flood.channel)
    is_low = (amounts == 0) & ceilings.blocking_hit & (ceilings.normal[:, 2] < -0.5)
    lacking = jump_apex(player) - ceilings.distance
    amounts = np.where(is_low, lacking, amounts)

    def describe(row: int) -> Obstacle | None:
        if is_low[row]:
            return measured(
                "low", str(ceilings[row].object), ceilings.impact_point[row], lacking[row]
            )
        return measure_chasm(flood, nears[row], fars[row])

    targets = np.where(amounts > 0, fars, NO_NODE)
    return Barriers(found["target"].copy(), targets, amounts, describe, nears)
