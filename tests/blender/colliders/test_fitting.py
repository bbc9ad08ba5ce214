"""Convert to Colliders: what is fitted, what is kept, and what is fitted only once."""

import json
import math
import threading

import bpy
import pytest
from pytest import approx

from hitscan import jobs
from hitscan.core import Capsule
from hitscan.scene.colliders.ownership import colliders_of
from hitscan.scene.colliders.provenance import kept_by_refit
from hitscan.steps import complete
from reference import props
from reference.fitting import fit, prop
from reference.scenes import add, cube, height_at, link, mesh_object, save, select, world
from reference.stepping import on_threads

PLAYER = Capsule(0.34, 0.88)


def kinds(colliders):
    return [each.hitscan.shape for each in colliders]


def twin(of, x, **placing):
    made = link(f"{of.name} {x}", of.data)
    made.location.x = x
    for key, value in placing.items():
        setattr(made, key, value)
    return made


@pytest.fixture
def fits(monkeypatch):
    """The meshes that Auto has been run on."""
    calls, real = [], jobs.colliders.conversion.fit
    monkeypatch.setattr(
        jobs.colliders.conversion, "fit", lambda *given: calls.append(given) or real(*given)
    )
    return calls


@pytest.mark.parametrize("unit", [1, 0.01])
def test_by_default_a_player_passes_the_door_and_the_wall_blocks(unit):
    bpy.context.scene.unit_settings.scale_length = unit
    wall = prop("Wall", props.wall(), scale=(1 / unit,) * 3)
    assert kinds(fit(wall)) == ["BOX"] * 3
    assert not world().trace((0, -2, 0.9), (0, 2, 0.9), shape=PLAYER)
    assert world().trace((1, -2, 0.9), (1, 2, 0.9), shape=PLAYER).location[1] == approx(-0.44, 1e-3)
    assert max(wall.hitscan.fit_error) * unit < 1e-3


def test_the_tolerance_is_in_the_scene_s_units_and_the_panel_s_settings_are_the_defaults():
    bpy.context.scene.unit_settings.scale_length = 0.01
    arch = prop("Arch", props.arch(), scale=(100,) * 3)
    coarse = len(fit(arch))
    bpy.context.scene.hitscan.fit.tolerance = 4
    assert len(fit(arch)) > coarse
    assert 0 < arch.hitscan.fit_error[3] < 4.5
    assert len(fit(arch, max_shapes=2)) == 2


def test_a_crate_from_an_fbx_file_stands_on_its_own_y():
    vertices, triangles = props.without(
        props.arrays(props.block((1, 1, 1))), lambda x, y, z: z == 0
    )
    crate = mesh_object("Crate", (vertices[:, [0, 2, 1]] * (1, 1, -1)).tolist(), triangles.tolist())
    crate.rotation_euler.x = math.pi / 2
    assert kinds(fit(crate)) == ["BOX"]
    assert max(crate.hitscan.fit_error) < 1e-3


def test_a_copy_on_its_side_is_not_fitted_again(fits):
    table = prop("Table", *props.table())
    copies = [twin(table, 5), twin(table, 10, rotation_euler=(math.pi / 2, 0, 0))]
    select(table, *copies)
    bpy.ops.hitscan.convert_to_colliders()
    assert len(fits) == 1
    assert kinds(colliders_of(copies[1])) == kinds(colliders_of(table)) != []


def test_a_turned_plank_keeps_its_rotation_and_under_shear_becomes_a_hull():
    parent, plank = link("Parent"), prop("Plank", props.block((2, 0.3, 0.05)))
    plank.parent, plank.rotation_euler.z, parent.scale = parent, math.radians(30), (2, 2, 2)
    [box] = fit(plank, shape="BOX")
    assert box.matrix_world.to_euler().z == approx(math.radians(30))
    assert world().bodies[0].shapes[0].shape.half_extents == approx((2, 0.3, 0.05))
    parent.scale = (2, 1, 1)
    for shape in ("BOX", "ALIGNED_BOX"):
        assert kinds(fit(plank, shape=shape)) == ["HULL"]
        assert max(plank.hitscan.fit_error) < 1e-5


def test_a_box_is_turned_to_fit_unless_it_is_to_be_aligned():
    plank = prop("Plank", props.block((2, 0.3, 0.05)).rotate((0, 0, 30)))
    assert fit(plank, shape="BOX")[0].dimensions[:] == approx((2, 0.3, 0.05), 1e-5)
    assert fit(plank, shape="ALIGNED_BOX")[0].dimensions.y > 1


@pytest.mark.parametrize(
    ("settings", "vertices"),
    [({"shape": "DOP", "dop": "10Z"}, 16), ({"shape": "HULL", "max_vertices": 12}, 12)],
)
def test_a_bevelled_box_and_a_budgeted_hull_enclose_a_ball(settings, vertices):
    ball = add(bpy.ops.mesh.primitive_uv_sphere_add, "Ball")
    assert len(fit(ball, **settings)[0].data.vertices) == vertices
    assert ball.hitscan.fit_error[2] < 1e-6


def test_a_dense_ball_with_split_edges_is_one_loose_part():
    ball = add(bpy.ops.mesh.primitive_uv_sphere_add, "Ball", segments=128, ring_count=64)
    ball.modifiers.new("Split", "EDGE_SPLIT").split_angle = 0
    assert kinds(fit(ball, shape="SPHERE", per="PART")) == ["SPHERE"]
    assert kinds(fit(ball, per="PART")) == ["SPHERE"]
    assert len(bpy.data.meshes) == 2


def test_each_loose_part_gets_a_shape_up_to_a_limit(capfd):
    assert len(fit(prop("Table", *props.table()), shape="CAPSULE", per="PART")) == 5
    gravel = prop("Gravel", *(props.block((0.1,) * 3, (x, 0, 0)) for x in range(1001)))
    select(gravel)
    assert bpy.ops.hitscan.convert_to_colliders(shape="BOX", per="PART") == {"CANCELLED"}
    assert "1,001 loose parts, and the limit is 1,000" in capfd.readouterr().out


def test_the_selection_as_one_goes_to_the_active_object():
    left, right = cube("Left"), cube("Right", (4, 0, 0))
    fit(left, right)
    [box] = fit(right, left, shape="BOX", per="SELECTION")
    assert (box.dimensions[:], colliders_of(left), height_at(2)) == (approx((6, 2, 2)), [], 1)


def test_an_empty_stands_for_the_props_below_it():
    root, child = link("Root"), cube()
    child.parent = root
    assert (fit(root), kinds(colliders_of(child))) == ([], ["BOX"])


def test_selected_faces_get_a_shape_that_is_added_and_then_kept():
    table = prop("Table", *props.table(), location=(5, 0, 0), scale=(2, 2, 2))
    select(table)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="DESELECT")
    with pytest.raises(RuntimeError, match="Select the faces"):
        bpy.ops.hitscan.convert_to_colliders(shape="BOX")
    bpy.ops.object.mode_set(mode="OBJECT")
    for face in table.data.polygons[:12]:
        face.select = True
    bpy.ops.object.mode_set(mode="EDIT")
    assert bpy.ops.hitscan.convert_to_colliders(shape="BOX") == {"FINISHED"}
    assert bpy.context.mode == "EDIT_MESH"
    bpy.ops.object.mode_set(mode="OBJECT")
    [by_hand] = colliders_of(table)
    assert by_hand.dimensions[:] == approx((3.2, 1.8, 0.16), 1e-5)
    colliders = fit(table)
    assert (colliders[0], len(colliders)) == (by_hand, 5)  # Auto covers only the legs


def move(collider):
    collider.location.z += 0.002


def turn(collider):
    collider.rotation_euler.z += math.pi / 2


def reshape(collider):
    collider.data.vertices[3].co.x += 0.002


def pin(collider):
    collider.hitscan.pinned = True


def give_material(collider):
    collider.hitscan.material = bpy.data.materials.new("Ice")


@pytest.mark.parametrize("edit", [move, turn, reshape, pin, give_material])
def test_fitting_again_keeps_what_was_changed_by_hand(edit):
    table = prop("Table", *props.table())
    first, *_ = fit(table)
    edit(first)
    assert fit(table, shape="SPHERE")[0] == first
    assert kinds(colliders_of(table)) == ["BOX", "SPHERE"]
    assert len(bpy.data.meshes) == 3


@pytest.mark.parametrize(
    "change", ["apply", "apply to all", "edit the mesh", "duplicate", "reload"]
)
def test_what_happens_to_the_prop_does_not_count_as_a_change_by_hand(change, tmp_path):
    table = prop("Table", *props.table(), location=(100, 2, 3), rotation_euler=(0, 0, 1))
    colliders = fit(table)
    table.scale = (2, 1, 3)
    select(table, *(colliders if change == "apply to all" else ()))
    if change.startswith("apply"):
        bpy.ops.object.transform_apply()
    elif change == "edit the mesh":
        table.data.vertices[0].co.z += 1
    elif change == "duplicate":
        bpy.ops.object.duplicate()
    else:
        bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "a.blend")))
    assert kinds(fit(bpy.context.active_object, shape="SPHERE")) == ["SPHERE"]


def test_linked_duplicates_are_fitted_once_and_share_their_colliders_meshes(fits):
    wall = prop("Wall", props.wall())
    copies = [
        twin(wall, 10, rotation_euler=(0, 0, 2)),
        twin(wall, 20, scale=(0.5,) * 3),
        twin(wall, 30, scale=(2, 1, 1)),
    ]
    fit(wall, *copies)
    assert len(fits) == 2
    assert [each.data for each in colliders_of(copies[1])] == [
        each.data for each in colliders_of(wall)
    ]
    assert {each.data for each in copies} == {wall.data}
    assert [height_at(x) for x in (0, 10, 20, 30)] == approx([3, 3, 1.5, 3], abs=1e-3)
    assert not world().trace((20, -1, 1), (20, 1, 1))
    assert world().trace((20.3, -1, 1), (20.3, 1, 1))
    assert len(fit(wall, *copies)) == 3
    assert len(bpy.data.meshes) == 1 + 2 * 3


def test_a_duplicate_that_lies_on_its_side_does_not_hollow_out_the_rest():
    mesh = props.without(props.arrays(props.block((1, 1, 1))), lambda x, y, z: z == 0)
    tipped = mesh_object("Crate", *mesh)
    tipped.rotation_euler.x = math.pi / 2
    standing = twin(tipped, 5)
    fit(tipped, standing)
    assert kinds(colliders_of(standing)) == ["BOX"]


def test_a_light_never_holds_the_selection_s_shapes():
    light, crate = link("Light", bpy.data.lights.new("Light", "POINT")), cube()
    assert fit(light, crate, per="SELECTION") == []
    assert kinds(colliders_of(crate)) == ["BOX"]


def test_a_collider_s_own_faces_get_no_collider():
    [box] = fit(cube())
    select(box)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    assert bpy.ops.hitscan.convert_to_colliders() == {"CANCELLED"}
    assert not box.children


def test_a_curve_s_wireframe_shows_where_it_collides():
    pipe = add(bpy.ops.curve.primitive_bezier_curve_add, "Pipe", location=(1, 2, 3))
    pipe.data.bevel_depth = 0.1
    [box] = fit(pipe, shape="BOX")
    body = world().bodies[0]
    assert box.matrix_world.translation[:] == approx((body.matrix @ body.shapes[0].matrix)[:3, 3])


def test_a_curve_that_carries_another_object_keeps_its_path():
    rail = add(bpy.ops.curve.primitive_bezier_curve_add, "Rail")
    rail.data.bevel_depth, link("Cart").parent = 0.1, rail
    fit(rail, shape="BOX")
    assert rail.data.use_path


@pytest.mark.parametrize("kind", ["plane", "curve"])
def test_applying_a_flat_prop_s_transform_is_no_change_by_hand(kind):
    if kind == "plane":
        flat = add(bpy.ops.mesh.primitive_plane_add, "Flat")
        flat.modifiers.new("Thick", "SOLIDIFY").thickness = 0.5
    else:
        flat = add(bpy.ops.curve.primitive_bezier_circle_add, "Flat")
        flat.data.extrude = 0.1
    [box] = fit(flat, shape="BOX")
    flat.location, flat.rotation_euler, flat.scale = (1, 2, 3), (1, 0, 0), (2, 2, 2)
    select(flat)
    bpy.ops.object.transform_apply()
    assert kept_by_refit(flat) == []
    box.location.z += 0.02
    assert kept_by_refit(flat) == [box]


def test_a_file_s_own_colliders_are_adopted_in_place_of_a_fit():
    wall, crate = prop("Wall", props.wall()), cube("Crate", (9, 0, 0))
    stand_in = prop("UCX_Wall_00", props.block((4, 1, 3)))
    assert kinds(fit(wall, stand_in, crate)) == ["HULL"]
    assert (kinds(colliders_of(crate)), "UCX_Wall_00" in bpy.data.objects) == (["BOX"], False)


def test_a_rigid_body_s_shape_is_adopted_by_auto_alone():
    ball = cube("Ball")
    select(ball)
    bpy.ops.rigidbody.object_add()
    ball.rigid_body.collision_shape = "SPHERE"
    for settings, kind in [({}, "SPHERE"), ({"adopt": False}, "BOX"), ({"shape": "HULL"}, "HULL")]:
        assert kinds(fit(ball, **settings)) == [kind]
        bpy.ops.hitscan.remove_colliders()
    assert bpy.ops.hitscan.adopt_colliders() == {"FINISHED"}
    assert bpy.ops.hitscan.adopt_colliders() == {"CANCELLED"}


def test_an_object_that_cannot_be_read_does_not_stop_the_rest(command, tmp_path):
    cube("Good")
    mesh_object("Bad", [(0, 0, 0), (1, 0, 0), (0, math.nan, 0)], [(0, 1, 2)])
    mesh_object("Line", [(0, 0, 0), (1, 0, 0), (2, 0, 0)], [(0, 1, 2)])
    status, text, errors = command(
        "colliders", save(tmp_path / "a.blend"), "--out", tmp_path / "b.blend"
    )
    assert (status, text.split()[7:11]) == (0, ["Good", "1", "box", "0"])
    assert "'Bad' cannot be read" in errors
    assert "'Line'" in errors


def test_the_command_reports_each_error_and_leaves_finished_props_alone(command, tmp_path):
    prop("Wall", props.wall())
    cube("Crate", (9, 0, 0))
    cube("UBX_Crate", (9, 0, 0), scale=(1, 1, 0.5))
    source, out = save(tmp_path / "a.blend"), tmp_path / "b.blend"
    document = json.loads(
        command("colliders", source, "--shape", "hull", "--out", out, "--json")[1]
    )
    [wall] = document["objects"]
    assert (wall["object"], wall["shapes"], wall["worst_stick_out"]) == (
        "Wall",
        1,
        approx(0, abs=1e-6),
    )
    assert wall["worst_stand_off"] == approx(0.5, abs=0.02)
    assert [each["object"] for each in document["adopted"]] == ["Crate"]
    for flags, shapes in ([], ["hull"]), (["--shape", "auto"], ["box"] * 3):
        again = command("colliders", out, "--out", out, "--overwrite", "--json", *flags)[1]
        made = [(each["object"], each["shape"]) for each in json.loads(again)["colliders"]]
        assert made == [("Wall", shape) for shape in shapes]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--tolerance -1", "tolerance must not be negative"),
        ("--tolerance nan", "--tolerance: 'nan' is not a finite number"),
        ("--max-shapes 0", "from 1 to 256"),
        ("--max-vertices 3", "from 4 up"),
        ("--per bone", "hitboxes need an armature"),
        ("--per bone --shape mesh", "one convex shape"),
    ],
)
def test_a_bad_setting_is_refused(command, tmp_path, flags, message):
    cube()
    status, _, errors = command(
        "colliders", save(tmp_path / "a.blend"), "--out", tmp_path / "b.blend", *flags.split()
    )
    assert (status, message in errors, (tmp_path / "b.blend").exists()) == (2, True, False)


def test_thorough_gives_hulls():
    crate = cube()
    assert kinds(fit(crate, shape="THOROUGH")) == ["HULL"]
    assert max(crate.hitscan.fit_error) < 0.05


def test_a_cancelled_fitting_changes_nothing_and_leaves_no_thread():
    arch, threads = prop("Arch", props.arch()), threading.active_count()
    before = fit(arch, shape="BOX")
    with on_threads(
        jobs.colliders.conversion.convert_in_steps(
            [arch], jobs.colliders.conversion.FitOptions("thorough")
        )
    ) as fitting:
        assert all(next(fitting).frees_scene for _ in range(15))
    assert (colliders_of(arch), threading.active_count()) == (before, threads)


def test_the_artist_may_work_on_while_shapes_are_fitted():
    moved, deleted = cube("Moved"), prop("Deleted", props.wall())
    with on_threads(
        jobs.colliders.conversion.convert_in_steps(
            [moved, deleted], jobs.colliders.conversion.FitOptions()
        )
    ) as fitting:
        bpy.data.objects.remove(deleted)
        moved.name, moved.location.x, moved.scale.z = "Renamed", 5, 3
        assert [each.prop for each in complete(fitting).fits] == [moved]
    assert (height_at(5), height_at(0)) == (3, None)


@pytest.mark.parametrize("operator", ["transform_apply", "origin_set"])
def test_a_prop_whose_own_space_moves_meanwhile_gets_no_misplaced_shapes(operator):
    table, crate = prop("Table", *props.table(), location=(3, 0, 0)), cube("Crate", (9, 0, 0))
    select(table)
    with on_threads(
        jobs.colliders.conversion.convert_in_steps(
            [table, crate], jobs.colliders.conversion.FitOptions()
        )
    ) as fitting:
        settings = {"type": "ORIGIN_GEOMETRY"} if operator == "origin_set" else {}
        getattr(bpy.ops.object, operator)(**settings)
        conversion = complete(fitting)
    assert [each.prop for each in conversion.fits] == [crate]
    assert "'Table' is skipped: it changed" in conversion.warnings[0]
