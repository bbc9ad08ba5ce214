"""The lighting previews, and a bake that is cancelled and one that is undone; then baked light."""

import runpy
import sys
from pathlib import Path
from unittest import mock

import bpy

PLACES = {"lit": (-3, -2, 0), "shadowed": (1.8, 0, 0), "far": (-3, 9, 0)}


def shot(user, name):
    overlay = sys.modules["bl_ext.user_default.hitscan.ui.lighting.overlay"]
    yield from user.wait_for_rest(overlay.is_refining)
    user.record[f"{name} status"] = [overlay.status.agreement, overlay.status.error]
    yield from user.screenshot(name)


def press(user, button):
    with user.in_viewport():
        return [*getattr(bpy.ops.hitscan, button)("INVOKE_DEFAULT", True)]


def as_on_metal(user):
    """Draw as Blender 4.2 must on a Mac, with a shader that does not set the depth."""
    overlay = sys.modules["bl_ext.user_default.hitscan.ui.lighting.overlay"]
    with mock.patch.object(overlay, "can_test_depth", return_value=False):
        overlay.clear_cache()
        bpy.context.scene.hitscan.lighting.preview = "TRACED"
        yield from shot(user, "no depth")
        overlay.clear_cache()


def evaluate_in_preview(user):
    """Give the ground a colour that only Cycles can evaluate, while the preview is shown."""
    reading = sys.modules["bl_ext.user_default.hitscan.scene.lighting.reading"]
    material = bpy.data.materials["Material"].copy()
    tree = material.node_tree
    invert = tree.nodes.new("ShaderNodeInvert")
    invert.inputs["Color"].default_value = 0, 1, 1, 1
    tree.links.new(invert.outputs[0], tree.nodes["Principled BSDF"].inputs["Base Color"])
    bpy.data.objects["Plane"].data.materials.append(material)
    yield from user.wait_for_rest(lambda: bpy.app.timers.is_registered(reading._complete_preview))
    yield from shot(user, "evaluated")
    bpy.data.objects["Plane"].data.materials.clear()


def play(user):
    stored, lamp = bpy.context.scene.hitscan.lighting, bpy.data.objects["Light"]
    with user.in_viewport():
        bpy.ops.mesh.primitive_plane_add(size=30)
        bpy.data.objects["Cube"].location.z = 1
        bpy.data.objects.remove(bpy.data.objects["Camera"])
        lamp.data.type, lamp.rotation_euler = "SUN", (0, -0.8, 0)
        lamp.data.energy = 3
        bpy.ops.hitscan.set_sky()
    yield from user.show_panels("Lighting", "Probes", "BRDF Table")
    yield from user.look((0, -13, 9), (1, 0, 0))
    user.record["pixels"] = {name: user.pixel_of(point) for name, point in PLACES.items()}
    for mode in ("MAPPED", "CASCADES", "TRACED", "DIFFERENCE", "PROBES"):
        stored.preview = mode
        yield from shot(user, mode)
    yield from as_on_metal(user)
    stored.preview, stored.bias, stored.normal_bias = "DIFFERENCE", 0, 0
    stored.sun_size, stored.pcf_radius = 256, 0
    yield from shot(user, "acne")

    press(user, "add_probes")
    stored.preview, stored.probe_samples = "PROBES", 2**20
    user.record["started"] = press(user, "bake_probes")
    yield from user.move(user.pixel_of((0, 0, 5)))
    yield from user.press("ESC")
    user.record["cancelled"] = [
        user.is_working(),
        bpy.data.objects["Probe Grid"].hitscan.probes.data,
    ]
    stored.probe_samples = 1024
    press(user, "bake_probes")
    yield from shot(user, "probes")
    yield from evaluate_in_preview(user)
    yield from user.press("Z", ctrl=True)
    yield from shot(user, "undone")
    user.record["after undo"] = bpy.data.objects["Probe Grid"].hitscan.probes.data

    with user.in_viewport():
        bpy.ops.hitscan.bake_brdf(filepath=f"{bpy.app.tempdir}/brdf.exr")
    yield from runpy.run_path(str(Path(__file__).with_name("baked_scenario.py")))["play"](user)
