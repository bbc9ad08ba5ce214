"""Drop, as a script calls it, and the faults that users of other simulations reported."""

import bpy
import numpy as np
import pytest
from pytest import approx

from hitscan import jobs
from hitscan.core import Mesh
from hitscan.scene.colliders.ownership import colliders_of
from hitscan.scene.common.transforms import TransformSnapshot
from reference.bodies import (
    add_rigid_body,
    bake,
    ball,
    block,
    corners,
    drop,
    floor,
    insert_keys,
    make_dynamic,
    matrices_at_frames,
    matrix,
    scene_snapshot,
    world_position,
)
from reference.exports import attach_collider
from reference.scenes import (
    convert,
    cube,
    height_at,
    instance,
    kit,
    link,
    mesh_object,
    save,
    select,
)


def outcome_of(*props, **options):
    return jobs.physics.drop.DropJob(props, **options).run_to_completion()


def lowest(prop):
    return corners(prop)[:, 2].min()


def open_box(name, half, height, *, lid=False):
    """A container with walls of no thickness, standing on the origin."""
    ring = [(-half, -half), (half, -half), (half, half), (-half, half)]
    faces = [(n, (n + 1) % 4, (n + 1) % 4 + 4, n + 4) for n in range(4)]
    faces += [(0, 1, 2, 3), (4, 5, 6, 7)][: 1 + lid]
    return mesh_object(name, [(x, y, z) for z in (0, height) for x, y in ring], faces)


def test_small_cubes_rest_on_a_desk_with_no_gap_and_no_jump():
    block("Desk", (0, 0, 0.35), (1.2, 0.8, 0.7), collider=False)
    resting = make_dynamic(block("Resting", (0, 0, 0.725), [0.05] * 3))
    dropped = make_dynamic(block("Dropped", (0.2, 0, 1), [0.05] * 3, rotation_euler=(0.3, 0.2, 0)))
    bake(100)
    assert np.abs(matrices_at_frames(resting, range(1, 101))[:, :3, 3] - (0, 0, 0.725)).max() < 1e-3
    assert np.ptp(matrices_at_frames(dropped, range(70, 101)), axis=0).max() == 0
    assert lowest(dropped) == approx(0.7, abs=1e-3)


def test_ten_flat_boxes_dropped_8_m_all_rest_on_a_plane():
    floor()
    boxes = [block(f"Box{n}", (0.03 * n, 0, 8 + 0.15 * n), (0.2, 0.2, 0.1)) for n in range(10)]
    outcome = outcome_of(*boxes)
    assert (outcome.is_at_rest, outcome.warnings) == (True, [])
    assert min(map(lowest, boxes)) == approx(0, abs=1e-3)


def test_a_ball_rolls_over_flush_tiles_as_over_one_floor():
    for n in range(10):
        block(f"Tile{n}", (n, 0, -0.1), (1, 1, 0.2), collider=n % 2)
    block("Slab", (4.5, 5, -0.1), (10, 1, 0.2))
    rolling = {"linear_velocity": (2, 0, 0), "angular_velocity": (0, 20, 0), "angular_damping": 0}
    balls = [
        make_dynamic(ball("Ball", (0, y, 0.1), 0.1), **rolling, rolling_resistance=0)
        for y in (0, 5)
    ]
    bake(100)
    on_tiles, on_slab = (matrices_at_frames(each, range(1, 101))[:, :3, 3] for each in balls)
    assert on_tiles[:, 2].max() < 0.101
    assert on_tiles[-1, 0] == approx(on_slab[-1, 0], rel=0.002)
    assert on_tiles[-1, 0] == approx(2 * 99 / 24, rel=0.02)


def test_a_brick_under_a_tiny_empty_moves_like_its_unparented_twin():
    floor()
    tilt, size = (0.4, 0.3, 0.2), (0.4, 0.2, 0.1)
    twin = block("Twin", (2, 9, 1), size, rotation_euler=tilt)
    parent = link("Parent", location=(0, 9, 0), scale=[0.01] * 3)
    brick = block("Brick", (0, 0, 100), size, rotation_euler=tilt, scale=[100] * 3, parent=parent)
    select(twin, brick)
    bake(60, selected_only=True)
    expected = matrices_at_frames(twin, range(1, 61))
    expected[:, 0, 3] -= 2
    assert np.allclose(matrices_at_frames(brick, range(1, 61)), expected, atol=2e-3)
    bpy.ops.hitscan.clear_bake()
    drop(twin, brick)
    assert np.allclose(corners(brick) + (2, 0, 0), corners(twin), atol=2e-3)
    assert lowest(brick) == approx(0, abs=1e-3)
    assert (brick.parent, brick.scale[:]) == (parent, (100, 100, 100))


def test_props_stay_inside_a_room_and_inside_a_mug_that_is_dropped_too():
    open_box("Room", 2, 3, lid=True)
    mug = open_box("Mug", 0.2, 0.4)
    mug.modifiers.new("Walls", "SOLIDIFY").thickness = 0.03
    mug.location.z = 0.1
    die, crate = block("Die", (0, 0, 0.8), [0.08] * 3), block("Crate", (1, 1, 2))
    drop(mug, die, crate)
    assert lowest(crate) == approx(0, abs=1e-3)
    assert lowest(die) < 0.1
    assert np.abs(world_position(die) - world_position(mug))[:2].max() < 0.2
    assert len(colliders_of(mug)) > 3


def test_a_prop_gets_auto_colliders_and_keeps_its_origin_and_scale():
    floor()
    prop = cube(location=(0, 0, 9), scale=(0.5, -1, 0.25), rotation_euler=(0.2, 0.1, 1))
    for vertex in prop.data.vertices:
        vertex.co.x += 6
    shape = [each.co[:] for each in prop.data.vertices]
    drop(prop)
    assert lowest(prop) == approx(0, abs=1e-3)
    assert (prop.scale[:], [each.co[:] for each in prop.data.vertices]) == ((0.5, -1, 0.25), shape)
    [collider] = colliders_of(prop)
    assert lowest(collider) == approx(0, abs=1e-3)
    assert height_at(*corners(prop).mean(axis=0)[:2]) == approx(0.5, abs=2e-3)


@pytest.mark.parametrize("is_by_hand", [False, True])
def test_a_prop_whose_only_collider_is_a_mesh_gets_auto_ones(is_by_hand):
    floor()
    prop = cube(location=(0, 0, 3))
    convert(prop, "MESH").hitscan.pinned = is_by_hand
    assert outcome_of(prop).warnings == []
    assert [each.hitscan.shape for each in colliders_of(prop)] == ["MESH"] * is_by_hand + ["BOX"]
    assert lowest(prop) == approx(0, abs=1e-3)


def test_a_prop_with_children_is_one_body_and_a_tidy_empty_is_not():
    floor()
    top_ = block("Top", (0, 0, 3), (2, 2, 0.2))
    leg = block("Leg", (0, 0, -0.6), (1.5, 1.5, 1), parent=top_, collider=False)
    group = link("Group")
    loose = [block(f"Loose{n}", (5 + 3 * n, 0, 2 + n), parent=group) for n in range(2)]
    within = TransformSnapshot.of(leg)
    assert len(outcome_of(top_, leg, group).bodies) == 3
    assert (TransformSnapshot.of(leg), world_position(group).tolist()) == (within, [0, 0, 0])
    assert [lowest(each) for each in (leg, *loose)] == approx([0] * 3, abs=1e-3)


def test_a_dynamic_child_falls_by_itself():
    floor()
    parent = block("Parent", (0, 0, 2), rotation_euler=(0.3, 0, 0))
    child = make_dynamic(block("Child", (4, 0, 3), parent=parent))
    drop(parent)
    assert [lowest(parent), lowest(child)] == approx([0, 0], abs=1e-3)


def test_a_collection_instance_is_one_body():
    floor()
    pair = kit(block("A", (0, 0, 0)), block("B", (1, 0, 0)))
    placed = instance(pair, location=(0, 0, 3))
    drop(placed)
    assert world_position(placed)[2] == approx(0.5, abs=1e-3)


def test_unreal_s_colliders_are_used_and_go_along():
    floor()
    prop = cube("Crate", (0, 0, 4))
    cube("UBX_Crate", (0, 0, 4), scale=(1, 1, 2))
    drop(prop)
    assert world_position(prop)[2] == approx(2, abs=1e-3)
    assert lowest(*colliders_of(prop)) == approx(0, abs=1e-3)


@pytest.mark.parametrize("gravity", [-9.81, -981])
def test_centimetres_fall_as_metres_do(gravity):
    scene = bpy.context.scene
    scene.unit_settings.scale_length, scene.gravity.z = 0.01, gravity
    floor(2000)
    prop = block("Crate", (0, 0, 1000), [100] * 3, collider=False)
    [body] = outcome_of(prop, time_limit=1).bodies
    assert (world_position(prop)[2], body.position[2]) == approx((509.5, 5.095), rel=0.01)
    assert body.mass == approx(1000, rel=0.01)
    drop(prop)
    assert lowest(prop) == approx(0, abs=0.1)


def test_what_is_set_to_stay_stays_and_the_rest_of_the_scene_stands_still():
    ground, prop = add_rigid_body(floor(), "PASSIVE"), block("Crate", (0, 0, 5))
    hanging = make_dynamic(block("Hanging", (0, 0, 2), (3, 3, 1)))
    [warning] = outcome_of(ground, prop).warnings
    assert warning == "'Floor' is not simulated: it is set to be static"
    assert (world_position(hanging)[2], lowest(prop)) == approx((2, 2.5), abs=1e-3)


def test_a_profile_decides_what_a_prop_lands_on():
    floor()
    block("Zone", (0, 0, 2)).hitscan.profile = "OverlapAll"
    prop = block("Crate", (0, 0, 5))
    drop(prop)
    assert lowest(prop) == approx(0, abs=1e-3)


def test_a_prop_that_falls_off_is_stopped_and_named():
    floor(1)
    prop = block("Stray", (5, 0, 1))
    outcome = outcome_of(prop)
    assert (outcome.is_at_rest, outcome.bodies[0].has_fallen) == (True, True)
    assert outcome.warnings == ["what fell off the scene was stopped below it: 'Stray'"]
    assert -25 < world_position(prop)[2] < -19


def test_the_time_limit_ends_it_with_a_warning():
    floor()
    outcome = outcome_of(block("Crate", (0, 0, 50)), time_limit=0.5)
    assert outcome.seconds == approx(0.5)
    assert outcome.warnings == ["still moving when the time limit of 0.5 s ran out: 'Crate'"]


def test_props_that_start_inside_each_other_part_gently():
    floor()
    props = [block(f"Crate{n}", (0.1 * n, 0, 0.5)) for n in range(3)]
    drop(*props)
    places = np.array(list(map(world_position, props)))
    assert np.abs(places).max() < 4
    assert min(np.linalg.norm(places - np.roll(places, 1, axis=0), axis=1)) > 0.99


def test_constraints_force_fields_and_keyframes_are_named():
    floor()
    prop = insert_keys(block("Crate", (0, 0, 2)), "location", {1: (0, 0, 2)})
    held = block("Held", (3, 0, 2))
    held.constraints.new("LIMIT_LOCATION")
    bpy.ops.object.effector_add(type="MAGNET")
    select(link("Hinge"))
    bpy.ops.rigidbody.world_add()
    bpy.ops.rigidbody.constraint_add()
    text = "\n".join(outcome_of(prop, held).warnings)
    assert "'Held' is not simulated: its constraint 'Limit Location' places it" in text
    assert "the joint 'Hinge' is left out: its second object is missing" in text
    assert "Magnetic force fields are not simulated: 'Magnet'" in text
    assert "keyframes will undo the drop" in text
    assert (world_position(prop)[2], world_position(held)[2]) == approx((0.5, 2), abs=1e-3)


def test_cancelling_leaves_nothing_behind():
    floor()
    prop = add_rigid_body(cube(location=(0, 0, 4), parent=link("Parent", scale=(1, 2, 1))))
    prop.rotation_euler = 0.3, 0.2, 0
    cube("UCX_Other", (5, 0, 3))
    other, before = cube("Other", (5, 0, 3)), scene_snapshot()
    with jobs.physics.drop.DropJob([prop, other]) as job:
        while not job.work(1):
            pass
        job.simulation.pose_objects(bpy.context.scene)
        assert lowest(prop) == approx(0, abs=1e-3)
    assert scene_snapshot() == before
    assert not prop.is_property_set("hitscan")


def test_a_linked_prop_is_named_and_left(tmp_path):
    cube("Linked", (0, 0, 3))
    path = save(tmp_path / "library.blend")
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(path), link=True) as (_, wanted):
        wanted.objects = ["Linked"]
    bpy.context.collection.objects.link(*wanted.objects)
    floor()
    with pytest.raises(RuntimeError, match="'Linked' is not simulated: it is linked"):
        drop(*wanted.objects)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (select, "nothing to land on"),
        (lambda *_: setattr(bpy.context.scene, "use_gravity", False), "no gravity"),
        (lambda *_: select(link("Bare")), "'Bare' is not simulated: it has no faces"),
        (lambda prop, _: setattr(prop, "scale", (1, 0, 1)), "'Crate' .* a scale of zero"),
        (lambda prop, _: make_dynamic(prop, mass=np.nan), "'Crate' cannot be simulated: .*mass"),
        (lambda _, ground: setattr(ground.data.vertices[0], "co", [np.nan] * 3), "'Floor'"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(spoil, message):
    ground, prop = floor(), block("Crate", (0, 0, 3), collider=False)
    select(prop)
    spoil(prop, ground)
    before = scene_snapshot()
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.hitscan.drop()
    assert scene_snapshot() == before


def test_a_level_s_mesh_collider_is_landed_on():
    level, prop = link("Level"), block("Crate", (0, 0, 3))
    attach_collider(level, Mesh([(-9, -9, 1), (9, -9, 1), (0, 9, 1)], [(0, 1, 2)]).at())
    drop(prop)
    assert matrix(prop)[2, 3] == approx(1.5, abs=1e-3)
