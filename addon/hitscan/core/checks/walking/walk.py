"""The walk test: flood a level from its starts, and read the faults off the moves."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from ....defaults import DEFAULT_SPACING
from ....errors import InputError
from ...character.player import Player
from ...geometry.inputs import Numbers, Progress, as_instance, as_progress, as_size, as_vector
from ...runtime.arrays import Array
from ...runtime.groups import groups_of, linked_labels
from ...settings import FLOOR_GAP
from ...wording import counted, metres, square_metres
from ...world import World
from ..findings import Finding, clusters, worst_first
from .flood_fill import Flood
from .gaps import find_gaps
from .markers import goal_spot, start_spot
from .nav_graph import FALLS, WAYS

_TILE = np.array([[(-1, -1, 0), (1, -1, 0), (1, 1, 0)], [(-1, -1, 0), (1, 1, 0), (-1, 1, 0)]]) / 2
_VIEW = 1.5
"""The radius that shows a finding, in the player's heights."""


@dataclass(frozen=True, eq=False)
class Walk:
    """Where a player got to."""

    player: Player
    spacing: float
    places: Array
    """Of the player's feet, of shape (n, 3)."""
    can_return: Array
    """For each, whether a start or a goal can be reached from it."""
    paths: dict[str, Array] = field(default_factory=dict)
    """To each goal that was reached: the corners of the way of the capsule's centre."""
    findings: list[Finding] = field(default_factory=list)
    sweep_count: int = 0

    @property
    def area(self) -> float:
        """In square metres."""
        return len(self.places) * self.spacing**2

    def __repr__(self) -> str:
        goals, findings = counted(len(self.paths), "goal"), counted(len(self.findings), "finding")
        return f"<Walk over {square_metres(self.area)} to {goals}, with {findings}>"


def tiles(places: Array, size: float) -> Array:
    """Two triangles of a level square at each place."""
    corners: Array = (places[:, None, None] + size * _TILE).reshape(-1, 3, 3)
    return corners


def _feet(flood: Flood, spots: Array | slice) -> Array:
    places: Array = flood.spots["place"][spots] - (0, 0, flood.player.height / 2)
    return places


def _floor_of(flood: Flood, spot: int) -> tuple[str, ...]:
    return (flood.world.body(flood.spots["body"][spot]).name,)


def _falls(flood: Flood) -> Iterator[Finding]:
    spots, ways = np.nonzero(flood.spots["moves"] == FALLS)
    steps = np.pad(np.array(WAYS)[ways], ((0, 0), (0, 1))) * flood.spacing
    height = flood.player.height
    edges = _feet(flood, spots) + steps
    for rows in clusters(edges, flood.player.radius + 2 * flood.spacing):
        brinks = np.unique(spots[rows])
        middle = rows[np.linalg.norm(edges[rows] - edges[rows].mean(axis=0), axis=1).argmin()]
        brink, edge = _feet(flood, spots[middle]), edges[middle]
        length, to_centre = len(brinks) * flood.spacing, (0, 0, height / 2)
        yield Finding(
            "fall",
            f"the player falls out of the world, along about {metres(length)} of edge",
            _floor_of(flood, spots[middle]),
            edge,
            _VIEW * height,
            length,
            triangles=tiles(_feet(flood, brinks) + (0, 0, flood.player.radius), flood.spacing),
            line=np.array([brink + to_centre, edge + to_centre, edge - (0, 0, 2 * height)]),
        )


def _pits(flood: Flood, can_return: Array, routes: Array) -> Iterator[Finding]:
    lost = np.flatnonzero(~can_return)
    rows, ways = np.nonzero(flood.spots["moves"][lost] >= 0)
    links = np.column_stack([rows, np.searchsorted(lost, flood.spots["moves"][lost[rows], ways])])
    for group in groups_of(linked_labels(len(lost), links)):
        first, area = lost[group[0]], len(group) * flood.spacing**2
        above, below = _feet(flood, np.array([routes[first] // len(WAYS), first]))
        yield Finding(
            "pit",
            f"the player drops {metres(max(above[2] - below[2], 0))} "
            f"into {square_metres(area)} with no way back",
            _floor_of(flood, first),
            below + (0, 0, flood.player.radius),
            _VIEW * flood.player.height,
            area,
            triangles=tiles(_feet(flood, lost[group]), flood.spacing),
            line=np.array([above, (*below[:2], above[2]), below]),
        )


def _out_of_reach(flood: Flood, name: str, point: Array, routes: Array) -> Finding:
    offsets = _feet(flood, slice(None)) - point
    nearest = int(np.linalg.norm(offsets, axis=1).argmin())
    distance = float(np.linalg.norm(offsets[nearest]))
    message = f"'{name}' cannot be reached: the player gets no nearer than {metres(distance)}"
    return Finding(
        "unreachable_goal",
        message,
        (name,),
        point,
        _VIEW * flood.player.height,
        distance,
        line=flood.path_to(nearest, routes),
    )


def _at_start(flood: Flood, kind: str, message: str, name: str, point: Array) -> Finding:
    height = flood.player.height
    upright = np.array([point, point + (0, 0, height)])
    return Finding(kind, message, (name,), point, _VIEW * height, line=upright)


def _points(markers: Mapping[str, Numbers], noun: str) -> dict[str, Array]:
    if not isinstance(markers, Mapping):
        raise InputError(f"{noun} must map names to points, not be a {type(markers).__name__}")
    return {str(name): as_vector(point, f"'{name}'") for name, point in markers.items()}


def survey(
    flood: Flood, starts: dict[str, Array], goals: dict[str, Array], progress: Progress
) -> Walk:
    """Spread a new flood, and look it over."""
    findings, begun, ends = [], {}, {}
    for name, point in starts.items():
        try:
            begun[name] = start_spot(flood, point)
        except InputError as reason:
            findings.append(_at_start(flood, "bad_start", f"'{name}' {reason}", name, point))
    flood.spread(as_progress(progress))
    routes = flood.routes([*begun.values()])
    for name, point in goals.items() if begun else ():
        spot = goal_spot(flood, point)
        if spot is None:
            findings.append(_out_of_reach(flood, name, point, routes))
            continue
        ends[name], can_arrive = spot, flood.leads_to([spot])
        for start in (each for each, first in begun.items() if not can_arrive[first]):
            message = f"'{name}' cannot be reached from '{start}'"
            findings.append(_at_start(flood, "unreachable_goal", message, start, starts[start]))
    can_return = flood.leads_to([*begun.values(), *ends.values()])
    findings += [*_falls(flood), *_pits(flood, can_return, routes), *find_gaps(flood)]
    paths = {name: flood.path_to(spot, routes) for name, spot in ends.items()}
    return Walk(
        flood.player,
        flood.spacing,
        _feet(flood, slice(None)),
        can_return,
        paths,
        worst_first(findings),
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
    """Flood a world from named points. The world must not change meanwhile.

    The spacing is at most the player's radius, times 1.4. Any wider, and a wall could stand between
    two places that count as one.
    """
    world, points = as_instance(world, World, "world"), _points(starts, "starts")
    player = as_instance(player or Player(), Player, "player")
    if not points:
        raise InputError("there is no start to walk from")
    if as_size(spacing, "the spacing") < FLOOR_GAP:
        raise InputError(f"the spacing must be at least {FLOOR_GAP} m, not {spacing:g}")
    world.collision.channel(channel)
    flood = Flood(world, player, min(float(spacing), 1.4 * player.radius), channel)
    return survey(flood, points, _points(goals or {}, "goals"), progress)
