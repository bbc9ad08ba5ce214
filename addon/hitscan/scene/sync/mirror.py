"""The `Mirror`: a core `World` that is kept synchronised with a view layer."""

import contextlib
import itertools
import time
from collections.abc import Iterator

import bpy
from bpy.types import Depsgraph, Object, Scene

from ...core import Body, InputError, TreeStatistics, World
from ...garbage import garbage_collector_paused
from ...steps import Steps, complete, with_status
from ..channels.conversion import SceneCollisionValues
from ..common import changes
from ..common.caches import file_cache
from ..common.changes import PendingChanges
from ..common.units import metres_per_unit
from .bodies import SceneBodies
from .contents import may_have_instances
from .invalidation import SnapshotCache
from .reading import READING, ObjectSnapshot, read_instancers, read_object
from .shape_cache import ShapeCache

_revisions = itertools.count()


class Mirror:
    """A core `World` that mirrors one view layer. Call `mirror_of` to get it, up to date."""

    def __init__(self) -> None:
        self.changes = PendingChanges()
        self.unit = 1.0
        """The length of one Blender unit in metres."""
        self.revision = next(_revisions)
        """A number that changes whenever the world does, and that no other mirror shares."""
        self.read_seconds = 0.0
        """The seconds that the last read of the whole scene took, including building its trees."""
        self.sync_seconds = self.build_seconds = 0.0
        """The seconds that the last update spent reading the scene, and working on trees."""
        self._collision_values = SceneCollisionValues()
        self._cache, self._snapshots = ShapeCache(), SnapshotCache()
        self._bodies = SceneBodies(self._collision_values.to_settings(), self.unit)
        self._statistics: TreeStatistics | None = None
        self._unfinished_update: Steps[None] | None = None

    @property
    def world(self) -> World:
        """The mirrored world, replaced when the unit scale, channels or profiles change."""
        return self._bodies.world

    @property
    def warnings(self) -> list[str]:
        """A sorted list with one warning for each object that was wholly or partly skipped."""
        return sorted(self._bodies.warnings.values())

    @property
    def errors(self) -> list[str]:
        """A sorted list with one message for each object that could not be read."""
        return sorted(self._bodies.errors.values())

    @property
    def statistics(self) -> TreeStatistics:
        """The world's tree statistics, cached until bodies are next added or removed."""
        self._statistics = self._statistics or self.world.tree_statistics()
        return self._statistics

    def checked_world(self) -> World:
        """Return the world, or raise `InputError` if any object could not be read into it."""
        if self._bodies.errors:
            raise InputError("; ".join(self.errors))
        return self.world

    def owner_of(self, body: Body) -> Object | None:
        """Return the object that a body represents (for an instance, its instancer), or None."""
        ref = self._bodies.owners.get(body.id)
        return ref.find() if ref else None

    def bodies_of(self, owner: Object) -> list[Body]:
        """Return an object's bodies, its own first and then its instances; [] if it is hidden."""
        return self._bodies.bodies_of(owner.session_uid)

    def is_lower_lod(self, member: Object) -> bool:
        """Return whether an object is, or is part of, a level of detail other than the first."""
        return member.session_uid in self._snapshots.lower_lods

    def problem_with(self, owner: Object) -> str | None:
        """Return the error, or else the warning, from reading an object; None if it had neither."""
        uid = owner.session_uid
        return self._bodies.errors.get(uid) or self._bodies.warnings.get(uid)

    @contextlib.contextmanager
    def shared_shape_cache(self) -> Iterator[ShapeCache]:
        """Yield the mirror's shape cache, so that another scene reader builds no BVH twice."""
        try:
            yield self._cache
        finally:
            self._cache.end_pass(None)

    def update(self, depsgraph: Depsgraph) -> None:
        """Do all the steps of `update_in_steps` at once."""
        complete(self.update_in_steps(depsgraph))

    def update_in_steps(self, depsgraph: Depsgraph) -> Steps[None]:
        """Apply the scene's pending changes to the world.

        If another caller is between two steps of an update, that update is finished first.
        """
        if self._unfinished_update is not None:
            yield from self._unfinished_update
        scene = depsgraph.scene.original
        unit, values = metres_per_unit(scene), SceneCollisionValues.of(scene)
        if (unit, values) != (self.unit, self._collision_values):
            bodies, snapshots = SceneBodies(values.to_settings(), unit), self._snapshots.by_id
            complete(bodies.update(list(snapshots.values()), [], snapshots))
            self.unit, self._collision_values, self._bodies = unit, values, bodies
            self.revision, self._statistics = next(_revisions), None
        if self.world.match_unreal != scene.hitscan.match_unreal:
            self.world.match_unreal, self.revision = scene.hitscan.match_unreal, next(_revisions)
        if self.changes:
            stale = self._snapshots.find_stale(self.changes, depsgraph)
            self._unfinished_update = self._apply_changes(*stale, depsgraph)
            yield from self._unfinished_update

    def _apply_changes(
        self, stale: dict[int, Object], hidden: list[int], depsgraph: Depsgraph
    ) -> Steps[None]:
        """Read the `stale` objects again, remove the `hidden`, and refit the world's tree."""
        started, everything, bodies = time.perf_counter(), self.changes.everything, self._bodies
        moves, replacements = bodies.moves, bodies.replacements
        existing = self._snapshots.existing if everything or self.changes.membership else None
        try:
            self._cache.begin_pass(self.changes)
            self.changes.clear()  # what changes between two steps is left for the next update
            with garbage_collector_paused():  # it would scan the new bodies again and again
                snapshots = yield from self._read_objects(stale, depsgraph)
                for uid in hidden:
                    self._snapshots.discard(uid)
                for snapshot in snapshots:
                    self._snapshots.add(snapshot)
                yield from bodies.update(snapshots, hidden, self._snapshots.by_id)
            self._cache.end_pass(existing)
        except BaseException:  # after an update that was cut short, the next must read everything
            self.changes.everything = True
            raise
        finally:
            self._unfinished_update = None
            if (moves, replacements) != (bodies.moves, bodies.replacements):
                self.revision = next(_revisions)
            if replacements != bodies.replacements:
                self._statistics = None
        read_finished = time.perf_counter()
        self.world.refit()
        self.build_seconds = self._cache.build_seconds + time.perf_counter() - read_finished
        self.sync_seconds = read_finished - started - self._cache.build_seconds
        if everything:
            self.read_seconds = self.sync_seconds + self.build_seconds

    def _read_objects(
        self, owners: dict[int, Object], depsgraph: Depsgraph
    ) -> Steps[list[ObjectSnapshot]]:
        """Return a snapshot of each of `owners`, which are keyed by `session_uid`."""
        instancers, snapshots = {}, []
        for status, (uid, owner) in with_status(READING, owners.items()):
            yield status
            yield from self._cache.build_if_large(owner.evaluated_get(depsgraph), READING)
            if may_have_instances(owner):
                instancers[uid] = owner
            else:
                snapshots.append(read_object(owner, depsgraph, self._cache))
        if instancers:
            lower_lods = self._snapshots.lower_lods
            snapshots[:0] = yield from read_instancers(
                instancers, depsgraph, self._cache, lower_lods
            )
        return snapshots


_mirrors: dict[tuple[int, str], Mirror] = file_cache()


def _depsgraph_of(scene: Scene) -> Depsgraph:
    """Return the evaluated depsgraph of the current view layer, or of another scene's first one."""
    if scene == bpy.context.scene:
        return bpy.context.evaluated_depsgraph_get()
    scene.view_layers[0].update()
    return scene.view_layers[0].depsgraph


def mirror_in_steps(scene: Scene, *, rebuild: bool = False) -> Steps[Mirror]:
    """Bring the scene's mirror up to date a step at a time, and return it.

    With `rebuild`, the old mirror is discarded, so every object is read and every BVH is built
    again.
    """
    depsgraph = _depsgraph_of(scene)
    key = changes.view_layer_key(depsgraph)
    if rebuild or key not in _mirrors:
        _mirrors[key] = Mirror()
        changes.pending_by_layer[key] = _mirrors[key].changes
    mirror = _mirrors[key]
    yield from mirror.update_in_steps(depsgraph)
    return mirror


def mirror_of(scene: Scene, *, rebuild: bool = False) -> Mirror:
    """Return the scene's mirror, brought up to date. With `rebuild`, it is made afresh."""
    return complete(mirror_in_steps(scene, rebuild=rebuild))


def existing_mirror(context: bpy.types.Context) -> Mirror | None:
    """Return the mirror of the context's view layer without updating it, or None if it has none."""
    return _mirrors.get((context.scene.session_uid, context.view_layer.name))
