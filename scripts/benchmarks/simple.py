"""Measures Auto at the detail Simple: its shapes, its audit, and its time beside Balanced's."""

import functools
import statistics
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import bpy

from hitscan import jobs
from hitscan.core import auto_fit, fit_auto
from hitscan.jobs.colliders.fit_tasks import FitTaskReader
from hitscan.jobs.colliders.fitters import FitOptions
from hitscan.steps import complete
from reference import props
from reference.fitting import prop

from .fitting import Mesh
from .levels import open_level
from .report import BenchmarkReport, best_times

_MAX_MEDIAN, _MIN_PRIMITIVES, _MIN_SPEEDUP = 3, 0.7, 3


def _open_each(paths: list[Path | None]) -> Iterator[None]:
    """Open each file in turn, or for `[None]`, make one scene of built-in props."""
    if paths != [None]:
        yield from (open_level(each) and None for each in paths)
        return
    bpy.ops.wm.read_homefile(use_empty=True)
    for index, solids in enumerate([props.table(), [props.arch()], [props.mug()]]):
        prop("Prop", *solids, location=(9 * index, 0, 0))
    yield


def _meshes() -> Iterator[Mesh]:
    """Yield each distinct prop of the open scene as a Z-up mesh."""
    objects = [each for each in bpy.context.scene.objects if each.type == "MESH"]
    for group in complete(FitTaskReader(FitOptions()).read_each(objects)):
        yield group.task.surface.points @ group.task.up_rotation.T, group.task.surface.triangles


def _fit_balanced(mesh: Mesh) -> None:
    """Fit at the detail Balanced, without the search for openings that Simple's time includes."""
    with mock.patch.object(auto_fit, "may_have_openings", return_value=False):
        fit_auto(*mesh)


def run(report: BenchmarkReport, paths: list[Path | None]) -> None:
    """Convert each file at the detail Simple, check it, and time the fit of each of its props."""
    counts, kinds, times, failures = [], [], [], set()
    for _ in _open_each(paths):
        for mesh in _meshes():
            fit_simple = functools.partial(fit_auto, *mesh, detail="simple")
            times.append(best_times(fit_simple, functools.partial(_fit_balanced, mesh), rounds=3))
        conversion = jobs.colliders.conversion.convert(None, FitOptions(detail="simple"))
        counts += [len(each.colliders) for each in conversion.fits]
        kinds += [each.hitscan.shape for each in conversion.colliders]
        findings = complete(jobs.checks.scene_checks.check_scene(bpy.context)).findings
        failures |= {e.objects for e in findings if e.is_error and e.kind != "flipped_faces"}
    report.start_table(f"Simple, on {len(counts)} props")
    median, primitives = statistics.median(counts), 1 - kinds.count("HULL") / len(kinds)
    report.add_row(
        "Median shapes", f"{median:g}", f"at most {_MAX_MEDIAN}", met=median <= _MAX_MEDIAN
    )
    result = f"{primitives:.0%} of {len(kinds)}"
    report.add_row(
        "Primitives", result, f"{_MIN_PRIMITIVES:.0%}", met=primitives >= _MIN_PRIMITIVES
    )
    report.add_row("Props that fail the audit", str(len(failures)), "0", met=not failures)
    simple, balanced = zip(*times, strict=True)
    speedups = {
        "all props together": sum(balanced) / sum(simple),
        "the median prop": statistics.median(slow / fast for fast, slow in times),
    }
    for name, speedup in speedups.items():
        measure, is_met = f"Times faster than Balanced: {name}", speedup >= _MIN_SPEEDUP
        report.add_row(measure, f"{speedup:.1f}", str(_MIN_SPEEDUP), met=is_met)
    result = f"{statistics.median(simple) * 1e3:.0f} ms, and {max(simple) * 1e3:.0f} ms"
    report.add_row("The median time for a prop, and the longest", result)
