"""Converting a shape to the mesh that displays it in an editor, and such a mesh back to its shape.

An editor may bake any transform into the vertices. A primitive's wireframe is then still a linear
function of a fixed template, so least squares recovers the primitive. Saved files hold these
vertices, so their number and order must never change.
"""

import itertools
from typing import NamedTuple

import numpy as np

from ..bvh.mesh import Mesh
from ..geometry.convex import (
    CUBE_CORNERS,
    CUBE_FACES,
    CYLINDER_CORNERS,
    CYLINDER_FACES,
    Box,
    Capsule,
    Cylinder,
    Hull,
    Sphere,
    box_corners,
    triangulate,
)
from ..geometry.shape import PlacedShape, Shape
from ..runtime.arrays import Array
from ..settings import WIREFRAME_TOLERANCE
from ..voxels.grid_queries import Voxels

_SEGMENTS, _RINGS_TO_POLE = 16, 4


class Wireframe(NamedTuple):
    """A polygon mesh that displays a shape. Its faces run anticlockwise from outside."""

    vertices: Array
    faces: list[list[int]]


def _uv_sphere(steps: list[int]) -> Wireframe:
    """Return a unit UV sphere with a ring of vertices at each latitude in `steps`.

    Step 0 is the equator, and `_RINGS_TO_POLE` steps reach a pole.
    """
    latitude = np.array(steps)[:, None] * np.pi / (2 * _RINGS_TO_POLE)
    longitude = np.arange(_SEGMENTS) * 2 * np.pi / _SEGMENTS
    x, y = np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude)
    rings = np.stack([x, y, np.broadcast_to(np.sin(latitude), x.shape)], axis=2).reshape(-1, 3)
    vertices = np.vstack([(0, 0, -1), rings, (0, 0, 1)]).round(15)
    grid = 1 + np.arange(len(rings)).reshape(-1, _SEGMENTS)
    rows = [[0] * _SEGMENTS, *grid.tolist(), [len(vertices) - 1] * _SEGMENTS]
    faces = [
        list(dict.fromkeys((low[step - 1], low[step], high[step], high[step - 1])))
        for low, high in itertools.pairwise(rows)
        for step in range(_SEGMENTS)
    ]
    return Wireframe(vertices, faces)


_SPHERE = _uv_sphere([*range(1 - _RINGS_TO_POLE, _RINGS_TO_POLE)])
_CAPSULE = _uv_sphere([*range(1 - _RINGS_TO_POLE, 1), *range(_RINGS_TO_POLE)])
_CAP_SIDE = np.repeat([-1.0, 1.0], len(_CAPSULE.vertices) // 2)[:, None]
"""For each vertex of the capsule's wireframe, -1 if it is on the lower cap and 1 on the upper."""

_TEMPLATES: dict[type[Shape], Array] = {
    Box: CUBE_CORNERS,
    Cylinder: CYLINDER_CORNERS,
    Sphere: _SPHERE.vertices,
    Capsule: np.hstack([_CAPSULE.vertices, _CAP_SIDE]),
}


def wireframe(shape: Shape) -> Wireframe:
    """Return the mesh that displays a shape, in its local space. Voxels show as their box."""
    if isinstance(shape, Box):
        return Wireframe(shape.vertices, CUBE_FACES)
    if isinstance(shape, Cylinder):
        return Wireframe(shape.vertices, CYLINDER_FACES)
    if isinstance(shape, Sphere):
        return Wireframe(_SPHERE.vertices * shape.radius, _SPHERE.faces)
    if isinstance(shape, Capsule):
        shift = _CAP_SIDE * (0, 0, shape.half_height - shape.radius)
        return Wireframe(_CAPSULE.vertices * shape.radius + shift, _CAPSULE.faces)
    if isinstance(shape, Hull | Mesh):
        return Wireframe(shape.vertices, shape.triangles.tolist())
    if isinstance(shape, Voxels):
        first, last = shape.occupied
        cells = box_corners(first, last + 1)
        return Wireframe(shape.origin + cells * shape.cell_size, CUBE_FACES)
    raise TypeError(f"{type(shape).__name__} has no wireframe")


def triangulate_shape(shape: Shape) -> tuple[Array, Array]:
    """Return (vertices, triangles) of a shape's surface, in its local space.

    A round shape gives its wireframe, and voxels give their exposed faces.
    """
    if isinstance(shape, Voxels):
        return shape.surface_mesh()[:2]
    if isinstance(shape, Hull | Mesh):
        return shape.vertices, shape.triangles
    vertices, faces = wireframe(shape)
    return vertices, triangulate(faces)


def recognise_primitive(kind: type[Shape], vertices: Array) -> PlacedShape | None:
    """Return the primitive of class `kind` whose transformed wireframe has these `vertices`.

    The result is None if the wireframe has been reshaped. The transform A is the least-squares
    solution of template @ A.T = vertices - centre.
    """
    template = _TEMPLATES[kind]
    if len(vertices) != len(template):
        return None
    vertices = vertices.astype(np.float64)
    centre = vertices.mean(axis=0)
    noise = WIREFRAME_TOLERANCE * np.abs(vertices).max()
    linear = np.linalg.solve(template.T @ template, template.T @ (vertices - centre)).T
    linear[np.abs(linear) < noise / 8] = 0
    sizes = np.linalg.norm(linear, axis=0)
    if not sizes[:3].all():
        return None

    matrix = np.eye(4)
    matrix[:3, 3] = np.where(np.abs(centre) < noise / 8, 0, centre)
    shape: Shape
    if kind is Box:
        shape, matrix[:3, :3] = Box(sizes), linear / sizes
    elif kind is Cylinder:
        shape, matrix[:3, :3] = Cylinder(sizes[0], sizes[2]), linear / sizes[[0, 0, 2]]
    else:
        radius = sizes[0]
        matrix[:3, :3] = linear[:, :3] / radius
        is_sphere = kind is Sphere
        shape = Sphere(radius) if is_sphere else Capsule(radius, radius * (1 + sizes[3] / sizes[2]))
    rebuilt = wireframe(shape).vertices @ matrix[:3, :3].T + centre
    return shape.at(matrix=matrix) if np.abs(rebuilt - vertices).max() <= noise else None
