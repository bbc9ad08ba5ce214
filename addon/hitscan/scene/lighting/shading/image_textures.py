"""Reading the image of an Image Texture node as a texture of bounded size."""

import zlib
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np

from ....core.runtime.arrays import Array
from ...common import changes
from ...common.caches import file_cache

_MAX_READ_TEXELS = 4096**2
"""The largest image that is read directly. Blender hands its pixels over at 16 bytes each."""

_DATA_SPACES = frozenset({"Non-Color", "Linear Rec.709"})

WRAPS: dict[str, Any] = {"REPEAT": "repeat", "MIRROR": "mirror", "EXTEND": "extend", "CLIP": "clip"}
"""The core's wrap mode for each Extension of the Image Texture node."""


def _pixels_of(image: Any) -> Array:
    """Return an image's pixels as Blender stores them, of shape (height, width, channels)."""
    (width, height), pixels = image.size, np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(pixels)
    return pixels.reshape(height, width, -1)


class ImageFacts(NamedTuple):
    """What is known of an image without holding its pixels."""

    version: tuple[Any, ...] = ()
    """A value that changes whenever its pixels do. Copies of one packed file have the same."""
    size: tuple[int, int] = (0, 0)
    is_readable: bool = False
    """Whether `read_image` can read it. Cycles reads any other."""

    @property
    def exists(self) -> bool:
        """Whether it has pixels. It has none if its file is missing or damaged."""
        return self.size[0] > 0


_facts: dict[tuple[Any, ...], ImageFacts] = file_cache()
"""The facts of each image that has been loaded, by its version."""


def _content_of(image: Any) -> Any:
    """Return a value that stands for an image's pixels, or None if its file is not there."""
    if image.is_dirty:
        return (image.size[:], zlib.crc32(_pixels_of(image).data)) if image.size[0] else None
    if image.packed_files:
        files = (each.packed_file for each in image.packed_files)
        return [(each.size, zlib.crc32(each.data)) for each in files]
    if image.source == "GENERATED":
        size = image.generated_width, image.generated_height
        return image.generated_type, image.generated_color[:], size, image.use_generated_float
    path = bpy.path.abspath(image.filepath, library=image.library)
    paths = sorted({Path(path.replace("<UDIM>", str(each.number))) for each in image.tiles})
    try:
        stamps = [(each.stat().st_mtime_ns, each.stat().st_size) for each in paths]
    except (OSError, ValueError):
        stamps = []
        if image.source == "FILE":
            return None
    frame = bpy.context.scene.frame_current if image.source in {"MOVIE", "SEQUENCE"} else 0
    may_be_stale = image.has_data and any(time > changes.SESSION_START_NS for time, _ in stamps)
    return path, stamps, frame, may_be_stale and zlib.crc32(_pixels_of(image).data)


def examine_image(image: Any) -> ImageFacts:
    """Return the facts of an image, or of None. It is loaded only if it may have changed."""
    if image is None or (content := _content_of(image)) is None:
        return ImageFacts()
    space = image.colorspace_settings.name
    version = image.source, space, image.alpha_mode, repr(content)
    if version not in _facts or not _facts[version].exists:
        width, height = image.size
        is_readable = (
            image.source in {"FILE", "GENERATED"}
            and width * height <= _MAX_READ_TEXELS
            and (image.is_float or space == "sRGB" or space in _DATA_SPACES)
        )
        _facts[version] = ImageFacts(version, (width, height), is_readable)
    return _facts[version]


def _shrunk(pixels: Array, size: int) -> Array:
    """Return pixels that are at most 2 `size` on a side as at most `size`, by averaging pairs."""
    if len(pixels) > size:
        pixels = (pixels[0::2] + pixels[1::2]) / 2
    return (pixels[:, 0::2] + pixels[:, 1::2]) / 2 if pixels.shape[1] > size else pixels


def read_image(image: Any, size: int, *, is_alpha: bool, is_premultiplied: bool) -> Array:
    """Return an image's alpha, or its linear colour, with at most `size` texels on a side.

    Cycles multiplies the colour by the alpha unless the node's Alpha is used, and so does
    `is_premultiplied`.
    """
    pixels = _pixels_of(image)
    if max(pixels.shape[:2]) > size:
        counts = [
            each if each <= size else min(each + each % 2, 2 * size) for each in pixels.shape[:2]
        ]
        rows, columns = (
            ((np.arange(count) + 0.5) * length / count).astype(int)
            for count, length in zip(counts, pixels.shape, strict=False)
        )
        pixels = pixels if tuple(counts) == pixels.shape[:2] else pixels[rows].take(columns, axis=1)
    has_alpha = pixels.shape[2] == 4 and image.alpha_mode != "NONE"
    alpha = pixels[..., 3:] if has_alpha else np.ones_like(pixels[..., :1])
    values = alpha if is_alpha else pixels[..., : 3 if pixels.shape[2] > 2 else 1]
    is_data = image.colorspace_settings.is_data or image.alpha_mode == "CHANNEL_PACKED"
    if not (is_alpha or is_data) and alpha.min() < 1:
        if is_premultiplied and not image.is_float:
            values = values * alpha
        elif image.is_float and not is_premultiplied:
            values = values / np.where(alpha > 0, alpha, 1)
    if not (is_alpha or image.is_float) and image.colorspace_settings.name == "sRGB":
        levels = np.linspace(0, 1, 256, dtype=np.float32)
        linear = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
        values = linear.take((values * 255 + 0.5).astype(np.uint8))
    return np.nan_to_num(_shrunk(values, size), posinf=0, neginf=0).astype(np.float32, order="C")
