"""Updating a world's bodies to match new snapshots of a scene's objects.

A body is replaced only if its shapes or settings have changed. The others are moved, which only
refits the tree.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from ... import stock
from ...core import Body, CollisionSettings, InputError, Profile, World
from ...core.colliders.body import NO_ITEM
from ...core.geometry.transforms import has_zero_scale, zero_scale_mask
from ...steps import Steps, with_status
from ..channels.conversion import ProfileValues, resolve_profile
from ..common.changes import ObjectRef
from .contents import BodyContent
from .reading import BodyPlacements, ObjectSnapshot

_ContentComparison: TypeAlias = Callable[[BodyContent, BodyContent], bool]

_MIN_BATCH = 4
"""The number of bodies from which the world's batch calls are faster than single calls."""


def _warning_for_artists(body: Body) -> str | None:
    """Return a body's warning, unless all that it lacks is triangles with no area among others."""
    flawed = [part for part in body.parts if part.flaw]
    is_harmless = flawed and all(
        part.flaw == part.placed.shape.flaw and not part.placed.shape.is_empty for part in flawed
    )
    return None if is_harmless and not has_zero_scale(body.matrix) else body.warning


class SceneBodies:
    """A core `World`, with a record of which bodies represent which object, by `session_uid`."""

    def __init__(self, collision: CollisionSettings, unit: float) -> None:
        self.world = World(collision=collision, warn=False)
        self.owners: dict[int, ObjectRef] = {}
        """The object that each body represents, by the body's id."""
        self.warnings: dict[int, str] = {}
        self.errors: dict[int, str] = {}
        self.moves = self.replacements = 0
        """Counters that rise when bodies are moved, and when bodies are added or removed."""
        self._to_metres = np.array([[unit], [unit], [unit], [1.0]])
        self._placed: dict[int, tuple[BodyPlacements, list[Body]]] = {}
        self._profiles: dict[str | ProfileValues, Profile | None] = {}
        self._welds: dict[int, int] = {}
        self._anchors: dict[int, Body] = {}
        """Shapeless bodies for objects that have none of their own, but have welded children."""

    def bodies_of(self, uid: int) -> list[Body]:
        """Return the bodies of the object with this `session_uid`: its own, then its instances."""
        anchors = [self._anchors[uid]] if uid in self._anchors else []
        return anchors + self._placed[uid][1] if uid in self._placed else anchors

    def update(
        self,
        snapshots: list[ObjectSnapshot],
        hidden: list[int],
        all_snapshots: dict[int, ObjectSnapshot],
    ) -> Steps[None]:
        """Update the bodies to match new `snapshots`, and remove those of the `hidden` objects.

        `all_snapshots` holds the current snapshot of every visible object, by `session_uid`.
        """
        changed = {*hidden, *(snapshot.ref.uid for snapshot in snapshots)}
        reweld = any(snapshot.welded_to for snapshot in snapshots) or not changed.isdisjoint(
            [*self._welds, *self._welds.values()]
        )
        # Unweld first, or moving a parent would also move children that are already updated.
        if reweld:
            for uid in self._welds:
                for body in self.bodies_of(uid):
                    body.welded_to = None
        for uid in hidden:
            self._remove(self._placed.pop(uid)[1] if uid in self._placed else ())
            self._set_messages(uid, None, None)
        is_same = functools.cache(BodyContent.is_same_as)
        for status, snapshot in with_status("Placing shapes", snapshots):
            yield status
            self._apply(snapshot, is_same)
        if reweld:
            self._weld(all_snapshots)

    def _set_messages(self, uid: int, warning: str | None, error: str | None) -> None:
        """Replace an object's warning and error. None clears one."""
        for messages, message in ((self.warnings, warning), (self.errors, error)):
            messages.pop(uid, None)
            if message:
                messages[uid] = message

    def _apply(self, snapshot: ObjectSnapshot, is_same: _ContentComparison) -> None:
        """Make one object's bodies match its snapshot, reusing those whose content is unchanged."""
        owner, new, error = snapshot.ref, snapshot.placements, snapshot.error
        old, old_bodies = self._placed.get(owner.uid) or (BodyPlacements(), [])
        bodies: list[Any] = [None] * len(new.items)
        try:
            if old_bodies:
                self._reuse(owner, new, bodies, old, old_bodies, is_same)
            self._add_missing(owner, new, bodies)
        except InputError as cause:
            error = f"'{owner.name}' cannot be placed: {cause}"
            self._remove(filter(None, bodies))
            new, bodies = BodyPlacements(), []
        self._remove(filter(None, old_bodies))
        self._placed[owner.uid] = new, bodies
        self._set_messages(owner.uid, snapshot.warning or self._first_warning(new, bodies), error)

    def _reuse(
        self,
        owner: ObjectRef,
        new: BodyPlacements,
        bodies: list[Any],
        old: BodyPlacements,
        old_bodies: list[Any],
        is_same: _ContentComparison,
    ) -> None:
        """Transfer each body whose content is unchanged from `old_bodies` to `bodies`, and move it.

        `old_bodies` matches `old`, and `bodies` matches `new`. A transferred body leaves None
        behind.
        """
        shift = new.items.start - old.items.start
        shared = range(max(-shift, 0), min(len(bodies), len(old_bodies) - shift))
        kept = [
            index for index in shared if is_same(new.contents[index], old.contents[index + shift])
        ]
        for index in kept:
            bodies[index], old_bodies[index + shift] = old_bodies[index + shift], None
        if kept and self.owners[bodies[kept[0]].id] != owner:
            for index in kept:
                bodies[index].name, self.owners[bodies[index].id] = owner.name, owner
            self.moves += 1
        if new.matrices.tobytes() == old.matrices.tobytes() and not shift:
            return
        if len(kept) < _MIN_BATCH:
            for index in kept:
                bodies[index].matrix = new.matrices[index] * self._to_metres
        else:
            self.world.move([bodies[index] for index in kept], new.matrices[kept] * self._to_metres)
        self.moves += 1

    def _add_missing(self, owner: ObjectRef, new: BodyPlacements, bodies: list[Any]) -> None:
        """Create a body for each None in `bodies`, in batches of equal content."""
        groups: dict[BodyContent, list[int]] = defaultdict(list)
        for index, content in enumerate(new.contents):
            if bodies[index] is None:
                groups[content].append(index)
        for content, indices in groups.items():
            for index, body in zip(
                indices, self._add_bodies(owner, content, new, indices), strict=True
            ):
                bodies[index], self.owners[body.id] = body, owner
            self.replacements += 1

    def _add_bodies(
        self, owner: ObjectRef, content: BodyContent, new: BodyPlacements, indices: list[int]
    ) -> Iterable[Body]:
        """Add and return a body made of `content` for each of the placements at `indices`."""
        options: dict[str, Any] = {
            "name": owner.name,
            "profile": self._resolve_profile(content.profile),
            "material": content.material,
            "complex": content.mesh,
            "complexity": content.complexity,
            "double_sided": content.double_sided,
        }
        if len(indices) < _MIN_BATCH:
            return (
                self.world.add(
                    content.shapes,
                    matrix=new.matrices[index] * self._to_metres,
                    item=new.items[index],
                    **options,
                )
                for index in indices
            )
        matrices = new.matrices[indices] * self._to_metres
        items = np.add(indices, new.items.start)
        return self.world.add_instances(content.shapes, matrices, items=items, **options)

    def _first_warning(self, placements: BodyPlacements, bodies: list[Body]) -> str | None:
        """Return the first warning about an object's bodies, or None.

        Bodies of the same content differ only in whether their scale is zero, so one of each is
        checked.
        """
        samples = dict(zip(placements.contents, bodies, strict=True))
        for content, body in samples.items():
            if self._profiles[content.profile] is None:
                return (
                    f"'{body.name}' has the unknown profile '{content.profile}', "
                    f"so it is taken as {stock.DEFAULT_PROFILE}"
                )
        suspects = [*samples.values()]
        if len(samples) < len(bodies):
            zero_scaled = np.flatnonzero(zero_scale_mask(placements.matrices * self._to_metres))
            suspects += [bodies[index] for index in zero_scaled[:1]]
        return next(filter(None, map(_warning_for_artists, suspects)), None)

    def _resolve_profile(self, choice: str | ProfileValues) -> Profile | str:
        """Return the profile for a choice, or the default profile's name if it is unknown."""
        if choice not in self._profiles:
            try:
                self._profiles[choice] = resolve_profile(choice, self.world.collision)
            except InputError:
                self._profiles[choice] = None
        return self._profiles[choice] or stock.DEFAULT_PROFILE

    def _remove(self, bodies: Iterable[Body]) -> None:
        if removed := list(bodies):
            self.world.remove(*removed)
            for body in removed:
                del self.owners[body.id]
            self.replacements += 1

    def _weld(self, all_snapshots: dict[int, ObjectSnapshot]) -> None:
        """Weld each welded object's bodies to its parent's, adding anchor bodies where needed."""
        self._welds = {uid: each.welded_to for uid, each in all_snapshots.items() if each.welded_to}
        parents = set(self._welds.values()) & all_snapshots.keys()
        without_body = {uid for uid in parents if NO_ITEM not in self._placed[uid][0].items}
        self._remove([self._anchors.pop(uid) for uid in self._anchors.keys() - without_body])
        for uid in without_body:
            anchor = self._anchors[uid] = self._anchors.get(uid) or self.world.add()
            self.owners[anchor.id] = all_snapshots[uid].ref
            anchor.name = all_snapshots[uid].ref.name
        for uid, parent in self._welds.items():
            for body in self.bodies_of(uid) if parent in parents else ():
                body.welded_to = self.bodies_of(parent)[0]
        self.moves += 1
