"""The tables of bodies and colliders, and the tree over them.

A change only notes what is out of date. `commit` then does the work for all changes at once: a
refit after moves, a rebuild after bodies have come or gone.
"""

import numpy as np

from ...errors import InputError
from ..bvh.build import build_tree
from ..bvh.nodes import NODE
from ..bvh.refit import refit_tree
from ..geometry.transforms import has_zero_scale
from ..runtime.arrays import Array, aligned_copy
from ..runtime.simd import LANES
from ..runtime.threads import Gate
from ..settings import MAX_COLLIDERS, REBUILD_RATIO
from .channels import CollisionSettings
from .parts import Part
from .place import place_colliders
from .records import BODY, COLLIDER, WorldArrays


class ColliderStore:
    """Bodies are known here by their slots. Callers hold `gate` around every change."""

    def __init__(self, collision: CollisionSettings) -> None:
        self.collision = collision
        self.gate = Gate()
        self.bodies = np.zeros(0, BODY)
        self.rebuilds = 0
        self._free_slots: list[int] = []
        self._removed_slots: list[int] = []
        self._added: list[tuple[int, int, Part]] = []
        self._colliders = np.zeros(0, COLLIDER)
        self._boxes = np.zeros((0, LANES), np.float32)
        self._nodes, self._order = np.zeros(0, NODE), np.zeros(0, np.int32)
        self._area_when_built = 0.0
        self._needs_rebuild = True
        self.arrays: WorldArrays | None = None
        """What the last commit gave, or None if anything has changed since."""

    def add(
        self, identity: int, item: int, profile: int, matrix: Array, parts: tuple[Part, ...]
    ) -> int:
        """Enter a body, and return its slot. Its shapes must be kept alive until it is removed."""
        if len(self._colliders) + len(self._added) + len(parts) > MAX_COLLIDERS:
            self.commit()
            if len(self._colliders) + len(parts) > MAX_COLLIDERS:
                raise InputError(f"a world holds at most {MAX_COLLIDERS:,} placed shapes")
        if not self._free_slots:
            count = len(self.bodies)
            self.bodies = np.concatenate([self.bodies, np.zeros(count + 1, BODY)], dtype=BODY)
            self._free_slots.extend(range(len(self.bodies) - 1, count - 1, -1))
        slot = self._free_slots.pop()
        self.bodies[slot] = (
            matrix,
            identity,
            identity,
            item,
            profile,
            not has_zero_scale(matrix),
            True,
        )
        self._added += [(slot, index, part) for index, part in enumerate(parts) if part.roles]
        self._needs_rebuild, self.arrays = True, None
        return slot

    def remove(self, slot: int) -> None:
        """Strike a body out. Its slot is not used again before the next commit."""
        self.bodies[slot]["solid"] = False
        self._removed_slots.append(slot)
        self._needs_rebuild, self.arrays = True, None

    def move(self, slot: int, matrix: Array) -> None:
        """Give a body a new matrix."""
        body, solid = self.bodies[slot], not has_zero_scale(matrix)
        self._needs_rebuild |= solid != body["solid"]
        body["matrix"], body["solid"], body["moved"] = matrix, solid, True
        self.arrays = None

    def commit(self) -> WorldArrays:
        """The arrays for a query, brought up to date."""
        if self.arrays is None:
            self._settle_membership()
            place_colliders(self.bodies, self._colliders, self._boxes)
            extent = self._fit_tree()
            self.arrays = WorldArrays(
                self._nodes, self._order, extent, self._colliders, self.bodies
            )
        return self.arrays

    @property
    def nbytes(self) -> int:
        """The memory of the tables and the top tree."""
        arrays = self.bodies, self._colliders, self._boxes, self._nodes, self._order
        return sum(array.nbytes for array in arrays)

    def _settle_membership(self) -> None:
        """Add and drop rows. They stay in the order in which their bodies were added."""
        if self._added:
            rows = np.zeros(len(self._added), COLLIDER)
            rows["body"], rows["part"], parts = zip(*self._added, strict=True)
            rows["shape"] = [part.placed.shape.address for part in parts]
            rows["offset"] = [part.placed.matrix for part in parts]
            rows["element"] = [part.element for part in parts]
            rows["double_sided"] = [part.double_sided for part in parts]
            rows["skinned"] = [part.placed.skin is not None for part in parts]
            rows["roles"] = [part.roles for part in parts]
            self._colliders = np.concatenate([self._colliders, rows], dtype=COLLIDER)
            self._boxes = np.vstack([self._boxes, np.zeros((len(rows), LANES), np.float32)])
            self._added = []
        if self._removed_slots:
            kept = ~np.isin(self._colliders["body"], self._removed_slots)
            self._colliders, self._boxes = self._colliders[kept], self._boxes[kept]
            self._free_slots += self._removed_slots
            self._removed_slots = []

    def _fit_tree(self) -> float:
        """Refit the tree, or build it anew if that is needed or better. Returns its extent."""
        if not self._needs_rebuild:
            area, extent = refit_tree(self._nodes, self._order, self._boxes)
            self._needs_rebuild = area > REBUILD_RATIO * self._area_when_built
        if self._needs_rebuild:
            solid = self.bodies["solid"][self._colliders["body"]]
            self._order = np.flatnonzero(solid).astype(np.int32)
            self._nodes = aligned_copy(build_tree(self._boxes[solid], self._order, 1))
            self._area_when_built, extent = refit_tree(self._nodes, self._order, self._boxes)
            self._needs_rebuild = False
            self.rebuilds += 1
        return extent
