"""The other files that an open file draws on."""

import contextlib
from pathlib import Path

import bpy

from ...formats.companions import companions_of


def expose_usd() -> None:
    """Let `pxr` be imported, which the later bpy packages hold but do not offer."""
    if expose := getattr(bpy.utils, "expose_bundled_modules", None):
        expose()


def _usd_layers(path: Path) -> list[str]:
    expose_usd()
    with contextlib.suppress(ImportError, RuntimeError):  # some builds of Blender have no pxr
        from pxr import UsdUtils

        layers, assets, missing = UsdUtils.ComputeAllDependencies(str(path))
        return [*(layer.realPath for layer in layers), *assets, *missing]
    return []


def files_drawn_on(path: Path) -> list[Path]:
    """Libraries, images, caches, buffers and layers of the open file, missing ones included."""
    names = list(bpy.utils.blend_paths(absolute=True))
    if path.suffix.lower() in {".usd", ".usda", ".usdc"}:
        names += _usd_layers(path.resolve())
    return [*map(Path, dict.fromkeys(filter(None, names))), *companions_of(path.resolve())]
