"""Replaying the walk test's paths and the kept routes with Godot's real CharacterBody3D."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ....core import Finding, InputError, Player, Route, World
from ....core.character.route import tracking_of
from ....core.checks.findings import VIEW_RADIUS
from ....core.settings import CHARACTER_TICK, ROUTE_PATIENCE
from ....formats.export.godot_files.layers import GodotLayers
from ....formats.export.godot_files.player_scene import PLAYER_SCRIPT, player_properties
from ....tasks import Progress, ignore_progress
from .program import GodotProject, last_words

_SCRIPT = Path(__file__).with_name("replay_routes.gd")
_SECONDS_PER_FRAME = 0.005
"""The time that Godot gets beyond its base limit, for each frame of a route."""


class Run(NamedTuple):
    """A route to replay."""

    name: str
    """The name of its goal, or of its own object."""
    label: str
    """What it is called in a message, such as "the path to 'Exit'"."""
    route: Route


class Runs(NamedTuple):
    """The routes to replay, with their player and the channel that blocks it."""

    runs: list[Run]
    player: Player
    channel: str


def _rows(route: Route) -> list[list[float]]:
    """Return a route's frames as the script reads them, in Godot's axes."""
    frames, (x, y, z) = route.frames, route.positions.T
    sticks, buttons = (
        frames["stick"] * (1, -1),
        (frames["jump"], frames["crouch"], frames["sprint"]),
    )
    return np.column_stack([x, z, -y, sticks, *buttons]).round(5).tolist()


def replay_in_godot(
    project: GodotProject,
    scene: Path,
    world: World,
    runs: Runs,
    extra_seconds: float = 0,
    progress: Progress = ignore_progress,
) -> list[int]:
    """Return the last frame of each route at which Godot's body is on course; -1 if it arrives.

    `scene` is an imported file in the project, which was exported from `world`.
    """
    routes, (gain, slack) = [each.route for each in runs.runs], tracking_of(runs.player)
    mask = GodotLayers(world.collision).mask_of(world.collision.channel(runs.channel))
    job = {
        "scene": project.resource_path(scene),
        "player": player_properties(runs.player, mask),
        "routes": [*map(_rows, routes)],
        "tick": CHARACTER_TICK,
        "patience": ROUTE_PATIENCE,
        "gain": gain,
        "slack": slack,
    }
    (project.folder / "routes.json").write_text(json.dumps(job), encoding="ascii")
    for script in (_SCRIPT, PLAYER_SCRIPT):
        shutil.copyfile(script, project.folder / script.name)
    (path := project.folder / "arrivals.json").unlink(missing_ok=True)
    counts = [len(each.frames) for each in routes]
    frames = 3 * max(counts) + round(10 * ROUTE_PATIENCE / CHARACTER_TICK)
    seconds = extra_seconds + _SECONDS_PER_FRAME * sum(counts)
    output = project.run_script(_SCRIPT.name, frames, seconds, progress, task="replay the paths")
    try:
        return [
            min(int(e), n - 1) for e, n in zip(json.loads(path.read_bytes()), counts, strict=True)
        ]
    except (OSError, ValueError, TypeError):
        raise InputError(f"Godot gave no answers for the paths{last_words(output)}") from None


def unfinished_findings(runs: Runs, ends: list[int]) -> list[Finding]:
    """Return a finding for each run that Godot's character did not finish.

    It is only a warning for a player with another engine's rules, which Godot cannot quite follow.
    """
    player, findings = runs.player, []
    for (name, label, route), end in zip(runs.runs, ends, strict=True):
        if end >= 0:
            message = f"Godot's character is stopped on {label}, after {end * CHARACTER_TICK:.1f} s"
            findings.append(
                Finding(
                    "godot_difference",
                    message,
                    (name,),
                    route.positions[end],
                    VIEW_RADIUS * player.height,
                    is_error=player.engine == "godot",
                    line=route.positions[: end + 1] + (0, 0, player.height / 2),
                )
            )
    return findings
