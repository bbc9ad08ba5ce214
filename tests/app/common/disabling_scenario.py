"""Enabling and disabling the extension again and again, each time in the middle of something."""

import gc
import os
import sys
import threading

import bpy
from bl_ui.space_toolsystem_toolbar import VIEW3D_PT_tools_active

PACKAGE = "bl_ext.user_default.hitscan"
ROUNDS = 20


def _is_ours(thing):
    return str(getattr(thing, "__module__", "")).startswith(PACKAGE)


def _has_children():
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


class Listener(bpy.types.Operator):
    """Counts the events of the window's timers."""

    bl_idname, bl_label = "test.listener", "Listener"
    ticks = 0

    def invoke(self, context, _event):
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, _context, event):
        Listener.ticks += event.type == "TIMER"
        return {"PASS_THROUGH"}


def _calls_during(steps):
    """Blender lists no draw handlers or subscriptions, but any that is left will be called."""
    calls = set()

    def note(frame, _event, _argument):
        if frame.f_globals.get("__name__", "").startswith(PACKAGE):
            calls.add(frame.f_code.co_qualname)

    sys.setprofile(note)
    yield from steps
    sys.setprofile(None)
    return calls


def _stir(user):
    bpy.data.objects["Cube"].location.x += 0.01
    bpy.context.scene.frame_set(bpy.context.scene.frame_current + 1)
    user.area.tag_redraw()
    yield from user.move(user.pixel_of((0, 0, 0)))


def _some(found):
    return {kind: sorted(set(names)) for kind, names in found.items() if names}


def running(user):
    """All of Hitscan that is at work, by kind."""
    ticks = Listener.ticks
    found = {
        "threads": [each.name for each in threading.enumerate()[1:]],
        "processes": ["a child"] * _has_children(),
        "calls": (yield from _calls_during(_stir(user))),
        "event timers": ["a timer"] * (Listener.ticks > ticks),
    }
    return _some(found)


def held():
    """All of Hitscan that Blender and Python hold, by kind."""
    gc.collect()
    alive, manager = gc.get_objects(), bpy.context.window_manager
    types = [getattr(bpy.types, name) for name in dir(bpy.types)]
    hooks = [each for each in bpy.app.handlers if isinstance(each, list)]
    # Blender keeps the user's own copy of a tool's keys, which they may have changed.
    configs = [each for each in manager.keyconfigs if each != manager.keyconfigs.user]
    keymaps = [keymap for each in configs for keymap in each.keymaps]
    tools = VIEW3D_PT_tools_active._tools_flatten(VIEW3D_PT_tools_active._tools["OBJECT"])
    functions = [each for each in alive if type(each) is type(held) and _is_ours(each)]
    menus = [getattr(getattr(each, "draw", None), "_draw_funcs", ()) for each in types]
    heavy = {"World", "Mesh", "Stage", "VoxelGrid"}
    found = {
        "handlers": [each.__name__ for listed in hooks for each in listed if _is_ours(each)],
        "timers": [each.__name__ for each in functions if bpy.app.timers.is_registered(each)],
        "classes": [
            each.__name__
            for each in alive
            if isinstance(each, type) and _is_ours(each) and getattr(each, "is_registered", False)
        ],
        "properties": [
            f"{each.__name__}.{name}"
            for each in types
            if hasattr(each, "bl_rna") and not _is_ours(each)
            for name in each.bl_rna.properties.keys()  # noqa: SIM118
            if name.startswith("hitscan")
        ],
        "menus": [each.__name__ for listed in menus for each in listed if _is_ours(each)],
        "keys": [
            f"{keymap.name}: {item.idname}"
            for keymap in keymaps
            for item in keymap.keymap_items
            if item.idname.lower().startswith("hitscan")
        ],
        "tools": [each.idname for each in tools if each and each.idname.startswith("hitscan")],
        "previews": list(bpy.utils.previews._uuid_open),
        "worlds": [
            type(each).__name__
            for each in alive
            if type(each).__name__ in heavy and _is_ours(type(each))
        ],
    }
    return _some(found)


def _press(user, name, **arguments):
    with user.in_viewport():
        getattr(bpy.ops.hitscan, name)("INVOKE_DEFAULT", True, **arguments)
    yield from user.settle(3)


def _draw_everything(user):
    settings = bpy.context.scene.hitscan
    settings.show_tree = settings.show_responses = True
    settings.lighting.sun_size = settings.lighting.lamp_size = 32
    settings.lighting.preview = "TRACED"
    yield from _press(user, "build_bvh")
    yield from user.wait_for_rest()
    with user.in_viewport():
        bpy.ops.hitscan.add_trace()
        bpy.ops.hitscan.add_probes()
    yield from user.open_sidebar()
    yield from user.wait_for(
        lambda: sys.modules[f"{PACKAGE}.ui.common.compiling"].is_ready("physics"), 400
    )
    yield from user.wait_for_rest()
    settings.lighting.preview = "NONE"


def _pick(user):
    yield from user.choose_tool("hitscan.pick_tool")


def _play(user):
    bpy.data.objects["Cube"].hitscan.body.motion = "DYNAMIC"
    yield from _press(user, "play")


def _bake(user):
    bpy.context.scene.hitscan.lighting.probe_samples = 2**20
    yield from _press(user, "bake_probes")


ACTIVITIES = (
    _draw_everything,
    lambda user: _press(user, "convert_to_colliders", shape="THOROUGH"),
    lambda user: _press(user, "check"),
    lambda user: _press(user, "drop"),
    _play,
    _bake,
    lambda user: _press(user, "compile"),
)


def play(user):
    record = user.record
    record["before"], record["after"] = [], []
    bpy.utils.register_class(Listener)
    with user.in_viewport():
        bpy.ops.test.listener("INVOKE_DEFAULT")
    for index, activity in enumerate([*ACTIVITIES, *[_pick] * (ROUNDS - len(ACTIVITIES))]):
        bpy.ops.preferences.addon_enable(module=PACKAGE)
        with user.in_viewport():
            bpy.ops.object.select_all(action="DESELECT")
        cube = bpy.context.view_layer.objects.active = bpy.data.objects["Cube"]
        cube.select_set(True)
        yield from activity(user)
        record["before"].append((yield from running(user)) | (held() if index == 0 else {}))
        bpy.ops.preferences.addon_disable(module=PACKAGE)
        yield from user.settle(2)
        record["after"].append((yield from running(user)) | (held() if index == 0 else {}))
    record["after"].append(held())
