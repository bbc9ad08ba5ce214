"""The scene's sky as a world or as files, the BRDF table, and a sphere that previews both."""

import functools
import math
from pathlib import Path

import numpy as np
from bpy.types import Context, Object

from ...core import InputError
from ...core.lighting import Sky, SunLight, brdf_lut
from ...core.lighting.panoramas import CUBE_FACES
from ...core.lighting.preview_sphere import render_preview_sphere
from ...core.runtime.arrays import Array
from ...formats.harmonics import sky_document
from ...scene.common.listing import sun_lamp
from ...scene.common.units import rows_of
from ...scene.lighting.brdf_shader import brdf_lut_on_gpu
from ...scene.lighting.lights import read_light
from ...scene.lighting.sky_nodes import make_sky_world
from ...scene.lighting.worlds import read_environment
from ...steps import Steps, complete
from ...tasks import Progress, on_thread
from ...wording import format_count
from .bake import BakeResult
from .files import require_suffix, write_files

_SUN_STRENGTH, _SUN_ANGLE = 3.0, 0.00918
"""The sun of a scene with no sun lamp: its strength in W/m², and its diameter in radians.

The strength matches the sky's scale, and the diameter is the real sun's 0.526 degrees.
"""

_PREVIEW_TABLE_SIZE = 32
"""The texels along each side of the BRDF table that shades the preview sphere."""


def _sun(context: Context, lamp: Object | None) -> SunLight:
    """Return the sun of a lamp, or with None the one at the scene's elevation and azimuth."""
    if lamp is not None:
        light = read_light(lamp, np.array(rows_of(lamp.matrix_world)), 1.0)
        assert isinstance(light, SunLight)
        return light
    elevation = context.scene.hitscan.lighting.elevation
    azimuth = context.scene.hitscan.lighting.azimuth
    direction = (
        math.cos(elevation) * math.cos(azimuth),
        math.cos(elevation) * math.sin(azimuth),
        math.sin(elevation),
    )
    return SunLight(direction, _SUN_STRENGTH, _SUN_ANGLE)


def sky_of(context: Context, direction: tuple[float, ...] | None = None) -> tuple[Sky, list[str]]:
    """Return the sky that the scene's settings give, and any warnings.

    `direction`, toward the sun, replaces that of the scene's sun.
    """
    stored, sun = context.scene.hitscan.lighting, _sun(context, sun_lamp(context))
    if direction is not None:
        sun = SunLight(direction, sun.strength, sun.angle, color=sun.color)
    sky = Sky(sun.direction, stored.turbidity, stored.ground_albedo, sun if stored.disc else None)
    if sun.direction[2] < 0:
        return sky, ["the sun is below the horizon, so the sky is that of sunset, with no disc"]
    return sky, []


def set_world(context: Context) -> BakeResult:
    """Make the sky the scene's world. The world that it replaces is kept in the file."""
    scene, (sky, warnings) = context.scene, sky_of(context)
    if scene.library:
        raise InputError(f"the scene '{scene.name}' is linked from another file")
    previous, world = scene.world, make_sky_world(sky, sun_lamp(context), scene.world)
    if previous and previous != world and not previous.library:
        previous.use_fake_user = True
    scene.world = world
    return BakeResult(f"the world is now '{world.name}'", [], warnings)


def save(
    context: Context, path: Path, direction: tuple[float, ...] | None = None
) -> Steps[BakeResult]:
    """Bake the sky, and write it as EXR, with its harmonics as JSON.

    A panorama goes to `path`, and a cube map to six files named after it.
    """
    require_suffix(path, ".exr")
    stored, (sky, warnings) = context.scene.hitscan.lighting, sky_of(context, direction)
    size, is_cube = stored.sky_size, stored.layout == "CUBE"
    document = sky_document(sky.environment().harmonics(stored.window), stored.convention.lower())

    def compute(_progress: Progress) -> dict[str, Array]:
        if not is_cube:
            return {path.name: sky.panorama(size)}
        return {
            f"{path.stem}_{face}.exr": image
            for face, image in zip(CUBE_FACES, sky.cube(size), strict=True)
        }

    images = yield from on_thread("Drawing the sky", compute, frees_scene=True)
    files = yield from write_files(path.parent, images | {f"{path.stem}.json": document})
    return BakeResult(f"wrote {format_count(len(files), 'file')} to {path.parent}", files, warnings)


def save_harmonics(
    context: Context,
    path: Path,
    direction: tuple[float, ...] | None = None,
    *,
    of_world: bool = False,
) -> BakeResult:
    """Write the spherical harmonics of the sky, or with `of_world` of the scene's world,
    as JSON.
    """
    require_suffix(path, ".json")
    stored, (sky, warnings) = context.scene.hitscan.lighting, sky_of(context, direction)
    sh = (read_environment(context) if of_world else sky.environment()).harmonics(stored.window)
    document = sky_document(sh, stored.convention.lower())
    files = complete(write_files(path.parent, {path.name: document}))
    return BakeResult(f"wrote {path}", files, [] if of_world else warnings)


def save_brdf_table(context: Context, path: Path) -> Steps[BakeResult]:
    """Bake the BRDF table, on the GPU if there is one, and write it as EXR."""
    require_suffix(path, ".exr")
    stored = context.scene.hitscan.lighting
    size, geometry = stored.brdf_size, stored.geometry.lower()
    on_gpu = brdf_lut_on_gpu(size, geometry)
    device = "cpu" if on_gpu is None else "gpu"

    def compute(progress: Progress) -> Array:
        return brdf_lut(size, geometry, progress=progress) if on_gpu is None else on_gpu

    table = yield from on_thread("Computing the table", compute, frees_scene=True)
    files = yield from write_files(path.parent, {path.name: table}, half=True)
    summary = f"wrote {path}, computed on the {device.upper()}"
    return BakeResult(summary, files, [], {"device": device})


@functools.cache
def _preview_table(geometry: str) -> Array:
    return brdf_lut(_PREVIEW_TABLE_SIZE, geometry)


def preview_sphere(context: Context, size: int) -> Array:
    """Return an image of a sphere lit by the sky, as tone-mapped RGBA of shape (size, size, 4)."""
    stored, environment = context.scene.hitscan.lighting, sky_of(context)[0].environment()
    table = _preview_table(stored.geometry.lower())
    image = render_preview_sphere(
        environment, table, stored.roughness, size, metallic=stored.metallic
    )
    display = (1 - np.exp(-image / (1.5 * environment.image.mean() or 1))) ** (1 / 2.2)
    return np.dstack([display, np.ones((size, size))]).astype(np.float32)
