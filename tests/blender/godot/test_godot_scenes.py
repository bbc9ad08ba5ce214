"""Levels, LOD sets and characters arrive in the real Godot, and its import settings are kept."""

import json

import bpy
import numpy as np
import pytest
from pytest import approx

from hitscan import jobs
from reference.bodies import block
from reference.export_scenes import LOD_TRIANGLES, character, copy_of, lod_set, prop_of_every_shape
from reference.real_godot import to_blender
from reference.scenes import cube, link, save

ODD_NAME = 'a"]\n[node $(x) %s\\'


def of_class(nodes, name):
    return [each for each in nodes.values() if each["class"] == name]


@pytest.mark.parametrize("layout", ["single_file", "placements"])
def test_a_level_holds_each_asset_once_and_its_markers(godot, layout):
    crate = block("Crate", (0, 0, 0))
    for place in range(1, 5):
        copy = copy_of(crate, location=(3 * place, 1, 2), rotation_euler=(place, 0, 1))
    copy.name, copy["note"] = ODD_NAME, ODD_NAME
    for kind, place in (("START", (1, 2, 3)), ("GOAL", (4, 5, 6))):
        jobs.checks.scene_checks.add_marker(bpy.context, kind, place)
    report = godot.export(**{layout: "level"})
    nodes = godot.run()
    assert len(report.files) == 1
    assert len({each["mesh_id"] for each in of_class(nodes, "MeshInstance3D")}) == 1
    assert len({each["shape_id"] for each in of_class(nodes, "CollisionShape3D")}) == 1
    bodies = of_class(nodes, "StaticBody3D")
    assert sorted(each["position"][0] for each in bodies) == approx([0, 3, 6, 9, 12])
    assert [each["meta"]["note"] for each in bodies if "note" in each["meta"]] == [ODD_NAME]
    markers = {e["groups"][0]: to_blender(e["position"]) for e in of_class(nodes, "Marker3D")}
    assert markers == {"start": approx((1, 2, 3)), "goal": approx((4, 5, 6))}


def test_an_lod_set_shows_one_level_at_any_distance_and_has_one_collider(godot):
    lod_set(parent=link("Rock"))
    godot.export(pivot="origin")
    nodes = godot.run()
    meshes = sorted(of_class(nodes, "MeshInstance3D"), key=lambda each: each["name"])
    begins, ends = ([e[f"visibility_range_{key}"] for e in meshes] for key in ("begin", "end"))
    assert [each["triangles"] for each in meshes] == LOD_TRIANGLES
    assert ([0, *ends[:2]], ends[2], 0 < ends[0] < ends[1]) == (approx(begins), 0, True)
    assert (nodes["."]["class"], len(of_class(nodes, "CollisionShape3D"))) == ("StaticBody3D", 1)
    godot.assert_agrees()


def posed_vertices(body):
    mesh = body.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    return np.array([body.matrix_world @ each.co for each in mesh.vertices])


@pytest.mark.parametrize(("scale", "stretch"), [(1, 1), (0.01, 1.03)])
def test_a_character_keeps_its_skeleton_and_its_hitboxes_follow(godot, scale, stretch):
    rig, body = character(scale, stretch=stretch)
    sword = cube("Sword", parent=rig, parent_type="BONE", parent_bone="arm.l")
    sword.scale = [0.1 / scale] * 3
    rest = {each.name: rig.matrix_world @ each.head_local for each in rig.data.bones}
    bpy.context.scene.frame_set(9)
    assert godot.export(pivot="world").warnings == []
    godot.assert_agrees()
    for frame, play in ((9, None), (19, ("Wave", 18 / 24))):
        bpy.context.scene.frame_set(frame)
        nodes = godot.nodes(play=play)
        bones = nodes["Skeleton3D"]["bones"]
        assert [*bones] == ["arm.l", "hip"]
        for bone in rig.pose.bones:
            assert to_blender(bones[bone.name]["rest"]) == approx(rest[bone.name], abs=1e-4)
            assert to_blender(bones[bone.name]["pose"]) == approx(
                rig.matrix_world @ bone.head, abs=2e-3
            )
        theirs = np.array([*map(to_blender, nodes["Body_mesh"]["vertices"])])
        gaps = np.linalg.norm(theirs[:, None] - posed_vertices(body), axis=2)
        assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < 0.005
        for name, source in (("arm_l_capsule", "arm.l.capsule"), ("Sword", "Sword")):
            wanted = bpy.data.objects[source].matrix_world.translation
            assert to_blender(nodes[name]["position"]) == approx(wanted, abs=0.005)
            assert (nodes[name]["class"], nodes[name]["meta"]["bone"]) == (
                "AnimatableBody3D",
                "arm.l",
            )
    assert nodes["AnimationPlayer"]["animations"] == approx({"Nod": 0.5, "Wave": 1})
    assert [each["shape"] for each in nodes.values() if "sizes" in each] == ["CapsuleShape3D"] * 2
    assert nodes["hip_capsule"]["parent"] == "BoneAttachment3D"


def test_exporting_again_keeps_the_users_import_settings(godot):
    wall = block("Wall", (0, 0, 0))
    godot.export(pivot="origin")
    settings = godot.folder / "Wall.glb.import"
    edited = settings.read_text().replace('nodes/root_name=""', 'nodes/root_name="Mine"')
    settings.write_text(edited)
    wall.hitscan.profile = "IgnoreOnlyPawn"
    assert godot.export(pivot="origin").warnings == []
    root = godot.run()["."]
    assert (root["name"], root["collision_layer"] & 3) == ("Mine", 2)

    script = godot.folder / "mine.gd"
    script.write_text(
        '@tool\nextends "hitscan_import.gd"\n\nfunc _post_import(scene: Node) -> Object:\n'
        '\tscene.set_meta("mine", true)\n\treturn super(scene)\n'
    )
    settings.write_text(settings.read_text().replace("hitscan_import.gd", "mine.gd"))
    wall.hitscan.profile = "InvisibleWall"
    assert godot.export(pivot="origin").warnings == []
    root = godot.run()["."]
    assert (root["meta"]["mine"], root["collision_layer"] & 3) == (True, 1)


def test_the_command_passes_a_level_and_places_each_difference(command, program, tmp_path):
    block("Floor", (0, 0, -0.5), (20, 20, 1))
    cube(ODD_NAME, (5, 5, 1))
    cube("Shed", (-5, 5, 1))
    cube("UBX_Shed_00", (-5, 5, 1), scale=(1.01, 1.01, 1.01))
    bpy.ops.hitscan.lay_trace(start=(0, 0, 1.9), end=(5, 5, 1.9))
    arguments = "--no-audit", "--json", "--godot", program
    status, output, _ = command("check", save(tmp_path / "good.blend"), *arguments)
    document = json.loads(output)
    assert (status, document["findings"], document["passes"]) == (0, [], ["Godot"])
    assert document["godot"]["rays"]["agreed"] > 3990

    bpy.ops.mesh.primitive_torus_add(location=(0, -5, 2))  # as a hull, it has no hole
    bpy.context.object.hitscan.body.motion = "DYNAMIC"
    bpy.ops.hitscan.lay_trace(start=(0, -5, 4), end=(0, -5, 1))
    status, output, said = command("check", save(tmp_path / "bad.blend"), *arguments)
    findings = json.loads(output)["findings"]
    assert (status, {each["kind"] for each in findings}) == (1, {"godot_difference"})
    assert all(np.linalg.norm(np.subtract(e["position"], (0, -5, 2))) < 2 for e in findings)
    [saved] = (each for each in findings if "the trace 'Trace.001'" in each["message"])
    assert (saved["objects"], saved["position"]) == (["Torus"], approx((0, -5, 2.25), abs=0.01))
    assert "'Torus' is exported as its convex hull" in said


def test_root_scale_scales_the_collision_with_the_meshes(godot):
    prop = prop_of_every_shape()
    cube("Sign", (0, 3, 0), parent=prop)
    godot.export(pivot="origin")
    settings = godot.folder / "Prop.glb.import"
    settings.write_text(settings.read_text().replace("root_scale=1.0", "root_scale=2.0"))
    godot.reimport()
    prop.scale = 2, 2, 2
    godot.assert_agrees()


def test_odd_bones_keep_their_hitboxes_and_sockets_share_their_names(godot):
    rig, _ = character()
    bpy.data.objects["arm.l.capsule"]["damage"] = 4
    rig.data.bones["hip"].name, rig.data.bones["arm.l"].name = "front_wheel", "mixamorig:Arm"
    for place in (0, 5):
        link("SOCKET_Muzzle", parent=cube("Gun", (place, 9, 0)))
    godot.export()
    nodes = godot.run()
    hitboxes = [(each["parent"], each["meta"]) for each in of_class(nodes, "AnimatableBody3D")]
    assert sorted((parent, e["bone"], e.get("damage")) for parent, e in hitboxes) == [
        ("BoneAttachment3D", "front_wheel", None),
        ("BoneAttachment3D", "mixamorig_Arm", 4),
    ]
    assert [each["name"] for each in of_class(nodes, "Marker3D")] == ["SOCKET_Muzzle"] * 2
    assert "hitscan_" not in json.dumps(nodes)
