"""Compares Hitscan's sky with Blender's, at settings and directions that were not fitted."""

from pathlib import Path

import numpy as np

from hitscan.core.lighting.sky import sky_radiance
from reference.blender_sky import SkyPanorama, sun_at

from .levels import random_directions
from .report import BenchmarkReport, best_times

_SUN_ELEVATIONS = (0, 2), (2, 10), (10, 30), (30, 90)
"""The ranges of the sun's elevation, in degrees. The sky changes fastest while the sun is low."""

_SKIES, _DIRECTIONS = 24, 1_000_000
"""The number of skies in each range of elevations, and the number of directions that are timed."""

_TARGET = 0.03


def run(report: BenchmarkReport, _paths: list[Path | None]) -> None:
    """Report the sky's error for random suns, turbidities and albedos, and its speed.

    The `errors` method of the reference panorama defines the error of one sky.
    """
    panorama, rng = SkyPanorama(128, 64), np.random.default_rng(1)
    groups, below = {}, []
    for low, high in _SUN_ELEVATIONS:
        errors = groups[f"Sun {low} to {high} degrees high"] = []
        for _ in range(_SKIES):
            sun = sun_at(rng.uniform(low, high), rng.uniform(0, 360))
            settings = sun, rng.uniform(1, 10), rng.uniform(0, 1)
            radiance = sky_radiance(panorama.directions, *settings)
            upper, lower = panorama.errors(radiance, panorama.radiance(*settings))
            errors.append(upper)
            below.append(lower)
    groups["All suns"] = [error for errors in groups.values() for error in errors]
    groups["All suns, looking below the horizon"] = below

    report.start_table(
        f"The sky's error against Blender's, in {len(below)} skies that were not fitted"
    )
    for name, errors in groups.items():
        result = f"mean {np.mean(errors):.2%}, worst sky {max(errors):.2%}"
        report.add_check(
            name, result, f"mean at most {_TARGET:.0%}", correct=np.mean(errors) <= _TARGET
        )
    many = random_directions(_DIRECTIONS, rng)
    [seconds] = best_times(lambda: sky_radiance(many, sun_at(30), 3), rounds=3)
    report.add_row("Million directions a second", f"{_DIRECTIONS / seconds / 1e6:.1f}")
