"""Storing a voxel grid in a collider object, and reading it back.

The collider's mesh is the box around the cells. So the collider is moved, duplicated and given
Apply Transform like any other, and the grid is placed wherever that box is.
"""

import base64
import hashlib
import weakref
from collections.abc import Iterable

import bpy
import numpy as np
from bpy.types import Object

from ...core import Box, InputError, PhysicalMaterial, PlacedShape, VoxelGrid
from ...core.fitting.wireframes import recognise_primitive, wireframe
from ...core.geometry.transforms import has_zero_scale
from ...core.runtime.arrays import Array
from ...core.settings import WIREFRAME_TOLERANCE
from ..common import changes
from ..common.arrays import matrix_to_array
from ..common.units import shortest_decimal
from .properties import unloaded_chunks

_grids: weakref.WeakValueDictionary[tuple[bytes, tuple[tuple[int, ...], ...]], VoxelGrid] = (
    weakref.WeakValueDictionary()
)
"""The decoded grids by (data hash, unloaded chunks), so duplicates and undo decode none twice."""

_loaded_originals: weakref.WeakKeyDictionary[VoxelGrid, VoxelGrid] = weakref.WeakKeyDictionary()
"""The fully loaded original of each grid with unloaded chunks, to keep it alive in `_grids`."""


def store_grid(
    collider: Object,
    grid: VoxelGrid,
    materials: Iterable[PhysicalMaterial | None],
    template: Object | None,
) -> None:
    """Write a voxel grid and its cells' materials into a new collider object.

    If `template` is given, it is a collider that holds the same grid, and its encoded data is
    copied.
    """
    stored = collider.hitscan.voxels
    stored.data = (
        template.hitscan.voxels.data if template else base64.b64encode(grid.to_bytes()).decode()
    )
    for each in materials:
        stored.materials.add().material = each and bpy.data.materials.get(each.name)
    changes.invalidate_lists()


def _decode_grid(collider: Object) -> VoxelGrid:
    """Return the cached grid that a collider stores, with its marked chunks unloaded."""
    data, unloaded = collider.hitscan.voxels.data.encode(), unloaded_chunks(collider)
    digest = hashlib.sha256(data).digest()
    loaded = _grids.get((digest, ()))
    if loaded is None:
        try:
            loaded = _grids[digest, ()] = VoxelGrid.from_bytes(base64.b64decode(data))
        except ValueError as error:
            raise InputError(f"{error}: remove it, and voxelize again") from None
    grid = _grids.get((digest, unloaded))
    if grid is None:
        grid = _grids[digest, unloaded] = loaded.copy()
        grid.unload(unloaded)
        _loaded_originals[grid] = loaded
    return grid


def read_grid(collider: Object, vertices: Array) -> PlacedShape:
    """Return a collider's voxel grid, placed in the collider's local space.

    `vertices` are those of the collider's mesh. Raises `InputError` if they do not form a box.
    """
    grid, box = _decode_grid(collider), recognise_primitive(Box, vertices)
    if box is None:
        raise InputError(
            "the box around the voxels has been reshaped: undo that, or voxelize again"
        )
    corners = wireframe(grid).vertices
    lower, upper = corners.min(axis=0), corners.max(axis=0)
    matrix = np.eye(4)
    matrix[:3, :3] = box.matrix[:3, :3] * 2 * box.shape.bounds[1] / (upper - lower)
    origin = box.matrix[:3, 3] - matrix[:3, :3] @ (lower + upper) / 2
    matrix[:3, 3] = np.where(
        np.abs(origin) <= WIREFRAME_TOLERANCE * np.abs(vertices).max(), 0, origin
    )
    return grid.at(matrix=matrix)


def snap_grid_matrix(matrix: Array, prop: Object, unit: float) -> Array:
    """Return a voxel grid's `matrix` without the float32 rounding that would shift its cells.

    The given matrix and the result both place the grid in the space of its parent object, `prop`.
    The matrix is changed only if, in the world, the grid is unscaled and aligned with the axes.
    `unit` is metres per Blender unit.
    """
    prop_matrix = matrix_to_array(prop.matrix_world)
    world = prop_matrix @ matrix
    axes = np.rint(world[:3, :3] * unit)
    if (
        has_zero_scale(world)
        or not np.abs(world[:3, :3] * unit - axes).max() <= WIREFRAME_TOLERANCE
    ):
        return matrix
    world[:3, :3], world[:3, 3] = axes / unit, list(map(shortest_decimal, world[:3, 3]))
    exact: Array = np.linalg.solve(prop_matrix, world)
    return exact
