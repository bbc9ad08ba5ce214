"""The names by which Unreal's and Godot's importers know a collider."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_UNREAL_KINDS = {"UBX": "BOX", "USP": "SPHERE", "UCP": "CAPSULE", "UCX": "HULL"}
_UNREAL = re.compile(r"(UBX|USP|UCP|UCX)_.", re.IGNORECASE | re.ASCII | re.DOTALL)
_PREFIX_LENGTH = len("UCX_")
_COPY = re.compile(r"\.\d{3,}\Z")
_NUMBER = re.compile(r"_\d+\Z")

_GODOT_WORDS = "convcolonly|colonly|convcol|col|rigid"
_GODOT = re.compile(
    rf"[-_]({_GODOT_WORDS})[\d\s._]*\Z|\$({_GODOT_WORDS})(?![a-z])", re.IGNORECASE | re.ASCII
)

_NAME_LIMITS = 63, 255
"""Bytes in an object's name: before Blender 5.0, and since."""

_CUT_SHORT = 7
"""Bytes under the limit. Blender drops up to four to make a name unique, and whole characters."""


class GodotName(NamedTuple):
    """What a suffix asks of Godot."""

    stem: str
    """The name without the suffix."""
    kind: str
    """HULL or MESH."""
    is_only: bool
    """Whether the mesh is only a collider, and never shown."""
    is_doubtful: bool
    """Whether the suffix may be a plain word, as in `Wall_col_01`. Godot takes it all the same."""


def godot_name(name: str) -> GodotName | None:
    """Read a suffix as Godot does: in any case, after `-`, `_` or `$`, and before any number."""
    found = _GODOT.search(name)
    if found is None:
        return None
    group = 1 if found[1] else 2
    word = found[group].lower()
    return GodotName(
        name[: found.start()] + name[found.end(group) :],
        "MESH" if word in {"col", "colonly"} else "HULL",
        word.endswith("only"),
        found[0].startswith("_") and word in {"col", "rigid"},
    )


def unreal_kind(name: str) -> str | None:
    """BOX, SPHERE, CAPSULE or HULL, if the name has one of Unreal's prefixes, in any case."""
    found = _UNREAL.match(name)
    return _UNREAL_KINDS[found[1].upper()] if found else None


def _may_be_cut(name: str) -> bool:
    length = len(name.encode(errors="replace"))
    return any(0 <= limit - length <= _CUT_SHORT for limit in _NAME_LIMITS)


def _family(name: str) -> str:
    """What a name has in common with those of its copies."""
    return _COPY.sub("", name).casefold()


class RenderMeshes:
    """The names of some render meshes, to look up by the names of their colliders."""

    def __init__(self, names: Iterable[str]) -> None:
        self._spellings: dict[str, list[str]] = defaultdict(list)
        self._families: dict[str, list[str]] = defaultdict(list)
        for name in sorted(names):
            self._spellings[name.casefold()].append(name)
            self._families[_family(name)].append(name)

    def meant_by(self, collider: str) -> Iterator[str]:
        """Those that a name with Unreal's prefix may mean, each once, the likeliest first.

        `UCX_Wall_01` is the lone collider of `Wall_01` before it is one of `Wall`'s. Blender
        numbers the copies of a mesh and of its collider apart, so any copy may be meant.
        """
        seen = set()
        for name in self._matches(collider):
            if name not in seen:
                seen.add(name)
                yield name

    def _matches(self, collider: str) -> Iterator[str]:
        rest = collider[_PREFIX_LENGTH:]
        whole = _COPY.sub("", rest)
        stems, copy = (whole, _NUMBER.sub("", whole)), rest[len(whole) :]
        for wanted in (*(stem + copy for stem in stems), *stems):
            spellings = self._spellings.get(wanted.casefold(), ())
            yield from sorted(spellings, key=wanted.__ne__)
        for stem in stems:
            yield from self._families.get(_family(stem), ())
        if _may_be_cut(collider):
            # Either the end was lost, or an exporter has shortened the middle to keep its number.
            for start in (whole.removesuffix("_").casefold(), stems[1].casefold()):
                for spelling, names in self._spellings.items():
                    if spelling.startswith(start):
                        yield from names
