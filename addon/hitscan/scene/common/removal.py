"""Deleting many objects at once."""

import contextlib

import bpy
from bpy.types import Object


def remove_with_meshes(objects: list[Object]) -> None:
    """Delete objects from the file, along with the meshes that nothing else uses."""
    if not objects:  # each removal visits the whole file
        return
    meshes = {each.data for each in objects}
    bpy.data.batch_remove(objects)
    bpy.data.batch_remove([mesh for mesh in meshes if not mesh.users])


def still_existing(objects: list[Object]) -> list[Object]:
    """Return those of some objects that have not been deleted from the file."""
    found = []
    for each in objects:
        with contextlib.suppress(ReferenceError):
            found += [each] if each.users else []
    return found
