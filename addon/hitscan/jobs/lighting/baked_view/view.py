"""Keeping the baked objects of one view layer in step with the scene.

A move only updates the table of instances. Any other change to an object hides its light at once,
and the scene is read again, in time slices, when the changes have paused.
"""

import time
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Depsgraph, Object, Scene

from ....core.runtime.arrays import Array
from ....scene.common import changes
from ....scene.common.arrays import read_values
from ....scene.lighting.lightmaps.records import lightmap_stamp
from ....steps import SlicedWork
from .reading import BakedObjects, PartCache, object_uids, read_baked_objects
from .sources import rough_light, stored_light

_PAUSE_SECONDS = 0.2
"""How long edits must have paused before the scene is read again."""


class BakedView:
    """The baked objects that a view layer shows, and where they are now."""

    def __init__(self) -> None:
        self.objects = BakedObjects()
        self.table = np.zeros((0, 4, 4), np.float32)
        """For each instance, the top three rows of its world matrix, and its scale and offset.

        The matrix of one that must not be drawn is zero.
        """
        self.revision = 0
        """A number that grows whenever `objects` or `table` changes."""
        self.rough: Any = None
        """The `LightmapPreview` whose layout `objects` has, or None for the stored bake's."""
        self._cache, self._changed = PartCache(), set[int]()
        self._work: SlicedWork[BakedObjects] | None = None
        self._source: Any = None
        self._wanted_rough: Any = None
        self._uids: list[int] | None = None
        """The depsgraph's `object_uids`, or None if they may have changed."""
        self._undos = changes.render_updates.undos
        self._read_after: float | None = None
        self._has_moved = self._may_differ = False

    @property
    def is_behind(self) -> bool:
        """Whether the scene has to be read again."""
        return self._read_after is not None

    def _read_again(self, delay: float = 0.0) -> None:
        self._work, self._read_after = None, time.monotonic() + delay

    def record(self, depsgraph: Depsgraph) -> None:
        """Note what a depsgraph's updates have changed. Call this from a handler."""
        for update in depsgraph.updates:
            data = update.id.original
            if isinstance(data, Object):
                self._has_moved |= update.is_updated_transform
                if update.is_updated_geometry:
                    self._changed.add(data.session_uid)
                if update.is_updated_geometry or not update.is_updated_transform:
                    self._read_again(_PAUSE_SECONDS)
            elif isinstance(data, bpy.types.Material):
                self._cache.forget({data.session_uid})
                self._read_again(_PAUSE_SECONDS)
            elif isinstance(data, Scene | bpy.types.Collection):
                self._work, self._uids = None, None
        self._may_differ = True

    def follow(self, scene: Scene, depsgraph: Depsgraph, rough: Any = None) -> None:
        """Catch up with moves and deletions, and note whether the scene must be read again.

        `rough` is the `LightmapPreview` to show in place of the stored bake. If nothing has
        changed, this does no work for each object.
        """
        stored = scene.hitscan.lighting
        kind, self._wanted_rough = stored.shown_bake, rough
        source = id(rough.surfaces) if rough else (kind, lightmap_stamp(scene, kind), stored.target)
        if self._undos != changes.render_updates.undos:
            self._undos, self._cache, self._source = changes.render_updates.undos, PartCache(), None
            self._uids, self._has_moved, self._may_differ = None, True, True
        if source != self._source:
            self._source = source
            self._read_again()
        if self._may_differ:
            self._update_table(depsgraph)

    def _update_table(self, depsgraph: Depsgraph) -> None:
        """Read the instances' matrices if any have moved, and hide those that have changed."""
        instances, table = self.objects.instances, self.table.copy()
        row_count = len(depsgraph.object_instances)
        if self._uids is None or row_count != self.objects.row_count:
            self._uids = object_uids(depsgraph)
        if (self._uids, row_count) != (self.objects.uids, self.objects.row_count):
            table[~np.isin(instances["owner"], self._uids), :3] = 0
            if not self.is_behind:
                self._read_again()
        elif self._has_moved:
            matrices = read_values(depsgraph.object_instances, "matrix_world", np.float32, 16)
            table[:, :3] = matrices[instances["row"]].reshape(-1, 4, 4).swapaxes(1, 2)[:, :3]
        for name in ("owner", "source") if self._changed else ():
            table[np.isin(instances[name], [*self._changed]), :3] = 0
        self._has_moved = self._may_differ = False
        if not np.array_equal(table, self.table):
            self.table, self.revision = table, self.revision + 1

    def work(self, scene: Scene, depsgraph: Depsgraph, seconds: float) -> None:
        """Go on reading the scene for about `seconds`, if that is due. No redraw may call this."""
        if self._read_after is None or time.monotonic() < self._read_after:
            return
        rough = self._wanted_rough
        if self._work is None:
            self._cache.forget(self._changed)
            kind = scene.hitscan.lighting.shown_bake
            find = rough_light(rough) if rough else stored_light(scene, kind)
            self._work = SlicedWork(read_baked_objects(depsgraph, find, self._cache))
        work = self._work
        if work.work(seconds):
            self.objects, self.rough, self._changed = work.result, rough, set()
            self._work, self._read_after, self._uids = None, None, work.result.uids
            self.table = np.zeros((len(self.objects.instances), 4, 4), np.float32)
            self.table[:, 3] = self.objects.instances["scale_offset"]
            self.revision, self._has_moved = self.revision + 1, True
            self._update_table(depsgraph)

    def table_for_viewport(self, context: Context) -> Array:
        """Return `table` without the objects that the context's viewport alone hides."""
        space, objects = context.space_data, context.view_layer.objects
        shown = [each.session_uid for each in objects if each and each.visible_get(viewport=space)]
        table = self.table.copy()
        table[~np.isin(self.objects.instances["owner"], shown), :3] = 0
        return table
