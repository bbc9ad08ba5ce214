"""Giving light to buried texels, so that no dark rim shows at the foot of a wall."""

from ...geometry.vectors import ZERO, add_scaled, max_abs, put, row, scale
from ...runtime.arrays import FloatRows
from ...runtime.compiler import inline, kernel
from ..buried_points import unbury
from ..scene import LightingSceneArrays
from .charts import NO_TEXEL
from .links import are_adjacent
from .settings import BURIED_LIGHT_FRACTION, SLIDE_DIRECTIONS
from .texels import BURIED, CUT, Texel, TexelArrays, find_state, texel_at, triangle_of, weights_of
from .triangles import origin_at, texel_axes, weights_in

_BLACK = 1e-20
"""The brightness that a black texel is given, so that its reciprocal is finite."""


@inline
def _open_neighbour(texels: TexelArrays, texel: Texel, place: int) -> int:
    """Return one of the 3 x 3 texels around a texel, or `NO_TEXEL` if it is buried or apart."""
    atlas = texels.arrays.surfaces[texel.surface].atlas
    other = texel_at(texels, atlas, texel.x + place % 3 - 1, texel.y + place // 3 - 1)
    if other == NO_TEXEL or texels.records[other].state == BURIED:
        return NO_TEXEL
    return other if are_adjacent(texels.arrays, texel, texels.records[other]) else NO_TEXEL


@kernel("lightmaps")
def slide_into_strips(scene: LightingSceneArrays, texels: TexelArrays) -> None:
    """Move each buried texel that has no open neighbour to any open surface within a texel of it.

    Such a surface is a strip too narrow to hold a texel's centre, like the mortar between bricks.
    """
    for index in range(len(texels.records)):
        texel = texels.records[index]
        is_stranded = texel.state == BURIED
        for place in range(9 if is_stranded else 0):
            is_stranded = is_stranded and _open_neighbour(texels, texel, place) == NO_TEXEL
        if is_stranded:
            triangle = triangle_of(texels.arrays, texel)
            origin, axes = origin_at(triangle, weights_of(texel)), texel_axes(triangle)
            moved = unbury(scene, origin, triangle.face_normal, axes[0], SLIDE_DIRECTIONS)
            if moved != origin and find_state(scene, moved, axes) != BURIED:
                (_, texel.u, texel.v), texel.state = weights_in(triangle.corners, moved), CUT


@kernel("lightmaps")
def fill_buried_texels(texels: TexelArrays, light: FloatRows) -> None:
    """Give each buried texel the harmonic mean of the `light` of its neighbours that are not.

    A texel under a thin wall is read from both sides. The harmonic mean takes after the darker.
    """
    for index in range(len(texels.records)):
        texel = texels.records[index]
        if texel.state != BURIED:
            continue
        total, weights = ZERO, 0.0
        for place in range(9):
            other = _open_neighbour(texels, texel, place)
            if other != NO_TEXEL:
                colour = scale(row(light, other), 1.0)
                weight = 1 / max(max_abs(colour), _BLACK)
                total, weights = add_scaled(total, colour, weight), weights + weight
        own = max_abs(scale(row(light, index), 1.0))
        if own * weights < BURIED_LIGHT_FRACTION * max_abs(total):
            put(light[index], scale(total, 1 / weights))
