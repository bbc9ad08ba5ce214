"""The walk test: flood-fill a level from its starts, and find faults in the navigation graph."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from ....defaults import DEFAULT_SPACING
from ....errors import InputError
from ....wording import format_area, format_count, format_length
from ...character.player import Player
from ...geometry.inputs import (
    Numbers,
    Progress,
    as_instance,
    as_non_negative,
    as_progress,
    as_vector,
)
from ...runtime.arrays import Array
from ...runtime.groups import connected_components, indices_by_label
from ...settings import FLOOR_CLEARANCE
from ...world import World
from ..findings import Finding, cluster_points, sort_by_severity
from .flood_fill import FloodFill
from .gaps import find_gaps
from .markers import add_start_node, find_goal_node
from .nav_graph import DIRECTIONS, FALLS_OUT

_TILE = np.array([[(-1, -1, 0), (1, -1, 0), (1, 1, 0)], [(-1, -1, 0), (1, 1, 0), (-1, 1, 0)]]) / 2
_VIEW_RADIUS = 1.5
"""The radius that a view of a finding covers, in player heights."""


@dataclass(frozen=True, eq=False)
class Walk:
    """The result of `walk_level`: the reachable floor, the paths to the goals, and the findings."""

    player: Player
    spacing: float
    places: Array
    """The position of the player's feet at each node that was reached, of shape (n, 3)."""
    can_return: Array
    """For each node, whether a start or a goal can be reached from it."""
    paths: dict[str, Array] = field(default_factory=dict)
    """The path of the capsule's centre to each reached goal, as points, by the goal's name."""
    findings: list[Finding] = field(default_factory=list)
    sweep_count: int = 0

    @property
    def positions(self) -> Array:
        """The position of the player's feet at each node: another name for `places`."""
        return self.places

    @property
    def area(self) -> float:
        """The floor area that the player can reach, in square metres."""
        return len(self.places) * self.spacing**2

    def __repr__(self) -> str:
        goals = format_count(len(self.paths), "goal")
        findings = format_count(len(self.findings), "finding")
        return f"<Walk over {format_area(self.area)} to {goals}, with {findings}>"


def tile_triangles(positions: Array, size: float) -> Array:
    """Return a horizontal square of side `size` at each position, as (2n, 3, 3) triangles."""
    corners: Array = (positions[:, None, None] + size * _TILE).reshape(-1, 3, 3)
    return corners


def _foot_positions(flood: FloodFill, nodes: Array | slice) -> Array:
    """Return the position of the player's feet at the given `nodes`."""
    positions: Array = flood.nodes["position"][nodes] - (0, 0, flood.player.height / 2)
    return positions


def _floor_object(flood: FloodFill, node: int) -> tuple[str, ...]:
    """Return the name of the body that `node` stands on, as a finding's `objects`."""
    return (flood.world.body(flood.nodes["body"][node]).name,)


def _find_falls(flood: FloodFill) -> Iterator[Finding]:
    """Yield one finding for each stretch of edge where the player falls out of the world."""
    nodes, directions = np.nonzero(flood.nodes["edges"] == FALLS_OUT)
    steps = np.pad(np.array(DIRECTIONS)[directions], ((0, 0), (0, 1))) * flood.spacing
    height = flood.player.height
    edges = _foot_positions(flood, nodes) + steps
    for rows in cluster_points(edges, flood.player.radius + 2 * flood.spacing):
        ledge_nodes = np.unique(nodes[rows])
        middle = rows[np.linalg.norm(edges[rows] - edges[rows].mean(axis=0), axis=1).argmin()]
        ledge, edge = _foot_positions(flood, nodes[middle]), edges[middle]
        length, to_centre = len(ledge_nodes) * flood.spacing, (0, 0, height / 2)
        yield Finding(
            "fall",
            f"the player falls out of the world, along about {format_length(length)} of edge",
            _floor_object(flood, nodes[middle]),
            edge,
            _VIEW_RADIUS * height,
            length,
            triangles=tile_triangles(
                _foot_positions(flood, ledge_nodes) + (0, 0, flood.player.radius), flood.spacing
            ),
            line=np.array([ledge + to_centre, edge + to_centre, edge - (0, 0, 2 * height)]),
        )


def _find_pits(flood: FloodFill, can_return: Array, predecessors: Array) -> Iterator[Finding]:
    """Yield one finding for each connected region from which no start or goal can be reached."""
    trapped = np.flatnonzero(~can_return)
    rows, directions = np.nonzero(flood.nodes["edges"][trapped] >= 0)
    links = np.column_stack(
        [rows, np.searchsorted(trapped, flood.nodes["edges"][trapped[rows], directions])]
    )
    for group in indices_by_label(connected_components(len(trapped), links)):
        first, area = trapped[group[0]], len(group) * flood.spacing**2
        above, below = _foot_positions(
            flood, np.array([predecessors[first] // len(DIRECTIONS), first])
        )
        yield Finding(
            "pit",
            f"the player drops {format_length(max(above[2] - below[2], 0))} "
            f"into {format_area(area)} with no way back",
            _floor_object(flood, first),
            below + (0, 0, flood.player.radius),
            _VIEW_RADIUS * flood.player.height,
            area,
            triangles=tile_triangles(_foot_positions(flood, trapped[group]), flood.spacing),
            line=np.array([above, (*below[:2], above[2]), below]),
        )


def _unreachable_goal_finding(
    flood: FloodFill, name: str, point: Array, predecessors: Array
) -> Finding:
    """Return the finding for an unreachable goal at `point`, with a path to the nearest node."""
    offsets = _foot_positions(flood, slice(None)) - point
    nearest = int(np.linalg.norm(offsets, axis=1).argmin())
    distance = float(np.linalg.norm(offsets[nearest]))
    message = (
        f"'{name}' cannot be reached: the player gets no nearer than {format_length(distance)}"
    )
    return Finding(
        "unreachable_goal",
        message,
        (name,),
        point,
        _VIEW_RADIUS * flood.player.height,
        distance,
        line=flood.path_to(nearest, predecessors),
    )


def _finding_at_start(
    flood: FloodFill, kind: str, message: str, name: str, point: Array
) -> Finding:
    """Return a finding that is marked by a vertical line at the start marker `name`, at `point`."""
    height = flood.player.height
    upright = np.array([point, point + (0, 0, height)])
    return Finding(kind, message, (name,), point, _VIEW_RADIUS * height, line=upright)


def _as_markers(markers: Mapping[str, Numbers], noun: str) -> dict[str, Array]:
    """Validate a caller's mapping of names to points. `noun` names the argument in an error."""
    if not isinstance(markers, Mapping):
        raise InputError(f"{noun} must map names to points, not be a {type(markers).__name__}")
    return {str(name): as_vector(point, f"'{name}'") for name, point in markers.items()}


def run_walk_test(
    flood: FloodFill, starts: dict[str, Array], goals: dict[str, Array], progress: Progress
) -> Walk:
    """Fill a new `flood` from the starts, and return the reached floor, paths and findings."""
    findings, start_nodes, goal_nodes = [], {}, {}
    for name, point in starts.items():
        try:
            start_nodes[name] = add_start_node(flood, point)
        except InputError as reason:
            findings.append(
                _finding_at_start(flood, "bad_start", f"'{name}' {reason}", name, point)
            )
    flood.fill(as_progress(progress))
    predecessors = flood.shortest_path_tree([*start_nodes.values()])
    for name, point in goals.items() if start_nodes else ():
        node = find_goal_node(flood, point)
        if node is None:
            findings.append(_unreachable_goal_finding(flood, name, point, predecessors))
            continue
        goal_nodes[name], can_arrive = node, flood.can_reach([node])
        for start in (each for each, first in start_nodes.items() if not can_arrive[first]):
            message = f"'{name}' cannot be reached from '{start}'"
            findings.append(
                _finding_at_start(flood, "unreachable_goal", message, start, starts[start])
            )
    can_return = flood.can_reach([*start_nodes.values(), *goal_nodes.values()])
    findings += [
        *_find_falls(flood),
        *_find_pits(flood, can_return, predecessors),
        *find_gaps(flood),
    ]
    paths = {name: flood.path_to(node, predecessors) for name, node in goal_nodes.items()}
    return Walk(
        flood.player,
        flood.spacing,
        _foot_positions(flood, slice(None)),
        can_return,
        paths,
        sort_by_severity(findings),
        flood.sweep_count,
    )


def walk_level(
    world: World,
    starts: Mapping[str, Numbers],
    goals: Mapping[str, Numbers] | None = None,
    player: Player | None = None,
    *,
    spacing: float = DEFAULT_SPACING,
    channel: str = "Pawn",
    progress: Progress = None,
) -> Walk:
    """Find everywhere that a player can walk to from `starts`, and report the level's faults.

    `starts` and `goals` map names to points. The findings cover unreachable goals, falls out of the
    world, pits and tight gaps. The world must not change during the call. `spacing` is the
    navigation grid's cell size in metres. It is capped at 1.4 times the player's radius: any wider,
    and a wall could stand between two positions that count as one node.
    """
    world, points = as_instance(world, World, "world"), _as_markers(starts, "starts")
    player = as_instance(player or Player(), Player, "player")
    if not points:
        raise InputError("there is no start to walk from")
    if as_non_negative(spacing, "the spacing") < FLOOR_CLEARANCE:
        raise InputError(f"the spacing must be at least {FLOOR_CLEARANCE} m, not {spacing:g}")
    world.collision.channel(channel)
    flood = FloodFill(world, player, min(float(spacing), 1.4 * player.radius), channel)
    return run_walk_test(flood, points, _as_markers(goals or {}, "goals"), progress)
