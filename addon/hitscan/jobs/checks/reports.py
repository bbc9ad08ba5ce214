"""The results of a scene's checks as a JSON document, as pictures, and as an HTML report."""

import base64
import dataclasses
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core import Finding, Route
from ...core.checks import Walk
from ...core.checks.pictures import render_finding
from ...core.runtime.arrays import Array
from ...formats.reports.html import PICTURE_SIZE
from ...formats.reports.writing import CheckedFile, write_report
from ...scene.lighting.images import encode_jpeg
from ...steps import Steps, map_steps
from .godot.verification import GodotOptions, GodotVerdict
from .scene_checks import CheckResults, check_scene

MAX_PICTURES = 200
"""The most pictures in the report on one file. They take about 5 MB."""


def check_open_file(
    godot: str | None = None, physics: str = "jolt", *, adopts: bool = False
) -> Steps[CheckResults]:
    """Run all the checks on the open scene, and return their results.

    With `godot`, the scene is also verified in that program, with that physics engine, and with
    `adopts` after adopting other programs' colliders.
    """
    return check_scene(bpy.context, None if godot is None else GodotOptions(godot, physics, adopts))


def _rounded(values: Any) -> Any:
    """Return a number or an array rounded to four decimals, as plain values. None stays None."""
    return None if values is None else (np.round(values, 4) + 0.0).tolist()


def _finding_entry(finding: Finding, results: CheckResults) -> dict[str, Any]:
    return {
        "kind": finding.kind,
        "title": finding.title,
        "severity": "error" if finding.is_error else "warning",
        "accepted": finding in results.accepted,
        "message": finding.message,
        "objects": finding.objects,
        "position": _rounded(finding.position),
        "amount": _rounded(float(finding.amount)),
    }


def _run_entry(route: Route) -> dict[str, Any]:
    """Return a run's time in seconds, and where the feet begin and end each jump and crouch."""
    spans = {"jumps": route.jumps, "crouches": route.crouches}
    return {"duration": _rounded(route.duration)} | {
        name: [_rounded(each[[0, -1]]) for each in own] for name, own in spans.items()
    }


def _goal_entry(name: str, path: Array, route: Route) -> dict[str, Any]:
    """Return the JSON entry for a goal that was reached. Its length is horizontal, in metres."""
    length = np.linalg.norm(np.diff(path[:, :2], axis=0), axis=1).sum()
    return {"name": name, "length": _rounded(length), "path": _rounded(path)} | _run_entry(route)


def _walk_entry(walk: Walk) -> dict[str, Any]:
    return {
        "area": _rounded(walk.area),
        "spacing": walk.spacing,
        "sweeps": walk.sweep_count,
        "goals": [_goal_entry(name, path, walk.routes[name]) for name, path in walk.paths.items()],
    }


def _godot_entry(verdict: GodotVerdict) -> dict[str, Any]:
    return {
        "version": verdict.version,
        "physics": verdict.physics,
        "rays": dataclasses.asdict(verdict.rays),
        "sweeps": dataclasses.asdict(verdict.sweeps),
        "paths": {"replayed": verdict.replayed, "arrived": verdict.arrived},
    }


def results_document(results: CheckResults) -> dict[str, Any]:
    """Return the results as the dictionary that `hitscan check --json` prints."""
    return {
        "counts": results.counts,
        "findings": [_finding_entry(each, results) for each in results.findings],
        "passes": results.passes,
        "audited": len(results.audit.objects) if results.audit else 0,
        "walk": _walk_entry(results.walk) if results.walk else None,
        "routes": [
            {"name": name, "arrived": not finding, "length": _rounded(route.length)}
            | _run_entry(route)
            for name, (route, finding) in results.routes.items()
        ],
        "godot": _godot_entry(results.godot) if results.godot else None,
    }


def _encoded_picture(results: CheckResults, finding: Finding) -> str | None:
    if finding.position is None:
        return None
    image = render_finding(results.subject.world, finding, *PICTURE_SIZE)
    return base64.b64encode(encode_jpeg(image)).decode()


def render_pictures(results: CheckResults) -> Steps[list[str | None]]:
    """Return a base-64 JPEG for each of the worst findings; None for one with no position."""
    findings = results.findings[:MAX_PICTURES]
    return map_steps("Drawing findings", lambda each: _encoded_picture(results, each), findings)


def save_html(results: CheckResults, path: Path) -> Steps[None]:
    """Write an HTML report on the open file's results to `path`."""
    name, is_failed = Path(bpy.data.filepath).name or "Untitled", results.counts["errors"] > 0
    pictures = yield from render_pictures(results)
    checked = CheckedFile(name, is_failed, results_document(results), pictures=pictures.copy)
    write_report("html", path, [checked])
