"""Adding, resizing, merging, splitting, changing, mirroring and copying colliders."""

import re

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Euler, Matrix, Vector
from pytest import approx

from environments import ROOT
from hitscan.core import Box, Capsule, Cylinder, Hull, Mesh, Sphere
from hitscan.core.fitting.wireframes import triangulate_shape
from hitscan.jobs.colliders import editing, resizing
from hitscan.scene.colliders.ownership import colliders_of
from hitscan.scene.colliders.provenance import kept_by_refit
from reference import shapes
from reference.exports import attach_collider
from reference.scenes import add, convert, cube, instance, kit, link, save, select, world

ops = bpy.ops.hitscan
KINDS = {"BOX": Box, "SPHERE": Sphere, "CAPSULE": Capsule, "CYLINDER": Cylinder}
TURN = (0.8, 0.2, -0.4, 0.4)
ROCK = Hull(np.random.default_rng(5).normal(size=(20, 3)))


def posed_rig():
    """Return an armature with the bones arm.L and arm.R, of which the first is posed."""
    rig = add(bpy.ops.object.armature_add, "Rig")
    bpy.ops.object.mode_set(mode="EDIT")
    for name, x in (("arm.L", 1), ("arm.R", -1)):
        bone = rig.data.edit_bones.new(name)
        bone.head, bone.tail = (x, 0, 1), (2 * x, 0, 1)
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.pose.bones["arm.L"].rotation_quaternion = TURN
    return rig


@pytest.fixture(params=["plain", "scaled", "mirrored", "centimetres", "on a bone"])
def prop(request):
    """A cube of half-size 1 in its own space, placed in one of several awkward ways."""
    made = cube("Crate", (1, 2, 3))
    if request.param != "plain":
        made.rotation_euler, made.scale = (0.3, 1.1, 2), (2, 1, 1.5)
    if request.param == "mirrored":
        made.scale.y = -1
    if request.param == "centimetres":
        bpy.context.scene.unit_settings.scale_length = 0.01
        made.scale *= 100
    if request.param == "on a bone":
        made.parent, made.parent_type, made.parent_bone = posed_rig(), "BONE", "arm.L"
    select(made)
    return made


def unit():
    return round(bpy.context.scene.unit_settings.scale_length, 6)


def traced(prop):
    """Return the shapes that traces hit for a prop, placed in the world, by their names."""
    [body] = [each for each in world().bodies if each.name == prop.name]
    return {e.name: e.shape.at(matrix=body.matrix @ e.matrix) for e in body.shapes}


def corners(placed):
    return shapes.apply_matrix(placed.matrix, triangulate_shape(placed.shape)[0])


def local_corners(placed, prop):
    return shapes.apply_matrix(np.array(prop.matrix_world.inverted()), corners(placed) / unit())


def local_bounds(collider):
    points = local_corners(traced(collider.parent)[collider.name], collider.parent)
    return approx([*points.min(axis=0), *points.max(axis=0)], abs=1e-4)


def block(prop, lower, upper):
    """Give a prop a box collider between two corners in its own space, and return that."""
    collider = attach_collider(prop, Box([unit()] * 3).at())
    collider.matrix_parent_inverse = Matrix()
    collider.location, collider.scale = np.add(lower, upper) / 2, np.subtract(upper, lower) / 2
    bpy.context.view_layer.update()
    return collider


def decorate(collider):
    collider.hitscan.material, collider.hitscan.pinned = bpy.data.materials.new("Ice"), True
    collider["damage"] = 4


def is_decorated(collider):
    settings = collider.hitscan
    return (settings.material.name, settings.pinned, collider["damage"]) == ("Ice", True, 4)


def state():
    return [
        (each.name, each.matrix_basis.copy(), [v.co[:] for v in getattr(each.data, "vertices", ())])
        for each in bpy.data.objects
    ]


@pytest.mark.parametrize("shape", KINDS)
def test_an_added_shape_encloses_its_prop_is_selected_and_survives_a_fit(prop, shape):
    assert ops.add_collider(shape=shape) == {"FINISHED"}
    [collider], [placed] = colliders_of(prop), traced(prop).values()
    assert (type(placed.shape), bpy.context.selected_objects) == (KINDS[shape], [collider])
    assert (bpy.context.object, kept_by_refit(prop)) == (collider, [collider])
    centre = np.array(prop.matrix_world.translation) * unit()
    points = np.array([prop.matrix_world @ each.co for each in prop.data.vertices]) * unit()
    times = world().trace_batch(2 * points - centre, centre).time
    assert times.max() == approx(0.5, abs=2e-3)
    assert shape != "BOX" or local_bounds(collider) == [-1, -1, -1, 1, 1, 1]


def test_a_shape_is_added_with_the_dimensions_that_are_given(prop):
    ops.add_collider(shape="CAPSULE", axis="X", radius=0.25 / unit(), height=3 / unit())
    [placed] = traced(prop).values()
    tips = corners(placed)[[0, -1]]
    assert np.linalg.norm(tips[0] - tips[1]) == approx(3, abs=1e-4)
    assert np.ptp(local_corners(placed, prop)[[0, -1], 1:], axis=0) == approx(0, abs=1e-4)
    assert bpy.context.object.hitscan_radius * unit() == approx(0.25, abs=1e-5)


def test_in_edit_mode_a_box_is_added_around_the_selected_faces():
    crate = cube(scale=(2, 1, 1))
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="DESELECT")
    with pytest.raises(RuntimeError, match="Select the faces of 'Cube'"):
        ops.add_collider()
    bpy.ops.mesh.primitive_cube_add(size=1, location=(5, 0, 0))
    ops.add_collider(shape="BOX")
    assert (crate.mode, bpy.context.object) == ("EDIT", crate)
    bpy.ops.object.mode_set(mode="OBJECT")
    assert local_bounds(colliders_of(crate)[0]) == [2.25, -0.5, -0.5, 2.75, 0.5, 0.5]


def test_an_instancer_or_an_empty_is_sized_from_what_it_holds_or_else_to_a_metre():
    holder, group, bare = instance(kit(cube(scale=(1, 2, 3)))), link("Group"), link("Bare")
    cube("Part", scale=(3, 2, 1), parent=group)
    bpy.context.scene.hitscan.show_colliders = False
    for each, size in ((holder, (2, 4, 6)), (group, (6, 4, 2)), (bare, (1, 1, 1))):
        select(each)
        ops.add_collider(shape="BOX")
        assert bpy.context.object.hitscan_size[:] == approx(size)


def test_the_fields_are_true_sizes_in_the_world(prop):
    box = block(prop, (-1, -1, -1), (1, 1, 0))
    assert box.hitscan_size[:] == approx(box.dimensions[:], rel=1e-5)
    box.hitscan_size = np.array([1, 2, 3]) / unit()
    placed = traced(prop)[box.name]
    edges = np.linalg.norm(corners(placed)[[4, 2, 1]] - corners(placed)[0], axis=1)
    assert (type(placed.shape), *edges) == (Box, approx(1), approx(2), approx(3))
    assert local_corners(placed, prop).mean(axis=0) == approx((0, 0, -0.5), abs=1e-5)

    pill = attach_collider(prop, Capsule(0.5, 1).at((9, 0, 0), TURN))
    pill.hitscan_height, pill.hitscan_radius = 6 / unit(), 0.3 / unit()
    matrix = traced(prop)[pill.name].matrix
    centre, side, tip = matrix[:3, 3], *shapes.unit(matrix[:3, [0, 2]].T)
    reach = [5 - world().trace(centre + 5 * each, centre).distance for each in (side, tip)]
    assert reach == approx([0.3, 3], abs=1e-4)


def test_resizing_leaves_a_collider_that_shared_the_mesh_as_it_was():
    first = block(cube(), (0, 0, 0), (1, 1, 1))
    second = block(first.parent, (2, 0, 0), (3, 1, 1))
    second.data = first.data
    before, drag = state(), resizing.Resizing(first)
    drag.set_dimension(0, -1, 4)
    assert (local_bounds(first), local_bounds(second)) == ([-3, 0, 0, 1, 1, 1], [2, 0, 0, 3, 1, 1])
    drag.revert()
    assert (state(), first.data) == (before, second.data)


def test_a_handle_lies_on_the_side_that_it_moves(prop):
    box = block(prop, (-1, -1, -1), (1, 1, 0))
    select(box)
    before = resizing.handles_of(box)
    faces = [box.matrix_world @ face.center for face in box.data.polygons]
    assert all(min((e - h.position).length for e in faces) * unit() < 1e-4 for h in before)
    ops.resize_collider(side="NEG_Z", value=box.hitscan_size.z + 1 / unit())
    after = resizing.handles_of(box)
    assert (after[4].position - before[4].position).length * unit() < 1e-4
    assert ((after[5].position - before[5].position) * unit() - before[5].direction).length < 1e-4


@pytest.mark.parametrize(("shape", "kind"), [("BOX", Box), ("HULL", Hull)])
def test_merging_keeps_the_active_collider_and_its_settings(prop, shape, kind):
    left, right, other = (block(prop, (x, -1, -1), (x + 1, 1, 1)) for x in (-2, 1, 5))
    decorate(right)
    select(right, left)
    assert ops.merge_colliders(shape=shape) == {"FINISHED"}
    assert (colliders_of(prop), is_decorated(right)) == ([right, other], True)
    assert type(traced(prop)[right.name].shape) is kind
    assert local_bounds(right) == [-2, -1, -1, 2, 1, 1]
    select(prop)
    ops.merge_colliders(shape=shape)
    assert local_bounds(*colliders_of(prop)) == [-2, -1, -1, 6, 1, 1]
    assert all(each.users for each in bpy.data.meshes)


def local_plane(prop, point, normal):
    to_world = prop.matrix_world
    facing = to_world.to_3x3().inverted().transposed() @ Vector(normal)
    return {"plane_co": to_world @ Vector(point), "plane_no": facing}


def test_a_box_that_is_cut_square_is_two_boxes_with_its_settings(prop):
    box = block(prop, (-1, -1, -1), (1, 1, 1))
    decorate(box)
    select(box)
    assert ops.split_collider(**local_plane(prop, (0.3, 0.5, 0), (0, 1, 0))) == {"FINISHED"}
    front, back = colliders_of(prop)
    assert local_bounds(front) == [-1, 0.5, -1, 1, 1, 1]
    assert local_bounds(back) == [-1, -1, -1, 1, 0.5, 1]
    assert [type(each.shape) for each in traced(prop).values()] == [Box, Box]
    assert all(is_decorated(each) and each.select_get() for each in (front, back))


def test_a_slanted_cut_gives_hulls_and_can_keep_one_side(prop):
    box = block(prop, (-1, -1, -1), (1, 1, 1))
    ops.split_collider(**local_plane(prop, (0, 0, 0), (1, 0, 1)), keep="BACK")
    [placed] = traced(prop).values()
    assert (type(placed.shape), len(placed.shape.vertices), box.name) == (Hull, 6, "Crate.hull")
    assert (local_corners(placed, prop) @ (1, 0, 1)).max() == approx(0, abs=1e-4)


def test_with_no_plane_a_collider_is_halved_and_a_mesh_stays_a_mesh():
    crate = cube(scale=(1, 3, 1))
    convert(crate, "MESH")
    ops.split_collider()
    halves = [[-1, -1, -1, 1, 0, 1], [-1, 0, -1, 1, 1, 1]]
    assert [*map(local_bounds, colliders_of(crate))] in (halves, halves[::-1])
    assert [type(each.shape) for each in traced(crate).values()] == [Mesh, Mesh]


def test_a_line_that_is_nearly_square_is_made_square():
    box = block(cube(), (-1, -1, -1), (1, 1, 1))
    near, far = (editing.Plane((0.5, 0, 0), (1, 0, z)) for z in (0.05, 0.3))
    assert editing.squared_plane([box], near).normal == approx([1, 0, 0])
    assert editing.squared_plane([box], near, snaps=False).normal[2] > 0.04
    assert editing.squared_plane([box], far).normal[2] > 0.28


@pytest.mark.parametrize("shape", [*KINDS, "HULL", "MESH"])
def test_a_changed_shape_keeps_its_place_and_its_settings(prop, shape):
    collider = attach_collider(prop, Box((0.5, 0.5, 2)).at((1, 0, 0), TURN))
    [before] = traced(prop).values()
    decorate(collider)
    ops.change_collider_shape(shape=shape)
    [after] = traced(prop).values()
    assert type(after.shape) is {**KINDS, "HULL": Hull, "MESH": Mesh}[shape]
    assert (collider.name, is_decorated(collider)) == (f"Crate.{shape.lower()}", True)
    tip = shapes.unit(before.matrix[:3, 2:3].T)[0]
    hit = world().trace(before.position + 9 * tip, before.position)
    assert hit.distance == approx(7, abs=1e-4)


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("shape", [Box((1, 2, 3)), Capsule(0.5, 2), Cylinder(1, 2), ROCK])
def test_a_mirror_image_is_mirrored_in_the_props_own_axes(prop, shape, axis):
    original = attach_collider(prop, shape.at((3, 4, 5), TURN))
    decorate(original)
    ops.mirror_colliders(axis="XYZ"[axis])
    first, second = traced(prop).values()
    assert (type(second.shape), is_decorated(colliders_of(prop)[1])) == (type(shape), True)
    flipped = local_corners(first, prop) * np.where(np.arange(3) == axis, -1, 1)
    gaps = np.linalg.norm(flipped[:, None] - local_corners(second, prop), axis=2)
    assert gaps.min(axis=1).max() < 1e-4
    select(prop)
    ops.mirror_colliders(axis="XYZ"[axis])
    assert len(colliders_of(prop)) == 2


def test_a_collider_can_be_flipped_about_the_middle_of_its_prop():
    wall = cube()
    wall.data.transform(Matrix.Translation((1, 0, 0)))
    post = block(wall, (0, -1, -1), (0.5, 1, 1))
    ops.mirror_colliders(axis="X", center="BOUNDS", keep_original=False)
    assert (colliders_of(wall), [1.5, -1, -1, 2, 1, 1]) == ([post], local_bounds(post))


def test_a_hitbox_is_edited_as_posed_and_mirrored_onto_the_opposite_bone():
    rig = posed_rig()
    rig.scale = (2, 2, 2)
    hitbox = attach_collider(rig, Box((1, 0.2, 0.2)).at((3, 0, 2), bone="arm.L"))
    [posed] = traced(rig).values()
    select(hitbox)
    ops.split_collider(plane_co=posed.position, plane_no=posed.matrix[:3, 0], keep="FRONT")
    ops.mirror_colliders(axis="X")
    rig.pose.bones["arm.L"].rotation_quaternion = 1, 0, 0, 0
    left, right = colliders_of(rig)
    assert (right.name, right.parent_bone) == ("arm.R.box", "arm.R")
    assert local_bounds(left) == [1.5, -0.1, 0.9, 2, 0.1, 1.1]
    assert local_bounds(right) == [-2, -0.1, 0.9, -1.5, 0.1, 1.1]


def test_copies_take_the_same_place_on_each_prop_and_replace_what_was_there(prop):
    source = cube("Source", (9, 0, 0), scale=(1, 2, 3), rotation_euler=Euler((1, 0, 0)))
    decorate(block(source, (0, 0, 0), (1, 1, 0.5)))
    block(prop, (-1, -1, -1), (1, 1, 1))
    select(source, prop, link("Lamp", bpy.data.lights.new("Lamp", "SUN")))
    assert ops.copy_colliders() == {"FINISHED"}
    [copy] = colliders_of(prop)
    assert (copy.name, is_decorated(copy), copy.data.users) == ("Crate.box", True, 1)
    assert local_bounds(copy) == [0, 0, 0, 1, 1, 0.5]
    ops.copy_colliders(replace=False)
    assert (len(colliders_of(prop)), len(colliders_of(source))) == (2, 1)


def test_a_hitbox_is_not_copied_to_a_prop_without_its_bone():
    rig, crate = posed_rig(), cube("Crate")
    attach_collider(rig, Sphere(1).at(bone="arm.L"))
    select(rig, crate)
    with pytest.raises(RuntimeError, match=r"'Crate' has no bone 'arm\.L'"):
        ops.copy_colliders()
    assert not colliders_of(crate)


EDITS = "merge_colliders", "split_collider", "change_collider_shape", "mirror_colliders"


@pytest.mark.parametrize("name", EDITS)
@pytest.mark.parametrize("fault", ["scale of zero", "no points", "voxels"])
def test_one_bad_collider_is_named_and_nothing_changes(name, fault):
    crate = cube()
    bad = convert(crate, "VOXELS" if fault == "voxels" else "BOX")
    good = attach_collider(crate, ROCK.at((3, 0, 0)))
    if fault == "scale of zero":
        bad.scale.x = 0
    elif fault == "no points":
        bmesh.new().to_mesh(bad.data)
    select(good, bad)
    before = state()
    with pytest.raises(RuntimeError, match=f"'{bad.name}' cannot be edited: .*{fault}"):
        getattr(ops, name)()
    assert state() == before


def test_what_cannot_be_done_is_refused():
    crate = cube()
    assert not any(getattr(ops, name).poll() for name in (*EDITS, "copy_colliders"))
    block(crate, (0, 0, 0), (1, 1, 1))
    before = state()
    assert ops.split_collider(plane_co=(5, 0, 0), plane_no=(1, 0, 0)) == {"CANCELLED"}
    with pytest.raises(RuntimeError, match="normal must not be zero"):
        ops.split_collider(plane_no=(0, 0, 0))
    with pytest.raises(RuntimeError, match="two or more"):
        ops.merge_colliders()
    crate.hitscan_radius = 3
    assert (state(), crate.hitscan_radius) == (before, 0)


@pytest.mark.parametrize("name", ["add_collider", *EDITS])
def test_a_linked_prop_is_not_edited(name, tmp_path):
    crate = cube("Crate")
    for x in (0, 2):
        block(crate, (x, 0, 0), (x + 1, 1, 1))
    path = save(tmp_path / "kit.blend")
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(path), link=True) as (theirs, ours):
        ours.objects = theirs.objects
    for each in ours.objects:
        bpy.context.collection.objects.link(each)
    select(bpy.data.objects["Crate"])
    before = state()
    with pytest.raises(RuntimeError, match="'Crate' cannot be changed: it is linked"):
        getattr(ops, name)()
    bpy.data.objects["Crate.box"].hitscan_size = 3, 3, 3
    assert state() == before


def test_the_script_in_the_manual():
    page = (ROOT / "docs" / "editing-colliders.md").read_text("utf-8")
    exec(re.search(r"```python\n(import bpy.*?)```", page, re.DOTALL)[1], {})
    [hull] = colliders_of(bpy.data.objects["Cube"])
    assert (hull.hitscan.shape, [-0.4, -0.4, -1, 0.4, 0.4, 1]) == ("HULL", local_bounds(hull))


def duplicates(count):
    """Return linked duplicates of a crate with two boxes, each at another place and size."""
    crates = [cube("Crate")]
    for x in (0, 2):
        block(crates[0], (x, 0, 0), (x + 1, 1, 1))
    for index in range(1, count):
        select(crates[0])
        bpy.ops.object.duplicate(linked=True)
        crates.append(bpy.context.object)
        crates[-1].location.y, crates[-1].scale = 9 * index, [1 + index] * 3
    return crates


def local_shapes(prop):
    """Return the sorted kinds and local bounds of the shapes that traces hit for a prop."""
    [body] = [each for each in world().bodies if each.name == prop.name]
    found = []
    for each in body.shapes:
        points = corners(each)
        bounds = np.round([*points.min(axis=0), *points.max(axis=0)], 3).tolist()
        found.append((type(each.shape).__name__, bounds))
    return sorted(found)


EACH_EDIT = [
    ("add_collider", {"shape": "SPHERE"}, 3),
    ("merge_colliders", {}, 1),
    ("split_collider", {}, 3),
    ("change_collider_shape", {"shape": "CYLINDER"}, 2),
    ("mirror_colliders", {"axis": "X"}, 4),
    ("mirror_colliders", {"axis": "Z", "keep_original": False}, 2),
]


@pytest.mark.parametrize("selected", [1, 3])
@pytest.mark.parametrize(("name", "settings", "count"), EACH_EDIT)
def test_an_edit_reaches_linked_duplicates_once(name, settings, count, selected):
    crates = duplicates(3)
    before = local_shapes(crates[0])
    select(*crates[: 1 if name == "split_collider" else selected])
    getattr(ops, name)(**settings)
    assert [len(colliders_of(each)) for each in crates] == [count] * 3
    first, *others = map(local_shapes, crates)
    assert (others, first == before) == ([first] * 2, False)
    assert not any(each.hitscan.has_own_colliders for each in crates)
    assert all(each.users for each in bpy.data.meshes)


def test_a_size_reaches_duplicates_when_it_is_confirmed_and_not_if_it_is_reverted():
    first, second = duplicates(2)
    box, twin = colliders_of(first)[0], colliders_of(second)[0]
    before, drag = state(), resizing.Resizing(box)
    drag.set_dimension(2, 1, 3)
    bpy.context.view_layer.update()
    drag.revert()
    bpy.context.view_layer.update()
    assert (state(), box.data) == (before, twin.data)
    select(box)
    ops.resize_collider(side="POS_Z", value=3)
    assert local_bounds(twin) == [0, 0, 0, 1, 1, 3]
    box.hitscan_size = 1, 1, 1
    assert local_bounds(twin) == [0, 0, 1, 1, 1, 2]
    assert all(each.users for each in bpy.data.meshes)


def test_colliders_that_are_copied_reach_the_targets_duplicates_but_not_the_sources():
    crates, source = duplicates(3), cube("Source")
    block(source, (0, 0, 0), (5, 5, 5))
    select(source, *crates[:2])
    ops.copy_colliders()
    assert [local_bounds(*colliders_of(each)) for each in crates] == [[0, 0, 0, 5, 5, 5]] * 3
    select(*crates)
    with pytest.raises(RuntimeError, match="already shares"):
        ops.copy_colliders(replace=False)


@pytest.mark.parametrize("is_alone", [False, True])
@pytest.mark.parametrize(("name", "settings", "count"), EACH_EDIT)
def test_an_override_is_edited_as_a_local_prop_is(name, settings, count, is_alone, tmp_path):
    [crate] = duplicates(1)
    kit(crate, *crate.children).use_fake_user = True
    library = save(tmp_path / "kit.blend")
    bpy.context.collection.children.link(bpy.data.collections["Kit"])
    select(crate)
    getattr(ops, name)(**settings)
    expected = local_shapes(crate)

    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(library), link=True) as (_, ours):
        ours.collections, ours.objects = ["Kit"], ["Crate"]
    if is_alone:
        bpy.context.collection.objects.link(made := ours.objects[0].override_create())
        made.override_library.is_system_override = False
    else:
        context = bpy.context
        ours.collections[0].override_hierarchy_create(
            context.scene, context.view_layer, do_fully_editable=True
        )
    crate = bpy.data.objects["Crate", None]
    crate.location.y, crate.scale = 5, (2, 2, 2)
    select(crate)
    getattr(ops, name)(**settings)
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "level.blend")))
    assert (len(expected), local_shapes(bpy.data.objects["Crate", None])) == (count, expected)
