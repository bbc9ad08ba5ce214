"""Exported joints and ragdolls, as Pixar's own schemas, parser and validators read them."""

import math

import bpy
import numpy as np
import pytest
from pytest import approx

from hitscan.scene.assets.ragdolls import ragdoll_of
from reference import engines
from reference.bodies import block, make_dynamic
from reference.exports import report_of
from reference.jointed_scenes import TILT, constrain, door, ragdoll

AXES = np.array(TILT.to_matrix())


def stage_of(folder, **layout):
    report = report_of("usd", folder, **(layout or {"single_file": "level"}))
    assert report.failures == []
    return engines.pxr().Usd.Stage.Open(
        str(report.level.scene if report.level else report.files[0].path)
    )


def joints_in(stage):
    schema = engines.pxr().UsdPhysics.Joint
    return {each.GetName(): each for each in stage.Traverse() if each.IsA(schema)}


def values_of(prim):
    """Return a prim's physics attributes, with the schemas' defaults, by their short names."""
    return {each.GetName().replace("physics:", ""): each.Get() for each in prim.GetAttributes()}


def side_of(joint, number):
    """Return the prim on one side of a joint, and the joint's frame there as a world matrix."""
    pxr, values = engines.pxr(), values_of(joint)
    [path] = joint.GetRelationship(f"physics:body{number}").GetTargets()
    body = joint.GetStage().GetPrimAtPath(path)
    local = pxr.Gf.Matrix4d().SetRotate(pxr.Gf.Quatd(values[f"localRot{number}"]))
    local.SetTranslateOnly(pxr.Gf.Vec3d(values[f"localPos{number}"]))
    return body, np.array(local * pxr.UsdGeom.Xformable(body).ComputeLocalToWorldTransform(0)).T


SERVO = {"motor": "SPEED", "motor_force": 8, "motor_spin": math.pi}
CONE = {"use_swing": True, "swing_y": math.pi / 6, "swing_z": math.pi / 4}
KINDS = {
    "Weld": (
        "FIXED",
        {"use_breaking": True, "disable_collisions": False, "own": {"break_torque": 7}},
    ),
    "Wheel": ("HINGE", {"ang_z": (-math.pi / 2, math.pi / 6), "own": SERVO}),
    "Drawer": ("SLIDER", {"lin_x": (-0.25, 1), "own": {"stiffness": 9, "rest_offset": 0.5}}),
    "Flap": ("HINGE", {"own": {"stiffness": 180, "damping": 90, "rest_angle": math.pi / 4}}),
    "Ball": ("POINT", {"own": CONE}),
    "Shoulder": ("POINT", {"own": CONE | {"use_twist": True, "twist_lower": 0, "friction": 2}}),
    "Rope": ("POINT", {"own": {"span": "ROPE", "length": 3}}),
    "Rod": ("POINT", {"own": {"span": "ROD", "length": 2}}),
    "Generic": ("GENERIC", {"lin_y": (0, 0), "lin_z": (-1, 2), "ang_x": (0, math.pi / 2)}),
}
EXPECTED = {
    "Weld": ("FixedJoint", {"breakForce": 2400, "breakTorque": 7, "collisionEnabled": True}),
    "Wheel": (
        "RevoluteJoint",
        {"lowerLimit": -90, "upperLimit": 30, "breakForce": math.inf, "collisionEnabled": False}
        | {"drive:angular:targetVelocity": 180, "drive:angular:maxForce": 8},
    ),
    "Drawer": (
        "PrismaticJoint",
        {"lowerLimit": -0.25, "upperLimit": 1}
        | {"drive:linear:stiffness": 9, "drive:linear:targetPosition": 0.5},
    ),
    "Flap": (
        "RevoluteJoint",
        {"lowerLimit": -math.inf, "drive:angular:targetPosition": 45}
        | {"drive:angular:stiffness": math.pi, "drive:angular:damping": math.pi / 2},
    ),
    "Ball": ("SphericalJoint", {"coneAngle0Limit": 45, "coneAngle1Limit": 30}),
    "Shoulder": (
        "Joint",
        {"limit:rotX:low": 0, "limit:rotY:high": 30, "limit:rotZ:low": -45}
        | {"limit:transX:low": 1, "limit:transX:high": -1, "drive:rotZ:maxForce": 2},
    ),
    "Rope": ("DistanceJoint", {"minDistance": -1, "maxDistance": 3}),
    "Rod": ("DistanceJoint", {"minDistance": 2, "maxDistance": 2}),
    "Generic": (
        "Joint",
        {
            "limit:transY:low": 1,
            "limit:transZ:high": 2,
            "limit:rotX:low": -90,
            "limit:rotX:high": 0,
        },
    ),
}


def add_every_kind():
    for x, (name, (kind, settings)) in enumerate(KINDS.items()):
        crate = make_dynamic(block(f"{name}Crate", (3 * x, 0, 4), rotation_euler=(1, 2, 3)))
        constrain(name, kind, None, crate, (3 * x, 0, 5), TILT, **settings)


def test_each_kind_is_its_own_prim_with_angles_in_degrees(tmp_path):
    add_every_kind()
    stage = stage_of(tmp_path)
    joints = joints_in(stage)
    assert joints.keys() == KINDS.keys()
    for x, (name, (kind, expected)) in enumerate(EXPECTED.items()):
        values = values_of(joints[name])
        assert (joints[name].GetTypeName(), values.get("axis", "X")) == (f"Physics{kind}", "X")
        assert {key: values[key] for key in expected} == approx(expected, abs=1e-4), name
        (world, first), (crate, second) = (side_of(joints[name], each) for each in (0, 1))
        assert (world.GetAppliedSchemas(), crate.GetName()) == ([], f"{name}Crate")
        assert first[:3, 3] == approx((3 * x, 0, 5), abs=1e-5)
        assert first[:3, 0] == approx(-AXES[:, 2] if "Revolute" in kind else AXES[:, 0], abs=1e-5)
        if kind == "DistanceJoint":
            assert second[:3, 3] == approx((3 * x, 0, 4), abs=1e-5)
        else:
            assert second == approx(first, abs=1e-5)
    assert "limit:transX:low" not in values_of(joints["Generic"])


@pytest.mark.parametrize("post", [True, False])
def test_the_joints_of_placed_copies_stand_where_their_hinges_do(post, tmp_path):
    bpy.context.scene.unit_settings.scale_length = 0.5
    for name, y in (("A", 2), ("B", 6)):
        door(name, (4, y, 0), post=post)
    if post:
        bpy.data.objects["BPost"].scale = 1, -2, 3
    stage, found = stage_of(tmp_path, placements="level"), []
    for joint in (each for each in stage.Traverse() if "Joint" in each.GetTypeName()):
        (_, first), (leaf, second) = side_of(joint, 0), side_of(joint, 1)
        assert "PhysicsRigidBodyAPI" in leaf.GetAppliedSchemas()
        assert second == approx(first, abs=1e-5)
        assert first[:3, 0] == approx((0, 0, -1), abs=1e-5)
        found.append(first[:3, 3])
    assert np.array(found) == approx(np.array([(2, 1, 0.5), (2, 3, 0.5)]), abs=1e-5)


@pytest.mark.parametrize("layout", ["single_file", "placements"])
def test_a_door_passes_through_its_static_post_unless_it_is_asked_not_to(layout, tmp_path):
    door("A")
    door("B", (0, 3, 0))[1].rigid_body_constraint.disable_collisions = False
    stage, physics = stage_of(tmp_path, **{layout: "level"}), engines.pxr().UsdPhysics
    [leaf] = (each for each in stage.Traverse() if each.HasAPI(physics.FilteredPairsAPI))
    [path] = physics.FilteredPairsAPI(leaf).GetFilteredPairsRel().GetTargets()
    assert (leaf.GetName(), path.GetParentPath().name) == ("A", "APost")
    assert leaf.HasAPI(physics.RigidBodyAPI)
    assert stage.GetPrimAtPath(path).HasAPI(physics.CollisionAPI)


def test_a_ragdoll_is_rigid_bodies_with_joints_and_filtered_pairs(tmp_path):
    rig = ragdoll(droop=90, location=(1, 2, 3), rotation_euler=TILT)
    rig.pose.bones["head"].hitscan.is_pinned = True
    block("Sword", (0, 0, 0), parent=rig, parent_type="BONE", parent_bone="hand.L")
    stage, physics, expected = stage_of(tmp_path), engines.pxr().UsdPhysics, ragdoll_of(rig)
    bodies = {e.GetName(): e for e in stage.Traverse() if e.HasAPI(physics.RigidBodyAPI)}
    names = {each.name: f"{each.name.replace('.', '_')}_body" for each in expected.bones}
    assert bodies.keys() == set(names.values())
    for bone in expected.bones:
        values = values_of(bodies[names[bone.name]])
        assert values["kinematicEnabled"] == (bone.name == "head")
        assert values.get("mass", bone.mass) == approx(bone.mass)
    colliders = [each for each in stage.Traverse() if each.HasAPI(physics.CollisionAPI)]
    assert {each.GetParent().GetName() for each in colliders} == bodies.keys()
    assert bodies["hand_L_body"].GetChild("Sword")
    joined = {}
    for joint in joints_in(stage).values():
        (parent, first), (child, second) = side_of(joint, 0), side_of(joint, 1)
        assert first[:3, 3] == approx(second[:3, 3], abs=1e-5)
        joined[parent.GetName(), child.GetName()] = first
    filtered = {
        frozenset((name, target.name))
        for name, each in bodies.items()
        if each.HasAPI(physics.FilteredPairsAPI)
        for target in physics.FilteredPairsAPI(each).GetFilteredPairsRel().GetTargets()
    }
    pairs = {(names[each.a.bone], names[each.b.bone]): each for each in expected.joints}
    assert filtered == {frozenset(each) for each in pairs.keys() - joined.keys()} != set()
    assert len(joined) == len(bodies) - 1
    assert all(frame == approx(pairs[pair].a.frame, abs=1e-5) for pair, frame in joined.items())


@pytest.mark.parametrize("layout", ["single_file", "placements"])
def test_pixar_s_parser_and_validators_take_every_joint(layout, tmp_path):
    pxr = engines.pxr()
    if not hasattr(pxr.UsdPhysics, "LoadUsdPhysicsFromRange"):
        pytest.skip("this USD has no physics parser")
    add_every_kind()
    door(location=(0, 9, 0))
    ragdoll(droop=90, location=(0, -9, 0))
    stage = stage_of(tmp_path, **{layout: "level"})
    parsed = pxr.UsdPhysics.LoadUsdPhysicsFromRange(stage, ["/"])
    found = {
        path.name: each
        for kind, own in parsed.items()
        if "Joint" in str(kind)
        for path, each in zip(*own, strict=True)
    }
    assert found.keys() == joints_in(stage).keys()
    assert all(each.isValid for each in found.values())
    wheel, hinge = found["Wheel"], found["DoorHinge"]
    assert (str(wheel.body0), wheel.localPose0Position) == ("", approx((3, 0, 5), abs=1e-5))
    assert (wheel.drive.enabled, wheel.drive.targetVelocity) == (True, approx(180))
    assert (hinge.limit.lower, hinge.limit.upper, hinge.body1.name) == (
        approx(-70),
        approx(20),
        "Door",
    )
    validation = pytest.importorskip("pxr.UsdValidation")
    registry = validation.ValidationRegistry()
    names = [each.name for each in registry.GetAllValidatorMetadata() if "Physics" in each.name]
    context = validation.ValidationContext(registry.GetOrLoadValidatorsByName(names))
    assert [each.GetMessage() for each in context.Validate(stage)] == []
