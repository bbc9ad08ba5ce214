"""Rigid-body scenes that the tests and the benchmarks share, as lists of body descriptions."""

from typing import Any, NamedTuple

import numpy as np

from hitscan.core import Box, Hull, Mesh, World

UPRIGHT = (1, 0, 0, 0)


class BodySpec(NamedTuple):
    """A description of one body: its shape or shapes, its position and its (w, x, y, z)
    rotation.
    """

    shapes: Any
    position: Any
    rotation: Any = UPRIGHT


def floor(size=200):
    """Return the description of a slab with its top at z = 0, which is `size` from centre
    to edge.
    """
    return BodySpec(Box((size, size, 1)), (0, 0, -1))


def sheet(size=50, cells=1, height=lambda x, y: 0 * x):
    """Return a Mesh of the height field z = height(x, y), from -`size` to `size` in x and y."""
    x, y = np.meshgrid(*[np.linspace(-size, size, cells + 1)] * 2, indexing="ij")
    a = np.arange(x.size).reshape(x.shape)
    quads = np.stack([a[:-1, :-1], a[1:, :-1], a[1:, 1:], a[:-1, 1:]], axis=2)
    return Mesh(
        np.stack([x, y, height(x, y)], 2).reshape(-1, 3),
        quads[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3),
    )


def pyramid(layers=14, at=(0, 0)):
    """Return the bodies of a pyramid of 1 m boxes, each resting on four. 14 layers hold 1,015."""
    cube = Box((0.5, 0.5, 0.5))
    return [
        BodySpec(cube, (at[0] + i + z / 2, at[1] + j + z / 2, z + 0.5))
        for z in range(layers)
        for i in range(layers - z)
        for j in range(layers - z)
    ]


def tower(count=10):
    """Return the bodies of a single column of `count` 1 m boxes."""
    return [BodySpec(Box((0.5, 0.5, 0.5)), (0, 0, z + 0.5)) for z in range(count)]


def pile(count=1000, side=10, seed=1):
    """Return the bodies of `count` random 16-point hulls, about 1 m wide, in a lattice in
    the air.
    """
    rng, items = np.random.default_rng(seed), []
    for index in range(count):
        points, rotation = rng.normal(size=(16, 3)), rng.normal(size=4)
        points *= 0.5 / np.linalg.norm(points, axis=1, keepdims=True)
        position = np.array([index % side, index // side % side, index // side**2]) * 1.05
        items.append(
            BodySpec(Hull(points), position + (0, 0, 0.6), rotation / np.linalg.norm(rotation))
        )
    return items


def world_of(items, ground=None, **options):
    """Return a new World, and the dynamic bodies that it has for `items`.

    `ground` lists the static bodies, by default one floor. Every body has a friction of 0.5 and no
    restitution.
    """
    world, surface = World(**options), {"friction": 0.5, "restitution": 0}
    for shapes, position, rotation in [floor()] if ground is None else ground:
        world.add(shapes, position=position, rotation=rotation, **surface)
    return world, [
        world.add(shapes, position=position, rotation=rotation, density=1000, **surface)
        for shapes, position, rotation in items
    ]


def simulate_for(world, seconds):
    """Step `world` for `seconds`, at 60 steps a second."""
    for _ in range(round(60 * seconds)):
        world.step(1 / 60)


def settle(world, seconds=20):
    """Step `world` until it is at rest, which it must be within `seconds`."""
    for _ in range(round(60 * seconds)):
        world.step()
        if world.is_at_rest:
            return
    raise AssertionError("it never came to rest")
