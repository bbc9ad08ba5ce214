"""Compares batches of rays with Embree's, one thread against one."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from embreex import mesh_construction, rtcore_scene

from hitscan.core import Mesh, World

from .levels import open_level, random_directions, scene_triangles, torus
from .lines import SAME_DISTANCE, on_one_thread
from .report import BenchmarkReport, best_times

_SIDE, _INSTANCES = 1000, 10_000
"""The pixels along a camera's picture, whose square is the number of rays of every kind."""
_RAYS_IN_FAN = 1000


def _kinds_of_ray(vertices: np.ndarray) -> Iterator[tuple[str, float, np.ndarray, np.ndarray]]:
    """Yield each kind's name, its target, and its origins and unit directions in float32."""
    rng, lower, upper = np.random.default_rng(0), vertices.min(axis=0), vertices.max(axis=0)
    places = rng.uniform(lower, upper, (_SIDE**2, 3))
    across, up = np.meshgrid(np.linspace(-1, 1, _SIDE), np.linspace(0.4, -0.8, _SIDE))
    pixels = np.column_stack([across.ravel(), np.ones(_SIDE**2), up.ravel()])
    eye = np.tile(lower + (upper - lower) * (0.6, 0.2, 0.6), (_SIDE**2, 1))
    angles = np.arange(_SIDE**2) * 2 * np.pi / _RAYS_IN_FAN
    spokes = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    for name, target, origins, directions in (
        ("Scattered", 1.1, places, random_directions(_SIDE**2, rng)),
        ("Camera", 1.5, eye, pixels / np.linalg.norm(pixels, axis=1, keepdims=True)),
        ("Fan", 1.5, places[::_RAYS_IN_FAN].repeat(_RAYS_IN_FAN, axis=0), spokes),
    ):
        yield name, target, origins.astype(np.float32), directions.astype(np.float32)


def _nearest(world: World, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, ...]:
    hits = world.trace_batch(starts, ends)
    return hits.blocking_hit, hits.distance, hits.face_index, hits.impact_normal


def _report_rate(report: BenchmarkReport, measure: str, target: float, *runners: Any) -> None:
    """Report Hitscan's rate on one thread over Embree's. `runners` are Embree's and Hitscan's."""
    peer, ours = best_times(runners[0], partial(on_one_thread, runners[1]), rounds=5)
    result = f"{peer / ours:.2f} ({1 / ours:.1f} against {1 / peer:.1f} million a second)"
    report.add_row(measure, result, f"{target}", met=peer / ours >= target)


def _report_world(
    report: BenchmarkReport, name: str, world: World, vertices: np.ndarray, triangles: np.ndarray
) -> None:
    """Report each kind of ray in a world. Embree gets all its triangles as one mesh."""
    report.start_table(f"Rays on {name}, one thread against one: {len(triangles):,} triangles")
    embree = rtcore_scene.EmbreeScene()
    mesh_construction.TriangleMesh(embree, vertices, triangles)
    for kind, target, origins, directions in _kinds_of_ray(vertices):
        starts = origins.astype(float)
        ends = starts + directions.astype(float) * 2 * np.linalg.norm(np.ptp(vertices, axis=0))
        peer = partial(embree.run, origins, directions)
        theirs, (is_hit, distances, *_) = peer(output=1), _nearest(world, starts, ends)
        is_near = np.abs(theirs["tfar"] - distances) < SAME_DISTANCE
        same = np.mean((is_hit == (theirs["primID"] >= 0)) & (is_near | ~is_hit))
        result = f"{same:.4%} ({is_hit.mean():.0%} hit)"
        report.add_check(f"{kind} rays that agree", result, "99.99%", correct=same >= 0.9999)
        ours = partial(_nearest, world, starts, ends)
        _report_rate(report, f"{kind}, nearest hit", target, partial(peer, output=1), ours)
        if kind == "Scattered":
            test = partial(world.trace_test_batch, starts, ends)
            wrong = np.count_nonzero(test() != is_hit)
            report.add_check("Yes/no rays that differ", f"{wrong}", "0", correct=not wrong)
            _report_rate(report, f"{kind}, yes/no", 1.0, partial(peer, query="OCCLUDED"), test)


def _instances() -> tuple[World, np.ndarray, np.ndarray]:
    """Return a field of turned copies of one ring, and the same as one mesh."""
    rng, world, (vertices, triangles) = np.random.default_rng(1), World(), torus(200)
    mesh, placed = Mesh(vertices, triangles), []
    for place in rng.uniform(0, (250, 250, 10), (_INSTANCES, 3)):
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = np.linalg.qr(rng.normal(size=(3, 3)))[0] / 4, place
        world.add(mesh, matrix=matrix)
        placed.append(vertices @ matrix[:3, :3].T + place)
    shifts = len(vertices) * np.arange(_INSTANCES, dtype=np.int32)[:, None, None]
    return world, np.vstack(placed).astype(np.float32), (triangles + shifts).reshape(-1, 3)


def run(report: BenchmarkReport, paths: list[Path | None]) -> None:
    """Run the ray benchmarks on each level, and on a world of many instances."""
    for path in paths:
        name = open_level(path)
        _report_world(report, name, bpy.context.scene.hitscan.world(), *scene_triangles())
    _report_world(report, f"{_INSTANCES:,} instances", *_instances())
