"""Reading an evaluated scene into a snapshot of the bodies that each visible object needs.

An object *owns* its own mesh and everything that it instances. Each of those is one body.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Depsgraph, DepsgraphObjectInstance, Object

from ...core import InputError, Mesh
from ...core.colliders.body import NO_ITEM
from ...core.runtime.arrays import Array
from ...core.settings import MAX_COLLIDERS
from ...steps import Steps, map_steps, with_status
from ..colliders.ownership import colliders_of
from ..colliders.shapes import is_deformed_by_pose
from ..common.arrays import read_values
from ..common.changes import ObjectRef
from ..common.roles import is_collider, settings_of
from ..common.units import rows_of
from ..common.versions import is_from_newer_format
from .capsules import with_round_capsules
from .contents import BodyContent, ContentReader, may_have_instances
from .shape_cache import ShapeCache

READING = "Reading the scene"
"""The name of the stage in which a job reads Blender's data."""

_NO_LEVEL = 2**31 - 1
"""The value that fills the unused levels of an instance's `persistent_id`."""


class BodyPlacements(NamedTuple):
    """The content and world matrix of each of an object's bodies: its own, then its instances."""

    items: range = range(0)
    """Each body's instance number. An object's own body, if it has one, is `NO_ITEM`."""
    contents: Sequence[BodyContent] = ()
    matrices: Array = np.empty((0, 4, 4), np.float32)
    """Each body's world matrix, in Blender units."""


@dataclass(slots=True)
class ObjectSnapshot:
    """Everything that one object contributes to the world. It holds no Blender data."""

    ref: ObjectRef
    placements: BodyPlacements = BodyPlacements()  # noqa: RUF009 (it is immutable)
    depends_on: dict[int, str | None] = field(default_factory=dict)
    """The other IDs that were read for it, as `session_uid`: name. A collection's name is None."""
    has_instances: bool = False
    parent: int | None = None
    """The `session_uid` of the object's parent, or None."""
    welded_to: int | None = None
    """The `session_uid` of the parent that the object is welded to, or None."""
    warning: str | None = None
    error: str | None = None


def instance_path(entry: DepsgraphObjectInstance) -> tuple[int, ...]:
    """Return an instance's index within each instancer above it, the outermost first."""
    return tuple(index for index in entry.persistent_id[:][::-1] if index != _NO_LEVEL)


def _is_lower_lod(entry: DepsgraphObjectInstance, lower_lods: Container[int]) -> bool:
    """Return whether an instance is a lower level of detail in an instanced collection.

    A level that Geometry Nodes or particles scatter was chosen by the artist, and is not.
    """
    is_in_collection = entry.parent.instance_type == "COLLECTION"
    return is_in_collection and entry.instance_object.original.session_uid in lower_lods


class _SnapshotBuilder:
    """Builds one object's `ObjectSnapshot` from the meshes and instances in the depsgraph."""

    def __init__(
        self,
        owner: Object,
        depsgraph: Depsgraph,
        cache: ShapeCache,
        lower_lods: Container[int] = (),
    ) -> None:
        self.snapshot = ObjectSnapshot(ObjectRef.of(owner))
        self.snapshot.parent = owner.parent.session_uid if owner.parent else None
        self._lower_lods = lower_lods
        self._owner, self._depsgraph, self._cache = owner, depsgraph, cache
        self._matrix = rows_of(owner.evaluated_get(depsgraph).matrix_world)
        self._own: BodyContent | None = None
        self._instances: list[BodyContent] = []
        self._instance_indices: list[int] = []
        """The index in `depsgraph.object_instances` of each entry of `_instances`."""
        self._content_cache: dict[tuple[int, int | None], BodyContent | None] = {}
        """The content of the instances read so far, by the memory addresses of (object, data)."""
        self._readers: dict[int, ContentReader] = {}
        self._covering: set[tuple[int, ...]] = set()
        """The paths of the instances whose simple shapes replace those of nested instances."""
        self._deformed_hitboxes: set[str] = set()
        """The names of the colliders that keep the stretch of their bone's pose."""
        if (settings := settings_of(owner)) and settings.weld and owner.parent:
            self.snapshot.welded_to = owner.parent.session_uid
        if is_from_newer_format(owner):
            self.snapshot.warning = (
                f"'{owner.name}' was set up by a newer Hitscan: its settings are left as they are"
            )

    def _reader_for(self, original: Object) -> ContentReader:
        """Return the cached reader for an original object, and record the dependency on it."""
        uid = original.session_uid
        if uid not in self._readers:
            if uid != self.snapshot.ref.uid:
                self.snapshot.depends_on[uid] = original.name
            self._readers[uid] = ContentReader(
                original, self._depsgraph, self._cache, self.snapshot.depends_on
            )
            if original.type == "ARMATURE":
                rig = original.evaluated_get(self._depsgraph)
                self._deformed_hitboxes.update(
                    each.name for each in colliders_of(original) if is_deformed_by_pose(each, rig)
                )
        return self._readers[uid]

    def add_own(self, evaluated: Object, *, is_shown: bool = True) -> None:
        """Read the owner's own shapes and, if `is_shown`, its mesh."""
        self._read_entry(evaluated, None, is_shown=is_shown)

    def add_instance(self, entry: DepsgraphObjectInstance, index: int) -> None:
        """Add one of the owner's instances, which is at `index` in `depsgraph.object_instances`.

        Most instances repeat an earlier one, and reuse its content.
        """
        evaluated = entry.object
        data = evaluated.data
        key = entry.instance_object.as_pointer(), data and data.as_pointer()
        if key in self._content_cache and not self._covering:
            content = self._content_cache[key]
        else:
            own, content = self._own, self._read_entry(evaluated, entry)
            if self._own is own:
                self._content_cache[key] = content
        if content is not None:
            self._instances.append(content)
            self._instance_indices.append(index)

    def _read_entry(
        self, evaluated: Object, entry: DepsgraphObjectInstance | None, *, is_shown: bool = True
    ) -> BodyContent | None:
        """Read the owner itself, or the instance `entry`, and return the content of an instance.

        Returns None for the owner's own mesh, for an instance that does not collide, and after an
        error.
        """
        if self.snapshot.error:
            return None
        try:
            original = evaluated.original
            reader, mesh = self._reader_for(original), None
            if is_collider(original) or (entry and _is_lower_lod(entry, self._lower_lods)):
                return None
            if evaluated.type == "MESH" and is_shown:
                mesh = self._cache.mesh_of(evaluated, original.session_uid)
            # Blender lists the mesh of a curve, text or metaball as an instance, after the object.
            if entry is not None and not self._is_own_mesh(original, entry):
                return self._instance_content(
                    entry, reader, mesh if mesh and len(mesh.triangles) else None
                )
            self._own = reader.content(evaluated, mesh, reader, covered=False)
        except InputError as error:
            self.snapshot.error = f"'{evaluated.name}' cannot be read: {error}"
        return None

    def _is_own_mesh(self, original: Object, entry: DepsgraphObjectInstance) -> bool:
        """Return whether an instance is really the mesh of the owner, such as a curve or text."""
        return bool(
            original.type != "MESH"
            and original == self._owner
            and not (self._own and self._own.mesh)
            and rows_of(entry.matrix_world) == self._matrix
        )

    def _instance_content(
        self, entry: DepsgraphObjectInstance, reader: ContentReader, mesh: Mesh | None
    ) -> BodyContent | None:
        """Return an instance's content, or None if it has nothing to collide with."""
        self.snapshot.has_instances = True
        owner = self._reader_for(self._owner)
        covers = bool(reader.shapes) and may_have_instances(entry.object.original)
        covered = bool(owner.shapes) or self._is_covered(entry, covers=covers)
        if mesh is None and (covered or not reader.shapes):
            return None
        return reader.content(entry.object, mesh, owner, covered=covered)

    def _is_covered(self, entry: DepsgraphObjectInstance, *, covers: bool) -> bool:
        """Return whether an instance is nested in another instance that has simple shapes.

        The depsgraph lists the outer one first, and `covers` records this one as such.
        """
        if not (covers or self._covering):
            return False
        path = instance_path(entry)
        if covers:
            self._covering.add(path)
        return any(path[:depth] in self._covering for depth in range(1, len(path)))

    def _own_content(self) -> BodyContent | None:
        """Return the content of the owner's own body, or None if it needs no body."""
        own = self._own
        if own is None:
            return None
        mesh: Any = own.mesh and own.mesh.shape
        needs_faces = self._owner.type == "MESH" and not self.snapshot.has_instances
        if mesh and not (len(mesh.triangles) or needs_faces):
            own = replace(own, mesh=None)
            if own.complexity == "simple_and_complex":
                own = replace(own, complexity="simple_only")
        return own if own.mesh or own.shapes else None

    def finish(self, instance_matrices: Array | None = None) -> ObjectSnapshot:
        """Return the snapshot, given the world matrix of every instance in the depsgraph."""
        if self.snapshot.error:
            return self.snapshot
        own, contents = self._own_content(), self._instances
        matrices = np.array([self._matrix], np.float32)
        if instance_matrices is not None and contents:
            matrices = np.concatenate([matrices, instance_matrices[self._instance_indices]])
        items = range(NO_ITEM if own else 0, len(contents))
        contents, matrices = ([own, *contents], matrices) if own else (contents, matrices[1:])
        rounded = with_round_capsules(contents, matrices, self._deformed_hitboxes)
        self.snapshot.placements = BodyPlacements(items, rounded, matrices)
        return self.snapshot


def read_object(owner: Object, depsgraph: Depsgraph, cache: ShapeCache) -> ObjectSnapshot:
    """Return the snapshot of one visible object that generates no instances."""
    builder = _SnapshotBuilder(owner, depsgraph, cache)
    builder.add_own(owner.evaluated_get(depsgraph))
    return builder.finish()


def read_instancers(
    owners: dict[int, Object], depsgraph: Depsgraph, cache: ShapeCache, lower_lods: Container[int]
) -> Steps[list[ObjectSnapshot]]:
    """Return the snapshots of visible objects that may generate instances, in one depsgraph pass.

    `owners` is keyed by `session_uid`, and `lower_lods` has those of objects that never collide.
    """
    builders = {}
    for status, (uid, owner) in with_status(READING, owners.items()):
        yield status
        builders[uid] = _SnapshotBuilder(owner, depsgraph, cache, lower_lods)
    entries = depsgraph.object_instances
    column_major = read_values(entries, "matrix_world", np.float32, 16).reshape(-1, 4, 4)
    if len(column_major) > MAX_COLLIDERS:
        reason = (
            f"the scene has {len(column_major):,} instances, and the limit is {MAX_COLLIDERS:,}"
        )
        return [
            ObjectSnapshot(ObjectRef.of(each), error=f"'{each.name}' cannot be read: {reason}")
            for each in owners.values()
        ]
    for index, entry in enumerate(entries):  # one step: a redraw could free what it iterates
        if not entry.is_instance:
            if builder := builders.get(entry.object.original.session_uid):
                builder.add_own(entry.object, is_shown=entry.show_self)
        elif (builder := builders.get(entry.parent.original.session_uid)) and entry.show_self:
            builder.add_instance(entry, index)
    matrices = column_major.swapaxes(1, 2)
    return (yield from map_steps(READING, lambda each: each.finish(matrices), builders.values()))
