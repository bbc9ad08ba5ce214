"""Linked duplicates share their colliders, unless one is made its own."""

import json
import math

import bmesh
import bpy
import numpy as np
import pytest
from pytest import approx

from hitscan import jobs
from hitscan.core import Sphere
from hitscan.scene.colliders.ownership import colliders_of
from hitscan.scene.colliders.provenance import kept_by_refit
from hitscan.scene.colliders.sharer_counts import sharer_count, sharers_of
from hitscan.scene.common import removal
from reference import props, stored
from reference.export_scenes import character
from reference.fitting import fit, prop
from reference.scenes import add, convert, cube, height_at, link, save, scatter, select, world


def duplicate(original, x, *, linked=True, **attributes):
    """Alt+D or Shift+D, and a move to `x`."""
    select(original)
    bpy.ops.object.duplicate(linked=linked)
    copy = bpy.context.object
    copy.location.x = x
    for name, value in attributes.items():
        setattr(copy, name, value)
    bpy.context.view_layer.update()
    return copy


@pytest.fixture
def balls():
    """Three linked balls in box colliders, 10 m apart. Only a box is at a corner, (0.9, 0.9)."""
    first = add(bpy.ops.mesh.primitive_uv_sphere_add, "Ball")
    convert(first, "BOX")
    return first, duplicate(first, 10), duplicate(first, 20)


def corners(dx=0, count=3):
    return [height_at(10 * index + 0.9 + dx, 0.9) for index in range(count)]


def kinds(owner):
    bpy.context.view_layer.update()
    return [each.hitscan.shape for each in colliders_of(owner)]


def box_of(owner):
    return colliders_of(owner)[0]


def own_flags(owners):
    bpy.context.view_layer.update()
    return [each.hitscan.has_own_colliders for each in owners]


def make_single_user(*owners):
    select(*owners)
    assert bpy.ops.hitscan.make_colliders_single_user() == {"FINISHED"}


def reopen(tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "saved.blend")))
    return [bpy.data.objects[name] for name in ("Ball", "Ball.001", "Ball.002")]


def test_box_on_the_first_of_three_walls_reaches_all_and_stays():
    wall = prop("Wall", props.wall())
    assert len(fit(wall, detail="BALANCED")) == 3
    walls = wall, duplicate(wall, 10), duplicate(wall, 20)
    fit(wall, shape="BOX")
    assert [[each.name for each in one.children] for one in walls] == [
        [f"{each.name}.box"] for each in walls
    ]
    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.hitscan.convert_to_colliders()
    assert ([*map(kinds, walls)], own_flags(walls)) == ([["BOX"]] * 3, [False] * 3)
    assert (len(bpy.data.objects), len(bpy.data.meshes)) == (6, 2)


def test_convert_and_remove_reach_duplicates_that_had_no_colliders_with_no_update():
    first = add(bpy.ops.mesh.primitive_uv_sphere_add, "Ball")
    others = [link("Twin", first.data, location=(x, 0, 0)) for x in (10, 20)]
    conversion = jobs.colliders.conversion
    result = conversion.convert([first], conversion.FitOptions("box"))
    assert ([len(each.children) for each in others], result.shared) == ([1, 1], 2)
    assert corners() == [1, 1, 1]
    conversion.remove([others[1]])
    assert (len(bpy.data.objects), corners()) == (3, [None] * 3)


def test_too_many_colliders_to_delete_quickly_are_left_unused(balls, monkeypatch, tmp_path):
    monkeypatch.setattr(removal, "_MAX_VISITS", 0)
    fit(balls[0], shape="SPHERE")
    assert ([*map(kinds, balls)], corners()) == ([["SPHERE"]] * 3, [None] * 3)
    select(*balls)
    bpy.ops.hitscan.convert_to_colliders(shape="BOX")
    assert (corners(), len(bpy.context.scene.objects)) == ([1] * 3, 6)
    bpy.ops.hitscan.remove_colliders()
    assert ([*map(kinds, reopen(tmp_path))], len(bpy.data.objects)) == ([[]] * 3, 3)


def test_a_duplicate_s_new_collider_is_like_the_first(balls):
    [sphere] = fit(balls[0], shape="SPHERE")
    sphere["surface"], sphere.hide_select = {"kind": "wood"}, True
    [copy] = colliders_of(duplicate(balls[0], 30))
    assert (copy["surface"].to_dict(), copy.data) == ({"kind": "wood"}, sphere.data)
    for name in ("display_type", "hide_render", "hide_select", "visible_shadow"):
        assert getattr(copy, name) == getattr(sphere, name), name
    assert kept_by_refit(copy.parent) == []


def test_sharers_are_listed_and_counted(balls):
    assert (set(sharers_of(balls[0])), sharer_count(balls[0])) == (set(balls[1:]), 2)
    balls[1].modifiers.new("Array", "ARRAY")
    bpy.context.view_layer.update()
    assert (sharers_of(balls[0]), sharer_count(balls[0])) == ([balls[2]], 1)
    make_single_user(balls[2])
    assert [(sharers_of(each), sharer_count(each)) for each in balls] == [([], 0)] * 3


@pytest.mark.parametrize("are_shown", [True, False])
@pytest.mark.parametrize("edited", [0, 2])
def test_moving_scaling_and_reshaping(balls, edited, are_shown):
    bpy.context.scene.hitscan.show_colliders = are_shown
    box = box_of(balls[edited])
    box.location.z = 1
    assert corners() == [2] * 3
    box.scale = (2, 2, 2)
    assert corners() == [3] * 3
    for vertex in box.data.vertices:
        vertex.co *= 2
    box.data.update()
    box.location.z = 2
    assert corners() == [6] * 3
    box.data = box.data.copy()
    for vertex in box.data.vertices:
        vertex.co /= 2
    box.data.update()
    assert (corners(), own_flags(balls)) == ([4] * 3, [False] * 3)


def test_edit_mode_reaches_all_at_once(balls):
    select(box_of(balls[1]))
    bpy.ops.object.mode_set(mode="EDIT")
    mesh = bpy.context.object.data
    for vertex in bmesh.from_edit_mesh(mesh).verts:
        vertex.co *= 2
    bmesh.update_edit_mesh(mesh)
    assert corners() == [2] * 3
    bpy.ops.object.mode_set(mode="OBJECT")
    assert (corners(), own_flags(balls)) == ([2] * 3, [False] * 3)


@pytest.mark.parametrize("how", ["key", "script", "operator"])
def test_duplicating_and_deleting_a_collider(balls, how):
    duplicate(box_of(balls[1]), 3, linked=False)
    assert (corners(), corners(3)) == ([1] * 3, [1] * 3)
    select(doomed := box_of(balls[2]))
    if how == "script":
        bpy.data.objects.remove(doomed)
    else:
        (bpy.ops.object.delete if how == "key" else bpy.ops.hitscan.remove_colliders)()
    assert (corners(), corners(3)) == ([None] * 3, [1] * 3)
    assert len(bpy.context.scene.objects) == 6


def test_kind_material_pin_and_fit_settings(balls):
    ice, edited = bpy.data.materials.new("Ice"), balls[1].hitscan
    changes = [
        (lambda each: box_of(each).hitscan, "pinned", True),
        (lambda each: box_of(each).hitscan, "material", ice),
        (lambda each: box_of(each).hitscan, "shape", "HULL"),
        (lambda each: each.hitscan.fitted_with, "max_shapes", 2),
        (lambda each: each.hitscan, "exclude_group", "Leaves"),
    ]
    for settings_of, name, value in changes:
        setattr(settings_of(edited.id_data), name, value)
        bpy.context.view_layer.update()
        assert [getattr(settings_of(each), name) for each in balls] == [value] * 3, name
    ice.name = "Glass"
    box_of(balls[2]).location.z = 1
    assert (corners(), own_flags(balls)) == ([2] * 3, [False] * 3)
    assert {body.shapes[0].material.name for body in world().bodies} == {"Glass"}


def test_the_editing_operators_reach_all(balls):
    select(balls[1])
    bpy.ops.hitscan.add_collider(shape="SPHERE", radius=3)
    assert [height_at(x) for x in (0, 10, 20)] == approx([3] * 3)
    for radius in np.linspace(3, 4, 50):  # as a gizmo's drag does
        bpy.context.object.hitscan_radius = radius
        bpy.context.view_layer.update()
    assert [height_at(x) for x in (0, 10, 20)] == approx([4] * 3)
    assert len(bpy.data.meshes) < 40
    balls[2].rotation_euler.z = math.pi / 2
    select(*balls)
    bpy.ops.hitscan.merge_colliders(shape="BOX")
    assert (corners(), own_flags(balls)) == (approx([4] * 3, abs=0.01), [False] * 3)
    assert len({box_of(each).data for each in balls}) == 1


def test_a_vertex_group_that_is_left_out_before_any_fit():
    first = cube()
    second = duplicate(first, 10)
    second.hitscan.exclude_group = "Leaves"
    bpy.context.view_layer.update()
    assert first.hitscan.exclude_group == "Leaves"


def test_an_animated_collider(balls):
    box = box_of(balls[0])
    for frame in (1, 3):
        box.location.z = frame - 1
        box.keyframe_insert("location", frame=frame)
    bpy.context.view_layer.update()
    for frame in (1, 3):
        bpy.context.scene.frame_set(frame)
        assert corners() == [frame] * 3


def test_an_edit_that_a_change_of_frame_evaluates(balls):
    box_of(balls[0]).location.z = 1
    bpy.context.scene.frame_set(2)
    assert corners() == [2] * 3


def test_stretched_and_mirrored_duplicates_share_in_their_own_space(balls):
    balls[1].scale, balls[2].scale = (1, 1, 3), (-1, 1, 1)
    box_of(balls[0]).location = (3, 0, 1)
    assert [height_at(x) for x in (3, 13, 17, 23)] == [2, 6, 2, None]


def test_stretched_duplicates_that_are_fitted_together_are_not_distorted(balls):
    balls[1].scale.z = 3
    select(*balls)
    bpy.ops.hitscan.convert_to_colliders(shape="SPHERE")
    for body, radius in zip(world().bodies, (1, 3, 1), strict=True):
        [placed] = body.shapes
        radii = np.linalg.svd((body.matrix @ placed.matrix)[:3, :3])[1] * placed.shape.radius
        assert (type(placed.shape), radii) == (Sphere, approx([radius] * 3, abs=0.01))
    fit(balls[2], shape="BOX")
    assert (corners(), own_flags(balls)) == ([1, 3, 1], [False] * 3)


def test_other_modifiers_stop_the_sharing_and_equal_ones_resume_it(balls):
    for each, count in zip(balls[1:], (2, 3), strict=True):
        each.modifiers.new("Array", "ARRAY").count = count
    balls[0].modifiers.new("Shading", "WEIGHTED_NORMAL")
    fit(balls[1], shape="ALIGNED_BOX")
    assert corners(2) == [None, 1, None]
    box_of(balls[0]).data.vertices[0].co.z = 9
    box_of(balls[0]).data.update()
    assert corners()[1:] == [1, 1]
    balls[2].modifiers[0].count = 2
    assert (corners(2), sharers_of(balls[1])) == ([None, 1, 1], [balls[2]])


def test_a_modifier_that_depends_on_the_place_is_never_shared():
    first, cutter = cube(), cube("Cutter", (1, 0, 0))
    first.modifiers.new("Cut", "BOOLEAN").object = cutter
    second = duplicate(first, 10)
    fit(first, shape="BOX")
    assert (kinds(second), sharers_of(first)) == ([], [])


def test_geometry_nodes_share_while_their_inputs_are_equal():
    first = scatter([(0, 0, 0)])
    tree = first.modifiers[0].node_group
    socket = tree.interface.new_socket("Size", in_out="INPUT", socket_type="NodeSocketFloat")
    second = duplicate(first, 10)
    assert sharers_of(first) == [second]
    modifier = second.modifiers[0]
    if hasattr(modifier, "properties"):
        getattr(modifier.properties.inputs, socket.identifier).value = 2.0
    else:
        modifier[socket.identifier] = 2.0
    assert sharers_of(first) == []


def test_hidden_duplicates_and_those_in_other_scenes(balls):
    other = bpy.data.scenes.new("Other")
    for each in (balls[1], box_of(balls[1])):
        other.collection.objects.link(each)
        bpy.context.collection.objects.unlink(each)
    balls[2].hide_viewport = True
    fit(balls[0], shape="SPHERE")
    box_of(balls[0]).location.z = 5
    balls[2].hide_viewport = False
    assert [height_at(x) for x in (0, 10, 20)] == approx([6, None, 6], abs=1e-3)
    assert sorted(other.objects.keys()) == ["Ball.001", "Ball.001.sphere"]
    assert other.hitscan.world().trace((10, 0, 9), (10, 0, 0)).distance == approx(3, abs=1e-3)


def test_an_edit_that_no_update_reports_is_shared_before_saving(balls, tmp_path):
    other = bpy.data.scenes.new("Other")
    for each in (balls[1], box_of(balls[1])):
        other.collection.objects.link(each)
        bpy.context.collection.objects.unlink(each)
    bpy.context.view_layer.update()
    box_of(balls[1]).location.z = 1
    with bpy.data.libraries.load(str(save(tmp_path / "a.blend")), link=True) as (_, linked):
        linked.objects = ["Ball.box"]
    assert linked.objects[0].location.z == 1


def grow_mesh(collider):
    for vertex in collider.data.vertices:
        vertex.co *= 2
    collider.data.update()


@pytest.mark.parametrize("how", ["colliders", "flag", "data", "shift d"])
def test_a_prop_of_its_own_neither_gives_nor_takes(balls, how):
    own = balls[2]
    if how == "colliders":
        make_single_user(box_of(own))
    elif how == "flag":
        own.hitscan.has_own_colliders = True
    elif how == "data":
        select(own)
        bpy.ops.object.make_single_user(object=True, obdata=True)
    else:
        bpy.data.batch_remove([own, box_of(own)])
        own = duplicate(balls[0], 20, linked=False)
    bpy.context.view_layer.update()
    grow_mesh(box_of(own))
    assert corners() == [1, 1, 2]
    box_of(balls[0]).location.z = 5
    assert corners() == [6, 6, 2]
    select(balls[1])
    bpy.ops.hitscan.remove_colliders()
    assert corners() == [None, None, 2]


def test_fitting_all_gives_a_prop_of_its_own_a_mesh_of_its_own(balls):
    make_single_user(balls[2])
    select(*balls)
    bpy.ops.hitscan.convert_to_colliders(shape="ALIGNED_BOX")
    grow_mesh(box_of(balls[0]))
    assert corners() == [2, 2, 1]


@pytest.mark.parametrize(("source", "height"), [("DUPLICATES", 1), ("SELECTED", 4)])
def test_sharing_again(balls, source, height, capfd):
    make_single_user(balls[2])
    box_of(balls[2]).location.z = 3
    assert bpy.ops.hitscan.share_colliders(source=source) == {"FINISHED"}
    assert ("1 collider made by hand" in capfd.readouterr().out) == (source == "DUPLICATES")
    assert (corners(), own_flags(balls)) == ([height] * 3, [False] * 3)
    box_of(balls[2]).location.z = 7
    assert (corners(), bpy.ops.hitscan.share_colliders.poll()) == ([8] * 3, False)


@pytest.mark.parametrize("is_hand_made", [False, True])
@pytest.mark.parametrize("how", ["link data", "flag"])
def test_a_prop_that_joins_takes_the_colliders_unless_its_own_are_hand_made(
    balls, how, is_hand_made
):
    if how == "flag":
        other = duplicate(balls[0], 30)
        make_single_user(other)
    else:
        other = cube("Other", (30, 0, 0))
    [sphere] = fit(other, shape="SPHERE")
    sphere.location.z += is_hand_made
    select(balls[0], other)
    if how == "flag":
        other.hitscan.has_own_colliders = False
    else:
        bpy.ops.object.make_links_data(type="OBDATA")
    assert [*map(kinds, [*balls, other])] == [["BOX"]] * 3 + [["SPHERE" if is_hand_made else "BOX"]]
    assert own_flags([*balls, other]) == [False] * 3 + [is_hand_made]


def test_linking_to_a_mesh_with_no_colliders_gives_it_none(balls):
    plain = cube("Plain", (30, 0, 0))
    select(plain, balls[2])
    bpy.ops.object.make_links_data(type="OBDATA")
    assert (kinds(plain), own_flags([plain, *balls])) == ([], [False, False, False, True])


def test_a_script_s_new_object_takes_the_colliders_of_its_mesh():
    first = add(bpy.ops.mesh.primitive_uv_sphere_add, "Ball")
    convert(first, "BOX")
    first.data.name = "Renamed"
    world()
    link("Twin", first.data, location=(10, 0, 0))
    link("UCX_Ball", first.data, location=(20, 0, 0))
    assert corners() == [1, 1, None]


def test_different_edits_at_one_time_are_both_kept(balls):
    select(balls[0])
    box_of(balls[0]).location.z, box_of(balls[1]).location.z = 1, 2
    assert (corners(), own_flags(balls)) == ([2, 3, 1], [True, True, False])


def test_dragging_the_colliders_of_two_duplicates_follows_the_active_one(balls):
    balls[0].rotation_euler.x = math.pi
    select(box_of(balls[1]), box_of(balls[0]))
    bpy.ops.transform.translate(value=(0, 0, 3))
    assert (corners(), own_flags(balls)) == (approx([-2, 4, 4]), [False] * 3)


@pytest.mark.parametrize("is_still_used", [False, True])
def test_deleting_a_prop_with_its_colliders_leaves_the_others(balls, is_still_used):
    if is_still_used:
        link("Other")["target"] = balls[0]
    select(balls[0], box_of(balls[0]))
    bpy.ops.object.delete()
    assert corners() == [None, 1, 1]
    fit(balls[1], shape="HULL")
    assert len(bpy.context.scene.objects) == 4 + is_still_used


def test_joining_a_duplicate_to_another_prop_leaves_the_others(balls):
    select(cube("Other", (20, 9, 0)), balls[2])
    bpy.ops.hitscan.join()
    assert corners() == [1] * 3


def test_one_fit_for_a_selection_is_not_shared(balls, capfd):
    select(balls[0], cube("Other", (0, 0, 5)))
    bpy.ops.hitscan.convert_to_colliders(shape="ALIGNED_BOX", per="SELECTION")
    assert "no longer share the colliders of 'Ball'" in capfd.readouterr().out
    assert corners() == [6, 1, 1]


@pytest.mark.parametrize("are_shown", [True, False])
def test_applying_the_transforms_of_all_the_duplicates(balls, are_shown):
    bpy.context.scene.hitscan.show_colliders = are_shown
    box_of(balls[0]).location.z = 1
    for each in balls:
        each.scale = (2, 2, 2)
    assert corners() == [4] * 3
    select(*balls)
    bpy.ops.object.transform_apply(location=False)
    assert (corners(), own_flags(balls), balls[2].scale.x) == ([4] * 3, [False] * 3, 1)


def test_what_is_adopted_for_one_is_shared_in_place_of_a_fit():
    first = add(bpy.ops.mesh.primitive_uv_sphere_add, "Ball")
    second = duplicate(first, 10, name="Twin")
    cube("UBX_Ball_01", scale=(1, 1, 2))
    select(second, first)
    bpy.ops.hitscan.convert_to_colliders()
    assert (corners(count=2), own_flags([first, second])) == ([2, 2], [False] * 2)


def test_duplicates_that_adopt_different_shapes_keep_them():
    first = add(bpy.ops.mesh.primitive_uv_sphere_add, "Ball")
    balls = first, duplicate(first, 10, name="Twin"), duplicate(first, 20, name="Third")
    cube("UBX_Ball_01", scale=(1, 1, 2))
    cube("UBX_Twin_01", (10, 0, 0), scale=(1, 1, 3))
    fit(*balls, shape="BOX")
    assert (corners(), own_flags(balls)) == ([2, 3, 1], [True, True, False])


def test_voxel_grids(balls):
    [grid] = fit(balls[0], shape="VOXELS", cell_size=0.25)
    assert [height_at(x + 0.1, 0.1) for x in (0, 10, 20)] == [height_at(0.1, 0.1)] * 3
    assert [*map(kinds, balls)] == [["VOXELS"]] * 3
    for loaded in (False, True):
        jobs.voxels.grids.set_loaded(grid, [(0, 0, 0)], loaded=loaded)
        bpy.context.view_layer.update()
        assert [len(box_of(each).hitscan.voxels.unloaded) for each in balls] == [not loaded] * 3


def test_hitboxes_are_shared_by_armatures_with_the_same_skins():
    rig, skin = character()
    select(rig, skin)
    bpy.ops.object.duplicate(linked=True)
    twin, bare = bpy.context.object, link("Bare", rig.data)
    jobs.colliders.conversion.remove([rig])
    assert kinds(twin) == []
    hitboxes = fit(rig, shape="BOX", per="BONE")
    hitboxes[0].location.z += 1
    bpy.context.view_layer.update()
    assert [(each.parent_bone, each.matrix_world) for each in colliders_of(twin)] == [
        (each.parent_bone, each.matrix_world) for each in hitboxes
    ]
    assert (len(hitboxes) > 1, sharers_of(rig), kinds(bare)) == (True, [twin], [])


def as_in_an_older_file():
    """Remove what only this format stores, and keep the handlers from putting it back."""
    for each in bpy.data.objects:
        for name in ("shared_as", "has_own_colliders", "fitted_with"):
            each.hitscan.property_unset(name)


def test_an_older_file_keeps_the_colliders_in_which_its_duplicates_differ(balls, tmp_path):
    bare, moved = duplicate(balls[0], 30), duplicate(balls[0], 40)
    make_single_user(*balls, bare, moved)
    fit(balls[2], shape="SPHERE")
    jobs.colliders.conversion.remove([bare])
    box_of(moved).location.z = 1
    before = corners(count=5)
    as_in_an_older_file()
    bpy.data.libraries.write(str(tmp_path / "old.blend"), {bpy.context.scene})
    settings = stored.changed_settings()["Object"]
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "old.blend"))
    assert corners(count=5) == before == [1, 1, None, None, 2]
    for name in ("Ball.002", "Ball.003", "Ball.004"):
        settings[name] |= {"has_own_colliders": True}
    assert stored.changed_settings()["Object"] == settings
    box_of(reopen(tmp_path)[1]).location.z = 5
    assert corners(count=5) == [6, 6, None, None, 2]


def record_step(edit):
    """Make an edit, and record its undo step as the window does: before any handler has run."""
    handlers = bpy.app.handlers.depsgraph_update_post
    registered = handlers[:]
    handlers.clear()
    try:
        edit()
        bpy.ops.ed.undo_push()
    finally:
        handlers.extend(registered)
    for each in bpy.data.objects:
        each.update_tag()
    bpy.context.collection.update_tag()
    bpy.context.view_layer.update()


def _add_second_box():
    box = box_of(bpy.data.objects["Ball"]).copy()
    box.location.z = 1
    bpy.context.collection.objects.link(box)


def _delete_box():
    select(box_of(bpy.data.objects["Ball"]))
    bpy.ops.object.delete()


@pytest.mark.parametrize(
    ("edit", "height"),
    [
        (lambda: setattr(box_of(bpy.data.objects["Ball"]), "location", (0, 0, 1)), 2),
        (_add_second_box, 2),
        (_delete_box, None),
        (lambda: fit(bpy.data.objects["Ball"], shape="SPHERE"), None),
    ],
    ids=["move", "add", "delete", "convert"],
)
def test_an_edit_is_one_undo_step_for_all(balls, edit, height):
    elsewhere = bpy.data.collections.new("Elsewhere")
    bpy.context.collection.children.link(elsewhere)
    for each in (balls[2], box_of(balls[2])):
        elsewhere.objects.link(each)
        bpy.context.collection.objects.unlink(each)
    for _ in range(2):
        bpy.ops.ed.undo_push()
    preferences = bpy.context.preferences
    record_step(edit)
    for _ in range(2):
        assert corners() == [height] * 3
        bpy.ops.ed.undo()
        assert (corners(), len(bpy.context.scene.objects)) == ([1] * 3, 6)
        bpy.ops.ed.redo()
    assert not preferences.view.show_developer_ui
    assert not preferences.experimental.use_undo_legacy
    assert not any(each.hitscan.has_own_colliders for each in bpy.data.objects)


def test_the_command_line(balls, tmp_path, command):
    source, out = save(tmp_path / "in.blend"), tmp_path / "out.blend"
    arguments = "--object", "Ball.001", "--shape", "sphere", "--out", out, "--json"
    status, text, _ = command("colliders", source, *arguments)
    assert (status, [each["object"] for each in json.loads(text)["objects"]]) == (0, ["Ball.001"])
    with bpy.data.libraries.load(str(out)) as (saved, _):
        assert sum(name.endswith(".sphere") for name in saved.objects) == 3
        assert len(saved.objects) == 6
