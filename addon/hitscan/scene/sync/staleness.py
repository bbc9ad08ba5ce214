"""Which objects must be read again after some changes."""

from collections import defaultdict

import bpy
from bpy.types import Depsgraph, Object

from ..common.changes import Changes
from ..common.roles import is_collider
from .contents import may_have_instances
from .reading import Reading

_FEW = 16
"""Up to this many objects are looked up by name; for more, listing the view layer is faster."""


class Readings:
    """The last reading of each visible object, and what each was read from."""

    def __init__(self) -> None:
        self.by_id: dict[int, Reading] = {}
        self.existing: set[int] | None = None
        """The ids of all objects, materials and collections, when any last came or went."""
        self._dependants: defaultdict[int, set[int]] = defaultdict(set)

    def add(self, reading: Reading) -> None:
        """Keep a reading, in place of the object's last."""
        uid = reading.address.uid
        self.discard(uid)
        self.by_id[uid] = reading
        for source in reading.depends_on:
            self._dependants[source].add(uid)

    def discard(self, uid: int) -> None:
        """Forget an object's reading, if it has one."""
        reading = self.by_id.pop(uid, None)
        for source in reading.depends_on if reading else ():
            self._dependants[source].discard(uid)
            if not self._dependants[source]:
                del self._dependants[source]

    def stale(self, changes: Changes, depsgraph: Depsgraph) -> tuple[dict[int, Object], list[int]]:
        """The visible objects to read again, and the ids of those that are no longer visible."""
        touched = changes.touched | {
            u for u, name in changes.names.items() if self._was_renamed(u, name)
        }
        stale = touched & self.by_id.keys()
        for uid in touched & self._dependants.keys():
            stale |= self._dependants[uid]
        regrouped = changes.everything or changes.membership
        if not regrouped and len(stale) <= _FEW and touched <= stale | self._dependants.keys():
            visible = _visible({uid: self.by_id[uid].address.find() for uid in stale}, depsgraph)
            return visible, list(stale - visible.keys())

        listed = {
            each.session_uid: each for each in depsgraph.view_layer.objects if each is not None
        }
        visible = _visible(listed, depsgraph)
        if regrouped:
            stale |= self._regrouped(visible, depsgraph)
        hidden = list(self.by_id.keys() - visible.keys())
        if changes.everything:
            return visible, hidden
        return {u: each for u, each in visible.items() if u in stale or u not in self.by_id}, hidden

    def _was_renamed(self, uid: int, name: str) -> bool:
        if uid in self.by_id and self.by_id[uid].address.name != name:
            return True
        return any(
            self.by_id[each].depends_on[uid] != name for each in self._dependants.get(uid, ())
        )

    def _regrouped(self, visible: dict[int, Object], depsgraph: Depsgraph) -> set[int]:
        """The objects that have lost a source or all their instances, unreported by Blender."""
        former, data = self.existing, bpy.data
        self.existing = {e.session_uid for e in (*data.objects, *data.collections, *data.materials)}
        stale = {
            each
            for uid in self._dependants.keys() - self.existing
            for each in self._dependants[uid]
        }
        for uid, reading in self.by_id.items():
            if reading.has_instances and uid in visible and not may_have_instances(visible[uid]):
                stale.add(uid)

        # When a script removes what Geometry Nodes instance, Blender does not evaluate them again,
        # and Blender 4 then crashes on listing them. With a window, it would have already.
        lost = bpy.app.version < (5, 0) if former is None else bool(former - self.existing)
        if lost and bpy.app.background:
            nodes = {
                u for u, each in visible.items() if any(m.type == "NODES" for m in each.modifiers)
            }
            for uid in nodes:
                visible[uid].update_tag(refresh={"DATA"})
            if nodes:
                depsgraph.update()
            stale |= nodes
        return stale


def _visible(objects: dict[int, Object | None], depsgraph: Depsgraph) -> dict[int, Object]:
    layer = depsgraph.view_layer
    return {
        uid: each
        for uid, each in objects.items()
        if each is not None and each.visible_get(view_layer=layer) and not is_collider(each)
    }
