"""Comparing shadow maps with ray-traced shadows, and classifying the points where they differ."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..geometry.inputs import Progress, as_instance, as_instances
from ..runtime.arrays import Array
from .direct_lighting import trace_hard_shadows
from .gbuffer import GBuffer
from .lights import Light, as_lights
from .scene import LightingScene
from .shadow_maps import ShadowMap, ShadowSettings
from .surface_points import SurfacePoints

AGREES, ACNE, DETACHED, LEAK = range(4)
"""The values of `ShadowComparison.fault`.

Acne is shadow where there should be light. Light where there should be shadow is a detached
shadow if the blocker is within the range of the bias and the filter, and otherwise a leak.
"""


@dataclass(frozen=True, eq=False)
class ShadowComparison:
    """How shadow maps and shadow rays light a G-buffer, as arrays with a value for each point."""

    unshadowed: Array
    """The irradiance from all lights, as luminance, with no shadows."""
    mapped: Array
    """The irradiance from all lights, as luminance, with the shadows of the maps."""
    traced: Array
    """The irradiance from all lights, as luminance, with ray-traced shadows."""
    fault: Array
    """How a map is wrong at each point: `AGREES`, `ACNE`, `DETACHED` or `LEAK`."""
    is_in_range: Array
    """Whether any shadow map covers each point."""
    cascade: Array
    """The cascade of the first sun's map that covers each point, or -1."""

    @property
    def agreement(self) -> float:
        """The fraction of the points in range of a map at which every map agrees with its rays."""
        faults = self.fault[self.is_in_range]
        return float((faults == AGREES).mean()) if len(faults) else 1.0


def compare_shadows(
    stage: LightingScene,
    view: GBuffer,
    maps: Sequence[ShadowMap],
    settings: ShadowSettings,
    others: Sequence[Light] = (),
    *,
    traces: bool = True,
    progress: Progress = None,
) -> ShadowComparison:
    """Light the points of `view` by shadow maps and by shadow rays, and return where they differ.

    Each ray aims at its light's centre. `others` are lights that have no map, whose shadows are
    only traced. If `traces` is false, no ray is traced and no fault is found.
    """
    stage, view = as_instance(stage, LightingScene, "stage"), as_instance(view, GBuffer, "view")
    maps, others = as_instances(maps, ShadowMap, "maps"), as_lights(others)
    settings = as_instance(settings, ShadowSettings, "settings")
    count, surface = len(view.points), SurfacePoints(view.points, view.normals, 0)
    (unshadowed, mapped, traced), fault = np.zeros((3, count)), np.zeros(count, np.int8)
    is_in_range, cascade = np.zeros(count, bool), np.full(count, -1)
    detached_texels = 2 * (settings.bias + settings.normal_bias + settings.pcf_radius + 1)
    with_maps = [(each.light, each) for each in maps[::-1]]
    for light, shadow_map in [*with_maps, *((each, None) for each in others)]:
        has_rays = traces and light.casts_shadows
        irradiance, passed, blocker_distances = trace_hard_shadows(
            stage, view, light, traces=has_rays, progress=progress
        )
        unshadowed += irradiance
        traced += irradiance * passed
        if shadow_map is None:
            mapped += irradiance
            continue
        lit, layers, texel_sizes = shadow_map.look_up(surface, settings)
        mapped += irradiance * lit
        is_in_range |= layers >= 0
        cascade = layers if shadow_map.splits else cascade
        differs = (lit - passed >= 0.5) | (passed - lit > 0.5)
        wrong = np.flatnonzero(traces & (layers >= 0) & (irradiance > 0) & differs)
        is_near = blocker_distances[wrong] <= detached_texels * texel_sizes[wrong]
        fault[wrong] = np.select([lit[wrong] < passed[wrong], is_near], [ACNE, DETACHED], LEAK)
    return ShadowComparison(unshadowed, mapped, traced, fault, is_in_range, cascade)
