"""The images of a bake's atlases: making them, merging two bakes, and replacing an earlier one."""

from collections.abc import Sequence
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Image, Scene

from ....core.runtime.arrays import Array
from ....steps import Status, Steps, with_status
from ..images import linear_pixels, new_image
from .layout import BORDER, Rectangle, place_rectangles
from .records import LightmapEntry, stored_images


def rectangle_of(entry: LightmapEntry, atlas: int) -> Rectangle | None:
    """Return the texels of a stored entry, or None if its image does not hold them with a border.

    That is so if the image's file is missing, or if the image is one object's own.
    """
    size = np.array(entry.image.size)
    (width, height), place = np.rint(np.reshape(entry.scale_offset, (2, 2)) * size).astype(int)
    if place.min() < BORDER or (place + (width, height) + BORDER > size).any():
        return None
    return Rectangle(atlas, int(place[0]), int(place[1]), int(width), int(height))


def repack(
    rectangles: list[Rectangle], atlases: Sequence[Array | Image], max_size: int
) -> Steps[tuple[list[Rectangle], list[Array]]]:
    """Copy rectangles of some atlases into new ones that hold nothing else, and return both."""
    sizes = np.array([(each.width, each.height) for each in rectangles])
    needed = int(sizes.max()) + 2 * BORDER + 3
    moved, new_sizes = yield from place_rectangles(sizes, max(max_size, needed))
    images = [np.zeros((height, width, 3), np.float32) for width, height in new_sizes]
    for status, (index, atlas) in with_status("Merging atlases", [*enumerate(atlases)]):
        yield status
        pixels = linear_pixels(atlas) if isinstance(atlas, Image) else atlas
        for old, new in zip(rectangles, moved, strict=True):
            if old.atlas == index:
                images[new.atlas][new.window] = pixels[old.window]
    return moved, images


def packed_images(atlases: list[Array]) -> Steps[list[Image]]:
    """Return a new packed float image of each array. If that is cancelled, none is left."""
    images = []
    try:
        for done, values in enumerate(atlases):
            yield Status("Writing images", done / len(atlases), ends_slice=True)
            images.append(new_image("Hitscan", values))
            images[-1].pack()
    except BaseException:
        bpy.data.batch_remove(images)
        raise
    return images


def file_images(paths: list[Path]) -> list[Image]:
    """Return a new image for each EXR file. A path beside the .blend file is kept as relative."""
    images, home = [], Path(bpy.data.filepath).parent
    for path in map(Path.resolve, paths):
        images.append(image := bpy.data.images.load(str(path)))
        image.colorspace_settings.is_data = True
        if bpy.data.filepath and path.is_relative_to(home):
            image.filepath_raw = f"//{path.relative_to(home).as_posix()}"
    return images


def retire_images(scene: Scene, kind: str, earlier: list[Image], successors: list[Image]) -> None:
    """Remove the atlases of an earlier bake, which the scene's records no longer refer to.

    A material that reads one gets its successor of the same number, or else keeps it. So does
    another scene that has the same bake, and the images of single objects stay too.
    """
    elsewhere = {
        e for other in bpy.data.scenes if other != scene for e in stored_images(other, kind)
    }
    own = [e for e in earlier if not (e in elsewhere or e.library or e.get("hitscan_bake"))]
    for old, new in zip(own, successors, strict=False):
        if old.users > old.use_fake_user:  # remapping visits the whole file
            old.user_remap(new)
    if unused := [each for each in own if each.users <= each.use_fake_user]:
        bpy.data.batch_remove(unused)
