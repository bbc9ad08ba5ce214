"""Triangles, with what a render needs of them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array


def _unit(vectors: Array) -> Array:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    scaled: Array = vectors / np.where(lengths > 0, lengths, 1)
    return scaled


@dataclass(frozen=True, eq=False)
class Surface:
    """A mesh. Normals, UVs and colours are by triangle and corner: their shape is (n, 3, k)."""

    vertices: Array
    triangles: Array
    normals: Array | None = None
    uvs: dict[str, Array] = field(default_factory=dict)
    render_uv: int = 0
    """The UV map of the textures that name none."""
    colours: dict[str, Array] = field(default_factory=dict)
    slots: Array | None = None
    materials: tuple[Any, ...] = ()
    """Blender's materials, or None, for each slot."""

    @cached_property
    def digest(self) -> bytes:
        """The same for any two of the same content."""
        arrays = [self.vertices, self.triangles, self.normals, self.slots]
        arrays += [*self.uvs.values(), *self.colours.values()]
        sizes = [None if each is None else each.shape for each in arrays]
        labels = [*self.uvs, *self.colours, self.render_uv, *map(hash, self.materials)]
        digest = hashlib.sha256(repr((sizes, labels)).encode())
        for array in arrays:
            if array is not None:
                digest.update(array.tobytes())
        return digest.digest()

    @property
    def material_count(self) -> int:
        """How many materials its triangles use."""
        used = [] if self.slots is None else np.unique(self.slots).tolist()
        return len({self.materials[slot] for slot in used} - {None})

    def flat_shaded(self) -> "Surface":
        """The surface with its faces' own normals."""
        a, b, c = self.vertices[self.triangles.T]
        return replace(self, normals=_unit(np.cross(b - a, c - a))[:, None].repeat(3, axis=1))

    def transformed(self, matrix: Array) -> "Surface":
        """The surface through a matrix. If that mirrors it, it still faces outward."""
        linear = matrix[:3, :3]
        order = slice(None, None, -1 if np.linalg.det(linear) < 0 else 1)
        normals = self.normals
        if normals is not None:
            normals = _unit(normals[:, order] @ np.linalg.inv(linear))
        return replace(
            self,
            vertices=transform_points(matrix, self.vertices),
            triangles=self.triangles[:, order],
            normals=normals,
            uvs={name: each[:, order] for name, each in self.uvs.items()},
            colours={name: each[:, order] for name, each in self.colours.items()},
        )


def compacted(vertices: Array, triangles: Array) -> tuple[Array, Array]:
    """The same triangles, with no loose vertex, and no two on the same three vertices.

    Exporters drop the second of such a pair, which may be the back of a leaf.
    """
    corners = np.sort(triangles, axis=1)
    order = np.lexsort(corners.T)
    again = np.zeros(len(triangles), bool)
    again[order[1:]] = (corners[order[1:]] == corners[order[:-1]]).all(axis=1)
    again |= (corners[:, 1:] == corners[:, :-1]).any(axis=1)
    copies, triangles = vertices[triangles[again].ravel()], triangles.copy()
    triangles[again] = len(vertices) + np.arange(len(copies)).reshape(-1, 3)
    used, renumbered = np.unique(triangles, return_inverse=True)
    return np.concatenate([vertices, copies])[used].astype(np.float64), renumbered.reshape(-1, 3)


def _end_to_end(
    surfaces: Sequence[Surface], layers: Sequence[Array | None], filler: tuple[float, ...]
) -> Array:
    return np.concatenate(
        [
            np.full((len(surface.triangles), 3, len(filler)), filler) if layer is None else layer
            for surface, layer in zip(surfaces, layers, strict=True)
        ]
    )


def _joined_uvs(surfaces: Sequence[Surface]) -> dict[str, Array]:
    """By their order, which is all that an engine knows them by."""
    names = max((list(each.uvs) for each in surfaces), key=len)
    layers = [dict(enumerate(each.uvs.values())) for each in surfaces]
    return {
        name: _end_to_end(surfaces, [each.get(index) for each in layers], (0.0, 0.0))
        for index, name in enumerate(names)
    }


def _joined_colours(surfaces: Sequence[Surface]) -> dict[str, Array]:
    """The first of each, since Unreal takes only one. Where there is none, it is white."""
    name = next((name for each in surfaces for name in each.colours), None)
    layers = [next(iter(each.colours.values()), None) for each in surfaces]
    return {} if name is None else {name: _end_to_end(surfaces, layers, (1.0, 1.0, 1.0, 1.0))}


def joined(surfaces: Sequence[Surface]) -> Surface:
    """Several surfaces as one."""
    starts = np.cumsum([0, *(len(each.vertices) for each in surfaces[:-1])])
    materials = tuple(dict.fromkeys(m for each in surfaces for m in each.materials or (None,)))
    slots = [
        np.array([materials.index(m) for m in each.materials or (None,)])[
            np.zeros(len(each.triangles), int) if each.slots is None else each.slots
        ]
        for each in surfaces
    ]
    normals = [each.normals for each in surfaces if each.normals is not None]
    return Surface(
        np.concatenate([each.vertices for each in surfaces]),
        np.concatenate([each.triangles + at for each, at in zip(surfaces, starts, strict=True)]),
        np.concatenate(normals) if len(normals) == len(surfaces) else None,
        _joined_uvs(surfaces),
        surfaces[0].render_uv,
        _joined_colours(surfaces),
        np.concatenate(slots),
        materials,
    )
