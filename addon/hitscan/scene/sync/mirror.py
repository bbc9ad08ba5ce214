"""A `World` kept in step with a view layer."""

import contextlib
import itertools
import time
from collections.abc import Iterator

import bpy
from bpy.types import Depsgraph, Object, Scene

from ...core import Body, InputError, TreeStatistics, World
from ...core.runtime.pipeline import without_collection
from ..channels.collision import SceneValues
from ..common import changes
from ..common.caches import file_cache
from ..common.changes import Changes
from ..common.units import metres_per_unit
from .bodies import SceneBodies
from .contents import may_have_instances
from .meshes import ShapeCache
from .reading import Reading, read_many, read_plain
from .staleness import Readings

_revisions = itertools.count()


class Mirror:
    """The world of one view layer. Get it, up to date, from `mirror_of`."""

    def __init__(self) -> None:
        self.changes = Changes()
        self.unit = 1.0
        """Metres in one of Blender's units."""
        self.revision = next(_revisions)
        """A number that changes with the world, and that no other mirror shares."""
        self.read_seconds = 0.0
        """How long the last read of the whole scene took, with its trees."""
        self.sync_seconds = self.build_seconds = 0.0
        """How long the last update took to read the scene, and to build and refit trees."""
        self._values = SceneValues()
        self._cache, self._readings = ShapeCache(), Readings()
        self._bodies = SceneBodies(self._values.settings(), self.unit)
        self._statistics: TreeStatistics | None = None

    @property
    def world(self) -> World:
        """A change of the scene's unit scale, channels or profiles makes a new one."""
        return self._bodies.world

    @property
    def warnings(self) -> list[str]:
        """One line for each object that was skipped, wholly or in part."""
        return sorted(self._bodies.warnings.values())

    @property
    def errors(self) -> list[str]:
        """One line for each object that could not be read."""
        return sorted(self._bodies.errors.values())

    @property
    def statistics(self) -> TreeStatistics:
        """The world's size when bodies last came or went."""
        self._statistics = self._statistics or self.world.tree_statistics()
        return self._statistics

    def checked_world(self) -> World:
        """The world, unless an object is missing from it that should be there."""
        if self._bodies.errors:
            raise InputError("; ".join(self.errors))
        return self.world

    def owner_of(self, body: Body) -> Object | None:
        """The object that a body stands for: for an instance, its instancer."""
        address = self._bodies.owners.get(body.id)
        return address.find() if address else None

    def bodies_of(self, owner: Object) -> list[Body]:
        """The bodies that stand for an object; none if it is hidden."""
        return self._bodies.of(owner.session_uid)

    def problem_with(self, owner: Object) -> str | None:
        """The error or the warning that an object was read with."""
        uid = owner.session_uid
        return self._bodies.errors.get(uid) or self._bodies.warnings.get(uid)

    @contextlib.contextmanager
    def lend_meshes(self) -> Iterator[ShapeCache]:
        """For another reading of the same scene, which then builds no tree twice."""
        try:
            yield self._cache
        finally:
            self._cache.end_pass(None)

    def update(self, depsgraph: Depsgraph) -> None:
        """Catch up with the scene."""
        scene = depsgraph.scene.original
        unit, values = metres_per_unit(scene), SceneValues.of(scene)
        if (unit, values) != (self.unit, self._values):
            self.unit, self._values = unit, values
            self._bodies = SceneBodies(values.settings(), unit)
            self._bodies.match(list(self._readings.by_id.values()), [], self._readings.by_id)
            self.revision, self._statistics = next(_revisions), None
        if self.world.match_unreal != scene.hitscan.match_unreal:
            self.world.match_unreal, self.revision = scene.hitscan.match_unreal, next(_revisions)
        if self.changes:
            self._follow_changes(depsgraph)

    @without_collection()  # Python would look for garbage among the new bodies again and again
    def _follow_changes(self, depsgraph: Depsgraph) -> None:
        started, everything, bodies = time.perf_counter(), self.changes.everything, self._bodies
        moves, replacements = bodies.moves, bodies.replacements
        owners, hidden = self._readings.stale(self.changes, depsgraph)
        self._cache.begin_pass(self.changes)
        self.changes.everything = True  # and so it stays, should this be interrupted
        readings = self._read(owners, depsgraph)
        for uid in hidden:
            self._readings.discard(uid)
        for reading in readings:
            self._readings.add(reading)
        bodies.match(readings, hidden, self._readings.by_id)
        self._cache.end_pass(
            self._readings.existing if everything or self.changes.membership else None
        )
        self.changes.clear()

        read = time.perf_counter()
        self.world.refit()
        self.build_seconds = self._cache.build_seconds + time.perf_counter() - read
        self.sync_seconds = read - started - self._cache.build_seconds
        if everything:
            self.read_seconds = self.sync_seconds + self.build_seconds
        if (moves, replacements) != (bodies.moves, bodies.replacements):
            self.revision = next(_revisions)
        if replacements != bodies.replacements:
            self._statistics = None

    def _read(self, owners: dict[int, Object], depsgraph: Depsgraph) -> list[Reading]:
        instancers = {uid: each for uid, each in owners.items() if may_have_instances(each)}
        readings = read_many(instancers, depsgraph, self._cache) if instancers else []
        plain = (each for uid, each in owners.items() if uid not in instancers)
        return readings + [read_plain(each, depsgraph, self._cache) for each in plain]


_mirrors: dict[tuple[int, str], Mirror] = file_cache()


def _depsgraph_of(scene: Scene) -> Depsgraph:
    if scene == bpy.context.scene:
        return bpy.context.evaluated_depsgraph_get()
    scene.view_layers[0].update()
    return scene.view_layers[0].depsgraph


def mirror_of(scene: Scene, *, afresh: bool = False) -> Mirror:
    """The scene's mirror, up to date. `afresh` builds every tree again."""
    depsgraph = _depsgraph_of(scene)
    key = changes.key_of(depsgraph)
    if afresh or key not in _mirrors:
        _mirrors[key] = Mirror()
        changes.watched[key] = _mirrors[key].changes
    _mirrors[key].update(depsgraph)
    return _mirrors[key]


def existing_mirror(context: bpy.types.Context) -> Mirror | None:
    """The mirror of the context's view layer as it stands, if one has been made."""
    return _mirrors.get((context.scene.session_uid, context.view_layer.name))
