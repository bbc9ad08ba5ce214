"""Every command is in a menu, and the sidebar has one panel for each job."""

import bpy
import pytest

from hitscan.ui import CLASSES
from hitscan.ui.menus.pie import PieMenu
from reference import menus
from reference.scenes import add, convert, cube, select

FILE_MENUS = "TOPBAR_MT_file_import", "TOPBAR_MT_file_export"
PANELS = {each.bl_idname: each for each in CLASSES if issubclass(each, bpy.types.Panel)}
RELEASED_PANELS = """
    audit body body_start brdf bvh channels checks collider_settings collider_shapes colliders
    collision export export_options hits lighting material own_channels own_profiles physics
    physics_overlay probes responses shadow_maps sky solver statistics status surfaces
    trace_options traces voxel_grid voxel_path voxels walk
"""


def entries_in(*names):
    return [entry for name in names for entry in menus.entries_added_to(name)]


def operators_in(*names):
    return {each.operator for each in entries_in(*names)}


def test_every_command_is_in_a_menu_of_object_mode():
    found = operators_in("VIEW3D_MT_object", "VIEW3D_MT_add", *FILE_MENUS)
    assert len(menus.commands()) > 40
    assert sorted(menus.commands() - found) == []


@pytest.mark.parametrize(("mode", "menu"), [("EDIT", "edit_mesh"), ("POSE", "pose")])
def test_a_command_that_works_in_another_mode_is_in_its_menu(mode, menu):
    crate = convert(cube("Crate"), "BOX").parent
    select(crate if mode == "EDIT" else add(bpy.ops.object.armature_add, "Rig"))
    bpy.ops.object.mode_set(mode=mode)
    working = {e for e in menus.commands() if getattr(bpy.ops.hitscan, e.partition(".")[2]).poll()}
    assert ("hitscan.convert_to_colliders" in working) == (mode == "EDIT")
    assert sorted(working - operators_in(f"VIEW3D_MT_{menu}", *FILE_MENUS)) == []


def test_the_right_click_menu_has_what_acts_on_the_selection():
    assert operators_in("VIEW3D_MT_object_context_menu") == set()
    select(cube())
    wanted = "convert_to_colliders", "add_collider", "merge_colliders", "remove_colliders", "drop"
    assert operators_in("VIEW3D_MT_object_context_menu") >= {f"hitscan.{each}" for each in wanted}


def test_each_entry_invokes_its_operator_with_properties_that_it_has():
    select(cube())
    entries = entries_in("VIEW3D_MT_object", "VIEW3D_MT_add", "VIEW3D_MT_object_context_menu")
    pie = menus.entries_drawn_by(PieMenu.draw, PieMenu)
    assert len(pie) == 7  # and the switch that shows colliders
    for entry in entries + pie:
        known = menus.operator_type(entry.operator).properties.keys()
        assert entry.operator_context == "INVOKE_REGION_WIN", entry
        assert set(vars(entry.properties)) <= set(known), entry


def test_file_export_has_an_entry_for_each_engine():
    engines = [each.properties.engine for each in entries_in("TOPBAR_MT_file_export")]
    assert engines == menus.operator_type("hitscan.export").properties["engine"].enum_items.keys()


def test_the_sidebar_has_a_panel_for_each_job_in_the_order_of_the_work():
    top = [each for each in PANELS.values() if not hasattr(each, "bl_parent_id")]
    labels = [each.bl_label for each in sorted(top, key=lambda each: getattr(each, "bl_order", 0))]
    assert labels == ["Colliders", "Physics", "Traces", "Checks", "Lighting", "Export", "Status"]
    assert not PANELS["HITSCAN_PT_status"].poll(bpy.context)


def test_released_panels_are_still_registered():
    names = [f"HITSCAN_PT_{each}" for each in RELEASED_PANELS.split()]
    assert [each for each in names if not hasattr(bpy.types, each)] == []
