"""Joints in Drop, dragging and previews, joints to things that Blender cannot join, and faults."""

import bpy
import numpy as np
import pytest
from pytest import approx

from hitscan.jobs.physics.drop import DropJob
from hitscan.jobs.physics.grab import Grab
from hitscan.scene.physics import live
from reference.bodies import block, drop, floor, insert_keys, make_dynamic, matrix, world_position
from reference.rigid_scenes import baked, constraint, corner_paths, crate, limits, post
from reference.scenes import link

ops = bpy.ops.hitscan


def prop(name="Bob", location=(1, 0, 3), **settings):
    return make_dynamic(block(name, location, (0.2, 0.2, 0.2)), mass=1, **settings)


def to_world(kind, body, location, **settings):
    joint = constraint(kind, None, body, location, **settings)
    joint.hitscan.joint.to_world = True
    return joint


def centre_path(body):
    return corner_paths([body])[:, 0].mean(axis=1)


def ghost():
    mesh = block("Ghost", (0, 0, 3))
    mesh.hitscan.profile = "NoCollision"
    return mesh


def passable():
    bpy.context.scene.hitscan.physics.plain_meshes_collide = False
    return block("Passable", (0, 0, 3), collider=False)


ANCHORS = {
    "empty": lambda: link("Hook"),
    "plain mesh": lambda: block("Beam", (0, 0, 3), (3, 1, 1), collider=False),
    "collider": lambda: block("Beam", (0, 0, 3), (3, 1, 1)).children[0],
    "mesh with no collision": ghost,
    "passable mesh": passable,
    "world": lambda: None,
}


@pytest.mark.parametrize("anchor", ANCHORS)
def test_a_prop_with_no_rigid_body_swings_from_anything(anchor):
    body = prop()
    joint = constraint("POINT", ANCHORS[anchor](), body, (0, 0, 3))
    joint.hitscan.joint.to_world = anchor == "world"
    assert baked().warnings == []
    path = centre_path(body) - (0, 0, 3)
    assert np.linalg.norm(path, axis=1) == approx(1, abs=2e-3)
    assert path[:, 0].min() == approx(-1, abs=0.01)


def test_an_animated_empty_carries_what_is_fixed_to_it():
    body, hook = prop(), insert_keys(link("Hook"), "location", {1: (0, 0, 0), 25: (0, 2, 0)})
    constraint("FIXED", hook, body, (1, 0, 3))
    baked()
    assert centre_path(body)[[12, 48]] == approx(np.array([(1, 1, 3), (1, 2, 3)]), abs=5e-3)


def test_a_joint_to_a_prop_s_child_holds_the_prop():
    body, eye = prop(), link("Eye")
    eye.parent = body
    to_world("FIXED", eye, (1, 0, 3))
    baked()
    assert centre_path(body)[-1] == approx((1, 0, 3), abs=2e-3)


def test_bad_joints_are_named_and_the_rest_run():
    body, part, base = prop(), block("Part", (0, 0, 0.2), (0.1, 0.1, 0.1)), post()
    part.parent = body
    constraint("FIXED", None, body, name="Half")
    constraint("FIXED", body, body, name="Twice")
    constraint("FIXED", body, part, name="Inner")
    constraint("GENERIC", base, body, name="Crossed", **limits(lin_z=(1, -1)))
    constraint("GENERIC", base, body, name="Beyond", **limits(ang_y=(2, 3)))
    constraint("FIXED", base, body, (1, 0, 3), name="Good")
    result = baked()
    text = "\n".join(result.warnings)
    for name in ("Half", "Twice", "Inner", "Crossed", "Beyond"):
        assert f"the joint '{name}'" in text
    assert [each.name for each in result.joints] == ["Crossed", "Good"]
    assert result.joints[1].force == approx(9.81, rel=0.01)
    assert centre_path(body)[-1] == approx((1, 0, 3), abs=2e-3)


def test_keys_that_cannot_be_met_are_named_and_the_joint_keeps_its_settings():
    body = prop()
    locks = dict.fromkeys(("lin_x", "lin_y", "lin_z"), (0, 0))
    joint = to_world("GENERIC", body, (1, 0, 3), **limits(ang_y=(0, 3), **locks))
    insert_keys(joint, "rigid_body_constraint.limit_ang_y_lower", {1: 0, 9: 0, 10: 2})
    [warning] = baked().warnings
    assert warning.startswith("the joint 'Generic' ignores some of its keyframes: the limits about")
    assert centre_path(body)[-1] == approx((1, 0, 3), abs=2e-3)


def test_drop_hangs_a_prop_from_its_joint_with_no_floor():
    body = prop()
    joint = to_world("POINT", body, (0, 0, 3))
    drop(body)
    assert world_position(body) == approx((0, 0, 2), abs=0.02)
    assert world_position(joint) == approx((0, 0, 3))


def test_drop_brings_the_joined_dynamic_props_and_their_joints_along():
    floor()
    first, second, third = (prop(name, (x, 0, 3)) for x, name in enumerate("ABC"))
    apart = prop("Apart", (0, 3, 3))
    joint = constraint("FIXED", first, second, (0.5, 0, 3))
    constraint("FIXED", second, third, (1.5, 0, 3)).hide_viewport = True
    constraint("FIXED", third, apart, name="Off", enabled=False)
    [warning] = DropJob([first]).run_to_completion().warnings
    assert warning.endswith("joined to the chosen ones move with them: 'B', 'C'")
    heights = [world_position(each)[2] for each in (first, second, third, joint, apart)]
    assert heights == approx((0.1, 0.1, 0.1, 0.1, 3), abs=2e-3)
    assert bpy.data.objects["Fixed.001"].location[:] == approx((1.5, 0, 0.1), abs=2e-3)


def test_in_a_drop_a_prop_that_is_not_dynamic_holds_what_is_joined_to_it():
    floor()
    shelf, wall = block("Shelf", (1, 0, 3)), block("Wall", (0, 0, 3))
    constraint("FIXED", wall, shelf, (0.5, 0, 3))
    drop(shelf)
    assert (world_position(shelf)[2], world_position(wall)[2]) == approx((3, 3), abs=2e-3)


def test_a_joint_that_breaks_in_a_drop_is_switched_off():
    floor()
    body = prop()
    joint = to_world("FIXED", body, (1, 0, 3), use_breaking=True, breaking_threshold=0.01)
    result = DropJob([body]).run_to_completion()
    assert result.warnings == ["the joints that broke were switched off: 'Fixed'"]
    assert (result.joints[0].break_frame, joint.rigid_body_constraint.enabled) == (None, False)
    assert world_position(body)[2] == approx(0.1, abs=2e-3)


def test_dragging_respects_a_joint():
    body = prop(location=(0, 0, 2))
    to_world("POINT", body, (0, 0, 3))
    with DropJob([body]) as job:
        while not job.wait_for_simulation(1):
            pass
        simulation = job.simulation
        grab = Grab(simulation.bodies[0], np.zeros(3), np.array((5.0, 0, 3)), 1.0)
        for _ in range(180):
            grab.pull()
            simulation.step(1 / 60)
        offset = simulation.bodies[0].position - (0, 0, 3)
    assert np.linalg.norm(offset) == approx(1, abs=0.01)
    assert offset[0] > 0.8


@pytest.mark.parametrize("is_forgotten", [False, True])
def test_a_preview_that_is_read_again_keeps_its_joints_where_they_were(is_forgotten):
    upper, lower = prop("Upper"), prop("Lower", (2, 0, 3))
    to_world("HINGE", upper, (0, 0, 3), rotation=(np.pi / 2, 0, 0), **limits(ang_z=(-0.8, 0.8)))
    constraint("POINT", upper, lower, (1.5, 0, 3))
    ops.step(frames=10)
    live.discard_simulations() if is_forgotten else live.mark_stale()
    angles = []
    for _ in range(20):
        ops.step()
        ends = matrix(upper) @ (0.5, 0, 0, 1), matrix(lower) @ (-0.5, 0, 0, 1)
        assert ends[0] == approx(ends[1], abs=0.02)
        angles.append(np.arcsin(3 - world_position(upper)[2]))
    assert max(angles) == approx(0.8, abs=0.02)
    ops.reset()
    assert world_position(lower) == approx((2, 0, 3))


def test_a_preview_keeps_its_breaks_and_answers_an_edit_of_a_joint():
    weak, strong = prop("Weak"), crate("Strong", (5, 0, 3))
    to_world("FIXED", weak, (1, 0, 3), name="Glue", use_breaking=True, breaking_threshold=0.01)
    joint = to_world("FIXED", strong, (5, 0, 3))
    ops.step(frames=6)
    joint.rigid_body_constraint.enabled = False
    bpy.data.objects["Glue"].rigid_body_constraint.use_breaking = False
    ops.step(frames=12)
    joints = live.state.simulation.joints
    assert {joints.names[row]: each.frame for row, each in joints.breaks.items()} == {"Glue": 2}
    assert 3 - world_position(weak)[2] == approx(9.81 / 2 * 0.75**2, rel=0.03)
    assert 3 - world_position(strong)[2] == approx(9.81 / 2 * 0.5**2, rel=0.03)


def test_a_preview_follows_a_joint_s_keys():
    body = prop()
    insert_keys(to_world("FIXED", body, (1, 0, 3)), "rigid_body_constraint.enabled", {13: 1, 14: 0})
    ops.step(frames=24)
    assert 3 - world_position(body)[2] == approx(9.81 / 2 * 0.5**2, rel=0.01)


def test_a_rope_with_keys_keeps_the_length_that_it_started_with():
    body, hook = prop(location=(0, 0, 2)), link("Hook")
    insert_keys(hook, "location", {1: (0, 0, 3), 25: (0, 0, 4)})
    rope = constraint("POINT", hook, body)
    rope.parent, rope.hitscan.joint.span = hook, "ROPE"
    insert_keys(rope, "rigid_body_constraint.breaking_threshold", {1: 10, 49: 20})
    baked()
    assert centre_path(body)[-1] == approx((0, 0, 3), abs=5e-3)
