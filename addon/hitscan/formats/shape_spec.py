"""A trace's shape in a few characters, such as `capsule:0.34,0.88`."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

from ..errors import InputError
from . import cells
from .messages import located, shown

ShapeKind: TypeAlias = Literal["line", "sphere", "box", "capsule"]

_FORMS: dict[ShapeKind, tuple[int, str]] = {
    "line": (0, "line, with no size"),
    "sphere": (1, "sphere:R, with its radius"),
    "box": (3, "box:X,Y,Z, with its half extents"),
    "capsule": (2, "capsule:R,H, with its radius and its half-height to the tip"),
}
_KIND_AND_SIZES = re.compile(r"([a-z]*)\s*[:=]?(.*)", re.DOTALL)
_TIMES = re.compile("[x\u00d7]")


@dataclass(frozen=True)
class ShapeSpec:
    """The shape that a trace sweeps."""

    kind: ShapeKind
    sizes: tuple[float, ...] = ()
    """Metres: a sphere's radius, a box's half extents, or a capsule's radius and half-height."""


def parse_shape(text: str) -> ShapeSpec:
    """Read `line`, `sphere:R`, `box:X,Y,Z` or `capsule:R,H`."""
    with located(f"the shape {shown(text)}", " "):
        parts = _KIND_AND_SIZES.fullmatch(text.strip().casefold())
        for kind in _FORMS:
            if parts and parts[1] == kind:
                return ShapeSpec(kind, _sizes(kind, parts[2]))
        raise InputError("is unknown; write line, sphere:R, box:X,Y,Z or capsule:R,H")


def _sizes(kind: ShapeKind, text: str) -> tuple[float, ...]:
    count, form = _FORMS[kind]
    parts = cells.split_numbers(_TIMES.sub(";", text))
    if count == 1 and len(parts) == 2 and ",".join(parts) in text:
        parts = [",".join(parts)]  # a lone size has no separator, so this is a decimal comma
    if len(parts) != count:
        raise InputError(f"has the wrong number of sizes; write {form}")
    mark = cells.decimal_mark(parts)
    with located("has a bad size"):
        sizes = tuple(cells.number(part, mark) for part in parts)
    if any(size < 0 for size in sizes):
        raise InputError("has a negative size; write 0 or more")
    if kind == "capsule" and sizes[1] < sizes[0]:
        raise InputError(f"has a half-height less than its radius; write {form}")
    return sizes
