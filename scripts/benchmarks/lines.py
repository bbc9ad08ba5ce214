"""Line traces on whole levels, beside Embree and Blender's own."""

from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from embreex import mesh_construction, rtcore_scene
from mathutils.bvhtree import BVHTree

from hitscan.core import Mesh, World, set_thread_count

from .levels import directions, open_level, scene_triangles, torus
from .report import Report, race

RAYS, LOOP_RAYS = 1_000_000, 50_000
SAME_DISTANCE = 1e-3


def _loop(call: Callable[..., Any], *columns: list[Any]) -> Callable[[], Any]:
    return lambda: deque(map(call, *columns), maxlen=0)


def on_one_thread(call: Callable[[], Any]) -> None:
    """Call with batches held to one thread."""
    set_thread_count(1)
    call()
    set_thread_count(None)


def _level(report: Report, path: Path | None) -> None:
    name, scene = open_level(path), bpy.context.scene
    world, depsgraph = scene.hitscan.world(), bpy.context.evaluated_depsgraph_get()
    vertices, triangles = scene_triangles()
    report.table(f"Lines on {name}: {len(triangles):,} triangles, {len(world.bodies)} bodies")

    rng, lower, upper = np.random.default_rng(0), vertices.min(axis=0), vertices.max(axis=0)
    origins = rng.uniform(lower, upper, (RAYS, 3)).astype(np.float32)
    aims = directions(RAYS, rng).astype(np.float32)
    starts = origins.astype(float)
    ends = starts + aims.astype(float) * 2 * np.linalg.norm(upper - lower)
    embree = rtcore_scene.EmbreeScene()
    mesh_construction.TriangleMesh(embree, vertices, triangles)
    polygons = vertices.tolist(), triangles.tolist()
    tree = BVHTree.FromPolygons(*polygons, all_triangles=True)
    few_starts, few_ends, few_aims = (each[:LOOP_RAYS].tolist() for each in (starts, ends, aims))

    theirs, ours = embree.run(origins, aims, output=1), world.trace_batch(starts, ends)
    hit = theirs["primID"] >= 0
    near = np.abs(theirs["tfar"] - ours.distance) < SAME_DISTANCE
    same = np.mean((hit == ours.blocking_hit) & (near | ~hit))
    result = f"{same:.4%} ({hit.mean():.0%} hit)"
    report.answer("Rays that agree with Embree", result, "99.99%", right=same >= 0.9999)
    del theirs, ours

    peer, every, one, looped, single, scene_single = race(
        lambda: embree.run(origins, aims, output=1),
        lambda: world.trace_batch(starts, ends),
        lambda: on_one_thread(lambda: world.trace_batch(starts, ends)),
        _loop(tree.ray_cast, few_starts, few_aims),
        _loop(world.trace, few_starts, few_ends),
        _loop(scene.ray_cast, [depsgraph] * LOOP_RAYS, few_starts, few_aims),
    )
    for measure, seconds, target in (("all cores", every, "1x"), ("one thread", one, "")):
        rates = f"{RAYS / seconds / 1e6:.1f} against {RAYS / peer / 1e6:.1f} million a second"
        result = f"{peer / seconds:.2f}x ({rates})"
        met = not target or seconds <= peer
        report.row(f"`trace_batch`, {measure}, against Embree's rate", result, target, met=met)
    ratio = looped * RAYS / LOOP_RAYS / every
    report.row(
        "`trace_batch` against a `BVHTree.ray_cast` loop", f"{ratio:.1f}x", "10x", met=ratio >= 10
    )
    each, ratio = 1e6 / LOOP_RAYS, single / scene_single
    result = f"{ratio:.2f} ({single * each:.1f} against {scene_single * each:.1f} µs)"
    report.row("One `trace`'s time over `Scene.ray_cast`'s", result, "at most 1", met=ratio <= 1)

    built, peer = race(
        lambda: Mesh(vertices, triangles),
        lambda: BVHTree.FromPolygons(*polygons, all_triangles=True),
    )
    result = f"{built / peer:.2f} ({built * 1e3:.1f} against {peer * 1e3:.1f} ms)"
    report.row(
        "Build time over `BVHTree.FromPolygons`'s", result, "at most 2", met=built <= 2 * peer
    )
    size = world.tree_statistics()
    each = size.memory / size.triangles
    report.row("Bytes a distinct triangle", f"{each:.0f}", "at most 120", met=each <= 120)


def _watertight(report: Report) -> None:
    report.table("Rays from inside a closed mesh")
    vertices, triangles = torus(100_000)
    rng, count = np.random.default_rng(0), RAYS // 3 + 1
    a, b, _ = vertices[rng.choice(triangles, count)].astype(float).transpose(1, 0, 2)
    targets = np.vstack([a, a + rng.random((count, 1)) * (b - a), a + directions(count, rng)])
    core = 3 * (a * (1, 1, 0)) / np.linalg.norm(a[:, :2], axis=1, keepdims=True)
    starts = np.tile(core, (3, 1)) + 0.5 * directions(3 * count, rng)
    away = targets - starts
    world = World()
    world.add(Mesh(vertices, triangles))
    hits = world.trace_batch(
        starts, starts + 20 * away / np.linalg.norm(away, axis=1, keepdims=True)
    )
    escaped = np.count_nonzero(~hits.blocking_hit)
    measure = "Escapes of a million: a third each at vertices, at edges and at random"
    report.answer(measure, f"{escaped}", "0", right=escaped == 0)


def run(report: Report, paths: list[Path | None]) -> None:
    """Run on each level."""
    for path in paths:
        _level(report, path)
    _watertight(report)
