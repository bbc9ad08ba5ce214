"""Hitscan's own view of a baked scene, by rays: base colour x lightmap + emission."""

import bpy
import numpy as np

from hitscan import jobs
from hitscan.core import Mesh
from hitscan.core.lighting import (
    LightingScene,
    SurfaceMap,
    Texture,
    TexturedMaterial,
    render_gbuffer,
)
from hitscan.scene.common.arrays import matrix_to_array, triangle_corners
from hitscan.scene.common.triangles import triangles_of
from hitscan.scene.lighting.images import linear_pixels
from hitscan.scene.lighting.lightmaps.records import instance_key, read_uvs, stored_lightmap
from hitscan.scene.lighting.reading import read_render_scene


def _glowing_with_lightmap(unit, kind):
    """Return a scene of the baked meshes, each of which emits its rectangle of the lightmap."""
    stored, stage, meshes = stored_lightmap(bpy.context.scene, kind), LightingScene(), {}
    atlases = {each: Texture(linear_pixels(each), "extend") for each in stored.images}
    for shown in bpy.context.evaluated_depsgraph_get().object_instances:
        owner = (shown.parent if shown.is_instance else shown.object).original
        entry, data = stored.entry_of(owner, instance_key(shown)), shown.object.data
        if entry and shown.object.type == "MESH":
            if data.as_pointer() not in meshes:
                meshes[data.as_pointer()] = Mesh(*triangles_of(data)[:2])
            uvs = read_uvs(data, entry.uv_map)[triangle_corners(data)]
            uvs = uvs * entry.scale_offset[:2] + entry.scale_offset[2:]
            light = SurfaceMap(atlases[entry.image], uvs)
            material = TexturedMaterial(emission=(1, 1, 1), emission_map=light)
            matrix = matrix_to_array(shown.matrix_world, unit)
            stage.add(meshes[data.as_pointer()], matrix, [material])
    return stage


def baked_view(width, height, camera=None, kind="LIGHTMAP", light_only=False):
    """Return (linear RGB of shape (height, width, 3), a mask of the pixels to compare).

    The bottom row comes first. `camera` is a core `Camera`, by default the scene's, whose render
    size must have the same aspect. The mask leaves out the background, meshes with no lightmap, and
    what is seen through a baked cut-out.
    """
    shown = read_render_scene(bpy.context)
    camera = camera or jobs.lighting.shadows.scene_camera(bpy.context, shown.unit)
    surfaces = render_gbuffer(shown.stage, camera, width, height)
    lit = render_gbuffer(_glowing_with_lightmap(shown.unit, kind), camera, width, height)

    def as_image(view, values):
        image = np.zeros((height, width, 3))
        image[view.is_seen] = values
        return image

    gaps = np.abs(as_image(surfaces, surfaces.points) - as_image(lit, lit.points)).max(axis=2)
    mask, light = surfaces.is_seen & lit.is_seen & (gaps < 1e-3), as_image(lit, lit.emissions)
    if light_only:
        return light, mask
    colours, emissions = (as_image(surfaces, e) for e in (surfaces.colors, surfaces.emissions))
    return colours * light + emissions, mask
