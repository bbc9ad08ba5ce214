"""Reading a Blender world as an environment map: directly if it is simple, or else by Cycles."""

import math
import tempfile
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import World
from mathutils import Euler

from ...core import InputError
from ...core.lighting import Environment, Sky, SunLight
from ...core.lighting.panoramas import (
    as_panorama,
    panorama_texels,
    resize_panorama,
    sample_panorama,
)
from ...core.runtime.arrays import Array
from ...core.settings import PANORAMA_HEIGHT
from ..common.hierarchy import Recursion, run_recursion
from .images import exr_scene, linear_pixels
from .shading.node_graph import incoming_link, surface_socket
from .sky_nodes import SUN_DISC_NODE, read_sun_disc

_SAMPLES = 32
"""The samples per pixel with which Cycles renders a world."""


class _UnknownNodeError(Exception):
    """Raised when a world has a node that only Cycles can evaluate."""


def _constant_value(socket: Any) -> Any:
    """Return an unlinked socket's value. Raises `_UnknownNodeError` if the socket is linked."""
    if incoming_link(socket):
        raise _UnknownNodeError
    return socket.default_value


def _mapping_rotation(texture: Any) -> Recursion[Array]:
    """Return the 3x3 rotation that Mapping nodes apply to a texture's generated coordinates."""
    link = incoming_link(texture.inputs[0]) if len(texture.inputs) else None
    if link is None or link.from_socket.name == "Generated":
        return np.eye(3)
    node = link.from_node
    if (
        node.type != "MAPPING"
        or node.vector_type != "POINT"
        or any(_constant_value(node.inputs["Location"]))
        or set(_constant_value(node.inputs["Scale"])) != {1}
    ):
        raise _UnknownNodeError
    rotation = np.array(Euler(_constant_value(node.inputs["Rotation"])).to_matrix())
    return rotation @ (yield _mapping_rotation(node))


def _colour_panorama(socket: Any) -> Array:
    """Return the equirectangular panorama of the colour, sky or environment texture at a socket."""
    link, directions = incoming_link(socket), panorama_texels(PANORAMA_HEIGHT)[0]
    node = link and link.from_node
    if node is None or node.type == "RGB":
        return np.broadcast_to(
            (node.outputs[0] if node else socket).default_value[:3], directions.shape
        )
    if node.type == "TEX_SKY" and node.sky_type == "HOSEK_WILKIE":
        if not any(node.sun_direction):
            raise InputError("the world's sun has no direction: does its lamp have zero scale?")
        return Sky(node.sun_direction, node.turbidity, node.ground_albedo).radiance(
            directions @ run_recursion(_mapping_rotation(node)).T
        )
    if node.type != "TEX_ENVIRONMENT" or node.projection != "EQUIRECTANGULAR" or not node.image:
        raise _UnknownNodeError
    if not node.image.size[0]:
        raise InputError(
            f"the world's image '{node.image.name}' cannot be read: is its file missing?"
        )
    rotation = run_recursion(_mapping_rotation(node))
    image = resize_panorama(as_panorama(linear_pixels(node.image)), PANORAMA_HEIGHT)
    return (
        image
        if np.array_equal(rotation, np.eye(3))
        else sample_panorama(image, directions @ rotation.T)
    )


def _shader_radiance(socket: Any, suns: list[SunLight]) -> Recursion[Any]:
    """Return the radiance of the world shader at a socket, as a panorama, or 0.0 if it has none.

    Hitscan's own sun discs are appended to `suns` instead of being drawn into the panorama.
    """
    link = incoming_link(socket)
    if link is None:
        return 0.0
    node, inputs = link.from_node, link.from_node.inputs
    if node.name == SUN_DISC_NODE:
        suns.append(read_sun_disc(node))
        return 0.0
    if node.type in {"BACKGROUND", "EMISSION"}:
        return _colour_panorama(inputs["Color"]) * _constant_value(inputs["Strength"])
    if node.type == "ADD_SHADER":
        return (yield _shader_radiance(inputs[0], suns)) + (yield _shader_radiance(inputs[1], suns))
    if node.type != "MIX_SHADER":
        raise _UnknownNodeError
    factor_link = incoming_link(inputs[0])
    if factor_link and factor_link.from_socket.name == "Is Camera Ray":
        return (yield _shader_radiance(inputs[1], suns))
    factor = _constant_value(inputs[0])
    first = yield _shader_radiance(inputs[1], suns)
    second = yield _shader_radiance(inputs[2], suns)
    return first * (1 - factor) + second * factor


def _render_with_cycles(world: World) -> Array:
    """Render a world with Cycles, and return it as a linear equirectangular panorama."""
    camera_data = bpy.data.cameras.new("Hitscan")
    camera = bpy.data.objects.new("Hitscan", camera_data)
    try:
        with exr_scene("RGB", half=False) as scene, tempfile.TemporaryDirectory() as folder:
            render, scene.world, scene.camera = scene.render, world, camera
            render.engine = "CYCLES"  # type: ignore[assignment]
            scene.collection.objects.link(camera)
            camera_data.type, camera_data.panorama_type = "PANO", "EQUIRECTANGULAR"
            camera.rotation_euler = math.pi / 2, 0, -math.pi / 2
            render.resolution_x, render.resolution_y = 4 * PANORAMA_HEIGHT, 2 * PANORAMA_HEIGHT
            render.resolution_percentage, scene.cycles.samples = 100, _SAMPLES
            scene.cycles.use_denoising = scene.cycles.use_adaptive_sampling = False
            render.filepath = str(Path(folder, "world.exr"))
            bpy.ops.render.render(write_still=True, scene=scene.name)
            image = bpy.data.images.load(render.filepath)
            pixels = linear_pixels(image)
            bpy.data.images.remove(image)
            return pixels
    except (TypeError, RuntimeError) as error:
        raise InputError(
            f"the world '{world.name}' has nodes that need Cycles, which failed: {error}"
        ) from None
    finally:
        bpy.data.batch_remove([camera, camera_data])


def read_environment(context: bpy.types.Context) -> Environment:
    """Return the light of the current scene's world as an `Environment`; black with no world."""
    world = context.scene.world
    socket = world and surface_socket(world.evaluated_get(context.evaluated_depsgraph_get()))
    if socket is None:
        return Environment.from_image(world.color[:] if world else (0, 0, 0))
    suns: list[SunLight] = []
    try:
        radiance = run_recursion(_shader_radiance(socket, suns))
        environment = Environment.from_image(radiance + np.zeros((1, 1, 3)))
    except _UnknownNodeError:
        return Environment.from_image(_render_with_cycles(world))
    return (
        Environment(environment.image, suns[0])
        if suns and suns[0].direction[2] >= 0
        else environment
    )
