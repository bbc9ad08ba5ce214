"""Turning the navigation graph's cheapest paths into routes that the character has really run.

A path is smoothed, and the character follows it tick by tick. Where it fails, the path is pinned to
its nodes there; where it fails even so, that move is taken out of the graph and another way found.
"""

import math

import numpy as np

from ...character.mover import character_at
from ...character.records import CROUCHING, FRAME_COUNT, Characters, MoverContext, RouteFrame
from ...character.route import Route
from ...character.steering import come_to_rest, jump_to, offset_to, run_to
from ...geometry.vectors import length, vec
from ...runtime.arrays import Array
from ...runtime.compiler import kernel
from ...settings import (
    BRAKING_MARGIN,
    CHARACTER_SKIN,
    CREEP_SPEED,
    MAX_PATH_ATTEMPTS,
    PATH_TOLERANCE,
    SMALL_DROP,
)
from .flood_fill import FloodFill
from .graph_search import PathTree
from .nav_graph import CROUCH, DIRECTIONS, DROP, NO_NODE, NavGraph, load_character
from .path_smoothing import JUMP, RUN, STEP_OFF, Waypoint, Waypoints, smooth_path


@kernel("walking")
def _follow(context: MoverContext, graph: NavGraph, characters: Characters, path: Waypoints) -> int:
    """Steer the character from the first waypoint through the rest. Return how many it reaches."""
    settings, character = context.settings[0], characters[0]
    load_character(character, graph.nodes[path[0].node])
    for index in range(1, len(path)):
        point, slack = path[index], settings.radius
        if point.action == JUMP:
            come_to_rest(context, character)
            jump_to(context, character, vec(point.take_off), vec(point.aim), point.crouch)
        else:
            is_run = point.action == RUN
            limit = CREEP_SPEED if not is_run and settings.air_control < 1 else settings.speed
            target = vec(point.position) if is_run else vec(point.aim)
            run_to(context, character, target, (limit, point.end_speed), point.crouch)
            slack += SMALL_DROP if is_run and point.end_speed > 0 else 0.0
            if point.end_speed == 0:
                come_to_rest(context, character)
        is_near = length(offset_to(character, vec(point.position))) <= settings.radius * (
            1 if point.action == RUN else 4
        )
        if not is_near or abs(character.position[2] - point.position[2]) > slack:
            return index
    return len(path)


def nodes_along(tree: PathTree, node: int) -> Array:
    """Return the nodes of the cheapest path to `node`, from its start on."""
    nodes = [node]
    while tree.previous[nodes[-1]] != NO_NODE:
        nodes.append(int(tree.previous[nodes[-1]]))
    return np.array(nodes[::-1])


class PathFinder:
    """Finds routes from some start nodes of a flood fill, whose graph it prunes as it learns."""

    def __init__(self, flood: FloodFill, starts: list[int]) -> None:
        self._flood, self._starts = flood, starts
        self.tree = flood.cheapest_paths(starts)
        self._pinned: set[int] = set()

    def _waypoints(self, nodes: Array, end: Array | None) -> tuple[Waypoints, Array]:
        """Return the waypoints through some nodes and on to `end`, and the node each serves."""
        flood, ways = self._flood, self.tree.ways[nodes[1:]]
        records, path = flood.nodes[nodes], Waypoint.zeros(len(nodes))
        path["position"], path["node"] = records["position"], nodes
        path["is_pinned"] = np.isin(nodes, [*self._pinned])
        is_jump, directions = ways >= len(DIRECTIONS), ways % len(DIRECTIONS)
        moves = np.where(is_jump, 0, records["moves"][np.arange(len(ways)), directions])
        falls = -np.diff(records["floor_height"])
        is_drop = (moves & DROP > 0) & ((falls > SMALL_DROP) | path["is_pinned"][1:])
        cells = np.floor(records["position"][:-1, :2] / flood.spacing)
        path["aim"][1:, :2] = (cells + np.array(DIRECTIONS)[directions] + 0.5) * flood.spacing
        path["action"][1:], path["crouch"][1:] = np.where(is_drop, STEP_OFF, RUN), moves & CROUCH
        rows, links = 1 + np.flatnonzero(is_jump), flood.links[ways[is_jump] - len(DIRECTIONS)]
        path["action"][rows], path["aim"][rows] = JUMP, links["aim"]
        path["take_off"][rows], path["crouch"][rows] = links["take_off"], links["tucks"]
        extra = Waypoint.zeros(len(rows) + (end is not None))
        extra["position"], extra["node"] = (
            [*links["start"], *([] if end is None else [end])] or 0,
            NO_NODE,
        )
        if end is not None:
            rows, extra["crouch"][-1] = np.append(rows, len(nodes)), records["stance"][-1]
        served = np.insert(nodes, rows, nodes[rows.clip(max=len(nodes) - 1)])
        return Waypoint.array(np.insert(path, rows, extra)), served

    def _set_end_speeds(self, path: Waypoints) -> None:
        """Give each waypoint the speed at which the player can turn there, and stop in time."""
        player, legs = self._flood.player, np.diff(path["position"][:, :2], axis=0)
        lengths = np.hypot(*legs.T)
        headings = legs / np.maximum(lengths, CHARACTER_SKIN)[:, None]
        speeds = np.zeros(len(path))
        speeds[1:-1] = player.speed * (headings[1:] * headings[:-1]).sum(axis=1).clip(0.3, 1) ** 4
        speeds[:-1][path["action"][1:] != RUN] = 0
        speeds[(path["action"] != RUN) | path["is_pinned"]] = 0
        braking = 2 * BRAKING_MARGIN * player.rules.acceleration
        for index in range(len(legs) - 1, 0, -1) if braking < math.inf else ():
            most = math.sqrt(speeds[index + 1] ** 2 + braking * lengths[index])
            speeds[index] = min(speeds[index], most)
        path["end_speed"] = speeds

    def _run(self, path: Waypoints) -> Route | slice:
        """Smooth a path and follow it. Return the route, or else the waypoints where it failed."""
        flood, kept = self._flood, np.empty(len(path), np.int32)
        with flood.mover.reading() as context:
            kept = kept[: smooth_path(context, flood.graph, path, kept)]
            smooth, frames = path[kept], RouteFrame.zeros(16 * len(path))
            self._set_end_speeds(smooth)
            while True:
                own = context._replace(frames=frames[1:], counts=np.zeros_like(context.counts))
                reached = _follow(own, flood.graph, character_at(0), smooth)
                if (count := 1 + own.counts[FRAME_COUNT]) <= len(frames):
                    break
                frames = RouteFrame.zeros(count)
        if reached < len(smooth):
            return slice(kept[max(reached - 2, 0)], kept[reached] + 1)
        frames["position"][0], frames["is_on_floor"][0] = path["position"][0], True
        return Route(frames[:count].copy())

    def _remove_way_into(self, node: int) -> None:
        """Take the move or the jump by which the tree enters a node out of the graph."""
        flood, way = self._flood, self.tree.ways[node]
        if way >= len(DIRECTIONS):
            flood.links["cost"][way - len(DIRECTIONS)] = np.inf
        else:
            flood.nodes["edges"][self.tree.previous[node], way] = NO_NODE
        self.tree = flood.cheapest_paths(self._starts)

    def route_to(self, node: int, end: Array | None = None) -> Route | None:
        """Return a route to a node and on to the near point `end`, or None if none can be run."""
        for _ in range(MAX_PATH_ATTEMPTS):
            if self.tree.costs[node] == np.inf:
                break
            path, served = self._waypoints(nodes_along(self.tree, node), end)
            result = self._run(path)
            if isinstance(result, Route):
                return result
            suspects = set(served[result].tolist())
            if not suspects <= self._pinned:
                reach, position = 4 * self._flood.player.radius, path["position"][result.stop - 1]
                self._pinned |= suspects | {
                    *self._flood.nodes_near(position, reach, reach).tolist()
                }
            elif end is not None and result.stop == len(path):
                end = None
            else:
                self._remove_way_into(served[result.stop - 1])
        return None


def centre_line(flood: FloodFill, route: Route) -> Array:
    """Return a polyline of the capsule's centre along a route, whose legs touch nothing.

    It is simplified by Ramer, Douglas and Peucker's method, which here also splits a blocked leg.
    """
    player, is_crouching = flood.player, route.frames["crouch"]
    heights = np.where(is_crouching, player.least_height, player.height)
    points = route.positions + np.outer(heights / 2, (0, 0, 1))
    capsule = flood.mover.capsules[CROUCHING]

    def is_blocked(starts: Array, ends: Array) -> Array:
        return flood.world.trace_test_batch(starts, ends, capsule, channel=flood.channel)

    kept = np.unique([0, len(points) - 1])
    firsts, lasts = kept[:-1], kept[1:]
    while len(firsts := firsts[is_long := lasts - firsts > 1]):
        lasts = lasts[is_long]
        legs = np.repeat(np.arange(len(firsts)), lasts - firsts - 1)
        rows = firsts[legs] + 1 + np.arange(len(legs)) - np.searchsorted(legs, legs)
        chords, offsets = (
            (points[lasts] - points[firsts])[legs],
            points[rows] - points[firsts[legs]],
        )
        along = (offsets * chords).sum(axis=1) / np.maximum(
            (chords**2).sum(axis=1), CHARACTER_SKIN**2
        )
        errors = np.linalg.norm(offsets - along.clip(0, 1)[:, None] * chords, axis=1)
        worst = np.lexsort((-errors, legs))[np.searchsorted(legs, np.arange(len(firsts)))]
        is_split = (errors[worst] > PATH_TOLERANCE) | is_blocked(points[firsts], points[lasts])
        middles = rows[worst[is_split]]
        kept = np.union1d(kept, middles)
        firsts, lasts = np.append(firsts[is_split], middles), np.append(middles, lasts[is_split])
    line = points[kept]
    # Within one tick the capsule may round an edge: up and over, or out and down.
    rows = np.flatnonzero(is_blocked(line[:-1], line[1:]))
    is_rising = (line[rows + 1, 2] > line[rows, 2])[:, None]
    corners = np.where(is_rising, line[rows], line[rows + 1])
    corners[:, 2] = np.maximum(line[rows, 2], line[rows + 1, 2])
    return np.array(np.insert(line, rows + 1, corners, axis=0))
