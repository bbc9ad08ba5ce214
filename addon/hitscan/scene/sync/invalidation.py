"""Working out which objects must be read again after the scene has changed."""

from collections import defaultdict

import bpy
from bpy.types import Depsgraph, Object

from ..common.changes import MAX_NAME_LOOKUPS, PendingChanges
from ..common.lods import LodSets
from ..common.roles import is_collider
from .contents import may_have_instances
from .reading import ObjectSnapshot


class SnapshotCache:
    """The latest snapshot of each visible object, with an index of the IDs that each depends on."""

    def __init__(self) -> None:
        self.by_id: dict[int, ObjectSnapshot] = {}
        self.existing: set[int] | None = None
        """The `session_uid` of each object, material and collection, as last listed."""
        self.lower_lods: set[int] = set()
        """The `session_uid` of each object of a lower level of detail, which never collides."""
        self._lod_names: dict[int, str] = {}
        self._dependants: defaultdict[int, set[int]] = defaultdict(set)

    def add(self, snapshot: ObjectSnapshot) -> None:
        """Store a snapshot, replacing the object's previous one."""
        uid = snapshot.ref.uid
        self.discard(uid)
        self.by_id[uid] = snapshot
        for source in snapshot.depends_on:
            self._dependants[source].add(uid)

    def discard(self, uid: int) -> None:
        """Remove the snapshot of the object with this `session_uid`, if there is one."""
        snapshot = self.by_id.pop(uid, None)
        for source in snapshot.depends_on if snapshot else ():
            self._dependants[source].discard(uid)
            if not self._dependants[source]:
                del self._dependants[source]

    def find_stale(
        self, changes: PendingChanges, depsgraph: Depsgraph
    ) -> tuple[dict[int, Object], list[int]]:
        """Return (visible objects to read again, by `session_uid`; uids now hidden or gone)."""
        renamed = {uid for uid, name in changes.names.items() if self._was_renamed(uid, name)}
        dirty = changes.dirty | renamed
        stale = dirty & self.by_id.keys()
        for uid in dirty & self._dependants.keys():
            stale |= self._dependants[uid]
        membership_changed = changes.everything or changes.membership
        if (
            not membership_changed
            and len(stale) <= MAX_NAME_LOOKUPS
            and dirty <= stale | self._dependants.keys()
        ):
            found = {uid: self.by_id[uid].ref.find() for uid in stale}
            if not renamed and not any(map(self._was_reparented, filter(None, found.values()))):
                visible = self._visible_props(found, depsgraph)
                return visible, list(stale - visible.keys())

        stale |= self._update_lods(depsgraph)
        in_layer = {
            each.session_uid: each for each in depsgraph.view_layer.objects if each is not None
        }
        visible = self._visible_props(in_layer, depsgraph)
        if membership_changed:
            stale |= self._stale_after_removals(visible, depsgraph)
        hidden = list(self.by_id.keys() - visible.keys())
        if changes.everything:
            return visible, hidden
        return {u: each for u, each in visible.items() if u in stale or u not in self.by_id}, hidden

    def _was_renamed(self, uid: int, name: str) -> bool:
        """Return whether the ID with this `session_uid` was read under another name."""
        if self._lod_names.get(uid, name) != name:
            return True
        if uid in self.by_id and self.by_id[uid].ref.name != name:
            return True
        return any(
            self.by_id[each].depends_on[uid] != name for each in self._dependants.get(uid, ())
        )

    def _was_reparented(self, owner: Object) -> bool:
        """Return whether an object with a snapshot had another parent when that was made."""
        return self.by_id[owner.session_uid].parent != (owner.parent and owner.parent.session_uid)

    def _update_lods(self, depsgraph: Depsgraph) -> set[int]:
        """Find the LOD sets again. Return the uids of the objects whose instances that changes."""
        sets = LodSets(depsgraph.scene.original)
        self._lod_names = {e.session_uid: e.name for e in (*sets.first_of, *sets.lower_levels)}
        previous, self.lower_lods = self.lower_lods, {each.session_uid for each in sets.first_of}
        changed = previous ^ self.lower_lods
        return {each for uid in changed for each in self._dependants.get(uid, ())}

    def _visible_props(
        self, objects: dict[int, Object | None], depsgraph: Depsgraph
    ) -> dict[int, Object]:
        """Return those of `objects` that are visible, and are neither colliders nor lower LODs."""
        layer = depsgraph.view_layer
        return {
            uid: each
            for uid, each in objects.items()
            if each is not None
            and each.visible_get(view_layer=layer)
            and not (is_collider(each) or uid in self.lower_lods)
        }

    def _stale_after_removals(self, visible: dict[int, Object], depsgraph: Depsgraph) -> set[int]:
        """Return the uids of objects that silently lost a dependency or all their instances.

        This also updates `existing`.
        """
        previous, data = self.existing, bpy.data
        self.existing = {e.session_uid for e in (*data.objects, *data.collections, *data.materials)}
        stale = {
            each
            for uid in self._dependants.keys() - self.existing
            for each in self._dependants[uid]
        }
        for uid, snapshot in self.by_id.items():
            if snapshot.has_instances and uid in visible and not may_have_instances(visible[uid]):
                stale.add(uid)

        # If a script removes data that Geometry Nodes instance, the nodes are not evaluated again,
        # and listing their instances reads freed memory: in Blender 5.2.2, but no longer in 5.2.6.
        # With a window, a redraw would crash first.
        has_removals = (
            bpy.app.version < (5, 2, 6) if previous is None else bool(previous - self.existing)
        )
        if has_removals and bpy.app.background:
            nodes = {
                u for u, each in visible.items() if any(m.type == "NODES" for m in each.modifiers)
            }
            for uid in nodes:
                visible[uid].update_tag(refresh={"DATA"})
            if nodes:
                depsgraph.update()
            stale |= nodes
        return stale
