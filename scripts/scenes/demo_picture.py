"""The body of the demo, which `demo.py` runs in a Python that has bpy."""

import sys
import time
from pathlib import Path

import bpy
import numpy as np
from PIL import Image

import hitscan
from hitscan.core import World
from scenes import demo_level

_WIDTH, _HEIGHT = 1280, 800
_TO_SUN = np.array([0.35, -0.6, 0.72]) / np.linalg.norm([0.35, -0.6, 0.72])
_SKY = np.array([0.05, 0.06, 0.08])


def trace_picture(world: World, camera: bpy.types.Object, *, complex: bool) -> Image.Image:
    """Return an image of `world` from `camera`, with one trace and one shadow trace per pixel.

    The image shows the meshes if `complex` is true, and otherwise the simple colliders.
    """
    pose = np.array(camera.matrix_world)
    x, y = np.meshgrid(np.arange(_WIDTH) - _WIDTH / 2, _HEIGHT / 2 - np.arange(_HEIGHT))
    depth = np.full(x.shape, -_WIDTH * camera.data.lens / camera.data.sensor_width)
    ends = pose[:3, 3] + np.stack([x, y, depth], axis=2).reshape(-1, 3) @ pose[:3, :3].T

    hits = world.trace_batch(pose[:3, 3], ends, complex=complex)
    shadow_origins = hits.impact_point + 0.001 * hits.impact_normal
    in_shadow = world.trace_test_batch(
        shadow_origins, shadow_origins + 100 * _TO_SUN, complex=complex
    )

    body_colours = np.zeros((world.bodies[-1].id + 1, 3))
    for body in world.bodies:
        body_colours[body.id] = bpy.data.objects[body.name].color[:3]
    sunlight = np.clip(hits.impact_normal @ _TO_SUN, 0, 1) * ~in_shadow
    light = 0.2 + 0.1 * hits.impact_normal[:, 2] + 0.85 * sunlight
    colour = np.where(hits.blocking_hit[:, None], body_colours[hits.body] * light[:, None], _SKY)
    pixels = (255 * np.clip(colour, 0, 1) ** (1 / 2.2)).astype(np.uint8)
    return Image.fromarray(pixels.reshape(_HEIGHT, _WIDTH, 3))


def main(folder: Path) -> None:
    """Build and trace the demo level, and write demo.png and demo.blend into `folder`."""
    demo_level.build_level()
    demo_level.add_colliders()
    scene = bpy.context.scene
    world = scene.hitscan.world()

    hit = world.trace((-0.5, -5, 1.8), (-0.5, 5, 1.8))
    print(f"A trace across the yard hits {hit.object} ({hit.component}) at {hit.distance:.2f} m.")

    started = time.perf_counter()
    halves = [
        trace_picture(world, scene.camera, complex=is_complex) for is_complex in (True, False)
    ]
    seconds = time.perf_counter() - started
    print(f"{4 * _WIDTH * _HEIGHT:,} traces, with their shading, took {seconds:.1f} s.")

    picture = Image.new("RGB", (2 * _WIDTH, _HEIGHT))
    for index, half in enumerate(halves):
        picture.paste(half, (index * _WIDTH, 0))
    folder.mkdir(parents=True, exist_ok=True)
    picture.resize((_WIDTH * 5 // 4, _HEIGHT * 5 // 8), Image.Resampling.LANCZOS).save(
        folder / "demo.png"
    )
    bpy.ops.wm.save_as_mainfile(filepath=str(folder.resolve() / "demo.blend"), copy=True)
    print(
        f"{folder / 'demo.png'}: on the left what the player sees, on the right what the game hits."
    )
    print(f"{folder / 'demo.blend'}: open it, and try the toolbar's Pick tool.")


if __name__ == "__main__":
    hitscan.register()
    try:
        main(Path(sys.argv[1]))
    finally:
        hitscan.unregister()
