"""The job that exports the open scene to a scratch project, and compares Godot's hits with ours."""

import functools
import json
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

import bpy
import numpy as np

from ....core import Finding, InputError, World
from ....core.runtime.arrays import Array
from ....formats.export.godot_files.layers import GodotLayers
from ....scene.sync.mirror import mirror_in_steps
from ....steps import Steps
from ....tasks import Progress, ignore_progress, on_thread, reporting
from ...colliders.conversion import adopt_in_steps
from ...export.exporting import ExportOptions, export_in_steps
from ...traces.firing import Trace
from ...traces.trace_objects import saved_traces
from .comparison import Comparison, Tally
from .program import GodotProject, last_words, scratch_project
from .queries import QueryBatch, SeededQueries, saved_queries
from .replaying import Runs, replay_in_godot, unfinished_findings

_SCRIPT = Path(__file__).with_name("fire_queries.gd")
_FRAMES = 30
_SECONDS_PER_MEGABYTE, _SECONDS_PER_BODY, _SECONDS_PER_QUERY = 5, 0.02, 0.01
"""The time that Godot gets beyond its base limit, for the size of the job."""


class GodotOptions(NamedTuple):
    """Which Godot to verify a scene in."""

    program: str
    """The path of an executable that takes Godot's arguments, or its name on PATH."""
    physics: str = "jolt"
    """A key of `GODOT_PHYSICS`."""
    adopts: bool = False
    """Whether to adopt other programs' colliders first, as `hitscan export` does. That changes the
    open scene."""


class GodotVerdict(NamedTuple):
    """How a scene's export behaved in Godot."""

    version: str
    physics: str
    rays: Tally
    sweeps: Tally
    findings: list[Finding]
    warnings: list[str]
    """The warnings of the export, which may explain the findings."""
    replayed: int = 0
    """The number of paths and routes that Godot's character was run along."""
    arrived: int = 0


def _time_for_size(project: GodotProject, world: World) -> float:
    """Return the further seconds that Godot gets to import or to load the project's models."""
    size = sum(each.stat().st_size for each in project.folder.rglob("*.glb"))
    return size / 2**20 * _SECONDS_PER_MEGABYTE + len(world.bodies) * _SECONDS_PER_BODY


def fire_in_godot(
    project: GodotProject,
    scene: Path,
    world: World,
    batches: list[QueryBatch],
    progress: Progress = ignore_progress,
) -> list[Array]:
    """Return the fraction of the way at which Godot stops each query of each batch, or -1.

    `scene` is an imported file in the project, which was exported from `world`. A batch gets fewer
    answers if Godot is slow, as GodotPhysics3D is to sweep through dense meshes.
    """
    layers, counts = GodotLayers(world.collision), [len(each.starts) for each in batches]
    limits = [
        count * _SECONDS_PER_QUERY + bool(e.names) for count, e in zip(counts, batches, strict=True)
    ]
    job = {
        "scene": project.resource_path(scene),
        "batches": [
            e.for_godot(layers, world) | {"seconds": limit}
            for e, limit in zip(batches, limits, strict=True)
        ],
    }
    (project.folder / "queries.json").write_text(json.dumps(job), encoding="ascii")
    shutil.copyfile(_SCRIPT, project.folder / _SCRIPT.name)
    (path := project.folder / "answers.json").unlink(missing_ok=True)
    seconds = _time_for_size(project, world) + sum(limits)
    output = project.run_script(_SCRIPT.name, _FRAMES, seconds, progress)
    try:
        answers = [np.array(each, float).ravel() for each in json.loads(path.read_bytes())]
    except (OSError, ValueError, TypeError):
        raise InputError(f"Godot gave no answers to the traces{last_words(output)}") from None
    fits = (0 < len(e) <= n and np.isfinite(e).all() for e, n in zip(answers, counts, strict=False))
    if len(answers) != len(batches) or not all(fits):
        raise InputError("Godot gave answers that do not fit the traces")
    return answers


def compare_with_godot(
    project: GodotProject,
    scene: Path,
    world: World,
    batches: list[QueryBatch],
    progress: Progress = ignore_progress,
) -> Comparison:
    """Fire queries in a world and in the imported `scene` that was exported from it."""
    comparison = Comparison(world)
    answers = fire_in_godot(project, scene, world, batches, progress)
    for batch, own_answers in reporting([*zip(batches, answers, strict=True)], progress):
        comparison.add(batch.take(np.arange(len(own_answers))), own_answers)
    return comparison


def _saved_traces() -> list[Trace]:
    """Return those of the open scene's saved traces that can be fired."""
    try:
        return saved_traces()[0]
    except InputError:  # there are none
        return []


def _all_queries(world: World, traces: list[Trace], progress: Progress) -> list[QueryBatch]:
    """Return the saved traces and the seeded queries, in batches that are not empty."""
    layers = GodotLayers(world.collision)
    batches = saved_queries(traces, world, layers)
    for batch in SeededQueries(world, layers).batches():
        progress(0)
        batches += [batch] if len(batch.starts) else []
    return batches


def verify_in_godot(
    options: GodotOptions,
    runs: Runs | None = None,
    while_exporting: Callable[[], AbstractContextManager[None]] = nullcontext,
) -> Steps[GodotVerdict]:
    """Export the open scene, import it in Godot, and fire the saved and the seeded traces in both.

    Then Godot's character is run along any `runs`. The export is made within the context that
    `while_exporting` returns. Raises `InputError` if Godot is missing, too old, fails or hangs, or
    if the export fails.
    """
    with scratch_project(options.program, options.physics) as project:
        version = yield from on_thread("Starting Godot", project.version, frees_scene=True)
        if options.adopts:
            yield from adopt_in_steps(None)
        export = ExportOptions("godot", project.folder, single_file="level")
        with while_exporting():
            report = yield from export_in_steps(None, export)
            mirror = yield from mirror_in_steps(bpy.context.scene)
        if report.failures:
            raise InputError(f"it cannot be verified in Godot: {report.failures[0].message}")
        traces = _saved_traces()
        world = yield from on_thread("Reading the scene", lambda _: mirror.world.snapshot())
        importing = functools.partial(project.import_files, _time_for_size(project, world))
        output = yield from on_thread("Importing in Godot", importing, frees_scene=True)
        if "SCRIPT ERROR" in output or not any(project.folder.glob(".godot/imported/*.scn")):
            raise InputError(f"Godot did not import the export{last_words(output)}")

        def compare(progress: Progress) -> tuple[Comparison, list[Finding]]:
            batches = _all_queries(world, traces, progress)
            found = compare_with_godot(project, report.files[0].path, world, batches, progress)
            return found, found.findings()

        found, findings = yield from on_thread("Tracing in Godot", compare, frees_scene=True)
        ends = []
        if runs and runs.runs:
            scene, seconds = report.files[0].path, _time_for_size(project, world)
            replay = functools.partial(replay_in_godot, project, scene, world, runs, seconds)
            ends = yield from on_thread("Walking in Godot", replay, frees_scene=True)
            findings += unfinished_findings(runs, ends)
    tallies = found.rays, found.sweeps
    return GodotVerdict(
        version, options.physics, *tallies, findings, report.warnings, len(ends), ends.count(-1)
    )
