"""Scenes for the lighting tests, and reference renders of them by Cycles."""

import contextlib
import math

import bpy
import numpy as np
from mathutils import Vector

from .blender_sky import render_pixels
from .scenes import add, cube, link, mesh_object

_GREY = 0.8, 0.8, 0.8
"""The base colour of Blender's default material. That material is also glossy in Blender 5.2."""


def use_nodes(owner):
    """Return the node tree of a material or a world, enabling it first before Blender 5."""
    if bpy.app.version < (5, 0):
        owner.use_nodes = True
    return owner.node_tree


def add_diffuse_material(target, color, emission=(0, 0, 0)):
    """Give `target` a new, purely diffuse material with optional emission. Return the material."""
    material = bpy.data.materials.new("Paint")
    inputs = use_nodes(material).nodes["Principled BSDF"].inputs
    inputs["Base Color"].default_value, inputs["Specular IOR Level"].default_value = (*color, 1), 0
    inputs["Emission Color"].default_value = *emission, 1
    inputs["Emission Strength"].default_value = 1
    target.data.materials.append(material)
    return material


def plain_world(color=(1, 1, 1), strength=1):
    """Give the scene a world of one uniform colour, and return the world's Background node."""
    world = bpy.context.scene.world = bpy.data.worlds.new("World")
    background = use_nodes(world).nodes["Background"]
    background.inputs[0].default_value, background.inputs[1].default_value = (*color, 1), strength
    return background


def look_at(obj, eye, target):
    """Move `obj` to `eye`, point its -Z axis at `target`, and return it."""
    obj.location = eye
    obj.rotation_euler = (Vector(eye) - Vector(target)).to_track_quat("Z", "Y").to_euler()
    bpy.context.view_layer.update()
    return obj


def lamp(kind, eye, target=(0, 0, 0), **settings):
    """Add and return a light of the Blender type `kind`, at `eye` and pointing at `target`."""
    data = bpy.data.lights.new(kind.title(), kind)
    for name, value in settings.items():
        setattr(data, name, value)
    return look_at(link(data.name, data), eye, target)


def camera(eye, target=(0, 0, 0), lens=30):
    """Add and return a camera at `eye` that looks at `target`, and make it the scene's camera."""
    obj = bpy.context.scene.camera = link("Camera", bpy.data.cameras.new("Camera"))
    obj.data.lens = lens
    return look_at(obj, eye, target)


def ground(size=40):
    """Add and return a grey, diffuse square that is `size` across, at z = 0."""
    obj = add(bpy.ops.mesh.primitive_plane_add, "Ground", size=size)
    add_diffuse_material(obj, _GREY)
    return obj


def yard():
    """Add an outdoor scene: the ground, three blocks on it, and a camera that looks at them."""
    ground()
    for x, y in ((-1.5, 0), (1.5, 1), (0, -2)):
        add_diffuse_material(cube(location=(x, y, 0.9), scale=(0.4, 0.7, 0.9)), _GREY)
    camera((1, -8, 6))


def room():
    """Add a room of 6 x 5 x 3 m with a window in its +X wall, a red wall and an emissive panel."""
    corners = [(x, y, z) for x in (-3, 3) for y in (-2.5, 2.5) for z in (0, 3)]
    window = [(3, y, z) for y in (-1.2, 1.2) for z in (0.9, 2.4)]
    walls = [
        (0, 2, 3, 1),
        (0, 4, 6, 2),
        (1, 3, 7, 5),
        (0, 1, 5, 4),
        (4, 5, 9, 8),
        (5, 7, 11, 9),
        (7, 6, 10, 11),
        (6, 4, 8, 10),
    ]
    add_diffuse_material(mesh_object("Room", corners + window, walls), (0.7, 0.7, 0.65))
    add_diffuse_material(mesh_object("Red", corners, [(2, 6, 7, 3)]), (0.7, 0.1, 0.1))
    panel = [(x, y, 2.9) for x, y in ((-2.5, -1), (-2.5, 1), (-1, 1), (-1, -1))]
    add_diffuse_material(mesh_object("Panel", panel, [(0, 1, 2, 3)]), (0, 0, 0), (0.4, 0.6, 0.5))


def configure_render(width, height, samples, bounces=0):
    """Set the scene to render with Cycles, with no pixel filter, clamping or denoising.

    With `bounces` at 0, the surfaces that the camera sees get direct light only.
    """
    scene = bpy.context.scene
    render, cycles = scene.render, scene.cycles
    render.engine, render.resolution_x, render.resolution_y = "CYCLES", width, height
    render.image_settings.file_format, render.image_settings.color_depth = "OPEN_EXR", "32"
    cycles.samples, cycles.use_denoising, cycles.use_adaptive_sampling = samples, False, False
    cycles.max_bounces = cycles.diffuse_bounces = bounces
    cycles.filter_width, cycles.sample_clamp_indirect, cycles.light_sampling_threshold = 0.01, 0, 0


def sample_world_by_importance(is_wanted):
    """Turn on or off the world's importance map, which takes seconds and only a sun disc needs."""
    bpy.context.scene.world.cycles.sampling_method = "AUTOMATIC" if is_wanted else "NONE"


def render_image():
    """Render the scene, and return an RGB array of shape (height, width, 3), bottom row first."""
    render = bpy.context.scene.render
    return render_pixels().reshape(render.resolution_y, render.resolution_x, 3)


def panorama(position, height, samples, bounces):
    """Render and return an equirectangular image of the light that arrives at `position`.

    The light has made at most `bounces` diffuse bounces. The +X direction is at the image's centre.
    """
    scene, former = bpy.context.scene, bpy.context.scene.camera
    configure_render(2 * height, height, samples, bounces - 1)
    scene.cycles.pixel_filter_type, scene.cycles.filter_width = "BOX", 1
    obj = camera(position, np.add(position, (1, 0, 0)))
    obj.data.type, obj.data.panorama_type, obj.data.clip_start = "PANO", "EQUIRECTANGULAR", 1e-3
    obj.rotation_euler = math.pi / 2, 0, -math.pi / 2
    image = render_image()
    bpy.data.objects.remove(obj)
    scene.camera = former
    return image


@contextlib.contextmanager
def _material_override(node_type):
    """Override every material with one white shader node of `node_type`, and yield that node."""
    material = bpy.context.view_layer.material_override = bpy.data.materials.new("Override")
    tree = use_nodes(material)
    node = tree.nodes.new(node_type)
    node.inputs["Color"].default_value = 1, 1, 1, 1
    tree.links.new(node.outputs[0], tree.nodes["Material Output"].inputs[0])
    yield node
    bpy.context.view_layer.material_override = None


def occlusion(width, height, samples, distance):
    """Return Cycles's ambient occlusion at each pixel of the scene's camera, where 1 is open."""
    configure_render(width, height, samples)
    with _material_override("ShaderNodeAmbientOcclusion") as node:
        node.inputs["Distance"].default_value, node.samples = distance, 1
        return render_image()[..., 0]


def shadows(width, height, samples):
    """Render the lamps' direct light on white surfaces. Return (shadowed, unshadowed) images."""
    configure_render(width, height, samples)
    meshes = [each for each in bpy.context.scene.objects if each.type == "MESH"]
    world = bpy.context.scene.world
    with _material_override("ShaderNodeBsdfDiffuse"):
        bpy.context.scene.world = None
        shadowed = render_image().mean(axis=2)
        for each in meshes:
            each.visible_shadow = each.visible_diffuse = False
        unshadowed = render_image().mean(axis=2)
    for each in meshes:
        each.visible_shadow = each.visible_diffuse = True
    bpy.context.scene.world = world
    return shadowed, unshadowed
