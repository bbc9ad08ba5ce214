"""Packing boxes of whole texels with Blender's box packer, into one rectangle or into atlases."""

import bisect
from typing import NamedTuple

import numpy as np
from mathutils.geometry import box_pack_2d

from ....core.runtime.arrays import Array
from ....steps import Status, Steps

BLOCK_SIZE = 4
"""The sides of an atlas are multiples of this, as engines' block compression needs."""

_BATCH = 300
"""The most boxes that are packed at once. Blender's time grows nearly as the cube of the count."""
_STRETCHES = 1, 2, 0.5, 1.5, 0.75, 1.25, 0.875, 4, 0.25, 8, 0.125
"""Blender packs toward a square. Stretching the boxes sideways first gives other proportions."""
_ATLAS_ASPECT = 2
"""The proportions past which an atlas counts as wasteful, since engines pad it to a square."""
_GOOD_FILL = 0.96
"""The share of a rectangle above which no other proportions are tried."""


class Packing(NamedTuple):
    """Boxes that are packed into a rectangle."""

    places: Array
    """The lower left corner of each box."""
    size: tuple[int, int]


def _pack_batch(sizes: Array, limit: float, tries: int) -> Packing:
    """Return the smallest of some packings, by preference one with no side over `limit`."""
    packings, area = [], sizes.prod(axis=1).sum()

    def cost(packing: Packing) -> tuple[float, int]:
        short, long = sorted(packing.size)
        return max(long, limit), long * max(short, long // _ATLAS_ASPECT)

    for stretch in _STRETCHES[:tries]:
        boxes = [[0, 0, width * stretch, height] for width, height in sizes.tolist()]
        box_pack_2d(boxes)
        places = np.rint(np.array(boxes)[:, :2] / (stretch, 1)).astype(int)
        packings.append(Packing(places, tuple((places + sizes).max(axis=0).tolist())))
        if cost(packings[-1]) <= (limit, area / _GOOD_FILL):
            break
    return min(packings, key=cost)


def pack_boxes(sizes: Array, limit: float = np.inf) -> Steps[Packing]:
    """Pack boxes, of shape (n, 2), into a small rectangle, if it can be with no side over `limit`.

    Of very many boxes, all but the largest are first packed into blocks of similar ones.
    """
    sizes = sizes.astype(int)
    if len(sizes) <= 2 * _BATCH:
        return _pack_batch(sizes, limit, len(_STRETCHES) if len(sizes) <= _BATCH else 3)
    largest, rest = np.split(np.argsort(-sizes.prod(axis=1), kind="stable"), [_BATCH])
    rest = rest[np.lexsort(sizes[rest].T)]
    batches, blocks = np.array_split(rest, -(-len(rest) // _BATCH)), []
    for done, batch in enumerate(batches):
        yield Status("Packing", done / len(batches))
        blocks.append(_pack_batch(sizes[batch], limit, 1))
    outer = yield from pack_boxes(np.vstack([sizes[largest], [e.size for e in blocks]]), limit)
    places = np.empty_like(sizes)
    places[largest] = outer.places[:_BATCH]
    for batch, block, place in zip(batches, blocks, outer.places[_BATCH:], strict=True):
        places[batch] = place + block.places
    return Packing(places, outer.size)


class AtlasPacking(NamedTuple):
    """Boxes that are packed into atlases."""

    atlases: Array
    """The atlas of each box."""
    places: Array
    sizes: list[tuple[int, int]]
    """The width and the height of each atlas."""


def _pack_most(sizes: Array, limit: int) -> Steps[Packing]:
    """Pack as many of the first boxes as fit within `limit` texels a side. The first must fit."""
    areas = np.cumsum(sizes.prod(axis=1))
    best, fitting = Packing(np.zeros((1, 2), int), tuple(sizes[0].tolist())), 1
    count = most = bisect.bisect_right(areas.tolist(), limit**2)
    while most - fitting > fitting // 64:
        yield Status("Packing")
        packing = yield from pack_boxes(sizes[:count], limit)
        if max(packing.size) <= limit:
            best, fitting = packing, count
        else:
            most = count - 1
        count = (fitting + most + 1) // 2
    return best


def pack_atlases(sizes: Array, limit: int) -> Steps[AtlasPacking]:
    """Pack boxes into as few atlases as it takes, with at most `limit` texels along each.

    `limit` is a multiple of `BLOCK_SIZE`, and no box is larger. Each atlas is cropped to its boxes.
    """
    sizes = sizes.astype(int)
    packed = AtlasPacking(np.zeros(len(sizes), int), np.zeros_like(sizes), [])
    waiting = np.argsort(-sizes.prod(axis=1), kind="stable")
    while len(waiting):
        places, size = yield from _pack_most(sizes[waiting], limit)
        placed, waiting = np.split(waiting, [len(places)])
        packed.atlases[placed], packed.places[placed] = len(packed.sizes), places
        width, height = (each + -each % BLOCK_SIZE for each in size)
        packed.sizes.append((width, height))
    return packed
