"""Reading constraints as joints: units, Hitscan's own settings, faults, and what is drawn."""

import math

import bpy
import numpy as np
import pytest
from mathutils import Vector

from hitscan.core import BallJoint, HingeJoint, Motor, SliderJoint
from hitscan.scene.assets.joints import scene_joints
from hitscan.scene.physics.joint_handles import JointView
from reference.joint_props import box, joints
from reference.scenes import link, select


def constraint(kind, extras=(), **settings):
    """Add a passive post, an active weight and one of Blender's constraints between them."""
    sides = []
    for name, location, motion in (("Post", (0, 0, 9), "PASSIVE"), ("Weight", (1, 1, 1), "ACTIVE")):
        sides.append(box(name, location, (1, 1, 1)))
        bpy.ops.rigidbody.object_add(type=motion)
    select(joint := link("Joint"))
    bpy.ops.rigidbody.constraint_add(type=kind)
    for name, value in {"object1": sides[0], "object2": sides[1], **settings}.items():
        setattr(joint.rigid_body_constraint, name, value)
    for name, value in dict(extras).items():
        setattr(joint.hitscan.joint, name, value)
    return joint


def limit(axis, lower, upper):
    return {f"use_limit_{axis}": True, f"limit_{axis}_lower": lower, f"limit_{axis}_upper": upper}


@pytest.mark.parametrize(
    ("kind", "axis"),
    [("HINGE", "ang_z"), ("SLIDER", "lin_x"), ("PISTON", "ang_x")]
    + [("GENERIC", each) for each in ("lin_y", "ang_x", "ang_y", "ang_z")],
)
def test_a_limit_is_drawn_where_blender_puts_the_prop(kind, axis):
    locks = {}
    for each in ("lin_x", "lin_y", "lin_z", "ang_x", "ang_y", "ang_z"):
        locks |= limit(each, 0, 0)
    joint, scene = constraint(kind, **locks | limit(axis, 0.3, 0.3)), bpy.context.scene
    joint.rotation_euler, scene.use_gravity = (0.2, 0.1, 0.4), False
    bpy.context.view_layer.update()
    [drawn] = [each for each in JointView(joint).limits() if each.axis == axis]
    for frame in range(1, 40):
        scene.frame_set(frame)
    moved = bpy.data.objects["Weight"].matrix_world.translation - Vector((1, 1, 1))
    assert moved.angle(drawn.point_at(0.3) - drawn.point_at(0)) < 0.05


def test_lengths_and_loads_follow_the_unit_scale_and_the_substeps():
    settings = {"use_spring_ang_x": True, "use_spring_y": True, "use_breaking": True}
    joint = constraint("GENERIC_SPRING", **limit("lin_x", -100, 300), **settings)
    scene, joint.location = bpy.context.scene, (0, 0, 200)
    scene.unit_settings.scale_length, scene.rigidbody_world.substeps_per_frame = 0.01, 5
    [read] = joints()
    assert (*read.kind.linear[0].limits, read.a.frame[2, 3]) == pytest.approx((-1, 3, 2))
    springs = read.kind.linear[1].stiffness, read.kind.angular[0].stiffness
    assert springs == pytest.approx((10, 10e-4))
    assert (read.break_force, read.break_torque) == pytest.approx((12, 0.12))


@pytest.mark.parametrize(
    ("kind", "extras", "expected"),
    [
        ("HINGE", {"motor": "SPEED", "motor_spin": 2}, HingeJoint(motor=Motor(1000, 2))),
        ("HINGE", {"stiffness": 3, "rest_angle": 0.5}, HingeJoint(stiffness=3, rest=0.5)),
        (
            "SLIDER",
            {"motor": "POSITION", "target_offset": 4, "friction": 7},
            SliderJoint(friction=7, motor=Motor(1000, 0.5, 2)),
        ),
        ("POINT", {"use_swing": True, "swing_y": 0.5, "swing_z": 1}, BallJoint(swing=(0.5, 1))),
        ("HINGE", {"span": "ROPE"}, HingeJoint()),
    ],
)
def test_what_blender_cannot_hold_is_read_beside_it(kind, extras, expected):
    bpy.context.scene.unit_settings.scale_length = 0.5
    constraint(kind, extras)
    assert joints()[0].kind == expected


def test_a_disabled_empty_is_read_where_its_parent_has_gone():
    joint, parent = constraint("POINT"), link("Parent")
    joint.parent, joint.location, joint.hide_viewport = parent, (1, 0, 0), True
    parent.location, parent.scale = (0, 0, 5), (2, 2, 2)
    assert joints()[0].a.frame == pytest.approx(
        np.array([*np.c_[np.eye(3), (2, 0, 5)], (0, 0, 0, 1)])
    )


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda e: bpy.data.objects.remove(e.object1), "first object is missing"),
        (lambda e: bpy.data.objects.remove(e.object2), "second object is missing"),
        (lambda e: setattr(e, "object1", e.object2), "joins 'Weight' to itself"),
        (lambda e: bpy.context.collection.objects.unlink(e.object1), "'Post' is not in the scene"),
        (lambda e: [setattr(e, *each) for each in limit("ang_y", 2, 3).items()], "cannot be met"),
    ],
)
def test_a_faulty_joint_is_named_and_left_out(fault, words):
    fault(constraint("GENERIC").rigid_body_constraint)
    found, [warning] = scene_joints(bpy.context.scene)
    assert (found, "'Joint'" in warning, words in warning) == ([], True, True)


def test_crossed_limits_are_free_and_named_and_a_whole_turn_is_free():
    joint = constraint("HINGE", **limit("ang_z", 1, -1))
    [read], [warning] = scene_joints(bpy.context.scene)
    assert (read.kind.is_free, "'Joint'" in warning, "Z Angle" in warning) == (True, True, True)
    joint.rigid_body_constraint.limit_ang_z_lower = -math.pi
    joint.rigid_body_constraint.limit_ang_z_upper = math.pi
    assert joints()[0].kind.is_free
