"""The surfaces that colliders are drawn as, and joining many placed ones into one vertex array."""

import functools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....core import Box, Capsule, Cylinder, Hull, Shape, Sphere
from ....core.fitting.editing.capsules import rounded_capsules
from ....core.fitting.wireframes import triangulate_shape, wireframe
from ....core.geometry.edges import triangle_edges
from ....core.geometry.transforms import zero_scale_mask
from ....core.runtime.arrays import Array
from ....scene.colliders.objects import kind_of
from ....scene.properties import SHAPES

_CACHED_SURFACES = 4096
_KIND_NUMBERS = {name: number for name, *_, number in SHAPES}


@dataclass(frozen=True, eq=False, slots=True)
class Surface:
    """The triangles that all the colliders of one shape share."""

    kind: str
    vertices: Array
    triangles: Array
    polygons: list[list[int]] | None = None
    """The faces of a primitive's wireframe. Any other shape's faces are its triangles."""

    @classmethod
    def of(cls, shape: Shape) -> "Surface":
        """Return the surface of a convex shape."""
        polygons = None if isinstance(shape, Hull) else wireframe(shape).faces
        return cls(kind_of(shape), *triangulate_shape(shape), polygons)

    def edges(self) -> Array:
        """Return the edges of the surface's wireframe, as pairs of vertex indices."""
        if self.polygons is None:
            return triangle_edges(self.triangles)
        return np.array(
            [(face[i - 1], face[i]) for face in self.polygons for i in range(len(face))]
        )

    @property
    def vertex_count(self) -> int:
        """The number of vertices that the shape collides with. A round shape has none."""
        return 0 if self.kind in {"SPHERE", "CAPSULE"} else len(self.vertices)


class Placements(NamedTuple):
    """A surface, and a stack of 4 x 4 matrices that each place a copy of it."""

    surface: Surface
    matrices: Array


class SolidMesh(NamedTuple):
    """Many placed surfaces as one mesh in the world, in Blender units."""

    vertices: Array
    """The float32 x, y and z of each vertex, and then its kind's number in `SHAPES`."""
    triangles: Array
    is_complete: bool
    """Whether no surface was left out for want of triangles."""


@functools.lru_cache(_CACHED_SURFACES)
def exact_surface(shape: Shape) -> Surface:
    """Return the surface of a convex shape at its own size, which any matrix may stretch."""
    return Surface.of(shape)


_UNIT_CAPSULE = Capsule(1, 1)
_UNIT_SURFACES: dict[type[Shape], Surface] = {
    type(each): Surface.of(each)
    for each in (Box((1, 1, 1)), Sphere(1), Cylinder(1, 1), _UNIT_CAPSULE)
}
_CAP_SIDES = triangulate_shape(Capsule(1, 2))[0][:, 2] - _UNIT_SURFACES[Capsule].vertices[:, 2]
"""For each vertex of a capsule, -1 if it is on the lower cap and 1 on the upper."""


def placed_surface(shape: Shape, matrix: Array) -> Placements:
    """Return one placement of a convex shape. Primitives of any size share a surface.

    A capsule that is placed in this way is drawn round under any scale.
    """
    if isinstance(shape, Hull):
        return Placements(exact_surface(shape), matrix[None])
    return Placements(_UNIT_SURFACES[type(shape)], (matrix * np.append(shape.bounds[1], 1))[None])


def _world_points(surface: Surface, matrices: Array) -> tuple[Array, Array]:
    """Return (the vertices of each placed copy of a surface, whether each is mirrored)."""
    linears, positions = matrices[:, :3, :3], matrices[:, None, :3, 3]
    if surface is not _UNIT_SURFACES[Capsule]:
        return surface.vertices @ linears.swapaxes(1, 2) + positions, np.linalg.det(linears) < 0
    radii, half_heights, rotations = rounded_capsules(_UNIT_CAPSULE, linears)
    points = surface.vertices * radii[:, None, None]
    points[:, :, 2] += (half_heights - radii)[:, None] * _CAP_SIDES
    return points @ rotations.swapaxes(1, 2) + positions, np.zeros(len(matrices), bool)


def _drawable(matrices: Array) -> Array:
    """Return those of a stack of matrices that are finite and do not have a scale of zero."""
    finite = matrices[np.isfinite(matrices).all(axis=(1, 2))]
    return finite[~zero_scale_mask(finite)]


def outline_of(placements: Iterable[Placements]) -> Array:
    """Return the edges of placed surfaces, as a point for each end of each."""
    ends = [
        _world_points(surface, _drawable(matrices))[0][:, surface.edges()].reshape(-1, 3)
        for surface, matrices in placements
    ]
    return np.vstack([np.empty((0, 3)), *ends])


def join_placements(placements: Iterable[Placements], max_triangles: int) -> SolidMesh:
    """Return placed surfaces as one mesh of at most `max_triangles`, with their faces outward.

    Those with a scale of zero, which do not collide, are left out.
    """
    groups = defaultdict(list)
    for surface, matrices in placements:
        groups[surface].append(matrices)
    vertices, triangles = [np.empty((0, 4), np.float32)], [np.empty((0, 3), np.int32)]
    first, is_complete = 0, True
    for surface, stacks in groups.items():
        matrices, room = _drawable(np.concatenate(stacks)), max_triangles // len(surface.triangles)
        is_complete &= len(matrices) <= room
        points, is_mirrored = _world_points(surface, matrices[:room])
        block = np.full((*points.shape[:2], 4), _KIND_NUMBERS[surface.kind], np.float32)
        block[:, :, :3] = points
        corners = np.where(
            is_mirrored[:, None, None], surface.triangles[:, ::-1], surface.triangles
        )
        corners += first + len(surface.vertices) * np.arange(len(points))[:, None, None]
        vertices.append(block.reshape(-1, 4))
        triangles.append(corners.reshape(-1, 3))
        first, max_triangles = first + len(vertices[-1]), max_triangles - len(triangles[-1])
    return SolidMesh(np.concatenate(vertices), np.concatenate(triangles), is_complete)
