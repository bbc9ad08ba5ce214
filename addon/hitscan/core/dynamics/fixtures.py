"""Turning a world's bodies into fixtures, with the pose and the mass of each root body."""

import copy
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..bvh.mesh import Mesh
from ..colliders.body import Body
from ..colliders.records import DYNAMIC, STATIC, MotionRecord
from ..colliders.store import ColliderStore
from ..geometry.shape import PlacedShape, Shape
from ..geometry.surface import PhysicalMaterial
from ..geometry.transforms import IDENTITY, has_zero_scale, polar_decompose, quaternion_from_matrix
from ..runtime.arrays import Array, address_of
from ..settings import UNIFORM_SCALE_TOLERANCE
from ..voxels.chunk_table import ChunkTable
from ..voxels.chunks import MATERIAL_COUNT
from ..voxels.grid_queries import Voxels
from .collision.convex_geometry import ConvexGeometry
from .records import NULL_INDEX, Fixture, Fixtures
from .settings import REFERENCE_RADIUS, SLOP_FRACTIONS, SPECULATIVE_MARGIN

_STRETCH_DIGITS = 7
"""Stretches of one shape that agree to this many decimals, as float32's do, share geometry."""

_VOXEL_MATERIAL_SLOTS = np.arange(MATERIAL_COUNT, dtype=np.int16)
"""The material slots of voxels, whose faces carry their material, less one, as their key."""


class _GeometryKey(NamedTuple):
    """A convex shape and its rounded stretch. Fixtures that agree in both share their geometry."""

    shape: Shape
    stretch: bytes


class _VoxelReferences(NamedTuple):
    """The objects that a voxel fixture points into, and the grid that its table was taken from."""

    grid: Voxels
    table: ChunkTable
    materials: Array


def _rotation_and_stretch(linear: Array) -> tuple[Array, Array]:
    """Return a 3 x 3 matrix's rotation and its stretch, with a short cut for a pure rotation."""
    if (
        np.abs(linear.T @ linear - IDENTITY[:3, :3]).max() < UNIFORM_SCALE_TOLERANCE**3
        and np.linalg.det(linear) > 0
    ):
        return linear, IDENTITY[:3, :3]
    return polar_decompose(linear)


def _fill_mesh_fixture(
    fixture: Fixture,
    mesh: Shape,
    pivot: Array | float,
    slots: Array | None,
    materials: list[PhysicalMaterial],
) -> Array:
    """Write the geometry of triangles or voxels into a zeroed fixture.

    Return the array of frictions and restitutions that the fixture points to, to be kept alive.
    """
    fixture["mesh"], fixture["margin"] = mesh.address, SPECULATIVE_MARGIN[0]
    fixture["half_extents"] = np.abs(np.subtract(mesh.bounds, pivot)).max(axis=0)
    fixture["inner_radius"] = fixture["thickness"] = np.inf
    fixture["slop"] = SLOP_FRACTIONS[0] * SPECULATIVE_MARGIN[0]
    fixture["outer_radius"] = np.linalg.norm(fixture["half_extents"])
    values = np.array([(each.friction, each.restitution) for each in materials], float).ravel()
    fixture["materials"] = address_of(values), len(values)
    if slots is not None:
        fixture["material_slots"] = address_of(slots), len(slots)
    return values


def _symmetry_axis(fixtures: Fixtures) -> Array | float:
    """Return the unit axis of a root's pose about which all its fixtures are round, or else 0."""
    if not (fixtures["radius"] + fixtures["disc_radius"]).all():
        return 0.0
    to_root, is_sphere = fixtures["to_root"], fixtures["points"]["count"] == 3
    axes, sizes = to_root[~is_sphere, :, 2], fixtures["outer_radius"][:, None]
    axis: Array = axes[0] if len(axes) else to_root[0, :, 2]
    errors = np.cross(np.vstack([axes, to_root[:, :, 3] / sizes]), axis)
    return axis if np.abs(errors).max() <= UNIFORM_SCALE_TOLERANCE else 0.0


def _set_body_radii(motion: MotionRecord, fixtures: Fixtures) -> None:
    """Set a moving root's radii and its axis of symmetry from all its fixtures."""
    if motion["motion_type"] == STATIC or not len(fixtures):
        return
    to_root = fixtures["to_root"]
    radii = fixtures["outer_radius"] * np.linalg.norm(to_root[:, :, :3], axis=1).max(axis=1)
    extents = np.linalg.norm(to_root[:, :, 3], axis=1) + radii
    motion["inner_radius"] = fixtures["inner_radius"].min()
    motion["outer_radius"] = extents.max()
    motion["speed_scale"] = min(extents.max() / REFERENCE_RADIUS, 1) ** 0.5
    core_radius = (extents - fixtures["radius"]).max()
    is_ball = core_radius <= UNIFORM_SCALE_TOLERANCE * extents.max()
    motion["core_radius"] = 0 if is_ball else core_radius
    motion["symmetry_axis"] = _symmetry_axis(fixtures)


class FixtureStore:
    """The array of all fixtures in a world, which are added and removed one root body at a time."""

    def __init__(self, store: ColliderStore) -> None:
        self._store = store
        self.fixtures = Fixture.zeros(0)
        self._free: list[int] = []
        self._by_root: dict[int, tuple[list[int], list[object]]] = {}
        """For each root's slot: its fixtures' indices, and the objects that they point into."""
        self._geometries: dict[_GeometryKey, tuple[ConvexGeometry, int]] = {}
        """Each convex geometry, and the number of fixtures that point into it."""

    def copy(self) -> "FixtureStore":
        """Return a copy that later changes to this store do not affect."""
        clone = copy.copy(self)
        clone.fixtures = self.fixtures.copy()
        clone._free, clone._by_root = [*self._free], {**self._by_root}
        clone._geometries = self._geometries.copy()
        return clone

    def remove_roots(self, slots: Iterable[int]) -> None:
        """Free these roots' fixtures. Their contacts must be destroyed before any `add_root`."""
        for slot in slots:
            if slot in self._by_root:
                indices, references = self._by_root.pop(slot)
                self.fixtures["is_used"][indices] = False
                self._free += indices
                for key in (each for each in references if isinstance(each, _GeometryKey)):
                    geometry, users = self._geometries.pop(key)
                    if users > 1:
                        self._geometries[key] = geometry, users - 1

    def add_root(self, root: Body) -> list[int]:
        """Set a root body's pose and mass, and create fixtures for it and all welded into it.

        Return the fixtures' indices.
        """
        motions, members, matrix = self._store.motions, root.members, root.matrix
        self._store.gate.keep_rows(motions, [each.slot for each in members])
        motion, pose = motions[root.slot], np.eye(4)
        has_volume = not has_zero_scale(matrix)
        pose[:3, :3] = _rotation_and_stretch(matrix[:3, :3])[0] if has_volume else pose[:3, :3]
        pose[:3, 3], motion["inverse_mass"], motion["inverse_inertia"] = matrix[:3, 3], 0, 0
        motion["outline_speed"] = 0
        if motion["motion_type"] == DYNAMIC and has_volume:
            mass, pose[:3, 3], inertia = root.mass_properties()
            motion["inverse_mass"] = 1 / mass
            motion["inertia"] = pose[:3, :3].T @ inertia @ pose[:3, :3]
            motion["inverse_inertia"] = np.linalg.inv(motion["inertia"])
        motion["position"], motion["rotation"] = pose[:3, 3], quaternion_from_matrix(pose[:3, :3])
        motion["has_moved"] = motion["motion_type"] != STATIC  # so that its fixtures are updated
        motion["is_awake"] |= motion["motion_type"] != DYNAMIC
        indices, references, world_to_root = [], [], np.linalg.inv(pose)
        for body in members:
            member, to_root = motions[body.slot], world_to_root @ body.matrix
            member["root"], member["to_root"] = root.slot, to_root[:3]
            member["has_new_matrix"] = False
            for part in () if has_zero_scale(to_root) else body.solid_parts():
                indices.append(self._allocate())
                references.append(self._fill(indices[-1], part.placed, to_root, body))
        self.fixtures["root"][indices], self.fixtures["root_id"][indices] = root.slot, root.id
        self._by_root[root.slot] = indices, references
        _set_body_radii(motion, self.fixtures[indices])
        return indices

    def roots_with_edited_voxels(self) -> set[int]:
        """Return the slots of the roots whose voxels changed after their fixtures were made."""
        return {
            slot
            for slot, (_, references) in self._by_root.items()
            for each in references
            if isinstance(each, _VoxelReferences) and each.grid.table() is not each.table
        }

    def _allocate(self) -> int:
        """Return the index of a free fixture, growing the array if there is none."""
        if not self._free:
            count = len(self.fixtures)
            grown = np.concatenate([self.fixtures, Fixture.zeros(count + 1)], dtype=Fixture.dtype)
            self.fixtures = Fixture.array(grown)
            self._free.extend(range(len(self.fixtures) - 1, count - 1, -1))
        return self._free.pop()

    def _share_geometry(self, shape: Shape, stretch: Array) -> tuple[_GeometryKey, ConvexGeometry]:
        """Return a stretched shape's key and geometry, which is built only if no fixture has it."""
        key = _GeometryKey(shape, (stretch.round(_STRETCH_DIGITS) + 0.0).tobytes())
        geometry, users = self._geometries.get(key) or (ConvexGeometry(shape, stretch), 0)
        self._geometries[key] = geometry, users + 1
        return key, geometry

    def _fill(self, index: int, placed: PlacedShape, body_to_root: Array, body: Body) -> object:
        """Write a body's shape into fixture `index`, and return what must be kept alive for it."""
        to_root, shape = body_to_root @ placed.matrix, placed.shape
        material = placed.material or body.material
        materials = [each or material for each in placed.slot_materials]
        fixture = self.fixtures[index]
        reference: object
        if isinstance(shape, Mesh):
            self.fixtures[index] = Fixture.zeros(())
            values = _fill_mesh_fixture(fixture, shape, shape.pivot, shape.slots, materials)
            reference = shape, values
            to_root[:3, 3] += to_root[:3, :3] @ shape.pivot
        elif isinstance(shape, Voxels):
            self.fixtures[index], table = Fixture.zeros(()), shape.table()
            values = _fill_mesh_fixture(fixture, table, 0, _VOXEL_MATERIAL_SLOTS, materials)
            reference = _VoxelReferences(shape, table, values)
            to_root = to_root @ table.layout.matrix
        else:
            rotation, stretch = _rotation_and_stretch(to_root[:3, :3])
            reference, geometry = self._share_geometry(shape, stretch)
            self.fixtures[index] = geometry.template
            to_root[:3, :3] = rotation
            to_root[:3, 3] = to_root[:3, 3] + rotation @ geometry.centroid
        fixture["to_root"], fixture["body"] = to_root[:3], body.slot
        fixture["friction"], fixture["restitution"] = material.friction, material.restitution
        fixture["first_contact"], fixture["is_used"] = NULL_INDEX, True
        return reference
