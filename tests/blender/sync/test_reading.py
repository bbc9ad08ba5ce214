"""Any evaluated scene reads as Blender itself sees it."""

import math

import bpy
import pytest
from mathutils import Matrix, Quaternion, Vector
from pytest import approx

from hitscan.core import Box, InputError, Ray, World
from hitscan.scene.colliders.provenance import has_stale_fit
from hitscan.scene.common.triangles import triangles_of
from hitscan.scene.sync.mirror import mirror_of
from reference.scenes import (
    add,
    compare_with_blender,
    convert,
    cube,
    height_at,
    instance,
    kit,
    link,
    mesh_object,
    scatter,
    trace_down,
    world,
)


def test_modifiers_parents_and_any_scale():
    monkey = add(bpy.ops.mesh.primitive_monkey_add, "Monkey", rotation=(0.3, 0.4, 0.5))
    monkey.modifiers.new("Smooth", "SUBSURF")
    monkey.scale = (-1, 2, 0.7)
    child = cube("Child", (3, 0, 0), parent=monkey, rotation_euler=(0.5, 0, 0.5))
    child.modifiers.new("Row", "ARRAY").relative_offset_displace = (1.5, 0, 0)
    add(bpy.ops.mesh.primitive_cylinder_add, "Ngons", location=(0, 5, 0))
    assert compare_with_blender() == {"Monkey", "Child", "Ngons"}


def test_curves_text_surfaces_and_metaballs():
    add(bpy.ops.curve.primitive_bezier_circle_add, "Curve").data.bevel_depth = 0.4
    add(bpy.ops.object.text_add, "Text", location=(5, 0, 0), radius=2).data.extrude = 0.5
    add(bpy.ops.surface.primitive_nurbs_surface_sphere_add, "Surface", location=(0, 5, 0))
    add(bpy.ops.object.metaball_add, "Blob", location=(0, -5, 0))
    add(bpy.ops.curve.primitive_nurbs_path_add, "Path", location=(0, 0, 5))
    assert compare_with_blender() == {"Curve", "Text", "Surface", "Blob"}
    assert [body.item for body in world().bodies] == [-1] * 4
    assert "Path" not in str(mirror_of(bpy.context.scene).warnings)


def test_geometry_nodes_and_collection_instances_are_hit_in_place():
    scatter([(0, 0, 0), (3, 0, 1), (6, 0, 2)])
    collection = kit(cube("Part", (2, 0, 0)))
    for name, y, angle in (("Left", 10, math.pi / 2), ("Right", -10, math.pi)):
        instance(collection, name, location=(0, y, 0), rotation_euler=(0, 0, angle))
    hits = [trace_down(x, y) for x, y in ((0, 0), (3, 0), (6, 0), (0, 12), (-2, -10))]
    assert [(hit.object, hit.component, hit.item, hit.impact_point[2]) for hit in hits] == [
        ("Scatter", "Scatter", 0, approx(0.5)),
        ("Scatter", "Scatter", 1, approx(1.5)),
        ("Scatter", "Scatter", 2, approx(2.5)),
        ("Left", "Part", 0, approx(1)),
        ("Right", "Part", 0, approx(1)),
    ]
    assert compare_with_blender() == {"Scatter", "Left", "Right"}
    assert mirror_of(bpy.context.scene).warnings == []


def test_nested_and_vertex_instances():
    inner = instance(kit(cube("Deep")), "Inner", location=(0, 0, 3), scale=(1, -2, 1))
    instance(kit(inner), "Outer", location=(9, 0, 0))
    points = mesh_object("Points", [(0, 0, 0), (0, 4, 0)], [])
    points.instance_type = "VERTS"
    cube("Stamp", parent=points, scale=(0.5, 0.5, 0.5))
    assert (height_at(9, 1.9), height_at(0, 4)) == (4, 0.5)


def test_a_linked_crate_placed_100_times_is_one_tree_and_stays_linked(tmp_path):
    library = str(tmp_path / "library.blend")
    bpy.data.libraries.write(library, {kit(cube("Crate"))})
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(library, link=True) as (_, linked):
        linked.collections = ["Kit"]
    for index in range(100):
        instance(linked.collections[0], location=(3 * index, 0, 0))
    size = world().tree_statistics()
    assert (size.colliders, size.meshes, size.triangles) == (100, 1, 12)
    assert (trace_down(297).component, height_at(297)) == ("Crate", 1)
    assert all(mesh.library for mesh in bpy.data.meshes)


def test_a_cube_in_a_mirrored_object():
    mirrored = cube(scale=(-1, 1, 1))
    mirrored.data.transform(Matrix.Translation((3, 0, 0)))
    hit = world().raycast(Ray((-9, 0, 0), (1, 0, 0)))
    assert (hit.t, tuple(hit.normal), hit.back_face) == (5, (-1, 0, 0), False)


def test_the_world_is_in_metres():
    cube(location=(300, 0, 0), scale=(50, 50, 50))
    units = bpy.context.scene.unit_settings
    assert height_at(300) == 50
    units.scale_length = 0.01
    assert trace_down(3).impact_point[2] == approx(0.5, abs=1e-12)
    units.system = "NONE"
    assert height_at(300) == 50


def test_which_hidden_objects_count():
    cube("Eye", (0, 0, 0)).hide_set(True)
    cube("Monitor", (3, 0, 0), hide_viewport=True)
    excluded = kit(cube("Excluded", (6, 0, 0)))
    bpy.context.scene.collection.children.link(excluded)
    bpy.context.view_layer.layer_collection.children[0].exclude = True
    cube("Not Rendered", (9, 0, 0), hide_render=True, hide_select=True)
    cube("Wire", (12, 0, 0), display_type="WIRE")
    assert {body.name for body in world().bodies} == {"Not Rendered", "Wire"}


def test_useless_objects_get_one_warning_each():
    cube("Fine")
    mesh_object("Empty", [], [])
    mesh_object("Slivers", [(5, 0, 0), (6, 0, 0), (7, 0, 0), (5, 1, 0)], [(0, 1, 2), (0, 1, 3)])
    cube("Flat", (9, 0, 0), scale=(1, 1, 0))
    scatter([(0, 9, 0), (3, 9, 0)], name="Shrunk").scale = (0, 0, 0)
    assert mirror_of(bpy.context.scene).warnings == [
        "'Empty' is skipped: its mesh has no faces",
        "'Flat' is skipped: it has zero scale",
        "'Shrunk' is skipped: it has zero scale",
    ]
    assert (height_at(), height_at(5.1, 0.1), height_at(9)) == (1, 0, None)


def test_a_broken_object_is_an_error_until_it_is_mended():
    broken = cube("Broken")
    broken.data.attributes["position"].data.foreach_set("vector", [math.nan] * 24)
    broken.data.update()
    with pytest.raises(InputError, match="'Broken' cannot be read: vertices must be finite"):
        world()
    broken.data = cube("Far").data
    bpy.data.objects["Far"].location.x = 1e20
    with pytest.raises(InputError, match=r"^'Far' cannot be placed: .* beyond the limit"):
        world()
    bpy.data.objects["Far"].location = (5, 0, 0)
    assert (height_at(), height_at(5)) == (1, 1)


def test_another_scene_has_a_world_of_its_own():
    cube()
    other = bpy.data.scenes.new("Other")
    moved = link("Moved", bpy.data.objects["Cube"].data)
    other.collection.objects.link(moved)
    assert [body.name for body in other.hitscan.world().bodies] == ["Moved"]
    moved.location.z = 5
    assert other.hitscan.world().trace((0, 0, 9), (0, 0, 0)).distance == 3
    assert height_at() == 6


def test_the_core_takes_mathutils_values():
    assert bpy.context.scene.hitscan.core.World is World
    traced = World()
    traced.add(
        Box(Vector((1, 2, 3))),
        position=Vector((0, 0, 1)),
        rotation=Quaternion((0, 0, 1), math.pi / 2),
    )
    traced.add(Box((1, 1, 1)), matrix=Matrix.Translation((0, 9, 0)) @ Matrix.Scale(2, 4))
    assert traced.trace(Vector((-5, 0, 0)), Vector((5, 0, 0))).distance == approx(3)
    assert traced.raycast(Ray(Vector((-5, 9, 0)), Vector((1, 0, 0)))).t == 3
    assert list(traced.trace_batch([Vector((-5, 9, 0))], Vector((5, 9, 0))).distance) == [3]


def test_nodes_that_instance_their_own_mesh_and_keep_it():
    """Its own body is then made of just what its instances are."""
    made = scatter([])
    made.data = cube(location=(9, 9, 9)).data
    tree = made.modifiers[0].node_group
    nodes, join = tree.nodes, tree.nodes.new("GeometryNodeJoinGeometry")
    given, place = nodes["Group Input"].outputs[0], nodes["Instance on Points"]
    tree.links.new(given, place.inputs["Instance"])
    for part in (given, place.outputs[0]):
        tree.links.new(part, join.inputs[0])
    tree.links.new(join.outputs[0], nodes["Group Output"].inputs[0])
    assert [body.item for body in world().bodies if body.name == "Scatter"] == [*range(-1, 8)]
    made.location.z = 5
    assert height_at(1.5, 1.5) == 7


def test_a_mesh_that_is_being_edited_is_read_as_it_was_before():
    prop = cube()
    convert(prop, "BOX")
    prop.data.polygons[2].material_index = 1
    before = triangles_of(prop.data)
    bpy.ops.object.mode_set(mode="EDIT")
    assert triangles_of(prop.data).digest() == before.digest()
    assert not has_stale_fit(prop)
