"""What a material does to light, as far as one colour and one glow can tell."""

from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Image, Material

from ...core.lighting import Finish
from ...core.runtime.arrays import Array
from ..common.caches import file_cache
from .images import linear_pixels

_SEE_THROUGH = {"BSDF_GLASS", "BSDF_REFRACTION", "BSDF_TRANSLUCENT", "BSDF_TRANSPARENT"}
_MOST_TEXELS = 65_536

_means: dict[tuple[int, str], Array] = file_cache()
"""Of images, by their ids and files: reading one takes a while."""


class Look(NamedTuple):
    """`finish` is None for a material that is only a volume."""

    finish: Finish | None
    is_see_through: bool = False


def source_of(socket: Any) -> Any:
    """The link that feeds a socket, past any reroutes; None if nothing does."""
    link = next((each for each in socket.links if not each.is_muted), None)
    return (
        source_of(link.from_node.inputs[0]) if link and link.from_node.type == "REROUTE" else link
    )


def surface_socket(owner: Any) -> Any:
    """The Surface of a material's or a world's output; None if it uses no nodes."""
    tree = owner.node_tree if bpy.app.version >= (5, 0) or owner.use_nodes else None
    output = tree and tree.get_output_node("CYCLES")
    return output.inputs["Surface"] if output else None


def _mean(image: Image) -> Array:
    key = image.session_uid, image.filepath
    if key not in _means or image.is_dirty:
        _means[key] = linear_pixels(image, _MOST_TEXELS).mean(axis=(0, 1))
    return _means[key]


def _colour(socket: Any, otherwise: Any) -> Array:
    """A texture counts as its mean, and whatever else is linked as another colour."""
    link = source_of(socket)
    if link is None:
        return np.array(socket.default_value[:3])
    node = link.from_node
    if node.type == "TEX_IMAGE" and node.image and node.image.size[0]:
        return _mean(node.image)
    return np.array((node.outputs[0].default_value if node.type == "RGB" else otherwise)[:3])


def _shader(socket: Any, material: Material) -> tuple[Array, bool]:
    """A colour and an emission, as two rows; and whether light should pass through."""
    link, plain, dark = source_of(socket), material.diffuse_color, np.zeros(3)
    if link is None:
        return np.zeros((2, 3)), False
    kind, inputs = link.from_node.type, link.from_node.inputs
    if kind in {"MIX_SHADER", "ADD_SHADER"}:
        (first, passes), (second, also_passes) = (_shader(each, material) for each in inputs[-2:])
        share = 0.5 if kind == "ADD_SHADER" or inputs[0].is_linked else inputs[0].default_value
        return (first + (second - first) * share) * (
            2 if kind == "ADD_SHADER" else 1
        ), passes or also_passes
    if kind == "EMISSION":
        return np.array(
            [dark, _colour(inputs["Color"], plain) * inputs["Strength"].default_value]
        ), False
    if kind == "BSDF_PRINCIPLED":
        glow = _colour(inputs["Emission Color"], dark) * inputs["Emission Strength"].default_value
        passes = any(
            inputs[name].is_linked or inputs[name].default_value != solid
            for name, solid in (("Alpha", 1), ("Transmission Weight", 0))
        )
        return np.array([_colour(inputs["Base Color"], plain), glow]), passes
    is_lit = kind.startswith("BSDF") and "Color" in inputs
    return np.array(
        [_colour(inputs["Color"], plain) if is_lit else plain[:3], dark]
    ), kind in _SEE_THROUGH


def look_of(material: Material | None) -> Look:
    """With no material, a surface is Blender's grey."""
    socket: Any = material and surface_socket(material)
    if socket is None:
        return Look(Finish(material.diffuse_color[:3]) if material else Finish())
    if not socket.is_linked and socket.node.inputs["Volume"].is_linked:
        return Look(None)
    rows, passes = _shader(socket, material)
    return Look(Finish(rows[0].clip(0, 1), rows[1].clip(0)), passes)
