"""Export a baked .blend file, and compare what Godot and three.js draw with Hitscan's own view."""

import argparse
import math
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import environments

_ENGINES = "forward_plus", "gl_compatibility", "three"
_MAX_ERROR = 0.05
_WHITE_QUANTILE, _WHITE_LEVEL = 0.95, 0.8
"""The exposure brings this quantile of Hitscan's view to this level, as a screenshot has 8 bits."""


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a .blend file with a lightmap and a camera")
    parser.add_argument("--out", type=Path, required=True, help="an image file for the pictures")
    parser.add_argument("--engines", nargs="+", choices=_ENGINES, default=_ENGINES)
    parser.add_argument("--size", nargs=2, type=int, default=(640, 360), metavar=("W", "H"))
    parser.add_argument("--single-file", action="store_true", help="export without placements")
    return parser.parse_args(sys.argv[2:])


def _screenshots(options: argparse.Namespace, shot: Any) -> Iterator[tuple[str, Any]]:
    """Export the open scene, and yield each engine's name and its picture of a view."""
    from godot import godot_program
    from hitscan import jobs
    from hitscan.jobs.checks.godot.program import GodotProject
    from support import engine_screenshots

    exporting, size = jobs.export.exporting, tuple(options.size)
    methods = [each for each in options.engines if each != "three"]
    layout: Any = {"single_file" if options.single_file else "placements": "level"}
    with tempfile.TemporaryDirectory() as scratch:
        project = GodotProject(godot_program(), Path(scratch)) if methods else None
        folder = project.folder if project else Path(scratch)
        report = exporting.export_assets(None, exporting.ExportOptions("godot", folder, **layout))
        for message in (*report.warnings, *(each.message for each in report.failures)):
            print(f"export: {message}")
        if not report.lightmap:
            sys.exit("The export has no lightmap.")
        if project:
            project.import_files(extra_seconds=600)
        scene: Any = report.level.scene if report.level else report.files[0].scene
        for method in methods:
            [picture] = engine_screenshots.godot_screenshots(
                godot_program(), folder, scene, [shot], size, method
            )
            yield f"Godot, {method}", picture
        if "three" in options.engines:
            yield (
                "three.js",
                engine_screenshots.three_screenshots(report.lightmap, [shot], size)[0][0],
            )


def _save_sheet(path: Path, rows: list[tuple[str, Any, Any]]) -> None:
    """Save a row for each (label, picture, picture of its error), which are linear from 0 to 1."""
    import numpy as np
    from PIL import Image, ImageDraw

    pixels = np.vstack([np.hstack(pictures)[::-1] for _, *pictures in rows])
    sheet = Image.fromarray((255 * pixels.clip(0, 1) ** (1 / 2.2)).astype(np.uint8))
    for number, (label, picture, _) in enumerate(rows):
        place = picture.shape[1] + 6, number * len(picture) + 4
        ImageDraw.Draw(sheet).text(place, label, font_size=16)
    sheet.save(path)


def main() -> int:
    """Print each engine's mean error, and return 1 if any is over 5%."""
    import bpy
    import numpy as np

    import hitscan
    from hitscan import jobs
    from hitscan.scene.common.units import metres_per_unit
    from hitscan.scene.lighting.lightmaps.records import stored_lightmap
    from support.engine_screenshots import CameraShot

    sys.path.append(str(environments.ROOT / "tests"))
    from reference.baked_view import baked_view

    options = _parse_arguments()
    hitscan.register()
    jobs.common.files.open_scene(options.file)
    scene: Any = bpy.context.scene
    if not (stored := stored_lightmap(scene)):
        sys.exit(f"{options.file} has no lightmap: run `hitscan bake lightmap` on it first.")
    if not (scene.camera and scene.camera.type == "CAMERA" and scene.camera.data.type == "PERSP"):
        sys.exit(f"{options.file} needs a perspective camera.")
    if stored.bounce_only_lamps:
        print("The engines add the direct light of some lamps, which Hitscan's view does not show.")
    scene.render.resolution_x, scene.render.resolution_y = options.size
    scene.camera.data.shift_x = scene.camera.data.shift_y = 0
    camera = jobs.lighting.shadows.scene_camera(bpy.context, unit := metres_per_unit(scene))
    own, mask = baked_view(*options.size, camera)
    if not own[mask].any():
        sys.exit("The camera sees nothing that is lit.")
    exposure = _WHITE_LEVEL / np.quantile(own[mask & own.any(axis=2)].max(axis=1), _WHITE_QUANTILE)
    pose = np.array(scene.camera.matrix_world.normalized())
    pose[:3, 3] *= unit
    fov = math.degrees(2 * math.atan(1 / camera.projection[1][1]))
    near, far = scene.camera.data.clip_start * unit, scene.camera.data.clip_end * unit
    own = (own * exposure).clip(0, 1)
    rows, worst = [("Hitscan", own, 0 * own)], 0.0
    for name, picture in _screenshots(
        options, CameraShot(pose, fov, float(exposure), None, near, far)
    ):
        errors = np.abs(picture * exposure - own) * mask[..., None]
        error, ratio = (
            errors.sum() / own[mask].sum(),
            exposure * picture[mask].sum() / own[mask].sum(),
        )
        print(label := f"{name}: mean error {error:.1%}, brightness {ratio:.1%}", flush=True)
        rows.append((label, picture * exposure, errors))
        worst = max(worst, error)
    _save_sheet(options.out, rows)
    return int(worst > _MAX_ERROR)


if __name__ == "__main__":
    if sys.argv[1:2] != ["--ready"]:
        sys.exit(environments.run_with_blender(__file__, "--ready", *sys.argv[1:]))
    os._exit(main())  # bpy 4 can hang as Python ends
