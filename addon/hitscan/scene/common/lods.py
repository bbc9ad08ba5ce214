"""Finding LOD sets: objects named `Rock_LOD0`, `Rock_LOD1` and so on, which show one thing.

Only a set's first level collides, casts shadows and is audited. The lower levels are only exported.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import bpy
from bpy.types import Object, Scene

from ...formats.foreign_names import LodName, parse_lod_name, without_copy_suffix
from .hierarchy import depth_first
from .relations import Relations
from .roles import is_collider

_PLACE_DECIMALS = 3
_LEVEL_TYPES = {"MESH", "CURVE", "SURFACE", "FONT", "META", "EMPTY"}


def _may_be_level(candidate: Object) -> bool:
    return candidate.type in _LEVEL_TYPES and not is_collider(candidate)


def _stem(member: Object) -> str:
    """Return an object's name in lower case, without any `_LOD1` or `.001` at its end."""
    name = parse_lod_name(member.name)
    return (name.stem if name else without_copy_suffix(member.name)).casefold()


def _place(member: Object) -> tuple[float, ...]:
    return tuple(round(each, _PLACE_DECIMALS) for each in member.location[:])


def _copy_suffix(member: Object) -> str:
    return member.name.removeprefix(without_copy_suffix(member.name))


class LodSets:
    """The LOD sets of a scene, and of the collections that it may instance.

    The levels of a set are siblings, or children of the first level. The first level is the one
    with the lowest number. If there is no `Rock_LOD0`, it is a plain `Rock` that is not an empty.
    """

    def __init__(self, scene: Scene) -> None:
        self.lower_levels: dict[Object, list[Object]] = {}
        """The lower levels of each set, in order, by the set's first level."""
        self.first_of: dict[Object, Object] = {}
        """The first level of the set of each lower level, and of each descendant of one."""
        names = ((each, parse_lod_name(each.name)) for each in bpy.data.objects)
        self._names: dict[Object, LodName] = {
            each: name for each, name in names if name and _may_be_level(each)
        }
        self._relations = Relations()
        if self._names:
            for family in self._families(set(scene.objects)):
                self._add_family(family)

    def _level(self, member: Object) -> int:
        """Return the number in an object's `_LOD` suffix, or 0 if it has none."""
        return self._names[member].level if member in self._names else 0

    def _families(self, in_scene: set[Object]) -> Iterator[list[Object]]:
        """Yield each list of objects with one stem and one parent, which may be several sets."""

        def key_of(member: Object) -> tuple[Any, ...]:
            stem, parent = _stem(member), member.parent
            while parent and _stem(parent) == stem and (parent in self._names or parent.data):
                parent = parent.parent
            return stem, parent, member.library, member in in_scene

        families, stems = defaultdict(list), set(map(_stem, self._names))
        for member in self._names:
            families[key_of(member)].append(member)
        numbered = {key for key, own in families.items() if not all(map(self._level, own))}
        for member in bpy.data.objects:
            is_plain = member.data and member not in self._names and _stem(member) in stems
            if is_plain and _may_be_level(member) and (key := key_of(member)) not in numbered:
                families[key].append(member)
        yield from families.values()

    def _add_family(self, family: list[Object]) -> None:
        """Give each lower level to its parent, or else to the first level at its place.

        Any other goes to a set that lacks that level, by preference the one with its `.001` suffix.
        If there is none, it was placed as a prop of its own.
        """
        lowest = min(map(self._level, family))
        firsts = [each for each in family if self._level(each) == lowest]
        by_place: dict[Any, Object] = {k: e for e in firsts[::-1] for k in (e, _place(e))}
        by_suffix = {_copy_suffix(each): each for each in firsts}
        for number in sorted(set(map(self._level, family)) - {lowest}):
            levels = [each for each in family if self._level(each) == number]
            owners = {e: by_place.get(e.parent) or by_place.get(_place(e)) for e in levels}
            taken = set(owners.values())
            lacking = dict.fromkeys(each for each in firsts[::-1] if each not in taken)
            for level in (each for each in levels if owners[each] is None):
                if (first := by_suffix.get(_copy_suffix(level))) in lacking:
                    owners[level] = first
                    del lacking[first]
            for level, owner in owners.items():
                if first := owner or (lacking.popitem()[0] if lacking else None):
                    self.lower_levels.setdefault(first, []).append(level)
                    members = depth_first([level], self._relations.children)
                    self.first_of |= dict.fromkeys(members, first)

    def levels_of(self, first: Object) -> list[list[Object]]:
        """Return the objects of each level of a set, in order: the level and its descendants."""
        levels: dict[int, list[Object]] = defaultdict(list)
        tops = {first, *self.lower_levels[first]}

        def own_children(member: Object) -> list[Object]:
            return [each for each in self._relations.children(member) if each not in tops]

        for level in (first, *self.lower_levels[first]):
            levels[self._level(level)] += depth_first([level], own_children)
        return [*levels.values()]
