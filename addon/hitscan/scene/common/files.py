"""Opening .blend files and importing models in a Blender that has no window."""

import contextlib
import errno
import io
import os
from pathlib import Path

import bpy

from ...errors import InputError
from ...formats import obj
from ...formats.blend import read_blender_version
from ...formats.messages import format_names
from ...formats.windows_paths import utf8_paths
from . import versions

MAX_FRAME = 1_048_574
"""The highest frame number that Blender allows."""

_IMPORTERS = {
    ".glb": ("import_scene", "gltf"),
    ".gltf": ("import_scene", "gltf"),
    ".fbx": ("import_scene", "fbx"),
    ".obj": ("wm", "obj_import"),
    ".usd": ("wm", "usd_import"),
    ".usda": ("wm", "usd_import"),
    ".usdc": ("wm", "usd_import"),
    ".usdz": ("wm", "usd_import"),
}
"""The group and name, in `bpy.ops`, of the import operator for each file suffix."""


def blender_error_message(error: RuntimeError) -> str:
    """Return the last line of a failed operator's error: Blender's message, without a traceback."""
    lines = [line for line in str(error).splitlines() if line and not line.startswith("Location:")]
    return (lines or ["no reason given"])[-1].removeprefix("Error: ").strip()


def release_context_owner() -> None:
    """Clear the context's stale owner scene, before the glTF add-on sets the window's scene.

    Blender 4.2 and 4.3 treat the scene whose tool settings were last read, as in Sculpt Mode, as
    the owner of the context's window. Once that scene is freed, a change to the window can crash
    Blender.
    """
    with bpy.context.temp_override(scene=None):
        _ = bpy.context.tool_settings


def _open_blend(path: Path) -> list[str]:
    """Open a .blend file without running its scripts, and return any warnings."""
    version, running = read_blender_version(path), bpy.app.version[:2]
    newer = version is not None and version > running
    version_note = "was saved by Blender {}.{}, which is newer than this one ({}.{})"
    version_note = version_note.format(*(version or (0, 0)), *running)
    if version is not None and version[0] > running[0]:
        raise InputError(f"{path} {version_note}; run Hitscan in that version")
    try:
        bpy.ops.wm.open_mainfile(filepath=str(path.resolve()), load_ui=False, use_scripts=False)
    except RuntimeError as error:
        cause = version_note if newer else "is truncated, damaged or not a .blend file"
        raise InputError(f"{path} {cause} (Blender says: {blender_error_message(error)})") from None
    warnings = [f"{path} {version_note}; some of it may be lost"] if newer else []
    warnings += versions.warnings
    if bpy.app.autoexec_fail:
        warnings.append(
            f"scripts are never run, so it may be posed wrongly: {bpy.app.autoexec_fail_message}"
        )
    missing = (library.filepath for library in bpy.data.libraries if library.is_missing)
    return warnings + [
        f"the linked file {name} is missing, so its objects are too" for name in missing
    ]


def _scene_warnings(path: Path) -> list[str]:
    """Return a warning that says which scene is used, if the open file has others of its own."""
    used = bpy.context.scene
    others = [each.name for each in bpy.data.scenes if each != used and not each.library]
    if not others:
        return []
    return [
        f"{path} has {len(others) + 1:,} scenes: only the active one, '{used.name}', is used, "
        f"and not {format_names(others)}"
    ]


def open_empty_scene() -> None:
    """Replace the open file with an empty scene that has factory settings."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def _import(path: Path, source: Path, group: str, name: str) -> None:
    """Import `source` into an empty scene with `bpy.ops.<group>.<name>`. Errors name `path`."""
    if name not in dir(getattr(bpy.ops, group)):
        raise InputError(
            f"{path} cannot be read: this Blender has no {path.suffix} importer enabled"
        )
    open_empty_scene()
    release_context_owner()
    captured_output = io.StringIO()  # importers print progress, and tracebacks
    try:
        with (
            contextlib.redirect_stdout(captured_output),
            contextlib.redirect_stderr(captured_output),
        ):
            result = getattr(getattr(bpy.ops, group), name)(filepath=str(source.resolve()))
    except RuntimeError as error:
        raise InputError(
            f"{path} is truncated, damaged or too new "
            f"(Blender's importer says: {blender_error_message(error)})"
        ) from None
    if "FINISHED" not in result or not bpy.data.objects:
        raise InputError(f"{path} is empty, truncated or damaged: Blender found no objects in it")


def open_file(path: Path) -> list[str]:
    """Open a .blend file, or import a glTF, FBX, OBJ or USD file, and return any warnings.

    Scripts inside a .blend file never run. A file that cannot be read raises `InputError`.
    """
    suffix = path.suffix.lower()
    try:
        path.open("rb").close()
    except OSError as error:
        reasons = {errno.ENOENT: "does not exist", errno.EISDIR: "is a folder, not a file"}
        reason = reasons.get(error.errno or 0, f"cannot be read: {error.strerror}")
        raise InputError(f"{path} {reason}") from None
    if suffix == ".blend":
        return _open_blend(path) + _scene_warnings(path)
    if suffix not in _IMPORTERS:
        known = ", ".join([".blend", *_IMPORTERS])
        raise InputError(f"{path} is not a kind of file that Hitscan opens: {known}")
    importable = obj.importable if suffix == ".obj" else contextlib.nullcontext
    with importable(path) as source, utf8_paths():
        _import(path, source, *_IMPORTERS[suffix])
    # Blender 4.2 gives image paths through the temporary copy's folder, which is now deleted.
    if source != path:
        for image in bpy.data.images:
            image.filepath_raw = os.path.normpath(image.filepath_raw)
    return _scene_warnings(path)


def set_frame(frame: int) -> None:
    """Set the current scene's frame. Raises `InputError` if it is beyond Blender's limit."""
    if abs(frame) > MAX_FRAME:
        raise InputError(f"frame {frame} is beyond Blender's limit of {MAX_FRAME:,}")
    bpy.context.scene.frame_set(frame)
