"""What a body is made of, and which queries each part answers."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from ...errors import InputError
from ..geometry.shape import PlacedShape
from ..geometry.transforms import IDENTITY, has_zero_scale
from ..settings import MAX_COLLIDERS
from .records import COMPLEX, FALLBACK, SIMPLE

Complexity: TypeAlias = Literal[
    "simple_and_complex", "simple_as_complex", "complex_as_simple", "simple_only", "complex_only"
]


@dataclass(frozen=True, slots=True)
class Part:
    """One shape of a body."""

    placed: PlacedShape
    element: int
    """Its place among the body's simple shapes, or among its complex ones."""
    roles: int
    """The queries that it answers; none if there is nothing to hit."""
    flaw: str | None
    double_sided: bool
    """Whether its back faces are hit even by queries that cull them."""


def require_room(count: int) -> None:
    """Refuse more placed shapes than a world holds."""
    if count > MAX_COLLIDERS:
        raise InputError(f"a world holds at most {MAX_COLLIDERS:,} placed shapes")


def _is_flattened(placed: PlacedShape) -> bool:
    return placed.matrix is not IDENTITY and has_zero_scale(placed.matrix)


def _parts(shapes: tuple[PlacedShape, ...], roles: int, double_sided: bool) -> list[Part]:
    parts = []
    for element, placed in enumerate(shapes):
        flaw: str | None
        if _is_flattened(placed):
            used, flaw = 0, f"shape {placed.name or element} has zero scale"
        else:
            used, flaw = 0 if placed.shape.is_empty else roles, placed.shape.flaw
        parts.append(Part(placed, element, used, flaw, double_sided))
    return parts


def make_parts(
    simple: tuple[PlacedShape, ...],
    meshes: tuple[PlacedShape, ...],
    complexity: Complexity,
    double_sided: bool,
) -> tuple[Part, ...]:
    """The parts of a body with these simple shapes and these complex ones."""
    require_room(len(simple) + len(meshes))
    match complexity:
        case "simple_and_complex":
            simple_roles = SIMPLE if meshes else SIMPLE | COMPLEX
            mesh_roles = COMPLEX if simple else COMPLEX | FALLBACK
        case "simple_as_complex":
            simple_roles, mesh_roles = SIMPLE | COMPLEX, 0 if simple else FALLBACK
        case "complex_as_simple":
            simple_roles, mesh_roles = 0 if meshes else SIMPLE | COMPLEX, SIMPLE | COMPLEX
        case "simple_only":
            simple_roles, mesh_roles = SIMPLE, 0
        case "complex_only":
            simple_roles, mesh_roles = 0, COMPLEX
        case _:
            known = ", ".join(get_args(Complexity))
            raise InputError(f"unknown complexity {complexity!r}; the known ones are {known}")
    return (*_parts(simple, simple_roles, double_sided), *_parts(meshes, mesh_roles, double_sided))
