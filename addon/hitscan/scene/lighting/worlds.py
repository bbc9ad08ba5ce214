"""The light of a scene's world: from its nodes where they are plain, and otherwise from Cycles."""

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
from ...core.lighting.panoramas import as_panorama, look_up, panorama_texels, resized
from ...core.runtime.arrays import Array
from ...core.settings import PANORAMA_HEIGHT
from .images import exr_scene, linear_pixels
from .materials import source_of, surface_socket
from .sky_nodes import DISC, disc_of

_SAMPLES = 32


class _UnknownNodeError(Exception):
    pass


def _plain(socket: Any) -> Any:
    if source_of(socket):
        raise _UnknownNodeError
    return socket.default_value


def _turn_of(texture: Any) -> Array:
    """The rotation of a Mapping node between the generated coordinates and a texture."""
    link = source_of(texture.inputs[0]) if len(texture.inputs) else None
    if link is None or link.from_socket.name == "Generated":
        return np.eye(3)
    node = link.from_node
    if (
        node.type != "MAPPING"
        or node.vector_type != "POINT"
        or any(_plain(node.inputs["Location"]))
        or set(_plain(node.inputs["Scale"])) != {1}
    ):
        raise _UnknownNodeError
    return np.array(Euler(_plain(node.inputs["Rotation"])).to_matrix()) @ _turn_of(node)


def _colours(socket: Any) -> Array:
    link, directions = source_of(socket), panorama_texels(PANORAMA_HEIGHT)[0]
    node = link and link.from_node
    if node is None or node.type == "RGB":
        return np.broadcast_to(
            (node.outputs[0] if node else socket).default_value[:3], directions.shape
        )
    if node.type == "TEX_SKY" and node.sky_type == "HOSEK_WILKIE":
        if not any(node.sun_direction):
            raise InputError("the world's sun has no direction: does its lamp have zero scale?")
        return Sky(node.sun_direction, node.turbidity, node.ground_albedo).radiance(
            directions @ _turn_of(node).T
        )
    if node.type != "TEX_ENVIRONMENT" or node.projection != "EQUIRECTANGULAR" or not node.image:
        raise _UnknownNodeError
    if not node.image.size[0]:
        raise InputError(
            f"the world's image '{node.image.name}' cannot be read: is its file missing?"
        )
    turn, image = _turn_of(node), resized(as_panorama(linear_pixels(node.image)), PANORAMA_HEIGHT)
    return image if np.array_equal(turn, np.eye(3)) else look_up(image, directions @ turn.T)


def _light(socket: Any, suns: list[SunLight]) -> Any:
    link = source_of(socket)
    if link is None:
        return 0.0
    node, inputs = link.from_node, link.from_node.inputs
    if node.name == DISC:
        suns.append(disc_of(node))
        return 0.0
    if node.type in {"BACKGROUND", "EMISSION"}:
        return _colours(inputs["Color"]) * _plain(inputs["Strength"])
    if node.type == "ADD_SHADER":
        return _light(inputs[0], suns) + _light(inputs[1], suns)
    if node.type != "MIX_SHADER":
        raise _UnknownNodeError
    chooser = source_of(inputs[0])
    if chooser and chooser.from_socket.name == "Is Camera Ray":
        return _light(inputs[1], suns)
    share = _plain(inputs[0])
    return _light(inputs[1], suns) * (1 - share) + _light(inputs[2], suns) * share


def _rendered(world: World) -> Array:
    lens = bpy.data.cameras.new("Hitscan")
    camera = bpy.data.objects.new("Hitscan", lens)
    try:
        with exr_scene("RGB", half=False) as scene, tempfile.TemporaryDirectory() as folder:
            render, scene.world, scene.camera = scene.render, world, camera
            render.engine = "CYCLES"  # type: ignore[assignment]
            scene.collection.objects.link(camera)
            lens.type, lens.panorama_type = "PANO", "EQUIRECTANGULAR"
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
        bpy.data.batch_remove([camera, lens])


def read_environment(context: bpy.types.Context) -> Environment:
    """With no world it is black."""
    world = context.scene.world
    socket = world and surface_socket(world.evaluated_get(context.evaluated_depsgraph_get()))
    if socket is None:
        return Environment.of(world.color[:] if world else (0, 0, 0))
    suns: list[SunLight] = []
    try:
        environment = Environment.of(_light(socket, suns) + np.zeros((1, 1, 3)))
    except _UnknownNodeError:
        return Environment.of(_rendered(world))
    return (
        Environment(environment.image, suns[0])
        if suns and suns[0].direction[2] >= 0
        else environment
    )
