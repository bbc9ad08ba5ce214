"""A file that Blender 4.2 saved behaves in any later Blender as one that was made there."""

import bpy
import pytest

import hitscan
from hitscan.scene.common import fcurves
from reference import stored
from reference.scenes import cube, save, select, trace_down

RECORD = str(stored.RECORDS / "format_1.blend")

needs_blender_5 = pytest.mark.skipif(
    bpy.app.version < (5, 0), reason="Blender 4 keeps settings among the custom properties"
)


def opened():
    bpy.ops.wm.open_mainfile(filepath=RECORD)


def opened_before_enabling():
    hitscan.unregister()
    opened()
    hitscan.register()
    cube(location=(0, 50, 0))


def appended():
    bpy.ops.wm.append(directory=f"{RECORD}/Object/", filename="Sphere")


def linked():
    with bpy.data.libraries.load(RECORD, link=True) as (_, wanted):
        wanted.scenes = ["Scene"]
    bpy.context.collection.objects.link(bpy.data.objects["Sphere"])


def reloaded():
    linked()
    bpy.data.libraries[0].reload()


def made_local():
    bpy.ops.wm.link(directory=f"{RECORD}/Object/", filename="Sphere")
    bpy.data.libraries[0].reload()
    bpy.ops.object.make_local(type="ALL")


def undone_to_before_enabling():
    hitscan.unregister()
    opened()
    bpy.ops.ed.undo_push()
    hitscan.register()
    cube(location=(0, 50, 0))
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()


LOCAL = opened, opened_before_enabling, appended, made_local, undone_to_before_enabling


@pytest.mark.parametrize("arrive", LOCAL)
def test_a_deleted_collider_no_longer_collides(arrive):
    arrive()
    bpy.context.scene.hitscan.match_unreal = False
    assert trace_down(-8, 0.001).component == "Sphere.sphere"
    bpy.data.objects["Sphere.sphere"].hide_viewport = False
    select(bpy.data.objects["Sphere.sphere"])
    assert bpy.ops.object.delete() == {"FINISHED"}
    hit = trace_down(-8, 0.001)
    assert (hit.object, hit.body.shapes, hit.impact_point[2]) == ("Sphere", (), 1)


@needs_blender_5
@pytest.mark.parametrize("arrive", [*LOCAL, linked, reloaded])
def test_no_second_copy_of_the_settings_is_left(arrive):
    arrive()
    data = [*bpy.data.scenes, *bpy.data.objects, *bpy.data.materials]
    assert [each.name for each in data if "hitscan" in each] == []
    assert bpy.data.objects["Sphere.sphere"].hitscan.shape == "SPHERE"


@needs_blender_5
def test_a_file_that_was_upgraded_without_hitscan_is_mended(tmp_path):
    hitscan.unregister()
    opened()
    bpy.data.objects["Box"]["hitscan"]["note"] = "mine"
    path = save(tmp_path / "upgraded.blend")
    hitscan.register()
    bpy.ops.wm.open_mainfile(filepath=str(path))
    assert "hitscan" not in bpy.data.objects["Sphere"]
    assert bpy.data.objects["Box"]["hitscan"].to_dict() == {"note": "mine"}


@needs_blender_5
def test_settings_that_were_saved_with_no_version_are_recognized(tmp_path):
    prop = cube()
    prop.hitscan.material = bpy.data.materials.new("Wood")
    prop["hitscan"] = {"material": prop.hitscan.material}
    bpy.ops.wm.append(directory=f"{RECORD}/Object/", filename="Floor")
    assert ("hitscan" in prop, prop.hitscan.material.users) == (False, 1)


@needs_blender_5
@pytest.mark.parametrize("value", ["format_version", 3, {"shape": "round"}, {}])
def test_the_artists_own_property_of_that_name_is_kept(value, tmp_path):
    prop = cube()
    prop["hitscan"], prop.hitscan.weld = value, True
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "own.blend")))
    kept = bpy.data.objects["Cube"]["hitscan"]
    assert (kept.to_dict() if isinstance(value, dict) else kept) == value


def test_clearing_a_bake_gives_back_an_action_that_plays():
    opened()
    baked = bpy.data.objects["Baked"]
    select(baked)
    bpy.ops.hitscan.clear_bake(selected_only=True)
    assert fcurves.keyed_paths(baked) == {"scale"}


@pytest.mark.skipif(not fcurves.HAS_SLOTS, reason="this Blender has no slots")
def test_an_action_that_had_no_slot_assigned_gets_none():
    prop = cube(location=(0, 0, 3))
    prop.keyframe_insert("scale", frame=1)
    prop.animation_data.action_slot, bpy.context.scene.frame_end = None, 3
    bpy.ops.hitscan.bake_simulation(selected_only=True)
    bpy.ops.hitscan.clear_bake(selected_only=True)
    data = prop.animation_data
    assert (data.action.name, data.action_slot) == ("CubeAction", None)
