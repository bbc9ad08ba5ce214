"""Adopting the colliders that were made for Unreal and Godot."""

import os
import subprocess
import sys
from pathlib import Path

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Euler, Matrix
from pytest import approx

import hitscan
from hitscan.core import Box, Capsule, Hull, Mesh, Sphere
from hitscan.scene.colliders.imported.adoption import adopt, adoptable
from reference import shapes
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
    select,
    trace_down,
    world,
)

MESH = bpy.ops.mesh
TURN = (0.4, -0.7, 1.1)


def ball(name, segments=32, rings=16, **options):
    return add(MESH.primitive_uv_sphere_add, name, segments=segments, ring_count=rings, **options)


def pill(name, segments=32, rings=17, **options):
    """Of radius about 1 and half-height 2."""
    made = ball(name, segments, rings, **options)
    for vertex in made.data.vertices:
        vertex.co.z += np.sign(round(vertex.co.z, 4))
    return made


def boxes(name, *centres, split=False):
    vertices, triangles = shapes.cube()
    points = np.vstack([vertices + centre for centre in centres])
    faces = np.vstack([triangles + 8 * index for index in range(len(centres))])
    if split:
        points, faces = points[faces].reshape(-1, 3), np.arange(faces.size).reshape(-1, 3)
    return mesh_object(name, points, faces)


def hidden_collection(*objects):
    collection = kit(*objects)
    bpy.context.scene.collection.children.link(collection)
    bpy.context.view_layer.layer_collection.children[collection.name].exclude = True


def shapes_of(name):
    return [each.shape for body in world().bodies if body.name == name for each in body.shapes]


def kinds_of(name):
    return [type(shape) for shape in shapes_of(name)]


def contents():
    return sorted(bpy.data.objects.keys()), sorted(bpy.data.meshes.keys())


def in_world(source):
    bpy.context.view_layer.update()
    points = np.array([(source.matrix_world @ vertex.co)[:] for vertex in source.data.vertices])
    return points * bpy.context.scene.unit_settings.scale_length


def assert_on_surface(points, tolerance=1e-3):
    """Traces towards the middle of the points stop at them."""
    centre = points.mean(axis=0)
    assert world().trace_batch(2 * points - centre, centre).time == approx(0.5, abs=tolerance)


MAKERS = {"UBX": (cube, Box), "USP": (ball, Sphere), "UCP": (pill, Capsule), "UCX": (ball, Hull)}


@pytest.mark.parametrize("prefix", MAKERS)
@pytest.mark.parametrize("parented", [False, True])
@pytest.mark.parametrize(("unit", "scale"), [(1, (1, 1, 1)), (0.01, (-2, 1, 3))])
def test_a_collider_takes_the_place_of_unreals_mesh(prefix, parented, unit, scale):
    bpy.context.scene.unit_settings.scale_length = unit
    prop = cube("SM_Rock_2", (1, 2, 3), rotation_euler=(1, 2, 3), scale=scale)
    make, kind = MAKERS[prefix]
    source = make(f"{prefix}_SM_Rock_2_00", location=(4, 0, 1))
    if parented:
        source.parent = prop
    else:
        source.rotation_euler, source.scale = TURN, scale
    points = in_world(source)
    assert adoptable(bpy.context.scene) == [source]

    result = adopt(None)
    assert (result.props, result.colliders, result.warnings) == ([prop], [*prop.children], [])
    assert (kinds_of("SM_Rock_2"), len(world().bodies)) == ([kind], 1)
    if prefix == "UCP" and scale != (1, 1, 1):  # it stays a capsule, around the stretched mesh
        tips = points[np.argsort(-np.linalg.norm(points - points.mean(axis=0), axis=1))[:2]]
        assert_on_surface(tips, 1e-2)
        gaps = world().nearest_point_batch(points).distance
        assert gaps.max() < 1e-2 * np.ptp(points, axis=0).max()
    else:
        assert_on_surface(points, 1e-2 if prefix in {"USP", "UCP"} else 1e-4)
    before = contents()
    assert [len(each) for each in before] == [2, 2]
    again = adopt(None)
    assert (again.colliders, again.warnings, contents()) == ([], [], before)
    assert not adoptable(bpy.context.scene)


@pytest.mark.parametrize("prefix", MAKERS)
def test_shear_keeps_its_place(prefix):
    prop, source = cube("Rock", scale=(2, 1, 1)), MAKERS[prefix][0](f"{prefix}_Rock")
    source.parent, source.rotation_euler = prop, TURN
    points = in_world(source)
    warnings = adopt(None).warnings
    assert kinds_of("Rock") == [Sphere if prefix == "USP" else Hull]
    assert any("become a hull" in each for each in warnings) == (prefix in {"UBX", "UCP"})
    assert_on_surface(points)


@pytest.mark.parametrize(
    "make",
    [
        lambda name: ball(name, 8, 4),
        lambda name: ball(name, 5, 3),
        lambda name: ball(name, 3, 4),
        lambda name: add(MESH.primitive_ico_sphere_add, name, subdivisions=1),
        lambda name: add(MESH.primitive_ico_sphere_add, name, subdivisions=4),
    ],
)
def test_spheres_of_any_tessellation(make):
    cube("Rock")
    make("USP_Rock").data.transform(Matrix.Translation((5, 0, 0)) @ Matrix.Scale(2, 4))
    assert not adopt(None).warnings
    assert (shapes_of("Rock")[0].radius, height_at(5)) == approx((2, 2), abs=1e-3)


@pytest.mark.parametrize(("segments", "rings"), [(3, 4), (8, 6), (7, 9), (64, 32)])
def test_capsules_of_any_tessellation_with_their_turn_applied(segments, rings):
    cube("Rock")
    source = pill("UCP_Rock", segments, rings)
    source.data.transform(Euler(TURN).to_matrix().to_4x4())
    poles = np.array([(0, 0, 2), (0, 0, -2)]) @ np.array(Euler(TURN).to_matrix()).T
    assert not adopt(None).warnings
    [capsule] = shapes_of("Rock")
    assert (capsule.radius, capsule.half_height) == approx((1, 2), abs=0.02)
    assert_on_surface(poles)


def test_a_box_may_be_subdivided_thin_and_turned_in_its_mesh():
    cube("Plank")
    source = cube("UBX_Plank")
    edited = bmesh.new()
    edited.from_mesh(source.data)
    bmesh.ops.subdivide_edges(edited, edges=edited.edges, cuts=2, use_grid_fill=True)
    edited.to_mesh(source.data)
    source.data.transform(Matrix.LocRotScale((30, 0, 0), Euler(TURN), (5, 1, 0.004)))
    assert not adopt(None).warnings
    assert sorted(shapes_of("Plank")[0].half_extents) == approx([0.004, 1, 5], abs=1e-4)


def test_misshapen_meshes_are_warned_of_and_kept():
    for name in "ABCDE":
        cube(name, (0, 50, 0))
    cube("UBX_A").data.vertices[7].co.z = 1.1
    add(MESH.primitive_cone_add, "USP_B", location=(10, 0, 0), depth=5)
    add(MESH.primitive_cylinder_add, "UCP_C", location=(20, 0, 0), depth=8)
    add(MESH.primitive_torus_add, "UCX_D", location=(30, 0, 0))
    add(MESH.primitive_plane_add, "UBX_E", location=(40, 0, 0))
    warnings = "\n".join(adopt(None).warnings)
    for words in (
        "A' is not a true box",
        "B' is not a sphere",
        "C' is not a caps",
        "D' is not conv",
    ):
        assert words in warnings
    assert [kinds_of(name) for name in "ABCDE"] == [[Hull], [Hull], [Capsule], [Hull], [Hull]]
    assert (height_at(0.999, 0.999), height_at(30), height_at(40)) == approx(
        (1.1, 0.25, 0), abs=1e-3
    )
    assert (len(world().bodies), len(bpy.data.objects), adopt(None).colliders) == (5, 15, [])


@pytest.mark.parametrize("split", [False, True])
@pytest.mark.parametrize(("prefix", "kind"), [("UCX", Hull), ("UBX", Box)])
@pytest.mark.parametrize("beside", [(4, 0, -2), (2, 0, -2), (2, 0, 0)])
def test_loose_pieces_are_a_shape_each_even_where_they_touch(beside, prefix, kind, split):
    cube("Steps")
    boxes(f"{prefix}_Steps", (0, 0, 0), beside, split=split)
    assert not adopt(None).warnings
    assert (kinds_of("Steps"), height_at(), height_at(beside[0])) == (
        [kind, kind],
        1,
        beside[2] + 1,
    )


@pytest.mark.parametrize("how", ["eye", "disabled", "excluded", "prop too"])
def test_hidden_meshes_are_read_where_they_are_with_their_modifiers(how, tmp_path):
    prop, source = cube("Gate"), boxes("UCX_Gate", (3, 0, 0))
    source.modifiers.new("Mirror", "MIRROR")
    source.parent = prop
    if how == "eye":
        source.hide_set(True)
    elif how == "disabled":
        source.hide_viewport = True
    else:
        hidden_collection(source)
    prop.hide_viewport = how == "prop too"
    prop.location.z, prop.scale.z = 5, 2
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "a.blend")))
    prop, source = bpy.data.objects["Gate"], bpy.data.objects["UCX_Gate"]
    homes = source.users_collection
    assert adopt(None).warnings == [
        "'UCX_Gate' is adopted, but kept hidden, since it has modifiers"
    ]
    assert (prop.hide_viewport, source.users_collection) == (how == "prop too", homes)
    prop.hide_viewport = False
    assert (height_at(-3), height_at(), height_at(3), len(world().bodies)) == (7, None, 7, 1)


def test_names_that_could_mean_two_meshes():
    places = {"SM_Wall": 0, "SM_Wall_01": 10, "SM_Wall_02": 20, "Door": 30, "Door.001": 40}
    for name, x in places.items():
        cube(name, (x, 0, 0))
    meant = {
        "UCX_SM_Wall_01": "SM_Wall_01",
        "UCX_SM_Wall_02": "SM_Wall",
        "ucx_sm_wall_02_00": "SM_Wall_02",
        "UCX_Door_00": "Door",
        "UCX_Door_00.001": "Door",
        "UCX_Door_00.002": "Door.001",
    }
    for name, prop in meant.items():
        cube(name, (places[prop], 0, 0))["was"] = name
    parented = cube("UCX_Door_01", (-10, 0, 0), parent=bpy.data.objects["Door.001"])
    parented["was"], meant["UCX_Door_01"] = "UCX_Door_01", "Door.001"
    assert {each["was"]: each.parent.name for each in adopt(None).colliders} == meant


def test_a_name_that_blender_has_cut_short():
    prop = cube("SM_" + "Balustrade" * 30)
    for number in range(7):
        cube(f"UCX_{prop.name}_0{number}")
    assert [each.parent for each in adopt(None).colliders] == [prop] * 7


def test_only_what_is_given_is_adopted_and_a_shared_mesh_goes_with_its_last_user():
    first, second = cube("A"), cube("B", (9, 0, 0))
    convert(first, "SPHERE")
    shared = cube("UBX_A_00", (0, 3, 0)).data
    link("UBX_A_01", shared, location=(0, 6, 0))
    other, lost = link("UBX_B", shared, location=(9, 3, 0)), cube("UCX_Nobody", (20, 0, 0))
    result = adopt([first])
    assert (result.props, result.warnings, kinds_of("A")) == ([first], [], [Sphere, Box, Box])
    assert (adoptable(bpy.context.scene), shared.users) == ([other], 1)
    result = adopt(iter([other, lost]))
    assert (result.props, height_at(9, 3), trace_down(20).object) == ([second], 1, "UCX_Nobody")
    assert result.warnings == ["'UCX_Nobody' is left alone: its render mesh is not in the scene"]
    assert all(mesh.users for mesh in bpy.data.meshes)


def test_a_collider_under_a_renamed_mesh():
    cube("UCX_Old", (5, 0, 0), parent=cube("New"))
    adopt(None)
    assert trace_down(5).object == "New"


def test_nothing_of_the_artists_is_lost():
    prop = cube("Crate")
    plain, holder, cutter, moving = (cube(f"UCX_Crate_0{n}", (0, 3 * n, 0)) for n in range(4))
    plain["surface"] = {"sound": "wood"}
    plain.data.materials.append(bpy.data.materials.new("Oak"))
    cube("UCX_Crate_04", (0, -3, 0), parent=plain)
    lamp = cube("Lamp", (7, 0, 0), parent=holder)
    prop.modifiers.new("Cut", "BOOLEAN").object = cutter
    moving.keyframe_insert("location")
    result = adopt(None)
    [heir] = (each for each in result.colliders if "surface" in each)
    assert (heir["surface"]["sound"], heir.material_slots[0].name) == ("wood", "Oak")
    assert [each.split(", since ")[1] for each in result.warnings] == [
        "'Lamp' depends on it",
        "'Crate' depends on it",
        "it has animation",
    ]
    assert {each for each in bpy.data.objects if "UCX" in each.name} == {holder, cutter, moving}
    assert (lamp.parent, prop.modifiers[0].object, height_at(7, 3)) == (holder, cutter, 1)
    assert sorted(body.name for body in world().bodies) == ["Crate", "Lamp"]
    assert all(each.hide_render for each in (holder, cutter, moving))


def test_bad_objects_do_not_stop_the_rest():
    for name in ("Hollow", "Broken", "Flat", "Edited", "Good"):
        cube(name, scale=(1, 1, name != "Flat"))
    mesh_object("UCX_Hollow", [], [])
    cube("UBX_Broken").data.vertices[0].co.x = float("nan")
    cube("UBX_Flat")
    cube("UBX_Good")
    select(cube("UBX_Edited"))
    bpy.ops.object.mode_set(mode="EDIT")
    result = adopt(None)
    assert [prop.name for prop in result.props] == ["Good"]
    causes = ("no vertices", "must be finite", "scaled to nothing", "being edited")
    assert all(cause in line for cause, line in zip(causes, result.warnings, strict=True))
    assert len(bpy.data.objects) == 10


def test_an_instanced_collection_is_adopted_unless_it_is_linked(tmp_path):
    collection = kit(cube("Crate"), cube("UBX_Crate", (0, 0, 3)))
    bpy.data.libraries.write(str(tmp_path / "kit.blend"), {collection})
    instance(collection, location=(9, 0, 0))
    adopt(None)
    assert (height_at(), height_at(9), trace_down(9).component) == (None, 4, "Crate.box")

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(tmp_path / "kit.blend"), link=True) as (_, linked):
        linked.collections = ["Kit"]
    instance(linked.collections[0])
    cube("UCX_Crate_01")
    before = contents()
    assert not adoptable(bpy.context.scene)
    assert adopt(None).warnings == [
        "'UCX_Crate_01' is left alone: its prop 'Crate' is linked: adopt it in its own file",
        "'UBX_Crate' is left alone: it is linked: adopt it in its own file",
    ]
    assert contents() == before
    assert not bpy.data.objects["UBX_Crate"].visible_get()


@pytest.mark.parametrize("unit", [1, 0.01])
def test_an_fbx_round_trip(unit, tmp_path):
    bpy.context.scene.unit_settings.scale_length = unit
    prop = add(MESH.primitive_monkey_add, "SM_Idol_01", location=(1, 2, 3), rotation=TURN)
    points = []
    for index, (prefix, (make, _)) in enumerate(MAKERS.items()):
        source = make(f"{prefix}_SM_Idol_01_0{index}", location=(20 * index, 0, 0))
        source.parent, source.rotation_euler = prop if index % 2 else None, (index, 0.5, 0)
        points.append(in_world(source))
    bpy.ops.export_scene.fbx(filepath=str(tmp_path / "idol.fbx"), use_triangles=True)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.import_scene.fbx(filepath=str(tmp_path / "idol.fbx"))
    assert not adopt(None).warnings
    assert (set(kinds_of("SM_Idol_01")), len(world().bodies)) == ({Box, Sphere, Capsule, Hull}, 1)
    for each in points:
        assert_on_surface(each, 1e-2)


@pytest.mark.parametrize(("suffix", "kind"), [("-col", Mesh), ("-convcol", Hull), ("-rigid", Hull)])
def test_godots_visible_meshes_stay_and_gain_a_collider(suffix, kind):
    prop = add(MESH.primitive_torus_add, f"Ring{suffix}.001")
    prop.scale = (-2, 2, 4)
    assert adoptable(bpy.context.scene) == [prop]
    result = adopt(None)
    assert (result.props, result.warnings, kinds_of(prop.name)) == ([prop], [], [kind])
    assert (height_at(), height_at(2), trace_down(2).back_face) == (
        None if kind is Mesh else 1,
        1,
        False,
    )
    assert (prop.visible_get(), prop.hide_render, adopt(None).colliders) == (True, False, [])


def test_a_name_that_is_godots_by_accident_hides_nothing():
    walls = [cube(name) for name in ("Wall_col_01", "Wall-column", "Protocol", "A-colonly-old")]
    link("Marker-colonly")
    result = adopt(None)
    assert (result.props, len(result.warnings)) == (walls[:1], 1)
    assert "'Wall_col_01' gets a collider for its name" in result.warnings[0]
    assert all(each.visible_get() and not each.hide_render for each in walls)


def test_godots_collision_meshes_belong_to_their_parent():
    prop = cube("House", scale=(1, 1, 2))
    outer = boxes("Fence-colonly", (4, 0, 0), (8, 0, 0))
    inner = boxes("Hedge-convcolonly", (6, 5, 0))
    outer.parent, inner.parent = prop, outer
    assert adopt([prop]).props == [prop]
    assert (kinds_of("House"), len(bpy.data.objects)) == ([Mesh, Hull], 3)
    assert (height_at(4), height_at(6), height_at(6, 5)) == (2, None, 2)


@pytest.mark.parametrize("hidden", [False, True])
def test_godots_collision_mesh_with_no_parent_gets_an_empty(hidden):
    source = cube("Barrier-colonly", (5, 0, 1), rotation_euler=TURN, scale=(-1, 2, 3))
    points = in_world(source)
    if hidden:
        hidden_collection(source)
    [prop] = adopt([source]).props
    assert (prop.name, prop.type, kinds_of("Barrier")) == ("Barrier", "EMPTY", [Mesh])
    assert_on_surface(points)


def test_a_collision_mesh_on_a_bone_follows_it():
    rig = add(bpy.ops.object.armature_add, "Rig", location=(5, 0, 0))
    rig.scale, rig.pose.bones[0].location = (2, 2, 2), (1, 0, 0)
    source = cube("Head-convcolonly", parent=rig, parent_type="BONE", parent_bone="Bone")
    points = in_world(source)
    assert not adopt(None).warnings
    assert_on_surface(points)
    rig.pose.bones[0].location.x = 3
    assert_on_surface(points + (4, 0, 0))


def test_looking_for_what_to_adopt_loads_no_core_and_writes_nothing():
    script = """if True:
        import os, sys, bpy, hitscan
        hitscan.register()
        from hitscan.scene.colliders.imported.adoption import adoptable
        bpy.data.objects["Cube"].name = "Cube-col"
        found = [each.name for each in adoptable(bpy.context.scene)]
        written = any(each.is_property_set("hitscan") for each in bpy.data.objects)
        print(found, written, "hitscan.core" in sys.modules, "numba" in sys.modules, flush=True)
        os._exit(0)
    """
    environment = {**os.environ, "PYTHONPATH": str(Path(hitscan.__file__).parents[1])}
    said = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert "['Cube-col'] False False False" in said
