"""From an evaluated scene to a description of the bodies that each visible object stands for.

An object owns its own mesh and everything that it instances. Each of those is one body.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from bpy.types import Depsgraph, DepsgraphObjectInstance, Object

from ..core import InputError, Mesh, PlacedShape
from ..core.colliders.body import NO_ITEM
from ..core.colliders.parts import Complexity
from .changes import Address
from .meshes import ShapeCache
from .ownership import colliders_of, is_collider, is_from_newer_format
from .units import Rows, rows_of

_NO_LEVEL = 2**31 - 1


class Content(NamedTuple):
    """What a body is made of."""

    mesh: Mesh | None
    source: str
    """The name of the instanced object, if it is not the owner itself."""
    shapes: tuple[PlacedShape, ...]
    complexity: Complexity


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
    """The other objects and the collections that it was read from, with the objects' names."""
    has_instances: bool = False
    warning: str | None = None
    error: str | None = None


def may_have_instances(original: Object) -> bool:
    """Whether an object can be read only by going through the whole scene's instances."""
    return bool(
        original.is_instancer
        or original.type not in {"MESH", "EMPTY", "LIGHT", "CAMERA", "ARMATURE"}
        or any(modifier.type == "NODES" for modifier in original.modifiers)
    )


def _content(
    source: Object, name: str, mesh: Mesh | None, shapes: tuple[PlacedShape, ...]
) -> Content:
    """An object's shapes also stand for what it instances, but only in simple queries."""
    elsewhere = shapes and mesh is None and may_have_instances(source)
    return Content(mesh, name, shapes, "simple_only" if elsewhere else "simple_and_complex")


def _lineage(entry: DepsgraphObjectInstance) -> tuple[int, ...]:
    """An instance's place in each instancer above it, the outermost first."""
    return tuple(index for index in entry.persistent_id[:][::-1] if index != _NO_LEVEL)


class _Gatherer:
    """Collects one owner's meshes and instances, as the dependency graph lists them."""

    def __init__(self, owner: Object, depsgraph: Depsgraph, cache: ShapeCache) -> None:
        self.reading = Reading(Address.of(owner))
        self._owner, self._depsgraph, self._cache = owner, depsgraph, cache
        self._matrix = rows_of(owner.evaluated_get(depsgraph).matrix_world)
        self._own_mesh: Mesh | None = None
        self._instances: list[tuple[Rows, Content]] = []
        self._source_shapes: dict[int, tuple[PlacedShape, ...]] = {}
        self._contents: dict[tuple[int, Mesh | None, bool], Content] = {}
        self._covering: set[tuple[int, ...]] = set()
        self._shapes = self._shapes_of(owner)
        if is_from_newer_format(owner):
            self.reading.warning = (
                f"'{owner.name}' was set up by a newer Hitscan: its settings are left as they are"
            )

    def _shapes_of(self, source: Object) -> tuple[PlacedShape, ...]:
        if source.instance_type == "COLLECTION" and source.instance_collection:
            self.reading.depends_on[source.instance_collection.session_uid] = None
        shapes = []
        for collider in colliders_of(source):
            self.reading.depends_on[collider.session_uid] = collider.name
            try:
                shapes.append(self._cache.shape_of(collider, self._depsgraph))
            except InputError as error:
                self.reading.error = f"'{collider.name}' cannot be read: {error}"
        return tuple(shapes)

    def _mesh_of(self, evaluated: Object, source: int) -> Mesh | None:
        if evaluated.type != "MESH" or self.reading.error:
            return None
        try:
            return self._cache.mesh_of(evaluated, source)
        except InputError as error:
            self.reading.error = f"'{evaluated.name}' cannot be read: {error}"
            return None

    def take_self(self, evaluated: Object) -> None:
        """The owner itself."""
        self._own_mesh = self._mesh_of(evaluated, self.reading.address.uid)

    def take_instance(self, entry: DepsgraphObjectInstance) -> None:
        """Something that the owner instances: another object, or geometry of its own."""
        evaluated, matrix = entry.object, rows_of(entry.matrix_world)
        source = evaluated.original
        uid = source.session_uid
        is_own = uid == self.reading.address.uid
        if not is_own and uid not in self._source_shapes:
            self.reading.depends_on[uid] = source.name
            self._source_shapes[uid] = self._shapes_of(source)
        if is_collider(source):
            return
        mesh = self._mesh_of(evaluated, uid)
        # Blender lists the mesh of a curve, text or metaball as an instance, after the object.
        if is_own and source.type != "MESH" and self._own_mesh is None and matrix == self._matrix:
            self._own_mesh = mesh
            return
        self.reading.has_instances = True
        if mesh is not None and not len(mesh.triangles):
            mesh = None
        shapes = self._source_shapes.get(uid, ())
        covered = bool(self._shapes) or self._is_covered(entry, covers=bool(shapes))
        if mesh is not None or (shapes and not covered):
            key, name = (uid, mesh, covered), "" if is_own else source.name
            if key not in self._contents:
                bare = Content(mesh, name, (), "complex_only")
                self._contents[key] = bare if covered else _content(source, name, mesh, shapes)
            self._instances.append((matrix, self._contents[key]))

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
        reading, mesh = self.reading, self._own_mesh
        if reading.error:
            return reading
        is_meant_to_have_faces = self._owner.type == "MESH" and not reading.has_instances
        if mesh is not None and not len(mesh.triangles) and not is_meant_to_have_faces:
            mesh = None
        if mesh is not None or self._shapes:
            own = _content(self._owner, "", mesh, self._shapes)
            reading.placements.append(Placement(NO_ITEM, self._matrix, own))
        reading.placements += [Placement(item, *each) for item, each in enumerate(self._instances)]
        return reading


def read_plain(owner: Object, depsgraph: Depsgraph, cache: ShapeCache) -> Reading:
    """Read one visible object that has no instances."""
    gatherer = _Gatherer(owner, depsgraph, cache)
    gatherer.take_self(owner.evaluated_get(depsgraph))
    return gatherer.finish()


def read_many(owners: dict[int, Object], depsgraph: Depsgraph, cache: ShapeCache) -> list[Reading]:
    """Read these visible objects, by their ids, in one pass over the scene's instances."""
    gatherers = {uid: _Gatherer(owner, depsgraph, cache) for uid, owner in owners.items()}
    for entry in depsgraph.object_instances:
        is_instance = entry.is_instance
        gatherer = gatherers.get(
            (entry.parent if is_instance else entry.object).original.session_uid
        )
        if gatherer is None or not entry.show_self:
            continue
        if is_instance:
            gatherer.take_instance(entry)
        else:
            gatherer.take_self(entry.object)
    return [gatherer.finish() for gatherer in gatherers.values()]
