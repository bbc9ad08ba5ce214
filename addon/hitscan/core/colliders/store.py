"""The arrays of bodies and colliders, and the top-level BVH over them.

A change only marks what is out of date. `commit` then does the work for all changes at once: a
refit after moves, and a rebuild after bodies have been added or removed.
"""

import itertools
from collections.abc import Collection
from typing import cast

import numpy as np

from ..bvh.dynamic_tree import DynamicTree
from ..geometry.shape import VOXELS, PlacedShape
from ..geometry.transforms import has_zero_scale, zero_scale_mask
from ..runtime.arrays import Array, frozen
from ..runtime.simd import LANES
from ..settings import MAX_COLLIDERS
from ..transactions import Gate
from ..voxels.chunk_table import ChunkTable
from ..voxels.grid import VoxelGrid
from ..voxels.grid_queries import Voxels
from .channels import CollisionSettings
from .parts import BodyPart, require_capacity
from .placement import place_colliders
from .records import (
    ALL_GROUPS,
    DYNAMIC,
    Bodies,
    BodyRecord,
    ColliderRecord,
    MotionRecord,
    Motions,
    WorldArrays,
)


def _static_motions(slots: Array) -> Motions:
    """Return the motion record of a new, static body for each of `slots`."""
    rows = MotionRecord.zeros(len(slots))
    rows["gravity_scale"] = rows["can_sleep"] = rows["is_awake"] = rows["rotation"][:, 0] = 1
    rows["linear_factor"], rows["angular_factor"], rows["collision_groups"] = 1, 1, ALL_GROUPS
    rows["root"] = rows["island"] = slots
    return rows


class ColliderStore:
    """The storage of a world's bodies and colliders, and of the top-level BVH over them.

    A body is known here by its slot, which is its index in `bodies`. Callers make every change
    within `gate.change`.
    """

    def __init__(self, collision: CollisionSettings) -> None:
        self.collision = collision
        self.gate = Gate()
        self.bodies = BodyRecord.zeros(0)
        self.has_moving_bodies = False
        """Whether any body has ever been given a motion type."""
        self.has_changes = False
        """Whether any body has changed since the last step."""
        self.is_simulated = False
        """Whether the world has a simulation, which must be told of changes."""
        self.stale_slots: set[int] = set()
        """The slots of the bodies whose fixtures the next step must rebuild, if `is_simulated`."""
        self._motions = MotionRecord.zeros(0)
        self._free_slots: list[int] = []
        self._removed_slots: list[int] = []
        self._pending_parts: list[tuple[list[int], int, BodyPart]] = []
        """The parts with no colliders yet, as (bodies' slots, index in `Body.parts`, part)."""
        self._pending_count = 0
        self._colliders = ColliderRecord.zeros(0)
        self.boxes = np.zeros((0, LANES), np.float32)
        """The world box of each collider, as of the last `commit`."""
        self._tree = DynamicTree()
        self._needs_rebuild = True
        self._grids: dict[int, dict[int, PlacedShape]] = {}
        """For the slot of each body with voxels: its voxel shapes, by their index in its parts."""
        self._grid_tables: dict[int, list[ChunkTable]] = {}
        """The voxel tables that each slot's colliders point to. A missing slot needs new ones."""
        self.arrays: WorldArrays | None = None
        """The result of the last `commit`, or None if anything has changed since."""

    @property
    def rebuilds(self) -> int:
        """The number of times that the top-level BVH has been built."""
        return self._tree.build_count

    @property
    def motions(self) -> Motions:
        """The motion record of each slot.

        The records are allocated on first use, so a world that is only traced has none.
        """
        if len(self._motions) < len(self.bodies):
            self.gate.change(self._extend_motions)
        return self._motions

    def _extend_motions(self) -> None:
        motions = _static_motions(np.arange(len(self.bodies)))
        motions[: len(self._motions)] = self._motions
        self.gate.keep(self, "_motions")
        self._motions = motions

    @property
    def voxel_slots(self) -> Collection[int]:
        """The slots of the bodies that have voxels."""
        return self._grids.keys()

    def invalidate_fixtures(self, *slots: int) -> None:
        """Have the next step rebuild the fixtures and the mass of the bodies in `slots`."""
        self.gate.keep(self, "has_changes")
        self.has_changes = True
        if self.is_simulated:
            self.gate.on_undo(self.stale_slots.difference_update, set(slots) - self.stale_slots)
            self.stale_slots.update(slots)

    def wake_all(self) -> None:
        """Wake every sleeping dynamic body, except those that have fallen off the world."""
        self.gate.keep(self, "has_changes")
        motions, self.has_changes = self.motions, True
        sleepers = np.flatnonzero(
            (motions["motion_type"] == DYNAMIC) & ~motions["is_awake"] & ~motions["has_fallen"]
        )
        self.gate.keep_rows(motions, sleepers)
        motions["is_awake"][sleepers], motions["sleep_timer"][sleepers] = True, 0

    def restore(self, slots: list[int], bodies: Bodies, motions: Motions) -> None:
        """Copy the matrices and motions of the bodies in `slots` back from saved arrays."""
        self.gate.keep(self)
        self.gate.keep_rows(self.motions, slots)
        self.gate.keep_rows(self.bodies, slots)
        self.motions[slots] = motions[slots]
        self.bodies["matrix"][slots] = bodies["matrix"][slots]
        self.bodies["is_enabled"][slots] = bodies["is_enabled"][slots]
        self.bodies["is_dirty"][slots] = self.has_changes = self._needs_rebuild = True
        self.arrays = None

    def add(
        self, body_id: int, item: int, profile: int, matrix: Array, parts: tuple[BodyPart, ...]
    ) -> int:
        """Add a body, and return its slot.

        The caller keeps its shapes alive until it is removed.
        """
        [slot] = self._allocate_slots(1, parts)
        is_enabled = not has_zero_scale(matrix)
        self.gate.keep_rows(self.bodies, slot)
        self.bodies[slot] = matrix, body_id, body_id, item, profile, is_enabled, True
        return slot

    def add_many(
        self,
        ids: list[int],
        items: Array,
        profile: int,
        matrices: Array,
        parts: tuple[BodyPart, ...],
    ) -> list[int]:
        """Add a body with the same `parts` at each of `matrices`, and return their slots."""
        slots = self._allocate_slots(len(ids), parts)
        rows = BodyRecord.zeros(len(ids))
        rows["id"] = rows["root_id"] = ids
        rows["matrix"], rows["item"], rows["profile"] = matrices, items, profile
        rows["is_enabled"], rows["is_dirty"] = ~zero_scale_mask(matrices), True
        self.gate.keep_rows(self.bodies, slots)
        self.bodies[slots] = rows
        return slots

    def _allocate_slots(self, count: int, parts: tuple[BodyPart, ...]) -> list[int]:
        """Return slots for `count` new bodies made of `parts`.

        The caller fills in their records.
        """
        if len(self._colliders) + self._pending_count + count * len(parts) > MAX_COLLIDERS:
            self.commit()
            require_capacity(len(self._colliders) + count * len(parts))
        gate = self.gate
        gate.keep(self)
        if len(self._free_slots) < count:
            size = len(self.bodies)
            extended = [self.bodies, BodyRecord.zeros(size + count)]
            self.bodies = BodyRecord.array(np.concatenate(extended, dtype=BodyRecord.dtype))
            self._free_slots = [*range(len(self.bodies) - 1, size - 1, -1), *self._free_slots]
        gate.keep_tail(self._free_slots, count)
        gate.keep_tail(self._pending_parts)
        slots = [self._free_slots.pop() for _ in range(count)]
        if used := [slot for slot in slots if slot < len(self._motions)]:
            gate.keep_rows(self._motions, used)
            self._motions[used] = _static_motions(np.array(used))
        self.invalidate_fixtures(*slots)
        for index, part in enumerate(parts):
            if part.placed.shape.kind == VOXELS:
                for slot in slots:
                    gate.keep_item(self._grids, slot)
                    self._grids[slot] = {**self._grids.get(slot, {}), index: part.placed}
                if isinstance(part.placed.shape, VoxelGrid):
                    part.placed.shape.add_listener(self)
            if part.roles:
                self._pending_parts.append((slots, index, part))
                self._pending_count += count
        self._needs_rebuild, self.arrays = True, None
        return slots

    def remove(self, slots: list[int]) -> Array:
        """Remove the bodies in `slots`, and return their matrices.

        The next commit frees the slots.
        """
        self.gate.keep(self)
        self.gate.keep_rows(self.bodies, slots)
        self.gate.keep_tail(self._removed_slots)
        self.bodies["is_enabled"][slots] = False
        self._removed_slots += slots
        for slot in self._grids.keys() & slots:
            self.gate.keep_item(self._grids, slot)
            self.gate.keep_item(self._grid_tables, slot)
            del self._grids[slot]
            self._grid_tables.pop(slot, None)
        self.invalidate_fixtures(*slots)
        self._needs_rebuild |= bool(slots)
        self.arrays = None
        return frozen(self.bodies["matrix"][slots])

    def move(self, slot: int, matrix: Array) -> None:
        """Give the body in `slot` a new 4 x 4 matrix."""
        self.gate.keep(self)
        self.gate.keep_rows(self.bodies, slot)
        body, is_enabled = self.bodies[slot], not has_zero_scale(matrix)
        self._needs_rebuild |= is_enabled != body["is_enabled"]
        body["matrix"], body["is_enabled"], body["is_dirty"] = matrix, is_enabled, True
        self._mark_moved(slot)

    def move_many(self, slots: Array, matrices: Array) -> None:
        """Give each of the bodies in `slots` its new 4 x 4 matrix."""
        self.gate.keep(self)
        self.gate.keep_rows(self.bodies, slots)
        bodies, is_enabled = self.bodies, ~zero_scale_mask(matrices)
        self._needs_rebuild |= not np.array_equal(is_enabled, bodies["is_enabled"][slots])
        bodies["matrix"][slots] = matrices
        bodies["is_enabled"][slots], bodies["is_dirty"][slots] = is_enabled, True
        self._mark_moved(slots)

    def _mark_moved(self, slots: int | Array) -> None:
        """Have the next query and the next step see these bodies' new matrices, and wake them."""
        if self.is_simulated:
            motions, self.has_changes = self.motions, True
            self.gate.keep_rows(motions, slots)
            motions["has_new_matrix"][slots] = motions["is_awake"][slots] = True
            motions["has_fallen"][slots] = motions["sleep_timer"][slots] = 0
        self.arrays = None

    def note_edit(self, grid: Voxels) -> None:
        """Mark a voxel grid as edited, so that the next query and the next step read it again."""
        self.gate.change(self._invalidate_grid, grid)

    def _invalidate_grid(self, grid: Voxels) -> None:
        self.gate.keep(self)
        for slot, own in self._grids.items():
            if any(placed.shape is grid for placed in own.values()):
                self.gate.keep_item(self._grid_tables, slot)
                self._grid_tables.pop(slot, None)
                self.invalidate_fixtures(slot)
                self.arrays = None

    def _update_voxel_colliders(self) -> None:
        """Point the colliders of new and edited voxel grids at the grids' present tables."""
        colliders = self._colliders
        for slot in self._grids.keys() - self._grid_tables.keys():
            self.gate.keep_item(self._grid_tables, slot)
            tables = self._grid_tables[slot] = []
            for index, placed in self._grids[slot].items():
                tables.append(cast("Voxels", placed.shape).table())
                rows = (colliders["body"] == slot) & (colliders["part"] == index)
                colliders["shape"][rows] = tables[-1].address
                colliders["to_body"][rows] = placed.matrix @ tables[-1].layout.matrix
            self.bodies["is_dirty"][slot] = True

    def commit(self) -> WorldArrays:
        """Apply all pending changes, and return the arrays that a query reads."""
        return self.arrays or self.gate.change(self._commit)

    def _commit(self) -> WorldArrays:
        """Update the colliders and the BVH. What is written in place follows from the bodies, so
        an undo only has to have it written again.
        """
        self.gate.keep(self)
        self.gate.keep(self._tree)
        self.gate.on_undo(self.bodies["is_dirty"].fill, True)
        self._add_and_remove_colliders()
        self._update_voxel_colliders()
        place_colliders(self.bodies, self._colliders, self.boxes)
        if self._needs_rebuild:
            self._tree.set_items(self.bodies["is_enabled"][self._colliders["body"]])
        extent, tree, self._needs_rebuild = self._tree.update(self.boxes), self._tree, False
        self.arrays = WorldArrays(tree.nodes, tree.order, extent, self._colliders, self.bodies)
        return self.arrays

    @property
    def nbytes(self) -> int:
        """The memory, in bytes, of the bodies, the colliders and the top-level BVH."""
        arrays = self.bodies, self._colliders, self.boxes, self._tree.nodes, self._tree.order
        return sum(array.nbytes for array in arrays)

    def _add_and_remove_colliders(self) -> None:
        """Create the colliders of new bodies and drop those of removed ones, in order of
        body id.
        """
        if self._pending_parts:
            rows = ColliderRecord.zeros(len(self._pending_parts))
            groups, rows["part"], parts = zip(*self._pending_parts, strict=True)
            rows["shape"] = [part.placed.shape.address for part in parts]
            rows["to_body"] = [part.placed.matrix for part in parts]
            rows["element"] = [part.element for part in parts]
            rows["double_sided"] = [part.double_sided for part in parts]
            rows["skinned"] = [part.placed.skin is not None for part in parts]
            rows["roles"] = [part.roles for part in parts]
            slots = np.fromiter(itertools.chain.from_iterable(groups), int)
            order = np.argsort(self.bodies["id"][slots], kind="stable")
            templates = np.arange(len(rows)).repeat([*map(len, groups)])
            rows = ColliderRecord.array(rows.take(templates[order]))
            rows["body"] = slots[order]
            joined = np.concatenate([self._colliders, rows], dtype=ColliderRecord.dtype)
            self._colliders = ColliderRecord.array(joined)
            self.boxes = np.vstack([self.boxes, np.zeros((len(rows), LANES), np.float32)])
            self._pending_parts, self._pending_count = [], 0
        if self._removed_slots:
            kept = ~np.isin(self._colliders["body"], self._removed_slots)
            self._colliders, self.boxes = self._colliders[kept], self.boxes[kept]
            self._free_slots = self._free_slots + self._removed_slots
            self._removed_slots = []
