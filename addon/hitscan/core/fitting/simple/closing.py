"""The morphological closing of a mesh by a ball, which fills the gaps that the ball cannot enter.

With d the signed distance to the mesh, the ball's centre can be at each node c where d(c) is at
least its radius. The distance from x to the closed solid is then the greatest d(c) - |x - c| over
the centres that the ball can reach, which a chamfer distance transform carries through the grid.
"""

import math

import numpy as np

from ...runtime.arrays import Array, Floats, Ints
from ...runtime.compiler import kernel
from ...runtime.union_find import find_root, union_sets
from ..auto.distance_field import GRID_MARGIN, SURFACE_BAND, ScalarGrid
from .settings import PROBE_RADIUS

_UNREACHED = -1e6


def probe_radius(size: Array) -> float:
    """Return the radius of the ball that closes a mesh of these extents, in metres."""
    limit, fraction = PROBE_RADIUS
    return float(min(limit, fraction * size.max()))


@kernel("fitting")
def _label_centres(clearances: Floats, strides: Ints, parents: Ints) -> None:
    """Write into `parents` the lowest node of each connected set of nodes that have a clearance.

    The grid is flat, with a stride for each axis. `parents` must start as 0, 1, 2 and so on.
    """
    for index in range(len(clearances)):
        for stride in strides:
            if index >= stride and min(clearances[index], clearances[index - stride]) > 0:
                union_sets(parents, index, index - stride)
    for index in range(len(parents)):
        parents[index] = find_root(parents, index)


@kernel("fitting")
def _spread_clearances(grid: ScalarGrid, offsets: Ints, lengths: Floats) -> None:
    """Raise each inner node to the most that an earlier neighbour has, less its distance.

    `offsets` has three coordinates for each neighbour, and `lengths` their distances.
    """
    for x in range(1, grid.shape[0] - 1):
        for y in range(1, grid.shape[1] - 1):
            for z in range(1, grid.shape[2] - 1):
                best = grid[x, y, z]
                for each in range(len(lengths)):
                    i, j, k = offsets[3 * each], offsets[3 * each + 1], offsets[3 * each + 2]
                    best = max(best, grid[x + i, y + j, z + k] - lengths[each])
                grid[x, y, z] = best


def _reachable_centres(sdf: Array, radius: float, room_clearance: float, floor: float) -> Array:
    """Return a mask of the nodes that the ball's centre can reach, from outside or from a room."""
    clearances = np.where(sdf >= max(radius - SURFACE_BAND, SURFACE_BAND), sdf, 0).astype(
        np.float32
    )
    clearances[:, :, : max(math.ceil(floor + radius - SURFACE_BAND), 0)] = 0
    parents = np.arange(sdf.size, dtype=np.int32)
    _label_centres(clearances.ravel(), np.array(sdf.strides, np.int32) // sdf.itemsize, parents)
    is_reached = np.zeros(sdf.size, bool)
    is_reached[parents[-1]] = is_reached[parents[clearances.ravel() >= room_clearance]] = True
    mask: Array = is_reached[parents].reshape(sdf.shape)
    return mask


def close_gaps(sdf: Array, radius: float, room_clearance: float, *, is_on_floor: bool) -> Array:
    """Return a signed distance field in which the air that a ball cannot reach is at distance 0.

    Lengths are in cells. The grid must reach `radius` past the mesh, except below it. If the mesh
    `is_on_floor`, the ball stays above that.
    """
    floor = GRID_MARGIN if is_on_floor else -math.inf
    centres = _reachable_centres(sdf, radius, room_clearance, max(floor, -radius))
    grid = np.pad(np.where(centres, sdf, _UNREACHED), 1, constant_values=_UNREACHED)
    offsets = (np.argwhere(np.ones((3, 3, 3)))[:13] - 1).astype(np.int32)
    lengths = np.linalg.norm(offsets, axis=1).astype(np.float32)
    for _ in range(2):
        grid = np.ascontiguousarray(grid[::-1, ::-1, ::-1], np.float32)
        _spread_clearances(grid, offsets.ravel(), lengths)
    closed: Array = np.minimum(sdf, np.maximum(grid[1:-1, 1:-1, 1:-1], 0))
    return closed
