"""From an evaluated scene to a description of the bodies that each visible object stands for.

An object owns its own mesh and everything that it instances. Each of those is one body.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Depsgraph, DepsgraphObjectInstance, Object

from ...core import InputError, Mesh
from ...core.colliders.body import NO_ITEM
from ...core.runtime.arrays import Array
from ...core.settings import MAX_COLLIDERS
from ..common.arrays import read_values
from ..common.changes import Address
from ..common.roles import is_collider, settings_of
from ..common.units import rows_of
from ..common.versions import is_from_newer_format
from .contents import Content, Source, may_have_instances
from .meshes import ShapeCache

_NO_LEVEL = 2**31 - 1


class Placements(NamedTuple):
    """An object's bodies: its own if it has one, and then its instances."""

    items: range = range(0)
    contents: Sequence[Content] = ()
    matrices: Array = np.empty((0, 4, 4), np.float32)
    """In Blender's units."""


@dataclass(slots=True)
class Reading:
    """All that one object contributes."""

    address: Address
    placements: Placements = Placements()  # noqa: RUF009 (it never changes)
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
        self._instances: list[Content] = []
        self._places: list[int] = []
        """Of each of those, in the dependency graph's list."""
        self._known: dict[tuple[int, int | None], Content | None] = {}
        """What the instances of an object with some data are, by the addresses of the two."""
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

    def take_own(self, evaluated: Object, *, is_shown: bool = True) -> None:
        """The owner itself."""
        self._take(evaluated, None, is_shown=is_shown)

    def take_instance(self, entry: DepsgraphObjectInstance, place: int) -> None:
        """Something that it instances. Most are like an earlier one, and need no reading."""
        evaluated = entry.object
        data = evaluated.data
        key = entry.instance_object.as_pointer(), data and data.as_pointer()
        if key in self._known and not self._covering:
            content = self._known[key]
        else:
            own, content = self._own, self._take(evaluated, entry)
            if self._own is own:
                self._known[key] = content
        if content is not None:
            self._instances.append(content)
            self._places.append(place)

    def _take(
        self, evaluated: Object, entry: DepsgraphObjectInstance | None, *, is_shown: bool = True
    ) -> Content | None:
        """Returns what an instance is made of, if anything."""
        if self.reading.error:
            return None
        try:
            original = evaluated.original
            source, mesh = self._source(original), None
            if is_collider(original):
                return None
            if evaluated.type == "MESH" and is_shown:
                mesh = self._cache.mesh_of(evaluated, original.session_uid)
            # Blender lists the mesh of a curve, text or metaball as an instance, after the object.
            if entry is not None and not self._is_own_mesh(original, entry):
                return self._instance(entry, source, mesh if mesh and len(mesh.triangles) else None)
            self._own = source.content(evaluated, mesh, source, covered=False)
        except InputError as error:
            self.reading.error = f"'{evaluated.name}' cannot be read: {error}"
        return None

    def _is_own_mesh(self, original: Object, entry: DepsgraphObjectInstance) -> bool:
        return bool(
            original.type != "MESH"
            and original == self._owner
            and not (self._own and self._own.mesh)
            and rows_of(entry.matrix_world) == self._matrix
        )

    def _instance(
        self, entry: DepsgraphObjectInstance, source: Source, mesh: Mesh | None
    ) -> Content | None:
        self.reading.has_instances = True
        owner = self._source(self._owner)
        covers = bool(source.shapes) and may_have_instances(entry.object.original)
        covered = bool(owner.shapes) or self._is_covered(entry, covers=covers)
        if mesh is None and (covered or not source.shapes):
            return None
        return source.content(entry.object, mesh, owner, covered=covered)

    def _is_covered(self, entry: DepsgraphObjectInstance, *, covers: bool) -> bool:
        """Whether an instance lies within one that has simple shapes. Those are listed first."""
        if not (covers or self._covering):
            return False
        lineage = _lineage(entry)
        if covers:
            self._covering.add(lineage)
        return any(lineage[:depth] in self._covering for depth in range(1, len(lineage)))

    def _own_content(self) -> Content | None:
        own = self._own
        if own is None:
            return None
        mesh: Any = own.mesh and own.mesh.shape
        needs_faces = self._owner.type == "MESH" and not self.reading.has_instances
        if mesh and not (len(mesh.triangles) or needs_faces):
            own = replace(own, mesh=None)
            if own.complexity == "simple_and_complex":
                own = replace(own, complexity="simple_only")
        return own if own.mesh or own.shapes else None

    def finish(self, listed: Array | None = None) -> Reading:
        """The reading, given the matrices of all that the dependency graph has listed."""
        if self.reading.error:
            return self.reading
        own, contents = self._own_content(), self._instances
        matrices = np.array([self._matrix], np.float32)
        if listed is not None and contents:
            matrices = np.concatenate([matrices, listed[self._places]])
        self.reading.placements = (
            Placements(range(NO_ITEM, len(contents)), [own, *contents], matrices)
            if own
            else Placements(range(len(contents)), contents, matrices[1:])
        )
        return self.reading


def read_plain(owner: Object, depsgraph: Depsgraph, cache: ShapeCache) -> Reading:
    """Read one visible object that has no instances."""
    gatherer = _Gatherer(owner, depsgraph, cache)
    gatherer.take_own(owner.evaluated_get(depsgraph))
    return gatherer.finish()


def read_many(owners: dict[int, Object], depsgraph: Depsgraph, cache: ShapeCache) -> list[Reading]:
    """Read these visible objects, by their ids, in one pass over the scene's instances."""
    gatherers = {uid: _Gatherer(owner, depsgraph, cache) for uid, owner in owners.items()}
    entries = depsgraph.object_instances
    by_columns = read_values(entries, "matrix_world", np.float32, 16).reshape(-1, 4, 4)
    if len(by_columns) > MAX_COLLIDERS:
        fault = f"the scene has {len(by_columns):,} instances, and the limit is {MAX_COLLIDERS:,}"
        return [
            Reading(Address.of(each), error=f"'{each.name}' cannot be read: {fault}")
            for each in owners.values()
        ]
    for place, entry in enumerate(entries):
        if not entry.is_instance:
            if gatherer := gatherers.get(entry.object.original.session_uid):
                gatherer.take_own(entry.object, is_shown=entry.show_self)
        elif (gatherer := gatherers.get(entry.parent.original.session_uid)) and entry.show_self:
            gatherer.take_instance(entry, place)
    return [gatherer.finish(by_columns.swapaxes(1, 2)) for gatherer in gatherers.values()]
