"""Triangle meshes to export, with their normals, UV maps, colours and materials."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...core.geometry.transforms import transform_points, unit_vectors
from ...core.runtime.arrays import Array
from .settings import MAX_DIVIDED_TRIANGLES
from .skeletons import BoneWeights

VERTEX_ATTRIBUTE = "_VERTEX"
"""The attribute in which `ExportMesh.weight_rows` passes through Blender's glTF exporter."""

LIGHTMAP_PRIMVAR = "st1"
"""The name of the second UV set in USD, whose primvars have no order."""

LIGHTMAP_UV_SET = 1
"""The index of the lightmap's UVs among the UV maps of an exported mesh."""


@dataclass(frozen=True, eq=False)
class ExportMesh:
    """A triangle mesh to export.

    Its normals, UVs and colours are given for each triangle's corners, with shape (n, 3, k).
    """

    vertices: Array
    triangles: Array
    normals: Array | None = None
    uvs: dict[str, Array] = field(default_factory=dict)
    render_uv: int = 0
    """The index of the UV map that is used by textures that name none."""
    colours: dict[str, Array] = field(default_factory=dict)
    slots: Array | None = None
    """The index into `materials` of each triangle, or None if the mesh has no materials."""
    materials: tuple[Any, ...] = ()
    """The Blender material, or None, of each slot."""
    weights: BoneWeights | None = None
    """The weights of a skinned mesh, whose vertices are in the rest pose; otherwise None."""
    weight_rows: Array | None = None
    """The row of `weights` for each triangle's corners, with shape (n, 3), or None."""
    has_lightmap: bool = False
    """Whether the second UV map is the lightmap's."""

    @property
    def lightmap_uvs(self) -> Array | None:
        """The UVs through which the mesh reads its rectangle of the lightmap, or None."""
        return [*self.uvs.values()][LIGHTMAP_UV_SET] if self.has_lightmap else None

    @cached_property
    def digest(self) -> bytes:
        """A hash of the mesh's content, which is equal for any two meshes that are equal."""
        arrays = [self.vertices, self.triangles, self.normals, self.slots]
        arrays += [self.weight_rows, *self.weights] if self.weights else []
        arrays += [*self.uvs.values(), *self.colours.values()]
        sizes = [None if each is None else each.shape for each in arrays]
        labels = [*self.uvs, *self.colours, self.render_uv, *map(hash, self.materials)]
        digest = hashlib.sha256(repr((sizes, labels)).encode())
        for array in arrays:
            if array is not None:
                digest.update(array.tobytes())
        return digest.digest()

    @cached_property
    def diagonal(self) -> float:
        """The length of the diagonal of the mesh's bounding box."""
        return float(np.linalg.norm(np.ptp(self.vertices, axis=0)))

    @property
    def material_count(self) -> int:
        """The number of distinct materials that the mesh's triangles use."""
        used = [] if self.slots is None else np.unique(self.slots).tolist()
        return len({self.materials[slot] for slot in used} - {None})

    def flat_shaded(self) -> "ExportMesh":
        """Return a copy of the mesh in which each corner has its triangle's normal."""
        a, b, c = self.vertices[self.triangles.T]
        return replace(
            self, normals=unit_vectors(np.cross(b - a, c - a))[:, None].repeat(3, axis=1)
        )

    def transformed(self, matrix: Array) -> "ExportMesh":
        """Return the mesh transformed by a 4x4 matrix.

        If that mirrors it, the winding is reversed so that it still faces outward.
        """
        linear = matrix[:3, :3]
        order = slice(None, None, -1 if np.linalg.det(linear) < 0 else 1)
        normals = self.normals
        if normals is not None:
            normals = unit_vectors(normals[:, order] @ np.linalg.inv(linear))
        return replace(
            self,
            vertices=transform_points(matrix, self.vertices),
            triangles=self.triangles[:, order],
            normals=normals,
            uvs={name: each[:, order] for name, each in self.uvs.items()},
            colours={name: each[:, order] for name, each in self.colours.items()},
            weight_rows=None if self.weight_rows is None else self.weight_rows[:, order],
        )


def clean_triangles(vertices: Array, triangles: Array) -> tuple[Array, Array]:
    """Return (vertices, triangles) of the same surface with no unused vertices, and with its own
    copies of the vertices for any duplicate or degenerate triangle.

    Exporters drop the second of two triangles on the same three vertices, though it may be the back
    of a leaf.
    """
    corners = np.sort(triangles, axis=1)
    order = np.lexsort(corners.T)
    needs_copies = np.zeros(len(triangles), bool)
    needs_copies[order[1:]] = (corners[order[1:]] == corners[order[:-1]]).all(axis=1)
    needs_copies |= (corners[:, 1:] == corners[:, :-1]).any(axis=1)
    copies, triangles = vertices[triangles[needs_copies].ravel()], triangles.copy()
    triangles[needs_copies] = len(vertices) + np.arange(len(copies)).reshape(-1, 3)
    used, renumbered = np.unique(triangles, return_inverse=True)
    return np.concatenate([vertices, copies])[used].astype(np.float64), renumbered.reshape(-1, 3)


def divide_long_edges(mesh: ExportMesh, limit: float) -> ExportMesh:
    """Return the surface of a collision mesh with no edge longer than `limit`.

    This is longest-edge bisection. Both triangles at an edge halve it alike, so no crack opens. It
    stops early if it would add over `MAX_DIVIDED_TRIANGLES` triangles.
    """
    pending, done = mesh.vertices[mesh.triangles], list[Array]()
    budget = len(pending) + MAX_DIVIDED_TRIANGLES
    lengths = np.linalg.norm(np.roll(pending, -1, axis=1) - pending, axis=2)
    if lengths.max() <= limit:
        return mesh
    while len(pending):
        is_long = lengths.max(axis=1) > limit
        if len(pending) + is_long.sum() + sum(map(len, done)) > budget:
            is_long[:] = False
        done.append(pending[~is_long])
        order = (lengths[is_long].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(pending[is_long], order[..., None], axis=1).swapaxes(0, 1)
        middle = (a + b) / 2
        pending = np.concatenate([np.stack([a, middle, c], 1), np.stack([middle, b, c], 1)])
        lengths = np.linalg.norm(np.roll(pending, -1, axis=1) - pending, axis=2)
    vertices, corners = np.unique(np.concatenate(done).reshape(-1, 3), axis=0, return_inverse=True)
    return ExportMesh(*clean_triangles(vertices, corners.reshape(-1, 3)))


def _concatenate_layers(
    meshes: Sequence[ExportMesh], layers: Sequence[Array | None], filler: tuple[float, ...]
) -> Array:
    """Concatenate one per-corner attribute of several meshes, using `filler` for a mesh whose layer
    is None.
    """
    return np.concatenate(
        [
            np.full((len(mesh.triangles), 3, len(filler)), filler) if layer is None else layer
            for mesh, layer in zip(meshes, layers, strict=True)
        ]
    )


def _join_uvs(meshes: Sequence[ExportMesh]) -> dict[str, Array]:
    """Return the UV maps of several meshes joined by their order, which is all that an engine knows
    them by.
    """
    names = max((list(each.uvs) for each in meshes), key=len)
    if lit := next((each for each in meshes if each.has_lightmap), None):
        own = [*lit.uvs][: LIGHTMAP_UV_SET + 1]
        names = [*own, *(each for each in names if each not in own)][: len(names)]
    layers = [dict(enumerate(each.uvs.values())) for each in meshes]
    return {
        name: _concatenate_layers(meshes, [each.get(index) for each in layers], (0.0, 0.0))
        for index, name in enumerate(names)
    }


def _join_colours(meshes: Sequence[ExportMesh]) -> dict[str, Array]:
    """Return one colour attribute joined from each mesh's first, since Unreal takes only one.

    A mesh with none is white.
    """
    name = next((name for each in meshes for name in each.colours), None)
    layers = [next(iter(each.colours.values()), None) for each in meshes]
    return {} if name is None else {name: _concatenate_layers(meshes, layers, (1.0, 1.0, 1.0, 1.0))}


def join_meshes(meshes: Sequence[ExportMesh]) -> ExportMesh:
    """Return several meshes joined into one, with their materials, UV maps and first colour
    attributes merged.
    """
    starts = np.cumsum([0, *(len(each.vertices) for each in meshes[:-1])])
    materials = tuple(dict.fromkeys(m for each in meshes for m in each.materials or (None,)))
    slots = [
        np.array([materials.index(m) for m in each.materials or (None,)])[
            np.zeros(len(each.triangles), int) if each.slots is None else each.slots
        ]
        for each in meshes
    ]
    normals = [each.normals for each in meshes if each.normals is not None]
    return ExportMesh(
        np.concatenate([each.vertices for each in meshes]),
        np.concatenate([each.triangles + at for each, at in zip(meshes, starts, strict=True)]),
        np.concatenate(normals) if len(normals) == len(meshes) else None,
        _join_uvs(meshes),
        meshes[0].render_uv,
        _join_colours(meshes),
        np.concatenate(slots),
        materials,
        has_lightmap=any(each.has_lightmap for each in meshes),
    )
