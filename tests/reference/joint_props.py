"""Helpers for the tests of joints in a scene."""

import bpy
import numpy as np
from mathutils import Matrix

from hitscan.scene.assets.joints import scene_joints
from reference.scenes import cube


def box(name, location, size, origin=(0, 0, 0)):
    """Add a box of a size, whose middle is at `location` and whose origin is `origin` from that."""
    made = cube(name, np.add(location, origin))
    made.data.transform(Matrix.LocRotScale(np.negative(origin), None, np.divide(size, 2)))
    return made


def joints():
    """Return the open scene's joints, of which none may have a warning."""
    bpy.context.view_layer.update()
    found, warnings = scene_joints(bpy.context.scene)
    assert warnings == []
    return found
