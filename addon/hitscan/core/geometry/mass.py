"""The exact mass, centre of mass and inertia tensor of convex shapes.

All three follow from a solid's volume V, its centroid c, and its covariance about the centroid,

    C = integral of (x - c)(x - c)^T dV.

A linear map M takes C to |det M| M C M^T, so a stretched or sheared shape is as exact as a plain
one. The inertia tensor is (trace(C) I - C) times the density.
"""

import weakref
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ..runtime.arrays import Array
from .convex import Box, Capsule, Cylinder, Hull, Sphere
from .inputs import as_non_negative
from .shape import PlacedShape, Shape, Shapes, as_placed


class MassProperties(NamedTuple):
    """A solid's mass in kg, its centre of mass in metres, and its 3 x 3 inertia tensor about that
    centre in kg m².
    """

    mass: float
    center: Array
    inertia: Array

    def at_mass(self, mass: float) -> "MassProperties":
        """Return the properties of the same solid with its density scaled to give `mass`."""
        return MassProperties(mass, self.center, self.inertia * (mass / self.mass))


class Moments(NamedTuple):
    """A solid's volume, its centroid, and its 3 x 3 covariance: the second moment of its volume
    about the centroid.
    """

    volume: float
    centroid: Array
    covariance: Array


def _capsule_moments(radius: float, half_length: float) -> Moments:
    """Return the moments of a capsule along Z whose cylinder is 2 * half_length long.

    They are the sum of the cylinder's and those of two hemispheres, whose centroids lie 3/8 of the
    radius past its ends.
    """
    cylinder, sphere = 2 * np.pi * radius**2 * half_length, 4 / 3 * np.pi * radius**3
    radial = (cylinder / 4 + sphere / 5) * radius**2
    shift = half_length * (half_length + 3 / 4 * radius)
    axial = cylinder * half_length**2 / 3 + sphere * (radius**2 / 5 + shift)
    return Moments(cylinder + sphere, np.zeros(3), np.diag([radial, radial, axial]))


def _polytope_moments(vertices: Array, triangles: Array) -> Moments:
    """Return the moments of a convex polytope, summed over the tetrahedra between its triangles and
    a point inside.

    A tetrahedron of volume V with the vertices 0, a, b and c has the second moment

        V (a a^T + b b^T + c c^T + s s^T) / 20,    where s = a + b + c.
    """
    inside = vertices.mean(axis=0)
    corners = vertices[triangles] - inside
    volumes, sums = np.linalg.det(corners) / 6, corners.sum(axis=1)
    volume = float(volumes.sum())
    if volume <= 0:
        return Moments(0.0, inside, np.zeros((3, 3)))
    centroid = volumes @ sums / (4 * volume)
    points = np.concatenate([corners, sums[:, None]], axis=1).reshape(-1, 3)
    covariance = points.T * volumes.repeat(4) @ points / 20 - volume * np.outer(centroid, centroid)
    return Moments(volume, inside + centroid, covariance)


_moments_cache: weakref.WeakKeyDictionary[Shape, Moments] = weakref.WeakKeyDictionary()


def shape_moments(shape: Shape) -> Moments:
    """Return the volume, centroid and covariance of a convex shape in its local space, from a
    cache. Any other shape raises `InputError`.
    """
    if shape not in _moments_cache:
        if isinstance(shape, Sphere | Capsule):
            _moments_cache[shape] = _capsule_moments(
                shape.radius, shape.bounds[1][2] - shape.radius
            )
        elif isinstance(shape, Box | Cylinder | Hull):
            _moments_cache[shape] = _polytope_moments(shape.vertices, shape.triangles)
        else:
            raise InputError("a mesh has no inside to weigh: fit shapes to it first")
    return _moments_cache[shape]


def combine_mass_properties(solids: Iterable[tuple[Shape, Array, float]]) -> MassProperties:
    """Return the total mass properties of solids that are given as (shape, matrix, density).

    The parallel axis theorem adds m r r^T for each solid's offset r from the common centre. Where
    two solids overlap, both count.
    """
    masses, centres, covariance = [], [], np.zeros((3, 3))
    for shape, matrix, density in solids:
        moments, linear = shape_moments(shape), matrix[:3, :3]
        factor = density * abs(np.linalg.det(linear))
        masses.append(factor * moments.volume)
        centres.append(linear @ moments.centroid + matrix[:3, 3])
        covariance += factor * linear @ moments.covariance @ linear.T
    mass = sum(masses)
    if not mass > 0:
        raise InputError("there is no shape with a volume to weigh")
    centre = np.dot(masses, centres) / mass
    offsets = centres - centre
    covariance += offsets.T * masses @ offsets
    return MassProperties(mass, centre, np.trace(covariance) * np.eye(3) - covariance)


def mass_properties(shapes: Shapes, density: float = 1000.0) -> MassProperties:
    """Return the mass, centre of mass and inertia tensor of one convex shape or several.

    `density` is in kg/m³. A placed shape that has a material uses that material's density.
    """
    density = as_non_negative(density, "density")

    def density_of(placed: PlacedShape) -> float:
        return placed.material.density if placed.material else density

    placed = as_placed(shapes, "shapes")
    return combine_mass_properties((each.shape, each.matrix, density_of(each)) for each in placed)


def inertia_tensor(shapes: Shapes, mass: float) -> Array:
    """Return the 3 x 3 inertia tensor of one convex shape or several about their centre of mass,
    for a total `mass` in kg.
    """
    return mass_properties(shapes).at_mass(as_non_negative(mass, "mass")).inertia
