"""Projecting the lightmap UVs of a first level of detail onto the lower levels."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree
from mathutils.interpolate import poly_3d_calc

from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from ...formats.export.layout import MeshInstance
from ...formats.export.lightmap_uvs import BakedLight, with_lightmap_uvs
from ...formats.export.meshes import LIGHTMAP_UV_SET, ExportMesh
from ...formats.export.settings import (
    LOD_MAX_STRETCH,
    LOD_MIN_FACING,
    LOD_PROJECTION_DISTANCE,
    SHARING_DECIMALS,
)


def _chart_of_triangles(mesh: ExportMesh, uvs: Array) -> Array:
    """Return a label for each triangle, which is the same for all that are joined in UV space."""
    keys = np.column_stack([mesh.triangles.ravel(), uvs.reshape(-1, 2)])
    corners = np.unique(keys, axis=0, return_inverse=True)[1].reshape(-1, 3)
    labels = np.arange(corners.max() + 1)
    while (labels[corners] != (lowest := labels[corners].min(axis=1, keepdims=True))).any():
        np.minimum.at(labels, labels[corners], lowest)
        while (labels != (jumped := labels[labels])).any():
            labels = jumped
    charts: Array = labels[corners[:, 0]]
    return charts


def _tree_of(corners: Array) -> Any:
    triangles = np.arange(3 * len(corners)).reshape(-1, 3)
    return BVHTree.FromPolygons(corners.reshape(-1, 3).tolist(), triangles.tolist())


def _perimeter(corners: Array) -> float:
    return float(np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).sum())


class _Chart:
    """Triangles that are joined in UV space, given by their `corners` and those corners' `uvs`."""

    def __init__(self, corners: Array, uvs: Array) -> None:
        self._corners, self._uvs, self._tree = corners, uvs, _tree_of(corners)
        self._density = _perimeter(uvs) / (_perimeter(corners) or 1)

    def _uv_nearest(self, point: Array) -> Array:
        position, _, index, _ = self._tree.find_nearest(point)
        weights: Any = poly_3d_calc(self._corners[index].tolist(), position)
        uv: Array = weights @ self._uvs[index]
        return uv

    def project(self, triangle: Array) -> Iterator[Array]:
        """Yield the UV of the nearest point for each corner of a triangle.

        A corner that lands across a seam, far off in UV space, is drawn in until it does not.
        """
        centre = triangle.mean(axis=0)
        middle = self._uv_nearest(centre)
        for arm in triangle - centre:
            limit = LOD_MAX_STRETCH * self._density * np.linalg.norm(arm)
            uvs = (self._uv_nearest(centre + share * arm) for share in (1, 0.9, 0.6, 0.3))
            yield next((each for each in uvs if np.linalg.norm(each - middle) <= limit), middle)


def _projected_uvs(first: ExportMesh, uvs: Array, corners: Array) -> Array:
    """Return UVs, (n, 3, 2), for triangles with these `corners` in the space of the mesh `first`.

    Each triangle takes one chart, so that it spans no gap in the atlas: that of the nearest face
    that is turned its way.
    """
    source, labels = first.vertices[first.triangles], _chart_of_triangles(first, uvs)
    whole, reach = _tree_of(source), LOD_PROJECTION_DISTANCE * first.diagonal
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    charts, result = dict[int, _Chart](), []
    for triangle, normal in zip(corners, normals, strict=True):
        centre, facing = triangle.mean(axis=0), Vector(normal).normalized()
        if (nearest := whole.find_nearest(centre))[1].dot(facing) < LOD_MIN_FACING:
            near = whole.find_nearest_range(centre, nearest[3] + reach)
            alike = (each for each in near if each[1].dot(facing) >= LOD_MIN_FACING)
            nearest = min(alike, key=lambda each: each[3], default=nearest)
        if (label := labels[nearest[2]]) not in charts:
            charts[label] = _Chart(source[labels == label], uvs[labels == label])
        result.append([*charts[label].project(triangle)])
    return np.array(result, np.float32)


class LodProjector:
    """A projector of lightmap UVs that does the work once for all the copies of an LOD set."""

    def __init__(self) -> None:
        self._meshes: dict[tuple[ExportMesh, ExportMesh, bytes], ExportMesh] = {}

    def _projected(self, first: MeshInstance, lower: MeshInstance) -> ExportMesh:
        matrix, mesh = np.linalg.solve(first.matrix, lower.matrix), lower.mesh
        key = first.mesh, mesh, (matrix.round(SHARING_DECIMALS) + 0.0).tobytes()
        if key not in self._meshes:
            name, uvs = [*first.mesh.uvs.items()][LIGHTMAP_UV_SET]
            corners = transform_points(matrix, mesh.vertices)[mesh.triangles]
            self._meshes[key] = with_lightmap_uvs(
                mesh, name, _projected_uvs(first.mesh, uvs, corners)
            )
        return self._meshes[key]

    def light_lower_levels(self, instances: list[MeshInstance]) -> list[MeshInstance]:
        """Return a part's meshes, with the first level's rectangle for lower ones that lack one.

        If the first level is not a single lightmapped mesh, the lower ones are left to the probes.
        """
        firsts = [each for each in instances if each.lod and not each.lod.level]
        shared = firsts[0].light if len(firsts) == 1 else None

        def lit(each: MeshInstance) -> MeshInstance:
            if not (each.lod and each.lod.level and each.light and each.light.atlas is None):
                return each
            if not shared or shared.atlas is None:
                return each._replace(light=BakedLight(each.light.owner))
            return each._replace(mesh=self._projected(firsts[0], each), light=replace(shared))

        return [*map(lit, instances)]
