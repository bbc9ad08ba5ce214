"""Jointed props and ragdolls that the export tests and the tests in the real Godot share."""

import bpy
import numpy as np
from mathutils import Euler

from .bodies import block, make_dynamic
from .rigs import skinned_rig
from .scenes import link, select
from .skeletons import biped

TILT = Euler((0.4, -0.7, 1.1))
"""A rotation that shares no axis with the world, so that a mix-up of axes cannot hide."""


def constrain(name, kind, first, second, location, rotation=(0, 0, 0), *, own=None, **settings):
    """Add and return a constraint object. A `first` of None is the world.

    `settings` are those of Blender's constraint, where `lin_x=(lower, upper)` and its like set
    limits. `own` has Hitscan's.
    """
    joint = link(name, location=location, rotation_euler=rotation)
    select(joint)
    if bpy.context.scene.rigidbody_world is None:
        bpy.ops.rigidbody.world_add()
    bpy.ops.rigidbody.constraint_add(type=kind)
    constraint = joint.rigid_body_constraint
    constraint.object1, constraint.object2 = first, second
    for key, value in settings.items():
        if key[:4] in {"lin_", "ang_"}:
            setattr(constraint, f"use_limit_{key}", True)
            setattr(constraint, f"limit_{key}_lower", value[0])
            setattr(constraint, f"limit_{key}_upper", value[1])
        else:
            setattr(constraint, key, value)
    for key, value in {"to_world": first is None, **(own or {})}.items():
        setattr(joint.hitscan.joint, key, value)
    return joint


def door(name="Door", location=(0, 0, 0), *, post=True, **body):
    """Add and return a door, which opens from -20 to 70 degrees about Z, and its hinge.

    The hinge is on a static post that overlaps the door, or else on the world.
    """
    x, y, z = location
    leaf = make_dynamic(block(name, (x + 0.5, y, z + 1.1), (1, 0.1, 2)), mass=20, **body)
    first = block(f"{name}Post", (x, y, z + 1.1), (0.2, 0.2, 2)) if post else None
    limits = np.radians([-70, 20])  # Blender's hinge turns about -Z
    return leaf, constrain(f"{name}Hinge", "HINGE", first, leaf, (x, y, z + 1), ang_z=limits)


def ragdoll(name="Hero", droop=0, **attributes):
    """Add and return a biped that has been made a ragdoll. It faces -Y.

    With a `droop` of 90 degrees its arms touch its sides, so that some bodies must not collide.
    """
    rig = skinned_rig(biped(droop), name, **attributes)
    assert bpy.ops.hitscan.make_ragdoll() == {"FINISHED"}
    return rig
