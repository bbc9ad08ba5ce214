"""Filling buried texels from their neighbours, so that no dark rim shows at the foot of a wall."""

from ...geometry.vectors import ZERO, add_scaled, max_abs, put, row, scale
from ...runtime.arrays import FloatRows
from ...runtime.compiler import kernel
from .charts import NO_TEXEL
from .links import are_adjacent
from .settings import BURIED_LIGHT_FRACTION
from .texels import BURIED, TexelArrays, texel_at

_BLACK = 1e-20
"""The brightness that a black texel is given, so that its reciprocal is finite."""


@kernel("lightmaps")
def fill_buried_texels(texels: TexelArrays, light: FloatRows) -> None:
    """Give each buried texel the harmonic mean of the `light` of its neighbours that are not.

    A texel under a thin wall is read from both sides. The harmonic mean takes after the darker.
    """
    for index in range(len(texels.records)):
        texel = texels.records[index]
        if texel.state != BURIED:
            continue
        atlas, total, weights = texels.arrays.surfaces[texel.surface].atlas, ZERO, 0.0
        for place in range(9):
            other = texel_at(texels, atlas, texel.x + place % 3 - 1, texel.y + place // 3 - 1)
            if other == NO_TEXEL or texels.records[other].state == BURIED:
                continue
            if are_adjacent(texels.arrays, texel, texels.records[other]):
                colour = scale(row(light, other), 1.0)
                weight = 1 / max(max_abs(colour), _BLACK)
                total, weights = add_scaled(total, colour, weight), weights + weight
        own = max_abs(scale(row(light, index), 1.0))
        if own * weights < BURIED_LIGHT_FRACTION * max_abs(total):
            put(light[index], scale(total, 1 / weights))
