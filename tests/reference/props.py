"""Test models like a game's props, in metres, with Z up and the floor at z = 0.

A solid is a `Manifold`. A mesh is a pair (vertices, triangles), which `arrays` makes of solids.
"""

import numpy as np
from manifold3d import Manifold


def block(size, at=(0, 0, 0)):
    """Return a solid box of full extents `size`, with the centre of its base at the point `at`."""
    return Manifold.cube(size, True).translate(tuple(np.add(at, (0, 0, size[2] / 2))))


def arrays(*solids):
    """Return the (vertices, triangles) of one mesh that has each of `solids` as a loose part.

    The parts are not merged, so they may intersect.
    """
    vertices, triangles = [], []
    for solid in solids:
        mesh = solid.to_mesh64()
        triangles.append(np.array(mesh.tri_verts, int) + sum(map(len, vertices)))
        vertices.append(np.array(mesh.vert_properties))
    return np.vstack(vertices), np.vstack(triangles)


def split(mesh):
    """Return a copy of `mesh` in which no two triangles share a vertex."""
    vertices, triangles = mesh
    return vertices[triangles].reshape(-1, 3), np.arange(triangles.size).reshape(-1, 3)


def without(mesh, test):
    """Return `mesh` without the triangles whose three vertices all pass `test(x, y, z)`."""
    vertices, triangles = mesh
    return vertices, triangles[~test(*vertices.T)[triangles].all(axis=1)]


def flipped(mesh, rows=slice(None)):
    """Return `mesh` with the winding reversed in the triangles `rows`, by default in all."""
    triangles = mesh[1].copy()
    triangles[rows] = triangles[rows, ::-1]
    return mesh[0], triangles


def wall(width=4, height=3):
    """Return a solid wall along X that is 0.2 m thick, with a 1 by 2.1 m doorway in its middle."""
    return block((width, 0.2, height)) - block((1, 1, 2.1))


def table():
    """Return the solids of a table: a top, and four legs that overlap the top."""
    legs = [block((0.1, 0.1, 0.72), (x, y, 0)) for x in (-0.7, 0.7) for y in (-0.35, 0.35)]
    return [block((1.6, 0.9, 0.08), (0, 0, 0.7)), *legs]


def mug():
    """Return a solid mug with a handle. Its cavity is 10 cm wide, and begins at z = 1.5 cm."""
    ring = Manifold.cylinder(0.015, 0.045, 0.045, 12) - Manifold.cylinder(0.015, 0.03, 0.03, 12)
    handle = ring.rotate((90, 0, 0)).translate((0.06, 0.007, 0.07))
    outside = Manifold.cylinder(0.13, 0.06, 0.06, 24) + handle
    return outside - Manifold.cylinder(0.2, 0.05, 0.05, 24).translate((0, 0, 0.015))


def arch():
    """Return a solid arch 4 m wide and high, with a round-topped opening 2 m wide and 3 m high."""
    head = Manifold.cylinder(2, 1, 1, 24, True).rotate((90, 0, 0)).translate((0, 0, 2))
    return block((4, 0.6, 4)) - block((2, 2, 2)) - head


def room():
    """Return a solid 6 by 5 m room with a door at x = 1, a window, and a partition with a door."""
    shell = block((6, 5, 3), (0, 0, -0.2)) - block((5.6, 4.6, 2.6)) + block((0.15, 5, 2.7))
    door = block((1, 1, 2.1))
    return shell - door.translate((1, -2.4, 0)) - door - block((1.2, 1, 1), (-1.5, 2.4, 1))


def sheet(count, size, height):
    """Return the mesh of a height field z = height(x, y), `size` across, in `count`
    squared cells.
    """
    x, y = np.meshgrid(*[np.linspace(-size / 2, size / 2, count + 1)] * 2, indexing="ij")
    a = (np.arange(count)[:, None] * (count + 1) + np.arange(count)).ravel()
    b = a + count + 1
    triangles = np.vstack([np.c_[a, b, b + 1], np.c_[a, b + 1, a + 1]])
    return np.stack([x, y, height(x, y)], axis=-1).reshape(-1, 3), triangles


def barrel():
    """Return a convex, twelve-sided solid barrel that is 1 m wide and about 1.2 m high."""
    profile = [(0.4, 0), (0.5, 0.35), (0.5, 0.85), (0.4, 1.2)]
    return Manifold.batch_hull(
        [Manifold.cylinder(0.01, r, r, 12).translate((0, 0, z)) for r, z in profile]
    )
