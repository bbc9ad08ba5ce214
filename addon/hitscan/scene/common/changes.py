"""Tracking what has changed in each view layer since it was last read.

Objects are identified by `session_uid` and name alone, because a reference to Blender data does not
survive an undo step.
"""

import contextlib
import sys
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import bpy
from bpy.types import Depsgraph, Object, ViewLayer

from .caches import file_cache
from .roles import is_collider

_KEEP_ALIVE = sys.modules[__name__]  # prevents a crash on exit: see scene/properties.py

SESSION_START_NS = time.time_ns()
"""When Hitscan was loaded. A file that is newer may differ from what Blender has read of it."""

MAX_NAME_LOOKUPS = 16
"""Up to this many objects are found by name. Each look-up scans the file, so more are listed."""


class ObjectRef(NamedTuple):
    """An undo-safe reference to an object: its `session_uid`, name and library path."""

    uid: int
    name: str
    library: str | None

    @classmethod
    def of(cls, original: Object) -> "ObjectRef":
        """Return a reference to an original object, as opposed to an evaluated copy."""
        library = original.library
        return cls(original.session_uid, original.name, library.filepath if library else None)

    def find(self) -> Object | None:
        """Return the object that this refers to, even if it was renamed, or None if it is gone.

        This scans the file. For many references, call `find_objects`.
        """
        found: Object = bpy.data.objects.get((self.name, self.library))
        if found is not None and found.session_uid == self.uid:
            return found
        return next((each for each in bpy.data.objects if each.session_uid == self.uid), None)


def find_objects(refs: Collection[ObjectRef]) -> list[Object | None]:
    """Return the object that each reference refers to, or None for one that is gone."""
    if len(refs) <= MAX_NAME_LOOKUPS:
        return [each.find() for each in refs]
    objects = {each.session_uid: each for each in bpy.data.objects}
    return [objects.get(each.uid) for each in refs]


@dataclass
class PendingChanges:
    """The changes to one view layer that its `Mirror` has not applied yet.

    The handlers record them, and the mirror clears them.
    """

    everything: bool = True
    """Whether the whole scene must be read again, as at first and after undo."""
    membership: bool = False
    """Whether objects may have been added, removed, hidden or shown."""
    dirty: set[int] = field(default_factory=set)
    """The `session_uid` of each object, material and collection whose change can affect bodies."""
    dirty_geometry: set[int] = field(default_factory=set)
    """The `session_uid` of each object and mesh whose geometry has changed."""
    names: dict[int, str] = field(default_factory=dict)
    """The current names, by `session_uid`, of objects and materials that may have been renamed."""

    def __bool__(self) -> bool:
        return self.everything or self.membership or bool(self.dirty or self.names)

    def clear(self) -> None:
        """Forget all recorded changes, after they have been applied."""
        self.everything = self.membership = False
        self.dirty, self.dirty_geometry, self.names = set(), set(), {}

    def record(self, update: bpy.types.DepsgraphUpdate) -> None:
        """Record what one depsgraph update says has changed."""
        data = update.id.original
        if isinstance(data, Object):
            self.names[data.session_uid] = data.name
            if update.is_updated_geometry:
                self.dirty_geometry.add(data.session_uid)
            # Animation can hide an object, and that sets neither update flag.
            if update.is_updated_geometry or update.is_updated_transform or data.animation_data:
                self.dirty.add(data.session_uid)
                if data.parent is not None and data.parent.is_instancer:
                    self.dirty.add(data.parent.session_uid)
        elif isinstance(data, bpy.types.Material):
            self.names[data.session_uid] = data.name
        elif isinstance(data, bpy.types.Mesh) and update.is_updated_geometry:
            self.dirty_geometry.add(data.session_uid)
        elif isinstance(data, bpy.types.Scene | bpy.types.Collection):
            self.membership = True
            self.dirty.add(data.session_uid)


pending_by_layer: dict[tuple[int, str], PendingChanges] = file_cache()
"""The pending changes of each view layer that has a mirror, keyed by `view_layer_key`."""


marked_objects: dict[int, None] = file_cache()
"""The `session_uid` of each object given to `mark_dirty` since the depsgraph handler last ran."""


object_lists: dict[tuple[object, ...], list[ObjectRef]] = file_cache()
"""The results of `listing.cached_objects`, kept until objects are added or removed."""


@dataclass
class _UpdateCounters:
    """Counters by which a cache can tell that what it read from the scene is out of date."""

    count: int = 0
    """The number of depsgraph updates and undo steps that may have changed what a render shows."""
    all_count: int = 0
    """The number of depsgraph updates of any kind."""
    undos: int = 0
    """The number of undo and redo steps."""

    def record(self, depsgraph: Depsgraph) -> None:
        """Add one to `count` if the depsgraph's updates may change what a render shows.

        Selecting objects and changing the scene's own settings do not.
        """
        self.all_count += 1
        self.count += any(
            each.is_updated_transform
            or each.is_updated_geometry
            or isinstance(each.id, bpy.types.Material | bpy.types.Light | bpy.types.Collection)
            for each in depsgraph.updates
        )


render_updates = _UpdateCounters()
"""The session's counts of updates that may have changed what a render shows, and of undo steps."""


suspended_layers: list[ViewLayer] = []
"""The view layers for which `repairs_suspended` is active."""


@contextlib.contextmanager
def repairs_suspended(layer: ViewLayer) -> Iterator[None]:
    """Stop the depsgraph handler from repairing colliders and invalidating the live simulation.

    This saves a pass over the colliders, for changes that break no link between a prop and a
    collider. If props are moved inside the block, move them once more outside it, so that the
    handler catches up.
    """
    layer.update()
    suspended_layers.append(layer)
    try:
        with contextlib.ExitStack() as stack:
            stack.callback(layer.update)  # even if the block is cancelled
            yield
    finally:
        suspended_layers.pop()


def mark_dirty(data: bpy.types.ID) -> None:
    """Mark an ID as changed in every mirror, for a change that the depsgraph may not report."""
    for pending in pending_by_layer.values():
        pending.dirty.add(data.session_uid)
    if isinstance(data, Object):
        marked_objects[data.session_uid] = None
        if is_collider(data):
            data.update_tag(refresh={"OBJECT"})  # so that the handler tells its prop's duplicates


def mark_owner_dirty(settings: bpy.types.PropertyGroup, _context: bpy.types.Context) -> None:
    """Mark the ID that owns `settings` as changed. Use it as a property's `update` callback."""
    mark_dirty(settings.id_data)


def invalidate_lists(_settings: object = None, _context: object = None) -> None:
    """Clear the cached object lists, so that traces, probes and the like are searched for again."""
    object_lists.clear()


def on_shape_changed(settings: bpy.types.PropertyGroup, _context: bpy.types.Context) -> None:
    """Mark an object and its parent as changed when it becomes, or stops being, a collider.

    This is the `update` callback of the `shape` property.
    """
    changed: Any = settings.id_data
    for each in filter(None, (changed, changed.parent)):
        mark_dirty(each)
    invalidate_lists()
    for pending in pending_by_layer.values():
        pending.membership = True


def view_layer_key(depsgraph: Depsgraph) -> tuple[int, str]:
    """Return the key of a depsgraph's view layer: (the scene's `session_uid`, the layer's name)."""
    return depsgraph.scene.original.session_uid, depsgraph.view_layer.name
