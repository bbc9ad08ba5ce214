"""Turning a lattice of probes into the tetrahedra and the BSP tree of Godot's LightmapGIData.

Each cell is cut into the six tetrahedra of Kuhn's triangulation, one for each order of a point's
three coordinates within the cell. The tree halves the lattice down to a cell, and then sorts them.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from ....core.geometry.transforms import transform_points
from ....core.lighting.harmonics import rotate_sh
from ....core.runtime.arrays import Array
from ..local_nodes import Y_UP
from ..probe_lattice import ProbeLattice

_ORDERS = [*itertools.permutations(range(3))]
"""For each tetrahedron of a cell, the axes from that of the largest coordinate to the smallest."""

_CELL_TREE = (0, 1, 1, 3), (1, 2, -1, 2), (0, 2, -2, -5), (0, 2, -3, 4), (1, 2, -4, -6)
"""The nodes within a cell: (a, b, over, under) asks whether coordinate a exceeds coordinate b.

A child is another of these nodes, or -1 - n for the tetrahedron `_ORDERS[n]`.
"""


class ProbeData(NamedTuple):
    """The `probe_data` of a LightmapGIData, in Godot's axes."""

    points: Array
    sh: Array
    """Nine RGB harmonics of radiance / pi for each point."""
    tetrahedra: Array
    bsp: Array
    """Six int32 for each node: the bits of a float32 plane, and the children over and under it."""


def _stops(lattice: ProbeLattice, bounds: Array) -> list[Array]:
    """Return the lattice coordinates of the points along each axis, with one more beyond each end.

    Godot does not extrapolate, so the outer points carry the edge's light out to `bounds`.
    """
    corners = np.array([*itertools.product(*bounds.T)])
    inside = transform_points(np.linalg.inv(lattice.matrix), corners)
    return [
        np.array([min(each.min(), -1), *range(count), max(each.max(), count)])
        for each, count in zip(inside.T, lattice.sh.shape, strict=False)
    ]


def _tetrahedra(counts: tuple[int, ...]) -> Array:
    """Return the four points of each tetrahedron, six for each cell, of a lattice."""
    strides = np.array([counts[1] * counts[2], counts[2], 1])
    corners = np.array([np.cumsum([0, *strides[[*order]]]) for order in _ORDERS])
    firsts = np.argwhere(np.ones(np.subtract(counts, 1))) @ strides
    tetrahedra: Array = (firsts[:, None, None] + corners).reshape(-1, 4)
    return tetrahedra


def _bsp_nodes(stops: list[Array]) -> Array:
    """Return (normal, distance, over, under) of each node, parents first, in lattice space."""
    cells, at = [len(each) - 1 for each in stops], [each.tolist() for each in stops]
    nodes: list[list[float]] = []

    def add_cell(low: list[int]) -> None:
        first, base = len(nodes), 6 * ((low[0] * cells[1] + low[1]) * cells[2] + low[2])
        for a, b, *children in _CELL_TREE:
            plane = [0.0] * 4
            for axis, sign in ((a, 1), (b, -1)):
                start, end = at[axis][low[axis] : low[axis] + 2]
                plane[axis] = sign / (end - start)
                plane[3] += plane[axis] * start
            nodes.append([*plane, *(e - base if e < 0 else first + e for e in children)])

    def add_box(low: list[int], high: list[int]) -> int:
        index, axis = len(nodes), max(range(3), key=lambda each: high[each] - low[each])
        if high[axis] - low[axis] == 1:
            add_cell(low)
            return index
        middle = (low[axis] + high[axis]) // 2
        nodes.append([*(each == axis for each in range(3)), at[axis][middle]])
        nodes[index].append(add_box([*low[:axis], middle, *low[axis + 1 :]], high))
        nodes[index].append(add_box(low, [*high[:axis], middle, *high[axis + 1 :]]))
        return index

    add_box([0, 0, 0], cells)
    return np.array(nodes)


def probe_data(lattice: ProbeLattice, bounds: Array) -> ProbeData:
    """Return the data with which Godot lights any point of the box `bounds` from a lattice."""
    stops, matrix = _stops(lattice, bounds), Y_UP @ lattice.matrix
    coordinates = np.stack(np.meshgrid(*stops, indexing="ij"), axis=-1)
    sh = np.pad(rotate_sh(lattice.sh, Y_UP[:3, :3]) / math.pi, [(1, 1)] * 3 + [(0, 0)] * 2, "edge")
    nodes = _bsp_nodes(stops)
    planes = (nodes[:, :4] * (1, 1, 1, -1)) @ np.linalg.inv(matrix) * (1, 1, 1, -1)
    planes /= np.linalg.norm(planes[:, :3], axis=1, keepdims=True)
    bits = (planes.round(7) + 0.0).astype("<f4", order="C").view("<i4")
    return ProbeData(
        transform_points(matrix, coordinates.reshape(-1, 3)),
        sh.reshape(-1, 3),
        _tetrahedra(coordinates.shape[:3]),
        np.column_stack([bits, nodes[:, 4:].astype("<i4")]),
    )
