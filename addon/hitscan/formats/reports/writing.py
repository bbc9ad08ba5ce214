"""Writing a report, whole or not at all."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...errors import InputError
from ..folder import Folder
from .checked import Checked
from .html import html_text
from .junit import junit_text

__all__ = ["Checked", "require_place", "write_report"]

FORMAT_VERSION = 1


def _json_text(files: Sequence[Checked]) -> Iterator[str]:
    rows = [
        {"file": each.name, "passed": not each.is_failed, "error": each.error} | each.document
        for each in files
    ]
    report = {"format": FORMAT_VERSION, "passed": all(row["passed"] for row in rows), "files": rows}
    yield json.dumps(report, indent=1) + "\n"


_KINDS = {
    "html": (html_text, (".html", ".htm")),
    "junit": (junit_text, (".xml",)),
    "json": (_json_text, (".json",)),
}


def require_place(kind: str, path: Path) -> None:
    """Refuse, before any work is done, a file of another kind or one that cannot be there."""
    if path.suffix.lower() not in _KINDS[kind][1] or path.is_dir():
        raise InputError(f"{path} must name a {_KINDS[kind][1][0]} file")
    Folder(path.parent).require_writable()


def write_report(kind: str, path: Path, files: Sequence[Checked]) -> None:
    """As "html", "junit" or "json"."""
    require_place(kind, path)
    with (
        Folder(path.parent).drafting(path.name) as draft,
        draft.open("w", encoding="utf-8") as file,
    ):
        file.writelines(_KINDS[kind][0](files))
