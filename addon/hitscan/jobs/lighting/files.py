"""Writing a bake's files: all of them, or none."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Scene

from ...errors import InputError
from ...formats.folder import OutputFolder, require_writable_file
from ...scene.lighting.images import exr_writer
from ...steps import Steps, with_status


def output_folder(scene: Scene) -> Path:
    """Return the folder that the Lighting panel's buttons write to."""
    text = scene.hitscan.lighting.folder
    if not text.strip() or (text.startswith("//") and not bpy.data.filepath):
        raise InputError("save the file first, or choose a folder for the lighting")
    return Path(bpy.path.abspath(text)).expanduser()


def require_suffix(path: Path, suffix: str) -> None:
    """Raise InputError if a path has another suffix, or cannot be written."""
    if path.suffix.lower() != suffix:
        raise InputError(f"{path} must name a {suffix} file")
    require_writable_file(path)


def write_files(
    folder: Path, contents: Mapping[str, Any], *, half: bool = False
) -> Steps[list[Path]]:
    """Write each dictionary as JSON and each array as an EXR image, and return their paths.

    `contents` is keyed by file name, and the last file appears last. `half` writes 16-bit floats.
    """
    destination = OutputFolder(folder)
    with destination.atomic_write([*contents][-1]) as last, exr_writer(half=half) as write_exr:
        for status, (name, content) in with_status("Writing files", contents.items()):
            yield status
            if isinstance(content, dict):
                text = json.dumps(content, indent=1) + "\n"
                last.with_name(name).write_text(text, encoding="utf-8")
            else:
                write_exr(last.with_name(name), content)
    return [destination.path / name for name in contents]
