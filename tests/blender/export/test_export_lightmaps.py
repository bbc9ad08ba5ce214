"""The lightmap in each engine's export, as assimp and USD read it."""

import json
import re

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from hitscan import jobs
from hitscan.errors import InputError
from hitscan.scene.export import staging
from reference.engines import gltf_document, validate
from reference.export_scenes import copy_of, lod_set
from reference.exports import report_of, state
from reference.lit_exports import (
    assert_lit_as_in_blender,
    light_in_export,
    lit_cube,
    make_up_lightmap,
    meshes_in,
    unwrapped,
)
from reference.scenes import add, cube, instance, kit, link, save, scatter

LAYOUTS = {"assets": {}, "single": {"single_file": "level"}, "placed": {"placements": "level"}}


def document_of(report):
    return json.loads(report.lightmap.read_bytes())


def warning_with(words, report):
    [found] = [each for each in report.warnings if words in each]
    return found


@pytest.mark.parametrize(
    ("engine", "layout"),
    [
        *(("godot", each) for each in LAYOUTS),
        ("unity", "placed"),
        ("unity", "single"),
        ("unreal", "placed"),
        ("usd", "placed"),
    ],
)
def test_each_triangle_reads_its_own_texel(tmp_path, engine, layout):
    wall = lit_cube("Wall", others=())
    copy_of(wall, location=(4, 0, 1), rotation_euler=(0, 0, 0.7))
    copy_of(wall, location=(8, 0, 0), scale=(-1, 1, 2))
    lit_cube("Row", (0, 5, 0), ("UVMap", "Detail")).modifiers.new("Array", "ARRAY")
    table = kit(lit_cube("Top", (0, 0, 3)), lit_cube("Leg"))
    for y in (10, 15):
        instance(table, location=(0, y, 0))
    source = lit_cube("Rock")
    kit(source)
    scatter([(0, -5, 0), (4, -5, 0)], source)
    make_up_lightmap([(96, 64)] if engine == "unreal" else [(96, 64), (48, 80)])
    before = state()
    report = report_of(engine, tmp_path, **LAYOUTS[layout])
    assert state() == before
    assert not [each for each in report.warnings if "bake" in each]
    assert_lit_as_in_blender(report, engine)
    if layout == "placed":
        files = {each["name"]: each["file"] for each in document_of(report)["placements"]}
        assert files["Wall"] == files["Wall_001"]
        assert (files["Instance"] == files["Instance_001"]) == (engine != "unreal")
    elif (engine, layout) == ("godot", "single"):
        validate(report.files[0].path)
        [plain] = gltf_document(report.files[0].path)["materials"]
        assert plain["pbrMetallicRoughness"]["metallicFactor"] == 0  # a metal would stay black
        meshes = {e["name"]: e.get("mesh") for e in gltf_document(report.files[0].path)["nodes"]}
        assert meshes["Wall_mesh"] == meshes["Wall_001_mesh"]


def test_textures_keep_their_own_uvs(tmp_path):
    prop, material = (
        lit_cube("Crate", others=("Spare", "Paint", "Glow")),
        bpy.data.materials.new("M"),
    )
    prop.data.uv_layers["Paint"].active_render, material.use_nodes = True, True
    prop.data.materials.append(material)
    nodes, join = material.node_tree.nodes, material.node_tree.links.new
    shader = nodes["Principled BSDF"]
    shader.inputs["Emission Strength"].default_value = 1
    for socket in ("Base Color", "Emission Color"):
        texture = nodes.new("ShaderNodeTexImage")
        texture.image = bpy.data.images.new(socket, 2, 2)
        join(texture.outputs[0], shader.inputs[socket])
    (named := nodes.new("ShaderNodeUVMap")).uv_map = "Glow"
    join(named.outputs[0], texture.inputs[0])
    make_up_lightmap()
    path = report_of("godot", tmp_path).files[0].path
    [written], [(_, uv_sets)] = (
        gltf_document(path)["materials"],
        meshes_in(path, "godot")["Crate_mesh"],
    )
    uses = written["pbrMetallicRoughness"]["baseColorTexture"], written["emissiveTexture"]
    assert [int(uv_sets[each.get("texCoord", 0)].mean()) for each in uses] == [1, 2]
    assert "texCoord" not in uses[0]  # Godot reads a colour only through the first set


@pytest.mark.parametrize("engine", ["godot", "unreal"])
def test_lower_levels_of_detail_share_the_first_level_s_texels(tmp_path, engine):
    first, *lower = lod_set()
    unwrapped(first)
    for each in lower:
        each.hide_set(True)
    make_up_lightmap([(512, 512)])
    report = report_of(engine, tmp_path)
    assert not [each for each in report.warnings if "bake" in each]
    meshes = meshes_in(report.files[0].path, engine)
    [(corners, uvs)], [(rough_corners, rough_uvs)] = meshes["Rock_LOD0"], meshes["Rock_LOD1"]
    owners = np.linalg.norm(rough_uvs[1].mean(1)[:, None] - uvs[1].mean(1), axis=2).argmin(axis=1)
    assert np.linalg.norm(rough_corners.mean(1) - corners.mean(1)[owners], axis=1).max() < 0.25
    objects = document_of(report)["objects"]
    assert len(objects) == (3 if engine == "godot" else 1)
    assert len({(*each["scale_offset"],) for each in objects}) == 1


def test_a_stale_lightmap_names_the_objects(tmp_path):
    kept, edited, moved = (
        lit_cube(e, (0, 4 * y, 0)) for y, e in enumerate(("Kept", "Edited", "Moved"))
    )
    lamp = link("Lamp", bpy.data.lights.new("Lamp", "POINT"))
    make_up_lightmap(baked_lamps=[lamp.name])
    edited.modifiers.new("Bevel", "BEVEL")
    copy_of(kept, name="Added", location=(5, 0, 0))
    cube("Sky", (9, 0, 0)).hitscan.lightmap_scale = 0
    cube("Ball", (13, 0, 0)).hitscan.body.motion = "DYNAMIC"
    moved.rotation_euler.z = 0.01
    kept.data.transform(Matrix.Translation((0, 0, -1)))  # as Set Origin does
    kept.location.z = 1
    link("Torch", lamp.data)
    report = report_of("godot", tmp_path, placements="level")
    assert warning_with("not in the lightmap", report).endswith(": 'Added'")
    assert warning_with("edited since", report).endswith(": 'Edited'")
    assert warning_with("moved or reshaped", report).endswith(": 'Moved'")
    assert warning_with("lamps were added", report).endswith(": 'Torch'")
    assert {each["object"] for each in document_of(report)["objects"]} == {"Kept", "Moved"}
    assert report.placements["Added"].file == report.placements["Kept"].file


def test_meshes_that_unreal_joins_across_atlases_are_named(tmp_path):
    parent = lit_cube("Hut")
    for x in (2, 4):
        lit_cube(f"Wing{x}", (x, 0, 0), parent=parent)
    make_up_lightmap([(32, 32), (32, 32)])
    assert warning_with("across atlases", report_of("unreal", tmp_path)).endswith(": 'Wing2'")


def test_updating_a_level_lights_only_the_files_whose_uvs_hold(tmp_path):
    wall, pillar = lit_cube("Wall"), lit_cube("Pillar", (4, 0, 0), scale=(1, 1, 3))
    make_up_lightmap()
    report_of("unity", tmp_path, placements="level")
    exporting = jobs.export.exporting
    options = exporting.ExportOptions("unity", tmp_path, placements="level")
    assert_lit_as_in_blender(exporting.export_assets([wall], options), "unity")
    pillar.data.uv_layers["Lightmap"].uv[0].vector = 0.5, 0.5
    make_up_lightmap()
    report = exporting.export_assets([wall], options)
    assert warning_with("exported again", report).endswith(": 'Pillar'")
    assert len(light_in_export(report.lightmap, "unity")) == 12


def test_the_flag_and_the_setting_leave_the_lightmap_out(tmp_path, command):
    lit_cube("Wall")
    make_up_lightmap()
    bpy.context.scene.hitscan.export.lightmap = False
    assert bpy.ops.hitscan.export(engine="GODOT", folder=str(tmp_path / "a"), scope="ALL")
    arguments = "export", save(tmp_path / "my room.blend"), "--engine", "godot", "--json", "--out"
    assert json.loads(command(*arguments, tmp_path / "b", "--no-lightmap")[1])["lightmap"] is None
    for folder in "ab":
        assert not [*(tmp_path / folder).glob("*lightmap*")]
    printed = json.loads(command(*arguments, tmp_path / "c")[1])
    assert printed["lightmap"] == str(tmp_path / "c/my_room_lit_lightmap.json")
    assert printed["level"] == str(tmp_path / "c/my_room_lit.tscn")


def test_a_lost_image_is_an_error_and_nothing_is_written(tmp_path):
    lit_cube("Wall")
    make_up_lightmap()
    image = bpy.data.images["Atlas"]
    image.unpack(method="REMOVE")
    image.filepath = str(tmp_path / "gone.exr")
    with pytest.raises(InputError, match="image 'Atlas' cannot be read"):
        report_of("unity", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_lightmap_that_cannot_be_written_leaves_none_of_its_files(tmp_path):
    lit_cube("Wall")
    make_up_lightmap()
    (tmp_path / "level_placements_lightmap.tscn").mkdir()
    report = report_of("godot", tmp_path, placements="level")
    assert [each.name for each in report.failures] == ["the lightmap"]
    assert not [each for each in tmp_path.glob("*lightmap*") if each.is_file()]
    assert "lightmap" not in report.level.scene.read_text()


@pytest.mark.parametrize("engine", ["godot", "unity", "usd"])
def test_the_read_back_catches_a_wrong_second_uv_set(tmp_path, monkeypatch, engine):
    unwrapped(add(bpy.ops.mesh.primitive_uv_sphere_add, "Ball", segments=8, ring_count=4))
    make_up_lightmap()
    fill = staging._fill_mesh

    def fill_and_flip(mesh, source, blank_material):
        fill(mesh, source, blank_material)
        for each in mesh.uv_layers[1].uv if source.has_lightmap else ():
            each.vector.y = 1 - each.vector.y

    monkeypatch.setattr(staging, "_fill_mesh", fill_and_flip)
    [failure] = report_of(engine, tmp_path).failures
    assert "has lost the lightmap as its second UV set" in failure.message
    assert not [*tmp_path.glob("*.*")]


def test_a_unity_project_gets_one_script_that_reads_only_fields_that_are_written(tmp_path):
    (tmp_path / "ProjectSettings").mkdir()
    lit_cube("Wall")
    make_up_lightmap()
    for level in "ab":
        document = document_of(report_of("unity", tmp_path / "Assets" / level, placements=level))
    [script] = tmp_path.rglob("HitscanLightmap.cs")
    for name, field in (("Placement", "placements"), ("Entry", "objects")):
        body = re.search(rf"class {name}\s*{{(.*?)}}", script.read_text(), re.DOTALL)[1]
        assert {*re.findall(r"(\w+)[,;]", body)} <= document[field][0].keys()
