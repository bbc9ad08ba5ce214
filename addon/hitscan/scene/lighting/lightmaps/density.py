"""Choosing a texel density for a level, and telling its backdrops from the rest of it."""

import math
from collections.abc import Callable

from ....core.lighting.charts.settings import AUTO_DENSITIES, AUTO_TEXELS, BACKDROP_AREA
from .sharing import UvGroup

_BACKDROP_TRIANGLE_AREA = 100
"""The square metres that a backdrop's mean triangle exceeds. A level of one mesh has finer ones."""


def _surface(group: UvGroup) -> float:
    """Return the texels of surface that a group's receivers have at one texel a metre."""
    return float((group.scales**2).sum()) * group.area


def find_backdrops(groups: list[UvGroup]) -> set[UvGroup]:
    """Return the coarse meshes that dwarf all the rest, unless their Lightmap Scale was changed."""
    (min_area, ratio), ordered = BACKDROP_AREA, sorted(groups, key=_surface)
    backdrops, rest = set(), 0.0
    for group in ordered:
        area = _surface(group) / len(group.receivers)
        is_coarse = area > _BACKDROP_TRIANGLE_AREA * len(group.shape.triangles)
        is_plain = all(each.scale == 1 for each in group.receivers)
        if rest and area > max(min_area, ratio * rest) and is_coarse and is_plain:
            backdrops.add(group)
        else:
            rest += _surface(group)
    return backdrops


def automatic_density(groups: list[UvGroup]) -> float:
    """Return the highest of `AUTO_DENSITIES` at which the groups have at most `AUTO_TEXELS`."""
    backdrops = find_backdrops(groups)
    surface = sum(_surface(each) for each in groups if each not in backdrops)
    return next((e for e in AUTO_DENSITIES if e**2 * surface <= AUTO_TEXELS), AUTO_DENSITIES[-1])


def highest_density(fits: Callable[[float], bool], above: float) -> float | None:
    """Return nearly the highest density of two digits below `above` that fits, or else None."""
    low, high = math.log10(AUTO_DENSITIES[-1]), math.log10(above)
    if not fits(10**low):
        return None
    while high - low > 0.005:
        middle = (low + high) / 2
        low, high = (middle, high) if fits(10**middle) else (low, middle)
    step = 10.0 ** (math.floor(low) - 1)
    return math.floor(10**low / step) * step
