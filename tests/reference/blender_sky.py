"""Renders Blender's own Hosek-Wilkie sky as small Cycles panoramas."""

import math
import tempfile
from pathlib import Path

import bpy
import numpy as np


def sun_at(elevation, azimuth=0.0):
    """Return the unit vector toward a sun. Angles are in degrees, the azimuth from +X toward +Y."""
    up, around = math.radians(elevation), math.radians(azimuth)
    return math.cos(up) * math.cos(around), math.cos(up) * math.sin(around), math.sin(up)


class SkyPanorama:
    """A renderer of Blender's sky in all directions. Creating one replaces the open file.

    Each pixel is one ray. `directions` holds those rays, with shape (n, 3), as Cycles reports them.
    """

    def __init__(self, width=48, height=96):
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        scene = bpy.context.scene
        render, cycles = scene.render, scene.cycles
        render.engine, render.resolution_x, render.resolution_y = "CYCLES", width, height
        render.image_settings.file_format, render.image_settings.color_depth = "OPEN_EXR", "32"
        cycles.samples, cycles.use_denoising, cycles.filter_width = 1, False, 0.01

        lens = bpy.data.cameras.new("Panorama")
        lens.type, lens.panorama_type = "PANO", "EQUIRECTANGULAR"
        scene.camera = bpy.data.objects.new("Panorama", lens)
        scene.camera.rotation_euler = math.pi / 2, 0, 0
        scene.collection.objects.link(scene.camera)

        scene.world = bpy.data.worlds.new("Sky")
        scene.world.cycles.sampling_method = "NONE"
        if bpy.app.version < (5, 0):
            scene.world.use_nodes = True
        nodes, links = scene.world.node_tree.nodes, scene.world.node_tree.links
        colour = nodes["Background"].inputs["Color"]

        shifted = nodes.new("ShaderNodeVectorMath")  # a colour cannot be negative
        shifted.inputs[1].default_value = 1, 1, 1
        links.new(nodes.new("ShaderNodeTexCoord").outputs["Generated"], shifted.inputs[0])
        links.new(shifted.outputs["Vector"], colour)
        rays = render_pixels() - 1
        self.directions = rays / np.linalg.norm(rays, axis=1, keepdims=True)

        self._sky = nodes.new("ShaderNodeTexSky")
        self._sky.sky_type = "HOSEK_WILKIE"
        links.new(self._sky.outputs["Color"], colour)

    def radiance(self, sun_direction, turbidity, ground_albedo):
        """Render the sky at strength 1, and return its linear RGB along each of `directions`."""
        sky = self._sky
        sky.sun_direction, sky.turbidity = sun_direction, turbidity
        sky.ground_albedo = ground_albedo
        return render_pixels()

    def errors(self, found, expected):
        """Return the relative error of the radiance `found`, above the horizon and below it.

        Each error is the integral of |found - expected| divided by the integral of `expected`, over
        the hemisphere's solid angle and the three channels.
        """
        height = self.directions[:, 2]
        solid_angles = np.sqrt(1 - height**2) * np.array([height > 0, height < 0])
        return (
            solid_angles
            @ np.abs(found - expected).sum(axis=1)
            / (solid_angles @ expected.sum(axis=1))
        )


def render_pixels():
    """Render the scene, and return its pixels as an (n, 3) array of RGB, bottom row first."""
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "panorama.exr"))
        bpy.ops.render.render()
        bpy.data.images["Render Result"].save_render(path)
        image = bpy.data.images.load(path)
        pixels = np.empty(len(image.pixels), np.float32)
        image.pixels.foreach_get(pixels)
        bpy.data.images.remove(image)
    return pixels.reshape(-1, 4)[:, :3].astype(np.float64)
