"""Turning a world's bodies into fixtures."""

import copy
import weakref
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ..bvh.mesh import Mesh
from ..colliders.body import Body
from ..colliders.records import DYNAMIC, STATIC
from ..colliders.store import ColliderStore
from ..geometry.shape import PlacedShape, Shape
from ..geometry.transforms import IDENTITY, has_zero_scale, quaternion_of, split_rotation
from ..runtime.arrays import AnyRecord, Array, address_of
from ..settings import EVEN_SCALE, SPECULATIVE_MARGIN
from ..voxels.chunks import MATERIALS
from ..voxels.tables import Table
from ..voxels.voxels import Voxels
from .records import NONE, Fixture
from .solids import Solid

_STRETCH_DIGITS = 7
"""Stretches that agree to these, as float32's do, share a solid."""


_VOXEL_SLOTS = np.arange(MATERIALS, dtype=np.int16)
"""A voxel's face has its material, less one, in place of a triangle's number."""


class _HeldVoxels(NamedTuple):
    grid: Voxels
    table: Table
    surfaces: Array


def _split(linear: Array) -> tuple[Array, Array]:
    """`split_rotation`, which most matrices have no need of."""
    if (
        np.abs(linear.T @ linear - IDENTITY[:3, :3]).max() < EVEN_SCALE**3
        and np.linalg.det(linear) > 0
    ):
        return linear, IDENTITY[:3, :3]
    return split_rotation(linear)


class Rigging:
    """The fixtures of every body, by the slot of its root."""

    def __init__(self, store: ColliderStore) -> None:
        self._store = store
        self.fixtures = Fixture.zeros(0)
        self._free: list[int] = []
        self._rigs: dict[int, tuple[list[int], list[Any]]] = {}
        """For each root: its fixtures, and the owners of the arrays that they name."""
        self._solids: weakref.WeakValueDictionary[Any, Solid] = weakref.WeakValueDictionary()

    def copy(self) -> "Rigging":
        """One that later changes leave alone."""
        twin = copy.copy(self)
        twin.fixtures, twin._free, twin._rigs = self.fixtures.copy(), [*self._free], {**self._rigs}
        return twin

    def strike_out(self, roots: Iterable[int]) -> None:
        """Mark these roots' fixtures as unused. Their contacts must go before any `add`."""
        for root in roots:
            indices = self._rigs.pop(root, ([], []))[0]
            self.fixtures["is_used"][indices] = False
            self._free += indices

    def add(self, root: Body) -> None:
        """Give a body that is welded into no other its pose, its mass and its fixtures."""
        motions, members, matrix = self._store.motions, root.members, root.matrix
        motion, pose = motions[root.slot], np.eye(4)
        is_solid = not has_zero_scale(matrix)
        pose[:3, :3] = _split(matrix[:3, :3])[0] if is_solid else pose[:3, :3]
        pose[:3, 3], motion["inverse_mass"], motion["inverse_inertia"] = matrix[:3, 3], 0, 0
        if motion["kind"] == DYNAMIC and is_solid:
            mass, pose[:3, 3], inertia = root.mass_properties()
            motion["inverse_mass"] = 1 / mass
            motion["inertia"] = pose[:3, :3].T @ inertia @ pose[:3, :3]
            motion["inverse_inertia"] = np.linalg.inv(motion["inertia"])
        motion["position"], motion["rotation"] = pose[:3, 3], quaternion_of(pose[:3, :3])
        motion["has_moved"] = motion["kind"] != STATIC  # so that its fixtures are placed
        motion["is_awake"] |= motion["kind"] != DYNAMIC
        indices, owners, to_pose = [], [], np.linalg.inv(pose)
        for body in members:
            own, local = motions[body.slot], to_pose @ body.matrix
            own["root"], own["local"], own["is_displaced"] = root.slot, local[:3], False
            for part in () if has_zero_scale(local) else body.solid_parts():
                indices.append(self._new_fixture())
                fixture = self.fixtures[indices[-1] :][:1]
                owners.append(self._fill(fixture, part.placed, local, body))
        self.fixtures["root"][indices], self.fixtures["id"][indices] = root.slot, root.id
        self._rigs[root.slot] = indices, owners
        self._measure(motion, self.fixtures[indices])

    def edited_roots(self) -> set[int]:
        """Those with voxels that have changed since they were added."""
        return {
            root
            for root, (_, owners) in self._rigs.items()
            for owner in owners
            if isinstance(owner, _HeldVoxels) and owner.grid.table() is not owner.table
        }

    def _new_fixture(self) -> int:
        if not self._free:
            count = len(self.fixtures)
            extra = Fixture.zeros(count + 1)
            self.fixtures = np.concatenate([self.fixtures, extra], dtype=Fixture)
            self._free.extend(range(len(self.fixtures) - 1, count - 1, -1))
        return self._free.pop()

    def _solid(self, shape: Shape, stretch: Array) -> Solid:
        key = shape, (stretch.round(_STRETCH_DIGITS) + 0.0).tobytes()
        solid = self._solids.get(key) or Solid(shape, stretch)
        self._solids[key] = solid
        return solid

    def _fill(self, row: Array, placed: PlacedShape, local: Array, body: Body) -> Any:
        """Write one fixture, and return whatever must be kept alive for it."""
        offset = local @ placed.matrix
        shape = placed.shape
        material = placed.material or body.material
        materials = [each or material for each in placed.slot_materials]
        owner: Any
        if isinstance(shape, Mesh):
            owner = shape, _fill_mesh(row, shape, shape.pivot, shape.slots, materials)
            offset[:3, 3] += offset[:3, :3] @ shape.pivot
        elif isinstance(shape, Voxels):
            table = shape.table()
            owner = _HeldVoxels(shape, table, _fill_mesh(row, table, 0, _VOXEL_SLOTS, materials))
            offset = offset @ table.layout.matrix
        else:
            rotation, stretch = _split(offset[:3, :3])
            owner = self._solid(shape, stretch)
            row[0] = owner.record
            offset[:3, :3], offset[:3, 3] = rotation, offset[:3, 3] + rotation @ owner.centroid
        fixture = row[0]
        fixture["offset"], fixture["body"] = offset[:3], body.slot
        fixture["friction"], fixture["restitution"] = material.friction, material.restitution
        fixture["first_contact"], fixture["is_used"] = NONE, True
        return owner

    @staticmethod
    def _measure(motion: AnyRecord, fixtures: Array) -> None:
        if motion["kind"] == STATIC or not len(fixtures):
            return
        offsets = fixtures["offset"]
        sizes = fixtures["outer_radius"] * np.linalg.norm(offsets[:, :, :3], axis=1).max(axis=1)
        reaches = np.linalg.norm(offsets[:, :, 3], axis=1) + sizes
        motion["inner_radius"] = fixtures["inner_radius"].min()
        motion["outer_radius"] = reaches.max()
        motion["swing_radius"] = (reaches - fixtures["radius"]).max()


def _fill_mesh(
    row: Array, mesh: Shape, pivot: Any, slots: Array | None, materials: list[Any]
) -> Array:
    """Of triangles or of voxels. Returns an array that the fixture names."""
    row[0] = Fixture.zeros(())
    fixture = row[0]
    fixture["mesh"], fixture["margin"] = mesh.address, SPECULATIVE_MARGIN[0]
    fixture["half_extents"] = np.abs(np.subtract(mesh.bounds, pivot)).max(axis=0)
    fixture["inner_radius"] = np.inf
    fixture["outer_radius"] = np.linalg.norm(fixture["half_extents"])
    surfaces = np.array([(each.friction, each.restitution) for each in materials], float).ravel()
    fixture["surfaces"] = address_of(surfaces), len(surfaces)
    if slots is not None:
        fixture["slots"] = address_of(slots), len(slots)
    return surfaces
