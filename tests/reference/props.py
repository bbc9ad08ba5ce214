"""Meshes like a game's props, as (vertices, triangles), with Z up and the floor at 0."""

import numpy as np
from manifold3d import Manifold


def block(size, at=(0, 0, 0)):
    """A box that stands on a point."""
    return Manifold.cube(size, True).translate(tuple(np.add(at, (0, 0, size[2] / 2))))


def arrays(*solids):
    """Solids as the loose parts of one mesh, left to intersect."""
    vertices, triangles = [], []
    for solid in solids:
        mesh = solid.to_mesh64()
        triangles.append(np.array(mesh.tri_verts, int) + sum(map(len, vertices)))
        vertices.append(np.array(mesh.vert_properties))
    return np.vstack(vertices), np.vstack(triangles)


def split(mesh):
    """The mesh with every edge a seam."""
    vertices, triangles = mesh
    return vertices[triangles].reshape(-1, 3), np.arange(triangles.size).reshape(-1, 3)


def without(mesh, test):
    """The mesh without the triangles whose corners all pass a test."""
    vertices, triangles = mesh
    return vertices, triangles[~test(*vertices.T)[triangles].all(axis=1)]


def flipped(mesh, rows=slice(None)):
    """The mesh with some triangles, or all, facing the other way."""
    triangles = mesh[1].copy()
    triangles[rows] = triangles[rows, ::-1]
    return mesh[0], triangles


def wall(width=4, height=3):
    """Along X, 0.2 thick, with a door of 1 by 2.1 in the middle."""
    return block((width, 0.2, height)) - block((1, 1, 2.1))


def table():
    """A top, and four legs that poke into it."""
    legs = [block((0.1, 0.1, 0.72), (x, y, 0)) for x in (-0.7, 0.7) for y in (-0.35, 0.35)]
    return [block((1.6, 0.9, 0.08), (0, 0, 0.7)), *legs]


def mug():
    """10 cm wide inside, with its floor at 1.5 cm."""
    ring = Manifold.cylinder(0.015, 0.045, 0.045, 12) - Manifold.cylinder(0.015, 0.03, 0.03, 12)
    handle = ring.rotate((90, 0, 0)).translate((0.06, 0.007, 0.07))
    outside = Manifold.cylinder(0.13, 0.06, 0.06, 24) + handle
    return outside - Manifold.cylinder(0.2, 0.05, 0.05, 24).translate((0, 0, 0.015))


def arch():
    """4 wide and high, with a round-headed opening 2 wide and 3 high."""
    head = Manifold.cylinder(2, 1, 1, 24, True).rotate((90, 0, 0)).translate((0, 0, 2))
    return block((4, 0.6, 4)) - block((2, 2, 2)) - head


def room():
    """6 by 5, with a door at x = 1, a window, and a partition that has a door."""
    shell = block((6, 5, 3), (0, 0, -0.2)) - block((5.6, 4.6, 2.6)) + block((0.15, 5, 2.7))
    door = block((1, 1, 2.1))
    return shell - door.translate((1, -2.4, 0)) - door - block((1.2, 1, 1), (-1.5, 2.4, 1))


def sheet(count, size, height):
    """A square grid with one side, whose height is a function of x and y."""
    x, y = np.meshgrid(*[np.linspace(-size / 2, size / 2, count + 1)] * 2, indexing="ij")
    a = (np.arange(count)[:, None] * (count + 1) + np.arange(count)).ravel()
    b = a + count + 1
    triangles = np.vstack([np.c_[a, b, b + 1], np.c_[a, b + 1, a + 1]])
    return np.stack([x, y, height(x, y)], axis=-1).reshape(-1, 3), triangles


def barrel():
    profile = [(0.4, 0), (0.5, 0.35), (0.5, 0.85), (0.4, 1.2)]
    return Manifold.batch_hull(
        [Manifold.cylinder(0.01, r, r, 12).translate((0, 0, z)) for r, z in profile]
    )
