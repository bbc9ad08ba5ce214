"""Small scenes of rigid bodies in the real Blender, and looking at what became of them."""

import bpy
import numpy as np

from hitscan.core import Box, Sphere
from hitscan.scene.common.transforms import Transform

from .exports import give
from .scenes import add, mesh_object, select


def floor(size=20, height=0, name="Floor"):
    corners = [(-size, -size), (size, -size), (size, size), (-size, size)]
    return mesh_object(name, [(x, y, height) for x, y in corners], [range(4)])


def block(name, location, size=(1, 1, 1), *, collider=True, **attributes):
    """A box whose size is in its mesh, and by default a collider to match."""
    made = add(bpy.ops.mesh.primitive_cube_add, name, location=location, size=1)
    for vertex in made.data.vertices:
        vertex.co = np.multiply(vertex.co, size)
    if collider:
        give(made, Box(np.multiply(size, bpy.context.scene.unit_settings.scale_length) / 2).at())
    for attribute, value in attributes.items():
        setattr(made, attribute, value)
    return made


def ball(name, location, radius):
    made = add(bpy.ops.mesh.primitive_ico_sphere_add, name, location=location, radius=radius)
    give(made, Sphere(radius).at())
    return made


def dynamic(prop, **settings):
    for name, value in {"motion": "DYNAMIC", **settings}.items():
        setattr(prop.hitscan.body, name, value)
    return prop


def rigid(prop, kind="ACTIVE", **settings):
    """Give an object one of Blender's own rigid bodies."""
    select(prop)
    bpy.ops.rigidbody.object_add(type=kind)
    for name, value in settings.items():
        setattr(prop.rigid_body, name, value)
    return prop


def keyed(target, path, values):
    """Key a property at some frames, to run straight between them."""
    preferences = bpy.context.preferences.edit
    former = preferences.keyframe_new_interpolation_type
    preferences.keyframe_new_interpolation_type = "LINEAR"
    for frame, value in values.items():
        owner, _, name = path.rpartition(".")
        setattr(target.path_resolve(owner) if owner else target, name, value)
        target.keyframe_insert(path, frame=frame)
    preferences.keyframe_new_interpolation_type = former
    for curve in curves(target):
        for point in curve.keyframe_points:
            if point.interpolation == "BEZIER":
                point.interpolation = "LINEAR"
    bpy.context.scene.frame_set(bpy.context.scene.frame_current)
    return target


def curves(target):
    data = target.animation_data
    if not hasattr(data, "action_slot"):
        return list(data.action.fcurves)
    return list(data.action.layers[0].strips[0].channelbag(data.action_slot).fcurves)


def drop(*props, **options):
    select(*props)
    assert bpy.ops.hitscan.drop(**options) == {"FINISHED"}


def bake(last=40, **options):
    assert bpy.ops.hitscan.bake_simulation(frame_end=last, **options) == {"FINISHED"}


def matrix(target):
    bpy.context.view_layer.update()
    return np.array(target.matrix_world)


def place(target):
    return matrix(target)[:3, 3]


def corners(target):
    world = matrix(target)
    return np.array([each.co[:] for each in target.data.vertices]) @ world[:3, :3].T + world[:3, 3]


def played(target, frames):
    """An object's world matrix at each of some frames, as Blender plays it."""
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
        found.append(np.array(target.matrix_world))
    return np.array(found)


def everything():
    """What must be as it was after a job that changed nothing."""
    data, scene = bpy.data, bpy.context.scene
    objects = {
        each.name: (
            Transform.of(each),
            each.animation_data and each.animation_data.action and each.animation_data.action.name,
            each.rigid_body and each.rigid_body.kinematic,
        )
        for each in data.objects
    }
    is_simulated = scene.rigidbody_world and scene.rigidbody_world.enabled
    return objects, data.meshes.keys(), data.actions.keys(), scene.frame_current, is_simulated
