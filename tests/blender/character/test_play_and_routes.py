"""The scene's player, a play session without a window, and the routes that Check Scene replays."""

import json
import math

import bpy
import pytest
from pytest import approx

from hitscan import jobs
from hitscan.core import InputError, Player
from hitscan.steps import complete
from reference import levels, props, stored
from reference.scenes import cube, mesh_object, save

WALK = "--start", -4, 0, 0, "--goal", 4, 0, 0.8


@pytest.fixture
def level():
    """A yard with a ledge that needs a jump, and a start that faces it."""
    mesh_object("Yard", *props.arrays(levels.yard()))
    cube("Ledge", (3.5, 0, 0.4), scale=(2.5, 2, 0.4))
    start = jobs.checks.scene_checks.add_marker(bpy.context, "START", (-4, 0, 0))
    start.rotation_euler.z = -math.pi / 2
    bpy.context.view_layer.update()


def scene_player():
    return jobs.character.players.scene_player(bpy.context.scene)


def play(origin="START"):
    return complete(jobs.character.play.start_playing(bpy.context, origin, None))


def keep_route():
    session = play()
    session.keys.forward = 1
    for frame in range(110):
        session.keys.jump = frame == 35
        session.advance(1 / 60)
    assert session.character.floor.name == "Ledge"
    return session.keep(bpy.context, keeps_route=True)[0]


def check():
    bpy.context.scene.hitscan.checks.use_audit = False
    bpy.context.view_layer.update()
    return complete(jobs.checks.scene_checks.check_scene(bpy.context))


def test_a_new_scene_jumps_as_its_preset_does():
    settings = bpy.context.scene.hitscan.checks
    assert scene_player() == Player(jump_height=0.9)
    settings.player = "GODOT"
    assert scene_player() == Player.of("godot", jumps=True)
    settings.use_jump, settings.player = False, "UNITY"
    assert scene_player() == Player.of("unity")


def test_a_scene_of_format_1_does_not_jump_even_after_it_is_saved_again(tmp_path):
    for path in (stored.RECORDS / "format_1.blend", tmp_path / "again.blend"):
        bpy.ops.wm.open_mainfile(filepath=str(path))
        assert bpy.context.scene.hitscan.checks.jump_height == 0
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "again.blend"))


def test_the_command_jumps_if_it_is_asked_to_or_the_file_says_so(command, level, tmp_path):
    bpy.data.objects.remove(bpy.data.objects["Start"])
    bpy.ops.wm.obj_export(filepath=str(mesh := tmp_path / "level.obj"))
    bpy.context.scene.hitscan.checks.use_audit = False
    blend = save(tmp_path / "level.blend")
    for arguments, status in (
        ([mesh], 1),
        ([mesh, "--jump-height", 0.9], 0),
        ([mesh, "--player", "godot", "--jump"], 0),
        ([blend, "--no-jump"], 1),
        ([blend], 0),
    ):
        assert command("check", *arguments, *WALK)[0] == status, arguments
    assert ", with 1 jump" in command("check", blend, *WALK)[1]
    [goal] = json.loads(command("check", blend, *WALK, "--json")[1])["walk"]["goals"]
    assert (len(goal["jumps"]), goal["crouches"], goal["duration"]) == (1, [], approx(3, abs=1.2))
    assert "'Ledge' is 36 cm too high (at 0." in command("check", mesh, *WALK)[1]


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("--jump-height", -1, "--jump-height"),
        ("--speed", "nan", "--speed"),
        ("--crouch-height", 0.5, "crouch height"),
    ],
)
def test_a_bad_ability_is_refused_by_name(command, level, tmp_path, option, value, words):
    status, _, error = command("check", save(tmp_path / "level.blend"), option, value)
    assert (status, words in error) == (2, True)


def test_play_is_the_same_at_any_frame_rate(level):
    ends = []
    for rate in (20, 60, 144):
        session = play()
        session.keys.forward = session.keys.jump = 1
        for _ in range(rate):
            session.advance(1.001 / rate)
        ends.append(session.character.position.tolist())
    assert ends[0] == ends[1] == ends[2]
    assert ends[0][0] > -4


def test_play_with_no_floor_below_says_so(level):
    bpy.context.scene.cursor.location = 0, 30, 0
    with pytest.raises(InputError, match="no floor below the 3D cursor"):
        play("CURSOR")


@pytest.mark.parametrize("scale", [1, 0.01])
def test_a_route_is_saved_replayed_and_moves_with_its_empty(level, tmp_path, scale):
    bpy.context.scene.unit_settings.scale_length = scale
    for each in bpy.data.objects:
        each.location, each.scale = each.location / scale, each.scale / scale
    bpy.context.view_layer.update()
    keep_route()
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "level.blend")))
    assert "route 'Route'" in check().passes
    root = bpy.data.objects.new("Root", None)
    for each in bpy.context.scene.objects:
        each.parent = root
    bpy.context.scene.collection.objects.link(root)
    root.location, root.rotation_euler.z = (30, 5, 2), 2
    assert "route 'Route'" in check().passes


def test_a_route_that_is_blocked_or_damaged_fails_the_check(level):
    route = keep_route()
    cube("Wall", (3, 0, 2), scale=(0.1, 2, 3))
    [finding] = check().findings
    assert (finding.kind, finding.objects) == ("broken_route", ("Route", "Wall"))
    for text in ("not base 64", route.hitscan.route.frames[:40], ""):
        route.hitscan.route.frames = text
        assert [each.message for each in check().findings] == [
            "the route 'Route' is damaged: play it again"
        ]


def test_an_accepted_goal_stays_accepted_whatever_blocks_it(level):
    jobs.checks.scene_checks.add_marker(bpy.context, "GOAL", (4, 0, 0.8))
    wall, results = cube("Wall", (0, 0, 2), scale=(0.1, 2, 3)), check()
    jobs.checks.findings.set_accepted(bpy.context, results, results.findings[0], accepted=True)
    assert not wall.hitscan.accepted
    wall.location.x = -2.5
    assert check().counts == {"errors": 0, "warnings": 0, "accepted": 1}


def test_a_pit_that_format_1_accepted_at_its_bottom_stays_accepted():
    mesh_object("Yard", *props.arrays(levels.yard() - props.block((2, 2, 9), (2, 0, -3.5))))
    jobs.checks.scene_checks.add_marker(bpy.context, "START", (-4, 0, 0))
    entry = bpy.context.scene.hitscan.checks.accepted.add()
    entry.kind, entry.position, entry.amount = "pit", (1.4, 0.1, -3.14), 2.2
    assert check().counts == {"errors": 0, "warnings": 0, "accepted": 1}


def test_the_player_is_exported_with_a_project_unless_there_is_one(command, level, tmp_path):
    blend, out = save(tmp_path / "level.blend"), tmp_path / "game"
    assert command("export", blend, "--engine", "godot", "--out", out, "--player")[0] == 0
    project = out / "project.godot"
    assert "level_placements_play.tscn" in project.read_text()
    project.write_text("config_version=5\n")
    _, _, error = command("export", blend, "--engine", "godot", "--out", out / "levels", "--player")
    assert ("press F6" in error, project.read_text()) == (True, "config_version=5\n")
    assert not (out / "levels" / "project.godot").exists()
    assert (
        "--engine godot" in command("export", blend, "--engine", "usd", "--out", out, "--player")[2]
    )
    bpy.ops.wm.read_homefile(use_empty=True)
    cube()
    assert (
        "needs a start"
        in command("export", save(blend), "--engine", "godot", "--out", out, "--player")[2]
    )
