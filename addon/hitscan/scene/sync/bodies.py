"""The bodies that stand for a scene's objects, made to match each new reading.

Only a body whose shapes or settings have changed is replaced; the rest are moved, which refits the
tree.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from ... import stock
from ...core import Body, CollisionSettings, InputError, Profile, World
from ...core.colliders.body import NO_ITEM
from ...core.geometry.transforms import have_zero_scale
from ..channels.collision import ProfileValues, resolve
from ..common.changes import Address
from .contents import Content
from .reading import Placements, Reading

_Comparison: TypeAlias = Callable[[Content, Content], bool]

_FEW = 4
"""Bodies. For fewer, the world's calls for one are faster than those for many."""


class SceneBodies:
    """A world, and which of its bodies belong to which object. Objects are known by their ids."""

    def __init__(self, collision: CollisionSettings, unit: float) -> None:
        self.world = World(collision=collision, warn=False)
        self.owners: dict[int, Address] = {}
        """By the id of each body."""
        self.warnings: dict[int, str] = {}
        self.errors: dict[int, str] = {}
        self.moves = self.replacements = 0
        """How often bodies have been moved, and how often any have come or gone."""
        self._to_metres = np.array([[unit], [unit], [unit], [1.0]])
        self._placed: dict[int, tuple[Placements, list[Body]]] = {}
        self._profiles: dict[str | ProfileValues, Profile | None] = {}
        self._welds: dict[int, int] = {}
        self._anchors: dict[int, Body] = {}
        """Bodies of no shapes, for the objects that have none but are welded into."""

    def of(self, uid: int) -> list[Body]:
        """An object's bodies: its own, and then its instances."""
        anchors = [self._anchors[uid]] if uid in self._anchors else []
        return anchors + self._placed[uid][1] if uid in self._placed else anchors

    def match(self, readings: list[Reading], hidden: list[int], every: dict[int, Reading]) -> None:
        """Follow some new readings, and drop some objects. `every` holds all present readings."""
        changed = {*hidden, *(reading.address.uid for reading in readings)}
        reweld = any(reading.welded_to for reading in readings) or not changed.isdisjoint(
            [*self._welds, *self._welds.values()]
        )
        if reweld:  # or a parent's move would carry along the children that were read before it
            for uid in self._welds:
                for body in self.of(uid):
                    body.welded_to = None
        for uid in hidden:
            self._remove(self._placed.pop(uid)[1] if uid in self._placed else ())
            self._note(uid, None, None)
        is_same = functools.cache(Content.is_same_as)
        for reading in readings:
            self._apply(reading, is_same)
        if reweld:
            self._weld(every)

    def _note(self, uid: int, warning: str | None, error: str | None) -> None:
        for messages, message in ((self.warnings, warning), (self.errors, error)):
            messages.pop(uid, None)
            if message:
                messages[uid] = message

    def _apply(self, reading: Reading, is_same: _Comparison) -> None:
        owner, wanted, error = reading.address, reading.placements, reading.error
        former, spare = self._placed.get(owner.uid) or (Placements(), [])
        bodies: list[Any] = [None] * len(wanted.items)
        try:
            if spare:
                self._reuse(owner, wanted, bodies, former, spare, is_same)
            self._add_missing(owner, wanted, bodies)
        except InputError as fault:
            error = f"'{owner.name}' cannot be placed: {fault}"
            self._remove(filter(None, bodies))
            wanted, bodies = Placements(), []
        self._remove(filter(None, spare))
        self._placed[owner.uid] = wanted, bodies
        self._note(owner.uid, reading.warning or self._warning(wanted, bodies), error)

    def _reuse(
        self,
        owner: Address,
        wanted: Placements,
        bodies: list[Any],
        former: Placements,
        spare: list[Any],
        is_same: _Comparison,
    ) -> None:
        """Take from `spare` into `bodies` each that is made of what its item needs, and move it."""
        shift = wanted.items.start - former.items.start
        both = range(max(-shift, 0), min(len(bodies), len(spare) - shift))
        kept = [at for at in both if is_same(wanted.contents[at], former.contents[at + shift])]
        for at in kept:
            bodies[at], spare[at + shift] = spare[at + shift], None
        if kept and self.owners[bodies[kept[0]].id] != owner:
            for at in kept:
                bodies[at].name, self.owners[bodies[at].id] = owner.name, owner
            self.moves += 1
        if wanted.matrices.tobytes() == former.matrices.tobytes() and not shift:
            return
        if len(kept) < _FEW:
            for at in kept:
                bodies[at].matrix = wanted.matrices[at] * self._to_metres
        else:
            self.world.move([bodies[at] for at in kept], wanted.matrices[kept] * self._to_metres)
        self.moves += 1

    def _add_missing(self, owner: Address, wanted: Placements, bodies: list[Any]) -> None:
        groups: dict[Content, list[int]] = defaultdict(list)
        for at, content in enumerate(wanted.contents):
            if bodies[at] is None:
                groups[content].append(at)
        for content, places in groups.items():
            for at, body in zip(places, self._made(owner, content, wanted, places), strict=True):
                bodies[at], self.owners[body.id] = body, owner
            self.replacements += 1

    def _made(
        self, owner: Address, content: Content, wanted: Placements, places: list[int]
    ) -> Iterable[Body]:
        options: dict[str, Any] = {
            "name": owner.name,
            "profile": self._profile(content.profile),
            "material": content.material,
            "complex": content.mesh,
            "complexity": content.complexity,
            "double_sided": content.double_sided,
        }
        if len(places) < _FEW:
            return (
                self.world.add(
                    content.shapes,
                    matrix=wanted.matrices[at] * self._to_metres,
                    item=wanted.items[at],
                    **options,
                )
                for at in places
            )
        matrices = wanted.matrices[places] * self._to_metres
        items = np.add(places, wanted.items.start)
        return self.world.add_instances(content.shapes, matrices, items=items, **options)

    def _warning(self, placements: Placements, bodies: list[Body]) -> str | None:
        """Bodies of one content differ only in whether they are scaled to nothing."""
        samples = dict(zip(placements.contents, bodies, strict=True))
        for content, body in samples.items():
            if self._profiles[content.profile] is None:
                return (
                    f"'{body.name}' has the unknown profile '{content.profile}', "
                    f"so it is taken as {stock.DEFAULT_PROFILE}"
                )
        suspects = [*samples.values()]
        if len(samples) < len(bodies):
            flat = np.flatnonzero(have_zero_scale(placements.matrices * self._to_metres))
            suspects += [bodies[at] for at in flat[:1]]
        return next(filter(None, (each.warning for each in suspects)), None)

    def _profile(self, choice: str | ProfileValues) -> Profile | str:
        if choice not in self._profiles:
            try:
                self._profiles[choice] = resolve(choice, self.world.collision)
            except InputError:
                self._profiles[choice] = None
        return self._profiles[choice] or stock.DEFAULT_PROFILE

    def _remove(self, bodies: Iterable[Body]) -> None:
        if leaving := list(bodies):
            self.world.remove(*leaving)
            for body in leaving:
                del self.owners[body.id]
            self.replacements += 1

    def _weld(self, every: dict[int, Reading]) -> None:
        self._welds = {uid: each.welded_to for uid, each in every.items() if each.welded_to}
        parents = set(self._welds.values()) & every.keys()
        bare = {uid for uid in parents if NO_ITEM not in self._placed[uid][0].items}
        self._remove([self._anchors.pop(uid) for uid in self._anchors.keys() - bare])
        for uid in bare:
            anchor = self._anchors[uid] = self._anchors.get(uid) or self.world.add()
            self.owners[anchor.id], anchor.name = every[uid].address, every[uid].address.name
        for uid, parent in self._welds.items():
            for body in self.of(uid) if parent in parents else ():
                body.welded_to = self.of(parent)[0]
        self.moves += 1
