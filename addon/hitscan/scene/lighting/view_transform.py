"""A scene's view transform as a look-up table, for drawing where Blender does not apply it."""

import tempfile
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Scene

from ...core.runtime.arrays import Array

TABLE_SHAPER = _TOE, _STOPS, _SIZE = 2.0**-10, 15.0, 48
"""Along each axis, entry i of size stands for the value toe (2^(stops i / (size - 1)) - 1)."""

_SETTINGS = (
    "view_transform",
    "look",
    "gamma",
    "use_white_balance",
    "white_balance_temperature",
    "white_balance_tint",
)
"""The view settings that the table holds, where this Blender has them. Exposure is left out."""


def view_settings_of(scene: Scene) -> tuple[tuple[str, Any], ...]:
    """Return the (name, value) of each setting that decides a scene's table."""
    settings = scene.view_settings
    return tuple((name, getattr(settings, name)) for name in _SETTINGS if hasattr(settings, name))


def _through_png(scene: Scene, pixels: Array) -> Array:
    """Return linear RGBA pixels as a scene would save them in a 16-bit PNG file."""
    settings, (height, width) = scene.render.image_settings, pixels.shape[:2]
    settings.file_format, settings.color_mode, settings.color_depth = "PNG", "RGBA", "16"
    scene.render.dither_intensity = settings.compression = 0
    images: list[Any] = [bpy.data.images.new("Hitscan", width, height, float_buffer=True)]
    try:
        images[0].pixels.foreach_set(pixels.ravel())
        with tempfile.TemporaryDirectory() as folder:
            path = str(Path(folder, "table.png"))
            images[0].save_render(path, scene=scene)
            images.append(bpy.data.images.load(path))
            images[1].colorspace_settings.is_data = True
            saved = np.empty_like(pixels)
            images[1].pixels.foreach_get(saved.ravel())
            return saved
    finally:
        bpy.data.batch_remove(images)


def bake_view_transform(view_settings: tuple[tuple[str, Any], ...]) -> Array | None:
    """Return the sRGB colours that some `view_settings_of` give, as RGBA by [blue, green, red].

    Return None if they only encode sRGB, or if Blender cannot apply them for an sRGB display.
    """
    given = dict(view_settings)
    is_standard = (given["view_transform"], given["look"], given["gamma"]) == (
        "Standard",
        "None",
        1,
    )
    if is_standard and not given.get("use_white_balance"):
        return None
    steps = _TOE * (2 ** np.linspace(0, _STOPS, _SIZE) - 1)
    pixels = np.ones((_SIZE,) * 3 + (4,), np.float32)
    pixels[..., :3] = np.stack(np.meshgrid(steps, steps, steps, indexing="ij")[::-1], axis=-1)
    scene = bpy.data.scenes.new("Hitscan")
    try:
        for name, value in view_settings:
            setattr(scene.view_settings, name, value)
        return _through_png(scene, pixels.reshape(_SIZE, -1, 4)).reshape(pixels.shape)
    except (TypeError, RuntimeError, OSError):
        return None
    finally:
        bpy.data.scenes.remove(scene)
