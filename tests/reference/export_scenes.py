"""Small scenes that the export tests and the tests in the real Godot share."""

import bpy
import numpy as np
from mathutils import Matrix

from hitscan.core import Box, Capsule, Cylinder, Hull, Sphere

from .bodies import insert_keys
from .exports import attach_collider
from .scenes import add, cube, link, select

LOD_TRIANGLES = [320, 80, 20]


def surface(name, friction, restitution=0):
    """Return a new material with a friction and a restitution."""
    material = bpy.data.materials.new(name)
    material.hitscan.friction, material.hitscan.restitution = friction, restitution
    return material


def lod_set(stem="Rock", parent=None, location=(0, 0, 0), suffix=""):
    """Add and return three spheres named as an LOD set. Each is 10% larger than the last."""
    levels = []
    for level in range(3):
        options = {"subdivisions": 3 - level, "radius": 1 + level / 10, "location": location}
        name = f"{stem}_LOD{level}{suffix}"
        levels.append(add(bpy.ops.mesh.primitive_ico_sphere_add, name, **options))
        levels[-1].parent = parent
    return levels


def prop_of_every_shape(name="Prop", location=(0, 0, 0)):
    """Add and return a cube with one collider of each convex kind, each turned and off centre."""
    prop, rock = cube(name, location), np.random.default_rng(2).normal(0, 0.5, (30, 3))
    solids = Box((0.3, 0.5, 0.9)), Sphere(0.6), Capsule(0.35, 1.1), Cylinder(0.5, 0.8), Hull(rock)
    for place, shape in enumerate(solids):
        attach_collider(prop, shape.at((2 * place - 4, 0.5, -0.2), (0.8, 0.2, -0.5, 0.3)))
    return prop


def copy_of(prop, **attributes):
    """Return a linked duplicate of a prop, with its colliders and some attributes set."""
    select(prop)
    bpy.ops.object.duplicate(linked=True)
    copy = bpy.context.object
    for name, value in attributes.items():
        setattr(copy, name, value)
    return copy


def character(scale=1.0, *, stretch=1.0):
    """Add and return an armature with the bones "hip" and "arm.l", and the mesh that it deforms.

    The armature has the action Wave over frames 1 to 25, and the unused action Nod. Its object has
    the scale `scale`, though it is 2 m tall. Wave stretches the hip by up to `stretch`.
    """
    rig = link("Hero", bpy.data.armatures.new("Hero"), location=(3, 1, 0), scale=[scale] * 3)
    rig.rotation_euler.z = 0.7
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    hip, arm = map(rig.data.edit_bones.new, ("hip", "arm.l"))
    hip.tail, arm.head, arm.tail = np.divide([(0, 0, 1), (0, 0, 1), (0, 0.2, 2)], scale)
    arm.parent = hip
    bpy.ops.object.mode_set(mode="OBJECT")
    body = add(bpy.ops.mesh.primitive_uv_sphere_add, "Body", segments=8, ring_count=8)
    body.data.transform(Matrix.Diagonal((0.3, 0.3, 1, 1)) @ Matrix.Translation((0, 0, 1)))
    lower, upper = (body.vertex_groups.new(name=name) for name in ("hip", "arm.l"))
    for vertex in body.data.vertices:
        lower.add([vertex.index], np.clip(1.5 - vertex.co.z, 0, 1), "REPLACE")
        upper.add([vertex.index], np.clip(vertex.co.z - 0.5, 0, 1), "REPLACE")
    body.parent, body.scale = rig, [1 / scale] * 3
    body.modifiers.new("Armature", "ARMATURE").object = rig
    for bone in rig.pose.bones:
        bone.rotation_mode = "XYZ"
    insert_keys(rig, 'pose.bones["hip"].rotation_euler', {1: (0, 0, 0), 13: (0.3, 0, 0)})
    rig.animation_data.action.name, rig.animation_data.action = "Nod", None
    rig.pose.bones["hip"].rotation_euler = 0, 0, 0
    insert_keys(rig, 'pose.bones["hip"].scale', {1: (1, 1, 1), 25: (1, stretch, 1)})
    insert_keys(rig, 'pose.bones["hip"].location', {1: (0, 0, 0), 25: (0.5 / scale, 0, 0)})
    # About one axis, or Godot's importer would simplify the curve by some degrees.
    insert_keys(rig, 'pose.bones["arm.l"].rotation_euler', {1: (0, 0, 0), 25: (1.5, 0, 0)})
    rig.animation_data.action.name = "Wave"
    bpy.context.scene.frame_set(1)
    for bone, height in (("hip", 0.5), ("arm.l", 1.5)):
        attach_collider(rig, Capsule(0.25, 0.5).at((0, 0, height), bone=bone))
    return rig, body
