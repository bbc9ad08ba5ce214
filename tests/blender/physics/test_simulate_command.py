"""`hitscan simulate`."""

import json

import bpy
import pytest
from pytest import approx

from reference.bodies import (
    block,
    floor,
    insert_keys,
    make_dynamic,
    matrices_at_frames,
    world_position,
)
from reference.rigid_scenes import constraint, crate, force_field, post
from reference.scenes import save


@pytest.fixture
def level(tmp_path):
    floor()
    make_dynamic(block("Crate", (0, 0, 10)))
    loose = bpy.data.collections.new("Loose")
    bpy.context.scene.collection.children.link(loose)
    loose.objects.link(block("Keg", (3, 0, 2), collider=False))
    bpy.context.scene.frame_end = 10
    return save(tmp_path / "level.blend")


def simulate(command, level, *options):
    out = level.with_name("out.blend")
    status, printed, errors = command("simulate", level, "--out", out, "--json", *options)
    assert status == 0, errors
    bpy.ops.wm.open_mainfile(filepath=str(out))
    return json.loads(printed)


def test_frames_are_baked_and_the_scene_is_made_long_enough(command, level):
    result = simulate(command, level, "--frames", 24, "--frame", 3)
    [body] = result["bodies"]
    assert (result["frames"], result["seconds"], result["is_at_rest"]) == ([3, 27], 1, False)
    assert (body["object"], body["position"][2]) == ("Crate", approx(5.095, rel=0.01))
    assert matrices_at_frames(bpy.data.objects["Crate"], [27])[0, :3, 3] == approx(body["position"])
    assert bpy.context.scene.frame_end == 27


def test_by_default_the_scene_s_frames_are_baked(command, level):
    status, printed, _ = command("simulate", level, "--out", level, "--overwrite")
    assert status == 0
    assert "baked frames 1 to 10 in 15 keys" in printed


@pytest.mark.parametrize("choice", [("--object", "Keg"), ("--collection", "Loose")])
def test_named_props_settle_with_no_keyframes(command, level, choice):
    result = simulate(command, level, "--settle", *choice)
    assert (result["is_at_rest"], result["colliders"], result["frames"]) == (True, 1, None)
    heights = [world_position(bpy.data.objects[name])[2] for name in ("Keg", "Crate")]
    assert (heights, len(bpy.data.actions)) == (approx([0.5, 10], abs=1e-3), 0)


def test_a_long_run_prints_its_progress(command, level, monkeypatch):
    monkeypatch.setattr("hitscan.cli.common.output._PROGRESS_SECONDS", 0)
    monkeypatch.setattr("hitscan.jobs.physics.simulation_job._SLICE_SECONDS", 0)
    _, _, errors = command("simulate", level, "--frames", 4, "--out", level.with_name("out.blend"))
    assert "hitscan: baking: 50%" in errors


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--frames", 0], "--frames must be at least 1"),
        (["--frames", 10**7], "Blender's limit"),
        (["--frames", 5, "--settle"], "not allowed with"),
        (["--frame", 50], "the last frame, 10, must come after the first, 50"),
        (["--time-limit", 5], "goes with --settle"),
        (["--settle", "--time-limit", 0], "the time limit must be over 0"),
        (["--object", "Crat"], "did you mean 'Crate'"),
        (["--collection", "Lose"], "did you mean 'Loose'"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(command, level, options, message):
    out = level.with_name("out.blend")
    status, printed, errors = command("simulate", level, "--out", out, *options)
    assert (status, printed, out.exists()) == (2, "", False)
    assert message in errors


def test_joints_and_their_breaks_are_reported_and_fields_act(command, tmp_path):
    beam, lamp, sign = post("Beam"), crate("Lamp"), crate("Sign", (2, 0, 0), mass=2)
    constraint("POINT", beam, sign, (2, 0, 1), name="Hook")
    cord = constraint("POINT", beam, lamp, (0, 0, 1), name="Cord", use_breaking=True)
    insert_keys(cord, "rigid_body_constraint.breaking_threshold", {1: 1, 6: 1, 7: 0.01})
    make_dynamic(block("Kite", (9, 0, 0)), mass=1)
    force_field(
        "WIND",
        (9, 0, 0),
        shape="POINT",
        strength=24 * 9.81,
        flow=0,
        use_max_distance=True,
        distance_max=2,
    )
    level = save(tmp_path / "joined.blend")

    result = simulate(command, level, "--frames", 12)
    cord, hook = result["joints"]
    assert (cord["name"], cord["objects"], cord["break_frame"]) == ("Cord", ["Beam", "Lamp"], 7)
    assert (hook["is_broken"], hook["break_frame"]) == (False, None)
    assert hook["force"] == approx(2 * 9.81, rel=0.01)
    assert result["bodies"][0]["position"] == approx([9, 0, 0], abs=1e-3)

    result = simulate(command, level, "--frames", 12, "--overwrite", "--no-fields-move-all")
    assert result["bodies"][0]["position"][2] == approx(-9.81 / 8, rel=0.01)

    _, printed, _ = command("simulate", level, "--frames", 12, "--out", level, "--overwrite")
    assert "joints: 2, of which 1 broke" in printed
    assert ["Cord", "frame", "7"] in [line.split()[:3] for line in printed.splitlines()]
