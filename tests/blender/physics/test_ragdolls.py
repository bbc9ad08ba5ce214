"""Making ragdolls, and simulating and baking them. Bones are read back as Blender poses them."""

import json
import math

import bpy
import numpy as np
import pytest
from mathutils import Vector
from pytest import approx

from hitscan import jobs
from hitscan.scene.assets.ragdolls import is_ragdoll, ragdoll_of
from hitscan.scene.colliders.ownership import colliders_of
from hitscan.scene.physics import bone_snapshots, live
from reference.rigs import control_rig, skinned_rig
from reference.scenes import cube, save, select
from reference.skeletons import biped, quadruped

ops = bpy.ops.hitscan
LEANING = {"location": (0, 0, 0.3), "rotation_euler": (0.5, 0.3, 1)}


def floor(unit=1.0):
    return cube("Floor", (0, 0, -0.5 / unit), scale=np.divide((20, 20, 0.5), unit))


def ragdoll(links=None, make=skinned_rig, **options):
    rig = make(links or biped(30), **options)
    assert ops.make_ragdoll() == {"FINISHED"}
    return rig


def head_of(rig, bone, frame=None):
    if frame is not None:
        bpy.context.scene.frame_set(frame)
    bpy.context.view_layer.update()
    return rig.matrix_world @ rig.pose.bones[bone].head


def skin_points(frame=None):
    if frame is not None:
        bpy.context.scene.frame_set(frame)
    skin = bpy.data.objects["Skin"].evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array([skin.matrix_world @ each.co for each in skin.data.vertices])


def bake(last, first=1):
    return jobs.physics.bake.KeyframeBake(None, first, last).run_to_completion()


def assert_bones_are_on_bodies(rig, result, unit=1.0):
    for body in (each for each in result.bodies if each.bone):
        assert (head_of(rig, body.bone) * unit)[:] == approx(body.position, abs=0.01), body.bone


def assert_skin_is_whole_on_the_floor(before, after):
    """Each box of the skin keeps its shape and its place beside the next, and all lie low."""
    sizes = [
        np.linalg.norm(np.diff(each.reshape(-1, 8, 3), axis=1), axis=2) for each in (before, after)
    ]
    assert sizes[1] == approx(sizes[0], abs=2e-3)
    assert -0.015 < after[:, 2].min() < 0.04
    assert after[:, 2].max() < 0.7
    assert np.linalg.norm(np.ptp(after, axis=0)) < 2.6


def run(rig, speed=3.0, last=12):
    """Key the hips to go along -Y at a speed, and an arm to swing."""
    hips, arm = rig.pose.bones["root"], rig.pose.bones["upper_arm.L"]
    arm.rotation_mode = "XYZ"
    for frame in range(1, last + 1):
        way = Vector((0, -speed * (frame - 1) / 24, 0))
        hips.location, arm.rotation_euler.x = way @ hips.bone.matrix_local.to_3x3(), frame / 30
        hips.keyframe_insert("location", frame=frame)
        arm.keyframe_insert("rotation_euler", frame=frame)
    bpy.context.scene.frame_set(1)


def take_over_at(rig, frame):
    rig.hitscan.ragdoll.use_start_frame, rig.hitscan.ragdoll.start_frame = True, frame


def test_one_click_on_the_skin_fits_hitboxes_and_remove_leaves_them():
    rig = skinned_rig(biped())
    select(bpy.data.objects["Skin"])
    assert ops.make_ragdoll() == {"FINISHED"}
    definition, count = ragdoll_of(rig), len(colliders_of(rig))
    assert len(definition.bones) == 16
    assert 30 < rig.hitscan_ragdoll_mass < 90
    assert definition.carriers["finger.L"] == "hand.L"
    rig.hitscan_ragdoll_mass = 100
    assert sum(each.mass for each in ragdoll_of(rig).bones) == approx(100)
    assert ops.remove_ragdoll() == {"FINISHED"}
    assert (is_ragdoll(rig), len(colliders_of(rig))) == (False, count)


@pytest.mark.parametrize(("scale", "unit", "mirror"), [(0.01, 1, 1), (1, 0.01, -1)])
def test_a_baked_ragdoll_lies_whole_and_its_knees_never_bend_forward(scale, unit, mirror):
    scene = bpy.context.scene
    scene.unit_settings.scale_length, scene.gravity.z = unit, -9.81 / unit
    floor(unit)
    rig = skinned_rig(biped(30), scale=scale * unit, **LEANING)
    rig.scale, rig.location = Vector((mirror, 1, 1)) * scale, rig.location / unit
    ops.make_ragdoll()
    for bone, mode in zip(rig.pose.bones, ["QUATERNION", "ZXY", "AXIS_ANGLE"] * 20, strict=False):
        bone.rotation_mode = mode
    before, result = skin_points() * unit, bake(120)
    assert (result.is_at_rest, result.warnings) == (True, [])
    assert_skin_is_whole_on_the_floor(before, skin_points(120) * unit)
    assert_bones_are_on_bodies(rig, result, unit)
    bends = []
    for frame in range(1, 60, 2):
        scene.frame_set(frame)
        for side in "LR":
            thigh, shin = (rig.pose.bones[f"{each}.{side}"] for each in ("thigh", "shin"))
            x, y, z = thigh.matrix_channel.to_3x3().inverted() @ shin.vector.normalized()
            bends.append(math.degrees(math.atan2(y, -z)))
            assert abs(x) < 0.06
    assert -4 < min(bends) < 4 < max(bends) < 144


def test_it_takes_over_with_its_speed_and_clear_bake_restores_the_animation():
    rig = ragdoll(location=(0, 0, 5))
    run(rig)
    action, animated = rig.animation_data.action, [skin_points(frame) for frame in range(1, 13)]
    unbaked = bone_snapshots.pose_of(rig)
    take_over_at(rig, 6)
    bake(18)
    for frame in range(1, 7):
        assert skin_points(frame) == approx(animated[frame - 1], abs=1e-4)
    moved = head_of(rig, "chest", 18) - head_of(rig, "chest", 6)
    assert moved[:] == approx((0, -3 * 0.5, -9.81 * 0.5**2 / 2), abs=0.05)
    rig.location.x = 2
    bake(10)
    assert (len(bpy.data.actions), ops.clear_bake()) == (2, {"FINISHED"})
    assert (rig.animation_data.action, len(bpy.data.actions)) == (action, 1)
    assert skin_points(12) - (2, 0, 0) == approx(animated[-1], abs=1e-5)
    assert bone_snapshots.pose_of(rig) == unbaked


def test_an_nla_strip_and_a_moving_armature_hand_over_in_the_first_baked_frame():
    rig = ragdoll(location=(0, 0, 5))
    run(rig, 2)
    data = rig.animation_data
    data.nla_tracks.new().strips.new("Run", 1, data.action)
    data.action = None
    for frame in range(1, 20):
        rig.location.x = frame / 24
        rig.keyframe_insert("location", index=0, frame=frame)
    early = skin_points(3)
    take_over_at(rig, 6)
    bake(18, first=6)
    assert skin_points(3) == approx(early, abs=1e-4)
    moved = head_of(rig, "chest", 18) - head_of(rig, "chest", 6)
    assert moved[:2] == approx((0.5, -1), abs=0.05)


def test_until_it_takes_over_it_pushes_props():
    floor()
    crate = cube("Crate", (0, -0.7, 0.2), scale=(0.2,) * 3)
    crate.hitscan.body.motion = "DYNAMIC"
    rig = ragdoll()
    run(rig)
    take_over_at(rig, 30)
    assert "'Hero' is not baked: it takes over at frame 30" in bake(12).warnings[0]
    bpy.context.scene.frame_set(12)
    assert crate.matrix_world.translation.y < -1.4


def test_it_collides_with_nothing_that_it_wears_or_holds():
    rig = ragdoll(location=(0, 0, 9))
    bpy.data.objects["Skin"].hitscan.complexity = "COMPLEX_AS_SIMPLE"
    shield = cube("Shield", scale=(0.5,) * 3, parent=rig, parent_type="BONE", parent_bone="hand.L")
    shield.hitscan.body.motion = "DYNAMIC"
    cloak = cube("Cloak", scale=(0.3,) * 3).constraints.new("COPY_LOCATION")
    cloak.target, cloak.subtarget = rig, "chest"
    before, result = skin_points(), bake(13)
    assert {each.object for each in result.bodies} == {"Hero"}
    assert skin_points(13) - before == approx(np.tile((0, 0, -1.226), (len(before), 1)), abs=0.02)


def test_a_control_rig_is_baked_with_its_constraints_keyed_off():
    floor()
    rig = ragdoll(make=control_rig, **LEANING)
    rig.pose.bones["IK-foot.L"].location = 0.1, 0.1, 0.2
    bpy.context.view_layer.update()
    parents = {each.name: each.parent for each in ragdoll_of(rig).bones}
    assert (parents["DEF-upper_arm.L"], parents["DEF-thigh.R"]) == ("DEF-chest", "DEF-hips")
    before, unbaked = skin_points(), bone_snapshots.pose_of(rig)
    take_over_at(rig, 3)
    result = bake(70)
    for frame in 2, 3:
        assert skin_points(frame) == approx(before, abs=1e-3)
    assert_skin_is_whole_on_the_floor(before, skin_points(70))
    assert_bones_are_on_bodies(rig, result)
    assert (head_of(rig, "DEF-finger.L") - head_of(rig, "DEF-hand.L")).length == approx(0.1, 1e-3)
    ops.clear_bake()
    assert (bone_snapshots.pose_of(rig), rig.animation_data) == (unbaked, None)


def test_drop_leaves_a_control_rig_posed_until_its_constraints_are_restored():
    floor()
    rig = ragdoll(make=control_rig, **LEANING)
    before = skin_points()
    result = jobs.physics.drop.DropJob([bpy.data.objects["Skin"]], 3).run_to_completion()
    assert any("Restore Rig" in each for each in result.warnings)
    assert_skin_is_whole_on_the_floor(before, skin_points())
    select(rig)
    assert ops.restore_constraints() == {"FINISHED"}
    assert skin_points() == approx(before, abs=1e-3)


def test_an_animated_ragdoll_stays_down_after_a_drop_until_its_rig_is_restored(tmp_path):
    floor()
    rig = ragdoll(**LEANING)
    for bone in rig.pose.bones:
        for path in ("location", "rotation_quaternion"):
            bone.keyframe_insert(path, frame=1)
    before, action = skin_points(), rig.animation_data.action.name
    result = jobs.physics.drop.DropJob([rig], 3).run_to_completion()
    assert [each for each in result.warnings if "undo" in each] == []
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "fallen.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "fallen.blend"))
    bpy.context.scene.frame_set(2)
    assert_skin_is_whole_on_the_floor(before, skin_points())
    select(rig := bpy.data.objects["Hero"])
    assert ops.restore_constraints() == {"FINISHED"}
    bpy.context.scene.frame_set(1)
    assert (rig.animation_data.action.name, len(rig.animation_data.nla_tracks)) == (action, 0)
    assert skin_points() == approx(before, abs=1e-3)


def test_bones_that_do_not_inherit_or_are_connected_to_the_root_follow_their_bodies():
    floor()
    links = biped(30)
    rig = ragdoll([links[0]._replace(tail=links[1].head), *links[1:]], **LEANING)
    bones = rig.data.bones
    assert bones["hips"].use_connect
    bones["neck"].use_inherit_rotation = bones["shin.L"].use_inherit_rotation = False
    bones["thigh.R"].use_local_location, bones["hand.R"].inherit_scale = False, "NONE"
    before, result = skin_points(), bake(60)
    assert_skin_is_whole_on_the_floor(before, skin_points(60))
    assert_bones_are_on_bodies(rig, result)


def test_step_poses_it_and_reset_and_saving_put_it_back(tmp_path):
    floor()
    rig = ragdoll(make=control_rig, location=(0, 0, 3))
    start, height = bone_snapshots.pose_of(rig), head_of(rig, "DEF-hips").z
    ops.step(frames=6)
    live.mark_stale()
    ops.step(frames=6)
    assert height - head_of(rig, "DEF-hips").z == approx(9.81 * 0.5**2 / 2, abs=0.02)
    stepped, path = bone_snapshots.pose_of(rig), save(tmp_path / "stepped.blend")
    assert bone_snapshots.pose_of(rig) == stepped
    ops.reset()
    assert bone_snapshots.pose_of(rig) == start
    bpy.ops.wm.open_mainfile(filepath=str(path))
    assert bone_snapshots.pose_of(bpy.data.objects["Hero"]) == start


def test_the_preview_takes_over_as_the_bake_does():
    rig = ragdoll(location=(0, 0, 5))
    run(rig)
    take_over_at(rig, 4)
    for _ in range(9):
        ops.step()
    previewed = skin_points()
    bake(10)
    assert skin_points(10) == approx(previewed, abs=1e-3)


def test_it_hangs_from_a_pinned_hand_and_high_friction_holds_its_pose():
    rig = ragdoll(biped(), location=(0, 0, 1))
    rig.pose.bones["hand.L"].hitscan.is_pinned = True
    hand = head_of(rig, "hand.L")
    bake(30)
    assert head_of(rig, "hand.L", 30)[:] == approx(hand[:], abs=0.01)
    assert head_of(rig, "chest").z < hand.z - 0.4
    ops.clear_bake()
    rig.pose.bones["hand.L"].hitscan.is_pinned = False
    rig.pose.bones["hips"].hitscan.is_pinned, rig.hitscan.ragdoll.friction = True, 1.2
    bake(30)
    assert head_of(rig, "hand.L", 30)[:] == approx(hand[:], abs=0.03)


@pytest.mark.parametrize("has_parts", [False, True])
def test_an_armature_that_deforms_no_mesh_gets_hitboxes_too(has_parts):
    floor()
    rig = skinned_rig(quadruped(), **LEANING)
    bpy.data.objects.remove(bpy.data.objects["Skin"])
    for bone in rig.pose.bones if has_parts else ():
        place, size = (0, -bone.length / 2, 0), (0.03, bone.length / 2, 0.03)
        cube("Part", place, scale=size, parent=rig, parent_type="BONE", parent_bone=bone.name)
    select(rig)
    ops.make_ragdoll()
    assert {each.hitscan.shape for each in colliders_of(rig)} == {"BOX" if has_parts else "CAPSULE"}
    assert rig.pose.bones["shin.L"].hitscan.joint == "HINGE"
    result = bake(48)
    assert all(0 < each.position[2] < 0.35 for each in result.bodies)


def test_a_faulty_ragdoll_is_named_and_the_rest_still_runs():
    cube("Crate", (3, 0, 1)).hitscan.body.motion = "DYNAMIC"
    rig = ragdoll()
    for bone, setting, value, message in (
        ("shin.L", "bend", (1, 0), "the bend limits of the bone 'shin.L' cannot be met"),
        ("head", "joined_to", "gone", "'head' is joined to 'gone', which is no bone"),
        ("spine", "joined_to", "head", "is joined to one that it carries"),
    ):
        setattr(rig.pose.bones[bone].hitscan, setting, value)
        result = bake(3)
        assert "'Hero'" in result.warnings[0]
        assert message in result.warnings[0]
        assert ([each.object for each in result.bodies], rig.animation_data) == (["Crate"], None)
        assert np.isfinite(jobs.physics.ragdoll_display.limit_lines(rig, None)[0]).all()
        rig.pose.bones[bone].hitscan.property_unset(setting)


@pytest.mark.parametrize("turn", [0, 2])
def test_one_that_stands_still_falls_forward_and_lies_flat(turn):
    floor()
    rig = ragdoll(rotation_euler=(0, 0, turn))
    heights = {each.bone: each.position[2] for each in bake(100).bodies}
    assert max(heights["hips"], heights["chest"]) < 0.3
    assert head_of(rig, "head", 100).dot((math.sin(turn), -math.cos(turn), 0)) > 0.2


@pytest.mark.parametrize(("depth", "frame"), [(0.05, None), (0.15, None), (0.12, 4)])
def test_feet_that_start_under_a_plane_end_above_it(depth, frame):
    bpy.ops.mesh.primitive_plane_add(size=40)
    rig = ragdoll(location=(0, 0, -depth))
    if frame:
        run(rig)
        take_over_at(rig, frame)
    assert bake(60).warnings == []
    assert skin_points(60)[:, 2].min() > -0.015
    assert max(head_of(rig, "hips", each).z for each in range(1, 20)) < 1.1


def test_a_pinned_ragdoll_is_not_lifted_and_its_buried_bones_are_named():
    bpy.ops.mesh.primitive_plane_add(size=40)
    rig = ragdoll(location=(0, 0, -0.2))
    rig.pose.bones["hips"].hitscan.is_pinned = True
    hips, warning = head_of(rig, "hips"), bake(5).warnings[0]
    assert "'Hero' start in the ground" in warning
    assert "'shin.L'" in warning
    assert head_of(rig, "hips", 5)[:] == approx(hips[:], abs=1e-3)


def test_a_small_ragdoll_is_made_in_pose_mode_and_weighed_in_grams(capfd):
    rig = skinned_rig(biped())
    rig.scale = (0.05,) * 3
    select(rig)
    bpy.ops.object.mode_set(mode="POSE")
    assert ops.make_ragdoll() == {"FINISHED"}
    assert (bpy.context.mode, len(ragdoll_of(rig).bones)) == ("POSE", 16)
    grams = float(capfd.readouterr().out.split(" g,")[0].split()[-1])
    assert grams == approx(1000 * rig.hitscan_ragdoll_mass, rel=0.01)
    assert (ops.remove_ragdoll(), is_ragdoll(rig)) == ({"FINISHED"}, False)


def test_only_an_armature_becomes_a_ragdoll():
    select(cube())
    with pytest.raises(RuntimeError, match="needs an armature"):
        ops.make_ragdoll()


def test_simulate_makes_a_ragdoll_that_takes_over_at_a_frame(command, tmp_path):
    run(skinned_rig(biped(30), location=(0, 0, 5)))
    source, out = save(tmp_path / "in.blend"), tmp_path / "out.blend"
    flags = "--ragdoll", "Skin", "--ragdoll-frame", 6, "--out", out
    status, text, _ = command("simulate", source, *flags, "--frames", 17, "--json")
    chest = next(each for each in json.loads(text)["bodies"] if each["bone"] == "chest")
    assert (status, chest["object"]) == (0, "Hero")
    assert chest["position"][1] == approx(-3 * 17 / 24, abs=0.05)
    bpy.ops.wm.open_mainfile(filepath=str(out))
    assert head_of(bpy.data.objects["Hero"], "chest", 18)[:] == approx(chest["position"], abs=0.01)
    status, _, errors = command("simulate", source, *flags, "--settle")
    assert (status, "--ragdoll-frame goes with" in errors) == (2, True)
