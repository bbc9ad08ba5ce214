"""Which objects of a scene are dynamic, and which are parts of them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from bpy.types import Object, Scene

from ...core.geometry.transforms import has_zero_scale
from ..assets.grouping import Assets
from ..assets.motion import holder_of, is_baked, is_separate, own_motion
from ..colliders.imported.discovery import compound_of, stand_in_kind
from ..common.arrays import array_of
from ..common.roles import is_collider, settings_of
from ..common.versions import is_editable
from ..sync.mirror import Mirror


class Prop(NamedTuple):
    """One dynamic body."""

    root: Object
    """The object that is moved."""
    members: list[Object]
    """That, and all that go with it."""
    above: int | None
    """The place in the cast of the body that it is a descendant of."""


def _whole(part: Object) -> Object:
    """A collider, a welded object or a part of a compound stands for its parent."""
    settings = settings_of(part)
    is_part = is_collider(part) or compound_of(part) or (settings and settings.weld)
    return _whole(part.parent) if is_part and part.parent else part


def _meant(scene: Scene, mirror: Mirror, chosen: Iterable[Object]) -> set[Object]:
    """An empty that only keeps separate props tidy stands for them, as it does in an export."""
    wanted = {each for each in map(_whole, chosen) if not stand_in_kind(each)}
    empties = [each for each in wanted if each.type == "EMPTY" and not mirror.bodies_of(each)]
    assets = Assets(scene, mirror, "auto") if empties else None
    for empty in empties:
        if len(roots := assets.roots_at(empty)) > 1:
            wanted = (wanted - {empty}) | {each for each in roots if not stand_in_kind(each)}
    return wanted


def _obstacle(root: Object) -> str | None:
    """Why an object cannot be simulated."""
    if not is_editable(root):
        return "it is linked from another file, or was set up by a newer Hitscan"
    if own_motion(root) in {"static", "kinematic"}:
        return f"it is set to be {own_motion(root)}"
    if is_baked(root):
        return "it is baked: press Clear Bake first"
    if has_zero_scale(array_of(root.matrix_world)):
        return "it has a scale of zero"
    holder = holder_of(root)
    return holder and f"{holder} places it: switch that off first"


class Cast:
    """The dynamic bodies, parents first: the chosen objects, or else those that are set to be."""

    def __init__(self, scene: Scene, mirror: Mirror, chosen: Iterable[Object] | None) -> None:
        self.props: list[Prop] = []
        self.warnings: list[str] = []
        self._mirror = mirror
        self._wanted = None if chosen is None else _meant(scene, mirror, chosen)
        self._children: dict[Object | None, list[Object]] = defaultdict(list)
        present = {each for each in scene.objects if not is_collider(each)}
        for each in sorted(present, key=lambda each: each.name_full):
            parent = each.parent
            while parent is not None and parent not in present:
                parent = parent.parent
            self._children[parent].append(each)
        waiting: list[tuple[Object, int | None]] = [(top, None) for top in self._children[None]]
        for member, above in waiting:  # it grows as it is read
            place = self._enter(member, above)
            waiting += [(child, place) for child in self._children[member]]

    def _is_asked_for(self, member: Object, above: int | None) -> bool:
        if above is not None:
            return is_separate(member)
        return own_motion(member) == "dynamic" if self._wanted is None else member in self._wanted

    def _has_bodies(self, root: Object) -> bool:
        below = (child for child in self._children[root] if not is_separate(child))
        return bool(self._mirror.bodies_of(root)) or any(map(self._has_bodies, below))

    def _enter(self, member: Object, above: int | None) -> int | None:
        """Returns the place of the body that an object is, or is part of."""
        if self._is_asked_for(member, above):
            if self._has_bodies(member):
                reason = _obstacle(member)
                if reason is None:
                    self.props.append(Prop(member, [member], above))
                    return len(self.props) - 1
                self.warnings.append(f"'{member.name}' is not simulated: {reason}")
            elif self._wanted is not None and member.type not in {"CAMERA", "LIGHT"}:
                reason = "has no faces and no colliders" if member.visible_get() else "is hidden"
                self.warnings.append(f"'{member.name}' is not simulated: it {reason}")
        if above is not None:
            self.props[above].members.append(member)
        return above
