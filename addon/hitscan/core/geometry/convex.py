"""The convex shapes: sphere, capsule, box, cylinder and convex hull."""

import itertools
from typing import Any, TypeAlias

import manifold3d
import numpy as np

from ...errors import InputError
from ..runtime.arrays import Array, frozen
from ..runtime.memory import span_reader
from ..runtime.records import Double3, Record
from ..settings import SLIVER_HEIGHT
from .inputs import Numbers, as_non_negative, as_points, as_vector
from .shape import POLYTOPE, ROUND, Shape


class FacePlane(Record):
    """The plane of a polytope's face. A point is inside if normal . point <= offset."""

    normal: Double3
    offset: float


planes_in, doubles_in = span_reader(FacePlane), span_reader(np.float64)

CUBE_CORNERS = frozen(np.array(list(itertools.product((-1.0, 1.0), repeat=3))))
"""The eight corners of the cube from -1 to 1, with Z changing fastest."""
CUBE_EDGES = [
    corner for a in range(8) for bit in (1, 2, 4) if not a & bit for corner in (a, a | bit)
]
"""The cube's twelve edges, as a flat list of pairs of indices into `CUBE_CORNERS`."""
CUBE_FACES = [[0, 1, 3, 2], [2, 3, 7, 6], [6, 7, 5, 4], [4, 5, 1, 0], [2, 6, 4, 0], [7, 3, 1, 5]]
_SEGMENT = np.array([0, 1, 1], np.int32)
_CUBE_NORMALS = np.vstack([np.eye(3), -np.eye(3)]) + 0.0

CYLINDER_SIDES = 16
_ANGLES = np.arange(CYLINDER_SIDES) * 2 * np.pi / CYLINDER_SIDES
CYLINDER_CORNERS = frozen(
    np.array([(np.cos(angle), np.sin(angle), z) for z in (-1, 1) for angle in _ANGLES]).round(15)
)
_BOTTOM, _TOP = np.arange(2 * CYLINDER_SIDES).reshape(2, -1).tolist()
CYLINDER_FACES = [
    _BOTTOM[::-1],
    _TOP,
    *([_BOTTOM[side - 1], _BOTTOM[side], _TOP[side], _TOP[side - 1]] for side in _BOTTOM),
]


def box_corners(lower: Array, upper: Array) -> Array:
    """Return the eight corners of an axis-aligned box, in the order of `CUBE_CORNERS`."""
    return np.where(CUBE_CORNERS < 0, lower, upper)


def triangulate(faces: list[list[int]]) -> Array:
    """Return the vertex indices, of shape (n, 3), of convex faces split into triangle fans."""
    fans = [(face[0], *edge) for face in faces for edge in itertools.pairwise(face[1:])]
    return np.array(fans, np.int32).reshape(-1, 3)


CUBE_TRIANGLES, _CYLINDER_TRIANGLES = triangulate(CUBE_FACES), triangulate(CYLINDER_FACES)


class _RoundShape(Shape):
    """The base of spheres and capsules: all points within a radius of a segment along Z."""

    def __init__(self, radius: float, half_height: float) -> None:
        self._radius, self._half_height = radius, half_height
        half_extents = np.array([radius, radius, half_height])
        half = half_height - radius
        ends = np.array([0, 0, -half, 0, 0, half])
        super().__init__(
            ROUND,
            -half_extents,
            half_extents,
            radius=radius,
            half_segment=half,
            points=ends,
            triangles=_SEGMENT,
        )

    @property
    def radius(self) -> float:
        """The radius of the sphere or the capsule, in metres."""
        return self._radius


class Sphere(_RoundShape):
    """A solid sphere that is centred on the origin."""

    def __init__(self, radius: float) -> None:
        radius = as_non_negative(radius, "radius")
        super().__init__(radius, radius)

    def _arguments(self) -> tuple[Any, ...]:
        return (self._radius,)


class Capsule(_RoundShape):
    """A capsule along Z, centred on the origin.

    As in Unreal, `half_height` runs from the centre to the tip.
    """

    def __init__(self, radius: float, half_height: float) -> None:
        radius = as_non_negative(radius, "radius")
        half_height = as_non_negative(half_height, "half_height")
        if half_height < radius:
            raise InputError(
                f"half_height ({half_height:g}) runs from the centre to the tip, "
                f"so it cannot be less than the radius ({radius:g})"
            )
        super().__init__(radius, half_height)

    @property
    def half_height(self) -> float:
        """The distance from the capsule's centre to its tip, in metres."""
        return self._half_height

    def _arguments(self) -> tuple[Any, ...]:
        return self._radius, self._half_height


class _PolytopeShape(Shape):
    """The base of convex shapes with flat faces: boxes, cylinders and hulls."""

    def __init__(self, vertices: Array, triangles: Array, normals: Array, offsets: Array) -> None:
        self._vertices, self._triangles = frozen(vertices), frozen(triangles)
        planes = FacePlane.empty(len(normals))
        planes["normal"], planes["offset"] = normals, offsets
        self._planes = planes
        lower, upper = vertices.min(axis=0), vertices.max(axis=0)
        super().__init__(
            POLYTOPE,
            lower,
            upper,
            points=vertices.ravel(),
            triangles=triangles.ravel(),
            planes=planes,
        )

    @property
    def vertices(self) -> Array:
        """The shape's vertices in its local space, of shape (n, 3)."""
        return self._vertices

    @property
    def triangles(self) -> Array:
        """The shape's surface, as rows of three indices into `vertices`, anticlockwise from
        outside.
        """
        return self._triangles

    @property
    def planes(self) -> tuple[Array, Array]:
        """The faces' planes as (outward unit normals, offsets).

        A point is inside the shape if normal . point <= offset for all of them.
        """
        return self._planes["normal"], self._planes["offset"]


class Box(_PolytopeShape):
    """A solid box that is centred on the origin and aligned with its local axes."""

    def __init__(self, half_extents: Numbers) -> None:
        half = as_vector(half_extents, "half_extents")
        as_non_negative(half.min(), "half_extents")
        super().__init__(CUBE_CORNERS * half, CUBE_TRIANGLES, _CUBE_NORMALS, np.tile(half, 2))

    @property
    def half_extents(self) -> Array:
        """Half of the box's size along X, Y and Z, in metres."""
        half: Array = self._vertices[-1]
        return half

    def _arguments(self) -> tuple[Any, ...]:
        return (tuple(self.half_extents.tolist()),)


class Cylinder(_PolytopeShape):
    """A cylinder along Z. It collides as a prism of 16 sides, whose edges lie at `radius`."""

    def __init__(self, radius: float, half_height: float) -> None:
        radius = as_non_negative(radius, "radius")
        half_height = as_non_negative(half_height, "half_height")
        if not min(radius, half_height):
            raise InputError("a cylinder's radius and half_height must be more than 0")
        corners = CYLINDER_CORNERS * (radius, radius, half_height)
        one_per_face = triangulate([face[:3] for face in CYLINDER_FACES])
        super().__init__(corners, _CYLINDER_TRIANGLES, *_face_planes(corners, one_per_face))

    @property
    def radius(self) -> float:
        """The distance from the cylinder's axis to its side edges, in metres."""
        return float(self._vertices[0, 0])

    @property
    def half_height(self) -> float:
        """The distance from the cylinder's centre to either end, in metres."""
        return float(self._vertices[-1, 2])

    def _arguments(self) -> tuple[Any, ...]:
        return self.radius, self.half_height


class Hull(_PolytopeShape):
    """The convex hull of a set of points, at least four of which must not lie in one plane."""

    def __init__(self, points: Numbers) -> None:
        points = as_points(points, "points")
        surface = manifold3d.Manifold.hull_points(points.copy()).to_mesh64()
        vertices = np.array(surface.vert_properties, np.float64)
        if not len(vertices):
            raise InputError(
                f"a hull needs 4 points that do not lie in one plane; these {len(points)} are flat"
            )
        triangles = np.array(surface.tri_verts, np.int32, order="C")
        super().__init__(vertices, triangles, *_face_planes(vertices, triangles))

    def _arguments(self) -> tuple[Any, ...]:
        return (self._vertices,)

    def __repr__(self) -> str:
        return f"<Hull of {len(self._vertices)} vertices>"


def _face_planes(vertices: Array, triangles: Array) -> tuple[Array, Array]:
    """Return (unit normals, offsets) of the planes of a hull's triangles that have an area.

    The plane of a sliver is moved outward, so that no plane cuts a vertex off.
    """
    corners = vertices[triangles]
    edges = np.roll(corners, -1, axis=1) - corners
    normals = np.cross(edges[:, 0], edges[:, 1])
    areas = np.linalg.norm(normals, axis=1)
    has_area = areas > 0
    normals = normals[has_area] / areas[has_area, None]
    offsets = np.einsum("ij,ij->i", normals, corners[has_area, 0])
    heights = areas[has_area] / np.linalg.norm(edges[has_area], axis=2).max(axis=1)
    for sliver in np.flatnonzero(heights < SLIVER_HEIGHT * np.ptp(vertices, axis=0).max()):
        offsets[sliver] = (vertices @ normals[sliver]).max()
    return normals, offsets


SweptShape: TypeAlias = Sphere | Capsule | Box
"""The shapes that a trace can sweep."""


def as_rounded_box(shape: SweptShape) -> tuple[Array, float]:
    """Return a sphere, capsule or box as (half extents of a core box, radius around that box).

    A sphere's core is a point, and a capsule's is a segment. Any other shape is an `InputError`.
    """
    if isinstance(shape, Box):
        return shape.half_extents, 0.0
    if isinstance(shape, Capsule):
        return np.array([0, 0, shape.half_height - shape.radius]), shape.radius
    if isinstance(shape, Sphere):
        return np.zeros(3), shape.radius
    raise InputError(f"shape must be a Sphere, Capsule or Box, not {type(shape).__name__}")
