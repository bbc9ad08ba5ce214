"""Draw each given prop beside the colliders that Auto fits to it, all in one image."""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

import environments

_PIXELS, _COLUMNS = 240, 4
_FORWARD, _LIGHT = (-0.55, 0.72, -0.42), (0.25, -0.55, 0.8)
_COLOURS = {"Mesh": (0.85, 0.85, 0.85), "Box": (0.35, 0.6, 1), "Hull": (1, 0.6, 0.3)}
_ROUND, _BACKGROUND = (0.35, 0.95, 0.45), 0.12


def _render_tile(world: Any, *, simple: bool) -> Any:
    """Return an orthographic, ray-traced RGB image of `world`, as a square array of bytes.

    The image shows the simple colliders if `simple` is true, and otherwise the meshes. Each shape
    is coloured by its kind and outlined.
    """
    import numpy as np

    corners = world.tree_boxes(0)[0]
    radius, forward = np.linalg.norm(np.ptp(corners, axis=0)) / 2, np.array(_FORWARD)
    right = np.cross(forward, (0, 0, 1)) / np.hypot(*forward[:2])
    steps = np.linspace(-radius, radius, _PIXELS)
    plane = steps[:, None] * right - steps[:, None, None] * np.cross(right, forward)
    starts = (corners.mean(axis=0) - 2 * radius * forward + plane).reshape(-1, 3)
    hits = world.trace_batch(starts, starts + 4 * radius * forward, complex=not simple)
    pixels, labels = np.full(starts.shape, _BACKGROUND), np.zeros(len(starts), int)
    for body in world.bodies:
        for index, placed in enumerate(body.shapes if simple else body.complex):
            is_visible = hits.blocking_hit & (hits.body == body.id)
            is_visible &= (hits.element_index == index) | (not simple)
            shade = 0.3 + 0.7 * np.abs(hits.impact_normal[is_visible] @ _LIGHT)
            pixels[is_visible] = shade[:, None] * _COLOURS.get(type(placed.shape).__name__, _ROUND)
            labels[is_visible] = labels.max() + 1
    pixels, labels = pixels.reshape(_PIXELS, _PIXELS, 3), labels.reshape(_PIXELS, _PIXELS)
    pixels[(labels != np.roll(labels, 1, 0)) | (labels != np.roll(labels, 1, 1))] *= 0.3
    return (pixels.clip(0, 1) * 255).astype(np.uint8)


def main() -> None:
    """Fit colliders to the objects of each file on the command line, and save the sheet."""
    import bpy
    from PIL import Image, ImageDraw

    import hitscan
    from hitscan import jobs
    from hitscan.defaults import DETAILS

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="an image file")
    parser.add_argument("--detail", choices=DETAILS, default=DETAILS[0])
    options = parser.parse_args(sys.argv[2:])
    hitscan.register()
    rows = -(-len(options.files) // _COLUMNS)
    sheet = Image.new(
        "RGB", (2 * _PIXELS * _COLUMNS, _PIXELS * rows), (int(255 * _BACKGROUND),) * 3
    )
    for index, path in enumerate(options.files):
        jobs.common.files.open_scene(path)
        count = len(
            jobs.colliders.conversion.convert(
                None, jobs.colliders.conversion.FitOptions(detail=options.detail)
            ).colliders
        )
        x, y = 2 * _PIXELS * (index % _COLUMNS), _PIXELS * (index // _COLUMNS)
        for simple in (False, True):
            view = _render_tile(bpy.context.scene.hitscan.world(), simple=simple)
            sheet.paste(Image.fromarray(view), (x + simple * _PIXELS, y))
        ImageDraw.Draw(sheet).text((x + 6, y + 4), f"{path.stem}: {count}", font_size=14)
    sheet.save(options.out, quality=88)


if __name__ == "__main__":
    if sys.argv[1:2] != ["--ready"]:
        sys.exit(environments.run_with_blender(__file__, "--ready", *sys.argv[1:]))
    main()
    os._exit(0)  # bpy 4 can hang as Python ends
