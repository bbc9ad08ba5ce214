"""The walk test: flood-fill a level from its starts, and find faults in the navigation graph."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from ....defaults import DEFAULT_SPACING
from ....errors import InputError
from ....wording import format_area, format_count, format_length
from ...character.limits import jump_apex
from ...character.player import Player
from ...character.route import Route
from ...geometry.inputs import (
    Numbers,
    Progress,
    as_instance,
    as_non_negative,
    as_progress,
    as_vector,
)
from ...runtime.arrays import Array
from ...settings import EYE_HEIGHT, MIN_NAV_SPACING
from ...world import World
from ..findings import VIEW_RADIUS, Finding, sort_by_severity
from .blockages import Blockage, BlockageSearch
from .cracks import find_cracks
from .flood_fill import FloodFill
from .gaps import Gap, find_gaps, gap_finding
from .holes import find_holes, try_escapes
from .markers import add_marker_node, find_arrival
from .paths import PathFinder, centre_line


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
    routes: dict[str, Route] = field(default_factory=dict)
    """The character's run along each of `paths`, with its jumps, crouches, length and time."""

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


def _blocked_finding(
    flood: FloodFill, names: tuple[str, ...], point: Array, blockage: Blockage, paths: PathFinder
) -> Finding:
    """Return the finding for a goal at `point` that is out of reach, with the path to the obstacle.

    `names` has the goal's name, and then the start's if other starts do reach the goal.
    """
    obstacle, further = blockage.obstacle, blockage.further
    offset, top = point - flood.nodes["position"][blockage.node], flood.player.height
    offset[2] -= offset[2].clip(0, top + jump_apex(flood.player))
    distance = float(np.linalg.norm(offset))
    cause = str(obstacle or f"the player gets no nearer than {format_length(distance)}")
    if not obstacle and distance < flood.player.radius and offset[2] == 0:
        cause = "the character fails on each of the ways that seemed to lead there"
    if further:
        cause += f", and {format_count(further, 'more obstacle follows', 'more obstacles follow')}"
    origin = "".join(f" from '{each}'" for each in names[1:])
    route = paths.route_to(blockage.node)
    return Finding(
        "unreachable_goal",
        f"'{names[0]}' cannot be reached{origin}: {cause}",
        (names[-1], obstacle.object) if obstacle else names[-1:],
        obstacle.position if obstacle else point,
        VIEW_RADIUS * flood.player.height,
        float(obstacle.amount) if obstacle and obstacle.amount else distance,
        line=centre_line(flood, route) if route else np.empty((0, 3)),
    )


def _find_blocked_goals(
    flood: FloodFill,
    missed: dict[tuple[str, ...], dict[str, Array]],
    start_nodes: dict[str, int],
    gaps: list[Gap],
    progress: Callable[[float], object],
) -> Iterator[Finding]:
    """Yield a finding for each goal that is out of reach. This adds nodes to `flood`.

    `missed` has the goals' points by name, under the one start that misses them, or under no name
    if all the starts do.
    """
    search = BlockageSearch(flood, gaps, progress)
    for origin, goals in missed.items():
        starts = [start_nodes[each] for each in origin or start_nodes]
        blockages = search.find_blockages(starts, [*goals.values()])
        paths = PathFinder(flood, starts)
        for (name, point), blockage in zip(goals.items(), blockages, strict=True):
            yield _blocked_finding(flood, (name, *origin), point, blockage, paths)


def _add_starts(flood: FloodFill, starts: dict[str, Array]) -> tuple[dict[str, int], list[Finding]]:
    """Add a node for each start. Return those by name, and a finding for each bad start."""
    nodes, findings, height = {}, [], flood.player.height
    for name, point in starts.items():
        try:
            nodes[name] = add_marker_node(flood, point)
        except InputError as reason:
            upright, size = np.array([point, point + (0, 0, height)]), VIEW_RADIUS * height
            findings.append(
                Finding("bad_start", f"'{name}' {reason}", (name,), point, size, line=upright)
            )
    return nodes, findings


def _as_markers(markers: Mapping[str, Numbers], noun: str) -> dict[str, Array]:
    """Validate a caller's mapping of names to points. `noun` names the argument in an error."""
    if not isinstance(markers, Mapping):
        raise InputError(f"{noun} must map names to points, not be a {type(markers).__name__}")
    return {str(name): as_vector(point, f"'{name}'") for name, point in markers.items()}


def run_walk_test(
    flood: FloodFill, starts: dict[str, Array], goals: dict[str, Array], progress: Progress
) -> Walk:
    """Fill a new `flood` from the starts, and return the reached floor, paths and findings."""
    report = as_progress(progress)
    start_nodes, findings = _add_starts(flood, starts)
    flood.fill(lambda share: report(0.9 * share))
    try_escapes(flood, [*start_nodes.values()])
    flood.fill(lambda _share: report(0.9))
    paths, routes, goal_nodes = PathFinder(flood, [*start_nodes.values()]), {}, []
    missed: dict[tuple[str, ...], dict[str, Array]] = {}
    for name, point in goals.items() if start_nodes else ():
        report(0.9)
        arrival = find_arrival(flood, point, np.isfinite(paths.tree.costs))
        if not (arrival and (route := paths.route_to(*arrival))):
            missed.setdefault((), {})[name] = point
            continue
        routes[name] = route
        goal_nodes.append(arrival.node)
        if len(start_nodes) > 1:
            can_arrive = flood.can_reach([arrival.node])
            for start in (each for each, node in start_nodes.items() if not can_arrive[node]):
                missed.setdefault((start,), {})[name] = point
    places = flood.nodes["position"].copy()
    can_return = flood.can_reach([*start_nodes.values(), *goal_nodes])
    gaps = [*find_gaps(flood, np.arange(flood.count))]
    findings += [*find_holes(flood, can_return), *(gap_finding(flood, each) for each in gaps)]
    report(0.95)
    findings += find_cracks(flood.world, places[can_return], EYE_HEIGHT * flood.player.height)
    if missed:
        findings += _find_blocked_goals(flood, missed, start_nodes, gaps, lambda _: report(0.95))
    lines = {name: centre_line(flood, route) for name, route in routes.items()}
    findings = sort_by_severity(findings)
    return Walk(
        flood.player, flood.spacing, places, can_return, lines, findings, flood.sweep_count, routes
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
    """Find everywhere that a player can get to from `starts`, and report the level's faults.

    `starts` and `goals` map names to points. The findings cover unreachable goals, falls out of the
    world, pits, tight gaps and cracks. The world must not change during the call. `spacing` is the
    navigation grid's cell size in metres. It is capped at 1.4 times the player's radius: any wider,
    and a wall could stand between two positions that count as one node.
    """
    world, points = as_instance(world, World, "world"), _as_markers(starts, "starts")
    player = as_instance(player or Player(), Player, "player")
    if not points:
        raise InputError("there is no start to walk from")
    if as_non_negative(spacing, "the spacing") < MIN_NAV_SPACING:
        raise InputError(f"the spacing must be at least {MIN_NAV_SPACING} m, not {spacing:g}")
    world.collision.channel(channel)
    flood = FloodFill(world, player, min(float(spacing), 1.4 * player.radius), channel)
    return run_walk_test(flood, points, _as_markers(goals or {}, "goals"), progress)
