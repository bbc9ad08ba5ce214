"""Finding the seams: edges that are smooth in the world but cut in the atlas.

An edge that two surfaces share counts too, such as that between two floor tiles of a kit.
"""

from typing import Annotated, NamedTuple

import numpy as np

from ...geometry.transforms import unit_vectors
from ...runtime.arrays import Array
from ...runtime.records import Float3, Record, RecordArray
from ..scene import LightingSceneArrays
from .charts import NO_TEXEL
from .links import can_share_light
from .settings import (
    CELL_PHASE,
    MAX_ATLAS_SIZE,
    MAX_EDGES_AT_SEAM,
    SEAM_COSINE,
    SEAM_SAMPLES_PER_TEXEL,
    WELD_DISTANCE,
)
from .surfaces import SurfaceArrays
from .texels import BURIED, TexelArrays

_HASH_FACTORS = np.random.default_rng(0).integers(0, 2**64, 8, np.uint64) | np.uint64(1)


class SeamSample(Record):
    """A point of a seam, as each of its two sides finds it in the atlases."""

    atlases: Annotated[Array, np.int32, 2]
    pixels: Annotated[Array, np.float32, 2, 2]
    multiplier: Float3
    """The Lagrange multiplier of each colour, while the seam is stitched."""


class _Borders(NamedTuple):
    """Edges of charts. Each has two ends, and then the third corner of its triangle."""

    points: Array
    """The three corners in the world, (n, 3, 3)."""
    normals: Array
    """The shading normals at the two ends, (n, 2, 3)."""
    pixels: Array
    """The three corners in the atlas, (n, 3, 2)."""
    atlases: Array


def _hash_cells(values: Array, size: float) -> Array:
    """Return a hash of the cell of the given size that each row along the last axis lies in."""
    cells = np.floor(values / size + CELL_PHASE).astype(np.int64).view(np.uint64)
    mixed = cells @ _HASH_FACTORS[: values.shape[-1]]
    hashes: Array = (mixed ^ mixed >> np.uint64(29)) * _HASH_FACTORS[-1]
    return hashes


def _ranges(starts: Array, counts: Array) -> tuple[Array, Array]:
    """Return all the numbers of some ranges, and the index of the range that each is from."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return np.arange(len(owners)) + (starts - counts.cumsum() + counts)[owners], owners


def _border_edges(arrays: SurfaceArrays) -> Array:
    """Return, as 3 * triangle + corner, the edges that no other triangle of their chart shares."""
    triangles = arrays.triangles
    meshes = np.searchsorted(
        np.unique(arrays.surfaces["first"]), np.arange(len(triangles)), "right"
    )
    columns = triangles["corners"], triangles["uvs"], meshes[:, None, None].repeat(3, axis=1)
    corners = _hash_cells(np.concatenate(columns, axis=2), 2.0**-22)
    keys = (corners + np.roll(corners, -1, axis=1)).ravel()
    _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    return np.sort(firsts[counts == 1])


def _world_borders(arrays: SurfaceArrays) -> _Borders:
    """Return the borders of the charts of all surfaces."""
    edges, surfaces, triangles = _border_edges(arrays), arrays.surfaces, arrays.triangles
    starts = np.searchsorted(edges, 3 * surfaces["first"])
    ends = np.searchsorted(edges, 3 * (surfaces["first"] + surfaces["count"]))
    chosen, owners = _ranges(starts, ends - starts)
    rows, corners = edges[chosen, None] // 3, (edges[chosen, None] + np.arange(3)) % 3
    to_world, to_pixels = surfaces["to_world"][owners], surfaces["to_pixels"][owners, None]
    points = triangles["corners"][rows, corners] @ to_world[..., :3].transpose(0, 2, 1)
    points += to_world[:, None, :, 3]
    normals = triangles["normals"][rows, corners[:, :2]] @ surfaces["to_local"][owners, :, :3]
    pixels = triangles["uvs"][rows, corners] * to_pixels[..., :2] + to_pixels[..., 2:]
    return _Borders(points, unit_vectors(normals), pixels, surfaces["atlas"][owners])


def _inward(corners: Array) -> Array:
    """Return the unit vector at right angles to each edge that points into its triangle."""
    along = unit_vectors(corners[..., 1, :] - corners[..., 0, :])
    third = corners[..., 2, :] - corners[..., 0, :]
    return unit_vectors(third - along * (third * along).sum(axis=-1, keepdims=True))


def _match_borders(borders: _Borders) -> Array:
    """Return the pairs of borders, (n, 2), that meet smoothly. It puts their ends in one order."""
    ends = _hash_cells(borders.points[:, :2], WELD_DISTANCE)
    is_reversed, keys = ends[:, 0] > ends[:, 1], ends.sum(axis=1)
    for values in (borders.points, borders.normals, borders.pixels):
        values[is_reversed, :2] = values[is_reversed, 1::-1]
    order = keys.argsort(kind="stable")
    order, found = order[(ends[:, 0] != ends[:, 1])[order]], []
    for gap in range(1, MAX_EDGES_AT_SEAM):
        a, b = order[:-gap], order[gap:]
        pairs = np.column_stack([a, b])[keys[a] == keys[b]]
        cosines = (borders.normals[pairs[:, 0]] * borders.normals[pairs[:, 1]]).sum(axis=2)
        pairs = pairs[cosines.min(axis=1) > SEAM_COSINE]
        found.append(pairs[_inward(borders.points[pairs]).prod(axis=1).sum(axis=1) < 0])
    return np.concatenate(found)


def _texels_at(texels: TexelArrays, atlas_indices: Array, pixels: Array) -> Array:
    """Return the texels that fill some points of the atlases, or `NO_TEXEL`."""
    atlases = texels.arrays.atlases
    width, height = atlases["width"][atlas_indices], atlases["height"][atlas_indices]
    x, y = pixels[..., 0].clip(0, width - 1), pixels[..., 1].clip(0, height - 1)
    first = atlases["first_pixel"][atlas_indices]
    found: Array = texels.texel_map[first + y.astype(int) * width + x.astype(int)]
    return found


def find_seams(
    scene: LightingSceneArrays, texels: TexelArrays
) -> tuple[RecordArray[SeamSample], Array]:
    """Return points along the seams, and for each, the `exits` that `link_across_seams` takes.

    A point is left out where something stands on the seam, since the light differs there.
    """
    borders = _world_borders(texels.arrays)
    pairs = _match_borders(borders)
    corners = borders.pixels[pairs]
    steps, outward = corners[:, :, 1] - corners[:, :, 0], -_inward(corners)
    lengths = np.linalg.norm(steps, axis=2).max(axis=1).clip(max=MAX_ATLAS_SIZE)
    counts = np.ceil(SEAM_SAMPLES_PER_TEXEL * lengths).astype(int)
    places, seams = _ranges(np.zeros_like(counts), counts)
    samples = SeamSample.zeros(len(seams))
    samples["atlases"] = borders.atlases[pairs][seams]
    fractions = ((places + 0.5) / counts[seams])[:, None, None]
    samples["pixels"] = corners[seams, :, 0] + steps[seams] * fractions
    sides = _texels_at(texels, samples["atlases"], samples["pixels"])
    kept = np.flatnonzero((sides != NO_TEXEL).all(axis=1))
    kept = kept[(texels.records["state"][sides[kept]] != BURIED).all(axis=1)]
    kept = kept[can_share_light(scene, texels, *sides[kept].T)]
    headings = np.concatenate([outward, -outward], axis=2).argmax(axis=2)
    return SeamSample.array(samples[kept]), sides[kept] << 2 | headings[seams[kept]]
