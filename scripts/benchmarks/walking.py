"""The walk test on whole levels, beside Rapier making the same sweeps."""

from collections import deque
from itertools import repeat
from pathlib import Path

import bpy
import numpy as np
import rapier3d as rapier

from hitscan.core import Player, World, walk_level
from hitscan.core.checks.walking.flood_fill import Flood
from hitscan.core.checks.walking.walk import survey
from hitscan.defaults import DEFAULT_SPACING
from reference import replay

from .levels import open_level, scene_triangles
from .lines import on_one_thread
from .report import Report, race

_LEAST_STOREY = 30
"""Square metres of level floor at one height."""


def _storeys(world: World, corners: np.ndarray, player: Player) -> dict[str, np.ndarray]:
    """The west and the east end of each, where the player has room. The widest comes first."""
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    middles, areas = corners.mean(axis=1), normals[:, 2] / 2
    centres = middles + (0, 0, player.height / 2 + 0.05)
    is_floor = normals[:, 2] > 0.999 * np.linalg.norm(normals, axis=1)
    is_floor &= ~world.trace_batch(centres, centres, player.capsule).blocking_hit
    heights = np.where(is_floor, middles[:, 2].round(), np.nan)
    floors = [np.flatnonzero(heights == each) for each in np.unique(heights[is_floor])]
    return {
        f"{heights[rows[0]] + 0.0:g} m {side}": middles[rows[end(middles[rows, 0])]]
        for rows in sorted(floors, key=lambda rows: -areas[rows].sum())
        if areas[rows].sum() >= _LEAST_STOREY
        for side, end in (("west", np.argmin), ("east", np.argmax))
    }


def _walk(report: Report) -> None:
    world, player = bpy.context.scene.hitscan.world(), Player()
    vertices, triangles = scene_triangles()
    goals = _storeys(world, vertices[triangles].astype(float), player)
    starts = {"Start": next(iter(goals.values()))}
    flood = Flood(world, player, DEFAULT_SPACING, "Pawn", logs=True)
    walk = survey(flood, starts, goals, lambda _share: None)
    log, upright = np.concatenate(flood.logs or []), rapier.Rotation3(1, 0, 0, 0)
    poses = [rapier.Isometry3(tuple(each), upright) for each in log["start"].tolist()]
    ways = [rapier.Vec3(*each) for each in (log["end"] - log["start"]).tolist()]
    peer = replay.peer_world(vertices, triangles)
    options = rapier.ShapeCastOptions(1.0, compute_impact_geometry_on_penetration=False)
    rest = repeat(replay.peer_capsule(player)), repeat(options)

    def ours() -> None:
        walk_level(world, starts, goals)

    both, one, theirs = race(
        ours,
        lambda: on_one_thread(ours),
        lambda: deque(map(peer.query_pipeline.cast_shape, poses, ways, *rest), 0),
        rounds=3,
    )
    report.row("Covered", f"{walk.area:,.0f} m², in {len(log):,} sweeps")
    result = f"{theirs / both:.1f} ({both:.2f} s to {theirs:.1f} s)"
    report.row("Times faster than Rapier's sweeps alone", result, "5", met=theirs >= 5 * both)
    report.row("The same, on one thread", f"{theirs / one:.1f}")
    storeys, reached = ({name.split()[0] for name in names} for names in (goals, walk.paths))
    result = f"{len(reached)} of {len(storeys)}"
    report.row("Storeys with a goal that is reached", result, "all", met=reached == storeys)
    report.row("Goals out of reach", ", ".join(sorted(goals.keys() - walk.paths)) or "none")
    legs = sum(len(each) - 1 for each in walk.paths.values())
    blocked = (replay.blocked_legs(vertices, triangles, player, e) for e in walk.paths.values())
    met = sum(len([*each]) for each in blocked)
    report.answer(
        "Legs of the paths that collide in Rapier", f"{met} of {legs}", "0", right=not met
    )


def run(report: Report, paths: list[Path | None]) -> None:
    """With Unreal's player, at the default spacing."""
    for path in paths:
        report.table(f"The walk test on {open_level(path)}")
        _walk(report)
