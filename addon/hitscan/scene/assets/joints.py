"""Reading Blender's rigid body constraints as joints, for simulations and exports.

A joint's frame is its constraint object's pose in the world, less any scale. As in Blender, both
sides start with that one frame, so the joint's coordinates are 0 wherever its objects now stand.
The exception is a joint that Drop has moved, which stores how far it is from its zero.
"""

from typing import NamedTuple

import numpy as np
from bpy.types import Depsgraph, Object, Scene

from ...core.dynamics.joints.kinds import JointKind
from ...core.geometry.transforms import affine_matrix, rotation_matrix
from ...core.runtime.arrays import Array
from ...errors import InputError
from ...formats.messages import error_context, fold_repeats
from ..common.units import metres_per_unit
from .constraints import (
    breaking_loads,
    constraint_objects,
    crossed_limits,
    current_matrix,
    fault_of_sides,
    has_animated_joint,
    present_pose,
    second_anchor,
    span_of,
)
from .joint_definitions import JointDefinition, JointEnd
from .joint_kinds import joint_kind_of

__all__ = [
    "JointValues",
    "constraint_objects",
    "has_animated_joint",
    "joint_axes",
    "joint_of",
    "joint_settings_of",
    "scene_joints",
]

_SAME_AXES = np.eye(4)
_HINGE_AXES = affine_matrix(np.array([(0.0, 0, 1), (0, 1, 0), (-1, 0, 0)]))
"""A hinge's frame in its constraint object's: Blender's hinge turns about -Z."""


class JointValues(NamedTuple):
    """The settings of a joint that keyframes can change during a simulation."""

    kind: JointKind
    enabled: bool
    collide: bool
    break_force: float
    break_torque: float


def _naming(source: Object) -> str:
    return f"the joint '{source.name}' is left out"


def joint_settings_of(source: Object, scene: Scene) -> JointValues:
    """Return a constraint object's settings at the present frame, or raise `InputError`.

    A rope, a rod or a spring with no Length has the distance at which its anchors now stand.
    """
    constraint = source.rigid_body_constraint
    with error_context(_naming(source)):
        kind = joint_kind_of(source, scene)
    collide = not constraint.disable_collisions
    return JointValues(kind, constraint.enabled, collide, *breaking_loads(source, scene))


def joint_axes(source: Object) -> Array:
    """Return the matrix of a joint's frame in its constraint object's own space."""
    return _HINGE_AXES if source.rigid_body_constraint.type == "HINGE" else _SAME_AXES


def _frames_of(source: Object, unit: float) -> tuple[Array, Array]:
    """Return the world matrices of a joint's two frames, in metres."""
    location, quaternion, _ = current_matrix(source).decompose()
    other = second_anchor(source) if span_of(source) else location
    if not np.isfinite(location[:] + other[:] + quaternion[:]).all():
        raise InputError(f"{_naming(source)}: its transform is not finite")
    rotation = rotation_matrix(quaternion[:])
    first, second = (affine_matrix(rotation, np.array(e[:]) * unit) for e in (location, other))
    if not (pose := present_pose(source)).is_identity:
        turn = rotation_matrix(pose.to_quaternion()[:])
        second = second @ affine_matrix(turn, np.array(pose.translation[:]) * unit)
    return first @ joint_axes(source), second @ joint_axes(source)


def joint_of(source: Object, scene: Scene, depsgraph: Depsgraph | None = None) -> JointDefinition:
    """Return the joint that a constraint object stores. Raises `InputError`, naming its fault.

    The frames come from `depsgraph`, or with None from the view layer as it was last updated.
    """
    if fault := fault_of_sides(source):
        raise InputError(f"{_naming(source)}: {fault}")
    constraint, values = source.rigid_body_constraint, joint_settings_of(source, scene)
    placed = source.evaluated_get(depsgraph) if depsgraph and source.visible_get() else source
    frame_a, frame_b = _frames_of(placed, metres_per_unit(scene))
    return JointDefinition(
        source.name,
        a=JointEnd(constraint.object1, None, frame_a),
        b=JointEnd(constraint.object2, None, frame_b),
        owner=source,
        **values._asdict(),
    )


def _is_switched_off(source: Object) -> bool:
    """Return whether a joint is disabled, with no keys that could enable it."""
    return not (source.rigid_body_constraint.enabled or has_animated_joint(source))


def scene_joints(scene: Scene) -> tuple[list[JointDefinition], list[str]]:
    """Return a scene's joints, disabled ones too, and warnings that name the faulty ones."""
    joints, warnings = [], []
    sources = constraint_objects(scene)
    present = {None, *scene.objects} if sources else set()
    for source in sources:
        try:
            joint = joint_of(source, scene)
            if absent := [e.source for e in (joint.a, joint.b) if e.source not in present]:
                raise InputError(f"{_naming(source)}: '{absent[0].name}' is not in the scene")
        except InputError as error:
            warnings += [] if _is_switched_off(source) else [str(error)]
            continue
        joints.append(joint)
        if (crossed := crossed_limits(source)) and not _is_switched_off(source):
            warnings.append(
                f"the joint '{source.name}' has limits that cannot be met, with Lower above Upper, "
                f"so it is left free as in Blender: {', '.join(crossed)}"
            )
    return joints, fold_repeats(warnings)
