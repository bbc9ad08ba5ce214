"""A `World` kept in step with a view layer.

Only the objects that changed are read again, and of their bodies only those whose shapes changed
are replaced; the rest are moved, which refits the tree.
"""

import itertools
import time
from collections import defaultdict
from dataclasses import dataclass, field

import bpy
import numpy as np
from bpy.types import Depsgraph, Object, Scene

from ..core import Body, InputError, TreeStatistics, World
from . import changes
from .changes import Address, Changes
from .meshes import ShapeCache
from .ownership import is_collider
from .reading import Content, Placement, Reading, may_have_instances, read_many, read_plain
from .units import in_metres, metres_per_unit

_FEW = 16
"""Up to this many objects are looked up by name; for more, listing the view layer is faster."""

_revisions = itertools.count()


@dataclass(slots=True)
class _Entry:
    """An object as it was last read, and the bodies of its placements."""

    reading: Reading
    bodies: list[Body] = field(default_factory=list)


def _is_same(old: Content, new: Content) -> bool:
    return (
        (old.mesh, old.source, old.complexity) == (new.mesh, new.source, new.complexity)
        and len(old.shapes) == len(new.shapes)
        and all(
            (a.shape, a.name) == (b.shape, b.name) and np.array_equal(a.matrix, b.matrix)
            for a, b in zip(old.shapes, new.shapes, strict=True)
        )
    )


class Mirror:
    """The world of one view layer. Get it, up to date, from `mirror_of`."""

    def __init__(self) -> None:
        self.world = World(warn=False)
        self.changes = Changes()
        self.unit = 1.0
        """Metres in one of Blender's units."""
        self.revision = next(_revisions)
        """A number that changes with the world, and that no other mirror shares."""
        self.build_seconds = 0.0
        """How long the last read of the whole scene took, with its trees."""
        self._cache = ShapeCache()
        self._entries: dict[int, _Entry] = {}
        self._owners: dict[int, Address] = {}
        self._dependants: defaultdict[int, set[int]] = defaultdict(set)
        self._warnings: dict[int, str] = {}
        self._errors: dict[int, str] = {}
        self._statistics: TreeStatistics | None = None

    @property
    def warnings(self) -> list[str]:
        """One line for each object that was skipped, wholly or in part."""
        return sorted(self._warnings.values())

    @property
    def errors(self) -> list[str]:
        """One line for each object that could not be read."""
        return sorted(self._errors.values())

    @property
    def statistics(self) -> TreeStatistics:
        """The world's size when bodies last came or went."""
        self._statistics = self._statistics or self.world.tree_statistics()
        return self._statistics

    def checked_world(self) -> World:
        """The world, unless an object is missing from it that should be there."""
        if self._errors:
            raise InputError("; ".join(self.errors))
        return self.world

    def owner_of(self, body: Body) -> Object | None:
        """The object that a body stands for: for an instance, its instancer."""
        address = self._owners.get(body.id)
        return address.find() if address else None

    def bodies_of(self, owner: Object) -> list[Body]:
        """The bodies that stand for an object; none if it is hidden."""
        entry = self._entries.get(owner.session_uid)
        return list(entry.bodies) if entry else []

    def problem_with(self, owner: Object) -> str | None:
        """The error or the warning that an object was read with."""
        return self._errors.get(owner.session_uid) or self._warnings.get(owner.session_uid)

    def update(self, depsgraph: Depsgraph) -> None:
        """Catch up with the scene."""
        unit = metres_per_unit(depsgraph.scene)
        if unit != self.unit:
            for uid in list(self._entries):
                self._drop(uid)
            self.unit, self.changes.everything = unit, True
        if not self.changes:
            return
        started, everything = time.perf_counter(), self.changes.everything
        self._cache.begin_pass(None if everything else self.changes.reshaped)
        existing = None
        if everything or self.changes.membership:
            existing = {each.session_uid for each in bpy.data.objects}
        owners = self._stale_owners(depsgraph, existing)
        self.changes.everything = True  # and so it stays, should this be interrupted
        for reading in self._read(owners, depsgraph):
            self._apply(reading)
        self._cache.end_pass(existing)
        self.world.refit()
        self.changes.clear()
        self.revision = next(_revisions)
        if everything:
            self.build_seconds = time.perf_counter() - started

    def _stale_owners(self, depsgraph: Depsgraph, existing: set[int] | None) -> dict[int, Object]:
        """The visible objects that must be read again. Those no longer visible are dropped."""
        touched = self.changes.touched | {
            uid for uid, name in self.changes.names.items() if self._was_renamed(uid, name)
        }
        stale = touched & self._entries.keys()
        for uid in touched & self._dependants.keys():
            stale |= self._dependants[uid]
        if existing is None and len(stale) <= _FEW and touched <= stale | self._dependants.keys():
            found = {uid: self._entries[uid].reading.address.find() for uid in stale}
            return self._keep_visible(found, depsgraph)

        layer = depsgraph.view_layer
        listed: dict[int, Object | None] = dict.fromkeys(self._entries)
        listed.update((each.session_uid, each) for each in layer.objects if each is not None)
        visible = self._keep_visible(listed, depsgraph)
        if existing is not None:
            stale |= self._bereaved(existing, visible, depsgraph)
        if self.changes.everything:
            return visible
        return {u: owner for u, owner in visible.items() if u in stale or u not in self._entries}

    def _bereaved(
        self, existing: set[int], visible: dict[int, Object], depsgraph: Depsgraph
    ) -> set[int]:
        """The objects that were read from one that has since been deleted."""
        gone = (
            self._dependants.keys() - existing - {each.session_uid for each in bpy.data.collections}
        )
        bereaved = {owner for uid in gone for owner in self._dependants[uid]}
        # Blender 4 crashes on listing Geometry Nodes instances of a deleted object.
        if renew := [visible[uid] for uid in bereaved if visible[uid].modifiers]:
            for owner in renew:
                owner.update_tag(refresh={"DATA"})
            depsgraph.update()
        return bereaved

    def _was_renamed(self, uid: int, name: str) -> bool:
        if uid in self._entries and self._entries[uid].reading.address.name != name:
            return True
        return any(
            self._entries[owner].reading.depends_on[uid] != name
            for owner in self._dependants.get(uid, ())
        )

    def _keep_visible(
        self, objects: dict[int, Object | None], depsgraph: Depsgraph
    ) -> dict[int, Object]:
        layer, visible = depsgraph.view_layer, {}
        for uid, each in objects.items():
            if each is not None and each.visible_get(view_layer=layer) and not is_collider(each):
                visible[uid] = each
            elif uid in self._entries:
                self._drop(uid)
        return visible

    def _read(self, owners: dict[int, Object], depsgraph: Depsgraph) -> list[Reading]:
        instancers = {uid: each for uid, each in owners.items() if may_have_instances(each)}
        readings = read_many(instancers, depsgraph, self._cache) if instancers else []
        plain = (each for uid, each in owners.items() if uid not in instancers)
        return readings + [read_plain(each, depsgraph, self._cache) for each in plain]

    def _apply(self, reading: Reading) -> None:
        """Make an object's bodies match its new reading."""
        uid = reading.address.uid
        old = self._entries.get(uid) or _Entry(Reading(reading.address))
        spare = {
            p.item: (p, body) for p, body in zip(old.reading.placements, old.bodies, strict=True)
        }
        entry = _Entry(reading)
        try:
            for placement in reading.placements:
                entry.bodies.append(self._place(reading.address, placement, spare))
        except InputError as error:
            reading.error = f"'{reading.address.name}' cannot be placed: {error}"
            reading.placements = []
            self._remove(entry.bodies)
            entry.bodies = []
        self._remove([body for _, body in spare.values()])
        self._forget(uid)
        self._entries[uid] = entry
        for source in reading.depends_on:
            self._dependants[source].add(uid)
        if reading.error:
            self._errors[uid] = reading.error
        warning = reading.warning or next(filter(None, (b.warning for b in entry.bodies)), None)
        if warning:
            self._warnings[uid] = warning

    def _place(
        self, owner: Address, placement: Placement, spare: dict[int, tuple[Placement, Body]]
    ) -> Body:
        """The body for a placement: the spare one of that item if it will do, or else a new one."""
        content, matrix = placement.content, in_metres(placement.matrix, self.unit)
        former, body = spare.get(placement.item, (None, None))
        if former is not None and body is not None and _is_same(former.content, content):
            if former.matrix != placement.matrix:
                body.matrix = matrix
            body.name = owner.name
            del spare[placement.item]
        else:
            mesh = content.mesh
            body = self.world.add(
                content.shapes,
                name=owner.name,
                matrix=matrix,
                complex=mesh.at(name=content.source) if mesh and content.source else mesh,
                complexity=content.complexity,
                item=placement.item,
            )
            self._statistics = None
        self._owners[body.id] = owner
        return body

    def _remove(self, bodies: list[Body]) -> None:
        for body in bodies:
            self.world.remove(body)
            del self._owners[body.id]
            self._statistics = None

    def _forget(self, uid: int) -> None:
        entry = self._entries.pop(uid, None)
        for source in entry.reading.depends_on if entry else ():
            self._dependants[source].discard(uid)
            if not self._dependants[source]:
                del self._dependants[source]
        self._warnings.pop(uid, None)
        self._errors.pop(uid, None)

    def _drop(self, uid: int) -> None:
        self._remove(self._entries[uid].bodies)
        self._forget(uid)


_mirrors: dict[tuple[int, str], Mirror] = {}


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


def forget_all() -> None:
    """Let go of every mirror."""
    _mirrors.clear()
