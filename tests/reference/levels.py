"""Small levels for the walk test, built from Manifold solids."""

import math

import numpy as np
from manifold3d import Manifold

from hitscan.core import Hull, Mesh, World

from .props import arrays, block


def yard(length=12, width=4):
    """Return a solid with a floor at z = 0 and walls all round. `length` is along X."""
    return block((length + 0.4, width + 0.4, 9), (0, 0, -4)) - block((length, width, 9))


def partition(width, height=2.4, thickness=0.2, sill=0.0):
    """Return the solids of a wall across the yard at x = 0, with a doorway `width` wide."""
    return [
        *(block((thickness, 2, 4), (0, side * (1 + width / 2), 0)) for side in (-1, 1)),
        block((thickness, width, 1), (0, 0, height)),
        *([block((thickness, width, sill))] if sill else []),
    ]


def stairs(rise, run, count):
    """Return the solids of `count` steps from x = 0. The top step runs on to the yard's end."""
    return [
        block((7 - step * run, 4, rise), (3.5 + step * run / 2, 0, step * rise))
        for step in range(count)
    ]


def ramp(degrees, height):
    """Return a one-item list of a ramp from x = 0 up to `height`, and on to the yard's end."""
    run = height / math.tan(math.radians(degrees))
    outline = [(0, 0), (7, 0), (7, height), (run, height)]
    return [Manifold.hull_points([(x, y, z) for x, z in outline for y in (-2, 2)])]


def rotation_about_z(angle, shift=(0, 0, 0)):
    """Return the 4x4 matrix that rotates by `angle` radians about Z and then moves by `shift`."""
    matrix, (sine, cosine) = np.eye(4), (math.sin(angle), math.cos(angle))
    matrix[:2, :2], matrix[:3, 3] = [(cosine, -sine), (sine, cosine)], shift
    return matrix


def world_of(ground, solids=(), matrix=None, hulls=False):
    """Return a World with a body for `ground` and for each of `solids`, all placed by `matrix`.

    The solids become convex hulls if `hulls` is true, and otherwise meshes.
    """
    world = World()
    world.add(Mesh(*arrays(ground)), name="Ground", matrix=matrix)
    for solid in solids:
        shape = Hull(arrays(solid)[0]) if hulls else Mesh(*arrays(solid))
        world.add(shape, name="Solid", matrix=matrix)
    return world
