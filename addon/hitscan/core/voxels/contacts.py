"""Joining the contacts of several cells into one event."""

import itertools
from dataclasses import dataclass

import numpy as np

from ..runtime.arrays import Array
from ..runtime.groups import groups_of, linked_labels
from ..settings import CELL_PROBE
from .chunks import MATERIALS, SIDE, UNLOADED, Cell
from .layout import Layout

_AROUND = [step for step in itertools.product((-1, 0, 1), repeat=3) if step > (0, 0, 0)]
_NORMAL_DIGITS = 5


@dataclass(frozen=True, eq=False)
class VoxelContact:
    """One event, at the smallest time of the cells that share it."""

    id: Cell
    """The face, edge or corner that holds the point, as twice its middle in cells. An even part
    is on a boundary: one makes a face, two an edge, three a corner, and none is within a cell."""
    time: float
    distance: float
    point: Array
    normal: Array
    penetration_depth: float
    cell: Cell
    material: int
    """Of `cell`; -1 if it is not loaded."""
    cells: Array
    """All that share the contact, `cell` first."""

    @property
    def unloaded(self) -> bool:
        """Whether it is with a chunk whose cells are not known."""
        return self.material == UNLOADED

    @property
    def chunk(self) -> Cell:
        """That of `cell`."""
        x, y, z = self.cell
        return x // SIDE, y // SIDE, z // SIDE


def materials_of(values: Array) -> Array:
    """The materials in cells' values. Unloaded stays -1."""
    return np.where(values == UNLOADED, UNLOADED, values % MATERIALS)


def _features(points: Array) -> Array:
    whole = np.rint(points)
    is_on_boundary = np.abs(points - whole) <= CELL_PROBE
    return np.where(is_on_boundary, 2 * whole, 2 * np.floor(points) + 1).astype(np.int64)


def _triples(rows: Array) -> list[Cell]:
    return list(map(tuple, rows.tolist()))


def _groups(ids: list[Cell], cells: list[Cell], patches: list[object]) -> list[Array]:
    """Rows that have one id, or are neighbours in one flat patch."""
    by_id = {each: row for row, each in enumerate(ids)}
    by_place = {key: row for row, key in enumerate(zip(patches, cells, strict=True))}
    links = []
    for row, ((x, y, z), patch) in enumerate(zip(cells, patches, strict=True)):
        beside = (by_place.get((patch, (x + i, y + j, z + k)), row) for i, j, k in _AROUND)
        links += [(row, other) for other in {by_id[ids[row]], *beside}]
    return groups_of(linked_labels(len(ids), np.array(links)))


def merged(
    touches: Array, layout: Layout, start: Array, move: Array, tie: float
) -> list[VoxelContact]:
    """Events in order of time, from `TOUCH` rows in metres. Times within `tie` are the same.

    Of cells that tie, the one that is loaded, and then nearest to the mover's centre, leads.
    """
    touches = touches[np.argsort(touches["time"], kind="stable")]
    moments = np.cumsum(np.diff(touches["time"], prepend=-np.inf) > tie)
    gaps = np.linalg.norm(touches["point"] - start - touches["time"][:, None] * move, axis=1)
    ranks = np.rint(gaps / layout.cell_size / CELL_PROBE), touches["value"] == UNLOADED, moments
    order = np.lexsort(ranks)
    touches, normals = touches[order], touches["normal"][order].round(_NORMAL_DIGITS)
    ids = _triples(_features((touches["point"] - layout.origin) / layout.cell_size))
    cells = _triples(touches["cell"])
    patches: list[object] = list(zip(moments[order].tolist(), _triples(normals), strict=True))
    materials, length, contacts = materials_of(touches["value"]).tolist(), np.linalg.norm(move), []
    for rows in _groups(ids, cells, patches):
        first, time = touches[rows[0]], float(touches["time"][rows].min())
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
                cells=touches["cell"][rows].astype(np.int64),
            )
        )
    return contacts
