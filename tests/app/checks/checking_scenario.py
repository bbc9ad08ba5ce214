"""Check a level, go to a finding, accept it, undo that, and mend it."""

import sys

import bpy

from scenes import demo_level


def results():
    return sys.modules["bl_ext.user_default.hitscan.jobs.checks.scene_checks"].last_results(
        bpy.context
    )


def press(user, button, **options):
    with user.in_viewport():
        getattr(bpy.ops.hitscan, button)("INVOKE_DEFAULT", True, **options)
    yield from user.wait_for_rest()


def place_of(kind):
    return [each.kind for each in results().findings].index(kind)


def play(user):
    record, stored = user.record, bpy.context.scene.hitscan.checks
    with user.in_viewport():
        demo_level.build_level()
        demo_level.select("Statue")
        bpy.ops.hitscan.convert_to_colliders(shape="BOX")
        for kind, bpy.context.scene.cursor.location in (
            ("START", (3, -5, 0)),
            ("GOAL", (-5.6, 4, 2)),
        ):
            bpy.ops.hitscan.add_marker(kind=kind)
        bpy.ops.hitscan.lay_trace(start=(3, 0, 1.8), end=(-3, 0, 1.8))
        bpy.context.object.hitscan.trace.expect = "CLEAR"
        bpy.ops.ed.undo_push()
    yield from user.show_panels("Checks", "Audit", "Walk Test")
    yield from user.look(demo_level.EYE, demo_level.TARGET)
    yield from user.move(user.pixel_of((0, 0, 5)))
    yield from press(user, "check")
    record["kinds"] = [*dict.fromkeys(each.kind for each in results().findings)]
    record["paths"], record["floor"] = [*results().walk.paths], user.pixel_of((5, -3, 0))
    yield from user.screenshot("reach")

    for bpy.context.window_manager.hitscan_findings.active in range(len(results().findings)):
        user.area.tag_redraw()
        yield from user.settle(2)

    index, stored.show_walk, stored.show_heat = place_of("invisible_wall"), False, True
    with user.in_viewport():
        bpy.context.window_manager.hitscan_findings.active = index
    yield from user.screenshot("heat")
    record["framed"] = user.pixel_of(results().findings[index].position)
    record["middle"] = user.pixel_of(user.region().data.view_location)
    record["statue"] = user.pixel_of((-0.5, 0, 2.4))
    record["selected"] = [each.name for each in bpy.context.selected_objects]

    yield from press(user, "accept_finding", index=index)
    record["accepted"] = [results().counts["accepted"]]
    yield from user.press("Z", ctrl=True)
    yield from user.screenshot("undone")
    record["accepted"].append(results().counts["accepted"])

    yield from press(user, "mend_finding", index=index)
    record["mended"] = [
        each.kind for each in results().findings if "Statue" in each.objects and each.is_error
    ]
