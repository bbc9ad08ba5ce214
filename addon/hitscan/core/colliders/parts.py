"""The parts that a body is made of, and which queries each part answers."""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, get_args

from ...errors import InputError
from ..geometry.shape import PlacedShape
from ..geometry.transforms import IDENTITY, has_zero_scale
from ..settings import MAX_COLLIDERS
from ..voxels.grid import VoxelGrid
from .records import COMPLEX, FALLBACK, SIMPLE

Complexity: TypeAlias = Literal[
    "simple_and_complex", "simple_as_complex", "complex_as_simple", "simple_only", "complex_only"
]
"""The choices of which of a body's shapes answer simple queries, and which complex ones."""


@dataclass(frozen=True, slots=True)
class BodyPart:
    """One shape of a body, with the kinds of query that it answers."""

    placed: PlacedShape
    element: int
    """The shape's index among the body's simple shapes, or among its complex ones."""
    roles: int
    """The bits SIMPLE, COMPLEX and FALLBACK of the queries that it answers; 0 for none."""
    flaw: str | None
    """A message that says why all or some of the shape cannot be hit, or None."""
    double_sided: bool
    """Whether the shape's back faces are hit even by queries that cull them."""

    def snapshot(self) -> "BodyPart":
        """Return the part as it stands: itself, unless its shape is a grid that can be edited."""
        if not isinstance(self.placed.shape, VoxelGrid):
            return self
        return replace(self, placed=replace(self.placed, shape=self.placed.shape.snapshot()))


def require_capacity(count: int) -> None:
    """Raise InputError if `count` placed shapes are more than a world can hold."""
    if count > MAX_COLLIDERS:
        raise InputError(f"a world holds at most {MAX_COLLIDERS:,} placed shapes")


def _has_zero_scale(placed: PlacedShape) -> bool:
    return placed.matrix is not IDENTITY and has_zero_scale(placed.matrix)


def _parts_with_roles(
    shapes: tuple[PlacedShape, ...], roles: int, double_sided: bool
) -> list[BodyPart]:
    """Return a part with `roles` for each shape. One that is empty or has zero scale gets none."""
    parts = []
    for element, placed in enumerate(shapes):
        flaw: str | None
        if _has_zero_scale(placed):
            own_roles, flaw = 0, f"shape {placed.name or element} has zero scale"
        else:
            own_roles, flaw = 0 if placed.shape.is_empty else roles, placed.shape.flaw
        parts.append(BodyPart(placed, element, own_roles, flaw, double_sided))
    return parts


def make_parts(
    simple: tuple[PlacedShape, ...],
    meshes: tuple[PlacedShape, ...],
    complexity: Complexity,
    double_sided: bool,
) -> tuple[BodyPart, ...]:
    """Return a body's parts: its `simple` shapes and then its complex `meshes`, with
    their roles.
    """
    require_capacity(len(simple) + len(meshes))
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
    return (
        *_parts_with_roles(simple, simple_roles, double_sided),
        *_parts_with_roles(meshes, mesh_roles, double_sided),
    )
