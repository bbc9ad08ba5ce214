"""Add Lightmap UV: unwrapping meshes ahead of a bake, or for other files to link."""

import math

from bpy.types import Context, Object

from ...scene.lighting.lightmaps.density import automatic_density
from ...scene.lighting.lightmaps.layout import new_unwrap, read_charts
from ...scene.lighting.lightmaps.receivers import read_own_meshes
from ...scene.lighting.lightmaps.sharing import group_receivers, store_uvs
from ...scene.lighting.unwrapping import pack_charts
from ...steps import Steps, shown_as, uncancellable, with_status
from .atlases import require_object_mode

_MIN_SIDE = 96
"""The least side of a square with as many texels as a mesh's surface is unwrapped for. The gaps
would take most of a small prop's own image otherwise."""


def add(context: Context, objects: list[Object]) -> Steps[tuple[int, list[str]]]:
    """Give mesh objects a new Lightmap UV map. Return how many meshes got one, and any warnings.

    Its gaps suit the scene's texel density, and are wide enough in an image of the scene's size.
    """
    require_object_mode(context)
    receivers = yield from read_own_meshes(context, objects)
    found = yield from group_receivers(receivers.found)
    warnings = [f"'{each.name}' is skipped: {each.obstacle}" for each in found if each.obstacle]
    groups, settings = [each for each in found if not each.obstacle], context.scene.hitscan
    density = settings.lightmap.texel_density or automatic_density(groups)
    charts, limit = (yield from read_charts(groups)), settings.lighting.image_size
    for status, group in with_status("Packing charts", groups):
        yield status
        own = max(density * group.unwrap_scale, _MIN_SIDE / math.sqrt(group.area))
        packed = yield from shown_as(status, pack_charts(charts[group.shape_hash], own, limit))
        group.unwrap, group.is_new = new_unwrap(group, packed, own, limit), True
    yield from uncancellable(store_uvs(groups))
    return len(groups), receivers.warnings + warnings
