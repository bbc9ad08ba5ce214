"""Finding every command with F3, opening the pie, changing its key, and File > Export."""

import runpy
import sys
from pathlib import Path

import bpy

PACKAGE = "bl_ext.user_default.hitscan"
MENUS = "VIEW3D_MT_object", "VIEW3D_MT_add", "TOPBAR_MT_file_export"
menus = runpy.run_path(Path(__file__).parents[2] / "reference" / "menus.py")


def search(user, text):
    """Press F3 over the viewport, type `text`, and run the first result."""
    yield from user.press("F3")
    x, y = middle(user)
    for letter in text:
        user.window.event_simulate("A", "PRESS", unicode=letter, x=x, y=y)
    yield from user.settle(2)
    yield from user.press("RET")


def middle(user):
    region = user.region()
    return region.x + region.width // 2, region.y + region.height // 2


def search_for_every_command(user):
    """Each operator only notes that it was called, and is never greyed out."""
    classes = {
        each.bl_idname: each
        for each in sys.modules[f"{PACKAGE}.ui"].CLASSES
        if hasattr(each, "bl_idname")
    }
    called, saved = user.record.setdefault("called", []), []

    def execute(operator, _context):
        called.append(type(operator).bl_idname)
        return {"CANCELLED"}

    methods = {
        "execute": execute,
        "invoke": lambda operator, context, _event: execute(operator, context),
        "poll": classmethod(lambda _cls, _context: True),
    }
    for name in menus["commands"]():
        for method, value in methods.items():
            saved.append((classes[name], method, vars(classes[name]).get(method)))
            setattr(classes[name], method, value)
    with user.in_viewport():
        entries = [each for name in MENUS for each in menus["entries_added_to"](name)]
    user.record["commands"] = sorted(menus["commands"]())
    for name in user.record["commands"]:
        path = next(each.path for each in entries if each.operator == name)
        yield from search(user, " ".join(path[-2:]))
    for owner, method, value in saved:
        delattr(owner, method) if value is None else setattr(owner, method, value)


def clashes(item):
    """Return the keymaps that already use an item's key, in each of Blender's own presets."""
    found = []
    wanted = item.type, item.ctrl, item.shift, item.alt, item.oskey
    for preset in ("Industry_Compatible", "Blender_27x", "Blender"):
        bpy.utils.keyconfig_set(bpy.utils.preset_find(preset, "keyconfig"))
        keymaps = bpy.context.window_manager.keyconfigs.active.keymaps
        found += [
            f"{preset}: {keymap.name}"
            for keymap in keymaps
            for each in keymap.keymap_items
            if not keymap.is_modal
            and each.type == wanted[0]
            and (each.any or (each.ctrl, each.shift, each.alt, each.oskey) == wanted[1:])
        ]
    return found


def converts(user, key, **modifiers):
    """Return whether a key, and then the pie's west slice, gives the cube a collider."""
    yield from user.move(middle(user))
    x, y = middle(user)
    user.window.event_simulate(key, "PRESS", x=x, y=y, **modifiers)  # a release may close the pie
    yield from user.settle(10)
    yield from user.press("NUMPAD_4")
    yield from user.key_up(key)
    yield from user.wait_for_rest()
    colliders = bpy.data.objects["Cube"].children
    bpy.data.batch_remove(colliders)
    return bool(colliders)


def use_the_pie(user):
    pie, record = sys.modules[f"{PACKAGE}.ui.menus.pie"], user.record
    record["pie"] = [(yield from converts(user, "C", shift=True, alt=True))]
    record["clashes"] = clashes(pie.user_keymap_item(bpy.context)[1])
    yield from user.settle()
    item = pie.user_keymap_item(bpy.context)[1]
    item.type, item.shift, item.alt = "F6", False, False
    yield from user.settle()
    record["pie"].append((yield from converts(user, "C", shift=True, alt=True)))
    record["pie"].append((yield from converts(user, "F6")))


def file_browser():
    areas = ((w, a) for w in bpy.context.window_manager.windows for a in w.screen.areas)
    return next(((window, area) for window, area in areas if area.type == "FILE_BROWSER"), None)


def export(user, folder):
    bpy.context.preferences.view.filebrowser_display_type = "SCREEN"
    bpy.data.objects["Cube"].select_set(False)
    yield from search(user, "File Export Godot with Colliders")
    yield from user.wait_for(file_browser, 20)
    window, area = file_browser()
    area.spaces.active.params.directory = f"{folder}/".encode()
    yield from user.settle(6)
    user.record["written before confirming"] = len([*Path(folder).iterdir()])
    with bpy.context.temp_override(window=window, area=area):
        bpy.ops.file.execute()
    yield from user.wait_for(lambda: not file_browser(), 20)
    yield from user.wait_for_rest()
    settings = bpy.context.scene.hitscan.export
    user.record["kept"] = settings.engine, settings.scope, settings.folder


def play(user, folder):
    with user.in_viewport():
        bpy.ops.hitscan.check()
        bpy.context.window_manager.hitscan_findings.active = 0
    yield from user.move(middle(user))
    yield from search_for_every_command(user)
    yield from use_the_pie(user)
    yield from export(user, folder)
