"""Refitting a tree: updating its boxes for items that have moved, and keeping its topology."""

import numpy as np

from ..runtime.arrays import Array, Floats, Ints
from ..runtime.compiler import kernel
from ..runtime.simd import LANES, load, store
from .nodes import EMPTY_CHILD, Nodes, decode_leaf, empty_box, half_area, set_child_box


@kernel("lines")
def _refit_tree(nodes: Nodes, order: Ints, boxes: Floats, node_boxes: Floats) -> float:
    """Recompute all boxes bottom up, and return the summed half area of the nodes below the root.

    Each node's own box is written into `node_boxes`.
    """
    node_area = 0.0
    for index in range(len(nodes) - 1, -1, -1):
        node, bounds = nodes[index], empty_box()
        for slot in range(LANES):
            child = node.child[slot]
            if child == EMPTY_CHILD:
                break
            if child > 0:
                box = load(node_boxes, child * LANES)
                node_area += half_area(box)
            else:
                box = load(boxes, order[decode_leaf(child)[0]] * LANES)
            set_child_box(node, slot, box)
            bounds = min(bounds, box)
        store(node_boxes, index * LANES, bounds)
    return node_area


def refit_tree(nodes: Nodes, order: Array, boxes: Array) -> tuple[float, float]:
    """Refit in place a tree that has one item in each leaf, so that item i has `boxes[i]`.

    Returns the summed half area of the nodes below the root, which measures what a ray pays for the
    tree, and the tree's largest absolute coordinate.
    """
    node_boxes = np.empty((len(nodes), LANES), np.float32)
    area = _refit_tree(nodes, order, boxes.reshape(-1), node_boxes.reshape(-1))
    return area, float(np.abs(node_boxes[0]).max()) if len(order) else 0.0
