"""Scenes that were set up for Blender's rigid bodies, baked beside Blender's own simulation."""

import json
import math

import bpy
import numpy as np
import pytest
from pytest import approx

from hitscan.jobs.physics.bake import bake_frames
from hitscan.scene.colliders.ownership import colliders_of
from hitscan.scene.physics import keyed_motion
from reference.bodies import (
    add_rigid_body,
    block,
    drop,
    floor,
    insert_keys,
    make_dynamic,
    matrices_at_frames,
    scene_snapshot,
    world_position,
)
from reference.scenes import add, link, save, select

ops = bpy.ops.hitscan
LAST = 30


def crate(name="Crate", location=(0, 0, 5), size=(1, 1, 1), kind="ACTIVE", **settings):
    settings = {"collision_shape": "BOX", "linear_damping": 0, "angular_damping": 0, **settings}
    return add_rigid_body(block(name, location, size, collider=False), kind, **settings)


def ground(**settings):
    return crate("Ground", (0, 0, -0.5), (20, 20, 1), "PASSIVE", **settings)


def world():
    return bpy.context.scene.rigidbody_world


def baked(last=LAST):
    bpy.context.scene.frame_end = last
    return bake_frames(None, None, None, lambda _status: None)


def assert_as_in_blender(body, tolerance=0.05, last=LAST):
    """Assert that a body's matrices in a bake are those of Blender's simulation; return them."""
    frames = range(1, last + 1)
    theirs = matrices_at_frames(body, frames)
    bpy.context.scene.frame_set(1)
    warnings = baked(last).warnings
    ours = matrices_at_frames(body, frames)
    assert np.abs(ours - theirs).max() < tolerance
    return ours, warnings


def key_scene(path, values):
    owner, _, name = path.rpartition(".")
    scene = bpy.context.scene
    for frame, value in values.items():
        setattr(scene.path_resolve(owner) if owner else scene, name, value)
        scene.keyframe_insert(path, frame=frame)
    # Blender's simulation races with the scene's keys, unless one of its bodies depends on them.
    driver = crate("Far", (500, 0, 0), kind="PASSIVE").driver_add("location", 1).driver
    target = driver.variables.new().targets[0]
    target.id_type, target.id = "SCENE", scene
    driver.type, target.data_path = "SUM", f"{path}[0]" if path == "gravity" else path
    scene.frame_set(1)


def test_bodies_move_only_within_the_cache_s_frames():
    body = crate()
    world().point_cache.frame_start, world().point_cache.frame_end = 10, 20
    matrices, [warning] = assert_as_in_blender(body)
    assert matrices[[9, 19, 29], 2, 3] == approx((5, 4.15, 4.15), abs=0.01)
    assert "stop in mid-motion at frame 20" in warning


def test_a_body_follows_its_keys_until_the_cache_starts():
    body = insert_keys(crate(), "location", {1: (0, 0, 5), 10: (9, 0, 5)})
    world().point_cache.frame_start = 10
    assert assert_as_in_blender(body)[0][[4, 9, 29], 0, 3] == approx((4, 9, 9))


def test_a_cache_that_starts_before_the_scene_is_baked_from_there():
    body = crate()
    bpy.context.scene.frame_start, bpy.context.scene.frame_end = 20, LAST
    ops.bake_simulation()
    assert matrices_at_frames(body, [25])[0, 2, 3] == approx(5 - 9.81 / 2, abs=0.05)


def test_a_bake_that_ends_before_the_cache_starts_is_refused():
    crate()
    world().point_cache.frame_start = 40
    before = scene_snapshot()
    with pytest.raises(RuntimeError, match="cache starts at frame 40"):
        ops.bake_simulation(frame_start=1, frame_end=20)
    assert scene_snapshot() == before


def test_step_starts_where_the_cache_does_and_follows_its_speed():
    body = crate()
    world().point_cache.frame_start, world().time_scale = 10, 0.5
    before = scene_snapshot()
    ops.step(frames=24)
    assert bpy.context.scene.frame_current == 10
    assert world_position(body)[2] == approx(5 - 9.81 / 8, abs=0.02)
    ops.reset()
    assert scene_snapshot() == before


@pytest.mark.parametrize(
    ("path", "values"),
    [
        ("rigidbody_world.time_scale", 0.5),
        ("rigidbody_world.time_scale", 0),
        ("rigidbody_world.time_scale", {5: 1, 6: 0, 10: 0, 20: 1.5}),
        ("rigidbody_world.effector_weights.gravity", 0),
        ("rigidbody_world.effector_weights.gravity", {9: 0, 10: 1}),
        ("rigidbody_world.effector_weights.all", 0.5),
        ("gravity", {9: (0, 0, -9), 10: (3, 0, 4)}),
    ],
)
def test_the_world_s_speed_and_gravity_are_followed(path, values):
    body = crate()
    if isinstance(values, dict):
        key_scene(path, values)
    else:
        owner, _, name = path.rpartition(".")
        setattr(bpy.context.scene.path_resolve(owner), name, values)
    assert assert_as_in_blender(body)[1] == []


def test_hitscan_s_own_bodies_ignore_a_rigid_body_world():
    ground()
    world().time_scale, world().effector_weights.gravity = 0.1, 0
    world().point_cache.frame_start = 20
    body = make_dynamic(block("Crate", (0, 0, 9)))
    assert baked().frames == (1, LAST)
    assert matrices_at_frames(body, [25])[0, 2, 3] == approx(9 - 9.81 / 2, abs=0.05)


def test_a_world_that_is_off_is_baked_with_a_warning_and_stays_off():
    body = crate()
    world().enabled = False
    assert matrices_at_frames(body, range(1, 9))[-1, 2, 3] == 5
    [warning] = baked().warnings
    assert ("switched off" in warning, world().enabled) == (True, False)
    assert matrices_at_frames(body, [25])[0, 2, 3] == approx(5 - 9.81 / 2, abs=0.05)


def test_damping_is_the_fraction_that_is_lost_in_a_second():
    assert_as_in_blender(crate(linear_damping=0.8))


def test_start_deactivated_needs_deactivation_and_outlasts_keyed_gravity():
    asleep = crate("Asleep", use_deactivation=True, use_start_deactivated=True)
    awake = crate("Awake", (5, 0, 5), use_start_deactivated=True)
    key_scene("gravity", {1: (0, 0, -9), 10: (0, 0, -5)})
    assert matrices_at_frames(asleep, range(1, LAST + 1))[-1, 2, 3] == 5
    assert assert_as_in_blender(awake)[0][-1, 2, 3] < 2
    assert world_position(asleep)[2] == 5


def test_a_body_that_started_asleep_stays_so_when_step_reads_the_scene_again():
    asleep = crate("Asleep", use_deactivation=True, use_start_deactivated=True)
    ops.step()
    block("Other", (9, 0, 0))
    ops.step(frames=5)
    assert world_position(asleep)[2] == 5


@pytest.mark.parametrize(("collections", "lands"), [({1}, False), ({1, 19}, True), (set(), False)])
def test_bodies_collide_only_if_they_share_a_collection(collections, lands):
    ground(collision_collections=[each in {0, 19} for each in range(20)])
    body = crate(location=(0, 0, 1), collision_collections=[e in collections for e in range(20)])
    matrices, warnings = assert_as_in_blender(body, 0.06)
    assert (matrices[-1, 2, 3] > 0, warnings) == (lands, [])


def test_keyed_collections_let_a_body_through():
    slab, body = ground(), crate(location=(0, 0, 0.5))
    values = {1: [True] + [False] * 19, 10: [False, True] + [False] * 18}
    insert_keys(slab, "rigid_body.collision_collections", values)
    baked()
    assert matrices_at_frames(body, [9, 21])[:, 2, 3] == approx((0.5, 0.5 - 9.81 / 8), abs=0.02)


def test_locks_hold_along_the_world_s_axes():
    body = crate()
    body.rotation_euler.z, body.lock_location[0] = math.pi / 2, True
    bpy.context.scene.gravity = 1, 2, 3
    assert assert_as_in_blender(body)[0][-1, 0, 3] == approx(0, abs=1e-6)


def test_a_rotation_lock_keeps_a_box_on_its_edge():
    ground()
    body = crate(location=(0, 0, 0.7))
    body.rotation_euler, body.lock_rotation[0] = (0, 0.5, math.pi / 2), True
    assert assert_as_in_blender(body)[0][-1, 2, 3] > 0.65


@pytest.mark.parametrize("shape", ["SPHERE", "CONVEX_HULL"])
def test_a_ball_rolls_down_a_slope_of_one_and_a_half_degrees(shape):
    slope = math.radians(1.5)
    ground().rotation_euler.y = slope
    ball = add(bpy.ops.mesh.primitive_uv_sphere_add, "Ball", radius=0.2, location=(0, 0, 0.2))
    add_rigid_body(ball, collision_shape="SPHERE")
    theirs = matrices_at_frames(ball, range(1, 122))[-1, 0, 3]
    ball.rigid_body.collision_shape = shape
    assert baked(121).bodies[0].position[0] == approx(theirs, rel=0.03)
    assert (theirs > 1.8, colliders_of(ball)) == (True, [])
    ball.hitscan.body.rolling_resistance = 0.03
    assert baked(121).bodies[0].position[0] < 0.1


def test_a_render_material_does_not_replace_a_rigid_body_s_friction():
    slide = add_rigid_body(floor(), "PASSIVE", collision_shape="MESH", friction=0)
    slide.data.materials.append(bpy.data.materials.new("Paint"))
    slide.rigid_body.collision_margin, bpy.context.scene.gravity = 0, (1, 0, -9)
    assert assert_as_in_blender(crate(location=(0, 0, 0.5), friction=0))[0][-1, 0, 3] > 0.7


@pytest.mark.parametrize("is_disabled", [False, True])
def test_a_hidden_passive_body_is_an_obstacle(is_disabled):
    slab, body = ground(kinematic=True), crate(location=(0, 0, 0.5))
    insert_keys(slab, "location", {1: (0, 0, -0.5), 5: (0, 0, -0.5), 99: (0, 0, 0.5)})
    crate("Unseen", (5, 0, 5)).hide_set(True)
    slab.hide_viewport = is_disabled
    slab.hide_set(not is_disabled)
    matrices, warnings = assert_as_in_blender(body)
    assert matrices[-1, 2, 3] > 0.7
    assert warnings == ["hidden active rigid bodies are not simulated: 'Unseen'"]


def test_a_convex_hull_is_one_in_a_bake_and_is_fitted_in_a_drop():
    ground()
    crate("Post", (0, 0, 0.5), (0.2, 0.2, 1), "PASSIVE")
    ring = add(bpy.ops.mesh.primitive_torus_add, "Ring", location=(0, 0, 1.3), major_segments=12)
    add_rigid_body(ring, use_margin=True, collision_margin=0)
    assert assert_as_in_blender(ring, last=10)[0][-1, 2, 3] == approx(1.25, abs=0.01)
    bpy.context.scene.frame_set(1)
    ops.clear_bake()
    drop(ring)
    assert world_position(ring)[2] == approx(0.25, abs=0.05)


def plain_scene():
    """A crate above a plain shelf and a passive ground, with plain meshes that it never meets."""
    ground()
    floor(name="Carpet").location.z = -0.001
    floor(2, 2, "Shelf")
    block("Far", (9, 0, 1), collider=False)
    return crate(location=(0, 0, 6), size=[0.05] * 3)


def test_plain_meshes_stop_a_rigid_body_and_only_those_are_named():
    body = plain_scene()
    [warning] = baked().warnings
    assert warning.endswith("switch off Plain Meshes Collide to do the same: 'Shelf'")
    assert matrices_at_frames(body, [LAST])[0, 2, 3] == approx(2.025, abs=0.01)


def test_with_the_switch_off_a_body_passes_through_and_only_that_is_named():
    body = plain_scene()
    bpy.context.scene.hitscan.physics.plain_meshes_collide = False
    block("Ornament", (0, 0, -0.5), collider=False, parent=body)
    matrices, [warning] = assert_as_in_blender(body, 0.2, last=27)
    assert warning.endswith("to make them obstacles: 'Shelf'")
    assert matrices[-1, 2, 3] < 1
    assert baked(60).warnings == [warning]
    bpy.data.objects["Shelf"].hitscan.body.motion = "STATIC"
    assert baked().warnings == []
    assert matrices_at_frames(body, [LAST])[0, 2, 3] == approx(2.025, abs=0.01)


def test_a_plain_mesh_that_sweeps_through_a_resting_body_is_named():
    ground()
    crate(location=(0, 0, 0.5))
    wall = block("Wall", (-2, 0, 0.5), (0.01, 3, 1), collider=False)
    insert_keys(wall, "location", {1: (-2, 0, 0.5), 10: (-2, 0, 0.5), 12: (5, 0, 0.5)})
    bpy.context.scene.hitscan.physics.plain_meshes_collide = False
    assert [each.split(": ")[-1] for each in baked().warnings] == ["'Wall'"]


def test_the_command_has_the_switch(command, tmp_path):
    plain_scene()
    path, out = save(tmp_path / "in.blend"), tmp_path / "out.blend"
    options = "--frames", 60, "--json", "--no-plain-meshes-collide"
    result = json.loads(command("simulate", path, "--out", out, *options)[1])
    assert result["bodies"][0]["position"][2] == approx(0.025, abs=0.01)


@pytest.mark.parametrize("mode", ["XYZ", "ZXY", "QUATERNION", "AXIS_ANGLE"])
def test_keys_that_are_read_directly_give_what_a_change_of_frame_does(mode):
    scene = bpy.context.scene
    parent = insert_keys(link("Parent"), "scale", {1: (1, 1, 1), 9: (2, 1, 3)})
    child = link("Child", parent=parent, rotation_mode=mode, delta_location=(1, 2, 3))
    child.delta_rotation_euler, child.delta_rotation_quaternion = (1, 2, 3), (1, 2, 3, 4)
    child.matrix_parent_inverse.translation = 3, 1, 0
    insert_keys(child, "rotation_euler", {1: (0, 0, 0), 9: (1, 2, 3)})
    for path in ("rotation_quaternion", "rotation_axis_angle"):
        insert_keys(child, path, {1: (1, 0, 1, 0), 9: (1, 2, 3, 4)})
    assert keyed_motion.is_moved_by_keys_alone(child, scene)
    direct = keyed_motion.keyed_world_matrix(child, 4.5)
    assert direct == approx(matrices_at_frames(child, [4.5])[0], abs=1e-5)
    parent.constraints.new("LIMIT_SCALE")
    assert not keyed_motion.is_moved_by_keys_alone(child, scene)


def test_copying_settings_gives_a_rigid_body_no_rolling_resistance():
    source, target = crate("A"), crate("B", (3, 0, 0))
    select(source, target)
    ops.copy_body()
    assert not target.hitscan.body.is_property_set("rolling_resistance")


@pytest.mark.parametrize(("own", "other"), [(0.5, 0.5), (0, 1)])
def test_two_rigid_bodies_multiply_their_frictions(own, other):
    ground(friction=other)
    body = crate(location=(0, 0, 0.25), size=(1, 1, 0.5), friction=own)
    bpy.context.scene.gravity = 9.81 * math.sin(0.35), 0, -9.81 * math.cos(0.35)
    assert assert_as_in_blender(body)[0][-1, 0, 3] > 0.5


def test_a_crate_with_no_bounciness_does_not_bounce_on_a_bouncy_floor():
    ground(restitution=1)
    body = crate(location=(0, 0, 2), restitution=0)
    baked()
    assert matrices_at_frames(body, range(16, LAST))[:, 2, 3] == approx(0.5, abs=2e-3)


def test_a_paddle_that_moves_from_the_first_frame_hits_what_it_passes():
    paddle = crate("Paddle", (-1, 0, 5), (0.02, 1, 1), "PASSIVE", kinematic=True)
    insert_keys(paddle, "location", {1: (-1, 0, 5), 3: (4, 0, 5)})
    body = crate(size=(0.2, 0.2, 0.2))
    baked(5)
    assert matrices_at_frames(body, [5])[0, 0, 3] > 4
