"""The tables of bodies and colliders, and the tree over them.

A change only notes what is out of date. `commit` then does the work for all changes at once: a
refit after moves, a rebuild after bodies have come or gone.
"""

import itertools
from typing import cast

import numpy as np

from ..bvh.dynamic_tree import FittedTree
from ..geometry.shape import VOXELS, PlacedShape
from ..geometry.transforms import has_zero_scale, have_zero_scale
from ..runtime.arrays import Array, frozen
from ..runtime.simd import LANES
from ..runtime.threads import Gate
from ..settings import MAX_COLLIDERS
from ..voxels.grid import VoxelGrid
from ..voxels.tables import Table
from ..voxels.voxels import Voxels
from .channels import CollisionSettings
from .parts import Part, require_room
from .placement import place_colliders
from .records import DYNAMIC, BodyRecord, Collider, MotionRecord, WorldArrays


class ColliderStore:
    """Bodies are known here by their slots. Callers hold `gate` around every change."""

    def __init__(self, collision: CollisionSettings) -> None:
        self.collision = collision
        self.gate = Gate()
        self.bodies = BodyRecord.zeros(0)
        self.has_movers = self.is_stirred = False
        """Whether any body was ever not static, and whether any has changed since the last step."""
        self.is_simulated = False
        self.reshaped: set[int] = set()
        """Once it is simulated: the bodies that the next step must take in afresh."""
        self._motions = MotionRecord.zeros(0)
        self._free_slots: list[int] = []
        self._removed_slots: list[int] = []
        self._added: list[tuple[list[int], int, Part]] = []
        """The parts that have no rows yet, each with its bodies' slots and its place in them."""
        self._added_count = 0
        self._colliders = Collider.zeros(0)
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
            motions = self._motions if count else MotionRecord.zeros(1)
            self._motions = np.resize(motions, len(self.bodies))
            self._clear_motions(np.arange(count, len(self.bodies)))
        return self._motions

    def _clear_motions(self, slots: Array) -> None:
        rows = MotionRecord.zeros(len(slots))
        rows["gravity_scale"] = rows["can_sleep"] = rows["is_awake"] = rows["rotation"][:, 0] = 1
        rows["root"] = rows["island"] = slots
        self._motions[slots] = rows

    def note_reshaped(self, *slots: int) -> None:
        """Have the next step take some bodies in afresh."""
        self.is_stirred = True
        if self.is_simulated:
            self.reshaped.update(slots)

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
        [slot] = self._make_room(1, parts)
        is_solid = not has_zero_scale(matrix)
        self.bodies[slot] = matrix, identity, identity, item, profile, is_solid, True
        return slot

    def add_many(
        self, ids: list[int], items: Array, profile: int, matrices: Array, parts: tuple[Part, ...]
    ) -> list[int]:
        """The same, for bodies that share their parts."""
        slots = self._make_room(len(ids), parts)
        rows = BodyRecord.zeros(len(ids))
        rows["id"] = rows["root"] = ids
        rows["matrix"], rows["item"], rows["profile"] = matrices, items, profile
        rows["solid"], rows["moved"] = ~have_zero_scale(matrices), True
        self.bodies[slots] = rows
        return slots

    def _make_room(self, count: int, parts: tuple[Part, ...]) -> list[int]:
        """Slots for so many bodies of these parts. The caller fills their rows."""
        if len(self._colliders) + self._added_count + count * len(parts) > MAX_COLLIDERS:
            self.commit()
            require_room(len(self._colliders) + count * len(parts))
        if len(self._free_slots) < count:
            size = len(self.bodies)
            self.bodies = np.concatenate(
                [self.bodies, BodyRecord.zeros(size + count)], dtype=BodyRecord
            )
            self._free_slots[:0] = range(len(self.bodies) - 1, size - 1, -1)
        slots = [self._free_slots.pop() for _ in range(count)]
        if used := [slot for slot in slots if slot < len(self._motions)]:
            self._clear_motions(np.array(used))
        self.note_reshaped(*slots)
        for index, part in enumerate(parts):
            if part.placed.shape.kind == VOXELS:
                for slot in slots:
                    self._grids.setdefault(slot, {})[index] = part.placed
                if isinstance(part.placed.shape, VoxelGrid):
                    part.placed.shape.watch(self)
            if part.roles:
                self._added.append((slots, index, part))
                self._added_count += count
        self._needs_rebuild, self.arrays = True, None
        return slots

    def remove(self, slots: list[int]) -> Array:
        """Strike bodies out, and return their matrices. The next commit frees their slots."""
        self.bodies["solid"][slots] = False
        self._removed_slots += slots
        for slot in self._grids.keys() & slots:
            del self._grids[slot]
            self._grid_tables.pop(slot, None)
        self.note_reshaped(*slots)
        self._needs_rebuild |= bool(slots)
        self.arrays = None
        return frozen(self.bodies["matrix"][slots])

    def move(self, slot: int, matrix: Array) -> None:
        """Give a body a new matrix."""
        body, solid = self.bodies[slot], not has_zero_scale(matrix)
        self._needs_rebuild |= solid != body["solid"]
        body["matrix"], body["solid"], body["moved"] = matrix, solid, True
        self._note_moved(slot)

    def move_many(self, slots: Array, matrices: Array) -> None:
        """The same, for many."""
        bodies, solid = self.bodies, ~have_zero_scale(matrices)
        self._needs_rebuild |= not np.array_equal(solid, bodies["solid"][slots])
        bodies["matrix"][slots] = matrices
        bodies["solid"][slots], bodies["moved"][slots] = solid, True
        self._note_moved(slots)

    def _note_moved(self, slots: int | Array) -> None:
        if self.is_simulated:
            motions, self.is_stirred = self.motions, True
            motions["is_displaced"][slots] = motions["is_awake"][slots] = True
            motions["has_fallen"][slots] = motions["sleep_timer"][slots] = 0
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
            rows = Collider.zeros(len(self._added))
            groups, rows["part"], parts = zip(*self._added, strict=True)
            rows["shape"] = [part.placed.shape.address for part in parts]
            rows["offset"] = [part.placed.matrix for part in parts]
            rows["element"] = [part.element for part in parts]
            rows["double_sided"] = [part.double_sided for part in parts]
            rows["skinned"] = [part.placed.skin is not None for part in parts]
            rows["roles"] = [part.roles for part in parts]
            slots = np.fromiter(itertools.chain.from_iterable(groups), int)
            order = np.argsort(self.bodies["id"][slots], kind="stable")
            rows = rows.take(np.arange(len(rows)).repeat([*map(len, groups)])[order])
            rows["body"] = slots[order]
            self._colliders = np.concatenate([self._colliders, rows], dtype=Collider)
            self._boxes = np.vstack([self._boxes, np.zeros((len(rows), LANES), np.float32)])
            self._added, self._added_count = [], 0
        if self._removed_slots:
            kept = ~np.isin(self._colliders["body"], self._removed_slots)
            self._colliders, self._boxes = self._colliders[kept], self._boxes[kept]
            self._free_slots += self._removed_slots
            self._removed_slots = []
