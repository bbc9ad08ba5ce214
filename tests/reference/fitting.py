"""Props in Blender, and Convert to Colliders on them."""

import bpy

from hitscan.scene.colliders.ownership import colliders_of

from . import props
from .scenes import mesh_object, select


def prop(name, *solids, **placing):
    vertices, triangles = props.arrays(*solids)
    made = mesh_object(name, vertices.tolist(), triangles.tolist())
    for key, value in placing.items():
        setattr(made, key, value)
    return made


def fit(*objects, **settings):
    select(*objects)
    assert bpy.ops.hitscan.convert_to_colliders(**settings) == {"FINISHED"}
    return colliders_of(objects[0])
