"""Saving the open file as a command's result, whole or not at all.

Blender does not notice a disk that fills while it ends a compressed file. So it saves a draft,
which takes its place only if Blender can read it again.
"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import bpy

from ...errors import InputError
from ...formats.folder import CUT_SHORT, Folder, hidden_name
from . import versions
from .files import reason_for


def check_output(path: Path, source: Path, *, overwrite: bool) -> None:
    """Refuse, before any work is done, a place that the result should not or cannot go."""
    try:
        is_folder, is_input = path.is_dir(), path.exists() and path.samefile(source)
    except FileNotFoundError:
        is_folder = is_input = False  # opening the source will say so
    except OSError as error:
        raise InputError(f"{error.filename} cannot be used: {error.strerror}") from None
    if path.suffix.lower() != ".blend" or is_folder:
        raise InputError(f"{path} must name a .blend file")
    if is_input and not overwrite:
        raise InputError(f"{path} is the input; choose another name, or add --overwrite")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"{path} cannot be written: it is read-only")
    Folder(path.resolve().parent).require_writable()


@contextlib.contextmanager
def _place_beside(path: Path) -> Iterator[Path]:
    """From there, the relative paths to libraries and images are those of the file itself."""
    place = path.with_name(f"{hidden_name(path.name)}.blend")

    def clear() -> None:
        for each in (place, Path(f"{place}@")):  # the second is Blender's own draft
            each.unlink(missing_ok=True)

    clear()
    try:
        yield place
    finally:
        clear()


def _save(path: Path) -> None:
    try:
        with contextlib.redirect_stdout(None):  # it would name the draft
            bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    except RuntimeError as error:
        raise OSError(reason_for(error)) from None
    try:
        with bpy.data.libraries.load(str(path)):  # type: ignore[attr-defined]
            pass
    except OSError:
        raise OSError(CUT_SHORT) from None


def save_file(path: Path) -> None:
    """Save the open file under a name. As in Blender, one that it replaces stays as a .blend1."""
    path = path.resolve()
    if any(Path(bpy.path.abspath(each.filepath)).resolve() == path for each in bpy.data.libraries):
        raise InputError(f"{path} is linked by the input; choose another name")
    if versions.warnings and Path(bpy.data.filepath).resolve() == path:
        raise InputError(f"{path} was set up by a newer Hitscan; update, or choose another name")
    with Folder(path.parent).drafting(path.name) as draft, _place_beside(path) as place:
        _save(place)
        place.replace(draft)
        if bpy.context.preferences.filepaths.save_version:
            with contextlib.suppress(OSError):  # there is none, or the file system has no links
                Path(f"{draft}1").hardlink_to(path)
