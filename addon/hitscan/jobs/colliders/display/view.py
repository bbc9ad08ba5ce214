"""The `SolidView`: the meshes that show one viewport's colliders, updated a little at a time.

An *owner* is an object whose own colliders, or whose instances' colliders, are drawn. Owners are
joined into chunks of one mesh each, so a redraw takes few draw calls and a move rebuilds one chunk.
"""

import functools
import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Context, Depsgraph, Object

from ....core.geometry.transforms import has_zero_scale
from ....core.runtime.arrays import Array
from ....scene.colliders.ownership import colliders_of
from ....scene.common.arrays import matrix_to_array, read_values
from ....scene.common.changes import MAX_NAME_LOOKUPS, PendingChanges
from ....scene.common.roles import is_collider
from .reading import makes_instances, read_colliders, read_instances
from .surfaces import Placements, SolidMesh, join_placements, outline_of

MAX_TRIANGLES = 4_000_000
"""The most triangles that are drawn: those of 330,000 boxes, or of 15,000 capsules."""
MAX_LABELS = 12
"""The most selected props whose counts are shown. More labels would hide the scene."""
_MAX_SELECTED = 256
"""The most selected objects that are looked at, for labels and outlines."""
_LEAST_STEPS = 16
"""The steps that `work` always does, so that one dragged prop never lags, however slow they are."""
_CHUNK_SIZE = 64
"""The number of owners in a chunk."""


class Counts(NamedTuple):
    """An owner's numbers of shapes and vertices, and the top of its colliders in the world."""

    shapes: int
    vertices: int
    position: tuple[float, ...]


@dataclass(frozen=True)
class _Owner:
    """What is drawn for one object. It holds no Blender data."""

    matrix: Array
    placements: list[Placements] = field(default_factory=list)
    """The surfaces in the object's own space."""
    instancing: tuple[object, ...] | None = None
    """What its instances depend on among its own settings, or None if it draws none."""
    colliders: tuple[int, ...] = ()
    """The `session_uid` of the collider of each of the `placements`, unless they are instances."""

    def in_world(self) -> list[Placements]:
        """Return the surfaces in the world."""
        return [Placements(each, self.matrix @ own) for each, own in self.placements]

    @functools.cached_property
    def counts(self) -> Counts | None:
        """The counts of the surfaces, or None if there are none."""
        points = join_placements(self.in_world(), MAX_TRIANGLES).vertices[:, :3]
        if not len(points):
            return None
        lower, upper = points.min(axis=0), points.max(axis=0)
        return Counts(
            sum(len(matrices) for _, matrices in self.placements),
            sum(surface.vertex_count * len(matrices) for surface, matrices in self.placements),
            (*((lower + upper) / 2)[:2].tolist(), float(upper[2])),
        )


class _Dependants:
    """An index from the `session_uid` of each object that was read to the owners that read it."""

    def __init__(self) -> None:
        self._sources: dict[int, Collection[int]] = {}
        self._owners: dict[int, set[int]] = defaultdict(set)

    def replace(self, owner: int, sources: Collection[int]) -> None:
        """Record that an owner now depends on `sources` alone."""
        for each in self._sources.pop(owner, ()):
            self._owners[each].discard(owner)
        for each in sources:
            self._owners[each].add(owner)
        if sources:
            self._sources[owner] = sources

    def of(self, sources: set[int]) -> set[int]:
        """Return the owners that depend on any of `sources`."""
        return {owner for each in sources for owner in self._owners.get(each, ())}


class SolidView:
    """The meshes of the colliders that one viewport shows. It keeps no reference to Blender data.

    Record the scene's changes in `changes`. Call `note_changes` in each redraw, and `work` until
    `is_behind` is false. Then take the chunks that have changed from `rebuilt`.
    """

    def __init__(self) -> None:
        self.changes = PendingChanges()
        self.collections_changed = False
        """Whether a collection has changed, and with it perhaps what some object instances."""
        self.rebuilt: dict[int, SolidMesh] = {}
        """The new mesh of each chunk that has changed, by the chunk's number."""
        self._visible: set[int] = set()
        self._is_local = False
        self._selected: list[int] = []
        self._selected_colliders: dict[int, tuple[int, bool]] = {}
        """For each selected collider's `session_uid`: its prop's, and whether it is active."""
        self.revision = 0
        """A number that rises whenever an owner or the selection may have changed."""
        self._names: dict[int, str] = {}
        self._owners: dict[int, _Owner] = {}
        self._of_colliders, self._of_instanced = _Dependants(), _Dependants()
        self._touched: set[int] = set()
        """The objects that have changed, of which it is not yet known whether they matter."""
        self._stale: set[int] = set()
        self._stale_instancers: set[int] = set()
        self._stale_chunks: set[int] = set()
        self._instance_seconds = math.inf
        """How long the last reading of instances took, which cannot be done in parts."""
        self._chunk_of: dict[int, int] = {}
        self._members: list[list[int]] = []
        self._triangle_counts: dict[int, int] = {}
        self._incomplete_chunks: set[int] = set()
        self._skipped_instancers: set[int] = set()
        """The owners whose instances were not read, because the scene had too many."""

    @property
    def is_behind(self) -> bool:
        """Whether some changes have not reached `rebuilt` yet."""
        return bool(self._touched or self._stale or self._stale_instancers or self._stale_chunks)

    @property
    def is_complete(self) -> bool:
        """Whether no collider is left out for the limits on triangles and instances."""
        return not (self._incomplete_chunks or self._skipped_instancers)

    def selected_counts(self) -> list[Counts]:
        """Return the counts of the first few props that are selected, or whose colliders are."""
        owners = (self._owners.get(uid) for uid in self._selected)
        return [each.counts for each in owners if each and each.counts]

    def selected_outline(self, *, active: bool) -> Array:
        """Return the ends of the edges of the active collider, or of the other selected ones."""
        placements = []
        for uid, (prop, is_active) in self._selected_colliders.items():
            owner = self._owners.get(prop)
            if is_active == active and owner and uid in owner.colliders:
                surface, matrices = owner.placements[owner.colliders.index(uid)]
                placements.append(Placements(surface, owner.matrix @ matrices))
        return outline_of(placements)

    def note_changes(self, context: Context, *, is_local: bool) -> None:
        """Queue the work that the recorded changes call for. The context must be the viewport's.

        `is_local` says that the viewport hides objects which the view layer shows.
        """
        changes = self.changes
        changed = changes.dirty
        if changes.everything or changes.membership:
            visible = {each.session_uid for each in context.visible_objects}
            is_all = changes.everything or is_local
            changed |= {*visible, *self._visible} if is_all else visible ^ self._visible
            self._visible, self._is_local = visible, is_local
            self._note_selection(context)
        if changes.everything or self.collections_changed:
            self._stale_instancers |= {uid for uid, e in self._owners.items() if e.instancing}
        self._stale_instancers |= self._of_instanced.of(changed)
        self._stale_instancers |= {
            uid
            for uid in changes.dirty_geometry
            if uid in self._owners and self._owners[uid].instancing
        }
        self._stale |= self._of_colliders.of(changed) | (changed & self._owners.keys())
        self._touched |= changed & self._visible
        self._names |= changes.names
        self.collections_changed = False
        changes.clear()

    def _note_selection(self, context: Context) -> None:
        """Remember the props that the first selected objects stand for, the active one first."""
        active = context.view_layer.objects.active
        chosen = [active] if active and active.select_get() else []
        chosen += context.selected_objects[:_MAX_SELECTED]
        self._selected_colliders = {
            each.session_uid: (each.parent.session_uid, each == active)
            for each in chosen
            if is_collider(each) and each.parent and each.mode == "OBJECT"
        }
        self.revision += 1
        props = (each.parent if is_collider(each) else each for each in chosen)
        drawn = (e for e in dict.fromkeys(props) if e and (colliders_of(e) or makes_instances(e)))
        self._selected = [each.session_uid for each in drawn][:MAX_LABELS]

    def work(self, depsgraph: Depsgraph, seconds: float, *, is_redraw: bool = False) -> None:
        """Catch up with the noted changes, stopping at the first chance after `seconds`.

        A redraw leaves the reading of instances for later, unless that is known to be quick.
        """
        deadline = time.perf_counter() + seconds
        reads_instances = not is_redraw or self._instance_seconds <= seconds
        for done, _ in enumerate(self._steps(depsgraph, reads_instances)):
            if done >= _LEAST_STEPS and time.perf_counter() > deadline:
                return

    def _find(self, uids: set[int]) -> dict[int, Object]:
        """Return by `session_uid` the objects that still exist of `uids`, and perhaps others."""
        objects = bpy.data.objects
        if len(uids) <= MAX_NAME_LOOKUPS:
            named: Iterable[Object] = (objects.get(self._names.get(uid, "")) for uid in uids)
            found = {each.session_uid: each for each in named if each}
            if found.keys() == uids:
                return found
        return dict(
            zip(read_values(objects, "session_uid", np.int32).tolist(), objects[:], strict=True)
        )

    def _steps(self, depsgraph: Depsgraph, reads_instances: bool) -> Iterator[None]:
        """Do the queued work, yielding whenever it could be left for later."""
        objects = self._find(self._touched | self._stale)
        while self._touched:
            touched = objects.get(self._touched.pop())
            prop = touched.parent if touched and is_collider(touched) else touched
            if (
                prop
                and prop.session_uid not in self._stale
                and (colliders_of(prop) or makes_instances(prop))
            ):
                objects[prop.session_uid] = prop
                self._stale.add(prop.session_uid)
            yield
        while self._stale:
            uid = self._stale.pop()
            self._read_owner(uid, objects.get(uid), depsgraph)
            yield
        if self._stale_instancers and reads_instances:
            started = time.perf_counter()
            self._read_instancers(depsgraph)
            self._instance_seconds = time.perf_counter() - started
            yield
        while self._stale_chunks:
            self._build_chunk(self._stale_chunks.pop())
            yield

    def _is_hidden(self, candidate: Object, depsgraph: Depsgraph) -> bool:
        """Return whether an object is hidden, and not merely left out of this one viewport."""
        if candidate.session_uid in self._visible:
            return False
        is_closed = candidate.hide_get(view_layer=depsgraph.view_layer)
        if candidate.library and is_collider(candidate):
            return is_closed  # it need not be in the scene, or shown in the file that it is from
        return is_closed or candidate.hide_viewport or not self._is_local

    def _shown_colliders(
        self, prop: Object, colliders: list[Object], depsgraph: Depsgraph
    ) -> list[Object]:
        """Return the colliders that are not hidden, if the viewport shows them or their prop."""
        shown = [each for each in colliders if not self._is_hidden(each, depsgraph)]
        if prop.session_uid in self._visible:
            return shown
        return [each for each in shown if each.session_uid in self._visible]

    def _read_owner(self, uid: int, prop: Object | None, depsgraph: Depsgraph) -> None:
        """Read an object's matrix and its own colliders. Its instances are only queued."""
        old = self._owners.get(uid)
        colliders = colliders_of(prop) if prop else []
        self._of_colliders.replace(uid, [each.session_uid for each in colliders])
        new = None
        if prop and not is_collider(prop) and not self._is_hidden(prop, depsgraph):
            self._names[uid], evaluated = prop.name, prop.evaluated_get(depsgraph)
            matrix = matrix_to_array(evaluated.matrix_world)
            if colliders:
                shown = self._shown_colliders(prop, colliders, depsgraph)
                own = read_colliders(shown, evaluated)
                new = _Owner(matrix, [*own.values()], colliders=tuple(own))
            elif makes_instances(prop) and uid in self._visible and not has_zero_scale(matrix):
                instancing = prop.instance_type, getattr(prop.instance_collection, "session_uid", 0)
                new = _Owner(matrix, old.placements if old and old.instancing else [], instancing)
                if not old or old.instancing != instancing or prop.particle_systems:
                    self._stale_instancers.add(uid)
        if not (new and new.instancing):
            self._of_instanced.replace(uid, ())
            self._stale_instancers.discard(uid)
            self._skipped_instancers.discard(uid)
        self._set_owner(uid, new)

    def _read_instancers(self, depsgraph: Depsgraph) -> None:
        """Read the instances of all the owners that are queued for that."""
        uids, self._stale_instancers = self._stale_instancers & self._owners.keys(), set()
        found = read_instances(depsgraph, uids) if uids else {}
        self._skipped_instancers -= uids
        self._skipped_instancers |= uids if found is None else set()
        for uid in uids:
            owner, instanced = self._owners[uid], found[uid] if found else None
            to_owner, placements = (
                np.linalg.inv(owner.matrix),
                instanced.placements if instanced else [],
            )
            local = [Placements(surface, to_owner @ world) for surface, world in placements]
            self._of_instanced.replace(uid, instanced.sources if instanced else ())
            self._set_owner(uid, replace(owner, placements=local))

    def _set_owner(self, uid: int, new: _Owner | None) -> None:
        """Store or remove an owner, and queue its chunk if it has or had anything to draw."""
        old = self._owners.pop(uid, None)
        if new:
            self._owners[uid] = new
        if not any(each and each.placements for each in (old, new)):
            return
        self.revision += 1
        if uid not in self._chunk_of:
            if not self._members or len(self._members[-1]) == _CHUNK_SIZE:
                self._members.append([])
            self._members[-1].append(uid)
            self._chunk_of[uid] = len(self._members) - 1
        self._stale_chunks.add(self._chunk_of[uid])

    def _build_chunk(self, chunk: int) -> None:
        """Join a chunk's owners into one mesh, with the triangles that the other chunks leave."""
        owners = filter(None, map(self._owners.get, self._members[chunk]))
        before = self._triangle_counts.pop(chunk, 0)
        room = MAX_TRIANGLES - sum(self._triangle_counts.values())
        mesh = join_placements((each for owner in owners for each in owner.in_world()), room)
        self.rebuilt[chunk], self._triangle_counts[chunk] = mesh, len(mesh.triangles)
        if not mesh.is_complete:
            self._incomplete_chunks.add(chunk)
            return
        self._incomplete_chunks.discard(chunk)
        if len(mesh.triangles) < before:
            self._stale_chunks |= self._incomplete_chunks
