"""The tables of bodies and colliders, and the tree over them.

A change only notes what is out of date. `commit` then does the work for all changes at once: a
refit after moves, a rebuild after bodies have come or gone.
"""

from typing import cast

import numpy as np

from ...errors import InputError
from ..bvh.fitted import FittedTree
from ..geometry.shape import VOXELS, PlacedShape
from ..geometry.transforms import has_zero_scale
from ..runtime.arrays import Array
from ..runtime.simd import LANES
from ..runtime.threads import Gate
from ..settings import MAX_COLLIDERS
from ..voxels.grid import VoxelGrid
from ..voxels.tables import Table
from ..voxels.voxels import Voxels
from .channels import CollisionSettings
from .parts import Part
from .place import place_colliders
from .records import BODY, COLLIDER, DYNAMIC, MOTION, WorldArrays


class ColliderStore:
    """Bodies are known here by their slots. Callers hold `gate` around every change."""

    def __init__(self, collision: CollisionSettings) -> None:
        self.collision = collision
        self.gate = Gate()
        self.bodies = np.zeros(0, BODY)
        self.has_movers = self.is_stirred = False
        """Whether any body was ever not static, and whether any has changed since the last step."""
        self.is_simulated = False
        self.reshaped: set[int] = set()
        """Once it is simulated: the bodies that the next step must take in afresh."""
        self._motions = np.zeros(0, MOTION)
        self._free_slots: list[int] = []
        self._removed_slots: list[int] = []
        self._added: list[tuple[int, int, Part]] = []
        self._colliders = np.zeros(0, COLLIDER)
        self._boxes = np.zeros((0, LANES), np.float32)
        self._tree = FittedTree()
        self._needs_rebuild = True
        self._grids: dict[int, dict[int, PlacedShape]] = {}
        """For the slot of each body with voxels: those, by their place among its parts."""
        self._grid_tables: dict[int, list[Table]] = {}
        """What their colliders name. A slot that is missing here needs new ones."""
        self.arrays: WorldArrays | None = None
        """What the last commit gave, or None if anything has changed since."""

    @property
    def rebuilds(self) -> int:
        """How often the tree has been built."""
        return self._tree.builds

    @property
    def motions(self) -> Array:
        """A row for each slot. A world that nothing moves in never needs them."""
        count = len(self._motions)
        if count < len(self.bodies):
            motions = self._motions if count else np.zeros(1, MOTION)
            self._motions = np.resize(motions, len(self.bodies))
            self._clear_motions(np.arange(count, len(self.bodies)))
        return self._motions

    def _clear_motions(self, slots: Array) -> None:
        rows = np.zeros(len(slots), MOTION)
        rows["gravity_scale"] = rows["can_sleep"] = rows["is_awake"] = rows["rotation"][:, 0] = 1
        rows["root"] = rows["island"] = slots
        self._motions[slots] = rows

    def note_reshaped(self, slot: int) -> None:
        """Have the next step take a body in afresh."""
        self.is_stirred = True
        if self.is_simulated:
            self.reshaped.add(slot)

    def wake_all(self) -> None:
        """Wake every body that sleeps."""
        motions, self.is_stirred = self.motions, True
        sleepers = (motions["kind"] == DYNAMIC) & ~motions["is_awake"] & ~motions["has_fallen"]
        motions["is_awake"][sleepers], motions["sleep_timer"][sleepers] = True, 0

    def restore(self, slots: list[int], bodies: Array, motions: Array) -> None:
        """Give the bodies in these slots the matrices and the motions that they once had."""
        self.motions[slots] = motions[slots]
        for field in ("matrix", "solid"):
            self.bodies[field][slots] = bodies[field][slots]
        self.bodies["moved"] = self.is_stirred = self._needs_rebuild = True
        self.arrays = None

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
        if slot < len(self._motions):
            self._clear_motions(np.array([slot]))
        self.note_reshaped(slot)
        for index, part in enumerate(parts):
            if part.placed.shape.kind == VOXELS:
                self._grids.setdefault(slot, {})[index] = part.placed
                if isinstance(part.placed.shape, VoxelGrid):
                    part.placed.shape.watch(self)
        self._added += [(slot, index, part) for index, part in enumerate(parts) if part.roles]
        self._needs_rebuild, self.arrays = True, None
        return slot

    def remove(self, slot: int) -> None:
        """Strike a body out. Its slot is not used again before the next commit."""
        self.bodies[slot]["solid"] = False
        self._removed_slots.append(slot)
        self._grids.pop(slot, None)
        self._grid_tables.pop(slot, None)
        self.note_reshaped(slot)
        self._needs_rebuild, self.arrays = True, None

    def move(self, slot: int, matrix: Array) -> None:
        """Give a body a new matrix."""
        body, solid = self.bodies[slot], not has_zero_scale(matrix)
        self._needs_rebuild |= solid != body["solid"]
        body["matrix"], body["solid"], body["moved"] = matrix, solid, True
        if self.is_simulated:
            motion = self.motions[slot]
            motion["is_displaced"] = motion["is_awake"] = self.is_stirred = True
            motion["has_fallen"] = motion["sleep_timer"] = 0
        self.arrays = None

    def note_edit(self, grid: Voxels) -> None:
        """Have the next query, and the next step, see a grid as it is by then."""
        with self.gate.writing():
            for slot, own in self._grids.items():
                if any(placed.shape is grid for placed in own.values()):
                    self._grid_tables.pop(slot, None)
                    self.note_reshaped(slot)
                    self.arrays = None

    def _renew_grids(self) -> None:
        colliders = self._colliders
        for slot in self._grids.keys() - self._grid_tables.keys():
            tables = self._grid_tables[slot] = []
            for index, placed in self._grids[slot].items():
                tables.append(cast("Voxels", placed.shape).table())
                rows = (colliders["body"] == slot) & (colliders["part"] == index)
                colliders["shape"][rows] = tables[-1].address
                colliders["offset"][rows] = placed.matrix @ tables[-1].layout.matrix
            self.bodies["moved"][slot] = True

    def commit(self) -> WorldArrays:
        """The arrays for a query, brought up to date."""
        if self.arrays is None:
            self._settle_membership()
            self._renew_grids()
            place_colliders(self.bodies, self._colliders, self._boxes)
            if self._needs_rebuild:
                self._tree.list_items(self.bodies["solid"][self._colliders["body"]])
            extent, tree, self._needs_rebuild = self._tree.fit(self._boxes), self._tree, False
            self.arrays = WorldArrays(tree.nodes, tree.order, extent, self._colliders, self.bodies)
        return self.arrays

    @property
    def nbytes(self) -> int:
        """The memory of the tables and the top tree."""
        arrays = self.bodies, self._colliders, self._boxes, self._tree.nodes, self._tree.order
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
