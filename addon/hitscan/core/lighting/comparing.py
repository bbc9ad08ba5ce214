"""A view's shadows by maps and by rays, and what has gone wrong where the two differ."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..runtime.arrays import Array
from .lights import Light
from .shadow_maps import ShadowMap, ShadowSettings
from .stage import Stage
from .traced import Progress, Spots, View, face_light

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
        return (
            float((self.fault[self.is_in_range] == AGREES).mean())
            if self.is_in_range.any()
            else 1.0
        )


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
    count, spots = len(view.points), Spots(view.points, view.normals, 0)
    (unshadowed, mapped, traced), fault = np.zeros((3, count)), np.zeros(count, np.int8)
    is_in_range, cascade = np.zeros(count, bool), np.full(count, -1)
    reach = 2 * (settings.bias + settings.normal_bias + settings.pcf_radius + 1)
    for light, own in [
        *((each.light, each) for each in maps[::-1]),
        *((each, None) for each in others),
    ]:
        irradiance, blockers = face_light(
            stage, view, light, traces=traces and light.casts_shadows, progress=progress
        )
        unshadowed += irradiance
        traced += irradiance * (blockers == np.inf)
        if own is None:
            mapped += irradiance
            continue
        lit, layers, texels = own.look_up(spots, settings)
        mapped += irradiance * lit
        is_in_range |= layers >= 0
        cascade = layers if own.splits else cascade
        wrong = np.flatnonzero(
            traces & (layers >= 0) & (irradiance > 0) & ((lit >= 0.5) != (blockers == np.inf))
        )
        fault[wrong] = np.select(
            [lit[wrong] < 0.5, blockers[wrong] <= reach * texels[wrong]], [ACNE, DETACHED], LEAK
        )
    return ShadowComparison(unshadowed, mapped, traced, fault, is_in_range, cascade)
