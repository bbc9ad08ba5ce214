"""The shapes by which a mirror's bodies collide in a simulation."""

import numpy as np

from ...core import Body, PhysicalMaterial, PlacedShape, fit_hull
from ...core.colliders.records import FALLBACK, SIMPLE
from ...core.fitting.wireframes import surface_of
from ...core.geometry.shape import MESH
from ...core.geometry.surface import DEFAULT_MATERIAL
from ...core.geometry.transforms import has_zero_scale
from ...core.runtime.arrays import Array
from ...defaults import DEFAULT_VERTICES


def solid_shapes(body: Body) -> list[PlacedShape]:
    """Those of a body that stays, or is animated: what a simple trace hits."""
    parts = () if has_zero_scale(body.matrix) else body.parts
    return [part.placed for part in parts if part.roles & (SIMPLE | FALLBACK)]


def convex_among(shapes: list[PlacedShape] | tuple[PlacedShape, ...]) -> list[PlacedShape]:
    """Those that a dynamic body can have."""
    return [
        each
        for each in shapes
        if not (each.shape.kind >= MESH or each.shape.is_empty or has_zero_scale(each.matrix))
    ]


def moved(placed: PlacedShape, matrix: Array) -> PlacedShape:
    """A convex shape, in the space that a matrix leads to."""
    return placed.shape.at(
        matrix=matrix @ placed.matrix, name=placed.name, material=placed.material
    )


def hull_around(placed: PlacedShape) -> PlacedShape:
    """What a dynamic body takes in place of a mesh or voxels, if it has nothing better."""
    vertices, triangles = surface_of(placed.shape)
    hull = fit_hull(vertices[np.unique(triangles)], DEFAULT_VERTICES)
    return hull.shape.at(matrix=placed.matrix @ hull.matrix, material=placed.material)


def moving_shapes(body: Body) -> tuple[list[PlacedShape], bool]:
    """Those of a dynamic body, and whether they are only the hulls of its meshes."""
    solid = solid_shapes(body)
    convex = convex_among(body.shapes) if solid else []
    return convex or list(map(hull_around, solid)), bool(solid and not convex)


def material_of(body: Body) -> PhysicalMaterial:
    """That of a body's colliders, even of those that it has yet to be given."""
    slots = body.complex[0].slot_materials if body.complex else ()
    return (slots[0] if slots and body.material is DEFAULT_MATERIAL else None) or body.material
