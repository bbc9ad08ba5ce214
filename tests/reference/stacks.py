"""Scenes for rigid bodies, as lists of what to drop: written once for tests and benchmarks."""

from typing import Any, NamedTuple

import numpy as np

from hitscan.core import Box, Hull, Mesh, World

UPRIGHT = (1, 0, 0, 0)


class Item(NamedTuple):
    shapes: Any
    position: Any
    rotation: Any = UPRIGHT


def floor(size=200):
    """A slab whose top is at 0."""
    return Item(Box((size, size, 1)), (0, 0, -1))


def sheet(size=50, cells=1, height=lambda x, y: 0 * x):
    """A square of triangles about the origin."""
    x, y = np.meshgrid(*[np.linspace(-size, size, cells + 1)] * 2, indexing="ij")
    a = np.arange(x.size).reshape(x.shape)
    quads = np.stack([a[:-1, :-1], a[1:, :-1], a[1:, 1:], a[:-1, 1:]], axis=2)
    return Mesh(
        np.stack([x, y, height(x, y)], 2).reshape(-1, 3),
        quads[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3),
    )


def pyramid(layers=14, at=(0, 0)):
    """Of 1 m boxes, each on four: 14 layers are 1,015."""
    cube = Box((0.5, 0.5, 0.5))
    return [
        Item(cube, (at[0] + i + z / 2, at[1] + j + z / 2, z + 0.5))
        for z in range(layers)
        for i in range(layers - z)
        for j in range(layers - z)
    ]


def tower(count=10):
    return [Item(Box((0.5, 0.5, 0.5)), (0, 0, z + 0.5)) for z in range(count)]


def pile(count=1000, side=10, seed=1):
    """Hulls of 16 points and about 1 m, in a loose lattice above the floor."""
    rng, items = np.random.default_rng(seed), []
    for index in range(count):
        points, turn = rng.normal(size=(16, 3)), rng.normal(size=4)
        points *= 0.5 / np.linalg.norm(points, axis=1, keepdims=True)
        place = np.array([index % side, index // side % side, index // side**2]) * 1.05
        items.append(Item(Hull(points), place + (0, 0, 0.6), turn / np.linalg.norm(turn)))
    return items


def world_of(items, ground=None, **options):
    """A world, and its dynamic bodies. All are of friction 0.5, and do not bounce."""
    world, surface = World(**options), {"friction": 0.5, "restitution": 0}
    for shapes, position, rotation in [floor()] if ground is None else ground:
        world.add(shapes, position=position, rotation=rotation, **surface)
    return world, [
        world.add(shapes, position=position, rotation=rotation, density=1000, **surface)
        for shapes, position, rotation in items
    ]


def run(world, seconds):
    for _ in range(round(60 * seconds)):
        world.step(1 / 60)
