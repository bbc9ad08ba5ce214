"""Choosing the shapes with which a mirrored body collides in a simulation."""

import numpy as np

from ...core import Body, PhysicalMaterial, PlacedShape, fit_hull
from ...core.colliders.records import FALLBACK, SIMPLE
from ...core.fitting.wireframes import triangulate_shape
from ...core.geometry.shape import MESH
from ...core.geometry.surface import DEFAULT_MATERIAL
from ...core.geometry.transforms import has_zero_scale
from ...core.runtime.arrays import Array
from ...defaults import DEFAULT_MAX_VERTICES


def static_shapes(body: Body) -> list[PlacedShape]:
    """Return the shapes that a static or kinematic body collides with: those simple traces hit."""
    parts = () if has_zero_scale(body.matrix) else body.parts
    return [part.placed for part in parts if part.roles & (SIMPLE | FALLBACK)]


def convex_shapes(shapes: list[PlacedShape] | tuple[PlacedShape, ...]) -> list[PlacedShape]:
    """Return the shapes that a dynamic body can use: convex, not empty, and not scaled to zero."""
    return [
        each
        for each in shapes
        if not (each.shape.kind >= MESH or each.shape.is_empty or has_zero_scale(each.matrix))
    ]


def transformed_shape(placed: PlacedShape, matrix: Array) -> PlacedShape:
    """Return a placed convex shape transformed by `matrix`, with the same name and material."""
    return placed.shape.at(
        matrix=matrix @ placed.matrix, name=placed.name, material=placed.material
    )


def convex_hull_of(placed: PlacedShape) -> PlacedShape:
    """Return a simplified convex hull of a mesh or voxel shape, for a dynamic body to use."""
    vertices, triangles = triangulate_shape(placed.shape)
    hull = fit_hull(vertices[np.unique(triangles)], DEFAULT_MAX_VERTICES)
    return hull.shape.at(matrix=placed.matrix @ hull.matrix, material=placed.material)


def dynamic_shapes(body: Body) -> tuple[list[PlacedShape], bool]:
    """Return (the shapes for simulating a body as dynamic, whether they are fallback hulls).

    They are its convex colliders or, if it has none, a hull around each of its meshes and voxel
    grids.
    """
    solid = static_shapes(body)
    convex = convex_shapes(body.shapes) if solid else []
    return convex or list(map(convex_hull_of, solid)), bool(solid and not convex)


def collider_material(body: Body) -> PhysicalMaterial:
    """Return the physical material that a body's colliders have, or would have once it gets some.

    It is the body's own material if one is set, and otherwise that of its mesh's first slot.
    """
    slots = body.complex[0].slot_materials if body.complex else ()
    return (slots[0] if slots and body.material is DEFAULT_MATERIAL else None) or body.material
