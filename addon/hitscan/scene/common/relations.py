"""Indexes of the relations between objects that Blender can only find by searching the whole file.

`Object.children`, `Object.users_collection`, `Object.users_scene` and a look-up by name each take
time in proportion to the scene, so asking for them for each object takes quadratic time.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import bpy
from bpy.types import Collection, Object, Scene

from .hierarchy import depth_first


def objects_by_name(scene: Scene) -> dict[str, Object]:
    """Return a scene's objects by name. Of several with one name, the first is taken."""
    return {each.name: each for each in reversed(list(scene.objects))}


def _holders_by_object(holders: Iterable[Any]) -> dict[Object, list[Any]]:
    """Return, for each object, those of some collections or scenes that hold it."""
    found = defaultdict(list)
    for holder in holders:
        for member in holder.objects:
            found[member].append(holder)
    return found


class Relations:
    """The children, collections and scenes of every object, each indexed when it is first needed.

    An index misses later changes that are not made through `link`, so keep it for one job only.
    """

    @cached_property
    def _children(self) -> dict[Object | None, list[Object]]:
        children = defaultdict(list)
        for each in bpy.data.objects:
            children[each.parent].append(each)
        return children

    @cached_property
    def _users_of_data(self) -> dict[bpy.types.ID | None, list[Object]]:
        users = defaultdict(list)
        for each in bpy.data.objects:
            users[each.data].append(each)
        return users

    @cached_property
    def _collections(self) -> dict[Object, list[Collection]]:
        roots = (scene.collection for scene in bpy.data.scenes)
        return _holders_by_object([*bpy.data.collections, *roots])

    @cached_property
    def _scenes(self) -> dict[Object, list[Scene]]:
        return _holders_by_object(bpy.data.scenes)

    @cached_property
    def instanced_collections(self) -> set[Collection | None]:
        """The collections that some object instances."""
        return {each.instance_collection for each in bpy.data.objects}

    def children(self, parent: Object) -> list[Object]:
        """Return an object's children."""
        return self._children[parent]

    def descendants(self, ancestor: Object) -> list[Object]:
        """Return an object's descendants, each followed by its own."""
        return list(depth_first(self.children(ancestor), self.children))

    def users_of(self, data: bpy.types.ID) -> list[Object]:
        """Return the objects whose data is a certain mesh, curve or the like."""
        return self._users_of_data[data]

    def collections_of(self, member: Object) -> list[Collection]:
        """Return the collections that an object is linked to, including scenes' own."""
        return self._collections[member]

    def scenes_of(self, member: Object) -> list[Scene]:
        """Return the scenes that an object is in."""
        return self._scenes[member]

    def link(self, member: Object, collection: Collection) -> None:
        """Link an object to a collection, and note that in the index."""
        self.collections_of(member).append(collection)
        collection.objects.link(member)
