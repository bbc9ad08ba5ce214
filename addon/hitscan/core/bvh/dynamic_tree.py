"""A tree over boxes that move: refitted while that serves, and built anew when it does not."""

import numpy as np

from ..runtime.arrays import Array, aligned_copy
from ..settings import REBUILD_RATIO
from .build import build_tree
from .nodes import Node
from .refit import refit_tree


class FittedTree:
    """Its leaves are single items."""

    def __init__(self) -> None:
        self.nodes, self.order = Node.zeros(0), np.zeros(0, np.int32)
        self.builds = 0
        self._area_when_built, self._needs_build = 0.0, True

    def list_items(self, marks: Array) -> None:
        """Make the tree one of the marked items, from the next `fit` on."""
        self.order, self._needs_build = np.flatnonzero(marks).astype(np.int32), True

    def fit(self, boxes: Array) -> float:
        """Fit the tree to where its items now are, and return its largest coordinate."""
        if not self._needs_build:
            area, extent = refit_tree(self.nodes, self.order, boxes)
            self._needs_build = area > REBUILD_RATIO * self._area_when_built
        if self._needs_build:
            self.order = np.sort(self.order)
            self.nodes = aligned_copy(build_tree(boxes[self.order], self.order, 1))
            self._area_when_built, extent = refit_tree(self.nodes, self.order, boxes)
            self._needs_build, self.builds = False, self.builds + 1
        return extent
