"""Building scenes with Blender's constraints and force fields, and baking them beside Blender."""

import bpy
import numpy as np

from hitscan.jobs.physics.bake import bake_frames

from .bodies import add_rigid_body, block
from .scenes import link, select

LAST = 49
"""The frame that is 2 s after the first."""


def crate(name="Crate", location=(0, 0, 0), size=(0.5, 0.5, 0.5), kind="ACTIVE", **settings):
    """Add and return a box with one of Blender's rigid bodies."""
    prop = block(name, location, size, collider=False)
    return add_rigid_body(prop, kind, collision_shape="BOX", **settings)


def post(name="Post", location=(0, 5, 0), **settings):
    """Add and return a passive box, out of the way."""
    return crate(name, location, kind="PASSIVE", **settings)


def constraint(kind, first, second, location=(0, 0, 0), rotation=(0, 0, 0), name=None, **settings):
    """Add and return an empty with one of Blender's constraints between two objects."""
    empty = link(name or kind.title())
    empty.location, empty.rotation_euler = location, rotation
    select(empty)
    if bpy.context.scene.rigidbody_world is None:
        bpy.ops.rigidbody.world_add()
    bpy.ops.rigidbody.constraint_add(type=kind)
    for key, value in {"object1": first, "object2": second, **settings}.items():
        setattr(empty.rigid_body_constraint, key, value)
    return empty


def limits(**ranges):
    """Return a constraint's settings for limits such as `lin_x=(-1, 1)`."""
    settings = {}
    for axis, (lower, upper) in ranges.items():
        settings[f"use_limit_{axis}"] = True
        settings[f"limit_{axis}_lower"], settings[f"limit_{axis}_upper"] = lower, upper
    return settings


def force_field(kind, location=(0, 0, 0), rotation=(0, 0, 0), carrier=None, **settings):
    """Add and return an empty with one of Blender's force fields, or give one to `carrier`."""
    if carrier is None:
        bpy.ops.object.effector_add(type=kind, location=location, rotation=rotation)
        carrier = bpy.context.active_object
    else:
        select(carrier)
        bpy.ops.object.forcefield_toggle()
        carrier.field.type = kind
    for key, value in settings.items():
        setattr(carrier.field, key, value)
    return carrier


def baked(last=LAST):
    """Bake the scene's dynamic bodies from its first frame to `last`, and return the result."""
    bpy.context.scene.frame_end = last
    return bake_frames(None, None, None, lambda _status: None)


def corner_paths(props, last=LAST):
    """Play the scene, and return where the props' corners are, by frame, prop and corner."""
    corners = np.array([[(*each, 1) for each in prop.bound_box] for prop in props])
    matrices = []
    for frame in range(1, last + 1):
        bpy.context.scene.frame_set(frame)
        matrices.append([np.array(prop.matrix_world)[:3] for prop in props])
    bpy.context.scene.frame_set(1)
    return np.einsum("fpij,pcj->fpci", np.array(matrices), corners)


def error_against_blender(*props):
    """Bake 2 s, and return the worst gap from Blender's own simulation over the distance moved.

    Both are taken at the props' corners, so that they count turning too.
    """
    theirs = corner_paths(props)
    assert baked().warnings == []
    gaps = np.linalg.norm(corner_paths(props) - theirs, axis=3).max(axis=(0, 2))
    distances = np.linalg.norm(np.diff(theirs, axis=0), axis=3).sum(axis=0).max(axis=1)
    assert distances.min() > 0.2
    return float((gaps / distances).max())
