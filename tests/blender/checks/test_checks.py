"""Check Scene: planted faults, expectations, accepting and mending."""

import bpy
import numpy as np
import pytest
from pytest import approx

from hitscan import jobs
from reference import faults, levels, props
from reference.fitting import prop
from reference.scenes import convert, cube, height_at, instance, kit, link, save, select

operators = bpy.ops.hitscan


def check():
    assert operators.check() == {"FINISHED"}
    return jobs.checks.scene_checks.last_results(bpy.context)


def kinds():
    """Of the errors that count."""
    results = check()
    return [e.kind for e in results.findings if e.is_error and e not in results.accepted]


def fitted_table():
    made = prop("Table", *props.table())
    convert(made, "AUTO")
    return made


def boxed_table():
    made = prop("Table", *props.table())
    convert(made, "BOX")
    return made


def marked_yard():
    prop("Yard", levels.yard(20, 16))
    for kind, bpy.context.scene.cursor.location in (("START", (-4, 0, 0)), ("GOAL", (3, 1, 0))):
        operators.add_marker(kind=kind)


@pytest.mark.parametrize("plant", faults.PROP_FAULTS, ids=lambda each: each.__name__)
def test_a_fault_planted_in_a_prop_is_found_where_it_is(plant):
    if plant is faults.filled_doorway:
        convert(prop("Wall", *levels.partition(1.4, 2.4, 0.3)), "AUTO")
        convert(prop("Wall_door", props.block((0.1, 1.4, 2.4))), "AUTO")
    else:
        fitted_table()
    assert check().findings == []
    assert plant().is_among(check().findings)


@pytest.mark.parametrize("plant", faults.LEVEL_FAULTS, ids=lambda each: each.__name__)
def test_a_fault_planted_in_a_level_is_found_where_it_is(plant):
    marked_yard()
    assert [each.kind for each in check().findings] == ["no_collision"]
    assert plant().is_among(check().findings)


def test_nothing_to_check_is_an_error_that_cannot_be_accepted():
    link("Empty")
    assert kinds() == ["nothing_to_check"]
    with pytest.raises(RuntimeError, match="cannot be accepted"):
        operators.accept_finding(index=0)


def test_goals_need_a_start():
    fitted_table()
    operators.add_marker(kind="GOAL")
    assert kinds() == ["bad_start"]


@pytest.mark.parametrize(
    ("expect", "blocker", "failure"),
    [
        ("BLOCKED", None, None),
        ("BLOCKED_BY", "Near", None),
        ("BLOCKED_BY", "Group", None),
        ("BLOCKED_BY", "Far", "should be blocked by 'Far', but is blocked by 'Near'"),
        ("BLOCKED_BY", None, "expects to be blocked by an object that is not in the scene"),
        ("CLEAR", None, "should be clear, but is blocked by 'Near'"),
    ],
)
def test_what_a_trace_expects(expect, blocker, failure):
    cube("Near", (3, 0, 0), parent=link("Group"))
    cube("Far", (7, 0, 0))
    operators.lay_trace(start=(0, 0, 0), end=(10, 0, 0))
    start = bpy.context.object
    start.hitscan.trace.expect = expect
    start.hitscan.trace.blocker = blocker and bpy.data.objects[blocker]
    [verdict] = jobs.checks.expectations.evaluate_expectations(bpy.context, [start])
    assert verdict.failure == failure
    assert kinds() == ["expectation"] * bool(failure)


def test_a_verdict_follows_an_edit_and_results_know_that_they_are_old():
    wall = cube("Wall", (3, 0, 0))
    operators.lay_trace(start=(0, 0, 0), end=(10, 0, 0))
    start = bpy.context.object
    start.hitscan.trace.expect = "CLEAR"
    results = check()
    assert results.inputs_key == jobs.checks.scene_checks.current_inputs_key(bpy.context)
    wall.location.y = 5
    assert results.inputs_key != jobs.checks.scene_checks.current_inputs_key(bpy.context)
    assert jobs.checks.expectations.evaluate_expectations(bpy.context, [start])[0].failure is None


def accept_all():
    for index in range(len(check().findings)):
        operators.accept_finding(index=index)


def test_an_acceptance_is_saved_and_follows_its_prop(tmp_path):
    table = boxed_table()
    assert set(kinds()) == {"invisible_wall"}
    accept_all()
    table.name, table.location, table.rotation_euler = "Desk", (9, 4, 0), (0, 0, 1)
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "a.blend")))
    assert kinds() == []
    operators.accept_finding(index=0, accepted=False)
    assert kinds() == ["invisible_wall"]


def test_a_fault_that_grows_counts_again():
    table = boxed_table()
    accept_all()
    table.hitscan.colliders[0].object.scale *= 3
    assert "invisible_wall" in kinds()


def test_a_fall_is_accepted_for_the_level(tmp_path):
    marked_yard()
    faults.hole_in_the_floor()
    assert kinds() == ["fall"]
    operators.accept_finding(index=0)
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "a.blend")))
    assert kinds() == []


@pytest.mark.parametrize(
    ("plant", "button"),
    [
        (faults.mesh_stretched_after_its_fit, "Refit"),
        (faults.colliders_deleted, "Fit"),
        (faults.face_flipped, "Flip"),
        (faults.inside_out, "Flip"),
    ],
)
def test_a_mend_leaves_no_finding(plant, button):
    fitted_table()
    plant()
    assert jobs.checks.findings.available_fix(bpy.context, check().findings[0]) == button
    operators.mend_finding(index=0)
    assert jobs.checks.scene_checks.last_results(bpy.context).findings == []


def test_what_was_made_by_hand_is_not_mended():
    boxed_table().hitscan.colliders[0].object.scale *= 2
    check()
    with pytest.raises(RuntimeError, match="no plain mend"):
        operators.mend_finding(index=0)


def test_faces_are_not_flipped_from_old_results():
    table = fitted_table()
    faults.face_flipped()
    check()
    table.data.flip_normals()
    with pytest.raises(RuntimeError, match="check it again"):
        operators.mend_finding(index=0)


def test_a_click_selects_the_object():
    boxed_table()
    select()
    check()
    bpy.context.window_manager.hitscan_findings.active = 0
    assert [each.name for each in bpy.context.selected_objects] == ["Table"]


def test_a_check_changes_nothing():
    cube("Crate")
    cube("UCX_Crate_00", scale=(1, 1, 3))
    assert kinds() == ["invisible_wall"] * 2
    assert (len(bpy.data.objects), len(bpy.data.objects["Crate"].hitscan.colliders)) == (2, 0)
    assert height_at() == 3


def test_instances_of_a_faulty_prop_are_one_finding():
    table = boxed_table()
    once = kinds()
    collection = kit(table, *table.children)
    for index in range(3):
        instance(collection, location=(5 * index, 0, 0))
    assert [len(each.objects) for each in check().findings] == [3] * len(once)


def test_a_scene_in_centimetres():
    bpy.context.scene.unit_settings.scale_length = 0.01
    prop("Yard", levels.yard(), *levels.partition(1.0)).scale = (100, 100, 100)
    for kind, bpy.context.scene.cursor.location in (("START", (-400, 0, 0)), ("GOAL", (400, 0, 0))):
        operators.add_marker(kind=kind)
    assert check().walk.paths["Goal"][-1] == approx(np.array([4, 0, 0.9]), abs=0.2)
    bpy.context.scene.hitscan.checks.player = "UNITY"
    assert kinds() == ["unreachable_goal"]
