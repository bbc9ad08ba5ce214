"""Bake some of the everyday shots, and render a close-up of each into docs/images/shots.webp."""

import os
import sys
import tempfile
from pathlib import Path

import environments

_SIZE, _COLUMNS = (440, 360), 3
_VIEWS = {
    "dominoes": (150, 0.04, 0.0),
    "jenga": (57, 0.09, 0.0),
    "plank_tower": (56, 0.25, 0.0),
    "coins_300": (121, 0.028, 2.5),
    "chain": (14, 0.05, 0.0),
    "shard_wall": (54, 0.9, 0.0),
}
"""Each shot's frame, half the size of its view in metres, and how far its camera is raised."""


def _render(name: str, path: Path) -> None:
    """Bake one shot, and render the bodies that move the most, or else the middle ones."""
    import bpy
    import numpy as np
    from mathutils import Vector

    from reference.shots import SHOTS
    from scenes.shots import aim_camera, build_shot, played_matrices

    frame, half_size, lift = _VIEWS[name]
    bodies, scene = build_shot(SHOTS[name]()), bpy.context.scene
    bpy.ops.hitscan.bake_simulation()
    centres = played_matrices(bodies)[frame - 2 : frame, :, :3, 3]
    scene.frame_set(frame)
    moves = np.linalg.norm(centres[1] - centres[0], axis=1)
    target = np.median(centres[1][moves >= moves.max() / 5], axis=0)
    aim_camera(np.array([target - half_size, target + half_size]))
    offset = scene.camera.location - Vector(target)
    offset = (offset + Vector((0, 0, lift * offset.length))).normalized() * offset.length
    scene.camera.location = Vector(target) + offset
    scene.camera.rotation_euler = offset.to_track_quat("Z", "Y").to_euler()
    scene.render.engine, scene.cycles.samples, scene.render.filepath = "CYCLES", 24, str(path)
    scene.render.resolution_x, scene.render.resolution_y = _SIZE
    bpy.ops.render.render(write_still=True)


def main() -> None:
    """Render every view, and save them as one image."""
    from PIL import Image

    import hitscan

    hitscan.register()
    sheet = Image.new("RGB", (_SIZE[0] * _COLUMNS, _SIZE[1] * len(_VIEWS) // _COLUMNS))
    with tempfile.TemporaryDirectory() as folder:
        for index, name in enumerate(_VIEWS):
            _render(name, path := Path(folder, f"{name}.png"))
            row, column = divmod(index, _COLUMNS)
            sheet.paste(Image.open(path), (column * _SIZE[0], row * _SIZE[1]))
    sheet.save(environments.ROOT / "docs" / "images" / "shots.webp", quality=82, method=6)


if __name__ == "__main__":
    if sys.argv[1:2] != ["--ready"]:
        sys.exit(environments.run_with_blender(__file__, "--ready"))
    main()
    os._exit(0)  # bpy 4 can hang as Python ends
