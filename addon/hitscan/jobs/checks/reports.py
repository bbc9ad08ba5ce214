"""A scene's results as a document, with pictures."""

import base64
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.checks.pictures import picture
from ...formats.reports.html import PICTURE_SIZE
from ...formats.reports.writing import Checked, write_report
from ...scene.lighting.images import as_jpeg
from ..work import Progress
from .running import Results, check

MOST_PICTURES = 200
"""For one file: about 5 MB."""


def check_open_file(progress: Progress) -> Results:
    """Run the checks to their end."""
    return check(bpy.context).to_end(progress)


def _rounded(values: Any) -> Any:
    return None if values is None else (np.round(values, 4) + 0.0).tolist()


def document(results: Results) -> dict[str, Any]:
    """What `hitscan check --json` prints."""
    walk = results.walk
    return {
        "counts": results.counts,
        "findings": [
            {
                "kind": each.kind,
                "title": each.title,
                "severity": "error" if each.is_error else "warning",
                "accepted": each in results.accepted,
                "message": each.message,
                "objects": each.objects,
                "position": _rounded(each.position),
                "amount": _rounded(float(each.amount)),
            }
            for each in results.findings
        ],
        "passes": results.passes,
        "audited": len(results.audit.objects) if results.audit else 0,
        "walk": walk
        and {
            "area": _rounded(walk.area),
            "spacing": walk.spacing,
            "sweeps": walk.sweep_count,
            "goals": [
                {
                    "name": name,
                    "length": _rounded(np.linalg.norm(np.diff(path[:, :2], axis=0), axis=1).sum()),
                    "path": _rounded(path),
                }
                for name, path in walk.paths.items()
            ],
        },
    }


def pictures(results: Results, progress: Progress = lambda _share: None) -> list[str | None]:
    """For the worst findings, a JPEG file in base 64; None for one that has no place."""
    shown, made = results.findings[:MOST_PICTURES], list[str | None]()
    for index, finding in enumerate(shown):
        progress(index / len(shown))
        image = (
            None
            if finding.position is None
            else picture(results.subject.world, finding, *PICTURE_SIZE)
        )
        made.append(None if image is None else base64.b64encode(as_jpeg(image)).decode())
    return made


def save_html(results: Results, path: Path) -> None:
    """The report on the open file."""
    name, is_failed = Path(bpy.data.filepath).name or "Untitled", results.counts["errors"] > 0
    write_report(
        "html",
        path,
        [Checked(name, is_failed, document(results), pictures=lambda: pictures(results))],
    )
