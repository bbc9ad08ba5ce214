"""Walking a tree for the leaves whose boxes meet a box."""

from typing import NamedTuple

from ..geometry.vectors import Vec3
from ..runtime.arrays import Array
from ..runtime.compiler import inline
from ..runtime.simd import LANES, Float8, at_most, first_lane, load, splat
from .nodes import UPPER

DONE = 0
"""What `next_leaf_within` returns in place of a leaf when there are no more."""


class BoxProbe(NamedTuple):
    """A box in every lane."""

    lower: tuple[Float8, Float8, Float8]
    upper: tuple[Float8, Float8, Float8]


@inline
def aim_box(lower: Vec3, upper: Vec3) -> BoxProbe:
    """Ready a box. Rounding to float32 keeps the order of numbers, so it loses no leaf."""
    return BoxProbe(
        (splat(lower[0]), splat(lower[1]), splat(lower[2])),
        (splat(upper[0]), splat(upper[1]), splat(upper[2])),
    )


@inline
def begin_within(stack: Array) -> int:
    """Put the root on the stack, and return the stack's height."""
    stack[0] = 0
    return 1


@inline
def next_leaf_within(nodes: Array, probe: BoxProbe, stack: Array, height: int) -> tuple[int, int]:
    """The next leaf, and the stack's height."""
    while height > 0:
        height -= 1
        child = stack[height]
        if child < 0:
            return int(child), height
        node, met = nodes[child], 0xFF
        for axis in range(3):
            met &= at_most(load(node.bounds, axis * LANES), probe.upper[axis])
            met &= at_most(probe.lower[axis], load(node.bounds, UPPER + axis * LANES))
        while met:
            stack[height] = node.child[first_lane(met)]
            height += stack[height] != 0  # an unused child meets a box that is infinite
            met &= met - 1
    return DONE, 0
