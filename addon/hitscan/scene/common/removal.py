"""Deleting many objects at once."""

import contextlib

import bpy
from bpy.types import Object

from .relations import Relations

_MAX_VISITS = 10**7
"""How many objects Blender may visit to delete some, which takes up to a second."""


def remove_with_meshes(objects: list[Object]) -> None:
    """Delete objects from the file, along with the meshes that nothing else uses."""
    if not objects:  # each removal visits the whole file
        return
    meshes = {each.data for each in objects}
    bpy.data.batch_remove(objects)
    bpy.data.batch_remove([mesh for mesh in meshes if not mesh.users])


def is_quick_to_remove(count: int) -> bool:
    """Return whether `count` objects are deleted in good time. For each, Blender visits all."""
    return count * len(bpy.data.objects) <= _MAX_VISITS


def leave_unused(objects: list[Object], relations: Relations) -> None:
    """Take objects out of every scene without deleting them. Blender does not save unused data."""
    for each in objects:
        for collection in relations.collections_of(each):
            collection.objects.unlink(each)
        each.parent, each.use_fake_user = None, False


def still_existing(objects: list[Object]) -> list[Object]:
    """Return those of some objects that have not been deleted, or left unused."""
    found = []
    for each in objects:
        with contextlib.suppress(ReferenceError):
            found += [each] if each.users else []
    return found
