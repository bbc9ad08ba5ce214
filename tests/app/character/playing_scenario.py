"""Play a corridor with the keyboard: run, jump, be blocked, crouch, fall, and keep a route."""

import sys
import time

import bpy

_ADDON = "bl_ext.user_default.hitscan"


def _box(name, centre, size):
    bpy.ops.mesh.primitive_cube_add(size=1, location=centre, scale=size)
    bpy.context.object.name = name
    return bpy.context.object


def _build():
    """The corridor runs along Y, which is where a start faces."""
    bpy.data.batch_remove(list(bpy.data.objects))
    _box("Floor", (0, 6, -0.5), (4, 20, 1))
    _box("Ledge", (0, 9, 0.35), (4, 14, 0.7))
    _box("Gate", (0, 8, 2.94), (4, 0.4, 1))
    _box("Checkpoint", (0, 7.5, 1.5), (4, 1, 1)).hitscan.profile = "Trigger"
    bpy.context.object.display_type = "WIRE"
    bpy.context.scene.cursor.location = 0, -2, 0
    bpy.ops.hitscan.add_marker(kind="START")
    bpy.ops.ed.undo_push()


def _state(user):
    space, view = user.area.spaces.active, user.region().data
    pose = [*view.view_location, *view.view_rotation, view.view_distance]
    return [
        pose,
        view.view_perspective,
        space.lens,
        space.clip_start,
        space.show_region_ui,
        bpy.context.object.name,
    ]


def _session(user):
    return next(
        (each._session for each in user.window.modal_operators if hasattr(each, "_session")), None
    )


def _card(user):
    return dict(sys.modules[f"{_ADDON}.ui.character.play_overlay"].card_rows(_session(user)))


def _start(user, **options):
    with user.in_viewport():
        bpy.ops.hitscan.play_level("INVOKE_DEFAULT", True, **options)
    yield from user.wait_for(lambda: _session(user), 400)


def _wait(user, seconds):
    deadline = time.monotonic() + seconds
    yield from user.wait_for(lambda: time.monotonic() > deadline)


def _play_through(user):
    record, session = user.record, _session(user)
    character = session.character
    yield from user.key_down("W")
    yield from user.wait_for(lambda: session.obstacle)
    record["at_ledge"] = _card(user)
    yield from user.press("SPACE")
    yield from user.wait_for(lambda: session.obstacle and character.position[1] > 6)
    record["at_gate"] = _card(user)
    yield from user.press("LEFTMOUSE")
    yield from user.press("M")
    yield from user.press("V")
    yield from user.screenshot("third_person")
    record["shot"] = _card(user)["Trace"]
    yield from user.key_down("C")
    yield from user.wait_for(lambda: character.position[1] > 9)
    yield from user.key_up("C")
    yield from user.key_up("W")
    yield from _wait(user, 0.5)
    record["beyond"] = character.position.tolist()


def play(user):
    record = user.record
    with user.in_viewport():
        _build()
    yield from user.open_sidebar()
    yield from user.look((9, -9, 6), (0, 5, 0), "ORTHO")
    yield from user.move(user.pixel_of((0, 5, 0)))
    record["before"], names = _state(user), set(bpy.data.objects.keys())

    yield from _start(user)
    x, y = user.pixel_of(_session(user).eye + _session(user).gaze)
    yield from user.move((x, y))
    yaw = _session(user).yaw
    yield from user.jump((x + 100, y))
    record["turn"] = (yaw - _session(user).yaw) % 6.283
    _session(user).yaw = _session(user).pitch = 0
    yield from user.key_down("D")
    yield from user.wait_for(lambda: _session(user).falls)
    yield from user.key_up("D")
    yield from user.press("X")  # which would offer to delete the start
    yield from user.press("ESC")
    record["after_escape"], record["left"] = _state(user), [*set(bpy.data.objects.keys()) - names]

    yield from _start(user)
    yield from _play_through(user)
    yield from user.press("RET")
    record["after_enter"], record["kept"] = (
        _state(user),
        sorted(set(bpy.data.objects.keys()) - names),
    )
    yield from user.screenshot("route")
    for name, height in (("passes", 2.94), ("broken", 1.5)):
        bpy.data.objects["Gate"].location.z = height
        with user.in_viewport():
            bpy.ops.hitscan.check()
        results = sys.modules[f"{_ADDON}.jobs.checks.scene_checks"].last_results(bpy.context)
        record[name] = [
            *results.passes,
            *(e.message for e in results.findings if "Route" in e.objects),
        ]
    yield from user.press("Z", ctrl=True)
    record["undone"] = sorted(set(bpy.data.objects.keys()) - names)

    bpy.context.scene.cursor.location = 30, 0, 0
    try:
        with user.in_viewport():
            bpy.ops.hitscan.play_level("EXEC_DEFAULT", origin="CURSOR")
    except RuntimeError as error:
        record["no_floor"] = str(error)
    yield from _start(user)
    with user.in_viewport():
        bpy.ops.wm.read_homefile(use_empty=True)
    yield from user.settle()
    record["after_load"] = _session(user) is None
