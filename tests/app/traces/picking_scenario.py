"""The first minutes of a fresh install: pick in each view, convert, undo, and see the tree."""

import importlib
import math
import sys
import time

import bpy

from scenes import demo_level

PACKAGE = "bl_ext.user_default.hitscan"


def selected():
    return sorted(each.name for each in bpy.context.view_layer.objects if each.select_get())


def card(user, pixel):
    picking, tool = (
        importlib.import_module(f"{PACKAGE}.{name}")
        for name in ("jobs.common.picking", "ui.traces.pick_tool")
    )
    region = user.region()
    with user.in_viewport():
        found = picking.pick(
            bpy.context, pixel[0] - region.x + 0.5, pixel[1] - region.y + 0.5, complex=False
        )
    return {
        **dict(tool.card_rows(bpy.context.scene, found)),
        "point": found.point.tolist(),
        "distance": found.distance,
    }


def first_click(user):
    """A click while the kernels compile is answered when they are ready."""
    waiting = sys.modules[f"{PACKAGE}.ui.common.compiling"].waiting
    yield from user.click(user.pixel_of((2, -3.6, 0.7)))
    user.record["compiled_in_a_child"], turns = bool(waiting), [time.monotonic()]
    yield from user.wait_for(lambda: turns.append(time.monotonic()) or selected())
    user.record["first_click"], user.record["turns_while_compiling"] = selected(), len(turns)


def each_view(user):
    spot = (5, -4, 0)
    for projection in ("PERSP", "ORTHO", "CAMERA", "ORTHO CAMERA"):
        bpy.context.scene.camera.data.type = "ORTHO" if "ORTHO" in projection else "PERSP"
        bpy.context.scene.camera.data.ortho_scale = 20
        yield from user.look(demo_level.EYE, demo_level.TARGET, projection.split()[-1])
        yield from user.click(user.pixel_of(spot))
        user.record[projection] = {**card(user, user.pixel_of(spot)), "selected": selected()}
        demo_level.select()
    yield from user.look(demo_level.EYE, demo_level.TARGET)


def through_a_ceiling(user):
    """It faces down, so Backface Culling shows the floor below it."""
    with user.in_viewport():
        bpy.ops.mesh.primitive_plane_add(size=40, location=(0, 0, 5), rotation=(math.pi, 0, 0))
        ceiling = bpy.context.object
    shading, seen = user.area.spaces.active.shading, []
    for shading.show_backface_culling in (True, False):
        yield from user.settle()
        seen.append(card(user, user.pixel_of((5, -4, 0)))["Object"])
    user.record["ceiling"] = seen
    bpy.data.objects.remove(ceiling)


def play(user):
    user.record["loaded_at_start"] = sorted({"numba", f"{PACKAGE}.core"} & set(sys.modules))
    with user.in_viewport():
        demo_level.build_level()
        bpy.ops.ed.undo_push()
    yield from user.open_sidebar()
    yield from user.look(demo_level.EYE, demo_level.TARGET)
    yield from user.screenshot("plain")
    yield from user.choose_tool("hitscan.pick_tool")
    yield from first_click(user)
    yield from each_view(user)
    yield from through_a_ceiling(user)

    yield from user.click(user.pixel_of((-3, 3.6, 2)))
    user.record["instance"] = card(user, user.pixel_of((-3, 3.6, 2))) | {"selected": selected()}
    yield from user.click(user.pixel_of((2, -3.6, 0.7)), shift=True)
    user.record["shift_click"] = selected()
    yield from user.click(user.pixel_of((0, 9, 7)))
    user.record["click_on_nothing"] = selected()
    yield from user.move(user.pixel_of((-0.5, -0.7, 0.4)))
    yield from user.screenshot("hover")

    yield from user.click(user.pixel_of((2, -3.6, 0.7)))
    counts = user.record["objects"] = [len(bpy.data.objects)]
    with user.in_viewport():
        bpy.ops.hitscan.convert_to_colliders("INVOKE_DEFAULT", True, shape="BOX")
    yield from user.wait_for(lambda: not user.is_working())
    counts.append(len(bpy.data.objects))
    for key, modifiers in (
        ("D", {"shift": True}),
        ("X", {}),
        ("THREE", {"text": "3"}),
        ("RET", {}),
    ):
        yield from user.press(key, **modifiers)
    counts.append(len(bpy.data.objects))
    user.record["duplicate"] = card(user, user.pixel_of((5, -3.6, 0.7)))
    for modifiers in ({}, {}, {"shift": True}, {"shift": True}):
        yield from user.press("Z", ctrl=True, **modifiers)
        counts.append(len(bpy.data.objects))

    with user.in_viewport():
        bpy.ops.hitscan.build_bvh("INVOKE_DEFAULT")
    yield from user.choose_tool("builtin.select_box")
    bpy.context.scene.hitscan.show_tree = True
    yield from user.screenshot("tree")
    bpy.ops.preferences.addon_disable(module=PACKAGE)
    yield from user.screenshot("disabled")
