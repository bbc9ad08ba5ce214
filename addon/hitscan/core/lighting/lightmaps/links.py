"""The links between texels that lie side by side on one smooth surface, with nothing between them.

Light is only ever filtered along links, so it cannot pass a wall, a hard edge or the gap between
charts. Each texel has four, for the headings +x, +y, -x and -y. A link holds 4 * texel + heading:
the texel that it leads to, and the heading in which a walk goes on from there. Across a seam, that
heading may turn. Where there is no neighbour, the link leads back, so the border acts as a mirror.
"""

import math

import numpy as np

from ...geometry.inputs import Progress
from ...geometry.vectors import add_scaled, dot, length, sub
from ...runtime.arrays import Array, Ints
from ...runtime.compiler import kernel, subroutine
from ..scene import LightingSceneArrays
from ..scene_rays import closest_hit
from ..surface_points import run_in_chunks
from .enclosure import OBSTACLE_RAY
from .settings import LINK_COSINE, LINK_DISTANCE
from .surfaces import SurfaceArrays
from .texels import (
    CLEAR,
    Texel,
    TexelArrays,
    normal_of,
    triangle_of,
    weights_of,
)
from .triangles import origin_at, texel_axes

TURN_BACK = 2
"""The bit of a link that reverses its heading."""


@subroutine
def are_adjacent(arrays: SurfaceArrays, a: Texel, b: Texel) -> bool:
    """Return whether two texels lie close together in the world, and face the same way."""
    if dot(normal_of(a), normal_of(b)) < LINK_COSINE:
        return False
    if a.surface == b.surface and a.triangle == b.triangle:
        return True
    first, second = triangle_of(arrays, a), triangle_of(arrays, b)
    (p, q), (r, s) = texel_axes(first), texel_axes(second)
    apart = sub(origin_at(first, weights_of(a)), origin_at(second, weights_of(b)))
    return length(apart) <= LINK_DISTANCE * math.sqrt(
        max(dot(p, p), dot(q, q), dot(r, r), dot(s, s))
    )


@subroutine
def _is_open_between(scene: LightingSceneArrays, arrays: SurfaceArrays, a: Texel, b: Texel) -> bool:
    """Return whether nothing stands between two texels. The ray clears the surface's own curve."""
    if a.state == b.state == CLEAR and a.surface == b.surface and a.triangle == b.triangle:
        return True
    first, second = triangle_of(arrays, a), triangle_of(arrays, b)
    start, end = origin_at(first, weights_of(a)), origin_at(second, weights_of(b))
    sag = length(sub(end, start)) * length(sub(first.face_normal, second.face_normal))
    start, end = add_scaled(start, first.face_normal, sag), add_scaled(end, second.face_normal, sag)
    return start == end or closest_hit(scene, OBSTACLE_RAY, start, sub(end, start), 1.0).t > 1


@kernel("lightmaps")
def _test_pairs(
    scene: LightingSceneArrays, texels: TexelArrays, first: Ints, second: Ints, out: Ints
) -> None:
    """Write 1 into `out` for each pair of texels that may share light, and 0 for the others."""
    for index in range(len(out)):
        a, b = texels.records[first[index]], texels.records[second[index]]
        out[index] = are_adjacent(texels.arrays, a, b) and _is_open_between(
            scene, texels.arrays, a, b
        )


def can_share_light(
    scene: LightingSceneArrays, texels: TexelArrays, first: Array, second: Array
) -> Array:
    """Return whether each of the texels `first` lies beside, and sees, its fellow in `second`."""
    out = np.empty(len(first), np.int32)
    _test_pairs(scene, texels, first.astype(np.int32), second.astype(np.int32), out)
    return out > 0


def _dead_ends(texels: Array, headings: Array) -> Array:
    """Return the links that texels have where they have no neighbour."""
    links: Array = texels << 2 | headings ^ TURN_BACK
    return links


def link_texels(
    scene: LightingSceneArrays, texels: TexelArrays, pixels: Array, progress: Progress
) -> Array:
    """Return the links within the charts, of shape (n, 4). `pixels` has each texel's pixel."""
    records, surfaces, atlases = texels.records, texels.arrays.surfaces, texels.arrays.atlases
    links = _dead_ends(
        np.arange(len(records), dtype=np.int32)[:, None], np.arange(4, dtype=np.int32)
    )
    widths = atlases["width"][surfaces["atlas"]]

    def work(chunk: slice) -> None:
        own = np.arange(*chunk.indices(len(records)))
        surface = records["surface"][chunk]
        for heading, step in enumerate((1, widths[surface])):
            beside = pixels[chunk] + step
            other = texels.texel_map.take(beside, mode="clip")
            is_kept = (pixels[other] == beside) & (records["surface"][other] == surface)
            is_kept &= records["x"][other] >= records["x"][chunk]
            a, b = own[is_kept], other[is_kept]
            is_open = can_share_light(scene, texels, a, b)
            a, b, back = a[is_open], b[is_open], heading | TURN_BACK
            links[a, heading], links[b, back] = b << 2 | heading, a << 2 | back

    _test_pairs.prepare()
    run_in_chunks(len(records), 2, work, progress)
    return links


def link_across_seams(links: Array, exits: Array) -> None:
    """Join pairs of charts' borders. `exits` (n, 2) holds 4 * texel + outward heading for each."""
    flat = links.ravel()
    is_open = flat[exits] != exits ^ TURN_BACK
    exits = np.where(is_open, flat[exits], exits)  # the border may lie one texel farther out
    exits = exits[(flat[exits] == exits ^ TURN_BACK).all(axis=1)]
    is_first = np.zeros(exits.size, bool)
    is_first[np.unique(exits, return_index=True)[1]] = True
    exits = exits[is_first.reshape(-1, 2).all(axis=1)]
    flat[exits] = exits[:, ::-1] ^ TURN_BACK
