"""Reading the transforms and meshes of objects that the depsgraph may not be evaluating."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...core import InputError, Mesh
from ...core.geometry.inputs import as_matrix
from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from .arrays import matrix_to_array
from .triangles import evaluated_mesh, triangles_of


@contextlib.contextmanager
def overridden_properties(changes: Iterable[tuple[Any, str, Any]]) -> Iterator[None]:
    """Set properties, each given as (owner, name, value), and restore them when the block ends."""
    with contextlib.ExitStack() as undo:
        for owner, name, value in changes:
            if getattr(owner, name) != value:
                undo.callback(setattr, owner, name, getattr(owner, name))
                setattr(owner, name, value)
        yield


@contextlib.contextmanager
def force_evaluation(objects: Iterable[Object]) -> Iterator[None]:
    """Make the depsgraph evaluate the objects during the block, even if they are hidden.

    An object that is disabled or excluded otherwise has a stale world matrix and no modifiers
    applied. Objects that are linked from a library are left alone.
    """
    bpy.context.view_layer.update()
    root = bpy.context.scene.collection.objects
    hidden = [each for each in dict.fromkeys(objects) if not (each.library or each.visible_get())]
    with contextlib.ExitStack() as undo:
        for each in set(hidden).difference(root):
            root.link(each)
            undo.callback(root.unlink, each)
        undo.enter_context(overridden_properties((each, "hide_viewport", False) for each in hidden))
        bpy.context.view_layer.update()
        yield


def evaluated_object(original: Object) -> Object:
    """Return the evaluated copy of an object, with its modifiers applied."""
    return original.evaluated_get(bpy.context.evaluated_depsgraph_get())


def world_matrix_in_metres(source: Object, unit: float) -> Array:
    """Return the matrix from an object's local space to world space in metres.

    `unit` is metres per Blender unit. A matrix that the core cannot use raises `InputError`.
    """
    return as_matrix(matrix_to_array(source.matrix_world, unit), "its transform")


def world_bounds(source: Object) -> tuple[Array, Array]:
    """Return the (min, max) corners of an evaluated object's world AABB, in Blender units."""
    corners = np.array([corner[:] for corner in evaluated_object(source).bound_box])
    corners = transform_points(matrix_to_array(source.matrix_world), corners)
    return corners.min(axis=0), corners.max(axis=0)


def read_mesh(source: Object, *, needs_faces: bool) -> tuple[Array, Array]:
    """Return the (vertices, triangles) of an original or evaluated mesh object, in local space.

    Raises `InputError` if the mesh has no vertices, or has no faces and `needs_faces` is set.
    """
    with evaluated_mesh(source) as data:
        mesh = Mesh(*triangles_of(data))
    if not len(mesh.vertices) or (needs_faces and mesh.is_empty):
        raise InputError(f"'{source.name}' has no {'faces' if needs_faces else 'vertices'}")
    return mesh.vertices.astype(np.float64), mesh.triangles
