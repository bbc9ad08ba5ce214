"""The naming conventions by which Unreal's and Godot's importers recognise a collider, a level
of detail or a socket.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_UNREAL_KINDS = {"UBX": "BOX", "USP": "SPHERE", "UCP": "CAPSULE", "UCX": "HULL"}
_UNREAL = re.compile(r"(UBX|USP|UCP|UCX)_.", re.IGNORECASE | re.ASCII | re.DOTALL)
_PREFIX_LENGTH = len("UCX_")
_COPY_SUFFIX = re.compile(r"\.\d{3,}\Z")
_NUMBER_SUFFIX = re.compile(r"_\d+\Z")

_LOD = re.compile(r"(.+)_LOD(\d{1,2})(\.\d{3,})?", re.IGNORECASE | re.ASCII | re.DOTALL)

SOCKET_PREFIX = "SOCKET_"
"""What the name of an empty begins with, for Unreal to import it as a socket."""

_GODOT_WORDS = "convcolonly|colonly|convcol|col|rigid"
_GODOT = re.compile(
    rf"[-_]({_GODOT_WORDS})[\d\s._]*\Z|\$({_GODOT_WORDS})(?![a-z])", re.IGNORECASE | re.ASCII
)

_NAME_LIMITS = 63, 255
"""The most bytes that an object's name can have: before Blender 5.0, and since."""

_TRUNCATION_SLACK = 7
"""How many bytes under the limit a truncated name may be.

Blender drops up to four to make a name unique, and only whole characters.
"""


class GodotSuffix(NamedTuple):
    """The meaning of a Godot import suffix, such as `-convcolonly`, in an object's name."""

    stem: str
    """The object's name without the suffix."""
    kind: str
    """The kind of collider that Godot makes: "HULL" or "MESH"."""
    is_collision_only: bool
    """Whether the mesh is only a collider, and is never rendered."""
    is_ambiguous: bool
    """Whether the suffix may be meant as a plain word, as in `Wall_col_01`.

    Godot acts on it all the same.
    """


def parse_godot_suffix(name: str) -> GodotSuffix | None:
    """Return the meaning of the Godot collision suffix in a name, or None if it has none.

    As in Godot, the suffix may be in any letter case, after `-`, `_` or `$`, and before a number.
    """
    found = _GODOT.search(name)
    if found is None:
        return None
    group = 1 if found[1] else 2
    word = found[group].lower()
    return GodotSuffix(
        name[: found.start()] + name[found.end(group) :],
        "MESH" if word in {"col", "colonly"} else "HULL",
        word.endswith("only"),
        found[0].startswith("_") and word in {"col", "rigid"},
    )


def unreal_collider_kind(name: str) -> str | None:
    """Return "BOX", "SPHERE", "CAPSULE" or "HULL" if a name has an Unreal collider prefix such as
    `UCX_`, in any letter case, or else None.
    """
    found = _UNREAL.match(name)
    return _UNREAL_KINDS[found[1].upper()] if found else None


def _may_be_truncated(name: str) -> bool:
    """Return whether a name is so near Blender's length limit that Blender may have
    shortened it.
    """
    length = len(name.encode(errors="replace"))
    return any(0 <= limit - length <= _TRUNCATION_SLACK for limit in _NAME_LIMITS)


def without_copy_suffix(name: str) -> str:
    """Return a name without the `.001` that Blender gives to a copy."""
    return _COPY_SUFFIX.sub("", name)


class LodName(NamedTuple):
    """The parts of a name such as `Rock_LOD1.002`: "Rock", 1 and ".002"."""

    stem: str
    level: int
    copy_suffix: str


def parse_lod_name(name: str) -> LodName | None:
    """Return the parts of the name of a level of detail, or None for any other name.

    A collider's name, such as `UCX_Rock_LOD0`, is not that of a level.
    """
    found = _LOD.fullmatch(name)
    if found is None or unreal_collider_kind(name):
        return None
    return LodName(found[1], int(found[2]), found[3] or "")


def _base_name(name: str) -> str:
    """Return a name in lower case without its `.001` suffix, so that all copies of an object have
    the same one.
    """
    return without_copy_suffix(name).casefold()


class RenderMeshIndex:
    """An index of render meshes' names, for finding the mesh that an Unreal-style collider name
    refers to.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._by_folded_name: dict[str, list[str]] = defaultdict(list)
        self._by_base_name: dict[str, list[str]] = defaultdict(list)
        for name in sorted(names):
            self._by_folded_name[name.casefold()].append(name)
            self._by_base_name[_base_name(name)].append(name)
            if (lod := parse_lod_name(name)) and lod.level == 0:  # `UCX_Rock` is for `Rock_LOD0`
                self._by_folded_name[(lod.stem + lod.copy_suffix).casefold()].append(name)

    def candidates_for(self, collider: str) -> Iterator[str]:
        """Yield the names of the meshes that a collider named like `UCX_Wall_01` may belong to,
        each once, the likeliest first.

        `UCX_Wall_01` is more likely the only collider of `Wall_01` than one of several of `Wall`.
        Blender numbers the copies of a mesh and of its collider independently, so any copy may be
        meant.
        """
        seen = set()
        for name in self._matches(collider):
            if name not in seen:
                seen.add(name)
                yield name

    def _matches(self, collider: str) -> Iterator[str]:
        """Yield the names of the meshes that a collider's name may refer to, the likeliest first,
        with repeats.
        """
        rest = collider[_PREFIX_LENGTH:]
        whole = without_copy_suffix(rest)
        stems, copy = (whole, _NUMBER_SUFFIX.sub("", whole)), rest[len(whole) :]
        for wanted in (*(stem + copy for stem in stems), *stems):
            spellings = self._by_folded_name.get(wanted.casefold(), ())
            yield from sorted(spellings, key=wanted.__ne__)
        for stem in stems:
            yield from self._by_base_name.get(_base_name(stem), ())
        if _may_be_truncated(collider):
            # Either the end was lost, or an exporter has shortened the middle to keep its number.
            for start in (whole.removesuffix("_").casefold(), stems[1].casefold()):
                for spelling, names in self._by_folded_name.items():
                    if spelling.startswith(start):
                        yield from names
