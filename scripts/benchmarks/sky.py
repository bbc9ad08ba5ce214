"""The sky beside Blender's own, at settings and along directions that were not fitted."""

from pathlib import Path

import numpy as np

from hitscan.core.lighting.sky import sky_radiance
from reference.blender_sky import Panorama, sun_at

from .levels import directions
from .report import Report, race

_SUN_HEIGHTS = (0, 2), (2, 10), (10, 30), (30, 90)
"""Degrees. The sky changes fastest while the sun is low."""

_SKIES, _DIRECTIONS = 24, 1_000_000
"""For each range of heights, and for the timing."""

_TARGET = 0.03


def run(report: Report, _paths: list[Path | None]) -> None:
    """Random suns, turbidities and albedos. A sky's error is as `Panorama.errors` defines it."""
    panorama, rng = Panorama(128, 64), np.random.default_rng(1)
    groups, below = {}, []
    for low, high in _SUN_HEIGHTS:
        errors = groups[f"Sun {low} to {high} degrees high"] = []
        for _ in range(_SKIES):
            sun = sun_at(rng.uniform(low, high), rng.uniform(0, 360))
            settings = sun, rng.uniform(1, 10), rng.uniform(0, 1)
            found = sky_radiance(panorama.directions, *settings)
            upper, lower = panorama.errors(found, panorama.radiance(*settings))
            errors.append(upper)
            below.append(lower)
    groups["All suns"] = [error for errors in groups.values() for error in errors]
    groups["All suns, looking below the horizon"] = below

    report.table(f"The sky's error against Blender's, in {len(below)} skies that were not fitted")
    for name, errors in groups.items():
        result = f"mean {np.mean(errors):.2%}, worst sky {max(errors):.2%}"
        report.answer(name, result, f"mean at most {_TARGET:.0%}", right=np.mean(errors) <= _TARGET)
    many = directions(_DIRECTIONS, rng)
    [seconds] = race(lambda: sky_radiance(many, sun_at(30), 3), rounds=3)
    report.row("Million directions a second", f"{_DIRECTIONS / seconds / 1e6:.1f}")
