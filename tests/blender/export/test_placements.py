"""Each distinct asset is written once, and the table puts its copies where they stood."""

import csv
import json

import bpy
import numpy as np
import pytest
from mathutils import Matrix, Quaternion
from pytest import approx

from hitscan import jobs
from hitscan.core import World
from hitscan.scene.common.fcurves import assign_action, slot_handle
from reference import engines, stored
from reference.bodies import block, make_dynamic
from reference.export_scenes import character, copy_of, prop_of_every_shape, surface
from reference.exports import assert_worlds_alike, each_engine, export
from reference.scenes import add, convert, cube, instance, kit, link, save, select, world
from reference.shapes import apply_matrix

TO_BLENDER = {
    "UNREAL": np.diag([0.01, -0.01, 0.01]),
    "GODOT": engines.FROM_Y_UP[:3, :3],
    "UNITY": engines.FROM_Y_UP[:3, :3] @ np.diag([-1, 1, 1]),
    "USD": np.eye(3),
}
"""From the axes and unit that each engine's editor shows."""


def table_in(folder):
    [path] = folder.glob("*.csv")
    with path.open(encoding="utf-8", newline="") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


def matrix_of(row, engine):
    def numbers(*columns):
        return [float(row[each]) for each in columns]

    rotation, scale = numbers("qw", "qx", "qy", "qz"), numbers("scale_x", "scale_y", "scale_z")
    axes = np.eye(4)
    axes[:3, :3] = TO_BLENDER[engine]
    own = Matrix.LocRotScale(numbers(*"xyz"), Quaternion(rotation), scale)
    return axes @ np.array(own) @ np.linalg.inv(axes)


def assert_level_is_rebuilt(engine, folder):
    """Place the files by the table, and compare rays with the scene's."""
    rows, collision, shown = table_in(folder).values(), World(), World()
    files = {name: engines.IMPORTERS[engine](folder / name) for name in {e["file"] for e in rows}}
    for row in rows:
        file, matrix = files[row["file"]], matrix_of(row, engine)
        collision.add([each.placed for each in file.colliders], matrix=matrix)
        shown.add(engines.triangle_mesh(apply_matrix(matrix, file.corners)))
    targets = [each.position for each in world().bodies]
    assert_worlds_alike(world(), collision, targets, 1e-3)
    assert_worlds_alike(world(), shown, targets, 1e-3, complex=True)


@each_engine
@pytest.mark.parametrize("pivot", ["ORIGIN", "LOCAL", "WORLD"])
def test_copies_share_a_file_and_the_table_rebuilds_the_level(engine, pivot, rng, tmp_path):
    monkey = add(bpy.ops.mesh.primitive_monkey_add, "Monkey", rotation=(np.pi / 2, 0, 0.3))
    convert(monkey, "HULL")
    single = block("Single", (3, -9, 1), (1, 2, 3), rotation_euler=(1, 2, 3), scale=(2, 1, 1))
    piece = instance(kit(prop_of_every_shape("Piece", (0, 1, 0))), "Kit", location=(0, 9, 0))
    for prop in (monkey, prop_of_every_shape(location=(0, 0, 9)), piece) * 4:
        place, size = rng.uniform(-300, 300, 3), rng.uniform(0.5, 2)
        copy_of(prop, location=place, rotation_euler=rng.uniform(0, 6, 3), scale=[size] * 3)
    files = export(engine, tmp_path, placements=True, pivot=pivot)
    assert (list(files), len(table_in(tmp_path))) == (["Kit", "Monkey", "Prop", single.name], 16)
    assert_level_is_rebuilt(engine, tmp_path)


@each_engine
def test_a_mirrored_or_stretched_copy_is_placed_unless_the_engine_cannot(engine, tmp_path):
    monkey = add(bpy.ops.mesh.primitive_monkey_add, "Monkey", rotation=(np.pi / 2, 0, 0))
    convert(monkey, "HULL")
    copy_of(monkey, location=(4, 0, 0), scale=(1, 2, 3))
    copy_of(monkey, location=(8, 0, 0), scale=(1, -1, 1))
    assert len(export(engine, tmp_path, placements=True)) == (3 if engine == "GODOT" else 1)
    assert_level_is_rebuilt(engine, tmp_path)
    [mesh] = engines.IMPORTERS[engine](tmp_path / f"Monkey{engines.SUFFIXES[engine]}").meshes
    wanted = [monkey.matrix_world @ each.co for each in monkey.data.vertices]
    assert np.ptp(mesh.corners, axis=(0, 1)) == approx(np.ptp(wanted, axis=0), abs=1e-4)


def test_anything_that_the_game_would_notice_makes_an_asset_distinct(tmp_path):
    crate = block("Crate", (0, 0, 0))
    copies = [copy_of(crate, location=(3 * place, 0, 0)) for place in range(1, 9)]
    copies[0].hitscan.profile = "InvisibleWall"
    copies[1].hitscan.material = surface("Ice", 0)
    copies[2].children[0].location.x = 0.002
    copies[3].children[0].rotation_euler.z = 0.5
    make_dynamic(copies[4], mass=5)
    make_dynamic(copies[5], mass=6)
    make_dynamic(copies[6], mass=6)
    crate["team"], copies[7]["team"], copies[7]["id"] = "red", "red", 7
    export("GODOT", tmp_path, placements=True)
    rows = table_in(tmp_path)
    numbers = "", "_001", "_002", "_003", "_004", "_005", "_006", "_006", ""
    assert [rows[name]["file"] for name in sorted(rows)] == [f"Crate{e}.glb" for e in numbers]
    assert json.loads(rows["Crate_008"]["properties"]) == {"team": "red", "id": 7}


def test_the_command_lists_the_table_the_scene_and_markers(command, tmp_path):
    copy_of(cube("=Wall"), location=(5, 0, 0))
    jobs.checks.scene_checks.add_marker(bpy.context, "START", (1, 2, 3))
    arguments = "export", save(tmp_path / "in.blend"), "--out", tmp_path / "out", "--json"
    document = json.loads(command(*arguments, "--engine", "godot", "--placements")[1])
    [file], rows = document["files"], table_in(tmp_path / "out")
    assert (file["scene"], file["assets"]) == (file["path"], ["=Wall", "=Wall.001"])
    assert document["level"] == str(tmp_path / "out/in_placements.tscn")
    assert (list(rows), [rows["Start"][e] for e in ("kind", *"xyz")]) == (
        ["Wall", "Wall_001", "Start"],
        ["start", "1", "3", "-2"],
    )
    status, output, _ = command(*arguments, "--engine", "godot", "--placements", "--single-file")
    assert (status, "cannot go with" in output) == (2, True)


def test_usd_gets_a_stage_of_references(tmp_path):
    copy_of(block("Wall", (0, 0, 0)), location=(5, 0, 0), scale=(1, 2, 3))
    export("USD", tmp_path, placements=True)
    level = engines.usd(tmp_path / "Scene_placements.usda")
    assert_worlds_alike(world(), level.collision(), [(0, 0, 0), (5, 0, 0)], 1e-3)


@each_engine
def test_exporting_one_copy_again_keeps_the_level_whole(engine, tmp_path):
    crate = block("Crate", (0, 0, 0), rotation_euler=(0, 0, 0.8), scale=(2, 2, 2))
    copy = copy_of(crate, location=(5, 0, 0), rotation_euler=(0, 0, 0), scale=(1, 1, 1))
    copy_of(block("Post", (0, 9, 0), (1, 1, 4)), location=(3, 9, 0), rotation_euler=(1, 2, 3))
    post = export(engine, tmp_path, placements=True)["Post"].stat().st_mtime_ns
    rows = [*table_in(tmp_path).values()]
    with (tmp_path / "Scene_placements.csv").open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file, delimiter=";")  # as a German spreadsheet saves it
        table.writerow(rows[0])
        table.writerows(
            [v if k == "file" else v.replace(".", ",") for k, v in e.items()] for e in rows
        )
    copy.location.y = -4
    select(crate)
    files = export(engine, tmp_path, placements=True, scope="SELECTED")
    assert ([*files], files["Post"].stat().st_mtime_ns) == (["Crate", "Post"], post)
    assert_level_is_rebuilt(engine, tmp_path)


def test_a_selection_has_a_table_of_its_own_and_a_damaged_one_is_not_updated(tmp_path):
    select(copy_of(cube(), location=(5, 0, 0)))
    export("UNITY", tmp_path, placements=True, scope="SELECTED")
    assert [each.stem for each in tmp_path.glob("*.csv")] == ["Scene_selection_placements"]
    (tmp_path / "Scene_placements.csv").write_text("name,file\nCube,Cube.fbx\n")
    with pytest.raises(RuntimeError, match="export every asset to replace it: it has no header"):
        export("UNITY", tmp_path, placements=True, scope="SELECTED")


@pytest.mark.parametrize("level", [None, "second"])
def test_replacing_a_file_that_another_table_places_is_warned_of(level, tmp_path):
    block("Wall", (0, 0, 0))
    exporting = jobs.export.exporting
    first, again, other = (
        exporting.export_assets(None, exporting.ExportOptions("godot", tmp_path, placements=each))
        for each in ("first", "first", level)
    )
    assert (first.warnings, again.warnings) == ([], [])
    assert other.warnings[0].startswith("first_placements.csv places 'Wall.glb'")


def test_it_is_the_panels_default_in_new_scenes_alone_and_no_scripts(tmp_path):
    def is_on_once_saved():
        bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "saved.blend")))
        return bpy.context.scene.hitscan.export.placements

    copy_of(cube(), location=(5, 0, 0))
    assert (bpy.context.scene.hitscan.export.placements, is_on_once_saved()) == (True, True)
    assert len(export("UNREAL", tmp_path / "default")) == 2
    bpy.context.scene.hitscan.export.placements = True
    assert len(export("UNREAL", tmp_path / "chosen")) == 1
    bpy.ops.wm.open_mainfile(filepath=str(stored.RECORDS / "format_1.blend"))
    assert (bpy.context.scene.hitscan.export.placements, is_on_once_saved()) == (False, False)


def test_sockets_and_animations_tell_assets_apart(tmp_path):
    for place, name in enumerate(("Torch", "Banner", "Torch")):
        link(f"SOCKET_{name}", parent=block("Wall", (5 * place, 9, 0)))
    rigs, skins = zip(*(character() for _ in range(3)), strict=True)
    for skin in skins:  # Blender lists the faces of each new sphere in another order
        skin.data = skins[0].data.copy()
    first = rigs[0].animation_data
    for rig in rigs[1:]:
        assign_action(rig.animation_data, first.action, slot_handle(first))
        rig.location.x += 5
    rigs[2].pose.bones["arm.l"].constraints.new("LIMIT_ROTATION").use_limit_x = True
    rigs[2].pose.bones["arm.l"].constraints[0].owner_space = "LOCAL"
    assert [*export("GODOT", tmp_path, placements=True)] == ["Hero", "Hero_002", "Wall", "Wall_001"]
