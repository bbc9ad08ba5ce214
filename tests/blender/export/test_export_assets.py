"""What an asset is, where it sits in its file, and what survives of how it looks."""

import math

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from pytest import approx

from hitscan.core import Box, Sphere
from reference import engines
from reference.exports import (
    assert_matches_scene,
    attach_collider,
    bounds,
    each_engine,
    each_tree_engine,
    export,
    export_and_import,
)
from reference.scenes import (
    add,
    convert,
    cube,
    instance,
    kit,
    link,
    mesh_object,
    save,
    scatter,
    select,
)


@pytest.fixture
def chest():
    """A body, and on a hinge a lid, each with a box; and things that are not props."""
    body = cube("Chest", (10, 0, 0))
    hinge = link("Hinge", parent=body, location=(0, 1, 1), rotation_euler=(-0.5, 0, 0))
    for each in (body, cube("Lid", (0, -1, 0.2), parent=hinge, scale=(1, 1, 0.2))):
        convert(each, "BOX")
    link("Glow", bpy.data.lights.new("Glow", "POINT"), parent=body)
    link("Camera", bpy.data.cameras.new("Camera"))
    bpy.ops.hitscan.add_trace()
    return body


@each_engine
def test_a_prop_of_several_objects_is_one_asset(engine, chest, tmp_path):
    bpy.context.scene.hitscan.show_colliders = False
    chest.location.z = 3
    result = export_and_import(engine, tmp_path, pivot="WORLD")
    assert (result.kinds, len(result.corners)) == (["Box", "Box"], 24)
    assert_matches_scene(result)


@each_tree_engine
def test_parts_keep_their_own_pivots(engine, chest, tmp_path):
    result = export_and_import(engine, tmp_path)
    assert result.origins["Hinge"] == approx((0, 1, 1), abs=1e-5)
    assert sorted(each.body for each in result.colliders) == ["Chest", "Lid"]
    assert not {"Glow", "Camera", "Trace"} & result.origins.keys()


@each_engine
@pytest.mark.parametrize(
    ("pivot", "wanted"),
    [
        ("ORIGIN", [(-2, -1, 0), (4, 1, 6)]),
        ("LOCAL", [(-1, -4, 0), (1, 2, 6)]),
        ("WORLD", [(5, 7, 9), (11, 9, 15)]),
    ],
)
def test_pivots(engine, pivot, wanted, tmp_path):
    prop = cube(rotation_euler=(0, 0, math.pi / 2), scale=(1, -3, 3))
    prop.location = (7, 8, 9)
    prop.data.transform(Matrix.Translation((0, 1 / 3, 1)))
    result = export_and_import(engine, tmp_path, pivot=pivot)
    assert bounds(result.corners) == approx(np.array(wanted), abs=1e-4)


@pytest.mark.parametrize(
    ("empties", "wanted"),
    [
        ("AUTO", ["Barrel", "Cart", "Crate", "Statue"]),
        ("ASSET", ["Props", "RootNode"]),
        ("GROUP", ["Barrel", "Bed", "Crate", "Statue", "Wheel"]),
    ],
)
def test_empties_above_props(empties, wanted, tmp_path):
    props = link("Props")
    cart = link("Cart", parent=props, location=(0, 9, 0))
    cube("Crate", (-5, 0, 0), parent=props)
    cube("Barrel", (5, 0, 0), parent=props)
    cube("Bed", parent=cart)
    cube("Wheel", (2, 0, 0), parent=cart)
    cube("Statue", parent=link("Model", parent=link("RootNode")))
    assert list(export("UNREAL", tmp_path, empties=empties)) == wanted


def test_scopes(chest, tmp_path):
    group = link("Group")
    for name, x in (("A", -9), ("B", -5)):
        cube(name, (x, 0, 0), parent=group)
    cube("Other")
    cube("Hidden").hide_set(True)
    select(bpy.data.objects["Lid.box"], group, bpy.data.objects["Camera"])
    assert list(export("UNREAL", tmp_path / "active", scope="ACTIVE")) == ["Chest"]
    assert list(export("UNREAL", tmp_path / "some", scope="SELECTED")) == ["A", "B", "Chest"]
    assert list(export("UNREAL", tmp_path / "all")) == ["A", "B", "Chest", "Other"]


@each_engine
def test_modifiers_curves_instances_and_linked_data(engine, tmp_path):
    post = cube("Post", scale=(0.3, 0.3, 1))
    convert(post, "BOX")
    kit(post, post.children[0]).use_fake_user = True
    library = save(tmp_path / "library.blend")
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(library), link=True) as (_, wanted):
        wanted.collections = ["Kit"]
    root = cube("Root")
    root.modifiers.new("Array", "ARRAY").count = 2
    instance(wanted.collections[0], parent=root, location=(0, 4, 0), rotation_euler=(1, 0, 0))
    pipe = add(bpy.ops.curve.primitive_bezier_curve_add, "Pipe", location=(0, -4, 0))
    pipe.data.bevel_depth, pipe.parent = 0.4, root
    stones = scatter([(0, 0, 4), (2, 0, 4)])
    stones.parent = root
    for each in (root, pipe, stones):
        convert(each, "HULL")
    result = export_and_import(engine, tmp_path / "out")
    assert result.kinds == ["Box", "Hull", "Hull", "Hull"]
    assert_matches_scene(result)


@pytest.mark.parametrize("engine", ["UNREAL", "UNITY", "USD"])
def test_a_rig_goes_as_it_is_posed_with_its_hitboxes(engine, tmp_path):
    rig = add(bpy.ops.object.armature_add, "Rig")
    skin = cube("Skin")
    skin.vertex_groups.new(name="Bone").add(range(8), 1, "REPLACE")
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    hitbox = attach_collider(rig, Box((0.5, 1, 0.7)).at())
    hitbox.parent_type, hitbox.parent_bone = "BONE", "Bone"
    rig.pose.bones["Bone"].location, rig.pose.bones["Bone"].rotation_quaternion = (
        (2, 0, 1),
        (3, 1, 0, 2),
    )
    result = export_and_import(engine, tmp_path)
    assert result.kinds == ["Box"]
    assert_matches_scene(result)


@each_engine
def test_what_is_disabled_in_renders_only_collides(engine, tmp_path):
    attach_collider(
        cube("Blocker", (5, 0, 0), parent=cube("Wall"), hide_render=True), Sphere(1).at()
    )
    attach_collider(link("Zone", location=(0, 9, 0)), Box((1, 2, 3)).at())
    files = {
        name: engines.IMPORTERS[engine](path) for name, path in export(engine, tmp_path).items()
    }
    assert (len(files["Wall"].corners), "Sphere" in files["Wall"].kinds) == (12, True)
    assert (files["Zone"].kinds, len(files["Zone"].meshes)) == (["Box"], engine == "UNREAL")


@each_engine
def test_materials_uvs_and_normals_survive_joining_and_mirroring(engine, tmp_path):
    """Each corner's UV is its place, and its normal points from its object's centre."""
    root = cube("Root")
    mirrored = cube("Mirrored", (4, 0, 0), parent=root, scale=(-1, 2, 1))
    for prop, names in ((root, ["Red", "Green"]), (mirrored, ["Blue"])):
        mesh = prop.data
        for name in names:
            mesh.materials.append(bpy.data.materials.new(name))
        mesh.polygons[0].material_index = len(names) - 1
        bpy.context.view_layer.update()
        lightmap = mesh.uv_layers.new(name="Lightmap")
        for loop in mesh.loops:
            x, y, z = prop.matrix_world @ mesh.vertices[loop.vertex_index].co
            mesh.uv_layers[0].uv[loop.index].vector, lightmap.uv[loop.index].vector = (x, y), (z, x)
        mesh.shade_smooth()
        mesh.normals_split_custom_set_from_vertices(
            [(v.co * 2 + v.co.yzx).normalized() for v in mesh.vertices]
        )
    mirrored.material_slots[0].link = "OBJECT"
    mirrored.material_slots[0].material = bpy.data.materials.new("Gold")
    meshes = export_and_import(engine, tmp_path).meshes
    assert {each.material: len(each.corners) for each in meshes} == {
        "Red": 10,
        "Green": 2,
        "Gold": 12,
    }
    for mesh in meshes:
        centre, scale = ((4, 0, 0), (-1, 2, 1)) if mesh.material == "Gold" else (0, 1)
        own = (mesh.corners - centre) / scale
        normals = (2 * own + own[..., [1, 2, 0]]) / scale
        assert mesh.normals == approx(
            normals / np.linalg.norm(normals, axis=2)[..., None], abs=2e-3
        )
        assert (
            (engines.face_normals(mesh.corners)[:, None] * (mesh.corners - centre)).sum(2) > 0
        ).all()
        maps = sorted(mesh.uvs, key=lambda each: np.abs(each - mesh.corners[..., :2]).max())
        assert np.concatenate(maps, axis=2) == approx(mesh.corners[..., [0, 1, 2, 0]], abs=1e-4)


@each_engine
def test_vertex_colours_and_back_to_back_faces_survive(engine, tmp_path):
    leaf = mesh_object("Leaf", [(0, 0, 0), (1, 0, 0), (0, 1, 0), (9, 9, 9)], [(0, 1, 2), (2, 1, 0)])
    tint = leaf.data.color_attributes.new("Tint", "FLOAT_COLOR", "POINT")
    leaf.data.color_attributes.active_color = tint
    for vertex in leaf.data.vertices:
        tint.data[vertex.index].color = (*vertex.co, 1)
    [mesh] = export_and_import(engine, tmp_path).meshes
    assert sorted(engines.face_normals(mesh.corners)[:, 2]) == approx([-1, 1])
    assert mesh.colours[0][..., :3] == approx(mesh.corners, abs=1e-3)


@each_engine
def test_faces_with_no_material_get_none_of_the_others(engine, tmp_path):
    root = cube("Root")
    root.data.materials.append(bpy.data.materials.new("Paint"))
    root.data.materials.append(None)
    root.data.polygons[0].material_index = 1
    cube("Bare", (4, 0, 0), parent=root)
    meshes = export_and_import(engine, tmp_path).meshes
    assert sum(len(each.corners) for each in meshes if each.material == "Paint") == 10


def textured(prop, image):
    material = prop.active_material = bpy.data.materials.new(image.name)
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    nodes = material.node_tree.nodes
    texture = nodes.new("ShaderNodeTexImage")
    texture.image = image
    material.node_tree.links.new(texture.outputs[0], nodes["Principled BSDF"].inputs["Base Color"])


@each_engine
def test_packed_and_external_textures_go_along(engine, tmp_path):
    root, contents = None, set()
    for index, name in enumerate(["Packed", "Also Packed", "albedo", "albedo"]):
        image, file = bpy.data.images.new(name, 2, 2), tmp_path / str(index) / "albedo.png"
        image.pixels = (index / 4, 0.5, 0.5, 1) * 4
        if "Packed" in name:
            image.pack()
        else:
            image.save(filepath=str(file))
            image = bpy.data.images.load(str(file))
        contents.add(image.packed_file.data if image.packed_file else file.read_bytes())
        root = cube(parent=root)
        textured(root, image)
    [path] = export(engine, tmp_path / "out").values()
    if engine == "USD":
        stage = engines.pxr().Usd.Stage.Open(str(path))
        files = [each.GetAttribute("inputs:file").Get() for each in stage.Traverse()]
        found = [(each.path, (path.parent / each.path).read_bytes()) for each in files if each]
    else:
        found = engines.read_with_assimp(path).textures
    assert {content for _, content in found} == contents
    if engine != "GODOT":
        assert len({name for name, _ in found if name.endswith(".png")}) == 4


@each_engine
def test_a_missing_texture_is_warned_of(engine, command, tmp_path):
    image = bpy.data.images.new("Lost", 2, 2)
    image.source, image.filepath = "FILE", str(tmp_path / "lost.png")
    textured(cube(), image)
    status, _, said = command(
        "export", save(tmp_path / "in.blend"), "--engine", engine, "--out", tmp_path
    )
    assert (status, "the image 'Lost' is left out" in said) == (0, True)
