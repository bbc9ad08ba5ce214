"""A scene's results as a document, with pictures."""

import base64
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core import Finding
from ...core.checks import Walk
from ...core.checks.pictures import picture
from ...core.runtime.arrays import Array
from ...formats.reports.html import PICTURE_SIZE
from ...formats.reports.writing import Checked, write_report
from ...scene.lighting.images import as_jpeg
from ..common.background import Progress, ignore_progress
from .scene_checks import CheckResults, start_checks

MOST_PICTURES = 200
"""For one file: about 5 MB."""


def check_open_file(progress: Progress) -> CheckResults:
    """Run the checks to their end."""
    return start_checks(bpy.context).run_to_completion(progress)


def _rounded(values: Any) -> Any:
    return None if values is None else (np.round(values, 4) + 0.0).tolist()


def _entry(finding: Finding, results: CheckResults) -> dict[str, Any]:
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


def _goal(name: str, path: Array) -> dict[str, Any]:
    length = np.linalg.norm(np.diff(path[:, :2], axis=0), axis=1).sum()
    return {"name": name, "length": _rounded(length), "path": _rounded(path)}


def _walked(walk: Walk) -> dict[str, Any]:
    return {
        "area": _rounded(walk.area),
        "spacing": walk.spacing,
        "sweeps": walk.sweep_count,
        "goals": [_goal(name, path) for name, path in walk.paths.items()],
    }


def document(results: CheckResults) -> dict[str, Any]:
    """What `hitscan check --json` prints."""
    return {
        "counts": results.counts,
        "findings": [_entry(each, results) for each in results.findings],
        "passes": results.passes,
        "audited": len(results.audit.objects) if results.audit else 0,
        "walk": _walked(results.walk) if results.walk else None,
    }


def _picture(results: CheckResults, finding: Finding) -> str | None:
    if finding.position is None:
        return None
    image = picture(results.subject.world, finding, *PICTURE_SIZE)
    return base64.b64encode(as_jpeg(image)).decode()


def pictures(results: CheckResults, progress: Progress = ignore_progress) -> list[str | None]:
    """For the worst findings, a JPEG file in base 64; None for one that has no place."""
    shown, made = results.findings[:MOST_PICTURES], []
    for index, finding in enumerate(shown):
        progress(index / len(shown))
        made.append(_picture(results, finding))
    return made


def save_html(results: CheckResults, path: Path) -> None:
    """The report on the open file."""
    name, is_failed = Path(bpy.data.filepath).name or "Untitled", results.counts["errors"] > 0
    checked = Checked(name, is_failed, document(results), pictures=lambda: pictures(results))
    write_report("html", path, [checked])
