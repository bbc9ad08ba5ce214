"""Baked light on the models: a stored lightmap of known values, edits, and then a real bake."""

import importlib

import bpy
import numpy as np

PLACES = {
    "left": (-3, -1, 0.5),
    "twin": (0.5, -1, 0.5),
    "instance": (3, -1, 0.5),
    "above": (-3, -1, 2.9),
    "hole": (-0.6, -2, -0.6),
    "leaf": (0.6, -2, -0.6),
    "edge": (-4, -1, 0.5),
}
LIGHTS = (0.8, 0.1, 0.1), (0.1, 0.6, 0.1), (0.1, 0.1, 0.9), (0.9, 0.9, 0.1)


def module(name):
    return importlib.import_module(f"bl_ext.user_default.hitscan.{name}")


def shot(user, name):
    yield from user.wait_for_rest(module("ui.lighting.baked.overlay").is_catching_up)
    yield from user.screenshot(f"baked {name}")


def linked(name, data, location):
    added = bpy.data.objects.new(name, data)
    added.location = location
    bpy.context.collection.objects.link(added)
    return added


def material_for(target, image=None):
    """Give an object a half grey material, or one with the colour and the alpha of an image."""
    material = bpy.data.materials.new("Material")
    if material.node_tree is None:
        material.use_nodes = True
    target.data.materials.append(material)
    target.data.uv_layers.new(name="Lightmap")
    tree = material.node_tree
    inputs = tree.nodes["Principled BSDF"].inputs
    inputs["Base Color"].default_value = 0.5, 0.5, 0.5, 1
    if image:
        node = tree.nodes.new("ShaderNodeTexImage")
        node.image, node.interpolation = image, "Closest"
        tree.links.new(node.outputs["Color"], inputs["Base Color"])
        tree.links.new(node.outputs["Alpha"], inputs["Alpha"])


def build():
    """Store a lightmap for a cube, its linked duplicate, an instance of it, and a cut-out card."""
    records = module("scene.lighting.lightmaps.records")
    bpy.data.batch_remove(list(bpy.data.objects))
    bpy.ops.mesh.primitive_plane_add(location=(0, -2, -0.6), rotation=(np.pi / 2, 0, 0))
    card, image = bpy.context.object, bpy.data.images.new("Leaf", 2, 1, alpha=True)
    card.scale.y, image.pixels = 0.3, (1, 1, 1, 0, 1, 0, 1, 1)
    image.pack()
    material_for(card, image)
    bpy.ops.mesh.primitive_cube_add(location=(-3, 0, 0))
    left, kit = bpy.context.object, bpy.data.collections.new("Kit")
    left.name = "Left"
    material_for(left)
    kit.objects.link(bpy.data.objects.new("Piece", left.data))
    twin, instancer = linked("Twin", left.data, (0, 0, 0)), linked("Instancer", None, (3, 0, 0))
    instancer.instance_type, instancer.instance_collection = "COLLECTION", kit
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    [key] = (records.instance_key(each) for each in instances if each.is_instance)
    atlas = module("scene.lighting.images").new_image("Atlas", np.repeat([LIGHTS], 4, axis=1))
    atlas.pack()
    entries = [
        records.LightmapEntry(*owner, atlas, "Lightmap", (0.125, 1, (number + 0.25) / 4, 0))
        for number, owner in enumerate([(left, ()), (twin, ()), (instancer, key), (card, ())])
    ]
    records.store_lightmap(bpy.context.scene, entries)


def as_saved(colour):
    """Return the 8-bit colour that Blender's own view transform gives a linear one."""
    image = bpy.data.images.new("Colour", 1, 1, float_buffer=True)
    image.pixels, path = (*colour, 1), f"{bpy.app.tempdir}/colour.png"
    image.save_render(path)
    return [round(255 * each) for each in bpy.data.images.load(path).pixels[:3]]


def edit(user):
    scene, objects = bpy.context.scene, bpy.data.objects
    scene.view_settings.view_transform, scene.view_settings.exposure = "AgX", 1
    user.record["through AgX"] = as_saved(np.multiply(LIGHTS[0], 0.5))
    yield from shot(user, "AgX")
    scene.view_settings.view_transform, scene.view_settings.exposure = "Standard", 0
    with user.in_viewport():
        bpy.ops.ed.undo_push()
        objects["Left"].location.z = 2.4
        objects["Twin"].hide_set(True)
        bpy.ops.ed.undo_push()
    yield from shot(user, "edited")
    with user.in_viewport():
        bpy.ops.ed.undo()
    bpy.context.scene.hitscan.lighting.show_light_only = True
    yield from shot(user, "undone")
    bpy.context.scene.hitscan.lighting.show_light_only = False


def bake(user):
    """Cancel a bake of a blue sky once its rough result shows, and then let one finish."""
    scene, overlay = bpy.context.scene, module("ui.lighting.baked.overlay")
    scene.world = bpy.data.worlds.new("Blue")
    if scene.world.node_tree is None:
        scene.world.use_nodes = True
    scene.world.node_tree.nodes["Background"].inputs[0].default_value = 0, 0.5, 1, 1
    for samples in (2**20, 8):
        scene.hitscan.lightmap.samples, scene.hitscan.lightmap.texel_density = samples, 3
        with user.in_viewport():
            bpy.ops.hitscan.bake_lightmap("INVOKE_DEFAULT", True)
        if samples > 8:
            yield from user.wait_for(lambda: overlay._rough_bakes and not overlay.is_catching_up())
            yield from user.wait_for(lambda: not overlay.is_catching_up())
            yield from user.screenshot("baked rough")
            assert user.is_working()
            yield from user.move(user.pixel_of((0, 0, 3)))
            yield from user.press("ESC")
        yield from shot(user, "cancelled" if samples > 8 else "finished")


def play(user):
    stored = bpy.context.scene.hitscan.lighting
    with user.in_viewport():
        build()
    stored.preview, stored.show_baked = "NONE", True
    bpy.context.scene.view_settings.view_transform = "Standard"
    yield from user.show_panels("Lighting", "Lightmap")
    yield from user.look((1.5, -16, 0.5), (1.5, 0, 0.5), "ORTHO")
    user.record.setdefault("pixels", {}).update({k: user.pixel_of(v) for k, v in PLACES.items()})
    yield from shot(user, "stored")
    yield from edit(user)
    yield from bake(user)
