"""Scenes with Blender's rigid body constraints, baked beside Blender's own simulation."""

import bpy
import numpy as np
import pytest

from reference.bodies import insert_keys
from reference.rigid_scenes import (
    baked,
    constraint,
    corner_paths,
    crate,
    error_against_blender,
    limits,
    post,
)

TILT = (0.9, 0.5, 0.3)
LOCKED = dict.fromkeys(("lin_x", "lin_y", "lin_z"), (0, 0))
NO_TURN = dict.fromkeys(("ang_x", "ang_y", "ang_z"), (0, 0))


def springs(**values):
    settings = {}
    for axis, (stiffness, damping) in values.items():
        settings[f"use_spring_{axis}"] = True
        settings[f"spring_stiffness_{axis}"], settings[f"spring_damping_{axis}"] = (
            stiffness,
            damping,
        )
    return settings


JOINTS = {
    "point": ("POINT", {}),
    "hinge": ("HINGE", {}),
    "hinge with limits": ("HINGE", limits(ang_z=(-0.4, 0.9))),
    "slider": ("SLIDER", {}),
    "slider with limits": ("SLIDER", limits(lin_x=(-0.5, 2))),
    "piston": ("PISTON", {}),
    "piston with limits": ("PISTON", limits(lin_x=(-0.5, 2), ang_x=(-0.3, 0.6))),
    "generic, sliding": (
        "GENERIC",
        limits(lin_x=(-0.5, 1), lin_y=(-0.7, 0.2), lin_z=(-0.4, 0.1), **NO_TURN),
    ),
    "generic, turning": (
        "GENERIC",
        limits(**LOCKED, ang_x=(-0.2, 0.4), ang_y=(-0.3, 0.1), ang_z=(-0.25, 0.5)),
    ),
    "spring, sliding": (
        "GENERIC_SPRING",
        limits(**NO_TURN) | springs(x=(20, 0.5), y=(10, 0.2), z=(30, 1)),
    ),
    "spring, turning": (
        "GENERIC_SPRING",
        limits(**LOCKED) | springs(ang_x=(24, 0.1), ang_y=(16, 0.1), ang_z=(20, 0.1)),
    ),
    "old spring": (
        "GENERIC_SPRING",
        {"spring_type": "SPRING1"}
        | limits(**NO_TURN)
        | springs(x=(20, 0.5), y=(10, 0.5), z=(30, 0.5)),
    ),
}


def assert_follows(*props):
    assert error_against_blender(*props) < 0.05


def weight(kind=""):
    """Add a box on a lever. A Generic's is short, or Blender's 10 iterations would not converge."""
    if kind.startswith("GENERIC"):
        return crate(location=(0.3, 0.12, -0.06), size=(1, 1, 1))
    return crate(location=(1, 0.4, -0.2))


@pytest.mark.parametrize("name", JOINTS)
def test_each_constraint_holds_a_body_as_blender_does(name):
    kind, settings = JOINTS[name]
    body = weight(kind)
    constraint(kind, post(), body, rotation=TILT, **settings)
    assert_follows(body)


@pytest.mark.parametrize("name", ["hinge with limits", "piston with limits", "generic, turning"])
def test_the_passive_body_may_be_the_second(name):
    kind, settings = JOINTS[name]
    body = weight(kind)
    constraint(kind, body, post(), rotation=TILT, **settings)
    assert_follows(body)


def test_a_fixed_pair_swings_as_one():
    first, second = weight(), crate("Second", (2, 0, 0.5), mass=3)
    constraint("POINT", post(), first)
    constraint("FIXED", first, second, (1.5, 0, 0))
    assert_follows(first, second)


def motorized(guide, **settings):
    body, base = weight(), post()
    bpy.context.scene.use_gravity = False
    constraint(guide, base, body, rotation=TILT)
    return body, constraint("MOTOR", base, body, rotation=TILT, **settings)


@pytest.mark.parametrize("strength", [0.3, 50])
def test_a_motor_turns_a_piston_as_in_blender(strength):
    settings = {"motor_ang_target_velocity": 2, "motor_ang_max_impulse": strength}
    assert_follows(motorized("PISTON", use_motor_ang=True, **settings)[0])


def test_a_motor_drives_a_slider_at_its_keyed_speed():
    body, motor = motorized("SLIDER", use_motor_lin=True, motor_lin_max_impulse=5)
    insert_keys(motor, "rigid_body_constraint.motor_lin_target_velocity", {1: 1, 20: 2, 30: -2})
    assert_follows(body)


def test_a_keyed_switch_lets_go():
    body = weight()
    insert_keys(constraint("POINT", post(), body), "rigid_body_constraint.enabled", {1: 1, 20: 0})
    assert_follows(body)


def test_keyed_limits_lower_a_body_although_blender_ignores_them():
    body = weight()
    slider = constraint("SLIDER", post(), body, rotation=TILT, **limits(lin_x=(0, 0)))
    insert_keys(slider, "rigid_body_constraint.limit_lin_x_upper", {1: 0, 10: 0, 30: 0.5})
    baked()
    path = corner_paths([body])[:, 0].mean(axis=1)
    travel = np.linalg.norm(path - path[0], axis=1)
    assert travel[[9, 19, 48]] == pytest.approx((0, 0.25, 0.5), abs=0.05)


def test_an_animated_body_swings_what_hangs_from_it():
    body = crate(location=(0, 0, -2))
    arm = insert_keys(
        post("Arm", (0, 0, 0), kinematic=True), "location", {1: (0, 0, 0), 30: (3, 0, 0)}
    )
    constraint("POINT", arm, body)
    assert_follows(body)


@pytest.mark.parametrize(("threshold", "breaks"), [(0.038, True), (0.044, False)])
def test_a_joint_breaks_under_the_load_that_breaks_blender_s(threshold, breaks):
    body = crate(location=(0, 0, -1))
    constraint("POINT", post(), body, use_breaking=True, breaking_threshold=threshold)
    theirs = corner_paths([body], 25)[-1, 0, :, 2].mean()
    [joint] = baked(25).joints
    assert joint.is_broken == breaks == (theirs < -2)
    assert corner_paths([body], 25)[-1, 0, :, 2].mean() == pytest.approx(theirs, rel=0.05)


def test_a_keyed_threshold_breaks_a_joint_at_blender_s_frame():
    body = crate(location=(0, 0, -1))
    joint = constraint("FIXED", post(), body, use_breaking=True)
    insert_keys(joint, "rigid_body_constraint.breaking_threshold", {1: 10, 19: 10, 20: 0.01})
    assert_follows(body)
    assert baked().joints[0].break_frame == 20


def over_a_slab(**settings):
    body, slab = crate(location=(0, 0, 2)), post(location=(0, 0, 0), size=(4, 4, 1))
    constraint("SLIDER", slab, body, (0.5, 0, 2), (0, np.pi / 2, 0), **settings)
    return body


@pytest.mark.parametrize("disable_collisions", [False, True])
def test_a_joined_pair_collides_when_blender_s_does(disable_collisions):
    assert_follows(over_a_slab(disable_collisions=disable_collisions))


@pytest.mark.parametrize(
    "settings", [{"enabled": False}, {"use_breaking": True, "breaking_threshold": 0.001}]
)
def test_a_pair_collides_once_its_joint_is_gone(settings):
    body = over_a_slab(**settings, **limits(lin_x=(0, 0)))
    baked()
    assert corner_paths([body])[-1, 0, :, 2].min() == pytest.approx(0.5, abs=0.01)
