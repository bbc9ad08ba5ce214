"""Compares voxel traversal with two references in Python, and voxelizing with Blender's."""

import time
from pathlib import Path

import bpy
import numpy as np

from hitscan.core import VoxelGrid, set_thread_count
from reference.voxels import POLICIES, cells_along, hard_segments, python_dda

from .levels import open_level, random_directions, reset_file, scene_triangles
from .report import BenchmarkReport, best_times

_SEGMENTS, _RAYS, _LOOP_RAYS = 100_000, 1_000_000, 10_000
_CELL_SIZE, _RAY_LENGTH = 0.1, 50.0
"""The side of a cell and the length of a ray, in metres."""


def _report_exactness(report: BenchmarkReport) -> None:
    """Report whether each traversal policy visits the cells that exact arithmetic gives."""
    report.start_table(f"Voxel policies on {_SEGMENTS:,} hard segments")
    grids = VoxelGrid(), VoxelGrid(0.1, (-3.7, 250, 0.05), ((-17, -33, -2), (1, 15, 17)))
    same = dict.fromkeys([*POLICIES, "supercover, backward"], 0)
    for index, (start, end) in enumerate(hard_segments(np.random.default_rng(0), _SEGMENTS, 3)):
        grid = grids[index % 4 == 0]
        ends = np.array([start, end], float) * grid.cell_size + grid.origin
        for policy in POLICIES:
            cells = list(map(list, cells_along(start, end, policy, grid.extent)))
            same[policy] += grid.traverse(*ends, policy).tolist() == cells
        cell_lists = (sorted(grid.traverse(*each).tolist()) for each in (ends, ends[::-1]))
        same["supercover, backward"] += next(cell_lists) == next(cell_lists)
    for name, count in same.items():
        report.add_check(f"The same cells: {name}", f"{count:,}", "all", correct=count == _SEGMENTS)


def _remesh_seconds(vertices: np.ndarray, triangles: np.ndarray) -> float:
    """Return the seconds that Blender's Voxel Remesh takes on a mesh, in a new empty file."""
    reset_file()
    mesh = bpy.data.meshes.new("Level")
    mesh.from_pydata(vertices.tolist(), [], triangles.tolist())
    mesh.remesh_voxel_size, mesh.use_remesh_preserve_attributes = _CELL_SIZE, False
    level = bpy.data.objects.new("Level", mesh)
    bpy.context.collection.objects.link(level)
    bpy.context.view_layer.objects.active = level
    started = time.perf_counter()
    bpy.ops.object.voxel_remesh()
    return time.perf_counter() - started


def _report_voxelizing(report: BenchmarkReport, path: Path | None) -> VoxelGrid:
    """Report the time and the memory of voxelizing a level, and return its grid."""
    name, mesh = open_level(path), scene_triangles()
    grid = VoxelGrid.from_mesh(*mesh, _CELL_SIZE)
    report.start_table(
        f"Voxels on {name}: {grid.cell_count:,} cells in {len(grid.chunks):,} chunks"
    )
    for each in bpy.context.scene.objects:
        each.select_set(each.type == "MESH")

    def in_blender() -> None:
        bpy.ops.hitscan.convert_to_colliders(shape="VOXELS", cell_size=_CELL_SIZE, per="SELECTION")
        bpy.context.scene.hitscan.world()

    times = best_times(lambda: VoxelGrid.from_mesh(*mesh, _CELL_SIZE).table(), in_blender, rounds=3)
    theirs = _remesh_seconds(*mesh)
    for what, ours in zip(("Voxelizing", "The whole operator"), times, strict=True):
        result = f"{ours / theirs:.3f} ({ours:.2f} s to {theirs:.1f} s)"
        report.add_row(
            f"{what}: time over Voxel Remesh's", result, "at most 0.2", met=ours <= theirs / 5
        )
    dense = 2 * np.prod(np.ptp(grid.occupied, axis=0) + 1.0)
    report.add_row(
        "Memory", f"{grid.nbytes / 1e6:.0f} MB; a dense array would take {dense / 1e6:.0f} MB"
    )
    return grid


def _report_traversal(report: BenchmarkReport, grid: VoxelGrid) -> None:
    """Report the speed of rays cast through `grid`, and their agreement with a DDA in Python."""
    rng, solid = np.random.default_rng(0), set(map(tuple, grid.solid_cells().tolist()))
    starts = rng.uniform(*grid.occupied * _CELL_SIZE, (_RAYS, 3))
    ends = starts + random_directions(_RAYS, rng) * _RAY_LENGTH
    few = list(
        zip(*((each[:_LOOP_RAYS] / _CELL_SIZE).tolist() for each in (starts, ends)), strict=True)
    )
    batch, theirs = grid.cast_batch(starts, ends), [python_dda(solid, *each) for each in few]
    ours = [
        tuple(cell) if is_hit else None
        for cell, is_hit in zip(batch.cell[:_LOOP_RAYS].tolist(), batch.blocked, strict=False)
    ]
    same = np.mean([a == b for a, b in zip(ours, theirs, strict=True)])
    result = f"{same:.2%} ({batch.blocked.mean():.0%} hit)"
    report.add_check("Rays that hit the Python DDA's cell", result, "99.9%", correct=same >= 0.999)

    def on_one_thread() -> None:
        set_thread_count(1)
        grid.cast_batch(starts, ends)
        set_thread_count(None)

    loop, all_threads, one_thread = best_times(
        lambda: [python_dda(solid, *each) for each in few],
        lambda: grid.cast_batch(starts, ends),
        on_one_thread,
        rounds=3,
    )
    loop *= _RAYS / _LOOP_RAYS
    report.add_row("Million rays a second", f"{_RAYS / all_threads / 1e6:.1f}")
    result = f"{loop / all_threads:.0f}, or {loop / one_thread:.0f} on one thread"
    report.add_row("Rate over the Python DDA's", result, "100", met=loop >= 100 * all_threads)


def run(report: BenchmarkReport, paths: list[Path | None]) -> None:
    """Voxelize each level with 10 cm cells and cast rays in it, and then check the policies."""
    for path in paths:
        _report_traversal(report, _report_voxelizing(report, path))
    _report_exactness(report)
