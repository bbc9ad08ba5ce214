"""Compares line traces on whole levels with Embree and with Blender's own ray casts."""

from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from embreex import mesh_construction, rtcore_scene
from mathutils.bvhtree import BVHTree

from hitscan.core import Mesh, World, set_thread_count

from .levels import open_level, random_directions, scene_triangles, torus
from .report import BenchmarkReport, best_times

RAYS, LOOP_RAYS = 1_000_000, 50_000
SAME_DISTANCE = 1e-3


def _loop(call: Callable[..., Any], *columns: list[Any]) -> Callable[[], Any]:
    """Return a function that calls `call` on each row of `columns` and discards the results."""
    return lambda: deque(map(call, *columns), maxlen=0)


def on_one_thread(call: Callable[[], Any]) -> Any:
    """Return `call()` with Hitscan limited to one thread, and then restore the default count."""
    set_thread_count(1)
    result = call()
    set_thread_count(None)
    return result


def _report_level(report: BenchmarkReport, path: Path | None) -> None:
    """Benchmark line traces beside Embree and Blender on the level in the file `path`.

    The table holds how often the hits agree, the speed, and the BVH's build time and memory. With
    no `path`, the courtyard is used.
    """
    name, scene = open_level(path), bpy.context.scene
    world, depsgraph = scene.hitscan.world(), bpy.context.evaluated_depsgraph_get()
    vertices, triangles = scene_triangles()
    report.start_table(f"Lines on {name}: {len(triangles):,} triangles, {len(world.bodies)} bodies")

    rng, lower, upper = np.random.default_rng(0), vertices.min(axis=0), vertices.max(axis=0)
    origins = rng.uniform(lower, upper, (RAYS, 3)).astype(np.float32)
    ray_directions = random_directions(RAYS, rng).astype(np.float32)
    starts = origins.astype(float)
    ends = starts + ray_directions.astype(float) * 2 * np.linalg.norm(upper - lower)
    embree = rtcore_scene.EmbreeScene()
    mesh_construction.TriangleMesh(embree, vertices, triangles)
    polygons = vertices.tolist(), triangles.tolist()
    tree = BVHTree.FromPolygons(*polygons, all_triangles=True)
    few_starts, few_ends, few_directions = (
        each[:LOOP_RAYS].tolist() for each in (starts, ends, ray_directions)
    )

    theirs, ours = embree.run(origins, ray_directions, output=1), world.trace_batch(starts, ends)
    hit = theirs["primID"] >= 0
    near = np.abs(theirs["tfar"] - ours.distance) < SAME_DISTANCE
    same = np.mean((hit == ours.blocking_hit) & (near | ~hit))
    result = f"{same:.4%} ({hit.mean():.0%} hit)"
    report.add_check("Rays that agree with Embree", result, "99.99%", correct=same >= 0.9999)
    del theirs, ours

    peer, all_threads, looped, single, scene_single = best_times(
        lambda: embree.run(origins, ray_directions, output=1),
        lambda: world.trace_batch(starts, ends),
        _loop(tree.ray_cast, few_starts, few_directions),
        _loop(world.trace, few_starts, few_ends),
        _loop(scene.ray_cast, [depsgraph] * LOOP_RAYS, few_starts, few_directions),
    )
    rates = f"{RAYS / all_threads / 1e6:.1f} against {RAYS / peer / 1e6:.1f} million a second"
    measure, result = (
        "`trace_batch`, all cores, against Embree's rate",
        f"{peer / all_threads:.2f}x",
    )
    report.add_row(measure, f"{result} ({rates})", "1x", met=all_threads <= peer)
    ratio = looped * RAYS / LOOP_RAYS / all_threads
    report.add_row(
        "`trace_batch` against a `BVHTree.ray_cast` loop", f"{ratio:.1f}x", "10x", met=ratio >= 10
    )
    each, ratio = 1e6 / LOOP_RAYS, single / scene_single
    result = f"{ratio:.2f} ({single * each:.1f} against {scene_single * each:.1f} µs)"
    report.add_row(
        "One `trace`'s time over `Scene.ray_cast`'s", result, "at most 1", met=ratio <= 1
    )

    built, peer = best_times(
        lambda: Mesh(vertices, triangles),
        lambda: BVHTree.FromPolygons(*polygons, all_triangles=True),
    )
    result = f"{built / peer:.2f} ({built * 1e3:.1f} against {peer * 1e3:.1f} ms)"
    report.add_row(
        "Build time over `BVHTree.FromPolygons`'s", result, "at most 2", met=built <= 2 * peer
    )
    size = world.tree_statistics()
    each = size.memory / size.triangles
    report.add_row("Bytes a distinct triangle", f"{each:.0f}", "at most 120", met=each <= 120)


def _report_watertightness(report: BenchmarkReport) -> None:
    """Report how many rays escape from a closed torus. Many aim at its vertices and edges."""
    report.start_table("Rays from inside a closed mesh")
    vertices, triangles = torus(100_000)
    rng, count = np.random.default_rng(0), RAYS // 3 + 1
    a, b, _ = vertices[rng.choice(triangles, count)].astype(float).transpose(1, 0, 2)
    targets = np.vstack(
        [a, a + rng.random((count, 1)) * (b - a), a + random_directions(count, rng)]
    )
    centerline = 3 * (a * (1, 1, 0)) / np.linalg.norm(a[:, :2], axis=1, keepdims=True)
    starts = np.tile(centerline, (3, 1)) + 0.5 * random_directions(3 * count, rng)
    offsets = targets - starts
    world = World()
    world.add(Mesh(vertices, triangles))
    hits = world.trace_batch(
        starts, starts + 20 * offsets / np.linalg.norm(offsets, axis=1, keepdims=True)
    )
    escaped = np.count_nonzero(~hits.blocking_hit)
    measure = "Escapes of a million: a third each at vertices, at edges and at random"
    report.add_check(measure, f"{escaped}", "0", correct=escaped == 0)


def run(report: BenchmarkReport, paths: list[Path | None]) -> None:
    """Run the line-trace benchmarks on each level, and then the watertightness test."""
    for path in paths:
        _report_level(report, path)
    _report_watertightness(report)
