"""Bakes the shots that every Blender user makes, with Hitscan and with Blender's own simulation.

Hitscan's time is all of Bake to Keyframes on a scene that it has not read before, with default
settings and its kernels loaded. Blender's is that of baking its cache, which makes no keyframes,
with the fewest substeps at which its result is right. Each result is judged as it plays back.
"""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy

import hitscan
from reference.shots import SHOTS, EverydayShot, coins
from scenes.shots import build_shot, played_matrices

from .report import BenchmarkReport

_SUBSTEPS = 10, 20, 40, 60
"""Blender's substeps in a frame to try, from its default up. The last is timed if none is right."""
_MIN_BODIES, _TARGET = 50, 3
"""From this many bodies on, Hitscan's bake is to be this many times as fast as Blender's."""
_MIN_LIMIT, _LIMIT_FACTOR = 30.0, 5
"""Blender is stopped after this many seconds, or this many times Hitscan's time if that is longer.
On 300 coins it takes many minutes."""
_REPEAT_SECONDS, _MAX_ROUNDS = 5, 3
"""A bake is timed again, up to so many times in all, until its rounds have taken this long."""


def _best_time(
    shot: EverydayShot, bake: Callable[[], Any], substeps: int = _SUBSTEPS[0]
) -> tuple[float, list[str]]:
    """Return the least seconds that a bake of a newly built shot takes, and the result's faults.

    `substeps` is Blender's setting, which Hitscan does not use.
    """
    times: list[float] = []
    while len(times) < _MAX_ROUNDS and sum(times) < _REPEAT_SECONDS:
        bodies = build_shot(shot)
        bpy.context.scene.rigidbody_world.substeps_per_frame = substeps
        bpy.context.view_layer.update()
        started = time.perf_counter()
        bake()
        bpy.context.view_layer.update()
        times.append(time.perf_counter() - started)
    return min(times), shot.faults(played_matrices(bodies))


def time_hitscan(shot: EverydayShot) -> tuple[float, list[str]]:
    """Return the seconds that Bake to Keyframes takes for a shot, and the result's faults."""
    operators: Any = bpy.ops
    return _best_time(shot, operators.hitscan.bake_simulation)


def _play_in_blender(shot: EverydayShot, substeps: int, limit: float) -> list[str] | None:
    """Return the faults of Blender's simulation, or None if it takes over `limit` seconds."""
    bodies, scene = build_shot(shot), bpy.context.scene
    scene.rigidbody_world.substeps_per_frame, started = substeps, time.perf_counter()
    for frame in range(scene.frame_start, scene.frame_end + 1):
        scene.frame_set(frame)
        if time.perf_counter() - started > limit:
            return None
    return shot.faults(played_matrices(bodies))


def time_blender(shot: EverydayShot, limit: float) -> tuple[float, str]:
    """Return the seconds of Blender's cheapest right bake, and how it ended, in words.

    A simulation that takes over `limit` seconds is stopped, and `limit` is returned.
    """
    hitscan.unregister()  # its handlers would run at each of Blender's frames
    try:
        for substeps in _SUBSTEPS:
            if (faults := _play_in_blender(shot, substeps, limit)) is None:
                return limit, f"stopped unfinished at {substeps} substeps"
            if not faults:
                break
        seconds, faults = _best_time(shot, lambda: bpy.ops.ptcache.bake_all(bake=True), substeps)
    finally:
        hitscan.register()
    verdict = f"still wrong: {'; '.join(faults)}" if faults else "right"
    return seconds, f"at {substeps} substeps, {verdict}"


def run(report: BenchmarkReport, _paths: list[Path | None]) -> None:
    """Bake every shot, or those that the variable HITSCAN_SHOTS lists, with both programs."""
    report.start_table("Everyday shots")
    time_hitscan(coins(5))  # loads the kernels
    for name in os.environ.get("HITSCAN_SHOTS", "").replace(",", " ").split() or SHOTS:
        shot = SHOTS[name]()
        title = f"{name.replace('_', ' ').capitalize()} ({len(shot.bodies):,} bodies)"
        ours, faults = time_hitscan(shot)
        report.add_check(title, "; ".join(faults) or "right", "right", correct=not faults)
        limit = max(_MIN_LIMIT, _LIMIT_FACTOR * ours)
        theirs, verdict = time_blender(shot, limit)
        report.add_row(
            f"{title}: seconds to bake",
            f"{ours:.2f} with keys; Blender {theirs:.2f} without, {verdict}",
        )
        has_target = len(shot.bodies) >= _MIN_BODIES
        report.add_row(
            f"{title}: times faster than Blender",
            f"{'over ' * (theirs == limit)}{theirs / ours:.1f}",
            str(_TARGET) if has_target else "",
            met=theirs >= _TARGET * ours or not has_target,
        )
