"""Making colliders, and all that artists then do to their props."""

import math
import sys

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Matrix
from pytest import approx

from hitscan.core import Box, Capsule, Cylinder, Hull, Mesh, Ray, Sphere
from hitscan.ui.colliders import join_operator
from reference.scenes import (
    add,
    convert,
    cube,
    height_at,
    instance,
    kit,
    link,
    mesh_object,
    save,
    scatter,
    select,
    trace_down,
    world,
)

KINDS = {
    "BOX": Box,
    "CYLINDER": Cylinder,
    "SPHERE": Sphere,
    "CAPSULE": Capsule,
    "HULL": Hull,
    "MESH": Mesh,
}
each_shape = pytest.mark.parametrize("shape", KINDS)


@pytest.fixture
def ball():
    """A ball in a box collider. Only the box is at its corner, (0.9, 0.9)."""
    made = add(bpy.ops.mesh.primitive_uv_sphere_add, "Ball")
    convert(made, "BOX")
    return made


def corner(x=0, y=0):
    return height_at(x + 0.9, y + 0.9)


def probe():
    """The distances that a fixed bundle of rays goes."""
    aims = np.random.default_rng(1).normal(size=(200, 3))
    return world().trace_batch(40 * aims, (1, 2, 3)).distance


@each_shape
@pytest.mark.parametrize("unit", [1, 0.01])
def test_a_collider_encloses_its_prop_and_is_what_its_wireframe_shows(shape, unit):
    bpy.context.scene.unit_settings.scale_length = unit
    prop = add(bpy.ops.mesh.primitive_monkey_add, "Monkey", location=(1, 2, 3), rotation=(1, 2, 3))
    prop.scale = (-2, 1, 1.5)
    collider = convert(prop, shape)
    [body] = world().bodies
    assert [type(placed.shape) for placed in body.shapes] == [KINDS[shape]]
    assert (collider.parent, collider.display_type, collider.hide_render) == (prop, "WIRE", True)
    assert collider.matrix_world.to_scale()[:] == approx((1, 1, 1), abs=1e-5)

    centre = np.array([1, 2, 3]) * unit
    starts = centre + 9 * unit * np.random.default_rng(1).normal(size=(300, 3))
    simple, exact = (world().trace_batch(starts, centre, complex=flag) for flag in (False, True))
    assert (simple.time <= exact.time + 1e-6).all()
    shown = (
        np.array([(collider.matrix_world @ vertex.co)[:] for vertex in collider.data.vertices])
        * unit
    )
    if shape == "MESH":
        assert np.array_equal(simple.back_face, exact.back_face)
        assert simple.time == approx(exact.time, abs=1e-5)
    else:
        assert world().trace_batch(2 * shown - centre, centre).time == approx(0.5, abs=1e-3)


def test_a_cube_in_a_mirrored_object_gets_a_box_of_positive_size():
    prop = cube(scale=(-1, 1, 1))
    prop.data.transform(Matrix.Translation((1, 0, 0)) @ Matrix.Scale(0.5, 4))
    collider = convert(prop, "BOX")
    hit = world().raycast(Ray((-9, 0, 0), (1, 0, 0)))
    assert collider.matrix_world.translation[:] == approx((-1, 0, 0))
    assert (hit.t, *hit.normal, *hit.shape.shape.half_extents) == approx(
        (7.5, -1, 0, 0, 0.5, 0.5, 0.5)
    )


def test_converting_again_replaces_and_removing_leaves_no_trace(ball):
    convert(ball.children[0].parent, "SPHERE")
    select(ball.children[0])
    bpy.ops.hitscan.convert_to_colliders(shape="CAPSULE")
    assert ([each.name for each in ball.children], len(bpy.data.meshes)) == (["Ball.capsule"], 2)
    select(ball)
    assert bpy.ops.hitscan.remove_colliders() == {"FINISHED"}
    assert (len(bpy.data.objects), len(bpy.data.meshes), trace_down().mesh_fallback) == (1, 1, True)
    assert not bpy.ops.hitscan.remove_colliders.poll()


def test_an_object_that_cannot_be_converted_does_not_stop_the_rest():
    props = (
        mesh_object("Hollow", [], []),
        cube("Flat", scale=(1, 0, 1)),
        link("Locator"),
        cube("Good"),
    )
    select(*props)
    assert bpy.ops.hitscan.convert_to_colliders(shape="BOX") == {"FINISHED"}
    assert [len(prop.children) for prop in props] == [0, 0, 0, 1]
    select(props[0])
    assert bpy.ops.hitscan.convert_to_colliders() == {"CANCELLED"}


@each_shape
def test_a_flat_prop_gets_a_thin_shape(shape):
    convert(add(bpy.ops.mesh.primitive_plane_add, "Plane"), shape)
    assert (
        0 <= height_at(0.5, 0.5) <= (0.001 if shape in {"BOX", "CYLINDER", "HULL", "MESH"} else 1.5)
    )


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("with_collider", [False, True])
def test_a_duplicate_gets_colliders_which_only_a_linked_one_shares(ball, linked, with_collider):
    select(ball, *(ball.children if with_collider else ()))
    bpy.ops.object.duplicate(linked=linked)
    twin = bpy.data.objects["Ball.001"]
    twin.location.x = 5
    assert (corner(), corner(5), len(bpy.data.objects)) == (1, 1, 4)
    twin.children[0].scale.z = 2
    assert (corner(), corner(5)) == (2 if linked else 1, 2)


def test_a_scripts_copy_outlives_its_original(ball):
    twin = ball.copy()
    bpy.context.collection.objects.link(twin)
    bpy.data.objects.remove(ball)
    twin.location.x = 5
    assert (corner(), corner(5), len(bpy.context.scene.objects)) == (None, 1, 2)


def test_a_duplicated_collider_is_a_second_shape(ball):
    select(ball.children[0])
    bpy.ops.object.duplicate()
    bpy.context.object.location.x = 5
    assert (corner(), corner(5), trace_down(5).object, trace_down(5).element_index) == (
        1,
        1,
        "Ball",
        1,
    )


@pytest.mark.parametrize("by_hand", [False, True])
def test_deleting(ball, by_hand):
    def delete(each):
        select(each)
        bpy.ops.object.delete() if by_hand else bpy.data.objects.remove(each)

    assert corner() == 1
    delete(ball.children[0])
    assert (corner(), height_at()) == (None, 1)
    convert(ball, "BOX")
    ball.location.x = 5
    delete(ball)
    assert (world().bodies, len(bpy.context.scene.objects)) == ((), 0)


def test_an_unparented_collider_stays_but_never_collides_and_can_join_another_prop(ball):
    [collider], other = ball.children, cube("Other", (9, 0, 0), scale=(0.1, 0.1, 0.1))
    collider.parent = None
    assert corner() is None
    ball.name = "Renamed"
    assert (corner(), collider.name in bpy.context.scene.objects) == (None, True)
    collider.parent, collider.scale = other, (10, 10, 10)
    assert (corner(), corner(9)) == (None, 1)


@pytest.mark.parametrize("are_shown", [True, False])
def test_joined_props_keep_all_their_colliders_out_of_the_mesh(ball, are_shown):
    other = add(bpy.ops.mesh.primitive_uv_sphere_add, "Other")
    convert(other, "BOX")
    other.location, other.scale, ball.rotation_euler.z = (9, 0, 0), (1, 1, 2), math.pi / 2
    bpy.context.scene.hitscan.show_colliders = are_shown
    vertices = len(ball.data.vertices) + len(other.data.vertices)
    bpy.ops.object.select_all(action="SELECT")
    bpy.context.view_layer.objects.active = ball
    bpy.ops.hitscan.join()
    assert (len(ball.data.vertices), len(bpy.context.scene.objects)) == (vertices, 3)
    ball.location.z = 1
    assert (corner(), corner(9)) == approx((2, 3))


def test_joining_is_left_to_blender_where_no_collider_is_at_stake(ball):
    cube("Plain", (9, 0, 0)).select_set(True)
    ball.select_set(True)
    bpy.context.view_layer.objects.active = ball
    assert not bpy.ops.hitscan.join.poll()


@pytest.mark.parametrize(("platform", "with_cmd"), [("linux", [False]), ("darwin", [False, True])])
def test_each_key_that_joins_in_blender_joins_colliders_too(platform, with_cmd, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        join_operator.unregister()
        join_operator.register()
    items = bpy.context.window_manager.keyconfigs.addon.keymaps["Object Mode"].keymap_items
    held = sorted((each.oskey, each.ctrl) for each in items if each.idname == "hitscan.join")
    assert held == [(each, not each) for each in with_cmd]


def test_renaming(ball):
    ball.name, ball.children[0].name = "Globe", "Anything"
    assert (corner(), trace_down().object, trace_down().component, len(bpy.data.objects)) == (
        1,
        "Globe",
        "Anything",
        2,
    )


@each_shape
@pytest.mark.parametrize("chosen", ["prop", "both", "prop with hidden collider"])
def test_applying_transforms(shape, chosen):
    prop = add(bpy.ops.mesh.primitive_cone_add, "Cone", depth=5)
    prop.scale = (1, 2, 1)
    collider = convert(prop, shape)
    world()
    bpy.context.scene.hitscan.show_colliders = "hidden" not in chosen
    world()
    prop.location, prop.rotation_euler, prop.scale = (1, 2, 3), (0.3, 0.5, 0.7), (-2, 3, 1.5)
    before = probe()
    select(prop, *([collider] if chosen == "both" else []))
    bpy.ops.object.transform_apply()
    assert prop.matrix_world == Matrix()
    assert probe() == approx(before, abs=1e-3)
    assert type(world().bodies[0].shapes[0].shape) is KINDS[shape]


def test_applying_transforms_to_a_prop_that_was_saved_with_hidden_colliders(ball, tmp_path):
    bpy.context.scene.hitscan.show_colliders = False
    ball.location.x = 5
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.ed.undo_push()
    bpy.ops.object.transform_apply()
    bpy.ops.ed.undo_push()
    for step in (world, bpy.ops.ed.undo, bpy.ops.ed.redo):
        step()
        assert (corner(), corner(5)) == (None, 1)


def test_hidden_colliders_collide_in_the_right_place(ball):
    [collider] = ball.children
    bpy.context.scene.hitscan.show_colliders = False
    assert not collider.visible_get()
    ball.location = (5, 0, 1)
    assert (corner(), corner(5)) == (None, 2)
    ball.location = (0, 0, 0)
    assert (corner(), corner(5)) == (1, None)
    ball.location = (5, 0, 1)
    collider.location.z = 1
    assert corner(5) == 3
    assert not convert(cube("Later", (20, 0, 0)), "BOX").visible_get()
    bpy.context.scene.hitscan.show_colliders = True
    assert collider.visible_get()
    ball.hide_set(True)
    assert corner(5) is None


def test_a_reshaped_box_collides_as_its_hull(ball):
    select(ball.children[0])
    bpy.ops.object.mode_set(mode="EDIT")
    mesh = bpy.context.object.data
    bmesh.from_edit_mesh(mesh).verts[:][7].co.z = 3
    bmesh.update_edit_mesh(mesh)
    assert height_at(0.9999, 0.9999) == approx(3, abs=1e-3)
    assert type(trace_down().shape.shape) is Hull


def test_instances_of_a_prop_carry_its_colliders(ball, tmp_path):
    library = str(tmp_path / "kit.blend")
    bpy.data.libraries.write(library, {kit(ball, *ball.children)})
    scatter([(9, 0, 0)], ball)
    assert (corner(9), trace_down(9).component) == (1, "Ball.box")

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(library, link=True) as (_, linked):
        linked.collections = ["Kit"]
    instance(linked.collections[0], location=(5, 0, 0), rotation_euler=(0, 0, math.pi))
    assert (corner(5), len(world().bodies)) == (1, 1)
    bpy.context.scene.collection.children.link(linked.collections[0])
    select(bpy.data.objects["Ball"])
    assert bpy.ops.hitscan.convert_to_colliders() == {"CANCELLED"}
    assert corner() == 1


def test_an_instancer_gets_one_collider_around_all_that_it_shows():
    convert(scatter([(0, 0, 0), (4, 0, -3)]), "ALIGNED_BOX")
    assert (height_at(2), height_at(4), height_at(2, complex=True), height_at(4, complex=True)) == (
        0.5,
        0.5,
        None,
        -2.5,
    )
    assert len(world().raycast_all(Ray((4, 0, 9), (0, 0, -1)))) == 1


def test_instances_of_an_instancer_or_a_text_carry_its_collider():
    text = add(bpy.ops.object.text_add, "Text", location=(0, 9, 0))
    text.data.body, text.data.align_x = "I", "CENTER"
    props = scatter([(0, 0, 0), (4, 0, -3)]), text, instance(kit(cube("Deep")), location=(0, -9, 0))
    colliders = [convert(prop, "SPHERE") for prop in props]
    instance(kit(*props, *colliders), "Outer", location=(20, 0, 0))
    for x, y, name in ((24, 0, "Scatter"), (20, 9.3, "Text"), (20, -9, "Instance")):
        ray = Ray((x, y, 50), (0, 0, -1))
        assert [hit.component for hit in world().raycast_all(ray)] == [f"{name}.sphere"]
        assert [type(hit.shape.shape) for hit in world().raycast_all(ray, complex=True)] == [Mesh]


def test_a_collider_stays_out_of_blenders_own_simulation():
    prop = cube()
    bpy.ops.rigidbody.object_add()
    assert convert(prop, "BOX").users_collection == (bpy.context.scene.collection,)


def test_settings_from_a_newer_format_are_left_alone(ball):
    ball.hitscan.format_version = 99
    ball.name = "Future"
    select(ball)
    assert bpy.ops.hitscan.convert_to_colliders() == {"CANCELLED"}
    assert (ball.hitscan.format_version, ball.hitscan.listed_as, corner()) == (99, "Ball", 1)


def test_a_deleted_collider_with_a_fake_user(ball):
    ball.children[0].use_fake_user = True
    select(ball.children[0])
    bpy.ops.object.delete()
    assert corner() is None


@pytest.mark.parametrize("is_reopened", [False, True])
def test_a_deleted_collider_that_something_else_points_to(ball, is_reopened, tmp_path):
    collider = link("Other")["target"] = ball.children[0]
    assert corner() == 1
    select(collider)
    bpy.ops.object.delete()
    if is_reopened:
        bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "deleted.blend")))
    assert (corner(), len(bpy.data.objects["Ball"].hitscan.colliders)) == (None, 0)


def test_deleting_a_prop_whose_colliders_are_hidden(ball):
    bpy.context.scene.hitscan.show_colliders = False
    select(ball)
    bpy.ops.object.delete()
    assert (world().bodies, len(bpy.context.scene.objects)) == ((), 0)


def test_a_prop_that_a_script_appends_brings_its_colliders(ball, tmp_path):
    bpy.data.libraries.write(str(tmp_path / "kit.blend"), {ball})
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(tmp_path / "kit.blend")) as (_, appended):
        appended.objects = ["Ball"]
    bpy.context.collection.objects.link(appended.objects[0])
    assert corner() == 1
