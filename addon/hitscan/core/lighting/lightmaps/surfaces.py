"""The surfaces that a lightmap covers: instances of meshes, each with its rectangle in an atlas."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from ....errors import InputError
from ...geometry.inputs import (
    Numbers,
    as_array,
    as_count,
    as_indices,
    as_instances,
    as_matrix,
    as_points,
    as_rows,
    as_vector,
)
from ...geometry.transforms import IDENTITY, unit_vectors, zero_scale_mask
from ...runtime.arrays import Array
from ...runtime.records import Double3x3, Double3x4, Double4, Int32, Record, RecordArray
from .settings import MAX_ATLAS_SIZE, MAX_TEXELS


@dataclass(frozen=True, eq=False)
class LightmapSurface:
    """One instance of a mesh that gets a lightmap. Instances of one mesh pass the same arrays.

    `vertices` (n, 3) and `triangles` (t, 3) are in the mesh's own space, and `matrix` takes that to
    the world. `uvs` (t, 3, 2) and `normals` (t, 3, 3) are given for each corner; without `normals`,
    the shading is flat. `scale_offset` is (su, sv, ou, ov), and takes a corner's (u, v) to
    (u su + ou, v sv + ov) in the atlas whose index is `atlas`.
    """

    vertices: Numbers
    triangles: Numbers
    uvs: Numbers
    normals: Numbers = None
    matrix: Numbers = None
    atlas: int = 0
    scale_offset: Numbers = (1.0, 1.0, 0.0, 0.0)


class TriangleRecord(Record):
    """One triangle of a mesh, in the mesh's own space, with a row for each corner."""

    corners: Double3x3
    normals: Annotated[Array, np.float32, 3, 3]
    uvs: Annotated[Array, np.float32, 3, 2]


class SurfaceRecord(Record):
    """One instance of a mesh, whose triangles are `count` rows from `first` on."""

    to_world: Double3x4
    to_local: Double3x4
    to_pixels: Double4
    """The scale and the offset that take the mesh's UVs to pixels of its atlas."""
    first: Int32
    count: Int32
    atlas: Int32


class AtlasRecord(Record):
    """The size of one atlas. The pixels of all atlases are numbered as one list, row by row."""

    width: int
    height: int
    first_pixel: int


class SurfaceArrays(NamedTuple):
    """A lightmap's surfaces and atlases, as the arrays that kernels read."""

    triangles: RecordArray[TriangleRecord]
    surfaces: RecordArray[SurfaceRecord]
    atlases: RecordArray[AtlasRecord]


def _as_corner_values(value: Numbers, name: str, shape: tuple[int, int, int]) -> Array:
    """Return `value` as a finite array of the given shape, or raise `InputError`."""
    array = as_array(value, name)
    if array.shape != shape and (array.size or shape[0]):
        raise InputError(f"{name} must have the shape {shape}, not {array.shape}")
    if not (np.abs(array) <= np.finfo(np.float32).max).all():
        raise InputError(f"{name} must be finite")
    return array.reshape(shape)


def _triangle_records(surface: LightmapSurface) -> RecordArray[TriangleRecord]:
    """Check a surface's mesh, and return its triangles."""
    vertices = as_points(surface.vertices, "vertices")
    indices = as_indices(as_rows(surface.triangles, "triangles"), "triangles", len(vertices))
    records = TriangleRecord.zeros(len(indices))
    records["corners"] = corners = vertices[indices]
    records["uvs"] = _as_corner_values(surface.uvs, "uvs", (len(indices), 3, 2))
    if surface.normals is None:
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, None]
    else:
        normals = _as_corner_values(surface.normals, "normals", (len(indices), 3, 3))
    records["normals"] = unit_vectors(normals)
    return records


def _atlas_records(sizes: Numbers) -> RecordArray[AtlasRecord]:
    """Check a (width, height) for each atlas, and return the atlases."""
    given = as_array(sizes, "sizes")
    if given.ndim != 2 or given.shape[1] != 2:
        raise InputError("sizes must list a (width, height) for each atlas")
    atlases = AtlasRecord.zeros(len(given))
    for name, column in zip(("width", "height"), given.T.tolist(), strict=True):
        atlases[name] = [as_count(each, f"an atlas's {name}", 1, MAX_ATLAS_SIZE) for each in column]
    counts = atlases["width"] * atlases["height"]
    if counts.sum() > MAX_TEXELS:
        raise InputError(f"the atlases may have {MAX_TEXELS:,} texels in all, not {counts.sum():,}")
    atlases["first_pixel"] = counts.cumsum() - counts
    return atlases


def as_surface_arrays(surfaces: Sequence[LightmapSurface], sizes: Numbers) -> SurfaceArrays:
    """Check surfaces and the sizes of their atlases, and return them as arrays.

    A mesh is stored once for all its instances. An instance with a scale of zero has no triangles.
    """
    surfaces, atlases = as_instances(surfaces, LightmapSurface, "surfaces"), _atlas_records(sizes)
    records, matrices = SurfaceRecord.zeros(len(surfaces)), np.empty((len(surfaces), 4, 4))
    meshes, total = [TriangleRecord.zeros(0)], 0
    ranges: dict[tuple[int, ...], tuple[int, int]] = {}
    for record, matrix, surface in zip(records, matrices, surfaces, strict=True):
        key = tuple(map(id, (surface.vertices, surface.triangles, surface.uvs, surface.normals)))
        if key not in ranges:
            meshes.append(_triangle_records(surface))
            ranges[key], total = (total, len(meshes[-1])), total + len(meshes[-1])
        record["first"], record["count"] = ranges[key]
        record["atlas"] = as_count(surface.atlas, "a surface's atlas", 0, len(atlases) - 1)
        record["to_pixels"] = as_vector(surface.scale_offset, "scale_offset", 4)
        matrix[:] = IDENTITY if surface.matrix is None else as_matrix(surface.matrix)
    is_flat = zero_scale_mask(matrices)
    matrices[is_flat], records["count"][is_flat] = IDENTITY, 0
    records["to_world"], records["to_local"] = matrices[:, :3], np.linalg.inv(matrices)[:, :3]
    own = atlases[records["atlas"]]
    records["to_pixels"] *= np.column_stack([own["width"], own["height"]] * 2)
    triangles = TriangleRecord.array(np.concatenate(meshes, dtype=TriangleRecord.dtype))
    return SurfaceArrays(triangles, records, atlases)


def scale_atlases(arrays: SurfaceArrays, factor: float) -> SurfaceArrays:
    """Return the same surfaces in atlases whose sides are about `factor` times as long."""
    sizes = np.column_stack([arrays.atlases["width"], arrays.atlases["height"]])
    scaled, surfaces = np.ceil(sizes * factor).astype(int), arrays.surfaces.copy()
    surfaces["to_pixels"] *= np.tile(scaled / sizes, 2)[surfaces["atlas"]]
    return SurfaceArrays(arrays.triangles, surfaces, _atlas_records(scaled))


def split_atlases(pixels: Array, atlases: RecordArray[AtlasRecord]) -> list[Array]:
    """Return an array with a row for each pixel of all atlases as one image for each atlas."""
    return [
        pixels[first : first + width * height].reshape(height, width, *pixels.shape[1:])
        for width, height, first in atlases.tolist()
    ]
