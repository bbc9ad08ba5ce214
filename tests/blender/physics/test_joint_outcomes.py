"""What joints made by Hitscan's operators do in Drop, Play, a bake and an export."""

import itertools
import json
import math

import bpy
import numpy as np
import pytest

from hitscan import jobs
from hitscan.scene.assets.constraints import break_frame_of, constraint_objects
from hitscan.scene.physics import live
from hitscan.scene.physics.joint_marks import BROKEN, scene_marks
from reference.joint_props import box
from reference.scenes import link, save, select, world

ops = bpy.ops.hitscan


def floor():
    return box("Floor", (0, 0, -0.5), (40, 40, 1))


def place(prop):
    bpy.context.view_layer.update()
    return np.array(prop.matrix_world.translation)


def drop():
    ops.drop()


def play_and_keep():
    ops.play()
    ops.reset(keep=True)


@pytest.mark.parametrize("settle", [drop, play_and_keep])
@pytest.mark.parametrize("has_wall", [False, True])
def test_a_flap_that_fell_to_its_limit_falls_no_farther_until_it_is_zeroed(settle, has_wall):
    floor()
    walls = [box("Wall", (0, -0.5, 3), (4, 1, 4))] if has_wall else []
    select(flap := box("Flap", (0, 0.5, 3), (2, 1, 0.1)), *walls)
    ops.add_joint()
    constraint = bpy.context.object.rigid_body_constraint
    constraint.limit_ang_z_lower, constraint.limit_ang_z_upper = -0.4, 0.4
    angles = []
    for turn in range(3):
        if turn == 2:
            ops.zero_joints()
        settle()
        bpy.context.view_layer.update()
        angles.append(flap.matrix_world.to_euler().x)
    assert angles == pytest.approx([-0.4, -0.4, -0.8], abs=0.02)
    assert place(flap) == pytest.approx((0, math.cos(0.8) / 2, 3 - math.sin(0.8) / 2), abs=0.02)


@pytest.mark.parametrize(("kind", "sag"), [("ROPE", 0), ("ROD", 0), ("SPRING", 0.11)])
def test_a_load_hangs_where_it_was_or_as_far_below_as_a_spring_says(kind, sag):
    floor()
    select(load := box("Load", (0, 0, 2), (0.5,) * 3))
    ops.add_joint(kind=kind)
    for _ in range(2):
        ops.drop()
        assert place(load) == pytest.approx((0, 0, 2 - sag), abs=0.01)


def test_a_preview_takes_up_an_edit_to_a_joint():
    floor()
    select(load := box("Load", (0, 0, 2), (1, 1, 1)))
    ops.add_joint(kind="FIXED")
    ops.step(frames=3)
    bpy.context.object.rigid_body_constraint.enabled = False
    ops.step(frames=6)
    assert place(load)[2] < 1.8


def test_strain_is_drawn_in_a_preview_and_a_break_is_remembered_by_a_bake():
    floor()
    load, scene = box("Load", (0, 0, 2), (1, 1, 1)), bpy.context.scene
    select(load)
    ops.add_joint(kind="BALL", break_force=2 * 9810)
    joint, scene.frame_end = bpy.context.object, 12
    ops.step(frames=6)
    marks = jobs.physics.joint_strain.simulated_marks(live.state.simulation)
    assert marks.colours[0] == pytest.approx((1, 0.92, 0.15, 1), abs=0.05)
    ops.reset()

    for frame, threshold in ((5, 100), (6, 1)):
        joint.rigid_body_constraint.breaking_threshold = threshold
        joint.rigid_body_constraint.keyframe_insert("breaking_threshold", frame=frame)
    ops.bake_simulation()
    frame = break_frame_of(joint)
    assert frame in {6, 7}
    is_red = [tuple(scene_marks([joint], each).colours[0]) == BROKEN for each in (frame - 1, frame)]
    assert is_red == [False, True]
    ops.clear_bake()
    assert break_frame_of(joint) is None


@pytest.mark.parametrize("engine", ["GODOT", "UNREAL"])
def test_a_joints_empty_neither_collides_nor_is_exported(engine, tmp_path):
    select(box("Door", (0, 0, 1), (1, 0.1, 2)), box("Post", (0.6, 0, 1.5), (0.2, 0.2, 3)))
    ops.add_joint()
    assert sorted(each.name for each in world().bodies) == ["Door", "Post"]
    settings = bpy.context.scene.hitscan.export
    settings.folder, settings.engine = str(tmp_path), engine
    ops.export(scope="ALL")
    assert any(tmp_path.rglob("Post*"))
    assert not any(tmp_path.rglob("*hinge*"))


def glued_wall():
    """Add a wall of 8 by 6 blocks below an empty, and return the blocks."""
    group = link("Wall")
    cells = itertools.product(range(8), range(6))
    blocks = [box(f"{x}{z}", (x / 2 - 1.75, 0, z / 2 + 0.25), (0.5, 0.3, 0.5)) for x, z in cells]
    for each in blocks:
        each.parent = group
    return blocks


def test_a_glued_wall_stands_until_a_ball_holes_it():
    blocks, ball = glued_wall(), box("Ball", (0, -6, 2), (0.7,) * 3)
    ball.hitscan.body.motion, ball.hitscan.body.linear_velocity = "DYNAMIC", (0, 12, 2.5)
    select(floor(), *blocks)
    ops.glue()
    bpy.context.scene.frame_end = 20
    ops.bake_simulation()
    frames = [break_frame_of(each) for each in constraint_objects(bpy.context.scene)]
    broken = [each for each in frames if each is not None]
    assert min(broken) > 10
    assert 4 <= len(broken) < 0.7 * len(frames)


def test_the_command_line_chains_and_glues(command, tmp_path):
    floor(), glued_wall()
    chain = link("Chain")
    for number in range(3):
        box(f"Link{number}", (0, 5, 4 - number / 2), (0.1, 0.1, 0.5)).parent = chain
    line = "simulate", save(tmp_path / "a.blend"), "--out", tmp_path / "b.blend", "--frames", 12
    status, out, _ = command(*line, "--chain", "Chain", "--glue", "Wall", "--json")
    document = json.loads(out)
    assert (status, len(document["bodies"]), len(document["joints"])) == (0, 51, 3 + 7 * 6 + 8 * 5)
    heights = [each["position"][2] for each in document["bodies"] if "Link" in each["object"]]
    assert heights == pytest.approx([4, 3.5, 3], abs=0.01)
    status, _, said = command(*line, "--overwrite", "--glue", "Wal")
    assert (status, "'Wal' cannot be glued" in said, "'Wall'" in said) == (2, True, True)
