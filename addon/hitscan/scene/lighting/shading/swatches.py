"""Swatches: the triangles on which Cycles evaluates a material, and where their texels go.

A material that depends on one UV map alone needs a *tile*, which is one square that every mesh
shares. Any other needs *patches*: a small grid of texels for each triangle of the mesh, as in Ptex.
"""

import math
from typing import NamedTuple

import numpy as np

from ....core.runtime.arrays import Array
from .dependencies import ImageMapping, SurfaceInput
from .mesh_groups import ShadedMesh

MAX_WIDTH = 1024
"""The most texels across a swatch, and across the sheet that Cycles bakes swatches into."""

_MAX_PATCH_SIZE = 256
_INSET = 0.01
"""How far inside its patch a triangle is looked up, in texels."""


class Swatch(NamedTuple):
    """Triangles to be baked into one small image for each of some instances."""

    size: tuple[int, int]
    """The width and the height of each image."""
    vertices: Array
    """Each instance's vertices, of shape (instances, n, 3)."""
    triangles: Array
    texels: Array
    """Where each triangle's corners lie in the image, in texels, of shape (triangles, 3, 2)."""
    inputs: dict[SurfaceInput, Array]
    """RGBA values that broadcast to the shape (instances, triangles, 3, 4)."""


def tile_swatch(placement: ImageMapping, size: tuple[int, int]) -> Swatch:
    """Return the swatch of the unit square of the coordinates that `placement` gives."""
    corners = np.array([(0.0, 0), (1, 0), (1, 1), (0, 1)])
    triangles = np.array([(0, 1, 2), (0, 2, 3)])
    linear, offset = placement.affine[:, :2], placement.affine[:, 2]
    uvs = np.pad((corners - offset) @ np.linalg.pinv(linear).T, ((0, 0), (0, 2)))
    vertices = np.pad(corners, ((0, 0), (0, 1)))[None]
    inputs = {placement.uv_map: uvs[triangles]}
    return Swatch(size, vertices, triangles, corners[triangles] * size, inputs)


class Patches(NamedTuple):
    """The layout of the patches of some of a mesh's triangles in one image."""

    size: tuple[int, int]
    baked: Array
    """The triangles that are evaluated."""
    texels: Array
    """Where the corners of each of those are baked, in texels. It is a little more than half of the
    patch, so as to hold the centre of every texel that a lookup can reach."""
    uvs: Array
    """Where the corners of each triangle of the whole mesh are looked up."""


def triangle_areas(mesh: ShadedMesh, triangles: Array) -> Array:
    """Return the areas of some of a mesh's triangles, in its own space."""
    corners = mesh.corners(triangles)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas: Array = np.linalg.norm(normals, axis=1) / 2
    return areas


def _clusters(centres: Array, areas: Array, most: int) -> tuple[Array, Array]:
    """Group triangles into at most `most` cells. Return (each cell's largest, each one's cell)."""
    order, side = np.argsort(-areas, kind="stable"), math.sqrt(most)
    scaled = (centres - centres.min(axis=0)) / max(np.ptp(centres, axis=0).max(), 1e-30) * 0.999
    while True:
        keys = (scaled[order] * side).astype(np.int64) @ (1, 2**20, 2**40)
        _, firsts, cells = np.unique(keys, return_index=True, return_inverse=True)
        if len(firsts) <= most:
            return order[firsts], cells[np.argsort(order)]
        side *= min(math.sqrt(most / len(firsts)), 0.9)


def lay_out_patches(mesh: ShadedMesh, triangles: Array, texels: int) -> Patches:
    """Share about `texels` among some triangles by their area.

    If there are more triangles than that, those that lie close together share one texel.
    """
    areas, baked, patch_of = triangle_areas(mesh, triangles), triangles, np.arange(len(triangles))
    shares = areas / max(areas.sum(), 1e-300) * texels
    if len(triangles) > texels:
        chosen, patch_of = _clusters(mesh.corners(triangles).mean(axis=1), areas, texels)
        baked, shares = triangles[chosen], np.ones(len(chosen))
    sides = 2 ** (np.log2(shares.clip(1, _MAX_PATCH_SIZE**2)) / 2 + 0.25).astype(int)
    width = min(2 ** math.ceil(math.log2((sides**2).sum()) / 2), MAX_WIDTH)
    origins, height = np.zeros((len(baked), 1, 2)), 0
    for side in np.unique(sides).tolist():
        rows, columns = np.divmod(np.arange((sides == side).sum()), width // side)
        origins[sides == side, 0] = np.column_stack([columns * side, height + rows * side])
        height += (int(rows[-1]) + 1) * side
    half, sides = np.array([(0, 0), (1, 0), (0, 1)]), sides[:, None, None]
    uvs = np.zeros((len(mesh.triangles), 3, 2), np.float32)
    uvs[triangles] = ((origins + _INSET + half * (sides - 3 * _INSET)) / (width, height))[patch_of]
    return Patches(
        (width, height), baked, origins + half * np.where(sides > 1, sides + 0.1, 1.5), uvs
    )


def patch_swatch(
    mesh: ShadedMesh, patches: Patches, matrices: Array, inputs: dict[SurfaceInput, Array]
) -> Swatch:
    """Return the swatch of a mesh's patches, for an instance at each of `matrices`."""
    used, triangles = np.unique(mesh.triangles[patches.baked], return_inverse=True)
    vertices = mesh.vertices[used] @ matrices[:, :3, :3].swapaxes(1, 2) + matrices[:, None, :3, 3]
    return Swatch(patches.size, vertices, triangles.reshape(-1, 3), patches.texels, inputs)
