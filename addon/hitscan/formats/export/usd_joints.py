"""Writing joints as UsdPhysics prims, whose angles are in degrees, in the gains of drives too."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from pxr import Gf, Sdf, UsdPhysics

from ...core.dynamics.joints.axes import UNLIMITED, JointAxis
from ...core.dynamics.joints.kinds import (
    BallJoint,
    DistanceJoint,
    FixedJoint,
    HingeJoint,
    JointKind,
    SliderJoint,
)
from ...core.geometry.transforms import quaternion_from_matrix
from ...core.runtime.arrays import Array
from .joints import ExportJoint, drive_of

_AXIS_NAMES = "transX", "transY", "transZ", "rotX", "rotY", "rotZ"
_DEGREES = math.degrees(1)


class UsdBody(NamedTuple):
    """The prim on one side of a joint, and its 4x4 matrix to the space of the joint's frames."""

    path: Any
    matrix: Array
    static_colliders: Sequence[str] = ()
    """The names of the prim's colliders, if it is a static body."""


def _add_drive(prim: Any, name: str, axis: JointAxis, unit: float) -> None:
    """Give a joint's prim the drive of an axis, if it has one. `unit` is USD's units in ours."""
    if drive := drive_of(axis):
        schema = UsdPhysics.DriveAPI.Apply(prim, name)
        schema.CreateTypeAttr(UsdPhysics.Tokens.force)
        schema.CreateStiffnessAttr(drive.stiffness / unit)
        schema.CreateDampingAttr(drive.damping / unit)
        schema.CreateTargetPositionAttr(drive.position * unit)
        schema.CreateTargetVelocityAttr(drive.speed * unit)
        schema.CreateMaxForceAttr(drive.max_force)


def _define_one_axis(stage: Any, path: Any, kind: HingeJoint | SliderJoint) -> Any:
    is_hinge = isinstance(kind, HingeJoint)
    schema = (UsdPhysics.RevoluteJoint if is_hinge else UsdPhysics.PrismaticJoint).Define(
        stage, path
    )
    unit = _DEGREES if is_hinge else 1.0
    schema.CreateAxisAttr(UsdPhysics.Tokens.x)
    if kind.limits != UNLIMITED:
        schema.CreateLowerLimitAttr(kind.limits[0] * unit)
        schema.CreateUpperLimitAttr(kind.limits[1] * unit)
    _add_drive(schema.GetPrim(), "angular" if is_hinge else "linear", kind, unit)
    return schema


def _define_six_axes(stage: Any, path: Any, kind: JointKind) -> Any:
    """Define a plain Joint with limits and drives. A low limit above the high one locks an axis."""
    schema, ranges = UsdPhysics.Joint.Define(stage, path), [each.limits for each in kind.axes]
    if isinstance(kind, BallJoint) and kind.cone:
        ranges[4:] = [(-each, each) for each in kind.cone]
    for name, axis, limits in zip(_AXIS_NAMES, kind.axes, ranges, strict=True):
        unit = _DEGREES if name.startswith("rot") else 1.0
        if limits != UNLIMITED:
            low, high = (1.0, -1.0) if limits == (0, 0) else (each * unit for each in limits)
            limit = UsdPhysics.LimitAPI.Apply(schema.GetPrim(), name)
            limit.CreateLowAttr(low)
            limit.CreateHighAttr(high)
        _add_drive(schema.GetPrim(), name, axis, unit)
    return schema


def _define_kind(stage: Any, path: Any, kind: JointKind) -> Any:
    """Define the simplest prim that holds a kind of joint, and return its schema."""
    if isinstance(kind, FixedJoint):
        return UsdPhysics.FixedJoint.Define(stage, path)
    if isinstance(kind, HingeJoint | SliderJoint):
        return _define_one_axis(stage, path, kind)
    if isinstance(kind, DistanceJoint):
        schema = UsdPhysics.DistanceJoint.Define(stage, path)
        lower, upper = kind.limits
        if lower > 0:
            schema.CreateMinDistanceAttr(lower)
        if upper < math.inf:
            schema.CreateMaxDistanceAttr(upper)
        return schema
    if isinstance(kind, BallJoint) and all(each.is_free for each in kind.axes[3:]):
        schema = UsdPhysics.SphericalJoint.Define(stage, path)
        schema.CreateAxisAttr(UsdPhysics.Tokens.x)
        if kind.cone:  # the first angle tilts X toward Y, which is a swing about Z
            schema.CreateConeAngle0LimitAttr(kind.cone[1] * _DEGREES)
            schema.CreateConeAngle1LimitAttr(kind.cone[0] * _DEGREES)
        return schema
    return _define_six_axes(stage, path, kind)


def filter_pairs(layer: Any, path: Any, others: list[Any]) -> None:
    """Keep the body at `path` from colliding with some other prims, given by their paths."""
    prim, name = Sdf.CreatePrimInLayer(layer, path), "physics:filteredPairs"
    if name not in prim.relationships:
        schemas = [*prim.GetInfo("apiSchemas").prependedItems, "PhysicsFilteredPairsAPI"]
        prim.SetInfo("apiSchemas", Sdf.TokenListOp.Create(prependedItems=schemas))
        Sdf.RelationshipSpec(prim, name, custom=False)
    for each in others:
        prim.relationships[name].targetPathList.Append(each)


def filter_static_side(layer: Any, joint: ExportJoint, a: UsdBody, b: UsdBody) -> None:
    """Keep a joint's body from colliding with a static one, which to UsdPhysics is the world."""
    for body, other in () if joint.collide else ((a, b), (b, a)):
        if paths := [Sdf.Path(other.path).AppendChild(each) for each in other.static_colliders]:
            filter_pairs(layer, body.path, paths)


def define_joint(stage: Any, path: Any, joint: ExportJoint, a: UsdBody, b: UsdBody) -> None:
    """Define the prim for a joint between two prims. One that is no rigid body does not move."""
    schema = _define_kind(stage, path, joint.kind)
    for number, (body, side) in enumerate(((a, joint.a), (b, joint.b))):
        local = np.linalg.solve(body.matrix, side.frame)
        rotation = Gf.Quatf(*quaternion_from_matrix(local[:3, :3]).tolist())
        getattr(schema, f"CreateBody{number}Rel")().SetTargets([Sdf.Path(body.path)])
        getattr(schema, f"CreateLocalPos{number}Attr")(Gf.Vec3f(*local[:3, 3].tolist()))
        getattr(schema, f"CreateLocalRot{number}Attr")(rotation)
    schema.CreateCollisionEnabledAttr(joint.collide)
    if joint.is_breakable:
        schema.CreateBreakForceAttr(joint.break_force)
        schema.CreateBreakTorqueAttr(joint.break_torque)
