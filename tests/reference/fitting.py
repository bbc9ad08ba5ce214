"""Helpers that add props to the Blender scene and run Convert to Colliders on them."""

import bpy

from hitscan.scene.colliders.ownership import colliders_of

from . import props
from .scenes import mesh_object, select


def prop(name, *solids, **attributes):
    """Add and return one mesh object made of Manifold `solids`, with the given attributes set."""
    vertices, triangles = props.arrays(*solids)
    obj = mesh_object(name, vertices.tolist(), triangles.tolist())
    for key, value in attributes.items():
        setattr(obj, key, value)
    return obj


def fit(*objects, **settings):
    """Run Convert to Colliders on `objects`, and return the colliders of the first of them."""
    select(*objects)
    assert bpy.ops.hitscan.convert_to_colliders(**settings) == {"FINISHED"}
    return colliders_of(objects[0])
