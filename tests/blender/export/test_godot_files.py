"""Characters are valid glTF, and Godot's import settings are edited with nothing lost."""

import bpy
import pytest

from hitscan import jobs
from hitscan.core import Capsule
from hitscan.scene.common.files import open_file
from hitscan.scene.common.roles import settings_of
from hitscan.scene.export.custom_properties import custom_properties_of
from reference import engines
from reference.bodies import block, insert_keys
from reference.export_scenes import character
from reference.exports import attach_collider, export, export_and_import, report_of, state
from reference.scenes import cube, link, mesh_object, select

OURS = 'import_script/path="hitscan_import.gd"'
SETTINGS = '[remap]\n\nuid="uid://a"\n\n[params]\n\nnodes/root_name="Tür"\n{}\n_subresources={{}}\n'


def export_over(settings, folder, encoding="utf-8"):
    """Export over some import settings, and return them afterwards with the kinds of loss."""
    block("Wall", (0, 0, 0))
    path, exporting = folder / "Wall.glb.import", jobs.export.exporting
    path.write_bytes(settings.encode(encoding))
    report = exporting.export_assets(None, exporting.ExportOptions("godot", folder))
    return path.read_text(encoding="utf-8"), [each.kind for each in report.losses]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_settings_without_a_script_gain_ours(ending, encoding, tmp_path):
    before = SETTINGS.format('import_script/path=""').replace("\n", ending)
    assert export_over(before, tmp_path, encoding) == (SETTINGS.format(OURS), [])


@pytest.mark.parametrize(
    ("reference", "script", "losses"),
    [
        ("res://tools/mine.gd", "extends EditorScenePostImport", ["import_script"]),
        ("res://tools/mine.gd", 'extends "res://out/hitscan_import.gd"', []),
        ("uid://mine", 'extends "res://out/hitscan_import.gd"', []),
        ("uid://gone", "", ["import_script"]),
    ],
)
def test_the_users_own_script_is_kept(reference, script, losses, tmp_path):
    for folder in ("tools", "out"):
        (tmp_path / folder).mkdir()
    (tmp_path / "project.godot").touch()
    (tmp_path / "tools/mine.gd").write_text(script)
    (tmp_path / "tools/mine.gd.uid").write_text("uid://mine\n")
    before = SETTINGS.format(f'import_script/path="{reference}"')
    assert export_over(before, tmp_path / "out") == (before, losses)


def test_a_character_is_valid_and_leaves_the_file_as_it_was(tmp_path):
    rig, body = character(0.01, stretch=1.03)
    body.vertex_groups["arm.l"].remove([0])
    body.vertex_groups["hip"].remove([0])
    hat = mesh_object("Hat", [(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)])
    hat.parent, hat.parent_type, hat.parent_bone = rig, "BONE", "arm.l"
    bpy.context.scene.frame_set(12)
    rig.pose.bones["arm.l"].rotation_euler.y = 1  # not keyed, so a change of frame would lose it
    bpy.context.view_layer.update()
    before = state()
    path = export("GODOT", tmp_path)["Hero"]
    assert (state(), rig.pose.bones["arm.l"].rotation_euler.y) == (before, 1)
    engines.validate(path)
    document = engines.gltf_document(path)
    joints = [document["nodes"][each]["name"] for each in document["skins"][0]["joints"]]
    assert joints == ["hip", "arm.l", "neutral_bone"]
    assert [each["name"] for each in document["animations"]] == ["Nod", "Wave"]


@pytest.mark.parametrize(("stretch", "kind"), [(1.03, "capsule"), (1.5, "hull")])
def test_a_hitbox_stays_a_capsule_on_a_slightly_stretched_bone(stretch, kind, tmp_path):
    character(stretch=stretch)
    bpy.context.scene.frame_set(25)
    exporting = jobs.export.exporting
    [file] = exporting.export_assets(None, exporting.ExportOptions("godot", tmp_path)).files
    assert file.collider_counts == {kind: 2}


def test_the_panel_shows_the_round_shapes_that_are_written(tmp_path):
    attach_collider(cube(), Capsule(0.3, 1).at())
    manager = bpy.context.window_manager
    assert (manager.hitscan_round_shapes, export_and_import("GODOT", tmp_path).kinds) == (
        "EXACT",
        ["Capsule"],
    )
    manager.hitscan_round_shapes = "HULL"
    assert (manager.hitscan_round_shapes, export_and_import("GODOT", tmp_path).kinds) == (
        "HULL",
        ["Hull"],
    )


def test_a_file_that_is_imported_again_brings_no_settings_or_properties_of_ours(tmp_path):
    block("Wall", (0, 0, 0))["team"] = "red"
    open_file(export("GODOT", tmp_path)["Wall"])
    found = {each.name: custom_properties_of(each) for each in bpy.data.objects}
    assert found == {"Wall": {"team": "red"}, "Wall_mesh": {}, "Wall_box_00": {}}
    assert not any(map(settings_of, bpy.data.objects))


def test_a_rig_that_only_follows_an_animated_target_gets_the_scenes_timeline(tmp_path):
    rig, _ = character()
    rig.animation_data_clear()
    bpy.data.batch_remove(bpy.data.actions)
    target = insert_keys(link("Target"), "location", {1: (3, 1, 5), 11: (9, 1, 1)})
    rig.pose.bones["arm.l"].constraints.new("DAMPED_TRACK").target = target
    bpy.context.scene.frame_end = 11
    document = engines.gltf_document(export("GODOT", tmp_path)["Hero"])
    [animation] = document["animations"]
    counts = [document["accessors"][each["output"]]["count"] for each in animation["samplers"]]
    assert (animation["name"], sorted(counts)) == ("Scene", [2, 2, 2, 2, 2, 11])


def test_a_mesh_beside_its_armature_keeps_its_skeleton(tmp_path):
    rig, body = character()
    select(rig)
    bpy.ops.hitscan.remove_colliders()
    rig.parent = body.parent = link("Root")
    document = engines.gltf_document(export("GODOT", tmp_path)["Hero"])
    assert ([e["name"] for e in document["nodes"] if "skin" in e], len(document["animations"])) == (
        ["Body_mesh"],
        2,
    )
    assert "bones" in {each.kind for each in report_of("unity", tmp_path).losses}


def test_a_target_on_the_rig_follows_each_action_in_turn(tmp_path):
    rig, _ = character()
    target = link("Target", parent=rig, parent_type="BONE", parent_bone="hip", location=(0, 1, 1))
    rig.pose.bones["arm.l"].constraints.new("DAMPED_TRACK").target = target
    bpy.context.view_layer.update()
    before = state()
    document = engines.gltf_document(export("GODOT", tmp_path)["Hero"])
    nod = document["animations"][0]
    counts = [document["accessors"][each["output"]]["count"] for each in nod["samplers"]]
    assert (sorted(counts), state()) == ([2, 2, 2, 2, 2, 13], before)  # only the hip turns
