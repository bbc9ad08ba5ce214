"""Saving the open file atomically, as the result of a command.

Blender does not notice if the disk fills up while it finishes a compressed file. So it saves to a
temporary file, which replaces the target only if Blender can read it back.
"""

import contextlib
import os
from pathlib import Path

import bpy

from ...errors import InputError
from ...formats.drafts import blend_beside
from ...formats.folder import (
    TRUNCATED_REASON,
    OutputFolder,
    move_file,
    real_path,
    require_writable_file,
)
from . import versions
from .files import blender_error_message


def check_output(path: Path, source: Path, *, overwrite: bool) -> None:
    """Raise `InputError` if a command's result for `source` must not or cannot be saved to `path`.

    Call it before any work is done. Without `overwrite`, `path` may not be `source` itself.
    """
    try:
        is_folder, is_input = path.is_dir(), path.exists() and path.samefile(source)
    except FileNotFoundError:
        is_folder = is_input = False  # opening the source reports that it is missing
    except OSError as error:
        raise InputError(f"{error.filename} cannot be used: {error.strerror}") from None
    if path.suffix.lower() != ".blend" or is_folder:
        raise InputError(f"{path} must name a .blend file")
    if is_input and not overwrite:
        raise InputError(f"{path} is the input; choose another name, or add --overwrite")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"{path} cannot be written: it is read-only")
    require_writable_file(path)


def _save_and_verify(path: Path) -> None:
    """Save a copy of the open file to `path`. Raises `OSError` unless Blender can read it back."""
    try:
        with contextlib.redirect_stdout(None):  # Blender would print the temporary name
            bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    except RuntimeError as error:
        raise OSError(blender_error_message(error)) from None
    try:
        with bpy.data.libraries.load(str(path)):  # type: ignore[attr-defined]
            pass
    except OSError:
        raise OSError(TRUNCATED_REASON) from None


def save_file(path: Path) -> None:
    """Save the open file to `path`, completely or not at all.

    As in Blender, a file that is replaced is kept as a .blend1, if the preferences keep versions.
    """
    path = real_path(path)
    if any(Path(bpy.path.abspath(each.filepath)).resolve() == path for each in bpy.data.libraries):
        raise InputError(f"{path} is linked by the input; choose another name")
    if versions.warnings and Path(bpy.data.filepath).resolve() == path:
        raise InputError(f"{path} was set up by a newer Hitscan; update, or choose another name")
    with OutputFolder(path.parent).atomic_write(path.name) as draft:
        # In the final folder, relative paths to libraries and images are as the final file needs.
        temporary = blend_beside(draft)
        _save_and_verify(temporary)
        move_file(temporary, draft)
        if bpy.context.preferences.filepaths.save_version:
            # This fails if there is no earlier file, or the file system has no hard links.
            with contextlib.suppress(OSError):
                Path(f"{draft}1").hardlink_to(path)
