"""Finding the objects inside a collection instance that must stay apart from the rest of it."""

from collections import Counter

import numpy as np
from bpy.types import Collection, Object

from ...core import Body
from ...core.runtime.arrays import Array
from ..assets.grouping import is_socket
from ..colliders.ownership import colliders_of
from ..common.arrays import matrix_to_array
from ..common.evaluation import evaluated_object
from ..common.hierarchy import depth_first, self_and_ancestors
from ..common.roles import is_collider
from .custom_properties import custom_properties_of
from .motions import moves_alone


def instanced_collection(member: Object) -> Collection | None:
    """Return the collection that an object instances, or None."""
    return member.instance_collection if member.instance_type == "COLLECTION" else None


def _objects_within(instancer: Object) -> list[Object]:
    collection = instanced_collection(instancer)
    return [e for e in collection.all_objects if not is_collider(e)] if collection else []


def _stands_out(member: Object) -> bool:
    """Return whether an object would lose something if it were merged into its instancer."""
    return bool(moves_alone(member) or is_socket(member) or custom_properties_of(member))


class InstancedParts:
    """The objects of one collection that move on their own, are sockets or have custom properties.

    Each becomes a part below every instance, with the meshes and the shapes of its descendants.
    """

    def __init__(self, instancer: Object) -> None:
        own = _objects_within(instancer)
        depths = {e: len([*self_and_ancestors(e)]) for e in own if _stands_out(e)}
        self.objects = sorted(depths, key=lambda each: (depths[each], each.name))
        """The objects that become parts, parents first."""
        self._own = set(self.objects)
        nested = {each: [*depth_first(_objects_within(each), _objects_within)] for each in own}
        uses = Counter([*own, *(inner for each in nested.values() for inner in each)])
        self._holders: dict[str, Object | None] = {}
        self.merged: list[Object] = []
        """The objects that stand out, but lie too deep in nested instances to be told apart."""
        for member in own:
            holder = self.holder_of(member)
            self.merged += filter(_stands_out, nested[member])
            if holder and any(uses[each] > 1 for each in nested[member]):
                self.merged.append(holder)
            for source in (member, *(each for each in nested[member] if uses[each] == 1)):
                names = (each.name for each in (source, *colliders_of(source)))
                self._holders |= dict.fromkeys(names, holder)

    def holder_of(self, member: Object | None) -> Object | None:
        """Return the nearest of `objects` at or above an object, or None."""
        return next((each for each in self_and_ancestors(member) if each in self._own), None)

    def holder_by_name(self, name: str) -> Object | None:
        """Return the one of `objects` that the object or the collider of this name belongs to."""
        return self._holders.get(name)

    def holder_of_body(self, body: Body) -> Object | None:
        """Return the one of `objects` that an instance's body belongs to, or None."""
        return self.holder_by_name(body.parts[0].placed.name) if body.parts else None


def matrix_in_instance(member: Object, instancer: Object) -> Array:
    """Return the world matrix that an object has within a collection instance, in Blender units."""
    offset = np.eye(4)
    offset[:3, 3] = instancer.instance_collection.instance_offset[:]
    outer, inner = (matrix_to_array(evaluated_object(e).matrix_world) for e in (instancer, member))
    return outer @ np.linalg.solve(offset, inner)
