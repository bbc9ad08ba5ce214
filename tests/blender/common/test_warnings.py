"""What the commands and operators warn of, and how often."""

import json

import bpy
import pytest

from hitscan.ui.checks import finding_list
from reference.scenes import convert, cube, mesh_object, save, select

CORNERS = [(5, 0, 0), (6, 0, 0), (7, 0, 0), (5, 1, 0)]


def command_lines(folder):
    return [("check",), ("export", "--engine", "godot", "--out", folder / "out")]


def test_triangles_with_no_area_are_told_only_if_nothing_else_is_left(command, tmp_path):
    mesh_object("Slivers", CORNERS, [(0, 1, 2), (0, 1, 3)])
    mesh_object("Line", CORNERS, [(0, 1, 2)])
    path = save(tmp_path / "a.blend")
    for name, *options in command_lines(tmp_path):
        warnings = json.loads(command(name, path, *options, "--json")[1])["warnings"]
        assert warnings == ["'Line' is skipped: 1 of its 1 triangles have no area"]


@pytest.fixture
def flattened(tmp_path):
    for index, name in enumerate("ABC"):
        cube(f"Bare {name}", (4 * index, 9, 0), scale=(1, 1, 1 + index))
        cube(name, (4 * index, 0, 0), scale=(1, 1, 0))
    return save(tmp_path / "a.blend")


def test_people_get_one_line_and_programs_get_each_warning(command, flattened, tmp_path):
    for name, *options in command_lines(tmp_path):
        _, out, err = command(name, flattened, *options, "--json")
        assert len(json.loads(out)["warnings"]) == 3
        assert [each for each in err.splitlines() if "zero scale" in each] == [
            "hitscan: warning: 'A' is skipped: it has zero scale (likewise 'B', 'C')"
        ]


def test_objects_without_colliders_are_one_row_and_one_card(command, flattened, tmp_path):
    page = tmp_path / "report.html"
    out = command("check", flattened, "--html", page)[1]
    [row] = (each for each in out.splitlines() if "No Colliders" in each)
    assert all(f"'Bare {name}'" in row for name in "ABC")
    assert (page.read_text().count("<article>"), page.read_text().count("zero scale")) == (1, 1)
    assert len(json.loads(command("check", flattened, "--json")[1])["findings"]) == 3


def test_an_operator_reports_repeats_once(flattened, capfd):
    select(*bpy.data.objects)
    bpy.ops.hitscan.build_bvh()
    reports = [each for each in capfd.readouterr().out.splitlines() if "zero scale" in each]
    assert reports
    assert all(each.endswith("(likewise 'B', 'C')") for each in reports)


def test_the_panels_list_has_one_row_for_repeats_until_one_is_accepted():
    convert(cube("Crate", (0, 0, 0)), "BOX").scale.x *= 0.5
    for index in range(3):
        cube("Bare", (4 * index, 9, 0), scale=(1, 1, 1 + index))
    bpy.ops.hitscan.check()
    results = finding_list.last_results(bpy.context)
    assert finding_list.fold_counts(results) == {0: 2, 2: 3}
    bpy.ops.hitscan.accept_finding(index=0)
    assert finding_list.fold_counts(results) == {0: 1, 1: 1, 2: 3}


def test_an_export_of_everything_selected_says_nothing_of_cameras_and_traces(tmp_path, capfd):
    convert(cube("Crate"), "BOX")
    bpy.ops.object.camera_add()
    bpy.ops.hitscan.add_trace(move_together=True)
    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.hitscan.export(engine="GODOT", folder=str(tmp_path))
    out = capfd.readouterr().out
    assert ("Info: Wrote 1 file" in out, "Warning" in out) == (True, False)
