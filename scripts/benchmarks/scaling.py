"""Measures how building a world scales with its triangles and instances, and one move's cost."""

import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import bpy
import numpy as np

from hitscan.core import Mesh, World
from hitscan.scene.common import caches
from hitscan.scene.sync.mirror import mirror_of

from .levels import reset_file, torus
from .report import BenchmarkReport, best_times

MAX_GROWTH = 15
"""The factor by which time or memory may grow for ten times the input. n log n gives about 12."""


def _time_and_memory(build: Callable[[], World]) -> tuple[float, int]:
    """Return the best time in seconds, and the peak memory in bytes, of calling `build`."""
    [seconds] = best_times(build, rounds=3)
    tracemalloc.start()
    build()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def _measure_triangles(count: int) -> tuple[float, int]:
    """Return the seconds and peak bytes needed to build a world of one mesh of `count`
    triangles.
    """
    arrays = torus(count)

    def build() -> World:
        world = World()
        world.add(Mesh(*arrays))
        assert abs(world.trace((3, 0, 5), (3, 0, 0)).distance - 4) < 0.11
        return world

    return _time_and_memory(build)


def _new_file_with_crate() -> bpy.types.Object:
    reset_file()
    bpy.ops.mesh.primitive_cube_add(size=1)
    return bpy.context.object


def _measure_instances(count: int) -> tuple[float, int]:
    """Return the seconds and peak bytes needed to read a scene of `count` instances."""
    crate, points = _new_file_with_crate(), bpy.data.meshes.new("Points")
    points.from_pydata(
        [(2 * (index % 300), 2 * (index // 300), 0) for index in range(count)], [], []
    )
    crate.parent = bpy.data.objects.new("Points", points)
    crate.parent.instance_type = "VERTS"
    bpy.context.collection.objects.link(crate.parent)

    def build() -> World:
        caches.clear_all()
        world = bpy.context.scene.hitscan.world()
        assert world.trace((10, 2, 5), (10, 2, 0)).item == 305
        return world

    return _time_and_memory(build)


def _report_one_move(report: BenchmarkReport) -> None:
    """Report the time to move one object of 10,000 and trace, relative to reading them all."""
    mesh, scene = _new_file_with_crate().data, bpy.context.scene
    for index in range(1, 10_000):
        crate = bpy.data.objects.new(f"Crate {index:05}", mesh)
        crate.location = 2 * (index % 100), 2 * (index // 100), 0
        scene.collection.objects.link(crate)
    [full] = best_times(lambda: mirror_of(scene, rebuild=True), rounds=3)
    times = []
    for height in np.linspace(0.1, 1, 15):
        crate.location.z = height
        started = time.perf_counter()
        hit = scene.hitscan.world().trace((198, 198, 9), (198, 198, 0))
        times.append(time.perf_counter() - started)
        assert abs(hit.impact_point[2] - height - 0.5) < 1e-6
    moved = float(np.median(times))
    result = f"{moved / full:.3f} ({moved * 1e3:.1f} against {full * 1e3:.0f} ms)"
    measure = "Moving one object of 10,000 and tracing, over a full read"
    report.add_row(measure, result, "under 0.1", met=moved < full / 10)


def run(report: BenchmarkReport, _paths: list[Path | None]) -> None:
    """Report the growth in time and memory for ten times the input, on generated scenes."""
    report.start_table("Large scenes")
    for noun, cost, count in (
        ("triangles", _measure_triangles, 5_000_000),
        ("instances", _measure_instances, 100_000),
    ):
        (small_time, small_peak), (seconds, peak) = cost(count // 10), cost(count)
        growth = seconds / small_time, peak / small_peak
        result = f"time {growth[0]:.1f}x ({seconds:.1f} s), "
        result += f"peak memory {growth[1]:.1f}x ({peak / 1e6:.0f} MB)"
        measure = f"{count:,} {noun} against a tenth as many"
        report.add_row(measure, result, "about 10x", met=max(growth) <= MAX_GROWTH)
    _report_one_move(report)
