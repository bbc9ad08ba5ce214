"""Finding Blender's rigid body constraints, and their places, sides and breaking loads.

A *constraint object* is any object with a rigid body constraint. What Blender's constraint cannot
hold is in that object's `hitscan.joint`. Importing this module does not load the core.
"""

import math
from typing import Any

from bpy.types import Object, Scene
from mathutils import Matrix, Quaternion, Vector

from ..common.fcurves import driven_paths, keyed_paths
from ..common.roles import has_stored, settings_of
from ..common.units import as_typed, metres_per_unit
from .joint_anchors import local_anchor
from .motion import dynamic_root_of, explicit_motion_type, is_baked
from .ragdoll_bones import armature_behind, is_ragdoll

SUBSTEPS_PER_FRAME = SOLVER_ITERATIONS = 10
"""The settings of a new Blender rigid body world, which are assumed where a scene has none."""

SPAN_TYPES = {"ROPE": "POINT", "ROD": "POINT", "SPRING": "GENERIC_SPRING"}
"""The type of Blender constraint that stores each kind of joint between two anchors."""

LINEAR_AXES, ANGULAR_AXES = ("lin_x", "lin_y", "lin_z"), ("ang_x", "ang_y", "ang_z")

LIMITED_AXES = {
    "HINGE": ("ang_z",),
    "SLIDER": ("lin_x",),
    "PISTON": ("lin_x", "ang_x"),
    "GENERIC": LINEAR_AXES + ANGULAR_AXES,
    "GENERIC_SPRING": LINEAR_AXES + ANGULAR_AXES,
}
"""The axes whose limits each type of constraint reads, as they are spelt in Blender's names."""

_KEYED_PREFIXES = "rigid_body_constraint.", "hitscan.joint."


def is_constraint_object(candidate: Object) -> bool:
    """Return whether an object has a rigid body constraint."""
    return candidate.rigid_body_constraint is not None


def constraint_objects(scene: Scene) -> list[Object]:
    """Return a scene's constraint objects, hidden or not, in the order of their names."""
    return sorted(filter(is_constraint_object, scene.objects), key=lambda each: each.name_full)


def extras_of(source: Object) -> Any:
    """Return a constraint object's `JointSettings`, or None if it has never stored any."""
    settings = settings_of(source)
    return settings.joint if settings and settings.is_property_set("joint") else None


def span_of(source: Object) -> str | None:
    """Return "ROPE", "ROD" or "SPRING" for a joint between two anchors, and otherwise None."""
    extras = extras_of(source)
    is_span = extras and SPAN_TYPES.get(extras.span) == source.rigid_body_constraint.type
    return extras.span if is_span else None


def has_animated_joint(source: Object) -> bool:
    """Return whether keys or drivers change any setting of a constraint object's joint."""
    return source.animation_data is not None and any(
        each.startswith(_KEYED_PREFIXES) for each in keyed_paths(source) | driven_paths(source)
    )


def ragdoll_fault(side: Object | None) -> str | None:
    """Return why no joint can hold an object that moves with a falling ragdoll, or else None."""
    armature = armature_behind(side) if side else None
    if not (side and armature and is_ragdoll(armature)):
        return None
    is_own_body = side != armature and explicit_motion_type(side) == "dynamic"
    if is_own_body or explicit_motion_type(armature) not in {None, "dynamic"}:
        return None
    return (
        f"a joint cannot hold the ragdoll '{armature.name}': to hang it up, make one of its bones "
        "Pinned"
    )


def fault_of_sides(source: Object) -> str | None:
    """Return a phrase for what is wrong with a joint's two objects, or None if nothing is."""
    constraint, extras = source.rigid_body_constraint, extras_of(source)
    if constraint.object2 is None:
        return "its second object is missing"
    if constraint.object1 is None and not (extras and extras.to_world):
        return "its first object is missing"
    if constraint.object1 == constraint.object2:
        return f"it joins '{constraint.object1.name}' to itself"
    return ragdoll_fault(constraint.object1) or ragdoll_fault(constraint.object2)


def axis_label(axis: str) -> str:
    """Return what an axis such as "lin_x" or "ang_z" is called in panels: "X Axis" or "Z Angle"."""
    return f"{axis[-1].upper()} {'Axis' if axis in LINEAR_AXES else 'Angle'}"


def stored_limits(constraint: Any, axis: str) -> tuple[float, float]:
    """Return the lower and the upper limit of one of a constraint's axes, as they are stored."""
    if not getattr(constraint, f"use_limit_{axis}"):
        return -math.inf, math.inf
    lower, upper = (getattr(constraint, f"limit_{axis}_{end}") for end in ("lower", "upper"))
    return as_typed(lower), as_typed(upper)


def crossed_limits(source: Object) -> list[str]:
    """Return the names of a joint's limits whose lower end is above the upper, such as "Z Angle".

    Blender leaves such an axis free.
    """
    constraint = source.rigid_body_constraint
    axes = () if span_of(source) else LIMITED_AXES.get(constraint.type, ())
    limits = {axis: stored_limits(constraint, axis) for axis in axes}
    return [axis_label(axis) for axis, (lower, upper) in limits.items() if lower > upper]


def break_frame_of(source: Object) -> int | None:
    """Return the frame at which a joint broke in the bake, or None if it did not."""
    if not has_stored(source, "joint", "break_frame"):
        return None
    sides = source.rigid_body_constraint.object1, source.rigid_body_constraint.object2
    is_current = any(is_baked(dynamic_root_of(each) or each) for each in sides if each)
    return source.hitscan.joint.break_frame if is_current else None


def present_pose(source: Object) -> Matrix:
    """Return how far Drop has left a joint from its zero, in its constraint object's own space."""
    if not has_stored(source, "joint", "pose") or span_of(source):
        return Matrix.Identity(4)
    pose = source.hitscan.joint.pose
    return Matrix.LocRotScale(pose[:3], Quaternion(pose[3:]), None)


def current_matrix(source: Object) -> Matrix:
    """Return an object's world matrix, even if it is disabled and Blender does not update that."""
    below = Matrix.Identity(4)
    while not (source.visible_get() or source.constraints or source.parent_type != "OBJECT"):
        if source.parent is None:
            return source.matrix_basis @ below
        below, source = source.matrix_parent_inverse @ source.matrix_basis @ below, source.parent
    return source.matrix_world @ below


def second_anchor(source: Object) -> Vector:
    """Return where a rope, a rod or a spring meets its second object, in the scene's space."""
    return current_matrix(source.rigid_body_constraint.object2) @ local_anchor(source)


def substeps_per_second(scene: Scene) -> float:
    """Return how many substeps Blender's own simulation takes in each simulated second."""
    world = scene.rigidbody_world
    substeps = world.substeps_per_frame if world else SUBSTEPS_PER_FRAME
    speed = as_typed(world.time_scale) if world else 1.0
    frame_rate = scene.render.fps / as_typed(scene.render.fps_base)
    return frame_rate * substeps / (speed or 1.0)


def newtons_per_threshold(scene: Scene) -> float:
    """Return the force that a breaking threshold of 1 stands for: it is one substep's impulse."""
    return substeps_per_second(scene) * metres_per_unit(scene)


def breaking_loads(source: Object, scene: Scene) -> tuple[float, float]:
    """Return the force and the torque at which a joint breaks, in N and N·m, or infinities."""
    constraint, extras = source.rigid_body_constraint, extras_of(source)
    if not constraint.use_breaking:
        return math.inf, math.inf
    force = as_typed(constraint.breaking_threshold) * newtons_per_threshold(scene)
    own_torque = as_typed(extras.break_torque) if extras else 0.0
    return force, own_torque or force * metres_per_unit(scene)
