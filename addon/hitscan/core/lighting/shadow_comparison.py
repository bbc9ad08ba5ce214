"""A view's shadows by maps and by rays, and what has gone wrong where the two differ."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..geometry.inputs import Progress, as_instance, as_instances
from ..runtime.arrays import Array
from .lights import Light, as_lights
from .shadow_maps import ShadowMap, ShadowSettings
from .stage import Stage
from .traced import Spots, View, face_light

AGREES, ACNE, DETACHED, LEAK = range(4)
"""Acne is shadow that should be light. Light that should be shadow is a detached shadow if its
blocker is within reach of the bias and the filter, and otherwise a leak."""


@dataclass(frozen=True, eq=False)
class ShadowComparison:
    """A value for each point of a view, over all its lights."""

    unshadowed: Array
    mapped: Array
    traced: Array
    """These three are irradiances."""
    fault: Array
    is_in_range: Array
    """Of any map."""
    cascade: Array
    """Of the first sun, or -1."""

    @property
    def agreement(self) -> float:
        """The share of the points in range at which every map agrees with its rays."""
        faults = self.fault[self.is_in_range]
        return float((faults == AGREES).mean()) if len(faults) else 1.0


def compare_shadows(
    stage: Stage,
    view: View,
    maps: Sequence[ShadowMap],
    settings: ShadowSettings,
    others: Sequence[Light] = (),
    *,
    traces: bool = True,
    progress: Progress = None,
) -> ShadowComparison:
    """`others` are lights with no map, whose shadows are only traced. Rays aim at centres."""
    stage, view = as_instance(stage, Stage, "stage"), as_instance(view, View, "view")
    maps, others = as_instances(maps, ShadowMap, "maps"), as_lights(others)
    settings = as_instance(settings, ShadowSettings, "settings")
    count, spots = len(view.points), Spots(view.points, view.normals, 0)
    (unshadowed, mapped, traced), fault = np.zeros((3, count)), np.zeros(count, np.int8)
    is_in_range, cascade = np.zeros(count, bool), np.full(count, -1)
    reach = 2 * (settings.bias + settings.normal_bias + settings.pcf_radius + 1)
    with_maps = [(each.light, each) for each in maps[::-1]]
    for light, own in [*with_maps, *((each, None) for each in others)]:
        has_rays = traces and light.casts_shadows
        irradiance, blockers = face_light(stage, view, light, traces=has_rays, progress=progress)
        unshadowed += irradiance
        traced += irradiance * (blockers == np.inf)
        if own is None:
            mapped += irradiance
            continue
        lit, layers, texels = own.look_up(spots, settings)
        mapped += irradiance * lit
        is_in_range |= layers >= 0
        cascade = layers if own.splits else cascade
        differs = (lit >= 0.5) != (blockers == np.inf)
        wrong = np.flatnonzero(traces & (layers >= 0) & (irradiance > 0) & differs)
        is_near = blockers[wrong] <= reach * texels[wrong]
        fault[wrong] = np.select([lit[wrong] < 0.5, is_near], [ACNE, DETACHED], LEAK)
    return ShadowComparison(unshadowed, mapped, traced, fault, is_in_range, cascade)
