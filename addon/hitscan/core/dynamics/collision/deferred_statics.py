"""Static bodies that get their fixtures only once a moving body comes near.

Most of a large level is never touched, and a fixture is costly: each scale of each shape needs a
hull of its own. So a large set of static bodies waits in a BVH of its own, which is built from the
colliders' boxes and is never refitted.
"""

from typing import Annotated, NamedTuple

import numpy as np

from ...bvh.box_query import END_OF_QUERY, begin_box_query, next_overlapping_leaf, prepare_box
from ...bvh.build import build_tree
from ...bvh.nodes import BvhNode, Nodes, decode_leaf
from ...bvh.traverse import new_traversal_stack
from ...colliders.records import FALLBACK, SIMPLE
from ...colliders.store import ColliderStore
from ...runtime.arrays import Array, FloatRows, Ints, aligned_copy, array_type
from ...runtime.compiler import kernel
from ...runtime.simd import LANES
from ..records import SimulationArrays
from .broad_phase import read_tree_box


class DeferredStatics(NamedTuple):
    """The static bodies that have no fixtures yet, under a BVH. Its arrays are never changed."""

    is_deferred: Annotated[Array, array_type(np.bool_)]
    """Whether each slot holds such a body. A leaf of any other slot is ignored."""
    nodes: Nodes
    slots: Ints
    """The slot of the body in each leaf."""
    boxes: FloatRows
    """The box of each leaf."""

    @classmethod
    def of(cls, store: ColliderStore, is_deferred: Array) -> "DeferredStatics":
        """Return the BVH over the solid shapes of the bodies whose slots are `is_deferred`."""
        colliders = store.commit().colliders
        is_solid = (colliders["roles"] & (SIMPLE | FALLBACK)) != 0
        rows = is_solid & (is_deferred & store.bodies["is_enabled"])[colliders["body"]]
        boxes, slots = store.boxes[rows], colliders["body"][rows]
        return cls(is_deferred, aligned_copy(build_tree(boxes, slots, 1)), slots, boxes)

    def without(self, slots: Array, slot_count: int) -> "DeferredStatics":
        """Return this set less the bodies in `slots`, for a world of `slot_count` slots."""
        is_deferred = np.zeros(slot_count, bool)
        is_deferred[: len(self.is_deferred)] = self.is_deferred
        is_deferred[slots] = False
        return self._replace(is_deferred=is_deferred)

    def among(self, slots: Array) -> Array:
        """Return those of `slots` whose bodies are deferred."""
        known: Array = slots[slots < len(self.is_deferred)]
        deferred: Array = known[self.is_deferred[known]]
        return deferred

    def live_boxes(self) -> Array:
        """Return the boxes of the shapes whose bodies are still deferred."""
        boxes: Array = self.boxes[self.is_deferred[self.slots]]
        return boxes

    def reached_by(self, sim: SimulationArrays, boxes: Array, include_sleeping: bool) -> Array:
        """Return the slots, in order, of the bodies that the `boxes` of moving fixtures overlap."""
        reached = np.empty(len(sim.moving_fixtures), np.int32)
        while (count := _list_reached(self, sim, boxes, include_sleeping, reached)) > len(reached):
            reached = np.empty(count, np.int32)
        return np.unique(reached[:count])


NO_DEFERRED_STATICS = DeferredStatics(
    np.zeros(0, bool), BvhNode.zeros(0), np.zeros(0, np.int32), np.zeros((0, LANES), np.float32)
)


@kernel("physics")
def _list_reached(
    statics: DeferredStatics,
    sim: SimulationArrays,
    boxes: FloatRows,
    include_sleeping: bool,
    reached: Ints,
) -> int:
    """Write the slot of each deferred shape that a moving fixture's box overlaps into `reached`.

    Write as many as fit, and return how many there are. A moving mesh touches nothing static.
    """
    stack, count = new_traversal_stack(), 0
    for index in sim.moving_fixtures:
        fixture = sim.fixtures[index]
        if fixture.mesh or not (include_sleeping or sim.motions[fixture.root].is_awake):
            continue
        lower, upper = read_tree_box(boxes, index)
        query, stack_size = prepare_box(lower, upper), begin_box_query(stack)
        while True:
            leaf, stack_size = next_overlapping_leaf(statics.nodes, query, stack, stack_size)
            if leaf == END_OF_QUERY:
                break
            slot = statics.slots[decode_leaf(leaf)[0]]
            if statics.is_deferred[slot]:
                if count < len(reached):
                    reached[count] = slot
                count += 1
    return count
