"""Mass, centre of mass and inertia, exactly.

All three follow from a solid's volume V, its centroid c, and its spread about that,
S = integral of (x - c)(x - c)^T. An affine map M takes S to |det M| M S M^T, so a stretched or
sheared shape is as exact as a plain one. The inertia is trace(S) - S, times the density.
"""

import weakref
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ..runtime.arrays import Array
from .convex import Box, Capsule, Cylinder, Hull, Sphere
from .inputs import as_size
from .shape import PlacedShape, Shape, Shapes, as_placed


class MassProperties(NamedTuple):
    """In kilograms and metres. The inertia is 3 x 3, about the centre."""

    mass: float
    center: Array
    inertia: Array

    def at_mass(self, mass: float) -> "MassProperties":
        """The same solid, made denser or lighter."""
        return MassProperties(mass, self.center, self.inertia * (mass / self.mass))


class Moments(NamedTuple):
    """A solid's volume, centroid and spread."""

    volume: float
    centroid: Array
    spread: Array


def _round_moments(radius: float, half_length: float) -> Moments:
    """A cylinder, and two half balls whose centroids lie 3/8 of the radius past its ends."""
    tube, ball = 2 * np.pi * radius**2 * half_length, 4 / 3 * np.pi * radius**3
    across = (tube / 4 + ball / 5) * radius**2
    shift = half_length * (half_length + 3 / 4 * radius)
    along = tube * half_length**2 / 3 + ball * (radius**2 / 5 + shift)
    return Moments(tube + ball, np.zeros(3), np.diag([across, across, along]))


def _polytope_moments(vertices: Array, triangles: Array) -> Moments:
    """Summed over the tetrahedra between the faces and a point inside."""
    inside = vertices.mean(axis=0)
    corners = vertices[triangles] - inside
    volumes, sums = np.linalg.det(corners) / 6, corners.sum(axis=1)
    volume = float(volumes.sum())
    if volume <= 0:
        return Moments(0.0, inside, np.zeros((3, 3)))
    centroid = volumes @ sums / (4 * volume)
    points = np.concatenate([corners, sums[:, None]], axis=1).reshape(-1, 3)
    spread = points.T * volumes.repeat(4) @ points / 20 - volume * np.outer(centroid, centroid)
    return Moments(volume, inside + centroid, spread)


_known: weakref.WeakKeyDictionary[Shape, Moments] = weakref.WeakKeyDictionary()


def moments_of(shape: Shape) -> Moments:
    """Of a convex shape, in its own space."""
    if shape not in _known:
        if isinstance(shape, Sphere | Capsule):
            _known[shape] = _round_moments(shape.radius, shape.bounds[1][2] - shape.radius)
        elif isinstance(shape, Box | Cylinder | Hull):
            _known[shape] = _polytope_moments(shape.vertices, shape.triangles)
        else:
            raise InputError("a mesh has no inside to weigh: fit shapes to it first")
    return _known[shape]


def combined(solids: Iterable[tuple[Shape, Array, float]]) -> MassProperties:
    """Of some shapes, each with its matrix and density. Where two overlap, both count."""
    masses, centres, spread = [], [], np.zeros((3, 3))
    for shape, matrix, density in solids:
        own, linear = moments_of(shape), matrix[:3, :3]
        factor = density * abs(np.linalg.det(linear))
        masses.append(factor * own.volume)
        centres.append(linear @ own.centroid + matrix[:3, 3])
        spread += factor * linear @ own.spread @ linear.T
    mass = sum(masses)
    if not mass > 0:
        raise InputError("there is no shape with a volume to weigh")
    centre = np.dot(masses, centres) / mass
    arms = centres - centre
    spread += arms.T * masses @ arms
    return MassProperties(mass, centre, np.trace(spread) * np.eye(3) - spread)


def mass_properties(shapes: Shapes, density: float = 1000.0) -> MassProperties:
    """Of one convex shape or several. One that has a material has that material's density."""
    density = as_size(density, "density")

    def density_of(placed: PlacedShape) -> float:
        return placed.material.density if placed.material else density

    placed = as_placed(shapes, "shapes")
    return combined((each.shape, each.matrix, density_of(each)) for each in placed)


def inertia_tensor(shapes: Shapes, mass: float) -> Array:
    """The 3 x 3 inertia of one convex shape or several, about their centre of mass."""
    return mass_properties(shapes).at_mass(as_size(mass, "mass")).inertia
