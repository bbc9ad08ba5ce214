"""Where an object's baked light is: in an atlas, its own image, an attribute or a rough bake."""

import functools
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeAlias

import bpy
import numpy as np
from bpy.types import Mesh, Object, Scene

from ....core.runtime.arrays import Array
from ....scene.common.arrays import corner_vertices, read_values, triangle_corners
from ....scene.lighting.lightmaps.records import (
    LIGHTMAP_UV,
    InstanceKey,
    LightmapEntry,
    StoredLightmap,
    read_uvs,
    stored_lightmap,
)

_WHOLE_IMAGE = 1.0, 1.0, 0.0, 0.0


class ShownLight(NamedTuple):
    """The baked light of one object or instance."""

    atlas: int | None
    """An image's `session_uid`; or ~n for atlas n of a rough bake; or None for an attribute."""
    scale_offset: Any
    layout: Hashable
    """A value that is equal for two objects with one mesh if `read` gives both the same."""
    read: Callable[[Mesh], Array | None]
    """Gives each triangle corner's UV or colour, or None if the mesh has changed."""


LightFinder: TypeAlias = Callable[[Object, InstanceKey, Object], ShownLight | None]
"""A function of (the original owner, the instance's key, the evaluated mesh object)."""


def _entry_uvs(entry: LightmapEntry, mesh: Mesh) -> Array | None:
    uvs = None if StoredLightmap.is_stale(entry, mesh) else read_uvs(mesh, entry.uv_map)
    return None if uvs is None else uvs[triangle_corners(mesh)]


def _own_image_uvs(mesh: Mesh) -> Array | None:
    layer = mesh.uv_layers.get(LIGHTMAP_UV) or mesh.uv_layers.active
    uvs = read_uvs(mesh, layer.name) if layer else None
    return None if uvs is None else uvs[triangle_corners(mesh)]


def _attribute_colours(name: str, mesh: Mesh) -> Array | None:
    attribute: Any = mesh.color_attributes.get(name)
    if attribute is None:
        return None
    colours = read_values(attribute.data, "color", np.float32, 4)[:, :3]
    by_corner = colours[corner_vertices(mesh)] if attribute.domain == "POINT" else colours
    return by_corner[triangle_corners(mesh)]


def stored_light(scene: Scene, kind: str) -> LightFinder:
    """Return the finder of a scene's bake of one kind.

    An object that has both an image and an attribute shows the one that the scene now bakes to.
    """
    stored, name = stored_lightmap(scene, kind), kind.title()
    own_images: dict[Any, int] = {
        each.get("hitscan_bake"): each.session_uid for each in bpy.data.images
    }
    prefers_image = scene.hitscan.lighting.target == "IMAGE"
    attribute = ShownLight(None, _WHOLE_IMAGE, name, functools.partial(_attribute_colours, name))

    def in_image(owner: Object, instance: InstanceKey) -> ShownLight | None:
        if stored and (entry := stored.entry_of(owner, instance)):
            layout, read = (entry.uv_map, entry.fingerprint), functools.partial(_entry_uvs, entry)
            return ShownLight(entry.image.session_uid, entry.scale_offset, layout, read)
        image = None if instance else own_images.get(f"{owner.name} {name}")
        return None if image is None else ShownLight(image, _WHOLE_IMAGE, None, _own_image_uvs)

    def find(owner: Object, instance: InstanceKey, evaluated: Object) -> ShownLight | None:
        image = in_image(owner, instance)
        if kind == "LIGHTMAP" or (image and prefers_image):
            return image
        return attribute if name in evaluated.data.color_attributes else image

    return find


def rough_light(preview: Any) -> LightFinder:
    """Return the finder of a lightmap that is still being baked, from its `LightmapPreview`."""
    surfaces = {
        (owner.uid, instance): surface
        for surface, (owner, instance) in zip(preview.surfaces, preview.owners, strict=True)
    }

    def find(owner: Object, instance: InstanceKey, _evaluated: Object) -> ShownLight | None:
        surface = surfaces.get((owner.session_uid, instance))
        if surface is None:
            return None
        return ShownLight(
            ~surface.atlas,
            surface.scale_offset,
            id(surface.uvs),
            lambda mesh: surface.uvs if len(surface.uvs) == len(mesh.loop_triangles) else None,
        )

    return find
