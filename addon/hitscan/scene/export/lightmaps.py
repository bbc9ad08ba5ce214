"""Finding the rectangle that each exported mesh has in the scene's lightmap."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from bpy.types import Depsgraph

from ...formats.export.layout import AssetPart
from ...formats.export.lightmap_uvs import BakedLight, with_lightmap_uvs
from ...formats.export.meshes import ExportMesh
from ..lighting.lightmaps.positions import PositionFingerprints
from ..lighting.lightmaps.records import StoredLightmap, instance_key
from .lod_lightmaps import LodProjector
from .textures import nodes_in


class LightmapReader:
    """A reader of a stored lightmap for one export.

    `uv_name` is what the engine calls the second UV set, or None if it goes by their order. Unless
    `is_exported`, meshes get their UVs in order, but no light.
    """

    def __init__(self, stored: StoredLightmap, uv_name: str | None, *, is_exported: bool) -> None:
        self._stored, self._uv_name, self._is_exported = stored, uv_name, is_exported
        self._uv_maps = {each.uv_map for each in stored.entries}
        self._atlases = {image: index for index, image in enumerate(stored.images)}
        self._projector = LodProjector()

    def ordering_uvs(
        self, convert: Callable[[], ExportMesh], materials: tuple[Any, ...]
    ) -> Callable[[], ExportMesh]:
        """Return a function for any thread that converts a mesh, with the lightmap's UVs second."""
        trees = [each.node_tree for each in materials if each] if self._uv_name else []
        in_use = {getattr(each, "uv_map", "") for tree in trees for each in nodes_in(tree)}
        return lambda: self._with_uvs_in_order(convert(), in_use)

    def _with_uvs_in_order(self, mesh: ExportMesh, in_use: set[str]) -> ExportMesh:
        """Return a mesh with any lightmap UVs second. Maps `in_use` keep their names."""
        name = next((each for each in mesh.uvs if each in self._uv_maps), None)
        if name is None:
            return mesh
        ordered = with_lightmap_uvs(mesh, name, mesh.uvs[name])
        if not self._uv_name:
            return ordered
        renamed = with_lightmap_uvs(ordered, self._uv_name, mesh.uvs[name])
        return replace(
            renamed, uvs={k: v for k, v in renamed.uvs.items() if k != name or k in in_use}
        )

    def lights_in(self, depsgraph: Depsgraph) -> dict[int, BakedLight]:
        """Return the light of each mesh among a depsgraph's `object_instances`, by its index."""
        lights, staleness = {}, dict[Any, bool]()
        positions = PositionFingerprints()
        for row, shown in enumerate(depsgraph.object_instances if self._is_exported else ()):
            evaluated: Any = shown.object
            if evaluated.type != "MESH":
                continue
            owner = (shown.parent if shown.is_instance else evaluated).original
            if (entry := self._stored.entry_of(owner, instance_key(shown))) is None:
                is_left_out = not all(e.hitscan.lightmap_scale for e in (owner, evaluated.original))
                lights[row] = BakedLight(owner.name, change=None if is_left_out else "added")
                continue
            if (key := (evaluated.data.as_pointer(), entry.fingerprint)) not in staleness:
                staleness[key] = self._stored.is_stale(entry, evaluated.data)
            if staleness[key]:
                lights[row] = BakedLight(owner.name, change="edited")
                continue
            change: Any = "moved" if positions.has_moved(shown, entry.position) else None
            atlas = self._atlases[entry.image]
            lights[row] = BakedLight(owner.name, atlas, entry.scale_offset, change)
        return lights

    def finish(self, root: AssetPart) -> None:
        """Take an asset's moving parts out of the lightmap, and put lower levels of detail in."""
        queue = [(root, False)] if self._is_exported else []
        for part, is_carried in queue:  # the loop adds to the queue
            moves = is_carried or part.motion.kind != "static" or part.skeleton is not None
            queue += [(child, moves) for child in part.children]
            part.render_meshes = self._projector.light_lower_levels(
                [
                    each._replace(light=BakedLight(each.light.owner))
                    if each.light and (moves or each.mesh.weights)
                    else each
                    for each in part.render_meshes
                ]
            )
