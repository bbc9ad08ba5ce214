"""The passes that light a lightmap's texels.

Pilot passes with few samples add one bounce each, and each reads the one before as its cache. They
are denoised, and shown as previews. The last passes then estimate the direct and the indirect light
again, with as many samples for each texel as the pilots have shown it to need.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...geometry.inputs import Progress
from ...runtime.arrays import Array
from ..next_event import LightSources
from ..scene import LightingSceneArrays
from .adaptive_sampling import choose_batch_sizes, pilot_batch_size
from .atlas import TexelAtlas
from .denoiser import denoise
from .estimator import DIRECT, GatherPass, gather_light
from .irradiance_cache import NO_SURFACE, IrradianceCache
from .progress import Stages
from .settings import DIRECT_NOISE, FILTER_LEVELS, INDIRECT_NOISE, PILOT_FILTER_LEVELS

_PILOT_COST, _DIRECT_COST, _INDIRECT_COST, _FILTER_COST = 1.0, 3.0, 12.0, 0.2
"""The usual time that each kind of pass takes, in pilot passes."""


class BakeSetup(NamedTuple):
    """The scene, the light and the quality of one bake."""

    scene: LightingSceneArrays
    sources: LightSources
    """All the light in the scene, which bounces."""
    baked_sources: LightSources
    """Those whose direct light is baked. It is `sources` itself unless a lamp is `bounce_only`."""
    cached_surfaces: Array
    """The `surfaces` of the `IrradianceCache`."""
    samples: int
    bounces: int
    denoises: bool

    def without_cache(self) -> "BakeSetup":
        """Return this setup for texels that cannot serve as a cache: whole paths are traced."""
        return self._replace(cached_surfaces=np.full_like(self.cached_surfaces, NO_SURFACE))


class _Passes:
    """The passes of one bake. Each gets random numbers of its own."""

    def __init__(self, setup: BakeSetup, atlas: TexelAtlas, progress: Progress) -> None:
        pilots = setup.bounces + 2 + (setup.baked_sources is not setup.sources)
        total = pilots * (_PILOT_COST + _FILTER_COST) + _DIRECT_COST + _INDIRECT_COST
        self._setup, self._atlas, self._seed = setup, atlas, 0
        self._stages = Stages(progress, total + 2 * _FILTER_COST)
        self.cache = np.zeros((0, 3), np.float32)

    def gather(self, sources: LightSources, bounces: int, sizes: Array, cost: float) -> Array:
        """Return a noisy estimate of the direct light, or of the indirect with some bounces."""
        self._seed += 1
        cache = IrradianceCache(self._setup.cached_surfaces, self.cache)
        gather, progress = GatherPass(sources, cache, bounces, self._seed), self._stages.next(cost)
        return gather_light(self._setup.scene, self._atlas.texels, gather, sizes, progress)

    def denoise(self, estimate: Array, levels: int) -> Array:
        """Denoise an estimate in place, and return the variance that it had."""
        texels, links = self._atlas.texels.records, self._atlas.links
        return denoise(texels, links, estimate, levels, self._stages.next(_FILTER_COST))

    def pilot(self, sources: LightSources, bounces: int) -> tuple[Array, Array]:
        """Return the denoised RGB of a pass with few samples, and the variance that it had."""
        sizes = np.full(len(self._atlas.links), pilot_batch_size(self._setup.samples), np.int32)
        estimate = self.gather(sources, bounces, sizes, _PILOT_COST)
        variance = self.denoise(estimate, PILOT_FILTER_LEVELS)
        return estimate[:, :3].copy(), variance

    def final(self, sources: LightSources, bounces: int, sizes: Array, cost: float) -> Array:
        """Return the RGB of a pass with the given batch sizes, denoised if the bake asks for it."""
        estimate = self.gather(sources, bounces, sizes, cost)
        self.denoise(estimate, FILTER_LEVELS if self._setup.denoises else 0)
        return estimate[:, :3].copy()


def _run_pilots(
    setup: BakeSetup, passes: _Passes, show: Callable[[Array], Any] | None
) -> tuple[Array, Array]:
    """Fill the cache. Return the batch sizes for the direct light, and for the indirect."""
    baked, direct_variance = passes.pilot(setup.baked_sources, DIRECT)
    is_same = setup.baked_sources is setup.sources
    direct = baked if is_same else passes.pilot(setup.sources, DIRECT)[0]
    for bounces in range(setup.bounces + 1):
        light, indirect_variance = passes.pilot(setup.sources, bounces)
        if bounces < setup.bounces:
            passes.cache = direct + light
        light += baked
        brightness = light.mean(axis=1)
        if show:
            show(light)
        del light
    return (
        choose_batch_sizes(direct_variance, brightness, setup.samples, DIRECT_NOISE),
        choose_batch_sizes(indirect_variance, brightness, setup.samples, INDIRECT_NOISE),
    )


def light_texels(
    setup: BakeSetup, atlas: TexelAtlas, progress: Progress, show: Callable[[Array], Any] | None
) -> Array:
    """Return each texel's irradiance over pi. `show` gets rough results, and may change them."""
    if not len(atlas.links):
        return np.zeros((0, 3), np.float32)
    passes = _Passes(setup, atlas, progress)
    direct_sizes, indirect_sizes = _run_pilots(setup, passes, show)
    light = passes.final(setup.sources, setup.bounces, indirect_sizes, _INDIRECT_COST)
    light += passes.final(setup.baked_sources, DIRECT, direct_sizes, _DIRECT_COST)
    return light


def rough_light(setup: BakeSetup, atlas: TexelAtlas, progress: Progress) -> Array:
    """Return each texel's RGB from the fewest samples. The texels' charts may overlap."""
    passes = _Passes(setup.without_cache()._replace(samples=1), atlas, progress)
    light = passes.pilot(setup.baked_sources, DIRECT)[0]
    light += passes.pilot(setup.sources, setup.bounces)[0]
    return light
