"""The world follows edits, frames, undo and loading, and redoes no more than it must."""

import os
import random
import subprocess
import sys
from pathlib import Path

import bmesh
import bpy
import pytest
from mathutils import Matrix

import hitscan
from hitscan.scene.sync.mirror import Mirror
from reference.random_run.checks import describe
from reference.scenes import (
    add,
    convert,
    cube,
    height_at,
    instance,
    kit,
    link,
    scatter,
    select,
    trace_down,
    world,
)


def meshes():
    return {body.name: body.complex[0].shape for body in world().bodies}


def test_a_move_refits_and_an_edit_rebuilds_one_mesh():
    moved = cube("Moved")
    edited = add(bpy.ops.mesh.primitive_cone_add, "Edited", location=(5, 0, 0))
    before, bodies, rebuilds = meshes(), world().bodies, world().counters.rebuilds
    moved.location.z = 0.5
    assert (height_at(), world().bodies, world().counters.rebuilds) == (1.5, bodies, rebuilds)
    edited.data.transform(Matrix.Scale(2, 4))
    edited.data.update()
    assert height_at(5) == 2
    assert [meshes()[name] is before[name] for name in ("Moved", "Edited")] == [True, False]


def test_children_modifiers_and_shared_meshes():
    parent = link("Parent")
    child = cube(parent=parent)
    twin = link("Twin", child.data, location=(5, 0, 0))
    assert (height_at(), height_at(5)) == (1, 1)
    parent.location.z = 2
    twin.modifiers.new("Stack", "ARRAY").relative_offset_displace = (0, 0, 1)
    assert (height_at(), height_at(5)) == (3, 3)
    child.data.transform(Matrix.Scale(0.5, 4))
    child.data.update()
    assert (height_at(), height_at(5)) == (2.5, 1.5)


def test_adding_renaming_hiding_and_deleting():
    assert height_at() is None
    made = cube()
    assert trace_down().object == "Cube"
    made.name = "Renamed"
    assert trace_down().object == "Renamed"
    for hide in (made.hide_set, lambda state: setattr(made, "hide_viewport", state)):
        hide(True)
        assert height_at() is None
        made.location.z += 1
        assert height_at() is None
        hide(False)
        assert height_at() == made.location.z + 1
    bpy.data.objects.remove(made)
    assert height_at() is None


def test_edit_mode():
    edited = cube()
    link("Twin", edited.data, location=(5, 0, 0))
    instance(kit(link("Third", edited.data)), location=(9, 0, 0))
    assert height_at() == 1
    bpy.ops.object.mode_set(mode="EDIT")
    for height in (3, 5):
        for vertex in bmesh.from_edit_mesh(edited.data).verts:
            vertex.co.z += 2
        bmesh.update_edit_mesh(edited.data)
        assert (height_at(), height_at(5), height_at(9)) == (height,) * 3
    bpy.ops.object.mode_set(mode="OBJECT")
    assert height_at() == 5


def test_frames():
    mover, morph = cube("Mover"), cube("Morph", (5, 0, 0))
    morph.shape_key_add()
    key = morph.shape_key_add()
    for point in key.data:
        point.co.z *= 3
    blinker = cube("Blinker", (9, 0, 0))
    for frame, amount in ((1, 0), (10, 1)):
        mover.location.z, key.value, blinker.hide_viewport = 4 * amount, amount, bool(amount)
        for owner, path in ((mover, "location"), (key, "value"), (blinker, "hide_viewport")):
            owner.keyframe_insert(path, frame=frame)
    for frame, heights in ((1, (1, 1, 1)), (10, (5, 3, None)), (1, (1, 1, 1))):
        bpy.context.scene.frame_set(frame)
        assert (height_at(), height_at(5), height_at(9)) == heights


def test_instances_follow_their_sources():
    source = cube("Source")
    collection = kit(source)
    instance(kit(instance(collection, "Inner")), "Outer")
    points = scatter([(9, 0, 0)], source)
    assert (height_at(), height_at(9)) == (1, 1)
    source.data.transform(Matrix.Scale(2, 4))
    source.data.update()
    assert (height_at(), height_at(9)) == (2, 2)
    source.location.z = 1
    collection.instance_offset.z = -2
    assert height_at() == 5
    points.data.vertices[0].co.z = 4
    assert height_at(9) == 6
    source.name = "Renamed"
    assert trace_down().component == "Renamed"
    collection.objects.link(link("Added", source.data, location=(0, 30, 0)))
    assert height_at(0, 30) == 4
    bpy.data.objects.remove(source)
    assert (height_at(), height_at(9)) == (None, None)


def test_undo_and_redo_twenty_times():
    add(bpy.ops.mesh.primitive_uv_sphere_add, "Ball")
    assert height_at(0.9, 0.9) is None
    tree = meshes()["Ball"]
    bpy.ops.ed.undo_push()
    for _ in range(20):
        convert(bpy.data.objects["Ball"], "BOX")
        bpy.ops.ed.undo_push()
        for step, height, count in (
            (bpy.ops.ed.undo, None, 1),
            (bpy.ops.ed.redo, 1, 2),
            (bpy.ops.ed.undo, None, 1),
        ):
            step()
            assert (height_at(0.9, 0.9), len(bpy.data.objects)) == (height, count)
    assert meshes()["Ball"] is tree


def test_loading_a_file(tmp_path):
    path = str(tmp_path / "level.blend")
    convert(add(bpy.ops.mesh.primitive_uv_sphere_add, "Ball"), "BOX")
    bpy.ops.wm.save_as_mainfile(filepath=path)
    bpy.data.objects["Ball"].location.z = 5
    assert height_at(0.9, 0.9) == 6
    bpy.ops.wm.open_mainfile(filepath=path)
    assert height_at(0.9, 0.9) == 1
    assert (
        bpy.data.objects["Ball"].hitscan.format_version
        == bpy.context.scene.hitscan.format_version
        == 2
    )


def test_reading_writes_nothing_to_the_objects():
    plain = cube()
    height_at()
    assert not plain.is_property_set("hitscan")


@pytest.mark.long
@pytest.mark.parametrize("seed", range(4))
def test_after_any_edits_the_world_equals_a_fresh_one(seed):
    chance = random.Random(seed)
    collection = kit(cube("Part"))

    def edit_mesh(each):
        if each.type == "MESH":
            each.data.transform(Matrix.Scale(1.1, 4))
            each.data.update()

    def operate(operator, **options):
        def run(each):
            bpy.context.view_layer.update()
            if each.name in bpy.context.view_layer.objects and each.visible_get():
                select(each)
                if operator.poll():
                    operator(**options)

        return run

    edits = [
        lambda _: cube(location=(chance.random(), 0, 0)),
        lambda _: instance(bpy.data.collections["Kit"]),
        lambda each: setattr(each, "location", (chance.random(), 1, 2)),
        lambda each: setattr(each, "name", f"Name {chance.random():.2f}"),
        lambda each: setattr(each, "hide_viewport", not each.hide_viewport),
        lambda each: (
            each.name in bpy.context.view_layer.objects and each.hide_set(not each.hide_get())
        ),
        lambda each: (
            each.type == "MESH"
            and each.name not in collection.objects
            and collection.objects.link(each)
        ),
        bpy.data.objects.remove,
        edit_mesh,
        operate(bpy.ops.object.duplicate),
        operate(bpy.ops.object.delete),
        operate(bpy.ops.object.parent_clear),
        operate(bpy.ops.hitscan.convert_to_colliders, shape="BOX"),
        operate(bpy.ops.hitscan.convert_to_colliders, shape="HULL"),
        operate(bpy.ops.hitscan.remove_colliders),
    ]
    for _ in range(200):
        for _ in range(chance.randint(1, 3)):
            chance.choice(edits)(chance.choice(bpy.data.objects[:] or [cube()]))
        kept, fresh = describe(world()), Mirror()
        fresh.update(bpy.context.evaluated_depsgraph_get())
        assert kept == describe(fresh.world)


def test_enabling_and_disabling_leaves_nothing_behind():
    def hooks():
        lists = (getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers))
        return [
            hook
            for each in lists
            if isinstance(each, list)
            for hook in each
            if "hitscan" in hook.__module__
        ]

    convert(cube(), "SPHERE")
    count = len(hooks())
    for _ in range(3):
        hitscan.unregister()
        assert (hooks(), hasattr(bpy.context.scene, "hitscan"), dir(bpy.ops.hitscan)) == (
            [],
            False,
            [],
        )
        hitscan.register()
    assert (len(hooks()), height_at()) == (count, 1.7321)


def test_a_first_read_after_a_script_removed_what_nodes_instance():
    source = cube("Source", (0, 9, 0))
    scatter([(0, 0, 0)], source)
    bpy.context.view_layer.update()
    bpy.data.objects.remove(source)
    assert height_at() is None


def test_make_instances_real():
    select(instance(kit(cube())))
    assert height_at() == 1
    bpy.ops.object.duplicates_make_real()
    bpy.data.objects["Cube.001"].location.x = 9
    assert (height_at(), height_at(9)) == (None, 1)


def test_an_instanced_object_that_animation_hides_and_shows():
    blinker = cube()
    instance(kit(blinker))
    for frame in (1, 2, 3):
        blinker.hide_viewport = frame == 2
        blinker.keyframe_insert("hide_viewport", frame=frame)
    for frame in (1, 2, 3, 2, 1):
        bpy.context.scene.frame_set(frame)
        assert height_at() == (None if frame == 2 else 1)


def test_renaming_a_view_layer_and_back():
    moved, layer = cube(), bpy.context.view_layer
    assert height_at() == 1
    layer.name, moved.location.z = "Other", 3
    layer.update()
    layer.name = "ViewLayer"
    assert height_at() == 4


@pytest.mark.parametrize("rest", ["bpy.context.scene.hitscan.world(); h.unregister()", "pass"])
def test_a_script_on_the_bpy_package_ends_cleanly(rest):
    script = f"import bpy, hitscan as h; h.register(); {rest}"
    variables = {**os.environ, "PYTHONPATH": str(Path(hitscan.__file__).parents[1])}
    done = subprocess.run([sys.executable, "-c", script], env=variables, timeout=120, check=False)
    assert done.returncode == 0
