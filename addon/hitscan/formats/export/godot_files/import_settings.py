"""Naming Hitscan's import script in the `.import` file that Godot keeps beside a scene.

The script's path is relative, so the export folder may lie anywhere in a project, and be moved.
"""

import contextlib
import re
from pathlib import Path

from ....errors import InputError
from ...text import read_text

IMPORT_SCRIPT = Path(__file__).with_name("hitscan_import.gd")

KEEP_FILE = '[remap]\n\nimporter="keep"\n'
"""The import settings for a file that Godot must not import, such as a CSV table."""

_NEW_SETTINGS = '[remap]\n\nimporter="scene"\nimporter_version=1\n'
_NO_SUFFIXES = "\n[params]\nnodes/use_node_type_suffixes=false\n"
"""Without this, a bone called `front_wheel` would get a VehicleWheel3D for its attachment."""
_OUR_SCRIPT = f'import_script/path="{IMPORT_SCRIPT.name}"'
_SCRIPT_LINE = re.compile(r'^[ \t]*import_script/path[ \t]*=[ \t]*"(.*)"[ \t]*$', re.MULTILINE)
_PARAMETERS = re.compile(r"^[ \t]*\[params\][ \t]*$", re.MULTILINE)


def settings_path(file: Path) -> Path:
    """Return the path of a file's import settings."""
    return file.with_name(f"{file.name}.import")


def with_import_script(settings: str) -> str:
    """Return the text of a scene's import settings with Hitscan's script, and all else kept.

    Settings that already name a script are returned as they are.
    """
    if line := _SCRIPT_LINE.search(settings):
        return settings if line[1] else _SCRIPT_LINE.sub(_OUR_SCRIPT, settings, count=1)
    settings = settings if settings.strip() else _NEW_SETTINGS + _NO_SUFFIXES
    if not _PARAMETERS.search(settings):
        settings += "\n[params]\n"
    return _PARAMETERS.sub(f"[params]\n\n{_OUR_SCRIPT}", settings, count=1)


def _script_file(reference: str, folder: Path) -> Path | None:
    """Return the file for a relative, `res://` or `uid://` path in a folder's import settings."""
    project = next(
        (e for e in (folder, *folder.parents) if (e / "project.godot").is_file()), folder
    )
    if reference.startswith("uid://"):
        ids = (each for top in (folder, project) for each in top.rglob("*.gd.uid"))
        return next((e.with_suffix("") for e in ids if read_text(e).strip() == reference), None)
    return project / reference.removeprefix("res://") if "://" in reference else folder / reference


def runs_our_script(settings: str, folder: Path) -> bool:
    """Return whether import settings in a folder name Hitscan's script, or one that extends it."""
    with contextlib.suppress(InputError, OSError):
        line = _SCRIPT_LINE.search(settings)
        if file := line and _script_file(line[1], folder):
            return file.name == IMPORT_SCRIPT.name or IMPORT_SCRIPT.name in read_text(file)
    return False
