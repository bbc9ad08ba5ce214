"""Auto beside V-HACD and CoACD. Errors are measured without Hitscan."""

import functools
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from mathutils.bvhtree import BVHTree

from hitscan.core import fit_auto
from hitscan.core.fitting.surfaces import Surface
from hitscan.core.fitting.wireframes import surface_of
from reference import fit_error, props

from .levels import open_level, scene_triangles
from .report import Report, race

Mesh = tuple[np.ndarray, np.ndarray]

_SAMPLES = 6000
_CRACK = 1e-3
"""Of a prop's diagonal. The peers' hulls do not quite touch, which is not held against them."""
_DENSE = 50_000
"""Triangles, from which Auto need only match V-HACD's time."""


def _props(paths: list[Path | None]) -> Iterator[tuple[str, Mesh]]:
    if paths == [None]:
        yield "table", props.arrays(*props.table())
        yield from ((make.__name__, props.arrays(make())) for make in (props.arch, props.mug))
        return
    for path in paths:
        name, (vertices, triangles) = open_level(path), scene_triangles()
        yield name, (vertices.astype(float), triangles)


def _auto(mesh: Mesh) -> list[Mesh]:
    return [Surface(*surface_of(each.shape)).moved(each.matrix) for each in fit_auto(*mesh)]


def _vhacd(mesh: Mesh, count: int) -> list[Mesh]:
    import vhacdx

    faces = np.column_stack([np.full(len(mesh[1]), 3), mesh[1]]).astype(np.uint32)
    return vhacdx.compute_vhacd(mesh[0], faces.ravel(), maxConvexHulls=count)


def _coacd(mesh: Mesh, _count: int) -> list[Mesh]:
    import coacd

    return coacd.run_coacd(coacd.Mesh(*mesh))


def _error(mesh: Mesh, colliders: list[Mesh]) -> float:
    """The larger 95th percentile, of stick-out and of stand-off, against the prop's diagonal."""
    size = np.linalg.norm(np.ptp(mesh[0], axis=0))
    tree = BVHTree.FromPolygons(mesh[0].tolist(), mesh[1].tolist())
    exposed = fit_error.exposed_points(colliders, _SAMPLES, gap=_CRACK * size)
    stand_off = [tree.find_nearest(point)[3] for point in exposed]
    stick_out = fit_error.stick_out(mesh, colliders, _SAMPLES // 2)
    return max(np.percentile(each, 95) for each in (stick_out, stand_off)) / size


def _compare(
    report: Report, paths: list[Path | None], peer: Callable[[Mesh, int], list[Mesh]], factor: int
) -> list[int]:
    counts = []
    for name, mesh in _props(paths):
        ours = _auto(mesh)
        [seconds] = race(functools.partial(_auto, mesh), rounds=3)
        started = time.perf_counter()
        theirs = peer(mesh, len(ours))
        their_seconds = time.perf_counter() - started
        error, their_error = _error(mesh, ours), _error(mesh, theirs)
        wanted, is_same_count = 1 if len(mesh[1]) > _DENSE else factor, peer is _vhacd
        report.row(
            name,
            f"{len(ours)} shapes to {len(theirs)}; error {error:.2%} to {their_error:.2%}; "
            f"{seconds:.2f} s to {their_seconds:.1f} s: {their_seconds / seconds:.1f} times faster",
            f"{wanted} times{', and no more error' if is_same_count else ''}",
            met=their_seconds >= wanted * seconds and (error <= their_error or not is_same_count),
        )
        counts.append(len(ours))
    return counts


def run(report: Report, paths: list[Path | None]) -> None:
    """Each prop beside V-HACD, which is held to as many shapes as Auto chose."""
    report.table("Auto beside V-HACD")
    median = statistics.median(_compare(report, paths, _vhacd, 3))
    report.row("Median shapes", f"{median:g}", "at most 8", met=median <= 8)


def run_beside_coacd(report: Report, paths: list[Path | None]) -> None:
    """Each prop beside CoACD with its defaults, which takes minutes."""
    report.table("Auto beside CoACD")
    _compare(report, paths, _coacd, 20)
