"""Times the walk test on whole levels, beside Rapier making the same capsule sweeps."""

import functools
from collections import deque
from itertools import repeat
from pathlib import Path

import bpy
import numpy as np
import rapier3d as rapier

from hitscan.core import Player, World, walk_level
from hitscan.core.checks.walking.flood_fill import FloodFill
from hitscan.core.checks.walking.walk import run_walk_test
from hitscan.defaults import DEFAULT_SPACING, PLAYER_PRESETS
from reference import replay
from reference.random_walks import random_walk

from .levels import open_level, scene_triangles
from .lines import on_one_thread
from .report import BenchmarkReport, best_times

_MIN_STOREY_AREA = 30
"""The square metres of level floor that one height must have to count as a storey."""
_RANDOM_STEPS = 100_000


def storey_goals(world: World, corners: np.ndarray, player: Player) -> dict[str, np.ndarray]:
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
    goals = storey_goals(world, vertices[triangles].astype(float), player)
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
    report.add_row("Goals that are reached without a jump", f"{len(walk.paths)} of {len(goals)}")
    segments = sum(len(each) - 1 for each in walk.paths.values())
    collisions = sum(replay.collisions(vertices, triangles, player, e) for e in walk.paths.values())
    report.add_check(
        "Legs of the paths that collide, in Rapier and in the slow reference",
        f"{collisions} of {segments}",
        "0",
        correct=not collisions,
    )


def _report_jumps(report: BenchmarkReport) -> None:
    """Walk the open level with jumps, and report its coverage and its time over that without."""
    world, (vertices, triangles) = bpy.context.scene.hitscan.world(), scene_triangles()
    goals = storey_goals(world, vertices[triangles].astype(float), Player())
    starts, storeys = {"Start": next(iter(goals.values()))}, {name.split()[0] for name in goals}
    players = Player(), *(Player.of(engine, jumps=True) for engine in ("unreal", "godot"))
    walks = [functools.partial(walk_level, world, starts, goals, each) for each in players]
    plain, *times = best_times(*walks, rounds=2)
    for player, walk, seconds in zip(players[1:], walks[1:], times, strict=True):
        found = walk()
        missed = sorted(storeys - {name.split()[0] for name in found.paths}, key=float)
        result = f"{found.area:,.0f} m² in {seconds:.1f} s, {seconds / plain:.1f} times the walk's"
        report.add_row(f"With {player.engine}'s jumps", result)
        result = (
            f"{len(storeys) - len(missed)} of {len(storeys)}; not {', '.join(missed) or 'none'}"
        )
        report.add_row("Storeys with a goal that is reached", result, "all", met=not missed)


def _report_random_steps(report: BenchmarkReport) -> None:
    """Drive each engine's player at random on the open level, and report what went wrong."""
    world, (vertices, triangles) = bpy.context.scene.hitscan.world(), scene_triangles()
    corners = vertices[triangles].astype(float)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    floors = corners[normals[:, 2] > 0.7 * np.linalg.norm(normals, axis=1)].mean(axis=1)
    for engine in PLAYER_PRESETS:
        passed, stuck = random_walk(world, Player.of(engine, jumps=True), floors, _RANDOM_STEPS)
        report.add_check(
            f"In {_RANDOM_STEPS:,} random steps of {engine}'s player",
            f"{len(passed)} through a surface, {len(stuck)} stuck {passed[:3] + stuck[:3] or ''}",
            "0",
            correct=not (passed or stuck),
        )


def run_at_random(report: BenchmarkReport, paths: list[Path | None]) -> None:
    """Drive the character at random on each level, from all over its floors."""
    for path in paths:
        report.start_table(f"The character on {open_level(path)}")
        _report_random_steps(report)


def run(report: BenchmarkReport, paths: list[Path | None]) -> None:
    """Benchmark the walk test on each level, with Unreal's player and the default spacing."""
    for path in paths:
        report.start_table(f"The walk test on {open_level(path)}")
        _report_walk(report)
        _report_jumps(report)
