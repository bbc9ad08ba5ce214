"""From an evaluated scene to a description of the bodies that each visible object stands for.

An object owns its own mesh and everything that it instances. Each of those is one body.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bpy.types import Depsgraph, DepsgraphObjectInstance, Object

from ..core import InputError, Mesh
from ..core.colliders.body import NO_ITEM
from .changes import Address
from .contents import Content, Source
from .meshes import ShapeCache
from .ownership import is_collider, is_from_newer_format, settings_of
from .units import Rows, rows_of

_NO_LEVEL = 2**31 - 1


class Placement(NamedTuple):
    """One body."""

    item: int
    matrix: Rows
    content: Content


@dataclass(slots=True)
class Reading:
    """All that one object contributes."""

    address: Address
    placements: list[Placement] = field(default_factory=list)
    depends_on: dict[int, str | None] = field(default_factory=dict)
    """The other objects, materials and collections that it was read from, with their names."""
    has_instances: bool = False
    welded_to: int | None = None
    warning: str | None = None
    error: str | None = None


def _lineage(entry: DepsgraphObjectInstance) -> tuple[int, ...]:
    """An instance's place in each instancer above it, the outermost first."""
    return tuple(index for index in entry.persistent_id[:][::-1] if index != _NO_LEVEL)


class _Gatherer:
    """Collects one owner's meshes and instances, as the dependency graph lists them."""

    def __init__(self, owner: Object, depsgraph: Depsgraph, cache: ShapeCache) -> None:
        self.reading = Reading(Address.of(owner))
        self._owner, self._depsgraph, self._cache = owner, depsgraph, cache
        self._matrix = rows_of(owner.evaluated_get(depsgraph).matrix_world)
        self._own: Content | None = None
        self._instances: list[tuple[Rows, Content]] = []
        self._sources: dict[int, Source] = {}
        self._covering: set[tuple[int, ...]] = set()
        if (settings := settings_of(owner)) and settings.weld and owner.parent:
            self.reading.welded_to = owner.parent.session_uid
        if is_from_newer_format(owner):
            self.reading.warning = (
                f"'{owner.name}' was set up by a newer Hitscan: its settings are left as they are"
            )

    def _source(self, original: Object) -> Source:
        uid = original.session_uid
        if uid not in self._sources:
            if uid != self.reading.address.uid:
                self.reading.depends_on[uid] = original.name
            self._sources[uid] = Source(
                original, self._depsgraph, self._cache, self.reading.depends_on
            )
        return self._sources[uid]

    def take(
        self,
        evaluated: Object,
        entry: DepsgraphObjectInstance | None = None,
        *,
        is_shown: bool = True,
    ) -> None:
        """The owner itself, or with its `entry` something that it instances."""
        if self.reading.error:
            return
        try:
            original = evaluated.original
            source, mesh = self._source(original), None
            if is_collider(original):
                return
            if evaluated.type == "MESH" and is_shown:
                mesh = self._cache.mesh_of(evaluated, original.session_uid)
            # Blender lists the mesh of a curve, text or metaball as an instance, after the object.
            if entry is None or self._is_own_mesh(original, entry):
                self._own = source.content(evaluated, mesh, source, covered=False)
            else:
                self._take_instance(entry, source, mesh if mesh and len(mesh.triangles) else None)
        except InputError as error:
            self.reading.error = f"'{evaluated.name}' cannot be read: {error}"

    def _is_own_mesh(self, original: Object, entry: DepsgraphObjectInstance) -> bool:
        return bool(
            original.type != "MESH"
            and original == self._owner
            and not (self._own and self._own.mesh)
            and rows_of(entry.matrix_world) == self._matrix
        )

    def _take_instance(
        self, entry: DepsgraphObjectInstance, source: Source, mesh: Mesh | None
    ) -> None:
        self.reading.has_instances = True
        owner = self._sources.get(self.reading.address.uid) or self._source(self._owner)
        covered = bool(owner.shapes) or self._is_covered(entry, covers=bool(source.shapes))
        if mesh is not None or (source.shapes and not covered):
            content = source.content(entry.object, mesh, owner, covered=covered)
            self._instances.append((rows_of(entry.matrix_world), content))

    def _is_covered(self, entry: DepsgraphObjectInstance, *, covers: bool) -> bool:
        """Whether an instance lies within one that has simple shapes. Those are listed first."""
        if not (covers or self._covering):
            return False
        lineage = _lineage(entry)
        if covers:
            self._covering.add(lineage)
        return any(lineage[:depth] in self._covering for depth in range(1, len(lineage)))

    def finish(self) -> Reading:
        """The reading, once everything has been taken."""
        reading, own = self.reading, self._own
        if reading.error:
            return reading
        if own is not None:
            mesh: Any = own.mesh and own.mesh.shape
            if (
                mesh
                and not len(mesh.triangles)
                and (self._owner.type != "MESH" or reading.has_instances)
            ):
                own = own._replace(mesh=None)  # it was never meant to have faces
                if own.complexity == "simple_and_complex":
                    own = own._replace(complexity="simple_only")
            if own.mesh or own.shapes:
                reading.placements.append(Placement(NO_ITEM, self._matrix, own))
        reading.placements += [Placement(item, *each) for item, each in enumerate(self._instances)]
        return reading


def read_plain(owner: Object, depsgraph: Depsgraph, cache: ShapeCache) -> Reading:
    """Read one visible object that has no instances."""
    gatherer = _Gatherer(owner, depsgraph, cache)
    gatherer.take(owner.evaluated_get(depsgraph))
    return gatherer.finish()


def read_many(owners: dict[int, Object], depsgraph: Depsgraph, cache: ShapeCache) -> list[Reading]:
    """Read these visible objects, by their ids, in one pass over the scene's instances."""
    gatherers = {uid: _Gatherer(owner, depsgraph, cache) for uid, owner in owners.items()}
    for entry in depsgraph.object_instances:
        is_instance = entry.is_instance
        gatherer = gatherers.get(
            (entry.parent if is_instance else entry.object).original.session_uid
        )
        if gatherer is not None and (entry.show_self or not is_instance):
            gatherer.take(entry.object, entry if is_instance else None, is_shown=entry.show_self)
    return [gatherer.finish() for gatherer in gatherers.values()]
