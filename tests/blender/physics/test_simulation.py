"""Step, Play, Reset and baking."""

import bpy
import numpy as np
import pytest
from pytest import approx

import hitscan
from hitscan import jobs
from hitscan.core import Box
from hitscan.scene.colliders.ownership import colliders_of
from hitscan.scene.physics import live
from reference.bodies import (
    add_rigid_body,
    bake,
    ball,
    block,
    fcurves_of,
    floor,
    insert_keys,
    make_dynamic,
    matrices_at_frames,
    matrix,
    scene_snapshot,
    world_position,
)
from reference.exports import attach_collider
from reference.scenes import add, height_at, link, save, select

ops = bpy.ops.hitscan


def fallen(seconds, gravity=9.81):
    return approx(gravity * seconds**2 / 2, rel=0.02)


def falling_crate(height=10):
    floor()
    return make_dynamic(block("Crate", (0, 0, height)))


def pusher():
    """A wall that sweeps along X, from 2 m before a crate at the origin to 3 m beyond it."""
    floor()
    wall = insert_keys(block("Wall", (-2, 0, 0.6), (0.2, 3, 1)), "location", {1: (-2, 0, 0.6)})
    return insert_keys(wall, "location", {49: (3, 0, 0.6)}), make_dynamic(
        block("Crate", (0, 0, 0.5))
    )


def test_step_goes_on_traces_see_it_and_reset_puts_all_back():
    crate, before = falling_crate(), scene_snapshot()
    ops.step()
    ops.step(frames=23)
    assert 10 - world_position(crate)[2] == fallen(1)
    assert height_at() == approx(world_position(crate)[2] + 0.5, abs=1e-3)
    ops.reset()
    assert (scene_snapshot(), height_at(), ops.reset.poll()) == (before, 10.5, False)


def test_play_from_a_script_settles_and_its_poses_can_be_kept():
    floor()
    crate = make_dynamic(block("Crate", (0, 0, 3), collider=False))
    ops.play()
    ops.reset(keep=True)
    assert (world_position(crate)[2], len(colliders_of(crate))) == (approx(0.5, abs=1e-3), 1)
    assert not crate.hitscan.is_property_set("start")


def test_animation_pushes_bodies_and_reset_restores_the_frame():
    (_, crate), before = pusher(), scene_snapshot()
    ops.step(frames=48)
    assert (bpy.context.scene.frame_current, world_position(crate)[0] > 3.5) == (49, True)
    ops.reset()
    assert scene_snapshot() == before


def test_an_edit_between_steps_is_followed_and_speed_is_kept():
    crate = falling_crate()
    ops.step(frames=12)
    crate.location.x = 5
    ops.step(frames=12)
    assert (world_position(crate)[0], 10 - world_position(crate)[2]) == (approx(5), fallen(1))
    shelf = block("Shelf", (5, 0, 2), (3, 3, 1))
    ops.play()
    assert world_position(crate)[2] == approx(3, abs=1e-3)
    shelf.hide_set(True)
    ops.play()
    assert world_position(crate)[2] == approx(0.5, abs=1e-3)
    bpy.data.objects.remove(crate)
    with pytest.raises(RuntimeError, match="no visible object is dynamic"):
        ops.step()
    assert ops.reset() == {"FINISHED"}


def test_saving_midway_writes_the_scene_as_it_was_made_and_goes_on(tmp_path):
    _, crate = pusher()
    insert_keys(add_rigid_body(block("Other", (0, 9, 9))), "location", {1: (0, 9, 9)})
    before = scene_snapshot()
    ops.step(frames=30)
    midway, preview, path = scene_snapshot(), live.state.preview, save(tmp_path / "midway.blend")
    assert (scene_snapshot(), world_position(crate)[0] > 1) == (midway, True)
    ops.step()
    assert live.state.preview is preview
    ops.reset()
    assert scene_snapshot() == before
    bpy.ops.wm.open_mainfile(filepath=str(path))
    assert (scene_snapshot(), ops.reset.poll()) == (before, False)


def test_undoing_midway_loses_no_start():
    falling_crate()
    before = scene_snapshot()
    bpy.ops.ed.undo_push()
    for _ in range(2):
        ops.step(frames=12)
        bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    height = world_position(bpy.data.objects["Crate"])[2]
    assert 10 - height == fallen(0.5)
    ops.step()
    assert world_position(bpy.data.objects["Crate"])[2] < height
    ops.reset()
    assert scene_snapshot() == before


def test_reset_leaves_a_duplicate_where_it_was_made():
    crate = falling_crate()
    ops.step(frames=12)
    select(crate)
    bpy.ops.object.duplicate()
    copy, height = bpy.context.object, world_position(crate)[2]
    ops.reset()
    assert (world_position(crate)[2], world_position(copy)[2]) == (10, height)


@pytest.mark.parametrize(("fps", "base"), [(24, 1), (30, 1.001), (240, 1), (1, 2), (1, 12)])
def test_a_bake_keeps_time_at_any_frame_rate(fps, base):
    scene, crate = bpy.context.scene, make_dynamic(block("Crate", (0, 0, 0)))
    scene.render.fps, scene.render.fps_base, scene.gravity = fps, base, (0, -0.5, 0)
    scene.hitscan.physics.sleep_speed, scene.hitscan.physics.fall_limit = 0, 100
    count = max(round(fps / base), 1)
    bake(5 + count, frame_start=5)
    assert -matrices_at_frames(crate, [5 + count])[0, 1, 3] == fallen(count * base / fps, 0.5)
    assert matrices_at_frames(crate, [1, 5])[:, 1, 3].tolist() == [0, 0]


def test_a_bake_is_what_step_shows_and_plays_without_hitscan(tmp_path):
    _, crate = pusher()
    make_dynamic(crate, angular_velocity=(0, 3, 1), linear_velocity=(0, 0, 4))
    ops.step(frames=39)
    stepped = matrix(crate)
    bake(40)
    assert bpy.context.scene.frame_current == 1
    path = save(tmp_path / "baked.blend")
    hitscan.unregister()
    try:
        bpy.ops.wm.open_mainfile(filepath=str(path))
        assert np.allclose(matrices_at_frames(bpy.data.objects["Crate"], [40]), stepped, atol=1e-4)
    finally:
        hitscan.register()


def test_a_body_at_rest_has_no_more_keys():
    crate = falling_crate(1)
    bake(2000)
    assert max(point.co.x for each in fcurves_of(crate) for point in each.keyframe_points) < 50


def test_a_body_that_starts_asleep_stays_until_it_is_hit():
    floor()
    sleeper = make_dynamic(block("Sleeper", (0, 0, 3)), starts_asleep=True)
    make_dynamic(block("Striker", (0, 0, 9)))
    bake(60)
    heights = matrices_at_frames(sleeper, [20, 60])[:, 2, 3]
    assert (heights[0], heights[1] < 1) == (3, True)


def test_baking_again_replaces_the_bake_and_clearing_restores_the_first_state():
    crate = insert_keys(falling_crate(), "location", {1: (0, 0, 10), 25: (5, 0, 10)})
    before = scene_snapshot()
    bake(25)
    crate.hitscan.body.gravity_scale = 0.5
    bake(25)
    assert 10 - matrices_at_frames(crate, [25])[0, 2, 3] == fallen(1, 9.81 / 2)
    assert sorted(bpy.data.actions.keys()) == ["CrateAction", "CrateBake"]
    bpy.context.scene.frame_set(1)
    ops.clear_bake()
    assert scene_snapshot() == before


def test_a_bake_that_fails_or_is_cancelled_keeps_the_one_before():
    crate = falling_crate()
    bake(25)
    bpy.context.scene.frame_set(7)
    before = scene_snapshot()
    with jobs.physics.bake.KeyframeBake(None, 1, 100) as job:
        while not job.wait_for_simulation(1):
            pass
        assert not job.work(0)
    assert scene_snapshot() == before
    crate.hitscan.body.linear_velocity.x = np.nan
    with pytest.raises(RuntimeError, match=r"'Crate' cannot be simulated: .*velocity"):
        bake(25)
    with pytest.raises(RuntimeError, match="The last frame, 1, must come after the first, 1"):
        bake(1)
    assert scene_snapshot() == before
    ops.clear_bake()
    assert world_position(crate)[2] == 10


def test_a_body_under_an_animated_parent_falls_freely():
    floor()
    crane = insert_keys(link("Crane"), "location", {1: (0, 0, 0), 25: (8, 0, 0)})
    crate = make_dynamic(block("Crate", (0, 0, 10), parent=crane))
    ops.step(frames=24)
    stepped = world_position(crate)
    bake(25)
    assert matrices_at_frames(crate, [25])[0, :3, 3] == approx(stepped, abs=1e-4)
    assert (stepped[0], 10 - stepped[2]) == (approx(0, abs=1e-5), fallen(1))


def test_a_parent_that_shrinks_to_nothing_is_named():
    crate = falling_crate()
    crate.parent = insert_keys(link("Parent"), "scale", {1: (1, 1, 1), 9: (0, 0, 0)})
    before = scene_snapshot()
    with pytest.raises(RuntimeError, match="At frame 9, the parent of 'Crate' has a scale of zero"):
        bake(20)
    assert scene_snapshot() == before


def test_a_bone_s_hitbox_pushes():
    floor()
    rig = add(bpy.ops.object.armature_add, "Rig", location=(-2, 0, 0))
    attach_collider(rig, Box((0.1, 1, 0.4)).at((0, 0, 0.5), bone="Bone"))
    insert_keys(rig, 'pose.bones["Bone"].location', {1: (0, 0, 0), 49: (5, 0, 0)})
    crate = make_dynamic(block("Crate", (0, 0, 0.5)))
    bake(49)
    assert matrices_at_frames(crate, [49])[0, 0, 3] > 3.5


def test_blender_s_rigid_bodies_are_adopted_and_do_not_override_the_bake():
    add_rigid_body(floor(), "PASSIVE", friction=0)
    sphere = add(bpy.ops.mesh.primitive_cube_add, "Sphere", location=(0, 0, 3))
    add_rigid_body(sphere, collision_shape="SPHERE", mass=7, friction=0, linear_damping=0.5)
    make_dynamic(sphere, motion="AUTO", linear_velocity=(4, 0, 0))
    before = scene_snapshot()
    [body] = jobs.physics.bake.KeyframeBake(None, 1, 49).run_to_completion().bodies
    last = matrices_at_frames(sphere, range(1, 50))[-1]
    assert (body.mass, colliders_of(sphere)) == (approx(7), [])
    assert last[:3, 3] == approx((4 * 0.75 / np.log(2), 0, 1), rel=0.02, abs=1e-3)
    assert bpy.context.scene.rigidbody_world.enabled
    bpy.context.scene.frame_set(1)
    ops.clear_bake()
    assert scene_snapshot() == before


def test_a_rigid_body_is_thrown_by_switching_animated_off():
    thrown = add_rigid_body(ball("Thrown", (0, 0, 0), 0.5), linear_damping=0, angular_damping=0)
    insert_keys(thrown, "location", {1: (0, 0, 0), 25: (6, 0, 0)})
    insert_keys(thrown, "rotation_euler", {1: (0, 0, 0), 25: (0, 0, 2)})
    insert_keys(thrown, "rigid_body.kinematic", {1: True, 14: False})
    for _ in range(2):
        bake(37)
        held, free = matrices_at_frames(thrown, [13, 37])[:, :3, 3]
        assert held == approx((3, 0, 0), abs=1e-4)
        assert (free[0], -free[2]) == (approx(9, rel=0.01), fallen(1))
        assert thrown.rotation_euler.z == approx(3, rel=0.01)


def test_a_prop_s_mass_is_that_of_all_its_members():
    floor()
    whole = make_dynamic(block("Whole", (0, 0, 1)))
    part = block("Part", (1, 0, 0), parent=whole)
    part.data.materials.append(bpy.data.materials.new("Cork"))
    part.data.materials[0].hitscan.density = 200
    assert jobs.physics.bake.KeyframeBake(None, 1, 2).run_to_completion().bodies[0].mass == approx(
        1200
    )
    whole.hitscan.body.mass = 5
    assert jobs.physics.bake.KeyframeBake(None, 1, 2).run_to_completion().bodies[0].mass == approx(
        5
    )


def test_settings_are_copied_and_saved(tmp_path):
    source, target = (
        make_dynamic(block("A", (0, 0, 0)), mass=3, can_sleep=False),
        block("B", (3, 0, 0)),
    )
    select(source, target)
    ops.copy_body()
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "bodies.blend")))
    body = bpy.data.objects["B"].hitscan.body
    assert (body.motion, body.mass, body.can_sleep) == ("DYNAMIC", 3, False)


def test_the_overlay_shows_contacts_velocities_and_sleep():
    settings = bpy.context.scene.hitscan.physics
    falling_crate()
    make_dynamic(block("Resting", (5, 0, 0.5)), can_sleep=False)
    make_dynamic(block("Sleeper", (-5, 0, 0.5)))
    ops.step(frames=24)

    def shown(switch):
        setattr(settings, switch, True)
        points, colours = jobs.physics.visualization.debug_lines(live.state.simulation, settings)
        setattr(settings, switch, False)
        return points.reshape(-1, 2, 3), colours[::2]

    contacts, _ = shown("show_contacts")
    assert np.abs(contacts[:, :, 0]).min() > 4
    assert np.abs(contacts[:, :, 2]).max() < 0.3
    velocities, _ = shown("show_velocities")
    assert velocities[0, 1] - velocities[0, 0] == approx((0, 0, -0.981), abs=0.01)
    edges, colours = shown("show_sleep")
    assert edges.shape == (36, 2, 3)
    assert [(colours[0] == colours[n]).all() for n in (12, 24)] == [True, False]
    _, colours = shown("show_islands")
    assert (colours[0] != colours[12]).any()
