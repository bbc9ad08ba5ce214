"""Approximating a material's shader nodes by one diffuse colour and one emission colour."""

from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Image, Material

from ...core.lighting import SurfaceMaterial
from ...core.runtime.arrays import Array
from ..common.caches import file_cache
from ..common.hierarchy import Recursion, run_recursion
from .images import linear_pixels

_TRANSPARENT_SHADERS = {"BSDF_GLASS", "BSDF_REFRACTION", "BSDF_TRANSLUCENT", "BSDF_TRANSPARENT"}
_MAX_TEXELS = 65_536
"""The approximate number of texels that are sampled for an image's mean colour."""

_mean_colours: dict[tuple[int, str], Array] = file_cache()
"""The mean colour of each image, by (`session_uid`, file path). Reading an image is slow."""


class MaterialApproximation(NamedTuple):
    """A material reduced to what the lighting needs."""

    surface: SurfaceMaterial | None
    """The diffuse and emission colours, or None for a material that is only a volume."""
    is_transparent: bool = False
    """Whether the real material lets light through, which the lighting ignores."""


def incoming_link(socket: Any) -> Any:
    """Return the link that feeds an input socket, skipping reroute nodes, or None.

    A link that is muted, or that closes a loop of nodes, feeds nothing.
    """
    while True:
        link = next((each for each in socket.links if each.is_valid and not each.is_muted), None)
        if link is None or link.from_node.type != "REROUTE":
            return link
        socket = link.from_node.inputs[0]


def surface_socket(owner: Any) -> Any:
    """Return the Surface socket of a material's or world's Cycles output node, or None."""
    tree = owner.node_tree if bpy.app.version >= (5, 0) or owner.use_nodes else None
    output = tree and tree.get_output_node("CYCLES")
    return output.inputs["Surface"] if output else None


def _mean_colour(image: Image) -> Array:
    """Return an image's mean linear RGB colour."""
    key = image.session_uid, image.filepath
    if key not in _mean_colours or image.is_dirty:
        _mean_colours[key] = linear_pixels(image, _MAX_TEXELS).mean(axis=(0, 1))
    return _mean_colours[key]


def _socket_colour(socket: Any, fallback: Any) -> Array:
    """Return one RGB colour for an input socket.

    An image texture gives its mean, an RGB node its value, and any other linked node gives
    `fallback`.
    """
    link = incoming_link(socket)
    if link is None:
        return np.array(socket.default_value[:3])
    node = link.from_node
    if node.type == "TEX_IMAGE" and node.image and node.image.size[0]:
        return _mean_colour(node.image)
    return np.array((node.outputs[0].default_value if node.type == "RGB" else fallback)[:3])


def _approximate_shader(socket: Any, material: Material) -> Recursion[tuple[Array, bool]]:
    """Return ([diffuse RGB, emission RGB], whether light passes through) for a shader socket."""
    link, viewport_colour, black = incoming_link(socket), material.diffuse_color, np.zeros(3)
    if link is None:
        return np.zeros((2, 3)), False
    kind, inputs = link.from_node.type, link.from_node.inputs
    if kind in {"MIX_SHADER", "ADD_SHADER"}:
        first, transmits = yield _approximate_shader(inputs[-2], material)
        second, second_transmits = yield _approximate_shader(inputs[-1], material)
        factor = 0.5 if kind == "ADD_SHADER" or inputs[0].is_linked else inputs[0].default_value
        return (first + (second - first) * factor) * (
            2 if kind == "ADD_SHADER" else 1
        ), transmits or second_transmits
    if kind == "EMISSION":
        return np.array(
            [
                black,
                _socket_colour(inputs["Color"], viewport_colour) * inputs["Strength"].default_value,
            ]
        ), False
    if kind == "BSDF_PRINCIPLED":
        emission = (
            _socket_colour(inputs["Emission Color"], black)
            * inputs["Emission Strength"].default_value
        )
        transmits = any(
            inputs[name].is_linked or inputs[name].default_value != opaque
            for name, opaque in (("Alpha", 1), ("Transmission Weight", 0))
        )
        return np.array(
            [_socket_colour(inputs["Base Color"], viewport_colour), emission]
        ), transmits
    has_colour = kind.startswith("BSDF") and "Color" in inputs
    return np.array(
        [
            _socket_colour(inputs["Color"], viewport_colour) if has_colour else viewport_colour[:3],
            black,
        ]
    ), kind in _TRANSPARENT_SHADERS


def approximate_material(material: Material | None) -> MaterialApproximation:
    """Return the diffuse and emission colours that approximate a material; grey for None."""
    socket: Any = material and surface_socket(material)
    if socket is None:
        return MaterialApproximation(
            SurfaceMaterial(material.diffuse_color[:3]) if material else SurfaceMaterial()
        )
    if not socket.is_linked and socket.node.inputs["Volume"].is_linked:
        return MaterialApproximation(None)
    rows, transmits = run_recursion(_approximate_shader(socket, material))
    return MaterialApproximation(SurfaceMaterial(rows[0].clip(0, 1), rows[1].clip(0)), transmits)
