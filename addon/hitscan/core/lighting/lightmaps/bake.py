"""Baking a lightmap: the light that reaches each texel, from lamps, emitters, the sky and bounces.

1. `charts.py` finds each pixel's triangle, and `texels.py` its point and what stands near it.
2. `links.py` and `seams.py` join the texels that lie side by side with nothing between them.
3. `passes.py` lights the texels one bounce at a time. `estimator.py` traces their rays, which end
   in `irradiance_cache.py`, and `denoiser.py` filters each pass along the links.
4. `buried.py` fills the texels under walls, and `stitching.py` closes the seams.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ....errors import InputError
from ...geometry.inputs import Numbers, Progress, as_count, as_instance
from ...runtime.arrays import Array
from ...settings import MAX_BOUNCES, MAX_SAMPLES
from ..environments import Environment
from ..lamp_sampling import as_lamps
from ..lights import Light, as_lights
from ..next_event import LightSources, gather_light_sources
from ..scene import LightingScene
from .adaptive_sampling import pilot_batch_size
from .atlas import build_atlas
from .irradiance_cache import match_surfaces
from .passes import BakeSetup, light_texels, rough_light
from .progress import Stages
from .settings import DEFAULT_SAMPLES, MAX_ATLAS_SIZE, MAX_CACHED_OVERLAP, ROUGH_PREVIEW_TEXELS
from .surfaces import LightmapSurface, SurfaceArrays, as_surface_arrays, scale_atlases

_ATLAS_SHARE = 0.08
"""The part of a bake's progress that building the atlas stands for."""


class Lightmap(NamedTuple):
    """A baked lightmap. Each list has one entry for each atlas."""

    images: list[Array]
    """Irradiance over pi in linear RGB, as float32 of shape (height, width, 3), bottom row up."""
    coverage: list[float]
    """The fraction of the texels whose centre a chart covers."""
    overlap: list[float]
    """The fraction of the covered texels that lie inside more than one triangle."""


def _light_sources(
    stage: LightingScene, lights: list[Light], environment: Environment | None
) -> tuple[LightSources, LightSources]:
    """Return all the light in a scene, and the part of it whose direct light is baked."""
    sky = Environment(np.zeros((1, 2, 3))) if environment is None else environment
    sky = as_instance(sky, Environment, "environment")
    lights = [*lights, sky.sun] if sky.sun else lights
    sources = gather_light_sources(stage, lights, sky.image)
    baked = [each for each in lights if not each.bounce_only]
    return sources, sources if baked == lights else sources._replace(lamps=as_lamps(baked))


def _show_rough_preview(
    setup: BakeSetup,
    arrays: SurfaceArrays,
    preview: Callable[[list[Array]], Any],
    progress: Progress,
) -> None:
    """Show a lightmap of few texels and samples, if the pilots of the whole one take long."""
    texels = max(arrays.atlases["width"] @ arrays.atlases["height"], 1)
    if texels * pilot_batch_size(setup.samples) > 4 * ROUGH_PREVIEW_TEXELS:
        factor = min(math.sqrt(ROUGH_PREVIEW_TEXELS / texels), 1)
        atlas = build_atlas(setup.scene, scale_atlases(arrays, factor), 1, progress)
        preview(atlas.images(rough_light(setup, atlas, progress), stitches=False))


def bake_lightmap(
    stage: LightingScene,
    surfaces: Sequence[LightmapSurface],
    sizes: Numbers,
    lights: Iterable[Light] = (),
    environment: Environment | None = None,
    *,
    samples: int = DEFAULT_SAMPLES,
    bounces: int = 3,
    margin: int = 2,
    denoise: bool = True,
    progress: Progress = None,
    preview: Callable[[list[Array]], Any] | None = None,
) -> Lightmap:
    """Bake the light that reaches `surfaces` into atlases of the given (width, height).

    `stage` holds all that light meets, the surfaces' own meshes included. `progress` is called with
    the fraction that is done, and may raise to cancel. `preview` is called on the calling thread
    with rough images, which may be smaller than the atlases, and then with finer ones.
    """
    stage, arrays = as_instance(stage, LightingScene, "stage"), as_surface_arrays(surfaces, sizes)
    margin, stages = as_count(margin, "margin", 0, MAX_ATLAS_SIZE), Stages(progress, 1)
    if not (preview is None or callable(preview)):
        raise InputError(f"preview must be a function, not {type(preview).__name__}")
    setup = BakeSetup(
        stage.arrays(),
        *_light_sources(stage, as_lights(lights), environment),
        match_surfaces(stage, arrays),
        as_count(samples, "samples", 1, MAX_SAMPLES),
        as_count(bounces, "bounces", 0, MAX_BOUNCES),
        bool(denoise),
    )
    if preview:
        _show_rough_preview(setup, arrays, preview, stages.next(0))
    atlas = build_atlas(setup.scene, arrays, margin, stages.next(_ATLAS_SHARE))
    if max(atlas.overlap, default=0) > MAX_CACHED_OVERLAP:
        setup = setup.without_cache()
    show = (lambda light: preview(atlas.images(light, stitches=False))) if preview else None
    light = light_texels(setup, atlas, stages.next(1 - _ATLAS_SHARE), show)
    return Lightmap(atlas.images(light, stitches=True), atlas.coverage, atlas.overlap)
