"""Parsing the short text that gives a trace's shape, such as `capsule:0.34,0.88`."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

from ..errors import InputError
from . import cells
from .messages import error_context, format_value

ShapeKind: TypeAlias = Literal["line", "sphere", "box", "capsule"]

_FORMS: dict[ShapeKind, tuple[int, str]] = {
    "line": (0, "line, with no size"),
    "sphere": (1, "sphere:R, with its radius"),
    "box": (3, "box:X,Y,Z, with its half extents"),
    "capsule": (2, "capsule:R,H, with its radius and its half-height to the tip"),
}
"""For each kind of shape, how many sizes it takes and how an error message describes its syntax."""
_KIND_AND_SIZES = re.compile(r"([a-z]*)\s*[:=]?(.*)", re.DOTALL)
_TIMES = re.compile("[x\u00d7]")


@dataclass(frozen=True)
class ShapeSpec:
    """The kind and the sizes of the shape that a trace sweeps."""

    kind: ShapeKind
    sizes: tuple[float, ...] = ()
    """The sizes in metres: a sphere's radius, a box's half extents, or a capsule's radius and
    half-height to its tip.
    """


def parse_shape(text: str) -> ShapeSpec:
    """Parse `line`, `sphere:R`, `box:X,Y,Z` or `capsule:R,H`. Anything else raises `InputError`."""
    with error_context(f"the shape {format_value(text)}", " "):
        parts = _KIND_AND_SIZES.fullmatch(text.strip().casefold())
        for kind in _FORMS:
            if parts and parts[1] == kind:
                return ShapeSpec(kind, _parse_sizes(kind, parts[2]))
        raise InputError("is unknown; write line, sphere:R, box:X,Y,Z or capsule:R,H")


def _parse_sizes(kind: ShapeKind, text: str) -> tuple[float, ...]:
    """Parse and validate the sizes that follow the kind of a shape, in metres."""
    count, form = _FORMS[kind]
    parts = cells.split_numbers(_TIMES.sub(";", text))
    if count == 1 and len(parts) == 2 and ",".join(parts) in text:
        parts = [",".join(parts)]  # a lone size has no separator, so this is a decimal comma
    if len(parts) != count:
        raise InputError(f"has the wrong number of sizes; write {form}")
    mark = cells.infer_decimal_mark(parts)
    with error_context("has a bad size"):
        sizes = tuple(cells.parse_number(part, mark) for part in parts)
    if any(size < 0 for size in sizes):
        raise InputError("has a negative size; write 0 or more")
    if kind == "capsule" and sizes[1] < sizes[0]:
        raise InputError(f"has a half-height less than its radius; write {form}")
    return sizes
