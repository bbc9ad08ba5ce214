"""Writing a check report to a file atomically, in any of its formats."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...errors import InputError
from ..folder import OutputFolder, require_writable_file
from .checked import CheckedFile
from .html import render_html
from .junit import render_junit

__all__ = ["CheckedFile", "validate_report_path", "write_report"]

FORMAT_VERSION = 1


def _render_json(files: Sequence[CheckedFile]) -> Iterator[str]:
    rows = [
        {"file": each.name, "passed": not each.is_failed, "error": each.error} | each.document
        for each in files
    ]
    report = {"format": FORMAT_VERSION, "passed": all(row["passed"] for row in rows), "files": rows}
    yield json.dumps(report, indent=1) + "\n"


_FORMATS = {
    "html": (render_html, (".html", ".htm")),
    "junit": (render_junit, (".xml",)),
    "json": (_render_json, (".json",)),
}
"""For each kind of report, its renderer and the file suffixes that it may have."""


def validate_report_path(kind: str, path: Path) -> None:
    """Raise `InputError` if `path` is a folder, has the wrong suffix for this kind of report, or
    cannot be written. Call it before the work is done.
    """
    if path.suffix.lower() not in _FORMATS[kind][1] or path.is_dir():
        raise InputError(f"{path} must name a {_FORMATS[kind][1][0]} file")
    require_writable_file(path)


def write_report(kind: str, path: Path, files: Sequence[CheckedFile]) -> None:
    """Write a report on some checked files to `path`, atomically.

    `kind` is "html", "junit" or "json".
    """
    validate_report_path(kind, path)
    with (
        OutputFolder(path.parent).atomic_write(path.name) as draft,
        draft.open("w", encoding="utf-8") as file,
    ):
        file.writelines(_FORMATS[kind][0](files))
