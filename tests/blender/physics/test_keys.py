"""World matrices as keyframes, held to what Blender then plays."""

import bpy
import numpy as np
import pytest
from mathutils import Euler, Matrix

from hitscan.core.geometry.transforms import pose_matrix
from hitscan.jobs.physics.bake import KeyframeBake
from hitscan.scene.common import fcurves
from hitscan.scene.physics import bakes, keyframes
from hitscan.scene.physics.poses import PoseWriter, parent_matrix
from hitscan.steps import SlicedWork
from reference.bodies import fcurves_of, insert_keys, matrices_at_frames, matrix, scene_snapshot
from reference.scenes import cube, link, save

MODES = ["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX", "QUATERNION", "AXIS_ANGLE"]
STEP = 0.3


def tumbling(start, axis, count=45):
    """About two turns, about an axis through the object's origin, while it moves along."""
    run = np.array([np.array(Matrix.Rotation(STEP * n, 4, axis)) @ start for n in range(count)])
    run[:, :3, 3] = start[:3, 3] + np.outer(range(count), (0.1, 0, -0.2))
    return run


def frames_of(child, count):
    found = []
    for frame in range(1, count + 1):
        bpy.context.scene.frame_set(frame)
        found.append(parent_matrix(child, bpy.context.evaluated_depsgraph_get()))
    bpy.context.scene.frame_set(1)
    return np.array(found)


def write(target, worlds):
    keys = keyframes.compute_keyframes(target, 1, worlds, frames_of(target, len(worlds)))
    keyframes.write_keyframes(target, keys)
    return keys.key_count, keys.is_exact


def angles_between(a, b):
    turns = a[:, :3, :3] @ np.linalg.inv(b[:, :3, :3])
    return np.arccos(np.clip((np.trace(turns, axis1=1, axis2=2) - 1) / 2, -1, 1))


@pytest.mark.parametrize("axis", ["X", "Y", "Z", (1, 2, 3), (0.02, 1, 0)], ids=str)
@pytest.mark.parametrize("mode", MODES)
def test_every_rotation_mode_plays_the_poses_and_never_flips_between_them(mode, axis):
    prop = cube(rotation_mode=mode, scale=(1, -2, 0.5))
    worlds = tumbling(matrix(prop), axis)
    assert write(prop, worlds)[1]
    assert np.allclose(matrices_at_frames(prop, range(1, 46)), worlds, atol=2e-5)
    assert angles_between(matrices_at_frames(prop, np.arange(1.5, 45)), worlds[:-1]).max() < STEP
    assert (prop.rotation_mode, prop.scale[:]) == (mode, (1, -2, 0.5))


def test_a_crate_that_spins_on_its_side_keeps_steady_euler_angles():
    prop = cube(rotation_euler=(0.4, np.pi / 2, 7))
    worlds = tumbling(matrix(prop), "Z")
    write(prop, worlds)
    assert np.allclose(matrices_at_frames(prop, range(1, 46)), worlds, atol=2e-5)
    assert angles_between(matrices_at_frames(prop, np.arange(1.5, 45)), worlds[:-1]).max() < STEP


@pytest.mark.parametrize("mode", ["ZXY", "QUATERNION", "AXIS_ANGLE"])
def test_delta_transforms_are_allowed_for_and_kept(mode):
    deltas = {
        "delta_location": (1, 2, 3),
        "delta_rotation_euler": (0.5, 1, -0.25),
        "delta_rotation_quaternion": (1, 2, 0, 1),
        "delta_scale": (2, 1, 0.5),
    }
    prop = cube(rotation_mode=mode, **deltas)
    worlds = tumbling(matrix(prop), (1, 2, 3))
    write(prop, worlds)
    assert np.allclose(matrices_at_frames(prop, range(1, 46)), worlds, atol=2e-5)
    assert {name: getattr(prop, name)[:] for name in deltas} == deltas


@pytest.mark.parametrize("scale", [(0.01,) * 3, (-2, 2, 2), (1, 3, 0.5)], ids=str)
def test_a_scaled_and_animated_parent_is_allowed_for(scale):
    parent = insert_keys(link("Parent", scale=scale), "location", {1: (0, 0, 0), 45: (9, 0, 2)})
    insert_keys(parent, "rotation_euler", {1: (0, 0, 1), 45: (2, 0, 4)})
    prop = cube(location=(1, 2, 3), parent=parent)
    before, worlds = scene_snapshot(), tumbling(matrix(prop), (1, 2, 3))
    assert write(prop, worlds)[1]
    assert np.allclose(matrices_at_frames(prop, range(1, 46)), worlds, atol=1e-4)
    bakes.clear_bakes([prop])
    bpy.context.scene.frame_set(1)
    assert scene_snapshot() == before


def test_a_parent_that_grows_does_not_make_the_body_grow():
    parent = insert_keys(link("Parent"), "scale", {1: (1, 1, 1), 45: (3, 3, 3)})
    prop = cube(parent=parent)
    worlds = tumbling(matrix(prop), "X")
    write(prop, worlds)
    assert np.allclose(matrices_at_frames(prop, range(1, 46)), worlds, atol=1e-4)


def test_shear_is_reported_by_a_bake_and_kept_by_a_pose():
    parent = link("Parent", scale=(1, 3, 0.5))
    prop = cube(parent=parent, rotation_euler=(0.5, 0.2, 0))
    worlds = tumbling(matrix(prop), (1, 2, 3))
    poser, frame = PoseWriter([prop]), matrix(parent)[None]
    for world in worlds[::9]:
        poser.write([prop], world[None], frame, np.array([True]))
        assert np.allclose(matrix(prop), world, atol=1e-5)
    assert (prop.scale[:], prop.parent) == ((1, 1, 1), parent)
    assert not write(prop, worlds)[1]


def test_there_are_no_keys_while_a_body_rests_or_for_what_does_not_change():
    prop = cube()
    worlds = np.tile(np.eye(4), (100, 1, 1))
    worlds[:, 2, 3] = np.interp(range(100), [20, 23, 60, 62], [3, 0, 0, 2])
    assert write(prop, worlds)[0] == 5 + 8
    [moving] = [each for each in fcurves_of(prop) if len(each.keyframe_points) > 1]
    assert [each.co.x for each in moving.keyframe_points] == [1, 21, 22, 23, 24, 61, 62, 63]
    assert np.allclose(matrices_at_frames(prop, range(1, 101)), worlds)


def test_other_animation_plays_on_and_clearing_restores_all_after_a_reload(tmp_path):
    prop = insert_keys(cube(), "location", {1: (0, 0, 0), 11: (10, 0, 0)})
    insert_keys(prop, "color", {1: (0, 0, 0, 1), 11: (1, 1, 1, 1)})
    twin = cube("Twin")
    twin.animation_data_create().action = prop.animation_data.action
    prop.animation_data.action_extrapolation = "NOTHING"
    before, worlds = scene_snapshot(), tumbling(matrix(prop), "Z")
    write(prop, worlds)
    twin.animation_data.action = None
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "baked.blend")))
    prop = bpy.data.objects["Cube"]
    assert np.allclose(matrices_at_frames(prop, [6]), worlds[5], atol=1e-5)
    assert prop.color[0] == pytest.approx(0.5)
    assert bpy.ops.hitscan.clear_bake() == {"FINISHED"}
    assert (prop.location[:], prop.animation_data.action_extrapolation) == ((5, 0, 0), "NOTHING")
    bpy.context.scene.frame_set(1)
    assert (scene_snapshot()[0]["Cube"], bpy.data.actions.keys()) == (before[0]["Cube"], before[2])
    assert not bpy.ops.hitscan.clear_bake.poll()


def test_a_bake_outranks_nla_strips():
    prop = insert_keys(cube(), "scale", {1: (1, 1, 1), 11: (3, 3, 3)})
    insert_keys(prop, "delta_location", {1: (0, 0, 0), 11: (0, 5, 0)})
    data = prop.animation_data
    data.nla_tracks.new().strips.new("Strip", 1, data.action)
    data.action, data.action_blend_type = None, "ADD"
    worlds = tumbling(matrix(prop), "Z")
    write(prop, worlds)
    assert np.allclose(matrices_at_frames(prop, range(1, 46)), worlds, atol=2e-5)
    bakes.clear_bakes([prop])
    assert (data.action, data.action_blend_type) == (None, "ADD")
    assert matrices_at_frames(prop, [11])[0, 1].tolist() == [0, 3, 0, 5]


def test_an_action_that_replaced_a_bake_is_not_lost_by_clearing():
    prop = cube(rotation_euler=Euler((1, 0, 0)))
    write(prop, tumbling(matrix(prop), "Z"))
    prop.animation_data.action = bpy.data.actions.new("Mine")
    [warning] = bakes.clear_bakes([prop])
    assert "'Mine'" in warning
    assert bpy.data.actions["Mine"].use_fake_user
    assert prop.animation_data is None


def test_a_bake_or_a_start_that_a_script_only_reads_is_none():
    prop = cube(location=(0, 0, 3))
    prop.hitscan.body.motion = "DYNAMIC"
    assert not any([*prop.hitscan.bake.transform.channels, *prop.hitscan.start.channels])
    assert not bpy.ops.hitscan.clear_bake.poll()
    bystander = cube(location=(9, 0, 0))
    assert not any(bystander.hitscan.start.channels)
    bpy.ops.hitscan.step()
    assert not any(bystander.hitscan.start.channels)
    bpy.ops.hitscan.reset()
    assert [each.matrix_basis.translation[:] for each in (prop, bystander)] == [
        (0, 0, 3),
        (9, 0, 0),
    ]


def test_a_bake_computes_all_keys_and_shows_its_stage_before_it_writes_any():
    crates = [cube(f"Crate {index}", (3 * index, 0, 5)) for index in range(3)]
    with KeyframeBake(crates, 1, 5) as job:
        while not job.work(1):
            pass
        applying = SlicedWork(job.apply())
        assert not applying.work(600)
        assert (applying.status.stage.split()[0], len(bpy.data.actions)) == ("Writing", 0)
        assert applying.work(600)
    assert len(bpy.data.actions) == 3


@pytest.mark.skipif(not fcurves.HAS_SLOTS, reason="this Blender's actions have no slots")
def test_a_bake_has_one_slot_with_its_objects_present_name():
    crate = cube("Old")
    crate.keyframe_insert("location")
    crate.animation_data.action, crate.name = None, "Crate"
    write(crate, tumbling(np.eye(4), (0, 0, 1)))
    [slot] = crate.animation_data.action.slots
    assert (slot.identifier, crate.animation_data.action_slot) == ("OBCrate", slot)
    [bag] = crate.animation_data.action.layers[0].strips[0].channelbags
    assert ([each.name for each in bag.groups], len(bag.fcurves)) == (["Object Transforms"], 6)


@pytest.mark.parametrize("mode", ["XYZ", "YXZ", "QUATERNION", "AXIS_ANGLE"])
def test_keys_that_are_computed_in_a_batch_give_the_same_matrices(mode):
    turned = {"delta_rotation_euler": (1, 2, 3), "delta_rotation_quaternion": (1, 2, 3, 4)}
    targets = [
        link("Plain", scale=(1, -2, 3)),
        link("Delta", delta_location=(1, 2, 3), delta_scale=(2, 1, 1), **turned),
        link("Child", parent=link("Even", scale=[2] * 3, rotation_euler=(1, 0, 2))),
        link("Stretched", parent=link("Uneven", scale=(1, 2, 3))),
    ]
    for each in targets:
        each.rotation_mode = mode
    starts = np.array([matrices_at_frames(each, [1])[0] for each in targets])
    motions = [pose_matrix((n, 0, 1), (np.cos(n), *np.sin([n, 2 * n]), 0), None) for n in range(6)]
    worlds = np.array(motions)[:, None] @ starts
    parents = np.array([e.parent.matrix_world if e.parent else np.eye(4) for e in targets])
    batch = keyframes.compute_rigid_keyframes(targets, 1, worlds, parents)
    for row, (target, keys) in enumerate(zip(targets, batch, strict=True)):
        keyframes.write_keyframes(target, keys)
        assert np.allclose(matrices_at_frames(target, range(1, 7)), worlds[:, row], atol=1e-4)
