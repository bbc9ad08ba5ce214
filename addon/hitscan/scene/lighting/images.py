"""Conversion between arrays and Blender images, EXR files and JPEG data, with no view transform."""

import contextlib
import math
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Image, Scene

from ...core.runtime.arrays import Array
from ...errors import InputError
from ...formats import exr
from ...formats.folder import TRUNCATED_REASON
from ..common.files import blender_error_message


def linear_pixels(image: Any, max_texels: float = math.inf) -> Array:
    """Return an image's linear RGB pixels as (h, w, 3), with the bottom row first.

    Rows and columns are skipped evenly, so that about `max_texels` remain. 8-bit sRGB is decoded.
    """
    (width, height), pixels = image.size, np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(pixels)
    step = max(int(math.sqrt(width * height / max_texels)), 1)
    colours = pixels.reshape(height, width, -1)[::step, ::step, :3] * np.ones(3, np.float32)
    if image.is_float or image.colorspace_settings.name != "sRGB":
        return colours
    return np.where(colours <= 0.04045, colours / 12.92, ((colours + 0.055) / 1.055) ** 2.4)


def _fill_image(image: Any, values: Array) -> None:
    """Write `values`, of shape (h, w, 1 to 3), into a float image of that size.

    One channel becomes grey, and two become red and green.
    """
    channels, pixels = values.shape[2], np.zeros((*values.shape[:2], 4), np.float32)
    pixels[..., : 3 if channels == 1 else channels], pixels[..., 3] = values, 1
    image.pixels.foreach_set(pixels.ravel())


def _blank_image(name: str, height: int, width: int) -> Image:
    """Return a new float image of linear data."""
    return bpy.data.images.new(name, width, height, float_buffer=True, is_data=True)


def new_image(name: str, values: Array) -> Image:
    """Return a new float image that holds `values`, of shape (h, w, 1 to 3)."""
    image = _blank_image(name, *values.shape[:2])
    _fill_image(image, values)
    return image


@contextlib.contextmanager
def exr_scene(mode: Any, *, half: bool) -> Iterator[Scene]:
    """Yield a temporary scene that writes linear EXR, in colour mode `mode` and 16 or 32 bits."""
    scene = bpy.data.scenes.new("Hitscan")
    try:
        settings = scene.render.image_settings
        settings.file_format, settings.color_mode = "OPEN_EXR", mode
        settings.color_depth, settings.exr_codec = "16" if half else "32", "ZIP"
        yield scene
    finally:
        bpy.data.scenes.remove(scene)


@contextlib.contextmanager
def exr_writer(*, half: bool) -> Iterator[Callable[[Path, Array], None]]:
    """Yield a function that writes an (h, w, 1 to 3) array to an EXR file, or raises OSError.

    Its files share one temporary scene and their images, since each removal visits the whole file.
    """
    images: dict[tuple[int, ...], Image] = {}

    def write(path: Path, values: Array) -> None:
        size = values.shape[:2]
        if size not in images:
            images[size] = _blank_image("Hitscan", *size)
        _fill_image(images[size], values)
        scene.render.image_settings.color_mode = "BW" if values.shape[2] == 1 else "RGB"
        try:
            images[size].save_render(str(path), scene=scene)
        except RuntimeError as error:
            raise OSError(blender_error_message(error)) from None
        if not exr.is_complete(path, len(values)):
            raise OSError(TRUNCATED_REASON)

    try:
        with exr_scene("RGB", half=half) as scene:
            yield write
    finally:
        bpy.data.batch_remove(images.values())


def encode_jpeg(colours: Array) -> bytes:
    """Return the bytes of a JPEG file for display-ready colours of shape (h, w, 3), from 0 to 1."""
    image: Any = bpy.data.images.new("Hitscan", colours.shape[1], colours.shape[0])
    try:
        image.pixels.foreach_set(
            np.dstack([colours, np.ones(colours.shape[:2])]).astype(np.float32).ravel()
        )
        image.file_format = "JPEG"
        with tempfile.TemporaryDirectory() as folder:
            image.save(filepath=str(path := Path(folder, "picture.jpg")), quality=88)
            return path.read_bytes()
    except RuntimeError as error:
        raise InputError(f"a picture cannot be drawn: {blender_error_message(error)}") from None
    finally:
        bpy.data.images.remove(image)
