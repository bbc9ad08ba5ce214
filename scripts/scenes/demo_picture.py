"""The body of the demo, which `demo.py` runs in a Python that has bpy."""

import sys
from pathlib import Path

import bpy
import numpy as np
from PIL import Image

import hitscan
from hitscan import jobs
from hitscan.cli.main import run
from hitscan.core import World
from hitscan.core.lighting import Camera, blend_probes, render_gbuffer
from hitscan.scene.lighting.reading import read_render_scene
from reference.baked_view import baked_view
from scenes import journey

_WIDTH, _HEIGHT = 1200, 900
_SKY, _EXPOSURE = np.array([0.45, 0.65, 0.95]), 2.5
_TO_LIGHT = np.array([0.3, 0.5, 0.81])


def lit_picture(camera: Camera) -> np.ndarray:
    """Return the level as an engine draws it: by the lightmap, and what moves by the probes."""
    stage = read_render_scene(bpy.context).stage
    picture, is_baked = baked_view(_WIDTH, _HEIGHT, camera)
    view = render_gbuffer(stage, camera, _WIDTH, _HEIGHT)
    moves, probes = ~is_baked[view.is_seen], bpy.data.objects["Probe Grid"]
    light = blend_probes(
        [jobs.lighting.probes.load_probes(probes)], view.points[moves], view.normals[moves], stage
    )
    picture[view.is_seen & ~is_baked] = view.colors[moves] * light / np.pi
    picture = 1 - np.exp(-_EXPOSURE * picture)
    return np.where(view.is_seen[..., None], picture, _SKY)[::-1]


def traced_picture(world: World, camera: bpy.types.Object) -> np.ndarray:
    """Return the level's colliders, with one trace for each pixel and one colour for each shape."""
    pose = np.array(camera.matrix_world)
    x, y = np.meshgrid(np.arange(_WIDTH) - _WIDTH / 2, _HEIGHT / 2 - np.arange(_HEIGHT))
    depth = np.full(x.shape, -_WIDTH * camera.data.lens / camera.data.sensor_width)
    ends = pose[:3, 3] + np.stack([x, y, depth], axis=2).reshape(-1, 3) @ pose[:3, :3].T
    hits = world.trace_batch(pose[:3, 3], ends)
    palette = np.random.default_rng(0).uniform(0.25, 0.8, (97, 3))
    colours = palette[(13 * hits.body + hits.element_index) % len(palette)]
    shaded = colours * (0.6 + 0.4 * hits.impact_normal @ _TO_LIGHT)[:, None]
    return np.where(hits.blocking_hit[:, None], shaded, _SKY).reshape(_HEIGHT, _WIDTH, 3)


def _save_picture(path: Path) -> None:
    scene = bpy.context.scene
    scene.render.resolution_x, scene.render.resolution_y = _WIDTH, _HEIGHT
    lit = lit_picture(jobs.lighting.shadows.scene_camera(bpy.context, 1))
    halves = np.hstack([lit, traced_picture(scene.hitscan.world(), scene.camera)])
    picture = Image.fromarray((255 * halves.clip(0, 1) ** (1 / 2.2)).astype(np.uint8))
    picture.resize((_WIDTH * 4 // 3, _HEIGHT * 2 // 3), Image.Resampling.LANCZOS).save(path)


def main(folder: Path) -> int:
    """Take the tutorial's steps, and write what they make into `folder`. Return the exit status."""
    folder.mkdir(parents=True, exist_ok=True)
    for label, step in journey.STEPS.items():
        print(f"{label}...", flush=True)
        step()
    path = folder.resolve() / "demo.blend"
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    journey.export(path.with_name("godot"))
    _save_picture(folder / "demo.png")
    print("Checking the level...", flush=True)
    status = run(["check", str(path)], "hitscan")
    print(f"{folder / 'demo.png'}: on the left what the player sees, on the right what collides.")
    print(f"{folder / 'demo.blend'}: open it, and press Play Level.")
    print(f"{folder / 'godot'}: open it in Godot, and press F5.")
    return status


if __name__ == "__main__":
    hitscan.register()
    try:
        exit_status = main(Path(sys.argv[1]))
    finally:
        hitscan.unregister()
    sys.exit(exit_status)
