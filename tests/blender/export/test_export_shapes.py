"""Colliders arrive in each engine as the shapes that traces hit."""

import math

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from pytest import approx

from hitscan.core import Box, Capsule, Cylinder, Hull, Mesh, Sphere
from hitscan.formats.export.unity_script import UNITY_SCRIPT
from reference import engines, shapes
from reference.export_scenes import surface
from reference.exports import (
    assert_matches_scene,
    attach_collider,
    bounds,
    each_engine,
    each_tree_engine,
    export,
    export_and_import,
)
from reference.jointed_scenes import ragdoll
from reference.scenes import add, convert, cube, instance, kit, link, select

TURN = (0.8, 0.2, -0.5, 0.3)
ROCK = np.random.default_rng(2).normal(0, 0.5, (30, 3))
KEPT = {
    "UNREAL": ["Box", "Capsule", "Hull", "Hull", "Sphere"],
    "GODOT": ["Box", "Capsule", "Hull", "Hull", "Sphere"],
    "UNITY": ["Box", "Capsule", "Hull", "Hull", "Sphere"],
    "USD": ["Box", "Capsule", "Cylinder", "Hull", "Sphere"],
}


@pytest.fixture
def prop():
    """A monkey with one collider of each convex kind, each turned and off centre."""
    made = add(bpy.ops.mesh.primitive_monkey_add, "Prop", location=(3, -2, 1), rotation=(1, 2, 3))
    solids = Box((0.3, 0.5, 0.9)), Sphere(0.6), Capsule(0.4, 1.1), Cylinder(0.5, 0.8), Hull(ROCK)
    for place, shape in enumerate(solids):
        attach_collider(made, shape.at((2 * place - 4, 0.5, -0.2), TURN))
    return made


@each_engine
@pytest.mark.parametrize("scale", [(1, 1, 1), (1.5, 1.5, 1.5), (1, -1, 1)])
def test_every_kind_under_even_and_mirrored_scale(engine, scale, prop, tmp_path):
    prop.scale = scale
    result = export_and_import(engine, tmp_path, pivot="WORLD")
    assert result.kinds == KEPT[engine]
    assert_matches_scene(result)


@each_engine
def test_what_a_primitive_cannot_hold_becomes_a_hull(engine, prop, tmp_path):
    prop.scale = (-1.5, 1, 0.7)
    result = export_and_import(engine, tmp_path, pivot="WORLD")
    assert result.kinds == ["Capsule", *["Hull"] * 4]  # a capsule stays a capsule
    assert_matches_scene(result, 0.06)


@each_engine
def test_a_box_and_a_cylinder_hold_scale_along_their_own_axes(engine, tmp_path):
    prop = cube(rotation_euler=(0.3, 0.2, 1))
    attach_collider(prop, Box((1, 2, 0.01)).at())
    attach_collider(prop, Cylinder(0.5, 1).at((3, 0, 0)))
    prop.scale = (2, 2, 3)
    result = export_and_import(engine, tmp_path, pivot="WORLD")
    assert result.kinds == ["Box", "Cylinder" if engine == "USD" else "Hull"]
    assert_matches_scene(result)


@each_engine
@pytest.mark.parametrize(("scale", "kind"), [((2, 2, 2), "Box"), ((2, 1, 1), "Hull")])
def test_a_turned_plank_under_a_scaled_parent(engine, scale, kind, tmp_path):
    parent = link("Parent")
    plank = cube("Plank", parent=parent, rotation_euler=(0, 0, math.radians(30)))
    plank.scale = (2, 0.3, 0.1)
    convert(plank, "BOX")
    parent.scale = scale
    result = export_and_import(engine, tmp_path)
    assert result.kinds == [kind]
    assert_matches_scene(result)


@each_engine
@pytest.mark.parametrize("unit", [1, 0.01])
def test_a_metre_cube_scaled_2_in_z_is_2_metres_tall_at_any_unit_scale(engine, unit, tmp_path):
    bpy.context.scene.unit_settings.scale_length = unit
    prop = add(bpy.ops.mesh.primitive_cube_add, "Cube", location=(5 / unit, 0, 0))
    prop.data.transform(Matrix.Scale(1 / unit / prop.dimensions.x, 4))
    convert(prop, "HULL")
    prop.scale.z = 2
    result = export_and_import(engine, tmp_path)
    [hull] = (each.placed for each in result.colliders)
    wanted = approx(np.array([(-0.5, -0.5, -1), (0.5, 0.5, 1)]), abs=1e-5)
    assert bounds(result.corners) == wanted
    assert bounds([engines.apply_matrix(hull.matrix, hull.shape.vertices)]) == wanted
    if engine != "USD":  # in the file's own numbers, with no scale on any node
        scene = engines.read_with_assimp(tmp_path / f"Cube{engines.SUFFIXES[engine]}")
        heights = [np.ptp(mesh.corners) for mesh in scene.meshes]
        assert heights == approx(
            [200 if engine == "UNREAL" else 2] * (1 if engine == "GODOT" else 2)
        )
        assert all(np.allclose(node.matrix, np.eye(4), atol=1e-5) for node in scene.nodes)


@pytest.mark.parametrize("engine", ["UNREAL", "GODOT", "UNITY"])
def test_a_hull_over_the_limit_is_reduced_and_still_encloses(engine, rng, tmp_path):
    points = shapes.directions(600, rng)
    attach_collider(cube(), Hull(points).at())
    [hull] = (each.placed for each in export_and_import(engine, tmp_path).colliders)
    normals, offsets = hull.shape.planes
    heights = engines.apply_matrix(np.linalg.inv(hull.matrix), points) @ normals.T - offsets
    assert heights.max() < 1e-4
    assert np.linalg.norm(hull.shape.vertices, axis=1).max() < 1.2


def test_a_capsule_of_no_length_is_a_sphere(tmp_path):
    attach_collider(cube(), Capsule(1, 1.00001).at(rotation=TURN))
    [collider] = export_and_import("UNREAL", tmp_path).colliders
    assert (collider.name, collider.placed.shape.radius) == ("USP_Cube_00", approx(1, abs=1e-4))


def test_boxes_near_gimbal_lock_keep_their_rotation_in_fbx(tmp_path):
    prop = cube()
    for place, offset in enumerate([0, 1e-7, 3e-6, 1e-5, 5e-5, 1e-4, 1e-3]):
        collider = attach_collider(prop, Box((1, 0.2, 0.5)).at((3 * place, 0, 0)))
        collider.rotation_euler = (0.7, 0, 0)
        collider.matrix_basis @= Matrix.Rotation(math.pi / 2 - offset, 4, "Z") @ Matrix.Rotation(
            1, 4, "X"
        )
        collider.matrix_basis = Matrix.Rotation(-0.7, 4, "X") @ collider.matrix_basis
    assert_matches_scene(export_and_import("UNITY", tmp_path), 1e-4)


def test_godots_own_capsules_and_cylinders(prop, tmp_path):
    result = export_and_import("GODOT", tmp_path, pivot="WORLD", round_shapes="GODOT")
    assert result.kinds == KEPT["USD"]
    assert_matches_scene(result)


def test_capsules_and_cylinders_as_omi_specifies_them(prop, tmp_path):
    path = export("GODOT", tmp_path, round_shapes="OMI")["Prop"]
    engines.validate(path)
    listed = engines.gltf_document(path)["extensions"]["OMI_physics_shape"]["shapes"]
    sizes = {each["type"]: each[each["type"]] for each in listed}
    radii = "radiusTop", "radiusBottom", "radius"
    assert sizes["capsule"] == approx({"height": 1.4} | dict.fromkeys(radii, 0.4))
    assert sizes["cylinder"] == approx({"height": 1.6} | dict.fromkeys(radii, 0.5))


def test_capsules_and_cylinders_as_hulls(prop, tmp_path):
    result = export_and_import("GODOT", tmp_path, pivot="WORLD", round_shapes="HULL")
    assert result.kinds == ["Box", "Hull", "Hull", "Hull", "Sphere"]
    assert_matches_scene(result, 0.05)


@each_tree_engine
@pytest.mark.parametrize("has_collider", [True, False])
def test_triangles_keep_their_hollows(engine, has_collider, tmp_path):
    ring = add(bpy.ops.mesh.primitive_torus_add, "Ring", major_segments=12, minor_segments=6)
    if has_collider:
        convert(ring, "MESH")
    ring.scale = (-1, 1.2, 3)
    result = export_and_import(engine, tmp_path)
    assert result.kinds == ["Mesh"]
    assert_matches_scene(result)


def test_unreal_says_what_it_cannot_take(command, tmp_path):
    convert(add(bpy.ops.mesh.primitive_torus_add, "Ring"), "MESH")
    cube("Bare")
    cube("Zone").hitscan.profile = "Trigger"
    attach_collider(bpy.data.objects["Zone"], Sphere(1).at())
    sensor = cube("Sensor", parent=bpy.data.objects["Ring"])
    attach_collider(sensor, Sphere(1).at())
    sensor.hitscan.profile = "OverlapAll"
    bpy.ops.wm.save_mainfile(filepath=str(tmp_path / "in.blend"))
    status, _, said = command(
        "export", tmp_path / "in.blend", "--engine", "unreal", "--out", tmp_path
    )
    kinds = {path.stem: engines.unreal(path).kinds for path in tmp_path.glob("*.fbx")}
    assert (status, kinds) == (0, {"Ring": ["Hull"], "Bare": [], "Zone": ["Sphere"]})
    assert "'Ring.mesh' is exported as its convex hull" in said
    assert "Use Complex Collision As Simple for 'Bare'" in said
    assert "'Zone' is a trigger" in said
    assert "'Sensor.sphere' is left out of 'Ring'" in said


@each_tree_engine
def test_complexity_profiles_and_match_unreal_choose_the_shapes(engine, tmp_path):
    root = cube("Root")
    for name in ("Exact", "Ghost"):
        attach_collider(cube(name, parent=root), Sphere(1).at())
    bpy.data.objects["Exact"].hitscan.complexity = "COMPLEX_AS_SIMPLE"
    bpy.data.objects["Ghost"].hitscan.profile = "NoCollision"
    bpy.context.scene.hitscan.match_unreal = True
    result = export_and_import(engine, tmp_path)
    assert [(each.body, type(each.placed.shape)) for each in result.colliders] == [("Exact", Mesh)]
    assert len(result.meshes) == 3


@each_tree_engine
def test_triggers(engine, tmp_path):
    root = cube("Root")
    for profile in ("Trigger", "OverlapAll", "UI", "OverlapOnlyPawn", "InvisibleWall"):
        cube(profile, parent=root).hitscan.profile = profile
    pad, zone = cube("Pad"), cube("Zone")
    zone.hitscan.profile = "Trigger"
    instance(kit(pad, zone), "Both", parent=root)
    triggers = {
        each.body for each in export_and_import(engine, tmp_path).colliders if each.is_trigger
    }
    assert triggers == {"Trigger", "OverlapAll", "UI", "Both_trigger"}


@each_tree_engine
def test_physical_materials_of_colliders_props_and_faces(engine, tmp_path):
    prop = cube("Prop")
    prop.active_material = surface("Wood", 0.5, 0.1)
    attach_collider(prop, Box((1, 1, 1)).at())
    attach_collider(prop, Sphere(1).at()).hitscan.material = surface("Rubber", 1.2, 0.9)
    floor = cube("Floor", parent=prop)
    for material in (surface("Ice", 0.05, 0), surface("Mud", 0.9, 0), surface("Sleet", 0.05, 0)):
        floor.data.materials.append(material)
    floor.data.polygons[0].material_index, floor.data.polygons[1].material_index = 1, 2
    found = [
        (
            type(shape := each.placed.shape).__name__,
            len(getattr(shape, "triangles", ())),
            *each.friction_and_restitution,
        )
        for each in export_and_import(engine, tmp_path).colliders
    ]
    wanted = [
        ("Box", 12, 0.5, 0.1),
        ("Mesh", 2, 0.9, 0),
        ("Mesh", 10, 0.05, 0),
        ("Sphere", 0, 1.2, 0.9),
    ]
    assert sorted(found) == [approx(each) for each in wanted]


@each_tree_engine
def test_a_welded_childs_shapes_are_its_parents(engine, tmp_path):
    body = cube("Body")
    for name in ("Handle", "Lid"):
        convert(cube(name, (0, 2, 0), parent=body), "BOX")
    bpy.data.objects["Handle"].hitscan.weld = True
    assert sorted(each.body for each in export_and_import(engine, tmp_path).colliders) == [
        "Body",
        "Body",
        "Lid",
    ]


@each_tree_engine
def test_one_file_holds_many_placed_assets_that_share_their_shapes(engine, tmp_path):
    crate = add(bpy.ops.mesh.primitive_monkey_add, "Crate")
    crate.active_material = bpy.data.materials.new("Wood")
    attach_collider(crate, Hull(ROCK).at())
    attach_collider(crate, Box((0.2, 0.4, 0.6)).at((1, 0, 0), TURN))
    for place in range(1, 5):
        select(crate)
        bpy.ops.object.duplicate(linked=place % 2 == 0)
        copy = bpy.context.object
        copy.location, copy.rotation_euler = (4 * place, 1, 0), (place, 0.3, 2 * place)
    copy.scale = (2, 2, 2)
    result = export_and_import(engine, tmp_path, single_file=True)
    assert result.kinds == ["Box"] * 5 + ["Hull"] * 5
    assert (result.origins["Crate_002"], [m.material for m in result.meshes]) == (
        approx((8, 1, 0)),
        ["Wood"] * 5,
    )
    assert_matches_scene(result)
    if engine == "GODOT":
        document = engines.gltf_document(tmp_path / "Scene.glb")
        kinds = sorted(
            each["type"] for each in document["extensions"]["OMI_physics_shape"]["shapes"]
        )
        assert (kinds, len(document["meshes"])) == (["box", "box", "convex"], 2)


def test_usd_prims_are_edited_apart_from_their_siblings(tmp_path):
    """A stage goes through a prim's siblings at each edit, so a level would take quadratic time."""
    for place in range(30):
        attach_collider(cube(f"Crate{place}", (3 * place, 0, 0)), Hull(ROCK).at())
    export("USD", tmp_path / "first", single_file=True)  # this makes pxr importable
    from pxr import Tf, Usd

    sizes = []

    def count_crates(_, stage):
        if stage:  # there is none while a stage is being opened
            sizes.append(sum("Crate" in each.GetName() for each in stage.TraverseAll()))

    listener = Tf.Notice.RegisterGlobally(Usd.Notice.ObjectsChanged, count_crates)
    try:
        result = export_and_import("USD", tmp_path, single_file=True)
    finally:
        listener.Revoke()
    assert result.kinds == ["Hull"] * 30
    assert max(sizes) <= 1


def test_unitys_script_reads_the_properties_that_are_written(prop, tmp_path):
    prop.hitscan.body.motion = "DYNAMIC"
    prop.parent = ragdoll(droop=90)
    scene = engines.read_with_assimp(export("UNITY", tmp_path)["Hero"])
    written = {
        name for node in scene.nodes for name in node.properties if name.startswith("hitscan")
    }
    script = (tmp_path / "Editor" / UNITY_SCRIPT.name).read_text()
    assert written == {each for each in script.split('"') if each.startswith("hitscan")} != set()
