"""An export harms neither the open file nor any other, and never passes off a wrong one."""

import json
import math
import sys
from dataclasses import replace

import bmesh
import bpy
import numpy as np
import pytest

from hitscan.core import Box, Hull, PhysicalMaterial
from hitscan.formats.export.unity_script import UNITY_SCRIPT
from hitscan.scene.common.files import open_file
from hitscan.scene.export import exporters
from reference import engines
from reference.exports import (
    attach_collider,
    bounds,
    each_engine,
    each_tree_engine,
    export,
    export_and_import,
    state,
)
from reference.scenes import convert, cube, height_at, link, mesh_object, save, select


def files_in(folder):
    return sorted(each.relative_to(folder).as_posix() for each in folder.rglob("*"))


def godot_files(name):
    return sorted([f"{name}.glb", f"{name}.glb.import", "hitscan_import.gd", "hitscan_layers.json"])


def tamper(monkeypatch, change):
    """Have every file written from nodes that have been changed."""
    write = exporters.write
    monkeypatch.setattr(
        exporters, "write", lambda path, nodes, *rest: write(path, change(nodes), *rest)
    )


def test_the_gltf_add_on_never_gets_a_window_that_a_former_scene_owns(tmp_path):
    def read_tool_settings():
        with bpy.context.temp_override(scene=bpy.data.scenes.new("Former")):
            assert bpy.context.tool_settings

    select(cube("Door"))
    read_tool_settings()
    export("GODOT", tmp_path)
    assert bpy.context.id_data is None
    read_tool_settings()
    open_file(tmp_path / "Door.glb")
    assert bpy.context.id_data is None


@each_engine
@pytest.mark.parametrize("fails", [False, True])
def test_the_open_file_is_left_as_it_was(engine, fails, monkeypatch, tmp_path):
    door = cube("Door")
    door.active_material = bpy.data.materials.new("Paint")
    convert(door, "BOX").hide_set(True)
    moved = cube("UBX_Door_00", (5, 0, 0))
    bpy.context.scene.frame_set(7)
    moved.keyframe_insert("location")
    moved.location.z = 2  # not keyed, so any change of frame or scene would lose it
    select(door, moved)
    bpy.ops.object.mode_set(mode="EDIT")
    before = state()
    if fails:
        write = exporters.write  # into a file, so that the exporter itself fails
        (tmp_path / "file").touch()
        monkeypatch.setattr(
            exporters, "write", lambda path, *rest: write(tmp_path / "file" / path.name, *rest)
        )
        with pytest.raises(RuntimeError, match="'Door' was not exported"):
            export(engine, tmp_path)
    else:
        assert len(export(engine, tmp_path)) == 2
    assert state() == before
    assert height_at(5) == 3


def test_an_export_is_no_undo_step(tmp_path):
    prop = cube()
    bpy.ops.ed.undo_push()
    prop.location.x = 4
    bpy.ops.ed.undo_push()
    bpy.ops.hitscan.export("EXEC_DEFAULT", True, engine="GODOT", folder=str(tmp_path))
    bpy.ops.ed.undo()
    assert (files_in(tmp_path), bpy.data.objects["Cube"].location.x) == (godot_files("Cube"), 0)


@each_engine
def test_a_mesh_goes_as_it_stands_in_edit_mode(engine, tmp_path):
    prop = cube()
    bpy.ops.object.mode_set(mode="EDIT")
    for vertex in bmesh.from_edit_mesh(prop.data).verts:
        vertex.co.z *= 3
    bmesh.update_edit_mesh(prop.data)
    assert bounds(export_and_import(engine, tmp_path).corners)[1] == pytest.approx((1, 1, 3))


def last(change):
    return lambda nodes: [*nodes[:-1], replace(nodes[-1], **change(nodes[-1]))]


def shown(**fields):
    return lambda nodes: [
        replace(n, mesh=replace(n.mesh, **fields)) if n.mesh and not n.collider else n
        for n in nodes
    ]


SHIFT = np.eye(4) + 0.002 * np.eye(4, k=3)
FAULTS = {
    "is missing": lambda nodes: nodes[:-1],
    "should not be there": last(lambda node: {"name": "UCX_Other_00"}),
    "differs in size or place by 0.002 m": last(lambda node: {"matrix": SHIFT @ node.matrix}),
    "inside out": last(lambda n: {"mesh": replace(n.mesh, triangles=n.mesh.triangles[:, ::-1])}),
    "has lost a UV map": shown(uvs={}),
    "has lost a material": shown(materials=()),
}


@each_engine
@pytest.mark.parametrize("fault", FAULTS)
def test_a_file_that_reads_back_wrong_is_an_error(engine, fault, command, monkeypatch, tmp_path):
    prop = cube()
    prop.active_material = bpy.data.materials.new("Paint")
    convert(prop, "HULL")
    earlier = tmp_path / "out" / f"Cube{engines.SUFFIXES[engine]}"
    earlier.parent.mkdir()
    earlier.write_text("an earlier export")
    tamper(monkeypatch, FAULTS[fault])
    status, _, said = command(
        "export", save(tmp_path / "in.blend"), "--engine", engine, "--out", earlier.parent
    )
    assert (status, "does not match the scene" in said, fault in said) == (1, True, True)
    assert (files_in(earlier.parent), earlier.read_text()) == ([earlier.name], "an earlier export")


@each_tree_engine
@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"material": PhysicalMaterial(friction=0.1)}, "has the friction"),
        ({"is_trigger": True}, "is a trigger"),
        ({"kind": "mesh"}, "is a mesh, not a hull"),
    ],
)
def test_wrong_physics_is_an_error_too(engine, fields, fault, monkeypatch, tmp_path):
    convert(cube(), "HULL")
    tamper(monkeypatch, last(lambda node: {"collider": replace(node.collider, **fields)}))
    with pytest.raises(RuntimeError, match=fault):
        export(engine, tmp_path)


@each_engine
def test_a_file_that_was_cut_short_is_an_error(engine, monkeypatch, tmp_path):
    def cut_short(path, *others, write=exporters.write):
        yield from write(path, *others)
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])

    cube()
    monkeypatch.setattr(exporters, "write", cut_short)
    with pytest.raises(RuntimeError, match="cannot be read back"):
        export(engine, tmp_path)
    assert files_in(tmp_path) == []


def test_two_doors_exported_twice_keep_their_names(tmp_path):
    for name in ("Door", "Door.001"):
        door = cube(name)
        for x in (-1, 1):
            attach_collider(door, Hull(Box((0.5, 1, 1)).vertices).at((x, 0, 0)))
    for _ in range(2):
        files = {name: engines.unreal(path) for name, path in export("UNREAL", tmp_path).items()}
        assert {name: [each.name for each in file.colliders] for name, file in files.items()} == {
            name: [f"UCX_{name}_00", f"UCX_{name}_01"] for name in ("Door", "Door_001")
        }
        assert [file.meshes[0].name for file in files.values()] == ["Door", "Door_001"]


AWKWARD = [
    *(
        "../../up",
        "/etc/rooted",
        "C:\\drive",
        "..",
        ".",
        "a/b",
        "a_b",
        "a b",
        "Door",
        "door",
        "DOOR",
    ),
    *(
        "Door.001",
        "Door_001",
        "CON",
        "nul.txt",
        "com1",
        "x" * 63,
        "x" * 62 + "y",
        "門" * 21,
        "9 lives",
    ),
    *(
        "Wall_col_01",
        "Wall-colonly",
        "a_conv_col",
        "UCX_Door_00",
        "tab\there",
        "Caf\u00e9",
        "Cafe\u0301",
    ),
]


@each_engine
def test_any_name_gives_a_file_of_its_own_inside_the_folder(engine, tmp_path):
    for place, name in enumerate(AWKWARD):
        attach_collider(cube(name, (3 * place, 0, 0)), Box((1, 1, 1)).at())
    folder = tmp_path / "deep" / "down" / "out"
    files = export(engine, folder, pivot="WORLD")
    companions = {".cs", ".gd", ".import", ".json"}
    assert {e for e in tmp_path.rglob("*.*") if e.suffix not in companions} == set(files.values())
    assert len({name.casefold() for name in files}) == len(AWKWARD)
    assert not {"con", "nul", "com1"} & {name.casefold() for name in files}
    assert all(name.replace("_", "").isalnum() and len(name.encode()) <= 55 for name in files)
    assert {"a_b", "Door_001", "Caf\u00e9"} <= files.keys()
    places = {
        name: engines.IMPORTERS[engine](path).colliders[0].placed.matrix[0, 3]
        for name, path in files.items()
    }
    assert sorted(places.values()) == pytest.approx(range(0, 3 * len(AWKWARD), 3), abs=1e-4)

    select(bpy.data.objects["Door.001"])
    [alone] = export(engine, tmp_path / "alone", scope="ACTIVE")
    assert places[alone] == pytest.approx(3 * AWKWARD.index("Door.001"))


@each_tree_engine
def test_any_names_can_share_one_file(engine, tmp_path):
    root = cube("Root")
    for name in [*AWKWARD, "Root_mesh", "Root_triangles_00", "_materials", "root"]:
        cube(name, parent=root).active_material = bpy.data.materials.new(name)
    result = export_and_import(engine, tmp_path)
    assert len({each.body for each in result.colliders}) == len(result.meshes) == len(AWKWARD) + 5


@each_engine
@pytest.mark.parametrize("single_file", [False, True])
def test_one_bad_asset_does_not_stop_the_rest(engine, single_file, command, tmp_path):
    cube("Good")
    cube("Flat", (5, 0, 0), scale=(1, 1, 0))
    mesh_object("Empty", [], [])
    cube("Leg", parent=cube("Broken", (9, 0, 0))).data.vertices[0].co.x = math.nan
    options = ["--engine", engine, "--out", tmp_path, "--json", *["--single-file"] * single_file]
    status, output, said = command("export", save(tmp_path / "in.blend"), *options)
    document = json.loads(output)
    if single_file and engine == "UNREAL":
        assert (status, "one asset a file" in document["error"]) == (2, True)
        return
    [file], [failure] = document["files"], document["failed"]
    assert (status, file["assets"], failure["asset"]) == (2, ["Good"], "Broken")
    assert file["path"] == str(
        tmp_path / (("in" if single_file else "Good") + engines.SUFFIXES[engine])
    )
    assert "error: 'Broken' was not exported: 'Leg' cannot be read" in said
    assert [each.partition(" is skipped")[0] for each in document["warnings"][:2]] == [
        "'Empty'",
        "'Flat'",
    ]


def test_an_export_never_overwrites_its_input(command, tmp_path):
    cube("chair")
    source = tmp_path / "chair.glb"
    bpy.ops.export_scene.gltf(filepath=str(source))
    before = source.read_bytes()
    status, _, said = command("export", source, "--engine", "godot", "--out", tmp_path / "a" / "..")
    assert (status, "is the input" in said, source.read_bytes()) == (2, True, before)


def test_the_command_exports_the_asset_of_a_named_object_at_a_frame(command, tmp_path):
    lid = cube("Lid", parent=cube("Chest"))
    convert(lid, "SPHERE")
    cube("Other")
    for frame, height in ((1, 0), (9, 4)):
        lid.location.z = height
        lid.keyframe_insert("location", frame=frame)
    options = "--engine", "unity", "--out", tmp_path / "out", "--object", "Lid", "--frame", 9
    status, output, _ = command("export", save(tmp_path / "in.blend"), *options)
    assert (status, output.splitlines()[1].split(maxsplit=2)[1:]) == (
        0,
        ["Chest", "1 mesh, 1 sphere"],
    )
    assert files_in(tmp_path / "out") == ["Chest.fbx", "Editor", "Editor/HitscanColliders.cs"]
    assert engines.unity(tmp_path / "out/Chest.fbx").origins["Lid"] == pytest.approx(
        (0, 0, 4), abs=1e-5
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--engine", "source"], "invalid choice"),
        (["--object", "Cubes"], "did you mean 'Cube'"),
        (["--object", "Hidden"], "nothing to export: 'Hidden' is skipped: it is hidden"),
        (["--object", "Marker"], "'Marker' is skipped: it has no faces and no colliders"),
        (["--out", "in.blend/below"], "in.blend is a file"),
        (["--out", "taken"], "Cube.fbx is a folder"),
        (["--round-shapes", "omi"], "for --engine godot"),
        (["--frame", "9999999"], "beyond Blender's limit"),
        (["--single-file", "--pivot", "local"], "not allowed with"),
    ],
)
def test_bad_input(options, message, command, monkeypatch, tmp_path):
    cube()
    link("Marker")
    cube("Hidden").hide_viewport = True
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken/Cube.fbx").mkdir(parents=True)
    status, _, said = command(
        "export", save(tmp_path / "in.blend"), "--engine", "unity", "--out", "out", *options
    )
    assert (status, message in said, (tmp_path / "out").exists()) == (2, True, False)


def test_a_blender_without_pxr_says_so(monkeypatch, tmp_path):
    cube()
    monkeypatch.setitem(sys.modules, "pxr.UsdPhysics", None)
    with pytest.raises(RuntimeError, match="lacks USD's Python modules"):
        export("USD", tmp_path)


def test_a_unity_project_gets_one_script_and_keeps_its_edits(command, tmp_path):
    cube()
    (tmp_path / "ProjectSettings").mkdir()
    export("UNITY", tmp_path / "Assets/Props")
    script = tmp_path / "Assets/Props/Editor" / UNITY_SCRIPT.name
    script.write_text("// edited")
    options = "--engine", "unity", "--out", tmp_path / "Assets/Walls"
    _, _, said = command("export", save(tmp_path / "in.blend"), *options)
    assert (list(tmp_path.rglob("*.cs")), script.read_text()) == ([script], "// edited")
    assert "delete it to get a new one" in said


def test_the_panels_settings_are_saved_and_its_folder_is_relative_to_the_file(tmp_path):
    cube()
    with pytest.raises(RuntimeError, match="save it first"):
        bpy.ops.hitscan.export()
    settings = bpy.context.scene.hitscan.export
    settings.engine, settings.scope, settings.single_file = "GODOT", "ALL", True
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "level.blend")))
    assert bpy.ops.hitscan.export() == {"FINISHED"}
    assert files_in(tmp_path / "export") == godot_files("level")
    select()
    with pytest.raises(RuntimeError, match="Select an object"):
        bpy.ops.hitscan.export(scope="SELECTED")
