"""Reading which faces the artist has left out of colliders, by material or by vertex group."""

from collections.abc import Iterable

import bpy
import numpy as np
from bpy.types import Object

from ...core import FaceExclusion
from ...core.runtime.arrays import Array
from ..common.evaluation import evaluated_object
from ..common.roles import settings_of
from ..common.triangles import evaluated_mesh, triangles_of


def _faces_in_group(prop: Object, group: int) -> Array:
    """Return the faces of a prop's evaluated mesh whose vertices all have a weight in a group."""
    with evaluated_mesh(evaluated_object(prop)) as mesh:
        weighted = (any(e.group == group and e.weight for e in v.groups) for v in mesh.vertices)
        is_member, arrays = np.fromiter(weighted, bool), triangles_of(mesh)
    return np.setdiff1d(arrays.faces, arrays.faces[~is_member[arrays.triangles].all(axis=1)])


def read_exclusion(objects: Iterable[Object], warnings: list[str]) -> FaceExclusion:
    """Return the faces that are left out: those of the file's materials, and of objects' groups.

    A warning is appended for each object that names a group which it does not have.
    """
    materials = (each for each in bpy.data.materials if each.is_property_set("hitscan"))
    faces: dict[str, Array] = {}
    for prop in objects:
        if prop.type == "MESH" and (settings := settings_of(prop)) and settings.exclude_group:
            if (group := prop.vertex_groups.find(settings.exclude_group)) >= 0:
                faces[prop.name] = _faces_in_group(prop, group)
            else:
                missing = f"has no vertex group '{settings.exclude_group}' to leave out"
                warnings.append(f"'{prop.name}' {missing}")
    return FaceExclusion((each.name for each in materials if each.hitscan.exclude_from_fit), faces)
