"""Solid colliders on props and instances, as they are moved, hidden and put in a local view."""

import sys

import bpy

SPOTS = {
    "BOX": (-6, 3),
    "SPHERE": (-3, 3),
    "CAPSULE": (0, 3),
    "CYLINDER": (3, 3),
    "HULL": (6, 3),
    "MESH": (-6, 0),
    "instance": (-3, 0),
    "mirrored": (0, 0),
    "scattered": (3, 0),
    "moved": (6, 0),
    "shoulder": (-4.4, -3 + 0.8),
}
"""The X and Z at which each thing stands, in front of a viewer who looks along Y."""


def select(*objects):
    for each in bpy.context.view_layer.objects:
        each.select_set(each in objects)
    bpy.context.view_layer.objects.active = objects[0] if objects else None


def add_prop(name, shape, x, z):
    bpy.ops.mesh.primitive_cube_add(size=1.4, location=(x, 0, z))
    prop = bpy.context.object
    prop.name = name
    bpy.ops.hitscan.add_collider(shape="BOX" if shape in {"HULL", "MESH"} else shape)
    bpy.ops.hitscan.change_collider_shape(shape=shape)
    return prop, bpy.context.object


def link(name, data, spot):
    made = bpy.data.objects.new(name, data)
    bpy.context.collection.objects.link(made)
    made.location = SPOTS[spot][0], 0, SPOTS[spot][1]
    return made


def add_instances():
    source, kit = add_prop("Source", "BOX", 0, 0), bpy.data.collections.new("Kit")
    for each in source:
        each.users_collection[0].objects.unlink(each)
        kit.objects.link(each)
    for name in ("instance", "mirrored"):
        holder = link(name, None, name)
        holder.instance_type, holder.instance_collection = "COLLECTION", kit
    holder.scale.x = -1
    tree = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    info = tree.nodes.new("GeometryNodeObjectInfo")
    info.inputs["Object"].default_value, info.inputs["As Instance"].default_value = source[0], True
    tree.links.new(info.outputs["Geometry"], tree.nodes.new("NodeGroupOutput").inputs[0])
    scatter = link("scattered", bpy.data.meshes.new("Points"), "scattered")
    scatter.modifiers.new("Scatter", "NODES").node_group = tree


def build():
    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.object.delete()
    for shape in [*SPOTS][:6]:
        add_prop(shape, shape, *SPOTS[shape])
    add_instances()
    # Only a round cap reaches the spot "shoulder". A spindle's would taper too soon.
    prop, capsule = add_prop("Long", "CAPSULE", 0, -3)
    capsule.hitscan_radius, capsule.hitscan_height = 1, 2
    prop.rotation_euler.y, prop.scale.z = 1.5708, 5.3
    select()


def shot(user, name):
    user.record[f"{name} pixels"] = {
        key: user.pixel_of((x, -0.7, z)) for key, (x, z) in SPOTS.items()
    }
    yield from user.settle(4)
    yield from user.screenshot(name)


def play(user):
    objects = bpy.data.objects
    with user.in_viewport():
        build()
        bpy.ops.ed.undo_push()
    overlay = user.area.spaces.active.overlay
    overlay.show_cursor = overlay.show_ortho_grid = overlay.show_relationship_lines = False
    overlay.show_floor = overlay.show_axis_x = overlay.show_axis_y = False
    yield from user.look((0, -16, 0), (0, 0, 0), "ORTHO")
    yield from shot(user, "solid")
    user.record["compiled"] = user.is_compiling()
    yield from user.look((5, -22, 6), (0, 0, 0))
    yield from shot(user, "perspective")
    yield from user.look((-4, -4.3, 3.1), (-4, 0, 3.1))
    yield from shot(user, "level")
    user.record["level pixels"]["side"] = user.pixel_of((-5.3, 0, 3))
    yield from user.look((0, -16, 0), (0, 0, 0), "ORTHO")

    select(objects["HULL"])
    yield from user.move(user.pixel_of((6, 0, 3)))
    yield from user.press("G")
    yield from user.move(user.pixel_of((6, 0, 0)))
    yield from shot(user, "moving")
    views = sys.modules["bl_ext.user_default.hitscan.ui.colliders.overlay"]._views
    user.record["counts"] = [e[:2] for v in views.values() for e in v.view.selected_counts()]
    yield from user.press("ESC")

    select(objects["BOX"])
    yield from user.press("NUMPAD_SLASH")
    yield from user.look((0, -16, 0), (0, 0, 0), "ORTHO")
    yield from shot(user, "local")
    yield from user.press("NUMPAD_SLASH")
    yield from user.look((0, -16, 0), (0, 0, 0), "ORTHO")

    select(objects["BOX.box"], objects["SPHERE"], objects["instance"])
    yield from user.press("H")
    yield from shot(user, "hidden")
    yield from user.press("Z", ctrl=True)
    yield from shot(user, "undone")

    bpy.data.objects["Source.box"].hide_viewport = True
    yield from shot(user, "source hidden")
    settings = bpy.context.scene.hitscan
    settings.show_colliders = False
    yield from shot(user, "off")
    settings.show_colliders, settings.show_solid = True, False
    yield from shot(user, "wires")
