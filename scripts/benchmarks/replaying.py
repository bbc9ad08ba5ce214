"""Checks the walk test against Godot's real character: its paths on levels, and its verdicts."""

from pathlib import Path

import bpy
import numpy as np

from godot import godot_program
from hitscan import jobs
from hitscan.core import Box, Player, World, walk_level
from hitscan.jobs.checks.godot.program import scratch_project
from hitscan.jobs.checks.godot.replaying import Run, Runs, replay_in_godot
from reference import courses

from .levels import open_level, scene_triangles
from .report import BenchmarkReport
from .walking import storey_goals

_GOALS, _COURSES, _TARGET = 100, 300, 0.98
_FENCE = 40
"""How far from the start, in metres, a level is fenced in if it is too large to walk."""
_MAX_SIDE = 300


def _fence_in(world: World, centre: np.ndarray) -> None:
    """Put four high walls around a point. No path comes near them, so Godot does not need them."""
    for axis, side in ((0, -1), (0, 1), (1, -1), (1, 1)):
        offset = np.eye(3)[axis]
        world.add(Box(np.where(offset, 1, 2 * _FENCE)), position=centre + side * _FENCE * offset)


def _runs_on_open_level(world: World, player: Player) -> list[Run]:
    """Return the walk test's paths to seeded places that it says the player reaches."""
    vertices, triangles = scene_triangles()
    start = next(iter(storey_goals(world, vertices[triangles].astype(float), player).values()))
    if np.ptp(vertices, axis=0).max() > _MAX_SIDE:
        middle = np.median(vertices, axis=0)
        start = world.trace(middle + (0, 0, 1e3), middle - (0, 0, 1e3), player.capsule).location
        _fence_in(world, start)
    places = walk_level(world, {"Start": start}, None, player).places
    # Places are drawn evenly by height as well as by area, so that many need jumps.
    rng, storeys = np.random.default_rng(1), np.unique(places[:, 2].round(), return_inverse=True)[1]
    weights = 1 / len(places) + 1 / np.bincount(storeys)[storeys] / (1 + storeys.max())
    chosen = rng.choice(places, _GOALS, replace=False, p=weights / weights.sum())
    walk = walk_level(world, {"Start": start}, {str(i): e for i, e in enumerate(chosen)}, player)
    return [Run(name, name, route) for name, route in walk.routes.items()]


def _report_paths(report: BenchmarkReport, paths: list[Path | None]) -> None:
    """Report how many of the walk test's paths Godot's character finishes on each level."""
    report.start_table("The walk test's paths, replayed in Godot with Jolt")
    player, exporting, all_ends = Player.of("godot", jumps=True), jobs.export.exporting, []
    for path in paths:
        with scratch_project(godot_program()) as project:
            name, options = (
                open_level(path),
                exporting.ExportOptions("godot", project.folder, "level"),
            )
            scene = exporting.export_assets(None, options).files[0].path
            world = bpy.context.scene.hitscan.world().snapshot()
            runs = _runs_on_open_level(world, player)
            project.import_files(extra_seconds=60)
            ends = replay_in_godot(project, scene, world, Runs(runs, player, "Pawn"))
        jumps = [len(each.route.jumps) for each in runs]
        result = f"{ends.count(-1)} of {len(ends)} arrive; {np.count_nonzero(jumps)} have jumps, "
        report.add_row(f"{name}, for {_GOALS} goals", f"{result}{sum(jumps)} in all")
        all_ends += ends
    share = all_ends.count(-1) / len(all_ends)
    report.add_row(
        "Paths that arrive", f"{share:.1%} of {len(all_ends)}", "98%", met=share >= _TARGET
    )


def _report_courses(report: BenchmarkReport) -> None:
    """Report how often the walk test and Godot's own character agree on seeded obstacle courses."""
    report.start_table("Obstacle courses, beside Godot's character with Jolt")
    seeded = [courses.seeded_course(seed) for seed in range(_COURSES)]
    with scratch_project(godot_program()) as project:
        theirs = np.array(courses.godot_verdicts(project, seeded))
    ours = np.array([courses.hitscan_verdict(each) for each in seeded])
    for kind in courses.LIMITS:
        rows = np.flatnonzero([each.kind == kind for each in seeded])
        differing = ", ".join(f"{seeded[i].size:.4g}" for i in rows if ours[i] != theirs[i])
        result = (
            f"Godot finishes {theirs[rows].sum()} of {len(rows)}, and Hitscan {ours[rows].sum()}"
        )
        report.add_row(
            kind.capitalize(), result + f"; they differ at {differing}" * bool(differing)
        )
    share, false_passes = (ours == theirs).mean(), int((ours & ~theirs).sum())
    report.add_row("Verdicts that agree", f"{share:.1%} of {_COURSES}", "98%", met=share >= _TARGET)
    report.add_check(
        "Passed, though Godot cannot finish", str(false_passes), "0", correct=not false_passes
    )


def run(report: BenchmarkReport, paths: list[Path | None]) -> None:
    """Replay paths on each level, and then run the obstacle courses."""
    _report_paths(report, paths)
    _report_courses(report)
