"""Dropping the instances of Geometry Nodes and of particles, one by one."""

import json

import bpy
import numpy as np
import pytest
from pytest import approx

from hitscan import core
from hitscan.jobs.physics.drop import DropJob
from reference.bodies import block, drop, floor, make_dynamic, world_position
from reference.scenes import add, convert, height_at, kit, save, scatter, select

POINTS = [(0, 0, 1), (3, 0, 2), (3, 0, 4), (6, 0, 7)]


def instance_corners():
    """Return the world positions of each shown instance's vertices, as Blender lists them."""
    return [
        np.array([(entry.matrix_world @ each.co)[:] for each in entry.object.data.vertices])
        for entry in bpy.context.evaluated_depsgraph_get().object_instances
        if entry.is_instance and entry.object.type == "MESH" and entry.object.data.polygons
    ]


def lowest():
    return [each[:, 2].min() for each in instance_corners()]


def file_contents():
    data = bpy.data
    modifiers = {o.name: [(e.name, e.show_viewport) for e in o.modifiers] for o in data.objects}
    trees = {tree.name: (len(tree.nodes), len(tree.links)) for tree in data.node_groups}
    return modifiers, trees, data.meshes.keys()


def particles(source, count=6, **settings):
    emitter = add(bpy.ops.mesh.primitive_plane_add, "Emitter", size=9, location=(0, 0, 3))
    emitter.rotation_euler.x, emitter.show_instancer_for_viewport = 0.3, False
    system = emitter.modifiers.new("Particles", "PARTICLE_SYSTEM").particle_system.settings
    is_object = isinstance(source, bpy.types.Object)
    settings |= {"render_type": "OBJECT" if is_object else "COLLECTION", "count": count}
    settings |= {"instance_object" if is_object else "instance_collection": source}
    for name, value in {"frame_end": 1, "particle_size": 0.3, **settings}.items():
        setattr(system, name, value)
    return emitter


def test_instances_settle_one_by_one_and_the_artist_s_tree_is_untouched(tmp_path, monkeypatch):
    floor()
    owner = scatter(POINTS)
    owner.location, owner.rotation_euler.z = (1, 1, 1), 0.5
    before, start = file_contents(), lowest()
    drop(owner)
    assert lowest() == approx([0, 0, 1, 0], abs=5e-3)
    assert (owner.location[:], height_at(1, 1)) == ((1, 1, 1), approx(1, abs=5e-3))
    assert file_contents()[1]["Scatter"] == before[1]["Scatter"]
    dropped, contents = instance_corners(), file_contents()
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "dropped.blend")))
    assert np.array_equal(instance_corners(), dropped)
    monkeypatch.setattr("hitscan.jobs.physics.simulation_job._SLICE_SECONDS", 0)
    assert DropJob([bpy.data.objects["Scatter"]]).run_to_completion().warnings == []
    assert np.array_equal(instance_corners(), dropped)
    assert file_contents() == contents
    bpy.ops.hitscan.clear_drop()
    assert (file_contents(), lowest(), bpy.ops.hitscan.clear_drop.poll()) == (before, start, False)


def test_it_is_one_undo_step_and_cancelling_keeps_the_earlier_drop():
    floor()
    select(scatter(POINTS))
    bpy.ops.ed.undo_push()
    start = file_contents(), lowest()
    drop(owner := bpy.data.objects["Scatter"])
    bpy.ops.ed.undo_push()
    dropped = file_contents(), lowest()
    with DropJob([owner]) as job:
        while not job.wait_for_simulation(1):
            pass
        while not job.play(1):
            pass
        assert lowest()[-1] > 3
    assert (file_contents(), lowest()) == dropped
    bpy.ops.ed.undo()
    assert (file_contents(), lowest()) == start


@pytest.mark.parametrize("is_longer", [False, True])
def test_a_scatter_that_has_changed_shows_as_it_is_until_it_is_dropped_again(is_longer):
    floor()
    drop(owner := scatter(POINTS))
    if is_longer:
        owner.data.vertices.add(1)
    owner.data.vertices[-1].co = 9, 0, 5
    owner.data.update()
    assert lowest()[:3] == [0.5, 1.5, 3.5]
    drop(owner)
    assert lowest() == approx([0, 0, 1, 0, 0][: 4 + is_longer], abs=5e-3)


def test_a_concave_mesh_is_fitted_once_and_ids_do_not_matter(monkeypatch):
    fits = []
    counted = lambda *mesh, **options: fits.append(1) or core.fit_auto(*mesh, **options)  # noqa: E731
    monkeypatch.setattr("hitscan.jobs.physics.instances.fit_auto", counted)
    floor()
    block("Post", (0, 0, 0.3), (0.2, 0.2, 0.6))
    ring = add(bpy.ops.mesh.primitive_torus_add, "Ring", major_segments=8, minor_segments=4)
    kit(ring)
    owner = scatter([(0, 0, 1), (4, 0, 2), (8, 0, 3)], ring)
    owner.data.attributes.new("id", "INT", "POINT").data.foreach_set("value", [7, 7, -3])
    drop(owner)
    assert (lowest(), len(fits)) == (approx([0] * 3, abs=0.05), 1)


def test_a_nested_instance_falls_as_one_beside_a_prop():
    floor()
    pair = scatter([(0, 0, 0), (0, 0, 1)], name="Pair")
    kit(pair)
    prop = block("Crate", (9, 0, 3))
    drop(scatter([(0, 0, 1), (3, 0, 3)], pair), prop)
    assert (lowest(), world_position(prop)[2]) == (
        approx([0, 1, 0, 1], abs=5e-3),
        approx(0.5, 0.01),
    )


def test_instances_land_on_their_own_object_s_mesh():
    ground = floor(9)
    ground.modifiers.new("Scatter", "NODES").node_group = tree = scatter([]).modifiers[0].node_group
    bpy.data.objects.remove(bpy.data.objects["Scatter"])
    instancer = tree.nodes["Instance on Points"]
    grid, lift, join = map(
        tree.nodes.new,
        ("GeometryNodeMeshGrid", "GeometryNodeTransform", "GeometryNodeJoinGeometry"),
    )
    lift.inputs["Translation"].default_value, lift.inputs["Scale"].default_value = (
        (0, 0, 2),
        [4] * 3,
    )
    tree.links.new(grid.outputs[0], lift.inputs[0])
    tree.links.new(lift.outputs[0], instancer.inputs[0])
    for each in (instancer, tree.nodes["Group Input"]):
        tree.links.new(each.outputs[0], join.inputs[0])
    tree.links.new(join.outputs[0], tree.nodes["Group Output"].inputs[0])
    drop(ground)
    assert (lowest(), height_at(8, 8)) == (approx([0] * 9, abs=5e-3), 0)


@pytest.mark.parametrize("kind", ["EMITTER", "HAIR"])
def test_particles_settle_as_instances_and_can_be_put_back(kind, tmp_path):
    floor()
    source = block("Source", (0, 0, 0), collider=False)
    kit(source)
    emitter = particles(source, type=kind, hair_length=1)
    before, start = file_contents(), lowest()
    drop(emitter)
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "dropped.blend")))
    bpy.context.scene.frame_set(5)
    assert lowest() == approx([0] * 6, abs=5e-3)
    bpy.context.scene.frame_set(1)
    bpy.ops.hitscan.clear_drop()
    assert (file_contents(), lowest()) == (before, approx(start))


@pytest.mark.parametrize("primitive", ["cube", "ico_sphere"])
def test_instances_that_start_half_buried_end_on_top_of_the_ground(primitive):
    source = add(getattr(bpy.ops.mesh, f"primitive_{primitive}_add"), "Rock")
    kit(source)
    options = {"use_rotations": True, "rotation_factor_random": 1, "particle_size": 0.1}
    ground = particles(source, 30, **options)
    ground.show_instancer_for_viewport, ground.rotation_euler.x = True, 0
    DropJob([ground], 2).run_to_completion()
    assert np.quantile(lowest(), [0.1, 0.9]) == approx((3, 3), abs=0.01)


def test_the_objects_of_one_particle_stay_together():
    floor()
    pair = kit(block("A", (0, 0, 0)), block("B", (1, 0, 0), collider=False))
    emitter = particles(pair, 3, use_whole_collection=True, display_percentage=100)
    assert len(DropJob([emitter]).run_to_completion().bodies) == 3
    centres = np.array([each.mean(axis=0) for each in instance_corners()])
    assert centres[:, 2].max() < 0.5
    gaps = np.linalg.norm(centres[:, None] - centres, axis=2)
    assert np.isclose(gaps, 0.3, atol=1e-3).any(axis=1).all()


def test_a_scatter_falls_whole_if_asked_to_or_if_it_has_colliders():
    floor()
    owner = scatter([(0, 0, 2), (1, 0, 2)])
    drop(owner, separate_instances=False)
    assert (owner.location.z, len(owner.modifiers)) == (approx(-1.5, abs=5e-3), 1)
    convert(owner, "BOX")
    [warning] = DropJob([owner]).run_to_completion().warnings
    assert "an object with colliders falls whole" in warning


def test_a_scatter_that_renders_differently_is_named():
    floor()
    owner = scatter(POINTS)
    owner.modifiers[0].show_render = False
    [warning] = DropJob([owner]).run_to_completion().warnings
    assert warning.startswith("a render may scatter other instances")


def test_the_command_settles_instances(command, tmp_path):
    floor()
    make_dynamic(scatter(POINTS))
    path, out = save(tmp_path / "in.blend"), tmp_path / "out.blend"
    bodies = json.loads(command("simulate", path, "--out", out, "--settle", "--json")[1])["bodies"]
    assert [(each["object"], each["instance"]) for each in bodies] == [
        ("Scatter", number) for number in range(4)
    ]
    assert [each["position"][2] for each in bodies] == approx([0.5, 0.5, 1.5, 0.5], abs=5e-3)
    bpy.ops.wm.open_mainfile(filepath=str(out))
    assert lowest() == approx([0, 0, 1, 0], abs=5e-3)
