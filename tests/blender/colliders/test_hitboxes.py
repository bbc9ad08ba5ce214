"""Hitboxes for a skinned character."""

import json
import math

import bpy
import pytest
from mathutils import Matrix
from pytest import approx

from hitscan.scene.colliders.ownership import colliders_of
from hitscan.scene.colliders.provenance import kept_by_refit
from reference import props
from reference.exports import report_of
from reference.fitting import fit, prop
from reference.scenes import add, cube, height_at, save, select, world


@pytest.fixture
def arm():
    """Two bones up Z, each 1 long, and a tiny third. The first limb is round, the second flat."""
    rig = add(bpy.ops.object.armature_add, "Rig")
    bpy.ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    bones[0].name = "Upper"
    for name, parent, tail in (("Lower", "Upper", 2), ("Tip", "Lower", 2.05)):
        bone = bones.new(name)
        bone.parent, bone.head, bone.tail = bones[parent], bones[parent].tail, (0, 0, tail)
    bpy.ops.object.mode_set(mode="OBJECT")
    round_limb = props.Manifold.batch_hull(
        [props.Manifold.sphere(0.1, 16).translate((0, 0, z)) for z in (0.1, 0.85)]
    )
    skin = prop(
        "Skin",
        round_limb,
        props.block((0.4, 0.1, 0.9), (0, 0, 1.05)),
        props.block((0.02,) * 3, (0, 0, 2.01)),
    )
    for name, low, high in (("Upper", -1, 1), ("Lower", 1, 2), ("Tip", 2, 3)):
        members = [each.index for each in skin.data.vertices if low < each.co.z < high]
        skin.vertex_groups.new(name=name).add(members, 1, "REPLACE")
    skin.parent, skin.modifiers.new("Rig", "ARMATURE").object = rig, rig
    return rig


@pytest.mark.parametrize("relative", [False, True])
def test_hitboxes_are_fitted_at_rest_and_follow_the_pose(arm, relative):
    arm.location.y, arm.scale = 3, (2, 2, 2)
    arm.data.bones["Lower"].use_relative_parent = relative
    arm.pose.bones["Lower"].matrix_basis = Matrix.Rotation(-math.pi / 2, 4, "Z")
    fit(arm.children[0], per="BONE")
    made = {each.parent_bone: each for each in colliders_of(arm)}
    assert {bone: each.hitscan.shape for bone, each in made.items()} == {
        "Upper": "CAPSULE",
        "Lower": "BOX",
        "Tip": "BOX",
    }
    assert arm.data.pose_position == "POSE"
    simple, exact = (world().trace((1, 3, 9), (1, 3, 0), complex=flag) for flag in (False, True))
    assert (simple.hit_bone_name, simple.distance) == ("Lower", approx(exact.distance, 1e-5))
    assert made["Lower"].matrix_world.translation[:] == approx((1, 3, 2), abs=1e-4)


def test_hitboxes_again_replace_the_fitted_and_fold_small_bones_into_their_parents(arm):
    made = {each.parent_bone: each for each in fit(arm, per="BONE")}
    made["Upper"].scale *= 1.2
    again = fit(arm, per="BONE", shape="HULL", min_size=0.1)
    assert [(each.parent_bone, each.hitscan.shape) for each in again] == [
        ("Upper", "CAPSULE"),
        ("Lower", "HULL"),
    ]
    assert height_at(0, 0) == approx(2.03)


def corners(colliders):
    bpy.context.view_layer.update()
    return [x for c in colliders for v in c.data.vertices for x in c.matrix_world @ v.co]


@pytest.mark.parametrize("hitboxes_are", ["shown", "selected", "hidden"])
@pytest.mark.parametrize("relative", [False, True])
def test_hitboxes_survive_apply_transform_on_their_armature(arm, hitboxes_are, relative):
    arm.location, arm.rotation_euler, arm.scale = (1, 2, 3), (1, 0, 0), (0.5,) * 3
    arm.data.bones["Lower"].use_relative_parent = relative
    hitboxes = fit(arm, per="BONE")
    arm.pose.bones["Lower"].rotation_quaternion = (0.9, 0.3, 0, 0.1)
    before = corners(hitboxes)
    bpy.context.scene.hitscan.show_colliders = hitboxes_are != "hidden"
    select(arm, bpy.data.objects["Skin"], *(hitboxes if hitboxes_are == "selected" else ()))
    bpy.ops.object.transform_apply()
    bpy.context.scene.hitscan.show_colliders = True
    assert corners(hitboxes) == approx(before, abs=1e-4)
    assert kept_by_refit(arm) == []


def test_the_command_leaves_a_character_that_has_hitboxes_alone(arm, command, tmp_path):
    fit(arm, per="BONE")
    cube("Crate", (9, 0, 0))
    source, out = save(tmp_path / "a.blend"), tmp_path / "b.blend"
    document = json.loads(command("colliders", source, "--out", out, "--json")[1])
    assert ([each["object"] for each in document["objects"]], document["warnings"]) == (
        ["Crate"],
        [],
    )


def test_a_coarse_skin_leaves_no_gap_between_hitboxes(arm):
    tube = prop("Tube", props.block((0.2, 0.2, 2), (5, 0, 0)))
    for name, height in (("Upper", 0), ("Lower", 2)):
        members = [each.index for each in tube.data.vertices if each.co.z == height]
        tube.vertex_groups.new(name=name).add(members, 1, "REPLACE")
    tube.modifiers.new("Rig", "ARMATURE").object = arm
    arm.children[0].hide_set(True)
    fit(tube, per="BONE", shape="BOX")
    bones = [world().trace((5, -1, z), (5, 1, z)).hit_bone_name for z in (0.1, 0.99, 1.01, 1.9)]
    assert bones == ["Upper", "Upper", "Lower", "Lower"]


def give_hitboxes(arm, how):
    select(arm)
    ops = bpy.ops.hitscan
    result = ops.make_ragdoll() if how == "ragdoll" else ops.convert_to_colliders(per="BONE")
    assert result == {"FINISHED"}


@pytest.mark.parametrize("how", ["hitboxes", "ragdoll"])
def test_hitboxes_take_the_place_of_the_skin_s_fitted_colliders(arm, how, capfd):
    skin, crate, unweighted = bpy.data.objects["Skin"], cube("Crate"), cube("Unweighted")
    unweighted.modifiers.new("Rig", "ARMATURE").object = arm
    fit(skin, crate, unweighted, arm, shape="HULL")
    assert "skipped" not in capfd.readouterr().out
    give_hitboxes(arm, how)
    assert "removed 1 collider from the skin" in capfd.readouterr().out.lower()
    assert [len(colliders_of(each)) for each in (skin, crate, unweighted, arm)] == [0, 1, 1, 3]


@pytest.mark.parametrize("how", ["hitboxes", "ragdoll"])
def test_a_skin_keeps_an_edited_collider_with_advice(arm, how, capfd, tmp_path):
    skin = bpy.data.objects["Skin"]
    edited, *_ = fit(skin, shape="BOX", per="PART")
    edited.scale *= 1.2
    give_hitboxes(arm, how)
    assert colliders_of(skin) == [edited]
    assert "press Remove Colliders" in capfd.readouterr().out
    report = str(report_of("godot", tmp_path))
    assert "press Remove Colliders" in report
    assert "give its armature hitboxes" not in report


def test_make_ragdoll_clears_the_skin_of_an_armature_that_had_hitboxes_already(arm):
    skin = bpy.data.objects["Skin"]
    fit(arm, per="BONE")
    assert len(fit(skin, shape="HULL")) == 1
    give_hitboxes(arm, "ragdoll")
    assert colliders_of(skin) == []


@pytest.mark.parametrize("settings", [{}, {"shape": "BOX"}, {"per": "SELECTION"}])
def test_converting_everything_leaves_a_character_to_its_hitboxes(arm, settings, capfd):
    skin, crate, hitboxes = bpy.data.objects["Skin"], cube("Crate"), fit(arm, per="BONE")
    fit(arm, skin, crate, *hitboxes, **settings)
    assert (colliders_of(skin), colliders_of(arm), len(colliders_of(crate))) == ([], hitboxes, 1)
    output = capfd.readouterr().out
    assert "left 1 skinned mesh to the hitboxes" in output
    assert "Warning" not in output
    select(skin)
    assert bpy.ops.hitscan.convert_to_colliders() == {"CANCELLED"}
    assert "press Hitboxes" in capfd.readouterr().out


def test_the_command_counts_the_colliders_that_hitboxes_replace(arm, command, tmp_path):
    fit(bpy.data.objects["Skin"], shape="HULL")
    source, out = save(tmp_path / "a.blend"), tmp_path / "b.blend"
    document = json.loads(command("colliders", source, "--per", "bone", "--out", out, "--json")[1])
    assert (len(document["colliders"]), document["removed"]) == (3, 1)
