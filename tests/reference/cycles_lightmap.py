"""Cycles's own bake of the surfaces of a stored lightmap, to the same texels."""

import time

import bpy
import numpy as np

from hitscan.scene.lighting.lightmaps.records import instance_key, read_uvs, stored_lightmap

from . import cycles
from .scenes import link, select

_ATLAS_UV, _FIRST_UV = "Atlas", "UVMap"
_RAY_TYPES = "visible_shadow", "visible_diffuse", "visible_glossy", "visible_transmission"


def _set_uvs(mesh, name, uvs):
    layer = mesh.uv_layers.get(name) or mesh.uv_layers.new(name=name)
    layer.uv.foreach_set("vector", np.asarray(uvs, np.float32).ravel())


def _real_copy(shown, entry):
    """Return the mesh of a baked object or instance, with UVs that are texels of the atlas."""
    mesh, (su, sv, ou, ov) = shown.object.data.copy(), entry.scale_offset
    for number, slot in enumerate(shown.object.material_slots):
        mesh.materials[number] = slot.material and slot.material.original
    first = next(each.name for each in mesh.uv_layers if each.active_render)
    texels = (read_uvs(mesh, entry.uv_map) * (su, sv) + (ou, ov)) * entry.image.size[:]
    _set_uvs(mesh, _FIRST_UV, read_uvs(mesh, first))
    _set_uvs(mesh, _ATLAS_UV, texels)
    return mesh


class CyclesLightmap:
    """The open scene, made over so that Cycles bakes its one atlas as fast as it can.

    Cycles reads the scene again for each object that it bakes, and cannot give linked duplicates
    rectangles of their own. So the baked objects are replaced by copies, which are joined.
    """

    def __init__(self, bounces, moving=()):
        scene, stored = bpy.context.scene, stored_lightmap(bpy.context.scene)
        [atlas] = stored.images
        self.size, copies = atlas.size[:], []
        for shown in bpy.context.evaluated_depsgraph_get().object_instances:
            owner = (shown.parent if shown.is_instance else shown.object).original
            entry = shown.object.type == "MESH" and stored.entry_of(owner, instance_key(shown))
            if entry:
                rays = tuple(getattr(owner, each) for each in _RAY_TYPES)
                copies.append((rays, _real_copy(shown, entry), shown.matrix_world.copy()))
        for each in {e.owner for e in stored.entries} | {bpy.data.objects[e] for e in moving}:
            each.hide_render = True
        self._objects = [self._join(rays, copies) for rays in {each[0] for each in copies}]
        self._texels = [read_uvs(each.data, _ATLAS_UV) for each in self._objects]
        self._nodes = self._add_image_nodes()
        cycles.configure_render(1, 1, 1, bounces)
        scene.cycles.glossy_bounces = scene.cycles.transmission_bounces = bounces
        scene.cycles.transparent_max_bounces, scene.cycles.use_fast_gi = 64, False
        scene.cycles.sample_clamp_direct, scene.cycles.time_limit = 0, 0
        scene.cycles.caustics_reflective = scene.cycles.caustics_refractive = True
        scene.cycles.use_light_tree, scene.cycles.device = True, "CPU"
        scene.render.threads_mode = "AUTO"

    @staticmethod
    def _join(rays, copies):
        """Return one object of all the copies that the same types of ray hit."""
        parts = []
        for _, mesh, matrix in (each for each in copies if each[0] == rays):
            mesh.transform(matrix)
            if matrix.is_negative:
                mesh.flip_normals()
            if not any(mesh.materials):
                mesh.materials.clear()
                mesh.materials.append(bpy.data.materials.get("None") or _default_material())
            parts.append(link("Joined", mesh))
        select(*parts)
        joined = bpy.context.view_layer.objects.active = parts[0]
        if len(parts) > 1:
            bpy.ops.object.join()
        joined.data.uv_layers[_FIRST_UV].active_render = True
        for name, value in zip(_RAY_TYPES, rays, strict=True):
            setattr(joined, name, value)
        return joined

    def _add_image_nodes(self):
        nodes = []
        for material in {e for each in self._objects for e in each.data.materials if e}:
            tree = cycles.use_nodes(material)
            tree.nodes.active = tree.nodes.new("ShaderNodeTexImage")
            tree.nodes.active.select = True
            nodes.append(tree.nodes.active)
        return nodes

    def bake(self, samples, rows=None, *, passes=("DIRECT", "INDIRECT"), seed=0):
        """Return (RGBA of a range of the atlas's rows or of all, the seconds that Cycles took)."""
        rows, settings = rows or range(self.size[1]), bpy.context.scene.cycles
        size = self.size[0], len(rows)
        image = bpy.data.images.new("Cycles", *size, alpha=True, float_buffer=True)
        image.generated_color = 0, 0, 0, 0
        for node in self._nodes:
            node.image = image
        for each, texels in zip(self._objects, self._texels, strict=True):
            _set_uvs(each.data, _ATLAS_UV, (texels - (0, rows.start)) / size)
        select(*self._objects)
        settings.samples, settings.seed = samples, seed
        started = time.perf_counter()
        bpy.ops.object.bake(
            type="DIFFUSE", pass_filter={*passes}, margin=0, use_clear=False, uv_layer=_ATLAS_UV
        )
        seconds, pixels = time.perf_counter() - started, np.empty(4 * np.prod(size), np.float32)
        image.pixels.foreach_get(pixels)
        bpy.data.images.remove(image)
        return pixels.reshape(*size[::-1], 4), seconds


def _default_material():
    material = bpy.data.materials.new("None")
    cycles.use_nodes(material).nodes["Principled BSDF"].inputs[
        "Specular IOR Level"
    ].default_value = 0
    return material
