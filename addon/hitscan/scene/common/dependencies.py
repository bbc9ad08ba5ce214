"""Listing the external files that the open file depends on."""

import contextlib
from pathlib import Path

import bpy

from ...formats.companions import referenced_files


def expose_usd() -> None:
    """Make `pxr` importable. Recent bpy packages bundle it, but do not put it on the path."""
    if expose := getattr(bpy.utils, "expose_bundled_modules", None):
        expose()


def _usd_dependencies(path: Path) -> list[str]:
    """Return the paths of the layers and assets that a USD file needs; [] if `pxr` fails."""
    expose_usd()
    with contextlib.suppress(ImportError, RuntimeError):  # some builds of Blender have no pxr
        from pxr import UsdUtils

        layers, assets, missing = UsdUtils.ComputeAllDependencies(str(path))
        return [*(layer.realPath for layer in layers), *assets, *missing]
    return []


def external_files(path: Path) -> list[Path]:
    """Return the libraries, images, caches, buffers and layers that the open file refers to.

    `path` is where the file was opened from. Files that are missing are included.
    """
    names = list(bpy.utils.blend_paths(absolute=True))
    if path.suffix.lower() in {".usd", ".usda", ".usdc"}:
        names += _usd_dependencies(path.resolve())
    return [*map(Path, dict.fromkeys(filter(None, names))), *referenced_files(path.resolve())]
