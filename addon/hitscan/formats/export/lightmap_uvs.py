"""A render mesh's rectangle in a lightmap, and making the lightmap its second UV set."""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from ...core.runtime.arrays import Array
from .meshes import LIGHTMAP_UV_SET, ExportMesh

ScaleOffset: TypeAlias = tuple[float, float, float, float]
"""(su, sv, ou, ov), which takes a mesh's (u, v) to (u su + ou, v sv + ov) in an atlas."""

WHOLE_ATLAS: ScaleOffset = (1.0, 1.0, 0.0, 0.0)

_FIRST_UV_MAP = "UVMap"


@dataclass(frozen=True, eq=False)
class BakedLight:
    """How one placed render mesh is lit in an export that has a lightmap."""

    owner: str
    """The name of the object, or of its instancer."""
    atlas: int | None = None
    """The index of the mesh's atlas, or None if probes light the mesh."""
    scale_offset: ScaleOffset = WHOLE_ATLAS
    change: Literal["added", "edited", "moved", "split"] | None = None
    """What has happened to the mesh since the bake, or "split" if it was joined across atlases."""

    @property
    def rectangle(self) -> tuple[int | None, ScaleOffset]:
        """The atlas and the place in it, which are equal for meshes that read the same texels."""
        return self.atlas, self.scale_offset


def with_lightmap_uvs(mesh: ExportMesh, name: str, uvs: Array) -> ExportMesh:
    """Return a mesh whose second UV set is `uvs`, in place of any map called `name`.

    The map that textures use by default comes first, and the others follow in their order. A mesh
    that has no such map gets a copy of the lightmap's, since a second set needs a first.
    """
    others = dict(mesh.uvs)
    first = [*others][mesh.render_uv] if others else name
    first_uvs = others.pop(first, uvs)
    others.pop(name, None)
    if first == name:
        first = _FIRST_UV_MAP
        while first in others:
            first += "_"
    return replace(
        mesh, uvs={first: first_uvs, name: uvs, **others}, render_uv=0, has_lightmap=True
    )


def in_atlas_space(mesh: ExportMesh, scale_offset: ScaleOffset) -> ExportMesh:
    """Return a lightmapped mesh whose second UV set already holds its rectangle."""
    name = [*mesh.uvs][LIGHTMAP_UV_SET]
    return replace(
        mesh, uvs=mesh.uvs | {name: mesh.uvs[name] * scale_offset[:2] + scale_offset[2:]}
    )


def from_top_left(scale_offset: ScaleOffset) -> ScaleOffset:
    """Return a rectangle for UVs and an atlas in which v runs downward: v' = 1 - v in both."""
    su, sv, ou, ov = scale_offset
    return su, sv, ou, 1 - sv - ov
