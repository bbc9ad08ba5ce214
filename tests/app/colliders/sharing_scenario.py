"""Linked duplicates, edited with Blender's own keys, with undo and redo after each edit."""

import time

import bpy

_SPACING = 4


def shapes():
    """The kind and the height of each collider, for each prop."""
    props = sorted((e for e in bpy.context.scene.objects if "Cube" in e.name), key=lambda e: e.name)
    return [
        [[link.object.hitscan.shape, round(link.object.location.z, 3)] for link in links]
        for links in (each.hitscan.colliders for each in props if each.parent is None)
    ]


def choose(name):
    for each in bpy.context.view_layer.objects:
        each.select_set(each.name == name)
    bpy.context.view_layer.objects.active = bpy.data.objects[name]
    bpy.ops.ed.undo_push()


def type_move(user, axis, distance):
    yield from user.press(axis)
    yield from user.press(("ZERO", "ONE", "TWO", "THREE", "FOUR")[distance], str(distance))
    yield from user.press("RET")


def record_with_undo(user, name):
    """Record the shapes as they are, after Undo, and after Redo."""
    yield from user.wait_for(lambda: not user.is_working())
    user.record[name] = []
    for keys in ({}, {"ctrl": True}, {"ctrl": True, "shift": True}):
        if keys:
            yield from user.press("Z", **keys)
        yield from user.settle()
        user.record[name].append(shapes())


def drag_with_many_sharers(user):
    """Record the seconds that one step of a drag takes with 300 more duplicates, and Esc."""
    mesh = bpy.data.objects["Cube"].data
    for index in range(300):
        twin = bpy.data.objects.new("Cube Twin", mesh)
        twin.location = _SPACING * (index % 20), _SPACING * (1 + index // 20), 0
        bpy.context.collection.objects.link(twin)
    with user.in_viewport():
        choose(bpy.data.objects["Cube"].hitscan.colliders[0].object.name)
    yield from user.look((-14, -22, 18), (16, 10, 0))
    before, (x, y), marks = shapes(), user.pixel_of((0, 0, 2)), []
    handlers = bpy.app.handlers.depsgraph_update_post
    handlers.insert(0, lambda *_: marks.append(time.process_time()))
    handlers.append(lambda *_: marks.append(time.process_time() - marks.pop()))
    yield from user.move((x, y))
    yield from user.press("G")
    for step in range(1, 9):
        yield from user.jump((x, y + 6 * step))
    during = shapes()
    yield from user.screenshot("dragging")
    yield from user.press("ESC")
    del handlers[0], handlers[-1]
    is_shared = during != before and all(each == during[0] for each in during)
    user.record["drag"] = [len(during), is_shared, shapes() == before, max(marks)]


def play(user):
    yield from user.look((_SPACING, -16, 6), (_SPACING, 0, 1))
    yield from user.show_panels("Colliders", "Shapes")
    yield from user.move(user.pixel_of((0, 0, 3)))
    for _ in range(2):
        yield from user.press("D", alt=True)
        yield from type_move(user, "X", _SPACING)
    last = bpy.data.objects["Cube.002"]  # undo must reach a collection that no edit touches
    last.users_collection[0].objects.unlink(last)
    bpy.context.scene.collection.objects.link(last)
    with user.in_viewport():
        choose("Cube")
        bpy.ops.hitscan.convert_to_colliders("INVOKE_DEFAULT", True, shape="BOX")
    yield from record_with_undo(user, "converted")

    with user.in_viewport():
        choose("Cube.001.box")
    yield from user.press("G")
    yield from type_move(user, "Z", 1)
    yield from record_with_undo(user, "moved")

    with user.in_viewport():
        choose("Cube")
        bpy.ops.hitscan.add_collider("INVOKE_DEFAULT", True, shape="SPHERE")
    yield from record_with_undo(user, "added")
    yield from user.screenshot("shared")

    with user.in_viewport():
        choose("Cube.box")
    yield from user.press("DEL")
    yield from record_with_undo(user, "deleted")

    with user.in_viewport():
        choose("Cube.002")
        bpy.ops.hitscan.make_colliders_single_user("INVOKE_DEFAULT", True)
        bpy.ops.hitscan.remove_colliders("INVOKE_DEFAULT", True)
    yield from record_with_undo(user, "single user")
    yield from user.screenshot("own")
    with user.in_viewport():
        bpy.ops.hitscan.share_colliders("INVOKE_DEFAULT", True)
    yield from record_with_undo(user, "shared again")

    preferences = bpy.context.preferences
    user.record["preferences"] = [
        preferences.view.show_developer_ui,
        preferences.experimental.use_undo_legacy,
    ]
    yield from drag_with_many_sharers(user)
