"""Checks that the real Godot stops rays and sweeps where Hitscan does, in each exported file."""

from collections.abc import Iterator
from pathlib import Path

import bpy

from godot import godot_program
from hitscan import jobs
from hitscan.core import World
from hitscan.defaults import GODOT_PHYSICS
from hitscan.formats.export.godot_files.layers import GodotLayers
from hitscan.jobs.checks.godot.comparison import Comparison, Tally
from hitscan.jobs.checks.godot.program import scratch_project
from hitscan.jobs.checks.godot.queries import SeededQueries
from hitscan.jobs.checks.godot.verification import compare_with_godot

from .levels import open_level
from .report import BenchmarkReport

_RAYS, _SWEEPS = 20_000, 2000
_RAY_TARGET, _SWEEP_TARGET = 0.999, 0.995


def _variants(path: Path | None, *, is_prop: bool) -> Iterator[str]:
    """Open a file and yield its name. Then give a prop colliders or hitboxes, and yield again."""
    name, conversion = open_level(path), jobs.colliders.conversion
    conversion.adopt(None)
    yield name
    has_rig = any(each.type == "ARMATURE" for each in bpy.context.scene.objects)
    if is_prop:
        conversion.convert(None, conversion.FitOptions(per="bone" if has_rig else "object"))
        yield f"{name}, with {'hitboxes' if has_rig else 'colliders'}"


def _export(folder: Path) -> tuple[Path, World]:
    """Export the open scene as the panel does. Return the level's scene, and its world."""
    exporting = jobs.export.exporting
    report = exporting.export_assets(
        None, exporting.ExportOptions("godot", folder, placements="level")
    )
    if report.failures:
        raise RuntimeError(report.failures[0].message)
    return report.level.scene, bpy.context.scene.hitscan.world().snapshot()


def _share(tally: Tally) -> str:
    others = tally.fired - tally.agreed - tally.grazing
    return f"{tally.agreed / tally.fired:.3%} ({tally.grazing} graze, {others} differ)"


def _add_row(report: BenchmarkReport, name: str, physics: str, found: Comparison) -> None:
    is_met = found.rays.agreed >= _RAY_TARGET * found.rays.fired
    is_met &= physics != "jolt" or found.sweeps.agreed >= _SWEEP_TARGET * found.sweeps.fired
    target = "99.9% of rays" + ", 99.5% of sweeps" * (physics == "jolt")
    report.add_row(
        name, f"rays {_share(found.rays)}; sweeps {_share(found.sweeps)}", target, met=is_met
    )


def run(report: BenchmarkReport, paths: list[Path | None], *, level_count: int) -> None:
    """Report how often each of Godot's physics engines agrees with Hitscan on each file.

    The paths after the first `level_count` are props. None stands for the courtyard.
    """
    with scratch_project(godot_program()) as project:
        exports = {}
        for index, path in enumerate(paths):
            for name in _variants(path, is_prop=path is not None and index >= level_count):
                exports[name] = _export(project.folder / f"folder {len(exports)}")
        project.import_files(extra_seconds=10 * len(exports))
        for physics, label in GODOT_PHYSICS.items():
            project.use_physics(physics)
            report.start_table(f"Agreement with Godot {project.version()}, with {label}")
            for name, (scene, world) in exports.items():
                queries = SeededQueries(world, GodotLayers(world.collision)).batches(_RAYS, _SWEEPS)
                found = compare_with_godot(project, scene, world, [*queries])
                _add_row(report, name, physics, found)
