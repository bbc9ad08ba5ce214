"""Compares Auto's colliders with V-HACD's and CoACD's. Errors are measured without Hitscan."""

import functools
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from mathutils.bvhtree import BVHTree

from hitscan.core import fit_auto
from hitscan.core.fitting.surfaces import TriangleSurface
from hitscan.core.fitting.wireframes import triangulate_shape
from reference import fit_error, props

from .levels import open_level, scene_triangles
from .report import BenchmarkReport, best_times

Mesh = tuple[np.ndarray, np.ndarray]

_SAMPLES = 6000
_GAP_FRACTION = 1e-3
"""The gap between hulls that still counts as touching, as a fraction of the prop's diagonal.

The peers' hulls do not quite touch, and that is not held against them.
"""
_DENSE_TRIANGLES = 50_000
"""The number of triangles above which Auto need only be as fast as its peer."""


def _load_props(paths: list[Path | None]) -> Iterator[tuple[str, Mesh]]:
    """Yield the name and the mesh of each file, or of three built-in props for `[None]`."""
    if paths == [None]:
        yield "table", props.arrays(*props.table())
        yield from ((make.__name__, props.arrays(make())) for make in (props.arch, props.mug))
        return
    for path in paths:
        name, (vertices, triangles) = open_level(path), scene_triangles()
        yield name, (vertices.astype(float), triangles)


def _fit_with_auto(mesh: Mesh) -> list[Mesh]:
    return [
        TriangleSurface(*triangulate_shape(each.shape)).transformed(each.matrix)
        for each in fit_auto(*mesh)
    ]


def _fit_with_vhacd(mesh: Mesh, count: int) -> list[Mesh]:
    import vhacdx

    faces = np.column_stack([np.full(len(mesh[1]), 3), mesh[1]]).astype(np.uint32)
    return vhacdx.compute_vhacd(mesh[0], faces.ravel(), maxConvexHulls=count)


def _fit_with_coacd(mesh: Mesh, _count: int) -> list[Mesh]:
    import coacd

    return coacd.run_coacd(coacd.Mesh(*mesh))


def _fit_error(mesh: Mesh, colliders: list[Mesh]) -> float:
    """Return the error of `colliders` as a fraction of the diagonal of `mesh`.

    The error is the 95th percentile of stick-out or of stand-off, whichever is larger.
    """
    size = np.linalg.norm(np.ptp(mesh[0], axis=0))
    tree = BVHTree.FromPolygons(mesh[0].tolist(), mesh[1].tolist())
    exposed = fit_error.exposed_points(colliders, _SAMPLES, gap=_GAP_FRACTION * size)
    stand_off = [tree.find_nearest(point)[3] for point in exposed]
    stick_out = fit_error.stick_out(mesh, colliders, _SAMPLES // 2)
    return max(np.percentile(each, 95) for each in (stick_out, stand_off)) / size


def _compare(
    report: BenchmarkReport,
    paths: list[Path | None],
    peer: Callable[[Mesh, int], list[Mesh]],
    factor: int,
) -> list[int]:
    """Report Auto's time and error beside `peer`'s, and return Auto's shape count for each prop.

    `factor` is how many times faster than the peer Auto is meant to be.
    """
    counts = []
    for name, mesh in _load_props(paths):
        ours = _fit_with_auto(mesh)
        [seconds] = best_times(functools.partial(_fit_with_auto, mesh), rounds=3)
        started = time.perf_counter()
        theirs = peer(mesh, len(ours))
        their_seconds = time.perf_counter() - started
        error, their_error = _fit_error(mesh, ours), _fit_error(mesh, theirs)
        target_speedup = 1 if len(mesh[1]) > _DENSE_TRIANGLES else factor
        is_same_count = peer is _fit_with_vhacd
        report.add_row(
            name,
            f"{len(ours)} shapes to {len(theirs)}; error {error:.2%} to {their_error:.2%}; "
            f"{seconds:.2f} s to {their_seconds:.1f} s: {their_seconds / seconds:.1f} times faster",
            f"{target_speedup} times{', and no more error' if is_same_count else ''}",
            met=their_seconds >= target_speedup * seconds
            and (error <= their_error or not is_same_count),
        )
        counts.append(len(ours))
    return counts


def run(report: BenchmarkReport, paths: list[Path | None]) -> None:
    """Compare Auto with V-HACD on each prop, limiting V-HACD to as many hulls as Auto made."""
    report.start_table("Auto beside V-HACD")
    median = statistics.median(_compare(report, paths, _fit_with_vhacd, 3))
    report.add_row("Median shapes", f"{median:g}", "at most 8", met=median <= 8)


def run_beside_coacd(report: BenchmarkReport, paths: list[Path | None]) -> None:
    """Compare Auto with CoACD's default settings on each prop. CoACD takes minutes."""
    report.start_table("Auto beside CoACD")
    _compare(report, paths, _fit_with_coacd, 20)
