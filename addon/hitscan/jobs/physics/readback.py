"""Reading a physics world after every step, at no cost in Python for each body or event."""

from collections.abc import Callable, Iterator

import numpy as np

from ...core import Body, World
from ...core.runtime.arrays import Array


def matrix_reader(world: World, bodies: list[Body]) -> Callable[[], Array]:
    """Return a function that gives the present matrices of some bodies, while none is removed."""
    slots = np.array([each.slot for each in bodies], int)
    return lambda: world._store.bodies["matrix"][slots]


def begun_contacts(world: World) -> Iterator[tuple[Array, Array]]:
    """Yield two arrays of ids, for the pairs of bodies that began to touch in the last step."""
    for records in world._ensure_simulation().events:
        began = records[records["began"] & ~records["is_overlap"]]
        yield began["body_a"], began["body_b"]
