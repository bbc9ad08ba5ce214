"""The bodies that stand for a scene's objects, made to match each new reading.

Only a body whose shapes or settings have changed is replaced; the rest are moved, which refits the
tree.
"""

from collections.abc import Iterable

from .. import stock
from ..core import Body, CollisionSettings, InputError, Profile, World
from .changes import Address
from .collision import ProfileValues, resolve
from .reading import Placement, Reading
from .units import in_metres


class SceneBodies:
    """A world, and which of its bodies belong to which object. Objects are known by their ids."""

    def __init__(self, collision: CollisionSettings, unit: float) -> None:
        self.world = World(collision=collision, warn=False)
        self.owners: dict[int, Address] = {}
        """By the id of each body."""
        self.warnings: dict[int, str] = {}
        self.errors: dict[int, str] = {}
        self.moves = self.replacements = 0
        """How often a body has been moved, and how often one has come or gone."""
        self._unit = unit
        self._placed: dict[int, list[tuple[Placement, Body]]] = {}
        self._profiles: dict[str | ProfileValues, Profile | None] = {}
        self._welds: dict[int, int] = {}
        self._anchors: dict[int, Body] = {}
        """Bodies of no shapes, for the objects that have none but are welded into."""

    def of(self, uid: int) -> list[Body]:
        """An object's bodies: its own, and then its instances."""
        anchors = [self._anchors[uid]] if uid in self._anchors else []
        return anchors + [body for _, body in self._placed.get(uid, ())]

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
            self._remove(body for _, body in self._placed.pop(uid, ()))
            self._note(uid, None, None)
        for reading in readings:
            self._apply(reading)
        if reweld:
            self._weld(every)

    def _note(self, uid: int, warning: str | None, error: str | None) -> None:
        for messages, message in ((self.warnings, warning), (self.errors, error)):
            messages.pop(uid, None)
            if message:
                messages[uid] = message

    def _apply(self, reading: Reading) -> None:
        owner, error = reading.address, reading.error
        spare = {each[0].item: each for each in self._placed.get(owner.uid, ())}
        placed: list[tuple[Placement, Body]] = []
        try:
            for placement in reading.placements:
                placed.append((placement, self._place(owner, placement, spare)))  # noqa: PERF401
        except InputError as fault:
            error = f"'{owner.name}' cannot be placed: {fault}"
            self._remove(body for _, body in placed)
            placed = []
        self._remove(body for _, body in spare.values())
        self._placed[owner.uid] = placed
        warning = reading.warning or next(
            filter(None, (self._warning(*each) for each in placed)), None
        )
        self._note(owner.uid, warning, error)

    def _warning(self, placement: Placement, body: Body) -> str | None:
        if self._profiles[placement.content.profile] is None:
            return (
                f"'{body.name}' has the unknown profile '{placement.content.profile}', "
                f"so it is taken as {stock.DEFAULT_PROFILE}"
            )
        return body.warning

    def _profile(self, choice: str | ProfileValues) -> Profile | str:
        if choice not in self._profiles:
            try:
                self._profiles[choice] = resolve(choice, self.world.collision)
            except InputError:
                self._profiles[choice] = None
        return self._profiles[choice] or stock.DEFAULT_PROFILE

    def _place(
        self, owner: Address, placement: Placement, spare: dict[int, tuple[Placement, Body]]
    ) -> Body:
        """The body for a placement: the spare one of that item if it will do, or else a new one."""
        content, matrix = placement.content, in_metres(placement.matrix, self._unit)
        former, body = spare.get(placement.item, (None, None))
        if former is not None and body is not None and former.content.is_same_as(content):
            if former.matrix != placement.matrix or body.name != owner.name:
                body.matrix, body.name = matrix, owner.name
                self.moves += 1
            del spare[placement.item]
        else:
            body = self.world.add(
                content.shapes,
                name=owner.name,
                matrix=matrix,
                profile=self._profile(content.profile),
                material=content.material,
                complex=content.mesh,
                complexity=content.complexity,
                double_sided=content.double_sided,
                item=placement.item,
            )
            self.replacements += 1
        self.owners[body.id] = owner
        return body

    def _remove(self, bodies: Iterable[Body]) -> None:
        for body in bodies:
            self.world.remove(body)
            del self.owners[body.id]
            self.replacements += 1

    def _weld(self, every: dict[int, Reading]) -> None:
        self._welds = {uid: each.welded_to for uid, each in every.items() if each.welded_to}
        parents = set(self._welds.values()) & every.keys()
        bare = {
            uid for uid in parents if not (self._placed[uid] and self._placed[uid][0][1].item < 0)
        }
        self._remove([self._anchors.pop(uid) for uid in self._anchors.keys() - bare])
        for uid in bare:
            anchor = self._anchors[uid] = self._anchors.get(uid) or self.world.add()
            self.owners[anchor.id], anchor.name = every[uid].address, every[uid].address.name
        for uid, parent in self._welds.items():
            for body in self.of(uid) if parent in parents else ():
                body.welded_to = self.of(parent)[0]
        self.moves += 1
