"""A tree over boxes that move. It is refitted, and rebuilt once refits have degraded it."""

import numpy as np

from ..runtime.arrays import Array, aligned_copy
from ..settings import REBUILD_RATIO
from .build import build_tree
from .nodes import BvhNode
from .refit import refit_tree


class DynamicTree:
    """A BVH over moving boxes, with one item in each leaf.

    `nodes` is the tree, `order` holds the item of each leaf, and `build_count` counts the rebuilds.
    """

    def __init__(self) -> None:
        self.nodes, self.order = BvhNode.zeros(0), np.zeros(0, np.int32)
        self.build_count = 0
        self._area_when_built, self._needs_build = 0.0, True

    def set_items(self, mask: Array) -> None:
        """Choose the tree's items by a mask over all boxes. The next `update` rebuilds it."""
        self.order, self._needs_build = np.flatnonzero(mask).astype(np.int32), True

    def update(self, boxes: Array) -> float:
        """Refit or rebuild the tree for the items' present boxes, and return its extent.

        The extent is the largest absolute coordinate of any box in the tree.
        """
        if not self._needs_build:
            area, extent = refit_tree(self.nodes, self.order, boxes)
            self._needs_build = area > REBUILD_RATIO * self._area_when_built
        if self._needs_build:
            self.order = np.sort(self.order)
            self.nodes = aligned_copy(build_tree(boxes[self.order], self.order, 1))
            self._area_when_built, extent = refit_tree(self.nodes, self.order, boxes)
            self._needs_build, self.build_count = False, self.build_count + 1
        return extent
