"""Drop, Play and Bake, as the panel's buttons start them, with the mouse, Esc and undo."""

import sys

import bpy


def place(name):
    return [round(each, 2) for each in bpy.data.objects[name].matrix_world.translation]


def live():
    return sys.modules["bl_ext.user_default.hitscan.scene.physics.live"].state


def press(user, button):
    with user.in_viewport():
        return [*getattr(bpy.ops.hitscan, button)("INVOKE_DEFAULT", True)]


def at_rest():
    simulation = live().simulation
    return simulation is not None and simulation.seconds and simulation.world.is_at_rest


def state():
    return [place("Cube"), place("Other"), len(bpy.data.objects)]


def build(user):
    with user.in_viewport():
        bpy.ops.object.select_all(action="SELECT")
        bpy.ops.object.delete()
        bpy.ops.mesh.primitive_plane_add(size=40)
        for name, x in (("Other", 0), ("Cube", -2)):
            bpy.ops.mesh.primitive_cube_add(size=1, location=(x, 0, 1))
            bpy.context.object.name = name
        bpy.data.objects["Other"].select_set(True)
        settings = bpy.context.scene.hitscan.physics
        settings.show_contacts = settings.show_velocities = True
        settings.show_islands = settings.show_sleep = True
        bpy.ops.ed.undo_push()
    yield from user.show_panels("Physics", "Body", "At the Start", "Overlay", "Solver")
    yield from user.look((0, -12, 3), (0, 0, 0.5))
    yield from user.move(user.pixel_of((0, 0, 3)))


def instance_heights():
    entries = bpy.context.evaluated_depsgraph_get().object_instances
    return [round(each.matrix_world.translation.z, 2) for each in entries if each.is_instance]


def drop_instances(user):
    """Drop four cubes that Geometry Nodes puts on a tilted plane's corners, and undo that."""
    tree = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = "NodeGroupInput", "GeometryNodeMeshCube", "GeometryNodeInstanceOnPoints"
    points, cube, instancer, output = map(tree.nodes.new, (*kinds, "NodeGroupOutput"))
    tree.links.new(points.outputs[0], instancer.inputs["Points"])
    tree.links.new(cube.outputs[0], instancer.inputs["Instance"])
    tree.links.new(instancer.outputs[0], output.inputs[0])
    with user.in_viewport():
        bpy.ops.mesh.primitive_plane_add(size=3, location=(0, 6, 1.5), rotation=(0.3, 0, 0))
        bpy.context.object.modifiers.new("Scatter", "NODES").node_group = tree
        bpy.ops.ed.undo_push()
    heights = [instance_heights()]
    press(user, "drop")
    yield from user.wait_for(at_rest)
    yield from user.press("RET")
    yield from user.wait_for(lambda: not user.is_working())
    heights.append(instance_heights())
    yield from user.press("Z", ctrl=True)
    yield from user.settle()
    user.record["instances"] = [*heights, instance_heights()]


def play(user):
    record = user.record
    yield from build(user)
    record["before"] = state()

    record["started"] = press(user, "drop")
    yield from user.wait_for(at_rest, 400)
    record["landed"] = place("Cube")[2]
    yield from user.press("ESC")
    record["cancelled"] = [user.is_working(), state()]

    press(user, "drop")
    yield from user.wait_for(at_rest)
    yield from user.hold(user.pixel_of((-2, -0.5, 0.4)), user.pixel_of((1.5, -0.5, 0.4)))
    yield from user.wait_for(lambda: place("Cube")[0] > 1)
    yield from user.screenshot("grabbing")
    yield from user.release()
    yield from user.wait_for(at_rest)
    yield from user.press("RET")
    record["confirmed"] = [user.is_working(), state()]
    yield from user.press("Z", ctrl=True)
    yield from user.settle()
    record["undone"] = state()

    bpy.data.objects["Cube"].hitscan.body.motion = "DYNAMIC"
    with user.in_viewport():
        bpy.ops.ed.undo_push()
    press(user, "play")
    yield from user.wait_for(at_rest)
    record["played"] = [place("Cube")[2], live().preview.is_playing]
    yield from user.screenshot("at rest")
    yield from user.press("Z", ctrl=True)
    yield from user.settle()
    record["play undone"] = state()

    press(user, "bake_simulation")
    yield from user.wait_for(lambda: not user.is_working())
    bpy.context.scene.frame_set(100)
    record["baked"] = place("Cube")[2]

    yield from drop_instances(user)
