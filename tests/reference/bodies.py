"""Helpers that build small rigid-body scenes in Blender, simulate them and read the results."""

import bpy
import numpy as np

from hitscan.core import Box, Sphere
from hitscan.scene.common.transforms import TransformSnapshot

from .exports import attach_collider
from .scenes import add, mesh_object, select


def floor(size=20, height=0, name="Floor"):
    """Add and return a level square mesh at z = `height`, which is `size` from centre to edge."""
    corners = [(-size, -size), (size, -size), (size, size), (-size, size)]
    return mesh_object(name, [(x, y, height) for x, y in corners], [range(4)])


def block(name, location, size=(1, 1, 1), *, collider=True, **attributes):
    """Add and return a box whose mesh has the given `size`, by default with a box collider."""
    obj = add(bpy.ops.mesh.primitive_cube_add, name, location=location, size=1)
    for vertex in obj.data.vertices:
        vertex.co = np.multiply(vertex.co, size)
    if collider:
        attach_collider(
            obj, Box(np.multiply(size, bpy.context.scene.unit_settings.scale_length) / 2).at()
        )
    for attribute, value in attributes.items():
        setattr(obj, attribute, value)
    return obj


def ball(name, location, radius):
    """Add and return an icosphere with a sphere collider."""
    obj = add(bpy.ops.mesh.primitive_ico_sphere_add, name, location=location, radius=radius)
    attach_collider(obj, Sphere(radius).at())
    return obj


def make_dynamic(prop, **settings):
    """Set the Motion of `prop` to Dynamic, apply the other body `settings`, and return `prop`."""
    for name, value in {"motion": "DYNAMIC", **settings}.items():
        setattr(prop.hitscan.body, name, value)
    return prop


def add_rigid_body(prop, kind="ACTIVE", **settings):
    """Give `prop` one of Blender's own rigid bodies with the given settings, and return `prop`."""
    select(prop)
    bpy.ops.rigidbody.object_add(type=kind)
    for name, value in settings.items():
        setattr(prop.rigid_body, name, value)
    return prop


def insert_keys(target, path, values):
    """Insert linear keyframes on the property `path` of `target`, and return `target`.

    `values` maps each frame to the property's value at that frame.
    """
    preferences = bpy.context.preferences.edit
    previous_interpolation = preferences.keyframe_new_interpolation_type
    preferences.keyframe_new_interpolation_type = "LINEAR"
    for frame, value in values.items():
        owner, _, name = path.rpartition(".")
        setattr(target.path_resolve(owner) if owner else target, name, value)
        target.keyframe_insert(path, frame=frame)
    preferences.keyframe_new_interpolation_type = previous_interpolation
    for curve in fcurves_of(target):
        for point in curve.keyframe_points:
            if point.interpolation == "BEZIER":
                point.interpolation = "LINEAR"
    bpy.context.scene.frame_set(bpy.context.scene.frame_current)
    return target


def fcurves_of(target):
    """Return the F-curves of an object's action, whether or not this Blender has action slots."""
    data = target.animation_data
    if not hasattr(data, "action_slot"):
        return list(data.action.fcurves)
    return list(data.action.layers[0].strips[0].channelbag(data.action_slot).fcurves)


def drop(*props, **options):
    """Select `props` and run the Drop operator, asserting that it finishes."""
    select(*props)
    assert bpy.ops.hitscan.drop(**options) == {"FINISHED"}


def bake(last=40, **options):
    """Run Bake to Keyframes up to the frame `last`, asserting that it finishes."""
    assert bpy.ops.hitscan.bake_simulation(frame_end=last, **options) == {"FINISHED"}


def matrix(target):
    """Update the view layer, and return an object's world matrix as an array."""
    bpy.context.view_layer.update()
    return np.array(target.matrix_world)


def world_position(target):
    """Update the view layer, and return the world-space position of an object's origin."""
    return matrix(target)[:3, 3]


def corners(target):
    """Return the world-space positions of a mesh object's vertices."""
    world = matrix(target)
    return np.array([each.co[:] for each in target.data.vertices]) @ world[:3, :3].T + world[:3, 3]


def matrices_at_frames(target, frames):
    """Go to each of `frames`, which may be fractional, and return the object's world matrices."""
    matrices = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
        matrices.append(np.array(target.matrix_world))
    return np.array(matrices)


def scene_snapshot():
    """Return a comparable snapshot of the scene, for asserting that a job changed nothing."""
    data, scene = bpy.data, bpy.context.scene
    objects = {
        each.name: (
            TransformSnapshot.of(each),
            each.animation_data and each.animation_data.action and each.animation_data.action.name,
            each.rigid_body and each.rigid_body.kinematic,
        )
        for each in data.objects
    }
    is_simulated = scene.rigidbody_world and scene.rigidbody_world.enabled
    return objects, data.meshes.keys(), data.actions.keys(), scene.frame_current, is_simulated
