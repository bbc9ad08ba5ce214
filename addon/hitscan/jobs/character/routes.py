"""Replaying a scene's kept routes, to see that each can still be finished."""

from typing import NamedTuple

from bpy.types import Context

from ...core import Finding, InputError, Player, Route, World
from ...core.character.records import RouteFrame
from ...core.checks.findings import VIEW_RADIUS
from ...core.settings import CHARACTER_TICK
from ...scene.character.routes import routes_in, world_frames
from ...scene.common.units import metres_per_unit
from ...tasks import Progress, reporting


class RouteResult(NamedTuple):
    """A kept route, and the finding that says where it is blocked if it is."""

    route: Route
    finding: Finding | None


def read_routes(context: Context) -> tuple[dict[str, Route], list[Finding]]:
    """Return the scene's routes by name, and a finding for each that cannot be read."""
    unit, routes, findings = metres_per_unit(context.scene), {}, []
    for each in routes_in(context):
        try:
            routes[each.name] = Route(world_frames(each, unit, RouteFrame.dtype))
        except InputError as error:
            findings.append(Finding("unreadable", str(error), (each.name,)))
    return routes, findings


def replay_routes(
    world: World, routes: dict[str, Route], player: Player, channel: str, progress: Progress
) -> dict[str, RouteResult]:
    """Run a character along each route, and return the results by name."""
    results = {}
    for name, route in reporting([*routes.items()], progress):
        has_arrived, frame, position, obstacle = route.replay(world, player, channel=channel)
        cause = obstacle or "the player falls, or comes down somewhere else"
        finding = Finding(
            "broken_route",
            f"'{name}' can no longer be finished: after {frame * CHARACTER_TICK:.1f} s, {cause}",
            (name, obstacle.object) if obstacle else (name,),
            obstacle.position if obstacle else position,
            VIEW_RADIUS * player.height,
            route.duration - frame * CHARACTER_TICK,
            line=route.positions[: frame + 1] + (0, 0, player.height / 2),
        )
        results[name] = RouteResult(route, None if has_arrived else finding)
    return results
