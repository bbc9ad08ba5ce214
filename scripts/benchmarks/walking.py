"""Times the walk test on whole levels, beside Rapier making the same capsule sweeps."""

from collections import deque
from itertools import repeat
from pathlib import Path

import bpy
import numpy as np
import rapier3d as rapier

from hitscan.core import Player, World, walk_level
from hitscan.core.checks.walking.flood_fill import FloodFill
from hitscan.core.checks.walking.walk import run_walk_test
from hitscan.defaults import DEFAULT_SPACING
from reference import replay

from .levels import open_level, scene_triangles
from .lines import on_one_thread
from .report import BenchmarkReport, best_times

_MIN_STOREY_AREA = 30
"""The square metres of level floor that one height must have to count as a storey."""


def _storey_goals(world: World, corners: np.ndarray, player: Player) -> dict[str, np.ndarray]:
    """Return the westmost and eastmost points of each storey at which the player fits.

    The keys are names such as "3 m west". The storey with the largest area comes first.
    """
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    centroids, areas = corners.mean(axis=1), normals[:, 2] / 2
    centres = centroids + (0, 0, player.height / 2 + 0.05)
    is_floor = normals[:, 2] > 0.999 * np.linalg.norm(normals, axis=1)
    is_floor &= ~world.trace_batch(centres, centres, player.capsule).blocking_hit
    heights = np.where(is_floor, centroids[:, 2].round(), np.nan)
    floors = [np.flatnonzero(heights == each) for each in np.unique(heights[is_floor])]
    return {
        f"{heights[rows[0]] + 0.0:g} m {side}": centroids[rows[end(centroids[rows, 0])]]
        for rows in sorted(floors, key=lambda rows: -areas[rows].sum())
        if areas[rows].sum() >= _MIN_STOREY_AREA
        for side, end in (("west", np.argmin), ("east", np.argmax))
    }


def _report_walk(report: BenchmarkReport) -> None:
    """Walk the open level, and report its coverage, its speed and whether its paths collide."""
    world, player = bpy.context.scene.hitscan.world(), Player()
    vertices, triangles = scene_triangles()
    goals = _storey_goals(world, vertices[triangles].astype(float), player)
    starts = {"Start": next(iter(goals.values()))}
    flood = FloodFill(world, player, DEFAULT_SPACING, "Pawn", logs=True)
    walk = run_walk_test(flood, starts, goals, lambda _share: None)
    log, upright = np.concatenate(flood.logs or []), rapier.Rotation3(1, 0, 0, 0)
    poses = [rapier.Isometry3(tuple(each), upright) for each in log["start"].tolist()]
    displacements = [rapier.Vec3(*each) for each in (log["end"] - log["start"]).tolist()]
    peer = replay.rapier_world(vertices, triangles)
    options = rapier.ShapeCastOptions(1.0, compute_impact_geometry_on_penetration=False)
    rest = repeat(replay.rapier_capsule(player)), repeat(options)

    def ours() -> None:
        walk_level(world, starts, goals)

    all_threads, one_thread, theirs = best_times(
        ours,
        lambda: on_one_thread(ours),
        lambda: deque(map(peer.query_pipeline.cast_shape, poses, displacements, *rest), 0),
        rounds=3,
    )
    report.add_row("Covered", f"{walk.area:,.0f} m², in {len(log):,} sweeps")
    result = f"{theirs / all_threads:.1f} ({all_threads:.2f} s to {theirs:.1f} s)"
    report.add_row(
        "Times faster than Rapier's sweeps alone", result, "5", met=theirs >= 5 * all_threads
    )
    report.add_row("The same, on one thread", f"{theirs / one_thread:.1f}")
    storeys, reached = ({name.split()[0] for name in names} for names in (goals, walk.paths))
    result = f"{len(reached)} of {len(storeys)}"
    report.add_row("Storeys with a goal that is reached", result, "all", met=reached == storeys)
    report.add_row("Goals out of reach", ", ".join(sorted(goals.keys() - walk.paths)) or "none")
    segments = sum(len(each) - 1 for each in walk.paths.values())
    blocked = (replay.blocked_segments(vertices, triangles, player, e) for e in walk.paths.values())
    collisions = sum(len([*each]) for each in blocked)
    report.add_check(
        "Legs of the paths that collide in Rapier",
        f"{collisions} of {segments}",
        "0",
        correct=not collisions,
    )


def run(report: BenchmarkReport, paths: list[Path | None]) -> None:
    """Benchmark the walk test on each level, with Unreal's player and the default spacing."""
    for path in paths:
        report.start_table(f"The walk test on {open_level(path)}")
        _report_walk(report)
