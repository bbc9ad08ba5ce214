"""Pressing Verify in Godot with a program that hangs, and cancelling that with Esc."""

from pathlib import Path

import bpy


def play(user, program, started):
    [preferences] = (e.preferences for e in bpy.context.preferences.addons if "hitscan" in e.module)
    with user.in_viewport():
        user.record["is_offered"] = [bpy.ops.hitscan.verify_in_godot.poll()]
        preferences.godot_path = program
        user.record["is_offered"].append(bpy.ops.hitscan.verify_in_godot.poll())
        bpy.ops.hitscan.verify_in_godot("INVOKE_DEFAULT")
    yield from user.show_panels("Checks")
    yield from user.wait_for(Path(started).exists)
    user.record["was_working"] = user.is_working()
    yield from user.press("ESC")
    yield from user.wait_for(lambda: not user.is_working(), seconds=10)
    preferences.godot_path = "//godot"
    try:
        with user.in_viewport():
            bpy.ops.hitscan.verify_in_godot()
    except RuntimeError as error:
        user.record["relative"] = str(error)
    preferences.godot_path = ""
