"""Every panel, open, as the selection changes and as jobs start."""

import sys

import bpy

from scenes import demo_level

JOBS = ("convert_to_colliders", "Statue", {"shape": "THOROUGH"}), ("drop", "Crate", {})


def draw_rule(panel, _context):
    """A red bar at the foot of a panel, by which a picture shows where the panel ends."""
    row = panel.layout.row()
    panel.layout.enabled = True
    row.alert = True
    row.operator("wm.splash", text=" ")


def labels_by_job():
    classes = sys.modules["bl_ext.user_default.hitscan.ui"].CLASSES
    panels = {each.bl_idname: each for each in classes if issubclass(each, bpy.types.Panel)}
    found = {}
    for panel in panels.values():
        panel.append(draw_rule)
        top = panel
        while hasattr(top, "bl_parent_id"):
            top = panels[top.bl_parent_id]
        found.setdefault(top.bl_label, []).append(panel.bl_label)
    del found["Status"]
    return found


def build():
    """Return one object of each kind that some panel treats in its own way."""
    operators, objects = bpy.ops.hitscan, bpy.data.objects
    demo_level.build_level()
    for name, shape in (("Crate", "BOX"), ("Log", "CAPSULE"), ("Boulder", "VOXELS")):
        demo_level.select(name)
        operators.convert_to_colliders(shape=shape)
    crate = objects["Crate"]
    crate.hitscan.body.motion, crate.hitscan.profile = "DYNAMIC", "Custom"
    objects["Log"].hitscan.profile = "Unheard Of"
    chosen = [None, crate, objects["Log"].children[0], objects["Boulder"], objects["Statue"]]
    for shape, by in (("BOX", "OBJECT_TYPES"), ("LINE", "CHANNEL")):
        operators.lay_trace(start=(5, -3.6, 0.7), end=(-5, -3.6, 0.7), shape=shape)
        trace = bpy.context.object.hitscan.trace
        trace.by, trace.expect = by, "CLEAR"
        chosen.append(bpy.context.object)
    for add in (lambda: operators.add_trace(kind="FAN"), operators.add_probes):
        add()
        chosen.append(bpy.context.object)
    operators.check()
    return [*chosen, bpy.context.scene.camera]


def choose(active):
    for each in bpy.context.view_layer.objects:
        each.select_set(each == active)
    bpy.context.view_layer.objects.active = active


def play(user):
    with user.in_viewport():
        chosen = build()
    user.area.spaces.active.overlay.show_overlays = False
    yield from user.look((0, 0, 99), (0, 0, 100))  # an empty view is quick to draw
    for job, labels in labels_by_job().items():
        yield from user.show_panels(*labels)
        for each in chosen:
            choose(each)
            yield from user.screenshot(f"{job}, with {each and each.name}")
        for operator, name, options in JOBS:
            choose(bpy.data.objects[name])
            with user.in_viewport():
                getattr(bpy.ops.hitscan, operator)("INVOKE_DEFAULT", **options)
            yield from user.screenshot(f"{job}, during {operator}")
            user.record.setdefault("were working", []).append(user.is_working())
            yield from user.press("ESC")
            yield from user.wait_for(lambda: not user.is_working())
