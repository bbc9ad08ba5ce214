"""Laying a trace with the mouse, dragging it, and drawing every panel after deletions."""

import importlib

import bpy

from scenes import demo_level

PANELS = (
    *("Colliders", "Traces", "Options", "Hits", "Profile", "Responses", "Physics"),
    *("Physical Material", "Channels", "Your Channels", "Your Profiles", "BVH", "Statistics"),
)


def hits(user, name="Trace"):
    jobs = importlib.import_module("bl_ext.user_default.hitscan.jobs")
    with user.in_viewport():
        [fired] = jobs.traces.trace_objects.fire_trace_objects(
            bpy.context, [bpy.data.objects[name]]
        )
    return [[hit.object, hit.initial_overlap] for hit in fired.outcome.hits]


def lay(user):
    yield from user.choose_tool("hitscan.trace_tool")
    tool = user.window.workspace.tools.from_space_view3d_mode("OBJECT")
    tool.operator_properties("hitscan.lay_trace").shape = "CAPSULE"
    yield from user.move(user.pixel_of((0, -4.9, 0)))
    yield from user.wait_for(lambda: not user.is_compiling())
    before = len(bpy.data.objects)
    yield from user.drag(user.pixel_of((-1, -5.2, 0)), user.pixel_of((5, -5.2, 0)))
    ends = [bpy.data.objects[name].location[:] for name in ("Trace", "Trace End")]
    user.record["laid"] = {"ends": ends, "hits": hits(user)}
    yield from user.press("Z", ctrl=True)
    user.record["left_by_undo"] = len(bpy.data.objects) - before
    yield from user.press("Z", ctrl=True, shift=True)
    yield from user.screenshot("clear")
    yield from user.choose_tool("builtin.select_box")


def drag(user):
    """The picture is taken in the middle of the move."""
    demo_level.select("Trace")
    for key, text in (("G", ""), ("Y", ""), ("ONE", "1"), ("PERIOD", "."), ("SIX", "6")):
        yield from user.press(key, text)
    yield from user.screenshot("blocked")
    yield from user.press("RET")
    user.record["dragged"] = hits(user)


def lay_sight_line(user):
    yield from user.choose_tool("hitscan.trace_tool")
    tool = user.window.workspace.tools.from_space_view3d_mode("OBJECT")
    tool.operator_properties("hitscan.lay_trace").shape = "LINE"
    yield from user.drag(user.pixel_of((-1, -5.2, 0)), user.pixel_of((5, -5.2, 0)))
    yield from user.choose_tool("builtin.select_box")
    start = bpy.context.view_layer.objects.active
    start.hitscan.trace.end.select_set(False)
    for key, text in (("G", ""), ("X", ""), ("ONE", "1"), ("RET", "")):
        yield from user.press(key, text)
    ends = start, start.hitscan.trace.end
    user.record["sight line"] = [value for each in ends for value in each.matrix_world.translation]
    bpy.data.batch_remove(ends)


def play(user):
    with user.in_viewport():
        demo_level.build_level()
        bpy.ops.ed.undo_push()
    yield from user.open_sidebar()
    yield from user.look(demo_level.EYE, demo_level.TARGET)
    yield from lay(user)
    yield from drag(user)
    yield from lay_sight_line(user)

    with user.in_viewport():
        bpy.ops.hitscan.add_trace(kind="FAN", origin="VIEW")
        bpy.ops.hitscan.add_channel()
        bpy.ops.hitscan.add_profile()
    fan = bpy.data.objects["Fan"]
    user.record["eye"], fan.hitscan.trace.by = fan.location[:], "OBJECT_TYPES"
    yield from user.show_panels(*PANELS)
    trace = bpy.data.objects["Trace"]
    trace.hitscan.trace.ignored.add().object = bpy.data.objects["Log"]
    bpy.data.batch_remove([bpy.data.objects["Log"], trace.hitscan.trace.end, fan])
    bpy.context.view_layer.objects.active = trace
    yield from user.screenshot("broken")

    crate = bpy.context.view_layer.objects.active = bpy.data.objects["Crate"]
    crate.active_material, crate.hitscan.profile = bpy.data.materials.new("Wood"), "Custom"
    bpy.context.scene.hitscan.show_responses = True
    yield from user.screenshot("responses")
    with user.in_viewport():
        bpy.ops.hitscan.select_object(object="Boulder", frame=True)
    yield from user.settle()
    user.record["framed"] = (
        user.region().data.view_location[:],
        bpy.context.view_layer.objects.active.name,
    )
