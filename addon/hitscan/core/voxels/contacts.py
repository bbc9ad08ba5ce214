"""Merging the contacts of several cells into one `VoxelContact`."""

import itertools
from dataclasses import dataclass

import numpy as np

from ..runtime.arrays import Array
from ..runtime.groups import connected_components, indices_by_label
from ..settings import CELL_EPSILON
from .chunks import CHUNK_SIDE, MATERIAL_COUNT, UNLOADED, Cell
from .layout import GridLayout
from .sweep_grid import CellContacts

_NEIGHBOUR_OFFSETS = [step for step in itertools.product((-1, 0, 1), repeat=3) if step > (0, 0, 0)]
"""One of each opposite pair among the offsets to a cell's 26 neighbours."""
_NORMAL_DIGITS = 5


@dataclass(frozen=True, eq=False)
class VoxelContact:
    """One contact of a cast with a grid, at the earliest time of the cells that share it."""

    id: Cell
    """The face, edge or corner that holds the point, as twice its centre in cells.

    An even component lies on a cell boundary: one makes a face, two an edge, three a corner, and
    none a point within a cell.
    """
    time: float
    """The fraction of the way from the cast's start to its end."""
    distance: float
    """The distance from the cast's start, in metres."""
    point: Array
    normal: Array
    penetration_depth: float
    cell: Cell
    material: int
    """The material of `cell`, or -1 if that cell is not loaded."""
    cells: Array
    """All cells that share the contact, with `cell` first."""

    @property
    def unloaded(self) -> bool:
        """Whether the contact is with a chunk that is not loaded."""
        return self.material == UNLOADED

    @property
    def chunk(self) -> Cell:
        """The coordinates of the chunk that contains `cell`."""
        x, y, z = self.cell
        return x // CHUNK_SIDE, y // CHUNK_SIDE, z // CHUNK_SIDE


def materials_from_values(values: Array) -> Array:
    """Return the material number in each cell value. An unloaded cell gives -1."""
    return np.where(values == UNLOADED, UNLOADED, values % MATERIAL_COUNT)


def _feature_ids(points: Array) -> Array:
    """Return the `VoxelContact.id` of each point, which is measured in cells."""
    rounded = np.rint(points)
    is_on_boundary = np.abs(points - rounded) <= CELL_EPSILON
    return np.where(is_on_boundary, 2 * rounded, 2 * np.floor(points) + 1).astype(np.int64)


def _as_tuples(rows: Array) -> list[Cell]:
    return list(map(tuple, rows.tolist()))


def _group_contacts(ids: list[Cell], cells: list[Cell], patches: list[object]) -> list[Array]:
    """Return the indices of each connected group of contacts.

    Two contacts are linked if they have the same id, or are in neighbouring cells of the same flat
    patch.
    """
    by_id = {each: row for row, each in enumerate(ids)}
    by_patch_cell = {key: row for row, key in enumerate(zip(patches, cells, strict=True))}
    links = []
    for row, ((x, y, z), patch) in enumerate(zip(cells, patches, strict=True)):
        neighbours = (
            by_patch_cell.get((patch, (x + i, y + j, z + k)), row) for i, j, k in _NEIGHBOUR_OFFSETS
        )
        links += [(row, other) for other in {by_id[ids[row]], *neighbours}]
    return indices_by_label(connected_components(len(ids), np.array(links)))


def merge_contacts(
    cell_contacts: CellContacts,
    layout: GridLayout,
    start: Array,
    delta: Array,
    time_tolerance: float,
) -> list[VoxelContact]:
    """Return `VoxelContact` objects in order of time, merged from single cells' contacts in metres.

    Times within `time_tolerance` are equal. Among cells that tie, a loaded one represents the
    contact, and then the one nearest to the moving shape's centre.
    """
    cell_contacts = cell_contacts[np.argsort(cell_contacts["time"], kind="stable")]
    time_groups = np.cumsum(np.diff(cell_contacts["time"], prepend=-np.inf) > time_tolerance)
    gaps = np.linalg.norm(
        cell_contacts["point"] - start - cell_contacts["time"][:, None] * delta, axis=1
    )
    ranks = (
        np.rint(gaps / layout.cell_size / CELL_EPSILON),
        cell_contacts["value"] == UNLOADED,
        time_groups,
    )
    order = np.lexsort(ranks)
    cell_contacts, normals = (
        cell_contacts[order],
        cell_contacts["normal"][order].round(_NORMAL_DIGITS),
    )
    ids = _as_tuples(_feature_ids((cell_contacts["point"] - layout.origin) / layout.cell_size))
    cells = _as_tuples(cell_contacts["cell"])
    patches: list[object] = list(zip(time_groups[order].tolist(), _as_tuples(normals), strict=True))
    materials = materials_from_values(cell_contacts["value"]).tolist()
    length = np.linalg.norm(delta)
    contacts = []
    for rows in _group_contacts(ids, cells, patches):
        first, time = cell_contacts[rows[0]], float(cell_contacts["time"][rows].min())
        contacts.append(
            VoxelContact(
                id=ids[rows[0]],
                time=time,
                distance=float(time * length),
                point=first["point"].copy(),
                normal=first["normal"] + 0.0,
                penetration_depth=float(first["depth"]),
                cell=cells[rows[0]],
                material=materials[rows[0]],
                cells=cell_contacts["cell"][rows].astype(np.int64),
            )
        )
    return contacts
