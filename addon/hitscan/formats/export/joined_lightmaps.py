"""Giving one rectangle of the lightmap to all the meshes of an asset that an engine joins."""

from collections import Counter
from dataclasses import replace

from .layout import AssetPart, MeshInstance
from .lightmap_uvs import WHOLE_ATLAS, in_atlas_space


def share_one_rectangle(root: AssetPart) -> None:
    """Change an asset's parts so that all their meshes have the same rectangle in one atlas.

    If they had several, those go into their UVs, and the one rectangle is the whole atlas.
    """
    lights = (each.light for part in root.walk() for each in part.render_meshes if each.light)
    rectangles = {each.rectangle: None for each in lights if each.atlas is not None}
    if not rectangles:
        return
    [(atlas, _)] = Counter(atlas for atlas, _ in rectangles).most_common(1)
    scale_offset = WHOLE_ATLAS if len(rectangles) > 1 else next(iter(rectangles))[1]

    def shared(each: MeshInstance) -> MeshInstance:
        if not (own := each.light):
            return each
        if own.atlas == atlas and own.scale_offset != scale_offset:
            each = each._replace(mesh=in_atlas_space(each.mesh, own.scale_offset))
        change = own.change if own.atlas in {None, atlas} else "split"
        return each._replace(
            light=replace(own, atlas=atlas, scale_offset=scale_offset, change=change)
        )

    for part in root.walk():
        part.render_meshes = [*map(shared, part.render_meshes)]
