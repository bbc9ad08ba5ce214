"""Reading the points that a new collider is sized from, without reading the rest of the scene."""

import numpy as np
from bpy.types import Depsgraph, Object

from ...core import InputError
from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from ..common.arrays import matrix_to_array
from ..common.relations import Relations
from ..common.roles import is_collider
from ..common.triangles import evaluated_mesh, selected_faces, triangles_of


def _face_points(evaluated: Object) -> Array:
    """Return the vertices of an evaluated mesh object's faces, in its own space."""
    with evaluated_mesh(evaluated) as mesh:
        arrays = triangles_of(mesh)
    return arrays.vertices[np.unique(arrays.triangles)]


def _shown_points(owners: set[Object], depsgraph: Depsgraph) -> Array:
    """Return the world positions of the vertices that some objects show, or instance."""
    found, by_mesh = [np.empty((0, 3))], {}
    for entry in depsgraph.object_instances:
        shown = entry.object
        owner = (entry.parent if entry.is_instance else shown).original
        if owner in owners and shown.type == "MESH" and not is_collider(shown.original):
            if (key := shown.data.as_pointer()) not in by_mesh:
                by_mesh[key] = _face_points(shown)
            found.append(transform_points(matrix_to_array(entry.matrix_world), by_mesh[key]))
    return np.vstack(found)


def points_of(prop: Object, depsgraph: Depsgraph) -> Array:
    """Return the world positions, in Blender units, of the vertices that a prop shows.

    If it shows none, as an empty or an armature does not, they are those of its descendants.
    """
    own = _shown_points({prop}, depsgraph)
    return own if len(own) else _shown_points({*Relations().descendants(prop)}, depsgraph)


def selected_points(prop: Object) -> Array:
    """Return the world positions of the corners of the faces that are selected in Edit Mode."""
    vertices, triangles = selected_faces(prop.data)
    if not len(triangles):
        raise InputError(f"select the faces of '{prop.name}' to put a shape around first")
    return transform_points(matrix_to_array(prop.matrix_world), vertices[np.unique(triangles)])
