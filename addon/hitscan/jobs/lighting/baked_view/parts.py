"""A baked mesh as vertices for the GPU, in one part for each of its materials."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....core.lighting import SurfaceMap, Texture, TexturedMaterial
from ....core.runtime.arrays import Array
from ....scene.common.triangles import TriangleArrays

VERTEX_DTYPE = np.dtype(
    [
        ("position", np.float32, 4),  # in the mesh's own space, and then the batch's instance
        ("light", np.float32, 3),  # the lightmap's UV, or the colour of a baked attribute
        ("base", np.float32, 4),  # the factors on the colour's texture and on the alpha's
        ("glow", np.float32, 3),  # the factor on the emission's texture
        ("base_uvs", np.float32, 4),  # the colour's UV, and the alpha's
        ("glow_uv", np.float32, 2),
    ]
)


class Style(NamedTuple):
    """What a draw call fixes of a material. All else is in the vertices."""

    color: Texture | None
    alpha: Texture | None
    emission: Texture | None
    is_single_sided: bool


@dataclass(frozen=True, eq=False)
class Part:
    """The triangles of one mesh that have one material, as three `VERTEX_DTYPE` rows each."""

    style: Style
    vertices: Array


def _map_at(
    factor: object, surface_map: SurfaceMap | None, rows: Array
) -> tuple[Array, Array | float, Texture | None]:
    """Return (a factor times a map's corner values, its UVs, its texture) for some triangles."""
    values, surface_map = np.asarray(factor, np.float32), surface_map or SurfaceMap()
    if surface_map.corner_values is not None:
        values = values * surface_map.corner_values[rows]
    return values, 0.0 if surface_map.uvs is None else surface_map.uvs[rows], surface_map.texture


def _make_part(
    corners: Array, light: Array, rows: Array, material: TexturedMaterial, *, is_single_sided: bool
) -> Part:
    """Return the part for the triangles `rows` of a mesh."""
    vertices = np.zeros((len(rows), 3), VERTEX_DTYPE)
    vertices["position"][..., :3] = corners[rows]
    vertices["light"][..., : light.shape[2]] = light[rows]
    base, uvs = vertices["base"], vertices["base_uvs"]
    base[..., :3], uvs[..., :2], color = _map_at(material.color, material.color_map, rows)
    opacity, uvs[..., 2:], alpha = _map_at([material.alpha], material.alpha_map, rows)
    base[..., 3] = opacity[..., 0]
    vertices["glow"], vertices["glow_uv"], emission = _map_at(
        material.emission, material.emission_map, rows
    )
    return Part(Style(color, alpha, emission, is_single_sided), vertices.ravel())


def split_into_parts(
    mesh: TriangleArrays,
    light: Array,
    materials: list[TexturedMaterial],
    single_sided: list[bool],
) -> list[Part]:
    """Return a mesh's parts. `light` has a UV or a colour for each corner of each triangle.

    The lists have an item for each material slot that is in use.
    """
    slots = np.zeros(len(mesh.triangles), int) if mesh.slots is None else mesh.slots
    slots, corners = slots.clip(0, len(materials) - 1), mesh.vertices[mesh.triangles]
    return [
        _make_part(corners, light, np.flatnonzero(slots == slot), material, is_single_sided=culls)
        for slot, (material, culls) in enumerate(zip(materials, single_sided, strict=False))
        if (slots == slot).any()
    ]
