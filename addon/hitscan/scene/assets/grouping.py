"""Which objects make up which asset.

A prop and all below it is one asset. An empty above props may be the root of one prop, or may only
keep a scene tidy. Nothing in a file says which, but the parts of one prop touch.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from bpy.types import Object, Scene

from ...core import Body
from ...core.geometry.convex import CUBE_CORNERS
from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from ...formats.export.settings import TOUCHING_GAP
from ..common.armatures import armature_of
from ..sync.mirror import Mirror
from .motion import own_motion


def _top(member: Object) -> Object:
    return _top(member.parent) if member.parent else member


def _parent(member: Object) -> Object | None:
    """A skinned mesh belongs to its armature, even if it is not its child."""
    if member.parent or not (armature := armature_of(member)):
        return member.parent
    return None if armature_of(_top(armature)) else armature


def _bounds(bodies: Iterable[Body]) -> Array:
    """The lowest and the highest corner of each shape, (n, 2, 3)."""
    corners = [
        transform_points(
            body.matrix @ part.placed.matrix, np.where(CUBE_CORNERS < 0, *part.placed.shape.bounds)
        )
        for body in bodies
        for part in body.parts
        if not part.placed.shape.is_empty
    ]
    return np.reshape([(each.min(axis=0), each.max(axis=0)) for each in corners], (-1, 2, 3))


def _all_touch(boxes: Array) -> bool:
    """Whether boxes form one cluster."""
    reached, rest = list(boxes[:1]), boxes[1:]
    for low, high in reached:  # it grows as it is read
        near = (np.maximum(rest[:, 0] - high, low - rest[:, 1]) <= TOUCHING_GAP).all(axis=1)
        reached += list(rest[near])
        rest = rest[~near]
    return not len(rest)


class Assets:
    """A scene's assets, each known by its root. `empties` is "auto", "asset" or "group"."""

    def __init__(self, scene: Scene, mirror: Mirror, empties: str) -> None:
        self._mirror, self._empties = mirror, empties
        self._children: dict[Object | None, list[Object]] = defaultdict(list)
        listed: set[Object] = set()
        for prop in filter(self._is_prop, scene.objects):
            member = prop
            while member is not None and member not in listed:
                listed.add(member)
                self._children[_parent(member)].append(member)
                member = _parent(member)
        for siblings in self._children.values():
            siblings.sort(key=lambda each: each.name_full)

    def _is_prop(self, member: Object) -> bool:
        return bool(self._mirror.bodies_of(member) or self._mirror.problem_with(member))

    def children(self, member: Object | None) -> list[Object]:
        """Those that are props or lead to any: no lights, cameras, traces or colliders."""
        return self._children.get(member, [])

    def members(self, root: Object) -> list[Object]:
        """An object, and all that are exported with it."""
        members = [root]
        for member in members:  # it grows as it is read
            members += self.children(member)
        return members

    @cached_property
    def roots(self) -> list[Object]:
        """Every asset."""
        return [root for top in self.children(None) for root in self.roots_at(top)]

    def roots_at(self, member: Object) -> list[Object]:
        """The assets that an object would be, or be above, if it had no parent."""
        is_whole = member.type == "ARMATURE" or own_motion(member) == "dynamic"
        if self._is_prop(member) or is_whole or self._empties == "asset":
            return [member]
        below = [root for child in self.children(member) for root in self.roots_at(child)]
        if self._empties == "auto" and len(below) > 1 and self._are_one_prop(below):
            return [member]
        return below

    def _are_one_prop(self, roots: list[Object]) -> bool:
        bodies = (
            [b for m in self.members(each) for b in self._mirror.bodies_of(m)] for each in roots
        )
        boxes = [
            (each[:, 0].min(axis=0), each[:, 1].max(axis=0))
            for each in map(_bounds, bodies)
            if len(each)
        ]
        return _all_touch(np.reshape(boxes, (-1, 2, 3)))

    @cached_property
    def _root_of(self) -> dict[Object, Object]:
        return {member: root for root in self.roots for member in self.members(root)}

    def roots_of(self, chosen: Object) -> list[Object]:
        """The asset that an object is in, or else those that are below it."""
        above: Object | None = chosen
        while above is not None and above not in self._root_of:
            above = _parent(above)
        found = [above] if above is not None else self.members(chosen)
        return list(dict.fromkeys(self._root_of[each] for each in found if each in self._root_of))
