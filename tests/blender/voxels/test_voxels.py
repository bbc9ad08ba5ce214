"""Voxel colliders in a scene, and on the command line."""

import csv
import json
import math

import bpy
import numpy as np
import pytest
from pytest import approx

from hitscan import jobs
from hitscan.core import InputError
from hitscan.steps import complete
from reference import bodies
from reference.scenes import cube, height_at, instance, kit, mesh_object, save, select, world


def voxelise(*props, cell_size=0.5, **options):
    select(*props)
    assert bpy.ops.hitscan.convert_to_colliders(shape="VOXELS", cell_size=cell_size, **options) == {
        "FINISHED"
    }
    return props[0].children[0]


def grid():
    return jobs.voxels.grids.grids_in(world().bodies)[0].voxels


def lay(start, end, **settings):
    bpy.ops.hitscan.lay_trace(start=start, end=end)
    made = bpy.context.view_layer.objects.active
    for name, value in settings.items():
        setattr(made.hitscan.trace, name, value)
    return made


def casts(start):
    [fired] = jobs.traces.trace_objects.fire_trace_objects(bpy.context, [start])
    return [path.cast for _, path in jobs.voxels.grids.traverse_all(world(), [fired.trace], None)]


@pytest.mark.parametrize(("solid", "count"), [(False, 56), (True, 64)])
def test_voxels_are_stored_in_the_file_with_their_unloaded_chunks(solid, count, tmp_path):
    collider = voxelise(cube(), solid=solid)
    assert (collider.name, collider.dimensions[:]) == ("Cube.voxels", (2, 2, 2))
    bpy.ops.hitscan.mark_chunk(chunk=(3, 0, 0))
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "grid.blend")))
    assert (grid().cell_count, grid().unloaded_chunks.tolist()) == (count, [[3, 0, 0]])
    hit = world().trace((0.7, -0.2, 5), (0.7, -0.2, 0))
    assert (hit.object, hit.component, hit.cell.tolist(), hit.distance) == (
        "Cube",
        "Cube.voxels",
        [1, -1, 1],
        4,
    )


def test_cells_keep_their_size_on_scaled_twins_and_voxelising_again_replaces_them():
    small = cube("Small", scale=(0.6, 0.6, 0.6))
    large = cube("Large", (10, 0, 0), scale=(1.1, 1.1, 1.1), data=small.data)
    voxelise(small, large)
    assert (height_at(), height_at(10)) == approx((1, 1.5))
    voxelise(small, large, cell_size=0.4)
    assert (height_at(), height_at(10), len(small.children)) == approx((0.8, 1.2, 1))


def test_a_grid_goes_with_its_prop_through_edits():
    prop = cube(scale=(0.8, 0.8, 0.3))
    voxelise(prop)
    prop.location, prop.rotation_euler, prop.scale = (5, 0, 0), (math.pi / 2, 0, 0), (0.8, 1.6, 0.3)
    assert height_at(5) == approx(2)
    select(prop)
    bpy.ops.object.transform_apply()
    assert height_at(5) == approx(2)
    select(prop, *prop.children)
    bpy.ops.object.transform_apply()
    select(prop)
    bpy.ops.object.duplicate()
    bpy.context.object.location.y = 9
    instance(kit(prop), location=(0, -9, 0))
    assert (height_at(5, 9), height_at(5, -9)) == approx((2, 2))
    assert len({each.voxels for each in jobs.voxels.grids.grids_in(world().bodies)}) == 1


def test_one_grid_for_the_selection_has_each_face_s_material():
    props = [cube("Rock"), cube("Ice", (4, 0, 0))]
    for prop in props:
        prop.data.materials.append(bpy.data.materials.new(prop.name))
    voxelise(*props, per="SELECTION")
    bpy.data.materials["Ice"].hitscan.friction = 0.125
    hits = [world().trace((x, 0.1, 5), (x, 0.1, 0), only="Rock") for x in (0.1, 4.1)]
    assert [(each.physical_material.name, each.physical_material.friction) for each in hits] == [
        ("Rock", approx(0.7)),
        ("Ice", 0.125),
    ]


@pytest.mark.parametrize("unit", [1, 0.01, 0.3048])
def test_a_trace_that_is_typed_onto_boundaries_follows_its_policy(unit):
    bpy.context.scene.unit_settings.scale_length = unit
    voxelise(cube(scale=(0.3, 0.3, 0.3)), cell_size=0.1)
    start, seen = lay((0.6, 0, 0.15), (0, 0.6, 0.15)), []
    for policy in ("SUPERCOVER", "PRIORITY", "INTERIOR"):
        start.hitscan.trace.voxel_policy = policy
        [fired], [cast] = (
            jobs.traces.trace_objects.fire_trace_objects(bpy.context, [start]),
            casts(start),
        )
        seen.append((fired.outcome.blocked, cast.stop, len(cast.cells)))
    assert seen == [(True, "hit", 13), (True, "hit", 8), (False, "end", 6)]


def test_a_path_ends_at_whatever_blocks_and_skips_a_grid_that_is_not_seen():
    prop = cube()
    voxelise(prop)
    cube("Wall", (4, 0, 0))
    line = lay((7.2, 0.1, 0.1), (-7, 0.1, 0.1))
    ball = lay((0.25, 0.25, 5), (0.25, 0.25, 0), shape="SPHERE")
    [cast], [swept] = casts(line), casts(ball)
    assert (cast.stop, cast.cells[:, 0].tolist()) == ("max_distance", [14, 13, 12, 11, 10, 9])
    assert (swept.cells.tolist(), swept.hit.distance) == ([[0, 0, 1]], approx(3.66))
    prop.hitscan.profile = "NoCollision"
    assert casts(ball) == []


def test_chunks_are_marked_at_the_cursor_and_undone():
    voxelise(cube(scale=(8, 8, 8)))
    bpy.ops.ed.undo_push()
    bpy.context.scene.cursor.location = 3, -3, 8  # on the top face, and on its chunk's
    bpy.ops.hitscan.mark_chunk("EXEC_DEFAULT", True)
    assert world().trace((3, -3, 9), (3, -3, 0)).cell_material == -1
    assert grid().unloaded_chunks.tolist() == [[0, -1, 0]]
    bpy.ops.ed.undo()
    assert world().trace((3, -3, 9), (3, -3, 0)).cell_material == 1
    for expected in (1, 0, 1):
        bpy.ops.hitscan.mark_chunk(chunk=(0, 0, 5))
        assert len(grid().unloaded_chunks) == expected
    bpy.ops.hitscan.load_chunks()
    assert len(grid().unloaded_chunks) == 0


@pytest.mark.parametrize(("harm", "message"), [("data", "damaged"), ("box", "reshaped")])
def test_a_collider_that_cannot_be_read_is_named(harm, message):
    collider = voxelise(cube())
    if harm == "data":
        collider.hitscan.voxels.data = collider.hitscan.voxels.data[:40]
    else:
        collider.data.vertices[0].co.x -= 1
    with pytest.raises(InputError, match=f"Cube.voxels.*{message}"):
        complete(jobs.common.worlds.rebuild(bpy.context.scene)).checked_world()


def test_props_are_dropped_on_voxels_and_a_voxelised_prop_falls():
    voxelise(cube("Ground", (0, 0, -0.9), scale=(5, 5, 1)))
    crate = cube("Crate", (0, 0, 4))
    voxelise(crate)
    bodies.drop(crate)
    assert bodies.world_position(crate)[2] == approx(1.1, abs=2e-3)


def test_an_export_has_the_outside_of_the_cells(command, tmp_path):
    voxelise(cube(scale=(0.8, 0.8, 0.8)))
    status, printed, _ = command(
        "export", save(tmp_path / "a.blend"), "--engine", "godot", "--out", tmp_path, "--json"
    )
    assert (status, json.loads(printed)["files"][0]["shapes"]) == (0, {"mesh": 1})


@pytest.fixture
def level(command, tmp_path):
    cube("=Block")
    path = save(tmp_path / "level.blend")
    status, printed, _ = command(
        "colliders",
        path,
        "--shape",
        "voxels",
        "--cell-size",
        1,
        "--cells",
        "--json",
        "--out",
        path,
        "--overwrite",
    )
    [made] = json.loads(printed)["grids"]
    assert (status, made["cell_count"], made["matrix"]) == (0, 8, np.eye(4).tolist())
    assert sorted(made["cells"]) == (np.argwhere(np.ones((2, 2, 2))) - 1).tolist()
    return path


PAST_AN_EDGE = "--from", 1.5, 0.5, 0.5, "--to", 0.5, 1.5, 0.5


def test_the_trace_command_lists_the_cells_by_a_policy(command, level):
    document = json.loads(command("trace", level, *PAST_AN_EDGE, "--cells", "--json")[1])
    [path], [hit] = document["paths"], document["hits"]
    assert (hit["cell"], path["stop"], path["contact_id"]) == ([0, 0, 0], "hit", [2, 2, 1])
    assert [(each["cell"][:2], each["touched_only"], each["hit"]) for each in path["cells"]] == [
        ([1, 0], False, False),
        ([0, 0], True, True),
        ([1, 1], True, False),
        ([0, 1], False, False),
    ]
    printed = command("trace", level, *PAST_AN_EDGE, "--cells", "--policy", "interior")[1]
    assert printed.splitlines() == [
        "no hit",
        "",
        "trace 0 in =Block.voxels (stop: end)",
        "cell   time",
        "1 0 0  0.000000",
        "0 1 0  0.500000",
    ]
    rows = [
        *csv.DictReader(
            command("trace", level, *PAST_AN_EDGE, "--cells", "--max-cells", 1, "--csv")[
                1
            ].splitlines()
        )
    ]
    assert [(each["object"], each["cell_x"]) for each in rows] == [("'=Block", "1")]


def test_the_trace_command_unloads_chunks(command, level):
    ends = "--from", 40, 0.5, 0.5, "--to", 0, 0.5, 0.5
    document = json.loads(
        command("trace", level, *ends, "--unload", 1, 0, 0, "--cells", "--json")[1]
    )
    assert (document["hits"][0]["distance"], document["paths"][0]["unloaded_chunk"]) == (
        8,
        [1, 0, 0],
    )


@pytest.mark.parametrize("size", [0, -1, 0.0001])
def test_a_cell_size_that_cannot_be_is_refused_with_one_that_fits(command, size, tmp_path):
    cube()
    status, _, errors = command(
        "colliders",
        save(tmp_path / "a.blend"),
        "--shape",
        "voxels",
        "--cell-size",
        size,
        "--out",
        tmp_path / "b.blend",
    )
    assert (status, "0.001 m would fit" in errors, (tmp_path / "b.blend").exists()) == (
        2,
        True,
        False,
    )


def test_filling_an_open_mesh_warns(command, tmp_path):
    mesh_object("Sheet", [(0, 0, 0), (2, 0, 0), (0, 2, 1)], [(0, 1, 2)])
    status, _, errors = command(
        "colliders",
        save(tmp_path / "a.blend"),
        "--shape",
        "voxels",
        "--solid",
        "--out",
        tmp_path / "b.blend",
    )
    assert (status, "'Sheet': the mesh is open along 3 edges" in errors) == (0, True)
