"""The passes that light a lightmap's texels.

Quick passes add one bounce each, and each reads the one before as its cache. They are also
shown as previews. A pilot pass then measures the noise of the direct and of the indirect light. The
last passes estimate both again, with as many samples for each texel as the pilots show it to need.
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
from .denoiser import UNKNOWN_VARIANCE, denoise
from .estimator import DIRECT, GatherPass, gather_light
from .irradiance_cache import NO_SURFACE, IrradianceCache
from .progress import Stages
from .settings import (
    BATCHES,
    CACHE_FILTER_LEVELS,
    DIRECT_NOISE,
    DIRECT_SIGMAS,
    FILTER_LEVELS,
    INDIRECT_NOISE,
    INDIRECT_SIGMAS,
)

_FILTER_COST, _DIRECT_COST, _INDIRECT_COST = 0.25, 0.15, 0.4
"""The usual time of denoising, in passes of four samples; and the usual fractions of `samples` that
the last passes take."""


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

    @property
    def has_last_passes(self) -> bool:
        """Whether it asks for more samples than the pilots take. If not, they are the result."""
        return self.samples > BATCHES

    def without_cache(self) -> "BakeSetup":
        """Return this setup for texels that cannot serve as a cache: whole paths are traced."""
        return self._replace(cached_surfaces=np.full_like(self.cached_surfaces, NO_SURFACE))


class _Passes:
    """The passes of one bake. Each gets random numbers of its own."""

    def __init__(self, setup: BakeSetup, atlas: TexelAtlas, progress: Progress) -> None:
        self._setup, self._atlas, self._seed = setup, atlas, 0
        self._pilot_size = pilot_batch_size(setup.samples)
        self._final_cost = setup.samples / BATCHES if setup.has_last_passes else 0
        quick = max(setup.bounces - setup.has_last_passes, 0)
        pilots = 2 + setup.bounces - quick + (setup.baked_sources is not setup.sources)
        total = (pilots + quick / BATCHES) * self._pilot_size
        total += (_DIRECT_COST + _INDIRECT_COST) * self._final_cost
        filters = pilots + quick + 2 * setup.has_last_passes
        self._stages = Stages(progress, total + filters * _FILTER_COST)
        self.cache = np.zeros((0, 3), np.float32)

    def _run(
        self,
        sources: LightSources,
        bounces: int,
        batches: int,
        sizes: Array,
        levels: int,
        cost: float,
    ) -> tuple[Array, Array]:
        """Return a pass's RGB after some levels of denoising, and the variance that it had."""
        self._seed += 1
        texels, cache = self._atlas.texels, IrradianceCache(self._setup.cached_surfaces, self.cache)
        gather = GatherPass(sources, cache, bounces, batches, self._seed)
        estimate = gather_light(self._setup.scene, texels, gather, sizes, self._stages.next(cost))
        progress = self._stages.next(_FILTER_COST)
        sigmas = DIRECT_SIGMAS if bounces == DIRECT else INDIRECT_SIGMAS
        variance = denoise(texels.records, self._atlas.links, estimate, levels, sigmas, progress)
        return estimate[:, :3].copy(), variance

    def _pilot_sizes(self) -> Array:
        return np.full(len(self._atlas.links), self._pilot_size, np.int32)

    def quick(self, bounces: int) -> Array:
        """Return the slightly blurred RGB of the indirect light, from one batch of samples."""
        sizes, cost = self._pilot_sizes(), self._pilot_size / BATCHES
        return self._run(self._setup.sources, bounces, 1, sizes, CACHE_FILTER_LEVELS, cost)[0]

    def blurred(self, light: Array) -> Array:
        """Return the RGB of a quick pass with its noise blurred away, to show it."""
        estimate = np.insert(light, 3, UNKNOWN_VARIANCE, axis=1)
        denoise(self._atlas.texels.records, self._atlas.links, estimate, FILTER_LEVELS, 1, None)
        return estimate[:, :3]

    def pilot(self, sources: LightSources, bounces: int) -> tuple[Array, Array]:
        """Return the RGB of a pass with few samples, and the variance that it had.

        In a bake of so few samples that it has no last passes, this is the result.
        """
        levels = FILTER_LEVELS if self._setup.has_last_passes or self._setup.denoises else 0
        batches = min(max(self._setup.samples, 2), BATCHES)
        return self._run(sources, bounces, batches, self._pilot_sizes(), levels, self._pilot_size)

    def final(self, sources: LightSources, bounces: int, sizes: Array) -> Array:
        """Return the RGB of a pass with the given batch sizes, denoised if the bake asks for it."""
        cost = (_DIRECT_COST if bounces == DIRECT else _INDIRECT_COST) * self._final_cost
        levels = FILTER_LEVELS * self._setup.denoises
        return self._run(sources, bounces, BATCHES, sizes, levels, cost)[0]


def _run_pilots(
    setup: BakeSetup, passes: _Passes, show: Callable[[Array], Any] | None
) -> tuple[Array, Array, Array]:
    """Fill the cache. Return the pilots' light, and its direct and its indirect part's variance."""
    baked, direct_variance = passes.pilot(setup.baked_sources, DIRECT)
    is_same = setup.baked_sources is setup.sources
    direct = baked if is_same else passes.pilot(setup.sources, DIRECT)[0]
    for bounces in range(setup.bounces):
        # A texel in a corner sees only a few texels of the last cache, so their noise would show.
        is_last = bounces == setup.bounces - 1 and setup.has_last_passes
        light = passes.pilot(setup.sources, bounces)[0] if is_last else passes.quick(bounces)
        passes.cache = direct + light
        if show:
            show(passes.blurred(light) + baked)
        del light
    light, indirect_variance = passes.pilot(setup.sources, setup.bounces)
    return np.add(light, baked, out=light), direct_variance, indirect_variance


def light_texels(
    setup: BakeSetup, atlas: TexelAtlas, progress: Progress, show: Callable[[Array], Any] | None
) -> Array:
    """Return each texel's irradiance over pi. `show` gets rough results, and may change them."""
    if not len(atlas.links):
        return np.zeros((0, 3), np.float32)
    passes = _Passes(setup, atlas, progress)
    light, direct_variance, indirect_variance = _run_pilots(setup, passes, show)
    if not setup.has_last_passes:
        return light
    brightness = light.mean(axis=1)
    direct_sizes = choose_batch_sizes(direct_variance, brightness, setup.samples, DIRECT_NOISE)
    indirect_sizes = choose_batch_sizes(
        indirect_variance, brightness, setup.samples, INDIRECT_NOISE
    )
    del brightness, direct_variance, indirect_variance
    if show:
        show(light)
    del light
    light = passes.final(setup.sources, setup.bounces, indirect_sizes)
    light += passes.final(setup.baked_sources, DIRECT, direct_sizes)
    return light


def rough_light(setup: BakeSetup, atlas: TexelAtlas, progress: Progress) -> Array:
    """Return each texel's RGB from a few samples. The texels' charts may overlap."""
    passes = _Passes(
        setup.without_cache()._replace(samples=BATCHES, denoises=True), atlas, progress
    )
    light = passes.pilot(setup.baked_sources, DIRECT)[0]
    light += passes.pilot(setup.sources, setup.bounces)[0]
    return light
