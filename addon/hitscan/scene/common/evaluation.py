"""Reading the places and meshes of objects that Blender may not be evaluating."""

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
from .arrays import array_of
from .triangles import evaluated_mesh, triangles_of


@contextlib.contextmanager
def changed_for_now(changes: Iterable[tuple[Any, str, Any]]) -> Iterator[None]:
    """Set some properties, each given as (owner, name, value), and then put them back."""
    with contextlib.ExitStack() as undo:
        for owner, name, value in changes:
            if getattr(owner, name) != value:
                undo.callback(setattr, owner, name, getattr(owner, name))
                setattr(owner, name, value)
        yield


@contextlib.contextmanager
def revealed(objects: Iterable[Object]) -> Iterator[None]:
    """Have these evaluated. A disabled or excluded object has a stale matrix and no modifiers."""
    bpy.context.view_layer.update()
    root = bpy.context.scene.collection.objects
    hidden = [each for each in dict.fromkeys(objects) if not (each.library or each.visible_get())]
    with contextlib.ExitStack() as undo:
        for each in set(hidden).difference(root):
            root.link(each)
            undo.callback(root.unlink, each)
        undo.enter_context(changed_for_now((each, "hide_viewport", False) for each in hidden))
        bpy.context.view_layer.update()
        yield


def evaluated(original: Object) -> Object:
    """An object with its modifiers."""
    return original.evaluated_get(bpy.context.evaluated_depsgraph_get())


def world_matrix(source: Object, unit: float) -> Array:
    """From an object's own space to the world, in metres."""
    return as_matrix(array_of(source.matrix_world, unit), "its transform")


def world_bounds(source: Object) -> tuple[Array, Array]:
    """The lowest and the highest corner of the box around an object, in Blender's units."""
    corners = np.array([corner[:] for corner in evaluated(source).bound_box])
    corners = transform_points(array_of(source.matrix_world), corners)
    return corners.min(axis=0), corners.max(axis=0)


def read_mesh(source: Object, *, needs_faces: bool) -> tuple[Array, Array]:
    """The vertices and triangles of an original or an evaluated object, in its own space."""
    with evaluated_mesh(source) as data:
        mesh = Mesh(*triangles_of(data))
    if not len(mesh.vertices) or (needs_faces and mesh.is_empty):
        raise InputError(f"'{source.name}' has no {'faces' if needs_faces else 'vertices'}")
    return mesh.vertices.astype(np.float64), mesh.triangles
